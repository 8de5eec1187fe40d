//! Each strategy, carried out.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::{covered, each, verify};
use crate::support::{Owned, Project, ROOT, Server, eventually, free_port, page};

/// A server for the files of its working directory.
pub(super) fn serve(port: impl std::fmt::Display) -> String {
    let handler = "(q, a) => fs.readFile(path.join(process.cwd(), q.url.replace(/\\/$/, `/index.html`)), (e, b) => \
        a.writeHead(e ? 404 : 200, {[`content-type`]: `text/html`}).end(b))";
    format!("node -e 'http.createServer({handler}).listen({port})'")
}

#[test]
fn a_workflow_runs_its_steps_and_ends_its_processes() {
    let port = free_port();
    let steps = json!([
        {"name": "lint", "command": "exit 1", "required": false},
        {"name": "ui", "command": "touch built-ui", "condition": "files-changed-in:packages/ui"},
        {"name": "serve", "type": "process", "command": serve(port)},
        {"name": "check", "type": "playwright-check"},
        {"name": "after", "command": "touch after"},
    ]);
    let settings = json!({"devPort": port, "postChangeWorkflow": {"steps": steps}});
    let project = Project::empty().file("project.json", settings.to_string()).committed();
    project.write("help/index.html", page("<h1>How to order</h1><script>null.boom</script>"));
    let outcomes = |code| each(&verify(&project, &[], code)["details"]["steps"], "status");
    assert_eq!(outcomes(1), ["failed", "skipped", "passed", "failed", "skipped"]);
    project.write("help/index.html", page("<h1>How to order</h1>"));
    assert_eq!(outcomes(0), ["failed", "skipped", "passed", "passed", "passed"]);
    assert!(project.has("after") && !project.has("built-ui"));
}

#[test]
fn commands_alone_verify_nothing_and_give_no_secret_away() {
    let workflow = |command: &str| json!({"postChangeWorkflow": {"steps": [{"command": command}]}}).to_string();
    let project = Project::empty().file("visual-tests/_config.yaml", "credentials: {password: '${PASS}'}");
    let project = project.committed().file("A.tsx", "const = 1").env("PASS", "hunter2hunter2");
    project.write("project.json", workflow("true"));
    assert_eq!(verify(&project, &[], 1)["reason"], "no proof for A.tsx");
    project.write("project.json", workflow("echo got $PASS; exit 1"));
    assert!(verify(&project, &[], 1)["details"]["errors"][0].as_str().unwrap().ends_with("got ${PASS}"));
}

#[test]
fn a_native_app_is_handed_to_its_own_tests() {
    let verify_with = |app: Json, code| {
        let project = Project::empty().file("project.json", json!({"apps": [app]}).to_string()).file("ios/A.swift", "");
        verify(&project, &["--changed", "ios/A.swift"], code)["status"].take()
    };
    let ios = |test: Json| json!({"path": "ios", "type": "mobile", "framework": "swiftui", "commands": {"test": test}});
    assert_eq!(verify_with(ios(json!("test -f A.swift")), 0), "verified");
    assert_eq!(verify_with(ios(json!("false")), 1), "unverified");
    assert_eq!(verify_with(ios(Json::Null), 4), "unverified");
    assert_eq!(verify_with(json!({"type": "mobile", "webContent": "bundled"}), 4), "unverified");
}

