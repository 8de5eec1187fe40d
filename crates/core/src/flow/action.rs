//! What a step can do. Each entry of `actions!` is the whole definition of an action, and its part of the manual.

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
        $(#[doc = $doc:literal])+ #[example = $example:literal]
        $variant:ident $({ $($field:ident: $type:ty),* })? $(($inner:ident: $inner_type:ty))?
            is $properties:expr;
            $($name:literal $(if $named:expr)? => $keys:expr, $read:expr;)+
    )*) => {
        /// What a step does. Fields have the names and meanings of the manifest's keys; see the flow reference.
        #[derive(Debug, Clone)]
        #[allow(missing_docs, reason = "the fields repeat the manifest's keys")]
        pub enum Action { $($(#[doc = $doc])+ $variant $({ $($field: $type),* })? $(($inner_type))?,)* }

        pub(super) const ACTIONS: &[Syntax] = &[$($(Syntax { name: $name, keys: $keys, read: $read },)+)* INCLUDE];

        #[cfg(test)]
        pub(crate) const MANUAL: &[crate::reference::ActionEntry] = &[$(
            crate::reference::ActionEntry {
                names: &[$($name),+], meaning: concat!($($doc),+), example: $example, keys: [$($keys),+][0],
            },
        )* INCLUDE_MANUAL];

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
    keys: &[Key::text("path", "The file, relative to `visual-tests/`.").or(&["file"]).required()],
    read: |_, _| None,
};

#[cfg(test)]
const INCLUDE_MANUAL: crate::reference::ActionEntry = crate::reference::ActionEntry {
    names: &[INCLUDE.name],
    meaning: "Inserts the steps of another file, up to three levels deep. The including flow's `data` wins.",
    example: "{ action: include, path: _shared/add-item.yaml }",
    keys: INCLUDE.keys,
};

const MAYBE_TARGET: Key =
    Key::text("target", "A control's name, label, placeholder or text, a test id, or a CSS selector.")
        .or(&["selector"])
        .checks();
const TARGET: Key = MAYBE_TARGET.required();
const WITHIN: Key = Key::text("within", "A selector for the part of the page to look in.").checks();
const NEAR: Key = Key::text("near", "A text in the target's row or card, to tell it from others like it.").checks();
const VALUE: Key = Key::text("value", "The text to enter, exactly as written.").or(&["text"]).required();
const FILENAME: Key = Key::text("filename", "The picture's file name.").or(&["path", "file"]);
const SEVERITY: Key = Key::text("severity", "`critical` fails the flow, and `warning` only adds a note.");

actions! {
    /// Goes to an address.
    #[example = "{ action: open, url: /cart }"]
    Open { url: Template } is Properties { may_sign_out: true, ..Open.about(url) };
    "open" => &[Key::text("url", "An address, or a path below the base URL.").required()],
    |step, _| Some(Action::Open { url: step.one("url")? });

    /// Reloads the page, without sending a form again.
    #[example = "{ action: reload }"]
    Reload is History.plain();
    "reload" => &[], |_, _| Some(Action::Reload);

    /// Moves through the tab's history, and fails if there is no page to go to.
    #[example = "{ action: back }"]
    Travel { forward: bool } is History.plain();
    "back" if !forward => &[], |_, _| Some(Action::Travel { forward: false });
    "forward" => &[], |_, _| Some(Action::Travel { forward: true });

    /// Clicks a control.
    #[example = "{ action: click, target: Save }"]
    Click { target: Target, button: Button, count: usize, position: Option<Position> }
    is Properties { may_sign_out: true, ..Write.on(target, Purpose::Point) };
    "click" => &[
        TARGET, WITHIN, NEAR,
        Key::new("button", Kind::Choice(&["left", "middle", "right"]), "The mouse button."),
        Key::new("count", Kind::Number, "2 for a double click."),
        Key::new("position", Kind::Object(operands::POSITION), "Where to click, from the top left corner.").checks(),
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
    #[example = "{ action: hover, target: Account }"]
    Hover { target: Target } is Properties { needs_pointer: true, ..Gesture.on(target, Purpose::Point) };
    "hover" => &[TARGET, WITHIN, NEAR], |_, target| Some(Action::Hover { target: target? });

    /// Replaces the text of a field, and checks that the field took it.
    #[example = "{ action: fill, target: Name, value: Ada }"]
    Fill { target: Target, value: Template }
    is Properties { typed: Some(value), ..Gesture.on(target, Purpose::Fill) };
    "fill" => &[TARGET, WITHIN, NEAR, VALUE],
    |step, target| Some(Action::Fill { value: step.maybe_empty("value")?, target: target? });

    /// Types key by key, into the target or wherever the focus is.
    #[example = "{ action: type, value: Ada }"]
    Type { target: Option<Target>, value: Template }
    is Properties { typed: Some(value), ..Write.on(target, Purpose::Fill) };
    "type" => &[MAYBE_TARGET, WITHIN, NEAR, VALUE],
    |step, target| Some(Action::Type { value: step.maybe_empty("value")?, target });

    /// Presses a key.
    #[example = "{ action: press, key: Control+A }"]
    Press { target: Option<Target>, key: Template }
    is Properties { subject: Some(key), ..Write.on(target, Purpose::Point) };
    "press" =>
        &[Key::text("key", "A key or a combination, such as `Enter`.").required(), MAYBE_TARGET, WITHIN, NEAR],
    |step, target| Some(Action::Press { key: step.one("key")?, target });

    /// Picks from a `<select>` or an ARIA combobox.
    #[example = "{ action: select, target: Item, option: Teapot }"]
    Select { target: Target, options: Vec<Template> } is Write.on(target, Purpose::Select);
    "select" => &[
        TARGET, WITHIN, NEAR,
        Key::new("option", Kind::Texts, "A label or a value, or a list of them.").or(&["value", "options"]).required(),
    ],
    |step, target| Some(Action::Select { options: step.at_least_one("option")?, target: target? });

    /// Sets a checkbox, a radio button or a switch.
    #[example = "{ action: check, target: Gift wrap }"]
    Check { target: Target, checked: bool } is Write.on(target, Purpose::Check);
    "check" if *checked => &[TARGET, WITHIN, NEAR],
    |_, target| Some(Action::Check { target: target?, checked: true });
    "uncheck" => &[TARGET, WITHIN, NEAR], |_, target| Some(Action::Check { target: target?, checked: false });

    /// Gives files to a file input, or to the chooser that the target opens.
    #[example = "{ action: upload, target: Photo, file: cat.png }"]
    Upload { target: Target, files: Vec<Template> } is Write.on(target, Purpose::Upload);
    "upload" => &[
        TARGET, WITHIN, NEAR,
        Key::new("file", Kind::Texts, "Files, relative to the project.").or(&["files", "value"]).required(),
    ],
    |step, target| Some(Action::Upload { files: step.at_least_one("file")?, target: target? });

    /// Drags one element onto another.
    #[example = "{ action: drag, target: Buy milk, to: Done }"]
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

    /// Scrolls the page or the target. With only a target, it scrolls that into view.
    #[example = "{ action: scroll, to: bottom }"]
    Scroll { target: Option<Target>, to: ScrollTo } is Gesture.on(target, Purpose::Point);
    "scroll" => &[
        MAYBE_TARGET, WITHIN, NEAR,
        Key::new("to", Kind::Choice(&["top", "bottom"]), "The end to scroll to."),
        Key::new("by", Kind::Number, "Pixels to scroll down; negative for up."),
    ],
    |step, target| Some(Action::Scroll { to: scroll_to(step, target.is_some())?, target });

    /// Lets time pass. Steps wait by themselves, so you rarely need this.
    #[example = "{ action: wait, duration: 2s }"]
    Wait { duration: Duration } is Properties { duration: Some(*duration), ..Wait.plain() };
    "wait" => &[Key::new("duration", Kind::Duration, "How long; a bare number is milliseconds.").required()],
    |step, _| Some(Action::Wait { duration: step.fields.duration("duration")? });

    /// Moves the page's clock forward, and runs the timers that come due.
    #[example = "{ action: advance, by: 15m }"]
    Advance { by: Duration } is Properties { advance: Some(*by), ..Gesture.plain() };
    "advance" => &[Key::new("by", Kind::Duration, "How far, with a unit. At most a day.").or(&["duration"]).required()],
    |step, _| Some(Action::Advance { by: operands::advance(step)? });

    /// Answers matching requests in place of the server, from this step on.
    #[example = "{ action: mock, url: /api/orders, status: 503 }"]
    Mock(mock: Box<Mock>) is Setup.about(&mock.url);
    "mock" => mock::KEYS, |step, _| Some(Action::Mock(Box::new(Mock::read(step)?)));

    /// Switches to another user's window, signed in.
    #[example = "{ action: as, user: bob }"]
    As { user: Template } is Setup.about(user);
    "as" => &[Key::text("user", "A name under `users` in the config, or `credentials.username`.").required()],
    |step, _| Some(Action::As { user: operands::user(step)? });

    /// Keeps the target's text as `{remembered.NAME}`.
    #[example = "{ action: remember, target: '#order-id', name: order }"]
    Remember { target: Target, name: String } is Look.on(target, Purpose::Read);
    "remember" =>
        &[TARGET, WITHIN, NEAR, Key::text("name", "The variable's name.").or(&["as"]).required()],
    |step, target| Some(Action::Remember { name: operands::remembered_name(step)?, target: target? });

    /// Resizes the window.
    #[example = "{ action: viewport, size: 375x667 }"]
    Viewport { size: Viewport } is Gesture.plain();
    "viewport" => &[
        Key::text("size", "As in 375x667.").or(&["value"]),
        Key::new("width", Kind::Number, "In CSS pixels."),
        Key::new("height", Kind::Number, "In CSS pixels."),
    ],
    |step, _| Some(Action::Viewport { size: viewport(step)? });

    /// Answers an alert, a confirm or a prompt. Put it next to the step that opens the dialog. Without it, dialogs are
    /// cancelled and leave-page prompts are accepted.
    #[example = "{ action: dialog, expected: Delete this order? }"]
    Dialog { accept: bool, value: Option<Template>, expected: Option<Template> }
    is Properties { is_check: expected.is_some(), expected_text: expected.as_ref(), ..Answer.plain() };
    "dialog" => &[
        Key::new("accept", Kind::Flag, "`false` presses Cancel.").checks(),
        Key::text("value", "The answer to a prompt."),
        Key::text("expected", "A text that the dialog must show.").or(&["text", "message"]).checks(),
    ],
    |step, _| {
        let accept = step.fields.flag("accept").unwrap_or(true);
        Some(Action::Dialog { accept, value: step.one("value"), expected: step.one("expected") })
    };

    /// Keeps the file that the target, or else the last action, downloads.
    #[example = "{ action: download, target: Export, filename: orders.csv }"]
    Download { target: Option<Target>, filename: Option<Template>, contains: Option<Template> }
    is (if target.is_some() { Write } else { Window }).on(target, Purpose::Point).checking_unseen();
    "download" => &[
        MAYBE_TARGET, WITHIN, NEAR,
        Key::text("filename", "A text that the file's name must contain.").or(&["expected"]).checks(),
        Key::text("contains", "A text that the file must contain.").checks(),
    ],
    |step, target| Some(Action::Download { target, filename: step.one("filename"), contains: step.one("contains") });

    /// Switches to another tab.
    #[example = "{ action: tab, to: new }"]
    Tab { to: Option<Template>, close: bool } is Window.about(to);
    "tab" => &[
        Key::text("to", "`new`, a number from 1, or a part of the tab's address.").or(&["target", "url"]),
        Key::new("close", Kind::Flag, "Close the current tab first."),
    ],
    |step, _| Some(Action::Tab { to: step.one("to"), close: step.fields.flag("close").unwrap_or(false) });

    /// Runs a script in the page, once.
    #[example = "{ action: eval, js: window.scrollY, expected: 0 }"]
    Eval { js: Template, expected: Option<Template> } is Properties { is_check: expected.is_some(), ..Write.plain() };
    "eval" => &[
        Key::text("js", "The script.").or(&["script"]).required(),
        Key::text("expected", "The value that the script must give.").checks(),
    ],
    |step, _| Some(Action::Eval { expected: step.maybe_empty("expected"), js: step.code("js", Dialect::Script)? });

    /// Checks the address. The query and the fragment count only if you give them.
    #[example = "{ action: assert_url, expected: /orders/:id }"]
    AssertUrl { expected: Template } is Look.about(expected).checking();
    "assert_url" =>
        &[Key::text("expected", "A path or an address. `*` and `:id` match one segment, and `**` several.").or(&["url", "text"]).required()],
    |step, _| Some(Action::AssertUrl { expected: step.one("expected")? });

    /// Checks that a text is visible, inside the target if there is one.
    #[example = "{ action: assert_text, expected: Order saved }"]
    AssertText { expected: Template, target: Option<Target> }
    is Properties { subject: Some(expected), expected_text: Some(expected), ..Look.on(target, Purpose::Read).checking() };
    "assert_text" => &[
        Key::text("expected", "The text, in any letter case.").or(&["text"]).required(),
        MAYBE_TARGET, WITHIN, NEAR,
    ],
    |step, target| Some(Action::AssertText { expected: step.one("expected")?, target });

    /// Checks the elements that a selector matches.
    #[example = "{ action: assert, selector: .spinner, expect: absent }"]
    Assert { selector: Template, expect: Template, within: Option<Template> }
    is Properties { detail: Some(expect), ..Look.about(selector).checking() };
    "assert" => &[
        Key::text("selector", "A CSS or Playwright selector.").required(),
        Key::text("expect", "An expectation, such as `visible` or `text-contains:TEXT`.").or(&["expected"]).required(),
        WITHIN,
    ],
    |step, _| {
        let (selector, expect) = (step.one("selector"), expectation(step));
        Some(Action::Assert { selector: selector?, expect: expect?, within: step.one("within") })
    };

    /// Checks the title of the page.
    #[example = "{ action: assert_title, expected: Orders }"]
    AssertTitle { expected: Template } is Look.about(expected).checking_unseen();
    "assert_title" => &[Key::text("expected", "A text that the title must contain.").or(&["text"]).required()],
    |step, _| Some(Action::AssertTitle { expected: step.one("expected")? });

    /// Checks the order of texts, reading line by line from the top.
    #[example = "{ action: assert_order, expected: [Ada, Bob], within: table }"]
    AssertOrder { expected: Vec<Template>, target: Option<Target> }
    is Properties { subject: expected.first(), ..Look.on(target, Purpose::Read).checking() };
    "assert_order" => &[
        Key::new("expected", Kind::Texts, "The visible texts.").required(),
        MAYBE_TARGET, WITHIN, NEAR,
    ],
    |step, target| Some(Action::AssertOrder { expected: operands::ordered_texts(step)?, target });

    /// Checks a cookie or a stored value.
    #[example = "{ action: assert_storage, local: theme, equals: dark }"]
    AssertStorage(check: Box<StorageCheck>) is Look.about(&check.key).checking_unseen();
    "assert_storage" => storage_check::KEYS, |step, _| Some(Action::AssertStorage(Box::new(StorageCheck::read(step)?)));

    /// Checks the requests that the flow has sent so far, mocked or not.
    #[example = "{ action: assert_request, request: POST /api/orders, count: 1 }"]
    AssertRequest(check: Box<RequestCheck>)
    is Properties { needs_bodies: !check.expect.is_empty(), ..Look.about(&check.request).checking_unseen() };
    "assert_request" => request_check::KEYS, |step, _| Some(Action::AssertRequest(Box::new(RequestCheck::read(step)?)));

    /// Keeps a picture of the full page, up to 4,000 × 12,000 pixels.
    #[example = "{ action: screenshot }"]
    Screenshot { filename: Option<Template> } is Properties { takes_picture: true, ..Look.about(filename).costly() };
    "screenshot" => &[FILENAME],
    |step, _| Some(Action::Screenshot { filename: step.one("filename").or_else(|| step.one("screenshot")) });

    /// Compares the screen with its baseline, `_baselines/FLOW/NAME`.
    #[example = "{ action: assert_screenshot, filename: cart.png }"]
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

    /// Checks that nothing is cut off, covered or too faint, at any window width.
    #[example = "{ action: assert_layout }"]
    AssertLayout { widths: RangeInclusive<u32>, ignore: Vec<Template> } is Look.plain().checking().costly();
    "assert_layout" => LAYOUT_KEYS,
    |step, _| Some(Action::AssertLayout { ignore: step.many("ignore"), widths: inspection::widths(step)? });

    /// Checks that axe-core has no serious or critical finding.
    #[example = "{ action: assert_accessible }"]
    AssertAccessible(request: AuditRequest) is Look.about(&request.within).checking().costly();
    "assert_accessible" => ACCESSIBILITY_KEYS,
    |step, _| {
        let (ignore, skip) = (step.many("ignore"), step.many("skip"));
        Some(Action::AssertAccessible(AuditRequest { within: step.one("within"), ignore, skip }))
    };

    /// Reads JSON from `http`, `command` or `sqlite`, and retries until `expect` is true.
    #[example = "{ action: read_back, http: /api/cart, expect: [{ path: $.total, equals: 12 }] }"]
    ReadBack(read_back: Box<ReadBack>) is Look.plain().checking_unseen().costly();
    "read_back" => read_back::KEYS, |step, _| Some(Action::ReadBack(Box::new(ReadBack::read(step)?)));

    /// Waits up to 15 s for a mail, and follows its links or reads its code.
    #[example = "{ action: mail, to: ada@example.test, follow: reset }"]
    Mail(mail: Box<Mail>) is Wait.about(&mail.to).checking();
    "mail" => mail::KEYS, |step, _| Some(Action::Mail(Box::new(Mail::read(step)?)));

    /// Asks a judge about the screen.
    #[example = "{ action: llm-check, criteria: The chart has two bars }"]
    LlmCheck(question: Question) is Look.asking(question);
    "llm-check" => &[Key::new("criteria", Kind::Texts, "What a judge must see.").checks(), SEVERITY, JUDGED_PART],
    |step, _| question(step, "criteria").map(Action::LlmCheck);

    /// Looks every 3 s, for up to 30 s, until a judge has seen each checkpoint.
    #[example = "{ action: llm-wait, checkpoints: [The preview has loaded] }"]
    LlmWait(question: Question) is Wait.asking(question);
    "llm-wait" => &[
        Key::new("checkpoints", Kind::Texts, "What a judge must see, one after another.").or(&["criteria"]).checks(),
        SEVERITY, JUDGED_PART,
    ],
    |step, _| question(step, "checkpoints").map(Action::LlmWait);
}
