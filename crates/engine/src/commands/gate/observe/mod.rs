//! Takes the same steps on the change and on the base: those of the flows, and then those that reach the rest.

mod base;
mod confirm;
mod explore;
mod layout;

use std::collections::BTreeMap;
use std::sync::Mutex;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;
use uiproof_core::flow::Flow;
use uiproof_core::observation::layout::LayoutFault;
use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::result::finding::Finding;
use uiproof_judge::proof::checks::Checked;
use uiproof_judge::proof::compare::{self, Background, fault_identity};
use uiproof_judge::proof::{Comparison, Difference, DifferenceKind};
use uiproof_strategy::explore::change::Way;
use uiproof_strategy::impact::units::{FileChange, Fired, Language, Sighting};

pub(super) use self::base::Base;
pub(super) use self::layout::NewLayoutFault;
use super::app_change::AppChange;
use super::app_under_test::EarlyRuns;
use super::ran::Watch;
use crate::Project;
use crate::prelude::locked;
use crate::runner::arena::Arena;
use crate::runner::context::RunContext;
use crate::runner::replay::{Recording, Replay, ReplayOptions, may_end_as_run};
use crate::store::base_sessions::BaseSessions;

/// How many replays run on the base at once, beside one on the change.
const BASE_WORKERS: usize = 2;
/// How many flows are replayed at once on a change that no server runs. A server does not tell for whom it ran a line.
const BROWSER_WORKERS: usize = 3;

/// The two running versions of an app.
#[derive(Clone, Copy)]
pub(super) struct Sides<'a> {
    pub now: RunContext<'a>,
    pub base: Option<Base<'a>>,
    /// Where the base's sessions are kept, if the change is of a kind that allows it.
    pub base_sessions: Option<&'a BaseSessions>,
    /// Whether all the changed code runs in the browser alone.
    pub is_in_browser: bool,
    /// The flows that run for real beside their replays, or at the end of them.
    pub early: &'a [&'a Flow],
    pub early_runs: &'a EarlyRuns,
    /// Cancelled once a replay has loaded its first page.
    pub on_first_load: &'a CancellationToken,
    pub watch: &'a Watch,
    pub change: &'a AppChange,
    pub flows: &'a Arena<Flow>,
    /// The origins that either side may take for its own.
    pub origins: &'a [String],
}

/// One list of steps, with what each side made of it.
#[derive(Debug, Clone, Default)]
pub(super) struct Pair {
    pub way: Way,
    /// The flow that the steps are, if they are one.
    pub flow: Option<String>,
    /// Whether both sides sent their writes, each from restored data.
    pub writes: bool,
    /// For the last step of each of the explorer's moves, the short way to it.
    pub short_ways: BTreeMap<usize, Way>,
    pub now: Recording,
    /// For each step, the probes that fired on the servers during it.
    pub on_server: Vec<Fired>,
    /// The steps as the base takes them.
    pub base_way: Way,
    /// `None` without a base, or if nothing of the change ran.
    pub base: Option<Recording>,
    pub differences: Vec<Difference>,
    /// Whether its open differences have been looked at again.
    pub is_confirmed: bool,
    /// The layout faults of its last screen on the change, if they were looked for while it was open.
    pub last_layout: Option<Vec<LayoutFault>>,
    /// Those of its first screen, if they were looked for beside the replay.
    pub first_layout: Option<Vec<LayoutFault>>,
}

/// All that the replays have shown.
#[derive(Clone, Default)]
pub(super) struct Observed {
    pub pairs: Vec<Pair>,
    pub background: Background,
    pub layout: Vec<NewLayoutFault>,
    /// The probes that fired while the server started.
    pub at_start: Fired,
    /// The links that were followed, each with the index of its pair.
    pub followed: BTreeMap<String, usize>,
    /// Whether the search was given up at a fault, so that what has not run may yet be reachable.
    pub has_stopped_early: bool,
    /// Whether any work was left out because the verdict seemed clear. What was seen then cannot verify a change.
    pub is_partial: bool,
    /// Whether it had controls left to try when its budget was spent.
    pub is_over_budget: bool,
}

