//! Linux and macOS.

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Listener, lsof, places};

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

fn pids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn parent_of(pid: u32) -> Option<u32> {
    if !cfg!(target_os = "linux") {
        return lsof::parent_of(pid, &lsof::run);
    }
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}

/// Whether `pid` is `ancestor` or below it.
pub(crate) fn descends_from(pid: u32, ancestor: u32) -> bool {
    std::iter::successors(Some(pid), |pid| parent_of(*pid).filter(|parent| *parent > 0))
        .take(1000)
        .any(|pid| pid == ancestor)
}

/// Whether anything that the command of `guardian` started still runs, if that can be known.
pub(crate) fn has_offspring(guardian: u32) -> Option<bool> {
    // One child of the guardian is its own watcher.
    cfg!(target_os = "linux").then(|| pids().filter(|pid| parent_of(*pid) == Some(guardian)).count() > 1)
}

/// The processes that listen on `port`, as far as we may see them. `None` if there is no way to look.
pub(crate) fn listeners(port: u16) -> Option<Vec<Listener>> {
    if !cfg!(target_os = "linux") {
        return lsof::on_port(port, &lsof::run);
    }
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs::read_to_string(table).unwrap_or_default());
    let mut sockets: HashMap<PathBuf, IpAddr> =
        tables.iter().flat_map(|table| table.lines()).filter_map(|row| listening_socket(row, port)).collect();
    let mut found = Vec::new();
    for pid in pids() {
        if sockets.is_empty() {
            break;
        }
        for descriptor in fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten() {
            if let Some(address) = fs::read_link(descriptor.path()).ok().and_then(|link| sockets.remove(&link)) {
                let arguments = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
                let dir = fs::read_link(format!("/proc/{pid}/cwd")).ok();
                found.push(Listener { address, pid, places: places(dir, arguments.split('\0')) });
            }
        }
    }
    Some(found)
}

/// The descriptor link and the address of a row of `/proc/net/tcp`, if it listens on `port`.
fn listening_socket(row: &str, port: u16) -> Option<(PathBuf, IpAddr)> {
    const LISTEN: &str = "0A";
    let columns: Vec<_> = row.split_whitespace().collect();
    let (address, local_port) = columns.get(1)?.split_once(':')?;
    if u16::from_str_radix(local_port, 16).ok()? != port || *columns.get(3)? != LISTEN {
        return None;
    }
    let word = |at: usize| Some(u32::from_str_radix(address.get(at * 8..at * 8 + 8)?, 16).ok()?.to_ne_bytes());
    let address = match (word(0)?, word(1), word(2), word(3)) {
        (a, Some(b), Some(c), Some(d)) => {
            Ipv6Addr::from(<[u8; 16]>::try_from([a, b, c, d].concat()).ok()?).to_canonical()
        }
        (a, ..) => Ipv4Addr::from(a).into(),
    };
    Some((format!("socket:[{}]", columns.get(9)?).into(), address))
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Whether a file in one of these folders can be linked into the other.
pub(crate) fn same_file_system(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.metadata().ok().zip(other.metadata().ok()).is_some_and(|(one, other)| one.dev() == other.dev())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_listener_is_traced_to_its_process_and_folder() {
        let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let [found] = &listeners(socket.local_addr().unwrap().port()).unwrap()[..] else {
            panic!("not exactly one listener")
        };
        assert_eq!((found.pid, found.address), (std::process::id(), Ipv4Addr::LOCALHOST.into()));
        assert_eq!(found.places[0], std::env::current_dir().unwrap());
    }
}
