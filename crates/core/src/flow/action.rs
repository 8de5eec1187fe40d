//! What a step can do.

use std::time::Duration;

use super::{Mail, ReadBack};
use crate::flow::template::Template;
use crate::input::Span;
use crate::text::duration;

/// What a person would call a control, a test id, or a CSS selector.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Target {
    /// The name, test id or selector.
    pub name: Template,
    /// A selector for the part of the page to look in.
    pub within: Option<Template>,
}

/// A mouse button.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Button {
    /// The main button.
    Left,
    /// The wheel.
    Middle,
    /// The button for the context menu.
    Right,
}

/// Where a `scroll` step goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScrollTo {
    /// Until the target is in view.
    Target,
    /// To the start.
    Top,
    /// To the end.
    Bottom,
    /// Down by so many pixels; up if negative.
    By(i32),
}

/// The size of a window in CSS pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct Viewport {
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
}

impl Viewport {
    /// What [`Viewport::parse`] takes, for messages.
    #[doc(hidden)]
    pub const WANTED: &str = "WIDTHxHEIGHT between 100 and 8000 pixels, as in 1280x720";

    /// Reads `1280x720`.
    pub fn parse(text: &str) -> Option<Self> {
        let (width, height) = text.split_once(['x', 'X', '×'])?;
        let side = |text: &str| text.trim().parse().ok().filter(|pixels| (100..=8000).contains(pixels));
        Some(Self { width: side(width)?, height: side(height)? })
    }
}

impl Default for Viewport {
    fn default() -> Self {
        Self { width: 1280, height: 720 }
    }
}

/// Something that only a judge can tell from the screen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Question {
    /// What the step is about.
    pub description: Option<Template>,
    /// What must be true.
    pub criteria: Vec<Template>,
    /// A selector for the part of the page that the judge is shown.
    pub within: Option<Template>,
    /// Whether a "no" fails the flow, or is only a note.
    pub critical: bool,
}

/// What a step does. Fields have the names and meanings of the manifest's keys; see the flow reference.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the fields repeat the manifest's keys")]
pub enum Action {
    /// Goes to an address.
    Open { url: Template },
    /// Loads the current address anew.
    Reload,
    /// Clicks a control `count` times.
    Click { target: Target, button: Button, count: usize },
    /// Moves the pointer onto a control.
    Hover { target: Target },
    /// Replaces the text of a field.
    Fill { target: Target, value: Template },
    /// Types key by key, into the target or wherever the focus is.
    Type { target: Option<Target>, value: Template },
    /// Presses a key or a chord.
    Press { target: Option<Target>, key: Template },
    /// Picks options of a list.
    Select { target: Target, options: Vec<Template> },
    /// Sets a checkbox, a radio button or a switch.
    Check { target: Target, checked: bool },
    /// Hands files to a file input, or to the chooser that the target opens.
    Upload { target: Target, files: Vec<Template> },
    /// Drags one element onto another.
    Drag { target: Target, to: Target },
    /// Scrolls the page or a part of it.
    Scroll { target: Option<Target>, to: ScrollTo },
    /// Lets time pass.
    Wait { duration: Duration },
    /// Resizes the window.
    Viewport { size: Viewport },
    /// Answers a native dialog.
    Dialog { accept: bool, value: Option<Template>, expected: Option<Template> },
    /// Keeps the file that the target, or else the last action, downloads.
    Download { target: Option<Target>, filename: Option<Template>, contains: Option<Template> },
    /// Switches to another tab, after closing the current one if `close` is set.
    Tab { to: Option<Template>, close: bool },
    /// Runs a script in the page.
    Eval { js: Template, expected: Option<Template> },
    /// Checks the address.
    AssertUrl { expected: Template },
    /// Checks that a text is visible, in the target if there is one.
    AssertText { expected: Template, target: Option<Target> },
    /// Checks an [`Expectation`](crate::flow::expectation::Expectation) of a selector.
    Assert { selector: Template, expect: Template, within: Option<Template> },
    /// Keeps and inspects a picture of the full page.
    Screenshot { filename: Option<Template> },
    /// Compares the screen with an approved picture. `threshold` is the share of pixels that may differ.
    AssertScreenshot { filename: Template, mask: Vec<Template>, threshold: f64 },
    /// Reads the data behind the screen, and checks it.
    ReadBack(Box<ReadBack>),
    /// Waits for a mail, and follows its links or reads its code.
    Mail(Box<Mail>),
    /// Asks a judge about the screen.
    LlmCheck(Question),
    /// Waits until a judge sees each checkpoint.
    LlmWait(Question),
}

