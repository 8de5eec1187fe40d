//! Fixes, flakiness, skips and the files that record them.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value as Json, json};

use super::{covered, each, verify};
use crate::support::{Project, Reply, Server, eventually, finish, form, processes_in, signal};

fn read(project: &Project, name: &str) -> Json {
    serde_json::from_str(&project.read(name)).unwrap()
}

fn statuses(result: &Json) -> Vec<String> {
    each(&result["details"]["flows"][0]["runs"], "status")
}

#[test]
fn a_flaky_flow_blocks_until_it_passes_three_times() {
    // Only a real run reads back, so the replays before it find the page sound.
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let server = Server::start()
        .route("/run", |_| Reply::json(json!({"number": RUNS.fetch_add(1, Ordering::SeqCst)})))
        .route("/", |_| {
            Reply::html(if RUNS.load(Ordering::SeqCst) == 1 { "<h1>Hello</h1>" } else { "<h1>Welcome</h1>" })
        });
    let count = "read_back, http: /run, expect: [{path: $.number, exists: true}]";
    let project =
        covered(&server, "").flow("home", "", &["open, url: /", count, "reload", "assert_text, expected: Welcome"]);
    let result = verify(&project, &[], 1);
    let flow = &result["details"]["flows"][0];
    assert!(flow["pattern"].as_str().unwrap().starts_with("2/3 passes (FAIL, PASS, PASS)"), "{flow:#}");
    assert!(project.has(&format!("visual-tests/_results/{}", flow["runs"][0]["screenshot"].as_str().unwrap())));
    assert_eq!(read(&project, "test-debt.json")["flaky"]["home"]["pattern"], flow["pattern"]);

    assert_eq!(statuses(&verify(&project, &[], 0)), ["PASS"; 3]);
    assert!(project.has("visual-tests/_results/evidence/home/_run-2"));
    assert_eq!(statuses(&verify(&project, &[], 0)), ["PASS"]);
    assert!(!project.has("visual-tests/_results/evidence/home/_run-2"));
}

#[test]
fn a_flow_with_side_effects_runs_once_unless_asked() {
    let server = Server::start().page("/", "<h1>Hello</h1>");
    let project = covered(&server, "side_effects: true");
    assert_eq!(statuses(&verify(&project, &[], 1)), ["FAIL"]);
    verify(&project, &["--fix-command", "true"], 4);
    assert_eq!(statuses(&verify(&project, &["--repeat-side-effects"], 1)), ["FAIL"; 3]);
    assert_eq!(each(&verify(&project, &[], 1)["details"]["files"], "reason"), ["the flow home fails"]);
}

#[test]
fn a_flow_whose_write_may_have_been_accepted_is_not_run_again() {
    let steps = ["open, url: /", "click, target: Save", "assert_text, expected: Thanks"];
    let writes = |status: u16, flags: &[&str], code| {
        let script = format!("fetch('/api/orders?status={status}',{{method:'POST'}})");
        let server = Server::start().page("/", &form(&script, ""));
        let project = Project::at(&server.url, "step_timeout: 700ms").flow("order", "", &steps);
        let result = verify(&project.committed().file("A.ejs", "<p>Thanks</p>"), flags, code);
        (server.received("POST", "/api/orders").len(), result.to_string().contains("it has sent POST /api/orders"))
    };
    assert_eq!(writes(200, &[], 1), (1, true));
    assert_eq!(writes(500, &["--fix-command", "true"], 4), (1, true));
    assert_eq!(writes(422, &[], 1), (3, false));
    assert_eq!(writes(200, &["--repeat-side-effects"], 1), (3, false));

    let socket = "s=new WebSocket('ws://'+location.host+'/socket');s.onopen=()=>s.send('order')";
    let server = Server::start().page("/", &form(socket, ""));
    let project = Project::at(&server.url, "step_timeout: 700ms").flow("order", "", &steps);
    assert_eq!(statuses(&verify(&project.committed().file("A.ejs", "<p>Thanks</p>"), &[], 1)), ["FAIL"]);
}

