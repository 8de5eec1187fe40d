//! Reads the texts of a mapping as templates.

use super::Target;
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

    pub fn target(&self) -> Option<Target> {
        let within = self.one("within");
        match self.one("target") {
            Some(name) => Some(Target { name, within }),
            None => within.map(|name| Target { name, within: None }),
        }
    }

    pub fn refuse<T>(&self, message: &str, help: &str) -> Option<T> {
        self.fields.problems.refuse(self.fields.span, message, help)
    }
}
