//! Writes an attempt up as a result, with the evidence of a failure.

use itertools::Itertools;
use serde_json::{Value as Json, json};
use uiproof_core::observation::{Activity, LogEntry, LogKind};
use uiproof_core::result::{BrowserError, Status};
use uiproof_core::text::excerpt;
use uiproof_judge::checks::address;
use uiproof_judge::rules::requests;

use crate::runner::actions::question;
use crate::runner::evidence::{failure_screen, redact_json, trace};
use crate::runner::prelude::*;
use crate::store::coverage::ObservedRun;

const MAX_BROWSER_ERRORS: usize = 50;

/// The result of `flow` before anything is known of it.
pub fn blank(command: &CommandContext<'_>, flow: &Flow) -> FlowResult {
    let mut result = FlowResult::deprecated(&flow.id, &command.secrets.redact(&flow.name));
    let base = command.bindings.run.get("base_url").map_or("{base_url}", String::as_str);
    let url = flow.opened().next().map(|url| url.render(&command.bindings)).unwrap_or_default();
    let path = url.strip_prefix(base).unwrap_or_else(|| address::short(&url, base));
    (result.url, result.planned_steps) =
        (command.secrets.redact(if path.is_empty() { "/" } else { path }), flow.steps.len());
    result
}

pub async fn finish(mut attempt: FlowAttempt<'_>, finding: Option<Finding>) -> FlowResult {
    // Without a finding, a plain log line is quoted only by an effect or a trace.
    let quotes_all = !attempt.flow.effects.is_empty() || attempt.evidence.recording.is_some();
    let is_quoted = |entry: &LogEntry| quotes_all || entry.kind != LogKind::Log;
    if finding.is_some() || attempt.session.activity(|activity| activity.log.iter().any(is_quoted)) {
        attempt.learn_tokens().await;
    }
    attempt
        .context
        .engine
        .cancel
        .run_until_cancelled(note_coverage(&attempt, &attempt.flow.id, finding.is_none()))
        .await;
    let has_evidence = |finding: &&Finding| finding.rule.status() != Status::Skipped || finding.rule == Rule::Uncertain;
    if let Some(finding) = finding.as_ref().filter(has_evidence) {
        let cancel = attempt.context.engine.cancel.clone();
        if let Some(Err(StepError::Finding(gap))) =
            cancel.run_until_cancelled(keep_evidence(&mut attempt, finding)).await
        {
            attempt.note(gap.reason());
        }
    }
    attempt.context.engine.cancel.clone().run_until_cancelled(trace::keep(&mut attempt, finding.as_ref())).await;
    let result = write_up(&mut attempt, finding);
    // After an interrupt the whole browser goes, and need not be waited for.
    attempt.context.engine.cancel.run_until_cancelled(attempt.session.close()).await;
    result
}

