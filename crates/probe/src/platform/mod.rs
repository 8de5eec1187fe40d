//! All that differs between operating systems.

use std::net::IpAddr;
use std::path::PathBuf;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub(crate) use unix::*;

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
