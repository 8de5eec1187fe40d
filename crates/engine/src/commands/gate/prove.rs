//! Proves the change to one app: it ran, nothing else moved, and nothing broke.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use uiproof_core::flow::Flow;
use uiproof_core::result::ServerOwner;
use uiproof_judge::checks::address;
use uiproof_strategy::impact::units::{FileChange, Fired, Language, Sighting};
use uiproof_strategy::plan::{Choice, Strategy};
use uiproof_strategy::select::flaky::Stability;

use super::app_change::AppChange;
use super::app_under_test::AppUnderTest;
use super::attempt::Attempt;
use super::chosen_flows::ChosenFlows;
use super::copies::{Copies, CopyFailure, Version};
use super::finding::ChangeFinding;
use super::observe::{Base, Observed, Sides};
use super::ran::Watch;
use super::result::{FileVerdict, Proof};
use super::trials::{self, Trial};
use crate::runner::arena::Arena;
use crate::runner::replay::{REPLAY_ID, ReplayOptions};
use crate::store::base_sessions::BaseSessions;
use crate::store::coverage::CoverageRecord;
use crate::{Error, Project};

/// Whether the change is compared with anything.
pub(super) enum Baseline {
    Compared,
    /// The project has turned that off, or has no earlier commit. The text says which.
    NotWanted(&'static str),
    Missing(CopyFailure),
}

/// The running apps of one proof.
struct Apps<'a> {
    now: AppUnderTest<'a>,
    base: Option<AppUnderTest<'a>>,
    base_sessions: Option<BaseSessions>,
    /// Set while those sessions stand in for the base. It is the flag of [`Base::Stored`].
    stored_base: Option<AtomicBool>,
    baseline: Baseline,
    copies: Copies<'a>,
    change: &'a AppChange,
    flows: &'a [&'a Flow],
    chosen: &'a ChosenFlows<'a>,
    parsed: &'a Arena<Flow>,
    /// Those of the servers so far.
    origins: Vec<String>,
}

/// Boxed, so that `verify` fits the stack of an ordinary thread in a debug build.
type Starting<'s, 'a> = BoxFuture<'s, Result<AppUnderTest<'a>, CopyFailure>>;

/// How far the replays on the change have got.
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
enum Replayed<'a> {
    /// The stored sessions of the base have sufficed.
    Complete(Observed),
    /// With the base, if it has just been started.
    Uncompared(Observed, Option<Result<AppUnderTest<'a>, CopyFailure>>),
}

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
            let pair = observed.pairs.iter().find(|pair| pair.flow.as_ref() == Some(&flow.id));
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
            let pair = observed.pairs.iter().find(|pair| pair.flow.as_ref() == Some(&trial.flow.id));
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

async fn stop(app: Option<AppUnderTest<'_>>) -> Result<(), Error> {
    match app {
        Some(app) => app.stop().await,
        None => Ok(()),
    }
}

impl<'a> Apps<'a> {
    fn watch(&self) -> &Watch {
        self.now.watch.as_ref().expect("the change is always watched")
    }

    fn note_origins(&mut self) {
        for app in self.base.iter_mut().chain([&mut self.now]) {
            app.prepare_for(self.flows);
            self.origins.extend(address::origin(app.base_url()).filter(|origin| !self.origins.contains(origin)));
        }
    }

