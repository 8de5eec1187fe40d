//! Which of the things that went wrong a flow ends with, and which explain it.

use uiproof_core::result::{Status, StepResult};

use crate::rules::Review;
use crate::{Checked, Finding, Rule};

const MAX_CAUSES: usize = 4;

/// Whether the checks at the end of a flow can still matter. They may confirm an error page.
pub fn is_open(review: &Review) -> bool {
    review.findings.iter().all(|finding| matches!(finding.rule, Rule::ErrorPage | Rule::Uncertain))
}

/// The finding of a flow whose steps have all held. Whatever is broken comes before what is undecided.
pub fn at_end(review: Review, other: Option<Finding>, undecided: Option<Finding>) -> Checked {
    let (uncertain, broken): (Vec<_>, Vec<_>) = review.findings.into_iter().partition(|it| it.rule == Rule::Uncertain);
    broken.into_iter().chain(other).chain(undecided).chain(uncertain).next().map_or(Ok(()), |it| Err(it.into()))
}

/// The finding of a flow whose step gave up early with `symptom`, because `failure` had already failed the flow.
///
/// A failure that the latest action brought explains the symptom. After an older one, the step might yet have held.
pub fn after_short_wait(symptom: Finding, mut failure: Finding, action_step: usize) -> Finding {
    if failure.step >= Some(action_step) {
        return symptom;
    }
    failure.causes.extend(symptom.step.map(|step| format!("step {step} had not held yet: {}", symptom.reason())));
    failure
}

/// Whether the app's requests and errors may explain a finding on `rule`.
pub fn is_of_app(rule: Rule) -> bool {
    matches!(rule.status(), Status::Fail | Status::Stale) || rule == Rule::NeedsJudge
}

/// Whether being on the wrong page would explain it.
pub fn is_symptom(rule: Rule) -> bool {
    matches!(rule, Rule::TargetMissing | Rule::CheckFailed | Rule::ActionFailed)
}

/// `finding` or a deeper one, with its causes. A control that is missing from a page that did not load is not stale.
pub fn deepest(mut finding: Finding, review: Review, alert: Option<Finding>, steps: &[StepResult]) -> Finding {
    let findings: Vec<_> =
        review.findings.into_iter().filter(|other| other.rule != Rule::Uncertain).chain(alert).collect();
    let outranks = |other: &&Finding| match finding.rule {
        Rule::TargetMissing | Rule::Timeout | Rule::BlankScreen => {
            other.rule != Rule::ErrorAlert && other.rule != Rule::ConsoleError
        }
        Rule::NeedsJudge | Rule::CheckUndone => other.rule != Rule::RequestPending,
        _ => false,
    };
    if let Some(deeper) = findings.iter().find(outranks) {
        let symptom = std::mem::replace(&mut finding, deeper.clone());
        finding.causes.extend(symptom.step.map(|step| format!("at step {step}: {}", symptom.reason())));
    }
    let others = findings
        .into_iter()
        .filter(|other| other.actual != finding.actual)
        .filter_map(|other| Some((other.step?, other.actual?)));
    let refusals = review.notes.into_iter().filter(|note| note.may_explain_failure && finding.rule != Rule::NeedsJudge);
    let after_step = |(step, text): (usize, String)| match steps.get(step.saturating_sub(1)) {
        _ if step == 0 => format!("{text} before the first step"),
        Some(result) => format!("{text} after step {step} ({})", result.title),
        None => text,
    };
    let causes: Vec<_> =
        others.chain(refusals.map(|note| (note.step, note.text))).take(MAX_CAUSES).map(after_step).collect();
    finding.causes.extend(causes);
    finding
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{rules, sent, to};
    use uiproof_core::observation::{Activity, Request};

    fn found(rule: Rule) -> Finding {
        Finding::new(rule, "").actual(rule.name()).in_step(1)
    }

    fn with(rules: &[Rule]) -> Review {
        Review { findings: rules.iter().copied().map(found).collect(), ..Review::default() }
    }

    #[test]
    fn a_symptom_gives_way_only_to_what_can_explain_it() {
        for (symptom, other, reported) in [
            (Rule::TargetMissing, Rule::RequestFailed, Rule::RequestFailed),
            (Rule::BlankScreen, Rule::UncaughtError, Rule::UncaughtError),
            (Rule::TargetMissing, Rule::ConsoleError, Rule::TargetMissing),
            (Rule::Timeout, Rule::Uncertain, Rule::Timeout),
            (Rule::CheckFailed, Rule::RequestFailed, Rule::CheckFailed),
            (Rule::CheckUndone, Rule::ErrorAlert, Rule::ErrorAlert),
            (Rule::NeedsJudge, Rule::RequestPending, Rule::NeedsJudge),
        ] {
            assert_eq!(deepest(found(symptom), with(&[other]), None, &[]).rule, reported, "{symptom} with {other}");
        }
    }

    #[test]
    fn a_step_that_was_cut_short_is_blamed_only_beside_a_failure_of_its_own_action() {
        let symptom = Finding::new(Rule::CheckFailed, "").actual("check-failed").in_step(3);
        let reported = |action| after_short_wait(symptom.clone(), found(Rule::ConsoleError), action);
        assert_eq!((reported(1).rule, reported(2).rule), (Rule::CheckFailed, Rule::ConsoleError));
        assert_eq!(reported(2).causes, ["step 3 had not held yet:  [check-failed]: check-failed"]);
    }

    #[test]
    fn a_refusal_is_a_cause_and_a_favicon_is_none() {
        let cut = Request { status: None, failure: Some("net::ERR_CONNECTION_RESET".into()), ..sent("GET", 0) };
        let review = |requests| crate::rules::review(&Activity { requests, ..Activity::default() }, &rules());
        let noted = review(vec![sent("POST", 422), to("http://a.test/favicon.ico", cut.clone())]);
        assert_eq!([noted.has_lost_connection, review(vec![cut]).has_lost_connection], [false, true]);
        let steps = [StepResult::new("click".into(), true, 0, None)];
        let causes = deepest(found(Rule::CheckFailed), noted, None, &steps).causes;
        assert_eq!(causes, ["POST /a returned 422 (4xx) after step 1 (click)"]);
    }

    #[test]
    fn what_is_broken_comes_before_what_is_undecided() {
        let first = |rules: &[Rule], alert: Option<Rule>, undecided: Option<Rule>| {
            at_end(with(rules), alert.map(found), undecided.map(found)).err().map(|finding| finding.rule)
        };
        let (alert, baseline) = (Some(Rule::ErrorAlert), Some(Rule::NeedsBaseline));
        assert_eq!(first(&[Rule::Uncertain, Rule::ErrorPage], alert, baseline), Some(Rule::ErrorPage));
        assert_eq!(first(&[Rule::Uncertain], alert, baseline), alert);
        assert_eq!(first(&[Rule::Uncertain], None, baseline), baseline);
        assert_eq!([first(&[Rule::Uncertain], None, None), first(&[], None, None)], [Some(Rule::Uncertain), None]);
    }
}
