use super::Conclusion::{Dropped, Error, Guess, Sound, Suspect};
use super::*;
use crate::explore::values::forms_of;
use crate::explore::{Explorer, is_paged_away, see};

fn with_a_note() -> Cases {
    let mut cases = Cases::on("/notes");
    cases.with_own_note();
    cases
}

#[test]
fn an_item_that_is_gone_after_a_reload_is_lost_unless_it_shows_elsewhere() {
    let mut cases = with_a_note();
    let mut expect = |expected, case, site| {
        cases.literal = study_of(site);
        cases.expect(expected, case, IdeaKind::Reload, Replay::default());
    };
    let gone = || notes().on("reload", [at("/notes", "Notes")]);
    let lost = || gone().on("open /notes", [at("/notes", "Notes")]);
    let ending_on = |page: StepObservation| lost().on("click Add note", [page.after("POST", 200)]);
    expect(Sound, "kept", notes());
    expect(Suspect, "lost", lost());
    expect(Dropped, "listed elsewhere", gone());
    expect(Dropped, "on a later page", lost().on("reload", [at("/notes", "").has(&[link("2", "/notes?page=2")])]));
    expect(Dropped, "only acknowledged", ending_on(at("/notes", ITEM).headed("Thank you")));
    expect(Dropped, "never shown", ending_on(at("/notes", "Done")));
    let sent_by = |buttons: &[Control]| {
        let form = |title| at("/write", "").has(&[field("Title", title)]).has(buttons);
        lost().on("open /new", [form("")]).on("fill Title Milk", [form("Milk"), form(ITEM)])
    };
    expect(Suspect, "saved", sent_by(&[submit("Save")]));
    expect(Suspect, "sent by a key", sent_by(&[]));
    expect(Dropped, "submitted", sent_by(&[submit("Submit")]));
    expect(Dropped, "sent to staff", sent_by(&[submit("Add feedback")]));
    cases.literal = study_of(notes());
    cases.expect(Sound, "its list", IdeaKind::Place("/notes".to_owned()), Replay::default());
    cases.expect(Guess, "a feed", IdeaKind::Place("/".to_owned()), Replay::default());
    insta::assert_snapshot!(cases.told);
}