impl Action {
    /// The name in a manifest.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Open { .. } => "open",
            Self::Reload => "reload",
            Self::Click { .. } => "click",
            Self::Hover { .. } => "hover",
            Self::Fill { .. } => "fill",
            Self::Type { .. } => "type",
            Self::Press { .. } => "press",
            Self::Select { .. } => "select",
            Self::Check { checked: true, .. } => "check",
            Self::Check { checked: false, .. } => "uncheck",
            Self::Upload { .. } => "upload",
            Self::Drag { .. } => "drag",
            Self::Scroll { .. } => "scroll",
            Self::Wait { .. } => "wait",
            Self::Viewport { .. } => "viewport",
            Self::Dialog { .. } => "dialog",
            Self::Download { .. } => "download",
            Self::Tab { .. } => "tab",
            Self::Eval { .. } => "eval",
            Self::AssertUrl { .. } => "assert_url",
            Self::AssertText { .. } => "assert_text",
            Self::Assert { .. } => "assert",
            Self::Screenshot { .. } => "screenshot",
            Self::AssertScreenshot { .. } => "assert_screenshot",
            Self::ReadBack(_) => "read_back",
            Self::Mail(_) => "mail",
            Self::LlmCheck(_) => "llm-check",
            Self::LlmWait(_) => "llm-wait",
        }
    }

    /// The control that it works on.
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Click { target, .. }
            | Self::Hover { target }
            | Self::Fill { target, .. }
            | Self::Select { target, .. }
            | Self::Check { target, .. }
            | Self::Upload { target, .. }
            | Self::Drag { target, .. } => Some(target),
            Self::Type { target, .. }
            | Self::Press { target, .. }
            | Self::Scroll { target, .. }
            | Self::Download { target, .. }
            | Self::AssertText { target, .. } => target.as_ref(),
            _ => None,
        }
    }

    /// The value that says most about the step. Never one that is typed, since that may be a secret.
    fn subject(&self) -> Option<&Template> {
        match self {
            Self::Open { url } => Some(url),
            Self::Press { key, .. } => Some(key),
            Self::AssertUrl { expected } | Self::AssertText { expected, .. } => Some(expected),
            Self::Assert { selector, .. } => Some(selector),
            Self::Screenshot { filename } => filename.as_ref(),
            Self::AssertScreenshot { filename, .. } => Some(filename),
            Self::Tab { to, .. } => to.as_ref(),
            Self::Mail(mail) => Some(&mail.to),
            Self::LlmCheck(question) | Self::LlmWait(question) => {
                question.description.as_ref().or(question.criteria.first())
            }
            _ => self.target().map(|target| &target.name),
        }
    }

    /// The place that a failure of this action points at.
    pub(super) fn span(&self) -> Option<&Span> {
        self.subject().map(Template::span)
    }

    /// A short description, with the run's variables unexpanded: `click "Save"`.
    pub fn title(&self) -> String {
        match (self, self.subject()) {
            (Self::Wait { duration }, _) => format!("wait {}", duration::display(*duration)),
            (Self::Assert { selector, expect, .. }, _) => {
                format!("assert \"{}\" {}", selector.unbound(), expect.unbound())
            }
            (_, Some(subject)) => format!("{} \"{}\"", self.name(), subject.unbound()),
            (_, None) => self.name().to_owned(),
        }
    }

    /// Whether it acts on the page as a user would, as opposed to opening, waiting or checking.
    pub fn is_input(&self) -> bool {
        self.may_write()
            || matches!(self, Self::Hover { .. } | Self::Fill { .. } | Self::Scroll { .. } | Self::Viewport { .. })
    }

    /// Whether it may have changed data even if no request was seen, so that it must never be repeated.
    pub fn may_write(&self) -> bool {
        matches!(
            self,
            Self::Click { .. }
                | Self::Type { .. }
                | Self::Press { .. }
                | Self::Select { .. }
                | Self::Check { .. }
                | Self::Upload { .. }
                | Self::Drag { .. }
                | Self::Download { target: Some(_), .. }
                | Self::Eval { .. }
        )
    }

    /// Whether it ends the session, which would sign out the flows that share it.
    pub fn signs_out(&self) -> bool {
        let (Self::Click { .. } | Self::Open { .. }, Some(subject)) = (self, self.subject()) else { return false };
        crate::text::sign_out::is_named_in(&subject.unbound())
    }
}
