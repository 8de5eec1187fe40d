//! What a step can do. Each entry of `actions!` is the whole definition of an action.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::inspection::{self, ACCESSIBILITY_KEYS, AuditRequest, LAYOUT_KEYS};
use super::keys::JUDGED_PART;
use super::operands::{self, expectation, question, scroll_to, viewport};
use super::properties::ActionKind::{Answer, Gesture, History, Look, Open, Setup, Wait, Window, Write};
use super::properties::Properties;
use super::template::Template;
use super::texts::Texts;
use super::{Button, Mail, Mock, Position, Question, ReadBack, RequestCheck, ScrollTo, StorageCheck, Target, Viewport};
use super::{mail, mock, read_back, request_check, storage_check};
use crate::input::{Key, Kind, Shape, fold};
use crate::observation::Purpose;
use crate::text::quoting::Dialect;

/// How an action is written in a manifest.
pub(super) struct Syntax {
    pub name: &'static str,
    pub keys: Shape,
    /// Gets the step's fields and its target. On `None`, the problem has been reported.
    pub read: fn(&Texts<'_>, Option<Target>) -> Option<Action>,
}

impl Syntax {
    pub fn named(written: &str) -> Option<&'static Self> {
        ACTIONS.iter().find(|syntax| fold(syntax.name) == fold(written))
    }
}

