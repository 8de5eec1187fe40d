//! Turns the driver's events for one context into its tabs, its frames and its [`Activity`].

mod console;
mod devtools;
mod network;
mod probes;
mod workers;

use std::collections::{HashMap, VecDeque};

use serde_json::Value as Json;
use uiproof_core::observation::{Activity, Dialog, Flash};

pub(crate) use probes::FIRED_PREFIX;
pub(crate) use workers::Worker;

use crate::driver::connection::text;
use crate::session::RouteRule;

const MAX_DIALOGS: usize = 200;

/// How to answer a native dialog.
#[derive(Debug, Clone, Default)]
pub struct DialogAnswer {
    /// Whether to press OK.
    pub accept: bool,
    /// The text for a prompt.
    pub value: Option<String>,
    /// Whether it may answer the browser's question about leaving a page.
    pub fits_leave_prompt: bool,
}

/// What to tell a dialog or a request that waits for us.
pub(crate) enum Response {
    Accept {
        dialog: String,
        prompt_text: Option<String>,
    },
    Dismiss {
        dialog: String,
    },
    /// Without a rule, the request goes on to its server.
    Route {
        route: String,
        rule: Option<RouteRule>,
    },
}

pub(crate) struct Tab {
    pub context: String,
    pub page: String,
    pub main_frame: String,
    pub crashed: bool,
    /// A DevTools session of our own, once one was needed.
    pub devtools: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Frame {
    pub id: String,
    pub parent: Option<String>,
    /// Empty until its first document has arrived.
    pub url: String,
}

#[derive(Default)]
pub(crate) struct Journal {
    pub activity: Activity,
    /// The step that events are put down to.
    pub step: usize,
    pub own_origins: Vec<String>,
    /// The object that records the context's trace.
    pub tracing: String,
    /// The context of the window that steps act on.
    pub context: String,
    pub routes: Vec<RouteRule>,
    pub keeps_bodies: bool,
    /// In a replay: what decides on each request, and the script that each window gets.
    pub request_rule: Option<std::sync::Arc<dyn crate::session::RequestRule>>,
    pub replay_script: Option<String>,
    /// The requests that are held for ever, each as its method and its address.
    pub held: std::collections::BTreeSet<String>,
    /// How often a tab has gone to another address, or to another entry of its history.
    pub navigations: usize,
    /// About how many elements the largest page has had, or 0 if none was large.
    pub most_elements: u64,
    /// The open tabs of all windows, in the order of their opening.
    pub tabs: Vec<Tab>,
    pub frames: Vec<Frame>,
    pub dialog_answers: VecDeque<DialogAnswer>,
    /// What a person has done, once that is recorded. Dialogs are then theirs to answer.
    pub gestures: Option<Vec<uiproof_core::observation::gesture::RecordedGesture>>,
    /// The name and the artifact of each download that no step has taken yet.
    pub downloads: VecDeque<(String, String)>,
    /// The input of the latest file chooser.
    pub file_chooser: Option<String>,
    pub workers: workers::Workers,
    pub probes: probes::Probes,
    /// Dialogs, between their creation and their event.
    new_dialogs: HashMap<String, Json>,
    network: network::Network,
    console: console::Budget,
    devtools: devtools::DevTools,
}

impl Journal {
    pub fn apply(&mut self, object: &str, method: &str, params: &Json) -> Option<Response> {
        if self.is_from_devtools(object, params) {
            return None;
        }
        self.activity.clock += 1;
        let guid = |name: &str| text(&params[name]["guid"]).to_owned();
        match method {
            "__create__" if params["type"] == "Route" => {
                let rule = self.route_request(text(&params["initializer"]["request"]["guid"]));
                return Some(Response::Route { route: text(&params["guid"]).to_owned(), rule });
            }
            "__create__" => self.create(object, text(&params["type"]), text(&params["guid"]), &params["initializer"]),
            "navigated" if params.get("error").is_none() => {
                text(&params["url"]).clone_into(&mut self.frames.iter_mut().find(|frame| frame.id == object)?.url);
                let is_of_tab = self.own_tabs().any(|tab| tab.main_frame == object);
                self.navigations += usize::from(is_of_tab);
                if params.get("newDocument").is_some() {
                    self.abandon_requests_of(object);
                }
            }
            "frameDetached" => {
                let detached = guid("frame");
                self.frames.retain(|frame| frame.id != detached);
                self.abandon_requests_of(&detached);
            }
            "close" => {
                let closed = self.tabs.remove(self.tabs.iter().position(|tab| tab.page == object)?);
                self.abandon_requests_of(&closed.main_frame);
            }
            "crash" => self.tabs.iter_mut().find(|tab| tab.page == object)?.crashed = true,
            "console" => self.console_message(params, self.context.is_empty() || object == self.context),
            "pageError" => self.page_error(params),
            "requestFinished" => self.request_ended(&guid("request"), None),
            "requestFailed" => self.request_ended(&guid("request"), Some(text(&params["failureText"]))),
            "download" => self.downloads.push_back((text(&params["suggestedFilename"]).to_owned(), guid("artifact"))),
            "fileChooser" => self.file_chooser = Some(guid("element")),
            "serviceWorker" => self.workers.are_in_use = true,
            "event" => self.devtools_event(params),
            "dialog" => return self.answer_dialog(guid("dialog")),
            _ => {}
        }
        None
    }

