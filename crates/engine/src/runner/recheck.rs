//! A check returns once it holds, which may be before the page has answered the last input. Such a check is made
//! again when the page has settled.

use uiproof_core::flow::Action;
use uiproof_core::flow::expectation::Expectation;
use uiproof_core::observation::Activity;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::{mentions, normalize};
use uiproof_judge::Outcome;
use uiproof_judge::checks::address;
use uiproof_judge::rules::{activity, write_refused};
use uiproof_judge::values::wording;

use super::checks::observe;
use super::waiting::retry;
use super::{FlowAttempt, Result, StepError};

/// Why a check that has held is not proof yet.
pub(super) enum Doubt {
    /// What it found was there before the input.
    Old,
    /// It found a switch in a state that the page may set back.
    Switch,
    /// It found a text that the flow typed, which showed at this clock. The app may have been yet to take it.
    Echo(u64),
    /// It found a text that the input at this clock brought up. The answer to a write may take it away.
    New(u64),
}

/// A check since the last input that is to be made again.
pub(super) struct Provisional {
    index: usize,
    /// The text or the selector.
    subject: String,
    doubt: Doubt,
    url: String,
}

impl FlowAttempt<'_> {
    /// Notes that the check in hand has held for `subject`, and whether that is in `doubt`.
    pub(super) fn held(&mut self, subject: &str, doubt: Option<Doubt>) {
        // A flow that goes on to what the input has brought, or to the same thing, may tell of stages.
        let is_news = matches!(doubt, None | Some(Doubt::Echo(_) | Doubt::New(_)));
        self.provisional.retain(|earlier| !(is_news && matches!(earlier.doubt, Doubt::Old | Doubt::New(_))));
        self.supersede(subject);
        if wording::reports_error(subject) {
            // The flow is about a failure, after which the page should take things back.
            self.provisional.clear();
        }
        let (index, subject, url) = (self.index, subject.to_owned(), self.session.url());
        let doubt = doubt.filter(|_| !self.rules.lifts(Rule::CheckUndone, index + 1));
        self.provisional.extend(doubt.map(|doubt| Provisional { index, subject, doubt, url }));
    }

    /// A later check has the last word on what it names.
    pub(super) fn supersede(&mut self, subject: &str) {
        self.provisional.retain(|earlier| !mentions(subject, &earlier.subject));
    }

    /// The flow lets time pass, in which the page may move on. An answer must still not take a text back.
    pub(super) fn let_time_pass(&mut self) {
        self.provisional.retain(|check| matches!(check.doubt, Doubt::New(_)));
    }

    pub(super) fn has_typed(&self, text: &str) -> bool {
        self.typing.texts.iter().any(|typed| normalize(typed) == normalize(text))
    }

    /// The doubt about a text that showed at the clock `at`.
    pub(super) fn doubt_about(&self, text: &str, at: u64, is_old: bool) -> Doubt {
        match is_old {
            true => Doubt::Old,
            false if self.has_typed(text) => Doubt::Echo(at),
            false => Doubt::New(self.action_clock),
        }
    }

    /// Makes the provisional checks again. The page has settled.
    pub(super) async fn look_again(&mut self) -> Result {
        for check in std::mem::take(&mut self.provisional) {
            let Some(why) = self.reason_to_look(&check) else { continue };
            let mut wait = self.usual_wait();
            match retry!(self, wait, self.still_holds(&check)) {
                Err(StepError::Finding(now)) => {
                    let finding = Finding::new(Rule::CheckUndone, "the check held only until the page had settled");
                    let finding = finding.expected(format!("\"{}\" stays true", check.subject)).cause(why);
                    let finding = finding.actual(now.actual.unwrap_or_else(|| "it is gone".to_owned()));
                    return Err(finding.in_step(check.index + 1).at(&self.flow.steps[check.index].span).into());
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn reason_to_look(&self, check: &Provisional) -> Option<String> {
        match check.doubt {
            Doubt::Old => Some("what it found was on the page before the last action".to_owned()),
            _ if check.url != self.session.url() => None,
            Doubt::Switch => Some("the page set it back".to_owned()),
            Doubt::Echo(at) => self.session.activity(|activity| {
                let write = activity::write_answered_after(activity, &self.rules, at);
                let early = write.map(|write| format!("it showed before {}", self.rules.describe(write)));
                early.or_else(|| self.why_withdrawn(activity, check, at.saturating_sub(1)))
            }),
            Doubt::New(since) => self.session.activity(|activity| self.why_withdrawn(activity, check, since)),
        }
    }

    fn why_withdrawn(&self, activity: &Activity, check: &Provisional, since: u64) -> Option<String> {
        let gone = write_refused::withdrawal(activity, &check.subject, since)?;
        let request = address::origin(&self.rules.base_url).map(|origin| gone.request.replacen(&origin, "", 1));
        Some(format!("the answer to {} took it away", request?))
    }

    async fn still_holds(&self, check: &Provisional) -> Result {
        let step = &self.flow.steps[check.index];
        match &step.action {
            Action::AssertText { target, .. } => {
                self.sight(&check.subject, target.as_ref(), step.matching, false).await.map(drop)
            }
            Action::Assert { expect, within, .. } => {
                let Ok(expectation) = Expectation::parse(&self.text(expect)) else { return Ok(()) };
                let within = within.as_ref().map(|within| self.selector(within));
                let selector = (check.subject.as_str(), within.as_deref());
                match observe(&self.session, selector, &expectation, (&self.typing.texts, step.matching), false)
                    .await?
                    .0
                {
                    // A row that is ticked off may leave its list.
                    Outcome::Missing(_) if matches!(check.doubt, Doubt::Switch) => Ok(()),
                    Outcome::Missing(seen) | Outcome::Wrong(seen) => {
                        Err(Finding::new(Rule::CheckFailed, "").actual(seen).into())
                    }
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}
