//! `fill`, `type` and `press`. Text is read back, to see what the field took.

use uiproof_core::flow::Button;
use uiproof_core::flow::expectation::Expectation;
use uiproof_core::observation::{Candidate, Field};
use uiproof_judge::checks::{field, target};
use uiproof_probe::{Aim, BrowserError, Intent, TextEntry};

use crate::project::secrets::PASSWORD;
use crate::runner::attempt::targets;
use crate::runner::attempt::targets::blocked;
use crate::runner::prelude::*;

/// What the flow has typed since its latest `open`.
#[derive(Default)]
pub struct Typing {
    pub texts: Vec<String>,
    /// The `fill` steps since the last click or key, by index.
    pub fills: Vec<usize>,
    has_refilled: bool,
}

/// Before an input: fills a form again that the page has emptied. `wiped` tells that of each field.
pub async fn refill_wiped_fields(attempt: &mut FlowAttempt<'_>, wiped: &[bool]) -> Result {
    let Some(first) = attempt.visit.typing.fills.first().map(|index| index + 1) else { return Ok(()) };
    let wipe = field::wipe(wiped, attempt.visit.typing.has_refilled);
    let Some(wipe) = wipe.map_err(|finding| finding.in_step(first).at(&attempt.flow.steps[first - 1].span))? else {
        return Ok(());
    };
    attempt.session.forget_fills().await?;
    if wipe == field::Wipe::ByApp {
        attempt
            .note(format!("a field filled at or after step {first} was empty again before step {}", attempt.number()));
        return Ok(());
    }
    attempt.visit.typing.has_refilled = true;
    attempt.note(format!("the page emptied the field of step {first}, as late hydration does; it was filled again"));
    for index in attempt.visit.typing.fills.clone() {
        if let Action::Fill { target, value } = &attempt.flow.steps[index].action {
            enter(attempt, target, &attempt.text(value)).await?;
        }
    }
    let wiped = attempt.settle(Patience::Action).await?;
    Box::pin(refill_wiped_fields(attempt, &wiped)).await
}

pub async fn fill(attempt: &mut FlowAttempt<'_>, target: &Target, value: &Template) -> Result {
    let value = attempt.text(value);
    enter(attempt, target, &value).await?;
    attempt.visit.typing.fills.push(attempt.index);
    attempt.visit.typing.texts.push(value);
    Ok(())
}

async fn enter(attempt: &FlowAttempt<'_>, target: &Target, value: &str) -> Result {
    let (wanted, mut wait) = (targets::wanted(attempt, target, Purpose::Fill), attempt.wait());
    loop {
        let (element, aim) = targets::ready(attempt, &wanted, Intent::Enter, "fill", &mut wait).await?;
        if aim.secret {
            attempt.context.secrets.add(value, PASSWORD);
        }
        let mut obstacle = try_entry(attempt, &element, &aim, value, TextEntry::Insert).await?;
        // As keys, a line break or a tab would send the form or leave the field.
        if obstacle.is_some() && !value.contains(['\n', '\r', '\t']) {
            obstacle = try_entry(attempt, &element, &aim, value, TextEntry::Keys).await?;
        }
        let Some(obstacle) = obstacle else { return Ok(()) };
        wait.again(attempt, blocked("fill", &element, obstacle)).await?;
    }
}

