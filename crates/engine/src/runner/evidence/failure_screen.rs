//! The screen of the step that failed. An error or a failed request is reported when the flow ends, which may be
//! several pages later.

use uiproof_core::result::Exit;
use uiproof_core::result::detail::Outline;

use crate::files;
use crate::runner::evidence::outlines;
use crate::runner::prelude::*;

/// A capture gets this long. The verdict stands without it.
const LIMIT: Duration = Duration::from_secs(8);

/// A flow ends with one finding, and that is seldom a later one.
const MAX_KEPT: usize = 3;

/// The page after a step that has broken a rule, before the next action.
pub struct FailureScreen {
    step: usize,
    png: Vec<u8>,
    dom: Option<String>,
    outlines: Vec<Outline>,
}

/// The rules that the requests, the console and the alerts have broken so far.
fn broken_rules(attempt: &FlowAttempt<'_>) -> impl Iterator<Item = Finding> + use<> {
    let findings = attempt.review().findings.into_iter().chain(attempt.error_alert());
    findings.filter(|finding| finding.rule.exit() == Exit::Finding)
}

/// Whether an action comes after `step`, from 1, among the first `steps` steps.
fn has_acted_since(attempt: &FlowAttempt<'_>, step: usize, steps: usize) -> bool {
    let later = attempt.flow.steps.get(step..steps).unwrap_or_default();
    later.iter().any(|it| it.action.changes_page())
}

/// Before an action: keeps the screen if the last action has broken a rule. A sound flow takes no picture.
pub async fn keep(attempt: &mut FlowAttempt<'_>) {
    let is_new = |step: usize| {
        step <= attempt.index
            && !has_acted_since(attempt, step, attempt.index)
            && attempt.evidence.failure_screens.iter().all(|kept| kept.step != step)
    };
    let found = broken_rules(attempt).find_map(|finding| Some((finding.step.filter(|it| is_new(*it))?, finding)));
    let Some((step, finding)) = found.filter(|_| attempt.evidence.failure_screens.len() < MAX_KEPT) else { return };
    let started = Instant::now();
    let capture = async {
        let redactor = attempt.session.with_issued_tokens(&attempt.redactor()).await;
        let png = attempt.session.screenshot(&redactor, &[]).await.ok()?.png;
        let dom = attempt.session.dom().await.ok().map(|dom| redactor.redact(&dom));
        Some(FailureScreen { step, png, dom, outlines: outlines::of(attempt, &finding).await.unwrap_or_default() })
    };
    // It must end before the step is cut off.
    let limit = LIMIT.min(attempt.deadline.saturating_duration_since(started) / 2);
    let screen = tokio::time::timeout(limit, Box::pin(capture)).await;
    attempt.evidence.failure_screens.extend(screen.ok().flatten());
    attempt.deadline += started.elapsed();
}

/// Stores `failure.png` and `dom.html`. A screen that later actions have changed is `end.png` instead.
pub async fn store(attempt: &mut FlowAttempt<'_>, finding: &Finding) -> Result {
    let is_same = |other: Finding| (other.rule, other.step.filter(|step| *step > 0)) == (finding.rule, finding.step);
    let step = finding.step.unwrap_or(0);
    let is_past = broken_rules(attempt).any(is_same) && has_acted_since(attempt, step, attempt.result.steps.len());
    let kept = attempt.evidence.failure_screens.iter().position(|kept| is_past && kept.step == step);
    let kept = kept.map(|at| attempt.evidence.failure_screens.swap_remove(at));
    let redactor = attempt.redactor();
    let last = tokio::time::timeout(LIMIT, attempt.session.screenshot(&redactor, &[])).await;
    let of_fault = attempt.evidence.picture_of_fault.take().filter(|_| finding.rule == Rule::BrokenLayout);
    match of_fault.or_else(|| Some(last.ok()?.ok()?.png)) {
        Some(png) if is_past => attempt.store_picture(attempt.evidence_path("end.png"), &png)?,
        Some(png) => {
            attempt.store_picture(attempt.evidence_path("failure.png"), &png)?;
            outlines::illustrate(attempt, finding).await;
        }
        None => attempt.note("the last screen could not be taken"),
    }
    let mut dom = None;
    if let Some(kept) = kept {
        let path = attempt.evidence_path("failure.png");
        files::write(&path, kept.png)?;
        attempt.result.screenshot = Some(attempt.context.evidence.cite(&path));
        if let Some(blamed) = step.checked_sub(1).and_then(|at| attempt.result.steps.get_mut(at)) {
            blamed.screenshot.get_or_insert_with(|| attempt.context.evidence.cite(&path));
        }
        (attempt.result.outlines, dom) = (kept.outlines, kept.dom);
    }
    if dom.is_none() {
        dom = tokio::time::timeout(LIMIT, attempt.session.dom()).await.ok().and_then(|dom| dom.ok());
    }
    match dom {
        Some(dom) => attempt.store_file("dom.html", redactor.redact(&dom))?,
        None => attempt.note("the DOM of the failure could not be read"),
    }
    Ok(())
}
