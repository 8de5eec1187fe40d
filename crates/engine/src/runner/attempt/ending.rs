//! The end of a flow: the rules that need all of it, and the search for the cause of a failure.

use std::convert::Infallible;

use uiproof_judge::root_cause;
use uiproof_judge::rules::frozen_page::TabState;
use uiproof_judge::rules::{frozen_page, mocks, request_failed};
use uiproof_probe::BrowserError;

use crate::runner::actions::{dialog, navigate};
use crate::runner::attempt::{effects, pictures, recheck, sources};
use crate::runner::evidence::record;
use crate::runner::prelude::*;
use crate::runner::waiting::browser_failed;
use crate::runner::{SLOW_ANSWER, scheduler};

/// How long a request that failed on load gets to be repeated by a timer, and so to prove itself a poll.
const POLL_ROUND: Duration = Duration::from_millis(2200);
/// A page without timers has mostly settled by then.
const IDLE: Duration = Duration::from_millis(50);

/// Takes all steps and the end. Gives what keeps the flow from PASS.
pub async fn reach_verdict(attempt: &mut FlowAttempt<'_>) -> Option<Finding> {
    let outcome = match attempt.steps().await {
        Ok(()) => end(attempt).await,
        failed => failed,
    };
    explain(attempt, outcome).await
}

