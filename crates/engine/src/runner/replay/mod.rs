//! Takes steps with the app's writes held back, and a snapshot after each, so that two versions can be compared.

mod as_run;
mod hold;

use std::collections::{BTreeMap, BTreeSet};

use tokio_util::sync::CancellationToken;
use uiproof_core::flow::{self, Line, Script};
use uiproof_core::input::Source;
use uiproof_core::observation::layout::LayoutFault;
use uiproof_core::observation::snapshot::{PageFault, Snapshot};
use uiproof_core::observation::survey::Survey;
use uiproof_core::result::{Status, StepResult};
use uiproof_judge::checks::address;
use uiproof_judge::proof::other_sites::Submission;
use uiproof_judge::proof::{StepKind, StepOutline};
use uiproof_probe::{BrowserError, Handling, Look};
use uiproof_strategy::explore::change::Way;

pub(crate) use self::as_run::may_end_as_run;
use self::hold::{Allowed, WriteHolder};
use crate::runner::arena::Arena;
use crate::runner::attempt::ending;
use crate::runner::attempt::snapshot::{add_alerts, compared_alerts, publish, screen_findings, settled};
use crate::runner::evidence::record;
use crate::runner::prelude::*;
use crate::runner::{actions, layout};

/// The id of every replayed flow, and so the folder of its evidence.
pub(crate) const REPLAY_ID: &str = "_verify";

/// A check that takes longer has waited for something, such as an animation, that the last snapshot may lack.
const BRIEF_CHECK: Duration = Duration::from_secs(1);

/// How to replay.
#[derive(Debug, Clone, Default)]
pub(crate) struct ReplayOptions {
    /// For `Math.random`.
    pub seed: u32,
    /// Whether writes are sent.
    pub writes: bool,
    /// The steps after which a picture is taken.
    pub pictures: BTreeSet<usize>,
    /// The origins of the app's other versions, which its pages may name as their own.
    pub aliases: Vec<String>,
    /// The flow that the steps are, if what they run is to be recorded for it.
    pub flow: Option<String>,
    /// Whether [`Recording::data`] is wanted.
    pub digests_data: bool,
    /// Cancelled once the first step has been performed.
    pub on_first_load: CancellationToken,
}

/// What one side has shown. All of it is redacted, but for the surveys.
#[derive(Debug, Clone, Default)]
pub(crate) struct Recording {
    /// All the steps, taken or not.
    pub steps: Vec<StepOutline>,
    /// One for each step that was taken. So are the next three.
    pub snapshots: Vec<Snapshot>,
    pub surveys: Vec<Survey>,
    pub durations: Vec<Duration>,
    /// The numbers that the page's probes had reported by then.
    pub reported: Vec<BTreeSet<u64>>,
    pub pictures: BTreeMap<usize, Vec<u8>>,
    /// The first step at which a write was held back.
    pub first_held: Option<usize>,
    /// Whether a page has asked a server for data.
    pub has_fetched: bool,
    /// A digest of that data, if it is wanted and all of it is known.
    pub data: Option<u64>,
    /// Whether no further step can be taken.
    pub has_ended: bool,
    /// What kept it from its steps, and is no fault of a page: the browser, the server or the login.
    pub obstacle: Option<Finding>,
}

impl Recording {
    /// Whether every step and every check of `flow` was made, with no write held back and no fault.
    pub fn is_whole_pass(&self, flow: &Flow) -> bool {
        let is_left_out = |step: &Step| step.action.properties().is_costly && step.action.properties().is_check;
        self.snapshots.len() == flow.steps.len()
            && self.first_held.is_none()
            && !self.is_troubled()
            && !flow.steps.iter().any(is_left_out)
    }

    /// Whether a step has failed, or a page has broken a rule.
    pub fn is_troubled(&self) -> bool {
        self.obstacle.is_some() || self.snapshots.iter().any(|page| page.failure.is_some() || !page.faults.is_empty())
    }
}

pub(crate) struct Replay<'a> {
    context: RunContext<'a>,
    flows: &'a Arena<Flow>,
    options: ReplayOptions,
    attempt: Option<FlowAttempt<'a>>,
    holder: Arc<WriteHolder>,
    /// The faults that earlier snapshots have.
    told: Vec<PageFault>,
    last_seen: Option<Seen>,
    began: Instant,
    /// How long its steps took, with the waits after them.
    took: Duration,
    pub recording: Recording,
}

/// The settled page, and how many requests had been made by then.
#[derive(Clone)]
struct Seen {
    survey: Survey,
    snapshot: Snapshot,
    requests: usize,
}

