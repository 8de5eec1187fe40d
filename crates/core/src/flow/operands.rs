//! The values that actions hold, and how they are read.

use std::time::Duration;

use super::expectation::Expectation;
use super::template::Template;
use super::texts::Texts;
use crate::input::{Key, Kind, Shape, suggest};

/// What a person would call a control, a test id, or a CSS selector.
#[derive(Debug, Clone)]
pub struct Target {
    /// The name, test id or selector.
    pub name: Template,
    /// A selector for the part of the page to look in.
    pub within: Option<Template>,
    /// A text in the same row or card.
    pub near: Option<Template>,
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

/// A point in an element, in CSS pixels from its top left corner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct Position {
    /// To the right.
    pub x: u32,
    /// Down.
    pub y: u32,
}

/// Where a `scroll` step goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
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

impl Question {
    /// How long an `llm-wait` goes on, unless its step says otherwise.
    pub const WAIT: Duration = Duration::from_secs(30);
}

pub(super) fn scroll_to(texts: &Texts<'_>, has_target: bool) -> Option<ScrollTo> {
    match (texts.fields.choice("to"), texts.fields.parsed("by", "a whole number of pixels", |text| text.parse().ok())) {
        (Some("top"), None) => Some(ScrollTo::Top),
        (Some(_), None) => Some(ScrollTo::Bottom),
        (None, Some(pixels)) => Some(ScrollTo::By(pixels)),
        (None, None) if has_target => Some(ScrollTo::Target),
        _ => {
            texts.refuse("a `scroll` step needs a `target`, or one of `to` and `by`", "as in `to: bottom` or `by: 400`")
        }
    }
}

pub(super) fn viewport(texts: &Texts<'_>) -> Option<Viewport> {
    let fields = texts.fields;
    if fields.node("size").is_some() {
        return fields.parsed("size", Viewport::WANTED, Viewport::parse);
    }
    let sides = fields.text("width").zip(fields.text("height"));
    sides.and_then(|(width, height)| Viewport::parse(&format!("{width}x{height}"))).or_else(|| {
        texts.refuse("a `viewport` step needs `size`, or `width` and `height`", &format!("use {}", Viewport::WANTED))
    })
}

pub(super) fn expectation(texts: &Texts<'_>) -> Option<Template> {
    let expect = texts.one("expect")?;
    match Expectation::parse(&expect.unbound()) {
        Ok(_) => Some(expect),
        Err(_) if !expect.is_constant() && expect.unbound().starts_with("count:") => Some(expect),
        Err(help) => texts.fields.problems.refuse(
            expect.span(),
            format!("unknown expectation `{}`", expect.unbound()),
            help.to_string(),
        ),
    }
}

pub(super) fn question(texts: &Texts<'_>, key: &str) -> Option<Question> {
    const MILD: [&str; 9] = ["warning", "warn", "low", "minor", "info", "avertissement", "faible", "basse", "warnung"];
    let description = texts.one("description");
    let mut criteria = texts.many(key);
    if criteria.is_empty() {
        criteria.extend(description.clone());
    }
    if criteria.is_empty() {
        return texts.refuse(&format!("this step needs `{key}`"), "say what a judge must see");
    }
    let severity = texts.fields.text("severity").unwrap_or_default().trim().to_lowercase();
    Some(Question { description, criteria, within: texts.one("within"), critical: !MILD.contains(&severity.as_str()) })
}

pub(super) const POSITION: Shape = &[
    Key::new("x", Kind::Number, "Pixels to the right.").required(),
    Key::new("y", Kind::Number, "Pixels down.").required(),
];

pub(super) fn position(texts: &Texts<'_>) -> Option<Position> {
    let point = texts.fields.object("position")?;
    let [x, y] = ["x", "y"].map(|name| point.parsed(name, "a whole number of pixels from 0", |text| text.parse().ok()));
    Some(Position { x: x?, y: y? })
}

/// Nobody advances a clock by milliseconds, so a bare number is a slip.
pub(super) fn advance(texts: &Texts<'_>) -> Option<Duration> {
    let with_unit = |text: &str| crate::text::duration::parse(text).filter(|_| text.ends_with(char::is_alphabetic));
    texts.fields.parsed("by", "a duration of at most a day with its unit, such as 30s, 10m or 2h", with_unit)
}

pub(super) fn user(texts: &Texts<'_>) -> Option<Template> {
    let user = texts.one("user")?;
    let (name, known) = (user.unbound(), texts.scope.user_names());
    match known.filter(|known| user.is_constant() && !known.contains(&name.as_str())) {
        None => Some(user),
        Some(known) => {
            let help = match suggest(&name, known.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("add it under `users` in _config.yaml, or use one of: {}", known.join(", ")),
            };
            texts.fields.problems.refuse(user.span(), format!("there is no user `{name}`"), help)
        }
    }
}

pub(super) fn remembered_name(texts: &Texts<'_>) -> Option<String> {
    let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let name = texts
        .fields
        .parsed("name", "letters, digits, `-` and `_`", |text| Some(text).filter(is_name).map(str::to_owned))?;
    texts.scope.remembered.borrow_mut().push(name.clone());
    Some(name)
}

pub(super) fn ordered_texts(texts: &Texts<'_>) -> Option<Vec<Template>> {
    let (node, expected) = (texts.fields.node("expected")?, texts.many("expected"));
    if expected.len() < 2 || expected.iter().any(|text| text.unbound().trim().is_empty()) {
        return texts.fields.problems.refuse(
            &node.span,
            "an order needs two texts or more",
            "write it as in [Apples, Pears]",
        );
    }
    Some(expected)
}
