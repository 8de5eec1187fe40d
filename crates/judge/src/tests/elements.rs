use uiproof_core::flow::expectation::Expectation;
use uiproof_core::flow::{Allowances, DomChange};
use uiproof_core::observation::ElementKind::{Box as Plain, Control, Field, Prose};
use uiproof_core::observation::{Activity, Alert, Candidate, Dialog, ElementState, Fit, Matches, Purpose};
use uiproof_core::probe::{Confidence, ProbeStatus};
use uiproof_core::result::rule::Rule;

use super::letter;
use crate::checks::effect::{DomState, witness_dom};
use crate::checks::{element, target};
use crate::fixtures::candidate;
use crate::rules::RuleContext;
use crate::rules::error_alert;
use crate::{Outcome, probe};

#[test]
fn a_text_or_a_value_must_be_the_one_asked_for() {
    let field = ElementState { text: "Pay".into(), value: Some("Pay".into()), ..ElementState::default() };
    let covered = ElementState { hidden: Some("it is covered".into()), covered: true, ..field.clone() };
    for (expectation, element, wanted) in [
        ("value:Pay", &field, 'h'),
        ("value:Pa", &field, 'w'),
        ("text-equals:Pay", &field, 'h'),
        ("text-equals:Pa", &field, 'w'),
        ("text-equals:Pay", &covered, 'm'),
    ] {
        let (expectation, elements) = (Expectation::parse(expectation).unwrap(), vec![element.clone()]);
        assert_eq!(
            letter(element::judge(&expectation, &Matches { elements, ..Matches::default() }, Default::default())),
            wanted,
            "{expectation}"
        );
        assert!(element::needs_text(&expectation) && !element::needs_text(&Expectation::Visible));
    }
}

#[test]
fn an_effect_on_the_page_needs_its_own_kind_of_change() {
    let state = |count, flashed, text: &str| DomState { count, flashed, text: text.into(), blind_spot: None };
    let (none, one) = (state(0, false, ""), state(1, false, "a"));
    for (change, before, now, wanted) in [
        (DomChange::Appears, &none, &one, 'h'),
        (DomChange::Appears, &one, &state(2, false, "a"), 'h'),
        (DomChange::Appears, &none, &state(0, true, ""), 'h'),
        (DomChange::Appears, &one, &state(0, true, ""), 'm'),
        (DomChange::Appears, &state(2, false, "a"), &one, 'w'),
        (DomChange::Appears, &none, &none, 'm'),
        (DomChange::Disappears, &one, &none, 'h'),
        (DomChange::Disappears, &one, &DomState { blind_spot: Some("a frame".into()), ..none.clone() }, 'u'),
        (DomChange::Changes, &one, &state(1, false, "b"), 'h'),
        (DomChange::Changes, &one, &none, 'm'),
    ] {
        assert_eq!(letter(witness_dom(change, before, now)), wanted, "{change:?} from {before:?} to {now:?}");
    }
}

#[test]
fn a_native_alert_counts_unless_a_step_answers_or_allows_it() {
    let allowed = Allowances { rules: vec![Rule::ErrorAlert], ..Allowances::default() };
    let rules = RuleContext { allow_by_step: vec![allowed], ..RuleContext::default() };
    let step_of = |kind: &str, planned, step| {
        let dialogs = vec![Dialog { kind: kind.into(), message: "Upload failed".into(), planned, step }];
        error_alert::review(&Activity { dialogs, ..Activity::default() }, &rules, &[])?.step
    };
    assert_eq!(step_of("alert", false, 2), Some(2));
    assert_eq!([step_of("alert", true, 2), step_of("confirm", false, 2), step_of("alert", false, 1)], [None; 3]);
}

#[test]
fn a_word_stands_for_an_alert_only_if_it_is_a_third_of_it() {
    let activity = Activity {
        alerts: vec![Alert { text: "Upload failed now".into(), ..Alert::default() }],
        ..Activity::default()
    };
    let fails = |expected: &str| error_alert::review(&activity, &RuleContext::default(), &[expected.into()]).is_some();
    assert_eq!(["Upload", "Uploa"].map(fails), [false, true]);
}

#[test]
fn a_probe_that_skipped_a_page_is_not_confirmed() {
    let held = [(probe::Claim::default(), Outcome::Held(String::new()))];
    let statuses = [0, 1].map(|skipped| probe::summarize(&held, skipped, Confidence::High).status);
    assert_eq!(statuses, [ProbeStatus::Confirmed, ProbeStatus::UserSkipped]);
}

#[test]
fn a_target_means_the_better_of_two_and_neither_of_equals() {
    let of = |fit, kind| candidate(0, fit, kind);
    let here = |candidate| Candidate { leads_here: true, ..candidate };
    let hidden = |candidate| Candidate { hidden: Some("it is gone".into()), ..candidate };
    let (point, read) = (Purpose::Point, Purpose::Read);
    for (purpose, first, second, wanted) in [
        (point, of(Fit::Attribute, Control), of(Fit::Exact, Plain), Some(0)),
        (point, of(Fit::Attribute, Plain), of(Fit::Exact, Prose), Some(1)),
        (read, of(Fit::Attribute, Plain), of(Fit::Exact, Prose), Some(0)),
        (point, of(Fit::Partial, Prose), of(Fit::Exact, Prose), Some(1)),
        (point, of(Fit::Exact, Prose), of(Fit::Selector, Plain), Some(1)),
        (point, of(Fit::Selector, Field), of(Fit::Selector, Control), None),
        (Purpose::Fill, of(Fit::Exact, Field), of(Fit::Exact, Control), None),
        (point, here(of(Fit::Exact, Control)), of(Fit::Exact, Control), Some(1)),
        (point, here(of(Fit::Selector, Control)), of(Fit::Selector, Control), None),
        (read, of(Fit::Exact, Prose), hidden(of(Fit::Exact, Control)), Some(0)),
        (point, of(Fit::Exact, Prose), hidden(of(Fit::Partial, Control)), Some(0)),
        (point, of(Fit::Exact, Prose), hidden(of(Fit::Exact, Plain)), Some(0)),
    ] {
        let both = [first, Candidate { id: 1, ..second }];
        assert_eq!(target::choose("Save", purpose, &both).ok().map(|one| one.id), wanted, "{purpose:?} {both:?}");
    }
}
