//! What opens beside the page: native dialogs, downloads and tabs.

use std::time::Instant;

use uiproof_core::flow::template::Template;
use uiproof_core::flow::{Action, Button, Step, Target};
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::phrase::Matching;
use uiproof_core::text::{file_name, mentions};
use uiproof_probe::{BrowserError, DialogAnswer, Patience};

use super::waiting::retry;
use super::{FlowAttempt, Result, StepError};

/// The `dialog` steps whose answers are planned, by index. The n-th of them gets the n-th planned dialog.
///
/// A dialog blocks the action that opens it, so its answer is planned ahead. The step may stand before or after
/// that action.
#[derive(Default)]
pub(super) struct Dialogs {
    planned: Vec<usize>,
}

fn missing(message: &str, actual: impl Into<String>) -> StepError {
    Finding::new(Rule::CheckFailed, message).actual(actual).into()
}

impl FlowAttempt<'_> {
    /// Plans the answers of the `dialog` steps that follow the step in hand directly.
    pub(super) async fn plan_dialogs(&mut self) -> Result {
        let steps = &self.flow.steps;
        for index in
            (self.index + 1..steps.len()).take_while(|index| matches!(steps[*index].action, Action::Dialog { .. }))
        {
            self.plan_dialog(index).await?;
        }
        Ok(())
    }

    async fn plan_dialog(&mut self, index: usize) -> Result {
        if let (Action::Dialog { accept, value, expected }, false) =
            (&self.flow.steps[index].action, self.dialogs.planned.contains(&index))
        {
            // The browser words a leave-page prompt itself, and tells nobody how.
            let is_about_leaving =
                |text: &Template| ["leav", "reload", "saved"].iter().any(|word| mentions(&self.text(text), word));
            let fits_leave_prompt = value.is_none() && expected.as_ref().is_none_or(is_about_leaving);
            let value = value.as_ref().map(|value| self.text(value));
            self.session.plan_dialog(DialogAnswer { accept: *accept, value, fits_leave_prompt }).await?;
            self.dialogs.planned.push(index);
        }
        Ok(())
    }

    pub(super) async fn dialog(&mut self) -> Result {
        self.plan_dialog(self.index).await?;
        let next = self.flow.steps[self.index..].iter().find(|step| !matches!(step.action, Action::Dialog { .. }));
        if next.is_some_and(|step| step.action.is_input() || matches!(step.action, Action::Open { .. })) {
            // That action may be the one that opens it; the end of the flow checks.
            return Ok(());
        }
        let mut wait = self.wait();
        retry!(self, wait, std::future::ready(self.require_dialogs(self.index)))
    }

    /// Before an action: gives the dialogs that the action before it may still open the time to come.
    pub(super) async fn await_late_dialogs(&self) -> Result {
        let is_dialog = |step: &&Step| matches!(step.action, Action::Dialog { .. });
        let opener = self.flow.steps[..self.index].iter().rev().find(|step| !is_dialog(step));
        if !opener.is_some_and(|step| step.action.is_input()) || self.require_dialogs(self.index).is_ok() {
            return Ok(());
        }
        // An action with `dialog` steps after it has no use for those before it.
        if self.flow.steps.get(self.index + 1).as_ref().is_some_and(is_dialog) {
            let mut wait = self.usual_wait();
            retry!(self, wait, std::future::ready(self.require_dialogs(self.index))).ok();
        }
        self.settle(Patience::Verdict).await.map(drop)
    }

    /// Whether a step has just answered a leave-page prompt with "stay".
    pub(super) fn has_declined_to_leave(&self) -> bool {
        let answered = self.session.activity(|activity| {
            let planned: Vec<_> = activity.dialogs.iter().filter(|dialog| dialog.planned).collect();
            planned.last().filter(|last| last.is_leave_prompt() && last.step == self.index + 1).map(|_| planned.len())
        });
        let step = answered.and_then(|count| self.dialogs.planned.get(count - 1));
        step.is_some_and(|index| matches!(self.flow.steps[*index].action, Action::Dialog { accept: false, .. }))
    }

    /// Fails unless each `dialog` step up to `last` has had its dialog.
    pub(super) fn require_dialogs(&self, last: usize) -> Result {
        let seen: Vec<_> = self
            .session
            .activity(|activity| activity.dialogs.iter().filter(|dialog| dialog.planned).cloned().collect());
        for (nth, index) in self.dialogs.planned.iter().enumerate().filter(|(_, index)| **index <= last) {
            let step = &self.flow.steps[*index];
            let expected = if let Action::Dialog { expected: Some(expected), .. } = &step.action {
                self.text(expected)
            } else {
                String::new()
            };
            let failure = match seen.get(nth) {
                Some(dialog) if dialog.is_leave_prompt() || step.matching.finds(&dialog.message, &expected) => continue,
                Some(dialog) => Finding::new(Rule::CheckFailed, "the dialog says something else")
                    .expected(expected)
                    .actual(&dialog.message)
                    .into(),
                None => missing("no dialog opened", "the page called none of alert, confirm and prompt"),
            };
            return Err(failure.located(index + 1, &step.span));
        }
        Ok(())
    }

    pub(super) async fn download(
        &mut self,
        target: Option<&Target>,
        filename: Option<&Template>,
        contains: Option<&Template>,
    ) -> Result {
        if let Some(target) = target {
            while self.session.take_download().is_some() {}
            self.click(target, Button::Left, 1).await?;
        }
        let mut wait = self.wait();
        let download = retry!(
            self,
            wait,
            std::future::ready(
                self.session.take_download().ok_or_else(|| missing("nothing was downloaded", "no download began"))
            )
        )?;
        let left = self.deadline.saturating_duration_since(Instant::now());
        let bytes = match self.session.read_download(&download, left).await {
            Err(BrowserError::Refused(why)) => return Err(missing("the download failed", why)),
            read => read?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let name = file_name(&format!("download-{}", self.context.secrets.redact(&download.name)));
        if !uiproof_probe::holds_secret(&bytes, &self.context.secrets.redactor()) {
            self.store_file(&name, &bytes)?;
        } else {
            self.result
                .notes
                .push(format!("the download of step {} holds a secret, so it is not kept", self.index + 1));
        }
        let parts = [
            (filename, download.name.as_str(), "name", Matching::Substring),
            (contains, &text, "content", self.step().matching),
        ];
        for (wanted, actual, what, matching) in parts {
            // In a table, a comma between digits parts two numbers.
            let has = |part: &str| {
                matching.finds(actual, part) || matching.finds(&actual.replace(',', " , "), &part.replace(',', " , "))
            };
            if let Some(wanted) = wanted.filter(|wanted| !has(&self.text(wanted))) {
                let finding = Finding::new(Rule::CheckFailed, format!("the download has another {what}"));
                return Err(finding.expected(self.text(wanted)).actual(actual).at(wanted.span()).into());
            }
        }
        if bytes.is_empty() { Err(missing("the download is empty", download.name)) } else { Ok(()) }
    }

    pub(super) async fn tab(&mut self, to: Option<&Template>, close: bool) -> Result {
        self.settle(if close { Patience::Verdict } else { Patience::Action }).await?;
        self.look_back().await?;
        self.pictured = None;
        if close {
            if self.session.tabs().0.len() < 2 {
                return Err(missing("there is no other tab to go on in", "one tab is open"));
            }
            self.session.close_tab().await?;
        }
        let (wanted, mut wait) =
            (to.map_or_else(|| if close { "last" } else { "new" }.to_owned(), |to| self.text(to)), self.wait());
        let pick = || {
            let (urls, current) = self.session.tabs();
            let index = match (wanted.as_str(), wanted.parse::<usize>()) {
                ("new", _) => urls.len().checked_sub(1).filter(|last| *last > current),
                ("last", _) => urls.len().checked_sub(1),
                ("first" | "main", _) => Some(0),
                (_, Ok(number)) => number.checked_sub(1).filter(|index| *index < urls.len()),
                (part, _) => urls.iter().rposition(|url| url.contains(part)),
            };
            std::future::ready(index.ok_or_else(|| {
                missing(&format!("there is no tab \"{wanted}\""), format!("the open tabs are {}", urls.join(", ")))
            }))
        };
        let index = retry!(self, wait, pick())?;
        self.session.switch_tab(index).await?;
        self.settle(Patience::Action).await.map(drop)
    }
}
