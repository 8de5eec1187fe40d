//! Finds the flows next to the one that a user has given.
//!
//! [`study`] learns what the literal flow does. From that and the site map, each [`Explorer`] has [`Idea`]s. An idea
//! is only a guess, so [`rehearse`] tries it through a [`PageDriver`], and what the site does decides what the flow will
//! check. [`distill`] merges the [`Proposal`]s. Nothing here drives a browser: the caller brings the [`PageDriver`].

mod angles;
pub mod brief;
mod buttons;
pub mod caution;
pub mod change;
mod change_moves;
pub mod crawl;
mod dictated;
mod distill;
mod forms;
#[cfg(test)]
mod guard_tests;
mod ideas;
pub mod intuition;
mod literal;
mod page_driver;
mod paging;
mod places;
mod prelude;
mod search_terms;
mod settings;
#[cfg(test)]
mod tests;
mod values;
mod vocabulary;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use uiproof_core::flow::{Line, Script};
use uiproof_core::observation::survey::{Control, Page, SiteMap, step_on};
use uiproof_judge::consensus::CheckTrust;

pub use angles::Explorer;
pub use dictated::{DictatedStep, Dictation, outline};
pub use distill::{Distilled, Proposer, distill};
pub use ideas::{Idea, rehearse};
pub use literal::{Literal, login_steps, sign_in_prefix, study};
pub use page_driver::{Exchange, PageDriver, StepObservation};
pub use paging::is_paged_away;
pub use vocabulary::topics;

use crate::explore::caution::Risk;
use crate::explore::crawl::route_of;

/// What every explorer knows.
#[derive(Debug, Clone, Copy)]
pub struct SiteFacts<'a> {
    /// The pages of the site.
    pub map: &'a SiteMap,
    /// What the persona is about, from [`topics`].
    pub topics: &'a [String],
    /// The risks that the owner has allowed.
    pub allowed: &'a [Risk],
    /// Whether flows start signed in.
    pub signed_in: bool,
    /// Whether there is a mailbox that the `mail` action can read.
    pub has_mailbox: bool,
}

impl SiteFacts<'_> {
    /// Whether `page` is more than a redirect. A start may be one, unless its goal is on the map too.
    fn stands_alone(&self, page: &Page) -> bool {
        let is_there = |page: &Page| route_of(&page.survey.url) == page.route;
        is_there(page)
            || page.depth == 0
                && !self.map.pages.iter().any(|other| is_there(other) && other.survey.url == page.survey.url)
    }
}

/// A flow that has been rehearsed, with the reasons for it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proposal {
    /// What people call it.
    pub name: String,
    /// What the persona expects.
    pub goal_one_line: String,
    /// Why the persona needs it.
    pub rationale: String,
    /// How it extends the literal flow.
    pub adjacency_to_literal: String,
    /// Where it starts. With `outcome`, this tells it from other flows.
    pub entry_point: String,
    /// What it ends with.
    pub outcome: String,
    /// The flow.
    pub flow: Script,
    /// How far its checks are to be trusted.
    pub standing: CheckTrust,
    /// Whether it changes data.
    pub writes: bool,
    /// Whether it changes data that other runs see, so that it must run alone.
    pub runs_alone: bool,
    /// The steps that put a changed setting back, if the flow ends early.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undo: Vec<Line>,
    /// What looked wrong in its rehearsal.
    pub suspicion: Option<String>,
    /// Whether that was an error of the site, which counts as a failed run.
    pub failed_rehearsal: bool,
    /// Whether that was an alert that tells of a breakdown, and nothing worse.
    pub raised_an_alert: bool,
    /// Whether it has held once, with data that is the same in every run.
    pub may_not_repeat: bool,
}

impl Proposal {
    fn new(name: String, goal: String, steps: Vec<Line>) -> Self {
        let flow = Script { steps, ..Script::default() };
        Self { name, goal_one_line: goal, flow, standing: CheckTrust::Grounded, ..Self::default() }
    }

    /// Declares the write that the rehearsal saw as an effect.
    fn causing(mut self, write: Option<&Exchange>) -> Self {
        if let Some(write) = write {
            self.writes = true;
            self.require(write);
        }
        self
    }

    fn require(&mut self, request: &Exchange) {
        let effects = self.flow.keys.entry("expected_user_effects").or_insert_with(|| json!([]));
        effects.as_array_mut().into_iter().for_each(|effects| effects.push(request.as_effect()));
    }

