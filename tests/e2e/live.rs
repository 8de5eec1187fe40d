//! Writing a flow in a live page: over MCP, from a shell, and by `record`.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use crate::mcp::Client;
use crate::support::{Owned, Project, ROOT, eventually, finish, free_port, processes_in, signal};

fn harbour() -> Project {
    let config = "app: {start: 'node harbour.cjs {port}'}\nstep_timeout: 2s";
    Project::empty().file("visual-tests/_config.yaml", config).file("harbour.cjs", include_str!("live/harbour.cjs"))
}

fn starts(project: &Project) -> usize {
    project.read("starts.log").lines().count()
}

fn steps(steps: &[&str]) -> Json {
    json!({"steps": steps.iter().map(|step| format!("{{action: {step}}}")).collect::<Vec<_>>()})
}

#[test]
fn a_session_survives_its_mistakes_and_saves_only_a_flow_with_a_real_check() {
    let project = harbour();
    let (mut client, mut transcript) = (Client::of(&project), String::new());
    let mut call = |tool: &str, arguments: Json, status: &str| {
        transcript += &format!("> {tool} {arguments}\n{}\n\n", client.call(tool, arguments.clone(), status).1);
    };
    let fills = ["open, url: /", "fill, target: Boat, value: Tern", "fill, target: Gate code, value: sesame-77"];
    call("act", steps(&fills), "done");
    call("act", steps(&["reload", "clik, target: Book"]), "error");
    call("act", steps(&["click, target: Moor, timeout: 200ms", "dialog"]), "fail");
    call("act", steps(&["click, target: Leave"]), "done");
    call("act", steps(&["click, target: Sink"]), "fail");
    call("act", steps(&["click, target: Book"]), "done");
    call("save_flow", json!({"name": "book"}), "error");
    call("act", steps(&["assert_text, expected: Berth for Tern", "click, target: Wave"]), "done");
    assert_eq!(starts(&project), 1);
    call("act", steps(&["assert_text, expected: Harbour"]), "done");
    call("save_flow", json!({"name": "book", "drop": [4, 5], "side_effects": true}), "undecided");
    call("save_flow", json!({"name": "book", "drop": [4, 5], "side_effects": true, "confirmed": true}), "error");
    assert!(!project.has("visual-tests/book.yaml"));
    // The session's own boat is still in the app's memory, so only a restart shows that the check is real.
    call("save_flow", json!({"name": "book", "drop": [4, 5, 8, 9]}), "saved");
    assert_eq!(starts(&project), 2);
    assert!(processes_in(project.path()).iter().all(|(_, command)| !command.contains("harbour.cjs")));
    assert!(project.files_holding("sesame-77").is_empty());
    transcript += &project.read("visual-tests/book.yaml");
    insta::with_settings!({filters => [(r"127\.0\.0\.1:\d+", "APP")]}, { insta::assert_snapshot!(transcript) });
}

#[test]
fn a_shells_session_makes_way_for_a_run_and_leaves_nothing_when_it_is_idle_or_killed() {
    let project = harbour().flow("home", "", &["assert_text, expected: Harbour"]);
    let is_clean = || processes_in(project.path()).is_empty();
    project.uiproof(&["save-flow", "a"]).exits(3).says("no session is open");
    project.uiproof(&["act", "{action: open, url: /}", "{action: fill, target: Boat, value: Tern}"]).exits(0);
    project.uiproof(&["run"]).exits(0).says("stopping the app of the live session");
    project.uiproof(&["act", "{action: click, target: Book}"]).exits(0).says("Berth for Tern").says("taken again");
    let is_session = |(_, command): &(i32, String)| command.contains("serve-session");
    signal(processes_in(project.path()).into_iter().find(is_session).unwrap().0, "KILL");
    eventually("the app and the browser go with a killed session", is_clean);

    project.uiproof(&["act", "{action: click, target: Book}"]).exits(3).says("no page is open");
    project.uiproof(&["act", "--idle", "1s", "{action: open, url: /}"]).exits(0);
    eventually("an idle session ends", is_clean);
}

#[test]
fn a_persons_clicks_and_typing_become_a_flow() {
    let mut xvfb = Command::new("Xvfb");
    let mut xvfb = Owned(xvfb.args(["-displayfd", "1", "-nolisten", "tcp"]).stdout(Stdio::piped()).spawn().unwrap());
    let display = BufReader::new(xvfb.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    // The window is a real one, and a second client stands in for the hand on its mouse.
    let (port, real) =
        (free_port().to_string(), std::env::var("UIPROOF_BROWSER").unwrap_or_else(|_| "chromium".into()));
    let project = harbour().file("browser", format!("#!/bin/sh\nexec '{real}' --remote-debugging-port={port} \"$@\""));
    let browser = project.path().join("browser");
    std::fs::set_permissions(&browser, std::fs::Permissions::from_mode(0o755)).unwrap();
    let project = project.env("DISPLAY", &format!(":{display}")).env("UIPROOF_BROWSER", browser.to_str().unwrap());

    let mut record = project.command(&["record", "book"]).spawn().unwrap();
    let mut said = BufReader::new(record.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.by_ref().any(|line| {
        assert!(!line.starts_with("error"), "{line}");
        line.starts_with("recording")
    }));
    let person = Command::new("node").arg(format!("{ROOT}/tests/e2e/live/person.js")).arg(&port).status().unwrap();
    if !person.success() {
        record.kill().unwrap();
    }
    finish(record).exits(0).says("set TEST_GATE_CODE");
    insta::assert_snapshot!(project.read("visual-tests/book.yaml"));
    assert_eq!((project.files_holding("sesame-77"), processes_in(project.path())), (vec![], vec![]));
    // Unlike a kill, this lets it remove its socket.
    signal(xvfb.0.id() as i32, "TERM");
    xvfb.0.wait().unwrap();
}
