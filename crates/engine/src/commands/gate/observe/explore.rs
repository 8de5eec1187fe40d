//! Works the controls near the change, on both sides, until the changed code has run and its results have been seen.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use tokio::sync::mpsc;
use uiproof_core::result::event::Event;
use uiproof_judge::proof::compare::differences;
use uiproof_judge::proof::{Difference, DifferenceKind};
use uiproof_strategy::explore::change::{ChangeExplorer, Way};
use uiproof_strategy::explore::crawl::{address_of, is_safe_address};
use uiproof_strategy::impact::route::path_of;
use uiproof_strategy::impact::units::{FileChange, Fired, Language, Sighting, Unit, UnitKind};

use super::{BASE_WORKERS, Observed, Pair, Sides, origin_of};
use crate::runner::replay::ReplayOptions;

/// The budget, as sessions and moves. It is doubled while some changed code has yet to run.
const SESSIONS: usize = 14;
const MOVES: usize = 60;
/// However slow the app is, no session begins after this long.
const TIME_LIMIT: Duration = Duration::from_secs(180);
/// A session with more moves than this costs too much to look at again.
const MOVES_IN_SESSION: usize = 20;
/// How many of the pages that import the change are opened, and how many new links are followed.
const MAX_PAGES: usize = 10;

struct Search<'s, 'a> {
    sides: &'s Sides<'a>,
    explorer: ChangeExplorer,
    fired: Fired,
    is_blind: bool,
    /// Whether controls are worked even once all the changed code has run.
    is_thorough: bool,
    /// Whether a session has shown a difference, which may settle the verdict. The search pauses for a second look.
    has_lead: &'s AtomicBool,
    sessions: usize,
    moves: usize,
    began: Instant,
}

impl Sides<'_> {
    /// Unless it `wants_all`, it ends at a fault, and after a difference it looks only for code that has yet to run.
    pub(super) async fn explore(&self, observed: &mut Observed, wants_all: bool) {
        self.now.engine.emit(Event::Preparing("reaching for the changed code"));
        // A literal that has not shown as a difference may be a field's name or an address, which only working tells.
        let spelled = || observed.pairs.iter().flat_map(|pair| &pair.differences).filter(|it| it.is_spelled);
        let is_plain = |file: &FileChange| {
            let is_wording = file.added_texts.iter().all(|text| spelled().any(|it| it.now.contains(&text.text)))
                && file.removed_texts.iter().all(|text| spelled().any(|it| it.base.contains(&text.text)))
                && file.added_texts.len() + file.removed_texts.len() > 0;
            file.language == Language::Style || !file.has_logic && is_wording
        };
        let has_lead = AtomicBool::new(false);
        let mut search = Search {
            sides: self,
            explorer: ChangeExplorer::new(self.change.source.clone()),
            fired: observed.proven(*self),
            is_blind: self.is_blind(observed),
            is_thorough: self.base.is_some() && !self.change.files.iter().all(is_plain),
            has_lead: &has_lead,
            sessions: 0,
            moves: 0,
            began: Instant::now(),
        };
        for pair in &observed.pairs {
            // What a flow does after it has signed in or written is a state that only it can vouch for.
            let before_write = pair.now.snapshots.iter().take_while(|page| page.failure.is_none()).count();
            let before_write = before_write - usize::from(pair.now.has_ended && before_write > 0);
            for step in 0..before_write {
                search.explorer.begin_session();
                search.observe(pair, &pair.way.first(step + 1).without_checks(), step);
            }
        }
        let signs_in = observed.pairs.iter().any(|pair| pair.way.signs_in())
            || observed.pairs.is_empty() && !self.now.login.is_undescribed();

        search.begin(signs_in);
        let mut has_other_visitor = signs_in || !self.now.login.is_undescribed();
        let mut takes_leads = !wants_all;
        loop {
            if !wants_all && observed.differs() {
                (search.is_thorough, observed.is_partial) = (false, true);
            }
            Box::pin(self.search_both(&mut search, observed, takes_leads)).await;
            if has_lead.swap(false, Ordering::Relaxed) {
                self.confirm(observed, wants_all).await;
                observed.has_stopped_early = observed.has_fault() || self.is_void();
                if observed.has_stopped_early {
                    return;
                }
                // On a noisy page, each session would be cut short by the one before it.
                takes_leads = observed.differs();
            } else if search.is_searching() && std::mem::take(&mut has_other_visitor) {
                search.explorer = ChangeExplorer::new(self.change.source.clone());
                search.begin(!signs_in);
            } else {
                break;
            }
        }
        observed.is_over_budget = !search.has_budget();
    }

    /// Goes on with `search` until it ends or has a lead. The base takes each session's steps beside the next session.
    async fn search_both(&self, search: &mut Search<'_, '_>, observed: &mut Observed, takes_leads: bool) {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let (has_lead, is_thorough, checked) = (search.has_lead, search.is_thorough, observed.checked());
        let compare = async |(pair, is_near): (Pair, bool)| {
            let pair = if is_near { self.record_base(pair).await } else { pair };
            let is_lead = |it: &Difference| {
                let is_open = || checked.account_for(it, &pair.now.snapshots[it.step]).is_none();
                it.kind.is_fault() || is_thorough && !it.is_spelled && is_open()
            };
            let is_compared = takes_leads && pair.base.is_some();
            if is_compared && differences(pair.comparison(), &observed.background).iter().any(is_lead) {
                has_lead.store(true, Ordering::Relaxed);
            }
            pair
        };
        let on_base = stream::poll_fn(|context| receiver.poll_recv(context)).map(compare).buffered(BASE_WORKERS);
        let ((), pairs): ((), Vec<_>) = tokio::join!(search.run(sender), on_base.collect());
        observed.pairs.extend(pairs);
        observed.account(*self);
    }

    /// Opens the address of each link that the diff adds or changes.
    pub(super) async fn follow_new_links(&self, observed: &mut Observed) {
        let mut links = Vec::new();
        for pair in &observed.pairs {
            let new =
                pair.open().filter(|it| it.kind == DifferenceKind::Link && it.is_spelled && it.now.starts_with('/'));
            for href in new.map(|link| link.now.clone()) {
                let url = format!("{}{href}", origin_of(self.now));
                if is_safe_address(&url) && links.iter().all(|(known, _)| *known != href) {
                    links.push((href, pair.way.to_page(&address_of(&url, &self.now.app.base_url))));
                }
            }
        }
        for (href, way) in links.into_iter().take(MAX_PAGES) {
            observed.followed.insert(href, observed.pairs.len());
            observed.pairs.push(self.record_base(self.record_now(way, ReplayOptions::default()).await).await);
        }
        observed.account(*self);
    }
}

