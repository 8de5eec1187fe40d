//! The app's start and stop, signals, and whose server is tested.

#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};

use crate::support::{Owned, Project, eventually, finish, free_port, processes_in, signal};

const HOME: &[&str] = &["assert_text, expected: Welcome"];

/// Serves `Welcome from FOLDER`. `/wait` leaves a mark, and `/die` ends it. With `STALL` set, pages wait for a script.
const APP: &str = "const [port, host = '127.0.0.1'] = process.argv.slice(2);
const server = require('http').createServer((request, answer) => {
  if (request.url == '/wait') require('fs').writeFileSync('opened', '');
  if (request.url == '/die') { console.error('out of teapots'); process.exit(1); }
  answer.setHeader('content-type', 'text/html');
  const stall = process.env.STALL ? '<script src=/wait></script>' : '';
  if (!stall || request.url != '/wait') answer.end('Welcome from ' + process.cwd() + stall);
}).listen(port, host, () => console.log('at http://localhost:' + server.address().port + '/'));";

fn starting(command: &str, config: &str) -> Project {
    let project = Project::empty().file("app.cjs", APP).file("tmp/.keep", "").flow("home", "", HOME);
    let scratch = project.path().join("tmp").display().to_string();
    project.file("visual-tests/_config.yaml", format!("{config}\napp:\n  start: {command:?}\n")).env("TMPDIR", &scratch)
}

#[track_caller]
fn assert_clean(project: &Project) {
    assert_eq!(processes_in(project.path()), []);
    assert_eq!(std::fs::read_dir(project.path().join("tmp")).unwrap().count(), 1, "temporary files are left");
}

#[test]
fn the_app_is_started_and_stopped_wherever_it_listens() {
    let fixed = free_port();
    for (command, config) in [
        ("node app.cjs {port}", String::new()),
        ("node app.cjs {port} ::1", String::new()),
        ("node app.cjs $PORT &", "base_url: http://localhost:{port}".to_owned()),
        ("node app.cjs {port} >/dev/null", "base_url: http://localhost:9".to_owned()),
        ("node app.cjs 0", String::new()),
        (&format!("node app.cjs {fixed}"), format!("base_url: http://localhost:{fixed}")),
    ] {
        let project =
            starting(command, &config).env("http_proxy", "http://127.0.0.1:9").env("HTTP_PROXY", "http://127.0.0.1:9");
        project.uiproof(&["run"]).exits(0);
        assert_eq!(project.results()["provenance"]["server"], "started", "{command}");
        assert!(project.results()["base_url"].as_str().unwrap().starts_with("http://localhost:"), "{command}");
        assert_clean(&project);
    }
}

#[test]
fn an_app_on_a_fixed_port_stays_up_until_the_last_command_that_uses_it_has_ended() {
    let port = free_port();
    let waits_for = |file: &str| {
        format!(
            "read_back, command: 'touch at-{file}; test -s {file} && echo 1 || echo 0', timeout: 90s, expect: [{{path: $, equals: 1}}]"
        )
    };
    let project = starting(&format!("node app.cjs {port}"), &format!("base_url: http://localhost:{port}\ntimeout: 3m"))
        .flow("first", "", &[HOME[0], &waits_for("one")])
        .flow("second", "", &[HOME[0], &waits_for("two"), "reload", HOME[0]]);
    let start = |flow: &str, mark: &str| {
        let log = std::fs::File::create(project.path().join(format!("{flow}.log"))).unwrap();
        let command = project.command(&["run", flow]).stderr(log).spawn().unwrap();
        eventually("the flow has opened its page", || project.has(mark));
        command
    };
    let (first, second) = (start("first", "at-one"), start("second", "at-two"));
    project.write("one", "1");
    eventually("the first has ended", || project.read("first.log").contains("waiting for another command"));
    project.write("two", "1");
    finish(second).exits(0);
    finish(first).exits(0);
    assert_clean(&project);
}

#[test]
fn an_app_that_does_not_get_ready_is_told_with_its_last_words() {
    let exits = starting("echo no database; exit 7 # {port}", "");
    exits.uiproof(&["run"]).exits(2).says("exited with status 7").says("no database");
    assert_clean(&exits);
    let stalls = starting("", "").file(
        "visual-tests/_config.yaml",
        "app: {start: 'echo warming up; sleep 600 # {port}', startup_timeout_ms: 1000}",
    );
    stalls.uiproof(&["run"]).exits(2).says("not ready within 1s").says("warming up");
    assert_clean(&stalls);
}

#[test]
fn an_app_that_dies_is_an_error_and_not_a_finding() {
    let project = starting("node app.cjs {port}", "").flow("dies", "priority: high", &["open, url: /die"]);
    project.uiproof(&["run", "--workers", "1"]).exits(2).says("out of teapots");
    assert_eq!(["dies", "home"].map(|id| project.result(id)["finding"]["rule"].clone()), ["app-unreachable"; 2]);
}

#[test]
fn no_process_outlives_a_signal() {
    for name in ["INT", "TERM", "HUP", "KILL"] {
        let stubborn =
            if name == "INT" || name == "KILL" { "(env -i setsid sh -c 'trap \"\" TERM; sleep 600' &); " } else { "" };
        let project = starting(&format!("{stubborn}node app.cjs {{port}}"), "").flow(
            "slow",
            "priority: low",
            &["open, url: /wait", "wait, duration: 10m"],
        );
        // These tests may themselves run under `nohup`.
        let child = project.command_through(&["env", "--default-signal"], &["run", "--workers", "1"]).spawn().unwrap();
        eventually("the flow begins", || project.has("opened"));
        signal(child.id() as i32, name);
        let outcome = finish(child);
        if name == "KILL" {
            eventually("the guardians clean up", || processes_in(project.path()).is_empty());
        } else {
            outcome.exits(130).says("partial");
            assert_eq!(
                (&project.results()["interrupted"], ["home", "slow"].map(|id| project.result(id)["status"].clone())),
                (&true.into(), ["PASS".into(), "SKIPPED".into()])
            );
        }
        assert_clean(&project);
    }
}

