//! What the rules `check-undone` and `write-refused` need: a note of each check that holds, and a later look at it.

use uiproof_core::text::normalize;
use uiproof_judge::Outcome;
use uiproof_judge::rules::check_undone::Provisional;
use uiproof_judge::rules::write_refused;
use uiproof_judge::rules::write_refused::{Sighting, SightingKind};

use crate::runner::actions::{assert, assert_text};
use crate::runner::prelude::*;

/// Notes that the check in hand has found something new, which showed at the clock `at`.
pub fn note_sighting(attempt: &mut FlowAttempt<'_>, kind: SightingKind, subject: &str, at: u64) {
    let input = attempt.flow.steps[..attempt.index].iter().map(|step| &step.action).rfind(|action| action.is_input());
    let is_entered = match (input, &attempt.step().action) {
        (Some(Action::Check { checked, .. }), Action::Assert { expect, .. }) => {
            attempt.text(expect) == if *checked { "checked" } else { "unchecked" }
        }
        _ => has_typed(attempt, subject),
    };
    attempt.rules.sightings.push(Sighting {
        step: attempt.number(),
        subject: subject.to_owned(),
        at,
        is_entered,
        kind,
    });
}

pub fn has_typed(attempt: &FlowAttempt<'_>, text: &str) -> bool {
    attempt.visit.typing.texts.iter().any(|typed| normalize(typed) == normalize(text))
}

/// Fails if a write since the latest `open` was refused while the page said that it had worked.
pub fn refuse_false_success(attempt: &FlowAttempt<'_>) -> Result {
    let finding =
        attempt.session.activity(|activity| write_refused::review(activity, &attempt.rules, attempt.visit.began));
    finding.map_or(Ok(()), |finding| Err(attempt.at_its_step(finding).into()))
}

/// Makes the checks that are in doubt again. The page has settled.
pub async fn look_again(attempt: &mut FlowAttempt<'_>) -> Result {
    for check in std::mem::take(&mut attempt.pending.rechecks.0) {
        let url = attempt.session.url();
        let why = attempt.session.activity(|activity| check.reason_to_repeat(activity, &url, &attempt.rules));
        let Some(why) = why else { continue };
        let still_holds = async || match repeat(attempt, &check).await {
            Ok(now) => Ok(check.check(&now, &why)?),
            Err(StepError::Finding(now)) => {
                Ok(check.check(&Outcome::Missing(now.actual.unwrap_or_else(|| "it is gone".to_owned())), &why)?)
            }
            Err(other) => Err(other),
        };
        let mut wait = attempt.usual_wait();
        retry!(attempt, wait, still_holds()).map_err(|failure| failure.at(&attempt.flow.steps[check.step - 1].span))?;
    }
    Ok(())
}

async fn repeat(attempt: &FlowAttempt<'_>, check: &Provisional) -> Result<Outcome> {
    let (step, subject) = (&attempt.flow.steps[check.step - 1], check.subject.as_str());
    let Action::Assert { expect, within, .. } = &step.action else {
        assert_text::look_for(attempt, subject, step.action.target(), step.matching, false).await?;
        return Ok(Outcome::Held(subject.to_owned()));
    };
    let (expectation, within) = (assert::expectation(attempt, expect)?, within.as_ref().map(|it| attempt.selector(it)));
    let texts = (&attempt.visit.typing.texts[..], step.matching);
    Ok(assert::observe(&attempt.session, (subject, within.as_deref()), &expectation, texts, false).await?.0)
}
