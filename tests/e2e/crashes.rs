//! The browser, the driver or a tab dies under a flow.

#![cfg(target_os = "linux")]

use std::process::{Child, Command};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::support::{Project, Reply, Server, eventually, finish, form, processes_in, signal_if_there};

const BROWSER: &str = "--remote-debugging-pipe";
const DRIVER: &str = "run-driver";
const TABS: &str = "--type=renderer";

/// Processes of a run that end as on a machine that is short of memory: all stall, and then one after the other dies.
struct Stalled(Vec<i32>);

impl Stalled {
    fn of(run: &Child, victim: &str) -> Self {
        let is_victim = |command: &str| {
            command.contains(victim)
                && !command.contains(" guardian ")
                && (victim == TABS || !command.contains("--type="))
        };
        // Renderers keep no working directory of ours, so they are found below the browser.
        let victims = descendants(run.id() as i32).into_iter().filter(|(_, command)| is_victim(command));
        let pids: Vec<_> = victims.map(|(pid, _)| pid).collect();
        assert!(!pids.is_empty(), "no {victim}");
        for pid in &pids {
            signal_if_there(*pid, "STOP");
        }
        Self(pids)
    }

    fn kill(self) {
        for pid in self.0 {
            std::thread::sleep(Duration::from_millis(700));
            signal_if_there(pid, "KILL");
        }
    }
}

fn descendants(root: i32) -> Vec<(i32, String)> {
    let listing = Command::new("ps").args(["-A", "-ww", "-o", "pid=,ppid=,args="]).output().unwrap().stdout;
    let listing = String::from_utf8_lossy(&listing);
    let rows: Vec<(i32, i32, &str)> = listing
        .lines()
        .filter_map(|line| {
            let mut words = line.split_whitespace();
            Some((words.next()?.parse().ok()?, words.next()?.parse().ok()?, line))
        })
        .collect();
    let parent = |pid: &i32| rows.iter().find(|row| row.0 == *pid).map(|row| row.1);
    let is_below = |pid: i32| std::iter::successors(parent(&pid), parent).any(|above| above == root);
    rows.iter().filter(|row| is_below(row.0)).map(|row| (row.0, row.2.to_owned())).collect()
}

#[test]
fn after_a_crash_a_flow_starts_over_unless_it_may_have_written() {
    for (victim, writes) in [(BROWSER, false), (DRIVER, false), (TABS, false), (BROWSER, true)] {
        let server = Server::start().page(
            "/order",
            &form("fetch('/api/orders',{method:'POST'})", "<script>setInterval(()=>fetch('/api/alive'),50)</script>"),
        );
        let steps = [
            "open, url: /order",
            if writes { "click, target: Save" } else { "hover, target: Save" },
            "assert_text, expected: Second try, timeout: 60s",
        ];
        // For the second flow a tab is opened ahead, which stalls with the first and dies after it.
        let project = Project::at(&server.url, "").flow("order", "priority: high", &steps);
        let project = project.flow("next", "", &["assert_text, expected: Welcome"]);
        let run = project.command(&["run", "--workers", "1"]).spawn().unwrap();
        eventually("the flow is under way", || {
            !server.received("GET", "/api/alive").is_empty()
                && server.received("POST", "/api/orders").len() == usize::from(writes)
        });
        server.set_page("/order", &form("", "Second try"));
        Stalled::of(&run, victim).kill();
        finish(run).exits(if writes { 2 } else { 0 });
        let order = project.result("order");
        assert_eq!(order["earlier_attempts"].as_array().unwrap().len(), usize::from(!writes), "{victim}: {order}");
        assert_eq!(
            (server.received("POST", "/api/orders").len(), &project.result("next")["status"]),
            (usize::from(writes), &"PASS".into())
        );
        assert_eq!(processes_in(project.path()), []);
    }
}

#[test]
fn a_tab_that_dies_while_it_loads_is_no_fault_of_the_app() {
    let may_answer = Arc::new(OnceLock::new());
    let gate = Arc::clone(&may_answer);
    let server = Server::start().route("/order", move |_| {
        gate.wait();
        Reply::html("Your order")
    });
    let project =
        Project::at(&server.url, "").flow("order", "", &["open, url: /order", "assert_text, expected: Your order"]);
    let run = project.command(&["run"]).spawn().unwrap();
    eventually("the page is asked for", || !server.received("GET", "/order").is_empty());
    let tabs = Stalled::of(&run, TABS);
    may_answer.set(()).unwrap();
    tabs.kill();
    finish(run).exits(0).says("started over");
    assert_eq!(project.result("order")["earlier_attempts"][0]["rule"], "browser-failed");
}

#[test]
fn a_second_crash_is_an_error_that_tells_of_the_first() {
    let server = Server::start();
    let project = Project::at(&server.url, "").flow("stuck", "", &["open, url: /hang, timeout: 60s"]);
    let run = project.command(&["run"]).spawn().unwrap();
    for attempt in 1..=2 {
        eventually("the page is asked for", || server.received("GET", "/hang").len() == attempt);
        Stalled::of(&run, BROWSER).kill();
    }
    finish(run).exits(2).says("note: started over after: the browser failed");
}
