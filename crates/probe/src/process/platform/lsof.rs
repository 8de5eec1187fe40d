//! Asks `lsof` and `ps` about processes, where there is no `/proc`. macOS has both.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Listener, places};

/// Gives what a program prints, or `None` if it cannot be run.
pub(super) type Run<'a> = &'a dyn Fn(&str, &[&str]) -> Option<String>;

pub(super) fn run(program: &str, args: &[&str]) -> Option<String> {
    // `lsof` is in /usr/sbin, which is not on every PATH.
    let program = which::which(program).unwrap_or_else(|_| PathBuf::from("/usr/sbin").join(program));
    let output = Command::new(program).args(args).stdin(Stdio::null()).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(super) fn parent_of(pid: u32, run: Run<'_>) -> Option<u32> {
    run("ps", &["-o", "ppid=", "-p", &pid.to_string()])?.trim().parse().ok()
}

/// With `-F`, each line of `lsof` is a field, whose first letter says which.
pub(super) fn on_port(port: u16, run: Run<'_>) -> Option<Vec<Listener>> {
    let sockets = run("lsof", &["-nP", &format!("-iTCP:{port}"), "-sTCP:LISTEN", "-Fpn"])?;
    let (mut found, mut pid) = (Vec::<Listener>::new(), None);
    for line in sockets.lines() {
        pid = line.strip_prefix('p').map_or(pid, |pid| pid.parse::<u32>().ok());
        let (Some(pid), Some(address)) = (pid, line.strip_prefix('n').and_then(address_of)) else { continue };
        // The workers of one server share its socket.
        if found.iter().all(|known| known.address != address) {
            let id = pid.to_string();
            let files = run("lsof", &["-a", "-p", &id, "-d", "cwd", "-Fn"]).unwrap_or_default();
            let dir = files.lines().find_map(|line| line.strip_prefix('n')).map(PathBuf::from);
            let command = run("ps", &["-ww", "-o", "args=", "-p", &id]).unwrap_or_default();
            found.push(Listener { address, pid, places: places(dir, command.split_whitespace()) });
        }
    }
    Some(found)
}

fn address_of(socket: &str) -> Option<IpAddr> {
    match socket.rsplit_once(':')?.0 {
        "*" => Some(Ipv4Addr::UNSPECIFIED.into()),
        host => host.trim_matches(['[', ']']).parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tools(program: &str, args: &[&str]) -> Option<String> {
        let printed = match format!("{program} {}", args.join(" ")).as_str() {
            "lsof -nP -iTCP:3000 -sTCP:LISTEN -Fpn" => "p41\nf23\nn[::1]:3000\np57\nf4\nn*:3000\np58\nf4\nn*:3000\n",
            "lsof -a -p 41 -d cwd -Fn" => "p41\nfcwd\nn/Users/ada/my shop\n",
            "ps -ww -o args= -p 41" => "/usr/bin/node --root=/usr serve\n",
            "ps -o ppid= -p 41" => "   40\n",
            _ => "",
        };
        Some(printed.to_owned())
    }

    #[test]
    fn listeners_are_read_from_lsof_and_ps() {
        let found = on_port(3000, &tools).unwrap();
        let sockets: Vec<_> = found.iter().map(|one| format!("{} {}", one.pid, one.address)).collect();
        assert_eq!(sockets, ["41 ::1", "57 0.0.0.0"]);
        assert_eq!(found[0].places, ["/Users/ada/my shop", "/usr"].map(PathBuf::from));
        assert_eq!([parent_of(41, &tools), parent_of(9, &tools)], [Some(40), None]);
    }

    #[test]
    fn no_listener_is_told_from_no_way_to_look() {
        assert!(on_port(80, &tools).is_some_and(|found| found.is_empty()) && on_port(80, &|_, _| None).is_none());
    }
}
