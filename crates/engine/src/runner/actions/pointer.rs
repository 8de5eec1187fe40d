//! `click`, `hover`, `drag` and `scroll`.

use uiproof_core::flow::{Button, Position, ScrollTo};
use uiproof_probe::{Aim, Intent};

use crate::runner::attempt::targets;
use crate::runner::attempt::targets::blocked;
use crate::runner::prelude::*;

pub async fn click(
    attempt: &mut FlowAttempt<'_>,
    target: &Target,
    button: Button,
    count: usize,
    position: Option<Position>,
) -> Result {
    let (wanted, intent) =
        (targets::wanted(attempt, target, Purpose::Point), position.map_or(Intent::Click, Intent::ClickAt));
    click_with(attempt, &wanted, intent, button, count).await
}

/// One plain click.
pub async fn click_on(attempt: &mut FlowAttempt<'_>, wanted: &targets::Wanted) -> Result {
    click_with(attempt, wanted, Intent::Click, Button::Left, 1).await
}

async fn click_with(
    attempt: &mut FlowAttempt<'_>,
    wanted: &targets::Wanted,
    intent: Intent,
    button: Button,
    count: usize,
) -> Result {
    let mut wait = attempt.wait();
    loop {
        let (element, aim) = targets::ready(attempt, wanted, intent, "click", &mut wait).await?;
        attempt.commit();
        // A click that missed was swallowed, so another is no repeat.
        match attempt.session.click(&element, &aim, button, count).await? {
            Some(hit) => wait.again(attempt, blocked("click", &element, format!("the click lands on {hit}"))).await?,
            None => return Ok(()),
        }
    }
}

/// Moves the pointer onto the target. Twice, because what the pointer leaves may close and shift the page.
pub async fn point_at(attempt: &FlowAttempt<'_>, target: &Target, verb: &str) -> Result<Aim> {
    let (wanted, mut wait) = (targets::wanted(attempt, target, Purpose::Point), attempt.wait());
    let (element, first) = targets::ready(attempt, &wanted, Intent::Hover, verb, &mut wait).await?;
    attempt.session.move_to(&first, 1).await?;
    // It may now be under its own tooltip.
    let aim = attempt.session.aim(&element, Intent::Hover).await?.unwrap_or(first);
    attempt.session.move_to(&aim, 1).await?;
    Ok(aim)
}

pub async fn drag(attempt: &mut FlowAttempt<'_>, target: &Target, to: &Target, hold: Duration) -> Result {
    let start = point_at(attempt, target, "drag").await?;
    attempt.commit();
    attempt.session.pick_up(&start, hold).await?;
    let mut wait = attempt.wait();
    let (_, end) =
        targets::ready(attempt, &targets::wanted(attempt, to, Purpose::Point), Intent::Drop, "drop on", &mut wait)
            .await
            .map_err(|failure| failure.located(attempt.number(), to.name.span()))?;
    attempt.session.move_to(&end, 8).await?;
    // A drop needs a `dragover` on its target, which only a further move sends.
    attempt.session.move_to(&end, 1).await?;
    Ok(attempt.session.release().await?)
}

pub async fn scroll(attempt: &FlowAttempt<'_>, target: Option<&Target>, to: ScrollTo) -> Result {
    let element = match target {
        Some(target) => Some(targets::found(attempt, &targets::wanted(attempt, target, Purpose::Read)).await?),
        None => None,
    };
    Ok(attempt.session.scroll(element.as_ref(), to).await?)
}