    fn suspecting(self, suspicion: String) -> Self {
        Self { suspicion: Some(suspicion), raised_an_alert: false, ..self }
    }

    fn suspecting_fault_in(self, observation: &StepObservation) -> Self {
        let suspicion = observation.fault();
        Self { raised_an_alert: suspicion.is_some() && observation.error().is_none(), suspicion, ..self }
    }

    /// Notes the error that `observation` shows.
    fn erring(mut self, observation: &StepObservation) -> Self {
        // A 405 to a script breaks no rule, so the flow must ask for a better answer.
        if let Some(unserved) =
            observation.unserved().filter(|_| observation.errors.is_empty() && observation.page.status != Some(405))
        {
            self.require(&Exchange { status: 200, ..unserved.clone() });
        }
        let (failed_rehearsal, writes) =
            (!observation.errors.is_empty(), observation.requests.iter().any(Exchange::is_write));
        Self { failed_rehearsal, writes: writes || self.writes, ..self.suspecting_fault_in(observation) }
    }

    fn ending(self, outcome: impl Into<String>) -> Self {
        Self { outcome: outcome.into(), ..self }
    }

    fn guessed(self) -> Self {
        Self { standing: CheckTrust::Guessed, ..self }
    }

    /// The manifest that `uiproof run` takes.
    pub fn manifest(&self) -> Script {
        let mut script = Script { steps: self.flow.steps.clone(), ..Script::default() };
        let told = [("name", &self.name), ("description", &self.goal_one_line)];
        script.keys.extend(told.map(|(key, text)| (key.to_owned(), Json::from(text.as_str()))));
        script.keys.extend(self.flow.keys.clone());
        let flags = [("side_effects", self.writes), ("serial", self.runs_alone)];
        script.keys.extend(flags.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| ((*key).to_owned(), true.into())));
        script
    }
}

/// What came of rehearsing one idea.
#[derive(Debug, Clone, Default)]
pub struct IdeaOutcome {
    /// The flow, or why there is none.
    pub proposal: Option<Proposal>,
    /// Why it gave no flow.
    pub dropped: Option<String>,
    /// The ideas that it led to.
    pub leads: Vec<Idea>,
}

impl IdeaOutcome {
    /// An idea gives no flow, for the reason `why`.
    pub fn dropped(why: impl ToString) -> Self {
        Self { dropped: Some(why.to_string()), ..Self::default() }
    }
}

/// Why an idea, or a step that a model has dictated, gives no flow.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoFlow {
    /// It might do harm, so no other attempt is made.
    #[error("left alone: {0}")]
    LeftAlone(String),
    /// The site refused what was entered, in these words.
    #[error("its input was turned down: {0}")]
    TurnedDown(String),
    /// It failed, or showed nothing worth a flow.
    #[error("{0}")]
    Fruitless(String),
}

impl From<&str> for NoFlow {
    fn from(why: &str) -> Self {
        Self::Fruitless(why.to_owned())
    }
}

fn open(address: &str) -> Line {
    Line::new("open").with("url", address)
}

/// Opens a page with nothing left of the one before. A route in the fragment would keep the document.
fn open_anew(address: &str) -> Vec<Line> {
    [open(address)].into_iter().chain(address.contains('#').then(reload)).collect()
}

fn reload() -> Line {
    Line::new("reload")
}

fn wait(duration: &str) -> Line {
    Line::new("wait").with("duration", duration)
}

fn see(text: &str) -> Line {
    Line::new("assert_text").with("expected", text)
}

/// A step on `control`. A name with a number in it is a count, which the next flow will have changed.
fn act(action: &str, control: &Control) -> Line {
    // A key goes to a button sooner than to a field of the same name.
    let is_unsure = control.target.contains(|c: char| c.is_ascii_digit()) || action == "press";
    if is_unsure { Line::new(action).with("target", &*control.selector) } else { step_on(action, control) }
}

/// `line`, which must make something happen: a change of the address or the DOM, or a request.
fn expecting_a_change(line: Line) -> Vec<Line> {
    let state = "[location.href, document.body.outerHTML, performance.getEntriesByType('resource').length].join()";
    let eval = |js: String| Line::new("eval").with("js", js);
    vec![
        eval(format!("void (window.uiproofBefore = {state})")),
        line,
        wait("1s"),
        eval(format!("window.uiproofBefore === {state} ? 'nothing happened' : 'something happened'"))
            .with("expected", "something happened"),
    ]
}
