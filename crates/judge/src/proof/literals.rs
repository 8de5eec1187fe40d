//! Whether the diff spells a difference in text out.

use std::collections::HashSet;

use uiproof_core::pattern;
use uiproof_core::text::normalize;

/// A shorter text may stand in a long literal by chance.
const MIN_EXCERPT: usize = 8;
/// The search gives up after this many positions, and the text then needs a flow.
const MAX_POSITIONS: usize = 200_000;

/// The texts that a diff adds and removes. Spaces do not count, since markup decides where they show.
#[derive(Debug, Clone, Default)]
pub struct Literals {
    added: Vec<String>,
    removed: Vec<String>,
    added_source: String,
}

pub(super) fn without_spaces(text: &str) -> String {
    normalize(text).replace(' ', "")
}

/// Each literal, and the parts of it around its placeholders and tags.
fn pieces<'t>(literals: impl IntoIterator<Item = &'t str>) -> Vec<String> {
    let placeholder = pattern!(r"\{\{.*?\}\}|[%$]?\{[^{}]*\}|%\(\w+\)[sd]|%(?:\d\$)?[sd@]|</?\w[^<>]*>");
    let parts = literals.into_iter().filter(|text| !is_message_key(text));
    let parts = parts.flat_map(|text| placeholder.split(text).chain([text]));
    let mut pieces: Vec<_> = parts.map(without_spaces).filter(|piece| !piece.is_empty()).collect();
    pieces.sort();
    pieces.dedup();
    pieces
}

/// A key such as `profile.city` shows only where its message is missing.
fn is_message_key(text: &str) -> bool {
    pattern!(r"^[a-z]\w+(?:\.[a-zA-Z_]\w+)+$").is_match(text)
        && !pattern!(r"\.(?:com|org|net|io|dev|app|test|[a-z]{2}|json|csv|pdf|txt|png|jpg|zip|html|yaml)$")
            .is_match(text)
}

impl Literals {
    /// `added_source` is the text of the added lines.
    pub fn new<'t>(
        added: impl IntoIterator<Item = &'t str>,
        removed: impl IntoIterator<Item = &'t str>,
        added_source: &str,
    ) -> Self {
        Self { added: pieces(added), removed: pieces(removed), added_source: without_spaces(added_source) }
    }

    /// Whether `base` without removed literals is `now` without added ones.
    pub(super) fn spell(&self, base: &str, now: &str) -> bool {
        let (base, now) = (without_spaces(base), without_spaces(now));
        let is_excerpt = |text: &str, literals: &[String]| {
            text.is_empty() || text.len() >= MIN_EXCERPT && literals.iter().any(|literal| literal.contains(text))
        };
        if is_excerpt(&base, &self.removed) && is_excerpt(&now, &self.added) {
            return true;
        }
        let (mut waiting, mut seen) = (vec![(0, 0)], HashSet::new());
        while let Some((old, new)) = waiting.pop().filter(|_| seen.len() < MAX_POSITIONS) {
            if !seen.insert((old, new)) {
                continue;
            }
            waiting.extend(ends_of(&self.removed, &base, old).map(|end| (end, new)));
            waiting.extend(ends_of(&self.added, &now, new).map(|end| (old, end)));
            match (base[old..].chars().next(), now[new..].chars().next()) {
                (None, None) => return true,
                (Some(one), Some(other)) if one == other => waiting.push((old + one.len_utf8(), new + one.len_utf8())),
                _ => {}
            }
        }
        false
    }

    /// Whether each of the words that went, and each of those that came, stands in a literal.
    pub(super) fn have_words(&self, gone: &[&str], new: &[&str]) -> bool {
        let have = |literals: &[String], words: &[&str]| {
            words.iter().all(|word| literals.iter().any(|literal| literal.contains(&without_spaces(word))))
        };
        have(&self.removed, gone) && have(&self.added, new)
    }

    /// Whether `text` is written in an added line, as one that was moved is.
    pub(super) fn add_line_with(&self, text: &str) -> bool {
        text.contains(char::is_alphabetic) && self.added_source.contains(&without_spaces(text))
    }
}

/// Where the `literals` end that stand in `text` at `start`. None may cut a number.
fn ends_of<'a>(literals: &'a [String], text: &'a str, start: usize) -> impl Iterator<Item = usize> + 'a {
    let cuts = |at: usize| text[..at].ends_with(char::is_numeric) && text[at..].starts_with(char::is_numeric);
    let found = literals.iter().filter(move |literal| text[start..].starts_with(*literal));
    found.filter_map(move |literal| {
        let end = start + literal.len();
        (literal.contains(char::is_alphabetic) || !cuts(start) && !cuts(end)).then_some(end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_spelled_out_only_by_the_literals_that_came_and_went() {
        for (removed, added, base, now, is_spelled) in [
            ("Your cart", "Your basket", "Your cart", "Your basket", true),
            ("Liked:", "Favourites:", "Liked: Cup", "Favourites: Cup", true),
            ("", "Prices include tax.", "", "Prices include tax.", true),
            ("Hello {name}!", "Hi {name}, welcome", "Hello Ada!", "Hi Ada, welcome", true),
            ("", "s", "2 item", "2 items", true),
            ("合計", "総額", "合計500円", "総額500円", true),
            ("Liked:", "Favourites:", "Liked: Cup", "Favourites: Teapot", false),
            ("Total", "Sum", "Total $48.50", "Sum $30.55", false),
            ("", "1", "5 items", "15 items", false),
            ("paid", "open", "Invoice 7 paid", "Invoice 9 open", false),
            ("profile.city", "profile.town", "City", "profile.town", false),
            ("", "profile.town", "", "profile.town", false),
            ("Your basket", "Your cart", "Your cart", "Your basket", false),
        ] {
            assert_eq!(Literals::new([added], [removed], "").spell(base, now), is_spelled, "{base} -> {now}");
        }
    }
}
