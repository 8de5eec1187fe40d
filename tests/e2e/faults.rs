//! A machine that fails under a run: no room, no output, a second run, a kill, a panic.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::os::unix::fs::{FileTypeExt, symlink};

use uiproof::{Event, Reporter, Rule};

use crate::support::{Outcome, Owned, Project, Server, eventually, finish, processes_in, signal};

const RESULTS: &str = "visual-tests/_results";

#[test]
fn a_full_disk_is_an_obstacle_and_a_closed_pipe_changes_no_verdict() {
    let server = Server::start();
    let project = Project::at(&server.url, "").flow("home", "", &["assert_text, expected: Welcome"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = project.command(&["run"]).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    assert_eq!((closed.code(), &project.result("home")["status"]), (Some(0), &"PASS".into()));

    let full = File::options().write(true).open("/dev/full").unwrap();
    let unheard: Outcome = project.command(&["--json", "validate"]).stdout(full).output().unwrap().into();
    unheard.exits(2).says("No space left");

    for name in ["report.md", "report/index.html", "screenshots/home.png"] {
        project.write(&format!("{RESULTS}/{name}"), "");
        std::fs::remove_file(project.path().join(RESULTS).join(name)).unwrap();
        symlink("/dev/full", project.path().join(RESULTS).join(name)).unwrap();
    }
    let project = project.flow("home", "", &["screenshot, filename: home"]);
    let outcome = project.uiproof(&["run"]).exits(2).says("report.md could not be written: No space left");
    assert!(!outcome.output().contains("report: "), "{}", outcome.output());
    assert_eq!(project.result("home")["finding"]["rule"], "evidence-failed");
    assert!(std::fs::metadata("/dev/full").unwrap().file_type().is_char_device());
}

#[test]
fn an_app_that_floods_its_output_is_still_tested_and_stopped() {
    let app = "require('http').createServer((_, answer) => answer.end('Welcome')).listen(process.argv[2], '127.0.0.1')";
    let config = "app: {start: 'yes & cat /dev/zero >&2 & node app.cjs {port}', startup_timeout_ms: 60000}";
    let project = Project::empty().file("app.cjs", app).file("visual-tests/_config.yaml", config);
    let project = project
        .flow("home", "", &["assert_text, expected: Welcome, timeout: 30s"])
        .env("ALL_PROXY", "http://127.0.0.1:9");
    project.uiproof(&["run"]).exits(0);
    assert_eq!(processes_in(project.path()), []);
}

#[test]
fn commands_that_run_at_once_lose_none_of_each_others_records() {
    let ids: Vec<_> = (0..8).map(|n| format!("flow-{n}")).collect();
    let listed: String = ids.iter().map(|id| format!("- test: old-{id} # {id}\n")).collect();
    let server = Server::start();
    let mut project =
        Project::at(&server.url, "").file("visual-tests/_regressions.yaml", format!("regressions:\n{listed}"));
    for id in ids.iter().map(String::as_str).chain(["a", "b"]) {
        project = project.flow(id, "", &["open, url: /nowhere"]);
    }
    // With the lock held here, all have read the files before any may write.
    project.write(&format!("{RESULTS}/.lock"), "");
    let lock = File::open(project.path().join(RESULTS).join(".lock")).unwrap();
    lock.lock().unwrap();
    let start = |args: &[&str]| project.command(args).spawn().unwrap();
    let mut commands = vec![(start(&["run", "a"]), 1), (start(&["run", "b"]), 1)];
    eventually("both runs begin", || {
        ["a", "b"].iter().all(|id| project.has(&format!("{RESULTS}/evidence/{id}/dom.html")))
    });
    commands.extend(ids.iter().map(|id| (start(&["quarantine", id, "--reason", "flaky"]), 0)));
    eventually("all wait for the lock", || {
        let locks = std::fs::read_to_string("/proc/locks").unwrap();
        let waits = |pid: u32| locks.lines().any(|line| line.contains("->") && line.contains(&format!(" {pid} ")));
        commands.iter().all(|(child, _)| waits(child.id()))
    });
    drop(lock);
    for (child, code) in commands {
        finish(child).exits(code);
    }
    let (regressions, debt) = (project.read("visual-tests/_regressions.yaml"), project.read("test-debt.json"));
    assert!(
        regressions.contains(&listed) && ["test: a\n", "test: b\n"].iter().all(|entry| regressions.contains(entry)),
        "{regressions}"
    );
    assert!(ids.iter().all(|id| debt.contains(id)), "{debt}");
}

#[test]
fn a_kill_during_a_write_leaves_the_old_file_whole() {
    let debt = format!(r#"{{"notes": "{}"}}"#, "x".repeat(100_000));
    let project = Project::empty().file("test-debt.json", &debt).flow("home", "", &["open, url: /"]);
    // Past this limit the kernel ends the process, in the middle of the file.
    let limited = ["sh", "-c", "ulimit -c 0; ulimit -f 20; exec \"$@\"", "sh"];
    let status = project.command_through(&limited, &["quarantine", "home", "--reason", "flaky"]).status().unwrap();
    assert_eq!((status.code(), project.read("test-debt.json") == debt), (None, true));
    project.uiproof(&["quarantine", "home", "--reason", "flaky"]).exits(0);
    assert!(["xxx", "flaky"].iter().all(|text| project.read("test-debt.json").contains(text)));
}

#[test]
fn a_killed_run_leaves_no_earlier_pass_standing() {
    let server = Server::start();
    let earlier = ["visual-results.json", "findings.json", "junit.xml"].map(|name| format!("{RESULTS}/{name}"));
    let project = Project::at(&server.url, "").flow("home", "", &["open, url: /hang"]);
    earlier.iter().for_each(|name| project.write(name, "PASS"));
    let mut run = Owned(project.command(&["run"]).spawn().unwrap());
    eventually("the run begins", || !server.received("GET", "/").is_empty());
    signal(run.0.id() as i32, "KILL");
    run.0.wait().unwrap();
    assert_eq!(earlier.map(|name| project.has(&name)), [false; 3]);
}

#[test]
fn a_picky_server_on_ipv6_and_a_page_that_logs_half_a_character_are_no_obstacle() {
    let app = "require('http').createServer((request, answer) => {
      const isBrowser = request.method == 'GET' && /text.html/.test(request.headers.accept);
      answer.writeHead(isBrowser ? 200 : 500, {'content-type': 'text/html'});
      answer.end('Welcome<script>console.log(\"\\\\ud83d\")</script>');
    }).listen(process.argv[2], '::1')";
    let config = "base_url: http://localhost:{port}\napp: {start: 'node app.cjs {port}'}";
    let project = Project::empty().file("app.cjs", app).file("visual-tests/_config.yaml", config);
    project.flow("home", "", &["assert_text, expected: Welcome"]).uiproof(&["run"]).exits(0);
}

struct Panics;

impl Reporter for Panics {
    fn report(&self, event: Event<'_>) {
        assert!(!matches!(event, Event::StepFinished { id: "first", .. }), "a fault with hunter22");
    }
}

#[tokio::test]
async fn a_panic_costs_one_flow_and_leaves_no_process() {
    let app = "require('http').createServer((_, answer) => answer.end('Welcome')).listen(process.argv[2], '127.0.0.1')";
    let config = "app: {start: 'node app.cjs {port}'}\ncredentials: {password: hunter22}";
    let files = Project::empty().file("app.cjs", app).file("visual-tests/_config.yaml", config);
    let files = files.flow("first", "", &["open, url: /"]).flow("second", "", &["open, url: /"]);
    let project = uiproof::Project::open(files.path()).unwrap();
    let result = uiproof::Engine::new().with_reporter(Panics).run(&project, &Default::default()).await.unwrap();
    let rules: Vec<_> = result.tests.iter().map(|test| test.finding.as_ref().map(|finding| finding.rule)).collect();
    assert_eq!((rules, result.exit().code()), (vec![Some(Rule::InternalError), None], 2));
    assert_eq!(files.result("first")["finding"]["actual"], "a fault with [password]");
    assert_eq!(processes_in(files.path()), []);
}
