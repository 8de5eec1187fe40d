//! `read_back`.

use serde_json::Value as Json;
use uiproof_core::flow::{Claim, DataCheck, DataSource, ReadBack};
use uiproof_core::observation::Matches;
use uiproof_core::project::config;
use uiproof_core::result::detail::DataLine;
use uiproof_core::text::quoting::Dialect;
use uiproof_judge::checks::data;
use uiproof_probe::{DataError, Look, read_command, read_http, read_sqlite};

use crate::runner::SLOW_SERVICE;
use crate::runner::actions::question;
use crate::runner::prelude::*;

/// Asking a database or a command is dearer than asking the page.
const PAUSE: Duration = Duration::from_millis(100);

pub async fn run(attempt: &mut FlowAttempt<'_>, read_back: &ReadBack) -> Result {
    // The data from before the last write has landed would prove nothing about it.
    attempt.settle(Patience::Verdict).await?;
    let mut wait = attempt.wait();
    let values = loop {
        let mut lines = Vec::new();
        let outcome = compare(attempt, read_back, &mut lines).await;
        attempt.result.steps[attempt.index].detail.read_back = lines;
        match outcome {
            Ok(values) => break values,
            Err(failure) => wait.again(attempt, failure).await?,
        }
        tokio::time::sleep(PAUSE.min(wait.left())).await;
    };
    if read_back.expect.iter().any(|check| matches!(check.claim, Claim::TextOf(_))) {
        attempt.confirm();
    }
    question::have_read(attempt, read_back, values).await
}

/// One try, with a line for each claim that it gets to. Gives the true value of each that is `shown`.
async fn compare(attempt: &FlowAttempt<'_>, read_back: &ReadBack, lines: &mut Vec<DataLine>) -> Result<Vec<Json>> {
    let found = read(attempt, &read_back.source).await?;
    check_claims(attempt, &found, &read_back.expect, lines).await?;
    read_back.shown.iter().map(|shown| Ok(data::shown_value(&found, &attempt.selector(&shown.path), shown)?)).collect()
}

/// Fails unless `claims` hold of the data `found`. Adds a line for each that it gets to.
pub async fn check_claims(
    attempt: &FlowAttempt<'_>,
    found: &Json,
    claims: &[DataCheck],
    lines: &mut Vec<DataLine>,
) -> Result {
    let bindings = attempt.bindings();
    for check in claims {
        let screen = match &check.claim {
            Claim::CountOf(selector) => {
                attempt
                    .session
                    .matches(&attempt.selector(selector), None, Look { exhaustive: true, ..Look::default() })
                    .await?
            }
            Claim::TextOf(selector) => {
                attempt
                    .session
                    .matches(&attempt.selector(selector), None, Look { text: true, ..Look::default() })
                    .await?
            }
            _ => Matches::default(),
        };
        let path = attempt.selector(&check.path);
        let outcome = data::judge(found, &path, &check.claim, &screen, bindings, attempt.step().matching);
        let claim = data::describe(&path, &check.claim, bindings);
        let line = DataLine::new(claim.clone(), data::selected(found, &path), outcome.seen().into(), outcome.holds());
        lines.push(line);
        data::check(&outcome, &check.claim, claim).map_err(|finding| finding.at(check.path.span()))?;
    }
    Ok(())
}

async fn read(attempt: &FlowAttempt<'_>, source: &DataSource) -> Result<Json> {
    let (root, bindings) = (&attempt.context.project.root, attempt.bindings());
    let left = attempt.time_left() + Duration::from_secs(1);
    let limit = attempt.step().timeout.unwrap_or(SLOW_SERVICE).min(left);
    let read = match source {
        DataSource::Http { url, headers } => {
            let address = config::address(&attempt.rules.base_url, &attempt.text(url));
            let address = address.map_err(|error| {
                Finding::new(Rule::InvalidFlow, format!("this is not an address: {error}")).at(url.span())
            })?;
            let mut headers: Vec<_> = headers.iter().map(|(name, value)| (name.clone(), attempt.text(value))).collect();
            let cookies = attempt.session.cookie_header(address.as_str()).await?;
            headers.extend((!cookies.is_empty()).then(|| ("Cookie".to_owned(), cookies)));
            if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
                let basic = attempt.context.authorization(&attempt.flow.state, &address);
                headers.extend(basic.map(|value| ("Authorization".to_owned(), value)));
            }
            read_http(&address, &headers, limit).await
        }
        DataSource::Command(command) => read_command(&command.render_as(Dialect::Shell, bindings), root, limit).await,
        DataSource::Sqlite { file, query } => {
            read_sqlite(&root.join(attempt.text(file)), &query.render_as(Dialect::Sql, bindings), limit).await
        }
    };
    read.map_err(|error| match error {
        DataError::Refused(answer) => data::withheld(answer).into(),
        DataError::Unreadable(why) => {
            Finding::new(Rule::ReadBackFailed, "the data could not be read").actual(why).into()
        }
    })
}
