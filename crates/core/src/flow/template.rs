//! Texts with variables in them: `{base_url}`, `{data.name}`, `${FROM_THE_ENVIRONMENT}`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::input::{Diagnostic, MAX_INPUT_BYTES, Node, Problems, Span, suggest};
use crate::text::quoting::Dialect;

/// The variables whose values are known only when a flow runs.
const RUN_VARIABLES: [&str; 6] = ["base_url", "session_id", "screenshots_dir", "report_path", "date", "time"];

/// The one-time code that a `mail` step has read.
pub const MAIL_CODE: &str = "mail.code";
/// The latest link that a `mail` step has followed.
pub const MAIL_LINK: &str = "mail.link";

/// How many times `data` values may refer on to other values.
const MAX_NESTING: usize = 8;
/// How many keys are compared with a name that is not found.
const MAX_SUGGESTED: usize = 500;

/// One piece of a [`Template`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// Text written in place. In a command or a query, it is code.
    Literal(String),
    /// A value from `data` or `credentials`. In a command or a query, it is quoted.
    Value(String),
    /// A variable of the run, such as `base_url`.
    Run(&'static str),
    /// What a `remember` step has read, by its name.
    Remembered(String),
    /// An environment variable, whose value is a secret.
    Env(String),
}

/// A text from a user's file. `data` and `credentials` are filled in; the rest is bound when the flow runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    parts: Vec<Part>,
    span: Span,
}

/// The values of the variables for one run.
#[derive(Debug, Clone, Default)]
pub struct Bindings {
    /// `base_url`, `session_id`, `screenshots_dir`, `report_path`, `date` and `time`.
    pub run: BTreeMap<&'static str, String>,
    /// What `remember` steps have read.
    pub remembered: BTreeMap<String, String>,
    /// The environment variables that templates name.
    pub env: BTreeMap<String, String>,
}

impl Template {
    /// Where it was written.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Its pieces, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The environment variables that it needs.
    pub fn env_names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| if let Part::Env(name) = part { Some(name.as_str()) } else { None })
    }

    /// The text with its variables filled in. One without a value stays as written.
    pub fn render(&self, bindings: &Bindings) -> String {
        self.render_as(Dialect::Plain, bindings)
    }

    /// Like [`Template::render`], with each value quoted for `dialect`.
    pub fn render_as(&self, dialect: Dialect, bindings: &Bindings) -> String {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(code) => text.push_str(code),
                Part::Value(value) => dialect.append(&mut text, value),
                Part::Run(name) => dialect.append(&mut text, bindings.run.get(name).unwrap_or(&format!("{{{name}}}"))),
                Part::Remembered(name) => dialect
                    .append(&mut text, bindings.remembered.get(name).unwrap_or(&format!("{{remembered.{name}}}"))),
                Part::Env(name) => dialect.append(&mut text, bindings.env.get(name).unwrap_or(&format!("${{{name}}}"))),
            }
        }
        text
    }

    /// The text with the variables of the run and the environment left as written.
    pub fn unbound(&self) -> String {
        self.render(&Bindings::default())
    }

    /// Whether it is the same in every run.
    pub fn is_constant(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Literal(_) | Part::Value(_)))
    }
}

/// What `{data.*}` and `{credentials.*}` refer to while a file is parsed.
#[derive(Clone)]
pub(crate) struct Scope<'a> {
    /// The `data` mappings, strongest first.
    pub data: Vec<&'a Node>,
    pub credentials: Option<&'a Node>,
    pub problems: &'a Problems,
    /// The environment variables that the templates name, with the first place of each.
    pub env: Rc<RefCell<BTreeMap<String, Span>>>,
    pub mailpit_url: Option<&'a Node>,
    /// The variables that the `mail` steps so far will have set.
    pub from_mail: Rc<RefCell<Vec<&'static str>>>,
    /// The names that the `remember` steps so far will have set.
    pub remembered: Rc<RefCell<Vec<String>>>,
    pub users: Option<&'a Node>,
    pub uses_credentials: Rc<Cell<bool>>,
}