#[test]
fn a_fix_gets_the_failure_and_has_to_hold_three_times() {
    let server = Server::start().page("/", "<h1>Welcome</h1>").page("/old", "<h1>Hello</h1>");
    let project = covered(&server, "").file("chunk.json", r#"{"id": 7}"#);
    project.write("visual-tests/home.yaml", project.read("visual-tests/home.yaml").replace("url: /", "url: /old"));
    let fix = "cat > .git/failure.json; git checkout -q visual-tests/home.yaml";
    let result = verify(&project, &["--fix-command", fix, "--chunk", "chunk.json"], 0);
    assert_eq!(statuses(&result), ["PASS"; 3]);
    assert_eq!(statuses(&read(&project, ".git/failure.json")), ["FAIL"; 3]);
    let chunk = read(&project, "chunk.json");
    assert_eq!((&chunk["id"], &chunk["verification"]["status"]), (&json!(7), &json!("verified")));
    assert_eq!(chunk["verification"]["results"][0]["attempts"], 2);
}

#[test]
fn fixing_ends_after_three_attempts_or_a_fixer_that_fails() {
    let project = Project::empty().file("A.tsx", "const = 1");
    let fix = |command| verify(&project, &["--changed", "A.tsx", "--fix-command", command], 1)["details"].take();
    assert_eq!(fix("echo >> calls")["attemptCount"], 3);
    assert_eq!(project.read("calls"), "\n\n");
    assert_eq!(
        fix("echo stuck >&2; exit 9")["errors"],
        json!(["the fix command exited with status 9. Its last output:\nstuck"])
    );
}

#[test]
fn a_skip_needs_confirming_and_leaves_a_debt() {
    let project = Project::empty().file("docs/test-debt.json", r#"{"mine": true}"#).committed().file("A.tsx", "");
    let skip = ["--skip", "--reason", "no card reader", "--yes"];
    verify(&project, &skip[..3], 3);
    assert_eq!(read(&project, "docs/test-debt.json"), json!({"mine": true}));
    assert_eq!(verify(&project, &skip, 0)["status"], "skipped");
    let debt = read(&project, "docs/test-debt.json");
    assert_eq!((&debt["mine"], &debt["hotspots"]["A.tsx"]["reason"]), (&json!(true), &json!("no card reader")));

    for (name, flags) in [("chunk.json", &["--chunk", "chunk.json"][..]), ("docs/test-debt.json", &skip)] {
        project.write(name, "{\"half\": ");
        assert_eq!(verify(&project, flags, 3)["problems"][0]["location"]["file"], name);
        assert_eq!(project.read(name), "{\"half\": ");
    }
}

#[test]
fn a_flow_in_quarantine_proves_nothing() {
    let server = Server::start().page("/", "<h1>Welcome</h1>");
    let project = covered(&server, "").file("project.json", "{}");
    verify(&project, &[], 0);
    project.uiproof(&["quarantine", "hom"]).exits(3).says("the suite has home");
    project.uiproof(&["quarantine", "home", "--reason", "slow API"]).exits(0);
    assert!(project.has("tests/quarantine/home.spec.ts") && !project.has("tests/ui-verify/home.spec.ts"));
    assert!(project.has("tests/quarantine/uiproof-helpers.ts"));
    assert_eq!(each(&read(&project, "test-debt.json")["quarantined"], "path"), ["visual-tests/_quarantine/home.yaml"]);
    assert_eq!(verify(&project, &[], 0)["details"]["flows"], json!([]));
}

#[test]
fn a_spec_of_someone_else_is_kept_and_a_broken_manifest_blocks() {
    let server = Server::start().page("/", "<h1>Welcome</h1>");
    let project = covered(&server, "").file("tests/ui-verify/home.spec.ts", "// mine").flow("other", "", &["clik"]);
    project.write("project.json", "{}");
    assert_eq!(verify(&project, &[], 3)["status"], "unverified");
    assert_eq!(project.read("tests/ui-verify/home.spec.ts"), "// mine");
}

#[test]
fn an_interrupt_ends_the_commands_and_is_no_pass() {
    let settings = json!({"postChangeWorkflow": ["touch begun; sleep 600"]});
    let project = Project::empty().file("project.json", settings.to_string());
    let running =
        project.command(&["--json", "verify", "--changed", "main.go", "--chunk", "chunk.json"]).spawn().unwrap();
    eventually("the step begins", || project.has("begun"));
    signal(running.id() as i32, "INT");
    let result = finish(running).exits(130).json();
    assert_eq!(result["details"]["interrupted"], true);
    assert_eq!(read(&project, "chunk.json")["verification"]["status"], "unverified");
    assert_eq!(processes_in(project.path()), []);
}
