//! `mock`, and the keys `mocks` and `offline`.

use uiproof_core::flow::{Mock, MockBody};
use uiproof_core::observation::{Request, Resource};
use uiproof_judge::checks::address;
use uiproof_probe::{Reply, RouteRule};

use crate::runner::prelude::*;

pub async fn run<'a>(attempt: &mut FlowAttempt<'a>, mock: &'a Mock) -> Result {
    start(attempt).await?;
    if !attempt.visit.asked.is_empty() {
        // What the last action has yet to send is not meant.
        attempt.settle(Patience::Verdict).await?;
    }
    add(attempt, mock).await
}

/// Before the first page: puts the flow's and the config's mocks into force.
pub async fn start(attempt: &mut FlowAttempt<'_>) -> Result {
    if attempt.mocks.is_some() {
        return Ok(());
    }
    let state = &attempt.flow.state;
    attempt.mocks = Some(Vec::new());
    if state.offline && !attempt.context.app.is_desktop() {
        let takes = Arc::new(|request: &Request| {
            request.is_write() || matches!(request.resource, Resource::Data | Resource::Stream)
        });
        attempt.session.route(RouteRule { takes, reply: Reply::Offline, delay: Duration::ZERO, times: None }).await?;
    }
    for mock in &state.mocks {
        add(attempt, mock).await?;
    }
    Ok(())
}

async fn add<'a>(attempt: &mut FlowAttempt<'a>, mock: &'a Mock) -> Result {
    let (url, method, base) = (attempt.text(&mock.url), mock.method, attempt.rules.base_url.clone());
    let takes = Arc::new(move |request: &Request| {
        method.is_none_or(|method| method == request.method) && address::matches(&url, &request.url, &base)
    });
    let rule = RouteRule { takes, reply: reply(attempt, mock)?, delay: mock.delay, times: mock.times };
    let number = attempt.session.route(rule).await?;
    attempt.mocks.get_or_insert_default().push((number, mock));
    Ok(())
}

fn reply(attempt: &FlowAttempt<'_>, mock: &Mock) -> Result<Reply> {
    let Some(status) = mock.status else { return Ok(Reply::Abort) };
    let (kind, body) = match &mock.body {
        None => ("text/plain".to_owned(), Vec::new()),
        Some(MockBody::Text(text)) => ("text/plain; charset=utf-8".to_owned(), attempt.text(text).into()),
        Some(MockBody::Json(json)) => {
            ("application/json".to_owned(), json.render(attempt.bindings()).to_string().into())
        }
        Some(MockBody::File(name)) => {
            let path = attempt.file(name)?;
            let unreadable =
                |error| Finding::new(Rule::InvalidFlow, format!("this file cannot be read: {error}")).at(name.span());
            (
                mime_guess::from_path(&path).first_or_octet_stream().to_string(),
                std::fs::read(&path).map_err(unreadable)?,
            )
        }
    };
    let mut headers: Vec<_> = mock.headers.iter().map(|(name, value)| (name.clone(), attempt.text(value))).collect();
    if let Some(at) = headers.iter().position(|(_, value)| value.contains(char::is_control)) {
        let finding = Finding::new(Rule::InvalidFlow, "a header cannot have a line break in it");
        return Err(finding.at(mock.headers[at].1.span()).into());
    }
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        headers.push(("content-type".to_owned(), kind));
    }
    Ok(Reply::Answer { status, headers, body: body.into() })
}
