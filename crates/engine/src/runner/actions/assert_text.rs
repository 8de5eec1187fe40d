//! `assert_text`.

use uiproof_core::observation::Candidate;
use uiproof_core::text::duration::display;
use uiproof_core::text::normalize;
use uiproof_judge::checks::text;
use uiproof_judge::rules::write_refused::SightingKind;
use uiproof_probe::{Look, TextScope};

use crate::runner::attempt::{recheck, targets};
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, expected: &Template, target: Option<&Target>) -> Result {
    let (text, mut wait) = (attempt.text(expected), attempt.wait());
    if normalize(&text).is_empty() {
        return Err(
            Finding::new(Rule::InvalidFlow, "the expected text is empty, which every page would satisfy").into()
        );
    }
    match retry!(attempt, wait, look_for(attempt, &text, target, attempt.step().matching, true)) {
        Ok(seen) => {
            attempt.confirm();
            let doubt = seen.doubt(recheck::has_typed(attempt, &text), attempt.action_clock);
            attempt.pending.rechecks.held(attempt.number(), &text, Some(doubt), attempt.session.url(), &attempt.rules);
            if !seen.is_old {
                recheck::note_sighting(attempt, SightingKind::Content, &text, seen.at);
            }
            Ok(())
        }
        Err(StepError::Finding(finding)) if finding.rule == Rule::CheckFailed => {
            let actual = match finding.actual.clone() {
                Some(obstacle) => obstacle,
                None => what_shows(attempt, target).await,
            };
            Err(finding
                .expected(format!("visible text \"{text}\" within {}", display(wait.limit)))
                .actual(actual)
                .into())
        }
        Err(other) => Err(other),
    }
}

/// One look for a text.
pub async fn look_for(
    attempt: &FlowAttempt<'_>,
    text: &str,
    target: Option<&Target>,
    matching: Matching,
    counts_flashes: bool,
) -> Result<text::Seen> {
    let flashed_at = || {
        let at = attempt.session.activity(|activity| text::flashed_at(activity, text, matching, attempt.action_clock));
        at.filter(|_| counts_flashes)
    };
    if let Some(at) = flashed_at().filter(|_| target.is_none()) {
        return Ok(text::Seen { at, is_old: false });
    }
    let element = scope_element(attempt, target).await?;
    let look = Look { typed: &attempt.visit.typing.texts, matching, ..Look::default() };
    let seen =
        attempt.session.find_text(text, element.as_ref().map_or(TextScope::Page, TextScope::Element), look).await?;
    Ok(text::check(seen, counts_flashes, flashed_at().unwrap_or_else(|| attempt.clock()))?)
}

pub async fn scope_element(attempt: &FlowAttempt<'_>, target: Option<&Target>) -> Result<Option<Candidate>> {
    match target {
        Some(target) => targets::find(attempt, &targets::wanted(attempt, target, Purpose::Read)).await.map(Some),
        None => Ok(None),
    }
}

/// What stands where the text should: the target's text, what the last action brought up, or the page's text.
async fn what_shows(attempt: &FlowAttempt<'_>, target: Option<&Target>) -> String {
    let element = scope_element(attempt, target).await.unwrap_or_default();
    let latest = attempt
        .session
        .activity(|activity| activity.flashes_after(attempt.action_clock).next_back().map(|flash| flash.text.clone()));
    let follows_input = attempt.flow.steps[..attempt.index]
        .iter()
        .rfind(|step| step.action.is_input_or_open())
        .is_some_and(|step| step.action.is_input());
    match (&element, latest.filter(|_| follows_input)) {
        (None, Some(latest)) => format!("the last action brought up \"{latest}\""),
        _ => {
            let text = attempt.session.text_of(element.as_ref()).await.unwrap_or_default();
            format!("{} shows \"{text}\"", element.as_ref().map_or("the page", |element| &element.description))
        }
    }
}
