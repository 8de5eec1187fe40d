//! An HTTP server on this machine, for what uiproof itself shows to a browser.

use std::cell::RefCell;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::prelude::*;

const MAX_BODY_BYTES: usize = 1 << 20;
/// How long the last answers may take to leave.
const CLOSE_LIMIT: Duration = Duration::from_secs(1);

/// Gives the response to a request. One request is answered at a time.
pub trait Responder: FnMut(Request<Bytes>) -> Response<Bytes> + Send {}

impl<F: FnMut(Request<Bytes>) -> Response<Bytes> + Send> Responder for F {}

/// A port of the loopback interface.
pub struct LocalServer {
    listener: std::net::TcpListener,
    address: SocketAddr,
}

impl LocalServer {
    /// Listens on `port`, or on a free one if that is 0.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    /// Its address, with no slash at the end.
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Serves until the guard is dropped.
    pub fn serve_in_background(self, respond: impl Responder + 'static) -> DropGuard {
        let stop = CancellationToken::new();
        let guard = stop.clone().drop_guard();
        std::thread::spawn(move || {
            if let Err(error) = self.serve_on_this_thread(&stop, respond) {
                tracing::error!("a local server did not start: {error}");
            }
        });
        guard
    }

    /// Blocks until `stop` is cancelled, and the answers so far have been sent.
    pub fn serve(self, stop: &CancellationToken, respond: impl Responder) -> io::Result<()> {
        // The caller's thread may have a runtime already.
        let served = std::thread::scope(|scope| scope.spawn(|| self.serve_on_this_thread(stop, respond)).join());
        served.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn serve_on_this_thread(self, stop: &CancellationToken, respond: impl Responder) -> io::Result<()> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let (listener, respond) = (TcpListener::from_std(self.listener)?, RefCell::new(respond));
            let mut connections = FuturesUnordered::new();
            loop {
                tokio::select! {
                    () = stop.cancelled() => break,
                    Some(()) = connections.next() => {}
                    accepted = listener.accept() => match accepted {
                        Ok((stream, _)) => connections.push(serve_connection(stream, stop, &respond)),
                        // It is about one connection, or about a lack of file handles that may pass.
                        Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                    },
                }
            }
            tokio::time::timeout(CLOSE_LIMIT, connections.count()).await.ok();
            Ok(())
        })
    }
}

async fn serve_connection(stream: TcpStream, stop: &CancellationToken, respond: &RefCell<impl Responder>) {
    let service = service_fn(|request: Request<Incoming>| async move {
        let (head, body) = request.into_parts();
        let answer = match read_body(body).await? {
            Some(body) => respond.borrow_mut()(Request::from_parts(head, body)),
            None => response(413, &[("Content-Type", "text/plain")], "uiproof takes no request of more than 1 MiB."),
        };
        Ok::<_, hyper::Error>(answer.map(Full::new))
    });
    let mut connection = std::pin::pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        // A tab that has closed needs no answer.
        connection.await.ok();
    }
}

/// `None` if it is too large. It is read to its end even so, or the sender would get a reset in place of the answer.
async fn read_body(mut body: Incoming) -> hyper::Result<Option<Bytes>> {
    let whole = Limited::new(&mut body, MAX_BODY_BYTES).collect().await;
    while body.frame().await.transpose()?.is_some() {}
    Ok(whole.ok().map(|whole| whole.to_bytes()))
}

/// A response with fixed `headers`.
pub fn response(status: u16, headers: &[(&'static str, &'static str)], body: impl Into<Bytes>) -> Response<Bytes> {
    let head =
        headers.iter().fold(Response::builder().status(status), |head, (name, value)| head.header(*name, *value));
    head.body(body.into()).expect("the status and the headers are constants")
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    fn post(address: SocketAddr, body: &str) -> std::net::TcpStream {
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        write!(stream, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream
    }

    #[test]
    fn connections_that_arrive_at_once_and_stay_open_are_all_answered() {
        let server = LocalServer::bind(0).unwrap();
        let mut streams: Vec<_> = (0..12).map(|_| post(server.address, "a")).collect();
        let _serving = server.serve_in_background(|_| response(201, &[], ""));
        for stream in &mut streams {
            let mut start = [0; 12];
            stream.read_exact(&mut start).unwrap();
            assert_eq!(&start, b"HTTP/1.1 201");
        }
    }

    #[test]
    fn too_large_a_request_is_refused_with_the_cause() {
        let server = LocalServer::bind(0).unwrap();
        let (address, _serving) = (server.address, server.serve_in_background(|_| response(201, &[], "")));
        for (size, status) in [(MAX_BODY_BYTES, b"HTTP/1.1 201"), (16 * MAX_BODY_BYTES, b"HTTP/1.1 413")] {
            let mut start = [0; 12];
            post(address, &"a".repeat(size)).read_exact(&mut start).unwrap();
            assert_eq!(&start, status);
        }
    }

    #[test]
    fn the_request_that_stops_it_is_answered() {
        let (server, stop) = (LocalServer::bind(0).unwrap(), CancellationToken::new());
        let (mut stream, mut answer) = (post(server.address, "Goodbye"), String::new());
        let quit = |request: Request<Bytes>| {
            stop.cancel();
            response(200, &[], request.into_body())
        };
        server.serve(&stop, quit).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.ends_with("\r\n\r\nGoodbye"), "{answer}");
    }
}