/// One try at replacing a field's text. Gives what stood in the way.
async fn try_entry(
    attempt: &FlowAttempt<'_>,
    element: &Candidate,
    aim: &Aim,
    value: &str,
    entry: TextEntry,
) -> Result<Option<String>> {
    let before = aim.field.clone().unwrap_or_default();
    if before.is_editor {
        attempt.session.click(element, aim, Button::Left, 1).await?;
    }
    if !attempt.session.fill(element, value, entry).await? {
        return Ok(Some("it does not take the focus".to_owned()));
    }
    // A field that leaves the page has taken its text, as the last box of a code does.
    let refusing = |after: Option<Field>| after.filter(|after| !field::took_fill(value, &before, after));
    let last_key = value.chars().last().filter(|key| entry == TextEntry::Insert && !key.is_control());
    if refusing(attempt.session.filled_field(element, last_key).await?).is_none() {
        return Ok(None);
    }
    // A chip or an editor's line may be drawn a moment later.
    attempt.settle(Patience::Picture).await?;
    let mut after = attempt.session.filled_field(element, None).await?;
    if let Some(emptied) = after.as_mut().filter(|after| after.value.is_empty() && !after.is_editor) {
        // The chip may be in a list of its own.
        emptied.nearby += &attempt.session.activity(|activity| {
            activity.flashes_after(attempt.action_clock).map(|flash| format!("\n{}", flash.lines)).collect::<String>()
        });
    }
    let after = refusing(after);
    Ok(after.map(|after| what_it_holds(attempt, &after, value, aim.secret)))
}

pub async fn type_text(attempt: &mut FlowAttempt<'_>, target: Option<&Target>, value: &Template) -> Result {
    let value = attempt.text(value);
    let is_password = focus(attempt, target, Purpose::Fill).await?;
    if is_password {
        attempt.context.secrets.add(&value, PASSWORD);
    }
    // Keys that go to no field are shortcuts, and a flow that checks the value next may be about a filter.
    let before = if checks_value_next(attempt) { None } else { attempt.session.focused_field().await? };
    attempt.commit();
    attempt.session.type_text(&value).await?;
    if let Some(before) = before
        && let Some(after) = attempt.session.typed_field(&before).await?
        && field::ignored_keys(&value, &before, &after, has_reacted(attempt))
    {
        let obstacle = what_it_holds(attempt, &after, &value, is_password);
        return Err(target::blocked("type into", &before.description, obstacle).into());
    }
    attempt.visit.typing.texts.push(value);
    Ok(())
}

fn checks_value_next(attempt: &FlowAttempt<'_>) -> bool {
    let Some(Action::Assert { expect, .. }) = attempt.flow.steps.get(attempt.number()).map(|step| &step.action) else {
        return false;
    };
    matches!(Expectation::parse(&attempt.text(expect)), Ok(Expectation::Value(_)))
}

/// Whether the page has shown or sent anything since the latest input began.
fn has_reacted(attempt: &FlowAttempt<'_>) -> bool {
    attempt.session.activity(|activity| {
        let [flash, request] = [activity.flashes.last().map(|it| it.at), activity.requests.last().map(|it| it.began)];
        flash.max(request) > Some(attempt.action_clock)
    })
}

/// Gives the focus to the target, if there is one. Tells whether keys will go into a password field.
async fn focus(attempt: &FlowAttempt<'_>, target: Option<&Target>, purpose: Purpose) -> Result<bool> {
    let Some(target) = target else { return Ok(attempt.session.begin_input().await?) };
    let intent = if purpose == Purpose::Fill { Intent::Enter } else { Intent::Operate };
    let (element, aim) =
        targets::ready(attempt, &targets::wanted(attempt, target, purpose), intent, "type into", &mut attempt.wait())
            .await?;
    if attempt.session.focus(&element).await? {
        Ok(aim.secret)
    } else {
        Err(blocked("type into", &element, "it does not take the focus"))
    }
}

pub async fn press(attempt: &mut FlowAttempt<'_>, target: Option<&Target>, key: &Template) -> Result {
    focus(attempt, target, Purpose::Point).await?;
    attempt.commit();
    match attempt.session.press(&attempt.text(key)).await {
        Err(BrowserError::Refused(reason)) => {
            Err(Finding::new(Rule::InvalidFlow, reason).expected("a key such as Enter, ArrowDown or Control+A").into())
        }
        pressed => Ok(pressed?),
    }
}

fn what_it_holds(attempt: &FlowAttempt<'_>, field: &Field, entered: &str, is_password: bool) -> String {
    field::describe(field, entered, is_password || attempt.context.secrets.redact(entered) != entered)
}
