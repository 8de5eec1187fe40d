//! What several runs of one flow say together, and when a failure is the site's.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use uiproof_core::flow::{Action, ActionKind, Flow};
use uiproof_core::result::{FlowResult, Status};

use crate::prelude::*;

/// After this many rounds, a disagreement is for the owner to settle.
const MAX_ROUNDS: usize = 4;
/// One run alone settles nothing.
const QUORUM: usize = 2;

/// What one run of a flow says about the site.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Vote {
    /// The flow held.
    Pass,
    /// There is evidence against the site.
    Fail,
    /// The flow did not hold, but that may be the flow's own fault.
    Inconclusive,
    /// The browser, the login or the server was not there. It is no vote.
    EnvFailure,
}

/// What all runs of a flow say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Consensus {
    /// It held, and never failed.
    Pass,
    /// It failed, and never held.
    Fail,
    /// It both held and failed.
    Flaky,
    /// The runs could not be reconciled.
    Disputed,
    /// It never held, and gave no evidence against the site.
    Inconclusive,
    /// It could not be run often enough.
    EnvFailure,
}

/// Pools the votes of all rounds. A later round never outvotes an earlier failure.
///
/// ```
/// use uiproof_judge::consensus::{Consensus, Vote, pool};
///
/// let rounds = [vec![Vote::Pass, Vote::Fail, Vote::Pass], vec![Vote::Pass; 3]];
/// assert_eq!(pool(&rounds), Consensus::Flaky);
/// ```
pub fn pool(rounds: &[Vec<Vote>]) -> Consensus {
    let count = |wanted| rounds.iter().flatten().filter(|vote| **vote == wanted).count();
    let (passes, fails, doubts) = (count(Vote::Pass), count(Vote::Fail), count(Vote::Inconclusive));
    let ends_clean = rounds.last().is_some_and(|last| last.len() >= QUORUM && last.iter().all(|v| *v == Vote::Pass));
    match (passes, fails) {
        (1.., 1..) => Consensus::Flaky,
        (0, QUORUM..) => Consensus::Fail,
        (QUORUM.., 0) if doubts == 0 || ends_clean => Consensus::Pass,
        _ if doubts == 0 => Consensus::EnvFailure,
        (0, 0) => Consensus::Inconclusive,
        _ => Consensus::Disputed,
    }
}

/// What is known of a flow beside its votes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caveat {
    /// Its rehearsal met with an error of the site, which counts as a failed run.
    FailedRehearsal,
    /// Its rehearsal brought up an alert that tells of a breakdown.
    AlertInRehearsal,
    /// It has held once, and what that left behind [may be](may_be_leftover) all that stands in the way of each run.
    UsedUp,
    /// A run missed its item only because that is on a later page of the list.
    PagedAway,
}

/// Whether the data of an earlier run may be what broke `rule`.
pub fn may_be_leftover(rule: Rule) -> bool {
    is_miss(rule) || matches!(rule, Rule::TargetMissing | Rule::TargetAmbiguous | Rule::ActionFailed)
}

/// Pools the votes of all rounds in the light of `caveats`, none of which makes a pass.
pub fn pool_with(rounds: &[Vec<Vote>], caveats: &[Caveat]) -> Consensus {
    if caveats.contains(&Caveat::UsedUp) {
        return Consensus::Disputed;
    }
    if caveats.contains(&Caveat::PagedAway) && !rounds.concat().contains(&Vote::Fail) {
        return Consensus::Inconclusive;
    }
    let rehearsal = caveats.contains(&Caveat::FailedRehearsal).then(|| vec![Vote::Fail]);
    match pool(&[rehearsal.as_slice(), rounds].concat()) {
        // `error-alert` asks more of a status line than a rehearsal does, so the runs may have seen it too.
        Consensus::Pass if caveats.contains(&Caveat::AlertInRehearsal) => Consensus::Inconclusive,
        pooled => pooled,
    }
}

