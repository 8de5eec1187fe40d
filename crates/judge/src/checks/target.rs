//! Which element a target means.

use itertools::Itertools;
use uiproof_core::observation::{Candidate, ElementKind, Fit, Purpose};
use uiproof_core::text::{excerpt, normalize};

use crate::{Finding, Rule};

/// The one candidate that `target` means, or why there is not exactly one.
pub fn choose<'c>(target: &str, purpose: Purpose, candidates: &'c [Candidate]) -> Result<&'c Candidate, Box<Finding>> {
    let shown = || candidates.iter().filter(|candidate| candidate.hidden.is_none());
    let missing = |hidden: Option<&Candidate>| {
        // The flow names it well, so editing the flow would not help.
        let is_pushed_away = |one: &Candidate| {
            one.out_of_reach
                && one.fit <= Fit::Selector
                && matches!(one.kind, ElementKind::Control | ElementKind::Field)
        };
        let finding = match hidden.is_some_and(is_pushed_away) {
            true => Finding::new(Rule::ActionFailed, format!("nobody can reach \"{target}\"")),
            false => Finding::new(Rule::TargetMissing, format!("no visible control matches \"{target}\"")),
        };
        match hidden.and_then(|one| Some((&one.description, one.hidden.as_ref()?))) {
            Some((description, reason)) => Box::new(finding.actual(format!("{description} is there, but {reason}"))),
            None => Box::new(finding),
        }
    };
    let Some(best) = shown().map(|candidate| rank(candidate, purpose)).min() else {
        return Err(missing(candidates.first()));
    };
    let mut tied: Vec<_> = shown().filter(|candidate| rank(candidate, purpose) == best).collect();
    if tied.iter().all(|one| one.address.is_some() && one.address == tied[0].address) {
        tied.truncate(1);
    }
    // Text that merely mentions a control's name must not stand in for that control while it is hidden.
    let hidden_control =
        candidates.iter().find(|one| one.hidden.is_some() && one.kind == ElementKind::Control && one.fit <= Fit::Loose);
    let is_stand_in = |one: &Candidate| one.kind == ElementKind::Prose || one.fit == Fit::Icon;
    match tied[..] {
        [one] if is_stand_in(one) && hidden_control.is_some() && purpose != Purpose::Read => {
            Err(missing(hidden_control))
        }
        [one] => Ok(one),
        _ => {
            let finding = Finding::new(Rule::TargetAmbiguous, format!("{} controls match \"{target}\"", tied.len()));
            Err(Box::new(finding.actual(tied.iter().take(5).map(|one| &one.description).join(", "))))
        }
    }
}

/// Lower is better. Exact beats partial, and controls beat prose; a heading is rarely what is meant to be clicked.
fn rank(candidate: &Candidate, purpose: Purpose) -> (u8, bool, bool, bool, Fit) {
    let is_usable = matches!(candidate.kind, ElementKind::Control | ElementKind::Field);
    let tier = match (candidate.fit, candidate.kind) {
        (Fit::Exact | Fit::Loose, _) if is_usable => 0,
        (Fit::TestId | Fit::Selector, _) => 1,
        (Fit::Attribute, _) if is_usable || purpose == Purpose::Read => 2,
        (Fit::Exact | Fit::Loose, ElementKind::Box) => 3,
        (Fit::Partial, _) if is_usable => 4,
        (Fit::Icon, _) if purpose != Purpose::Read => 5,
        (Fit::Exact | Fit::Loose, _) => 6,
        (Fit::Attribute | Fit::Tag, _) => 7,
        (Fit::Partial, _) => 8,
        (Fit::Icon, _) => 9,
    };
    let is_field_to_click = purpose == Purpose::Point && candidate.kind == ElementKind::Field && tier != 1;
    (tier, candidate.covered, is_field_to_click, candidate.leads_here && tier != 1, candidate.fit)
}

/// The descriptions in `controls` that are most like `target`, for a suggestion.
pub(crate) fn nearest<'c>(target: &str, controls: &'c [String]) -> Vec<&'c str> {
    let plain = |text: &str| excerpt(&normalize(text).to_lowercase(), 100);
    let likeness =
        |control: &str| strsim::jaro_winkler(&plain(target), &plain(control.split('"').nth(1).unwrap_or(control)));
    let scored = controls.iter().map(|control| (likeness(control), control.as_str()));
    let best_first = scored.sorted_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    best_first.map(|(_, control)| control).dedup().take(4).collect()
}

