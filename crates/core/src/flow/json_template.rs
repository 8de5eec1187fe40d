//! JSON whose strings may have variables in them.

use serde_json::Value as Json;

use super::template::{Bindings, Scope, Template};
use crate::input::Node;

/// A JSON value as it is written in a flow.
#[derive(Debug, Clone)]
pub enum JsonTemplate {
    /// A string.
    Text(Template),
    /// A list.
    List(Vec<Self>),
    /// An object.
    Map(Vec<(String, Self)>),
    /// A number, a flag or null.
    Plain(Json),
}

impl JsonTemplate {
    pub(super) fn read(node: &Node, scope: &Scope<'_>) -> Self {
        let entry = |(key, value): &(Node, Node)| (key.text().unwrap_or_default().to_owned(), Self::read(value, scope));
        match (node.items(), node.entries()) {
            (Some(items), _) => Self::List(items.iter().map(|item| Self::read(item, scope)).collect()),
            (_, Some(entries)) => Self::Map(entries.iter().map(entry).collect()),
            _ if node.to_json().is_string() => Self::Text(scope.template(node)),
            _ => Self::Plain(node.to_json()),
        }
    }

    /// The value with its variables filled in.
    pub fn render(&self, bindings: &Bindings) -> Json {
        match self {
            Self::Text(text) => text.render(bindings).into(),
            Self::List(items) => items.iter().map(|item| item.render(bindings)).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.clone(), value.render(bindings))).collect(),
            Self::Plain(value) => value.clone(),
        }
    }

    /// As a storage holds it: a string as it is, and anything else as JSON text.
    pub fn render_text(&self, bindings: &Bindings) -> String {
        if let Self::Text(text) = self { text.render(bindings) } else { self.render(bindings).to_string() }
    }

    /// Each string in it, with the nearest key above it. `key` is its own.
    pub(super) fn texts<'a>(&'a self, key: &'a str) -> Vec<(&'a str, &'a Template)> {
        match self {
            Self::Text(text) => vec![(key, text)],
            Self::List(items) => items.iter().flat_map(|item| item.texts(key)).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, value)| value.texts(key)).collect(),
            Self::Plain(_) => Vec::new(),
        }
    }
}
