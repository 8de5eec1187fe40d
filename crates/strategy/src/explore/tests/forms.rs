use super::Conclusion::{Dropped, Error, Guess, Sound, Suspect};
use super::*;
use crate::explore::values::forms_of;

const MARKER: &str = "ux7777a";

fn labels(text: &str, value: &str, button: &str) -> StepObservation {
    at("/labels", text).has(&[field("Name", value), submit(button)])
}

/// A site with `form`, on which no page shows what was sent.
fn sending(form: &StepObservation, answer: StepObservation) -> (IdeaKind, Replay) {
    let mut filled = form.clone();
    filled.page.controls[0].input.as_mut().unwrap().value = MARKER.to_owned();
    let site = Replay::default().on("open", [at("/", "Home")]).on("reload", [form.clone()]);
    let site = site.on("open /labels", [form.clone()]).on("fill", [filled]).on("click", [answer]);
    (IdeaKind::Form(forms_of(&form.page).next().unwrap().signature()), site)
}

impl Cases {
    #[track_caller]
    fn send(
        &mut self,
        expected: Conclusion,
        case: &str,
        button: &str,
        answer: StepObservation,
        then: fn(Replay) -> Replay,
    ) {
        let (kind, site) = sending(&labels("Labels", "", button), answer);
        self.expect(expected, case, kind, then(site));
    }
}

fn adding(text: &str) -> StepObservation {
    labels(text, "", "Add label")
}

fn taken(text: &str) -> StepObservation {
    adding(text).after("POST", 201)
}

#[test]
fn a_write_is_lost_only_if_no_page_shows_it() {
    let mut cases = Cases::on("/labels");
    let mut add = |expected, case, answer, then| cases.send(expected, case, "Add label", answer, then);
    add(Sound, "kept", taken(MARKER), |site| site.on("reload", [adding(MARKER)]));
    add(Sound, "kept beside a hint", taken("ux7777a Names must differ"), |site| site.on("reload", [adding(MARKER)]));
    add(Suspect, "only listed in the address", at("/labels/ux7777a", MARKER).after("POST", 303), |site| site);
    add(Suspect, "shown, and gone after a reload", taken(MARKER), |site| site);
    add(Suspect, "shown without a write", adding(MARKER), |site| site);
    add(Suspect, "never shown", taken("Labels"), |site| site);
    add(Suspect, "only emptied", adding("Labels 0"), |site| site);
    add(Suspect, "written, and still in its field", labels("Labels", MARKER, "Add label").after("POST", 201), |site| {
        site
    });
    add(Guess, "on a far page", taken("Labels"), |site| site.on("open /c", [at("/c", MARKER)]));
    add(Guess, "shown late", taken("Labels"), |site| site.on("open /labels", [adding("Labels"), adding(MARKER)]));
    let linked = |path| taken("Labels").has(&[link("More", path)]);
    add(Guess, "behind a link", linked("/z"), |site| site.on("open /z", [at("/z", MARKER)]));
    add(Suspect, "behind a link to an item", linked("/z/1"), |site| site.on("open /z", [at("/z/1", MARKER)]));
    fn paged(site: Replay, next: &str) -> Replay {
        site.on("reload", [adding("Labels").has(&[link("Next", "/labels?page=2")])]).on("click Next", [adding(next)])
    }
    add(Guess, "on the next page", taken("Labels"), |site| paged(site, MARKER));
    add(Suspect, "not on the next page", taken("Labels"), |site| paged(site, "Others"));
    add(Suspect, "another list has more pages", taken("Labels"), |site| {
        site.on("open /a", [at("/a", "Log").has(&[link("2", "/a?page=2")])])
    });
    insta::assert_snapshot!(cases.told);
}

