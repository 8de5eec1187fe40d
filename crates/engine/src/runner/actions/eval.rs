//! `eval`.

use uiproof_core::text::quoting::Dialect;
use uiproof_judge::checks::script;
use uiproof_probe::BrowserError;

use crate::runner::prelude::*;

/// A script may write, so it runs once even when its value is checked.
pub async fn run(attempt: &mut FlowAttempt<'_>, js: &Template, expected: Option<&Template>) -> Result {
    attempt.may_have_written = true;
    let script = js.render_as(Dialect::Script, attempt.bindings());
    let value = match attempt.session.evaluate(&script, attempt.wait().limit).await {
        Err(BrowserError::Refused(thrown)) => return Err(script::threw(thrown).at(js.span()).into()),
        Err(BrowserError::Gone) if expected.is_none() => return Ok(()),
        value => value?,
    };
    if let Some(expected) = expected {
        script::check(&value, attempt.text(expected)).map_err(|finding| finding.at(expected.span()))?;
        attempt.confirm();
    }
    Ok(())
}
