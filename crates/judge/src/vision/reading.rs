//! Whether what a judge has read off the screen is what the data has.
//!
//! This is stricter than finding a value in a page's text: a reading must name the value and nothing else, so that a
//! judge cannot agree by listing all that it sees.

use uiproof_core::flow::Shown;
use uiproof_core::judging::ShownValue;

use crate::checks::data::{self, NoValue};
use crate::prelude::*;
use crate::values::shown::text_shows;
use crate::values::{date, number};

const NUMBER_WORDS: [&str; 13] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const HEDGES: [&str; 14] = [
    "nan",
    "undefined",
    "null",
    "not",
    "no",
    "isn't",
    "or",
    "maybe",
    "probably",
    "about",
    "over",
    "under",
    "least",
    "unreadable",
];

/// The value at `path` that `shown` is about, or why a screen could not show it.
pub(crate) fn true_value(data: &Json, path: &str, shown: &Shown) -> Result<Json, NoValue> {
    if shown.count {
        return data::count(data, path).map(Json::from);
    }
    let values = match data::values_at(data, path)?[..] {
        [Json::Array(items)] => items.iter().collect(),
        ref values => values.to_vec(),
    };
    let scaled = |value: &Json| match (shown.scale, value) {
        (_, Json::Null | Json::Array(_) | Json::Object(_)) => Err(NoValue::NoScalar(value.clone())),
        (None, _) => Ok(value.clone()),
        (Some(scale), _) => {
            let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
            // Rounded, since 1999 × 0.01 is not quite 19.99.
            number.map(|number| ((number * scale * 1e9).round() / 1e9).into()).ok_or(NoValue::NoNumber(value.clone()))
        }
    };
    match values[..] {
        [] => Err(NoValue::Nothing(data.clone())),
        [one] => scaled(one),
        _ => values.into_iter().map(scaled).collect(),
    }
}

/// Whether `reading` is the value, as a page would format it.
pub(crate) fn agrees(reading: &str, shown: &ShownValue) -> bool {
    match &shown.value {
        Json::Array(values) => ["\n", ";", ", "].iter().any(|separator| {
            let items: Vec<_> = reading.split(separator).filter(|item| !item.trim().is_empty()).collect();
            items.len() == values.len() && items.iter().zip(values).all(|(item, value)| is_reading_of(item, value))
        }),
        value => is_reading_of(reading, value) || shown.local_time.iter().any(|local| is_date(reading, local)),
    }
}

/// Without case, typography, and the quotes or the full stop that a judge may add.
fn bare(text: &str) -> String {
    let is_wrapping = |c: char| matches!(c, '"' | '\'' | '`' | ' ');
    normalize(text)
        .to_lowercase()
        .trim_start_matches(is_wrapping)
        .trim_end_matches(|c| is_wrapping(c) || c == '.')
        .to_owned()
}

fn is_hedged(reading: &str) -> bool {
    reading.contains(['?', '<', '>', '~']) || bare(reading).split([' ', ',', '(']).any(|word| HEDGES.contains(&word))
}

fn is_date(reading: &str, iso: &str) -> bool {
    !is_hedged(reading) && date::shows(reading, iso)
}

/// Money often comes as a string, but so does the version `1.10`, which `1.1` is not.
fn is_amount(reading: &str, text: &str) -> bool {
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    reading.contains(number::CURRENCIES) || digits(reading).starts_with(&digits(text))
}