macro_rules! actions {
    ($(
        $(#[$doc:meta])* $variant:ident $({ $($field:ident: $type:ty),* })? $(($inner:ident: $inner_type:ty))?
            is $properties:expr;
            $($name:literal $(if $named:expr)? => $keys:expr, $read:expr;)+
    )*) => {
        /// What a step does. Fields have the names and meanings of the manifest's keys; see the flow reference.
        #[derive(Debug, Clone)]
        #[allow(missing_docs, reason = "the fields repeat the manifest's keys")]
        pub enum Action { $($(#[$doc])* $variant $({ $($field: $type),* })? $(($inner_type))?,)* }

        pub(super) const ACTIONS: &[Syntax] = &[$($(Syntax { name: $name, keys: $keys, read: $read },)+)* INCLUDE];

        #[allow(unused_variables, reason = "every field is in scope for every entry")]
        impl Action {
            /// The name in a manifest.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant $({ $($field),* })? $(($inner))? => match () { $(() $(if $named)? => $name,)+ })* }
            }

            /// What the rest of uiproof needs to know of it.
            pub fn properties(&self) -> Properties<'_> {
                match self { $(Self::$variant $({ $($field),* })? $(($inner))? => $properties,)* }
            }
        }
    };
}

/// Not an action: the manifest's reader puts the file's steps in its place.
pub(super) const INCLUDE: Syntax = Syntax {
    name: "include",
    keys: &[Key::text("path", "A file of steps, relative to the suite's folder.").or(&["file"]).required()],
    read: |_, _| None,
};

const MAYBE_TARGET: Key =
    Key::text("target", "A control's name, label, placeholder or text, a test id, or a CSS selector.")
        .or(&["selector"])
        .checks();
const TARGET: Key = MAYBE_TARGET.required();
const WITHIN: Key = Key::text("within", "A selector for the part of the page to look in.").checks();
const NEAR: Key = Key::text("near", "A text in the target's row or card, which tells it from others like it.").checks();
const VALUE: Key = Key::text("value", "The text to enter, exactly as written.").or(&["text"]).required();
const FILENAME: Key = Key::text("filename", "The picture's file name.").or(&["path", "file"]);
const SEVERITY: Key = Key::text("severity", "`critical` fails the flow; `warning` is a note.");

actions! {
    /// Goes to an address.
    Open { url: Template } is Properties { may_sign_out: true, ..Open.about(url) };
    "open" => &[Key::text("url", "An address, or a path below the base URL.").required()],
    |step, _| Some(Action::Open { url: step.one("url")? });

    /// Loads the current address anew.
    Reload is History.plain();
    "reload" => &[], |_, _| Some(Action::Reload);

    /// Goes to the page before or after this one in the tab's history.
    Travel { forward: bool } is History.plain();
    "back" if !forward => &[], |_, _| Some(Action::Travel { forward: false });
    "forward" => &[], |_, _| Some(Action::Travel { forward: true });

    /// Clicks a control `count` times.
    Click { target: Target, button: Button, count: usize, position: Option<Position> }
    is Properties { may_sign_out: true, ..Write.on(target, Purpose::Point) };
    "click" => &[
        TARGET, WITHIN, NEAR,
        Key::new("button", Kind::Choice(&["left", "middle", "right"]), "The mouse button."),
        Key::new("count", Kind::Number, "2 for a double click."),
        Key::new("position", Kind::Object(operands::POSITION), "Where to click, from the target's top left corner.").checks(),
    ],
    |step, target| {
        let button = match step.fields.choice("button") {
            Some("middle") => Button::Middle,
            Some("right") => Button::Right,
            _ => Button::Left,
        };
        let count = step.fields.parsed("count", "1, 2 or 3", |text| text.parse().ok().filter(|n| (1..=3).contains(n)));
        Some(Action::Click { position: operands::position(step), target: target?, button, count: count.unwrap_or(1) })
    };

    /// Moves the pointer onto a control.
    Hover { target: Target } is Properties { needs_pointer: true, ..Gesture.on(target, Purpose::Point) };
    "hover" => &[TARGET, WITHIN, NEAR], |_, target| Some(Action::Hover { target: target? });

    /// Replaces the text of a field.
    Fill { target: Target, value: Template }
    is Properties { typed: Some(value), ..Gesture.on(target, Purpose::Fill) };
    "fill" => &[TARGET, WITHIN, NEAR, VALUE],
    |step, target| Some(Action::Fill { value: step.maybe_empty("value")?, target: target? });

    /// Types key by key, into the target or wherever the focus is.
    Type { target: Option<Target>, value: Template }
    is Properties { typed: Some(value), ..Write.on(target, Purpose::Fill) };
    "type" => &[MAYBE_TARGET, WITHIN, NEAR, VALUE],
    |step, target| Some(Action::Type { value: step.maybe_empty("value")?, target });

    /// Presses a key or a chord.
    Press { target: Option<Target>, key: Template }
    is Properties { subject: Some(key), ..Write.on(target, Purpose::Point) };
    "press" =>
        &[Key::text("key", "A key or chord, as in Enter or Control+A.").required(), MAYBE_TARGET, WITHIN, NEAR],
    |step, target| Some(Action::Press { key: step.one("key")?, target });

    /// Picks options of a list.
    Select { target: Target, options: Vec<Template> } is Write.on(target, Purpose::Select);
    "select" => &[
        TARGET, WITHIN, NEAR,
        Key::new("option", Kind::Texts, "The option's label or value.").or(&["value", "options"]).required(),
    ],
    |step, target| Some(Action::Select { options: step.at_least_one("option")?, target: target? });

    /// Sets a checkbox, a radio button or a switch.
    Check { target: Target, checked: bool } is Write.on(target, Purpose::Check);
    "check" if *checked => &[TARGET, WITHIN, NEAR],
    |_, target| Some(Action::Check { target: target?, checked: true });
    "uncheck" => &[TARGET, WITHIN, NEAR], |_, target| Some(Action::Check { target: target?, checked: false });

    /// Hands files to a file input, or to the chooser that the target opens.
    Upload { target: Target, files: Vec<Template> } is Write.on(target, Purpose::Upload);
    "upload" => &[
        TARGET, WITHIN, NEAR,
        Key::new("file", Kind::Texts, "Files, relative to the project.").or(&["files", "value"]).required(),
    ],
    |step, target| Some(Action::Upload { files: step.at_least_one("file")?, target: target? });

    /// Drags one element onto another.
    Drag { target: Target, to: Target, hold: Duration } is Write.on(target, Purpose::Point);
    "drag" => &[
        TARGET.or(&["selector", "from"]), WITHIN, NEAR,
        Key::text("to", "The target to drop it on.").required(),
        Key::new("hold", Kind::Duration, "How long the button is held before the pointer moves."),
    ],
    |step, target| {
        let hold = step.fields.duration("hold").unwrap_or_default();
        Some(Action::Drag { to: Target { name: step.one("to")?, within: None, near: None }, target: target?, hold })
    };

    /// Scrolls the page or a part of it.
    Scroll { target: Option<Target>, to: ScrollTo } is Gesture.on(target, Purpose::Point);
    "scroll" => &[
        MAYBE_TARGET, WITHIN, NEAR,
        Key::new("to", Kind::Choice(&["top", "bottom"]), "The end to scroll to."),
        Key::new("by", Kind::Number, "Pixels to scroll down; negative for up."),
    ],
    |step, target| Some(Action::Scroll { to: scroll_to(step, target.is_some())?, target });

    /// Lets time pass.
    Wait { duration: Duration } is Properties { duration: Some(*duration), ..Wait.plain() };
    "wait" => &[Key::new("duration", Kind::Duration, "How long; a bare number is milliseconds.").required()],
    |step, _| Some(Action::Wait { duration: step.fields.duration("duration")? });

    /// Puts the page's clock forward, and runs the timers that come due.
    Advance { by: Duration } is Properties { advance: Some(*by), ..Gesture.plain() };
    "advance" => &[Key::new("by", Kind::Duration, "How far, with a unit: 10m.").or(&["duration"]).required()],
    |step, _| Some(Action::Advance { by: operands::advance(step)? });

    /// Answers requests in place of the server from here on.
    Mock(mock: Box<Mock>) is Setup.about(&mock.url);
    "mock" => mock::KEYS, |step, _| Some(Action::Mock(Box::new(Mock::read(step)?)));

    /// Goes to a user's own window.
    As { user: Template } is Setup.about(user);
    "as" => &[Key::text("user", "A name under `users` in the config, or `credentials.username`.").required()],
    |step, _| Some(Action::As { user: operands::user(step)? });

    /// Keeps the text of an element as `{remembered.NAME}`.
    Remember { target: Target, name: String } is Look.on(target, Purpose::Read);
    "remember" =>
        &[TARGET, WITHIN, NEAR, Key::text("name", "The NAME of {remembered.NAME}.").or(&["as"]).required()],
    |step, target| Some(Action::Remember { name: operands::remembered_name(step)?, target: target? });

    /// Resizes the window.
    Viewport { size: Viewport } is Gesture.plain();
    "viewport" => &[
        Key::text("size", "As in 375x667.").or(&["value"]),
        Key::new("width", Kind::Number, "In CSS pixels."),
        Key::new("height", Kind::Number, "In CSS pixels."),
    ],
    |step, _| Some(Action::Viewport { size: viewport(step)? });

    /// Answers a native dialog.
    Dialog { accept: bool, value: Option<Template>, expected: Option<Template> }
    is Properties { is_check: expected.is_some(), expected_text: expected.as_ref(), ..Answer.plain() };
    "dialog" => &[
        Key::new("accept", Kind::Flag, "false presses Cancel.").checks(),
        Key::text("value", "The answer to a prompt."),
        Key::text("expected", "A text that the dialog must show.").or(&["text", "message"]).checks(),
    ],
    |step, _| {
        let accept = step.fields.flag("accept").unwrap_or(true);
        Some(Action::Dialog { accept, value: step.one("value"), expected: step.one("expected") })
    };

    /// Keeps the file that the target, or else the last action, downloads.
    Download { target: Option<Target>, filename: Option<Template>, contains: Option<Template> }
    is (if target.is_some() { Write } else { Window }).on(target, Purpose::Point).checking_unseen();
    "download" => &[
        MAYBE_TARGET, WITHIN, NEAR,
        Key::text("filename", "A text that the file's name must have in it.").or(&["expected"]).checks(),
        Key::text("contains", "A text that the file must have in it.").checks(),
    ],
    |step, target| Some(Action::Download { target, filename: step.one("filename"), contains: step.one("contains") });

    /// Switches to another tab, after closing the current one if `close` is set.
    Tab { to: Option<Template>, close: bool } is Window.about(to);
    "tab" => &[
        Key::text("to", "`new`, a number from 1, or a part of the tab's address.").or(&["target", "url"]),
        Key::new("close", Kind::Flag, "Close the current tab first."),
    ],
    |step, _| Some(Action::Tab { to: step.one("to"), close: step.fields.flag("close").unwrap_or(false) });

    /// Runs a script in the page.
    Eval { js: Template, expected: Option<Template> } is Properties { is_check: expected.is_some(), ..Write.plain() };
    "eval" => &[
        Key::text("js", "The script.").or(&["script"]).required(),
        Key::text("expected", "The value that the script must give.").checks(),
    ],
    |step, _| Some(Action::Eval { expected: step.maybe_empty("expected"), js: step.code("js", Dialect::Script)? });

    /// Checks the address.
    AssertUrl { expected: Template } is Look.about(expected).checking();
    "assert_url" =>
        &[Key::text("expected", "A path, or a whole address; `*` is any text.").or(&["url", "text"]).required()],
    |step, _| Some(Action::AssertUrl { expected: step.one("expected")? });

    /// Checks that a text is visible, in the target if there is one.
    AssertText { expected: Template, target: Option<Target> }
    is Properties { subject: Some(expected), expected_text: Some(expected), ..Look.on(target, Purpose::Read).checking() };
    "assert_text" => &[
        Key::text("expected", "A text that must be visible, in any letter case.").or(&["text"]).required(),
        MAYBE_TARGET, WITHIN, NEAR,
    ],
    |step, target| Some(Action::AssertText { expected: step.one("expected")?, target });

    /// Checks an [`Expectation`](crate::flow::expectation::Expectation) of a selector.
    Assert { selector: Template, expect: Template, within: Option<Template> }
    is Properties { detail: Some(expect), ..Look.about(selector).checking() };
    "assert" => &[
        Key::text("selector", "A CSS or Playwright selector.").required(),
        Key::text("expect", "visible, absent, enabled, text-contains:TEXT and so on.").or(&["expected"]).required(),
        WITHIN,
    ],
    |step, _| {
        let (selector, expect) = (step.one("selector"), expectation(step));
        Some(Action::Assert { selector: selector?, expect: expect?, within: step.one("within") })
    };

    /// Checks the title of the page.
    AssertTitle { expected: Template } is Look.about(expected).checking_unseen();
    "assert_title" => &[Key::text("expected", "A text that the title must have in it.").or(&["text"]).required()],
    |step, _| Some(Action::AssertTitle { expected: step.one("expected")? });

    /// Checks that a person reads these texts in this order.
    AssertOrder { expected: Vec<Template>, target: Option<Target> }
    is Properties { subject: expected.first(), ..Look.on(target, Purpose::Read).checking() };
    "assert_order" => &[
        Key::new("expected", Kind::Texts, "Visible texts, in the order in which they are read.").required(),
        MAYBE_TARGET, WITHIN, NEAR,
    ],
    |step, target| Some(Action::AssertOrder { expected: operands::ordered_texts(step)?, target });

    /// Checks a cookie or a stored value.
    AssertStorage(check: Box<StorageCheck>) is Look.about(&check.key).checking_unseen();
    "assert_storage" => storage_check::KEYS, |step, _| Some(Action::AssertStorage(Box::new(StorageCheck::read(step)?)));

    /// Checks what the page has sent.
    AssertRequest(check: Box<RequestCheck>)
    is Properties { needs_bodies: !check.expect.is_empty(), ..Look.about(&check.request).checking_unseen() };
    "assert_request" => request_check::KEYS, |step, _| Some(Action::AssertRequest(Box::new(RequestCheck::read(step)?)));

    /// Keeps and inspects a picture of the full page.
    Screenshot { filename: Option<Template> } is Properties { takes_picture: true, ..Look.about(filename).costly() };
    "screenshot" => &[FILENAME],
    |step, _| Some(Action::Screenshot { filename: step.one("filename").or_else(|| step.one("screenshot")) });

    /// Compares the screen with an approved picture. `threshold` is the share of pixels that may differ.
    AssertScreenshot { filename: Template, mask: Vec<Template>, threshold: f64 }
    is Look.about(filename).checking().costly();
    "assert_screenshot" => &[
        FILENAME.or(&["path", "file", "baseline"]).required(),
        Key::new("mask", Kind::Texts, "Selectors of the parts to leave out.").or(&["masks"]),
        Key::new("threshold", Kind::Number, "The share of pixels that may differ, from 0 to 1."),
    ],
    |step, _| {
        let share = |text: &str| text.parse().ok().filter(|share| (0.0..1.0).contains(share));
        let threshold = step.fields.parsed("threshold", "a share from 0 to below 1, as in 0.01", share).unwrap_or(0.0);
        Some(Action::AssertScreenshot { mask: step.many("mask"), threshold, filename: step.one("filename")? })
    };

    /// Checks that nothing is cut off, covered or too faint, at any of the `widths`.
    AssertLayout { widths: RangeInclusive<u32>, ignore: Vec<Template> } is Look.plain().checking().costly();
    "assert_layout" => LAYOUT_KEYS,
    |step, _| Some(Action::AssertLayout { ignore: step.many("ignore"), widths: inspection::widths(step)? });

    /// Checks that axe-core has no serious or critical finding.
    AssertAccessible(request: AuditRequest) is Look.about(&request.within).checking().costly();
    "assert_accessible" => ACCESSIBILITY_KEYS,
    |step, _| {
        let (ignore, skip) = (step.many("ignore"), step.many("skip"));
        Some(Action::AssertAccessible(AuditRequest { within: step.one("within"), ignore, skip }))
    };

    /// Reads the data behind the screen, and checks it.
    ReadBack(read_back: Box<ReadBack>) is Look.plain().checking_unseen().costly();
    "read_back" => read_back::KEYS, |step, _| Some(Action::ReadBack(Box::new(ReadBack::read(step)?)));

    /// Waits for a mail, and follows its links or reads its code.
    Mail(mail: Box<Mail>) is Wait.about(&mail.to).checking();
    "mail" => mail::KEYS, |step, _| Some(Action::Mail(Box::new(Mail::read(step)?)));

    /// Asks a judge about the screen.
    LlmCheck(question: Question) is Look.asking(question);
    "llm-check" => &[Key::new("criteria", Kind::Texts, "What a judge must see.").checks(), SEVERITY, JUDGED_PART],
    |step, _| question(step, "criteria").map(Action::LlmCheck);

    /// Waits until a judge sees each checkpoint.
    LlmWait(question: Question) is Wait.asking(question);
    "llm-wait" => &[
        Key::new("checkpoints", Kind::Texts, "What a judge must see, one after another.").or(&["criteria"]).checks(),
        SEVERITY, JUDGED_PART,
    ],
    |step, _| question(step, "checkpoints").map(Action::LlmWait);
}
