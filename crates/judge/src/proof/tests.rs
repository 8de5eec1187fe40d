//! Pages in, open differences out: the whole comparison without a browser.

use proptest::prelude::*;
use uiproof_core::observation::snapshot::{PageFault, Place, ShownControl, Snapshot, TextLine};
use uiproof_core::observation::survey::Role;
use uiproof_core::result::rule::Rule;

use super::checks::Checked;
use super::compare::{Background, differences};
use super::literals::Literals;
use super::second_look::keep_steady;
use super::writes::read_request;
use super::{Comparison, Difference, DifferenceKind, StepKind, StepOutline, counterpart};

/// A page from items such as `h1=Cart`, `ul*=Cup` for a row, and `button=Pay`.
fn page(items: &[&str]) -> Snapshot {
    let mut page = Snapshot { address: "/cart".into(), ..Snapshot::default() };
    for (group, text) in items.iter().filter_map(|item| item.split_once('=')) {
        let place = Place { group: format!("main/{group}"), part: if group.ends_with('*') { "li" } else { "" }.into() };
        if group.starts_with("button") {
            let (name, place) = (text.to_owned(), place.clone());
            let selector = group.to_owned();
            page.controls.push(ShownControl { role: Role::Button, name, place, selector, ..ShownControl::default() });
        }
        page.lines.push(TextLine { text: text.into(), place });
    }
    page
}

fn failed(page: &Snapshot) -> Snapshot {
    Snapshot { failure: Some(PageFault { rule: Rule::CheckFailed, text: String::new() }), ..page.clone() }
}

fn sending(page: &Snapshot, body: &str) -> Snapshot {
    Snapshot { writes: vec![read_request("PUT", "/api/profile", body).1], ..page.clone() }
}

fn steps(written: &[&str]) -> Vec<StepOutline> {
    let step = |text: &&str| match text.split_once(' ') {
        Some(("click", target)) => StepOutline { kind: StepKind::Input, target: target.into(), texts: Vec::new() },
        Some(("see", text)) => StepOutline { kind: StepKind::Check, texts: vec![text.into()], ..Default::default() },
        Some(("read", text)) => {
            StepOutline { kind: StepKind::DataCheck, texts: vec![text.into()], ..Default::default() }
        }
        _ => StepOutline::default(),
    };
    written.iter().map(step).collect()
}

fn adding(added: &[&str], removed: &[&str]) -> Background {
    Background { literals: Literals::new(added.to_vec(), removed.to_vec(), ""), ..Background::default() }
}

fn shown(found: &[Difference]) -> Vec<String> {
    let open = found.iter().filter(|difference| difference.account.is_none());
    open.map(|it| format!("{:?} {} -> {}", it.kind, it.base, it.now)).collect()
}

/// What is left once the passing flow with these steps has accounted for what it can.
fn open(written: &[&str], base: &[Snapshot], now: &[Snapshot], background: &Background) -> Vec<String> {
    let steps = steps(written);
    let comparison = Comparison { steps: &steps, base, now };
    let (mut found, mut checked) = (differences(comparison, background), Checked::default());
    checked.learn_flow("flow", comparison, &found);
    for difference in &mut found {
        difference.account = difference.account.take().or(checked.account_for(difference, &now[difference.step]));
    }
    shown(&found)
}

const NONE: [&str; 0] = [];

#[test]
fn a_check_accounts_only_for_its_own_place_and_only_if_the_base_fails_it() {
    let base = page(&["h1=Cart", "p1=Delivery $3.00", "p2=Total $48.50"]);
    let now = page(&["h1=Cart", "p1=Delivery $9.00", "p2=Total $43.50"]);
    let left = |check, after: Snapshot| {
        open(&["open", check], &[base.clone(), after], &[now.clone(), now.clone()], &Background::default())
    };
    assert_eq!(left("see Total $43.50", failed(&base)), ["Text Delivery $3.00 -> Delivery $9.00"]);
    assert_eq!(left("see Total", base.clone()).len(), 2);
}

#[test]
fn rows_of_a_list_and_a_new_region_are_one_place() {
    let base = page(&["h1=Cart", "ul*=Cup $6", "ul*=Teapot $24"]);
    for (now, check) in [
        (page(&["h1=Cart", "ul*=Cup $5", "ul*=Teapot $20"]), "see Cup $5"),
        (page(&["h1=Cart", "h2=2 offers", "p=Saucer", "ul*=Cup $6", "ul*=Teapot $24"]), "see 2 offers"),
    ] {
        let left = open(&["open", check], &[base.clone(), failed(&base)], &[now.clone(), now], &Background::default());
        assert_eq!(left, NONE, "{check}");
    }
}

