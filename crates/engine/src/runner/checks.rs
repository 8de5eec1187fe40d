//! The steps that check the page.

use uiproof_core::flow::expectation::Expectation;
use uiproof_core::flow::template::Template;
use uiproof_core::flow::{Action, Target};
use uiproof_core::observation::{Candidate, Flash, Purpose};
use uiproof_core::project::desktop::ValueExpectation;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::duration::display;
use uiproof_core::text::normalize;
use uiproof_core::text::phrase::Matching;
use uiproof_core::text::quoting::Dialect;
use uiproof_judge::Outcome;
use uiproof_judge::checks::{address, element};
use uiproof_judge::rules::write_refused::{self, Sighting, SightingKind};
use uiproof_probe::{BrowserError, Look, Patience, Session, TextScope};

use super::recheck::Doubt;
use super::waiting::retry;
use super::{FlowAttempt, Result, StepError};

/// One look at whether `selector` meets `expectation`, and at whether all that shows of it is older than the last input.
///
/// An absence needs an anchor: it does not count on a page that is blank. While `is_patient`, it does not count on
/// one that still shows a loading indicator either.
pub(crate) async fn observe(
    session: &Session,
    (selector, within): (&str, Option<&str>),
    expectation: &Expectation,
    (typed, matching): (&[String], Matching),
    is_patient: bool,
) -> Result<(Outcome, bool), BrowserError> {
    let screen = if expectation.is_negative() { Some(session.screen().await?) } else { None };
    let look =
        Look { text: element::needs_text(expectation), exhaustive: expectation.needs_settled_page(), typed, matching };
    let matches = session.matches(selector, within, look).await?;
    let outcome = element::judge(expectation, &matches, matching);
    let is_old = matches.elements.iter().all(|element| element.old || !element.shows());
    let outcome = match screen.filter(|_| outcome.holds()) {
        Some(screen) if !screen.has_content => {
            Outcome::Missing("the page shows nothing yet, so absence proves nothing".to_owned())
        }
        Some(screen) if is_patient && !screen.spinners.is_empty() => {
            Outcome::Unobserved(format!("the page is still loading: {}", screen.spinners[0]))
        }
        _ => outcome,
    };
    Ok((outcome, is_old))
}

/// The finding for a check that does not hold.
pub(super) fn unless_held(outcome: Outcome, rule: Rule, message: &str, expected: String) -> Result {
    let (rule, message) = match outcome {
        Outcome::Held(_) => return Ok(()),
        Outcome::Unobserved(_) => (Rule::Uncertain, "the evidence decides nothing"),
        _ => (rule, message),
    };
    Err(Finding::new(rule, message).expected(expected).actual(outcome.seen()).into())
}