/// The finding on a control that something keeps from being used. `verb` is what the step wanted to do.
pub fn blocked(verb: &str, description: &str, obstacle: impl Into<String>) -> Finding {
    Finding::new(Rule::ActionFailed, format!("cannot {verb} {description}")).actual(obstacle)
}

/// What to tell of a `target` that matches none of `controls`.
pub fn suggestion(target: &str, controls: &[String]) -> String {
    match nearest(target, controls).join(", ") {
        none if none.is_empty() => "the page has no such control at all".to_owned(),
        nearest => format!("the nearest are {nearest}"),
    }
}

/// The finding on a question whose `within` matches nothing.
pub fn no_judged_part() -> Finding {
    Finding::new(Rule::TargetMissing, "no match of `within` is on the screen for the judge to see")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::candidate;
    use ElementKind::{Box as Plain, Control, Field, Prose};
    use proptest::prelude::*;

    fn chosen(candidates: &[Candidate]) -> Result<u32, Rule> {
        choose("Save", Purpose::Point, candidates).map(|one| one.id).map_err(|finding| finding.rule)
    }

    #[test]
    fn the_better_match_wins() {
        let pairs = [
            ((Fit::Exact, Control), (Fit::Partial, Control)),
            ((Fit::Exact, Control), (Fit::Loose, Control)),
            ((Fit::Loose, Control), (Fit::Exact, Prose)),
            ((Fit::Partial, Control), (Fit::Exact, Prose)),
            ((Fit::Exact, Plain), (Fit::Partial, Control)),
            ((Fit::Loose, Control), (Fit::Exact, Field)),
            ((Fit::Exact, Prose), (Fit::Tag, Plain)),
            ((Fit::Partial, Field), (Fit::Icon, Control)),
            ((Fit::Icon, Control), (Fit::Exact, Prose)),
        ];
        for (better, worse) in pairs {
            assert_eq!(
                chosen(&[candidate(2, worse.0, worse.1), candidate(1, better.0, better.1)]),
                Ok(1),
                "{better:?}"
            );
        }
    }

    #[test]
    fn two_alike_are_stale_unless_one_is_hidden_or_covered_or_both_lead_to_one_address() {
        let [a, b] = [1, 2].map(|id| candidate(id, Fit::Exact, Control));
        let to = |one: &Candidate, address: &str| Candidate { address: Some(address.into()), ..one.clone() };
        assert_eq!(chosen(&[a.clone(), b.clone()]), Err(Rule::TargetAmbiguous));
        assert_eq!(chosen(&[to(&a, "/x"), to(&b, "/y")]), Err(Rule::TargetAmbiguous));
        assert_eq!(chosen(&[to(&a, "/x"), to(&b, "/x")]), Ok(1));
        assert_eq!(chosen(&[Candidate { covered: true, ..a.clone() }, b.clone()]), Ok(2));
        assert_eq!(chosen(&[Candidate { hidden: Some("gone".into()), ..a }, b]), Ok(2));
    }

    #[test]
    fn prose_does_not_stand_in_for_a_hidden_control() {
        let hidden = Candidate { hidden: Some("gone".into()), ..candidate(1, Fit::Exact, Control) };
        assert_eq!(chosen(&[hidden.clone(), candidate(2, Fit::Icon, Control)]), Err(Rule::TargetMissing));
        assert_eq!(chosen(&[hidden, candidate(2, Fit::Partial, Prose)]), Err(Rule::TargetMissing));
    }

    #[test]
    fn a_control_that_is_pushed_off_the_screen_is_the_apps_fault() {
        let away = |fit| Candidate { hidden: Some("off".into()), out_of_reach: true, ..candidate(1, fit, Control) };
        assert_eq!(chosen(&[away(Fit::Exact)]), Err(Rule::ActionFailed));
        assert_eq!(chosen(&[away(Fit::Partial)]), Err(Rule::TargetMissing));
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn the_order_on_the_page_never_decides(kinds in prop::collection::vec((0..4usize, 0..4usize), 0..5)) {
            let fits = [Fit::Exact, Fit::Loose, Fit::Selector, Fit::Partial];
            let mut all: Vec<_> = (0..).zip(kinds).map(|(id, (fit, kind))| candidate(id, fits[fit], [Control, Field, Plain, Prose][kind])).collect();
            let forwards = chosen(&all);
            all.reverse();
            prop_assert_eq!(forwards, chosen(&all));
        }
    }
}
