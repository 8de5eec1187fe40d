//! Past one machine and one run: shards, remote browsers, other browsers, and watching.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::export::browser;
use crate::support::{Owned, Project, ROOT, Reply, Server, Twins, eventually, form, free_port, processes_in, signal};

#[test]
fn shards_split_by_duration_and_merge_into_one_run() {
    let site = Server::start();
    let durations = json!({"version": 1, "milliseconds": {"long": 9000, "a": 1000, "b": 1000}});
    let project = Project::at(&site.url, "step_timeout: 300ms\nscreenshots_dir: shots")
        .file("visual-tests/_durations.json", durations.to_string())
        .flow("a", "", &["screenshot, filename: a"])
        .flow("b", "", &["assert_text, expected: Goodbye"])
        .flow("long", "", &["open, url: /"]);
    for (number, code, flows) in [(1, 0, 1), (2, 1, 2)] {
        project.uiproof(&["run", "--shard", &format!("{number}/2")]).exits(code).says("this is shard");
        assert_eq!(project.results()["summary"]["total"], flows);
        project.copy_from(&project.path().join("visual-tests/_results"), &format!("shards/{number}"));
        std::fs::remove_dir_all(project.path().join("visual-tests/_results")).unwrap();
    }
    project.uiproof(&["merge", "shards/1"]).exits(2).says("a shard is missing: 2/2");
    assert!(project.result("b")["status"] == "SKIPPED" && !project.has("visual-tests/_regressions.yaml"));
    project.uiproof(&["merge", "shards/1", "shards/1"]).exits(3).says("both shard 1/2");
    project.uiproof(&["merge", "shards/1", "shards/3"]).exits(3).says("holds no visual-results.json");

    project.uiproof(&["merge", "shards"]).exits(1).says("2 passed, 1 failed");
    for id in ["a", "b", "long"] {
        assert!(project.has(&format!("visual-tests/_results/{}", project.result(id)["screenshot"].as_str().unwrap())));
    }
    assert!(project.read("visual-tests/_regressions.yaml").contains("test: b"));
    assert!(project.read("visual-tests/_results/durations.json").contains("\"long\""));

    let results = project.read("shards/2/visual-results.json");
    project.write("shards/2/visual-results.json", results.replace("screenshots/a.png", "../1/report.md"));
    project.uiproof(&["merge", "shards"]).exits(1).says("../1/report.md was not among its shard's files");
    assert!(!project.has("visual-tests/1"));
    project.write("shards/2/visual-results.json", &results[..200]);
    project.uiproof(&["merge", "shards"]).exits(3).says("shards/2/visual-results.json cannot be read");
    project.uiproof(&["run", "--shard", "9/9"]).exits(0);
}

#[test]
fn a_session_that_was_opened_ahead_has_nothing_of_an_earlier_flow() {
    let mark = "<p id=out></p><script>out.textContent = document.cookie + localStorage.length + sessionStorage.length \
                + name + ' at ' + innerWidth; document.cookie = localStorage.a = sessionStorage.a = name = 'x=1'</script>";
    let site = Server::start().page("/", mark);
    let sees = |width: u32| format!("assert, selector: '#out', expect: 'text-equals:00 at {width}'");
    let project =
        Project::at(&site.url, "").flow("a", "", &[&sees(1280)]).flow("b", "viewport: 400x400", &[&sees(400)]);
    project.flow("c", "", &[&sees(1280)]).flow("d", "", &[&sees(1280)]).uiproof(&["run", "--workers", "1"]).exits(0);
}

/// A flow that needs the app on this machine, and a file in each direction.
fn with_files(site: Server) -> (Server, Project) {
    let page = "<label>Plan <input type=file onchange='files[0].text().then(t => out.textContent = t + files[0].type)'></label>
                <p id=out></p><a href=/report download=report.txt>Report</a>";
    let site = site.page("/", page).route("/report", |_| Reply::new(200, "text/plain", "7 orders"));
    let steps = [
        "upload, target: Plan, file: plan.txt",
        "assert_text, expected: a plan in text/plain",
        "download, target: Report, contains: 7 orders",
    ];
    let project = Project::at(&site.url, "step_timeout: 20s").file("plan.txt", "a plan in ").flow("files", "", &steps);
    (site, project)
}

