//! The Playwright trace of an attempt.

use uiproof_core::redact::trace::{Failure, TraceMode};

use crate::runner::prelude::*;

pub async fn start(attempt: &mut FlowAttempt<'_>) {
    if attempt.context.traces != TraceMode::Off {
        match attempt.session.record_trace(&attempt.flow.id).await {
            Ok(recording) => attempt.evidence.recording = Some(recording),
            Err(error) => attempt.note(format!("there is no trace: {error}")),
        }
    }
}

/// Ends the trace, and stores it if the mode asks for that.
pub async fn keep(attempt: &mut FlowAttempt<'_>, finding: Option<&Finding>) {
    let Some(recording) = attempt.evidence.recording.take() else { return };
    if finding.is_none() && attempt.context.traces == TraceMode::OnFailure {
        return recording.discard().await;
    }
    let redactor = attempt.redactor();
    // Not cut short here, since the trace may teach of secrets in it that are not known yet.
    let failure = finding.map(|finding| Failure { step: finding.step, message: finding.reason() });
    let gap = match recording.archive(redactor, failure).await {
        Ok(archive) => match attempt.store_file("trace.zip", archive.zip) {
            Err(StepError::Finding(gap)) => Some(format!("there is no trace: {}", gap.reason())),
            _ => archive.is_cut.then(|| "the trace's snapshots end at a page that is nested too deeply".to_owned()),
        },
        Err(error) => Some(format!("there is no trace: {error}")),
    };
    attempt.result.notes.extend(gap);
}