impl<'a> Replay<'a> {
    pub fn new(context: RunContext<'a>, flows: &'a Arena<Flow>, options: ReplayOptions) -> Self {
        let (holder, told, recording) = Default::default();
        Self {
            context,
            flows,
            options,
            attempt: None,
            holder,
            told,
            last_seen: None,
            began: Instant::now(),
            took: Duration::ZERO,
            recording,
        }
    }

    /// Takes those steps of `way` that it has not taken yet, and calls `after_step` after each.
    pub async fn advance(&mut self, way: &Way, after_step: &mut (dyn FnMut() + Send)) {
        if let Err(obstacle) = Box::pin(self.take_steps(way, after_step)).await {
            self.recording.obstacle = Some(obstacle.published(&self.context.secrets.redactor()));
            self.recording.has_ended = true;
        }
        self.took = self.began.elapsed();
    }

    /// The layout faults of the present screen, redacted. No step may follow.
    pub async fn layout_faults(&self, with_pictures: bool) -> Vec<LayoutFault> {
        let Some(attempt) = &self.attempt else { return Vec::new() };
        let redactor = attempt.redactor();
        let detail = if with_pictures { layout::Detail::Full(&redactor) } else { layout::Detail::Quick };
        let mut faults = layout::inspect_last_layout(&attempt.session, detail).await.unwrap_or_default();
        for LayoutFault { element, text, texts, other, .. } in &mut faults {
            let of_other = other.iter_mut().flat_map(|other| [&mut other.element, &mut other.text]);
            texts.iter_mut().chain([element, text]).chain(of_other).for_each(|text| redactor.clean(text));
        }
        faults
    }

    /// The recording, once no more steps follow. The page stays open.
    pub async fn conclude(&mut self) -> Recording {
        if let Some(attempt) = &self.attempt {
            self.recording.has_fetched = attempt.session.has_had_data();
            if self.options.digests_data && self.recording.obstacle.is_none() {
                self.recording.data = attempt.session.data_digest().await;
            }
            if let Some(id) = &self.options.flow {
                record::note_coverage(attempt, id, self.recording.is_whole_pass(attempt.flow)).await;
            }
        }
        std::mem::take(&mut self.recording)
    }

    pub async fn close(self) {
        if let Some(attempt) = self.attempt {
            attempt.session.close().await;
        }
    }

    pub async fn finish(mut self) -> Recording {
        let recording = self.conclude().await;
        self.close().await;
        recording
    }

