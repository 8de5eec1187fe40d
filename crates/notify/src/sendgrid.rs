//! Mail through SendGrid's `POST /v3/mail/send`.

use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};
use serde_json::{Value as Json, json};
use uiproof_core::text::cause;

use crate::mailer::{Failure, Letter};

const MAX_ANSWER_BYTES: usize = 64 << 10;

pub(crate) async fn send(base: &Url, letter: &Letter<'_>, to: &[&str]) -> Result<(), Failure> {
    let mut from = json!({"email": letter.config.from_address});
    if let Some(name) = &letter.config.from_name {
        from["name"] = name.as_str().into();
    }
    let mail = json!({
        "personalizations": [{"to": to.iter().map(|email| json!({"email": email})).collect::<Json>()}],
        "from": from,
        "subject": letter.subject,
        "content": [{"type": "text/plain", "value": letter.body}],
        "headers": {"Auto-Submitted": "auto-generated", "X-Uiproof-Event": letter.occasion.name()},
        // It would rewrite the addresses that a failure quotes.
        "tracking_settings": {"click_tracking": {"enable": false, "enable_text": false}},
    });
    let failed = |error: reqwest::Error| Failure::General(cause(&error));
    let client = reqwest::Client::builder().redirect(Policy::none());
    // The config allows plain HTTP only on this machine, which no proxy can reach.
    let client = if base.scheme() == "http" { client.no_proxy().tls_built_in_root_certs(false) } else { client };
    let request = client.build().map_err(failed)?.post(format!("{}/v3/mail/send", base.as_str().trim_end_matches('/')));
    let request = request.bearer_auth(letter.secret.unwrap_or_default().trim());
    let request = request.header("Content-Type", "application/json").body(mail.to_string());
    let mut response = request.send().await.map_err(failed)?;
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let mut answer = Vec::new();
    while let (true, Ok(Some(chunk))) = (answer.len() < MAX_ANSWER_BYTES, response.chunk().await) {
        answer.extend_from_slice(&chunk);
    }
    let answer: Json = serde_json::from_slice(&answer).unwrap_or_default();
    let messages = answer["errors"].as_array().into_iter().flatten().filter_map(|error| error["message"].as_str());
    let why = messages.fold(status.to_string(), |why, message| format!("{why}: {message}"));
    Err(if status == StatusCode::BAD_REQUEST { Failure::Rejected(why) } else { Failure::General(why) })
}
