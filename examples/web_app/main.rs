//! A Rust web app that proves its own UI in a `#[tokio::test]`: `cargo test --example web_app`.
//!
//! `cargo run --example web_app -- 8080` serves it. The flow is in `visual-tests/`, beside this file.

use std::net::SocketAddr;

use tiny_http::{Header, Method, Response, Server};

const PAGE: &str = r#"<!doctype html><title>Likes</title><h1>Likes: <span id="likes">COUNT</span></h1>
<form method="post" action="/like"><button>Like</button></form>"#;

/// Serves the app in the background. Any server will do; with axum, this is a `tokio::spawn` of `axum::serve`.
fn serve(port: u16) -> Result<SocketAddr, Box<dyn std::error::Error + Send + Sync>> {
    let server = Server::http(("127.0.0.1", port))?;
    let address = server.server_addr().to_ip().ok_or("it has no address")?;
    std::thread::spawn(move || {
        let mut likes = 0;
        for request in server.incoming_requests() {
            let (status, header, body) = match (request.method(), request.url()) {
                (Method::Post, "/like") => {
                    likes += 1;
                    (303, "Location: /", String::new())
                }
                (_, "/api/likes") => (200, "Content-Type: application/json", format!(r#"{{"likes": {likes}}}"#)),
                (_, "/") => (200, "Content-Type: text/html", PAGE.replace("COUNT", &likes.to_string())),
                _ => (404, "Content-Type: text/plain", String::new()),
            };
            let response = Response::from_string(body).with_status_code(status);
            request.respond(header.parse::<Header>().into_iter().fold(response, Response::with_header)).ok();
        }
    });
    Ok(address)
}

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let Some(port) = std::env::args().nth(1) else {
        println!("Give a port to serve the app on, or run its test: cargo test --example web_app");
        return Ok(());
    };
    println!("http://{}", serve(port.parse()?)?);
    loop {
        std::thread::park();
    }
}

#[tokio::test]
async fn a_like_is_counted() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    use uiproof::{Engine, Exit, Project, RunOptions, report};

    let address = serve(0)?;
    let project = Project::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/web_app"))?;
    let project = project.with_base_url(&format!("http://{address}"))?;

    let result = Engine::new().run(&project, &RunOptions::default()).await?;

    let results = project.results_dir().display().to_string();
    assert_eq!(result.exit(), Exit::Proven, "{}", report::summary(&result, &results));
    Ok(())
}
