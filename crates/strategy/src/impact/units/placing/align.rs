//! Finds a file in a script that has no source map, by their texts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use crate::impact::units::FileChange;
use crate::pattern;

/// For the offsets of tokens in a served text, those of the same tokens in the file.
pub(super) type Pairs = BTreeMap<usize, usize>;

/// The share of a file's tokens that a served text must have, in percent.
const LEAST_SHARED: usize = 80;
/// A shorter file could stand in any script by chance.
const SHORTEST_TELLING_TEXT: usize = 80;

pub(super) enum Alignment {
    Current(Pairs),
    /// It is more like the base than like the change.
    Outdated,
    Unlike,
}

/// Without comments, and without quotes, which a tool may change.
fn tokens(text: &str, range: Range<usize>) -> (Vec<&str>, Vec<usize>) {
    let token = pattern!(r#"(?s)(?:^|\s)//[^\n]*|/\*.*?\*/|([\w$]+|[^\s'";])"#);
    let found = token.captures_iter(&text[range.clone()]).filter_map(|found| found.get(1));
    found.map(|token| (token.as_str(), range.start + token.start())).unzip()
}

/// The pairs, and how many tokens the part of the file has.
fn pairs(served: &(Vec<&str>, Vec<usize>), own: &str, part: Range<usize>) -> (Pairs, usize) {
    let (own, offsets) = tokens(own, part);
    if served.0.len() > 3 * own.len() + 1000 {
        return (Pairs::new(), own.len());
    }
    let deadline = Some(Instant::now() + Duration::from_secs(5));
    let equal = capture_diff_slices_deadline(Algorithm::Myers, &served.0, &own, deadline).into_iter().flat_map(
        |step| match step {
            DiffOp::Equal { old_index, new_index, len } => (old_index..old_index + len).zip(new_index..),
            _ => (0..0).zip(0..),
        },
    );
    (equal.map(|(in_served, in_own)| (served.1[in_served], offsets[in_own])).collect(), own.len())
}

/// The script of a version that `served` is most like, with how many tokens differ.
fn nearest(served: &str, version: &crate::impact::units::Version) -> Option<(usize, Pairs)> {
    let served = tokens(served, 0..served.len());
    let whole = version.tree.scripts.is_empty().then_some(0..version.text.len());
    let compared = version.tree.scripts.iter().cloned().chain(whole).map(|part| pairs(&served, &version.text, part));
    let alike = compared.filter(|(pairs, own)| !pairs.is_empty() && pairs.len() * 100 >= own * LEAST_SHARED);
    alike.map(|(pairs, own)| (served.0.len() + own - 2 * pairs.len(), pairs)).min_by_key(|(distance, _)| *distance)
}

/// Which version of the file `served` is, with small alterations such as rewritten imports.
pub(super) fn version(change: &FileChange, served: &str) -> Alignment {
    match (nearest(served, &change.after), nearest(served, &change.before)) {
        (Some((now, _)), Some((then, _))) if then < now => Alignment::Outdated,
        (Some((_, pairs)), _) => Alignment::Current(pairs),
        (None, Some(_)) => Alignment::Outdated,
        (None, None) => Alignment::Unlike,
    }
}

/// The pairs if `served` holds `own` as it is. `is_expected` says that their names agree.
pub(super) fn copied(served: &str, own: &str, is_expected: bool) -> Option<Pairs> {
    let (start, body) = (own.len() - own.trim_start().len(), own.trim());
    if body.len() < SHORTEST_TELLING_TEXT && !(is_expected && body == served.replace('\r', "").trim()) {
        return None;
    }
    let found = |body: &str| served.find(body).map(|at| at..at + body.len());
    let copy = found(body).or_else(|| found(&body.replace('\n', "\r\n")))?;
    Some(tokens(served, copy).1.into_iter().zip(tokens(own, start..start + body.len()).1).collect())
}

/// The pairs if `served` is the script at `part` of a template, with values where that has tags.
pub(super) fn rendered(served: &str, template: &str, part: Range<usize>) -> Option<Pairs> {
    let tag = pattern!(r"(?s)\{%.*?%\}|\{\{.*?\}\}|<%.*?%>|<\?.*?\?>|\{!!.*?!!\}|\{#.*?#\}");
    let blank = |found: &regex::Captures| " ".repeat(found[0].len());
    let code = tag.replace_all(&template[part.clone()], blank);
    let (served, has_tags) = (tokens(served, 0..served.len()), code != template[part.clone()]);
    let (pairs, own) = pairs(&served, &code, 0..code.len());
    let is_same = match has_tags {
        // A branch of the template may leave a part of the script out.
        true if pattern!(r"\{%|<%[^=-]|<\?php|\{\{-? ?(if|#)").is_match(&template[part.clone()]) => {
            pairs.len() * 100 >= own * LEAST_SHARED
        }
        true => pairs.len() == own,
        false => pairs.len() == own && own == served.0.len(),
    };
    (is_same && own > 0).then(|| pairs.into_iter().map(|(served, own)| (served, part.start + own)).collect())
}

/// Whether a script has the words of a file that no compiler renames: its texts and the properties that it reads.
pub(super) fn is_bundled(change: &FileChange, served: &str) -> bool {
    let (text, tree) = (&change.after.text, &change.after.tree);
    let words = tree.pieces.iter().flat_map(|piece| &piece.words);
    let is_common = pattern!(
        r"^(length|push|split|join|slice|filter|find|reduce|forEach|includes|replace|trim|then|catch|json|value|name|type|data)$"
    );
    let properties = words.filter(|word| text[..word.at].ends_with('.') && !is_common.is_match(&word.text));
    let texts = tree.literals.iter().filter(|word| pattern!(r"^[\w .,-]+$").is_match(&word.text));
    let telling: BTreeSet<_> =
        properties.chain(texts).map(|word| word.text.as_str()).filter(|word| word.len() > 3).take(60).collect();
    telling.len() > 1
        && telling.iter().filter(|word| served.contains(**word)).count() * 100 >= telling.len() * LEAST_SHARED
}
