//! `dialog`. A dialog blocks the action that opens it, so its answer is planned ahead. The step may stand before or
//! after that action.

use uiproof_judge::checks::dialog::{self, Planned};
use uiproof_probe::DialogAnswer;

use crate::runner::prelude::*;

fn is_dialog(step: &&Step) -> bool {
    step.action.kind() == ActionKind::Answer
}

pub async fn run(attempt: &mut FlowAttempt<'_>) -> Result {
    plan(attempt, attempt.index).await?;
    let next = attempt.flow.steps[attempt.index..].iter().find(|step| !is_dialog(step));
    if next.is_some_and(|step| step.action.is_input_or_open()) {
        // That action may be the one that opens it; the end of the flow checks.
        return Ok(());
    }
    require(attempt, attempt.wait()).await
}

/// Plans the answers of the `dialog` steps that follow the step in hand directly.
pub async fn plan_next(attempt: &mut FlowAttempt<'_>) -> Result {
    for later in 1..=attempt.flow.steps[attempt.index + 1..].iter().take_while(is_dialog).count() {
        plan(attempt, attempt.index + later).await?;
    }
    Ok(())
}

async fn plan(attempt: &mut FlowAttempt<'_>, index: usize) -> Result {
    let step = &attempt.flow.steps[index];
    if let Action::Dialog { accept, value, expected } = &step.action
        && attempt.pending.dialogs.iter().all(|planned| planned.step != index + 1)
    {
        let [value, expected] = [value, expected].map(|text| text.as_ref().map(|text| attempt.text(text)));
        let planned = Planned { step: index + 1, accept: *accept, expected, matching: step.matching };
        let fits_leave_prompt = value.is_none() && planned.may_be_about_leaving();
        attempt.session.plan_dialog(DialogAnswer { accept: *accept, value, fits_leave_prompt }).await?;
        attempt.pending.dialogs.push(planned);
    }
    Ok(())
}

/// Before an action: gives the dialogs that the action before it may still open the time to come.
pub async fn await_late(attempt: &FlowAttempt<'_>) -> Result {
    let opener = attempt.flow.steps[..attempt.index].iter().rfind(|step| !is_dialog(step));
    if !opener.is_some_and(|step| step.action.is_input()) || check(attempt).is_ok() {
        return Ok(());
    }
    // An action with `dialog` steps after it has no use for those before it.
    if attempt.flow.steps.get(attempt.index + 1).as_ref().is_some_and(is_dialog) {
        require(attempt, attempt.usual_wait()).await.ok();
    }
    attempt.settle(Patience::Verdict).await.map(drop)
}

pub fn has_declined_to_leave(attempt: &FlowAttempt<'_>) -> bool {
    attempt
        .session
        .activity(|activity| dialog::has_declined_to_leave(&attempt.pending.dialogs, attempt.number(), activity))
}

/// Waits until each `dialog` step so far has had its dialog.
pub async fn require(attempt: &FlowAttempt<'_>, mut wait: Wait) -> Result {
    retry!(attempt, wait, std::future::ready(check(attempt)))
}

fn check(attempt: &FlowAttempt<'_>) -> Result {
    let checked =
        attempt.session.activity(|activity| dialog::check(&attempt.pending.dialogs, attempt.number(), activity));
    checked.map_err(|finding| attempt.at_its_step(*finding).into())
}
