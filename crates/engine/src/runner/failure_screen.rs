//! The screen of the step that failed. An error or a failed request is reported when the flow ends, which may be
//! several pages later.

use std::time::{Duration, Instant};

use uiproof_core::flow::Action;
use uiproof_core::result::Exit;
use uiproof_core::result::detail::Outline;
use uiproof_core::result::finding::Finding;

use super::{FlowAttempt, Result};
use crate::files;

/// A capture gets this long. The verdict stands without it.
const LIMIT: Duration = Duration::from_secs(8);
/// A flow ends with one finding, and that is seldom a later one.
const MAX_KEPT: usize = 3;

/// The page after a step that has broken a rule, before the next action.
pub(super) struct FailureScreen {
    step: usize,
    png: Vec<u8>,
    dom: Option<String>,
    outlines: Vec<Outline>,
}

impl FlowAttempt<'_> {
    /// The rules that the requests, the console and the alerts have broken so far.
    fn broken_rules(&self) -> impl Iterator<Item = Finding> + use<> {
        let findings = self.review().findings.into_iter().chain(self.error_alert());
        findings.filter(|finding| finding.rule.exit() == Exit::Finding)
    }

    /// Whether an action comes after `step`, from 1, among the first `steps` steps.
    fn has_acted_since(&self, step: usize, steps: usize) -> bool {
        let later = self.flow.steps.get(step..steps).unwrap_or_default();
        later.iter().any(|it| it.action.is_input() || matches!(it.action, Action::Open { .. } | Action::Reload))
    }

    /// Before an action: keeps the screen if the last action has broken a rule. A sound flow takes no picture.
    pub(super) async fn keep_failure_screen(&mut self) {
        let is_new = |step: usize| {
            step <= self.index
                && !self.has_acted_since(step, self.index)
                && self.failure_screens.iter().all(|kept| kept.step != step)
        };
        let found = self.broken_rules().find_map(|finding| Some((finding.step.filter(|it| is_new(*it))?, finding)));
        let Some((step, finding)) = found.filter(|_| self.failure_screens.len() < MAX_KEPT) else { return };
        let started = Instant::now();
        let capture = async {
            let redactor = self.session.with_issued_tokens(&self.redactor()).await;
            let png = self.session.screenshot(&redactor, &[]).await.ok()?.png;
            let dom = self.session.dom().await.ok().map(|dom| redactor.redact(&dom));
            Some(FailureScreen { step, png, dom, outlines: self.outlines(&finding).await.unwrap_or_default() })
        };
        // It must end before the step is cut off.
        let limit = LIMIT.min(self.deadline.saturating_duration_since(started) / 2);
        let screen = tokio::time::timeout(limit, Box::pin(capture)).await;
        self.failure_screens.extend(screen.ok().flatten());
        self.deadline += started.elapsed();
    }

    /// Stores `failure.png` and `dom.html`. A screen that later actions have changed is `end.png` instead.
    pub(super) async fn store_failure_screen(&mut self, finding: &Finding) -> Result {
        let is_same =
            |other: Finding| (other.rule, other.step.filter(|step| *step > 0)) == (finding.rule, finding.step);
        let step = finding.step.unwrap_or(0);
        let is_past = self.broken_rules().any(is_same) && self.has_acted_since(step, self.result.steps.len());
        let kept = self.failure_screens.iter().position(|kept| is_past && kept.step == step);
        let kept = kept.map(|at| self.failure_screens.swap_remove(at));
        let (dir, redactor) = (self.context.evidence.dir(&self.flow.id), self.redactor());
        match tokio::time::timeout(LIMIT, self.session.screenshot(&redactor, &[])).await {
            Ok(Ok(shot)) if is_past => self.store_picture(dir.join("end.png"), &shot.png)?,
            Ok(Ok(shot)) => {
                self.store_picture(dir.join("failure.png"), &shot.png)?;
                self.illustrate(finding).await;
            }
            _ => self.result.notes.push("the last screen could not be taken".to_owned()),
        }
        let mut dom = None;
        if let Some(kept) = kept {
            let path = dir.join("failure.png");
            files::write(&path, kept.png)?;
            self.result.screenshot = Some(self.context.evidence.cite(&path));
            if let Some(blamed) = step.checked_sub(1).and_then(|at| self.result.steps.get_mut(at)) {
                blamed.screenshot.get_or_insert_with(|| self.context.evidence.cite(&path));
            }
            (self.result.outlines, dom) = (kept.outlines, kept.dom);
        }
        if dom.is_none() {
            dom = tokio::time::timeout(LIMIT, self.session.dom()).await.ok().and_then(|dom| dom.ok());
        }
        match dom {
            Some(dom) => self.store_file("dom.html", redactor.redact(&dom))?,
            None => self.result.notes.push("the DOM of the failure could not be read".to_owned()),
        }
        Ok(())
    }
}
