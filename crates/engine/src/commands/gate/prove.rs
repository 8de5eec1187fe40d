//! Proves the change to one app: it ran, nothing else moved, and nothing broke.

use std::sync::atomic::AtomicBool;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;
use uiproof_core::flow::Flow;
use uiproof_strategy::impact::units::{FileChange, Fired, Language, Sighting};
use uiproof_strategy::plan::{Choice, Strategy};
use uiproof_strategy::select::flaky::Stability;

use super::app_change::AppChange;
use super::app_under_test::AppUnderTest;
use super::apps::{Apps, Baseline, stop};
use super::attempt::Attempt;
use super::copies::Copies;
use super::finding::ChangeFinding;
use super::observe::Observed;
use super::ran::Watch;
use super::result::{FileVerdict, Proof};
use super::trials::{self, Trial};
use crate::runner::arena::Arena;
use crate::runner::replay::REPLAY_ID;
use crate::store::base_sessions::BaseSessions;
use crate::store::coverage::CoverageRecord;
use crate::{Error, Project};

/// All the evidence on one app.
pub(super) struct Evidence<'a> {
    pub change: &'a AppChange,
    pub observed: Observed,
    pub baseline: Baseline,
    pub trials: Vec<Trial<'a>>,
    /// The probes whose running proves something.
    pub proven: Fired,
    pub weakened: Vec<ChangeFinding>,
}

