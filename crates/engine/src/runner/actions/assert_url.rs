//! `assert_url`.

use uiproof_judge::checks::address;
use uiproof_judge::rules::write_refused::SightingKind;

use crate::runner::attempt::recheck;
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, expected: &Template) -> Result {
    // The address before the last action has taken effect would prove nothing about it.
    attempt.settle(Patience::Action).await?;
    let (expected, mut wait) = (attempt.text(expected), attempt.wait());
    let holds = async || Ok(address::check(&expected, attempt.session.url(), &attempt.rules.base_url)?);
    retry!(attempt, wait, holds())?;
    if !address::matches(&expected, &attempt.visit.asked, &attempt.rules.base_url) {
        recheck::note_sighting(attempt, SightingKind::State, &expected, attempt.clock());
    }
    Ok(())
}
