//! Serves the copies on this machine. Through the driver, a script would take several times as long.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Weak;

use hyper::header::{CONTENT_LENGTH, HeaderMap};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::prelude::*;

pub(super) struct Script {
    pub headers: HeaderMap,
    pub code: String,
}

/// The path of each is its index.
type Scripts = Arc<Mutex<Vec<Weak<Script>>>>;

/// Dropping it closes its port.
pub(super) struct ScriptServer {
    address: SocketAddr,
    scripts: Scripts,
    _stop: DropGuard,
}

impl ScriptServer {
    pub async fn start() -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, scripts, stop) = (listener.local_addr()?, Scripts::default(), CancellationToken::new());
        tokio::spawn(stop.clone().run_until_cancelled_owned(accept(listener, Arc::clone(&scripts))));
        Ok(Self { address, scripts, _stop: stop.drop_guard() })
    }

    /// Gives the address at which `script` is served, until it is dropped.
    pub fn serve(&self, script: &Arc<Script>) -> String {
        let mut scripts = locked(&self.scripts);
        scripts.push(Arc::downgrade(script));
        format!("http://{}/{}", self.address, scripts.len() - 1)
    }
}

async fn accept(listener: TcpListener, scripts: Scripts) {
    loop {
        // An error is about one connection, or about a lack of file handles that may pass.
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let scripts = Arc::clone(&scripts);
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(response(request.uri().path(), &scripts)))
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn response(path: &str, scripts: &Scripts) -> Response<String> {
    let index = path.trim_start_matches('/').parse::<usize>().ok();
    let mut response = Response::new(String::new());
    match index.and_then(|index| locked(scripts).get(index)?.upgrade()) {
        Some(script) => {
            response.body_mut().clone_from(&script.code);
            response.headers_mut().clone_from(&script.headers);
            response.headers_mut().remove(CONTENT_LENGTH);
        }
        None => *response.status_mut() = StatusCode::NOT_FOUND,
    }
    response
}
