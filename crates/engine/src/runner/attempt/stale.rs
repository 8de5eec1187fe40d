//! What to write in place of a target that matches no control, or several. The flow itself is never changed.

use itertools::Itertools;
use uiproof_core::observation::survey::Survey;
use uiproof_judge::checks::target;
use uiproof_strategy::scaffold::replacement::{Stale, replacement};
use uiproof_strategy::scaffold::starter::{scalar, target_keys};

use crate::runner::attempt::targets::{self, Wanted};
use crate::runner::prelude::*;

/// How many of the controls that a target matches are offered.
const MAX_OFFERED: usize = 4;

pub async fn advice(attempt: &FlowAttempt<'_>, wanted: &Wanted, finding: &Finding) -> Option<String> {
    let properties = attempt.step().action.properties();
    // An option of a list and the place of a drop are sought like targets, but are not the step's.
    let is_own =
        properties.target.is_some_and(|(own, purpose)| targets::wanted(attempt, own, purpose).name == wanted.name);
    // A check that is pointed at what the page now has would prove nothing.
    let page = if is_own && !properties.is_check { attempt.session.survey().await.ok() } else { None };
    if finding.rule == Rule::TargetAmbiguous {
        return choices(&page?, wanted);
    }
    if let Some(near) = &wanted.near {
        let anywhere = targets::candidates(attempt, &Wanted { near: None, ..wanted.clone() }).await.ok()?;
        if finding.actual.is_none() && anywhere.iter().any(|one| one.hidden.is_none()) {
            return Some(format!("\"{}\" is on the page, but in no row or box with \"{near}\"", wanted.name));
        }
    }
    // A control that is there, but hidden, has not been replaced.
    if let Some(page) = page.filter(|_| finding.actual.is_none())
        && let Some(advice) = replaced(attempt, wanted, &page).await
    {
        return Some(advice);
    }
    Some(target::suggestion(&wanted.name, &attempt.session.controls(wanted.purpose).await.unwrap_or_default()))
}

fn choices(page: &Survey, wanted: &Wanted) -> Option<String> {
    let is_meant = |name: &String| name.eq_ignore_ascii_case(&wanted.name);
    let meant = page.controls.iter().filter(|control| is_meant(&control.name) || is_meant(&control.icon));
    let keys = meant.take(MAX_OFFERED).map(|control| format!("`{}`", target_keys(control))).join(" or ");
    (!keys.is_empty() && wanted.near.is_none()).then(|| format!("say which, as in {keys}"))
}

async fn replaced(attempt: &FlowAttempt<'_>, wanted: &Wanted, page: &Survey) -> Option<String> {
    let name_of = |step: &Step| step.action.target().map(|target| attempt.text(&target.name));
    let others: Vec<_> = attempt.flow.steps.iter().filter_map(name_of).collect();
    let before = attempt.flow.steps[..attempt.index].iter().rfind(|step| step.action.is_input_or_open());
    let filled = before.and_then(name_of);
    let stale = Stale { target: &wanted.name, purpose: wanted.purpose, others: &others, filled: filled.as_deref() };
    let name = replacement(stale, page)?.name.clone();
    // It is offered only if the step, with its own `near` and `within`, would find it.
    let found = targets::find(attempt, &Wanted { name: name.clone(), ..wanted.clone() }).await.ok()?;
    Some(format!("{} has taken its place; if that is meant, write `target: {}`", found.description, scalar(&name)))
}
