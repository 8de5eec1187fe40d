//! The `read_back` step.

use std::time::{Duration, Instant};

use serde_json::Value as Json;
use uiproof_core::flow::{Claim, DataSource, ReadBack, Shown};
use uiproof_core::observation::Matches;
use uiproof_core::project::config;
use uiproof_core::result::detail::DataLine;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::quoting::Dialect;
use uiproof_judge::checks::data;
use uiproof_judge::vision::reading;
use uiproof_probe::{DataError, Look, Patience, read_command, read_http, read_sqlite};

use super::checks::unless_held;
use super::waiting::SLOW_SERVICE;
use super::{FlowAttempt, Result};

/// Asking a database or a command is dearer than asking the page.
const PAUSE: Duration = Duration::from_millis(100);

impl FlowAttempt<'_> {
    pub(super) async fn read_back(&mut self, read_back: &ReadBack) -> Result {
        // The data from before the last write has landed would prove nothing about it.
        self.settle(Patience::Verdict).await?;
        let mut wait = self.wait();
        let values = loop {
            let mut lines = Vec::new();
            let outcome = self.compare(read_back, &mut lines).await;
            self.result.steps[self.index].detail.read_back = lines;
            match outcome {
                Ok(values) => break values,
                Err(failure) => wait.again(&self.session, failure).await?,
            }
            tokio::time::sleep(PAUSE.min(wait.left())).await;
        };
        if read_back.expect.iter().any(|check| matches!(check.claim, Claim::TextOf(_))) {
            self.confirm();
        }
        self.have_read(read_back, values).await
    }

    /// One try, with a line for each claim that it gets to. Gives the true value of each that is `shown`.
    async fn compare(&self, read_back: &ReadBack, lines: &mut Vec<DataLine>) -> Result<Vec<Json>> {
        let (found, bindings) = (self.read(&read_back.source).await?, self.bindings());
        for check in &read_back.expect {
            let screen = match &check.claim {
                Claim::CountOf(selector) => {
                    self.session
                        .matches(&self.selector(selector), None, Look { exhaustive: true, ..Look::default() })
                        .await?
                }
                Claim::TextOf(selector) => {
                    self.session.matches(&self.selector(selector), None, Look { text: true, ..Look::default() }).await?
                }
                _ => Matches::default(),
            };
            let path = self.selector(&check.path);
            let message = if matches!(check.claim, Claim::CountOf(_) | Claim::TextOf(_)) {
                "the screen disagrees with the data"
            } else {
                "the data is not as expected"
            };
            let outcome = data::judge(&found, &path, &check.claim, &screen, bindings, self.step().matching);
            let claim = data::describe(&path, &check.claim, bindings);
            let line =
                DataLine::new(claim.clone(), data::selected(&found, &path), outcome.seen().into(), outcome.holds());
            lines.push(line);
            unless_held(outcome, Rule::DataMismatch, message, claim)
                .map_err(|failure| failure.at(check.path.span()))?;
        }
        let value = |shown: &Shown| {
            let path = self.selector(&shown.path);
            reading::true_value(&found, &path, shown).map_err(|seen| {
                let finding = Finding::new(Rule::DataMismatch, "the data has no value for the screen to show");
                finding.expected(format!("{path} has {}", shown.what)).actual(seen).at(shown.path.span()).into()
            })
        };
        read_back.shown.iter().map(value).collect()
    }

    async fn read(&self, source: &DataSource) -> Result<Json> {
        let (root, bindings) = (&self.context.project.root, self.bindings());
        let left = self.deadline.saturating_duration_since(Instant::now()) + Duration::from_secs(1);
        let limit = self.step().timeout.unwrap_or(SLOW_SERVICE).min(left);
        let read = match source {
            DataSource::Http { url, headers } => {
                let address = config::address(&self.rules.base_url, &self.text(url));
                let address = address.map_err(|error| {
                    Finding::new(Rule::InvalidFlow, format!("this is not an address: {error}")).at(url.span())
                })?;
                let mut headers: Vec<_> =
                    headers.iter().map(|(name, value)| (name.clone(), self.text(value))).collect();
                let cookies = self.session.cookie_header(address.as_str()).await?;
                headers.extend((!cookies.is_empty()).then(|| ("Cookie".to_owned(), cookies)));
                read_http(&address, &headers, limit).await
            }
            DataSource::Command(command) => {
                read_command(&command.render_as(Dialect::Shell, bindings), root, limit).await
            }
            DataSource::Sqlite { file, query } => {
                read_sqlite(&root.join(self.text(file)), &query.render_as(Dialect::Sql, bindings), limit).await
            }
        };
        read.map_err(|error| match error {
            DataError::Refused(answer) => {
                Finding::new(Rule::DataMismatch, "the app did not give the data").actual(answer).into()
            }
            DataError::Unreadable(why) => {
                Finding::new(Rule::ReadBackFailed, "the data could not be read").actual(why).into()
            }
        })
    }
}