/// Whether all of a round agree.
pub fn is_unanimous(round: &[Vote]) -> bool {
    round.iter().all(|vote| Some(vote) == round.first())
}

/// Whether the flow should be run by all executors once more.
pub fn needs_another_round(rounds: &[Vec<Vote>]) -> bool {
    let Some(last) = rounds.last() else { return true };
    match pool(rounds) {
        _ if rounds.len() == 1 => !is_unanimous(last) || last.contains(&Vote::EnvFailure),
        // No further vote can change this.
        Consensus::Flaky => false,
        _ => !is_unanimous(last) && rounds.len() < MAX_ROUNDS,
    }
}

/// How far a flow's own checks are to be trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckTrust {
    /// A person wrote it: whatever does not hold counts.
    Written,
    /// A rehearsal gave reason to expect its checks to hold. Its targets and effects are still guesses.
    Grounded,
    /// Its checks may fail on a sound site, as when a search index lags. Only errors count.
    #[default]
    Guessed,
}

/// Whether `rule` is broken by the site, whatever a flow expects of it.
pub fn is_error(rule: Rule) -> bool {
    use Rule::{ErrorOverlay, FrozenPage, RequestFailed, RequestPending, UncaughtError};
    matches!(rule, RequestFailed | RequestPending | UncaughtError | ErrorOverlay | FrozenPage)
}

/// Whether `rule` says that a check does not hold. Timing decides whether it first held on the page before the action.
pub fn is_miss(rule: Rule) -> bool {
    matches!(rule, Rule::CheckFailed | Rule::CheckUndone)
}

/// The vote of a run that ended with `finding`, and met with these [refusals](crate::rules::requests::refusals).
pub fn vote(finding: Option<&Finding>, refusals: &BTreeSet<u16>, standing: CheckTrust) -> Vote {
    let Some(finding) = finding else { return Vote::Pass };
    let counts = match (finding.rule, standing) {
        (Rule::Interrupted | Rule::NotRun, _) => return Vote::EnvFailure,
        (Rule::InvalidFlow | Rule::LoginRedirect, _) => false,
        (rule, _) if rule.status() == Status::Error => return Vote::EnvFailure,
        (rule, _) if is_error(rule) => true,
        // Three executors at once may well be too many.
        _ if refusals.contains(&429) => return Vote::EnvFailure,
        (rule, CheckTrust::Written) => rule.status() != Status::Skipped,
        // A site that turns a made-up value down is doing its job.
        _ if [400, 401, 403, 409, 422].iter().any(|status| refusals.contains(status)) => false,
        (rule, CheckTrust::Grounded) if is_miss(rule) => true,
        (Rule::ErrorPage | Rule::ErrorAlert | Rule::BlankScreen, CheckTrust::Grounded) => true,
        // No input and no guess explains a method that the server does not serve.
        (Rule::EffectNotWitnessed, CheckTrust::Grounded) => refusals.contains(&405),
        _ => false,
    };
    if counts { Vote::Fail } else { Vote::Inconclusive }
}

/// Whether `run` missed a fixed text after a write that was answered with a redirect.
///
/// A server keeps such a message in the session for the next page, which may be that of another run with the same login.
pub fn misses_session_message(flow: &Flow, run: &FlowResult) -> bool {
    let missed = run.finding.as_ref().filter(|finding| finding.rule == Rule::CheckFailed);
    let Some(steps) = missed.and_then(|finding| flow.steps.get(..finding.step?)) else { return false };
    let is_fixed = |action: &Action| {
        action.kind() == ActionKind::Look && action.properties().expected_text.is_some_and(|text| text.is_constant())
    };
    let sending = steps.iter().rposition(|step| step.action.changes_page()).and_then(|at| run.steps.get(at));
    let mut requests = sending.into_iter().flat_map(|step| &step.detail.requests);
    steps.last().is_some_and(|check| is_fixed(&check.action))
        && requests.any(|request| request.method != "GET" && request.outcome.starts_with('3'))
}

