//! What an explorer leaves alone, in pairs of cases that differ in one condition.

use serde_json::{Value as Json, json};
use uiproof_core::observation::survey::Survey;

use super::buttons;
use super::values::{forms_of, is_harmless, left_alone};
use crate::explore::caution::Risk;

/// A page at `path` with one form, whose last control is its button.
fn page(path: &str, inputs: &[Json], button: &str) -> Survey {
    let field = |input| json!({"role": "field", "name": "Note", "enabled": true, "form": 0, "input": input});
    let mut controls: Vec<_> = inputs.iter().map(field).collect();
    controls.push(json!({"role": "button", "name": button, "enabled": true, "form": 0, "submits": true}));
    serde_json::from_value(json!({"url": format!("http://a.test{path}"), "controls": controls, "forms": [{}]})).unwrap()
}

#[test]
fn a_button_is_pressed_only_if_its_name_and_its_page_say_that_it_is_harmless() {
    for (path, name, is_own, is_pressed) in [
        ("/notes", "Go", false, true),
        ("/notes", "Delete", true, false),
        ("/billing", "Go", true, false),
        ("/notes", "X", true, false),
        ("/notes", "12", true, false),
        ("/notes", "Print", true, false),
        ("/notes", "Make private", false, true),
        ("/settings", "Make private", false, false),
        ("/settings", "Dark", false, true),
        ("/notes", "Approve", true, true),
        ("/notes", "Approve", false, false),
    ] {
        let page = page(path, &[], name);
        assert_eq!(buttons::objection(&page, &page.controls[0], is_own, &[]).is_none(), is_pressed, "{name} on {path}");
    }
}

#[test]
fn an_icon_button_is_pressed_only_if_its_icon_is_known_to_be_harmless() {
    let is_pressed = |icon: &str| {
        let mut page = page("/notes", &[], &format!("{icon} icon"));
        page.controls[0].icon = icon.to_owned();
        buttons::objection(&page, &page.controls[0], true, &[]).is_none()
    };
    assert_eq!(["pencil", "square pen", "plus", "ellipsis vertical"].map(is_pressed), [true; 4]);
    assert_eq!(["trash", "x", "user x", "user minus", "power", "send", "zap"].map(is_pressed), [false; 7]);
}

#[test]
fn a_form_among_settings_or_on_the_item_of_another_is_sent_only_by_a_usual_button() {
    for (path, button, is_own, allowed, is_sent) in [
        ("/notes", "Convert", false, &[][..], true),
        ("/settings", "Convert", true, &[], false),
        ("/settings", "Convert", true, &[Risk::Administer], true),
        ("/notes/7/edit", "Convert", false, &[], false),
        ("/notes/7/edit", "Convert", true, &[], true),
        ("/settings", "Add", false, &[], true),
        ("/settings", "Save", false, &[], true),
        ("/settings", "Submit", false, &[], true),
        ("/settings", "Next", false, &[], true),
        ("/settings", "Change owner", false, &[], false),
    ] {
        let page = page(path, &[json!({"kind": "text"})], button);
        let mut form = forms_of(&page).next().unwrap();
        form.is_own = is_own;
        assert_eq!(form.objection(allowed).is_none(), is_sent, "{button} on {path}");
    }
}

#[test]
fn a_password_is_passed_over_only_if_it_is_optional_among_many_settings() {
    let is_sent = |required: bool, others, button| {
        let mut inputs = vec![json!({"kind": "text", "value": "a"}); others];
        inputs.push(json!({"kind": "password", "required": required}));
        forms_of(&page("/x", &inputs, button)).next().unwrap().objection(&[]).is_none()
    };
    assert!(is_sent(false, 3, "Save"));
    assert!(!is_sent(true, 3, "Save") && !is_sent(false, 2, "Save") && !is_sent(false, 3, "Add"));
}

#[test]
fn a_text_of_the_page_is_picked_only_without_a_risk_and_without_braces() {
    assert_eq!(["Weekly", "Delete it", "{name}"].map(is_harmless), [true, false, false]);
}

#[test]
fn a_button_is_left_alone_for_its_price_its_address_or_a_post_that_no_known_word_explains() {
    let objection = |name: &str, submits: bool, action: &str| {
        let mut page = page("/notes", &[], name);
        page.controls[0].submits = submits;
        (page.forms[0].method, page.forms[0].action) = (Some("POST".into()), Some(format!("http://a.test{action}")));
        buttons::objection(&page, &page.controls[0], false, &[])
    };
    assert_eq!(objection("Go Pro ($29/month)", false, "/"), Some(left_alone(Risk::Pay)));
    assert_eq!(objection("Go", true, "/item?do=%64elete"), Some(left_alone(Risk::Delete)));
    assert_eq!(objection("Tyhjennä", true, "/"), Some(left_alone(Risk::Administer)));
    assert_eq!([objection("Tyhjennä", false, "/"), objection("Unwatch", true, "/")], [None, None]);
}
