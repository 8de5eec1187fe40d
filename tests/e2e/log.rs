//! `UIPROOF_LOG`.

use crate::support::{Project, Server};

const SECRET: &str = "plum-Tree-4417";

#[test]
fn the_log_tells_calls_processes_and_steps_and_no_secret() {
    let server = Server::start().page("/", "<label>Key <input oninput='console.log(value)'></label>");
    let read_back = format!("read_back, command: 'echo 1 # {SECRET}', expect: [{{path: $, equals: 1}}]");
    let steps = ["open, url: '/?key=${KEY}'", "fill, target: Key, value: '${KEY}'", &read_back];
    let project = Project::at(&server.url, "").env("KEY", SECRET).flow("save", "", &steps);
    assert!(!project.uiproof(&["plan", "--changed", "a.tsx"]).stderr.contains("INFO"));

    let run = project.env("UIPROOF_LOG", "trace").uiproof(&["--json", "run"]).exits(0);
    assert_eq!(run.json()["summary"]["pass"], 1);
    for told in ["goto ms=", "keyboardInsertText ms=", "run-driver", "echo 1 # ${KEY}", "step fill", "flow ended: PASS"]
    {
        assert!(run.stderr.contains(told), "{told} is not in:\n{}", run.stderr);
    }
    let is_of_step = |line: &str| line.contains("action=\"fill\"") && line.contains("keyboardInsertText");
    assert!(run.stderr.lines().any(is_of_step), "{}", run.stderr);
    assert!(!run.stderr.contains(SECRET), "{}", run.stderr);
}
