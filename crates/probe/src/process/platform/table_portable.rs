//! Which processes run and listen, where there is no `/proc`.

use std::path::Path;

use itertools::Itertools;
use listeners::{Protocol, SocketState};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{Listener, lineage, places};

fn snapshot(processes: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(processes, true, details);
    system
}

fn all() -> System {
    snapshot(ProcessesToUpdate::All, ProcessRefreshKind::nothing())
}

pub(super) fn descends_from(pid: u32, ancestor: u32) -> bool {
    let system = all();
    lineage(pid, |pid| system.process(Pid::from_u32(pid))?.parent().map(Pid::as_u32)).any(|pid| pid == ancestor)
}

#[cfg(unix)]
pub(super) fn children_of(parent: u32) -> usize {
    all().processes().values().filter(|process| process.parent() == Some(Pid::from_u32(parent))).count()
}

/// Those of `pids` that still run.
#[cfg(windows)]
pub(super) fn running(pids: &[u32]) -> Vec<u32> {
    let system = all();
    pids.iter().copied().filter(|pid| system.process(Pid::from_u32(*pid)).is_some()).collect()
}

/// The processes that listen on `port`, as far as we may see them. `None` if there is no way to look.
pub(crate) fn listeners(port: u16) -> Option<Vec<Listener>> {
    let sockets = listeners::get_all().ok()?.into_iter();
    let sockets = sockets
        .filter(|it| it.protocol == Protocol::TCP && it.state == SocketState::Listen && it.socket.port() == port);
    let owners = sockets.map(|it| (it.process.pid, it.socket.ip().to_canonical())).sorted();
    // The workers of one server share its socket.
    let owners = owners.unique_by(|(_, address)| *address);
    Some(owners.map(|(pid, address)| Listener { address, pid, places: places_of(Pid::from_u32(pid)) }).collect())
}

fn places_of(pid: Pid) -> Vec<std::path::PathBuf> {
    let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always).with_cmd(UpdateKind::Always);
    let of = |process: &Process| {
        places(process.cwd().map(Path::to_owned), process.cmd().iter().filter_map(|word| word.to_str()))
    };
    snapshot(ProcessesToUpdate::Some(&[pid]), details).process(pid).map(of).unwrap_or_default()
}
