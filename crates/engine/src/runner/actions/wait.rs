//! `wait`.

use uiproof_core::text::duration::display;
use uiproof_judge::rules::frozen_page;

use crate::runner::prelude::*;

pub async fn run(attempt: &FlowAttempt<'_>, duration: Duration) -> Result {
    if duration > attempt.time_left() {
        let finding = frozen_page::out_of_time(attempt.time_limit());
        return Err(finding.actual(format!("this wait of {} would pass it", display(duration))).into());
    }
    tokio::time::sleep(duration).await;
    Ok(())
}
