//! Finding the element that a target means, and waiting until it can be used.

use uiproof_core::observation::Candidate;
use uiproof_core::result::Status;
use uiproof_judge::checks::target;
use uiproof_probe::{Aim, Intent};

use crate::runner::attempt::stale;
use crate::runner::prelude::*;

/// A target with its variables filled in.
#[derive(Clone)]
pub struct Wanted {
    pub name: String,
    pub within: Option<String>,
    pub near: Option<String>,
    pub purpose: Purpose,
    pub matching: Matching,
}

pub fn blocked(verb: &str, element: &Candidate, obstacle: impl Into<String>) -> StepError {
    target::blocked(verb, &element.description, obstacle).into()
}

pub fn wanted(attempt: &FlowAttempt<'_>, target: &Target, purpose: Purpose) -> Wanted {
    let plain = attempt.text(&target.name);
    let is_selector = plain.contains(['[', '(']) && !plain.split(['[', '(']).next().unwrap_or_default().ends_with(' ');
    let name = if is_selector { attempt.selector(&target.name) } else { plain };
    let within = target.within.as_ref().map(|within| attempt.selector(within));
    // A check's `partial` is about its text.
    let matching = if purpose == Purpose::Read { Matching::Words } else { attempt.step().matching };
    Wanted { name, within, near: target.near.as_ref().map(|near| attempt.text(near)), purpose, matching }
}

/// All that `wanted` may mean.
pub async fn candidates(attempt: &FlowAttempt<'_>, wanted: &Wanted) -> Result<Vec<Candidate>> {
    let Wanted { name, within, near, purpose, matching } = wanted;
    Ok(attempt.session.candidates(name, within.as_deref(), near.as_deref(), *purpose, *matching).await?)
}

/// One try at finding the element.
pub async fn find(attempt: &FlowAttempt<'_>, wanted: &Wanted) -> Result<Candidate> {
    let candidates = candidates(attempt, wanted).await?;
    let chosen = target::choose(&wanted.name, wanted.purpose, &candidates).map_err(|mut finding| {
        finding.message.extend(wanted.near.as_ref().map(|near| format!(" near \"{near}\"")));
        finding
    });
    Ok(chosen?.clone())
}

async fn reach(attempt: &FlowAttempt<'_>, wanted: &Wanted, intent: Intent, verb: &str) -> Result<(Candidate, Aim)> {
    let element = find(attempt, wanted).await?;
    let aim = attempt
        .session
        .aim(&element, intent)
        .await?
        .map_err(|obstacle| blocked(verb, &element, obstacle.to_string()))?;
    Ok((element, aim))
}

/// Adds what would mend the step to the finding that its target matches nothing, or too much.
async fn suggesting<T>(attempt: &FlowAttempt<'_>, wanted: &Wanted, outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(StepError::Finding(mut finding)) if finding.rule.status() == Status::Stale => {
            finding.causes.extend(Box::pin(stale::advice(attempt, wanted, &finding)).await);
            Err(finding.into())
        }
        other => other,
    }
}

/// Waits until the target can be used.
pub async fn ready(
    attempt: &FlowAttempt<'_>,
    wanted: &Wanted,
    intent: Intent,
    verb: &str,
    wait: &mut Wait,
) -> Result<(Candidate, Aim)> {
    let outcome = retry!(attempt, wait, reach(attempt, wanted, intent, verb));
    suggesting(attempt, wanted, outcome).await
}

/// Waits until the target is there.
pub async fn found(attempt: &FlowAttempt<'_>, wanted: &Wanted) -> Result<Candidate> {
    let mut wait = attempt.wait();
    let outcome = retry!(attempt, wait, find(attempt, wanted));
    suggesting(attempt, wanted, outcome).await
}
