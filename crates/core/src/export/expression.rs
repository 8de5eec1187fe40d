//! Users' texts as TypeScript expressions, in which they stay text.

use std::collections::BTreeSet;

use super::secrets::{Stretch, Withheld};
use crate::flow::Target;
use crate::flow::template::{Bindings, Part, Template};
use crate::text::quoting::Dialect;

/// The variables of a run, with what stands for each in a spec.
const RUN_VARIABLES: [(&str, &str); 8] = [
    ("base_url", "ui.baseUrl"),
    ("session_id", "ui.sessionId"),
    ("date", "ui.date"),
    ("time", "ui.time"),
    ("screenshots_dir", "ui.settings.screenshots"),
    ("report_path", "ui.settings.report"),
    ("mail.code", "ui.mail.code"),
    ("mail.link", "ui.mail.link"),
];

/// A string literal.
pub(super) fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// An object literal of the fields that have a value.
pub(super) fn object<'k>(fields: impl IntoIterator<Item = (&'k str, Option<String>)>) -> String {
    let fields: Vec<_> = fields.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", value?))).collect();
    if fields.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", fields.join(", ")) }
}

/// Writes expressions, and notes what they need.
pub(super) struct Expressions {
    pub withheld: Withheld,
    /// The names of the helpers that the statements call.
    pub helpers: BTreeSet<&'static str>,
    pub env: BTreeSet<String>,
}

impl Expressions {
    pub fn new(withheld: Withheld) -> Self {
        Self { withheld, helpers: ["Ui"].into(), env: BTreeSet::new() }
    }

    /// A string literal that only people read, with labels in place of its secrets.
    pub fn label(&self, text: &str) -> String {
        string(&self.withheld.redact(text))
    }

    fn variable(&mut self, name: &str) -> String {
        self.helpers.insert("env");
        self.env.insert(name.to_owned());
        format!("env({})", string(name))
    }

    /// `text`, with its secrets taken from the environment.
    pub fn constant(&mut self, text: &str) -> String {
        let stretches = self.withheld.split(text).into_iter().map(|stretch| match stretch {
            Stretch::Open(text) => string(text),
            Stretch::Withheld(name) => self.variable(&name),
        });
        sum(stretches.collect())
    }

    fn part(&mut self, part: &Part) -> String {
        match part {
            Part::Literal(text) | Part::Value(text) => self.constant(text),
            Part::Env(name) => self.variable(name),
            Part::Remembered(name) => format!("ui.remembered.get({})", string(name)),
            Part::Run(name) => match RUN_VARIABLES.iter().find(|(known, _)| known == name) {
                Some((_, expression)) => (*expression).to_owned(),
                None => string(&format!("{{{name}}}")),
            },
        }
    }

    fn parts(&mut self, parts: &[Part]) -> String {
        // Neighbours are joined first, since a secret may lie across them.
        let mut joined: Vec<Part> = Vec::new();
        for part in parts {
            match (joined.last_mut(), part) {
                (Some(Part::Literal(last) | Part::Value(last)), Part::Literal(text) | Part::Value(text)) => {
                    last.push_str(text)
                }
                _ => joined.push(part.clone()),
            }
        }
        sum(joined.iter().map(|part| self.part(part)).collect())
    }

    pub fn text(&mut self, template: &Template) -> String {
        match self.withheld.as_whole(template) {
            Some(name) => self.variable(&name),
            None => self.parts(template.parts()),
        }
    }

    pub fn maybe(&mut self, template: &Option<Template>) -> Option<String> {
        template.as_ref().map(|template| self.text(template))
    }

    pub fn texts(&mut self, templates: &[Template]) -> String {
        list(templates.iter().map(|template| self.text(template)))
    }

    /// A text in which the variables of the run, and the variables `env`, are still as written.
    pub fn unbound(&mut self, mut text: &str, env: &[String]) -> String {
        let of_run = RUN_VARIABLES.iter().map(|(name, _)| (format!("{{{name}}}"), Part::Run(name)));
        let marks: Vec<_> =
            of_run.chain(env.iter().map(|name| (format!("${{{name}}}"), Part::Env(name.clone())))).collect();
        let mut parts = Vec::new();
        while let Some((at, (mark, part))) =
            marks.iter().filter_map(|mark| Some((text.find(&mark.0)?, mark))).min_by_key(|(at, _)| *at)
        {
            parts.extend((at > 0).then(|| Part::Literal(text[..at].to_owned())).into_iter().chain([part.clone()]));
            text = &text[at + mark.len()..];
        }
        parts.extend((!text.is_empty()).then(|| Part::Literal(text.to_owned())));
        self.parts(&parts)
    }

    /// Code in `dialect`. A value that is known only when the spec runs is quoted then.
    pub fn code(&mut self, dialect: Dialect, template: &Template) -> String {
        let name = match dialect {
            Dialect::Plain => return self.text(template),
            Dialect::Shell => "shell",
            Dialect::Sql => "sql",
            Dialect::Script => "script",
            Dialect::Selector => "selector",
        };
        let plain = template.unbound();
        if template.is_constant() && self.withheld.redact(&plain) == plain {
            return self.constant(&template.render_as(dialect, &Bindings::default()));
        }
        let (mut turns, mut places, mut code) = (Vec::new(), Vec::new(), String::new());
        for part in template.parts() {
            if matches!(part, Part::Literal(_)) != (turns.len() % 2 == 0) {
                turns.push(string(""));
            }
            turns.push(self.part(part));
            match part {
                Part::Literal(literal) => code.push_str(literal),
                _ => {
                    places.push(string(&String::from_iter(dialect.open_at_end(&code))));
                    // No value opens or closes anything, so one stands for all.
                    dialect.append(&mut code, "x");
                }
            }
        }
        self.helpers.insert("withValues");
        format!("withValues(\"{name}\", {}, {})", list(turns), list(places))
    }

    pub fn selector(&mut self, template: &Template) -> String {
        self.code(Dialect::Selector, template)
    }

    pub fn target(&mut self, target: &Target) -> String {
        let plain = target.name.unbound();
        let is_selector = plain.find(['[', '(']).is_some_and(|at| !plain[..at].ends_with(' '));
        let name = if is_selector { self.selector(&target.name) } else { self.text(&target.name) };
        let within = target.within.as_ref().map(|within| self.selector(within));
        match (within, target.near.as_ref().map(|near| self.text(near))) {
            (None, None) => name,
            (within, near) => object([("name", Some(name)), ("within", within), ("near", near)]),
        }
    }

    pub fn maybe_target(&mut self, target: &Option<Target>) -> String {
        target.as_ref().map_or_else(|| "null".to_owned(), |target| self.target(target))
    }
}

fn sum(terms: Vec<String>) -> String {
    if terms.is_empty() { string("") } else { terms.join(" + ") }
}