    fn parse(&self, script: &Script) -> Result<&'a Flow, Box<Finding>> {
        let mut script = script.clone();
        // They are about the whole of a flow, and a replay may stop short of that or go beyond it.
        script.keys.retain(|key, _| !matches!(key.as_str(), "expected_user_effects" | "timeout"));
        script.steps.iter_mut().for_each(|step| drop(step.0.remove("screenshot")));
        let project = self.context.project;
        let parsed = flow::parse(REPLAY_ID, &Source::new(REPLAY_ID, &script.to_yaml()), &project.config, project);
        let problem = parsed.problems.iter().find(|problem| problem.is_error());
        let refusal = Finding::new(Rule::InvalidFlow, problem.map_or("", |problem| &problem.message));
        Ok(self.flows.put(parsed.value.ok_or(refusal)?))
    }

    async fn take_steps(&mut self, way: &Way, after_step: &mut (dyn FnMut() + Send)) -> Result<(), Box<Finding>> {
        let flow = self.parse(&way.script)?;
        let attempt = match &mut self.attempt {
            Some(attempt) => attempt,
            none => {
                let mut attempt =
                    FlowAttempt::begin(self.context, flow, Entry::of(self.context, flow, None).await?).await?;
                let prepared =
                    attempt.session.prepare_replay(self.holder.clone(), self.options.seed, !self.options.writes);
                prepared.await.map_err(|error| crate::runner::waiting::browser_failed(&error))?;
                if let Some(id) = &self.options.flow {
                    record::start_coverage(&mut attempt, id).await;
                }
                none.insert(attempt)
            }
        };
        attempt.flow = flow;
        attempt.rules.allow_by_step = flow.steps.iter().map(|step| step.allow.clone()).collect();
        attempt.result.steps.resize(flow.steps.len(), StepResult::new(String::new(), true, 0, None));
        self.recording.steps =
            flow.steps.iter().zip(&way.script.steps).map(|(it, line)| outline(attempt, it, line)).collect();
        for index in self.recording.snapshots.len()..flow.steps.len() {
            let step = &flow.steps[index];
            // Such a step shows what another program has done, of which a replay has had none done.
            self.recording.has_ended |= step.action.name() == "mail" && !self.options.writes;
            if self.recording.has_ended {
                break;
            }
            self.holder.allow(match () {
                () if way.first_risky.is_some_and(|risky| risky <= index) => Allowed::Nothing,
                () if index >= way.written && step.action.is_input() => Allowed::Reads,
                () if self.options.writes => Allowed::Everything,
                () => Allowed::SignIn,
            });
            self.take_step(index).await?;
            after_step();
        }
        Ok(())
    }

    async fn take_step(&mut self, index: usize) -> Result<(), Box<Finding>> {
        let Self { attempt: Some(attempt), holder, recording, told, last_seen, options, .. } = self else {
            return Ok(());
        };
        let (step, started) = (&attempt.flow.steps[index], Instant::now());
        (attempt.index, attempt.deadline) = (index, started + attempt.time_limit());
        attempt.pending.rechecks.0.clear();
        let mut outcome = Ok(());
        if !step.action.properties().is_costly || index == 0 {
            let performed = tokio::time::timeout(attempt.time_left(), actions::perform(attempt, step));
            outcome = performed.await.unwrap_or(Err(StepError::OutOfTime));
        }
        recording.durations.push(started.elapsed());
        options.on_first_load.cancel();
        let is_passive = step.action.kind() == ActionKind::Look && step.action.properties().is_check
            || step.action.properties().is_costly;
        let is_brief_look = is_passive && outcome.is_ok() && started.elapsed() <= BRIEF_CHECK;
        let is_unchanged = is_brief_look && is_as_seen(attempt, last_seen.as_ref()).await;
        last_seen.take_if(|_| !is_unchanged);
        let seen = match &outcome {
            Ok(()) | Err(StepError::Finding(_)) => look(attempt, holder, last_seen).await.map_err(StepError::from),
            Err(_) => Ok(Default::default()),
        };
        let is_lost = seen.is_err() || matches!(outcome, Err(StepError::Browser(_) | StepError::OutOfTime));
        let (survey, mut snapshot) = seen.unwrap_or_else(|error| {
            outcome = Err(error);
            Default::default()
        });
        let own = match &outcome {
            Err(StepError::Finding(finding)) if finding.rule.status() != Status::Error => Some((**finding).clone()),
            _ => ending::explain(attempt, outcome).await,
        };
        if let Some(obstacle) =
            own.as_ref().filter(|it| it.rule.status() == Status::Error || it.rule == Rule::NeedsLogin)
        {
            return Err(obstacle.clone().into());
        }
        let fault = |finding: &Finding| {
            let text =
                finding.actual.iter().chain(&finding.causes).cloned().reduce(|all, next| format!("{all}\n{next}"));
            PageFault { rule: finding.rule, text: text.unwrap_or_else(|| finding.message.clone()) }
        };
        snapshot.failure = own.as_ref().map(|finding| PageFault { rule: finding.rule, text: finding.reason() });
        let of_screen = if is_lost { own.into_iter().collect() } else { screen_findings(attempt).await };
        let broken = attempt.review().findings.into_iter().chain(of_screen);
        let broken = broken.filter(|finding| !matches!(finding.rule, Rule::RequestPending | Rule::Uncertain));
        let mut broken: Vec<_> = broken.filter(|finding| !told.contains(&fault(finding))).collect();
        told.extend(broken.iter().map(fault));
        crate::runner::attempt::sources::name(attempt, &mut broken).await;
        snapshot.faults = broken.iter().map(fault).collect();
        snapshot.checked = checked_texts(attempt, step).await;

        // What leaves while the typing goes on is a search or a tracker's.
        let submits = step.action.is_input() && step.action.properties().typed.is_none();
        let submission = submits.then(|| Submission::after_typing(&attempt.visit.typing.texts));
        let writes = holder.take(&attempt.session, submission.as_ref());
        let is_held = writes.iter().any(|it| it.handling == Handling::Hold);
        snapshot.writes.extend(writes.into_iter().map(|it| it.write));
        snapshot.awaits_write = is_held;
        recording.first_held = recording.first_held.or(is_held.then_some(index));
        let has_failed = snapshot.failure.is_some() && !step.action.properties().is_check;
        let has_left = address::origin(&survey.url).is_some_and(|origin| options.aliases.contains(&origin));
        // A page may well go on after a write of its own load, such as a count of visits.
        recording.has_ended = is_lost || has_failed || has_left || is_held && step.action.is_input();
        if has_left {
            return Ok(());
        }

        if !is_unchanged || !snapshot.faults.is_empty() {
            attempt.learn_tokens().await;
        }
        publish(&mut snapshot, attempt, &options.aliases);
        if options.pictures.contains(&index) && !is_lost {
            let picture = attempt.session.screenshot(&attempt.redactor(), &[]).await;
            recording.pictures.extend(picture.ok().map(|picture| (index, picture.png)));
        }
        recording.reported.push(if is_lost { BTreeSet::new() } else { attempt.session.fired().await });
        recording.surveys.push(survey);
        recording.snapshots.push(snapshot);
        Ok(())
    }
}

