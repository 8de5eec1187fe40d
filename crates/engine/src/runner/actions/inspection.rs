//! `assert_layout` and `assert_accessible`.

use std::ops::RangeInclusive;

use uiproof_core::flow::{AuditRequest, LayoutRequest};
use uiproof_core::result::event::Event;
use uiproof_judge::checks::{accessibility, layout};
use uiproof_judge::rules::screen;

use crate::runner::layout::{Detail, inspect_layout};
use crate::runner::prelude::*;

/// Waits until the page is what a person would judge. A blank or loading one has no fault to find.
async fn await_screen(attempt: &FlowAttempt<'_>) -> Result {
    attempt.settle(Patience::Picture).await?;
    let is_ready = async || {
        let broken = screen::review(&attempt.session.screen().await?, false).into_iter();
        let mut unready = broken.filter(|it| it.may_pass_with_time && it.fails(&attempt.rules, attempt.number(), true));
        unready.next().map_or(Ok(()), |it| Err(it.finding.into()))
    };
    let mut wait = attempt.wait();
    retry!(attempt, wait, is_ready())
}

pub async fn layout(attempt: &mut FlowAttempt<'_>, widths: &RangeInclusive<u32>, ignore: &[Template]) -> Result {
    await_screen(attempt).await?;
    let ignore = ignore.iter().map(|selector| attempt.selector(selector)).collect();
    let request = LayoutRequest { min_width: *widths.start(), max_width: *widths.end(), ignore };
    let secrets = attempt.session.with_issued_tokens(&attempt.redactor()).await;
    let faults = inspect_layout(&attempt.session, &request, Detail::Full(&secrets)).await?;
    let checked = layout::check(&faults, &secrets);
    for (number, picture) in (1..).zip(faults).filter_map(|(number, fault)| Some((number, fault.picture?))) {
        match number {
            1 => attempt.evidence.picture_of_fault = Some(picture),
            _ => attempt.store_file(&format!("layout-{number}.png"), picture)?,
        }
    }
    Ok(checked?)
}

pub async fn accessibility(attempt: &mut FlowAttempt<'_>, request: &AuditRequest) -> Result {
    let engine = attempt.context.engine;
    let started = Instant::now();
    let axe = uiproof_probe::axe_source(&|what| engine.emit(Event::Preparing(what))).await;
    let axe =
        axe.map_err(|error| Finding::new(Rule::BrowserFailed, "axe-core is missing").actual(error.to_string()))?;
    attempt.deadline += started.elapsed();
    await_screen(attempt).await?;
    let within = request.within.as_ref().map(|selector| attempt.selector(selector));
    let ignore: Vec<_> = request.ignore.iter().map(|selector| attempt.selector(selector)).collect();
    let skip: Vec<_> = request.skip.iter().map(|rule| attempt.text(rule)).collect();
    let audit = attempt.session.audit(&axe, within.as_deref(), &ignore, &skip).await?;
    let grave = audit.violations.iter().filter(|violation| accessibility::is_grave(violation));
    attempt.result.outlines.extend(grave.flat_map(|violation| violation.outlines.clone()));
    attempt.result.notes.extend(accessibility::check(&audit)?);
    Ok(())
}
