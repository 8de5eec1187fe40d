//! A real Mailpit on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value as Json;

use super::{Owned, ROOT, eventually, free_port};

pub struct Mailpit {
    pub url: String,
    pub smtp_port: u16,
    _process: Owned,
    _home: tempfile::TempDir,
}

impl Mailpit {
    pub fn start(flags: &[&str]) -> Self {
        let (home, http_port, smtp_port) = (tempfile::tempdir().unwrap(), free_port(), free_port());
        let installed = Path::new(ROOT).join("target/tools/bin/mailpit");
        let mut command = Command::new(if installed.exists() { installed.as_path() } else { Path::new("mailpit") });
        command.args([format!("--listen=127.0.0.1:{http_port}"), format!("--smtp=127.0.0.1:{smtp_port}")]);
        command.args(["--disable-version-check", "--smtp-disable-rdns", "--database=mail.db"]).args(flags);
        let process = command.current_dir(&home).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let process = Owned(process.expect("Mailpit is not installed; scripts/test-servers installs it"));
        let listens = |port: &u16| TcpStream::connect(("127.0.0.1", *port)).is_ok();
        eventually("Mailpit listens", || [http_port, smtp_port].iter().all(listens));
        Self { url: format!("http://127.0.0.1:{http_port}"), smtp_port, _process: process, _home: home }
    }

    /// Calls the API of the Mailpit at `url`: a POST if there is a body.
    pub fn call(url: &str, path: &str, body: Option<&Json>) -> Json {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        let (method, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
        let head = format!("{method} /api/v1/{path} HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap_or_else(|_| panic!("{answer}"))
    }

    /// Every message in full, the oldest first.
    pub fn messages(&self) -> Vec<Json> {
        let list = Self::call(&self.url, "messages", None);
        let ids = list["messages"].as_array().unwrap().iter().rev().map(|message| message["ID"].as_str().unwrap());
        ids.map(|id| Self::call(&self.url, &format!("message/{id}"), None)).collect()
    }
}