async fn is_as_seen(attempt: &FlowAttempt<'_>, seen: Option<&Seen>) -> bool {
    let requests = attempt.session.activity(|activity| activity.requests.len());
    let Some(seen) = seen.filter(|seen| seen.requests == requests) else { return false };
    attempt.session.is_as_surveyed(&seen.survey).await.unwrap_or(false)
}

/// The settled page, with the alerts and the dialogs of the step in hand as lines of their own. It is read only if it
/// has not been `last_seen`.
async fn look(
    attempt: &FlowAttempt<'_>,
    holder: &WriteHolder,
    last_seen: &mut Option<Seen>,
) -> Result<(Survey, Snapshot), BrowserError> {
    let seen = match last_seen.take() {
        Some(seen) => seen,
        None => {
            let (survey, snapshot) = settled(attempt, &holder.has_held).await?;
            Seen { survey, snapshot, requests: attempt.session.activity(|activity| activity.requests.len()) }
        }
    };
    let Seen { survey, mut snapshot, .. } = last_seen.insert(seen).clone();
    attempt.session.activity(|activity| {
        let alerts = compared_alerts(activity, attempt.number(), attempt.step().action.is_input());
        let dialogs = activity.dialogs.iter().filter(|it| it.step == attempt.number()).map(|it| &it.message);
        add_alerts(&mut snapshot, alerts.chain(dialogs));
    });
    Ok((survey, snapshot))
}

/// The texts of the elements that an `assert` is about, unless it names a text itself.
async fn checked_texts(attempt: &FlowAttempt<'_>, step: &Step) -> Vec<String> {
    let Action::Assert { selector, expect, within } = &step.action else { return Vec::new() };
    let (selector, within) = (attempt.selector(selector), within.as_ref().map(|within| attempt.selector(within)));
    let matches = attempt.session.matches(&selector, within.as_deref(), Look { text: true, ..Look::default() }).await;
    let names_text = attempt.text(expect).starts_with("text");
    let shown = matches.unwrap_or_default().elements.into_iter().filter(|element| element.shows() && !names_text);
    shown.take(50).flat_map(|element| [element.lines, element.description]).collect()
}

fn outline(attempt: &FlowAttempt<'_>, step: &Step, line: &Line) -> StepOutline {
    let properties = step.action.properties();
    let kind = match () {
        () if step.action.is_input() => StepKind::Input,
        () if properties.proves_unseen => StepKind::DataCheck,
        () if properties.is_check => StepKind::Check,
        () => StepKind::Other,
    };
    let rendered = [properties.expected_text, properties.typed, properties.detail].into_iter().flatten();
    // An expectation has its text after a colon, and is no text without one.
    let rendered = rendered.filter_map(|template| match (&step.action, attempt.text(template)) {
        (Action::Assert { .. }, expect) => {
            Some(expect.split_once(':').filter(|(kind, _)| kind.starts_with("text") || *kind == "value")?.1.to_owned())
        }
        (_, text) => Some(text),
    });
    let mut texts: Vec<_> = rendered.collect();
    if texts.is_empty() && !matches!(step.action, Action::Assert { .. }) && kind != StepKind::Other {
        let operands = line
            .0
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "action" | "target" | "within" | "near" | "timeout"));
        operands.for_each(|(_, value)| add_texts(value, &mut texts));
    }
    let redactor = attempt.context.secrets.redactor();
    texts.iter_mut().for_each(|text| redactor.clean(text));
    StepOutline { kind, target: line.text("target").to_owned(), texts }
}

fn add_texts(value: &serde_json::Value, texts: &mut Vec<String>) {
    match value {
        serde_json::Value::Array(items) => items.iter().for_each(|item| add_texts(item, texts)),
        serde_json::Value::Object(fields) => fields.values().for_each(|field| add_texts(field, texts)),
        other => texts.push(other.as_str().map_or_else(|| other.to_string(), str::to_owned)),
    }
}
