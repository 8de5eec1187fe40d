use super::Conclusion::{Dropped, Error, Guess, Sound, Suspect};
use super::*;

fn pressing(name: &str) -> IdeaKind {
    IdeaKind::Button(Box::new(button(name)))
}

fn tools(text: &str, buttons: &[Control]) -> StepObservation {
    at("/tools", text).has(buttons)
}

fn showing(page: StepObservation) -> Replay {
    Replay::default().on("open /tools", [page])
}

#[test]
fn a_button_is_dead_only_if_nothing_explains_its_silence() {
    let mut cases = Cases::on("/tools");
    let page = |text: &str| tools(text, &[button("Export")]);
    let site = || showing(page("Tools"));
    let mut export = |expected, case, site| drop(cases.expect(expected, case, pressing("Export"), site));
    export(Suspect, "dead", site());
    export(Error, "throws", site().on("click", [page("Tools").throwing()]));
    export(Suspect, "not served", site().on("click", [page("Tools").after("POST", 405)]));
    let mut error_page = at("/api", "Method not allowed").after("POST", 405);
    error_page.page.status = Some(405);
    export(Suspect, "leads to a 405", site().on("click", [error_page]));
    export(Suspect, "breaks down", site().on("click", [page("Oops").alerting("Something went wrong")]));
    export(Dropped, "refuses", site().on("click", [page("Oops").alerting("Could not save: a name is required")]));
    export(Suspect, "leads to a 404", site().on("click", [at("/gone", "Not found").not_found()]));
    export(Dropped, "its read finds nothing", site().on("click", [page("Tools").after("GET", 404)]));
    export(Dropped, "opens a tab", site().on("click", [StepObservation { left_page: true, ..page("Tools") }]));
    export(Dropped, "moves", site().on("click", [at("/other", "Tools")]));
    export(Dropped, "acts late", site().on("wait", [page("Done")]));
    export(Dropped, "names the page", showing(page("Tools").headed("Export")));
    export(Dropped, "covered", site().on("click", [page("Tools").stopped_by(Rule::ActionFailed, "")]));
    export(Guess, "answers", site().on("click", [page("Tools Exported").alerting("Exported")]));
    let tab = |name| showing(tools("Tools", &[control("link", name, json!({"current": true})), button("Export")]));
    export(Dropped, "is the open tab", tab("Export"));
    export(Suspect, "dead beside the open tab", tab("Home"));
    cases.expect(Dropped, "may be idle", pressing("Undo"), showing(tools("Tools", &[button("Undo")])));
    cases.expect(Suspect, "marks all", pressing("Mark all"), showing(tools("Tools", &[button("Mark all")])));
    insta::assert_snapshot!(cases.told);
}

#[test]
fn the_chosen_filter_is_not_dead() {
    use uiproof_core::observation::survey::Region;
    let mut cases = Cases::on("/tools");
    let mut expect = |expected, case, row: &[Control], after_peer: fn(StepObservation) -> StepObservation, then| {
        let site = showing(tools("Open", row)).on("click Closed", [after_peer(tools("Closed", row))]);
        cases.expect(expected, case, pressing("Open"), site.on("click Open", [tools("Open", row), tools(then, row)]));
    };
    let row = [button("Open"), button("Closed")];
    expect(Dropped, "acts after the next", &row, |observation| observation, "Open");
    expect(
        Dropped,
        "acts after the one before",
        &[button("Closed"), button("Open")],
        |observation| observation,
        "Open",
    );
    expect(Suspect, "stays dead", &row, |observation| observation, "Closed");
    expect(Suspect, "its neighbour writes", &row, |observation| observation.after("POST", 200), "Open");
    let unlike: [fn(&mut Control); 4] = [
        |peer| peer.enabled = false,
        |peer| peer.submits = true,
        |peer| peer.region = Region::Footer,
        |peer| peer.hints = "delete".to_owned(),
    ];
    for change in unlike {
        let mut row = row.clone();
        change(&mut row[1]);
        expect(Suspect, "its neighbour is no filter", &row, |observation| observation, "Open");
    }
}

#[test]
fn a_button_that_writes_is_put_back_if_the_data_is_not_the_flows_own() {
    let mut cases = Cases::on("/tools");
    let site = |then: StepObservation| {
        let clicked = tools("Starred", &[]).after("POST", 200);
        showing(tools("Tools", &[button("Star")])).on("click Star", [clicked]).on("reload", [then])
    };
    let then = |name| site(tools("Tools", &[button(name)]));
    cases.expect(Sound, "toggles", pressing("Star"), then("Unstar"));
    cases.expect(Guess, "stays", pressing("Star"), then("Star"));
    cases.expect(Dropped, "goes", pressing("Star"), then("Help"));
    cases.expect(Dropped, "turns into a risk", pressing("Star"), then("Delete star"));
    cases.expect(Guess, "leads away", pressing("Star"), site(at("/stars", "Stars")));
    cases.with_own_note();
    cases.expect(Guess, "toggles its own", pressing("Star"), then("Unstar"));
    cases.expect(Guess, "goes from its own", pressing("Star"), then("Help"));
    insta::assert_snapshot!(cases.told);
}

#[test]
fn a_tick_that_was_saved_must_outlast_a_reload() {
    let mut cases = Cases::on("/tools");
    cases.with_own_note();
    let tick =
        |row, checked| control("checkbox", "Done", json!({"checked": checked, "row": {"tag": "li", "text": row}}));
    let list = |checked: bool| tools("Notes", &[tick("Eggs", !checked), tick(ITEM, checked)]);
    let mut expect = |expected, case, ticked, is_kept| {
        let site = showing(list(false)).on("check", [ticked]).on("reload", [list(is_kept)]);
        cases.expect(expected, case, IdeaKind::Tick(Box::new(tick(ITEM, false))), site);
    };
    expect(Sound, "kept", list(true).after("PUT", 204), true);
    expect(Suspect, "lost", list(true).after("PUT", 204), false);
    expect(Dropped, "selects the row", list(true), false);
    expect(Dropped, "only reads", list(true).after("GET", 200), false);
    expect(Dropped, "is turned down", list(true).after("PUT", 403), false);
    expect(Error, "throws", list(true).throwing(), true);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn a_broken_link_or_page_is_tried_again() {
    let mut cases = Cases::on("/tools");
    let long = "word ".repeat(80);
    let mut follow = |expected, case, observation| {
        let site = showing(tools("Tools", &[])).on("click", [observation]);
        cases.expect(expected, case, IdeaKind::BrokenLink(Box::new(link("Help", "/help"))), site);
    };
    follow(Error, "throws", at("/help", "Help").throwing());
    follow(Suspect, "a bare 404", at("/help", "Nothing here").not_found());
    follow(Suspect, "a long 404", at("/help", &format!("Not found {long}")).not_found());
    follow(Dropped, "a 404 with the page in it", at("/help", &long).not_found());
    follow(Dropped, "fixed", at("/help", "Help"));
    let page = || IdeaKind::BrokenPage("/tools".to_owned());
    cases.expect(Error, "a page that throws", page(), showing(tools("", &[]).throwing()));
    cases.expect(Dropped, "a fixed page", page(), showing(tools("", &[])));
    for (rule, leads) in [(Rule::RequestFailed, 1), (Rule::ActionFailed, 0)] {
        let outcome =
            cases.expect(Dropped, "does not load", pressing("Go"), showing(tools("", &[]).stopped_by(rule, "")));
        assert_eq!(outcome.leads, vec![Idea::new(&cases.setup, page(), "the load"); leads]);
    }
    insta::assert_snapshot!(cases.told);
}
