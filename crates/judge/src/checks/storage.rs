//! `assert_storage`: whether a cookie or a stored value is as expected.

use percent_encoding::percent_decode_str;
use uiproof_core::flow::{Storage, StorageCheck};

use crate::prelude::*;

/// A longer value of a cookie may be a session, so a message tells only its length.
const MAX_SHOWN_COOKIE: usize = 12;

/// Judges the `value` that is stored under the key of `check`.
pub fn check(check: &StorageCheck, value: Option<&str>, bindings: &Bindings, matching: Matching) -> Checked {
    let name = format!("{} \"{}\"", check.storage.name(), check.key.render(bindings));
    let is_cookie = check.storage == Storage::Cookie;
    let unmet = |claim: String| {
        let actual = match value {
            None => "it is not there".to_owned(),
            Some(value) if is_cookie && value.len() > MAX_SHOWN_COOKIE => {
                format!("it has {} characters", value.chars().count())
            }
            Some(value) => format!("it is \"{value}\""),
        };
        Err(failed("the stored value is not as expected", actual).expected(format!("{name} {claim}")).into())
    };
    let Some(value) = value.filter(|_| check.exists) else {
        return if value.is_some() == check.exists {
            Ok(())
        } else {
            unmet(if check.exists { "exists" } else { "does not exist" }.into())
        };
    };
    // Apps encode what they put into a cookie.
    let forms = [value.into(), if is_cookie { percent_decode_str(value).decode_utf8_lossy() } else { value.into() }];
    match [&check.equals, &check.contains].map(|text| text.as_ref().map(|text| text.render(bindings))) {
        [Some(whole), _] if forms.iter().all(|form| *form != whole) => unmet(format!("equals \"{whole}\"")),
        [_, Some(part)] if !forms.iter().any(|form| matching.finds_in_case(form, &part)) => {
            unmet(format!("contains \"{part}\""))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use uiproof_core::flow::Action;

    fn judged(keys: &str, value: Option<&str>) -> Checked {
        let flow = crate::fixtures::flow(&format!("steps: [{{action: assert_storage, {keys}}}]"));
        let Action::AssertStorage(storage) = &flow.steps[0].action else { unreachable!() };
        check(storage, value, &Bindings::default(), Matching::Words)
    }

    #[test]
    fn a_value_must_be_there_unless_it_is_said_not_to_be() {
        for (keys, value, holds) in [
            ("local: a", Some(""), true),
            ("local: a", None, false),
            ("local: a, exists: false", None, true),
            ("local: a, exists: false", Some(""), false),
            ("local: a, equals: ''", None, false),
            ("local: a, equals: dark", Some("darker"), false),
            ("local: a, contains: dark", Some(r#"{"theme":"dark"}"#), true),
            ("local: a, contains: dark", Some("darker"), false),
            ("cookie: a, equals: a b", Some("a%20b"), true),
            ("local: a, equals: a b", Some("a%20b"), false),
        ] {
            assert_eq!(judged(keys, value).is_ok(), holds, "{keys} on {value:?}");
        }
    }

    #[test]
    fn a_long_cookie_is_not_quoted() {
        let finding = judged("cookie: a, equals: b", Some("0123456789abcdef")).unwrap_err();
        assert_eq!(finding.actual.unwrap(), "it has 16 characters");
    }
}
