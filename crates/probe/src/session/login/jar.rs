//! Building a login without a browser: from the cookies that HTTP answers set, and from tokens.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::header::SET_COOKIE;
use reqwest::redirect::Policy;
use serde_json::{Value as Json, json};
use url::Url;

use super::{LoginError, SavedLogin, list};
use crate::clients::http;
use crate::driver::connection::text;

/// The longest value that `@supabase/ssr` puts into one cookie.
const CHUNK_CHARS: usize = 3180;

fn is_within(host: &str, domain: &str) -> bool {
    host == domain.trim_start_matches('.') || domain.starts_with('.') && host.ends_with(domain)
}

impl SavedLogin {
    /// Sends a request with its cookies, and keeps those that the answer sets. Gives the status, and the body if
    /// that is JSON. With a body it is a POST. No redirect is followed, so credentials go nowhere else.
    pub async fn request(
        &mut self,
        url: &Url,
        headers: &[(&str, &str)],
        body: Option<String>,
        limit: Duration,
    ) -> Result<(u16, Json), LoginError> {
        let host = url.host_str().unwrap_or_default();
        let own = list(&self.storage["cookies"]).filter(|cookie| is_within(host, text(&cookie["domain"])));
        let own: Vec<_> = own.map(|cookie| format!("{}={}", text(&cookie["name"]), text(&cookie["value"]))).collect();
        let mut headers: Vec<_> =
            headers.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        headers.extend((!own.is_empty()).then(|| ("Cookie".to_owned(), own.join("; "))));
        let failed = |source| LoginError::NoAnswer { address: url.origin().ascii_serialization() + url.path(), source };
        let response = http::send(url, &headers, body, Policy::none(), limit).await.map_err(failed)?;
        for header in response.headers().get_all(SET_COOKIE) {
            self.take_cookie(url, &String::from_utf8_lossy(header.as_bytes()));
        }
        let status = response.status().as_u16();
        let bytes = http::body(response).await.map_err(failed)?.unwrap_or_default();
        Ok((status, serde_json::from_slice(&bytes).unwrap_or_default()))
    }

    /// Takes in a `Set-Cookie` header. The cookie lasts as long as the login is kept.
    fn take_cookie(&mut self, url: &Url, header: &str) {
        let mut pairs = header.split(';').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let Some((name, value)) = pairs.next().filter(|(name, _)| !name.trim().is_empty()) else { return };
        let attribute = |wanted: &str| {
            pairs.clone().find(|(key, _)| key.trim().eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
        };
        let host = url.host_str().unwrap_or_default();
        let domain = attribute("domain").map(|domain| domain.trim_start_matches('.').to_lowercase());
        let domain = match domain.filter(|_| url.domain().is_some_and(|name| name.contains('.'))) {
            Some(domain) if !is_within(host, &format!(".{domain}")) => return,
            Some(domain) => format!(".{domain}"),
            None => host.to_owned(),
        };
        let is_named = |name: &&str| attribute("samesite").is_some_and(|written| written.eq_ignore_ascii_case(name));
        let cookie = json!({
            "name": name.trim(),
            "value": value.trim(),
            "domain": domain,
            "path": attribute("path").filter(|path| path.starts_with('/')).unwrap_or("/"),
            "httpOnly": attribute("httponly").is_some(),
            "secure": attribute("secure").is_some(),
            "sameSite": (["Strict", "None"].into_iter().find(is_named).unwrap_or("Lax")),
        });
        let is_deleted = value.trim().is_empty()
            || attribute("max-age").is_some_and(|age| age == "0" || age.starts_with('-'))
            || attribute("expires").is_some_and(|date| date.contains("1970"));
        self.put_cookie(cookie, is_deleted);
    }

    fn put_cookie(&mut self, cookie: Json, is_deleted: bool) {
        if let Some(cookies) = self.storage["cookies"].as_array_mut() {
            cookies.retain(|other| ["name", "domain", "path"].iter().any(|key| other[key] != cookie[key]));
            cookies.extend((!is_deleted).then_some(cookie));
        }
    }

    /// Adds a cookie for the app at `url`, which its scripts can read too.
    pub fn set_cookie(&mut self, url: &Url, name: &str, value: &str) {
        let (domain, secure) = (url.host_str().unwrap_or_default(), url.scheme() == "https");
        let cookie = json!({"name": name, "value": value, "domain": domain, "path": "/", "secure": secure});
        self.put_cookie(cookie, false);
    }

    /// Adds `value` as `@supabase/ssr` reads it: in base64, and in numbered cookies if one would be too long.
    pub fn set_chunked_cookie(&mut self, url: &Url, name: &str, value: &str) {
        let encoded = format!("base64-{}", URL_SAFE_NO_PAD.encode(value));
        for (index, chunk) in encoded.as_bytes().chunks(CHUNK_CHARS).enumerate() {
            let name = if encoded.len() > CHUNK_CHARS { format!("{name}.{index}") } else { name.to_owned() };
            self.set_cookie(url, &name, &String::from_utf8_lossy(chunk));
        }
    }

    /// Adds an item to the `localStorage` of the app at `url`.
    pub fn set_item(&mut self, url: &Url, name: &str, value: &str) {
        let origin = url.origin().ascii_serialization();
        if let Some(origins) = self.storage["origins"].as_array_mut() {
            let item = json!({"name": name, "value": value});
            let known = origins.iter_mut().find(|known| known["origin"] == origin);
            match known.and_then(|known| known["localStorage"].as_array_mut()) {
                Some(items) => items.push(item),
                None => origins.push(json!({"origin": origin, "localStorage": [item]})),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_is_replaced_or_deleted_and_never_set_for_a_stranger() {
        let (mut saved, url) = (SavedLogin::default(), Url::parse("https://app.shop.test/api/in").unwrap());
        for header in [
            "id=old",
            "id=a=b; HttpOnly; samesite=strict",
            "gone=1",
            "gone=1; Max-Age=0",
            "wide=1; Domain=shop.test",
            "foreign=1; Domain=other.test",
            "; Secure",
        ] {
            saved.take_cookie(&url, header);
        }
        let line = |cookie: &Json| ["name", "value", "domain", "sameSite"].map(|key| text(&cookie[key])).join(" ");
        let lines: Vec<_> = list(&saved.storage["cookies"]).map(line).collect();
        assert_eq!(lines, ["id a=b app.shop.test Strict", "wide 1 .shop.test Lax"]);
    }
}
