//! The differences between the texts of two pages.

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use uiproof_core::observation::snapshot::{Place, TextLine};

use super::literals::{Literals, without_spaces};
use super::{Difference, DifferenceKind};

/// The stretches in which two lists differ.
pub(super) fn hunks<'a, T>(
    base: &'a [T],
    now: &'a [T],
    key: impl Fn(&T) -> String,
) -> Vec<(DiffTag, &'a [T], &'a [T])> {
    let keys = |items: &[T]| items.iter().map(&key).collect::<Vec<_>>();
    let operations = capture_diff_slices(Algorithm::Myers, &keys(base), &keys(now));
    operations.iter().map(|one| (one.tag(), &base[one.old_range()], &now[one.new_range()])).collect()
}

fn joined(lines: &[TextLine]) -> String {
    lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join(" ")
}

pub(super) fn differences(base: &[TextLine], now: &[TextLine], literals: &Literals) -> Vec<Difference> {
    // A style may join two boxes or part them.
    if without_spaces(&joined(base)) == without_spaces(&joined(now)) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (number, (_, old, new)) in hunks(base, now, |line| without_spaces(&line.text)).into_iter().enumerate() {
        let (old_text, new_text) = (joined(old), joined(new));
        if without_spaces(&old_text) == without_spaces(&new_text) {
            continue;
        }
        let is_spelled = literals.spell(&old_text, &new_text);
        for mut difference in of_hunk(old, new, number) {
            difference.is_spelled = is_spelled || literals.spell(&difference.base, &difference.now);
            found.push(difference);
        }
    }
    mark_moves(&mut found, [base, now], literals);
    found
}

/// Pairs the lines that stand in one place. The rest have come or gone, and are one region.
fn of_hunk(old: &[TextLine], new: &[TextLine], number: usize) -> Vec<Difference> {
    let (mut unpaired, mut found): (Vec<_>, Vec<Difference>) = (old.iter().collect(), Vec::new());
    for line in new {
        let is_partner = |other: &&TextLine| other.place == line.place || old.len() == 1 && new.len() == 1;
        let partner = unpaired.iter().position(is_partner).map(|at| unpaired.remove(at));
        let mut difference = Difference::new(DifferenceKind::Text, partner.map_or("", |it| &it.text), &line.text);
        difference.region = match (partner, found.last_mut()) {
            (None, _) => Some(number.to_string()),
            (_, Some(earlier)) if are_alike(&earlier.now, &line.text) => {
                Some(earlier.region.get_or_insert_with(|| format!("{number} {}", line.place.group)).clone())
            }
            _ => None,
        };
        found.push(difference.at(&line.place));
    }
    found.extend(unpaired.into_iter().map(|line| Difference {
        region: Some(number.to_string()),
        ..Difference::new(DifferenceKind::Text, &line.text, "").at(&line.place)
    }));
    found
}

/// Whether two neighbours read as rows of one template, as "Post takes 3 days" and "Courier takes 1 days" do.
fn are_alike(one: &str, other: &str) -> bool {
    let words: Vec<_> = one.split(' ').collect();
    let is_shared = |word: &&str| word.contains(char::is_alphabetic) && words.contains(word);
    let shared = other.split(' ').filter(is_shared).count();
    shared >= 2 && 2 * shared >= words.len()
}

/// Makes one difference of a text that went in one place and came in another.
fn mark_moves(found: &mut Vec<Difference>, pages: [&[TextLine]; 2], literals: &Literals) {
    let mut at = 0;
    while at < found.len() {
        let is_twin = |other: &Difference| other.now.is_empty() && other.base == found[at].now;
        let Some(twin) = found.iter().position(is_twin).filter(|_| found[at].base.is_empty()) else {
            at += 1;
            continue;
        };
        let text = found[at].now.clone();
        let [base, now] = pages.map(|lines| match lines.iter().take_while(|line| line.text != text).last() {
            Some(earlier) => format!("{text}, after \"{}\"", earlier.text),
            None => format!("{text}, first"),
        });
        let is_spelled = literals.add_line_with(&text) || found[at].is_spelled && found[twin].is_spelled;
        let moved = Difference::new(DifferenceKind::Order, base, now).about(text).at(&found[at].place);
        found[at] = Difference { is_spelled, region: found[at].region.clone(), ..moved };
        found.remove(twin);
        at += usize::from(twin > at);
    }
}

/// One column of a list whose rows stand in another order.
#[derive(Debug, PartialEq, Eq)]
pub struct Reordered {
    /// Its texts on the base.
    pub base: Vec<String>,
    /// Its texts now.
    pub now: Vec<String>,
    /// Two of them, in an order that the base does not have.
    pub swapped: [String; 2],
}

/// How the list at `place` was reordered, if it was, by the first column that tells its rows apart.
pub fn reordered_rows(base: &[TextLine], now: &[TextLine], place: &Place) -> Option<Reordered> {
    let cells = now.iter().filter(|line| line.place.group == place.group && !line.place.part.is_empty());
    cells.map(|line| &line.place).unique_by(|place| &place.part).find_map(|column| {
        let texts = |lines: &[TextLine]| {
            lines.iter().filter(|line| line.place == *column).map(|line| line.text.clone()).collect::<Vec<_>>()
        };
        let (base, now) = (texts(base), Some(texts(now)).filter(|now| now.iter().all_unique())?);
        let row_on_base = |text: &String| base.iter().position(|old| old == text);
        let is_swapped = |pair: &&[String]| row_on_base(&pair[1]).is_some_and(|at| Some(at) < row_on_base(&pair[0]));
        let swapped = now.windows(2).find(is_swapped).map(|pair| [pair[0].clone(), pair[1].clone()])?;
        Some(Reordered { base, now, swapped })
    })
}
