//! Tells a difference from noise: clocks, random values, ids and live data.

use super::compare::{Background, differences};
use super::literals::Literals;
use super::{Account, Comparison, Difference, DifferenceKind};
use uiproof_core::observation::snapshot::Snapshot;

/// The words of `text` that `other` lacks.
fn own_words<'t>(text: &'t str, other: &str) -> Vec<&'t str> {
    let split = |text| str::split(text, [' ', '/', '?', '&', '=']).filter(|word| !word.is_empty());
    let mut others: Vec<String> = other.split([' ', '/', '?', '&', '=']).map(str::to_owned).collect();
    split(text)
        .filter(|word| others.iter().position(|it| it == word).map(|at| others.swap_remove(at)).is_none())
        .collect()
}

/// Drops those of `found` that do not show `again`, or where the base does not agree with its `first` self.
pub fn keep_steady(found: &mut Vec<Difference>, first: &[Snapshot], again: Comparison<'_>, background: &Background) {
    let repeated = differences(again, background);
    let of_base = Comparison { base: first, now: again.base, ..again };
    let noise = differences(of_base, &Background::default());
    let taken = (0..again.now.len()).find(|at| again.is_blocked(&again.now[*at], *at)).unwrap_or(again.now.len());
    found.retain_mut(|difference| {
        let is_own_fault = matches!(difference.kind, DifferenceKind::Fault | DifferenceKind::BadValue);
        // A look that was stuck before that step says nothing about it.
        let was_seen_again = difference.step < if is_own_fault { taken } else { again.compared() };
        if difference.account.is_some() || !was_seen_again {
            return true;
        }
        let is_here = |other: &&Difference| other.place == difference.place && other.kind == difference.kind;
        let is_shuffled = |other: &Difference| {
            let is_whole = other.kind == DifferenceKind::Order || other.base.is_empty() || other.now.is_empty();
            is_whole && !other.place.group.is_empty() && other.place.group == difference.place.group
        };
        if !difference.kind.is_fault() && noise.iter().any(is_shuffled) {
            return false;
        }
        if repeated.iter().any(|other| other.identity() == difference.identity()) {
            return true;
        }
        let rivals: Vec<_> = repeated.iter().filter(is_here).filter(|it| it.subject == difference.subject).collect();
        if difference.kind.is_fault() {
            // A clock that ticks on the base alone makes any control seem alive there.
            return !rivals.is_empty() && difference.kind != DifferenceKind::DeadControl;
        }
        let verdicts = rivals.into_iter().map(|other| steady_part(difference, other, &background.literals));
        match verdicts.max().flatten() {
            Some(Steady::Spelled) => difference.account = Some(Account::Spelled),
            Some(Steady::Unexplained) => {}
            None => return false,
        }
        true
    });
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Steady {
    Spelled,
    Unexplained,
}

/// What two looks at a line with noise in it have in common.
fn steady_part(one: &Difference, other: &Difference, literals: &Literals) -> Option<Steady> {
    let (gone, new) = (own_words(&one.base, &one.now), own_words(&one.now, &one.base));
    let has_grown = new.len() > gone.len();
    let (gone_again, new_again) = (own_words(&other.base, &other.now), own_words(&other.now, &other.base));
    let gone: Vec<_> = gone.into_iter().filter(|word| gone_again.contains(word)).collect();
    let new: Vec<_> = new.into_iter().filter(|word| new_again.contains(word)).collect();
    if gone.is_empty() && (new.is_empty() || !has_grown) {
        return None;
    }
    let is_spelled = one.kind == DifferenceKind::Text && literals.have_words(&gone, &new);
    Some(if is_spelled { Steady::Spelled } else { Steady::Unexplained })
}