fn listening(command: &mut Command, port: u16) -> Owned {
    let server = Owned(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    eventually("the server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    server
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn a_playwright_server_runs_the_browser_and_reaches_the_local_app() {
    let ((_site, project), port, elsewhere) = (with_files(Server::start()), free_port(), Project::empty());
    let mut node = Command::new("node");
    node.arg(Path::new(ROOT).join("node_modules/playwright-core/cli.js")).current_dir(elsewhere.path());
    // With `--unsafe` it takes our word for where a browser is, since Playwright's own may not be downloaded.
    node.args(["run-server", "--host=127.0.0.1", "--unsafe", "--path=/a-key", &format!("--port={port}")]);
    let server = listening(node.env("TMPDIR", elsewhere.path()), port);
    let address = format!("ws://127.0.0.1:{port}/a-key");
    project.uiproof(&["run", "--connect", &address]).exits(0);
    eventually("the server has closed its browser", || processes_in(elsewhere.path()).len() == 1);
    drop(server);
    let refused = project.uiproof(&["run", "--connect", &address]).exits(2).says("no browser could be had at ws://");
    assert!(!refused.output().contains("a-key") && project.files_holding("a-key").is_empty());
    project.uiproof(&["run", "--connect", "localhost:3000"]).exits(3);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn a_browser_that_is_attached_to_over_cdp_is_left_running() {
    let ((_site, project), port, elsewhere) = (with_files(Server::start()), free_port(), Project::empty());
    let mut chromium = Command::new(browser());
    chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile", "about:blank"]);
    let _browser =
        listening(chromium.arg(format!("--remote-debugging-port={port}")).current_dir(elsewhere.path()), port);
    let outcome = project.uiproof(&["run", "--connect", &format!("http://127.0.0.1:{port}")]);
    let is_up = std::net::TcpStream::connect(("127.0.0.1", port)).is_ok();
    // The program may be a script, whose child outlives it.
    let pids = processes_in(elsewhere.path()).into_iter().map(|(pid, _)| pid.to_string());
    Command::new("kill").arg("-KILL").args(pids).output().unwrap();
    outcome.exits(0);
    assert!(is_up);
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_stock_firefox_gives_the_same_verdicts() {
    let saves = "await fetch('/api/a', {method: 'POST'}); out.textContent = 'Saved'";
    // Like React, it takes no note of a value that a script assigns.
    let field = "<label>Name <input id=field oninput='if (value != this.assigned) this.typed = value'></label><script>
        const own = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value');
        Object.defineProperty(field, 'value', {...own, set(v) { own.set.call(this, this.assigned = v) }})</script>";
    let form =
        |on_click: &str, rest: &str| form(&format!("if (!field.typed) return; {on_click}"), &format!("{field}{rest}"));
    let beacon =
        format!("<script>fetch('http://127.0.0.2:{}', {{method: 'POST'}}).catch(() => {{}})</script>", free_port());
    let project = Twins::of(&["fill, target: Name, value: Zoë", "click, target: Save", "assert_text, expected: Saved"])
        .flags(&["--browser", "firefox"])
        .passes(
            "cancels",
            form(&format!("fetch('/hang', {{signal: AbortSignal.timeout(50)}}).catch(() => {{}}); {saves}"), &beacon),
        )
        .breaks("uncaught-error", "throws", form(&format!("{saves}; null.x"), ""))
        .breaks("console-error", "logs", form(&format!("console.error('no'); {saves}"), ""))
        .breaks("request-failed", "refused", form(&saves.replace("/a'", "/a?status=500'"), ""))
        .run();
    assert!(project.results()["provenance"]["browser"].as_str().unwrap().contains("firefox"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn watching_runs_the_flows_that_cover_a_saved_file() {
    let (site, logs) = (Server::start().page("/cart", "Cart"), Project::empty());
    let project = Project::at(&site.url, "")
        .file("src/cart.js", "")
        .flow("home", "", &["open, url: /"])
        .flow("cart", "covers: [src/cart.js]", &["open, url: /cart"])
        .committed();
    let log = File::create(logs.path().join("log")).unwrap();
    let mut command = project.command(&["run", "--watch"]);
    let mut watcher = Owned(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    let idle = |times: usize| eventually("it waits", || logs.read("log").matches("watching for").count() == times);
    let drivers =
        || processes_in(project.path()).into_iter().filter(|(_, line)| line.contains("run-driver")).collect::<Vec<_>>();
    idle(1);
    let first = drivers();
    project.write("src/cart.js", "new");
    idle(2);
    assert_eq!(
        (&project.results()["summary"]["total"], &project.result("cart")["status"]),
        (&1.into(), &"PASS".into())
    );
    project.write("visual-tests/_config.yaml", "workers: 0");
    idle(3);
    assert!(logs.read("log").contains("_config.yaml:1:10"), "{}", logs.read("log"));
    project.write("visual-tests/_config.yaml", format!("base_url: {}", site.url));
    idle(4);
    assert!(project.results()["summary"]["pass"] == 2 && !first.is_empty() && drivers() == first);
    signal(watcher.0.id() as i32, "INT");
    assert_eq!(watcher.0.wait().unwrap().code(), Some(130));
    assert_eq!(processes_in(project.path()), []);
}

#[test]
fn watching_misses_no_save_that_comes_during_a_run() {
    let (project, logs) = (Project::empty(), Project::empty());
    let (root, visits) = (project.path().to_owned(), std::sync::atomic::AtomicUsize::new(0));
    // The page is saved during each of the first three runs, and the app's data changes during all.
    let site = Server::start().route("/home", move |_| {
        let visit = visits.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        for file in ["db.json"].into_iter().chain((visit < 3).then_some("index.html")) {
            std::fs::write(root.join(file), visit.to_string()).unwrap();
        }
        crate::support::Reply::html("<h1>Shop</h1>")
    });
    let project = project.file("visual-tests/_config.yaml", format!("base_url: {}", site.url));
    let project = project.flow("home", "", &["open, url: /home"]).file("db.json", "").committed();
    let log = File::create(logs.path().join("log")).unwrap();
    let mut command = project.command(&["run", "--watch"]);
    let _watcher = Owned(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    eventually("it waits", || logs.read("log").contains("watching for"));
    assert_eq!(site.received("GET", "/home").len(), 4, "{}", logs.read("log"));
}
