use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_tungstenite::tungstenite;

pub fn page(body: &str) -> String {
    format!(
        "<!doctype html><html lang=en><meta charset=utf-8><title>Test</title><body style='font-family:sans-serif'>{body}"
    )
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

impl Reply {
    pub fn new(status: u16, kind: &str, body: impl Into<String>) -> Self {
        Self { status, headers: vec![("Content-Type".into(), kind.into())], body: body.into() }
    }

    /// A page with this body.
    pub fn html(body: &str) -> Self {
        Self::new(200, "text/html; charset=utf-8", page(body))
    }

    pub fn json(body: impl ToString) -> Self {
        Self::new(200, "application/json", body.to_string())
    }

    pub fn redirect(to: &str) -> Self {
        Self::new(303, "text/plain", "").header("Location", to)
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

type Route = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Default)]
struct Shared {
    routes: Mutex<HashMap<String, Route>>,
    log: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

/// A server on loopback. Beside its routes it has `/api/*?status=N&delay=MS&body=TEXT&type=MIME`, `/hang`, which
/// never answers, `/reset`, which drops the connection, and the event stream `/events`. `/stream` sends its headers at
/// once and its `body` after `delay`, and the socket `/socket` answers its first message in that way.
pub struct Server {
    pub url: String,
    shared: Arc<Shared>,
}

impl Server {
    pub fn start() -> Self {
        Self::start_on("127.0.0.1")
    }

    /// One on a host that is not the app's.
    pub fn third_party() -> Self {
        Self::start_on("127.0.0.2")
    }

    fn start_on(host: &str) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), shared: Arc::default() };
        let shared = Arc::clone(&server.shared);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.stopped.load(Ordering::Relaxed)) {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || answer(stream, &shared));
            }
        });
        server.page("/", "<h1>Shop</h1><p>Welcome.")
    }

    pub fn page(self, path: &str, body: &str) -> Self {
        self.set_page(path, body);
        self
    }

    pub fn route(self, path: &str, route: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        self.shared.routes.lock().unwrap().insert(path.to_owned(), Arc::new(route));
        self
    }

    pub fn set_page(&self, path: &str, body: &str) {
        let body = body.to_owned();
        self.shared.routes.lock().unwrap().insert(path.to_owned(), Arc::new(move |_| Reply::html(&body)));
    }

    /// The requests so far with this method and path.
    pub fn received(&self, method: &str, path: &str) -> Vec<Request> {
        let log = self.shared.log.lock().unwrap();
        log.iter().filter(|request| request.method == method && request.path == path).cloned().collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        TcpStream::connect(self.url.trim_start_matches("http://")).ok();
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (method, target) = head.first()?.split_once(' ')?;
    let url = url::Url::parse(&format!("http://server.test{}", target.split(' ').next()?)).ok()?;
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let (query, body) = (url.query_pairs().into_owned().collect(), String::from_utf8_lossy(&body).into_owned());
    Some(Request { method: method.to_owned(), path: url.path().to_owned(), query, headers, body })
}

fn answer(mut stream: TcpStream, shared: &Shared) -> Option<()> {
    let request = read_request(&stream)?;
    shared.log.lock().unwrap().push(request.clone());
    let route = shared.routes.lock().unwrap().get(&request.path).cloned();
    let query = |name: &str, default: &str| request.query.get(name).cloned().unwrap_or_else(|| default.to_owned());
    let pause = || std::thread::sleep(Duration::from_millis(query("delay", "0").parse().unwrap()));
    let reply = match (route, request.path.as_str()) {
        (Some(route), _) => route(&request),
        (_, "/reset") => return None,
        (_, path @ ("/hang" | "/events")) => {
            let mut text = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n";
            while !shared.stopped.load(Ordering::Relaxed) {
                if path == "/events" {
                    stream.write_all(std::mem::replace(&mut text, "data: tick\n\n").as_bytes()).ok()?;
                }
                std::thread::sleep(Duration::from_millis(100));
            }
            return None;
        }
        (_, "/stream") => {
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/x-component\r\n\r\n0:{}\n").ok()?;
            pause();
            return stream.write_all(query("body", "").as_bytes()).ok();
        }
        (_, "/socket") => {
            let key = tungstenite::handshake::derive_accept_key(request.header("sec-websocket-key").as_bytes());
            let upgrade = "HTTP/1.1 101 X\r\nUpgrade: websocket\r\nConnection: Upgrade";
            write!(stream, "{upgrade}\r\nSec-WebSocket-Accept: {key}\r\n\r\n").ok()?;
            let mut socket = tungstenite::WebSocket::from_raw_socket(stream, tungstenite::protocol::Role::Server, None);
            socket.read().ok()?;
            pause();
            socket.send(query("body", "").into()).ok()?;
            return socket.read().ok().map(drop);
        }
        (_, path) if path.starts_with("/api/") => {
            pause();
            let reply = Reply::new(
                query("status", "200").parse().unwrap(),
                &query("type", "application/json"),
                query("body", "{}"),
            );
            let reply = if request.method == "OPTIONS" { reply.status(204) } else { reply };
            reply.header("Access-Control-Allow-Origin", "*").header("Access-Control-Allow-Headers", "Authorization")
        }
        _ => Reply::new(404, "text/plain", "Not found"),
    };
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {} X\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
        reply.status,
        reply.body.len()
    );
    stream.write_all(format!("{head}{}", reply.body).as_bytes()).ok()
}
