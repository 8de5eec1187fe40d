//! Which control has taken the place of a target that is gone.

use itertools::Itertools;
use uiproof_core::observation::Purpose;
use uiproof_core::observation::survey::{Control, Region, Role, Survey};
use uiproof_core::text::words;

use crate::explore::caution::Risk;
use crate::pattern;

/// Words for one deed. The first stands for the others.
const SYNONYMS: [&[&str]; 11] = [
    &["delete", "remove", "trash"],
    &["edit", "modify", "pencil"],
    &["add", "create", "new", "plus"],
    &["save", "update", "apply"],
    &["submit", "send"],
    &["search", "find"],
    &["next", "continue"],
    &["back", "previous"],
    &["close", "dismiss"],
    &["buy", "order", "purchase"],
    &["settings", "preferences"],
];
const FILLERS: [&str; 12] =
    ["a", "an", "the", "my", "your", "btn", "button", "icon", "field", "input", "link", "place"];

/// A step whose target matches nothing.
#[derive(Debug, Clone, Copy)]
pub struct Stale<'a> {
    /// Its target.
    pub target: &'a str,
    /// What it wants with it.
    pub purpose: Purpose,
    /// The targets of the flow's other steps, whose controls were there before.
    pub others: &'a [String],
    /// The target of the step before it, if that entered something.
    pub filled: Option<&'a str>,
}

/// What `name` says, without the words that say nothing.
fn gist(name: &str) -> Vec<String> {
    let plain = words(name);
    let plain = pattern!("(?:sign|log) ?(in|out)(?: |$)").replace_all(&plain, "log$1 ").replace("e mail", "email");
    let usual = |word: &str| SYNONYMS.iter().find(|all| all.contains(&word)).map_or(word, |all| all[0]).to_owned();
    let telling = plain.split(' ').filter(|word| word.contains(char::is_alphanumeric) && !FILLERS.contains(word));
    telling.map(usual).collect()
}

/// Whether one name is the other with words added or dropped, or spelt otherwise.
fn is_reworded(old: &[String], new: &[String], is_deed: bool) -> bool {
    let is_same = |one: &String, other: &String| {
        let is_word = one.len() > 4 && !one.contains(char::is_numeric) && one.chars().next() == other.chars().next();
        one == other || is_word && strsim::osa_distance(one, other) == 1
    };
    let lacking = |from: &[String], to: &[String]| -> Vec<String> {
        from.iter().filter(|word| !to.iter().any(|other| is_same(word, other))).cloned().collect()
    };
    let (dropped, added) = (lacking(old, new), lacking(new, old));
    let turns = |word: &String| {
        pattern!("^(no|not|t|never|without|cancel|undo|stop|all|confirm|repeat|close|back)$").is_match(word)
            || word.contains(char::is_numeric)
    };
    // "Add note" and "Note" share a word, but no deed.
    let keeps_deed = !is_deed || old.first().zip(new.first()).is_some_and(|(old, new)| is_same(old, new));
    dropped.len() < old.len()
        && (dropped.is_empty() || added.is_empty())
        && added.len() <= 3
        && keeps_deed
        && !dropped.iter().chain(&added).any(turns)
}

/// The one button that sends the form of the field called `filled`.
fn sender_of<'p>(page: &'p Survey, filled: &str) -> Option<&'p Control> {
    let fields = page.controls.iter().filter(|control| control.input.is_some());
    let form = fields.filter(|field| field.name.eq_ignore_ascii_case(filled)).exactly_one().ok()?.form?;
    page.controls_of(form).filter(|control| control.submits).exactly_one().ok()
}

/// The control on `page` that has clearly taken the target's place. Rows may have more of its name.
pub fn replacement<'p>(stale: Stale<'_>, page: &'p Survey) -> Option<&'p Control> {
    let has_dialog = page.controls.iter().any(|control| control.region == Region::Dialog);
    let is_free = |control: &&Control| {
        let serves = match stale.purpose {
            Purpose::Point => matches!(control.role, Role::Button | Role::Link | Role::Other),
            Purpose::Fill => control.role == Role::Field,
            Purpose::Select => control.role == Role::Select,
            Purpose::Check => matches!(control.role, Role::Checkbox | Role::Radio),
            Purpose::Upload => control.role == Role::File,
            Purpose::Read => false,
        };
        let risk = Risk::of(&control.name, &[Risk::Send]);
        serves
            && (!has_dialog || control.region == Region::Dialog)
            && (risk.is_none() || risk == Risk::of(&gist(stale.target).join(" "), &[]))
            && !control.name.is_empty()
            && !control.name.contains('{')
            && !stale.others.iter().any(|other| other.eq_ignore_ascii_case(&control.name))
    };
    let (old, is_deed) = (gist(stale.target), stale.purpose == Purpose::Point);
    let free = page.controls.iter().filter(is_free);
    let alike = free.filter(|control| is_reworded(&old, &gist(&control.name), is_deed));
    let sends = is_deed && old.first().is_some_and(|deed| ["save", "submit", "add", "next"].contains(&&**deed));
    match alike.unique_by(|control| &control.name).at_most_one() {
        Ok(None) => sender_of(page, stale.filled.filter(|_| sends)?).filter(is_free),
        one => one.ok()?,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn replaced(target: &str, buttons: &[&str], filled: Option<&str>) -> Option<String> {
        let button = |name: &&str| json!({"role": "button", "name": name.trim_end_matches('!'), "form": 0, "submits": name.ends_with('!')});
        let field = json!({"role": "field", "name": "Title", "form": 0, "input": {}});
        let controls: Vec<_> = buttons.iter().map(button).chain([field]).collect();
        let page = serde_json::from_value(json!({"controls": controls})).unwrap();
        let stale = Stale { target, purpose: Purpose::Point, others: &["Save draft".to_owned()], filled };
        replacement(stale, &page).map(|control| control.name.clone())
    }

    #[test]
    fn a_control_with_other_words_for_the_same_deed_is_the_replacement() {
        for (target, name) in [
            ("Save changes", "Save"),
            ("Add note", "New note"),
            ("Sign in", "Log in"),
            ("#save-btn", "Save"),
            ("Delete", "trash icon"),
            ("Favourite", "Favorite"),
            ("Place order", "Buy now"),
        ] {
            assert_eq!(replaced(target, &["Cancel", name, name], None).as_deref(), Some(name), "{target}");
        }
    }

    #[test]
    fn a_doubtful_or_an_opposite_control_is_none() {
        for (target, buttons) in [
            ("Save changes", &["Save", "Apply"][..]),
            ("Save", &["Don't save"]),
            ("Save", &["Save and delete"]),
            ("Save", &["Save draft"]),
            ("Order", &["Cancel order"]),
            ("Add note", &["Note", "Delete note"]),
            ("Delete note", &["Delete all"]),
            ("Sign in", &["Sign out", "Sign up"]),
            ("Publish", &["Unpublish"]),
            ("Page 2", &["Page 3"]),
        ] {
            assert_eq!(replaced(target, buttons, None), None, "{target}");
        }
    }

    #[test]
    fn the_one_button_that_sends_the_form_just_filled_replaces_one_that_sent() {
        assert_eq!(replaced("Save", &["Cancel", "Done!"], Some("Title")).as_deref(), Some("Done"));
        assert_eq!(replaced("Save", &["Cancel", "Done!"], None), None);
        assert_eq!(replaced("Preview", &["Done!"], Some("Title")), None);
        assert_eq!(replaced("Save", &["Delete!"], Some("Title")), None);
    }
}
