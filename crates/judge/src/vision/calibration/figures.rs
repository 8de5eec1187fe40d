//! What a judge's answers on sound and on broken screens add up to.

use uiproof_core::judging::calibration::{Figures, Grade, Rate, Trial};
use uiproof_core::judging::{Opinion, Verdict};

/// The most that a judge may get wrong: of the faults that it could see, and of the sound screens.
const MAX_FALSE_PASSES: f64 = 0.1;
const MAX_FALSE_FAILS: f64 = 0.2;
/// With fewer broken screens than this, a clean sheet says too little.
pub const ENOUGH_BROKEN: usize = 10;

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

    fn new_trial(
        fault: Option<uiproof_core::judging::calibration::Fault>,
        is_blind: bool,
        answer: Option<uiproof_core::judging::Answer>,
        verdict: Verdict,
    ) -> Trial {
        let mut trial = Trial::default();
        (trial.fault, trial.is_blind, trial.answer, trial.verdict) = (fault, is_blind, answer, verdict);
        trial
    }

    use uiproof_core::judging::calibration::Fault;
    use uiproof_core::judging::{Answer, Certainty};

    #[test]
    fn intervals_are_wilsons() {
        let percent = |count, of| rate(count, of).interval.map(|bound| (bound * 1000.0).round() / 10.0);
        assert_eq!([percent(0, 20), percent(5, 20), percent(0, 0)], [[0.0, 16.1], [11.2, 46.9], [0.0, 100.0]]);
    }

    #[test]
    fn a_grade_needs_enough_screens_and_few_errors() {
        let trials = |count, fault, said: Option<Opinion>, verdict| {
            let answer = said.map(|said| Answer::new(said, Certainty::High, "x"));
            vec![new_trial(fault, fault == Some(Fault::WrongNumber), answer, verdict); count]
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
        let one_false_fail = [trials(1, None, fail, Verdict::Fail), trials(1, hide, fail, Verdict::Fail)].concat();
        assert_eq!(with(one_false_fail), Grade::Trusted);
        let (alone, ruled) = measure(&trials(1, None, fail, Verdict::Escalate));
        assert_eq!((alone.false_fail.count, ruled.false_fail.count), (1, 0));
        assert_eq!(with(trials(2, None, fail, Verdict::Fail)), Grade::Advisory);
        assert_eq!(grade(&trials(10, hide, fail, Verdict::Fail)).0, Grade::Advisory);
    }
}
