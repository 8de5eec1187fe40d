//! The errors of service workers and shared workers, which the driver does not report.

use std::collections::HashMap;

use serde_json::Value as Json;
use uiproof_core::observation::LogKind;

use super::Journal;
use super::console::{place, scripts_in};
use crate::driver::connection::text;

/// The workers that a session listens to through the DevTools protocol.
#[derive(Default)]
pub(crate) struct Workers {
    /// Whether a page has started any. Only then is the browser asked for them.
    pub are_in_use: bool,
    /// By their DevTools session.
    pub attached: HashMap<String, Worker>,
}

pub(crate) struct Worker {
    pub target: String,
    /// The driver's DevTools session that its messages go through.
    pub carrier: String,
    pub is_shared: bool,
    /// Whether it has yet to answer the latest call.
    pub is_awaited: bool,
}

impl Journal {
    /// Takes an event of one of our own DevTools sessions.
    pub(super) fn devtools_event(&mut self, event: &Json) {
        let session = text(&event["params"]["sessionId"]);
        match text(&event["method"]) {
            "Target.detachedFromTarget" => drop(self.workers.attached.remove(session)),
            "Target.receivedMessageFromTarget" => {
                let message = uiproof_core::text::with_whole_characters(text(&event["params"]["message"]));
                self.worker_message(session, &serde_json::from_str(&message).unwrap_or_default());
            }
            _ => {}
        }
    }

    fn worker_message(&mut self, session: &str, message: &Json) {
        let Some(worker) = self.workers.attached.get_mut(session) else { return };
        worker.is_awaited &= message.get("id").is_none();
        let (is_shared, params) = (worker.is_shared, &message["params"]);
        let shown = |value: &Json| match value["description"].as_str().or(value["value"].as_str()) {
            Some(text) => text.to_owned(),
            None => value["value"].to_string(),
        };
        let (kind, said, source) = match text(&message["method"]) {
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                let said = details.get("exception").map_or_else(|| text(&details["text"]).to_owned(), shown);
                (LogKind::Exception, said, details)
            }
            // The driver passes on the console of a service worker.
            "Runtime.consoleAPICalled" if is_shared && matches!(text(&params["type"]), "error" | "assert") => {
                let arguments: Vec<_> = params["args"].as_array().into_iter().flatten().map(shown).collect();
                (LogKind::Error, arguments.join(" "), &params["stackTrace"]["callFrames"][0])
            }
            _ => return,
        };
        let stack = scripts_in(&said).chain(place(source, "lineNumber", "columnNumber")).collect();
        let whose = if is_shared { "shared" } else { "service" };
        self.log(kind, format!("in a {whose} worker: {}", said.split("\n    at ").next().unwrap_or_default()), stack);
    }
}
