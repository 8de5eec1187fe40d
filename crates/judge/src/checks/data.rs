//! Whether a read-back's data is as the flow says, and whether the screen agrees with it.

use uiproof_core::flow::{Claim, Literal, PathError, Shown, json_path};
use uiproof_core::observation::Matches;
use uiproof_core::text::counted;

use crate::prelude::*;
use crate::values::shown::text_shows;

/// What `claim` expects, for a message.
pub fn describe(path: &str, claim: &Claim, bindings: &Bindings) -> String {
    match claim {
        Claim::Equals(Literal::Scalar(value)) => format!("{path} equals {}", value.render(bindings)),
        Claim::Equals(Literal::Json(value)) => format!("{path} equals {value}"),
        Claim::Contains(value) => format!("{path} contains {}", value.render(bindings)),
        Claim::Count(count) => format!("{path} has {}", counted(*count, "value")),
        Claim::Exists(exists) => format!("{path} {}", if *exists { "exists" } else { "does not exist" }),
        Claim::CountOf(selector) => format!("as many {} on screen as {path} has values", selector.render(bindings)),
        Claim::TextOf(selector) => format!("{} shows {path}", selector.render(bindings)),
    }
}

/// What is at `path`, as JSON: the value, or the list of them.
pub fn selected(data: &Json, path: &str) -> String {
    match values_at(data, path).unwrap_or_default().as_slice() {
        [one] => one.to_string(),
        all => format!("[{}]", all.iter().take(50).map(ToString::to_string).collect::<Vec<_>>().join(", ")),
    }
}

/// Judges `claim` on the values at `path`. `screen` has the matches of the claim's selector, if it has one.
pub fn judge(
    data: &Json,
    path: &str,
    claim: &Claim,
    screen: &Matches,
    bindings: &Bindings,
    matching: Matching,
) -> Outcome {
    let values = match values_at(data, path) {
        Ok(values) => values,
        Err(why) => return Outcome::Unobserved(why.to_string()),
    };
    let selects_many = selects_many(path);
    // A path to one list means its items.
    let items = match values[..] {
        [Json::Array(items)] if !selects_many => items.iter().collect(),
        _ => values.clone(),
    };
    let seen = || match values[..] {
        [one] => format!("it is {one}"),
        _ => format!("they are {}", values.iter().take(10).map(ToString::to_string).collect::<Vec<_>>().join(", ")),
    };
    let counts_nothing =
        matches!(claim, Claim::Count(_) | Claim::CountOf(_)) && selects_many || matches!(claim, Claim::Exists(false));
    if values.is_empty() && !(counts_nothing && has_container(data, path)) {
        return Outcome::Missing(format!("nothing is at this path in {data}"));
    }
    match claim {
        Claim::Equals(Literal::Json(wanted)) => {
            let as_list = selects_many && wanted.as_array().is_some_and(|list| list.iter().eq(values.iter().copied()));
            Outcome::of(as_list || values.iter().all(|value| *value == wanted), seen())
        }
        Claim::Equals(Literal::Scalar(wanted)) => {
            Outcome::of(values.iter().all(|value| equals(value, &wanted.render(bindings))), seen())
        }
        Claim::Contains(part) => {
            let part = part.render(bindings);
            let has_it = |item: &&Json| item.as_str().is_some_and(|text| matching.finds_in_case(text, &part));
            Outcome::of(items.iter().any(|item| equals(item, &part) || has_it(item)), seen())
        }
        Claim::Count(count) => Outcome::of(items.len() == *count, format!("it has {}", items.len())),
        Claim::Exists(exists) => Outcome::of(values.iter().any(|value| !value.is_null()) == *exists, seen()),
        Claim::CountOf(_) => {
            let count = match values[..] {
                [Json::Number(total)] if !selects_many => total.as_u64().map_or(usize::MAX, |total| total as usize),
                _ => items.len(),
            };
            let shown = screen.elements.iter().filter(|element| element.shows()).count();
            let seen = format!("the data has {count}, and the screen shows {shown}");
            match screen.blind_spots.first() {
                Some(spot) if shown < count => Outcome::Unobserved(format!("{seen}, but {spot}")),
                _ => Outcome::of(shown == count, seen),
            }
        }
        Claim::TextOf(_) => text_agrees(&items, screen),
    }
}

