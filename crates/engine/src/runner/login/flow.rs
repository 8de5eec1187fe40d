//! Signing in by the steps of `_shared/login.yaml`.

use uiproof_judge::rules::login_redirect;
use uiproof_probe::SavedLogin;

use crate::runner::SLOW_ANSWER;
use crate::runner::actions::navigate;
use crate::runner::attempt::ending;
use crate::runner::evidence::record;
use crate::runner::prelude::*;

/// Runs the login flow, and saves the session that it ends with.
///
/// Only its steps count. What else is wrong with its pages is for the flows that are about them.
pub(super) async fn by_flow(context: RunContext<'_>, flow: &Flow) -> Result<SavedLogin, Box<Finding>> {
    context.evidence.clear(&flow.id);
    let mut attempt = FlowAttempt::begin(context, flow, Entry::Stranger).await?;
    let saved = match attempt.steps().await {
        Ok(()) => save_login(&attempt).await,
        Err(failure) => Err(failure),
    };
    let failure = match saved {
        Ok(saved) => {
            attempt.session.close().await;
            return Ok(saved);
        }
        Err(failure) => failure,
    };
    let finding = ending::explain(&mut attempt, Err(failure)).await;
    let result = record::finish(attempt, finding).await;
    let mut finding = result.finding.unwrap_or_else(|| Finding::new(Rule::LoginFailed, "it did not finish"));
    if !matches!(finding.rule, Rule::BrowserFailed | Rule::AppUnreachable | Rule::InvalidFlow) {
        (finding.rule, finding.message) = (Rule::LoginFailed, format!("the login failed: {}", finding.message));
    }
    finding.step = None;
    finding.causes.extend(result.screenshot.map(|picture| {
        format!("the login ended on {}", context.project.name_of(&context.evidence.results.join(picture)))
    }));
    Err(Box::new(finding))
}

/// The session, unless the page still asks for the password.
async fn save_login(attempt: &FlowAttempt<'_>) -> Result<SavedLogin> {
    attempt.session.settle(Patience::Verdict, SLOW_ANSWER).await?;
    if navigate::has_login_form(attempt).await? {
        return Err(login_redirect::form_stays(&attempt.session.text_of(None).await?).at(&attempt.step().span).into());
    }
    Ok(attempt.session.save_login().await?)
}
