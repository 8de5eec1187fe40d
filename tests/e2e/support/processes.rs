use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::Outcome;

/// Waits for `condition`. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// The live processes that were started from `project`, with their command lines. Linux only.
///
/// They are known by their working directory, which even a daemon that clears its environment keeps.
pub fn processes_in(project: &Path) -> Vec<(i32, String)> {
    let project = project.canonicalize().unwrap();
    let of = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let command = std::fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
        std::fs::read_link(entry.path().join("cwd")).ok()?.starts_with(&project).then_some((pid, command))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(of).collect()
}

pub fn signal(pid: i32, name: &str) {
    assert!(signal_if_there(pid, name), "no process {pid} to send {name} to");
}

/// Tells whether the process was there.
pub fn signal_if_there(pid: i32, name: &str) -> bool {
    Command::new("sh").args(["-c", &format!("kill -s {name} -- {pid}")]).output().unwrap().status.success()
}

pub fn finish(child: Child) -> Outcome {
    child.wait_with_output().unwrap().into()
}

/// A process that a test has started, and that ends with it.
pub struct Owned(pub Child);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
