//! Tells a flaky flow from a broken one, by the history of its runs.

use serde::Serialize;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{Exit, FlowResult, Status};

/// How often a flow is run in all once it has failed.
const RUNS_AFTER_FAILURE: usize = 3;

/// What the runs of one flow add up to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stability {
    /// Every run passed.
    Passed,
    /// Some runs passed and some failed.
    Flaky,
    /// No run passed, and one failed.
    Failed,
    /// It could not be run, or could not be decided.
    Undecided,
}

impl Stability {
    /// The verdict on `runs`.
    pub fn of(runs: &[FlowResult]) -> Self {
        let passes = runs.iter().filter(|run| run.status == Status::Pass).count();
        match (passes, runs.iter().any(|run| run.exit() == Exit::Finding)) {
            (0, true) => Self::Failed,
            (_, true) => Self::Flaky,
            (1.., false) if passes == runs.len() => Self::Passed,
            _ => Self::Undecided,
        }
    }
}

/// Whether a flow with these `runs` is run once more. It needs `passes` in a row.
pub fn runs_again(runs: &[FlowResult], passes: usize) -> bool {
    match Stability::of(runs) {
        Stability::Passed => runs.len() < passes,
        Stability::Flaky | Stability::Failed => runs.len() < RUNS_AFTER_FAILURE,
        Stability::Undecided => false,
    }
}

/// Whether two runs have failed on the same error or request, or else with the same finding.
fn share_cause(one: &FlowResult, other: &FlowResult) -> bool {
    let Some((a, b)) = one.finding.as_ref().zip(other.finding.as_ref()) else { return false };
    match (&one.trace.final_failure, &other.trace.final_failure) {
        (None, None) => {
            (&one.url, a.rule, &a.message, &a.expected, &a.actual)
                == (&other.url, b.rule, &b.message, &b.expected, &b.actual)
        }
        (a, b) => a == b,
    }
}

/// Whether a flow that has failed once is spared its repeats, because an `earlier` flow has them for the same cause.
/// It gets them after all if that one proves flaky.
pub fn is_repeated_by_another(runs: &[FlowResult], earlier: &[&[FlowResult]]) -> bool {
    let [run] = runs else { return false };
    let same = earlier.iter().find(|runs| runs.first().is_some_and(|first| share_cause(first, run)));
    same.is_some_and(|runs| Stability::of(runs) == Stability::Failed)
}

/// The pattern of a flaky flow, and its likely cause: `1/3 passes (FAIL, PASS, FAIL): likely …`.
pub fn pattern(runs: &[FlowResult]) -> String {
    let findings: Vec<_> = runs.iter().filter_map(|run| run.finding.as_ref()).collect();
    let is_late = |rule| {
        matches!(
            rule,
            Rule::Timeout | Rule::TargetMissing | Rule::StuckSpinner | Rule::RequestPending | Rule::BlankScreen
        )
    };
    let cause = match findings.first() {
        Some(first) if findings.iter().any(|other| (other.rule, other.step) != (first.rule, first.step)) => {
            "it fails in different ways, so likely shared state or an unsteady environment"
        }
        Some(first) if is_late(first.rule) => "likely a timing issue",
        Some(first) if first.rule == Rule::RequestFailed => "likely an unsteady server",
        Some(first) if matches!(first.rule, Rule::UncaughtError | Rule::ConsoleError) => "likely a race in a script",
        _ => "likely timing, or data that differs between runs",
    };
    let statuses: Vec<_> = runs.iter().map(|run| run.status.to_string()).collect();
    format!("{}/{} passes ({}): {cause}", runs.len() - findings.len(), runs.len(), statuses.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::run;
    use proptest::prelude::*;

    #[test]
    fn one_cause_is_repeated_once_unless_it_is_flaky() {
        let failed = |rule, cause: Option<&str>| {
            let mut run = run("a", Some(rule));
            run.trace.final_failure = cause.map(str::to_owned);
            run
        };
        let (threw, missed) = (failed(Rule::UncaughtError, Some("gone")), failed(Rule::CheckFailed, None));
        let mut elsewhere = missed.clone();
        elsewhere.url = "/other".into();
        for (own, earlier, is_spared) in [
            (failed(Rule::CheckFailed, Some("gone")), vec![threw.clone()], true),
            (threw.clone(), vec![threw.clone(); 3], true),
            (missed.clone(), vec![missed.clone()], true),
            (threw.clone(), vec![threw.clone(), run("a", None)], false),
            (threw.clone(), vec![failed(Rule::UncaughtError, Some("other"))], false),
            (missed.clone(), vec![failed(Rule::CheckFailed, Some("gone"))], false),
            (missed, vec![elsewhere], false),
            (run("a", None), vec![run("b", None)], false),
        ] {
            assert_eq!(is_repeated_by_another(std::slice::from_ref(&own), &[&earlier]), is_spared, "{own:?}");
        }
        assert!(!is_repeated_by_another(&[threw.clone(), threw.clone()], &[&[threw]]));
    }

    #[test]
    fn mixed_runs_are_flaky() {
        let runs = [Some(Rule::Timeout), None, Some(Rule::Timeout)].map(|rule| run("a", rule));
        assert_eq!(Stability::of(&runs), Stability::Flaky);
        assert_eq!(pattern(&runs), "1/3 passes (FAIL, PASS, FAIL): likely a timing issue");
        assert!(runs_again(&runs[..2], 1) && !runs_again(&runs, 1));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_retry_hides_a_failure(rules in prop::collection::vec(prop::option::of(prop::sample::select(Rule::ALL)), 0..4)) {
            let runs: Vec<_> = rules.iter().copied().map(|rule| run("a", rule)).collect();
            prop_assert_eq!(Stability::of(&runs) == Stability::Passed, !rules.is_empty() && rules.iter().all(Option::is_none));
        }
    }
}
