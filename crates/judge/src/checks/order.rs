//! `assert_order`: whether a person reads texts in the expected order, line by line from the top.

use uiproof_core::observation::TextPlace;

use crate::prelude::*;

fn is_before(first: &TextPlace, second: &TextPlace) -> bool {
    let shared = first.bottom.min(second.bottom) - first.top.max(second.top);
    let is_one_line = shared > (first.bottom - first.top).min(second.bottom - second.top) / 3.0;
    if is_one_line { first.along < second.along } else { first.top < second.top }
}

/// Judges `texts`, each with the `places` where it shows. A text counts where it is first read; one that the list
/// repeats counts where it is read next.
pub fn check(texts: &[String], places: &[Vec<TextPlace>]) -> Checked {
    let expected = texts.iter().map(|text| format!("\"{text}\"")).collect::<Vec<_>>().join(", then ");
    let mut previous: Option<(&String, &TextPlace)> = None;
    for (at, (text, places)) in texts.iter().zip(places).enumerate() {
        let repeats = texts[..at].iter().filter(|earlier| *earlier == text).count();
        let rank = |place: &&TextPlace| places.iter().filter(|other| is_before(other, place)).count();
        let mut read: Vec<_> = places.iter().collect();
        read.sort_by_cached_key(rank);
        let Some(place) = read.get(repeats) else {
            let actual =
                format!("\"{text}\" {}", if repeats == 0 { "is not visible" } else { "does not show that often" });
            return Err(failed("a text of the order is missing", actual).expected(expected).into());
        };
        if let Some((earlier, _)) = previous.filter(|(_, earlier)| !is_before(earlier, place)) {
            let mut finding = failed("the order is another", format!("\"{text}\" comes before \"{earlier}\""));
            let hint = format!("\"{text}\" shows more than once; `within` narrows the check to a list");
            finding.causes.extend((places.len() > repeats + 1).then_some(hint));
            return Err(finding.expected(expected).into());
        }
        previous = Some((text, place));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the letters of `order` are read so on a screen with these letters at these points.
    fn holds(order: &str, screen: &[(char, f64, f64)]) -> bool {
        let places = |letter| {
            let shown = screen.iter().filter(move |(other, ..)| *other == letter);
            shown.map(|(_, along, top)| TextPlace { top: *top, bottom: top + 20.0, along: *along }).collect()
        };
        check(&order.chars().map(String::from).collect::<Vec<_>>(), &order.chars().map(places).collect::<Vec<_>>())
            .is_ok()
    }

    #[test]
    fn a_screen_is_read_line_by_line() {
        let grid = [('c', 0.0, 40.0), ('b', 90.0, 0.0), ('a', 0.0, 6.0)];
        assert_eq!(
            ["abc", "ac", "bac", "acb", "abd"].map(|order| holds(order, &grid)),
            [true, true, false, false, false]
        );
    }

    #[test]
    fn a_text_counts_where_it_is_first_read() {
        let list = [('a', 0.0, 80.0), ('b', 0.0, 40.0), ('a', 0.0, 0.0)];
        assert_eq!(["ab", "aba", "ba", "abab"].map(|order| holds(order, &list)), [true, true, false, false]);
    }
}
