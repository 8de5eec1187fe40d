//! One attempt at a flow: its state, and the loop over its steps.

pub mod early_checks;
pub mod effects;
pub mod ending;
pub mod pictures;
pub mod recheck;
pub mod snapshot;
pub mod sources;
mod stale;
pub mod targets;

use tracing::Instrument;
use uiproof_core::flow::Mock;
use uiproof_core::flow::template::Bindings;
use uiproof_core::input::Span;
use uiproof_core::result::StepResult;
use uiproof_core::result::event::Event;
use uiproof_core::text::excerpt;
use uiproof_core::text::quoting::Dialect;
use uiproof_judge::rules::check_undone::Rechecks;
use uiproof_judge::rules::{Review, RuleContext, error_alert};
use uiproof_probe::{BrowserError, SavedLogin, Session};

use crate::runner::actions::{mail, navigate, question, user};
use crate::runner::evidence::{filmstrip, record};
use crate::runner::prelude::*;
use crate::runner::waiting::browser_failed;
use crate::runner::{SLOW_ANSWER, actions, evidence};

/// How long a step may overrun the flow's limit before it is cut off. Its own message says more than a time-out.
const OVERRUN: Duration = Duration::from_secs(3);

/// One attempt at a flow, in a session of its own.
pub(super) struct FlowAttempt<'a> {
    pub context: RunContext<'a>,
    pub flow: &'a Flow,
    pub session: Session,
    pub login: Option<Arc<SavedLogin>>,
    /// The run's variables with those that steps have set, once one has.
    own_bindings: Option<Bindings>,
    pub deadline: Instant,
    /// The index of the step in hand.
    pub index: usize,
    /// The activity's clock at the start of the latest action.
    pub action_clock: u64,
    /// Whether a step has begun that must not be repeated.
    pub may_have_written: bool,
    /// Whether a step stops waiting once a rule has failed the flow. A replay has to see the later steps too.
    pub fails_at_once: bool,
    /// The index of the step that has done so.
    pub stopped_waiting: std::sync::OnceLock<usize>,
    pub visit: navigate::Visit,
    pub users: user::Windows,
    /// The mocks in force, each with the number of its routing rule. `None` until the first step.
    pub mocks: Option<Vec<(usize, &'a Mock)>>,
    pub pending: Pending,
    pub rules: RuleContext,
    pub evidence: evidence::Kept,
    pub result: FlowResult,
}

/// What steps leave for later steps, or for the end of the flow, to decide.
#[derive(Default)]
pub(super) struct Pending {
    /// The first thing that keeps a flow from PASS without stopping it, such as a missing baseline.
    pub undecided: Option<Finding>,
    pub effects: effects::EffectLog,
    pub rechecks: Rechecks,
    pub dialogs: Vec<uiproof_judge::checks::dialog::Planned>,
    pub readings: question::Readings,
    pub inbox: mail::Inbox,
}

/// The finding on a key or a step that a desktop app cannot have.
pub(super) fn web_only(name: &str) -> Finding {
    Finding::new(Rule::InvalidFlow, format!("`{name}` cannot be used with a desktop app"))
}

impl<'a> FlowAttempt<'a> {
    pub async fn begin(context: RunContext<'a>, flow: &'a Flow, entry: Entry) -> Result<Self, Box<Finding>> {
        let login = entry.login();
        let is_desktop = context.app.is_desktop();
        if let Some((key, span)) = flow.state.own_keys.iter().find(|(key, _)| is_desktop && *key != "mocks") {
            return Err(web_only(key).at(span).into());
        }
        let (session, base_url) =
            context.session_in(&flow.state, flow.viewport, entry).await.map_err(|error| match error {
                _ if is_desktop => {
                    Finding::new(Rule::AppUnreachable, "the app did not start").actual(error.to_string())
                }
                BrowserError::Refused(why) => {
                    let mut finding = Finding::new(Rule::InvalidFlow, "the browser cannot start in this state")
                        .actual(why.lines().next().unwrap_or_default());
                    let own = flow.state.own_keys.iter().map(|(_, span)| span);
                    finding.location =
                        flow.state.device.iter().map(Template::span).chain(own).next().map(Span::location);
                    finding
                }
                _ => browser_failed(&error),
            })?;
        if flow.steps.iter().any(|step| step.action.properties().needs_bodies) {
            session.keep_request_bodies();
        }
        let effects = effects::EffectLog::of(flow, &context.bindings);
        let mut rules = context.rules(&base_url);
        rules.allow = rules.allow.with(&flow.allow);
        rules.allow_by_step = flow.steps.iter().map(|step| step.allow.clone()).collect();
        rules.effects = effects.kinds().cloned().collect();
        Ok(Self {
            context,
            flow,
            session,
            login,
            own_bindings: None,
            deadline: Instant::now() + flow.time_limit(context.project.config.flow_timeout),
            index: 0,
            action_clock: 0,
            may_have_written: false,
            fails_at_once: false,
            stopped_waiting: std::sync::OnceLock::new(),
            visit: navigate::Visit::default(),
            users: user::Windows::default(),
            mocks: None,
            pending: Pending { effects, ..Pending::default() },
            rules,
            evidence: evidence::Kept::default(),
            result: record::blank(&context, flow),
        })
    }

    pub async fn steps(&mut self) -> Result {
        for index in 0..self.flow.steps.len() {
            early_checks::before_step(self, index).await;
            self.take_step(index).await?;
            early_checks::after_step(self, index);
        }
        Ok(())
    }

