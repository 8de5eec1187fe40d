//! Linux and macOS.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::table;

pub(crate) const NPM: &str = "npm";

/// Browsers at fixed places, which are not on the `PATH`.
pub(crate) const BROWSER_PATHS: &[&str] = &[
    "/opt/google/chrome/chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];

/// Whether a window would have nowhere to open.
pub(crate) fn lacks_display() -> bool {
    let is_unset = |name| std::env::var_os(name).is_none_or(|value| value.is_empty());
    !cfg!(target_os = "macos") && is_unset("DISPLAY") && is_unset("WAYLAND_DISPLAY")
}

/// The command line that runs `script` in the user's shell language.
pub(crate) fn shell(script: &str) -> Vec<OsString> {
    vec!["/bin/sh".into(), "-c".into(), script.into()]
}

/// Starts `argv` below a guardian; see `guardian.sh`. `prepare` sets its folder, environment and pipes.
///
/// The future sends the command's exit status to `exit`. After `stop`, it ends with the ids of any survivors.
/// Dropping it, or the death of this process, cleans up just as well.
pub(crate) fn spawn_guarded(
    argv: &[OsString],
    grace: Duration,
    scratch: Option<&Path>,
    prepare: &dyn Fn(&mut Command),
    (exit, stop): (watch::Sender<Option<i32>>, CancellationToken),
) -> io::Result<(Child, impl Future<Output = Vec<u32>> + use<>)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let mut command = Command::new("/bin/sh");
    // Neither the comments nor its name say "uiproof": who kills by that word must not hit the one who cleans up.
    let script = include_str!("guardian.sh").lines().filter(|line| !line.trim_start().starts_with('#'));
    command.args(["-c", &script.collect::<Vec<_>>().join("\n"), "guardian"]);
    command.arg((grace.as_millis() / 50).to_string()).arg(scratch.unwrap_or(Path::new(""))).args(argv);
    prepare(&mut command);
    let lifeline = theirs.as_raw_fd();
    // SAFETY: the closure makes only system calls that are safe between fork and exec, and allocates nothing.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(move || {
            // A session of its own keeps the terminal's Ctrl-C away, so that we decide the order of stopping.
            if libc::setsid() < 0 || libc::dup2(lifeline, 3) < 0 || libc::fcntl(3, libc::F_SETFD, 0) < 0 {
                return Err(io::Error::last_os_error());
            }
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
            Ok(())
        });
    }
    let child = command.spawn()?;
    ours.set_nonblocking(true)?;
    let (reader, mut writer) = UnixStream::from_std(ours)?.into_split();
    let watch = async move {
        let close = async {
            stop.cancelled().await;
            // Fails only if the guardian has already gone.
            writer.shutdown().await.ok();
            std::future::pending().await
        };
        let listen = async {
            let mut lines = BufReader::new(reader).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                match line.split_once(' ') {
                    Some(("exit", status)) => drop(exit.send_replace(Some(status.parse().unwrap_or(-1)))),
                    Some(("left", pids)) => return pids.split(' ').filter_map(|pid| pid.parse().ok()).collect(),
                    _ => {}
                }
            }
            Vec::new()
        };
        tokio::select! { survivors = listen => survivors, never = close => never }
    };
    Ok((child, watch))
}

/// Whether `pid` is `ancestor` or below it.
pub(crate) fn descends_from(pid: u32, ancestor: u32) -> bool {
    table::descends_from(pid, ancestor)
}

/// Whether anything that the command of `guardian` started still runs, if that can be known.
pub(crate) fn has_offspring(guardian: u32) -> Option<bool> {
    // One child of the guardian is its own watcher. Only on Linux does it adopt the orphans.
    cfg!(target_os = "linux").then(|| table::children_of(guardian) > 1)
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Whether a file in one of these folders can be linked into the other.
pub(crate) fn same_file_system(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.metadata().ok().zip(other.metadata().ok()).is_some_and(|(one, other)| one.dev() == other.dev())
}
