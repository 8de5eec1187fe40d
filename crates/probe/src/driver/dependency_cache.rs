//! Gives pages the large dependencies of Vite's dev server without their source maps.
//!
//! Vite writes such a map into the script anew for each request, where it is three quarters of the bytes. Every flow
//! starts with an empty cache, so that costs a short flow a fifth of its time. No page can read the comment that holds
//! the map. The server confirms each use of a copy by its `ETag`, so a copy is never stale.

use std::collections::VecDeque;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_LENGTH, ETAG, SET_COOKIE};
use reqwest::redirect::Policy;
use tokio_util::sync::CancellationToken;

use crate::clients::http;
use crate::driver::browser::BrowserError;
use crate::driver::connection::{Connection, text};
use crate::driver::devtools::{BrowserDevTools, Header, Replacement};
use crate::journal::header;
use crate::prelude::*;

/// Below this size, to hold the request costs more than it saves.
const MIN_BYTES: u64 = 512 << 10;
const MAX_SCRIPTS: usize = 16;
const LIMIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct DependencyCache {
    /// The oldest first.
    scripts: Mutex<VecDeque<(String, Entry)>>,
    /// With the addresses that it holds.
    devtools: tokio::sync::Mutex<Option<(BrowserDevTools, Vec<String>)>>,
}

#[derive(Clone)]
enum Entry {
    Unread,
    Copied(Arc<ScriptCopy>),
    /// It has no map in it, or may not be shared.
    LeftAlone,
}

struct ScriptCopy {
    etag: String,
    /// Of the page that asked. The headers for CORS depend on it.
    origin: Json,
    response: Replacement,
}

/// The address of `response`, if it is a large dependency from Vite on this machine.
pub(crate) fn large_dependency(response: &Json) -> Option<&str> {
    let address = Some(text(&response["url"])).filter(|address| address.contains(".vite/deps/"))?;
    let size: u64 = header(response, "content-length")?.parse().ok()?;
    let is_immutable = header(response, "cache-control")?.contains("immutable");
    (size >= MIN_BYTES && is_immutable && http::is_loopback(&address.parse().ok()?)).then_some(address)
}

/// `script` up to the source map in its last line, if that is a good part of it.
fn without_map(script: &str) -> Option<&str> {
    let (code, map) = script.rsplit_once("\n//# sourceMappingURL=data:application/json;base64,")?;
    let is_base64 = map.trim_end().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    (is_base64 && map.len() > code.len() / 2).then_some(code)
}

impl DependencyCache {
    /// Takes in the dependencies that earlier sessions have loaded. The sessions that follow get copies.
    pub async fn update(self: &Arc<Self>, connection: &Arc<Connection>) -> Result<(), BrowserError> {
        let mut attached = self.devtools.lock().await;
        let wanted = self.addresses_with(connection.take_large_dependencies());
        let (devtools, held) = match &mut *attached {
            Some(attached) => attached,
            None if wanted.is_empty() => return Ok(()),
            None => {
                let cache = Arc::downgrade(self);
                let replace = move |_, paused: Json| {
                    let cache = cache.upgrade();
                    async move { cache?.response_to(&paused["request"]).await }
                };
                attached.insert((BrowserDevTools::attach(connection, CancellationToken::new(), replace).await?, vec![]))
            }
        };
        if *held != wanted {
            let pattern = |address: &String| {
                let url = address.replace('\\', r"\\").replace('?', r"\?").replace('*', r"\*");
                json!({"urlPattern": url, "resourceType": "Script"})
            };
            let method = if wanted.is_empty() { "Fetch.disable" } else { "Fetch.enable" };
            devtools.send(method, json!({"patterns": wanted.iter().map(pattern).collect::<Json>()})).await?;
            *held = wanted;
        }
        Ok(())
    }

    /// Adds `loaded`, and gives the addresses that are worth holding.
    fn addresses_with(&self, loaded: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut scripts = locked(&self.scripts);
        for address in loaded {
            if scripts.iter().all(|(known, _)| *known != address) {
                scripts.push_back((address, Entry::Unread));
            }
        }
        let excess = scripts.len().saturating_sub(MAX_SCRIPTS);
        scripts.drain(..excess);
        let wanted = scripts.iter().filter(|(_, entry)| !matches!(entry, Entry::LeftAlone));
        wanted.map(|(address, _)| address.clone()).collect()
    }