fn is_reading_of(reading: &str, value: &Json) -> bool {
    let read = bare(reading);
    let is_number = || {
        let spelt = NUMBER_WORDS.iter().position(|word| *word == read).map(|number| number.to_string());
        let reading = spelt.as_deref().unwrap_or(reading);
        // In accounts, brackets are a minus.
        let is_debit = reading.trim_end().ends_with(')') && !value.to_string().contains('-');
        !is_debit && !is_hedged(reading) && number::is_alone(reading) && text_shows(reading, value)
    };
    match value {
        Json::Number(_) => is_number(),
        Json::Bool(true) => ["true", "yes", "on", "checked", "enabled"].contains(&read.as_str()),
        Json::Bool(false) => ["false", "no", "off", "unchecked", "disabled"].contains(&read.as_str()),
        Json::String(text) => {
            // "Status: paid" has its label with it.
            let unlabelled = read.split_once(": ").filter(|(label, _)| !is_hedged(label)).map(|(_, rest)| bare(rest));
            !read.is_empty() && [Some(&read), unlabelled.as_ref()].contains(&Some(&bare(text)))
                || is_date(reading, text)
                || text.parse::<f64>().is_ok() && is_amount(reading, text) && is_number()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{read_back, shown};
    use serde_json::json;

    #[test]
    fn a_reading_names_the_value_and_nothing_else() {
        for (reading, value) in [
            ("Total: $1,234.50", json!(1234.5)),
            ("1.234,50 €", json!("1234.50")),
            ("Seven", json!(7)),
            ("($5.00)", json!(-5)),
            ("$5", json!("5.00")),
            ("5.50", json!("5.5")),
            ("7 rows", json!(7)),
            ("“The  Kitchen”.", json!("the kitchen")),
            ("Status: Not paid", json!("not paid")),
            ("Mar 4, 2026", json!("2026-03-04")),
            ("Yes", json!(true)),
            ("off", json!(false)),
            ("Hall, $1,200", json!(["Hall", 1200])),
            ("Hall, east\nAttic", json!(["Hall, east", "Attic"])),
        ] {
            assert!(agrees(reading, &shown("v", value)), "{reading}");
        }
        for (reading, value) in [
            ("$1,243.50", json!(1234.5)),
            ("5 6 7 8", json!(7)),
            ("not 7", json!(7)),
            ("7?", json!(7)),
            ("7k", json!(7)),
            ("NaN of 7", json!(7)),
            ("($5.00)", json!(5)),
            ("1.1", json!("1.10")),
            ("7 million", json!(7)),
            ("7", json!("007")),
            (".5", json!("5")),
            ("Not paid", json!("paid")),
            ("Kitchen sink", json!("Kitchen")),
            ("Not shown: Kitchen", json!("Kitchen")),
            ("probably Mar 4", json!("2026-03-04")),
            ("...", json!("")),
            ("no", json!(true)),
            ("yes", json!(false)),
            ("null", json!(null)),
            ("Attic, Hall", json!(["Hall", "Attic"])),
            ("Hall", json!(["Hall", "Attic"])),
        ] {
            assert!(!agrees(reading, &shown("v", value)), "{reading}");
        }
    }

    #[test]
    fn a_time_may_be_shown_in_the_local_zone() {
        let at =
            ShownValue { local_time: Some("2026-03-05T01:30".into()), ..shown("v", json!("2026-03-04T23:30:00Z")) };
        assert_eq!(
            ["Mar 5, 1:30 AM", "Mar 4, 23:30", "Mar 5, 23:30"].map(|text| agrees(text, &at)),
            [true, true, false]
        );
    }

    #[test]
    fn the_true_value_is_counted_scaled_or_refused() {
        let value = |keys: &str| {
            let shown = &read_back(&format!("shown: [{{id: v, what: it, {keys}}}]")).shown[0];
            let data = json!({"cents": 1999, "rows": [{"n": "a"}, {"n": "b"}], "none": [], "gone": null});
            true_value(&data, &shown.path.unbound(), shown).ok()
        };
        assert_eq!(value("path: $.cents, scale: 0.01"), Some(json!(19.99)));
        assert_eq!(value("path: $..rows, count: true"), Some(json!(1)));
        assert_eq!(value("path: '$.rows[*].n'"), Some(json!(["a", "b"])));
        assert_eq!(
            [value("path: $.rows, count: true"), value("path: '$.none[*]', count: true")],
            [2, 0].map(|n| Some(json!(n)))
        );
        for keys in
            ["path: $.rows", "path: $.gone", "path: $.none", "path: '$.rws[*]', count: true", "path: $..n, scale: 2"]
        {
            assert_eq!(value(keys), None, "{keys}");
        }
    }
}
