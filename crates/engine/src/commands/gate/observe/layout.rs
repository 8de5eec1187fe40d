//! Finds the layout faults that the change has and the base lacks.

use std::collections::BTreeSet;
use std::sync::Mutex;

use itertools::Itertools;
use uiproof_core::observation::layout::LayoutFault;
use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::observation::survey::Region;
use uiproof_core::result::event::Event;
use uiproof_core::text::excerpt;
use uiproof_judge::checks::layout::is_new;
use uiproof_judge::proof::route_of;
use uiproof_strategy::explore::change::Way;
use uiproof_strategy::impact::kind::Kind;
use uiproof_strategy::impact::units::{FileChange, Language, Unit, UnitKind};

use super::{Observed, Pair, Sides};
use crate::prelude::locked;
use crate::runner::context::RunContext;
use crate::runner::replay::ReplayOptions;

/// How many screens are inspected, and how many once the change is refused anyway.
const MAX_SCREENS: usize = 8;
const MAX_SCREENS_IF_REFUSED: usize = 2;

#[derive(Clone)]
pub(in crate::commands::gate) struct NewLayoutFault {
    pub fault: LayoutFault,
    /// The pair and the step that showed the screen.
    pub at: (usize, usize),
    pub way: Way,
}

impl Pair {
    /// The route of its last screen, if the layout there has been inspected.
    pub(super) fn inspected_route(&self) -> Option<String> {
        self.last_layout.as_ref().and(self.now.snapshots.last()).map(|page| route_of(&page.address))
    }

    /// Whether only checks follow `step`, and the screen stays as it is.
    fn shows_last_screen(&self, step: usize) -> bool {
        let lines = |page: Option<&'_ Snapshot>| page.map(|page| page.lines.clone());
        self.way.first(step + 1).without_checks().script == self.way.without_checks().script
            && lines(self.now.snapshots.get(step)) == lines(self.now.snapshots.last())
    }
}

impl<'a> Sides<'a> {
    /// Whether the screen after `step` may look different from the base's.
    fn bears_on(&self, pair: &Pair, step: usize, is_blind: bool) -> bool {
        let fired = pair.fired_in(step, self.watch);
        let is_of_markup = |(file, unit): (&FileChange, &Unit)| {
            // A component, or a script with new strings, may work out a class or a size.
            let is_drawn =
                unit.kind != UnitKind::Statement || Kind::of(&file.file) == Kind::View || !file.added_texts.is_empty();
            is_drawn && file.language != Language::Python && unit.ran(&fired)
        };
        let has_lost_rule = |file: &FileChange| file.language == Language::Style && file.is_touched(&fired);
        is_blind && step == 0
            || self.change.units().any(is_of_markup)
            || self.change.files.iter().any(has_lost_rule)
            || pair.differences.iter().any(|difference| difference.step == step)
    }

    /// Whether the last screen of a flow is best inspected at once, which saves opening it again. That is done before the
    /// verdict is known, so for few screens.
    pub(super) fn claims_last_layout(&self, pair: &Pair, inspected_routes: &Mutex<BTreeSet<String>>) -> bool {
        let mut inspected = locked(inspected_routes);
        let last_move = (0..pair.now.snapshots.len()).find(|step| pair.shows_last_screen(*step));
        inspected.len() < MAX_SCREENS_IF_REFUSED
            && pair.now.snapshots.len() == pair.way.script.steps.len()
            && !pair.now.has_ended
            && !pair.now.is_troubled()
            && last_move.is_some_and(|step| self.bears_on(pair, step, false))
            && pair.now.snapshots.last().is_some_and(|page| inspected.insert(route_of(&page.address)))
    }

    async fn faults_on(&self, side: RunContext<'a>, way: &Way, with_pictures: bool) -> Option<Vec<LayoutFault>> {
        let mut replay = self.replay(side, ReplayOptions::default());
        replay.advance(way, &mut || ()).await;
        let recording = &replay.recording;
        let is_there = recording.snapshots.len() == way.script.steps.len() && !recording.has_ended;
        let faults = if is_there { Some(replay.layout_faults(with_pictures).await) } else { None };
        replay.close().await;
        faults
    }

    pub(super) async fn new_layout_faults(&self, observed: &Observed) -> Vec<NewLayoutFault> {
        let (is_blind, mut seen, mut screens) = (self.is_blind(observed), BTreeSet::new(), Vec::new());
        let compared = observed.pairs.iter().enumerate().filter(|(_, pair)| pair.base.is_some() && !pair.writes);
        // Of several flows that show one screen, that which has had it inspected saves opening it again.
        for (at, pair) in compared.sorted_by_key(|(_, pair)| pair.last_layout.is_none()) {
            let reached = pair.now.snapshots.len() - usize::from(pair.now.has_ended && !pair.now.snapshots.is_empty());
            for step in (0..reached).filter(|step| self.bears_on(pair, *step, is_blind)) {
                let in_dialog = pair.now.surveys[step].controls.iter().filter(|it| it.region == Region::Dialog);
                let new_parts =
                    pair.differences.iter().filter(|it| it.step == step && step > 0).map(|it| &it.place.group);
                let parts: BTreeSet<_> = in_dialog.map(|control| &control.name).chain(new_parts).collect();
                let page = &pair.now.snapshots[step];
                // One flow may open a page that another reaches by a link.
                let is_same = |(at, step): &(usize, usize)| {
                    let other = &observed.pairs[*at].now.snapshots[*step];
                    (&other.address, &other.lines, &other.controls) == (&page.address, &page.lines, &page.controls)
                };
                if seen.insert((route_of(&page.address), parts)) && !screens.iter().any(is_same) {
                    screens.push((at, step));
                }
            }
        }
        let mut found: Vec<NewLayoutFault> = Vec::new();
        screens.truncate(if observed.is_partial { MAX_SCREENS_IF_REFUSED } else { MAX_SCREENS });
        for (at, step) in screens {
            let pair = &observed.pairs[at];
            let address = excerpt(&pair.now.snapshots[step].address, 60);
            self.now.engine.emit(Event::Preparing(&format!("inspecting the layout of {address}")));
            let short = pair.short_ways.get(&step).filter(|way| way.script.steps.len() <= step);
            let [way, base_way] = [&pair.way, &pair.base_way]
                .map(|way| short.cloned().unwrap_or_else(|| way.first(step + 1).without_checks()));
            let mut faults = match pair.last_layout.clone().filter(|_| pair.shows_last_screen(step)) {
                Some(faults) => faults,
                None => self.faults_on(self.now, &way, false).await.unwrap_or_default(),
            };
            faults.retain(|fault| is_new(fault, &found.iter().map(|known| known.fault.clone()).collect::<Vec<_>>()));
            if faults.is_empty() {
                continue;
            }
            let Some(base) = self.running_base() else { break };
            // A screen that the base cannot show has the faults of the last one that it can.
            let mut old = self.faults_on(base, &base_way, false).await;
            if old.is_none() {
                old = self
                    .faults_on(base, &pair.base_way.first(pair.comparison().compared()).without_checks(), false)
                    .await;
            }
            let old = old.unwrap_or_default();
            faults.retain(|fault| is_new(fault, &old));
            if faults.is_empty() {
                continue;
            }
            let again = self.faults_on(self.now, &way, true).await.unwrap_or_default();
            let steady = again.into_iter().filter(|fault| {
                !is_new(fault, &faults) || is_new(fault, &old) && faults.iter().any(|it| it.element == fault.element)
            });
            found.extend(steady.map(|fault| NewLayoutFault { fault, at: (at, step), way: way.clone() }));
        }
        found
    }
}
