//! Windows. There is no guardian here: a process tree is ended when uiproof stops it, but not if uiproof is killed.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Listener, git_shell};

const SH: &str = "sh";

pub(crate) const NPM: &str = "npm.cmd";

pub(crate) const BROWSER_PATHS: &[&str] = &[
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
];

pub(crate) fn lacks_display() -> bool {
    false
}

/// Commands are quoted for a POSIX shell, which Git for Windows provides.
pub(crate) fn shell(script: &str) -> Vec<OsString> {
    let folder = |variable: &str| std::env::var_os(variable).map(PathBuf::from);
    let programs = [folder("ProgramFiles"), folder("LOCALAPPDATA").map(|dir| dir.join("Programs"))];
    let of_git = || git_shell::find(which::which("git").ok().as_deref(), programs.into_iter().flatten());
    let sh = which::which(SH).ok().or_else(of_git).unwrap_or_else(|| PathBuf::from(SH));
    vec![sh.into_os_string(), "-c".into(), script.into()]
}

/// See the function of this name for Unix. The exit status is left to the caller's wait on the child.
pub(crate) fn spawn_guarded(
    argv: &[OsString],
    _grace: Duration,
    scratch: Option<&Path>,
    prepare: &dyn Fn(&mut Command),
    (_exit, stop): (watch::Sender<Option<i32>>, CancellationToken),
) -> io::Result<(Child, impl Future<Output = Vec<u32>> + use<>)> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    prepare(command.args(arguments));
    let child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if program.to_str() == Some(SH) => {
            io::Error::other("commands need `sh`; install Git for Windows")
        }
        _ => error,
    })?;
    let (pid, scratch) = (child.id().unwrap_or_default(), scratch.map(Path::to_owned));
    let watch = async move {
        stop.cancelled().await;
        let mut end_tree = Command::new("taskkill");
        end_tree.args(["/T", "/F", "/PID", &pid.to_string()]).stdout(Stdio::null()).stderr(Stdio::null());
        let survivors = end_tree.status().await.map_or_else(|_| vec![pid], |_| Vec::new());
        if let Some(scratch) = scratch {
            std::fs::remove_dir_all(scratch).ok();
        }
        survivors
    };
    Ok((child, watch))
}

pub(crate) fn descends_from(pid: u32, ancestor: u32) -> bool {
    pid == ancestor
}

pub(crate) fn has_offspring(_guardian: u32) -> Option<bool> {
    None
}

pub(crate) fn listeners(_port: u16) -> Option<Vec<Listener>> {
    None
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    let is_dir = link.parent().is_some_and(|dir| dir.join(target).is_dir());
    if is_dir {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Whether a file in one of these folders can be linked into the other.
pub(crate) fn same_file_system(one: &Path, other: &Path) -> bool {
    let drive = |path: &Path| Some(path.canonicalize().ok()?.components().next()?.as_os_str().to_owned());
    drive(one).is_some() && drive(one) == drive(other)
}
