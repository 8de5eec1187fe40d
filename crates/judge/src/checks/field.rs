//! Whether a field took the text that was entered.

use uiproof_core::observation::Field;

use crate::prelude::*;

/// The letters and digits of `text`, in lower case.
fn essence(text: &str) -> String {
    normalize(text).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a field that now has `value` took `typed`. An input mask may add its own marks and change the case.
pub(crate) fn holds(typed: &str, value: &str) -> bool {
    let marks = |text: &str| text.chars().filter(|c| !c.is_alphanumeric() && !c.is_whitespace()).count();
    let is_formatted =
        essence(typed) == essence(value) && (marks(value) >= marks(typed) || typed.chars().all(|c| !c.is_alphabetic()));
    let is_same_number = typed.trim().parse::<f64>().is_ok_and(|number| crate::values::number::shows(value, number));
    let is_number = typed.trim().parse::<f64>().is_ok() && typed.contains(['.', '-']);
    let is_cleared_amount = typed.is_empty() && essence(value).chars().all(|c| c == '0');
    normalize(typed) == normalize(value) || is_same_number || is_formatted && !is_number || is_cleared_amount
}

/// Whether the words of `typed` have moved into the box around the field, as chips and the lines of an editor do.
fn shows_nearby(typed: &str, before: &Field, after: &Field) -> bool {
    let shown = essence(&after.nearby) + &essence(if after.is_editor { "" } else { &after.value });
    let mut rest = shown.as_str();
    let mut words = typed.split(|c: char| !c.is_alphanumeric()).map(essence);
    let has_all = words.all(|word| rest.split_once(&word).map(|(_, behind)| rest = behind).is_some());
    let is_complaint =
        crate::values::wording::tells_of_refusal(&after.nearby.replace(&before.nearby, "").replace(typed, ""));
    has_all && (after.is_editor || after.nearby != before.nearby && !essence(typed).is_empty() && !is_complaint)
}

/// Whether filling in `typed` has worked. The text may be spread over a row of boxes, or be drawn beside the field.
pub fn took_fill(typed: &str, before: &Field, after: &Field) -> bool {
    if after.is_editor {
        // An editor draws only the lines in view, and its field may hold anything.
        let has_changed = after.nearby != before.nearby;
        return shows_nearby(typed, before, after) || has_changed && typed.lines().count() > 1;
    }
    let is_spread = (2..=after.row.len()).any(|boxes| !typed.is_empty() && holds(typed, &after.row[..boxes].concat()));
    holds(typed, &after.value) || is_spread || shows_nearby(typed, before, after)
}

/// Whether typing `typed` key by key has left no trace. `has_reacted` is whether the page showed or sent anything.
///
/// A field may drop some keys, as one for digits does, and may empty itself once it has acted on them.
pub fn ignored_keys(typed: &str, before: &Field, after: &Field, has_reacted: bool) -> bool {
    let is_unchanged = (&before.value, &before.row) == (&after.value, &after.row);
    let is_elsewhere = after.is_editor || after.has_changed && has_reacted || shows_nearby(typed, before, after);
    is_unchanged && !is_elsewhere && !essence(&after.value).contains(&essence(typed))
}

/// Whether `field` holds as much of `typed` as its `maxlength` allows, and that is not all. Gives that length.
pub(crate) fn length_that_cut(typed: &str, field: &Field) -> Option<usize> {
    let length = |text: &str| text.encode_utf16().count();
    field.max_length.filter(|max| length(typed) > *max && length(&field.value) == *max)
}

/// What `field` holds after `entered` was, for a message. Of a secret it tells only the length.
pub fn describe(field: &Field, entered: &str, is_secret: bool) -> String {
    let held = if field.is_editor { &field.nearby } else { &field.value };
    let length = entered.chars().count();
    match length_that_cut(entered, field) {
        Some(max) => format!("its maxlength is {max}, and the value has {length} characters"),
        None if is_secret => format!("it holds {} characters after {length} were entered", held.chars().count()),
        None => format!("it holds \"{held}\" after \"{entered}\" was entered"),
    }
}

/// Why fields that were filled are empty again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wipe {
    /// Only some are. One field that empties another is the app's own doing.
    ByApp,
    /// All are. Hydration replaces a form, and with it what was typed too early; it is filled again once.
    ByHydration,
}