    fn create(&mut self, parent: &str, kind: &str, id: &str, fields: &Json) {
        match kind {
            "Page" => {
                let main_frame = text(&fields["mainFrame"]["guid"]).to_owned();
                self.tabs.push(Tab {
                    context: parent.to_owned(),
                    page: id.to_owned(),
                    main_frame,
                    crashed: false,
                    devtools: None,
                });
            }
            "Frame" => {
                let parent = fields["parentFrame"]["guid"].as_str().map(str::to_owned);
                self.frames.push(Frame { id: id.to_owned(), parent, url: text(&fields["url"]).to_owned() });
            }
            "Request" => self.request_began(id, fields),
            "Response" => self.request_answered(id, fields),
            "Dialog" => drop(self.new_dialogs.insert(id.to_owned(), fields.clone())),
            _ => {}
        }
    }

    /// A dialog that no step plans for is cancelled, so that nothing is confirmed unasked.
    fn answer_dialog(&mut self, object: String) -> Option<Response> {
        let fields = self.new_dialogs.remove(&object)?;
        let (kind, message) = (text(&fields["type"]), text(&fields["message"]).to_owned());
        if kind == Dialog::LEAVE_PROMPT && !self.dialog_answers.front().is_some_and(|answer| answer.fits_leave_prompt) {
            return Some(Response::Accept { dialog: object, prompt_text: None });
        }
        if self.gestures.is_some() {
            return None;
        }
        Some(match self.dialog_opened(kind, message) {
            Some(DialogAnswer { accept: true, value, .. }) => {
                let value = value.unwrap_or_else(|| text(&fields["defaultValue"]).to_owned());
                Response::Accept { dialog: object, prompt_text: Some(value) }
            }
            _ => Response::Dismiss { dialog: object },
        })
    }

    /// Notes a dialog, and gives the answer that was planned for it.
    fn dialog_opened(&mut self, kind: &str, message: String) -> Option<DialogAnswer> {
        let planned = self.dialog_answers.pop_front();
        if self.activity.dialogs.len() < MAX_DIALOGS {
            self.flash(Flash { text: message.clone(), lines: message.clone(), ..Flash::default() });
            self.activity.dialogs.push(Dialog {
                kind: kind.to_owned(),
                message,
                planned: planned.is_some(),
                step: self.step,
            });
        }
        planned
    }

    /// The open tabs of the current window.
    pub fn own_tabs(&self) -> impl Iterator<Item = &Tab> {
        self.tabs.iter().filter(|tab| tab.context == self.context)
    }

    pub fn is_own(&self, url: &str) -> bool {
        self.activity.is_own(&self.own_origins, url)
    }

    pub fn frame(&self, id: &str) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.id == id)
    }

    /// `top` and all the frames in it, outermost first.
    pub fn frames_in(&self, top: &str) -> Vec<Frame> {
        let mut inside: Vec<Frame> = self.frame(top).cloned().into_iter().collect();
        for frame in &self.frames {
            if inside.iter().any(|outer| frame.parent.as_ref() == Some(&outer.id)) {
                inside.push(frame.clone());
            }
        }
        inside
    }
}
