//! Console messages, page errors, and the reports of our page scripts.

use serde::Deserialize;
use serde_json::Value as Json;
use uiproof_core::observation::gesture::{Gesture, RecordedGesture};
use uiproof_core::observation::{Alert, Flash, LogEntry, LogKind, Trigger, Withdrawal};

use super::Journal;
use crate::driver::connection::text;

/// Starts the console messages of `native.js`.
const REPORT_PREFIX: &str = "\u{1}uiproof";

/// Firefox reports these as errors of the page, where Chromium keeps its own complaints apart.
const FIREFOX_COMPLAINTS: [&str; 4] =
    ["Cross-Origin Request Blocked:", "Content-Security-Policy:", "downloadable font:", "Cookie “"];

/// Errors have an allowance of their own, so that a flood of chatter cannot push one out.
const MAX_ENTRIES: usize = 2000;
const MAX_BYTES: usize = 2 << 20;
const MAX_FLASHES: usize = 500;
/// Each key that is typed is one.
const MAX_GESTURES: usize = 50_000;
const MAX_ALERTS: usize = 500;

#[derive(Default)]
pub(super) struct Budget {
    /// The entries and bytes kept so far: of chatter, and of errors.
    used: [(usize, usize); 2],
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Report {
    Request {
        id: u64,
        method: String,
        url: String,
        background: bool,
        trigger: Trigger,
    },
    #[serde(rename = "writeOfApp")]
    WriteOfApp {
        url: String,
    },
    #[serde(rename = "sharedWorker")]
    SharedWorker {
        url: String,
    },
    Polls {
        ids: Vec<u64>,
    },
    #[serde(rename = "socketOpened")]
    SocketOpened {
        id: u64,
        refused: bool,
    },
    #[serde(rename = "answerRead")]
    AnswerRead {
        id: u64,
    },
    Refused {
        id: u64,
    },
    Gesture(Box<Gesture>),
    Size {
        elements: u64,
    },
    Flash(Flash),
    Withdrawn(Withdrawal),
    Alert(Alert),
    /// These two come from the main process of a desktop app.
    Error {
        text: String,
    },
    Dialog {
        kind: String,
        message: String,
    },
}

impl Journal {
    pub(super) fn console_message(&mut self, params: &Json, is_of_current_window: bool) {
        let message = text(&params["text"]);
        if let Some(number) = message.strip_prefix(super::FIRED_PREFIX).and_then(|number| number.parse().ok()) {
            self.probes.fired.insert(number);
            return;
        }
        if let Some(report) = message.strip_prefix(REPORT_PREFIX).and_then(|json| serde_json::from_str(json).ok()) {
            if let Report::Gesture(gesture) = report {
                return self.note_gesture(*gesture, text(&params["page"]["guid"]));
            }
            // What shows in one user's window proves nothing about another's.
            if is_of_current_window || !matches!(report, Report::Flash(_)) {
                self.page_report(report);
            }
            return;
        }
        // The browser's own complaints, such as "Failed to load resource", come without arguments.
        let is_call = params["args"].as_array().is_some_and(|args| !args.is_empty()) || message.is_empty();
        let kind = match text(&params["type"]) {
            _ if !is_call => LogKind::Browser,
            "error" | "assert" => LogKind::Error,
            "warning" => LogKind::Warn,
            _ => LogKind::Log,
        };
        let stack = place(&params["location"], "lineNumber", "columnNumber").into_iter().chain(scripts_in(message));
        self.log(kind, without_bare_format(message).to_owned(), stack.collect());
    }

    pub(super) fn page_error(&mut self, params: &Json) {
        let error = &params["error"]["error"];
        let message = match (text(&error["name"]), text(&error["message"])) {
            ("", "") => params["error"]["value"].to_string(),
            ("", message) => message.to_owned(),
            (name, message) => format!("{name}: {message}"),
        };
        let mut stack: Vec<_> = scripts_in(text(&error["stack"])).collect();
        if stack.is_empty() {
            stack.extend(place(&params["location"], "line", "column"));
        }
        let is_complaint = FIREFOX_COMPLAINTS.iter().any(|start| message.starts_with(start));
        self.log(if is_complaint { LogKind::Browser } else { LogKind::Exception }, message, stack);
    }

