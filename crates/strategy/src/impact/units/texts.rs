//! The diff of a file by lines, and the literals that came and went.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use similar::TextDiff;

use super::lines::Lines;
use super::pieces::Word;
use super::{DiffLine, Hunk, Literal};

/// After this long, a diff settles for larger hunks. Only a generated file takes so long.
const DIFF_LIMIT: Duration = Duration::from_secs(2);

pub(super) fn hunks(before: &str, after: &str) -> Vec<Hunk> {
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let diff = TextDiff::configure().timeout(DIFF_LIMIT).diff_slices(&old, &new);
    let number = |index: Option<usize>| index.map(|index| index as u32 + 1);
    let line = |line: similar::Change<&str>| DiffLine {
        before: number(line.old_index()),
        after: number(line.new_index()),
        text: line.value().to_owned(),
    };
    let hunk =
        |steps: &Vec<_>| Hunk { lines: steps.iter().flat_map(|step| diff.iter_changes(step)).map(line).collect() };
    diff.grouped_ops(3).iter().map(hunk).collect()
}

/// The numbers of the lines that were removed, and of those that were added.
pub(super) fn changed_lines(hunks: &[Hunk]) -> (BTreeSet<u32>, BTreeSet<u32>) {
    let lines =
        || hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.before.is_none() || line.after.is_none());
    (lines().filter_map(|line| line.before).collect(), lines().filter_map(|line| line.after).collect())
}

/// The literals that `own` has more often than `other`. Of equal ones, those on a changed line are named.
pub(super) fn surplus(own: &[Word], other: &[Word], text: &str, changed: &BTreeSet<u32>) -> Vec<Literal> {
    let lines = Lines::of(text);
    let mut unmatched = HashMap::<&str, usize>::new();
    other.iter().for_each(|word| *unmatched.entry(&word.text).or_default() += 1);
    let mut literals: Vec<_> =
        own.iter().map(|word| Literal { text: word.text.clone(), line: lines.number(word.at) }).collect();
    literals.sort_by_key(|literal| changed.contains(&literal.line));
    literals.retain(|literal| match unmatched.get_mut(literal.text.as_str()) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
    literals.sort_by_key(|literal| literal.line);
    literals
}