#[test]
fn the_link_of_an_item_must_lead_to_it() {
    let mut cases = with_a_note();
    let mut expect = |expected, case, page, reloaded| {
        let site = notes().on("click Milk", [page]).on("reload", [at("/notes/7", reloaded)]);
        cases.expect(expected, case, IdeaKind::Detail, site);
    };
    let own = |text| at("/notes/7", text);
    expect(Sound, "opens", own(ITEM), ITEM);
    expect(Suspect, "shows another", own("Eggs"), ITEM);
    expect(Suspect, "is not found", own("").not_found(), ITEM);
    expect(Suspect, "goes with a reload", own(ITEM), "Eggs");
    expect(Error, "throws", own(ITEM).throwing(), ITEM);
    expect(Dropped, "is a form", own("Edit").has(&[field("Title", ITEM)]), ITEM);
    expect(Sound, "is a form under its title", own(ITEM).has(&[field("Title", ITEM)]), ITEM);
    expect(Dropped, "stays on the list", at("/notes", "Notes"), ITEM);
    expect(Dropped, "opens a tab", StepObservation { left_page: true, ..own("Eggs") }, ITEM);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn the_link_of_an_item_is_none_that_removes_it() {
    let is_followed =
        |name: &str, path| crate::explore::places::link_to(&at("/", "").has(&[link(name, path)]).page, ITEM).is_some();
    assert!(is_followed(ITEM, "/notes/7") && !is_followed("Eggs", "/notes/7"));
    assert!(!is_followed(ITEM, "/notes/7/delete") && !is_followed(&format!("Delete {ITEM}"), "/notes/7"));
}

fn search_page(path: &str, label: &str) -> StepObservation {
    at(path, "Notes").has(&[field(label, ""), submit("Search")])
}

#[test]
fn a_search_misses_only_if_neither_time_nor_the_whole_title_helps() {
    fn expect<const N: usize>(
        cases: &mut Cases,
        expected: Conclusion,
        case: &str,
        must_find: bool,
        found: [StepObservation; N],
    ) {
        let page = search_page("/notes", "Query");
        let signature = forms_of(&page.page).next().unwrap().signature();
        let site = Replay::default().on("open /notes", [page]).on("click Search", found);
        cases.expect(expected, case, IdeaKind::Search { signature, must_find }, site);
    }
    let (hit, miss) = (|| at("/notes", ITEM), || at("/notes", "Nothing"));
    let mut cases = with_a_note();
    expect(&mut cases, Guess, "finds", true, [hit(), miss()]);
    expect(&mut cases, Guess, "finds late", true, [miss(), miss(), miss(), hit(), miss()]);
    expect(&mut cases, Suspect, "misses", true, [miss()]);
    let echo = || at("/notes", "Nothing for ux7777");
    expect(&mut cases, Suspect, "repeats the query", true, [echo(), echo(), echo(), echo(), hit()]);
    expect(&mut cases, Dropped, "takes whole titles", true, [miss(), miss(), miss(), miss(), hit()]);
    expect(&mut cases, Dropped, "ignores the query", true, [hit()]);
    expect(&mut cases, Dropped, "is about something else", false, [miss(), hit(), miss()]);
    expect(&mut cases, Error, "throws", false, [miss().throwing()]);
    cases.setup.is_own = false;
    expect(&mut cases, Error, "throws without an item", false, [miss().throwing()]);
    expect(&mut cases, Dropped, "answers without an item", false, [miss()]);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn a_search_must_find_the_item_only_if_its_label_or_its_place_says_so() {
    let literal = study_of(notes());
    let must_find = |literal: &Literal, path: &str, label: &str, has_rival: bool| {
        let mut map = map_of(&[path, "/people"]);
        map.pages[0].survey = search_page(path, label).page;
        if has_rival {
            map.pages[1].survey = search_page("/people", "Person").page;
        }
        let ideas = Explorer::Places.ideas(facts(&map), literal);
        ideas.iter().any(|idea| matches!(idea.kind, IdeaKind::Search { must_find: true, .. }))
    };
    for (path, label, has_rival, expected) in [
        ("/a", "Find notes", true, true),
        ("/a", "Note number", true, false),
        ("/notes", "Title", true, true),
        ("/notes", "Author", false, false),
        ("/search", "Title", false, true),
        ("/search", "Title", true, false),
        ("/help/search", "Title", false, false),
        ("/a", "Title", false, false),
    ] {
        assert_eq!(must_find(&literal, path, label, has_rival), expected, "{label} on {path}");
    }
    let unlisted = study_of(notes().on("open /notes", [at("/notes", "Notes")]));
    assert!(!must_find(&unlisted, "/a", "Find notes", false));
}

#[test]
fn another_way_in_loses_its_write_only_if_the_site_took_it_without_a_word() {
    let mut cases = Cases::on("/a");
    cases.literal = study_of(notes());
    let mut expect = |expected, case, end: StepObservation, list| {
        let site = Replay::default().on("assert_text", [end]).on("open /notes", [at("/notes", list)]);
        cases.expect(expected, case, IdeaKind::WayIn { enter: None }, site);
    };
    let missing = |path| at(path, "Notes").stopped_by(Rule::CheckFailed, ITEM);
    expect(Sound, "works", at("/notes", ITEM).after("POST", 303), ITEM);
    expect(Error, "throws", at("/notes", ITEM).throwing(), ITEM);
    expect(Suspect, "lost", missing("/notes").after("POST", 303).alerting("Saved"), "");
    expect(Dropped, "listed after all", missing("/notes").after("POST", 303), ITEM);
    expect(Dropped, "never sent", missing("/notes"), "");
    expect(Dropped, "still on the form", missing("/new").after("POST", 200), "");
    expect(Dropped, "objected to", missing("/notes").after("POST", 303).alerting("Pick a folder"), "");
    expect(
        Dropped,
        "another check fails",
        at("/notes", "").stopped_by(Rule::CheckFailed, "Saved").after("POST", 303),
        "",
    );
    let enter = cases.literal.form.as_ref().unwrap().enter.clone();
    cases.expect(Sound, "by a key", IdeaKind::WayIn { enter }, Replay::default());
    insta::assert_snapshot!(cases.told);
}

#[test]
fn only_a_flows_own_item_on_a_later_page_excuses_a_failed_check() {
    let list = |text| at("/notes", text).has(&[link("Next", "/notes?page=2")]);
    let is_excused = |check: Line, suspicion: Option<&str>, first: StepObservation, second: &str| {
        let mut proposal = Proposal::new(String::new(), String::new(), vec![open("/notes"), check]);
        proposal.suspicion = suspicion.map(str::to_owned);
        let mut site = Replay::default().on("open", [first]).on("click Next", [at("/notes?page=2", second)]);
        done(is_paged_away(&mut site, &proposal, 2))
    };
    let own = || see("Milk-ux{session_id}");
    assert!(is_excused(own(), None, list("Eggs"), ITEM));
    assert!(!is_excused(own(), None, list("Eggs"), "Flour"));
    assert!(!is_excused(own(), None, list(ITEM), ITEM));
    assert!(!is_excused(own(), None, list("Eggs").stopped_by(Rule::ActionFailed, ""), ITEM));
    assert!(!is_excused(own(), Some("lost"), list("Eggs"), ITEM));
    assert!(!is_excused(see("Milk"), None, list("Eggs"), ITEM));
    assert!(!is_excused(Line::new("eval").with("expected", "ux{session_id}"), None, list("Eggs"), ITEM));
    let mut stuck = Replay::default().on("", [list("Eggs")]);
    assert!(!done(crate::explore::paging::may_come_later(&mut stuck, &list("Eggs").page, ITEM)));
}
