//! Sums a probe's checks up into a status, and says what is left of the confidence.

use uiproof_core::probe::{
    Confidence, ConfidenceChange, Impact, Obstacle, ProbeAssertion, ProbeCheck, ProbeResult, ProbeStatus,
};
use uiproof_core::project::desktop::MainCheck;

use crate::prelude::*;

/// One check of a probe as results name it.
#[derive(Debug, Clone, Default)]
pub struct Claim {
    page: String,
    description: String,
    /// The selector or the script.
    subject: String,
    expected: String,
    /// Whether a mismatch leaves the confidence as it is.
    minor: bool,
}

impl From<&ProbeCheck> for Claim {
    fn from(check: &ProbeCheck) -> Self {
        let ProbeCheck { page, description, selector, expect, minor, .. } = check.clone();
        Self { page, description, subject: selector, expected: expect.to_string(), minor }
    }
}

impl From<&MainCheck> for Claim {
    fn from(check: &MainCheck) -> Self {
        let MainCheck { script, expect, description, .. } = check.clone();
        Self {
            page: "main process".to_owned(),
            description,
            subject: script,
            expected: expect.to_string(),
            minor: false,
        }
    }
}

/// What stands for every check of a page that came with an error status. A 4xx page is what was meant only if a check
/// of its text says so.
pub fn load_failure<'a>(
    status: Option<u16>,
    mut checks: impl Iterator<Item = (&'a Expectation, &'a Outcome)>,
) -> Option<Outcome> {
    let is_meant = checks.any(|(expected, outcome)| {
        outcome.holds() && matches!(expected, Expectation::TextContains(_) | Expectation::TextEquals(_))
    });
    let status = status.filter(|status| *status >= if is_meant { 500 } else { 400 })?;
    Some(Outcome::Missing(format!("the page did not load: it returned {status}")))
}

/// The result for the checks that were made. `skipped` is how many were left out on request.
pub fn summarize(checks: &[(Claim, Outcome)], skipped: usize, original: Confidence) -> ProbeResult {
    let mut result = ProbeResult::default();
    let mut undecided = Vec::new();
    for (check, outcome) in checks {
        let Claim { page, description, subject: selector, expected, .. } = check.clone();
        let assertion =
            ProbeAssertion::new(page, description, selector, expected, outcome.seen().to_owned(), outcome.holds());
        result.assertions.push(assertion.clone());
        let impact = match outcome {
            Outcome::Held(_) => continue,
            Outcome::Unobserved(why) => {
                undecided.push(why.as_str());
                continue;
            }
            _ if check.minor => Impact::Minor,
            Outcome::Missing(_) => Impact::AnalysisInvalid,
            Outcome::Wrong(_) => Impact::AnalysisIncomplete,
        };
        result.discrepancies.push(assertion.into_discrepancy(impact));
    }
    let held = result.assertions.iter().filter(|assertion| assertion.holds).count();
    result.status = match (result.discrepancies.len(), undecided.first()) {
        (1.., _) if held >= result.discrepancies.len() => ProbeStatus::PartiallyConfirmed,
        (1.., _) => ProbeStatus::Contradicted,
        (0, Some(why)) => {
            (result.reason, result.obstacle) = (Some((*why).to_owned()), Some(Obstacle::Undecided));
            ProbeStatus::Error
        }
        (0, None) if skipped > 0 => ProbeStatus::UserSkipped,
        (0, None) if held > 0 => ProbeStatus::Confirmed,
        (0, None) => ProbeStatus::Error,
    };
    let mismatches: Vec<_> = result.discrepancies.iter().map(|discrepancy| discrepancy.impact).collect();
    let resulting = crate::confidence::after_probe(original, result.status, &mismatches);
    result.confidence = ConfidenceChange { original, resulting };
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use Confidence::{High, Low, Medium};
    use ProbeStatus::{Confirmed, Contradicted, PartiallyConfirmed};
    use proptest::prelude::*;

    #[test]
    fn an_error_page_stands_only_below_500_and_if_its_text_is_checked() {
        let (held, wrong) = (Outcome::Held(String::new()), Outcome::Wrong(String::new()));
        let (text, visible) = (Expectation::TextContains("Gone".into()), Expectation::Visible);
        for (status, expected, outcome, fails) in [
            (None, &visible, &held, false),
            (Some(399), &visible, &held, false),
            (Some(400), &visible, &held, true),
            (Some(404), &text, &wrong, true),
            (Some(404), &text, &held, false),
            (Some(500), &text, &held, true),
        ] {
            assert_eq!(load_failure(status, [(expected, outcome)].into_iter()).is_some(), fails, "{status:?}");
        }
    }

    /// Each letter is a check: held, wrong, missing, minor or unobserved.
    fn sum(letters: &str, original: Confidence) -> ProbeResult {
        let (plain, minor) = (Claim::default, || Claim { minor: true, ..Claim::default() });
        let check = |letter| match letter {
            'h' => (plain(), Outcome::Held(String::new())),
            'w' => (plain(), Outcome::Wrong(String::new())),
            'x' => (plain(), Outcome::Missing(String::new())),
            'm' => (minor(), Outcome::Missing(String::new())),
            _ => (plain(), Outcome::Unobserved(String::new())),
        };
        summarize(&letters.chars().map(check).collect::<Vec<_>>(), 0, original)
    }

    #[test]
    fn the_confidence_table() {
        let table = [
            ("hh", High, Confirmed, High),
            ("hm", High, PartiallyConfirmed, High),
            ("hw", High, PartiallyConfirmed, Medium),
            ("hwx", High, Contradicted, Medium),
            ("hh", Medium, Confirmed, Medium),
            ("hx", Medium, PartiallyConfirmed, Medium),
            ("x", Medium, Contradicted, Low),
            ("h", Low, Confirmed, Low),
        ];
        for (letters, original, status, resulting) in table {
            let result = sum(letters, original);
            assert_eq!(
                (result.status, result.confidence.resulting),
                (status, resulting),
                "{letters} from {original:?}"
            );
        }
    }

    #[test]
    fn impacts() {
        let impacts: Vec<_> = sum("xwm", High).discrepancies.iter().map(|discrepancy| discrepancy.impact).collect();
        assert_eq!(impacts, [Impact::AnalysisInvalid, Impact::AnalysisIncomplete, Impact::Minor]);
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn only_held_checks_exit_zero_and_confidence_never_rises(letters in "[hhhwxmu]{0,5}", original in prop::sample::select(vec![High, Medium, Low])) {
            let result = sum(&letters, original);
            prop_assert_eq!(result.exit().code() == 0, !letters.is_empty() && letters.chars().all(|letter| letter == 'h'));
            prop_assert!(result.confidence.resulting <= original);
        }
    }
}
