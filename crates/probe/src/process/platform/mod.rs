//! All that differs between operating systems.

use std::net::IpAddr;
use std::path::PathBuf;

#[cfg(unix)]
mod lsof;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(any(windows, test))]
mod git_shell;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub(crate) use windows::*;

/// A local process that listens on a port.
#[derive(Debug, Clone)]
pub(crate) struct Listener {
    pub address: IpAddr,
    pub pid: u32,
    /// Its working directory, then the absolute paths among its arguments.
    pub places: Vec<PathBuf>,
}

/// The [`Listener::places`] of a process that runs in `dir` with this `command` line.
#[cfg(unix)]
fn places<'a>(dir: Option<PathBuf>, command: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
    let paths = command.skip(1).map(|word| PathBuf::from(word.rsplit('=').next().unwrap_or(word)));
    dir.into_iter().chain(paths.filter(|path| path.is_absolute() && path.exists())).collect()
}