    /// Takes a call of the console in a desktop app's main process, as Node's inspector reports it.
    pub fn main_process_logged(&mut self, params: &Json) {
        self.activity.clock += 1;
        let shown = |argument: &Json| match (&argument["value"], argument["description"].as_str()) {
            (Json::String(text), _) => text.clone(),
            (value, description) => description.map_or_else(|| value.to_string(), str::to_owned),
        };
        let message = params["args"].as_array().into_iter().flatten().map(shown).collect::<Vec<_>>().join(" ");
        match message.strip_prefix(REPORT_PREFIX).and_then(|json| serde_json::from_str(json).ok()) {
            Some(report) => self.page_report(report),
            // Node prints its own warnings through `console.error`.
            None if text(&params["type"]) == "error" && !message.starts_with('(') => {
                self.log(LogKind::Error, format!("in the main process: {message}"), Vec::new())
            }
            None => self.log(LogKind::Log, message, Vec::new()),
        }
    }

    /// Takes the console messages and errors that a page had before we listened, unless they have come already.
    pub fn catch_up(&mut self, messages: &Json, errors: &Json) {
        let heard = self.activity.log.len();
        let is_report = |message: &&Json| text(&message["text"]).starts_with(REPORT_PREFIX);
        messages
            .as_array()
            .into_iter()
            .flatten()
            .filter(|message| !is_report(message))
            .for_each(|message| self.console_message(message, true));
        errors.as_array().into_iter().flatten().for_each(|error| self.page_error(&serde_json::json!({"error": error})));
        let mut missed = self.activity.log.split_off(heard);
        missed.retain(|entry| {
            !self.activity.log.iter().any(|known| known.kind == entry.kind && known.text == entry.text)
        });
        self.activity.log.append(&mut missed);
    }

    pub fn log(&mut self, kind: LogKind, text: String, stack: Vec<String>) {
        let is_error = matches!(kind, LogKind::Exception | LogKind::Error);
        let (entries, bytes) = &mut self.console.used[usize::from(is_error)];
        // An entry is kept whole or not at all, since a cut secret could not be redacted. The first always fits.
        if *entries == MAX_ENTRIES || *bytes > MAX_BYTES {
            let is_repeat = self
                .activity
                .log
                .last()
                .is_some_and(|last| last.kind == kind && last.text == text && last.step == self.step);
            self.activity.dropped += 1;
            self.activity.dropped_errors += usize::from(is_error && !is_repeat);
            return;
        }
        (*entries, *bytes) = (*entries + 1, *bytes + text.len());
        self.activity.log.push(LogEntry { step: self.step, kind, text, stack, at: self.activity.clock });
    }

    fn note_gesture(&mut self, gesture: Gesture, page: &str) {
        let (tab, at) = (self.own_tabs().position(|tab| tab.page == page).unwrap_or(0), self.activity.clock);
        if let Some(gestures) = self.gestures.as_mut().filter(|gestures| gestures.len() < MAX_GESTURES) {
            gestures.push(RecordedGesture { gesture, tab, at });
        }
    }

