//! Finding a value of the data in a page's text.

use crate::prelude::*;
use crate::values::{date, number};

/// Whether `text` shows `value`: a number or a date in any common format, or a text in whole words.
pub(crate) fn text_shows(text: &str, value: &Json) -> bool {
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