    /// Takes the step at `index`. The result must have one entry for each step before it.
    pub async fn take_step(&mut self, index: usize) -> Result {
        let (flow, step) = (self.flow, &self.flow.steps[index]);
        filmstrip::before_step(self, index).await;
        let started = Instant::now();
        self.index = index;
        let title = self.title_of(step);
        if let Some(recording) = &self.evidence.recording {
            recording.begin_step(&title, &step.span.location()).await;
        }
        self.result.steps.push(StepResult::new(title, false, 0, None));
        let outcome = match self.deadline.checked_duration_since(started) {
            Some(left) => {
                let waits_for_judge =
                    step.action.kind() == ActionKind::Wait && step.action.properties().question.is_some();
                let overrun = if waits_for_judge { question::JUDGE_ALLOWANCE } else { OVERRUN };
                let span = tracing::info_span!("step", number = index + 1, action = step.action.name());
                let perform = actions::perform(self, step).instrument(span);
                tokio::time::timeout(left + overrun, perform).await.unwrap_or(Err(StepError::OutOfTime))
            }
            None => Err(StepError::OutOfTime),
        };
        let result = &mut self.result.steps[index];
        (result.held, result.duration_ms) = (outcome.is_ok(), started.elapsed().as_millis() as u64);
        self.context.engine.emit(Event::step_finished(&flow.id, result));
        if let Some(recording) = &self.evidence.recording {
            recording.end_step(&self.session).await;
        }
        outcome.map_err(|failure| failure.located(index + 1, &step.span))
    }

    pub fn title_of(&self, step: &Step) -> String {
        excerpt(&self.context.secrets.redact(&step.action.title()), 160)
    }

    pub fn step(&self) -> &'a Step {
        &self.flow.steps[self.index]
    }

    /// The number of the step in hand, from 1.
    pub fn number(&self) -> usize {
        self.index + 1
    }

    pub fn bindings(&self) -> &Bindings {
        self.own_bindings.as_ref().unwrap_or(&self.context.bindings)
    }

    pub fn bindings_mut(&mut self) -> &mut Bindings {
        self.own_bindings.get_or_insert_with(|| self.context.bindings.clone())
    }

    pub fn text(&self, template: &Template) -> String {
        template.render(self.bindings())
    }

    pub fn selector(&self, template: &Template) -> String {
        template.render_as(Dialect::Selector, self.bindings())
    }

    /// The file of the project, or of its suite, that `name` means.
    pub fn file(&self, name: &Template) -> Result<std::path::PathBuf> {
        let (project, written) = (self.context.project, self.text(name));
        let found =
            [&project.root, &project.suite_dir].into_iter().map(|dir| dir.join(&written)).find(|path| path.exists());
        Ok(found.ok_or_else(|| {
            Finding::new(Rule::InvalidFlow, format!("there is no file {written} in the project")).at(name.span())
        })?)
    }

    pub fn clock(&self) -> u64 {
        self.session.activity(|activity| activity.clock)
    }

    pub fn time_limit(&self) -> Duration {
        self.flow.time_limit(self.context.project.config.flow_timeout)
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// The wait of the step in hand. A step's own `timeout` is final; the default stretches for a slow answer.
    pub fn wait(&self) -> Wait {
        self.step().timeout.map_or_else(|| self.usual_wait(), |own| self.wait_at_most(own))
    }

    pub fn wait_at_most(&self, limit: Duration) -> Wait {
        Wait::new(limit, self.deadline.min(Instant::now() + limit))
    }

    pub fn usual_wait(&self) -> Wait {
        let limit = self.context.project.config.step_timeout;
        Wait::new(limit, self.deadline.min(Instant::now() + limit + SLOW_ANSWER))
    }

    /// Lets the page settle, leaving the flow at least half of the time that it has left.
    pub async fn settle(&self, patience: Patience) -> Result<Vec<bool>> {
        Ok(self.session.settle(patience, SLOW_ANSWER.min(self.time_left() / 2)).await?)
    }

    /// Just before an input. From here on the flow is never repeated, and only what shows from here on is an answer.
    pub fn commit(&mut self) {
        (self.may_have_written, self.action_clock) = (true, self.clock());
    }

    /// Notes that a positive check of the page's content has held.
    pub fn confirm(&mut self) {
        self.rules.confirmations.push(self.clock());
    }

    /// Points `finding` at the line of the step that it names, unless it has a more exact place.
    pub fn at_its_step(&self, finding: Finding) -> Finding {
        match finding.step.and_then(|step| self.flow.steps.get(step.checked_sub(1)?)) {
            Some(step) => finding.at(&step.span),
            None => finding,
        }
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.result.notes.push(note.into());
    }

    pub fn review(&self) -> Review {
        self.session.activity(|activity| uiproof_judge::rules::review(activity, &self.rules))
    }

    pub fn final_failure(&self) -> Option<Finding> {
        self.session.activity(|activity| uiproof_judge::rules::final_failure(activity, &self.rules))
    }

    /// Whether there is no use in waiting for anything.
    pub fn has_failed_already(&self) -> bool {
        self.fails_at_once && self.final_failure().is_some()
    }

    pub fn error_alert(&self) -> Option<Finding> {
        let expected = error_alert::expected_by(self.flow, self.bindings(), &self.rules)?;
        self.session.activity(|activity| error_alert::review(activity, &self.rules, &expected))
    }
}
