//! The Playwright trace of a walk. It is evidence only: one that cannot be had changes no verdict.

use uiproof_core::redact::trace::{Failure, TraceMode};
use uiproof_core::result::finding::Finding;

use super::{FlowAttempt, StepError};

impl FlowAttempt<'_> {
    pub(super) async fn start_trace(&mut self) {
        if self.context.traces != TraceMode::Off {
            match self.session.record_trace(&self.flow.id).await {
                Ok(recording) => self.recording = Some(recording),
                Err(error) => self.result.notes.push(format!("there is no trace: {error}")),
            }
        }
    }

    pub(super) async fn begin_traced_step(&self, title: &str) {
        if let Some(recording) = &self.recording {
            recording.begin_step(title, &self.step().span.location()).await;
        }
    }

    pub(super) async fn end_traced_step(&self) {
        if let Some(recording) = &self.recording {
            recording.end_step(&self.session).await;
        }
    }

    /// Ends the trace, and stores it if the mode asks for that.
    pub(super) async fn keep_trace(&mut self, finding: Option<&Finding>) {
        let Some(recording) = self.recording.take() else { return };
        if finding.is_none() && self.context.traces == TraceMode::OnFailure {
            return recording.discard().await;
        }
        let redactor = self.redactor();
        // Not cut short here, since the trace may teach of secrets in it that are not known yet.
        let failure = finding.map(|finding| Failure { step: finding.step, message: finding.reason() });
        let gap = match recording.archive(redactor, failure).await {
            Ok(archive) => match self.store_file("trace.zip", archive.zip) {
                Err(StepError::Finding(gap)) => Some(format!("there is no trace: {}", gap.reason())),
                _ => archive.is_cut.then(|| "the trace's snapshots end at a page that is nested too deeply".to_owned()),
            },
            Err(error) => Some(format!("there is no trace: {error}")),
        };
        self.result.notes.extend(gap);
    }
}
