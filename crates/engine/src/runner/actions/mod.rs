//! The runner of each action, and what comes before any of them.

mod advance;
pub mod assert;
mod assert_order;
mod assert_request;
mod assert_storage;
pub mod assert_text;
mod assert_title;
mod assert_url;
mod choose;
pub mod dialog;
mod download;
mod eval;
mod inspection;
pub mod keyboard;
pub mod mail;
mod mock;
pub mod navigate;
mod pointer;
pub mod question;
mod read_back;
mod remember;
mod screenshot;
mod tab;
mod upload;
pub mod user;
mod wait;

use crate::runner::attempt::{effects, recheck};
use crate::runner::evidence::{failure_screen, filmstrip, record};
use crate::runner::prelude::*;

/// Takes one step.
pub(super) async fn perform<'a>(attempt: &mut FlowAttempt<'a>, step: &'a Step) -> Result {
    if attempt.index == 0 {
        mail::note_old(attempt).await?;
    }
    if attempt.visit.asked.is_empty() && step.action.needs_page() {
        navigate::open(attempt, "").await?;
    }
    if step.action.is_input() {
        prepare_input(attempt).await?;
    }
    if matches!(step.action.kind(), ActionKind::Wait | ActionKind::Answer) {
        attempt.pending.rechecks.let_time_pass();
    }
    match &step.action {
        Action::Open { url } => navigate::open(attempt, &attempt.text(url)).await,
        Action::Reload => navigate::reload(attempt).await,
        Action::Travel { forward } => Box::pin(navigate::travel(attempt, *forward)).await,
        Action::Click { target, button, count, position } => {
            pointer::click(attempt, target, *button, *count, *position).await
        }
        Action::Hover { target } => pointer::point_at(attempt, target, "hover over").await.map(drop),
        Action::Fill { target, value } => keyboard::fill(attempt, target, value).await,
        Action::Type { target, value } => keyboard::type_text(attempt, target.as_ref(), value).await,
        Action::Press { target, key } => keyboard::press(attempt, target.as_ref(), key).await,
        Action::Select { target, options } => choose::select(attempt, target, options).await,
        Action::Check { target, checked } => choose::check(attempt, target, *checked).await,
        Action::Upload { target, files } => upload::run(attempt, target, files).await,
        Action::Drag { target, to, hold } => pointer::drag(attempt, target, to, *hold).await,
        Action::Scroll { target, to } => pointer::scroll(attempt, target.as_ref(), *to).await,
        Action::Viewport { size } => Ok(attempt.session.resize(*size).await?),
        Action::Wait { duration } => wait::run(attempt, *duration).await,
        Action::Advance { by } => advance::run(attempt, *by).await,
        Action::Mock(mock) => mock::run(attempt, mock).await,
        Action::As { user } => Box::pin(user::run(attempt, user)).await,
        Action::Remember { target, name } => remember::run(attempt, target, name).await,
        Action::Dialog { .. } => dialog::run(attempt).await,
        Action::Download { target, filename, contains } => {
            download::run(attempt, target.as_ref(), filename.as_ref(), contains.as_ref()).await
        }
        Action::Tab { to, close } => tab::run(attempt, to.as_ref(), *close).await,
        Action::Eval { js, expected } => eval::run(attempt, js, expected.as_ref()).await,
        Action::AssertUrl { expected } => assert_url::run(attempt, expected).await,
        Action::AssertText { expected, target } => assert_text::run(attempt, expected, target.as_ref()).await,
        Action::Assert { selector, expect, within } => assert::run(attempt, selector, expect, within.as_ref()).await,
        Action::AssertTitle { expected } => assert_title::run(attempt, expected).await,
        Action::AssertOrder { expected, target } => assert_order::run(attempt, expected, target.as_ref()).await,
        Action::AssertStorage(check) => assert_storage::run(attempt, check).await,
        Action::AssertRequest(check) => assert_request::run(attempt, check).await,
        Action::Screenshot { .. } => screenshot::take(attempt).await,
        Action::AssertScreenshot { filename, mask, threshold } => {
            screenshot::compare(attempt, filename, mask, *threshold).await
        }
        Action::AssertLayout { widths, ignore } => Box::pin(inspection::layout(attempt, widths, ignore)).await,
        Action::AssertAccessible(request) => Box::pin(inspection::accessibility(attempt, request)).await,
        Action::Mail(mail) => Box::pin(mail::run(attempt, mail)).await,
        Action::ReadBack(read_back) => read_back::run(attempt, read_back).await,
        Action::LlmCheck(question) => question::check(attempt, question).await,
        Action::LlmWait(question) => Box::pin(question::wait_for(attempt, question)).await,
    }?;
    let wants_picture = step.screenshot.is_some() && !step.action.properties().takes_picture;
    if wants_picture { screenshot::take(attempt).await } else { Ok(()) }
}

/// Lets the page settle, and takes the looks that must come before an input.
async fn prepare_input(attempt: &mut FlowAttempt<'_>) -> Result {
    let wiped = attempt
        .settle(if attempt.pending.effects.needs_baseline() { Patience::Absence } else { Patience::Action })
        .await?;
    keyboard::refill_wiped_fields(attempt, &wiped).await?;
    dialog::await_late(attempt).await?;
    look_back(attempt).await?;
    effects::take_baseline(attempt).await?;
    begin_action(attempt).await?;
    if attempt.step().action.may_write() {
        attempt.visit.typing.fills.clear();
    }
    Ok(())
}

/// Takes in what the settled page shows, before an action changes it.
async fn look_back(attempt: &mut FlowAttempt<'_>) -> Result {
    failure_screen::keep(attempt).await;
    filmstrip::keep_frame(attempt, attempt.index).await;
    recheck::look_again(attempt).await?;
    effects::sample(attempt).await?;
    record::note_probes(attempt).await;
    Ok(())
}

/// Marks the start of an action: what happens from here on is its doing.
async fn begin_action(attempt: &mut FlowAttempt<'_>) -> Result {
    dialog::plan_next(attempt).await?;
    attempt.session.enter_step(if attempt.visit.is_before_steps { 0 } else { attempt.number() });
    attempt.pending.rechecks.0.clear();
    (attempt.action_clock, attempt.evidence.pictured) = (attempt.clock(), None);
    Ok(())
}
