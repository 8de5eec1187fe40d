//! The comparison with the base, on a small Node app whose page has ids and a clock in it.

use serde_json::{Value as Json, json};

use super::{each, verify};
use crate::support::{Owned, Project, Server, eventually, finish, free_port, processes_in, signal};

const PAGE_SCRIPT: &str = "const send = (text) => fetch('/api/notes', {method: 'POST', body: JSON.stringify({text})});
add.onclick = () => send(document.querySelector('input').value).then(() => location.reload());
clear.onclick = () => fetch('/api/7');
";
const CONFIG: &str = "base_url: http://127.0.0.1:{port}\napp: {start: node server.cjs}\nstep_timeout: 2s\n";
const OPEN: [&str; 2] = ["open, url: /", "assert_text, expected: Notes"];

fn notes(config: &str) -> Project {
    let project = Project::empty()
        .file("visual-tests/_config.yaml", config)
        .file("server.cjs", include_str!("notes.cjs"))
        .file("page.js", PAGE_SCRIPT)
        .file(".gitignore", "notes.db")
        .file("notes.db", "Milk\nTea\n")
        .flow("home", "", &OPEN)
        .committed();
    let (log, scratch) = (project.path().join(".git/writes"), project.path().join(".git/tmp"));
    project.write(".git/writes", "");
    std::fs::create_dir(&scratch).unwrap();
    project.env("WRITE_LOG", log.to_str().unwrap()).env("TMPDIR", scratch.to_str().unwrap())
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    assert!(project.read(file).contains(old));
    project.write(file, project.read(file).replace(old, new));
}

fn copies(project: &Project) -> usize {
    let entries = std::fs::read_dir(project.path().join(".git/tmp")).unwrap().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("uiproof-copy")).count()
}

fn findings(result: &Json) -> Vec<String> {
    let all = result["details"]["findings"].as_array().unwrap().iter();
    all.map(|it| format!("{} {}:{} {} {}", it["kind"], it["file"], it["line"], it["base"], it["now"]).replace('"', ""))
        .collect()
}

