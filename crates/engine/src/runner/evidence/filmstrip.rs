//! A picture after each step, and slow motion.

use crate::files;
use crate::runner::prelude::*;

const LIMIT: Duration = Duration::from_secs(3);

/// For a filmstrip, takes a picture of what the first `steps` steps have led to. The flow's limit stands still.
pub async fn keep_frame(attempt: &mut FlowAttempt<'_>, steps: usize) {
    let is_wanted =
        |at: &usize| attempt.context.engine.viewing.filmstrip && attempt.result.steps[*at].screenshot.is_none();
    let Some(at) = steps.checked_sub(1).filter(is_wanted) else { return };
    let (started, redactor) = (Instant::now(), attempt.context.secrets.redactor());
    let path = attempt.evidence_path(&format!("frame-{steps}.png"));
    if let Ok(Ok(shot)) = tokio::time::timeout(LIMIT, attempt.session.screenshot(&redactor, &[])).await
        && files::write(&path, shot.png).is_ok()
    {
        attempt.result.steps[at].screenshot = Some(attempt.context.evidence.cite(&path));
    }
    attempt.deadline += started.elapsed();
}

/// Before a step: the frame of the check before it, and the pause of slow motion.
pub async fn before_step(attempt: &mut FlowAttempt<'_>, index: usize) {
    let flow = attempt.flow;
    let acts = |at: usize| flow.steps[at].action.is_input_or_open();
    // What an action has led to is known only once the page has settled, or a check has held.
    if index > 0 && !acts(index - 1) {
        keep_frame(attempt, index).await;
    }
    // A check does not pause, so that it sees what it would see at full speed.
    let pause = attempt.context.engine.viewing.slow_motion;
    if index > 0 && acts(index) && !pause.is_zero() {
        tokio::time::sleep(pause).await;
        attempt.deadline += pause;
    }
}
