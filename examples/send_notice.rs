//! Mails a notice to its subscribers: `cargo run --example send_notice`.
//!
//! A small server in this program plays SendGrid's part, so the example needs no account and sends nothing out.

use serde_json::{Value, json};
use uiproof::{Engine, Notice, NotifyOptions, Occasion};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let (server, project) = (tiny_http::Server::http("127.0.0.1:0")?, tempfile::tempdir()?);
    // In a project of your own, this file is written once, and names Gmail, SendGrid or an SMTP server.
    let config = json!({
        "provider": "sendgrid",
        "from_address": "ci@example.test",
        // Any variable that is set will do as the key of a stand-in.
        "sendgrid": {"api_key_env": "CARGO_PKG_VERSION", "base_url": format!("http://{}", server.server_addr())},
        "recipients": [
            {"email": "qa@example.test", "events": ["issue_discovered", "run_complete"]},
            {"email": "ops@example.test", "events": ["deploy"]},
        ],
    });
    std::fs::write(project.path().join(".architect-team-notify.json"), config.to_string())?;
    let inbox = std::thread::spawn(move || -> std::io::Result<Value> {
        let mut request = server.recv()?;
        let mail = serde_json::from_reader(request.as_reader())?;
        request.respond(tiny_http::Response::empty(202))?;
        Ok(mail)
    });

    let notice = Notice::new(Occasion::IssueDiscovered)
        .project("Shop")
        .summary("A saved address is gone after a reload")
        .details("POST /api/address returns 200, but the form is empty again.")
        .next_step("uiproof run save-address");
    let result = Engine::new().notify(&project, notice, &NotifyOptions::default()).await;
    if let Some(problem) = result.problems.first() {
        return Err(problem.to_string().into());
    }

    let mail = inbox.join().map_err(|_| "the stand-in has failed")??;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    println!("To: {}\nSubject: {}\n", result.sent_to.join(", "), text(&mail["subject"]));
    print!("{}", text(&mail["content"][0]["value"]));
    Ok(())
}