impl Attempt<'_> {
    /// Gives each file of `choice` its verdict.
    pub async fn prove(&mut self, choice: &Choice) -> Result<(), Error> {
        let (survey, engine) = (self.survey, self.engine);
        let known = self.details.files.len();
        let change = self.read_change(choice).await?;
        if self.details.files.len() > known {
            return Ok(());
        }
        if change.is_inert() {
            let inert = change.files.iter().map(|it| FileVerdict::proven(&it.file, &choice.entry.name, Proof::Inert));
            self.details.files.extend(inert);
            return Ok(());
        }
        let mut flows = self.flows_for(choice);
        // A flow that writes where no request shows it is run only where it is known to be about the change.
        flows.retain(|flow| !flow.side_effects || change.is_subject_of(flow));
        flows.sort_by_key(|flow| !change.is_subject_of(flow));

        let is_recorded = choice.strategy == Strategy::Browser && survey.project.is_primary(&choice.entry);
        let record = if is_recorded { survey.project.coverage_record().await } else { None };
        let chosen = self.choose_flows(&flows, record.as_deref()).await;

        let (projects, parsed) = (Arena::default(), Arena::default());
        let mut now = AppUnderTest::new(engine, survey.project, choice);
        now.watch = Some(Watch::start(&survey.project.root, &change.files)?);
        now.command.coverage.clone_from(&record);
        now.command.evidence.clear(REPLAY_ID);
        let mut apps = Apps {
            now,
            base: None,
            base_sessions: self.base_sessions(record.as_deref()).await,
            stored_base: None,
            baseline: Baseline::Compared,
            copies: Copies { engine, survey, choice, projects: &projects },
            change: &change,
            flows: &flows,
            chosen: &chosen,
            parsed: &parsed,
            origins: Vec::new(),
            on_first_load: CancellationToken::new(),
            on_replayed: CancellationToken::new(),
        };
        // With its type kept, this future is too deep for a caller's compiler to see that it is `Send`.
        let gathered = engine.unless_cancelled(self.gather(&mut apps, choice).boxed()).await;
        let Apps { mut now, base, .. } = apps;
        let judged = gathered.and_then(|evidence| self.judge(evidence, &now, &flows));
        self.details.notes.append(&mut now.notes);
        let redactor = now.command.secrets.redactor();
        let (stopped, base_stopped) = tokio::join!(now.stop(), stop(base));
        if let Some(record) = record {
            record.save(survey.project).await;
        }
        stopped.and(base_stopped).and(judged).map_err(|error| match error {
            Error::Infrastructure(why) => Error::Infrastructure(redactor.redact(&why)),
            other => other,
        })
    }

    /// The stored sessions of the base, if all that has changed runs in the browser alone.
    async fn base_sessions(&self, record: Option<&CoverageRecord>) -> Option<BaseSessions> {
        let (project, diff) = (self.survey.project, &self.survey.diff);
        let record = record.filter(|_| self.options.compare_url.is_none() && project.config.reset.is_none())?;
        let mut changes = Vec::new();
        for file in &diff.files {
            changes.push((file.as_str(), diff.before(project, file).await));
        }
        Some(BaseSessions::open(project, record.digest_of_base(&changes)?))
    }

    async fn gather<'a>(&self, apps: &mut Apps<'a>, choice: &Choice) -> Result<Evidence<'a>, Error> {
        let (survey, change) = (self.survey, apps.change);
        apps.now.ensure_started().await?;
        apps.note_origins();
        apps.baseline = match () {
            () if !survey.project.config.verify.compares => Baseline::NotWanted("`verify.compare` is false"),
            () if survey.diff.commit.is_none() && self.options.compare_url.is_none() => {
                Baseline::NotWanted("the repository has no earlier commit")
            }
            () => Baseline::Compared,
        };
        // A server that we did not start cannot be observed, and may not have the change at all.
        let is_of_server = |file: &FileChange| {
            !matches!(file.language, Language::Script | Language::Style) && !change.of_pages.contains(&file.file)
                || file.language == Language::Template && !file.file.ends_with("index.html")
        };
        if change.files.iter().any(is_of_server) {
            apps.move_to_copy().await?;
        }
        let mut weakened = survey.weakened_flows().await;
        weakened.retain(|old| self.is_of_app(&old.as_it_was(), choice));
        let has_sessions = apps.base_sessions.as_ref().is_some_and(|it| !it.is_empty());
        if has_sessions && weakened.is_empty() && matches!(apps.baseline, Baseline::Compared) {
            apps.stored_base = Some(AtomicBool::new(false));
        }
        // A difference that is accepted, or that a check after a write may account for, settles nothing.
        let wants_all = self.acceptance()?.is_some() || survey.project.config.reset.is_some();
        let mut observed = apps.observe(self.options.compare_url.as_deref(), wants_all).await?;
        let is_unseen = |(file, _): (&FileChange, _)| {
            file.language == Language::Script && apps.watch().sighting(&file.file) == Sighting::NotLoaded
        };
        // The user's server may also hold other data than a base that has just started.
        if (apps.may_differ_by_server(&observed) || change.units().any(is_unseen)) && apps.move_to_copy().await? {
            observed = apps.observe(None, wants_all).await?;
        }
        apps.confirm_on_fresh_base(&mut observed).await?;
        if observed.is_partial
            && !observed.has_stopped_early
            && observed.pairs.iter().all(|it| it.open().next().is_none())
        {
            // What cut the search short was noise.
            observed = Observed { at_start: observed.at_start, ..apps.observe(None, true).await? };
            apps.confirm_on_fresh_base(&mut observed).await?;
        }
        let sides = apps.sides()?;
        sides.shorten(&mut observed).await;
        let mut sound_on_base = Vec::new();
        for old in weakened {
            sound_on_base.extend((!old.fails_on_base(sides).await).then_some(old));
        }
        sides
            .compare_writing_flows(&mut observed, wants_all)
            .await
            .map_err(|failure| Error::Infrastructure(failure.reason()))?;
        let mut proven = observed.proven(sides);
        let is_due = |flow: &&Flow| {
            let is_own_change = flow.files.iter().any(|file| survey.diff.files.contains(file));
            is_own_change || self.repeats.suspects.contains(&flow.id) || !sides.is_out_of_reach(flow, &observed)
        };
        let due: Vec<&Flow> = apps.chosen.due.iter().copied().filter(is_due).collect();
        stop(apps.base.take()).await?;

        let mut on_base = observed.pairs.iter().flat_map(|pair| &pair.base).flat_map(|base| &base.snapshots);
        apps.now.command.waits_in_full = on_base.any(|page| !page.faults.is_empty());
        // Past its first write a flow is not compared, so what runs there counts only if the flow goes on to a check.
        let checks_after_write = |flow: &&Flow| {
            let pair = observed.pair_of(flow);
            let written = pair.map_or(Some(0), |pair| pair.now.first_held);
            let has_check = |at: usize| flow.steps[at..].iter().any(|step| step.action.properties().is_check);
            written.is_some_and(|at| has_check(at) || !flow.effects.is_empty())
        };
        let (writers, readers): (Vec<&Flow>, Vec<&Flow>) = due.into_iter().partition(checks_after_write);
        let mut trials = trials::run_once(&mut apps.now, &readers, self.repeats).await?;
        apps.watch().take_server_fired();
        let written = trials::run_once(&mut apps.now, &writers, self.repeats).await?;
        let on_server = apps.watch().take_server_fired();
        if written.iter().all(|trial| trial.stability() == Stability::Passed || trial.blocks()) {
            proven.extend(on_server);
        }
        for trial in written.iter().filter(|trial| trial.stability() == Stability::Passed || trial.blocks()) {
            proven.extend(trial.runs.iter().flat_map(|run| apps.watch().confirmed(&run.trace.fired)));
        }
        trials.extend(written);
        for trial in &mut trials {
            let is_unchanged = !trial.flow.files.iter().any(|file| survey.diff.files.contains(file));
            let pair = observed.pair_of(trial.flow);
            trial.fails_already =
                is_unchanged && pair.zip(trial.finding()).is_some_and(|(it, failure)| it.fails_on_base_like(failure));
        }
        trials::repeat(&mut apps.now, &mut trials, self.repeats).await?;

        let mut strict: Project = apps.now.command.project.clone();
        survey.base_config.iter().for_each(|config| strict.config.allow.clone_from(&config.allow));
        let mut weakened = Vec::new();
        for old in sound_on_base {
            weakened.extend(old.check(&mut apps.now, &strict, &observed).await?);
        }
        let baseline = std::mem::replace(&mut apps.baseline, Baseline::Compared);
        Ok(Evidence { change, observed, baseline, trials, proven, weakened })
    }
}
