//! Reads the texts of a mapping as templates.

use super::Target;
use crate::flow::template::{Scope, Template};
use crate::input::{Fields, Node};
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

    pub(crate) fn at_least_one(&self, name: &str) -> Option<Vec<Template>> {
        let (texts, node) = (self.many(name), self.fields.node(name)?);
        if node.items().is_some_and(<[_]>::is_empty) {
            return self.fields.problems.refuse(&node.span, format!("`{name}` is empty"), "give it a value");
        }
        Some(texts)
    }

    /// A value that may be empty on purpose, as in `value: ""`.
    pub(crate) fn maybe_empty(&self, name: &str) -> Option<Template> {
        let node = self.fields.raw(name)?;
        let node = if node.is_null() { self.fields.node(name)? } else { node };
        Some(self.scope.template(self.fields.scalar(name, node)?))
    }

    /// The entries of the mapping under `name`.
    pub fn entries(&self, name: &str) -> Vec<(String, &Node)> {
        let Some(node) = self.fields.node(name) else { return Vec::new() };
        let refuse = || {
            self.fields.problems.refuse(
                &node.span,
                format!("`{name}` must be a mapping"),
                "write `name: value` pairs below it",
            )
        };
        let entries = node.entries().or_else(refuse).unwrap_or_default().iter();
        entries.filter_map(|(key, value)| Some((key.text()?.to_owned(), value))).collect()
    }

    /// A mapping of texts under names that HTTP allows, as those of headers and cookies are.
    pub fn headers(&self, name: &str) -> Vec<(String, Template)> {
        let is_token = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic() && !"\"(),/:;<=>?@[\\]{}".contains(c))
        };
        let entry = |(key, value): (String, &Node)| match is_token(&key) {
            true => Some((key, self.scope.template(self.fields.scalar(name, value)?))),
            false => self.fields.problems.refuse(
                &value.span,
                format!("`{key}` is no valid name in `{name}`"),
                "use letters, digits, `-` and `_`",
            ),
        };
        self.entries(name).into_iter().filter_map(entry).collect()
    }

    pub fn target(&self) -> Option<Target> {
        let (within, near) = (self.one("within"), self.one("near"));
        match (self.one("target"), within) {
            (Some(name), within) => Some(Target { name, within, near }),
            (None, Some(name)) => Some(Target { name, within: None, near }),
            (None, None) => self.fields.problems.refuse(
                near?.span(),
                "`near` needs a `target`",
                "name the control that stands near this text; for the row itself, add `within: tr` or the like",
            ),
        }
    }

    pub fn refuse<T>(&self, message: &str, help: &str) -> Option<T> {
        self.fields.problems.refuse(self.fields.span, message, help)
    }
}
