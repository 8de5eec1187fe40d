//! Turns the fields of one step into an [`Action`].

use super::{Action, Button, Question, ReadBack, ScrollTo, Target, Viewport};
use crate::flow::expectation::Expectation;
use crate::flow::template::{Scope, Template};
use crate::input::Fields;
use crate::text::quoting::Dialect;

/// The fields of a mapping, with the variables that its texts may use.
pub(super) struct Texts<'a> {
    pub fields: &'a Fields<'a>,
    pub scope: &'a Scope<'a>,
}

impl Texts<'_> {
    pub fn one(&self, name: &str) -> Option<Template> {
        self.code(name, Dialect::Plain)
    }

    pub fn code(&self, name: &str, dialect: Dialect) -> Option<Template> {
        Some(self.scope.template_as(dialect, self.fields.text_node(name)?))
    }

    pub fn many(&self, name: &str) -> Vec<Template> {
        self.fields.text_nodes(name).into_iter().map(|node| self.scope.template(node)).collect()
    }

    fn at_least_one(&self, name: &str) -> Option<Vec<Template>> {
        let (texts, node) = (self.many(name), self.fields.node(name)?);
        if node.items().is_some_and(<[_]>::is_empty) {
            return self.fields.problems.refuse(&node.span, format!("`{name}` is empty"), "give it a value");
        }
        Some(texts)
    }

    /// A value that may be empty on purpose, as in `value: ""`.
    pub fn maybe_empty(&self, name: &str) -> Option<Template> {
        let node = self.fields.raw(name)?;
        let node = if node.is_null() { self.fields.node(name)? } else { node };
        Some(self.scope.template(self.fields.scalar(name, node)?))
    }

    fn target(&self) -> Option<Target> {
        let within = self.one("within");
        match self.one("target") {
            Some(name) => Some(Target { name, within }),
            None => within.map(|name| Target { name, within: None }),
        }
    }

    fn refuse<T>(&self, message: &str, help: &str) -> Option<T> {
        self.fields.problems.refuse(self.fields.span, message, help)
    }
}

/// `name` is one of `keys::ACTIONS`, other than `include`. On `None`, the problem has been reported.
pub(super) fn action(name: &str, texts: &Texts<'_>) -> Option<Action> {
    let fields = texts.fields;
    // Read before any `?`, so that one missing key does not hide the problems of the others.
    let target = texts.target();
    Some(match name {
        "open" => Action::Open { url: texts.one("url")? },
        "reload" => Action::Reload,
        "click" => {
            let button = match fields.choice("button") {
                Some("middle") => Button::Middle,
                Some("right") => Button::Right,
                _ => Button::Left,
            };
            let count = fields.parsed("count", "1, 2 or 3", |text| text.parse().ok().filter(|n| (1..=3).contains(n)));
            Action::Click { target: target?, button, count: count.unwrap_or(1) }
        }
        "hover" => Action::Hover { target: target? },
        "fill" => Action::Fill { value: texts.maybe_empty("value")?, target: target? },
        "type" => Action::Type { value: texts.maybe_empty("value")?, target },
        "press" => Action::Press { key: texts.one("key")?, target },
        "select" => Action::Select { options: texts.at_least_one("option")?, target: target? },
        "check" | "uncheck" => Action::Check { target: target?, checked: name == "check" },
        "upload" => Action::Upload { files: texts.at_least_one("file")?, target: target? },
        "drag" => Action::Drag { to: Target { name: texts.one("to")?, within: None }, target: target? },
        "scroll" => Action::Scroll { to: scroll_to(texts, target.is_some())?, target },
        "wait" => Action::Wait { duration: fields.duration("duration")? },
        "viewport" => Action::Viewport { size: viewport(texts)? },
        "dialog" => Action::Dialog {
            accept: fields.flag("accept").unwrap_or(true),
            value: texts.one("value"),
            expected: texts.one("expected"),
        },
        "download" => Action::Download { target, filename: texts.one("filename"), contains: texts.one("contains") },
        "tab" => Action::Tab { to: texts.one("to"), close: fields.flag("close").unwrap_or(false) },
        "eval" => Action::Eval { expected: texts.maybe_empty("expected"), js: texts.code("js", Dialect::Script)? },
        "assert_url" => Action::AssertUrl { expected: texts.one("expected")? },
        "assert_text" => Action::AssertText { expected: texts.one("expected")?, target },
        "assert" => {
            let (selector, expect) = (texts.one("selector"), expectation(texts));
            Action::Assert { selector: selector?, expect: expect?, within: texts.one("within") }
        }
        "screenshot" => Action::Screenshot { filename: texts.one("filename").or_else(|| texts.one("screenshot")) },
        "assert_screenshot" => {
            let share = |text: &str| text.parse().ok().filter(|share| (0.0..1.0).contains(share));
            let threshold = fields.parsed("threshold", "a share from 0 to below 1, as in 0.01", share).unwrap_or(0.0);
            Action::AssertScreenshot { mask: texts.many("mask"), threshold, filename: texts.one("filename")? }
        }
        "read_back" => Action::ReadBack(Box::new(ReadBack::read(texts)?)),
        "mail" => Action::Mail(Box::new(super::Mail::read(texts)?)),
        "llm-check" => Action::LlmCheck(question(texts, "criteria")?),
        "llm-wait" => Action::LlmWait(question(texts, "checkpoints")?),
        _ => return texts.refuse(&format!("`{name}` cannot be used here"), "see the flow reference"),
    })
}

fn scroll_to(texts: &Texts<'_>, has_target: bool) -> Option<ScrollTo> {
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

fn viewport(texts: &Texts<'_>) -> Option<Viewport> {
    let fields = texts.fields;
    if fields.node("size").is_some() {
        return fields.parsed("size", Viewport::WANTED, Viewport::parse);
    }
    let sides = fields.text("width").zip(fields.text("height"));
    sides.and_then(|(width, height)| Viewport::parse(&format!("{width}x{height}"))).or_else(|| {
        texts.refuse("a `viewport` step needs `size`, or `width` and `height`", &format!("use {}", Viewport::WANTED))
    })
}

fn expectation(texts: &Texts<'_>) -> Option<Template> {
    let expect = texts.one("expect")?;
    match Expectation::parse(&expect.unbound()) {
        Ok(_) => Some(expect),
        Err(_) if !expect.is_constant() && expect.unbound().starts_with("count:") => Some(expect),
        Err(help) => {
            texts.fields.problems.refuse(expect.span(), format!("unknown expectation `{}`", expect.unbound()), help)
        }
    }
}

fn question(texts: &Texts<'_>, key: &str) -> Option<Question> {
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
