//! A check returns once it holds, which may be before the page has answered the last input. Such a check is made
//! again when the page has settled.

use uiproof_core::expectation::Expectation;
use uiproof_core::finding::Finding;
use uiproof_core::flow::Action;
use uiproof_core::rule::Rule;
use uiproof_core::text::{mentions, normalize};
use uiproof_judge::{Outcome, alert, errors};

use super::checks::observe;
use super::waiting::retry;
use super::{Halt, Result, Walk};

/// Why a check that has held is not proof yet.
pub(super) enum Doubt {
    /// What it found was there before the input.
    Old,
    /// It found a switch in a state that the page may set back.
    Switch,
    /// It found a text that the flow typed, which showed at this clock. The app may have been yet to take it.
    Echo(u64),
}

/// A check since the last input that is to be made again.
pub(super) struct Provisional {
    index: usize,
    /// The text or the selector.
    subject: String,
    doubt: Doubt,
    url: String,
}

impl Walk<'_> {
    /// Notes that the check in hand has held for `subject`, and whether that is in `doubt`.
    pub(super) fn held(&mut self, subject: &str, doubt: Option<Doubt>) {
        // A flow that goes on to what the input has brought, or to the same thing, may tell of stages.
        let is_news = matches!(doubt, None | Some(Doubt::Echo(_)));
        self.provisional.retain(|earlier| !(is_news && matches!(earlier.doubt, Doubt::Old)));
        self.supersede(subject);
        if alert::reports_error(subject) {
            // The flow is about a failure, after which the page should take things back.
            self.provisional.clear();
        }
        let (index, subject, url) = (self.index, subject.to_owned(), self.session.url());
        let doubt = doubt.filter(|_| !self.terms.lifts(Rule::CheckUndone, index + 1));
        self.provisional.extend(doubt.map(|doubt| Provisional { index, subject, doubt, url }));
    }

    /// A later check has the last word on what it names.
    pub(super) fn supersede(&mut self, subject: &str) {
        self.provisional.retain(|earlier| !mentions(subject, &earlier.subject));
    }

    /// The doubt about a text that showed at the clock `at`.
    pub(super) fn doubt_about(&self, text: &str, at: u64, is_old: bool) -> Option<Doubt> {
        let is_typed = self.typing.texts.iter().any(|typed| normalize(typed) == normalize(text));
        if is_old { Some(Doubt::Old) } else { is_typed.then_some(Doubt::Echo(at)) }
    }

    /// Makes the provisional checks again. The page has settled.
    pub(super) async fn look_again(&mut self) -> Result {
        for check in std::mem::take(&mut self.provisional) {
            let Some(why) = self.reason_to_look(&check) else { continue };
            let mut wait = self.usual_wait();
            match retry!(self, wait, self.still_holds(&check)) {
                Err(Halt::Finding(now)) => {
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
                let write = errors::write_answered_after(activity, &self.terms, at)?;
                Some(format!("it showed before {}", self.terms.describe(write)))
            }),
        }
    }

    async fn still_holds(&self, check: &Provisional) -> Result {
        match &self.flow.steps[check.index].action {
            Action::AssertText { target, .. } => self.sight(&check.subject, target.as_ref(), false).await.map(drop),
            Action::Assert { expect, within, .. } => {
                let Ok(expectation) = Expectation::parse(&self.text(expect)) else { return Ok(()) };
                let within = within.as_ref().map(|within| self.selector(within));
                let selector = (check.subject.as_str(), within.as_deref());
                match observe(&self.session, selector, &expectation, &self.typing.texts, false).await?.0 {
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