    fn page_report(&mut self, report: Report) {
        match report {
            Report::Request { id, method, url, background, trigger } => {
                self.request_explained(id, (method, url), background, trigger)
            }
            Report::WriteOfApp { url } => self.app_wrote(url),
            Report::Error { text } => self.log(LogKind::Exception, format!("in the main process: {text}"), Vec::new()),
            Report::Dialog { kind, message } => drop(self.dialog_opened(&kind, message)),
            Report::SharedWorker { url } => {
                self.workers.are_in_use = true;
                self.shared_worker_began(url);
            }
            Report::Polls { ids } => self.requests_were_polls(&ids),
            Report::SocketOpened { id, refused } => self.socket_opened(id, refused),
            Report::AnswerRead { id } => self.answer_was_read(id),
            Report::Refused { id } => self.refused_in_body(id),
            Report::Gesture(_) => {}
            Report::Size { elements } => self.most_elements = self.most_elements.max(elements),
            Report::Flash(flash) => self.flash(flash),
            Report::Withdrawn(gone) if self.activity.withdrawals.len() < MAX_FLASHES => {
                self.activity.withdrawals.push(Withdrawal { at: self.activity.clock, ..gone });
            }
            Report::Withdrawn(_) => self.activity.dropped += 1,
            Report::Alert(alert) if self.activity.alerts.len() < MAX_ALERTS || !alert.polite => {
                if self.activity.alerts.len() < 2 * MAX_ALERTS {
                    self.activity.alerts.push(Alert { at: self.activity.clock, step: self.step, ..alert });
                } else {
                    self.activity.dropped_errors += 1;
                }
            }
            Report::Alert(_) => self.activity.dropped += 1,
        }
    }

    pub(super) fn flash(&mut self, flash: Flash) {
        if self.activity.flashes.len() == MAX_FLASHES {
            self.activity.flashes.drain(..MAX_FLASHES / 2);
        }
        self.activity.flashes.push(Flash { at: self.activity.clock, step: self.step, ..flash });
    }
}

/// React logs an error with a format that has no words. The driver puts that before the arguments, where it says nothing.
fn without_bare_format(message: &str) -> &str {
    let is_bare = |format: &str| format.split_whitespace().all(|part| matches!(part, "%s" | "%o"));
    message.split_once("%s\n ").filter(|(format, _)| is_bare(format)).map_or(message, |(_, arguments)| arguments)
}

/// The driver counts lines and columns from 0.
pub(super) fn place(location: &Json, line: &str, column: &str) -> Option<String> {
    let from_one = |key: &str| location[key].as_u64().unwrap_or(0) + 1;
    let url = text(&location["url"]);
    url.contains("://").then(|| format!("{url}:{}:{}", from_one(line), from_one(column)))
}

/// The `URL:LINE:COLUMN` of each frame of a stack trace.
pub(super) fn scripts_in(stack: &str) -> impl Iterator<Item = String> {
    let frames = stack.lines().filter_map(|line| line.trim_start().strip_prefix("at "));
    let places = frames.filter_map(|frame| frame.split([' ', '(', ')', ',']).find(|word| word.contains("://")));
    places.take(20).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn say(journal: &mut Journal, kind: &str, text: &str) {
        journal.apply("context", "console", &json!({"type": kind, "text": text, "args": [{}], "location": {}}));
    }

    #[test]
    fn chatter_cannot_push_an_error_out_and_lost_errors_are_counted() {
        let mut journal = Journal::default();
        (0..MAX_ENTRIES + 5).for_each(|n| say(&mut journal, "log", &n.to_string()));
        say(&mut journal, "error", "the one that matters");
        assert_eq!(journal.activity.log.last().unwrap().text, "the one that matters");
        assert_eq!((journal.activity.dropped, journal.activity.dropped_errors), (5, 0));
        (0..MAX_ENTRIES).for_each(|n| say(&mut journal, "error", &n.to_string()));
        assert_eq!(journal.activity.dropped_errors, 1);
    }

    #[test]
    fn a_format_without_words_is_left_out() {
        let mut journal = Journal::default();
        say(&mut journal, "error", "%o\n\n%s\n\n%s\n TypeError: no cart The above error occurred in <Cart>");
        say(&mut journal, "error", "%s is not a tag blink");
        let texts: Vec<_> = journal.activity.log.iter().map(|entry| entry.text.as_str()).collect();
        assert_eq!(texts, ["TypeError: no cart The above error occurred in <Cart>", "%s is not a tag blink"]);
    }

    #[test]
    fn a_stack_gives_its_scripts() {
        let stack = "Error: see http://doc.test\n    at f (http://a.test/x.js:1:2)\n    at <anonymous>:3:4\n    at http://b.test/y.js:5:6";
        assert_eq!(scripts_in(stack).collect::<Vec<_>>(), ["http://a.test/x.js:1:2", "http://b.test/y.js:5:6"]);
    }
}
