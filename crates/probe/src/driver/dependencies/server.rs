//! Serves the copies on this machine. Through the driver, a script would take several times as long.

use std::sync::Weak;

use hyper::Response;
use hyper::body::Bytes;
use hyper::header::{CONTENT_LENGTH, HeaderMap};
use tokio_util::sync::DropGuard;

use crate::local_server::{LocalServer, response};
use crate::prelude::*;

pub(super) struct Script {
    pub headers: HeaderMap,
    pub code: Bytes,
}

/// The path of each is its index.
type Scripts = Arc<Mutex<Vec<Weak<Script>>>>;

/// Dropping it closes its port.
pub(super) struct ScriptServer {
    origin: String,
    scripts: Scripts,
    _serving: DropGuard,
}

impl ScriptServer {
    pub fn start() -> std::io::Result<Self> {
        let (server, scripts) = (LocalServer::bind(0)?, Scripts::default());
        let (origin, served) = (server.origin(), Arc::clone(&scripts));
        let _serving = server.serve_in_background(move |request| script_at(request.uri().path(), &served));
        Ok(Self { origin, scripts, _serving })
    }

    /// Gives the address at which `script` is served, until it is dropped.
    pub fn serve(&self, script: &Arc<Script>) -> String {
        let mut scripts = locked(&self.scripts);
        scripts.push(Arc::downgrade(script));
        format!("{}/{}", self.origin, scripts.len() - 1)
    }
}

fn script_at(path: &str, scripts: &Scripts) -> Response<Bytes> {
    let index = path.trim_start_matches('/').parse::<usize>().ok();
    let Some(script) = index.and_then(|index| locked(scripts).get(index)?.upgrade()) else {
        return response(404, &[], "");
    };
    let mut found = Response::new(script.code.clone());
    found.headers_mut().clone_from(&script.headers);
    found.headers_mut().remove(CONTENT_LENGTH);
    found
}
