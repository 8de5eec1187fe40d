//! `advance`.

use uiproof_core::text::duration::display;

use crate::runner::attempt::web_only;
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, by: Duration) -> Result {
    if attempt.context.app.is_desktop() {
        return Err(web_only("advance").into());
    }
    // An answer that is on its way would otherwise meet its time-out first.
    attempt.settle(Patience::Verdict).await?;
    attempt.commit();
    let jumped = attempt.session.advance(by).await?;
    if !jumped.is_zero() {
        attempt.note(format!(
            "the page has too many timers to run them all, so in the last {} of step {} each ran once",
            display(jumped),
            attempt.number()
        ));
    }
    Ok(())
}