#[test]
fn a_mobile_shell_is_tested_at_its_web_address() {
    let (unused, server) = (Server::start(), Server::start().page("/", "<h1>Welcome</h1>"));
    let settings = json!({"apps": [{"type": "mobile", "webContent": "remote", "remoteUrl": server.url}]});
    verify(&covered(&unused, "").file("project.json", settings.to_string()), &[], 0);
    assert!(unused.received("GET", "/").is_empty());
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_each_web_app_of_a_monorepo_is_started_and_tested_on_its_own() {
    let app = |name: &str| json!({"name": name, "path": name, "type": "web", "commands": {"dev": serve("{port}")}});
    let project = Project::empty()
        .file("project.json", json!({"apps": [app("shop"), app("admin")]}).to_string())
        .flow("front", "", &["open, url: /", "assert_text, expected: Our goods"])
        .flow("admin/users", "", &["open, url: /", "assert_text, expected: All users"])
        .committed()
        .file("shop/index.html", page("<h1>Our goods</h1>"))
        .file("admin/index.html", page("<h1>All users</h1>"));
    assert_eq!(each(&verify(&project, &[], 0)["details"]["files"], "flow"), ["front", "admin/users"]);
}

#[test]
fn the_server_of_another_worktree_verifies_nothing() {
    let (port, elsewhere) = (free_port(), tempfile::tempdir().unwrap());
    let project = Project::at(&format!("http://127.0.0.1:{port}"), "")
        .flow("home", "covers: [index.html]", &["assert_text, expected: Welcome"])
        .file("index.html", page("<h1>Welcome</h1>"))
        .committed();
    project.git(&["worktree", "add", "-q", "--detach", elsewhere.path().to_str().unwrap()]);
    let mut other = std::process::Command::new("sh");
    let _other = Owned(other.args(["-c", &format!("exec {}", serve(port))]).current_dir(&elsewhere).spawn().unwrap());
    eventually("the other server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    project.write("index.html", page("<h1>Broken</h1>"));
    assert!(verify(&project, &[], 2)["details"]["errors"][0].as_str().unwrap().contains("another checkout"));
}

/// The runtime is the stand-in of `tests/electron`.
fn notes(content: &str, build: &str) -> Project {
    let app = json!({"type": "desktop", "path": "app", "webContent": content, "commands": {"build": build}});
    let project = Project::empty()
        .file("project.json", json!({"apps": {"notes": app}}).to_string())
        .file(".gitignore", "node_modules")
        .file("visual-tests/_config.yaml", "app: {startup_timeout_ms: 90s}\nstep_timeout: 20s");
    project.copy_from(&Path::new(ROOT).join("tests/electron/app"), "app");
    std::fs::create_dir(project.path().join("node_modules")).unwrap();
    let runtime = Path::new(ROOT).join("tests/electron/stand-in");
    std::os::unix::fs::symlink(runtime, project.path().join("node_modules/electron")).unwrap();
    project.committed()
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_bundled_desktop_app_is_built_and_then_launched() {
    let edited = |build: &str| {
        let project = notes("bundled", build);
        project.write("app/index.html", project.read("app/index.html") + "<p>Fresh notes</p>");
        project
    };
    let project = edited("touch built");
    assert_eq!(each(&verify(&project, &[], 0)["details"]["files"], "proof"), ["ran"]);
    assert!(project.has("app/built"));
    assert!(!project.has("tests/ui-verify"));
    assert_eq!(verify(&edited("false"), &[], 1)["details"]["flows"], json!([]));
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_remote_desktop_app_is_relaunched_and_never_built() {
    let project = notes("remote", "touch built");
    project
        .write("visual-tests/_config.yaml", project.read("visual-tests/_config.yaml") + "\nverify: {compare: false}");
    let project = project.flow("note", "", &["click, target: Save", "assert_text, expected: Note saved"]);
    let (port, mut settings) = (free_port(), serde_json::from_str::<Json>(&project.read("project.json")).unwrap());
    settings["apps"]["notes"]["remoteUrl"] = json!(format!("http://127.0.0.1:{port}"));
    settings["apps"]["web"] = json!({"path": "web", "type": "web", "port": port});
    settings["commands"] = json!({"dev": format!("touch served; {}", serve(port))});
    project.write("project.json", settings.to_string());
    project.write("app/preload.js", "start();");
    assert_eq!(each(&verify(&project, &[], 0)["details"]["files"], "proof"), ["compared"]);
    assert!(project.has("served") && !project.has("app/built"));
    verify(&project.env("NOTES_FAULT", "throw"), &[], 1);
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_remote_desktop_app_that_runs_a_build_is_built_first() {
    // As with electron-vite and Forge: `main` is in the output, and loads the pages beside it when nobody names a server.
    let build = "rm -rf out && mkdir out && cp *.cjs *.html out";
    let project = notes("remote", build)
        .file(".gitignore", "node_modules\nout")
        .file(
            "app/package.json",
            r#"{"name": "notes", "main": "out/main.cjs", "devDependencies": {"electron-vite": "5"}}"#,
        )
        .flow("note", "covers: [app/index.html]", &["click, target: Save", "assert_text, expected: Note saved"]);
    project.copy_from(&Path::new(ROOT).join("tests/electron/app"), "app/out");
    let mut settings = serde_json::from_str::<Json>(&project.read("project.json")).unwrap();
    settings["apps"]["notes"]["remoteUrl"] = json!(format!("http://127.0.0.1:{}", free_port()));
    let project = project.file("project.json", settings.to_string()).committed();
    project.write(
        "app/index.html",
        project.read("app/index.html") + "<script>addEventListener('click', () => boom())</script>",
    );
    assert!(verify(&project, &[], 1)["details"]["errors"][0].as_str().unwrap().contains("boom"));
    settings["apps"]["notes"]["commands"].take();
    project.write("project.json", settings.to_string());
    assert!(verify(&project, &[], 3)["details"]["errors"][0].as_str().unwrap().contains("`commands.build`"));
}
