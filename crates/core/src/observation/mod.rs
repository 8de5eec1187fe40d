//! What was seen in a browser. The `probe` crate makes these, and the `judge` crate decides on them.

pub mod gesture;
pub mod layout;
pub mod origins;
pub mod snapshot;
pub mod survey;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::text::phrase::Matching;

/// The path of each script that a session has loaded, with the names of its functions that were seen not to run.
pub type Coverage = std::collections::BTreeMap<String, BTreeSet<String>>;

/// What a step wants to do with its target. It decides which elements can be meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// Click it, hover over it, drag it or scroll to it.
    Point,
    /// Enter text.
    Fill,
    /// Pick an option.
    Select,
    /// Check or uncheck it.
    Check,
    /// Give it files.
    Upload,
    /// Read the text in it.
    Read,
}

/// How well an element matches a target, the best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fit {
    /// A name of it is the target, to the letter.
    Exact,
    /// The same but for letter case, or for icons and marks around it.
    Loose,
    /// Its test id is the target.
    TestId,
    /// The target is a selector that matches it.
    Selector,
    /// Its `id` or `name` attribute is the target.
    Attribute,
    /// A name of it has the target in it, in whole words.
    Partial,
    /// It has no name, and its icon is called so.
    Icon,
    /// The target is a plain word that is also its tag.
    Tag,
}

/// What an element is to a user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ElementKind {
    /// A button, link, checkbox, tab or the like.
    Control,
    /// Something that takes text or a choice.
    Field,
    /// A box with text, which a script may have made clickable.
    Box,
    /// A heading or a paragraph.
    Prose,
}

/// An element that a target may mean.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    /// Names it within its frame.
    pub id: u32,
    /// Names its frame.
    #[serde(default)]
    pub frame: String,
    /// For messages: `button "Save"`.
    pub description: String,
    /// How well it matches.
    pub fit: Fit,
    /// What it is.
    pub kind: ElementKind,
    /// Why it does not show, if it does not.
    pub hidden: Option<String>,
    /// Whether the reason is its place or its size, so that no scrolling brings it into view.
    pub out_of_reach: bool,
    /// Whether something else would take a click on it. Worked out only among several.
    pub covered: bool,
    /// Where it leads, if it is a link.
    pub address: Option<String>,
    /// Whether it is a link to the page that is already open.
    pub leads_here: bool,
}

/// A field that takes text, and what stands around it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Field {
    /// Names it within its frame.
    pub id: u32,
    /// Names its frame.
    pub frame: String,
    /// For messages: `field "Name"`.
    pub description: String,
    /// Its text.
    pub value: String,
    /// The text in the box that it belongs to, such as its label and its chips.
    pub nearby: String,
    /// Its value and those of the fields that follow it closely, as the boxes of a code do.
    pub row: Vec<String>,
    /// Its `maxlength`.
    pub max_length: Option<usize>,
    /// Whether it is the hidden field of a code editor, whose text is `nearby`.
    pub is_editor: bool,
    /// Whether it has held another value since it was last read.
    pub has_changed: bool,
}

/// A combobox that is no `<select>`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chooser {
    /// Its choice, or its prompt.
    pub shown: String,
    /// Whether it is an empty field, or has neither a text nor a picture.
    pub is_empty: bool,
    /// Whether it says that its list is closed.
    pub is_closed: bool,
    /// The address and the text of its page, without the options of lists.
    pub page: String,
}

/// An option of a [`Chooser`].
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListOption {
    /// Its text.
    pub label: String,
    /// Whether the page marks it as chosen.
    pub is_selected: bool,
    /// The texts of the other options.
    pub others: Vec<String>,
}

/// The state of an element that a selector matches.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ElementState {
    /// For messages: `button "Save"`.
    pub description: String,
    /// Why a person could not see it, if they could not.
    pub hidden: Option<String>,
    /// Whether the only reason is that something lies over it.
    pub covered: bool,
    /// Whether it can be used.
    pub enabled: bool,
    /// Whether it is checked, if it is something that can be.
    pub checked: Option<bool>,
    /// Whether it has the focus.
    pub focused: bool,
    /// Whether it shows, and the last input has not changed it.
    pub old: bool,
    /// Its visible text, where that was asked for.
    pub text: String,
    /// The same text as it is read: a line for each box, and a space where words are drawn apart.
    pub lines: String,
    /// Its value, if it is a field and the text was asked for.
    pub value: Option<String>,
    /// Whether it is a field that the page or the browser refuses.
    pub invalid: bool,
    /// Whether it is in the window without scrolling, where that was asked for.
    #[serde(rename = "inView")]
    pub in_view: bool,
    /// The attribute or the computed style that was asked for, if it has it.
    pub property: Option<String>,
}

impl ElementState {
    /// Whether it is on the page for a person, even if something lies over it at the moment.
    pub fn shows(&self) -> bool {
        self.hidden.is_none() || self.covered
    }
}