/// Judges whether each field that was filled since the last click or key is `wiped`.
pub fn wipe(wiped: &[bool], has_refilled: bool) -> crate::Checked<Option<Wipe>> {
    match (wiped.contains(&true), wiped.contains(&false)) {
        (false, _) => Ok(None),
        (true, true) => Ok(Some(Wipe::ByApp)),
        _ if has_refilled => {
            let finding = Finding::new(Rule::ActionFailed, "the page keeps emptying a field after it is filled");
            Err(finding.actual("the text was gone twice before the next action").into())
        }
        _ => Ok(Some(Wipe::ByHydration)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(value: &str, nearby: &str) -> Field {
        Field { value: value.into(), nearby: nearby.into(), ..Field::default() }
    }

    #[test]
    fn a_mask_may_format_but_not_drop() {
        for (typed, value) in
            [("5551234567", "(555) 123-4567"), ("ab12", "AB-12"), ("1234.5", "$1,234.50"), ("", ""), ("", "$0.00")]
        {
            assert!(holds(typed, value), "{typed}");
        }
        for (typed, value) in
            [("Ada Lovelace", "Ada L"), ("a@b.test", "abtest"), ("12.5", "125"), ("-5", "5"), ("Ada", ""), ("", "old")]
        {
            assert!(!holds(typed, value), "{typed}");
        }
    }

    #[test]
    fn a_filled_text_may_move_into_chips_boxes_or_an_editor() {
        let empty = field("", "Tags");
        assert!(took_fill("red, green", &empty, &field("green", "Tags\nred ×")));
        assert!(!took_fill("red, green", &empty, &field("", "Tags\nred ×")));
        assert!(!took_fill("tags", &empty, &empty));
        assert!(!took_fill("red", &empty, &field("", "Tags\nred is not allowed")));
        let boxes = |row: [&str; 3]| Field { row: row.map(str::to_owned).to_vec(), ..field(row[0], "") };
        assert!(
            took_fill("48", &empty, &boxes(["4", "8", "Ada"])) && !took_fill("482", &empty, &boxes(["4", "8", ""]))
        );
        let editor = |nearby| Field { is_editor: true, ..field("select 1", nearby) };
        assert!(took_fill("select 1", &editor("1"), &editor("1\nselect 1")));
        assert!(!took_fill("select 1", &editor("1"), &editor("1")));
    }

    #[test]
    fn keys_are_ignored_only_if_nothing_came_of_them() {
        let empty = field("", "Note");
        let emptied = Field { has_changed: true, ..empty.clone() };
        assert!(ignored_keys("Hello", &empty, &empty, true) && ignored_keys("Hello", &empty, &emptied, false));
        assert!(!ignored_keys("Hello\n", &empty, &emptied, true));
        assert!(!ignored_keys("a1", &empty, &field("1", "Note"), false));
        assert!(!ignored_keys("Ada", &field("Ada", ""), &field("Ada", ""), false));
    }

    #[test]
    fn a_cut_is_put_down_to_maxlength_only_if_the_field_is_full() {
        let limited = |value| Field { max_length: Some(3), ..field(value, "") };
        assert_eq!([limited("abc"), limited("")].map(|field| length_that_cut("abcd", &field)), [Some(3), None]);
    }

    #[test]
    fn a_form_that_is_wiped_whole_is_filled_again_once() {
        assert_eq!(wipe(&[false, false], true), Ok(None));
        assert_eq!(wipe(&[true, false], true), Ok(Some(Wipe::ByApp)));
        assert_eq!(wipe(&[true, true], false), Ok(Some(Wipe::ByHydration)));
        assert!(wipe(&[true, true], true).is_err());
    }

    #[test]
    fn a_secret_is_described_by_its_length() {
        assert_eq!(describe(&field("hun", ""), "hunter2", true), "it holds 3 characters after 7 were entered");
    }
}
