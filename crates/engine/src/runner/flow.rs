//! One flow from its start to its result, with a second attempt where `judge` allows one.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use uiproof_core::observation::Request;
use uiproof_core::result::event::Event;
use uiproof_judge::retry::{self, Restart};
use uiproof_judge::rules::requests;
use uiproof_probe::{Reply, RouteRule, SavedLogin};

use crate::runner::attempt::ending;
use crate::runner::evidence::{record, trace};
use crate::runner::judging;
use crate::runner::prelude::*;
use crate::runner::waiting::browser_failed;
use crate::store::review_queue::ReviewQueue;

/// Runs `flow` to its verdict, with the judge's word on its questions.
pub(crate) fn run<'a>(context: RunContext<'a>, flow: &'a Flow) -> BoxFuture<'a, FlowResult> {
    Box::pin(async move { judging::decide(context.command, vec![drive(context, flow).await]).await.remove(0) })
}

/// The same, unless it comes to a write. That reaches no server, and ends the flow with no result.
pub(crate) async fn run_unless_it_writes(context: RunContext<'_>, flow: &Flow) -> Option<FlowResult> {
    let on_write = context.engine.cancel.child_token();
    let result = drive_until(context, flow, Some(on_write.clone())).await;
    if on_write.is_cancelled() { None } else { judging::decide(context.command, vec![result]).await.pop() }
}

/// Runs `flow` as far as code can decide it. After a crash or a lost session it starts over once,
/// unless it may have written.
///
/// Boxed, so that a flow that waits for its turn holds no memory, and no caller compiles the loop again.
pub(crate) fn drive<'a>(context: RunContext<'a>, flow: &'a Flow) -> BoxFuture<'a, FlowResult> {
    drive_until(context, flow, None)
}

/// With `on_write`, a write is held back and cancels that token, which ends the flow.
fn drive_until<'a>(
    context: RunContext<'a>,
    flow: &'a Flow,
    on_write: Option<CancellationToken>,
) -> BoxFuture<'a, FlowResult> {
    // A panic costs this flow alone. All that it shares with others outlives a poisoned lock.
    let attempts = run_attempts(context, flow, on_write).instrument(tracing::info_span!("flow", name = flow.id));
    Box::pin(AssertUnwindSafe(attempts).catch_unwind().map(move |outcome| {
        outcome.unwrap_or_else(|panic| {
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let finding = Finding::new(Rule::InternalError, "uiproof failed while it ran this flow");
            not_started(&context, flow, finding.actual(said.unwrap_or_default()))
        })
    }))
}

/// Tells that `flow` starts, and removes what its last run has left.
pub(super) fn announce(context: RunContext<'_>, flow: &Flow) {
    context.engine.emit(Event::flow_started(&flow.id));
    context.evidence.clear(&flow.id);
    // A calibration asks nobody, so what was open stays open.
    if context.specimens.is_none() {
        ReviewQueue::of(context.project).clear(&flow.id);
    }
}

async fn run_attempts(context: RunContext<'_>, flow: &Flow, on_write: Option<CancellationToken>) -> FlowResult {
    announce(context, flow);
    let with_login = with_login_steps(context, flow);
    let flow = with_login.as_ref().unwrap_or(flow);
    // Commands that do not go through the scheduler run flows side by side too.
    let (_alone, _shared) = match context.resets_for(flow) {
        true => (Some(context.app_data.write().await), None),
        false => (None, Some(context.app_data.read().await)),
    };
    let started = Instant::now();
    let Attempted { mut result, restart, login } = run_once(context, flow, None, on_write.as_ref()).await;
    let mut earlier = Vec::new();
    if let Some(restart) = restart {
        let expired = login.filter(|_| restart == Restart::WithFreshLogin);
        earlier.extend(result.finding);
        result = run_once(context, flow, expired.as_ref(), on_write.as_ref()).await.result;
    }
    result.state.extend((context.resets_for(flow) && !result.steps.is_empty()).then(|| "data reset".to_owned()));
    result.notes.extend(earlier.iter().map(crate::report::text::started_over));
    (result.earlier_attempts, result.duration_ms) = (earlier, started.elapsed().as_millis() as u64);
    result
}

/// Each instance of a desktop app starts with nothing saved, so there the login's steps come before the flow's own.
fn with_login_steps(context: RunContext<'_>, flow: &Flow) -> Option<Flow> {
    if !flow.requires_auth || !context.app.is_desktop() || context.app.has_auth_helper() {
        return None;
    }
    let (login, mut flow) = (context.project.login_flow()?.value?, flow.clone());
    let mut steps = login.steps;
    steps.iter_mut().for_each(|step| step.stage = None);
    flow.steps.splice(..0, steps);
    flow.requires_auth = false;
    Some(flow)
}

/// The result of a flow that did not get as far as its first step.
pub(crate) fn not_started(context: &CommandContext<'_>, flow: &Flow, finding: Finding) -> FlowResult {
    record::blank(context, flow).conclude(Some(finding.published(&context.secrets.redactor())))
}

pub(crate) fn interrupted() -> Finding {
    Finding::new(Rule::Interrupted, "the run was interrupted")
}

struct Attempted {
    result: FlowResult,
    restart: Option<Restart>,
    login: Option<Arc<SavedLogin>>,
}

async fn run_once(
    context: RunContext<'_>,
    flow: &Flow,
    expired: Option<&Arc<SavedLogin>>,
    on_write: Option<&CancellationToken>,
) -> Attempted {
    let cancel = on_write.unwrap_or(&context.engine.cancel);
    let start = async {
        if context.resets_for(flow) {
            context.reset_app().await?;
        }
        let mut attempt = FlowAttempt::begin(context, flow, Entry::of(context, flow, expired).await?).await?;
        attempt.fails_at_once = !context.waits_in_full;
        if let Some(on_write) = on_write {
            attempt.session.route(holding_writes(on_write.clone())).await.map_err(|error| browser_failed(&error))?;
        }
        trace::start(&mut attempt).await;
        record::start_coverage(&mut attempt, &flow.id).await;
        Ok(attempt)
    };
    let (result, may_have_written, login) =
        match cancel.run_until_cancelled(start).await.unwrap_or_else(|| Err(Box::new(interrupted()))) {
            Ok(mut attempt) => {
                let verdict = cancel.run_until_cancelled(ending::reach_verdict(&mut attempt)).await;
                let may_have_written = attempt.may_have_written || attempt.session.activity(requests::has_written);
                let login = attempt.login.clone();
                (record::finish(attempt, verdict.unwrap_or_else(|| Some(interrupted()))).await, may_have_written, login)
            }
            Err(finding) => (not_started(&context, flow, *finding), false, None),
        };
    Attempted { restart: retry::decide(&result, may_have_written, login.is_some()), result, login }
}

fn holding_writes(on_write: CancellationToken) -> RouteRule {
    let takes = move |request: &Request| {
        if request.is_write() {
            on_write.cancel();
        }
        request.is_write()
    };
    RouteRule { takes: Arc::new(takes), reply: Reply::Never, delay: Duration::ZERO, times: None }
}