/// What a selector matches, over all frames.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Matches {
    /// The elements, in the order of the document.
    pub elements: Vec<ElementState>,
    /// The places in scope where a match could be without being seen.
    pub blind_spots: Vec<String>,
    /// Whether a `within` selector matched nothing.
    pub scope_missing: bool,
}

/// Whether a text is visible.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct TextSighting {
    /// How many times a person could see it.
    pub visible: usize,
    /// Whether it has been visible since the last action, if only briefly.
    pub flashed: bool,
    /// Whether it showed there before the last input.
    pub old: bool,
    /// Why it cannot be seen where the page does have it.
    pub obstacle: Option<String>,
    /// The places in scope where it could be without being seen.
    #[serde(rename = "blindSpots")]
    pub blind_spots: Vec<String>,
}

/// Where a text begins on the screen, in CSS pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct TextPlace {
    /// The top of its first line.
    pub top: f64,
    /// The bottom of that line.
    pub bottom: f64,
    /// How far along the line it is. On a page that is read from the right, this grows to the left.
    pub along: f64,
}

/// What is on a screen, as far as the screen rules care.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Screen {
    /// Whether it shows any text, control or picture, other than a loading indicator.
    pub has_content: bool,
    /// The loading indicators in view that no step has asked for.
    pub spinners: Vec<String>,
    /// The addresses of visible images that did not load.
    pub broken_images: Vec<String>,
    /// The text of a dev server's error overlay.
    pub overlay: Option<String>,
    /// Whether it asks for a password in order to sign in.
    pub has_login_form: bool,
}

/// What a flow has run and been refused, for the commands that build on its run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Trace {
    /// The numbers that the probes in its browser reported.
    #[serde(skip)]
    pub fired: BTreeSet<u64>,
    /// The 4xx statuses with which the app turned down what the flow asked of it.
    #[serde(skip)]
    pub refusals: BTreeSet<u16>,
    /// The first of its writes that a server has accepted, or may have, as a message names it.
    #[serde(skip)]
    pub accepted_write: Option<String>,
    /// The error or the request that failed it whatever its steps found, as a message names it.
    #[serde(skip)]
    pub final_failure: Option<String>,
}

/// What set a request off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    /// The loading of a page.
    #[default]
    Load,
    /// A click, a key or another input.
    Input,
}

/// The kind of resource that a request is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    /// The page in a tab.
    Page,
    /// The page in a frame.
    Frame,
    /// `fetch` or `XMLHttpRequest`.
    #[default]
    Data,
    /// A script or a style sheet.
    Code,
    /// An image or a font.
    Picture,
    /// An event stream, a socket or a message on it, audio or video.
    Stream,
    /// Anything else.
    Other,
}

/// A request of the page. Its headers are not kept.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Request {
    /// The step during or after which it began, from 1.
    pub step: usize,
    /// In upper case.
    pub method: String,
    /// The address.
    pub url: String,
    /// What it is for.
    pub resource: Resource,
    /// The answer's status, once there is one.
    pub status: Option<u16>,
    /// The network error, if there was one.
    pub failure: Option<String>,
    /// Whether it came from a timer that repeats or is long, or from a stream's message.
    pub background: bool,
    /// Whether the answer says no in its body, whatever its status.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_refused_in_body: bool,
    /// The number of the routing rule that answered it in place of the server, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mock: Option<usize>,
    /// What it sent, where a step asks for that.
    #[serde(skip)]
    pub body: Option<String>,
    /// Whether the page has looked at the answer. Known only for the writes of inputs.
    #[serde(skip)]
    pub is_answer_read: bool,
    /// What set it off.
    #[serde(skip)]
    pub trigger: Trigger,
    /// The [`Activity::clock`] at its start.
    #[serde(skip)]
    pub began: u64,
    /// The [`Activity::clock`] at its answer or failure.
    #[serde(skip)]
    pub answered: Option<u64>,
}

impl Request {
    /// Whether its method is one that changes data.
    pub fn is_write(&self) -> bool {
        !matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS")
    }

    /// The address without its query.
    pub fn endpoint(&self) -> &str {
        self.url.split(['?', '#']).next().unwrap_or_default()
    }
}

/// Where a console entry comes from, and how grave it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogKind {
    /// An uncaught exception or an unhandled rejection.
    Exception,
    /// `console.error`, or a failed `console.assert`.
    Error,
    /// `console.warn`.
    Warn,
    /// Any other call of the console.
    Log,
    /// A complaint of the browser itself, such as a resource that did not load.
    Browser,
}

/// A line of the console.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LogEntry {
    /// The step during or after which it came, from 1.
    pub step: usize,
    /// Its source and gravity.
    pub kind: LogKind,
    /// The message.
    pub text: String,
    /// The scripts on its stack, innermost first, each as `URL:LINE:COLUMN`.
    pub stack: Vec<String>,
    /// The [`Activity::clock`] when it came.
    #[serde(skip)]
    pub at: u64,
}

