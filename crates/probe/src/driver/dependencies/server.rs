//! Serves the copies on this machine. Through the driver, a script would take several times as long.

use std::sync::Weak;

use reqwest::header::{CONTENT_LENGTH, HeaderMap};
use tiny_http::{Header, Request, Response, Server};

use crate::prelude::*;

pub(super) struct Script {
    pub headers: HeaderMap,
    pub code: Box<str>,
}

/// Dropping it ends its thread.
pub(super) struct ScriptServer {
    server: Arc<Server>,
    /// The path of each is its index.
    scripts: Arc<Mutex<Vec<Weak<Script>>>>,
}

impl ScriptServer {
    pub fn start() -> Option<Self> {
        let own = Self { server: Arc::new(Server::http("127.0.0.1:0").ok()?), scripts: Arc::default() };
        let (server, scripts) = (Arc::clone(&own.server), Arc::clone(&own.scripts));
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let index = request.url().trim_start_matches('/').parse::<usize>().ok();
                let script = index.and_then(|index| locked(&scripts).get(index)?.upgrade());
                // A page that is frozen reads no further, and must not hold up the others.
                std::thread::spawn(move || respond(request, script.as_deref()));
            }
        });
        Some(own)
    }

    /// Gives the address at which `script` is served, until it is dropped.
    pub fn serve(&self, script: &Arc<Script>) -> String {
        let mut scripts = locked(&self.scripts);
        scripts.push(Arc::downgrade(script));
        format!("http://{}/{}", self.server.server_addr(), scripts.len() - 1)
    }
}

impl Drop for ScriptServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn respond(request: Request, script: Option<&Script>) -> std::io::Result<()> {
    let Some(Script { headers, code }) = script else { return request.respond(Response::empty(404)) };
    let headers = headers.iter().filter(|(name, _)| *name != CONTENT_LENGTH);
    let headers =
        headers.filter_map(|(name, value)| Header::from_bytes(name.as_str(), value.as_bytes()).ok()).collect();
    let response = Response::new(200.into(), headers, code.as_bytes(), Some(code.len()), None);
    request.respond(response.with_chunked_threshold(usize::MAX))
}