    fn sides(&self) -> Result<Sides<'_>, Error> {
        let running = self.base.as_ref().and_then(AppUnderTest::context).map(Base::Running);
        Ok(Sides {
            now: self.now.context().ok_or(Error::Interrupted)?,
            base: running.or(self.stored_base.as_ref().map(Base::Stored)),
            base_sessions: self.base_sessions.as_ref(),
            is_in_browser: self.is_in_browser(),
            watch: self.watch(),
            change: self.change,
            flows: self.parsed,
            origins: &self.origins,
        })
    }

    fn copy_of_working_tree(&self) -> Starting<'_, 'a> {
        self.copies.start(Version::WorkingTree, &self.now, Some(&self.change.files)).boxed()
    }

    fn is_in_browser(&self) -> bool {
        let record = self.now.command.coverage.as_ref();
        record.is_some_and(|it| self.change.files.iter().all(|file| it.is_browser_module(&file.file)))
    }

    /// Whether all that differs may come of what the two servers hold, and not of the change.
    fn may_differ_by_server(&self, observed: &Observed) -> bool {
        observed.has_open_difference() && !(self.is_in_browser() && observed.differs_without_data())
    }

    /// Goes on with a server of our own in place of the user's. Gives whether it does.
    async fn move_to_copy(&mut self) -> Result<bool, Error> {
        if self.now.app().is_none_or(|app| app.owner == ServerOwner::Started) {
            return Ok(false);
        }
        match self.copy_of_working_tree().await {
            Ok(copy) => std::mem::replace(&mut self.now, copy).stop().await?,
            Err(CopyFailure::Refused(_)) => return Ok(false),
            Err(failure) => {
                let why = self.now.command.secrets.redact(&failure.to_string());
                self.now.notes.push(format!("the running server is not observed, and a copy did not start: {why}"));
                return Ok(false);
            }
        }
        self.note_origins();
        Ok(true)
    }

    fn start_base<'s>(&'s self, given: Option<&'s str>) -> Starting<'s, 'a> {
        match given {
            Some(url) => self.copies.base_at(url, &self.now).boxed(),
            None => self.copies.start(Version::Base, &self.now, None).boxed(),
        }
    }

    /// Starts the base anew if something differs, and drops the differences that come of a start.
    async fn confirm_on_fresh_base(&mut self, observed: &mut Observed) -> Result<(), Error> {
        let is_due = |base: &mut AppUnderTest<'_>| base.copy.is_some() && !base.is_desktop();
        let is_in_doubt = self.may_differ_by_server(observed);
        let Some(old) = self.base.take_if(|base| is_in_doubt && is_due(base)) else { return Ok(()) };
        let (fresh, stopped) = tokio::join!(self.start_base(None), old.stop());
        stopped?;
        match fresh {
            Ok(fresh) => self.base = Some(fresh),
            Err(failure) => self.baseline = Baseline::Missing(failure),
        }
        self.note_origins();
        self.sides()?.confirm_on_fresh_base(observed).await;
        Ok(())
    }

    /// Replays the flows on the change. The base is started beside that, unless its stored sessions may do. Gives all
    /// that is to be observed if they do.
    async fn replay(&self, given: Option<&str>, wants_all: bool) -> Result<Replayed<'a>, Error> {
        let mut observed = Observed { at_start: self.watch().take_server_fired(), ..Observed::default() };
        observed.background.literals = self.change.literals();
        let project = self.copies.survey.project;
        let wants_base =
            self.base.is_none() && self.stored_base.is_none() && matches!(self.baseline, Baseline::Compared);
        let starting = async { if wants_base { Some(self.start_base(given).await) } else { None } };
        let sides = self.sides()?;
        let replaying = async {
            sides.replay_flows(&self.chosen.due, project, &mut observed).await;
            let fired = observed.proven(Sides { base: None, ..sides });
            if self.change.units().any(|(_, unit)| !unit.ran(&fired)) {
                sides.replay_flows(&self.chosen.spare, project, &mut observed).await;
            }
        };
        let (started, ()) = tokio::join!(starting, replaying);
        if self.stored_base.is_none() {
            return Ok(Replayed::Uncompared(observed, started));
        }
        let mut with_stored = observed.clone();
        sides.compare_flows(&mut with_stored).await;
        Box::pin(sides.complete(&mut with_stored, wants_all)).await;
        if !sides.is_void() && with_stored.base_failure().is_none() {
            return Ok(Replayed::Complete(with_stored));
        }
        Ok(Replayed::Uncompared(observed, Some(self.start_base(given).await)))
    }

    /// Does `work`, and beside it runs the flows that only read, one at a time.
    async fn beside_early_runs<T>(&self, work: impl Future<Output = T>) -> T {
        // A server does not tell for which session it ran a line.
        let (flows, is_done) =
            (if self.is_in_browser() { &self.chosen.early[..] } else { &[] }, AtomicBool::new(false));
        let running = async {
            for flow in flows {
                if !is_done.load(Ordering::Relaxed) {
                    self.now.run_early(flow).await;
                }
            }
        };
        let working = async {
            let outcome = work.await;
            is_done.store(true, Ordering::Relaxed);
            outcome
        };
        tokio::join!(working, running).0
    }

    /// Replays the flows and explores, with all writes held back.
    async fn observe(&mut self, given: Option<&str>, wants_all: bool) -> Result<Observed, Error> {
        let (mut observed, started) = match self.beside_early_runs(self.replay(given, wants_all).boxed()).await? {
            Replayed::Complete(observed) => return Ok(observed),
            Replayed::Uncompared(observed, started) => (observed, started),
        };
        self.stored_base = None;
        match started {
            Some(Ok(base)) => self.base = Some(base),
            Some(Err(failure)) => self.baseline = Baseline::Missing(failure),
            None => {}
        }
        self.note_origins();
        self.sides()?.compare_flows(&mut observed).await;
        if let Some(failure) = self.why_base_is_useless(&observed).await? {
            stop(self.base.take()).await?;
            self.baseline = Baseline::Missing(failure);
            observed.pairs.iter_mut().for_each(|pair| (pair.base, pair.differences) = (None, Vec::new()));
        }
        self.beside_early_runs(self.sides()?.complete(&mut observed, wants_all).boxed()).await;
        Ok(observed)
    }

    /// A base that fails on every page is either what the change repairs, or a copy that lacks something. A copy of the
    /// working tree tells which.
    async fn why_base_is_useless(&self, observed: &Observed) -> Result<Option<CopyFailure>, Error> {
        let mut obstacles = observed.pairs.iter().filter_map(|pair| pair.base.as_ref()?.obstacle.as_ref());
        if let Some(obstacle) = obstacles.next() {
            return Ok(Some(CopyFailure::Refused(format!("on the base, {}", obstacle.reason()))));
        }
        let Some(pair) = observed.base_failure() else { return Ok(None) };
        let page = pair.comparison().base.first();
        let why = page.and_then(|page| page.faults.first()).map_or("its pages are missing", |fault| &fault.text);
        let useless = CopyFailure::Refused(format!("the app does not work as the base runs it: {why}"));
        let Ok(mut control) = self.copy_of_working_tree().await else { return Ok(Some(useless)) };
        control.prepare_for(self.flows);
        let mut works = false;
        if let Some(context) = control.context() {
            let first =
                self.sides()?.record(context, &pair.way.first(1), ReplayOptions::default()).await.snapshots.pop();
            works = first.is_some_and(|it| it.faults.is_empty() && !uiproof_judge::proof::compare::is_missing(&it));
        }
        control.stop().await?;
        Ok((!works).then_some(useless))
    }
}
