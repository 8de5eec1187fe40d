//! Taking screenshots, and holding them to the screen rules.

use std::path::PathBuf;

use uiproof_judge::compare::pixels;
use uiproof_judge::compare::pixels::{NotAPicture, Picture};
use uiproof_judge::rules::{mocks, screen};
use uiproof_probe::{BrowserError, Revision, Screenshot};

use crate::runner::prelude::*;
use crate::store::evidence::screenshot_name;
use crate::store::review_queue::ReviewQueue;

/// Who wants a picture.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    ByStep,
    /// The one at the end of every flow.
    Not,
}

/// A picture that breaks no rule.
pub struct Inspected {
    pub png: Vec<u8>,
    /// On what decides nothing.
    notes: Vec<String>,
    revision: Revision,
}

/// The note on a picture that does not show the whole page.
pub const CUT: &str = "the page is larger than a screenshot may be, so the picture is cut";

/// A mask that hides nothing. With any mask the caret is hidden, whose blinking would change the pixels.
pub fn steady() -> [String; 1] {
    [":not(*)".to_owned()]
}

pub fn unreadable(error: NotAPicture) -> StepError {
    Finding::new(Rule::ScreenshotFailed, "screenshot missing/empty").actual(error.to_string()).into()
}

/// What it means that the browser has answered a request for a screenshot with `error`.
pub fn not_taken(error: BrowserError) -> StepError {
    let finding = Finding::new(Rule::ScreenshotFailed, "the browser gave no screenshot");
    match error {
        BrowserError::Unresponsive => finding.actual("it timed out").into(),
        BrowserError::Refused(_) => finding.actual(error.to_string()).into(),
        error => error.into(),
    }
}

/// Where the picture of the step in hand goes.
pub fn picture_path(attempt: &FlowAttempt<'_>) -> PathBuf {
    match screenshot_name(attempt.step()) {
        Some(name) => attempt.context.evidence.screenshot(
            &attempt.flow.id,
            name,
            &attempt.context.secrets.redact(&attempt.text(name)),
        ),
        None => attempt.evidence_path(&format!("step-{}.png", attempt.number())),
    }
}

/// A picture of a screen that breaks no rule. A blank or loading one gets time to finish.
pub async fn inspected(
    attempt: &mut FlowAttempt<'_>,
    asked: Asked,
    masks: &[String],
    mut wait: Wait,
) -> Result<Vec<u8>> {
    let look = async || match inspect(attempt, asked, masks).await? {
        Err(broken) if broken.may_pass_with_time => Err(broken.finding.into()),
        settled => Ok(settled),
    };
    let Inspected { png, notes, revision } = retry!(attempt, wait, look())?.map_err(|broken| broken.finding)?;
    attempt.result.notes.extend(notes);
    attempt.evidence.pictured = Some(revision);
    Ok(png)
}

/// One look and one picture.
pub async fn inspect(
    attempt: &FlowAttempt<'_>,
    asked: Asked,
    masks: &[String],
) -> Result<Result<Inspected, screen::Broken>> {
    let (mut seen, revision) = attempt.session.screen_and_revision().await?;
    attempt.session.activity(|activity| mocks::excuse(&mut seen, activity));
    let fails = |broken: &screen::Broken| broken.fails(&attempt.rules, attempt.number(), asked == Asked::ByStep);
    if let Some(broken) = screen::review(&seen, false).into_iter().find(fails) {
        return Ok(Err(broken));
    }
    let (shot, is_uniform) = take(attempt, asked, masks).await?;
    let review = screen::review(&seen, is_uniform);
    let notes = review.iter().map(|it| it.finding.reason()).chain(shot.cut.then(|| CUT.to_owned())).collect();
    Ok(review.into_iter().find(fails).map_or(Ok(Inspected { png: shot.png, notes, revision }), Err))
}

/// A picture, and whether it is of one colour.
async fn take(attempt: &FlowAttempt<'_>, asked: Asked, masks: &[String]) -> Result<(Screenshot, bool)> {
    let (session, secrets) = (&attempt.session, attempt.context.secrets.redactor());
    // The whole page has been pictured since the last action, so a window that is not blank will do.
    if asked == Asked::Not && attempt.evidence.pictured.is_some() {
        let shot = session.screenshot_of_window(&secrets).await.map_err(not_taken)?;
        if !pixels::is_uniform(&shot.png).map_err(unreadable)? {
            return Ok((shot, false));
        }
    }
    let shot = session.screenshot(&secrets, masks).await.map_err(not_taken)?;
    let is_uniform = pixels::is_uniform(&shot.png).map_err(unreadable)?;
    Ok((shot, is_uniform))
}

/// Gives the digest of its pixels.
pub fn keep_for_review(attempt: &FlowAttempt<'_>, png: &[u8]) -> Result<String> {
    Ok(ReviewQueue::of(attempt.context.project).keep(&Picture::decode(png).map_err(unreadable)?, png)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screenshot_that_times_out_does_not_blame_the_disk() {
        for error in [BrowserError::Unresponsive, BrowserError::Refused("Timeout 10000ms exceeded".into())] {
            let StepError::Finding(finding) = not_taken(error) else { panic!("no finding") };
            assert!(finding.rule == Rule::ScreenshotFailed && !finding.rule.advice().contains("disk"));
        }
        assert!(matches!(not_taken(BrowserError::Gone), StepError::Browser(BrowserError::Gone)));
    }
}
