use super::Conclusion::{Dropped, Error, Sound, Suspect};
use super::*;
use crate::explore::values::forms_of;

const NEW: &str = "ux7777a";

fn switch(checked: bool) -> Control {
    control("checkbox", "Wide", json!({"form": 0, "checked": checked, "input": {"kind": "checkbox", "key": "wide"}}))
}

impl Cases {
    /// `visits` are the page as it is opened, each time.
    #[track_caller]
    fn change<const N: usize>(&mut self, expected: Conclusion, case: &str, site: Replay, visits: [StepObservation; N]) {
        let kind = IdeaKind::Setting(forms_of(&visits[0].page).next().unwrap().signature());
        self.expect(expected, case, kind, site.on("open", visits));
    }
}

#[test]
fn a_setting_is_lost_only_if_it_was_taken_and_is_back_at_its_old_value() {
    let mut cases = Cases::on("/settings");
    let page = |text: &str, motto: &str| at("/settings", text).has(&[field("Motto", motto), submit("Save")]);
    let (old, saved) = (|| page("Motto", "Onward"), |text| page(text, NEW).after("POST", 200));
    let answering = |answer| Replay::default().on("click", [answer]);
    cases.change(Sound, "kept", answering(saved("Motto")), [old(), page("Motto", NEW)]);
    cases.change(Suspect, "lost", answering(saved("Motto Saved")), [old()]);
    cases.change(Suspect, "lost without a write", answering(old()), [old()]);
    cases.change(Suspect, "goes nowhere", answering(old().after("POST", 404)), [old()]);
    cases.change(Error, "throws", answering(saved("Motto").throwing()), [old()]);
    cases.change(Dropped, "turned down", answering(old().after("POST", 422)), [old()]);
    cases.change(Dropped, "gets an unknown answer", answering(saved("Motto Nope")), [old()]);
    cases.change(Dropped, "waits", answering(saved("Motto Saved for review")), [old()]);
    cases.change(Dropped, "held back", answering(old().holding_back()), [old()]);
    let tidied = answering(saved("Motto")).on("assert", [old().stopped_by(Rule::CheckFailed, NEW)]);
    cases.change(Dropped, "tidied", tidied, [old(), page("Motto", "UX7777A")]);
    cases.change(Sound, "shown beside an empty field", answering(saved("Motto")), [page("Motto", ""), page(NEW, "")]);
    let revealing = |more: Control| answering(saved("Motto")).on("fill", [old().has(&[more])]);
    cases.change(Dropped, "asks for more", revealing(field("Reason", "")), [old()]);
    cases.change(Suspect, "brings up a filled field", revealing(field("Reason", "None")), [old()]);
    let disabled = control("field", "Reason", json!({"enabled": false, "input": {}}));
    cases.change(Suspect, "brings up a disabled field", revealing(disabled.clone()), [old()]);
    cases.change(Dropped, "enables a field", revealing(field("Reason", "")), [old().has(&[disabled])]);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn only_what_says_that_it_keeps_something_must_keep_it() {
    let mut cases = Cases::on("/view");
    let mut expect = |expected, case, path, buttons: &[Control], writes: bool| {
        let page = at(path, "View").has(&[switch(false)]).has(buttons);
        let answer = if writes { page.clone().after("POST", 200) } else { page.clone() };
        cases.change(expected, case, Replay::default().on("c", [answer]), [page]);
    };
    expect(Suspect, "a switch among settings", "/settings", &[], false);
    expect(Dropped, "a switch elsewhere", "/view", &[], true);
    expect(Dropped, "submitted among settings", "/settings", &[submit("Submit")], true);
    expect(Suspect, "saved elsewhere", "/view", &[submit("Save")], true);
    expect(Dropped, "saved elsewhere without a write", "/view", &[submit("Save")], false);
    expect(Dropped, "applied", "/view", &[submit("Apply")], true);
    insta::assert_snapshot!(cases.told);
}

#[test]
fn a_change_that_was_lost_among_others_is_tried_alone() {
    let mut cases = Cases::on("/settings");
    let page = |motto, wide| at("/settings", "Motto").has(&[field("Motto", motto), switch(wide), submit("Save")]);
    let (old, half) = (|| page("Onward", false), || page(NEW, false));
    let site = || Replay::default().on("click", [old().after("POST", 200)]);
    cases.change(Sound, "both kept", site(), [old(), page(NEW, true)]);
    cases.change(Suspect, "lost alone too", site(), [old(), half(), old()]);
    cases.change(Sound, "kept alone", site(), [old(), half(), old(), page("Onward", true)]);
    let then_taken = |first| site().on("click", [first, old().after("POST", 200)]);
    cases.change(Suspect, "refused together", then_taken(old().after("POST", 422)), [old()]);
    cases.change(Dropped, "held back", then_taken(old().holding_back()), [old()]);
    insta::assert_snapshot!(cases.told);
}