impl Pair {
    pub fn comparison(&self) -> Comparison<'_> {
        let base = self.base.as_ref().map_or(&[][..], |base| &base.snapshots);
        Comparison { steps: &self.now.steps, base, now: &self.now.snapshots }
    }

    /// The probes that fired in `step`: on the servers, or in the browser for the first time.
    pub fn fired_in(&self, step: usize, watch: &Watch) -> Fired {
        let reported = |step: usize| self.now.reported.get(step).cloned().unwrap_or_default();
        let new = &reported(step) - &step.checked_sub(1).map(reported).unwrap_or_default();
        watch.confirmed(&new).into_iter().chain(self.on_server.get(step).into_iter().flatten().copied()).collect()
    }

    /// The probes that fired in the first `count` steps.
    pub fn fired_before(&self, count: usize, watch: &Watch) -> Fired {
        (0..count.min(self.now.snapshots.len())).flat_map(|step| self.fired_in(step, watch)).collect()
    }

    /// How many steps count as run: those that were compared, and all if the base could not follow for a known reason.
    pub fn counted_steps(&self) -> usize {
        let is_parting = |difference: &Difference| {
            matches!(difference.kind, DifferenceKind::NewControl | DifferenceKind::Address | DifferenceKind::Link)
                || difference.base.is_empty() && difference.region.is_some()
                || matches!(difference.kind, DifferenceKind::State | DifferenceKind::ChangedWrite)
        };
        if self.differences.iter().any(is_parting) { self.now.snapshots.len() } else { self.comparison().compared() }
    }

    pub fn open(&self) -> impl Iterator<Item = &Difference> {
        self.differences.iter().filter(|difference| difference.account.is_none())
    }

    fn holds_now(&self) -> bool {
        self.now.obstacle.is_none() && self.now.snapshots.iter().all(|page| page.failure.is_none())
    }

    /// Whether the base fails these steps just as the real run did with `finding`.
    pub fn fails_on_base_like(&self, finding: &Finding) -> bool {
        let trouble = |pages: &[Snapshot]| {
            let at = pages.iter().position(|page| page.failure.is_some() || !page.faults.is_empty())?;
            let faults: Vec<_> = pages[at].faults.iter().map(fault_identity).collect();
            Some((at, pages[at].failure.as_ref().map(|failure| failure.rule), faults))
        };
        let Comparison { base, now, .. } = self.comparison();
        let mut on_base = base.iter().flat_map(|page| page.faults.iter().chain(&page.failure));
        trouble(base).is_some() && trouble(base) == trouble(now) && on_base.any(|fault| fault.rule == finding.rule)
    }
}

impl Observed {
    /// The probes whose running proves something.
    pub fn proven(&self, sides: Sides<'_>) -> Fired {
        let counted = |pair: &Pair| if sides.base.is_some() { pair.counted_steps() } else { usize::MAX };
        let fired = self.pairs.iter().flat_map(|pair| pair.fired_before(counted(pair), sides.watch));
        fired.chain(self.at_start.iter().copied()).collect()
    }

    pub fn pair_of(&self, flow: &Flow) -> Option<&Pair> {
        self.pairs.iter().find(|pair| pair.flow.as_ref() == Some(&flow.id))
    }

    pub fn has_fault(&self) -> bool {
        self.pairs.iter().flat_map(Pair::open).any(|difference| difference.kind.is_fault())
    }

    pub fn has_open_difference(&self) -> bool {
        self.pairs.iter().flat_map(Pair::open).any(|difference| !difference.kind.is_fault())
    }

