//! Gives pages the large dependencies of Vite's dev server without their source maps.
//!
//! Vite writes such a map into the script anew for each request, where it is three quarters of the bytes. Every flow
//! starts with an empty cache, so that costs a short flow a fifth of its time. No page can read the comment that holds
//! the map. The dev server confirms each use of a copy by its `ETag`, so a copy is never stale.

mod server;

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::StatusCode;
use reqwest::header::{ETAG, SET_COOKIE};
use reqwest::redirect::Policy;
use tokio::sync::{Mutex as AsyncMutex, OnceCell};
use tokio_util::sync::CancellationToken;

use self::server::{Script, ScriptServer};
use crate::clients::http;
use crate::driver::browser::BrowserError;
use crate::driver::connection::{Connection, text};
use crate::driver::devtools::{BrowserDevTools, Release};
use crate::prelude::*;

/// Where Vite keeps an app's dependencies, unless it is told otherwise.
const FOLDERS: [&str; 2] = ["node_modules/.vite/deps", ".vite/deps"];
/// For a smaller map, to hold the request costs more than it saves.
const MIN_MAP_BYTES: u64 = 256 << 10;
const MAX_COPIES: usize = 32;
const LIMIT: Duration = Duration::from_secs(5);

/// The sessions that ask for one address at once wait for one download.
type Slot = Arc<AsyncMutex<Option<ScriptCopy>>>;

#[derive(Default)]
pub(crate) struct SharedDependencies {
    /// With the names of the scripts that it holds.
    devtools: AsyncMutex<Option<(BrowserDevTools, BTreeSet<String>)>>,
    /// By address, the oldest first.
    copies: Mutex<VecDeque<(Url, Slot)>>,
    server: OnceCell<ScriptServer>,
    /// Set once a large script has come without a map in it, as from an older Vite.
    is_needless: AtomicBool,
}

struct ScriptCopy {
    etag: String,
    /// Of the page that asked. The headers for CORS depend on it.
    origin: Json,
    /// Where our own server has it, for as long as `_script` lives.
    address: String,
    _script: Arc<Script>,
}

/// The names of the dependencies with a large source map, of the app in `dir`.
fn large_scripts(dir: &Path) -> BTreeSet<String> {
    let files = FOLDERS.iter().filter_map(|folder| dir.join(folder).read_dir().ok()).flatten().flatten();
    let large = files.filter(|file| file.metadata().is_ok_and(|about| about.len() >= MIN_MAP_BYTES));
    large.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".map")?.to_owned())).collect()
}

/// `script` up to the source map in its last line, if it has one there.
fn without_map(script: &str) -> Option<&str> {
    let (code, map) = script.rsplit_once("\n//# sourceMappingURL=data:application/json;base64,")?;
    map.trim_end().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)).then_some(code)
}

impl SharedDependencies {
    /// From now on, pages get copies of the large dependencies of the app in `dir`.
    pub async fn share(self: &Arc<Self>, connection: &Arc<Connection>, dir: &Path) -> Result<(), BrowserError> {
        let mut attached = self.devtools.lock().await;
        if self.is_needless.load(Ordering::Relaxed) {
            if let Some((devtools, _)) = attached.take() {
                devtools.send("Fetch.disable", json!({})).await?;
            }
            return Ok(());
        }
        // Vite adds to the folder as pages ask for more.
        let wanted = large_scripts(dir);
        let (devtools, held) = match &mut *attached {
            Some(attached) => attached,
            None if wanted.is_empty() => return Ok(()),
            None => {
                let shared = Arc::downgrade(self);
                let release = move |_, paused: Json| {
                    let shared = shared.upgrade();
                    async move { shared?.address_of_copy(&paused["request"]).await.map(Release::From) }
                };
                let devtools = BrowserDevTools::attach(connection, CancellationToken::new(), release).await?;
                attached.insert((devtools, BTreeSet::new()))
            }
        };
        if !wanted.is_subset(held) {
            held.extend(wanted);
            let pattern = |name| json!({"urlPattern": format!("*/.vite/deps/{name}*"), "resourceType": "Script"});
            devtools.send("Fetch.enable", json!({"patterns": held.iter().map(pattern).collect::<Json>()})).await?;
        }
        Ok(())
    }