fn serve(project: &Project, port: u16) -> Owned {
    let mut node = std::process::Command::new("node");
    node.arg("server.cjs").env("PORT", port.to_string()).env("WRITE_LOG", project.path().join(".git/writes"));
    let server = Owned(node.current_dir(project.path()).spawn().unwrap());
    eventually("the server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    server
}

#[test]
fn a_difference_needs_a_check_or_a_person_and_noise_needs_nothing() {
    let project = notes(CONFIG);
    edit(&project, "server.cjs", "return notes.length", "return notes.length - 1");
    let result = verify(&project, &[], 1);
    assert_eq!(findings(&result), ["difference server.cjs:9 2 in all 1 in all"]);

    verify(&project, &["--accept", "--reason", "the first is a heading"], 3);
    verify(&project, &["--accept", "--reason", "the first is a heading", "--yes"], 0);
    assert!(project.read("visual-tests/_accepted.json").contains("now: 1 in all"));

    let check = &result["details"]["findings"][0]["check"];
    project.write("visual-tests/count.yaml", json!({"steps": [{"action": "open", "url": "/"}, check]}).to_string());
    let result = verify(&project, &[], 0);
    assert_eq!((&result["status"], &result["details"]["accepted"]), (&json!("verified"), &json!([])));
    assert_eq!((project.read(".git/writes").as_str(), copies(&project)), ("", 0));
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_new_button_and_a_reworded_heading_come_with_the_steps_to_write() {
    let project = notes(CONFIG);
    edit(&project, "server.cjs", "<h1>Notes", "<h1>Memos");
    edit(&project, "server.cjs", "<script src", "\n<button onclick=this.remove()>Hide me</button><script src");
    let reworded = project.uiproof(&["verify"]).exits(1).stdout;
    assert!(reworded.contains(r#"if meant, write: - { action: assert_text, expected: "Memos" }"#), "{reworded}");

    edit(&project, "server.cjs", "<h1>Memos", "<h1>Notes");
    let finding = verify(&project, &[], 1)["details"]["findings"][0].take();
    let steps = json!([{"action": "open", "url": "/"}, {"action": "click", "target": "Hide me"}]);
    assert_eq!(finding["steps"], steps);
}

#[test]
fn a_write_is_compared_unsent_and_its_handler_needs_a_flow_that_sends_it_once() {
    let project = notes(CONFIG);
    edit(&project, "page.js", "{text}", "{text: text.slice(1)}");
    edit(&project, "server.cjs", "(body).text", "(body).text.trim()");
    let wanted = ["difference page.js:1 text: Sample1 text: ample1", "never-ran server.cjs:13 null null"];
    assert_eq!(findings(&verify(&project, &[], 1)), wanted);
    assert_eq!((project.read(".git/writes").as_str(), project.read("notes.db").as_str()), ("", "Milk\nTea\n"));

    project.git(&["checkout", "page.js"]);
    let steps =
        ["open, url: /", "fill, target: Text, value: Jam", "click, target: Add", "assert_text, expected: 3 in all"];
    let project = project.flow("add", "", &steps);
    assert_eq!(verify(&project, &[], 0)["status"], "verified");
    assert_eq!(project.read(".git/writes").trim(), project.path().canonicalize().unwrap().to_str().unwrap());
}

#[test]
fn the_apps_write_to_another_site_is_compared_but_no_trackers_or_widgets() {
    let service = Server::third_party();
    let script = "const post = (path, body) => fetch('SERVICE' + path, {method: 'POST', body: JSON.stringify(body)});
add.onclick = () => {
  post('/event', {name: 'add'});
  post('/form', {text: document.querySelector('input').value, list: 'home'});
};
clear.onclick = () => post('/lists/clear', {keep: 1});
const widget = `onclick = () => fetch('SERVICE/chat', {method: 'POST', body: 'at=${String(add.onclick).length}'})`;
const src = 'SERVICE/api/w?type=text/javascript&body=' + encodeURIComponent(widget);
document.head.append(Object.assign(document.createElement('script'), {src}));";
    let project = notes(CONFIG).file("page.js", script.replace("SERVICE", &service.url)).committed();
    edit(&project, "page.js", "{name: 'add'}", "{name: 'added'}");
    edit(&project, "page.js", ", list: 'home'", "");
    edit(&project, "page.js", "keep: 1", "keep: 0");
    let lost = ["difference page.js:6 keep: 1 keep: 0", "difference page.js:4 list: home "];
    assert_eq!(findings(&verify(&project, &[], 1)), lost);
    assert!(service.received("POST", "/form").is_empty() && !service.received("GET", "/api/w").is_empty());
}

#[test]
fn an_id_that_differs_on_the_first_page_hides_nothing_behind_a_click() {
    let project = notes(CONFIG);
    edit(&project, "page.js", "fetch('/api/7')", "fetch('/api/8')");
    assert!(findings(&verify(&project, &[], 1))[0].contains("page.js:3"));
}

#[test]
fn an_earlier_move_of_the_search_hides_nothing() {
    let script = "const list = document.querySelector('ul');
add.onclick = () => list.replaceChildren();
clear.onclick = () => list.append(...[...list.children].reverse());";
    let project = notes(CONFIG).file("page.js", script).committed();
    edit(&project, "page.js", ".reverse()", "");
    assert!(findings(&verify(&project, &[], 1))[0].contains("page.js:3"));
}

#[test]
fn a_weakened_flow_is_caught_and_one_that_failed_before_is_only_named() {
    let counting = ["open, url: /", "assert_text, expected: 2 in all"];
    let project =
        notes(CONFIG).flow("count", "", &counting).flow("old", "", &["assert_text, expected: Tasks, timeout: 200ms"]);
    let project = project.committed().flow("count", "", &["open, url: /", "assert_text, expected: in all"]);
    edit(&project, "server.cjs", "return notes.length", "return notes.length + 1");
    let details = verify(&project, &[], 1)["details"].take();
    assert_eq!(each(&details["findings"], "kind"), ["weakened-flow", "difference"]);
    assert!(details["notes"].to_string().contains("old fails on the base too") && details["errors"] == json!([]));
}

#[test]
fn logic_needs_a_base_which_an_address_can_name() {
    let (port, base_port) = (free_port(), free_port());
    let (project, base) = (notes(&format!("base_url: http://127.0.0.1:{port}\n")), notes(""));
    // A base that is given cannot be restarted, so an id that its server has made would count as a difference.
    [&project, &base].iter().for_each(|side| edit(side, "server.cjs", "${startedAs}", "one"));
    let project = project.committed();
    let _servers = [serve(&project, port), serve(&base, base_port)];
    edit(&project, "page.js", "(text) => fetch(", "(text) => window.fetch(");
    project.uiproof(&["verify"]).exits(4).says("--compare-url");
    project.uiproof(&["verify", "--compare-url", &format!("http://127.0.0.1:{base_port}")]).exits(0);
}

#[test]
fn server_code_is_observed_in_a_copy_while_the_users_own_server_runs() {
    let port = free_port();
    let project = notes(&CONFIG.replace("{port}", &port.to_string()));
    let _server = serve(&project, port);
    edit(&project, "server.cjs", "return notes.length", "return notes.size");
    let printed = project.uiproof(&["verify"]).exits(1).stdout;
    assert!(printed.contains("server.cjs:9  shows undefined on /"), "{printed}");
}

#[test]
fn a_kill_leaves_no_copy_and_no_process() {
    let project = notes(CONFIG);
    edit(&project, "server.cjs", "return notes.length", "return notes.length + 0");
    let running = project.command(&["verify"]).spawn().unwrap();
    eventually("the base is copied", || copies(&project) > 0);
    signal(running.id() as i32, "KILL");
    finish(running);
    eventually("all is gone", || copies(&project) == 0 && processes_in(project.path()).is_empty());
}
