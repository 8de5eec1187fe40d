//! What on a page shows that markup was rendered, or that a style rule applies.

use std::collections::BTreeSet;

use serde::Serialize;

use super::lines::Lines;
use super::pieces::{Kind, Piece, Tree, Word};

/// Something to look for on a page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Sign {
    /// The document holds all these texts.
    Texts(Vec<String>),
    /// The document holds an element that this selector matches.
    Element(String),
    /// A rule matches a rendered element.
    Style(StyleSign),
}

/// A style rule, as far as a page needs it to find what it matches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StyleSign {
    /// With nesting resolved. A rule without any, such as `@font-face`, bears on every page.
    pub selectors: Vec<String>,
    /// The properties that it sets.
    pub properties: Vec<String>,
    /// Whether a compiler renames its classes or scopes it to a component.
    pub is_local: bool,
    /// Whether it takes the box from what it matches.
    pub hides: bool,
}

/// The signs of a piece of markup, any of which will do. Those of its branches stand in if it has none.
pub(super) fn of_markup(tree: &Tree, piece: usize, lines: &Lines, added: &BTreeSet<u32>) -> Vec<Sign> {
    let own = |piece: &Piece| {
        let is_added = |word: &&Word| added.contains(&lines.number(word.at));
        let mut texts: Vec<_> = piece.shown.iter().filter(|word| word.text.chars().any(char::is_alphabetic)).collect();
        texts.sort_by_key(|word| std::cmp::Reverse(word.text.len()));
        // A changed text is the one that matters, and the longest is the least likely to come from another file.
        let chosen: BTreeSet<_> = texts
            .iter()
            .take(1)
            .chain(texts.iter().filter(|word| is_added(word)).take(2))
            .map(|word| word.text.clone())
            .collect();
        let element = piece.elements.iter().max_by_key(|word| word.text.len());
        match chosen.is_empty() {
            true => element.map(|selector| Sign::Element(selector.text.clone())),
            false => Some(Sign::Texts(chosen.into_iter().collect())),
        }
    };
    let within = tree.within(piece);
    match own(&within[0]) {
        Some(sign) => vec![sign],
        None => within.iter().filter(|inner| inner.kind == Kind::Branch).filter_map(own).collect(),
    }
}
