//! Plain HTTP, for readiness checks, read-backs and logins.

use std::time::Duration;

use reqwest::redirect::Policy;
pub(crate) use uiproof_core::text::cause;
use url::{Host, Url};

/// The most that is read of an answer.
pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Sends a GET. Redirects are followed only within the origin, so headers never reach another.
pub(crate) async fn get(
    url: &Url,
    headers: &[(String, String)],
    limit: Duration,
) -> Result<reqwest::Response, reqwest::Error> {
    let origin = url.origin();
    let within_origin = Policy::custom(move |hop| {
        if hop.url().origin() == origin && hop.previous().len() < 10 { hop.follow() } else { hop.stop() }
    });
    send(url, headers, None, within_origin, limit).await
}

/// Sends a POST if there is a body, and otherwise a GET.
pub(crate) async fn send(
    url: &Url,
    headers: &[(String, String)],
    body: Option<String>,
    redirects: Policy,
    limit: Duration,
) -> Result<reqwest::Response, reqwest::Error> {
    let mut client = reqwest::Client::builder().timeout(limit).redirect(redirects).user_agent(user_agent(headers));
    if is_loopback(url) {
        // Dev servers sign their own certificates, and no proxy can reach them.
        client = client.no_proxy().tls_built_in_root_certs(false).danger_accept_invalid_certs(true);
        if let Some(Host::Domain(name)) = url.host() {
            client = client.resolve_to_addrs(
                name,
                &[(std::net::Ipv4Addr::LOCALHOST, 0).into(), (std::net::Ipv6Addr::LOCALHOST, 0).into()],
            );
        }
    }
    let request = match body {
        Some(body) => client.build()?.post(url.clone()).body(body),
        None => client.build()?.get(url.clone()),
    };
    let started = std::time::Instant::now();
    let response = headers.iter().fold(request, |request, (name, value)| request.header(name, value)).send().await;
    // Without the user, the password and the query.
    let address = || crate::log::masked(&(url.origin().ascii_serialization() + url.path()));
    let status = response.as_ref().ok().map(|response| response.status().as_u16());
    tracing::debug!(ms = started.elapsed().as_millis(), status, "request to {}", address());
    response
}

/// Some sites turn away what does not look like a browser. Supabase refuses a secret key from what does.
fn user_agent(headers: &[(String, String)]) -> &'static str {
    let has_key =
        |(name, value): &(String, String)| name.eq_ignore_ascii_case("apikey") || value.contains("sb_secret_");
    if headers.iter().any(has_key) { "uiproof" } else { "Mozilla/5.0 (compatible; uiproof)" }
}

/// What an API answered.
#[derive(Debug, Clone)]
pub struct HttpAnswer {
    /// The status code.
    pub status: u16,
    /// The body.
    pub body: String,
    /// How long it asks to be left alone.
    pub retry_after: Option<Duration>,
}

/// An API gave no answer. The text goes on from the server's name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum HttpError {
    #[error("did not answer within {}", uiproof_core::text::duration::display(*.0))]
    TimedOut(Duration),
    #[error("cannot be reached: {}", cause(.0))]
    Unreachable(#[source] reqwest::Error),
    #[error("gave more than 32 MiB")]
    TooLarge,
}

/// Posts a JSON document, and follows no redirect.
pub async fn post_json(
    url: &Url,
    headers: &[(String, String)],
    document: String,
    limit: Duration,
) -> Result<HttpAnswer, HttpError> {
    let failed = |error: reqwest::Error| {
        if error.is_timeout() { HttpError::TimedOut(limit) } else { HttpError::Unreachable(error) }
    };
    let headers = [headers, &[("Content-Type".to_owned(), "application/json".to_owned())]].concat();
    let response = send(url, &headers, Some(document), Policy::none(), limit).await.map_err(failed)?;
    let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.trim().parse().ok());
    let (status, retry_after) = (response.status().as_u16(), seconds.and_then(|s| Duration::try_from_secs_f64(s).ok()));
    let bytes = body(response).await.map_err(failed)?.ok_or(HttpError::TooLarge)?;
    Ok(HttpAnswer { status, body: String::from_utf8_lossy(&bytes).into_owned(), retry_after })
}

/// The body, or `None` if it is larger than [`MAX_BODY_BYTES`].
pub(crate) async fn body(mut response: reqwest::Response) -> Result<Option<Vec<u8>>, reqwest::Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Ok(None);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Some(bytes))
}