#[test]
fn an_outcome_that_waits_for_a_new_write_is_no_difference() {
    let (start, saved) = (page(&["h1=Profile", "p1=Ada"]), page(&["h1=Profile", "p1=Ada", "p2=Saved"]));
    let left = |written: &[&str], shown: &[&str], awaits_write| {
        let now = [start.clone(), Snapshot { awaits_write, ..sending(&page(shown), "{}") }];
        open(written, &[start.clone(), saved.clone()], &now, &Background::default())
    };
    let checked = ["open", "click Save", "see Saved"];
    assert_eq!(left(&checked, &["h1=Profile", "p1=Ada"], true), NONE);
    assert_eq!(left(&checked, &["h1=Profile", "p1=Ada", "p2=Saving…"], true), NONE);
    assert_eq!(left(&checked[..2], &["h1=Profile", "p1=Ada"], true), ["NewWrite  -> PUT /api/profile"]);
    assert_eq!(left(&checked, &["h1=Profile", "p1=Ada"], false), ["Text Saved -> "]);
    assert!(left(&checked, &["h1=Profile", "p1=Bob"], true).contains(&"Text Ada -> Bob".to_owned()));
    assert_eq!(left(&checked, &["h1=Profile", "p1=Ada", "p2=Sending 2 files…"], true), NONE);
    assert_eq!(left(&checked, &["h1=Profile", "p1=Ada", "p2=4 pending"], true), ["Text Saved -> 4 pending"]);
}

#[test]
fn a_bad_value_in_a_list_is_shown_beside_its_own_row() {
    let (base, now) = (page(&["ul*=Tea $4", "ul*=Cup $2"]), page(&["ul*=Tea $4", "ul*=Cup $NaN"]));
    assert_eq!(open(&["open"], &[base], &[now], &Background::default()), ["BadValue Cup $2 -> Cup $NaN"]);
}

#[test]
fn a_new_button_needs_a_flow_that_checks_what_it_does() {
    let (base, background) = (page(&["h1=Shop", "p=Liked: Cup"]), adding(&["Start over"], &[]));
    let now = page(&["h1=Shop", "button=Start over", "p=Liked: Cup"]);
    let reset = page(&["h1=Shop", "button=Start over", "p=Liked: nothing"]);
    let left = |check, after: &Snapshot| {
        let now = [now.clone(), after.clone(), after.clone()];
        open(&["open", "click Start over", check], &[base.clone(), failed(&base)], &now, &background)
    };
    assert_eq!(left("see Liked: nothing", &reset), NONE);
    for (check, after) in [("see Shop", &reset), ("see Liked: Cup", &now)] {
        assert_eq!(left(check, after), ["NewControl  -> button \"Start over\""], "{check}");
    }
}

#[test]
fn a_renamed_button_is_the_same_button() {
    let (base, now) = (page(&["button=Buy"]), page(&["button=Order"]));
    assert_eq!(counterpart("Order", "", &base, &now).unwrap().name, "Buy");
    assert_eq!(open(&["open"], &[base], &[now], &adding(&["Order"], &["Buy"])), NONE);
}

#[test]
fn faults_are_those_that_the_base_lacks() {
    let (before, liked) = (page(&["button=Like", "p=Total 5"]), page(&["button=Like", "p=Total 6"]));
    let throwing = |port: u16| {
        let text = format!("TypeError at http://localhost:{port}/a.js");
        Snapshot { faults: vec![PageFault { rule: Rule::UncaughtError, text }], ..liked.clone() }
    };
    for (base, now, kind) in [
        (liked.clone(), before.clone(), Some("DeadControl shows Total 6")),
        (liked.clone(), throwing(1), Some("Fault")),
        (liked.clone(), page(&["button=Like", "p=Total NaN"]), Some("BadValue Total 5")),
        (throwing(1), throwing(2), None),
    ] {
        let left =
            open(&["open", "click Like"], &[before.clone(), base], &[before.clone(), now], &adding(&["NaN"], &[]));
        assert_eq!(left.len(), usize::from(kind.is_some()), "{left:?}");
        assert!(kind.is_none_or(|kind| left[0].starts_with(kind)), "{left:?}");
    }
}