impl Scope<'_> {
    pub(crate) fn env_named(&self) -> Vec<(String, Span)> {
        self.env.take().into_iter().collect()
    }

    /// The names that `as` takes, unless the default user's is known only when the flow runs.
    pub fn user_names(&self) -> Option<Vec<&str>> {
        let default = self
            .credentials
            .and_then(crate::project::config::username_in)?
            .text()
            .filter(|name| !name.contains('{'))?;
        let others = self.users.and_then(Node::entries).unwrap_or_default().iter().filter_map(|(name, _)| name.text());
        Some(others.chain([default]).collect())
    }

    pub fn template(&self, node: &Node) -> Template {
        self.template_as(Dialect::Plain, node)
    }

    pub(crate) fn template_as(&self, dialect: Dialect, node: &Node) -> Template {
        let mut expansion = Expansion { scope: self, span: &node.span, dialect, parts: Vec::new() };
        if let Err(problem) = expansion.expand(node.text().unwrap_or_default(), 0) {
            self.problems.report(&node.span, problem);
        }
        Template { parts: expansion.parts, span: node.span.clone() }
    }

    fn find(&self, root: &str, path: &str) -> Result<&Node, Diagnostic> {
        let maps = if root == "data" { self.data.as_slice() } else { self.credentials.as_slice() };
        let descend = |node, name: &str| match Node::items(node) {
            Some(items) => items.get(name.parse::<usize>().ok()?),
            None => node.field(name),
        };
        maps.iter().find_map(|map| path.split('.').try_fold(*map, descend)).ok_or_else(|| {
            let known = maps.iter().filter_map(|map| map.entries()).flatten().filter_map(|(key, _)| key.text());
            let known = known.take(if self.problems.is_full() { 0 } else { MAX_SUGGESTED });
            let help = match suggest(path, known).filter(|meant| *meant != path) {
                Some(meant) => format!("did you mean `{{{root}.{meant}}}`?"),
                None if root == "data" => format!("add `{path}` under `data` in this flow or in _config.yaml"),
                None => format!("add `{path}` under `credentials` in _config.yaml"),
            };
            Diagnostic::error(format!("`{{{root}.{path}}}` has no value")).help(help)
        })
    }
}

struct Expansion<'a> {
    scope: &'a Scope<'a>,
    span: &'a Span,
    dialect: Dialect,
    parts: Vec<Part>,
}