/// The result, from all that the session has seen so far.
pub fn write_up(attempt: &mut FlowAttempt<'_>, finding: Option<Finding>) -> FlowResult {
    let redactor = attempt.redactor();
    let shown = |text: &str| excerpt(&redactor.redact(text), 400);
    let review = attempt.review();
    attempt.result.duration_ms = attempt.result.steps.iter().map(|step| step.duration_ms).sum();
    let origin = address::origin(&attempt.rules.base_url).unwrap_or_default();
    attempt.session.activity(|activity| {
        for (at, step) in attempt.result.steps.iter_mut().enumerate() {
            step.detail.complete(at + 1, activity, &origin, &redactor);
        }
    });
    // It quotes the steps' details, which are only now free of secrets.
    question::corroborate(attempt);
    let mut result = std::mem::replace(&mut attempt.result, blank(&attempt.context, attempt.flow));
    let FlowAttempt { session, rules, mocks, flow, .. } = &*attempt;
    result.state = flow.state.describe().iter().map(|line| shown(line)).collect();
    session.activity(|activity| {
        let level = |kind| match kind {
            LogKind::Exception | LogKind::Error => Some("error"),
            LogKind::Warn => Some("warn"),
            _ => None,
        };
        let mut entries: Vec<_> = activity.log.iter().filter_map(|entry| Some((level(entry.kind)?, entry))).collect();
        entries.sort_by_key(|(level, _)| *level);
        result.browser_errors = entries
            .iter()
            .take(MAX_BROWSER_ERRORS)
            .map(|(level, entry)| BrowserError::new(level, shown(&entry.text)))
            .collect();
        let mocked = uiproof_judge::rules::mocks::describe(mocks.as_deref().unwrap_or_default(), activity);
        result.mocked = mocked.iter().map(|line| shown(line)).collect();
        result.trace.refusals = requests::refusals(activity, rules);
        result.trace.accepted_write = requests::accepted_write(activity, rules).map(|it| shown(&it));
        let failure = uiproof_judge::rules::final_failure(activity, rules);
        result.trace.final_failure = failure.and_then(|it| it.actual).map(|it| shown(&it));
        let unplanned = activity.dialogs.iter().filter(|dialog| !dialog.planned).take(5);
        result.notes.extend(
            unplanned.map(|dialog| {
                format!("a {} dialog that no step answers was dismissed: {}", dialog.kind, dialog.message)
            }),
        );
        result.notes.extend(
            (activity.dropped > 0)
                .then(|| format!("{} log lines and requests were over the limit, and are not kept", activity.dropped)),
        );
    });
    result.notes.extend(review.notes.into_iter().map(|note| note.text));
    result.notes = result.notes.iter().map(|note| shown(note)).unique().collect();
    result.conclude(finding.map(|finding| finding.published(&redactor)))
}

pub fn console_log(attempt: &FlowAttempt<'_>) -> String {
    log_file(attempt, "entries", |activity| json!(activity.log))
}

fn log_file(attempt: &FlowAttempt<'_>, key: &str, entries: impl FnOnce(&Activity) -> Json) -> String {
    let mut log =
        attempt.session.activity(|activity| json!({"version": 1, "dropped": activity.dropped, key: entries(activity)}));
    redact_json(&mut log, &attempt.redactor());
    format!("{log:#}\n")
}

/// The logs, and the screen and the DOM if the page can still give them.
async fn keep_evidence(attempt: &mut FlowAttempt<'_>, finding: &Finding) -> Result {
    attempt.store_file("console.json", console_log(attempt))?;
    attempt.store_file("network.json", log_file(attempt, "requests", |activity| json!(activity.requests)))?;
    if matches!(finding.rule, Rule::FrozenPage | Rule::BrowserFailed | Rule::AppExited)
        || attempt.session.is_navigating()
    {
        attempt.note("the page could give no screenshot and no DOM");
        return Ok(());
    }
    tokio::time::timeout(Duration::from_secs(2), note_probes(attempt)).await.ok();
    Box::pin(failure_screen::store(attempt, finding)).await
}

/// Notes which probes have fired so far. Some fire only while their part of the page shows.
pub async fn note_probes(attempt: &mut FlowAttempt<'_>) {
    attempt.result.trace.fired = attempt.session.fired().await;
}

/// Has the session note what it runs, if the command records that. If it cannot, all that it loads counts as run.
pub async fn start_coverage(attempt: &mut FlowAttempt<'_>, id: &str) {
    let Some(record) = &attempt.context.coverage else { return };
    attempt.evidence.expected_data = record.expected_data(id);
    if attempt.evidence.expected_data.is_none() {
        attempt.session.start_coverage().await.ok();
    }
}

/// Records what the flow `id` has run. One that has not `passed` may have stopped short, and is forgotten.
pub async fn note_coverage(attempt: &FlowAttempt<'_>, id: &str, passed: bool) {
    let (session, expected) = (&attempt.session, attempt.evidence.expected_data);
    let Some(record) = &attempt.context.coverage else { return };
    let mut run = None;
    if passed {
        let (data, had_data) = (session.data_digest().await, session.has_had_data());
        if expected.is_some() && data == expected {
            return;
        }
        let has_functions = expected.is_none();
        let has_written = session.activity(|activity| activity.requests.iter().any(|request| request.is_write()));
        let observed = |coverage| ObservedRun { coverage, has_functions, has_written, had_data, data };
        run = session.coverage().await.map(observed);
    }
    record.note(id, attempt.context.project, run.as_ref());
}