/// After the last step. The flow's limit does not cut this short, since that would hide late failures.
pub async fn end(attempt: &mut FlowAttempt<'_>) -> Result {
    let bound = attempt.time_left().clamp(Duration::from_secs(5), SLOW_ANSWER);
    tokio::select! {
        settled = attempt.session.settle(Patience::Verdict, bound) => settled?,
        never = free_worker_when_idle(attempt) => match never {},
    };
    dialog::require(attempt, attempt.usual_wait()).await?;
    let next_round = Instant::now() + POLL_ROUND;
    while Instant::now() < next_round
        && attempt.session.activity(|activity| request_failed::may_be_poll(activity, &attempt.rules))
    {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    if root_cause::is_open(&attempt.review()) {
        navigate::refuse_login_page(attempt, attempt.flow.steps.len()).await?;
        effects::require(attempt).await?;
        recheck::refuse_false_success(attempt)?;
        recheck::look_again(attempt).await?;
        final_picture(attempt).await?;
        record::note_probes(attempt).await;
        // After all looks at the screen, which a toast's timer or a redirect would change.
        if attempt.session.run_late_timers(bound).await? {
            record::note_probes(attempt).await;
            recheck::refuse_false_success(attempt)?;
        }
    }
    // Asked last, so that nothing which happened while we looked is missed.
    let other = attempt.error_alert().or_else(|| unused_mock(attempt));
    Ok(root_cause::at_end(attempt.review(), other, attempt.pending.undecided.take())?)
}

/// A page that waits only for its own timers, as for a progress bar to fade, puts no load on the machine or the app.
async fn free_worker_when_idle(attempt: &FlowAttempt<'_>) -> Infallible {
    loop {
        tokio::time::sleep(IDLE).await;
        if !attempt.session.awaits_answer(SLOW_ANSWER) {
            scheduler::free_worker();
        }
    }
}

fn unused_mock(attempt: &FlowAttempt<'_>) -> Option<Finding> {
    attempt.session.activity(|activity| mocks::unused(attempt.mocks.as_deref()?, activity, &attempt.rules))
}

async fn final_picture(attempt: &mut FlowAttempt<'_>) -> Result {
    if attempt.evidence.pictured.is_some()
        && attempt.session.screen_and_revision().await.ok().map(|(_, now)| now) == attempt.evidence.pictured
    {
        return Ok(());
    }
    let limit = attempt.context.project.config.step_timeout;
    match pictures::inspected(attempt, pictures::Asked::Not, &[], attempt.wait_at_most(limit)).await {
        Ok(png) => {
            let named = attempt.result.screenshot.take();
            attempt.store_picture(attempt.evidence_path("end.png"), &png)?;
            // The result cites the picture that the flow asked for, if it ends with one.
            if attempt.step().action.properties().takes_picture && attempt.step().action.kind() == ActionKind::Look {
                attempt.result.evidence.extend(std::mem::replace(&mut attempt.result.screenshot, named));
            }
            Ok(())
        }
        // No step asked for this picture, so its lack changes no verdict.
        Err(StepError::Finding(finding)) if finding.rule == Rule::ScreenshotFailed => {
            attempt.note(format!("there is no final picture: {}", finding.reason()));
            Ok(())
        }
        Err(failure) => Err(failure),
    }
}

/// The finding for an outcome, with the requests and errors behind it.
pub async fn explain(attempt: &mut FlowAttempt<'_>, outcome: Result) -> Option<Finding> {
    let failure = outcome.err()?;
    if let Some(exit) = attempt.session.app_exit().await {
        return Some(frozen_page::app_exited(exit).in_step(attempt.number()).at(&attempt.step().span));
    }
    let finding = match failure {
        StepError::Finding(finding) => *finding,
        StepError::Browser(error) => diagnose(attempt, Some(error)).await.in_step(attempt.number()),
        StepError::OutOfTime => diagnose(attempt, None).await.in_step(attempt.number()),
    };
    let mut finding = if root_cause::is_of_app(finding.rule) { deepest_cause(attempt, finding).await } else { finding };
    sources::name(attempt, std::slice::from_mut(&mut finding)).await;
    Some(attempt.at_its_step(finding))
}

/// A dead app is not a wrong one, and a sign-in page explains whatever is missing from it.
async fn deepest_cause(attempt: &mut FlowAttempt<'_>, mut finding: Finding) -> Finding {
    let review = attempt.review();
    if review.has_lost_connection
        && let Some(down) = attempt.context.app_down().await
    {
        return down.in_step(attempt.number());
    }
    if root_cause::is_symptom(finding.rule)
        && let Err(StepError::Finding(redirect)) = navigate::refuse_login_page(attempt, attempt.number()).await
    {
        return redirect.cause(finding.reason());
    }
    if let Some((index, failure)) = attempt.stopped_waiting.get().copied().zip(attempt.final_failure()) {
        attempt.note(format!("step {} stopped waiting, since a rule had already failed the flow", index + 1));
        let action = attempt.flow.steps[..index].iter().rposition(|step| step.action.is_input_or_open());
        finding = root_cause::after_short_wait(finding, failure, action.map_or(0, |at| at + 1));
    }
    let mut finding = root_cause::deepest(finding, review, attempt.error_alert(), &attempt.result.steps);
    let unused = unused_mock(attempt).filter(|_| root_cause::is_symptom(finding.rule));
    finding
        .causes
        .extend(unused.and_then(|it| it.expected).map(|request| format!("so far there has not been {request}")));
    finding
}

/// Finds out why the browser gave no answer: a dead browser, a frozen page, or just too little time.
async fn diagnose(attempt: &FlowAttempt<'_>, error: Option<BrowserError>) -> Finding {
    let is_responsive = if attempt.session.is_navigating() { Ok(true) } else { attempt.session.is_responsive().await };
    let tab = match (error, is_responsive) {
        (_, Err(BrowserError::Gone)) => TabState::Closed,
        (_, Err(error))
        | (Some(error @ (BrowserError::Crashed(_) | BrowserError::Launch(_) | BrowserError::Refused(_))), _) => {
            return browser_failed(&error);
        }
        (_, Ok(false)) => TabState::Frozen,
        (Some(BrowserError::Gone), _) => TabState::Navigating,
        (Some(_), _) => TabState::Slow,
        (None, _) => TabState::Loading,
    };
    frozen_page::explain(tab, attempt.time_left().is_zero().then(|| attempt.time_limit()))
}