/// An alert that was visible, even if it has gone again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Alert {
    /// Its text.
    pub text: String,
    /// Whether its class or attributes mark it as an error.
    pub marked: bool,
    /// Whether they mark it as a success.
    pub success: bool,
    /// Whether it is only a status line or a toast, which often has harmless things to say about errors.
    pub polite: bool,
    /// Whether a check has asked about this very element.
    pub asked: bool,
    /// Whether the page was waiting for an answer when it showed.
    pub is_loading: bool,
    /// The activity's clock when it showed.
    pub at: u64,
    /// The step during or after which it showed, from 1.
    pub step: usize,
}

/// Text that became visible, and may have gone again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Flash {
    /// The text.
    pub text: String,
    /// The same as it is read: a line for each box, and a space where words are drawn apart.
    pub lines: String,
    /// Whether its colour or its markup is that of an error.
    pub marked: bool,
    /// Whether it was on the page before any write of its input was answered, even if it was drawn only later.
    pub is_ahead: bool,
    /// The [`Activity::clock`] when it showed.
    pub at: u64,
    /// The step during or after which it showed, from 1.
    pub step: usize,
}

impl Flash {
    /// Whether it says `phrase`.
    pub fn says(&self, phrase: &str, matching: Matching) -> bool {
        matching.finds(&self.lines, phrase) || matching.finds(&self.text, phrase)
    }
}

/// Text that showed ahead of the answer to a write, and that the answer took away.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Withdrawal {
    /// The text, as in [`Flash::lines`].
    pub lines: String,
    /// What its element has in its place.
    pub left: String,
    /// The method and the address of the request that was answered.
    pub request: String,
    /// The [`Activity::clock`] when it went.
    pub at: u64,
}

/// A native `alert`, `confirm` or `prompt`, or the browser's question about leaving a page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or [`Dialog::LEAVE_PROMPT`].
    pub kind: String,
    /// Its text.
    pub message: String,
    /// Whether a step said how to answer it.
    pub planned: bool,
    /// The step during or after which it opened, from 1.
    pub step: usize,
}

impl Dialog {
    /// The kind of the browser's question about leaving a page.
    pub const LEAVE_PROMPT: &str = "beforeunload";

    /// Whether it is that question.
    pub fn is_leave_prompt(&self) -> bool {
        self.kind == Self::LEAVE_PROMPT
    }
}

/// All that a flow's tabs and frames have done so far.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Activity {
    /// Counts events, so that any two can be put in order.
    pub clock: u64,
    /// In the order of their start.
    pub requests: Vec<Request>,
    /// The console.
    pub log: Vec<LogEntry>,
    /// The alerts.
    pub alerts: Vec<Alert>,
    /// The latest texts that appeared.
    pub flashes: Vec<Flash>,
    /// The texts that answers took away.
    pub withdrawals: Vec<Withdrawal>,
    /// The origins that the page has shown to be the app's: its dev server, and those that it sends credentials to.
    pub backends: Vec<String>,
    /// The native dialogs.
    pub dialogs: Vec<Dialog>,
    /// How many requests each routing rule has answered, by its number.
    pub mock_uses: Vec<usize>,
    /// How many lines, and requests that went well, were dropped to keep within the limits.
    pub dropped: usize,
    /// How many of the dropped may have been errors. If any, "no errors" cannot be claimed.
    pub dropped_errors: usize,
}

impl Activity {
    /// Whether `url` belongs to an app that is known to be at `app_origins`.
    pub fn is_own(&self, app_origins: &[String], url: &str) -> bool {
        let as_http = url.strip_prefix("ws").map(|rest| format!("http{rest}"));
        origins::is_same_site(app_origins, url) || origins::is_within(&self.backends, as_http.as_deref().unwrap_or(url))
    }

    /// The latest page that a tab asked for after the clock stood at `since`.
    pub fn latest_page(&self, since: u64) -> Option<&Request> {
        self.requests.iter().rfind(|request| request.resource == Resource::Page && request.began > since)
    }

    /// The status of that page, once it has one.
    pub fn page_status(&self, since: u64) -> Option<u16> {
        self.latest_page(since)?.status
    }

    /// The texts that appeared after the clock stood at `since`.
    pub fn flashes_after(&self, since: u64) -> impl DoubleEndedIterator<Item = &Flash> {
        self.flashes.iter().filter(move |flash| flash.at > since)
    }
}

/// A message that a mailbox has caught.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Letter {
    /// What the mailbox calls it.
    pub id: String,
    /// The sender's address.
    pub from: String,
    /// Every address that it went to, copies included.
    pub to: Vec<String>,
    /// Its subject.
    pub subject: String,
    /// Its plain text, or the text of its HTML.
    pub text: String,
    /// Its HTML, if it has any.
    pub html: String,
}