impl Expansion<'_> {
    fn push_text(&mut self, text: &str, depth: usize) -> Result<(), Diagnostic> {
        // Each piece costs a little even when empty, so that references to empty values are bounded too.
        if depth > 0 && self.scope.problems.expand_by(text.len() + 16) > MAX_INPUT_BYTES {
            return Err(Diagnostic::error("variables blow this file up past the limit of 8 MiB"));
        }
        match (self.parts.last_mut(), depth) {
            (Some(Part::Literal(last)), 0) | (Some(Part::Value(last)), 1..) => last.push_str(text),
            (_, 0) if text.is_empty() => {}
            (_, 0) => self.parts.push(Part::Literal(text.to_owned())),
            _ => self.parts.push(Part::Value(text.to_owned())),
        }
        Ok(())
    }

    fn expand(&mut self, mut rest: &str, depth: usize) -> Result<(), Diagnostic> {
        if depth > MAX_NESTING {
            return Err(Diagnostic::error("these `data` values refer to each other without end"));
        }
        while let Some((before, after)) = rest.split_once('{') {
            let end = after.find(|c: char| !(c.is_alphanumeric() || "_.-".contains(c))).unwrap_or(after.len());
            let (name, closed) = (&after[..end], after[end..].starts_with('}'));
            let known = match before.strip_suffix('$').filter(|_| closed && self.is_env_name(name, depth)) {
                Some(escaped) if escaped.ends_with('$') => {
                    self.push_text(escaped, depth)?;
                    false
                }
                Some(before) => {
                    self.push_text(before, depth)?;
                    self.parts.push(Part::Env(name.to_owned()));
                    self.scope.env.borrow_mut().entry(name.to_owned()).or_insert_with(|| self.span.clone());
                    true
                }
                None => {
                    self.push_text(before, depth)?;
                    closed && self.expand_variable(name, depth)?
                }
            };
            if !known {
                self.push_text("{", depth)?;
            }
            rest = if known { &after[end + 1..] } else { after };
        }
        self.push_text(rest, depth)
    }

    fn is_env_name(&self, name: &str, depth: usize) -> bool {
        // A script has `${…}` of its own.
        let lower_case = self.dialect != Dialect::Script || depth > 0;
        let is_allowed =
            |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_' || lower_case && c.is_ascii_lowercase();
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_allowed)
    }

    /// Whether `name` is a variable; other text in braces is left alone.
    fn expand_variable(&mut self, name: &str, depth: usize) -> Result<bool, Diagnostic> {
        if let Some(variable) = RUN_VARIABLES.into_iter().find(|variable| *variable == name) {
            self.parts.push(Part::Run(variable));
            return Ok(true);
        }
        if name.starts_with("mail.") {
            let known = self.scope.from_mail.borrow().iter().copied().find(|known| *known == name);
            let help = "a `mail` step gives the steps after it {mail.code} with `code`, and {mail.link} with `follow`";
            let unknown = || Diagnostic::error(format!("`{{{name}}}` has no value here")).help(help);
            self.parts.push(Part::Run(known.ok_or_else(unknown)?));
            return Ok(true);
        }
        if let Some(own) = name.strip_prefix("remembered.") {
            if !self.scope.remembered.borrow().iter().any(|known| known == own) {
                let help = format!("put a `remember` step with `name: {own}` before this one");
                return Err(Diagnostic::error(format!("`{{{name}}}` has no value here")).help(help));
            }
            self.parts.push(Part::Remembered(own.to_owned()));
            return Ok(true);
        }
        let Some((root @ ("data" | "credentials"), path)) = name.split_once('.') else {
            self.warn_of_near_miss(name);
            return Ok(false);
        };
        let node = self.scope.find(root, path)?;
        self.scope.uses_credentials.update(|uses| uses || root == "credentials" && path != "password");
        for (index, item) in node.items().unwrap_or(std::slice::from_ref(node)).iter().enumerate() {
            let text = item.text().ok_or_else(|| Diagnostic::error(format!("`{{{name}}}` is a mapping, not text")))?;
            self.push_text(if index == 0 { "" } else { ", " }, depth + 1)?;
            self.expand(text, depth + 1)?;
        }
        Ok(true)
    }

    fn warn_of_near_miss(&self, name: &str) {
        let meant = match name.split_once('.') {
            Some((root, path)) => {
                suggest(root, ["data", "credentials", "remembered"]).map(|root| format!("{root}.{path}"))
            }
            None => suggest(name, RUN_VARIABLES).map(str::to_owned),
        };
        if let Some(meant) = meant.filter(|_| self.dialect != Dialect::Script) {
            let warning = Diagnostic::warning(format!("`{{{name}}}` is no variable, and stays as written"));
            self.scope.problems.report(self.span, warning.help(format!("did you mean `{{{meant}}}`?")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::{Source, read_yaml};
    use proptest::prelude::*;

    const DATA: &str =
        "{name: O'Hara, order: 'No. {session_id}', pin: '${PIN}', tags: [a, b], me: '{data.me}', price: 1.10}";

    fn render(dialect: Dialect, text: &str) -> Result<String, Box<Diagnostic>> {
        let yaml = format!("data: {DATA}\ntext: {}", serde_json::Value::from(text));
        let (root, problems) = (read_yaml(&Source::new("f", &yaml)).unwrap(), Problems::default());
        let config = crate::project::config::Config::default();
        let scope = config.scope(root.get("data"), &problems);
        let template = scope.template_as(dialect, root.get("text").unwrap());
        let bindings = Bindings {
            run: [("session_id", "s1".into())].into(),
            env: [("PIN".into(), "{date}".into())].into(),
            ..Bindings::default()
        };
        let parsed = problems.finish(Some(template.render_as(dialect, &bindings)));
        parsed.value.ok_or_else(|| parsed.problems[0].clone().into())
    }

    #[test]
    fn variables_are_filled_in_once() {
        let filled =
            render(Dialect::Plain, "{data.order} {data.pin} {data.tags} ${data.price} $${PIN} {other} {\"a\":1}");
        assert_eq!(filled.unwrap(), "No. s1 {date} a, b $1.10 ${PIN} {other} {\"a\":1}");
    }

    #[test]
    fn values_are_quoted_in_code_and_scripts_keep_their_own_dollars() {
        assert_eq!(render(Dialect::Sql, "where n = '{data.name}'").unwrap(), "where n = 'O''Hara'");
        assert_eq!(render(Dialect::Script, "`${total}`").unwrap(), "`${total}`");
    }

    #[test]
    fn missing_and_circular_values_are_errors() {
        assert_eq!(render(Dialect::Plain, "{data.nmae}").unwrap_err().message, "`{data.nmae}` has no value");
        assert!(render(Dialect::Plain, "{data.me}").unwrap_err().message.contains("without end"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn text_without_variables_is_unchanged(text in "[xé{}. -]{0,30}") {
            prop_assert_eq!(render(Dialect::Plain, &text).unwrap(), text);
        }
    }
}
