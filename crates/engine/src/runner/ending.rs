//! The end of a flow: the rules that need all of it, and the search for the cause of a failure.

use std::time::{Duration, Instant};

use uiproof_core::flow::{Action, EffectKind};
use uiproof_core::result::Status;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_judge::rules::activity::{self, Review};
use uiproof_judge::rules::error_alert;
use uiproof_judge::values::wording;
use uiproof_probe::{BrowserError, Patience};

use super::pictures::Asked;
use super::waiting::{SLOW_ANSWER, retry};
use super::{FlowAttempt, Result, StepError, Wait};

/// How long a request that failed on load gets to be repeated by a timer, and so to prove itself a poll.
const POLL_ROUND: Duration = Duration::from_millis(2200);
const MAX_CAUSES: usize = 4;

impl FlowAttempt<'_> {
    /// After the last step. The flow's limit does not cut this short, since that would hide late failures.
    pub(super) async fn end(&mut self) -> Result {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let bound = left.clamp(Duration::from_secs(5), SLOW_ANSWER);
        self.session.settle(Patience::Verdict, bound).await?;
        let mut wait = self.usual_wait();
        retry!(self, wait, std::future::ready(self.require_dialogs(self.index)))?;
        let next_round = Instant::now() + POLL_ROUND;
        while Instant::now() < next_round
            && self.session.activity(|activity| activity::may_be_poll(activity, &self.rules))
        {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        if self.review().findings.iter().all(|finding| matches!(finding.rule, Rule::ErrorPage | Rule::Uncertain)) {
            self.refuse_login_page(self.flow.steps.len()).await?;
            self.require_effects().await?;
            self.refuse_false_success()?;
            self.look_again().await?;
            self.final_picture().await?;
            self.trace_marks().await?;
            // After all looks at the screen, which a toast's timer or a redirect would change.
            if self.session.run_late_timers(bound).await? {
                self.refuse_false_success()?;
            }
        }
        // Asked last, so that nothing which happened while we looked is missed.
        let (uncertain, broken): (Vec<_>, Vec<_>) =
            self.review().findings.into_iter().partition(|finding| finding.rule == Rule::Uncertain);
        let first = broken
            .into_iter()
            .next()
            .or_else(|| self.error_alert())
            .or_else(|| self.undecided.take())
            .or_else(|| uncertain.into_iter().next());
        first.map_or(Ok(()), |finding| Err(finding.into()))
    }

    async fn final_picture(&mut self) -> Result {
        if self.pictured.is_some() && self.session.screen_and_revision().await.ok().map(|(_, now)| now) == self.pictured
        {
            return Ok(());
        }
        let limit = self.context.project.config.step_timeout;
        match self.inspected(Asked::Not, &[], Wait::new(limit, self.deadline.min(Instant::now() + limit))).await {
            Ok(png) => {
                let named = self.result.screenshot.take();
                self.store_picture(self.context.evidence.dir(&self.flow.id).join("end.png"), &png)?;
                // The result cites the picture that the flow asked for, if it ends with one.
                if matches!(self.step().action, Action::Screenshot { .. } | Action::LlmCheck(_)) {
                    self.result.evidence.extend(std::mem::replace(&mut self.result.screenshot, named));
                }
                Ok(())
            }
            // No step asked for this picture, so its lack changes no verdict.
            Err(StepError::Finding(finding)) if finding.rule == Rule::ScreenshotFailed => {
                self.result.notes.push(format!("there is no final picture: {}", finding.reason()));
                Ok(())
            }
            Err(failure) => Err(failure),
        }
    }

    pub(super) fn review(&self) -> Review {
        self.session.activity(|activity| activity::review(activity, &self.rules))
    }

    pub(super) fn error_alert(&self) -> Option<Finding> {
        let mut expected: Vec<_> = self
            .rules
            .effects
            .iter()
            .filter_map(|effect| if let EffectKind::Dom { text, .. } = effect { text.clone() } else { None })
            .collect();
        for step in &self.flow.steps {
            match &step.action {
                Action::AssertText { expected: text, .. } | Action::Dialog { expected: Some(text), .. } => {
                    expected.push(self.text(text))
                }
                // A question about an error is for the judge to answer.
                Action::LlmCheck(question)
                    if question.criteria.iter().any(|criterion| wording::reports_error(&self.text(criterion))) =>
                {
                    return None;
                }
                _ => {}
            }
        }
        self.session.activity(|activity| error_alert::review(activity, &self.rules, &expected))
    }

    /// The finding for an outcome, with the requests and errors behind it.
    pub(super) async fn explain(&mut self, outcome: Result) -> Option<Finding> {
        let failure = outcome.err()?;
        if let Some(exit) = self.session.app_exit().await {
            return Some(
                Finding::new(Rule::AppExited, "the app has exited")
                    .actual(exit)
                    .in_step(self.index + 1)
                    .at(&self.step().span),
            );
        }
        let finding = match failure {
            StepError::Finding(finding) => *finding,
            StepError::Browser(error) => self.diagnose(Some(error)).await.in_step(self.index + 1),
            StepError::OutOfTime => self.diagnose(None).await.in_step(self.index + 1),
        };
        let is_of_app =
            matches!(finding.rule.status(), Status::Fail | Status::Stale) || finding.rule == Rule::NeedsJudge;
        let mut finding = if is_of_app { self.deepest_cause(finding).await } else { finding };
        if let Some(step) = finding.step.and_then(|step| self.flow.steps.get(step.checked_sub(1)?)) {
            finding = finding.at(&step.span);
        }
        Some(finding)
    }

    /// A control that is missing from a page that did not load is not stale, and a dead app is not a wrong one.
    async fn deepest_cause(&self, mut finding: Finding) -> Finding {
        let Review { findings, notes } = self.review();
        let findings: Vec<_> =
            findings.into_iter().filter(|other| other.rule != Rule::Uncertain).chain(self.error_alert()).collect();
        if findings
            .iter()
            .filter_map(|other| other.actual.as_ref())
            .any(|actual| actual.contains("net::ERR_CONNECTION") || actual.contains("net::ERR_EMPTY"))
            && let Some(why) = self.context.app.why_down().await
        {
            return Finding::new(Rule::AppUnreachable, "the app no longer answers").actual(why).in_step(self.index + 1);
        }
        let is_symptom = matches!(finding.rule, Rule::TargetMissing | Rule::CheckFailed | Rule::ActionFailed);
        if is_symptom && let Err(StepError::Finding(redirect)) = self.refuse_login_page(self.index + 1).await {
            return redirect.cause(finding.reason());
        }
        let outranks = |other: &&Finding| match finding.rule {
            Rule::TargetMissing | Rule::Timeout | Rule::BlankScreen => {
                other.rule != Rule::ErrorAlert && other.rule != Rule::ConsoleError
            }
            Rule::NeedsJudge | Rule::CheckUndone => other.rule != Rule::RequestPending,
            _ => false,
        };
        if let Some(deeper) = findings.iter().find(outranks) {
            let symptom = std::mem::replace(&mut finding, deeper.clone());
            finding.causes.extend(symptom.step.map(|step| format!("at step {step}: {}", symptom.reason())));
        }
        let others = findings
            .into_iter()
            .filter(|other| other.actual != finding.actual)
            .filter_map(|other| Some((other.step?, other.actual?)));
        let refusals =
            notes.into_iter().filter(|(_, note)| !note.ends_with("(favicon)") && finding.rule != Rule::NeedsJudge);
        let after_step = |(step, text): (usize, String)| match self.result.steps.get(step.saturating_sub(1)) {
            _ if step == 0 => format!("{text} before the first step"),
            Some(result) => format!("{text} after step {step} ({})", result.title),
            None => text,
        };
        let causes: Vec<_> = others.chain(refusals).take(MAX_CAUSES).map(after_step).collect();
        finding.causes.extend(causes);
        finding
    }

    /// Finds out why the browser gave no answer: a dead browser, a frozen page, or just too little time.
    async fn diagnose(&self, error: Option<BrowserError>) -> Finding {
        let failed =
            |error: BrowserError| Finding::new(Rule::BrowserFailed, "the browser failed").actual(error.to_string());
        let is_waiting = self.session.is_navigating();
        match (error, if is_waiting { Ok(true) } else { self.session.is_responsive().await }) {
            (_, Err(BrowserError::Gone)) => Finding::new(Rule::ActionFailed, "the page closed its own tab"),
            (_, Err(error))
            | (Some(error @ (BrowserError::Crashed(_) | BrowserError::Launch(_) | BrowserError::Refused(_))), _) => {
                failed(error)
            }
            (_, Ok(false)) => Finding::new(Rule::FrozenPage, "the page is frozen")
                .actual("it runs no script any more, while the browser still answers"),
            (Some(BrowserError::Gone), _) => Finding::new(Rule::ActionFailed, "the page keeps navigating"),
            (Some(_), _) if Instant::now() < self.deadline => {
                Finding::new(Rule::Timeout, "the page took too long to answer")
            }
            _ if Instant::now() < self.deadline => {
                Finding::new(Rule::Timeout, "the page did not load within the step's timeout")
            }
            _ => self.out_of_time(),
        }
    }
}
