//! What a session needs in order to be compared with another: held writes, the same random numbers, and snapshots.

use std::sync::Arc;

use serde_json::json;
use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::observation::survey::Survey;

use super::script::standalone;
use super::{Result, Session};
use crate::driver::protocol::AddInitScript;

/// A request that is about to leave the browser.
#[derive(Debug, Clone, Copy)]
pub struct Outgoing<'a> {
    /// In upper case. `SEND` for a message on a socket.
    pub method: &'a str,
    /// Its address.
    pub url: &'a str,
    /// Its body, as far as that is text.
    pub body: &'a str,
    /// Whether it is for a script, a style sheet, a picture or a font.
    pub is_asset: bool,
    /// Whether it goes to the app.
    pub is_own: bool,
    /// Whether a mock answers it, so that it reaches no server.
    pub is_mocked: bool,
}

/// What becomes of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handling {
    /// It goes on.
    Send,
    /// It reaches no server, and the page waits for ever. A form's page stays as it is.
    Hold,
    /// It reaches no server, and gets an empty answer.
    Drop,
}

/// Decides on each request of a session.
pub trait RequestRule: Send + Sync {
    /// What becomes of `request`.
    fn handle(&self, request: &Outgoing<'_>) -> Handling;
}

impl Session {
    /// Puts every request before `rule`, and seeds `Math.random`. With `holds_messages`, no input writes to a socket.
    pub async fn prepare_replay(&self, rule: Arc<dyn RequestRule>, seed: u32, holds_messages: bool) -> Result<()> {
        let mut source = format!("{}({seed});", standalone(include_str!("../../page/standalone/seed-random.js")));
        if holds_messages {
            source += "window[Symbol.for('uiproof')]?.call('[\"holdWrites\"]');";
        }
        {
            let mut journal = self.journal();
            (journal.request_rule, journal.keeps_bodies) = (Some(rule), true);
            journal.replay_script = Some(source.clone());
        }
        for context in self.contexts() {
            self.intercept(&context).await?;
        }
        self.call_context(AddInitScript { source }).await?;
        if holds_messages && self.desktop.is_some() {
            self.ask_all::<()>("holdWrites", json!({})).await?;
        }
        Ok(())
    }

    /// Whether an input has made the app's own code or form write to `url`. An embedded widget's write is not the app's.
    pub fn has_app_written(&self, url: &str) -> bool {
        self.journal().has_app_written(url)
    }

    /// The survey and the snapshot of the current tab, with the app's own frames. Let the page settle first.
    pub async fn snapshot(&self) -> Result<(Survey, Snapshot)> {
        let (mut survey, mut snapshot) = <(Survey, Snapshot)>::default();
        for (frame, seen) in self.ask_all::<(Survey, Snapshot)>("snapshotPage", json!({})).await? {
            let is_own = frame.url.starts_with("about:") || self.journal().is_own(&frame.url);
            match seen {
                Some(seen) if frame.parent.is_none() => (survey, snapshot) = seen,
                Some((inner_survey, mut inner)) if is_own && self.hidden_frame(&frame).await?.is_none() => {
                    super::survey::absorb(&mut survey, inner_survey);
                    let places = inner.lines.iter_mut().map(|it| &mut it.place);
                    let places = places.chain(inner.controls.iter_mut().map(|it| &mut it.place));
                    places.for_each(|place| place.group.insert_str(0, "frame"));
                    snapshot.lines.append(&mut inner.lines);
                    snapshot.controls.append(&mut inner.controls);
                }
                _ => {}
            }
        }
        snapshot.status = self.activity(|activity| activity.page_status(0)).filter(|status| *status != 204);
        let held = self.ask_all::<Vec<(String, String)>>("takeHeldMessages", json!({})).await?;
        let rule = self.journal().request_rule.clone();
        for (url, body) in held.iter().flat_map(|(_, messages)| messages.iter().flatten()) {
            let message = Outgoing { method: "SEND", url, body, is_asset: false, is_own: true, is_mocked: false };
            rule.iter().for_each(|rule| _ = rule.handle(&message));
        }
        Ok((survey, snapshot))
    }
}
