//! Measuring a judge: which faults a screen can be given, and what the answers to them add up to.

use serde_json::Value as Json;
use uiproof_core::judging::calibration::{Fault, Figures, Grade, PageText, Plant, Rate, Trial};
use uiproof_core::judging::{Judgement, Opinion, Verdict};
use uiproof_core::text::normalize;

use crate::data::text_shows;

/// The most that a judge may get wrong: of the faults that it could see, and of the sound screens.
const MAX_FALSE_PASSES: f64 = 0.1;
const MAX_FALSE_FAILS: f64 = 0.2;
/// With fewer broken screens than this, a clean sheet says too little.
pub const ENOUGH_BROKEN: usize = 10;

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

/// `count` of `of`, with Wilson's 95% interval.
fn rate(count: usize, of: usize) -> Rate {
    const Z: f64 = 1.96;
    let (hits, n) = (count as f64, of as f64);
    let margin = Z * (hits * (n - hits) / n.max(1.0) + Z * Z / 4.0).sqrt();
    let interval = [-margin, margin].map(|margin| ((hits + Z * Z / 2.0 + margin) / (n + Z * Z)).clamp(0.0, 1.0));
    Rate { count, of, share: hits / n.max(1.0), interval }
}

fn figures(trials: &[Trial], verdict: impl Fn(&Trial) -> Verdict) -> Figures {
    let share = |is_broken: Option<bool>, wanted| {
        let among = trials.iter().filter(|trial| is_broken.is_none_or(|broken| trial.fault.is_some() == broken));
        rate(among.clone().filter(|trial| verdict(trial) == wanted).count(), among.count())
    };
    let mut figures = Figures::default();
    figures.false_pass = share(Some(true), Verdict::Pass);
    figures.false_fail = share(Some(false), Verdict::Fail);
    figures.true_pass = share(Some(false), Verdict::Pass);
    figures.undecided = share(None, Verdict::Escalate);
    figures
}

fn own_word(trial: &Trial) -> Verdict {
    match trial.answer.as_ref().map(|answer| answer.verdict) {
        Some(Opinion::Pass) => Verdict::Pass,
        Some(Opinion::Fail) => Verdict::Fail,
        _ => Verdict::Escalate,
    }
}

/// The judge's figures when its word is taken as it is, and when it is ruled on.
pub fn measure(trials: &[Trial]) -> (Figures, Figures) {
    (figures(trials, own_word), figures(trials, |trial| trial.verdict))
}

/// Whether the judge can be relied on, and why.
pub fn grade(trials: &[Trial]) -> (Grade, String) {
    let answered: Vec<_> = trials.iter().filter(|trial| trial.answer.is_some()).cloned().collect();
    let visible: Vec<_> = answered.iter().filter(|trial| !trial.is_blind).cloned().collect();
    let (alone, behind) = (figures(&visible, own_word), measure(&answered).1);
    let counts = |rate: Rate| format!("{} of {}", rate.count, rate.of);
    if behind.false_pass.count > 0 {
        (Grade::Advisory, format!("{} broken screens passed every check", counts(behind.false_pass)))
    } else if alone.false_pass.share > MAX_FALSE_PASSES {
        (Grade::Advisory, format!("it passed {} screens with a fault that it could see", counts(alone.false_pass)))
    } else if behind.false_fail.share > MAX_FALSE_FAILS {
        (Grade::Advisory, format!("it failed {} sound screens", counts(behind.false_fail)))
    } else if behind.false_pass.of < ENOUGH_BROKEN {
        let of = behind.false_pass.of;
        (Grade::Undecided, format!("it answered for {of} broken screens, and {ENOUGH_BROKEN} are needed"))
    } else if behind.true_pass.count == 0 {
        (Grade::Advisory, "no sound screen passed, so its clean sheet on the broken ones says nothing".to_owned())
    } else {
        (Grade::Trusted, format!("none of {} broken screens passed", behind.false_pass.of))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;
    use uiproof_core::judging::{Answer, Certainty, ShownValue};

    fn planted(rubric: &str, value: Option<Json>) -> Vec<String> {
        let mut judgement = Judgement::default();
        judgement.question.rubric = rubric.into();
        judgement.shown.extend(value.map(|value| ShownValue {
            id: "v".into(),
            path: "$".into(),
            value,
            local_time: None,
        }));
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
        assert!(planted("It looks tidy", Some(json!("Ada"))).is_empty());
    }

    #[test]
    fn faults_are_spread_over_the_kinds() {
        let mut screens = vec![vec![Fault::Hide, Fault::Overlap, Fault::WrongNumber]; 3];
        spread(&mut screens, 1, |fault| *fault);
        assert_eq!(screens, [[Fault::WrongNumber], [Fault::Hide], [Fault::Overlap]]);
    }

    #[test]
    fn intervals_are_wilsons() {
        let percent = |count, of| rate(count, of).interval.map(|bound| (bound * 1000.0).round() / 10.0);
        assert_eq!([percent(0, 20), percent(5, 20), percent(0, 0)], [[0.0, 16.1], [11.2, 46.9], [0.0, 100.0]]);
    }

    #[test]
    fn a_grade_needs_enough_screens_and_few_errors() {
        let trials = |count, fault, said: Option<Opinion>, verdict| {
            let answer = said.map(|said| Answer::new(said, Certainty::High, "x"));
            vec![Trial::new(fault, fault == Some(Fault::WrongNumber), answer, verdict); count]
        };
        let (hide, pass, fail) = (Some(Fault::Hide), Some(Opinion::Pass), Some(Opinion::Fail));
        let (sound, caught) = (trials(4, None, pass, Verdict::Pass), trials(9, hide, fail, Verdict::Fail));
        let with = |more: Vec<Trial>| grade(&[&sound[..], &caught, &more].concat()).0;
        assert_eq!(with(vec![]), Grade::Undecided);
        assert_eq!(with(trials(9, hide, None, Verdict::Escalate)), Grade::Undecided);
        assert_eq!(with(trials(1, hide, pass, Verdict::Escalate)), Grade::Trusted);
        assert_eq!(with(trials(9, Some(Fault::WrongNumber), pass, Verdict::Escalate)), Grade::Trusted);
        assert_eq!(with(trials(2, hide, pass, Verdict::Escalate)), Grade::Advisory);
        assert_eq!(with(trials(1, Some(Fault::WrongNumber), pass, Verdict::Pass)), Grade::Advisory);
        assert_eq!(with(trials(2, None, fail, Verdict::Fail)), Grade::Advisory);
        assert_eq!(grade(&trials(10, hide, fail, Verdict::Fail)).0, Grade::Advisory);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_wrong_number_is_another_number(cents in 0..10_000_000u32) {
            let value = f64::from(cents) / 100.0;
            let wrong = other_digits(&format!("${value:.2}"));
            prop_assert!(!text_shows(&wrong, &json!(value)));
        }
    }
}
