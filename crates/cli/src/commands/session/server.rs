//! The process that keeps a session between commands. It ends with its session.

use std::hash::{BuildHasher, RandomState};
use std::net::Ipv4Addr;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, timeout, timeout_at};
use uiproof::Engine;
use uiproof::session::LiveSession;
use uiproof_core::input::MAX_INPUT_BYTES;

use super::protocol::{Address, Files, Reply, Request, Response};
use crate::commands::prelude::*;

/// How long a command that has connected may take to say what it wants.
const REQUEST_LIMIT: Duration = Duration::from_secs(5);

pub fn serve(dir: &Path, idle: Duration, terminal: &Terminal) -> Result<Exit, Error> {
    let files = Files::in_dir(&Project::open(dir)?.results_dir());
    let failed = |error: std::io::Error| Error::Infrastructure(error.to_string());
    with_engine(terminal, async |engine| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        // The standard library seeds each of these from the system's random source.
        let key = [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))).concat();
        let address = Address { port: listener.local_addr().map_err(failed)?.port(), key, pid: std::process::id() };
        let Some(_lock) = files.claim(&address).map_err(failed)? else { return Ok(Exit::Proven) };
        let (mut session, mut deadline) = (LiveSession::ending_after(idle), Instant::now() + idle);
        let cancel = engine.cancellation();
        while let Some(Ok(Ok((stream, _)))) = cancel.run_until_cancelled(timeout_at(deadline, listener.accept())).await
        {
            let mut stream = BufReader::new(stream);
            let Some(request) = read_request(&mut stream, &address.key).await else { continue };
            let own = engine.clone().with_cancellation(cancel.child_token());
            let mut work = Box::pin(answer(&mut session, &own, dir, &request));
            let outcome = tokio::select! {
                outcome = &mut work => outcome,
                // The command has been interrupted or killed.
                _ = stream.read_u8() => {
                    own.cancellation().cancel();
                    (&mut work).await
                }
            };
            drop(work);
            let has_ended = !session.is_open();
            if has_ended {
                files.withdraw();
            }
            let line = serde_json::to_string(&Response::from(outcome)).unwrap_or_default() + "\n";
            stream.write_all(line.as_bytes()).await.ok();
            if has_ended {
                break;
            }
            deadline = Instant::now() + idle;
        }
        drop(listener);
        files.withdraw();
        session.end().await.and(engine.close().await).map(|()| Exit::Proven)
    })
}

async fn read_request(stream: &mut BufReader<TcpStream>, key: &str) -> Option<Request> {
    let mut line = String::new();
    timeout(REQUEST_LIMIT, stream.take(MAX_INPUT_BYTES as u64).read_line(&mut line)).await.ok()?.ok()?;
    serde_json::from_str::<(String, Request)>(&line).ok().filter(|(given, _)| given == key).map(|(_, request)| request)
}

pub async fn answer(session: &mut LiveSession, engine: &Engine, dir: &Path, request: &Request) -> Result<Reply, Error> {
    fn reply(exit: Exit, result: &(impl Serialize + ToString)) -> Reply {
        Reply { exit, text: result.to_string(), document: json!(result) }
    }
    match request {
        Request::Act(options, base_url) => {
            let result = session.act(engine, &open(dir, base_url.as_deref())?, options).await?;
            Ok(reply(result.exit(), &result))
        }
        Request::Save(options) => {
            let result = session.save(engine, &Project::open(dir)?, options).await?;
            Ok(reply(result.exit(), &result))
        }
        Request::End => {
            let was_open = session.is_open();
            session.end().await?;
            let text = if was_open { "the session has ended\n" } else { "no session is open\n" };
            Ok(Reply { exit: Exit::Proven, text: text.to_owned(), document: json!({"ended": was_open}) })
        }
    }
}
