//! Reads a mapping by its [`Shape`], reporting every unknown, missing and mistyped key.

use crate::prelude::*;
use crate::text::duration;
use crate::text::excerpt;

/// A name without case or separators, so that `requiresAuth` and `Requires-Auth` are `requires_auth`.
pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// The known name that `written` is most likely a slip for.
pub(crate) fn suggest<'k>(written: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let written = fold(&excerpt(written, 60));
    let scored = known.into_iter().map(|name| (strsim::osa_distance(&written, &fold(name)), name));
    scored.filter(|(distance, name)| *distance <= (name.len() / 3).max(1)).min_by_key(|(d, _)| *d).map(|(_, name)| name)
}

/// The help for a name that is none of `known`: the one that was likely meant, or else all of them.
pub(crate) fn alternatives(written: &str, known: impl IntoIterator<Item = &'static str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match suggest(written, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of: {}", known.join(", ")),
    }
}

/// The values of a mapping under their canonical keys.
pub(crate) struct Fields<'a> {
    found: Vec<(&'static Key, &'a Node)>,
    pub span: &'a Span,
    pub problems: &'a Problems,
}

impl<'a> Fields<'a> {
    /// `what` names the mapping in messages, as in "a `click` step".
    pub fn read(node: &'a Node, what: &str, shapes: &[Shape], problems: &'a Problems) -> Option<Self> {
        let keys = || shapes.iter().flat_map(|shape| shape.iter());
        let Some(entries) = node.entries() else {
            let some: Vec<_> = keys().take(3).map(|key| format!("`{}`", key.name)).collect();
            let help = format!("write `key: value` pairs, with keys such as {}", some.join(", "));
            return problems.refuse(&node.span, format!("{what} must be a mapping"), help);
        };
        let mut found: Vec<(&'static Key, &Node)> = Vec::new();
        let mut misspelt = Vec::new();
        for (name, value) in entries {
            let written = name.text().unwrap_or_default();
            let exact = keys().find(|key| key.spellings().any(|spelling| spelling == written));
            match exact.or_else(|| keys().find(|key| key.spellings().any(|spelling| fold(spelling) == fold(written)))) {
                Some(key) if found.iter().any(|(earlier, _)| earlier.name == key.name) => {
                    let message = format!("`{written}` repeats `{}` in {what}", key.name);
                    problems.report(&name.span, Diagnostic::error(message).help("keep one of them"));
                }
                Some(key) => found.push((key, value)),
                // Places to keep anchors and editor settings.
                None if written.starts_with("x-") || written.starts_with(['.', '$']) => {}
                None => {
                    let meant = suggest(written, keys().flat_map(Key::spellings));
                    let meant = keys().find(|key| key.spellings().any(|spelling| Some(spelling) == meant));
                    misspelt.extend(meant.map(|key| key.name));
                    problems.report(&name.span, unknown_key(written, what, meant));
                }
            }
        }
        let is_there = |name| found.iter().any(|(key, _)| key.name == name) || misspelt.contains(&name);
        for key in keys().filter(|key| key.required && !is_there(key.name)) {
            problems.report(&node.span, Diagnostic::error(format!("{what} needs `{}`", key.name)));
        }
        Some(Self { found, span: &node.span, problems })
    }

    /// These values, and those of `base` for the keys that they lack, other than `but`.
    pub fn over(mut self, base: Option<Self>, but: Option<&str>) -> Self {
        self.found.extend(base.into_iter().flat_map(|base| base.found).filter(|(key, _)| Some(key.name) != but));
        self
    }

    fn entry(&self, name: &str) -> Option<(&'static Key, &'a Node)> {
        self.found.iter().copied().find(|(key, _)| key.name == name)
    }

    /// The value even if it is null: `value: null` types the word.
    pub fn raw(&self, name: &str) -> Option<&'a Node> {
        self.entry(name).map(|(_, node)| node)
    }

