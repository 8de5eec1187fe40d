//! Flows: ShipGuard manifests, checked and with their includes expanded. Start at [`parse`].

mod action;
mod adapter;
mod device;
mod effect;
pub mod expectation;
mod inspection;
mod json_template;
mod keys;
mod mail;
mod manifest;
mod mock;
mod operands;
mod properties;
mod questions;
mod read_back;
mod request_check;
mod script;
mod state;
mod storage_check;
pub mod template;
mod texts;

use std::time::Duration;

use globset::GlobSet;

pub use action::Action;
pub use adapter::Adapter;
pub use effect::{DomChange, Effect, EffectKind, StatusPattern};
pub use inspection::{AuditRequest, LayoutRequest};
pub use json_template::JsonTemplate;
pub use mail::{CodeRule, Mail};
pub use manifest::{Includes, NoIncludes, parse};
pub use mock::{Mock, MockBody};
pub use operands::{Button, Position, Question, ScrollTo, Target, Viewport};
pub use properties::{ActionKind, Properties};
pub use read_back::{Claim, DataCheck, DataSource, Literal, PathError, ReadBack, Shown, json_path};
pub use request_check::RequestCheck;
pub use script::{Line, Script, read_fragment};
pub use state::{Account, Clock, StartState};
pub use storage_check::{Storage, StorageCheck};

#[cfg(test)]
pub(crate) use {action::MANUAL as ACTION_MANUAL, keys::MANIFEST, keys::STEP};

pub(crate) use adapter::KEYS as ADAPTER;
pub(crate) use keys::{ALLOW, manifest_schema, with_steps};
pub(crate) use manifest::globs;
pub(crate) use state::KEYS as STATE;

use crate::flow::template::Template;
use crate::input::{Fields, Span, alternatives};
use crate::result::rule::Rule;
use crate::text::mentions;
use crate::text::phrase::Matching;

/// A checked manifest.
#[derive(Debug, Clone)]
pub struct Flow {
    /// Its path below the suite's folder, without the suffix.
    pub id: String,
    /// What people call it.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// How early it runs.
    pub priority: Priority,
    /// Words that a filter can select it by.
    pub tags: Vec<String>,
    /// Whether it starts signed in.
    pub requires_auth: bool,
    /// Whether it is kept but not run.
    pub deprecated: bool,
    /// Whether it must run while no other flow does.
    pub serial: bool,
    /// Whether it writes real data.
    pub side_effects: bool,
    /// The limit for the whole flow.
    pub timeout: Option<Duration>,
    /// The size of its window.
    pub viewport: Option<Viewport>,
    /// The state that its browser starts in, with the config's keys.
    pub state: StartState,
    /// The source files that it verifies.
    pub covers: GlobSet,
    /// Its own file and the files that it includes.
    pub files: Vec<String>,
    /// The built-in rules that it lifts.
    pub allow: Allowances,
    /// Its steps, at least one.
    pub steps: Vec<Step>,
    /// The names of its stages, if it has any.
    pub stages: Vec<String>,
    /// What its actions must cause.
    pub effects: Vec<Effect>,
    /// Whether it names a user by `{credentials.*}`.
    pub uses_credentials: bool,
    /// The environment variables that it names, with the first place of each.
    pub env: Vec<(String, Span)>,
}

impl Flow {
    /// Its first step that waits for a mail, with its index.
    pub fn first_mail(&self) -> Option<(usize, &Mail)> {
        let mut steps = self.steps.iter().enumerate();
        steps.find_map(|(at, step)| if let Action::Mail(mail) = &step.action { Some((at, &**mail)) } else { None })
    }

    /// How long it may take. One that names no limit gets `default`, on top of the time that its steps ask for.
    pub fn time_limit(&self, default: Duration) -> Duration {
        let asked = |step: &Step| match step.action.properties() {
            Properties { duration: Some(duration), .. } => duration,
            Properties { kind: ActionKind::Wait, question: Some(_), .. } => step.timeout.unwrap_or(Question::WAIT),
            _ => step.timeout.unwrap_or_default(),
        };
        self.timeout.unwrap_or_else(|| default + self.steps.iter().map(asked).sum::<Duration>())
    }

    /// Whether it says that it writes, or has a step that may.
    pub fn may_write(&self) -> bool {
        self.side_effects || self.steps.iter().any(|step| step.action.may_write())
    }

    /// Its mocks in the order in which they come into force: those of its start, then those of its steps.
    pub fn mocks(&self) -> impl Iterator<Item = &Mock> {
        let of_steps = self
            .steps
            .iter()
            .filter_map(|step| if let Action::Mock(mock) = &step.action { Some(&**mock) } else { None });
        self.state.mocks.iter().chain(of_steps)
    }

    /// The users that its `as` steps name.
    pub fn users(&self) -> impl Iterator<Item = &Template> {
        self.steps.iter().filter_map(|step| if let Action::As { user } = &step.action { Some(user) } else { None })
    }

    /// The addresses that it opens, in order.
    pub fn opened(&self) -> impl Iterator<Item = &Template> {
        self.steps.iter().filter_map(|step| if let Action::Open { url } = &step.action { Some(url) } else { None })
    }
}

/// How early a flow runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// First.
    High,
    /// The default.
    Medium,
    /// Last.
    Low,
}

/// One step of a flow.
#[derive(Debug, Clone)]
pub struct Step {
    /// What it does.
    pub action: Action,
    /// Where it was written.
    pub span: Span,
    /// How long it may wait for what it needs.
    pub timeout: Option<Duration>,
    /// The built-in rules that are lifted for what this step causes.
    pub allow: Allowances,
    /// How its texts and its target are compared with the page's.
    pub matching: Matching,
    /// The name of a screenshot to take after it.
    pub screenshot: Option<Template>,
    /// The place of its stage in [`Flow::stages`].
    pub stage: Option<usize>,
}

/// The built-in rules and browser errors that a config, a flow or a step accepts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Allowances {
    /// From `allow`.
    pub rules: Vec<Rule>,
    /// From `allow_browser_errors`: parts of messages, in any letter case.
    pub browser_errors: Vec<String>,
}

impl Allowances {
    pub(crate) fn read(fields: &Fields<'_>) -> Self {
        let liftable = || Rule::ALL.iter().filter(|rule| rule.is_liftable());
        let rules = fields.text_nodes("allow").into_iter().filter_map(|node| {
            let name = node.text()?.trim().to_lowercase().replace('_', "-");
            liftable().copied().find(|rule| rule.name() == name).or_else(|| {
                let help = alternatives(&name, liftable().map(|rule| rule.name()));
                fields.problems.refuse(&node.span, format!("`{name}` is no rule that can be allowed"), help)
            })
        });
        Self { rules: rules.collect(), browser_errors: fields.texts("allow_browser_errors") }
    }

    /// What either accepts.
    #[must_use]
    pub fn with(&self, other: &Self) -> Self {
        Self {
            rules: [&self.rules[..], &other.rules].concat(),
            browser_errors: [&self.browser_errors[..], &other.browser_errors].concat(),
        }
    }

    /// Whether `rule` is lifted.
    pub fn lifts(&self, rule: Rule) -> bool {
        self.rules.contains(&rule)
    }

    /// Whether a browser error with this text is accepted.
    pub fn accepts_error(&self, text: &str) -> bool {
        self.browser_errors.iter().any(|part| mentions(text, part))
    }
}