    /// Asks the server as the page would. With `None`, the page does so itself, and sees for itself what is wrong.
    async fn response_to(&self, request: &Json) -> Option<Replacement> {
        let (address, origin) = (text(&request["url"]), &request["headers"]["Origin"]);
        let entry = locked(&self.scripts).iter().find(|(known, _)| known == address)?.1.clone();
        let copy = match entry {
            Entry::Copied(copy) => Some(copy).filter(|copy| copy.origin == *origin),
            Entry::Unread => None,
            Entry::LeftAlone => return None,
        };
        let own = request["headers"].as_object()?.iter().map(|(name, value)| (name.clone(), text(value).to_owned()));
        let mut headers: Vec<_> = own.filter(|(name, _)| !name.to_lowercase().starts_with("if-")).collect();
        headers.extend(copy.iter().map(|copy| ("If-None-Match".to_owned(), copy.etag.clone())));
        let answer = http::send(&address.parse().ok()?, &headers, None, Policy::none(), LIMIT).await.ok()?;
        let copy = match answer.status() {
            StatusCode::NOT_MODIFIED => copy,
            _ => copy_of(answer, origin).await.map(Arc::new),
        };
        if let Some((_, entry)) = locked(&self.scripts).iter_mut().find(|(known, _)| known == address) {
            *entry = copy.clone().map_or(Entry::LeftAlone, Entry::Copied);
        }
        Some(copy?.response.clone())
    }
}

async fn copy_of(answer: reqwest::Response, origin: &Json) -> Option<ScriptCopy> {
    let headers = answer.headers().clone();
    let etag = headers.get(ETAG)?.to_str().ok()?.to_owned();
    if answer.status() != StatusCode::OK || headers.contains_key(SET_COOKIE) {
        return None;
    }
    let script = String::from_utf8(http::body(answer).await.ok()??).ok()?;
    let kept = headers.iter().filter(|(name, _)| *name != CONTENT_LENGTH);
    let kept = kept.map(|(name, value)| Some(Header { name: name.to_string(), value: value.to_str().ok()?.into() }));
    let (response_headers, body) = (kept.collect::<Option<_>>()?, BASE64_STANDARD.encode(without_map(&script)?));
    Some(ScriptCopy {
        etag,
        origin: origin.clone(),
        response: Replacement { response_code: 200, response_headers, body },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_immutable_script_of_a_local_vite_is_taken() {
        let is_taken = |url: &str, size: &str, caching: &str| {
            let headers = [("Content-Length", size), ("Cache-Control", caching)];
            let headers = headers.map(|(name, value)| json!({"name": name, "value": value}));
            large_dependency(&json!({"url": url, "headers": headers})).is_some()
        };
        let (react, lasting) = ("http://localhost:5173/node_modules/.vite/deps/react.js?v=1", "max-age=9,immutable");
        assert!(is_taken(react, "900000", lasting));
        assert!(!is_taken(react, "9000", lasting) && !is_taken(react, "900000", "no-cache"));
        assert!(!is_taken(&react.replace("localhost", "shop.test"), "900000", lasting));
        assert!(!is_taken("http://localhost:5173/src/large.js", "900000", lasting));
    }

    #[test]
    fn only_a_map_in_the_last_line_is_taken_off() {
        let map = "\n//# sourceMappingURL=data:application/json;base64,AAAAAAAAAAAA";
        assert_eq!(without_map(&format!("run();{map}\n")), Some("run();"));
        assert_eq!(without_map(&format!("write(`{map}`);\nrun();")), None);
        assert_eq!(without_map(&format!("write(`{map}`);")), None);
        assert_eq!(without_map("run();\n//# sourceMappingURL=run.js.map"), None);
        assert_eq!(without_map(&format!("{}{map}", "run();".repeat(99))), None);
    }

    #[test]
    fn the_oldest_scripts_make_room() {
        let cache = DependencyCache::default();
        cache.addresses_with((0..MAX_SCRIPTS).map(|number| number.to_string()));
        let held = cache.addresses_with(["3", "new"].map(str::to_owned));
        assert_eq!((held.len(), held[0].as_str(), held[MAX_SCRIPTS - 1].as_str()), (MAX_SCRIPTS, "1", "new"));
    }
}