/// Why the data has no value for a screen to show.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoValue {
    #[error("`{0}` is not a valid JSONPath: {1}")]
    BadPath(String, #[source] PathError),
    #[error("nothing is at this path in {0}")]
    Nothing(Json),
    #[error("it is {0}, which is no text or number")]
    NoScalar(Json),
    #[error("{0} is no number")]
    NoNumber(Json),
}

pub(crate) fn values_at<'d>(data: &'d Json, path: &str) -> Result<Vec<&'d Json>, NoValue> {
    let query = json_path(path).map_err(|error| NoValue::BadPath(path.to_owned(), error))?;
    Ok(query.query(data).all())
}

fn selects_many(path: &str) -> bool {
    path.contains(['*', '?', ',']) || path.contains("..") || path.contains(':') && path.ends_with(']')
}

/// How many values `path` has. A path to one list means its items.
pub(crate) fn count(data: &Json, path: &str) -> Result<usize, NoValue> {
    match values_at(data, path)?[..] {
        [Json::Array(items)] if !selects_many(path) => Ok(items.len()),
        [] if !(selects_many(path) && has_container(data, path)) => Err(NoValue::Nothing(data.clone())),
        ref values => Ok(values.len()),
    }
}

/// Whether the list or object that `path` selects from is there. A mistyped path must not count as "none".
fn has_container(data: &Json, path: &str) -> bool {
    let selection = ["[*", "[?", ".*", ".."].iter().filter_map(|mark| path.find(mark)).min();
    let container = &path[..selection.or_else(|| path.rfind(['.', '['])).unwrap_or(path.len())];
    values_at(data, container).is_ok_and(|found| found.iter().any(|one| one.is_array() || one.is_object()))
}

/// A scalar as written is read as the type of the data that it meets.
fn equals(value: &Json, written: &str) -> bool {
    match value {
        Json::String(text) => text == written,
        // Whole numbers are compared as such, since large ids do not fit a float.
        Json::Number(number) if !number.is_f64() && !written.contains(['.', 'e']) => {
            number.to_string() == written.trim()
        }
        Json::Number(number) => written.trim().parse().ok() == number.as_f64(),
        Json::Bool(flag) => written.eq_ignore_ascii_case(&flag.to_string()),
        _ => false,
    }
}

fn text_agrees(values: &[&Json], screen: &Matches) -> Outcome {
    let visible = screen.elements.iter().filter(|element| element.hidden.is_none());
    let texts: Vec<_> = visible
        .map(|element| element.value.as_deref().filter(|_| element.text.is_empty()).unwrap_or(&element.text))
        .collect();
    let pairs: Vec<(&Json, &str)> = match (values, &texts[..]) {
        ([_, ..], []) => return Outcome::Missing("no match of the selector is visible".to_owned()),
        ([value], _) => texts.iter().map(|text| (*value, *text)).collect(),
        ([_, _, ..], [text]) => values.iter().map(|value| (*value, *text)).collect(),
        _ if values.len() == texts.len() => values.iter().copied().zip(texts.iter().copied()).collect(),
        _ => return Outcome::Wrong(format!("the data has {}, and the screen shows {}", values.len(), texts.len())),
    };
    let is_negated = |value: &str, text: &str| {
        let lines = screen.elements.iter().filter(|element| element.text == text).map(|element| element.lines.as_str());
        Matching::Substring.finds(text, value) && !lines.chain([text]).any(|text| Matching::Words.finds(text, value))
    };
    let shows = |text: &str, value: &Json| {
        let words = value.as_str().filter(|words| words.starts_with(char::is_alphabetic));
        text_shows(text, value) && !words.is_some_and(|words| is_negated(words, text))
    };
    match pairs.iter().find(|(value, text)| !shows(text, value)) {
        Some((value, text)) => Outcome::Wrong(format!("the data has {value}, and the screen shows \"{text}\"")),
        None => Outcome::Held(format!("the screen shows {}", counted(pairs.len(), "value"))),
    }
}