impl FlowAttempt<'_> {
    /// Notes that a positive check of the page's content has held.
    pub(super) fn confirm(&mut self) {
        self.rules.confirmations.push(self.clock());
    }

    /// Notes that the check in hand has found something new, which showed at the clock `at`.
    fn note_sighting(&mut self, kind: SightingKind, subject: &str, at: u64) {
        let input = self.flow.steps[..self.index].iter().map(|step| &step.action).rfind(|action| action.is_input());
        let is_entered = match (input, &self.step().action) {
            (Some(Action::Check { checked, .. }), Action::Assert { expect, .. }) => {
                self.text(expect) == if *checked { "checked" } else { "unchecked" }
            }
            _ => self.has_typed(subject),
        };
        self.rules.sightings.push(Sighting { step: self.index + 1, subject: subject.to_owned(), at, is_entered, kind });
    }

    pub(super) async fn assert_url(&mut self, expected: &Template) -> Result {
        // The address before the last action has taken effect would prove nothing about it.
        self.settle(Patience::Action).await?;
        let (expected, mut wait) = (self.text(expected), self.wait());
        let holds = async || {
            let url = self.session.url();
            let outcome = if address::matches(&expected, &url, &self.rules.base_url) {
                Outcome::Held(url)
            } else {
                Outcome::Wrong(url)
            };
            unless_held(outcome, Rule::CheckFailed, "the address is another", expected.clone())
        };
        retry!(self, wait, holds())?;
        if !address::matches(&expected, &self.visit.asked, &self.rules.base_url) {
            self.note_sighting(SightingKind::State, &expected, self.clock());
        }
        Ok(())
    }

    pub(super) async fn assert_text(&mut self, expected: &Template, target: Option<&Target>) -> Result {
        let (text, mut wait) = (self.text(expected), self.wait());
        if normalize(&text).is_empty() {
            return Err(
                Finding::new(Rule::InvalidFlow, "the expected text is empty, which every page would satisfy").into()
            );
        }
        match retry!(self, wait, self.sight(&text, target, self.step().matching, true)) {
            Ok((shown_at, is_old)) => {
                self.confirm();
                self.held(&text, Some(self.doubt_about(&text, shown_at, is_old)));
                if !is_old {
                    self.note_sighting(SightingKind::Content, &text, shown_at);
                }
                Ok(())
            }
            Err(StepError::Finding(finding)) if finding.rule == Rule::CheckFailed => {
                let actual = match finding.actual.clone() {
                    Some(obstacle) => obstacle,
                    None => self.what_shows(target).await,
                };
                Err(finding
                    .expected(format!("visible text \"{text}\" within {}", display(wait.limit)))
                    .actual(actual)
                    .into())
            }
            Err(other) => Err(other),
        }
    }

    /// One look for a text. Gives the activity's clock at which it showed, and whether it is older than the last input.
    pub(super) async fn sight(
        &self,
        text: &str,
        target: Option<&Target>,
        matching: Matching,
        counts_flashes: bool,
    ) -> Result<(u64, bool)> {
        let flashed_at = || {
            let since_action = |flash: &&Flash| flash.at > self.action_clock && flash.says(text, matching);
            self.session
                .activity(|activity| activity.flashes.iter().find(since_action).map(|flash| flash.at))
                .filter(|_| counts_flashes)
        };
        if let Some(at) = flashed_at().filter(|_| target.is_none()) {
            return Ok((at, false));
        }
        let element = self.scope_element(target).await?;
        let look = Look { typed: &self.typing.texts, matching, ..Look::default() };
        let seen =
            self.session.find_text(text, element.as_ref().map_or(TextScope::Page, TextScope::Element), look).await?;
        if seen.visible > 0 || seen.flashed && counts_flashes {
            return Ok((flashed_at().unwrap_or_else(|| self.clock()), seen.old && !seen.flashed));
        }
        let finding = Finding::new(Rule::CheckFailed, "expected text is not visible");
        Err(match seen.obstacle {
            Some(obstacle) => finding.actual(format!("the page has the text, but {obstacle}")).into(),
            None => finding.into(),
        })
    }

    async fn scope_element(&self, target: Option<&Target>) -> Result<Option<Candidate>> {
        match target {
            Some(target) => self.locate(target, Purpose::Read).await.map(Some),
            None => Ok(None),
        }
    }

    /// What stands where the text should: the target's text, what the last action brought up, or the page's text.
    async fn what_shows(&self, target: Option<&Target>) -> String {
        let element = self.scope_element(target).await.unwrap_or_default();
        let latest = self.session.activity(|activity| {
            activity.flashes.last().filter(|flash| flash.at > self.action_clock).map(|flash| flash.text.clone())
        });
        let follows_input = self.flow.steps[..self.index]
            .iter()
            .rfind(|step| step.action.is_input() || matches!(step.action, Action::Open { .. }))
            .is_some_and(|step| step.action.is_input());
        match (&element, latest.filter(|_| follows_input)) {
            (None, Some(latest)) => format!("the last action brought up \"{latest}\""),
            _ => {
                let text = self.session.text_of(element.as_ref()).await.unwrap_or_default();
                format!("{} shows \"{text}\"", element.as_ref().map_or("the page", |element| &element.description))
            }
        }
    }

    /// Fails if a write since the latest `open` was refused while the page said that it had worked.
    pub(super) fn refuse_false_success(&self) -> Result {
        let finding = self.session.activity(|activity| write_refused::review(activity, &self.rules, self.visit.began));
        let Some(finding) = finding else { return Ok(()) };
        let step = &self.flow.steps[finding.step.unwrap_or(1).saturating_sub(1)];
        Err(finding.at(&step.span).into())
    }

    pub(super) async fn assert(&mut self, selector: &Template, expect: &Template, within: Option<&Template>) -> Result {
        let expectation = Expectation::parse(&self.text(expect));
        let expectation = expectation.map_err(|help| {
            Finding::new(Rule::InvalidFlow, format!("unknown expectation; {help}")).at(expect.span())
        })?;
        let (selector, within) = (self.selector(selector), within.map(|within| self.selector(within)));
        let mut wait = self.wait();
        let outcome = loop {
            // Settled anew each time: a spinner that goes may bring on the requests for what is said to be absent.
            if expectation.needs_settled_page() {
                self.settle(Patience::Absence).await?;
            }
            let seen = observe(
                &self.session,
                (&selector, within.as_deref()),
                &expectation,
                (&self.typing.texts, self.step().matching),
                !wait.left().is_zero(),
            )
            .await;
            let expected = format!("{selector} {expectation} within {}", display(wait.limit));
            let is_last_try = wait.left().is_zero();
            match seen.map_err(StepError::from).and_then(|(outcome, is_old)| {
                unless_held(outcome, Rule::CheckFailed, "the check does not hold", expected).map(|()| is_old)
            }) {
                Ok(is_old) => break Ok(is_old),
                Err(failure) => match wait.again(&self.session, failure).await {
                    Err(StepError::Finding(finding)) if finding.rule == Rule::Uncertain && !is_last_try => {}
                    Err(failure) => break Err(failure),
                    Ok(()) => {}
                },
            }
        };
        let is_old = outcome?;
        if !expectation.is_negative() {
            self.confirm();
        }
        let sighting = match &expectation {
            Expectation::TextContains(text) | Expectation::TextEquals(text) if !is_old => {
                Some((SightingKind::Content, text))
            }
            Expectation::Visible if !is_old => Some((SightingKind::Content, &selector)),
            Expectation::Checked | Expectation::Unchecked => Some((SightingKind::Content, &selector)),
            Expectation::Count(1..) => Some((SightingKind::State, &selector)),
            Expectation::Absent | Expectation::Hidden | Expectation::Count(0) => {
                Some((SightingKind::Absence, &selector))
            }
            _ => None,
        };
        if let Some((kind, subject)) = sighting {
            self.note_sighting(kind, subject, self.clock());
        }
        match expectation {
            Expectation::Checked | Expectation::Unchecked => self.held(&selector, Some(Doubt::Switch)),
            Expectation::Visible | Expectation::TextContains(_) | Expectation::TextEquals(_) => {
                self.held(&selector, is_old.then_some(Doubt::Old));
            }
            _ => self.supersede(&selector),
        }
        Ok(())
    }

    /// A script may write, so it runs once even when its value is checked.
    pub(super) async fn eval(&mut self, js: &Template, expected: Option<&Template>) -> Result {
        self.may_have_written = true;
        let value = match self
            .session
            .evaluate(&js.render_as(Dialect::Script, self.bindings()), self.wait().limit)
            .await
        {
            Err(BrowserError::Refused(thrown)) => {
                return Err(Finding::new(Rule::CheckFailed, "the script threw").actual(thrown).at(js.span()).into());
            }
            Err(BrowserError::Gone) if expected.is_none() => return Ok(()),
            value => value?,
        };
        let Some(expected) = expected else { return Ok(()) };
        let wanted = self.text(expected);
        if ValueExpectation::Equals(wanted.clone()).holds(&value) {
            self.confirm();
            return Ok(());
        }
        Err(Finding::new(Rule::CheckFailed, "the script gave another value")
            .expected(wanted)
            .actual(value.to_string())
            .at(expected.span())
            .into())
    }
}
