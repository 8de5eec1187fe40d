//! The running apps of one proof: when the base or a copy is started, and what is observed on them.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use uiproof_core::flow::Flow;
use uiproof_core::result::ServerOwner;
use uiproof_judge::checks::address;

use super::app_change::AppChange;
use super::app_under_test::AppUnderTest;
use super::chosen_flows::ChosenFlows;
use super::copies::{Copies, CopyFailure, Version};
use super::observe::{Base, Observed, Sides};
use super::ran::Watch;
use crate::Error;
use crate::runner::arena::Arena;
use crate::runner::replay::ReplayOptions;
use crate::store::base_sessions::BaseSessions;

/// Whether the change is compared with anything.
pub(super) enum Baseline {
    Compared,
    /// The project has turned that off, or has no earlier commit. The text says which.
    NotWanted(&'static str),
    Missing(CopyFailure),
}

/// The running apps of one proof.
pub(super) struct Apps<'a> {
    pub now: AppUnderTest<'a>,
    pub base: Option<AppUnderTest<'a>>,
    pub base_sessions: Option<BaseSessions>,
    /// Set while those sessions stand in for the base. It is the flag of [`Base::Stored`].
    pub stored_base: Option<AtomicBool>,
    pub baseline: Baseline,
    pub copies: Copies<'a>,
    pub change: &'a AppChange,
    pub flows: &'a [&'a Flow],
    pub chosen: &'a ChosenFlows<'a>,
    pub parsed: &'a Arena<Flow>,
    /// Those of the servers so far.
    pub origins: Vec<String>,
    /// Cancelled once a replay has loaded its first page.
    pub on_first_load: CancellationToken,
    /// Cancelled once the due flows have been replayed.
    pub on_replayed: CancellationToken,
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

pub(super) async fn stop(app: Option<AppUnderTest<'_>>) -> Result<(), Error> {
    match app {
        Some(app) => app.stop().await,
        None => Ok(()),
    }
}

impl<'a> Apps<'a> {
    pub fn watch(&self) -> &Watch {
        self.now.watch.as_ref().expect("the change is always watched")
    }

    pub fn note_origins(&mut self) {
        for app in self.base.iter_mut().chain([&mut self.now]) {
            app.prepare_for(self.flows);
            self.origins.extend(address::origin(app.base_url()).filter(|origin| !self.origins.contains(origin)));
        }
    }

    pub fn sides(&self) -> Result<Sides<'_>, Error> {
        let running = self.base.as_ref().and_then(AppUnderTest::context).map(Base::Running);
        Ok(Sides {
            now: self.now.context().ok_or(Error::Interrupted)?,
            base: running.or(self.stored_base.as_ref().map(Base::Stored)),
            base_sessions: self.base_sessions.as_ref(),
            is_in_browser: self.is_in_browser(),
            early: self.early_flows(),
            early_runs: &self.now.early_runs,
            on_first_load: &self.on_first_load,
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

    fn early_flows(&self) -> &'a [&'a Flow] {
        // A server does not tell for which session it ran a line.
        if self.is_in_browser() { &self.chosen.early } else { &[] }
    }

    /// Whether all that differs may come of what the two servers hold, and not of the change.
    pub fn may_differ_by_server(&self, observed: &Observed) -> bool {
        observed.has_open_difference() && !(self.is_in_browser() && observed.differs_without_data())
    }

    /// Goes on with a server of our own in place of the user's. Gives whether it does.
    pub async fn move_to_copy(&mut self) -> Result<bool, Error> {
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
    pub async fn confirm_on_fresh_base(&mut self, observed: &mut Observed) -> Result<(), Error> {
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
            self.on_replayed.cancel();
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
        let is_done = AtomicBool::new(false);
        let (looking, acting) = self.sides().map(|sides| sides.looking_and_acting()).unwrap_or_default();
        let running = async {
            // A replay takes longer than a run, so it gets the machine first. It may also make the run needless.
            for (start, flows) in [(&self.on_first_load, acting), (&self.on_replayed, looking)] {
                start.cancelled().await;
                for flow in flows {
                    if !is_done.load(Ordering::Relaxed) {
                        self.now.run_early(flow).await;
                    }
                }
            }
        };
        let working = async {
            let outcome = work.await;
            is_done.store(true, Ordering::Relaxed);
            self.on_first_load.cancel();
            self.on_replayed.cancel();
            outcome
        };
        tokio::join!(working, running).0
    }

    /// Replays the flows and explores, with all writes held back.
    pub async fn observe(&mut self, given: Option<&str>, wants_all: bool) -> Result<Observed, Error> {
        // Anew each time, so that a flow's early run never goes on beside a replay that may end as its run.
        (self.on_first_load, self.on_replayed) = Default::default();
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
