//! Comparing, shortening and writing text.

pub mod duration;
pub mod phrase;
pub mod quoting;
pub mod sign_out;

use std::borrow::Cow;

use regex::Captures;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

/// A regular expression that is written in the source, compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"));
        &*PATTERN
    }};
}

/// Text as a reader takes it: one kind of space, quote and dash, and one Unicode form.
///
/// The page script `text.js` does the same inside the browser.
pub fn normalize(text: &str) -> String {
    let plain = text.nfkc().filter_map(|c| match c {
        '\u{ad}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{fe0f}'
        | '\u{feff}' => None,
        '\u{2018}'..='\u{201b}' | '\u{2032}' | '\u{2bc}' => Some('\''),
        '\u{201c}'..='\u{201f}' | '«' | '»' => Some('"'),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        c => Some(c),
    });
    plain.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `text` has `part` in it, in any letter case.
pub fn mentions(text: &str, part: &str) -> bool {
    normalize(text).to_lowercase().contains(&normalize(part).to_lowercase())
}

/// `text` in lower case, with `camelCase`, `snake_case` and paths taken apart into words.
pub fn words(text: &str) -> String {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for letter in text.chars() {
        if letter.is_uppercase() && follows_lower {
            spaced.push(' ');
        }
        follows_lower = letter.is_lowercase();
        spaced.extend(if letter.is_ascii_punctuation() || letter == '…' { ' ' } else { letter }.to_lowercase());
    }
    spaced.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `max` characters of `text`, on one line. Redact before calling this: a cut secret is not recognized.
pub fn excerpt(text: &str, max: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut chars = words.skip(1).filter(|c| !c.is_control());
    let mut short: String = chars.by_ref().take(max).collect();
    if chars.next().is_some() {
        short.push('…');
    }
    short
}

/// Like [`excerpt`], but it keeps both ends: a program's last words matter as much as its first.
pub fn abridged(text: &str, max: usize) -> String {
    let whole: Vec<char> = excerpt(text, usize::MAX).chars().collect();
    if whole.len() <= max {
        return whole.into_iter().collect();
    }
    whole[..max / 2].iter().chain(&[' ', '…', ' ']).chain(&whole[whole.len() - max / 2..]).collect()
}

/// JSON from JavaScript, with U+FFFD for each half of a character, which no Rust string can hold. Its length stays.
pub fn with_whole_characters(json: &str) -> Cow<'_, str> {
    let fix = |found: &Captures<'_>| if &found[0] == r"\\" { r"\\" } else { r"\ufffd" };
    // `JSON.stringify` escapes only those surrogates that lack their other half.
    if json.contains(r"\ud") {
        pattern!(r"\\\\|\\ud[89a-f][0-9a-f]{2}").replace_all(json, fix)
    } else {
        Cow::Borrowed(json)
    }
}

/// A document as uiproof writes it.
pub fn json(document: &impl Serialize) -> String {
    format!("{:#}\n", serde_json::json!(document))
}

/// The word that an enum is in JSON.
pub fn word(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

/// The innermost cause, which is the one that says something: "Connection refused".
pub fn cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// `1 flow`, `2 flows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A name that is safe as one component of a path on every platform.
pub fn file_name(name: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    let safe: String = name.chars().map(|c| if is_safe(c) { c } else { '-' }).collect();
    let mut safe = safe.trim_matches(['.', '-']).to_owned();
    while safe.len() > 120 {
        safe.pop();
    }
    let stem = safe.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let numbered_device =
        stem.len() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) && stem.ends_with(char::is_numeric);
    if numbered_device || matches!(stem.as_str(), "" | "con" | "prn" | "aux" | "nul") {
        safe.insert(0, '_');
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn typography_does_not_matter() {
        assert!(mentions("It’s\u{a0}a  cafe\u{301} – “open”…", "it's a CAFÉ - \"open\"..."));
        assert!(!mentions("cafe", "café"));
    }

    #[test]
    fn an_excerpt_is_one_line_without_escapes() {
        assert_eq!(excerpt(" a\n\n b\u{1b}[0m cdef", 8), "a b[0m c…");
    }

    #[test]
    fn half_a_character_is_replaced_and_an_escaped_backslash_is_not() {
        assert_eq!(with_whole_characters(r#""\ud83d \\ud83d \ud7ff""#), r#""\ufffd \\ud83d \ud7ff""#);
    }

    #[test]
    fn an_abridged_text_keeps_its_end() {
        assert_eq!([abridged("exit 1:\nnoise noise\nno db", 12), abridged("short", 12)], ["exit 1 …  no db", "short"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_file_name_stays_in_its_folder(name in r"[a./\\:é ]{0,200}") {
            let safe = file_name(&name);
            prop_assert!(!safe.is_empty() && !safe.starts_with('.') && !safe.contains(['/', '\\', ':']) && safe.len() < 128);
        }
    }
}