    /// Whether words differ in a session that has fetched no data. Those with digits may be a time or an id of the build.
    pub fn differs_without_data(&self) -> bool {
        let has_fetched = |pair: &&Pair| pair.now.has_fetched || pair.base.as_ref().is_none_or(|base| base.has_fetched);
        let mut open = self.pairs.iter().filter(|pair| !has_fetched(pair)).flat_map(Pair::open);
        open.any(|it| !it.base.contains(char::is_numeric) && !it.now.contains(char::is_numeric))
    }

    /// A pair on whose first page the base fails where the change does not, if that is so on every page.
    pub fn base_failure(&self) -> Option<&Pair> {
        let is_broken = |page: &Snapshot| compare::is_missing(page) || !page.faults.is_empty();
        let fails = |pair: &&Pair| {
            let Comparison { base, now, .. } = pair.comparison();
            base.first().is_none_or(is_broken) && now.first().is_some_and(|page| !is_broken(page))
        };
        let mut compared = self.pairs.iter().filter(|pair| pair.base.is_some());
        compared.clone().all(|pair| fails(&pair)).then(|| compared.next()).flatten()
    }

    /// Whether something differs that is no mere wording.
    fn differs(&self) -> bool {
        self.pairs.iter().flat_map(Pair::open).any(|difference| !difference.is_spelled)
    }

    /// What the flows check, and which links have been followed.
    fn checked(&self) -> Checked {
        let mut checked = Checked::default();
        for pair in self.pairs.iter().filter(|pair| pair.base.is_some() && pair.holds_now()) {
            pair.flow.iter().for_each(|flow| checked.learn_flow(flow, pair.comparison(), &pair.differences));
        }
        for (href, at) in &self.followed {
            self.pairs[*at].now.snapshots.iter().for_each(|page| checked.learn_page(href, page));
        }
        checked
    }

    /// Finds the differences of the pairs that have none yet, and what accounts for each.
    fn account(&mut self, sides: Sides<'_>) {
        self.pairs.iter().filter_map(|pair| pair.base.as_ref()).for_each(|base| self.background.learn(&base.snapshots));
        for pair in self.pairs.iter_mut().filter(|pair| !pair.is_confirmed) {
            pair.differences = match sides.base {
                Some(_) if pair.base.is_none() => Vec::new(),
                Some(_) => compare::differences(pair.comparison(), &self.background),
                // Without a base, only a fault beside the changed code is put down to it.
                None => {
                    let mut faults = compare::differences(pair.comparison(), &self.background);
                    faults.retain(|fault| pair.flow.is_none() && sides.is_near(pair, fault.step + 1));
                    faults
                }
            };
        }
        let checked = self.checked();
        for Pair { differences, now, .. } in &mut self.pairs {
            for difference in differences.iter_mut().filter(|difference| difference.account.is_none()) {
                difference.account = checked.account_for(difference, &now.snapshots[difference.step]);
            }
        }
    }
}

impl<'a> Sides<'a> {
    /// Whether some of the change has no probe that tells on which page it matters.
    fn is_blind(&self, observed: &Observed) -> bool {
        let has_no_probe = |file: &FileChange| file.units.is_empty() || file.language == Language::Other;
        // A server loads a module once, for whichever page asks first.
        let is_loaded_once = self.change.has_unknown_pages() && self.change.units().any(|(_, unit)| unit.runs_on_load);
        self.change.files.iter().any(has_no_probe) || is_loaded_once || self.change.is_touched(&observed.at_start)
    }

    /// Whether changed code, or code around it, ran in the first `count` steps of `pair`.
    fn is_near(&self, pair: &Pair, count: usize) -> bool {
        self.change.is_touched(&pair.fired_before(count, self.watch))
            || self.change.files.iter().any(|file| file.units.is_empty())
    }

