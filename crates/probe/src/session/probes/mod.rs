//! Observes which probes fire in a session's pages.

mod responses;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value as Json, json};
use url::Url;

use self::responses::Responses;
use super::script::standalone;
use super::{LOADED, Result, Session};
use crate::clients::http::is_loopback;
use crate::driver::protocol::{AddInitScript, GrantPermissions, Reload};
use crate::journal::{FIRED_PREFIX, Frame};

const RELOAD_LIMIT: Duration = Duration::from_secs(30);
/// How long a frame may take to look for signs.
const LOOK_LIMIT: Duration = Duration::from_secs(3);

/// Puts probes into what an app runs. `None` leaves it as it is.
pub trait Rewriter: Send + Sync {
    /// A script, with its source map if that is a file of its own.
    fn script(&self, address: &str, text: &str, map: Option<&str>) -> Option<String>;

    /// A page, with the hashes that its content security policy must now have in place of others.
    fn document(&self, address: &str, html: &str) -> Option<(String, Vec<(String, String)>)>;

    /// Says that a browser is in use in which scripts cannot be altered.
    fn cannot_rewrite(&self);
}

/// What the sessions of one app are to watch.
pub struct BrowserPlan {
    /// The global function that a probe calls.
    pub function: &'static str,
    /// A list of pairs: the number to report, and the signs on a page of which any will do.
    pub signs: Json,
    /// The names of the changed files that a script may hold.
    pub script_names: Vec<String>,
    /// Whether a script or a handler within a page has changed.
    pub has_inline_scripts: bool,
}

/// The observer of one app's pages, which its sessions share. Dropping it leaves the browser's responses alone again.
pub struct BrowserProbes {
    responses: Arc<Responses>,
    _stop: tokio_util::sync::DropGuard,
}

impl BrowserProbes {
    /// `rewriter` puts the probes into scripts and pages.
    pub fn new(plan: BrowserPlan, rewriter: Arc<dyn Rewriter>) -> Self {
        let responses = Arc::new(Responses::new(plan, rewriter));
        Self { _stop: responses.stop.clone().drop_guard(), responses }
    }

    /// Defines `function` where no page script has, as in a worker.
    pub fn prelude(function: &str) -> String {
        let report = format!("(fired,say)=>id=>void(fired.has(id)||(fired.add(id),say({}+id)))", json!(FIRED_PREFIX));
        format!(";globalThis.{function}??=({report})(new Set,console.debug);")
    }
}

impl Session {
    /// Has the probes report from the session's own origins. It comes before the first navigation, so a desktop app's
    /// window is reloaded.
    pub async fn watch(&self, BrowserProbes { responses, .. }: &BrowserProbes) -> Result<()> {
        let BrowserPlan { function, signs, script_names, .. } = &responses.plan;
        let settings = json!({"name": function, "prefix": FIRED_PREFIX, "signs": signs});
        let source = format!("{}({settings})", standalone(include_str!("../../../page/standalone/watch-probes.js")));
        self.journal().probes.script = Some(source);
        self.watch_window().await?;
        self.journal().probes.function = Some(function);
        if !script_names.is_empty() && !self.connection.is_chromium() {
            responses.rewriter.cannot_rewrite();
        } else if !script_names.is_empty() {
            responses.intercept(&self.connection, &self.journal).await?;
        }
        if self.desktop.is_some() {
            self.call_page(Reload { wait_until: LOADED, timeout: RELOAD_LIMIT.as_millis() }).await?;
        }
        Ok(())
    }

    /// Has the current window report, if the session is watched.
    pub(super) async fn watch_window(&self) -> Result<()> {
        let Some(source) = self.journal().probes.script.clone() else { return Ok(()) };
        self.call_context(AddInitScript { source }).await?;
        // Chromium takes a page that we have altered for one from the internet. An old version has no such permission.
        let is_local = |origin: &String| Url::parse(origin).is_ok_and(|url| is_loopback(&url));
        if self.journal().own_origins.iter().any(is_local) && self.desktop.is_none() {
            self.call_context(GrantPermissions { permissions: &["local-network-access"] }).await.ok();
        }
        Ok(())
    }

    /// The numbers that have been reported so far, in all its tabs, frames and workers. Each frame looks for signs
    /// first. One that is leaving or frozen adds nothing.
    pub async fn fired(&self) -> BTreeSet<u64> {
        let function = self.journal().probes.function;
        if let Some(function) = function {
            let look = format!("() => (globalThis.{function}?.look?.(), '')");
            let frames: Vec<_> = {
                let journal = self.journal();
                journal.tabs.iter().flat_map(|tab| journal.frames_in(&tab.main_frame)).collect()
            };
            let loaded: Vec<&Frame> = frames.iter().filter(|frame| !frame.url.is_empty()).collect();
            let looks: Vec<_> =
                loaded.iter().map(|frame| self.evaluate_in(&frame.id, &look, "", Duration::ZERO)).collect();
            tokio::time::timeout(LOOK_LIMIT, join_all(looks)).await.ok();
        }
        self.journal().probes.fired.clone()
    }
}
