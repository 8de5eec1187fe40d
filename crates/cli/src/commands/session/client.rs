//! Hands a request to the process of the project's session, and starts that if it must.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use uiproof::session::LiveSession;

use super::protocol::{Address, Files, Reply, Request, Response};
use super::server;
use crate::commands::prelude::*;

const POLL: Duration = Duration::from_millis(10);
/// How long a session's process may take to start, or to stop its app.
const LIMIT: Duration = Duration::from_secs(60);

pub fn ask(dir: &Path, request: &Request, idle: Duration, terminal: &Terminal) -> Result<Reply, Error> {
    let project = Project::open(dir)?;
    let (files, deadline) = (Files::in_dir(&project.results_dir()), Instant::now() + LIMIT);
    let failed = |error: io::Error| Error::Infrastructure(format!("the session's process cannot be reached: {error}"));
    let mut started: Option<Child> = None;
    let (stream, address) = loop {
        let connect = |address: Address| Some((TcpStream::connect((Ipv4Addr::LOCALHOST, address.port)).ok()?, address));
        if let Some(connected) = files.address().and_then(connect) {
            break connected;
        }
        let ended = started.as_mut().map(Child::try_wait).transpose().map_err(failed)?;
        match ended {
            _ if Instant::now() > deadline => return Err(failed(io::ErrorKind::TimedOut.into())),
            _ if files.is_served() => {}
            Some(None) => {}
            Some(Some(status)) if !status.success() => {
                let why = started.and_then(|child| child.wait_with_output().ok()).map(|output| output.stderr);
                return Err(failed(io::Error::other(String::from_utf8_lossy(&why.unwrap_or_default()).trim())));
            }
            _ if matches!(request, Request::Act(..)) => {
                started = Some(start(&project, idle, terminal).map_err(failed)?)
            }
            // A session that is not open says so itself.
            _ => {
                return with_engine(terminal, async |engine| {
                    server::answer(&mut LiveSession::default(), &engine, dir, request).await
                });
            }
        }
        std::thread::sleep(POLL);
    };
    let response = exchange(&stream, &address, request).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::Infrastructure("the session's process has ended".to_owned()),
        _ => failed(error),
    })?;
    response.into()
}

fn exchange(mut stream: &TcpStream, address: &Address, request: &Request) -> io::Result<Response> {
    stream.write_all(format!("{}\n", serde_json::to_string(&(&address.key, request))?).as_bytes())?;
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

fn start(project: &Project, idle: Duration, terminal: &Terminal) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["serve-session", "--idle", &format!("{}ms", idle.as_millis())]).current_dir(project.root());
    command.args(terminal.viewing.headed.then_some("--headed"));
    // It must hold none of the caller's pipes, whose reader would wait for its end.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    crate::signals::detach(&mut command);
    command.spawn()
}
