//! Where on its last screenshot a flow failed.

use uiproof_core::flow::Claim;
use uiproof_core::observation::{Candidate, Resource};
use uiproof_core::result::detail::Outline;
use uiproof_probe::Outlined;

use crate::runner::attempt::targets;
use crate::runner::prelude::*;
use crate::store::evidence::baseline_name;

const LIMIT: Duration = Duration::from_secs(3);

/// The best matches among `candidates`, and of those the ones that show, if any do.
fn meant(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let rank = |one: &Candidate| (one.hidden.is_some(), one.fit);
    let best = candidates.iter().map(rank).min();
    candidates.retain(|one| Some(rank(one)) == best);
    candidates
}

/// Keeps what shows the reader where a flow failed: outlines for its last screenshot, or the baseline.
pub async fn illustrate(attempt: &mut FlowAttempt<'_>, finding: &Finding) {
    if let Action::AssertScreenshot { filename, .. } = &attempt.step().action
        && finding.rule == Rule::ScreenshotChanged
    {
        let name = baseline_name(&attempt.text(filename), attempt.context.engine.choice.engine());
        if let Ok(png) = std::fs::read(attempt.context.evidence.baseline(&attempt.flow.id, &name)) {
            attempt.store_file(&name.replace(".png", ".baseline.png"), png).ok();
        }
    } else if let Ok(Some(outlines)) = tokio::time::timeout(LIMIT, of(attempt, finding)).await {
        attempt.result.outlines = outlines;
    }
}

pub async fn of(attempt: &FlowAttempt<'_>, finding: &Finding) -> Option<Vec<Outline>> {
    let session = &attempt.session;
    let of_text = async |text: &str| {
        let found = meant(session.candidates(text, None, None, Purpose::Read, Matching::Words).await.ok()?);
        session.outlines(Outlined::Elements(&found)).await.ok().filter(|outlines| !outlines.is_empty())
    };
    match finding.rule {
        Rule::BrokenImage => return session.outlines(Outlined::BrokenImages).await.ok(),
        Rule::StuckSpinner => return session.outlines(Outlined::Spinners).await.ok(),
        Rule::ErrorAlert => {
            let alert = session.activity(|activity| {
                let is_named = |text: &String| finding.actual.as_ref().is_some_and(|actual| actual.contains(text));
                activity.alerts.iter().map(|alert| alert.text.clone()).find(is_named)
            });
            return of_text(&alert?).await;
        }
        Rule::TargetMissing | Rule::BlankScreen | Rule::ErrorOverlay | Rule::ErrorPage => return None,
        _ => {}
    }
    let at = finding.step?.checked_sub(1)?;
    // On a later page, the same name may mean another element.
    let has_left = session
        .activity(|activity| activity.requests.iter().any(|one| one.step > at && one.resource == Resource::Page));
    if has_left && at < attempt.index {
        return None;
    }
    let action = &attempt.flow.steps.get(at)?.action;
    if let Some((target, purpose)) = action.properties().target {
        let found = meant(targets::candidates(attempt, &targets::wanted(attempt, target, purpose)).await.ok()?);
        return session.outlines(Outlined::Elements(&found)).await.ok();
    }
    match action {
        Action::Assert { selector, within, .. } => {
            let within = within.as_ref().map(|within| attempt.selector(within));
            session.outlines(Outlined::Matches(&attempt.selector(selector), within.as_deref())).await.ok()
        }
        Action::ReadBack(read_back) => {
            let broken = attempt.result.steps.get(at)?.detail.read_back.iter().position(|line| !line.held)?;
            let (Claim::CountOf(selector) | Claim::TextOf(selector)) = &read_back.expect.get(broken)?.claim else {
                return None;
            };
            session.outlines(Outlined::Matches(&attempt.selector(selector), None)).await.ok()
        }
        // Where the text is hidden, or else what the last action brought up in its place.
        Action::AssertText { expected, .. } => match of_text(&attempt.text(expected)).await {
            Some(outlines) => Some(outlines),
            None => {
                let latest = session.activity(|activity| activity.flashes.last().map(|flash| flash.text.clone()))?;
                finding.actual.as_ref().filter(|actual| actual.starts_with("the last action"))?;
                of_text(&latest).await
            }
        },
        _ => None,
    }
}
