//! `assert_title`.

use uiproof_judge::checks::text;

use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, expected: &Template) -> Result {
    // The title from before the last action has taken effect would prove nothing about it.
    attempt.settle(Patience::Verdict).await?;
    let (expected, mut wait) = (attempt.text(expected), attempt.wait());
    let holds = async || Ok(text::check_title(&attempt.session.title().await?, &expected, attempt.step().matching)?);
    retry!(attempt, wait, holds())?;
    attempt.confirm();
    Ok(())
}
