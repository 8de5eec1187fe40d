//! Which processes run and listen, from `/proc`.

use std::collections::HashMap;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use super::{Listener, lineage, places};

fn pids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn parent_of(pid: u32) -> Option<u32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}

pub(super) fn descends_from(pid: u32, ancestor: u32) -> bool {
    lineage(pid, parent_of).any(|pid| pid == ancestor)
}

pub(super) fn children_of(parent: u32) -> usize {
    pids().filter(|pid| parent_of(*pid) == Some(parent)).count()
}

/// The processes that listen on `port`, as far as we may see them. `None` if there is no way to look.
pub(crate) fn listeners(port: u16) -> Option<Vec<Listener>> {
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
