//! `assert_request`.

use uiproof_core::flow::RequestCheck;
use uiproof_judge::checks::request;

use crate::runner::actions::read_back;
use crate::runner::prelude::*;

pub async fn run(attempt: &FlowAttempt<'_>, check: &RequestCheck) -> Result {
    let (wanted, mut wait) = (attempt.text(&check.request), attempt.wait());
    let holds = async || {
        // A second request may be about to follow the first.
        attempt.settle(Patience::Absence).await?;
        let body = attempt.session.activity(|activity| {
            let latest = request::check(&wanted, check.count, activity, &attempt.rules)?;
            latest.filter(|_| !check.expect.is_empty()).map(request::body).transpose()
        })?;
        // What the page has sent backs no judge's answer, so the lines are not kept.
        read_back::check_claims(attempt, &body.unwrap_or_default(), &check.expect, &mut Vec::new()).await
    };
    retry!(attempt, wait, holds())
}
