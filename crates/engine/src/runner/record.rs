//! Writes a walk up as a result, with the evidence of a failure.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use uiproof_core::flow::Flow;
use uiproof_core::observation::{Activity, LogKind, Request, Resource};
use uiproof_core::redact::Redactor;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{BrowserError, FlowResult, Status};
use uiproof_core::text::excerpt;
use uiproof_judge::checks::address;

use super::{FlowAttempt, Result};
use crate::runner::context::CommandContext;

const MAX_BROWSER_ERRORS: usize = 50;

/// The result of `flow` before anything is known of it.
pub(super) fn blank(command: &CommandContext<'_>, flow: &Flow) -> FlowResult {
    let mut result = FlowResult::deprecated(&flow.id, &command.secrets.redact(&flow.name));
    let base = command.bindings.run.get("base_url").map_or("{base_url}", String::as_str);
    let url = flow.opened().next().map(|url| url.render(&command.bindings)).unwrap_or_default();
    let path = url.strip_prefix(base).unwrap_or_else(|| address::short(&url, base));
    (result.url, result.planned_steps) =
        (command.secrets.redact(if path.is_empty() { "/" } else { path }), flow.steps.len());
    result
}

/// Redacts the strings of a document, and leaves its keys and the words that are ours alone.
pub(super) fn redact_json(value: &mut Json, redactor: &Redactor) {
    match value {
        Json::String(text) => redactor.clean(text),
        Json::Array(items) => items.iter_mut().for_each(|item| redact_json(item, redactor)),
        Json::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| !["kind", "method", "resource"].contains(&key.as_str()))
            .for_each(|(key, field)| match field {
                Json::String(text) => redactor.clean_value(key, text),
                _ => redact_json(field, redactor),
            }),
        _ => {}
    }
}

impl FlowAttempt<'_> {
    /// What the flow's texts are redacted with.
    pub(super) fn redactor(&self) -> Arc<Redactor> {
        self.with_tokens.clone().unwrap_or_else(|| self.context.secrets.redactor())
    }

    /// From now on, a token that the app has named anywhere is masked everywhere. Other flows are not told of it, so
    /// that their pictures do not depend on the order of the run.
    pub(super) async fn learn_tokens(&mut self) {
        let known = self.context.secrets.redactor();
        let learned = self.context.engine.cancel.run_until_cancelled(Box::pin(self.session.with_issued_tokens(&known)));
        self.with_tokens = learned.await.map(Arc::new);
    }

    pub(super) async fn record(mut self, finding: Option<Finding>) -> FlowResult {
        // Without a finding or a log line, a result quotes nothing that the page has said.
        if finding.is_some() || self.session.activity(|activity| !activity.log.is_empty()) {
            self.learn_tokens().await;
        }
        let has_evidence =
            |finding: &&Finding| finding.rule.status() != Status::Skipped || finding.rule == Rule::Uncertain;
        if let Some(finding) = finding.as_ref().filter(has_evidence) {
            let cancel = self.context.engine.cancel.clone();
            if let Some(Err(super::StepError::Finding(gap))) =
                cancel.run_until_cancelled(self.keep_evidence(finding)).await
            {
                self.result.notes.push(gap.reason());
            }
        }
        self.context.engine.cancel.clone().run_until_cancelled(self.keep_trace(finding.as_ref())).await;
        let redactor = self.redactor();
        let shown = |text: &str| excerpt(&redactor.redact(text), 400);
        let review = self.review();
        self.detail_steps();
        self.result.duration_ms = self.result.steps.iter().map(|step| step.duration_ms).sum();
        self.corroborate();
        let Self { session, mut result, context, rules, .. } = self;
        session.activity(|activity| {
            let level = |kind| match kind {
                LogKind::Exception | LogKind::Error => Some("error"),
                LogKind::Warn => Some("warn"),
                _ => None,
            };
            let mut entries: Vec<_> =
                activity.log.iter().filter_map(|entry| Some((level(entry.kind)?, entry))).collect();
            entries.sort_by_key(|(level, _)| *level);
            result.browser_errors = entries
                .iter()
                .take(MAX_BROWSER_ERRORS)
                .map(|(level, entry)| BrowserError::new(level, shown(&entry.text)))
                .collect();
            result.trace.refusals = uiproof_judge::rules::activity::refusals(activity, &rules);
            result.trace.accepted_write =
                uiproof_judge::rules::activity::accepted_write(activity, &rules).map(|it| shown(&it));
            if context.sought.is_some() {
                let is_source =
                    |request: &&Request| matches!(request.resource, Resource::Page | Resource::Frame | Resource::Code);
                let loaded = activity
                    .requests
                    .iter()
                    .filter(is_source)
                    .filter(|request| request.status.is_some_and(|status| status < 400));
                result.trace.sources = loaded.map(|request| request.endpoint().to_owned()).collect();
            }
            let unplanned = activity.dialogs.iter().filter(|dialog| !dialog.planned).take(5);
            result.notes.extend(unplanned.map(|dialog| {
                format!("a {} dialog that no step answers was dismissed: {}", dialog.kind, dialog.message)
            }));
            result.notes.extend(
                (activity.dropped > 0).then(|| {
                    format!("{} log lines and requests were over the limit, and are not kept", activity.dropped)
                }),
            );
        });
        result.notes.extend(review.notes.into_iter().map(|(_, note)| note));
        result.notes = result.notes.iter().map(|note| shown(note)).collect();
        result.notes.dedup();
        // After an interrupt the whole browser goes, and need not be waited for.
        context.engine.cancel.run_until_cancelled(session.close()).await;
        result.conclude(finding.map(|finding| finding.published(&redactor)))
    }

    pub(super) fn console_log(&self) -> String {
        self.log_file("entries", |activity| json!(activity.log))
    }

    fn log_file(&self, key: &str, entries: impl FnOnce(&Activity) -> Json) -> String {
        let mut log = self
            .session
            .activity(|activity| json!({"version": 1, "dropped": activity.dropped, key: entries(activity)}));
        redact_json(&mut log, &self.redactor());
        format!("{log:#}\n")
    }

    /// The logs, and the screen and the DOM if the page can still give them.
    async fn keep_evidence(&mut self, finding: &Finding) -> Result {
        self.store_file("console.json", self.console_log())?;
        self.store_file("network.json", self.log_file("requests", |activity| json!(activity.requests)))?;
        if matches!(finding.rule, Rule::FrozenPage | Rule::BrowserFailed | Rule::AppExited)
            || self.session.is_navigating()
        {
            self.result.notes.push("the page could give no screenshot and no DOM".to_owned());
            return Ok(());
        }
        // The screen that a flow fails on tells which files it has to do with.
        tokio::time::timeout(Duration::from_secs(2), self.trace_marks()).await.ok();
        Box::pin(self.store_failure_screen(finding)).await
    }
}
