//! The one place that hears signals.

use std::time::Duration;

use uiproof::{CancellationToken, Exit};
use uiproof_core::launcher;

/// One Ctrl-C comes from the terminal, and again from npm and from the launcher, which pass it on. Within this time,
/// it counts once.
const REPEATS: Duration = Duration::from_millis(500);

/// The first signal cancels `cancel`, so that the command cleans up and writes what it has. The second exits at
/// once, which leaves the cleaning up to the guardians of our processes.
pub fn listen(cancel: CancellationToken) {
    // Installed before the task first runs, so that no early signal finds the default action.
    let mut signals = Signals::new();
    tokio::spawn(async move {
        signals.next().await;
        cancel.cancel();
        if std::env::var_os(launcher::PID).is_some() {
            let until = tokio::time::Instant::now() + REPEATS;
            while tokio::time::timeout_at(until, signals.next()).await.is_ok() {}
        }
        signals.next().await;
        std::process::exit(Exit::Interrupted.code().into());
    });
}

/// Exits as soon as the npm package's launcher is gone, since it cannot pass SIGKILL on. On Windows, Node sees to that.
pub fn end_with_launcher() {
    #[cfg(unix)]
    if let Some(launcher) = std::env::var(launcher::PID).ok().and_then(|pid| pid.parse::<u32>().ok()) {
        std::thread::spawn(move || {
            while std::os::unix::process::parent_id() == launcher {
                std::thread::sleep(Duration::from_millis(100));
            }
            std::process::exit(Exit::Interrupted.code().into());
        });
    }
}

/// Keeps the terminal's Ctrl-C from the process of `command`, which is to outlive this one.
pub fn detach(command: &mut std::process::Command) {
    command.env_remove(launcher::PID);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    // CREATE_NEW_PROCESS_GROUP and CREATE_NO_WINDOW.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, 0x0800_0200);
}

#[cfg(unix)]
struct Signals(Vec<tokio::signal::unix::Signal>);

#[cfg(unix)]
impl Signals {
    fn new() -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        let hangup = (!is_under_nohup()).then(SignalKind::hangup);
        Self([SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup).flat_map(signal).collect())
    }

    async fn next(&mut self) {
        use std::task::Poll;
        std::future::poll_fn(|cx| {
            if self.0.iter_mut().any(|signal| signal.poll_recv(cx).is_ready()) {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }
}

/// Whether SIGHUP, the first signal, is ignored. Only Linux tells.
#[cfg(unix)]
fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 == 1)
}

#[cfg(not(unix))]
struct Signals;

#[cfg(not(unix))]
impl Signals {
    fn new() -> Self {
        Self
    }

    async fn next(&mut self) {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}
