//! The words that an edit has put into a unit or taken out of it. They tell which unit a difference comes from.

use std::collections::BTreeSet;

use uiproof_core::text::words;

use super::{DiffLine, FileChange, Unit};

/// The words that only one of two texts has.
fn differing_words(before: &str, after: &str) -> BTreeSet<String> {
    let [before, after] = [before, after].map(|text| words(text).split_whitespace().map(str::to_owned).collect());
    BTreeSet::symmetric_difference(&before, &after).cloned().collect()
}

fn text_of(lines: &[&DiffLine]) -> String {
    lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join(" ")
}

impl FileChange {
    /// How many of the words by which `base` and `now` differ have been edited in `unit`.
    pub fn edited_words_among(&self, unit: &Unit, base: &str, now: &str) -> usize {
        self.edited_words(unit).intersection(&differing_words(base, now)).count()
    }

    fn edited_words(&self, unit: &Unit) -> BTreeSet<String> {
        let is_changed = |line: &DiffLine| line.before.is_none() || line.after.is_none();
        let is_in_unit = |line: &DiffLine| line.after.is_some_and(|at| (unit.line..=unit.last_line).contains(&at));
        let (mut edited, mut lines_before) = (BTreeSet::new(), 0);
        for run in self.hunks.iter().flat_map(|hunk| hunk.lines.chunk_by(|a, b| is_changed(a) == is_changed(b))) {
            let removed: Vec<_> = run.iter().filter(|line| line.after.is_none()).collect();
            let added: Vec<_> = run.iter().filter(|line| line.before.is_none()).collect();
            let own: Vec<_> = added.iter().copied().filter(|line| is_in_unit(line)).collect();
            let is_beside = (unit.line.saturating_sub(1)..=unit.last_line).contains(&lines_before);
            if removed.len() == added.len() {
                let pairs = removed.iter().zip(&added).filter(|(_, new)| is_in_unit(new));
                edited.extend(pairs.flat_map(|(old, new)| differing_words(&old.text, &new.text)));
            } else if !own.is_empty() || added.is_empty() && is_beside {
                edited.extend(differing_words(&text_of(&removed), &text_of(&own)));
            }
            lines_before = run.iter().rev().find_map(|line| line.after).unwrap_or(lines_before);
        }
        edited
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_field_points_at_the_unit_that_lost_it() {
        let before = "function send() {\n  track('add');\n  post({ text, list: 'home' });\n}
function sign() {\n  return post({\n    name,\n    city: 'Lyon',\n    age,\n  });\n}";
        let after = before.replace("'add'", "'added'").replace(", list: 'home'", "").replace("    city: 'Lyon',\n", "");
        let change = FileChange::of("page.js", Some(before), Some(&after)).unwrap();
        let counts = |base| change.units.iter().map(|it| change.edited_words_among(it, base, "")).collect::<Vec<_>>();
        assert_eq!(counts("list: home"), [0, 2, 0]);
        assert_eq!(counts("city: Lyon"), [0, 0, 2]);
        assert_eq!(counts("Total 7"), [0, 0, 0]);
    }
}
