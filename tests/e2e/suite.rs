//! `run` as a whole: scopes, regressions, isolation, output and bad input.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::support::{Project, Reply, Server, form, free_port};

const HOME: &[&str] = &["assert_text, expected: Welcome"];

fn ids(project: &Project) -> String {
    let results = project.results();
    results["tests"].as_array().unwrap().iter().map(|test| test["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_failure_points_at_the_line_and_keeps_its_evidence() {
    let click =
        "await fetch('/api/orders?status=500',{method:'POST'});console.log('tried');out.textContent='Could not save'";
    let server = Server::start().page("/order", &form(click, ""));
    let flow = "steps:\n  - action: open\n    url: '{base_url}/order'\n  - action: click\n    target: Save\n  - action: assert_text\n    expected: \"Order saved\"\n  - action: screenshot\n";
    let project = Project::at(&server.url, "step_timeout: 2s").file("visual-tests/checkout.yaml", flow);
    let outcome = project.uiproof(&["run"]).exits(1);
    insta::with_settings!({filters => vec![(r"127\.0\.0\.1:\d+", "HOST"), (r"run\) in .*", "run) in TIME")]}, {
        insta::assert_snapshot!(outcome.stdout);
    });
    let evidence = |name: &str| format!("visual-tests/_results/evidence/checkout/{name}");
    assert!(
        project.read(&evidence("dom.html")).contains(">Could not save<")
            && project.read(&evidence("console.json")).contains("tried")
    );
    assert!(
        project.read(&evidence("network.json")).contains("\"status\": 500") && project.has(&evidence("failure.png"))
    );
    assert!(project.read("visual-tests/_results/findings.json").contains("check-failed"));
    assert!(project.read("visual-tests/_results/report.md").contains("evidence/checkout/failure.png"));

    server.set_page("/order", &form("out.textContent='Order saved'", ""));
    assert_eq!(project.uiproof(&["--json", "run"]).exits(0).json(), project.results());
    assert_eq!(project.result("checkout")["proof"], "measured");
    assert!(!project.has(&evidence("failure.png")));
}

#[test]
fn a_regression_runs_first_and_leaves_after_three_passes() {
    let server = Server::start().page("/cart", "<h1>Empty</h1>");
    let project = Project::at(&server.url, "step_timeout: 1s")
        .flow("a", "priority: high", HOME)
        .flow("cart", "priority: low", &["open, url: /cart", "assert_text, expected: Two items"])
        .flow("old", "deprecated: true", &["click, target: Gone"]);
    project.uiproof(&["run", "--regressions"]).exits(3);
    project.uiproof(&["run"]).exits(1);
    assert_eq!(ids(&project), "a old cart");
    server.set_page("/cart", "<h1>Two items</h1>");
    project.uiproof(&["run", "--all"]).exits(0);
    assert_eq!(ids(&project), "cart a old");
    for _ in 0..2 {
        project.uiproof(&["run", "--regressions"]).exits(0);
        assert_eq!(ids(&project), "cart");
    }
    assert!(!project.read("visual-tests/_regressions.yaml").contains("cart"));
    project.uiproof(&["run", "old"]).exits(3).says("nothing was proven");
}

#[test]
fn regressions_that_cannot_be_read_are_reported_and_kept() {
    let (server, damaged) = (Server::start(), "regressions:\n<<<<<<< HEAD\n  - test: cart\n");
    let project = Project::at(&server.url, "").flow("home", "", HOME).file("visual-tests/_regressions.yaml", damaged);
    project.uiproof(&["run"]).exits(3).says("_regressions.yaml").says("merge conflict");
    assert_eq!(
        (project.read("visual-tests/_regressions.yaml").as_str(), &project.result("home")["status"]),
        (damaged, &"PASS".into())
    );
}

#[test]
fn a_diff_selects_by_covers_and_widens_for_a_file_that_no_flow_covers() {
    let server = Server::start();
    let project = Project::at(&server.url, "").flow("cart", "covers: src/cart", HOME).flow("home", "", HOME);
    let project = project.file("src/cart/ü b.ts", "1").file("src/theme.css", "1").committed();
    project.write("src/cart/ü b.ts", "2");
    for _ in 0..2 {
        project.uiproof(&["run", "--diff", "main"]).exits(0);
        assert_eq!(ids(&project), "cart");
    }
    project.write("src/new.css", "");
    project.uiproof(&["run", "--diff", "main"]).exits(0).says("no flow covers src/new.css");
    assert_eq!((ids(&project).as_str(), &project.results()["provenance"]["dirty"]), ("cart home", &true.into()));
    project.uiproof(&["run", "--diff", "nowhere"]).exits(3).says("no commit `nowhere`");
    project.uiproof(&["run", "--diff", "main", "--all"]).exits(3);
}

#[test]
fn an_audit_selects_by_route_and_lists_what_no_flow_covers() {
    let server = Server::start().page("/orders/7", "<h1>Order 7</h1>");
    let project =
        Project::at(&server.url, "").flow("order", "", &["open, url: '{base_url}/orders/7'"]).flow("home", "", HOME);
    project.uiproof(&["run", "--from-audit"]).exits(3).says("audit-results.json");
    project.write(
        ".code-audit-results/audit-results.json",
        r#"{"impacted_ui_routes": [{"route": "/orders/:id"}, {"route": "/admin"}]}"#,
    );
    project.uiproof(&["run", "home", "--from-audit"]).exits(0).says("no flow covers the route /admin");
    assert_eq!((ids(&project).as_str(), &project.results()["scope"]["full_suite_total"]), ("order", &2.into()));
}

#[test]
fn a_broken_manifest_is_reported_and_the_others_run() {
    let server = Server::start();
    let project = Project::at(&server.url, "")
        .flow("home", "", &["include, path: _shared/greeting.yaml"])
        .flow("_shared/greeting", "", HOME)
        .flow("typo", "", &["clik, target: Save"])
        .flow("unset", "", &["fill, target: Code, value: '${UIPROOF_TEST_UNSET}'"]);
    project
        .uiproof(&["run"])
        .exits(3)
        .says("visual-tests/typo.yaml:2:14")
        .says("did you mean `click`?")
        .says("UIPROOF_TEST_UNSET is not set");
    assert_eq!(["home", "typo", "unset"].map(|id| project.result(id)["status"].clone()), ["PASS", "ERROR", "ERROR"]);
    project.uiproof(&["run", "home"]).exits(0);
    project.uiproof(&["run", "home", "hmoe"]).exits(3).says("no flow matches `hmoe`");
}

#[test]
fn an_app_that_is_down_leaves_no_earlier_pass_standing() {
    let server = Server::start();
    let project = Project::at(&server.url, "").flow("home", "", HOME);
    project.uiproof(&["run"]).exits(0);
    project
        .uiproof(&["run", "--base-url", &format!("http://127.0.0.1:{}", free_port())])
        .exits(2)
        .says("nothing answers");
    assert_eq!(project.result("home")["status"], "SKIPPED");
}

#[test]
fn no_state_passes_between_flows() {
    let script = "<script>document.write('Seen: ['+[document.cookie,localStorage.x,sessionStorage.x,name].join('')+']');document.cookie='x=1';localStorage.x=sessionStorage.x=name='1'</script>";
    let server = Server::start().page("/state", script);
    let steps = ["open, url: /state", "assert_text, expected: 'Seen: []'"];
    Project::at(&server.url, "")
        .flow("a", "", &steps)
        .flow("b", "", &steps)
        .uiproof(&["run", "--workers", "1"])
        .exits(0);
}

#[test]
fn flows_run_side_by_side_and_a_serial_one_alone() {
    let arrived = Arc::new(AtomicUsize::new(0));
    let (meeting, seen) = (Arc::clone(&arrived), Arc::clone(&arrived));
    let server = Server::start()
        .route("/meet", move |_| {
            meeting.fetch_add(1, Ordering::SeqCst);
            (0..600)
                .take_while(|_| meeting.load(Ordering::SeqCst) < 2)
                .for_each(|_| std::thread::sleep(Duration::from_millis(50)));
            Reply::html(&format!("Met {}", meeting.load(Ordering::SeqCst)))
        })
        .route("/alone", move |_| Reply::html(&format!("After {}", seen.load(Ordering::SeqCst))));
    let meet = ["open, url: /meet", "assert_text, expected: Met 2"];
    let project = Project::at(&server.url, "").flow("b", "", &meet).flow("c", "", &meet);
    project
        .flow("a", "serial: true", &["open, url: /alone", "assert_text, expected: After 2"])
        .uiproof(&["run", "--workers", "3"])
        .exits(0);
}

#[test]
fn a_flow_that_only_waits_for_its_timers_frees_its_worker_and_still_fails_late() {
    let has_started = Arc::new(AtomicUsize::new(0));
    let (starting, seen) = (Arc::clone(&has_started), Arc::clone(&has_started));
    // Each timer sets the next at another delay, so that they are no poll. Together they last far longer than a start.
    let fading = "<h1>Shop</h1><script>const ask = (delay) => setTimeout(async () => {
        if ((await (await fetch('/started')).text()) === '1') throw new Error('seen too late');
        if (delay > 1890) ask(delay - 1) }, delay); ask(1900)</script>";
    let server = Server::start()
        .page("/fading", fading)
        .route("/started", move |_| Reply::new(200, "text/plain", seen.load(Ordering::SeqCst).to_string()))
        .route("/third", move |_| {
            starting.store(1, Ordering::SeqCst);
            Reply::html("<h1>Shop</h1>")
        });
    let project = Project::at(&server.url, "")
        .flow("a", "", &["open, url: /fading", "assert_text, expected: Shop"])
        .flow("b", "", &["open, url: /fading", "assert_text, expected: Shop"])
        .flow("c", "", &["open, url: /third", "assert_text, expected: Shop"]);
    project.uiproof(&["run", "--workers", "2"]).exits(1).says("1 passed, 2 failed").says("seen too late");
}

#[test]
fn a_flow_that_runs_out_of_time_fails() {
    let server = Server::start();
    let project = Project::at(&server.url, "").flow("slow", "timeout: 2s", &["open, url: /hang"]).flow(
        "sleepy",
        "timeout: 5s",
        &["wait, duration: 6s"],
    );
    project.uiproof(&["run"]).exits(1);
    assert_eq!(
        ["slow", "sleepy"].map(|id| project.result(id)["finding"]["rule"].clone()),
        ["request-pending", "timeout"]
    );
}

#[test]
fn a_build_stamp_must_name_the_commit() {
    let server = Server::start().page("/version", "0000000");
    let project = Project::at(&server.url, "app: {build_stamp: /version}").flow("home", "", HOME).committed();
    project.uiproof(&["run"]).exits(2).says("runs another build");
    server.set_page("/version", &project.git(&["rev-parse", "HEAD"]));
    project.uiproof(&["run"]).exits(0);
    assert_eq!(project.results()["provenance"]["freshness_proven"], true);
    project.write("src/New.jsx", "// not in that commit");
    project.uiproof(&["run"]).exits(0);
    assert_eq!(project.results()["provenance"]["freshness_proven"], false);
}