#[test]
fn a_lost_field_needs_a_check_of_that_field_and_a_gained_one_any_check_after_the_write() {
    let form = page(&["button=Save"]);
    let left = |body, check: &[&str]| {
        let (base, now) = (sending(&form, r#"{"name": "Ada", "city": "Leeds"}"#), sending(&form, body));
        let written = [&["open", "click Save"], check].concat();
        open(&written, &[form.clone(), base], &[form.clone(), now], &Background::default())
    };
    let (lost, gained) = (r#"{"name": "Ada"}"#, r#"{"city": "Leeds", "name": "Ada", "zip": "LS1"}"#);
    assert_eq!(left(lost, &["see Saved"]), ["ChangedWrite city: Leeds -> "]);
    assert_eq!(left(lost, &["read $.city"]), NONE);
    assert_eq!(left(gained, &[]), ["NewWrite  -> zip: LS1"]);
    assert_eq!(left(gained, &["see Saved"]), NONE);
}

#[test]
fn a_new_page_is_one_place_and_its_frame_is_no_news() {
    let missing = Snapshot { status: Some(404), ..page(&["h1=Not Found"]) };
    let now = page(&["nav=Shop", "h1=Offers", "p=3 today"]);
    let mut background = adding(&["Offers"], &[]);
    background.learn(&[page(&["nav=Shop"])]);
    assert_eq!(
        open(&["open"], std::slice::from_ref(&missing), std::slice::from_ref(&now), &background),
        ["Text  -> 3 today"]
    );
    let base = [missing.clone(), failed(&missing)];
    assert_eq!(open(&["open", "see Offers"], &base, &[now.clone(), now], &background), NONE);
}

#[test]
fn a_second_look_drops_noise_and_keeps_what_stands_beside_it() {
    let left = |looks: [&str; 4], background: &Background| {
        let [base, now, base_again, now_again] = looks.map(|text| [page(&text.split('|').collect::<Vec<_>>())]);
        let steps = steps(&["open"]);
        let mut found = differences(Comparison { steps: &steps, base: &base, now: &now }, background);
        keep_steady(&mut found, &base, Comparison { steps: &steps, base: &base_again, now: &now_again }, background);
        shown(&found).len()
    };
    let plain = Background::default();
    assert_eq!(left(["p=Visit a1", "p=Visit b2", "p=Visit c3", "p=Visit d4"], &plain), 0);
    assert_eq!(left(["p=10:31", "p=10:32", "p=10:32", "p=10:32"], &plain), 0);
    assert_eq!(left(["p=$5 at a1", "p=$7 at b2", "p=$5 at c3", "p=$7 at d4"], &plain), 1);
    assert_eq!(left(["p=$5", "p=$7", "p=$5", "p=$9"], &plain), 1);
    assert_eq!(left(["p=Visit a1", "p=Tour b2", "p=Visit c3", "p=Tour d4"], &adding(&["Tour"], &["Visit"])), 0);
    let shuffled = ["ul*=A|ul*=B|ul*=C", "ul*=C|ul*=A|ul*=B", "ul*=B|ul*=A|ul*=C", "ul*=C|ul*=B|ul*=A"];
    assert_eq!(left(shuffled, &plain), 0);
    let sorted = ["ul*=A|ul*=B|ul*=C", "ul*=C|ul*=A|ul*=B"];
    assert_eq!(left([sorted[0], sorted[1], sorted[0], sorted[1]], &plain), 1);
}

#[test]
fn a_second_look_that_is_stuck_earlier_drops_nothing() {
    let (menu, steps, plain) = (page(&["button=Sort"]), steps(&["open", "click Sort"]), Background::default());
    let [base, now] = ["p=Z to A", "p=A to Z"].map(|sorted| [menu.clone(), page(&["button=Sort", sorted])]);
    let mut found = differences(Comparison { steps: &steps, base: &base, now: &now }, &plain);
    let stuck = [menu.clone(), failed(&menu)];
    keep_steady(&mut found, &base, Comparison { steps: &steps, base: &stuck, now: &stuck }, &plain);
    assert_eq!(shown(&found), ["Text Z to A -> A to Z"]);
}

proptest! {
    #![proptest_config(crate::fixtures::seeded())]
    #[test]
    fn steady_pages_that_read_differently_always_leave_a_difference(
        base in prop::collection::vec("(p1|p2|ul\\*|button)=[abc]{1,2}", 0..6),
        now in prop::collection::vec("(p1|p2|ul\\*|button)=[abc]{1,2}", 0..6),
    ) {
        let [base, now] = [base, now].map(|items| [page(&items.iter().map(String::as_str).collect::<Vec<_>>())]);
        let text = |page: &Snapshot| page.lines.iter().map(|line| line.text.clone()).collect::<String>();
        let (steps, background) = (steps(&["open"]), adding(&["x"], &["y"]));
        let comparison = Comparison { steps: &steps, base: &base, now: &now };
        let mut found = differences(comparison, &background);
        keep_steady(&mut found, &base, comparison, &background);
        prop_assert!(text(&base[0]) == text(&now[0]) || !shown(&found).is_empty());
        prop_assert!(base != now || found.is_empty());
        prop_assert!(found.iter().all(|difference| difference.kind != DifferenceKind::Fault));
    }
}

#[test]
fn reordered_rows_are_told_by_two_that_have_swapped() {
    let (base, now) = (page(&["ul*=Cup", "ul*=Jug", "ul*=Pot"]), page(&["ul*=Cup", "ul*=Pot", "ul*=Jug"]));
    let rows = |now: &Snapshot| super::reordered_rows(&base.lines, &now.lines, &base.lines[0].place);
    assert_eq!(rows(&now).unwrap().swapped, ["Pot", "Jug"]);
    assert_eq!(rows(&page(&["ul*=Mug", "ul*=Cup", "ul*=Pot"])), None);
}