    fn slot(&self, url: &Url) -> Slot {
        let mut copies = locked(&self.copies);
        if let Some((_, slot)) = copies.iter().find(|(known, _)| known == url) {
            return Arc::clone(slot);
        }
        if copies.len() == MAX_COPIES {
            copies.pop_front();
        }
        let slot = Slot::default();
        copies.push_back((url.clone(), Arc::clone(&slot)));
        slot
    }

    /// Asks the dev server as the page would. With `None`, the page does so itself, and sees for itself what is wrong.
    async fn address_of_copy(&self, request: &Json) -> Option<String> {
        let url =
            Url::parse(text(&request["url"])).ok().filter(|url| url.scheme() == "http" && http::is_loopback(url))?;
        let (slot, origin) = (self.slot(&url), &request["headers"]["Origin"]);
        let mut copy = slot.lock().await;
        if self.is_needless.load(Ordering::Relaxed) {
            return None;
        }
        let own = request["headers"].as_object()?.iter().map(|(name, value)| (name.clone(), text(value).to_owned()));
        let mut headers: Vec<_> = own.filter(|(name, _)| !name.to_lowercase().starts_with("if-")).collect();
        let known = copy.as_ref().filter(|copy| copy.origin == *origin);
        headers.extend(known.map(|copy| ("If-None-Match".to_owned(), copy.etag.clone())));
        let answer = http::send(&url, &headers, None, Policy::none(), LIMIT).await.ok()?;
        match answer.status() {
            StatusCode::NOT_MODIFIED => Some(known?.address.clone()),
            StatusCode::OK => Some(copy.insert(self.copy_of(answer, origin).await?).address.clone()),
            _ => None,
        }
    }

    async fn copy_of(&self, answer: reqwest::Response, origin: &Json) -> Option<ScriptCopy> {
        let headers = Some(answer.headers().clone()).filter(|headers| !headers.contains_key(SET_COOKIE))?;
        let etag = headers.get(ETAG)?.to_str().ok()?.to_owned();
        let text = String::from_utf8(http::body(answer).await.ok()??).ok()?;
        let Some(code) = without_map(&text) else {
            self.is_needless.store(true, Ordering::Relaxed);
            return None;
        };
        let script = Arc::new(Script { headers, code: code.to_owned().into() });
        let address = self.server.get_or_try_init(async || ScriptServer::start()).await.ok()?.serve(&script);
        Some(ScriptCopy { etag, origin: origin.clone(), address, _script: script })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_scripts_with_a_large_map_are_held() {
        let app = tempfile::tempdir().unwrap();
        assert_eq!(large_scripts(app.path()), BTreeSet::new());
        let folder = app.path().join(FOLDERS[0]);
        std::fs::create_dir_all(&folder).unwrap();
        for (name, size) in [("react.js.map", 300_000), ("clsx.js.map", 900), ("icons.js", 300_000)] {
            std::fs::write(folder.join(name), vec![b' '; size]).unwrap();
        }
        assert_eq!(large_scripts(app.path()), ["react.js".to_owned()].into());
    }

    #[test]
    fn only_a_map_in_the_last_line_is_taken_off() {
        let map = "\n//# sourceMappingURL=data:application/json;base64,AAAA";
        assert_eq!(without_map(&format!("run();{map}\n")), Some("run();"));
        assert_eq!(without_map(&format!("write(`{map}`);")), None);
        assert_eq!(without_map(&format!("run();{map}\nrun();")), None);
        assert_eq!(without_map("run();\n//# sourceMappingURL=run.js.map"), None);
    }

    #[test]
    fn the_oldest_copy_makes_room() {
        let shared = SharedDependencies::default();
        let slot = |number: usize| shared.slot(&format!("http://localhost/{number}").parse().unwrap());
        let slots: Vec<_> = (0..=MAX_COPIES).map(slot).collect();
        assert!(Arc::ptr_eq(&slots[1], &slot(1)) && !Arc::ptr_eq(&slots[0], &slot(0)));
    }
}
