//! Which faults a screen can be given, so that it no longer meets its question.

use uiproof_core::judging::Judgement;
use uiproof_core::judging::calibration::{Fault, PageText, Plant};

use crate::prelude::*;
use crate::values::shown::text_shows;

/// Words of a rubric that name nothing on a screen.
const FILLERS: &str = "about also above appear appears below both button contain contains display displayed displays each \
    every from have into least list page present screen should show shown shows than that their them there they this \
    under visible when which with without";

/// The ways to break a screen so that it no longer meets its question. There are none if no text on it is known to
/// matter, since a fault elsewhere would leave the rubric met.
pub fn plants(judgement: &Judgement, texts: &[PageText]) -> Vec<Plant> {
    let rubric = normalize(&judgement.question.rubric);
    let values = judgement.shown.iter().flat_map(|shown| match &shown.value {
        Json::Array(items) => items.clone(),
        value => vec![value.clone()],
    });
    let showing = |values: &[Json]| {
        let hits =
            texts.iter().enumerate().filter(|(_, text)| values.iter().any(|value| text_shows(&text.text, value)));
        // A value that stays readable anywhere has not been broken.
        Some(hits.collect::<Vec<_>>()).filter(|hits| !hits.is_empty() && hits.iter().all(|(_, text)| text.breakable))
    };
    let exact = values.map(|value| (value, true)).chain(quoted(&rubric).into_iter().map(|text| (text.into(), false)));
    let exact: Vec<_> =
        exact.filter_map(|(value, is_read)| Some((showing(std::slice::from_ref(&value))?, value, is_read))).collect();
    let is_telling =
        |word: &&str| word.chars().count() > 3 && !FILLERS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    let words: Vec<Json> = rubric.split(|c: char| !c.is_alphanumeric()).filter(is_telling).map(Json::from).collect();
    let Some(hits) = exact.first().map(|(hits, ..)| hits.clone()).or_else(|| showing(&words)) else {
        return Vec::new();
    };
    let plant = |fault, hits: &[(usize, &PageText)], change: fn(&str) -> String| Plant {
        fault,
        texts: hits.iter().map(|(at, text)| (*at, change(&text.text))).collect(),
        is_blind: false,
    };
    let mut plants =
        [Fault::Hide, Fault::Overlap, Fault::CutOff].map(|fault| plant(fault, &hits, str::to_owned)).to_vec();
    plants.extend(exact.iter().find_map(|(hits, value, is_read)| {
        let wrong = plant(Fault::WrongNumber, hits, other_digits);
        let is_blind = *is_read && !text_shows(&rubric, value);
        wrong.texts.iter().all(|(_, text)| !text_shows(text, value)).then_some(Plant { is_blind, ..wrong })
    }));
    plants
}

/// The phrases in quotes. An apostrophe inside a word opens none.
fn quoted(rubric: &str) -> Vec<&str> {
    let (mut phrases, mut rest) = (Vec::new(), rubric);
    while let Some((before, after)) = rest.find(['"', '\'']).map(|at| rest.split_at(at)) {
        let (quote, inside) = after.split_at(1);
        rest = inside;
        if let Some((phrase, beyond)) = inside.split_once(quote).filter(|_| !before.ends_with(char::is_alphanumeric)) {
            phrases.extend(Some(phrase.trim()).filter(|phrase| !phrase.is_empty()));
            rest = beyond;
        }
    }
    phrases
}

/// `text` with the first digit of each number changed, and never to zero.
fn other_digits(text: &str) -> String {
    let mut in_number = false;
    let change = |c: char| {
        let starts = c.is_ascii_digit() && !in_number;
        in_number = c.is_ascii_digit() || in_number && matches!(c, ',' | '.');
        c.to_digit(10).filter(|_| starts).and_then(|digit| char::from_digit((digit + 2) % 9 + 1, 10)).unwrap_or(c)
    };
    text.chars().map(change).collect()
}

/// Keeps at most `each` faults of every screen, so that all kinds are used about as often.
pub fn spread<T>(screens: &mut [Vec<T>], each: usize, fault: impl Fn(&T) -> Fault) {
    let mut used: Vec<Fault> = Vec::new();
    for faults in screens {
        // Few screens have a number, so it goes first among equals.
        faults.sort_by_key(|it| {
            (used.iter().filter(|kind| **kind == fault(it)).count(), fault(it) != Fault::WrongNumber)
        });
        faults.truncate(each);
        used.extend(faults.iter().map(&fault));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;

    fn planted(rubric: &str, value: Option<Json>) -> Vec<String> {
        let mut judgement = Judgement::default();
        judgement.question.rubric = rubric.into();
        judgement.shown.extend(value.map(|value| crate::fixtures::shown("v", value)));
        let texts = ["Invoice", "Total $1,234.50", "Ada's 3 items", "Pay now", "Ada"];
        let texts = texts.map(|text| PageText { text: text.into(), breakable: text != "Ada" });
        let shown =
            |plant: Plant| format!("{} {:?}{}", plant.fault, plant.texts, if plant.is_blind { " blind" } else { "" });
        plants(&judgement, &texts).into_iter().skip(2).map(shown).collect()
    }

    #[test]
    fn faults_go_where_the_question_looks() {
        assert_eq!(
            planted("The invoice shows its total", Some(json!(1234.5))),
            [r#"cut-off [(1, "Total $1,234.50")]"#, r#"wrong-number [(1, "Total $4,234.50")] blind"#]
        );
        assert_eq!(
            planted("The user's cart has a “Pay now” button and '3 items'", None),
            [r#"cut-off [(3, "Pay now")]"#, r#"wrong-number [(2, "Ada's 6 items")]"#]
        );
        assert_eq!(
            planted("The invoice shows its total", None),
            [r#"cut-off [(0, "Invoice"), (1, "Total $1,234.50")]"#]
        );
        assert!(planted("It looks tidy", Some(json!("Ada"))).is_empty() && planted("Pay now", None).is_empty());
    }

    /// A judge is not marked down for passing a blind fault.
    #[test]
    fn a_wrong_number_is_not_blind_if_the_rubric_gives_the_right_one() {
        assert_eq!(planted("It says 1234.50", Some(json!(1234.5)))[1], r#"wrong-number [(1, "Total $4,234.50")]"#);
        assert_eq!(other_digits("7 of 1,200"), "1 of 4,200");
    }

    #[test]
    fn faults_are_spread_over_the_kinds() {
        let mut screens = vec![vec![Fault::Hide, Fault::Overlap, Fault::WrongNumber]; 3];
        spread(&mut screens, 1, |fault| *fault);
        assert_eq!(screens, [[Fault::WrongNumber], [Fault::Hide], [Fault::Overlap]]);
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn a_wrong_number_is_another_number(cents in 0..10_000_000u32) {
            let value = f64::from(cents) / 100.0;
            let wrong = other_digits(&format!("${value:.2}"));
            prop_assert!(!text_shows(&wrong, &json!(value)));
        }
    }
}
