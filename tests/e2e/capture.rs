//! `capture`.

use crate::support::{Outcome, Project, Reply, Server, form, free_port};

const SAVED: &str = "out.textContent='Order saved'";

fn saving() -> Project {
    Project::empty().file(
        "steps.yaml",
        "steps:\n- {action: click, target: Save}\n- {action: assert_text, expected: Order saved, timeout: 2s}\n",
    )
}

fn capture(project: &Project, url: &str, more: &[&str]) -> Outcome {
    project.uiproof(&[&["capture", "--url", url, "--steps", "steps.yaml"], more].concat())
}

fn listing(project: &Project) -> String {
    let files = walkdir::WalkDir::new(project.path()).min_depth(1).sort_by_file_name().into_iter().flatten();
    files
        .map(|entry| entry.path().strip_prefix(project.path()).unwrap().display().to_string())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn evidence_is_kept_and_rollback_removes_only_that() {
    let server = Server::start().page("/shop/order", &form(&format!("console.log('sent');{SAVED}"), ""));
    let (project, url) = (saving().file("mine/notes.txt", "keep"), format!("{}/shop/order?id=1", server.url));
    let untouched = listing(&project);
    let outcome = capture(&project, &url, &["--out", "mine", "--viewport", "500x400"]).exits(0);
    insta::assert_snapshot!(outcome.stdout);
    assert!(
        project.read("mine/after.console.json").contains("sent")
            && !project.read("mine/before.console.json").contains("sent")
    );
    let steps: serde_json::Value = serde_json::from_str(&project.read("mine/steps.json")).unwrap();
    assert_eq!(
        (&steps["before"]["viewport"]["width"], &steps["before"]["url"], &steps["steps"][0]["title"]),
        (&500.into(), &url.as_str().into(), &"click \"Save\"".into())
    );

    capture(&project, &url, &["--out", "mine"]).exits(0);
    capture(&project, &url, &["--out", "new/deep"]).exits(0);
    for dir in ["mine", "new/deep"] {
        project.uiproof(&["capture", "--rollback", dir]).exits(0);
    }
    assert_eq!(listing(&project), untouched);
    project.uiproof(&["capture", "--rollback", "mine"]).exits(3).says("holds no capture");
}

#[test]
fn what_happened_is_classified() {
    let server = Server::start();
    for (page, code, classification) in [
        (form("out.textContent='Draft kept'", ""), 1, "fail"),
        (form(&format!("{SAVED};fetch('/api/x?status=500')"), ""), 1, "fail"),
        (form("", ""), 1, "mismatch"),
        (form("", "<p>Order saved"), 1, "mismatch"),
        (form(&format!("{SAVED};setTimeout(()=>out.textContent='',500)"), ""), 0, "pass"),
    ] {
        server.set_page("/", &page);
        let project = saving();
        let result = capture(&project, &server.url, &["--json"]).exits(code).json();
        assert_eq!(result["classification"], classification, "{page}: {result}");
        assert!(result["evidence"].as_array().unwrap().iter().all(|file| project.has(file.as_str().unwrap())));
        assert!(project.has(&format!("{}/diff.png", result["dir"].as_str().unwrap())));
    }
}

#[test]
fn a_capture_that_breaks_off_keeps_the_state_before() {
    let server = Server::start().page("/", &form(SAVED, ""));
    let project = saving().file(
        "steps.yaml",
        "steps: [{action: click, target: Save}, {action: read_back, command: 'exit 3', expect: [{path: $, count: 0}]}]",
    );
    capture(&project, &server.url, &["--out", "out"]).exits(2).says("blocked: the data could not be read");
    assert!(project.has("out/before.png") && !project.has("out/after.png") && !project.has("out/after.dom.html"));
    capture(&project, &format!("http://127.0.0.1:{}", free_port()), &["--out", "dead"])
        .exits(2)
        .says("blocked: nothing answers");
}

#[test]
fn remote_targets_other_folders_and_other_peoples_files_are_refused() {
    let server = Server::start();
    let project = saving().file("taken/before.png", "mine");
    #[cfg(unix)]
    std::os::unix::fs::symlink(std::env::temp_dir(), project.path().join("link")).unwrap();
    let untouched = listing(&project);
    for out in ["../outside", "link/x", ".", "taken", "steps.yaml"] {
        capture(&project, &server.url, &["--out", out]).exits(3);
    }
    capture(&project, "https://shop.invalid/", &[]).exits(3).says("not on this machine");
    capture(&project, &server.url.replace("//", "//ada:secret@"), &[]).exits(3).says("credentials");
    assert_eq!((listing(&project), project.read("taken/before.png")), (untouched, "mine".to_owned()));
}

#[test]
fn a_storage_state_signs_in_and_its_token_stays_out_of_the_evidence() {
    const TOKEN: &str = "0123456789abcdef0123456789";
    let server = Server::start()
        .route("/", |request| Reply::html(&form(SAVED, &format!("<p>Hello {}", request.header("cookie")))));
    let cookie = serde_json::json!({"name": "sid", "value": TOKEN, "domain": "127.0.0.1", "path": "/", "expires": -1, "httpOnly": true, "secure": false, "sameSite": "Lax"});
    let project = saving().file("state.json", serde_json::json!({"cookies": [cookie], "origins": []}).to_string());
    capture(&project, &server.url, &["--out", "out", "--storage-state", "state.json"]).exits(0);
    assert!(project.read("out/before.dom.html").contains("Hello sid=[token]"));
    assert_eq!(project.files_holding(TOKEN), [project.path().join("state.json")]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_app_command_is_started_and_leaves_no_process() {
    let app = format!(
        "require('http').createServer((_,r)=>r.writeHead(200,{{'content-type':'text/html'}}).end({:?})).listen(process.argv[2])",
        form(SAVED, "")
    );
    let project = saving().file("app.cjs", app);
    capture(&project, "http://localhost:{port}/order", &["--app", "node app.cjs {port}"]).exits(0);
    assert_eq!(crate::support::processes_in(project.path()), []);
}
