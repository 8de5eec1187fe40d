//! All that differs between operating systems.

use std::net::IpAddr;
use std::path::PathBuf;

#[cfg_attr(target_os = "linux", path = "table_linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "table_portable.rs")]
mod table;
pub(crate) use table::listeners;

#[cfg(target_os = "linux")]
mod scheduling_linux;
#[cfg(target_os = "linux")]
pub(crate) use scheduling_linux::schedule_as_batch;

/// Only Linux has such a policy.
#[cfg(not(target_os = "linux"))]
pub(crate) fn schedule_as_batch(_: &mut tokio::process::Command) {}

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

/// The [`Listener::places`] of a process that runs in `dir` with this `command` line.
fn places<'a>(dir: Option<PathBuf>, command: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
    let paths = command.skip(1).map(|word| PathBuf::from(word.rsplit('=').next().unwrap_or(word)));
    dir.into_iter().chain(paths.filter(|path| path.is_absolute() && path.exists())).collect()
}

/// `pid` and its ancestors. Ids that were used again can make a circle, so there is a limit.
fn lineage(pid: u32, parent_of: impl Fn(u32) -> Option<u32>) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), move |pid| parent_of(*pid).filter(|parent| *parent > 0)).take(1000)
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpListener};
    use std::path::Path;
    use std::time::Duration;

    use super::*;
    use crate::process::Launch;

    #[test]
    fn a_listener_is_traced_to_its_process_and_folder() {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let [found] = &listeners(socket.local_addr().unwrap().port()).unwrap()[..] else {
            panic!("not exactly one listener")
        };
        assert_eq!((found.pid, found.address), (std::process::id(), Ipv4Addr::LOCALHOST.into()));
        assert_eq!(found.places[0], std::env::current_dir().unwrap());
    }

    #[tokio::test]
    async fn a_server_below_a_shell_is_known_as_ours_and_ends_with_it() {
        let serve =
            "node -e 'const s = net.createServer().listen(0, `127.0.0.1`, () => console.log(s.address().port))'";
        let process = Launch::shell(&format!("{serve}; exit"), Path::new(".")).spawn().unwrap();
        while !process.output().ends_with('\n') && process.exit_status().is_none() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let port = process.output().trim().parse().unwrap();
        let server = listeners(port).unwrap()[0].pid;
        assert!(descends_from(server, process.id) && !descends_from(std::process::id(), process.id));
        process.stop().await.unwrap();
        assert!(listeners(port).unwrap().is_empty());
    }
}
