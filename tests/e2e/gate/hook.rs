//! The stop hook, called as Claude Code calls it: for the first folder, with the agent's own in the event.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::{Project, Server, finish, form};

fn stop_in(project: &Project, cwd: &Path) -> Json {
    let first = project.path().join("web");
    let mut hook =
        project.command(&["-C", first.to_str().unwrap(), "stop-hook"]).stdin(Stdio::piped()).spawn().unwrap();
    write!(hook.stdin.take().unwrap(), "{}", json!({"cwd": cwd, "stop_hook_active": true})).unwrap();
    finish(hook).exits(0).json()
}

#[test]
fn the_hook_follows_the_agent_into_a_worktree_and_nowhere_else() {
    let project = Project::empty().file("web/src/A.tsx", "").committed();
    let (bare, tree, unrelated) = (Project::empty(), Project::empty(), Project::empty().file("B.tsx", "").committed());
    project.git(&["worktree", "add", "-q", "--detach", bare.path().to_str().unwrap()]);
    let project = project.file("web/visual-tests/_config.yaml", "").committed();
    project.git(&["worktree", "add", "-q", "--detach", tree.path().to_str().unwrap()]);
    tree.write("web/src/A.tsx", "const = 1");
    assert!(stop_in(&project, &tree.path().join("web/src"))["reason"].as_str().unwrap().contains("src/A.tsx"));
    assert_eq!([stop_in(&project, project.path()), stop_in(&project, unrelated.path())], [json!({}), json!({})]);
    assert!(stop_in(&project, bare.path())["systemMessage"].as_str().unwrap().contains("commit visual-tests/"));
}

#[test]
fn a_hold_does_not_send_a_write_again_until_something_has_changed() {
    let server = Server::start().page("/", &form("fetch('/api/orders',{method:'POST'})", ""));
    let flow = "covers: [A.tsx]\nsteps: [{action: click, target: Save}, {action: assert_text, expected: Thanks}]";
    let project = Project::empty()
        .file("web/visual-tests/_config.yaml", format!("base_url: {}\nstep_timeout: 700ms", server.url))
        .file("web/visual-tests/order.yaml", flow)
        .committed();
    for (text, orders) in [("one()", 1), ("one()", 1), ("two()", 2)] {
        project.write("web/A.tsx", text);
        assert!(stop_in(&project, project.path())["reason"].as_str().unwrap().contains("FAIL order"));
        assert_eq!(server.received("POST", "/api/orders").len(), orders);
    }
}

#[test]
fn the_hook_answers_cursor_in_its_own_words_and_finds_the_project_from_a_folder_in_it() {
    let project = Project::empty().file("visual-tests/_config.yaml", "").file("src/A.tsx", "").committed();
    project.write("src/A.tsx", "const = 1");
    let answer = |event: Json| {
        let mut hook = project.command(&["-C", "src", "stop-hook"]).stdin(Stdio::piped()).spawn().unwrap();
        write!(hook.stdin.take().unwrap(), "{event}").unwrap();
        finish(hook).exits(0).json()
    };
    assert_eq!(answer(json!({"status": "aborted", "loop_count": 0})), json!({}));
    let held = answer(json!({"status": "completed", "loop_count": 0}));
    assert!(held["followup_message"].as_str().unwrap().contains("hold 1 of 3") && held.get("decision").is_none());
    assert_eq!(answer(json!({"hook_event_name": "AfterAgent", "stop_hook_active": true}))["decision"], "block");
}
