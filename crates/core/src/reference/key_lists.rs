//! Tables of keys as Markdown lists.

use crate::prelude::*;

/// Writes lists of keys. A table that an action has shown is linked to, and not written again.
#[derive(Default)]
pub(super) struct KeyLists {
    /// The names in each such table, with the link.
    shown: Vec<(Vec<&'static str>, String)>,
}

impl KeyLists {
    pub fn of(&self, keys: &[Key]) -> String {
        self.indented(keys, "")
    }

    /// The same for the keys of the action at `link`.
    pub fn under(&mut self, link: String, keys: &[Key]) -> String {
        let list = self.of(keys);
        let tables = keys.iter().filter_map(inner_keys).chain([keys]);
        self.shown.extend(tables.map(|table| (names(table), link.clone())));
        list
    }

    fn indented(&self, keys: &[Key], indent: &str) -> String {
        keys.iter().map(|key| self.item(key, indent)).collect()
    }

    fn item(&self, key: &Key, indent: &str) -> String {
        let bold = if key.required { "**" } else { "" };
        let mut item = format!("{indent}- {bold}`{}`{bold}", key.name);
        if !key.aliases.is_empty() {
            item += &format!(" ({})", code_list(key.aliases.iter().copied()));
        }
        item += &format!(": {}", key.doc);
        if let Kind::Choice(choices) = key.kind {
            item += &format!(" One of {}.", code_list(choices.iter().copied()));
        }
        let inner = inner_keys(key).unwrap_or_default();
        match self.shown.iter().find(|(shown, _)| *shown == names(inner)) {
            Some((_, link)) => format!("{item} Its keys are under {link}.\n"),
            None => format!("{item}\n{}", self.indented(inner, &format!("{indent}  "))),
        }
    }
}

fn inner_keys(key: &Key) -> Option<&[Key]> {
    match key.kind {
        Kind::Object(shape) | Kind::List(shape) => Some(shape),
        _ => None,
    }
}

fn names(keys: &[Key]) -> Vec<&'static str> {
    keys.iter().map(|key| key.name).collect()
}

pub(super) fn code_list(names: impl Iterator<Item = &'static str>) -> String {
    names.map(|name| format!("`{name}`")).join(", ")
}