#[cfg(test)]
mod tests {
    use super::Vote::{EnvFailure, Fail, Inconclusive, Pass};
    use super::*;
    use proptest::prelude::*;

    fn rounds() -> impl Strategy<Value = Vec<Vec<Vote>>> {
        let vote = prop_oneof![4 => Just(Pass), 1 => Just(Fail), 1 => Just(Inconclusive), 1 => Just(EnvFailure)];
        prop::collection::vec(prop::collection::vec(vote, 3), 1..=MAX_ROUNDS)
    }

    #[test]
    fn rounds_are_pooled() {
        for (rounds, consensus, again) in [
            (vec![[Pass; 3]], Consensus::Pass, false),
            (vec![[Fail; 3]], Consensus::Fail, false),
            (vec![[Pass, Fail, Pass]], Consensus::Flaky, true),
            (vec![[Pass, Fail, Pass], [Fail, Pass, Pass]], Consensus::Flaky, false),
            (vec![[Pass, EnvFailure, Pass]], Consensus::Pass, true),
            (vec![[Pass, EnvFailure, EnvFailure], [EnvFailure; 3]], Consensus::EnvFailure, false),
            (vec![[Pass, Inconclusive, Pass]], Consensus::Disputed, true),
            (vec![[Pass, Inconclusive, Pass], [Pass; 3]], Consensus::Pass, false),
            (vec![[Pass, Inconclusive, Pass]; 2], Consensus::Disputed, true),
            (vec![[Inconclusive; 3]], Consensus::Inconclusive, false),
        ] {
            let rounds: Vec<_> = rounds.into_iter().map(Vec::from).collect();
            assert_eq!((pool(&rounds), needs_another_round(&rounds)), (consensus, again), "{rounds:?}");
        }
    }

    #[test]
    fn caveats_weigh_with_the_votes() {
        for (round, caveat, consensus) in [
            ([Pass; 3], Caveat::FailedRehearsal, Consensus::Flaky),
            ([Fail, EnvFailure, EnvFailure], Caveat::FailedRehearsal, Consensus::Fail),
            ([Pass; 3], Caveat::AlertInRehearsal, Consensus::Inconclusive),
            ([Fail; 3], Caveat::AlertInRehearsal, Consensus::Fail),
            ([Fail; 3], Caveat::UsedUp, Consensus::Disputed),
            ([Pass, Pass, Inconclusive], Caveat::PagedAway, Consensus::Inconclusive),
            ([Pass, Fail, Inconclusive], Caveat::PagedAway, Consensus::Flaky),
        ] {
            assert_eq!(pool_with(&[round.into()], &[caveat]), consensus, "{round:?} with {caveat:?}");
        }
        assert!(may_be_leftover(Rule::TargetAmbiguous) && !may_be_leftover(Rule::RequestFailed));
    }

    #[test]
    fn a_failed_guess_is_no_evidence() {
        let refused = |finding: Finding, refusals: BTreeSet<u16>| {
            let standings = [CheckTrust::Written, CheckTrust::Grounded, CheckTrust::Guessed];
            standings.map(|standing| vote(Some(&finding), &refusals, standing))
        };
        let votes = |finding| refused(finding, BTreeSet::new());
        let of = |rule| Finding::new(rule, "");
        assert_eq!(votes(of(Rule::RequestFailed)), [Fail; 3]);
        assert_eq!(votes(of(Rule::CheckFailed)), [Fail, Fail, Inconclusive]);
        assert_eq!(votes(of(Rule::TargetMissing)), [Fail, Inconclusive, Inconclusive]);
        assert_eq!(refused(of(Rule::CheckFailed), [422].into()), [Fail, Inconclusive, Inconclusive]);
        assert_eq!(votes(of(Rule::EffectNotWitnessed)), [Fail, Inconclusive, Inconclusive]);
        assert_eq!(refused(of(Rule::EffectNotWitnessed), [405].into()), [Fail, Fail, Inconclusive]);
        assert_eq!(refused(of(Rule::CheckFailed), [429].into()), [EnvFailure; 3]);
        assert_eq!(
            votes(of(Rule::CheckFailed).actual("the page shows \"It returned 429\"")),
            [Fail, Fail, Inconclusive]
        );
        for rule in [Rule::BrowserFailed, Rule::Interrupted, Rule::NotRun] {
            assert_eq!(votes(of(rule)), [EnvFailure; 3], "{rule:?}");
        }
        for rule in [Rule::NeedsJudge, Rule::InvalidFlow, Rule::LoginRedirect] {
            assert_eq!(votes(of(rule)), [Inconclusive; 3], "{rule:?}");
        }
    }

