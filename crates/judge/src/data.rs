//! Whether a read-back's data is as the flow says, and whether the screen agrees with it.

use serde_json::Value as Json;
use uiproof_core::flow::{Claim, Literal, json_path};
use uiproof_core::observation::Matches;
use uiproof_core::template::Bindings;
use uiproof_core::text::{counted, normalize};

use crate::{Outcome, date, number};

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
    match json_path(path).map(|query| query.query(data).all()).unwrap_or_default().as_slice() {
        [one] => one.to_string(),
        all => format!("[{}]", all.iter().take(50).map(ToString::to_string).collect::<Vec<_>>().join(", ")),
    }
}

/// Judges `claim` on the values at `path`. `screen` has the matches of the claim's selector, if it has one.
pub fn judge(data: &Json, path: &str, claim: &Claim, screen: &Matches, bindings: &Bindings) -> Outcome {
    let values = match json_path(path) {
        Ok(query) => query.query(data).all(),
        Err(error) => return Outcome::Unobserved(format!("`{path}` is not a valid JSONPath: {error}")),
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
            let within_text = matches!(values[..], [Json::String(text)] if !selects_many && text.contains(&part));
            Outcome::of(within_text || items.iter().any(|item| equals(item, &part)), seen())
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

fn selects_many(path: &str) -> bool {
    path.contains(['*', '?', ',']) || path.contains("..") || path.contains(':') && path.ends_with(']')
}

/// How many values `path` has. A path to one list means its items.
pub(crate) fn count(data: &Json, path: &str) -> Result<usize, String> {
    let query = json_path(path).map_err(|error| format!("`{path}` is not a valid JSONPath: {error}"))?;
    match query.query(data).all()[..] {
        [Json::Array(items)] if !selects_many(path) => Ok(items.len()),
        [] if !(selects_many(path) && has_container(data, path)) => Err(format!("nothing is at this path in {data}")),
        ref values => Ok(values.len()),
    }
}

/// Whether the list or object that `path` selects from is there. A mistyped path must not count as "none".
fn has_container(data: &Json, path: &str) -> bool {
    let selection = ["[*", "[?", ".*", ".."].iter().filter_map(|mark| path.find(mark)).min();
    let container = json_path(&path[..selection.or_else(|| path.rfind(['.', '['])).unwrap_or(path.len())]);
    container.is_ok_and(|container| container.query(data).iter().any(|found| found.is_array() || found.is_object()))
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
    match pairs.iter().find(|(value, text)| !text_shows(text, value)) {
        Some((value, text)) => Outcome::Wrong(format!("the data has {value}, and the screen shows \"{text}\"")),
        None => Outcome::Held(format!("the screen shows {}", counted(pairs.len(), "value"))),
    }
}

/// Whether `text` shows `value`: a number or a date in any common format, or a text in whole words.
pub fn text_shows(text: &str, value: &Json) -> bool {
    let has_words = |words: &str| {
        let (text, words) = (normalize(text).to_lowercase(), normalize(words).to_lowercase());
        let joins = |a: Option<char>, b: Option<char>| {
            [a, b].iter().all(|c| c.is_some_and(|c| c.is_alphanumeric() && c < '\u{2e80}'))
        };
        let is_whole = |at: usize| {
            !joins(text[..at].chars().next_back(), words.chars().next())
                && !joins(words.chars().next_back(), text[at + words.len()..].chars().next())
        };
        if words.is_empty() { text.is_empty() } else { text.match_indices(&words).any(|(at, _)| is_whole(at)) }
    };
    match value {
        Json::Number(number) if number.as_u64().is_some_and(|whole| whole > 1 << 53) => has_words(&number.to_string()),
        Json::Number(number) => number.as_f64().is_some_and(|number| number::shows(text, number)),
        // Money often comes as a string.
        Json::String(amount)
            if amount.len() < 16
                && (amount.contains('.') || !amount.starts_with('0'))
                && amount.parse::<f64>().is_ok_and(f64::is_finite) =>
        {
            amount.parse().is_ok_and(|number| number::shows(text, number))
        }
        Json::String(words) => has_words(words) || date::shows(text, words),
        Json::Bool(flag) => has_words(&flag.to_string()),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use uiproof_core::config::Config;
    use uiproof_core::flow::{self, Action, NoIncludes};
    use uiproof_core::input::Source;
    use uiproof_core::observation::ElementState;

    fn holds(check: &str, texts: &[&str]) -> bool {
        let data = json!({"orders": [{"name": "Kitchen", "code": "007"}, {"name": "Hall", "code": "8"}], "none": [], "total": 1234.5, "n": 2, "gone": null});
        let source = Source::new("f", &format!("steps: [{{action: read_back, http: /, expect: [{{{check}}}]}}]"));
        let flow = flow::parse("f", &source, &Config::default(), &NoIncludes).value.unwrap();
        let Action::ReadBack(read_back) = &flow.steps[0].action else { unreachable!() };
        let elements =
            texts.iter().map(|text| ElementState { text: (*text).into(), ..ElementState::default() }).collect();
        let check = &read_back.expect[0];
        judge(
            &data,
            &check.path.unbound(),
            &check.claim,
            &Matches { elements, ..Matches::default() },
            &Bindings::default(),
        )
        .holds()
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
            "path: '$.orders[0].name', contains: itch",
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
                && !holds(names, &["Kitchen"])
                && !holds(names, &[])
        );
        assert!(
            holds("path: $.total, text_of: b", &["$1,234.50"]) && !holds("path: $.total, text_of: b", &["$1,234.00"])
        );
        assert!(holds("path: $.n, count_of: li", &["a", "b"]) && !holds("path: $.orders, count_of: li", &["a"]));
    }
}