#[test]
fn every_command_that_starts_something_ends_it() {
    let persona = "ux --dev --persona clerk --objectives file-an-invoice --flow visual-tests/home.yaml";
    let commands = [
        ("probe / --check body visible", "TERM"),
        ("look /", "TERM"),
        ("capture --app ./serve --steps visual-tests/home.yaml", "TERM"),
        ("verify --changed src/Home.tsx", "TERM"),
        ("judge home", "TERM"),
        ("calibrate", "TERM"),
        ("run --watch", "TERM"),
        ("init", "TERM"),
        (persona, "TERM"),
        (persona, "KILL"),
    ];
    for (command, name) in commands {
        let project = starting("node app.cjs {port}", "judge: {provider: command, command: cat}")
            .env("STALL", "1")
            .file("src/Home.tsx", "export default 1")
            .flow("home", "covers: [src]", &["open, url: /", "llm-check, criteria: A greeting"])
            .committed();
        if command == "init" {
            std::fs::remove_file(project.path().join("visual-tests/home.yaml")).unwrap();
        }
        let args: Vec<_> =
            command.split(' ').map(|arg| if arg == "./serve" { "node app.cjs {port}" } else { arg }).collect();
        let mut child = project.command(&args).spawn().unwrap();
        eventually(command, || project.has("opened") || child.try_wait().unwrap().is_some());
        assert!(project.has("opened"), "{command}: {}", finish(child).output());
        signal(child.id() as i32, name);
        let outcome = finish(child);
        if name == "KILL" {
            eventually("the guardians clean up", || processes_in(project.path()).is_empty());
        } else {
            assert_eq!(outcome.code, Some(130), "{command}: {}", outcome.output());
        }
        assert_clean(&project);
    }
}

#[test]
fn a_run_under_nohup_outlasts_a_hangup() {
    let project = starting("touch opened; until [ -e go ]; do sleep 0.05; done; node app.cjs {port}", "");
    let child = project.command_through(&["nohup"], &["run"]).spawn().unwrap();
    eventually("the app begins", || project.has("opened"));
    signal(child.id() as i32, "HUP");
    project.write("go", "");
    finish(child).exits(0);
}

#[test]
fn an_interrupt_during_the_start_leaves_nothing() {
    let project = starting("touch opened; sleep 600 # {port}", "");
    let child = project.command(&["run"]).spawn().unwrap();
    eventually("the app begins", || project.has("opened"));
    signal(child.id() as i32, "INT");
    finish(child).exits(130);
    assert_clean(&project);
}

#[test]
fn another_checkouts_server_is_never_tested_and_never_touched() {
    let port = free_port();
    let ours = starting("node app.cjs {port}", &format!("base_url: http://127.0.0.1:{port}")).committed();
    let elsewhere = Project::empty();
    let theirs = elsewhere.path().join("worktree");
    ours.git(&["worktree", "add", "-q", "--detach", theirs.to_str().unwrap()]);
    let serve = |dir| {
        let server = Owned(
            Command::new("node")
                .args(["app.cjs", &port.to_string()])
                .current_dir(dir)
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        );
        eventually("the server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    };
    let mut other = serve(theirs.as_path());
    let from_here = format!("assert_text, expected: 'from {}'", ours.path().canonicalize().unwrap().display());
    let ours = ours.flow("home", "", &[&from_here]);
    ours.uiproof(&["run"]).exits(0);
    assert_eq!(ours.results()["provenance"]["server"], "started");

    ours.write("visual-tests/_config.yaml", format!("base_url: http://localhost:{port}"));
    ours.uiproof(&["run"]).exits(2).says("another checkout").says("worktree");
    assert!(other.0.try_wait().unwrap().is_none());
    drop(other);

    let mut own = serve(ours.path());
    ours.uiproof(&["run"]).exits(0);
    assert_eq!(ours.results()["provenance"]["server"], "this-checkout");
    assert!(own.0.try_wait().unwrap().is_none());
}

#[tokio::test]
async fn dropping_a_run_in_the_library_stops_its_app() {
    let files = starting("node app.cjs {port}", "").flow("home", "", &["open, url: /wait", "wait, duration: 10m"]);
    let project = uiproof::Project::open(files.path()).unwrap();
    let run = tokio::spawn(async move { uiproof::Engine::new().run(&project, &Default::default()).await.map(drop) });
    let path = files.path().to_owned();
    tokio::task::spawn_blocking(move || eventually("the flow begins", || path.join("opened").exists())).await.unwrap();
    run.abort();
    assert!(run.await.unwrap_err().is_cancelled());
    let path = files.path().to_owned();
    tokio::task::spawn_blocking(move || eventually("the app is gone", || processes_in(&path).is_empty()))
        .await
        .unwrap();
}

#[test]
fn probe_starts_the_app_from_project_json() {
    let port = free_port();
    let settings = format!(r#"{{"devPort": {port}, "commands": {{"dev": "node app.cjs {port}"}}}}"#);
    let project = Project::empty().file("app.cjs", APP).file("docs/project.json", settings);
    project.uiproof(&["probe", "/", "--check", "body", "text-contains:Welcome"]).exits(0).says("starting the app");
    assert_eq!(processes_in(project.path()), []);
}
