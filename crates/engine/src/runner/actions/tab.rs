//! `tab`.

use uiproof_judge::checks::tab;

use crate::runner::actions;
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, to: Option<&Template>, close: bool) -> Result {
    attempt.settle(if close { Patience::Verdict } else { Patience::Action }).await?;
    actions::look_back(attempt).await?;
    attempt.evidence.pictured = None;
    if close {
        tab::check_closable(attempt.session.tabs().0.len())?;
        attempt.session.close_tab().await?;
    }
    let (wanted, mut wait) =
        (to.map_or_else(|| if close { "last" } else { "new" }.to_owned(), |to| attempt.text(to)), attempt.wait());
    let pick = async || {
        let (urls, current) = attempt.session.tabs();
        Ok(tab::choose(&wanted, &urls, current)?)
    };
    let index = retry!(attempt, wait, pick())?;
    attempt.session.switch_tab(index).await?;
    attempt.settle(Patience::Action).await.map(drop)
}
