//! A YAML or JSON document as a tree that knows its positions and keeps each scalar as it was written.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::MAX_INPUT_BYTES;
use crate::prelude::*;

pub(super) const MAX_DEPTH: usize = 64;
/// A larger mapping gets an index, so that looking up each of its keys takes no quadratic time.
const MAX_SEARCHED_KEYS: usize = 32;

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub span: Span,
    pub(super) value: Value,
    index: OnceLock<Arc<HashMap<String, usize>>>,
}

#[derive(Debug, Clone)]
pub(super) enum Value {
    /// `typed` is what the format makes of the text, where that is not a string.
    Scalar {
        text: String,
        typed: Option<Box<Json>>,
    },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// A scalar as written: `007` stays `007`.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A scalar that says something.
    pub fn filled(&self) -> Option<&str> {
        self.text().filter(|text| !self.is_null() && !text.trim().is_empty())
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar { typed: Some(typed), .. } if typed.is_null())
    }

    pub fn items(&self) -> Option<&[Node]> {
        match &self.value {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[(Node, Node)]> {
        match &self.value {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The value of the key `name`, to the letter, unless it is missing or null.
    pub fn field(&self, name: &str) -> Option<&Node> {
        let entries = self.entries()?;
        let mut names = entries.iter().map(|(key, _)| key.text().unwrap_or_default());
        let at = match entries.len() {
            ..=MAX_SEARCHED_KEYS => names.position(|key| key == name),
            _ => self.index.get_or_init(|| Arc::new(names.map(str::to_owned).zip(0..).collect())).get(name).copied(),
        };
        Some(&entries[at?].1).filter(|node| !node.is_null())
    }

    /// The value at a dotted path of keys, in any letter case, unless it is missing or null.
    pub fn get(&self, path: &str) -> Option<&Node> {
        path.split('.').try_fold(self, |node, name| {
            let is_meant = |(key, _): &&(Node, Node)| key.text().is_some_and(|key| key.eq_ignore_ascii_case(name));
            node.field(name).or_else(|| Some(&node.entries()?.iter().find(is_meant)?.1).filter(|node| !node.is_null()))
        })
    }

    /// The value with the types that its format gives it.
    pub fn to_json(&self) -> Json {
        self.json_where(&|_, _| true)
    }

    /// The value for writing back: a number that would come out in another form, such as `1.10`, stays a text.
    pub(crate) fn to_json_as_written(&self) -> Json {
        self.json_where(&|text, typed| typed.as_number().is_none_or(|number| number.to_string() == text))
    }

    fn json_where(&self, takes_type: &dyn Fn(&str, &Json) -> bool) -> Json {
        match &self.value {
            Value::Scalar { typed: Some(typed), text } if takes_type(text, typed) => (**typed).clone(),
            Value::Scalar { text, .. } => Json::String(text.clone()),
            Value::List(items) => items.iter().map(|item| item.json_where(takes_type)).collect(),
            Value::Map(entries) => entries
                .iter()
                .map(|(key, value)| (key.text().unwrap_or_default(), value.json_where(takes_type)))
                .collect(),
        }
    }
}

/// Builds nodes from any serde format. A string that the format lends from the source tells its own position.
pub(super) struct Builder<'a> {
    source: &'a Arc<Source>,
    /// Stands in for a value whose own position is unknown, such as a string with escapes.
    latest: RefCell<Span>,
    /// Aliases may repeat content, but not beyond this many bytes.
    budget: Cell<usize>,
    /// Our own reason for stopping, with its position.
    refusal: RefCell<Option<Diagnostic>>,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let budget = source.text().len() + MAX_INPUT_BYTES / 16;
        Self { source, latest: RefCell::new(source.span(0, 0)), budget: Cell::new(budget), refusal: RefCell::default() }
    }

    pub fn seed(&self) -> Seed<'_, 'a> {
        Seed { builder: self, depth: 0 }
    }

    pub fn refusal(&self) -> Option<Diagnostic> {
        self.refusal.take()
    }

    fn refuse<E: de::Error>(&self, problem: Diagnostic) -> E {
        let error = E::custom(&problem.message);
        self.refusal.replace(Some(problem.at(&self.latest.borrow())));
        error
    }

    fn node<E: de::Error>(&self, value: Value, span: Span) -> Result<Node, E> {
        let cost = match &value {
            Value::Scalar { text, .. } => text.len().max(1),
            _ => 1,
        };
        let Some(left) = self.budget.get().checked_sub(cost) else {
            return Err(self.refuse(Diagnostic::error("aliases blow this file up past the limit")));
        };
        self.budget.set(left);
        Ok(Node { span, value, index: OnceLock::new() })
    }

    fn scalar<E: de::Error>(&self, text: String, typed: Option<Json>) -> Result<Node, E> {
        let span = self.latest.borrow().clone();
        self.node(Value::Scalar { text, typed: typed.map(Box::new) }, span)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Seed<'b, 'a> {
    builder: &'b Builder<'a>,
    depth: usize,
}

impl Seed<'_, '_> {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(self.builder.refuse(too_deep()));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn typed<E: de::Error>(self, value: impl Into<Json>) -> Result<Node, E> {
        let value = value.into();
        self.builder.scalar(value.to_string(), Some(value))
    }
}

pub(super) fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("this file is nested deeper than the limit of {MAX_DEPTH}"))
}

impl<'de> DeserializeSeed<'de> for Seed<'_, '_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed<'_, '_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plain value (a text that starts with `!` needs quotes)")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.typed(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.typed(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.typed(value)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Node, E> {
        self.builder.scalar(value.to_string(), None)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Node, E> {
        self.builder.scalar(value.to_string(), None)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        if value.is_finite() { self.typed(value) } else { self.builder.scalar(value.to_string(), None) }
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.builder.scalar(String::new(), Some(Json::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        if let Some(span) = self.builder.source.span_of(text) {
            self.builder.latest.replace(span);
        }
        self.builder.scalar(text.to_owned(), None)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let (inner, span) = (self.deeper()?, self.builder.latest.borrow().clone());
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(inner)? {
            items.push(item);
        }
        self.builder.node(Value::List(items), span)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let (inner, outer_span) = (self.deeper()?, self.builder.latest.borrow().clone());
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        while let Some(key) = access.next_key_seed(inner)? {
            let Some(name) = key.text() else {
                let problem = Diagnostic::error("a key must be plain text");
                return Err(self.builder.refuse(problem.help("put quotes around a value that starts with `{`")));
            };
            if !seen.insert(name.to_owned()) {
                let problem = Diagnostic::error(format!("duplicate key `{name}`"));
                return Err(self.builder.refuse(problem.help("keep one; if it starts a new step, put `- ` before it")));
            }
            entries.push((key, access.next_value_seed(inner)?));
        }
        let span = entries.first().map_or(outer_span, |(key, _)| key.span.clone());
        self.builder.node(Value::Map(entries), span)
    }
}

/// Reads a JSON document.
pub(crate) fn read_json(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    let builder = Builder::new(source);
    let mut deserializer = serde_json::Deserializer::from_str(source.text());
    let read = builder.seed().deserialize(&mut deserializer).and_then(|node| deserializer.end().map(|()| node));
    read.map_err(|error| {
        builder.refusal().unwrap_or_else(|| {
            let span = source.span_at(error.line(), error.column());
            let problem = Diagnostic::error(format!("not valid JSON: {}", without_position(&error.to_string())));
            let help = match source.text().trim_start() {
                "" => "the file is empty; write {} in it, or delete it",
                text if text.starts_with("```") => "remove the lines with ```, which are Markdown",
                text if text.contains("\n<<<<<<< ") => "resolve the merge conflict in this file",
                _ if span.following().starts_with(['/', '*']) => "JSON has no comments; remove this one",
                _ if span.location().excerpt.contains(['“', '”', '\'']) => "JSON takes only straight double quotes",
                _ if error.to_string().contains("escape") => "write each backslash twice, or use `/` in a path",
                _ => return problem.at(&span),
            };
            problem.at(&span).help(help)
        })
    })
}

/// Gives each key of `object` that is one of `known` in another letter case its own spelling.
pub(crate) fn respell(object: &mut serde_json::Map<String, Json>, known: &[&str]) {
    let missing: Vec<_> = known.iter().filter(|name| !object.contains_key(**name)).collect();
    for (key, value) in std::mem::take(object) {
        let meant = missing.iter().find(|name| name.eq_ignore_ascii_case(&key) && !object.contains_key(***name));
        object.insert(meant.map_or(key, ToString::to_string), value);
    }
}

/// A counter in a state file, also as editors and other tools save it: `2`, `"2"` or `2.0`.
pub(crate) fn counter(value: Option<&Json>) -> u64 {
    value
        .and_then(|value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()))
        .map_or(0, |count| count as u64)
}

/// A parser's message without its own "at line 3 column 7".
pub(super) fn without_position(message: &str) -> &str {
    message.split(" at line ").next().unwrap_or(message)
}
