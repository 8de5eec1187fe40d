//! What the explorers set out to try. A fault in what they pass over is never found.

use uiproof_core::observation::survey::{Region, Row};

use super::*;
use crate::explore::Explorer;
use crate::explore::ideas::Rehearsal;
use crate::explore::values::forms_of;

fn outside(region: Region, mut control: Control) -> Control {
    control.region = region;
    control
}

fn in_row(text: &str, mut control: Control) -> Control {
    control.row = serde_json::from_value::<Row>(json!({"tag": "li", "text": text})).ok();
    control
}

fn tell(ideas: &[Idea]) -> String {
    let tell = |idea: &Idea| {
        let kind = format!("{:?}", idea.kind);
        let kind = kind.split(['(', ' ']).next().unwrap();
        let own = if idea.setup.is_own {
            format!("{} steps for its own; ", idea.setup.creating.len())
        } else {
            String::new()
        };
        let steps: Vec<_> = idea.setup.then.iter().map(brief).collect();
        let key = if idea.key == idea.title { String::new() } else { format!(" (as {})", idea.key.trim()) };
        let objection = idea.objection.as_ref().map(|why| format!(", {why}")).unwrap_or_default();
        format!("{kind}: {}{key}{objection}\n  {own}{}\n", idea.title, steps.join("; "))
    };
    ideas.iter().map(tell).collect()
}

fn tick(row: &str, checked: bool) -> Control {
    in_row(row, control("checkbox", "Done", json!({"checked": checked})))
}

fn list() -> StepObservation {
    let own = [link(ITEM, "/notes/7"), button("Pin"), button("Delete"), link("Edit", "/notes/7/edit")];
    let page = at("/notes", "Milk Milk-ux7777").has(&own.map(|control| in_row(ITEM, control)));
    page.has(&[tick(ITEM, false), tick("Eggs", false), in_row("Eggs", button("Star")), button("Export")])
}

fn own_page() -> StepObservation {
    let mut locked = button("Lock");
    locked.enabled = false;
    at("/notes/7", ITEM)
        .has(&[field("Comment", ""), submit("Post"), submit("Close note"), button("Export"), button("Watch"), locked])
        .has(&[outside(Region::Navigation, button("Menu")), in_row("Log", button("Quote")), tick(ITEM, true)])
        .has(&[link("Write another", "/new"), control("checkbox", "Wide", json!({"checked": false}))])
}

fn site_map() -> SiteMap {
    let menu = [outside(Region::Navigation, link("New", "/new")), outside(Region::Navigation, button("Theme"))];
    let mut open_tab = button("Today");
    open_tab.current = true;
    let home = at("/", "")
        .has(&[link("Write", "/new"), link("Help", "/help"), button("New note"), button("New label"), open_tab])
        .has(&[button("Note history"), outside(Region::Footer, button("Cookies"))]);
    let mut login = at("/login", "").has(&[button("Go")]);
    login.page.has_login_form = true;
    let pages = [
        ("/", home.has(&menu)),
        ("/new", new_note("").has(&[control("button", "Bold", json!({"form": 0}))]).has(&menu)),
        ("/notes", list().has(&menu)),
        ("/notes/3", at("/notes/3", "").has(&[button("Watch")])),
        ("/quick", at("/quick", "").has(&[field("Title", ""), submit("Add note"), link("Write", "/new")])),
        ("/search", at("/search", "").has(&[field("Query", ""), submit("Search")])),
        ("/settings", at("/settings", "").has(&[field("Motto", "Onward"), submit("Save")])),
        ("/share", at("/share", "").has(&[field("Message", ""), submit("Send")])),
        ("/help", at("/help", "").has(&[button("Go")]).not_found()),
        ("/report", at("/report", "")),
        ("/old", at("/search", "").has(&[button("Go")])),
        ("/login", login),
    ];
    let mut map = map_of(&pages.each_ref().map(|(path, _)| *path));
    for (page, (_, observation)) in map.pages.iter_mut().zip(pages) {
        (page.survey, page.depth) = (observation.page, 1);
    }
    map.pages[9].errors.push("TypeError".to_owned());
    map
}

