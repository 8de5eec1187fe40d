//! Looks again at what differs, since clocks, random values and live data differ too.

use std::collections::BTreeSet;

use uiproof_core::result::event::Event;
use uiproof_core::text::excerpt;
use uiproof_judge::proof::compare::differences;
use uiproof_judge::proof::second_look::keep_steady;
use uiproof_judge::proof::{Comparison, Difference};

use super::{Observed, Pair, Sides};
use crate::runner::replay::{Recording, ReplayOptions};

/// Once this many pairs have a difference that is confirmed, the verdict is clear and the rest can wait.
const ENOUGH: usize = 4;
/// A pair of more steps than this can wait as soon as one has.
const MANY_STEPS: usize = 8;

fn is_known(confirmed: &[Difference], difference: &Difference) -> bool {
    confirmed.iter().any(|known| known.identity() == difference.identity())
}

impl Pair {
    /// How to take its steps again, up to its last open difference and with a picture of each.
    fn look_again(&self, seed: u32) -> (usize, ReplayOptions) {
        let pictures: BTreeSet<_> = self.open().map(|difference| difference.step).collect();
        (
            pictures.last().map_or(0, |last| last + 1),
            ReplayOptions { seed, pictures, writes: self.writes, ..Default::default() },
        )
    }
}

impl Sides<'_> {
    async fn record_both(&self, pair: &Pair, count: usize, options: ReplayOptions) -> (Recording, Option<Recording>) {
        let on_change = async {
            if pair.writes {
                self.now.reset_app().await.ok();
            }
            self.record(self.now, &pair.way.first(count), options.clone()).await
        };
        let on_base = self.record_base_again(pair, count, options.clone());
        // Side by side, they see the same minute. But two that write may share their data.
        if pair.writes { (on_change.await, on_base.await) } else { tokio::join!(on_change, on_base) }
    }

    async fn record_base_again(&self, pair: &Pair, count: usize, options: ReplayOptions) -> Option<Recording> {
        let base = self.running_base()?;
        if pair.writes {
            base.reset_app().await.ok();
        }
        Some(self.record(base, &pair.base_way.first(count), options).await)
    }

    /// Drops the open differences that do not show again. Those that do get their pictures.
    pub(super) async fn confirm(&self, observed: &mut Observed, wants_all: bool) {
        let Observed { pairs, background, is_partial, .. } = observed;
        let mut due: Vec<_> = pairs.iter_mut().filter(|pair| pair.open().next().is_some()).collect();
        if !due.is_empty() && self.base.is_some() && self.running_base().is_none() {
            return;
        }
        due.sort_by_key(|pair| (!pair.is_confirmed, pair.open().map(|it| it.kind).min(), pair.look_again(0).0));
        let (mut confirmed, mut count) = (Vec::new(), 0);
        for pair in due {
            if !pair.is_confirmed {
                let has_enough = !wants_all && count >= if pair.look_again(0).0 > MANY_STEPS { 1 } else { ENOUGH };
                *is_partial |= has_enough;
                let is_spare = |difference: &Difference| has_enough || is_known(&confirmed, difference);
                pair.differences.retain(|difference| difference.account.is_some() || !is_spare(difference));
                pair.is_confirmed = true;
                if pair.open().next().is_none() {
                    continue;
                }
                let page = pair.open().map(|it| it.step).min().map(|step| &pair.now.snapshots[step].address);
                let news = format!("looking again at what differs on {}", excerpt(page.map_or("/", |it| it), 60));
                self.now.engine.emit(Event::Preparing(&news));
                let (steps, options) = pair.look_again(1);
                let (now, base) = self.record_both(pair, steps, options).await;
                let again = base.as_ref().map_or(&[][..], |base| &base.snapshots);
                // A look that did not get as far as the first says nothing, so the differences stand.
                if now.obstacle.is_none() && base.as_ref().is_none_or(|base| base.obstacle.is_none()) {
                    let first = pair.comparison().base.to_vec();
                    let again = Comparison { steps: &now.steps, base: again, now: &now.snapshots };
                    keep_steady(&mut pair.differences, &first, again, background);
                }
                pair.now.pictures = now.pictures;
                pair.base.iter_mut().zip(base).for_each(|(first, again)| first.pictures = again.pictures);
            }
            count += usize::from(pair.open().next().is_some());
            confirmed.extend(pair.open().cloned());
        }
    }

    /// Drops the differences in which a base that was started anew disagrees with itself, as over ids made at its start.
    pub async fn confirm_on_fresh_base(&self, observed: &mut Observed) {
        let Observed { pairs, background, .. } = observed;
        for pair in pairs.iter_mut().filter(|pair| pair.open().any(|difference| !difference.kind.is_fault())) {
            let (steps, options) = pair.look_again(0);
            let options = ReplayOptions { pictures: BTreeSet::new(), ..options };
            let Some(base) = self.record_base_again(pair, steps, options).await else { continue };
            let first = pair.comparison().base.to_vec();
            let again = Comparison { steps: &pair.now.steps, base: &base.snapshots, now: &pair.now.snapshots };
            if again.compared() >= steps.min(pair.comparison().compared()) {
                keep_steady(&mut pair.differences, &first, again, background);
            }
        }
    }

    /// Where the explorer came to a difference by a long chain of moves, finds out whether the short way leads there too.
    pub async fn shorten(&self, observed: &mut Observed) {
        let mut shorter = Vec::new();
        for pair in observed.pairs.iter_mut().filter(|pair| pair.flow.is_none()) {
            let steps: BTreeSet<_> = pair.open().map(|difference| difference.step).collect();
            for step in steps.into_iter().take(2) {
                let Some((_, way)) = pair.short_ways.range(step..).next() else { continue };
                if way.script.steps.len() > step || shorter.len() >= ENOUGH {
                    continue;
                }
                let mut short = Pair { way: way.clone(), base_way: way.clone(), is_confirmed: true, ..Pair::default() };
                let options = ReplayOptions {
                    pictures: (0..way.script.steps.len()).rev().take(2).collect(),
                    ..Default::default()
                };
                (short.now, short.base) = self.record_both(&short, usize::MAX, options).await;
                short.on_server = vec![self.watch.take_server_fired(); short.now.snapshots.len()];
                // With other moves before it, the same fault may have shown other values.
                let is_same = |one: &Difference, other: &Difference| {
                    one.identity() == other.identity()
                        || (one.kind, &one.place, &one.subject) == (other.kind, &other.place, &other.subject)
                };
                let mut found = differences(short.comparison(), &observed.background);
                found.retain(|new| {
                    new.account.is_none() && pair.open().any(|old| old.step == step && is_same(old, new))
                });
                pair.differences.retain(|old| {
                    old.account.is_some() || old.step < step || !found.iter().any(|new| is_same(old, new))
                });
                short.differences = found;
                shorter.push(short);
            }
        }
        observed.pairs.extend(shorter.into_iter().filter(|pair| !pair.differences.is_empty()));
    }
}