impl Search<'_, '_> {
    /// The units that have yet to run, of the files that the app is known to be made of.
    fn unrun_in_files(&self) -> impl Iterator<Item = (&FileChange, &Unit)> {
        let Sides { change, watch, .. } = self.sides;
        change.units().filter(|(file, unit)| {
            let is_code = matches!(file.language, Language::Script | Language::Python);
            let is_of_app =
                !is_code || change.of_pages.contains(&file.file) || watch.sighting(&file.file) == Sighting::Probed;
            is_of_app && !unit.ran(&self.fired)
        })
    }

    fn unrun(&self) -> impl Iterator<Item = &Unit> {
        self.unrun_in_files().map(|(_, unit)| unit)
    }

    /// Tells the explorer where the code is that has yet to run.
    fn aim(&mut self) {
        let files = self.unrun_in_files().map(|(file, _)| file).dedup_by(|one, next| one.file == next.file);
        let pages = files.flat_map(|file| self.sides.change.pages_with(file)).cloned().collect();
        self.explorer.want(pages);
    }

    fn is_searching(&self) -> bool {
        self.unrun().next().is_some()
    }

    /// Whether a page that uses the change may be behind any link.
    fn is_lost(&self) -> bool {
        let change = self.sides.change;
        let has_unknown_pages = change.has_unknown_pages() || change.pages().any(|page| page.address().is_none());
        self.is_thorough && has_unknown_pages || self.unrun().any(|unit| unit.distance(&self.fired).is_none())
    }

    /// The windows of a desktop app write through their main process, which nothing can hold back.
    fn works_controls(&self) -> bool {
        (self.is_thorough || self.is_searching()) && !self.sides.now.app.is_desktop()
    }

    fn has_budget(&self) -> bool {
        let factor = if self.is_searching() { 2 } else { 1 };
        self.sessions < factor * SESSIONS && self.moves < factor * MOVES && self.began.elapsed() < TIME_LIMIT
    }

    /// Takes in the screen after `step` of `pair`, to which `way` is the short way. Gives whether the change is near.
    fn observe(&mut self, pair: &Pair, way: &Way, step: usize) -> bool {
        let Sides { change, watch, now, .. } = self.sides;
        let (Some(page), Some(snapshot)) = (pair.now.surveys.get(step), pair.now.snapshots.get(step)) else {
            return false;
        };
        let (fired, path) = (pair.fired_in(step, watch), path_of(&address_of(&page.url, &now.app.base_url)));
        self.fired.extend(&fired);
        // Code that no page imports, such as an endpoint, may be behind any control.
        let is_unplaced = change.has_unknown_pages() && self.unrun().any(|unit| unit.distance(&self.fired).is_none());
        let signs = [
            self.is_blind || change.is_touched(&fired) || is_unplaced,
            change.pages().any(|page| !page.is_shell() && page.shows_at(&path)),
            self.unrun().any(|unit| unit.distance(&fired).is_some()),
        ];
        let nearness = signs.into_iter().map(i32::from).sum();
        self.explorer.observe(way, &now.app.base_url, page, snapshot, nearness);
        nearness > 0
    }

