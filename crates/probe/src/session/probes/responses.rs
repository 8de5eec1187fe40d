//! Alters scripts and pages on their way into the browser.
//!
//! This is done for the whole browser through the DevTools protocol, and not through the driver's routes. So the browser
//! makes each request itself and keeps its cache, only the responses that may matter are held up, and a new tab or a
//! service worker is covered from its first request.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use uiproof_core::lock::locked;
use url::Url;

use super::{BrowserPlan, Result, Rewriter};
use crate::clients::http;
use crate::driver::connection::{Connection, text};
use crate::driver::devtools::{BrowserDevTools, Header, Release};
use crate::journal::Journal;
use crate::session::source_maps::source_map;

pub(super) struct Responses {
    pub plan: BrowserPlan,
    pub rewriter: Arc<dyn Rewriter>,
    pub stop: CancellationToken,
    browsers: tokio::sync::Mutex<Vec<Weak<Connection>>>,
    /// Of the sessions that are watched. Other sessions may share their browser.
    journals: Mutex<Vec<Weak<Mutex<Journal>>>>,
    hasher: RandomState,
    /// By the hash of a script's address and text.
    rewritten: Mutex<HashMap<u64, Arc<OnceCell<Option<String>>>>>,
    /// The address and the `ETag` of each response that needs no probes, so that it is not read again.
    unaltered: Mutex<HashSet<(String, String)>>,
}

/// A response that the browser holds until we let it through.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paused {
    request_id: String,
    #[serde(default)]
    resource_type: String,
    request: Json,
    response_status_code: Option<u16>,
    #[serde(default)]
    response_headers: Vec<Header>,
}

impl Paused {
    fn header(&self, name: &str) -> Option<&str> {
        self.response_headers.iter().find(|one| one.name.eq_ignore_ascii_case(name)).map(|one| one.value.as_str())
    }
}

impl Responses {
    pub fn new(plan: BrowserPlan, rewriter: Arc<dyn Rewriter>) -> Self {
        let (stop, browsers, journals, hasher, rewritten, unaltered) = Default::default();
        Self { plan, rewriter, stop, browsers, journals, hasher, rewritten, unaltered }
    }

    /// Takes in the session of `journal`, and its browser if that is new.
    pub async fn intercept(
        self: &Arc<Self>,
        connection: &Arc<Connection>,
        journal: &Arc<Mutex<Journal>>,
    ) -> Result<()> {
        locked(&self.journals).push(Arc::downgrade(journal));
        let mut browsers = self.browsers.lock().await;
        if browsers.iter().any(|known| known.as_ptr() == Arc::as_ptr(connection)) {
            return Ok(());
        }
        let responses = Arc::clone(self);
        let decide = move |devtools, paused| Arc::clone(&responses).altered(devtools, paused);
        let devtools = BrowserDevTools::attach(connection, self.stop.clone(), decide).await?;
        devtools.send("Fetch.enable", json!({"patterns": self.patterns()})).await?;
        browsers.push(Arc::downgrade(connection));
        Ok(())
    }

    /// A dev server gives each source its own name, so only the changed ones among its many modules are held up.
    fn patterns(&self) -> Json {
        let named = self.plan.script_names.iter().map(|name| {
            let unescaped = name.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).next();
            format!("*{}*", unescaped.unwrap_or_default())
        });
        let scripts = ["*.js", "*.js\\?*", "*.mjs", "*.mjs\\?*"].map(str::to_owned).into_iter().chain(named);
        let scripts = scripts.map(|url| json!({"urlPattern": url, "requestStage": "Response"}));
        scripts.chain([json!({"resourceType": "Document", "requestStage": "Response"})]).collect()
    }

    /// Whether it is from the app, or from a dev server on this machine that a page of the app asked.
    fn is_own(&self, url: &Url, headers: &Json) -> bool {
        let journals: Vec<_> = locked(&self.journals).iter().filter_map(Weak::upgrade).collect();
        // Apps on this machine differ by their ports, and one app may go by several names.
        let port = |address: &str| Url::parse(address).ok().filter(http::is_loopback)?.port_or_known_default();
        let is_own = |address: &str| {
            journals.iter().map(|journal| locked(journal)).any(|journal| match port(address) {
                Some(own) => journal.own_origins.iter().any(|origin| port(origin) == Some(own)),
                None => journal.is_own(address),
            })
        };
        let is_asked_for = || ["Origin", "Referer"].iter().filter_map(|name| headers[name].as_str()).any(is_own);
        !url.scheme().starts_with("http") || is_own(url.as_str()) || http::is_loopback(url) && is_asked_for()
    }

    async fn altered(self: Arc<Self>, devtools: BrowserDevTools, paused: Json) -> Option<Release> {
        let paused: Paused = serde_json::from_value(paused).ok()?;
        let url = Url::parse(text(&paused.request["url"])).ok()?;
        let status = paused.response_status_code.filter(|status| !(300..400).contains(status))?;
        let version = paused.header("etag").map(|etag| (url.to_string(), etag.to_owned()));
        let kind = paused.header("content-type").unwrap_or_default();
        let is_page = kind.contains("html");
        // A classic script runs whatever type a plain file server gives it.
        let is_script = kind.contains("script") || kind.is_empty() || paused.resource_type == "Script";
        let is_wanted = match is_page {
            // Reading a page that streams would hold it up, so that is done only for a changed script within it.
            true => version.is_some() || paused.header("content-length").is_some() || self.plan.has_inline_scripts,
            false => is_script && !url.path().contains("node_modules"),
        };
        let is_known = version.as_ref().is_some_and(|version| locked(&self.unaltered).contains(version));
        if !is_wanted || is_known || !self.is_own(&url, &paused.request["headers"]) {
            return None;
        }
        let answer = devtools.send("Fetch.getResponseBody", json!({"requestId": paused.request_id})).await.ok()?;
        let body = match answer["base64Encoded"] == true {
            true => String::from_utf8(BASE64_STANDARD.decode(text(&answer["body"])).ok()?).ok()?,
            false => text(&answer["body"]).to_owned(),
        };
        let rewritten = match is_page {
            true => self.rewriter.document(url.as_str(), &body),
            false => self.script(&url, body).await.map(|text| (text, Vec::new())),
        };
        let Some((body, rehashed)) = rewritten else {
            locked(&self.unaltered).extend(version);
            return None;
        };
        let mut headers = paused.response_headers;
        headers.retain(|one| !["content-length", "content-encoding"].contains(&one.name.to_lowercase().as_str()));
        for Header { value, .. } in &mut headers {
            rehashed.iter().for_each(|(old, new)| *value = value.replace(old, new));
        }
        Some(Release::Response { status, headers, body })
    }

    async fn script(&self, url: &Url, body: String) -> Option<String> {
        let key = self.hasher.hash_one((url.as_str(), &body));
        let known = Arc::clone(locked(&self.rewritten).entry(key).or_default());
        let rewrite = || async {
            let map = source_map(url, &body).await;
            let (rewriter, url) = (Arc::clone(&self.rewriter), url.clone());
            let work = move || rewriter.script(url.as_str(), &body, map.as_deref());
            tokio::task::spawn_blocking(work).await.ok().flatten()
        };
        known.get_or_init(rewrite).await.clone()
    }
}
