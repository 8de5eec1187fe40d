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

    /// The layout faults of the screen after `step` on the change, if it has been inspected already.
    fn known_layout(&self, step: usize) -> Option<&Vec<LayoutFault>> {
        let last = self.last_layout.as_ref().filter(|_| self.shows_last_screen(step));
        last.or(self.first_layout.as_ref().filter(|_| step == 0))
    }

    /// Whether only checks follow `step`, and the screen stays as it is.
    fn shows_last_screen(&self, step: usize) -> bool {
        let lines = |page: Option<&'_ Snapshot>| page.map(|page| page.lines.clone());
        self.way.first(step + 1).without_checks().script == self.way.without_checks().script
            && lines(self.now.snapshots.get(step)) == lines(self.now.snapshots.last())
    }
}

fn is_drawn(file: &FileChange, unit: &Unit) -> bool {
    // A component, or a script with new strings, may work out a class or a size.
    file.language != Language::Python
        && (unit.kind != UnitKind::Statement || Kind::of(&file.file) == Kind::View || !file.added_texts.is_empty())
}

/// The opening of the first of `ways`, if each of them goes on from there or starts elsewhere.
fn screen_left_behind(ways: &[Way]) -> Option<Way> {
    let opening = ways.first()?.first(1).without_checks();
    ways.iter().all(|way| way.without_checks().script != opening.script).then_some(opening)
}

impl<'a> Sides<'a> {
    /// The layout faults of the first screen of the first of `ways`, if it shows the change. An inspection would disturb
    /// the steps that follow, so it takes a session of its own, which is best opened beside the replays.
    pub(super) async fn first_layout(&self, ways: &[Way]) -> Option<Vec<LayoutFault>> {
        let is_due = self.is_in_browser && self.change.units().any(|(file, unit)| is_drawn(file, unit));
        let opening = screen_left_behind(ways).filter(|_| is_due)?;
        let (pair, replay) = self.take_now(opening, ReplayOptions::default()).await;
        let shows_change = self.claims_last_layout(&pair, &Mutex::default());
        let faults = if shows_change { Some(replay.layout_faults(false).await) } else { None };
        replay.close().await;
        faults
    }

    /// Whether the screen after `step` may look different from the base's.
    fn bears_on(&self, pair: &Pair, step: usize, is_blind: bool) -> bool {
        let fired = pair.fired_in(step, self.watch);
        let has_lost_rule = |file: &FileChange| file.language == Language::Style && file.is_touched(&fired);
        is_blind && step == 0
            || self.change.units().any(|(file, unit)| is_drawn(file, unit) && unit.ran(&fired))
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

    /// The base's faults on the screen of `pair` that `way` leads to on the change, and `base_way` there.
    async fn faults_on_base(&self, base: RunContext<'a>, pair: &Pair, [way, base_way]: [&Way; 2]) -> Vec<LayoutFault> {
        let Some(faults) = self.faults_on(base, base_way, false).await else {
            // A screen that the base cannot show has the faults of the last one that it can.
            let shorter = pair.base_way.first(pair.comparison().compared()).without_checks();
            return self.faults_on(base, &shorter, false).await.unwrap_or_default();
        };
        if let Some((sessions, data)) = self.base_sessions.zip(pair.base.as_ref().and_then(|shown| shown.data)) {
            sessions.put_layout(&way.script, data, faults.clone());
        }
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
                if seen.insert((route_of(&page.address), parts)) {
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
            let mut faults = match pair.known_layout(step).cloned() {
                Some(faults) => faults,
                None => self.faults_on(self.now, &way, false).await.unwrap_or_default(),
            };
            faults.retain(|fault| is_new(fault, &found.iter().map(|known| known.fault.clone()).collect::<Vec<_>>()));
            let stored = self.base_sessions.zip(pair.now.data).and_then(|(it, data)| it.layout(&way.script, data));
            if !faults.iter().any(|fault| is_new(fault, stored.as_deref().unwrap_or_default())) {
                continue;
            }
            let Some(base) = self.running_base() else { break };
            let old = self.faults_on_base(base, pair, [&way, &base_way]).await;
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

#[cfg(test)]
mod tests {
    use uiproof_core::flow::{Line, Script};

    use super::*;

    #[test]
    fn a_first_screen_needs_no_session_of_its_own_if_a_flow_ends_there() {
        let way = |url: &str, then: &str| {
            let steps = vec![Line::new("open").with("url", url), Line::new(then)];
            Way::of_flow(Script { steps, ..Script::default() })
        };
        let opening = |ways: &[Way]| screen_left_behind(ways).map(|way| way.script.steps.len());
        assert_eq!(opening(&[way("/a", "click"), way("/b", "screenshot")]), Some(1));
        assert_eq!(opening(&[way("/a", "click"), way("/a", "screenshot")]), None);
        assert_eq!(opening(&[way("/a", "assert_text")]), None);
        assert_eq!(opening(&[]), None);
    }
}