#[test]
fn each_explorer_has_its_own_angle_on_a_site() {
    let map = site_map();
    let site = || notes().on("open /notes", [list()]);
    let ending_on = |page: StepObservation| site().on("assert_text", [page.clone()]).on("reload", [page]);
    let literals = [
        ("ending_on_the_list", study_of(ending_on(list()))),
        ("ending_on_the_item", study_of(ending_on(own_page()).on("open /", [list()]))),
        ("without_an_item", study_of(site().on("assert_text", [list().stopped_by(Rule::CheckFailed, "Saved")]))),
    ];
    for (name, literal) in literals {
        let facts = SiteFacts { allowed: &[], ..facts(&map) };
        let told = Explorer::ALL.map(|explorer| format!("{explorer:?}\n{}", tell(&explorer.ideas(facts, &literal))));
        insta::assert_snapshot!(name, told.join("\n"));
    }
}

#[test]
fn what_a_click_brings_up_is_tried_for_two_clicks_but_no_question_is_answered() {
    let (map, literal) = (map_of(&["/", "/notes"]), Literal::default());
    let rehearsal = Rehearsal { facts: facts(&map), literal: &literal };
    let before = at("/", "").has(&[button("More"), field("Motto", ""), submit("Add")]);
    let news = [button("Sort"), button("Yes"), button("Confirm"), in_row("Eggs", button("Star"))];
    let menu = before.clone().has(&news).has(&[outside(Region::Dialog, button("Keep"))]);
    let moved = |path| at(path, "").has(&before.page.controls);
    let leads = |clicks, is_own, after: &StepObservation| -> Vec<_> {
        let setup = Setup { is_own, ..Setup::to(&map.pages[0]) };
        let setup = (0..clicks).fold(setup, |setup, _| setup.through(Line::new("click"), "New label"));
        let ideas = rehearsal.leads(&setup, &before.page, &after.page);
        assert!(ideas.iter().all(|idea| idea.setup.then.len() == clicks + 1 && idea.setup.begins_something));
        ideas.iter().map(|idea| (idea.title.split('"').nth(1).unwrap().to_owned(), idea.is_form())).collect()
    };
    assert_eq!(leads(1, false, &menu), [("Sort".to_owned(), false)]);
    let form = vec![("Add".to_owned(), true)];
    assert_eq!([leads(2, false, &moved("/other")), leads(1, true, &moved("/notes"))], [form.clone(), form]);
    assert!(
        [leads(2, false, &menu), leads(3, false, &moved("/other")), leads(1, false, &moved("/notes"))]
            .concat()
            .is_empty()
    );
}

#[test]
fn a_button_that_posts_for_the_row_of_another_is_left_alone() {
    let (map, literal) = (map_of(&["/"]), Literal::default());
    let rehearsal = Rehearsal { facts: facts(&map), literal: &literal };
    let is_tried = |button: Control, is_own| {
        rehearsal.button_idea(&Setup { is_own, ..Setup::default() }, &map.pages[0].survey, &button).objection.is_none()
    };
    assert!(!is_tried(in_row("Eggs", submit("Star")), false));
    assert!(is_tried(in_row(ITEM, submit("Star")), true));
    assert!(is_tried(in_row("Eggs", button("Star")), false) && is_tried(submit("Star"), false));
}

#[test]
fn a_form_is_a_setting_if_it_changes_what_is_there() {
    let (map, literal) = (map_of(&["/"]), Literal::default());
    let rehearsal = Rehearsal { facts: facts(&map), literal: &literal };
    let switch = || control("checkbox", "Wide", json!({"form": 0, "input": {"kind": "checkbox"}}));
    let (empty, filled) = (|| field("Motto", ""), || field("Motto", "Onward"));
    for (path, input, button, is_setting) in [
        ("/a", filled(), Some("Save"), true),
        ("/a", empty(), Some("Save"), false),
        ("/a", switch(), Some("Save"), true),
        ("/a", switch(), None, true),
        ("/a", switch(), Some("Go"), false),
        ("/a", filled(), Some("Go"), false),
        ("/settings", empty(), Some("Save"), true),
        ("/settings", filled(), Some("Add"), false),
        ("/settings", filled(), Some("Go"), true),
        ("/settings", empty(), Some("Go"), false),
        ("/settings", switch(), Some("Go"), true),
    ] {
        let page = at(path, "").has(&[input]).has(&Vec::from_iter(button.map(submit))).page;
        let idea = |is_own| {
            rehearsal.form_idea(&Setup { is_own, ..Setup::default() }, &forms_of(&page).next().unwrap()).unwrap()
        };
        assert_eq!([idea(false).changes_settings(), idea(true).changes_settings()], [is_setting, false], "{page:?}");
    }
}