    /// The value, unless it is missing or null. A key that checks something may not be left empty.
    pub fn node(&self, name: &str) -> Option<&'a Node> {
        let (key, node) = self.entry(name)?;
        if key.checks && node.text().is_some_and(|text| text.trim().is_empty()) {
            let is_comment = node.span.following().trim_start_matches([':', ' ']).starts_with('#');
            let help = if is_comment { "`#` starts a comment; put quotes around the value" } else { "give it a value" };
            return self.problems.refuse(&node.span, format!("`{name}` is empty"), help);
        }
        Some(node).filter(|node| key.checks || !node.is_null())
    }

    /// `node` if it is a scalar.
    pub fn scalar(&self, name: &str, node: &'a Node) -> Option<&'a Node> {
        if node.text().is_none() {
            let help = "put quotes around a text that starts with `{` or `[`, or has `: ` in it";
            return self.problems.refuse(&node.span, format!("`{name}` must be text"), help);
        }
        if node.span.following().strip_prefix(" #").is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) {
            let warning = Diagnostic::warning(format!("`{name}` ends before the `#`, which starts a comment"));
            self.problems.report(&node.span, warning.help("put quotes around the value if the rest belongs to it"));
        }
        Some(node)
    }

    pub(crate) fn text_node(&self, name: &str) -> Option<&'a Node> {
        self.scalar(name, self.node(name)?)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.text_node(name)?.text().map(str::to_owned)
    }

    /// The items of a list, or a single value as a list of one.
    pub fn list(&self, name: &str) -> &'a [Node] {
        self.node(name).map_or(&[], |node| node.items().unwrap_or(std::slice::from_ref(node)))
    }

    pub(crate) fn text_nodes(&self, name: &str) -> Vec<&'a Node> {
        self.list(name).iter().filter_map(|node| self.scalar(name, node)).collect()
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.text_nodes(name).iter().filter_map(|node| node.filled().map(str::to_owned)).collect()
    }

    /// The text as `read` understands it; `wanted` says what would do where it does not.
    pub fn parsed<T>(&self, name: &str, wanted: &str, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let node = self.text_node(name)?;
        let text = node.text()?.trim();
        read(text).or_else(|| {
            self.problems.refuse(
                &node.span,
                format!("`{name}` cannot be `{}`", excerpt(text, 60)),
                format!("use {wanted}"),
            )
        })
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.parsed(name, "true or false", |text| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        })
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.parsed(name, "a whole number", |text| text.parse().ok())
    }

    pub fn duration(&self, name: &str) -> Option<Duration> {
        self.parsed(name, "a duration of at most a day, such as 500ms, 30s or 2m", duration::parse)
    }

    /// A time limit, which is of no use at zero.
    pub fn timeout(&self, name: &str) -> Option<Duration> {
        let limit = self.duration(name)?;
        if limit < Duration::from_millis(200) {
            let message = format!("`{name}` is only {}", duration::display(limit));
            return self.problems.refuse(
                &self.node(name)?.span,
                message,
                "the least is 200ms, and a bare number is milliseconds; write 30s for seconds",
            );
        }
        Some(limit)
    }

    pub fn choice(&self, name: &str) -> Option<&'static str> {
        let Kind::Choice(choices) = self.entry(name)?.0.kind else { return None };
        let read = |text: &str| choices.iter().copied().find(|choice| fold(choice) == fold(text));
        self.parsed(name, &format!("one of: {}", choices.join(", ")), read)
    }

    pub fn object(&self, name: &str) -> Option<Fields<'a>> {
        let Kind::Object(shape) = self.entry(name)?.0.kind else { return None };
        Self::read(self.node(name)?, &format!("`{name}`"), &[shape], self.problems)
    }

    pub fn objects(&self, name: &str) -> Vec<Fields<'a>> {
        let Some(Kind::List(shape)) = self.entry(name).map(|(key, _)| key.kind) else { return Vec::new() };
        let what = format!("an entry of `{name}`");
        self.list(name).iter().filter_map(|node| Self::read(node, &what, &[shape], self.problems)).collect()
    }
}

fn unknown_key(written: &str, what: &str, meant: Option<&Key>) -> Diagnostic {
    let message = format!("unknown key `{}` in {what}", excerpt(written, 60));
    let reads_like_a_check = ["expect", "assert"].iter().any(|start| fold(written).starts_with(start));
    match meant {
        Some(key) if key.checks => Diagnostic::error(message).help(format!("did you mean `{}`?", key.name)),
        Some(key) => Diagnostic::warning(message).help(format!("it is ignored; did you mean `{}`?", key.name)),
        // Without it, the step would be about any row.
        None if fold(written) == "near" => Diagnostic::error(message)
            .help("`near` goes with a `target`; in a selector, write the row as in `tr:has-text('TEXT')`"),
        None if fold(written) == "target" && what.contains("`assert`") => Diagnostic::warning(message)
            .help("it is ignored; name the control in `selector`, as in `role=textbox[name=\"Email\"]`"),
        None if reads_like_a_check => {
            Diagnostic::error(message).help("it would check nothing here; put the check in a step of its own")
        }
        None => Diagnostic::warning(message).help("it is ignored"),
    }
}