    fn goes_on(&self) -> bool {
        self.has_budget() && !self.has_lead.load(Ordering::Relaxed) && !self.sides.is_void()
    }

    /// Notes the pages that a visitor who `signs_in`, or does not, must open.
    fn begin(&mut self, signs_in: bool) {
        let (change, visitor) = (self.sides.change, Way::of_visitor(signs_in));
        let known = change.pages().filter_map(|page| page.address()).filter(|it| !self.explorer.has_seen(it));
        let mut addresses: Vec<_> =
            known.unique().take(MAX_PAGES).chain(change.left_links.iter().map(String::as_str)).collect();
        let needs_links = (self.is_searching() || self.is_lost()) && !self.explorer.has_seen("/");
        addresses.extend((needs_links || self.explorer.has_seen_nothing()).then_some("/"));
        for address in addresses.into_iter().filter(|address| is_safe_address(&format!("http://app{address}"))) {
            self.explorer.must_open(visitor.to_page(address));
        }
    }

    /// Sends each session to `pairs`, with whether it came near the change.
    async fn run(&mut self, pairs: mpsc::UnboundedSender<(Pair, bool)>) {
        while self.goes_on() {
            self.aim();
            let next = if self.works_controls() {
                self.explorer.next_start(self.is_searching(), self.is_lost())
            } else {
                self.explorer.next_page()
            };
            let Some(way) = next else { break };
            let (pair, is_near) = Box::pin(self.session(way, &pairs)).await;
            let has_obstacle = pair.now.obstacle.is_some();
            // The receiver lives as long as this search.
            pairs.send((pair, is_near)).ok();
            if has_obstacle {
                break;
            }
        }
    }

    /// Takes `way` in a fresh session, and goes on from there. Gives whether it came near the change.
    async fn session(&mut self, way: Way, pairs: &mpsc::UnboundedSender<(Pair, bool)>) -> (Pair, bool) {
        let sides = self.sides;
        let mut replay = sides.replay(sides.now, ReplayOptions::default());
        let (mut pair, mut short) = (Pair { way: way.clone(), ..Pair::default() }, way);
        let mut is_near = sides.change.left_links.iter().any(|link| link == short.script.steps[0].text("url"));
        self.sessions += 1;
        self.explorer.begin_session();
        sides.watch.take_server_fired();
        for made in 0.. {
            let first = pair.on_server.len();
            replay.advance(&pair.way, &mut || pair.on_server.push(sides.watch.take_server_fired())).await;
            pair.now.clone_from(&replay.recording);
            let Some(last) = pair.now.snapshots.len().checked_sub(1) else { break };
            pair.short_ways.insert(last, short.clone());
            let fired: Fired = (first..=last).flat_map(|step| pair.fired_in(step, sides.watch)).collect();
            is_near |= sides.change.is_touched(&fired)
                || pair.now.snapshots[first.min(last)..].iter().any(|it| !it.faults.is_empty());
            // An earlier move, such as a filter, may hide the effect of code that has now run for the first time.
            if short.script.steps.len() <= last && self.unrun().any(|unit| unit.ran(&fired)) {
                self.sessions += 1;
                pairs.send((sides.record_now(short.clone(), ReplayOptions::default()).await, true)).ok();
            }
            if pair.now.has_ended {
                self.fired.extend(fired);
                break;
            }
            if sides.change.units().any(|(_, unit)| unit.ran(&fired) && unit.kind != UnitKind::Style) {
                self.explorer.note_hit();
            }
            is_near |= self.observe(&pair, &short, last);
            self.fired.extend(fired);
            let works = self.works_controls() && self.goes_on() && made < MOVES_IN_SESSION;
            let is_searching = self.is_searching();
            self.aim();
            let Some(next) = works.then(|| self.explorer.next_steps(is_searching)).flatten() else { break };
            let hurried: Vec<_> = next
                .steps
                .into_iter()
                .map(|it| if it.is(&["reload"]) { it } else { it.with("timeout", "2s") })
                .collect();
            pair.way.extend(&hurried, next.is_risky);
            (short, self.moves) = (next.way, self.moves + 1);
        }
        pair.now = replay.finish().await;
        pair.way = pair.way.first(pair.now.steps.len());
        (pair, is_near)
    }
}
