//! Whether a combobox has taken the option that was clicked.
//!
//! A sound one may shorten its choice, count several, or show them elsewhere. So only two things count against it: it
//! went to another option, or nothing happened at all.

use uiproof_core::observation::{Chooser, ListOption};
use uiproof_core::text::mentions;

/// What shows that the click on `option` was not taken. `has_reacted` tells of a request or a dialog since.
pub fn refusal(before: &Chooser, option: &ListOption, after: &Chooser, has_reacted: bool) -> Option<String> {
    // A click on what is chosen may do nothing, or take the choice back.
    if option.is_selected {
        return None;
    }
    let (shown, label) = (&after.shown, &option.label);
    let shows_other = !shown.is_empty() && shown != label && option.others.contains(shown);
    if *shown != before.shown {
        return shows_other.then(|| format!("it shows \"{shown}\" after \"{label}\" was picked"));
    }
    let is_unset = (after.is_empty || is_prompt(shown)) && !mentions(shown, label);
    let is_dead = !has_reacted && after.page == before.page && (shows_other || is_unset);
    is_dead.then(|| match shown.is_empty() {
        true => format!("it is still empty after \"{label}\" was picked, and nothing else has changed"),
        false => format!("it still shows \"{shown}\" after \"{label}\" was picked, and nothing else has changed"),
    })
}

fn is_prompt(text: &str) -> bool {
    let first = text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    ["select", "choose", "pick", "please"].iter().any(|prompt| first.eq_ignore_ascii_case(prompt))
}

/// Why a click has not left a checkbox `wanted`, if it has not. One that has left the page has no `state`.
pub fn unset(wanted: bool, state: Option<bool>) -> Option<String> {
    (state? != wanted).then(|| format!("it is still {} after a click", if wanted { "unchecked" } else { "checked" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn showing(text: &str) -> Chooser {
        Chooser { shown: text.to_owned(), is_empty: text.is_empty(), is_closed: true, page: format!("Shipping {text}") }
    }

    fn option(label: &str) -> ListOption {
        let others = vec!["Guinea-Bissau".to_owned(), "Norway".to_owned(), String::new()];
        ListOption { label: label.to_owned(), is_selected: false, others }
    }

    #[test]
    fn only_another_option_or_no_change_at_all_counts_against_a_list() {
        for (before, after, is_refused) in [
            ("Norway", "Guinea", false),
            ("Norway", "GN", false),
            ("Norway", "", false),
            ("1 selected", "2 selected", false),
            ("Guinea", "Guinea", false),
            ("Theme", "Theme", false),
            ("Selection", "Selection", false),
            ("Norway", "Guinea-Bissau", true),
            ("Norway", "Norway", true),
            ("-- Choose one --", "-- Choose one --", true),
            ("", "", true),
        ] {
            let found = refusal(&showing(before), &option("Guinea"), &showing(after), false);
            assert_eq!(found.is_some(), is_refused, "from {before:?} to {after:?}: {found:?}");
        }
    }

    #[test]
    fn a_list_that_stays_is_spared_by_any_other_answer() {
        let (same, guinea) = (showing("Norway"), option("Guinea"));
        assert_eq!(refusal(&same, &guinea, &same, true), None);
        assert_eq!(refusal(&same, &guinea, &Chooser { page: "Are you sure?".to_owned(), ..same.clone() }, false), None);
        assert_eq!(refusal(&same, &ListOption { is_selected: true, ..guinea.clone() }, &same, false), None);
        assert_eq!(refusal(&same, &option("Norway"), &same, false), None);
        let around_empty_field = Chooser { is_empty: true, ..showing("Guinea") };
        assert_eq!(refusal(&around_empty_field, &guinea, &around_empty_field, false), None);
    }

    #[test]
    fn a_checkbox_must_take_its_state_or_leave() {
        assert_eq!([Some(false), Some(true), None].map(|state| unset(true, state).is_some()), [true, false, false]);
    }
}
