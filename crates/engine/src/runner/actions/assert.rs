//! `assert`.

use uiproof_core::flow::expectation::Expectation;
use uiproof_core::text::duration::display;
use uiproof_judge::Outcome;
use uiproof_judge::checks::element;
use uiproof_judge::rules::write_refused::SightingKind;
use uiproof_probe::{BrowserError, Look, Session};

use crate::runner::attempt::recheck;
use crate::runner::prelude::*;

pub async fn run(
    attempt: &mut FlowAttempt<'_>,
    selector: &Template,
    expect: &Template,
    within: Option<&Template>,
) -> Result {
    let (expectation, mut wait) = (expectation(attempt, expect)?, attempt.wait());
    let (selector, within) = (attempt.selector(selector), within.map(|within| attempt.selector(within)));
    let expected = format!("{selector} {expectation} within {}", display(wait.limit));
    let is_old = loop {
        // Settled anew each time: a spinner that goes may bring on the requests for what is said to be absent.
        if expectation.needs_settled_page() {
            attempt.settle(Patience::Absence).await?;
        }
        let (texts, is_patient) = ((&attempt.visit.typing.texts[..], attempt.step().matching), !wait.left().is_zero());
        let failure =
            match observe(&attempt.session, (&selector, within.as_deref()), &expectation, texts, is_patient).await {
                Ok((outcome, is_old)) => match element::check(&outcome, expected.clone()) {
                    Ok(()) => break is_old,
                    Err(finding) => finding.into(),
                },
                Err(error) => error.into(),
            };
        match wait.again(attempt, failure).await {
            // A last look follows, which no longer waits for the page to finish loading.
            Err(StepError::Finding(finding)) if finding.rule == Rule::Uncertain && is_patient => {}
            other => other?,
        }
    };
    if !expectation.is_negative() {
        attempt.confirm();
    }
    if let Some((kind, subject)) = SightingKind::of(&expectation, &selector, is_old) {
        recheck::note_sighting(attempt, kind, subject, attempt.clock());
    }
    let (step, url) = (attempt.number(), attempt.session.url());
    attempt.pending.rechecks.met(step, &selector, &expectation, is_old, url, &attempt.rules);
    Ok(())
}

pub fn expectation(attempt: &FlowAttempt<'_>, expect: &Template) -> Result<Expectation> {
    Expectation::parse(&attempt.text(expect)).map_err(|help| {
        Finding::new(Rule::InvalidFlow, format!("unknown expectation; {help}")).at(expect.span()).into()
    })
}

/// One look at whether `selector` meets `expectation`, and at whether all that shows of it is older than the last input.
///
/// While `is_patient`, an absence does not count on a page that is still loading.
pub(crate) async fn observe(
    session: &Session,
    (selector, within): (&str, Option<&str>),
    expectation: &Expectation,
    (typed, matching): (&[String], Matching),
    is_patient: bool,
) -> Result<(Outcome, bool), BrowserError> {
    let screen = if expectation.is_negative() { Some(session.screen().await?) } else { None };
    let look = Look {
        text: element::needs_text(expectation),
        exhaustive: expectation.needs_settled_page(),
        typed,
        matching,
        expectation: Some(expectation),
    };
    let matches = session.matches(selector, within, look).await?;
    let outcome = element::judge(expectation, &matches, matching);
    let is_old = matches.elements.iter().all(|element| element.old || !element.shows());
    Ok((screen.iter().fold(outcome, |outcome, screen| element::anchor_absence(outcome, screen, is_patient)), is_old))
}