    #[test]
    fn only_a_fixed_text_after_a_redirected_write_may_have_gone_to_another_run() {
        let misses = |check: &str, method: &str, outcome: &str, rule| {
            let flow = crate::fixtures::flow(&format!("steps: [{{action: click, target: Save}}, {check}]"));
            let request = serde_json::json!({"method": method, "url": "/a", "outcome": outcome, "failed": false});
            let click = serde_json::json!({"title": "", "held": true, "duration_ms": 0, "requests": [request]});
            let mut run = FlowResult::deprecated("a", "a");
            run.steps.push(serde_json::from_value(click).unwrap());
            run.finding = Some(Finding::new(rule, "").in_step(flow.steps.len()));
            misses_session_message(&flow, &run)
        };
        let message = "{action: assert_text, expected: Saved}";
        assert!(misses(message, "POST", "303", Rule::CheckFailed));
        assert!(
            !misses(message, "POST", "200", Rule::CheckFailed) && !misses(message, "GET", "302", Rule::CheckFailed)
        );
        assert!(!misses(message, "POST", "303", Rule::RequestFailed));
        for other in ["{action: assert_text, expected: 'A {session_id}'}", &format!("{{action: reload}}, {message}")] {
            assert!(!misses(other, "POST", "303", Rule::CheckFailed), "{other}");
        }
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn the_order_of_executors_never_matters(
            (rounds, shuffled) in rounds().prop_flat_map(|rounds| {
                let shuffled: Vec<_> = rounds.iter().map(|round| Just(round.clone()).prop_shuffle()).collect();
                (Just(rounds), shuffled)
            })
        ) {
            prop_assert_eq!(pool(&rounds), pool(&shuffled));
            prop_assert_eq!(needs_another_round(&rounds), needs_another_round(&shuffled));
        }

        #[test]
        fn a_flow_that_failed_once_is_never_pass(mut rounds in rounds(), at: prop::sample::Index, by in 0..3_usize) {
            let at = at.index(rounds.len());
            rounds[at][by] = Fail;
            rounds.push(vec![Pass; 3]);
            prop_assert_eq!(pool(&rounds), Consensus::Flaky);
        }

        #[test]
        fn only_a_flow_without_caveats_passes(
            rounds in rounds(),
            caveats in prop::sample::subsequence(
                vec![Caveat::FailedRehearsal, Caveat::AlertInRehearsal, Caveat::UsedUp, Caveat::PagedAway],
                1..=4,
            ),
        ) {
            prop_assert_eq!(pool_with(&rounds, &[]), pool(&rounds));
            prop_assert_ne!(pool_with(&rounds, &caveats), Consensus::Pass);
        }

        #[test]
        fn a_bug_needs_a_failure_and_re_examination_ends(rounds in rounds()) {
            let is_bug = matches!(pool(&rounds), Consensus::Fail | Consensus::Flaky);
            prop_assert!(!is_bug || rounds.concat().contains(&Fail));
            prop_assert!(rounds.len() < MAX_ROUNDS || !needs_another_round(&rounds));
        }
    }
}