/// `read_back`: fails unless the `outcome` of `claim` holds.
pub fn check(outcome: &Outcome, claim: &Claim, expected: String) -> Checked {
    let is_of_screen = matches!(claim, Claim::CountOf(_) | Claim::TextOf(_));
    let message = if is_of_screen { "the screen disagrees with the data" } else { "the data is not as expected" };
    super::unless_held(outcome, Rule::DataMismatch, message, expected)
}

/// The value at `path` that a judge must find on the screen.
pub fn shown_value(data: &Json, path: &str, shown: &Shown) -> Checked<Json> {
    crate::vision::reading::true_value(data, path, shown).map_err(|why| {
        let finding = Finding::new(Rule::DataMismatch, "the data has no value for the screen to show");
        finding.expected(format!("{path} has {}", shown.what)).actual(why.to_string()).at(shown.path.span()).into()
    })
}

/// The finding on an app that gave this `answer` in place of its data.
pub fn withheld(answer: String) -> Finding {
    Finding::new(Rule::DataMismatch, "the app did not give the data").actual(answer)
}

#[cfg(test)]
mod tests {
    use crate::fixtures::checked;
    use serde_json::json;

    fn holds(check: &str, texts: &[&str]) -> bool {
        let data = json!({"orders": [{"name": "Kitchen", "code": "007"}, {"name": "Hall", "code": "8"}], "none": [], "notes": ["unpaid", "green tea"], "total": 1234.5, "n": 2, "gone": null});
        checked(&data, check, texts).holds()
    }

    #[test]
    fn claims_about_the_data() {
        for check in [
            "path: '$.orders[*]', count: 2",
            "path: $.orders, count: 2",
            "path: '$.none[*]', count: 0",
            "path: \"$.orders[?@.name=='Attic']\", exists: false",
            "path: '$.orders[0].code', equals: 007",
            "path: $.total, equals: 1234.50",
            "path: $.gone, equals: null",
            "path: '$.orders[*].name', equals: [Kitchen, Hall]",
            "path: '$.orders[*].name', contains: Hall",
            "path: '$.orders[0].name', contains: Kitchen",
            "path: $.notes, contains: green",
        ] {
            assert!(holds(check, &[]), "{check}");
        }
        for check in [
            "path: '$.ordrs[*]', count: 0",
            "path: $.ordrs, count: 0",
            "path: $.a.b, exists: false",
            "path: $.gone, exists: true",
            "path: '$.none[*]', equals: Hall",
            "path: '$.orders[*].name', equals: Hall",
            "path: '$.orders[*].name', contains: Hal",
            "path: '$.orders[0].name', contains: itch",
            "path: '$.notes[*]', contains: paid",
            "path: '$.orders[0].code', equals: 7",
            "path: $.missing, equals: null",
        ] {
            assert!(!holds(check, &[]), "{check}");
        }
    }

    #[test]
    fn the_screen_must_agree_in_number_order_and_value() {
        let names = "path: '$.orders[*].name', text_of: li";
        assert!(holds(names, &["1. Kitchen", "2. Hall"]) && holds(names, &["Kitchen, Hall"]));
        assert!(
            !holds(names, &["Hall", "Kitchen"])
                && !holds(names, &["Kitchen", "Hallway"])
                && !holds(names, &["Kitchen", "Not Hall"])
                && !holds(names, &["Kitchen"])
                && !holds(names, &[])
        );
        assert!(
            holds("path: $.total, text_of: b", &["$1,234.50"]) && !holds("path: $.total, text_of: b", &["$1,234.00"])
        );
        assert!(holds("path: $.n, count_of: li", &["a", "b"]) && !holds("path: $.orders, count_of: li", &["a"]));
    }
}
