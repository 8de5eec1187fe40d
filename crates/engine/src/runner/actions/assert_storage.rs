//! `assert_storage`.

use uiproof_core::flow::StorageCheck;
use uiproof_judge::checks::storage;

use crate::runner::prelude::*;

pub async fn run(attempt: &FlowAttempt<'_>, check: &StorageCheck) -> Result {
    // The value from before the last action has taken effect would prove nothing about it.
    attempt.settle(Patience::Absence).await?;
    let (key, mut wait) = (attempt.text(&check.key), attempt.wait());
    let holds = async || {
        let value = attempt.session.stored_value(check.storage, &key).await?;
        Ok(storage::check(check, value.as_deref(), attempt.bindings(), attempt.step().matching)?)
    };
    retry!(attempt, wait, holds())
}