    /// Whether a replay has taken all of `flow` with no trouble, and has shown that it runs none of the changed code.
    pub fn is_out_of_reach(&self, flow: &Flow, observed: &Observed) -> bool {
        let is_probed = |file: &FileChange| {
            matches!(file.language, Language::Script | Language::Python)
                && !file.has_other_imports
                && self.watch.sighting(&file.file) == Sighting::Probed
        };
        let is_far = |pair: &Pair| {
            pair.now.is_whole_pass(flow) && pair.differences.is_empty() && !self.is_near(pair, usize::MAX)
        };
        flow.effects.is_empty()
            && self.change.files.iter().all(is_probed)
            && !self.is_blind(observed)
            && observed.pair_of(flow).is_some_and(is_far)
    }

    fn replay(&self, side: RunContext<'a>, options: ReplayOptions) -> Replay<'a> {
        let own = uiproof_judge::checks::address::origin(&side.app.base_url);
        let aliases = self.origins.iter().filter(|origin| Some(*origin) != own.as_ref()).cloned().collect();
        let (digests_data, on_first_load) = (self.base_sessions.is_some(), self.on_first_load.clone());
        Replay::new(side, self.flows, ReplayOptions { aliases, digests_data, on_first_load, ..options })
    }

    /// Boxed, since a replay is large, and its many callers would each hold it on the stack.
    pub fn record<'w>(&self, side: RunContext<'a>, way: &'w Way, options: ReplayOptions) -> BoxFuture<'w, Recording>
    where
        'a: 'w,
    {
        let mut replay = self.replay(side, options);
        Box::pin(async move {
            replay.advance(way, &mut || ()).await;
            replay.finish().await
        })
    }

    /// Takes `way` on the change, and notes what the servers run meanwhile.
    async fn record_now(&self, way: Way, options: ReplayOptions) -> Pair {
        let (pair, replay) = self.take_now(way, options).await;
        replay.close().await;
        pair
    }

    /// The same, with the page left open.
    async fn take_now(&self, way: Way, options: ReplayOptions) -> (Pair, Replay<'a>) {
        let writes = options.writes;
        let (mut replay, mut on_server) = (self.replay(self.now, options), Vec::new());
        self.watch.take_server_fired();
        replay.advance(&way, &mut || on_server.push(self.watch.take_server_fired())).await;
        (Pair { now: replay.conclude().await, way, on_server, writes, ..Pair::default() }, replay)
    }

    /// The early flows whose replay may end as their run, and the others.
    pub fn looking_and_acting(&self) -> (Vec<&'a Flow>, Vec<&'a Flow>) {
        self.early.iter().partition(|flow| may_end_as_run(self.now, flow))
    }

    /// Replays `flows` on the change.
    pub async fn replay_flows(&self, flows: &[&Flow], project: &Project, observed: &mut Observed) {
        let inspected = Mutex::new(observed.pairs.iter().filter_map(Pair::inspected_route).collect());
        let (looking, acting) = self.looking_and_acting();
        let replay = async |(id, way): (String, Way)| {
            // The first flow that runs beside the replays renews its coverage record itself.
            let flow = Some(id.clone()).filter(|_| acting.first().is_none_or(|early| early.id != id));
            let (mut pair, mut replay) = self.take_now(way, ReplayOptions { flow, ..ReplayOptions::default() }).await;
            if let Some(flow) = looking.iter().find(|flow| flow.id == id)
                && !locked(self.early_runs).contains_key(&id)
                && let Some(passed) = Box::pin(replay.end_as_run(flow, &pair.now)).await
            {
                locked(self.early_runs).insert(id.clone(), Some(passed));
            }
            pair.flow = Some(id);
            if self.claims_last_layout(&pair, &inspected) {
                pair.last_layout = Some(replay.layout_faults(false).await);
            }
            replay.close().await;
            pair
        };
        let with_way = |flow: &&Flow| Some((flow.id.clone(), Way::of_flow(project.script_at(flow.files.first()?)?)));
        let (ids, ways): (Vec<_>, Vec<_>) = flows.iter().filter(|flow| !flow.side_effects).filter_map(with_way).unzip();
        let replays: Vec<_> = ids.into_iter().zip(ways.clone()).map(replay).collect();
        let workers = if self.is_in_browser { BROWSER_WORKERS } else { 1 };
        let replays = stream::iter(replays).buffered(workers).collect::<Vec<_>>();
        let (mut pairs, first_layout) = tokio::join!(replays, Box::pin(self.first_layout(&ways)));
        if let Some(first) = pairs.first_mut() {
            first.first_layout = first_layout;
        }
        observed.pairs.extend(pairs);
    }

    /// Replays on the base those of the flows that have come near the change.
    pub async fn compare_flows(&self, observed: &mut Observed) {
        let is_blind = self.is_blind(observed);
        let compare = async |(at, pair): (usize, Pair)| {
            // The first always is, so that the frame of the base's pages is known.
            let is_needed = at == 0 || is_blind || pair.now.is_troubled() || self.is_near(&pair, usize::MAX);
            if is_needed && !pair.now.snapshots.is_empty() { self.record_base(pair).await } else { pair }
        };
        let compared: Vec<_> = std::mem::take(&mut observed.pairs).into_iter().enumerate().map(compare).collect();
        observed.pairs = stream::iter(compared).buffered(BASE_WORKERS).collect().await;
        observed.account(*self);
    }

    /// Reaches for the rest of the change, looks again at what differs, and inspects the layout. Unless it `wants_all`,
    /// it does less once the verdict is clear.
    pub async fn complete(&self, observed: &mut Observed, wants_all: bool) {
        if observed.has_fault() || !wants_all && observed.differs() {
            self.confirm(observed, wants_all).await;
        }
        if self.is_void() {
            return;
        }
        observed.has_stopped_early = observed.has_fault() || Box::pin(self.breaks_a_flow(observed)).await;
        if !observed.has_stopped_early {
            Box::pin(self.explore(observed, wants_all)).await;
        }
        if !observed.has_stopped_early {
            Box::pin(self.follow_new_links(observed)).await;
        }
        self.confirm(observed, wants_all).await;
        if !observed.has_stopped_early && !observed.has_fault() && !self.is_void() {
            observed.layout = Box::pin(self.new_layout_faults(observed)).await;
        } else {
            observed.is_partial = true;
        }
    }

    /// Whether a flow fails twice on the change where it holds on the base, with none of its writes held back.
    async fn breaks_a_flow(&self, observed: &Observed) -> bool {
        let is_broken = |pair: &Pair, now: &Recording| {
            let mut steps =
                pair.comparison().base.iter().zip(&now.snapshots).take(now.first_held.unwrap_or(usize::MAX));
            steps.any(|(base, now)| base.failure.is_none() && now.failure.is_some())
        };
        let Some(pair) = observed.pairs.iter().find(|pair| is_broken(pair, &pair.now)) else { return false };
        is_broken(pair, &self.record(self.now, &pair.way, ReplayOptions::default()).await)
    }

    /// Where the project can restore its data, takes the flows that write to their end on both sides.
    pub async fn compare_writing_flows(&self, observed: &mut Observed, wants_all: bool) -> Result<(), Box<Finding>> {
        let Some(base) = self.now.project.config.reset.as_ref().and_then(|_| self.running_base()) else {
            return Ok(());
        };
        for pair in observed.pairs.iter_mut().filter(|pair| pair.flow.is_some() && pair.now.first_held.is_some()) {
            self.now.reset_app().await?;
            let whole = self.record_now(pair.way.clone(), ReplayOptions { writes: true, ..Default::default() }).await;
            base.reset_app().await?;
            *pair = Pair { flow: pair.flow.take(), ..self.record_base(whole).await };
        }
        observed.account(*self);
        self.confirm(observed, wants_all).await;
        Ok(())
    }
}

fn origin_of(side: RunContext<'_>) -> &str {
    uiproof_strategy::explore::crawl::origin_of(&side.app.base_url)
}
