//! The differences between the controls of two pages.

use similar::DiffTag;
use uiproof_core::observation::snapshot::{ShownControl, Snapshot};
use uiproof_core::observation::survey::Role;
use uiproof_core::text::mentions;

use super::literals::Literals;
use super::text::hunks;
use super::{Difference, DifferenceKind};

type Pair<'a> = (Option<&'a ShownControl>, Option<&'a ShownControl>);

/// Each control with the one that it was on the base: the one of its name, or else the one in its place.
fn pairs<'a>(base: &'a [ShownControl], now: &'a [ShownControl]) -> Vec<Pair<'a>> {
    let hunks = hunks(base, now, |control| format!("{:?} {}", control.role, control.name));
    let (equal, other): (Vec<_>, Vec<_>) = hunks.into_iter().partition(|(tag, ..)| *tag == DiffTag::Equal);
    let mut pairs: Vec<Pair<'a>> =
        equal.iter().flat_map(|(_, old, new)| old.iter().map(Some).zip(new.iter().map(Some))).collect();
    let mut gone: Vec<_> = other.iter().flat_map(|(_, old, _)| *old).collect();
    let mut new: Vec<_> = other.iter().flat_map(|(_, _, new)| *new).collect();
    let same_name = |one: &ShownControl, other: &ShownControl| one.name == other.name;
    let same_place = |one: &ShownControl, other: &ShownControl| one.place == other.place;
    let same_selector = |one: &ShownControl, other: &ShownControl| one.selector == other.selector;
    for is_same in [same_name, same_place, same_selector] {
        new.retain(|control| {
            let partner = gone.iter().position(|old| old.role == control.role && is_same(old, control));
            pairs.extend(partner.map(|at| (Some(gone.remove(at)), Some(*control))));
            partner.is_none()
        });
    }
    pairs.extend(gone.into_iter().map(|control| (Some(control), None)));
    pairs.extend(new.into_iter().map(|control| (None, Some(control))));
    pairs
}

/// Whether a step with this `target` may mean `control`.
pub(super) fn is_meant(control: &ShownControl, target: &str) -> bool {
    let icon = control.target.strip_suffix(" icon").filter(|_| control.name.is_empty());
    let names = [&*control.name, &control.target, &control.selector];
    names.into_iter().chain(icon).any(|name| name.eq_ignore_ascii_case(target))
}

/// The control of the base that `target` and `near` name on the change, as one that was renamed.
pub fn counterpart<'a>(target: &str, near: &str, base: &'a Snapshot, now: &'a Snapshot) -> Option<&'a ShownControl> {
    let pairs = pairs(&base.controls, &now.controls);
    let find = |fits: &dyn Fn(&ShownControl) -> bool| pairs.iter().find(|(_, new)| new.is_some_and(fits));
    let is_near = |control: &ShownControl| control.near.as_ref().is_some_and(|own| mentions(own, near));
    find(&|control| is_meant(control, target) && !near.is_empty() && is_near(control))
        .or_else(|| find(&|control| is_meant(control, target) && (near.is_empty() || control.near.is_none())))
        .or_else(|| find(&|control| mentions(&control.name, target) && near.is_empty()))?
        .0
}

fn described(control: &ShownControl) -> String {
    let role = uiproof_core::text::word(control.role).replace("other", "control");
    if control.name.is_empty() {
        format!("{role} {}", if control.target.ends_with(" icon") { &control.target } else { &control.selector })
    } else {
        format!("{role} \"{}\"", control.name)
    }
}

pub(super) fn differences(base: &[ShownControl], now: &[ShownControl], literals: &Literals) -> Vec<Difference> {
    let mut found = Vec::new();
    for pair in pairs(base, now) {
        let Some(control) = pair.1.or(pair.0) else { continue };
        let mut add = |kind, base: &str, now: &str, is_spelled| {
            let subject = if kind == DifferenceKind::Text { "" } else { &control.name };
            found.push(Difference { is_spelled, ..Difference::new(kind, base, now).about(subject).at(&control.place) });
        };
        let is_named = !control.name.is_empty();
        match pair {
            (Some(old), Some(new)) => {
                if old.name != new.name {
                    add(DifferenceKind::Text, &old.name, &new.name, literals.spell(&old.name, &new.name));
                }
                if old.state != new.state {
                    let [base, now] = [old, new].map(|it| if it.state.is_empty() { "plain" } else { &it.state });
                    add(DifferenceKind::State, base, now, false);
                }
                if old.value != new.value {
                    add(DifferenceKind::State, &old.value, &new.value, literals.spell(&old.value, &new.value));
                }
                if old.href != new.href {
                    let [base, now] = [old, new].map(|it| it.href.as_deref().unwrap_or_default());
                    add(DifferenceKind::Link, base, now, literals.spell(base, now) || literals.add_line_with(now));
                }
            }
            (Some(old), None) => {
                add(DifferenceKind::GoneControl, &described(old), "", is_named && literals.spell(&old.name, ""));
            }
            _ => {
                let is_spelled = is_named && literals.spell("", &control.name);
                match (&control.href, control.role) {
                    (Some(href), _) => add(DifferenceKind::Link, "", href, is_spelled),
                    // An option of a list is a text to pick, and has no behaviour of its own.
                    (_, Role::Other) if is_named => add(DifferenceKind::Text, "", &control.name, is_spelled),
                    _ => add(DifferenceKind::NewControl, "", &described(control), is_spelled),
                }
            }
        }
    }
    found
}
