//! Listening to service workers and shared workers. Only Chromium can be asked for their errors.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::connection::text;
use crate::driver::protocol::{NewCdpSession, Object, SendToDevTools};
use crate::journal::Worker;

/// How long a worker may take to answer. One that the browser has put to sleep never does.
const ANSWER_LIMIT: Duration = Duration::from_millis(500);

impl Session {
    /// Returns once the errors that workers have had so far are in the journal.
    pub(super) async fn sync_workers(&self) -> Result<()> {
        match self.ask_workers().await {
            // A worker may end at any moment, and so may the tab that carries its messages.
            Err(BrowserError::Refused(_) | BrowserError::Gone) => Ok(()),
            other => other,
        }
    }

    async fn ask_workers(&self) -> Result<()> {
        if self.journal().workers.are_in_use && self.connection.is_chromium() {
            self.attach_workers().await?;
        }
        let awaited = |(session, worker): (&String, &mut Worker)| {
            worker.is_awaited = true;
            (session.clone(), worker.carrier.clone())
        };
        let sessions: Vec<_> = self.journal().workers.attached.iter_mut().map(awaited).collect();
        for (session, carrier) in sessions {
            // The first such call also has the worker repeat the errors from before we listened.
            let message = json!({"id": 1, "method": "Runtime.enable"}).to_string();
            let call = json!({"sessionId": session, "message": message});
            if self.send(&carrier, "Target.sendMessageToTarget", call).await.is_err() {
                self.journal().workers.attached.remove(&session);
            }
        }
        let deadline = Instant::now() + ANSWER_LIMIT;
        while self.journal().workers.attached.values().any(|worker| worker.is_awaited) && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    }

    async fn attach_workers(&self) -> Result<()> {
        let carrier = self.devtools().await?;
        let own = self.send(&carrier, "Target.getTargetInfo", json!({})).await?;
        let filter = json!([{"type": "service_worker"}, {"type": "shared_worker"}]);
        let found = self.send(&carrier, "Target.getTargets", json!({"filter": filter})).await?;
        // Other flows have their workers in the same browser.
        let is_new = |target: &&Json| {
            let known = &self.journal().workers.attached;
            target["browserContextId"] == own["targetInfo"]["browserContextId"]
                && known.values().all(|worker| worker.target != text(&target["targetId"]))
        };
        let new: Vec<_> = found["targetInfos"].as_array().into_iter().flatten().filter(is_new).collect();
        for target in new {
            let id = text(&target["targetId"]).to_owned();
            let attached = self.send(&carrier, "Target.attachToTarget", json!({"targetId": id})).await?;
            let is_shared = target["type"] == "shared_worker";
            let worker = Worker { target: id, carrier: carrier.clone(), is_shared, is_awaited: false };
            self.journal().workers.attached.insert(text(&attached["sessionId"]).to_owned(), worker);
        }
        Ok(())
    }

    /// A DevTools session of our own on the current tab.
    pub(super) async fn devtools(&self) -> Result<String> {
        let (page, _) = self.tab()?;
        if let Some(known) =
            self.journal().tabs.iter().find(|tab| tab.page == page).and_then(|tab| tab.devtools.clone())
        {
            return Ok(known);
        }
        let devtools = self.call_context(NewCdpSession { page: Object { guid: page.clone() } }).await?;
        if let Some(tab) = self.journal().tabs.iter_mut().find(|tab| tab.page == page) {
            tab.devtools = Some(devtools.clone());
        }
        Ok(devtools)
    }

    /// Makes a call of the DevTools protocol.
    pub(super) async fn send(&self, devtools: &str, method: &'static str, params: Json) -> Result<Json> {
        self.connection.call(devtools, SendToDevTools { method, params }).await
    }
}