#[test]
fn a_refusal_or_a_delay_is_no_lost_write() {
    let mut cases = Cases::on("/labels");
    let mut add = |expected, case, answer| cases.send(expected, case, "Add label", answer, |site| site);
    let holding = |text| labels(text, MARKER, "Add label");
    add(Error, "throws", taken("Labels").throwing());
    add(Suspect, "goes nowhere", adding("Labels").after("POST", 404));
    add(Dropped, "names something unknown", adding("Labels").after("POST", 404).alerting("No such colour"));
    add(Suspect, "does nothing", holding("Labels"));
    add(Dropped, "says what it needs", holding("Labels").alerting("A colour is required"));
    add(Dropped, "gets a 422", adding(MARKER).after("POST", 422));
    add(Dropped, "is quoted in a refusal", holding("ux7777a is already there").after("POST", 200));
    add(Dropped, "is refused on an empty form", taken("Labels are invalid"));
    add(Dropped, "gets an unknown answer", taken("Labels Nope"));
    add(Suspect, "gets a word of success", taken("Labels Added"));
    add(Suspect, "shows beside an unknown answer", taken("ux7777a Hooray"));
    add(Guess, "awaits review", taken("Labels Awaiting review").alerting("Awaiting review"));
    add(Guess, "awaits a last word", taken("Labels").has(&[button("Confirm")]));
    add(Suspect, "brings up another button", taken("Labels").has(&[button("Help"), link("Continue", "/a")]));
    let invalid = |value| control("field", "Hint", json!({"input": {"value": value, "invalid": true}}));
    add(Dropped, "marks a value as invalid", taken("Labels").has(&[invalid("x")]));
    add(Suspect, "is empty again, and so invalid", taken("Labels").has(&[invalid("")]));
    let mut login = at("/login", "Sign in").after("POST", 303);
    login.page.has_login_form = true;
    add(Dropped, "needs a login", login);
    add(Suspect, "misses a file beside its write", taken("Labels").after("GET", 404));
    add(Guess, "is a query", at("/labels?name=ux7777a", MARKER));
    add(Dropped, "changes only the page", holding("Labels 0"));
    cases.send(Guess, "goes to staff", "Add feedback", taken("Labels"), |site| site);
    cases.send(Guess, "promises nothing", "Submit", taken("Labels"), |site| site);
    cases.send(Guess, "saves what may be old", "Save", taken("Labels"), |site| site);
    cases.setup.begins_something = true;
    cases.send(Suspect, "saves what is new", "Save", labels("Labels", "", "Save").after("POST", 201), |site| site);
    cases.with_own_note();
    cases.setup.begins_something = false;
    cases.send(Suspect, "saves its own item", "Save", labels("Labels", "", "Save").after("POST", 201), |site| site);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn nothing_is_held_against_a_form_until_every_field_is_filled() {
    let mut cases = Cases::on("/labels");
    let form = adding("Labels").has(&[field("Hint", "")]);
    let still = labels("Labels", MARKER, "Add label");
    let mut expect = |expected, case, answers: [StepObservation; 2]| {
        let (kind, site) = sending(&form, taken(""));
        let site = site.on("fill Hint", [at("/labels", "Labels")]).on("click", answers);
        cases.expect(expected, case, kind, site);
    };
    expect(Suspect, "lost twice", [taken("Labels"), taken("Labels")]);
    expect(Suspect, "dead twice", [still.clone(), still.clone()]);
    expect(Dropped, "dead, then refused", [still, adding("Labels").after("POST", 422)]);
    expect(Dropped, "a 404, then refused", [adding("Labels").after("POST", 404), adding("Labels").after("POST", 422)]);
    expect(Error, "throws at first", [taken("Labels").throwing(), taken("Labels")]);
    expect(Dropped, "held back", [adding("").holding_back(), taken("Labels")]);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn a_wizard_is_followed_to_its_end() {
    let mut cases = Cases::on("/labels");
    let second = at("/labels", "Step two").has(&[field("Hint", ""), submit("Create")]);
    let mut expect = |expected, case, button, second: StepObservation| {
        let (kind, site) = sending(&labels("Labels", "", button), second);
        cases.expect(expected, case, kind, site.on("click Create", [at("/done", "").after("POST", 201)]));
    };
    expect(Suspect, "lost at the end", "Next", second.clone());
    expect(Error, "throws on the way", "Next", second.clone().throwing());
    expect(Dropped, "no wizard", "Submit", second);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn a_second_form_for_the_same_thing_must_fill_the_same_list() {
    let mut cases = Cases::on("/labels");
    cases.literal = study_of(notes());
    let taking = |name, button| {
        let form = at("/labels", "Labels").has(&[field(name, ""), submit(button)]);
        sending(&form, form.clone().after("POST", 201))
    };
    let mut expect = |expected, case, name, button, list| {
        let (kind, site) = taking(name, button);
        cases.expect(expected, case, kind, site.on("open /notes", [at("/notes", list)]));
    };
    expect(Sound, "listed", "Title", "Add note", MARKER);
    expect(Suspect, "not listed", "Title", "Add note", "Notes");
    expect(Sound, "listed under other words", "Text", "New quick note", MARKER);
    expect(Guess, "makes another thing", "Title", "Add note label", MARKER);
    cases.literal.topics.push("contact".to_owned());
    cases.literal.form.as_mut().unwrap().button = "Submit".to_owned();
    let mut unlisted = |expected, case, name, button| {
        let (kind, site) = taking(name, button);
        cases.expect(expected, case, kind, site);
    };
    unlisted(Suspect, "has the same button and field", "Title", "Submit");
    unlisted(Guess, "has only the same button", "Text", "Submit");
    unlisted(Suspect, "is about the contacts that the site keeps", "Text", "Add contact label");
    unlisted(Guess, "goes to staff all the same", "Text", "Add contact feedback");
    insta::assert_snapshot!(cases.told);
}

#[test]
fn an_invitation_that_is_promised_must_arrive_with_a_link_that_works() {
    let mut cases = Cases::on("/labels");
    let mut expect = |expected, case, button, says, mail: StepObservation| {
        let form = |text| at("/labels", text).has(&[field("Email", ""), submit(button)]);
        let (kind, site) = sending(&form("Team"), form(says).after("POST", 200));
        cases.expect(expected, case, kind, site.on("mail", [mail]));
    };
    let got = |observation| StepObservation { got_mail: true, ..observation };
    expect(Sound, "arrives", "Invite", "Team", got(at("/join", "Welcome")));
    expect(Sound, "arrives without a link", "Invite", "Team", got(at("/", "").stopped_by(Rule::CheckFailed, "")));
    expect(Suspect, "its link is dead", "Go", "We sent it", got(at("/join", "").not_found()));
    expect(Suspect, "never arrives", "Invite", "Invitation sent", at("/", ""));
    expect(Guess, "was never promised", "Invite", "Team", at("/", ""));
    expect(Guess, "may be for known addresses only", "Go", "We sent it", at("/", ""));
    insta::assert_snapshot!(cases.told);
}
