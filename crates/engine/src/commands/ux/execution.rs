//! U6 and U7: three executors run every flow, and run again those on which they disagree.

use futures_util::{StreamExt, TryStreamExt, stream};
use uiproof_core::redact::trace::TraceMode;
use uiproof_judge::consensus::{self, Caveat, CheckTrust, Consensus, Vote};
use uiproof_strategy::explore::{self, PageDriver};
use uiproof_strategy::select::scope::runs_alone;

use super::exploring::GRACE;
use super::phases::{Phase, roster};
use super::specs::{Authored, expectation};
use super::{FlowVerdict, Proposer, Question, QuestionKind, Run, Stop, UxResult, sessions_at_once};
use crate::commands::prelude::*;
use crate::runner::ExplorerContext;

const EXECUTORS: usize = 3;
const RECHECK_LIMIT: std::time::Duration = std::time::Duration::from_secs(5);

/// One run of a flow, as its file in `executions/` holds it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Execution {
    pub verdict: Vote,
    pub trace_path: Option<String>,
    pub screenshots: Vec<String>,
    /// Whether it missed its item only because that is on a later page of the list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paged_away: bool,
    /// Its paths are relative to the run's folder.
    pub result: FlowResult,
}

/// The runs of one flow, round by round.
#[derive(Clone, Default)]
pub(super) struct Record(pub Vec<Vec<Execution>>);

impl Record {
    fn votes(&self) -> Vec<Vec<Vote>> {
        self.0.iter().map(|round| round.iter().map(|run| run.verdict).collect()).collect()
    }

    pub fn runs(&self) -> impl Iterator<Item = &Execution> {
        self.0.iter().flatten()
    }

    /// The runs that passed or failed on evidence, or all if none did. The others would read as failures of the site.
    fn counted(&self) -> impl Iterator<Item = &Execution> {
        let counts = |run: &&Execution| matches!(run.verdict, Vote::Pass | Vote::Fail);
        let has_votes = self.runs().any(|run| counts(&run));
        self.runs().filter(move |run| counts(run) || !has_votes)
    }

    /// The first failure, or else the first run that did not pass, or else the first.
    pub fn telling(&self) -> Option<&Execution> {
        self.runs().min_by_key(|run| (run.verdict != Vote::Fail, run.verdict == Vote::Pass))
    }

    fn consensus(&self, flow: &Authored) -> Consensus {
        let proposal = &flow.plan.proposal;
        let meets_leftover =
            |run: &Execution| run.result.finding.as_ref().is_some_and(|found| consensus::may_be_leftover(found.rule));
        let caveats = [
            proposal.failed_rehearsal.then_some(Caveat::FailedRehearsal),
            proposal.raised_an_alert.then_some(Caveat::AlertInRehearsal),
            (proposal.may_not_repeat && self.runs().all(meets_leftover)).then_some(Caveat::UsedUp),
            self.runs().any(|run| run.paged_away).then_some(Caveat::PagedAway),
        ];
        consensus::pool_with(&self.votes(), &caveats.into_iter().flatten().collect::<Vec<_>>())
    }
}

/// The keys of an execution's file beside those of [`Execution`].
fn account(flow: &Authored, result: &FlowResult, verdict: Vote) -> serde_json::Value {
    let finding = result.finding.as_ref();
    let is_gap = finding.is_some_and(|finding| finding.rule == Rule::EffectNotWitnessed);
    let held = |step: usize| result.steps.get(step - 1).map(|step| step.held);
    let deltas = flow.plan.proposal.flow.steps.iter().enumerate().map(|(index, line)| {
        let broken = finding.filter(|finding| finding.step == Some(index + 1));
        let matches = held(index + 1) == Some(true) && broken.is_none();
        let actual = broken.map(|finding| finding.reason());
        let actual = actual.unwrap_or_else(|| if matches { "as expected" } else { "not reached" }.to_owned());
        json!({"step": index + 1, "expected": expectation(line), "actual": actual, "match": matches})
    });
    // Declared effects are required in their order, so those before the missing one were seen.
    let missing = finding.filter(|_| is_gap).and_then(|finding| finding.location.as_ref());
    let missing =
        flow.flow.effects.iter().position(|effect| missing.is_some_and(|at| effect.span().location().line == at.line));
    let effects = flow.effects.iter().enumerate().map(|(index, effect)| {
        let observed = effect.step.map_or(finding.is_none() || Some(index) < missing, |step| held(step) == Some(true));
        json!({"kind": effect.kind, "value": effect.value, "observed": observed})
    });
    let gap = finding
        .filter(|_| is_gap)
        .map(|finding| format!("{}: {}", finding.expected.as_deref().unwrap_or_default(), finding.reason()));
    json!({
        "expectation_deltas": deltas.collect::<Vec<_>>(),
        "flow_effect_witness": {
            "verdict": if finding.is_none() { "pass" } else if is_gap { "fail" } else { "n/a" },
            "expected_user_effects": effects.collect::<Vec<_>>(),
            "gap_if_failed": gap,
        },
        "failure_reason": match verdict {
            Vote::Pass => None,
            Vote::EnvFailure => Some("env-failure"),
            _ if is_gap => Some("flow-effect-not-witnessed"),
            _ => Some("playwright-assertion-failed"),
        },
        "duration_ms": result.duration_ms,
        "executed_at": crate::store::clock::now(),
        "notes": result.failure_reason.as_deref().unwrap_or("every step and every effect held"),
    })
}

/// Puts back the setting that `flow` changes.
async fn undo(context: RunContext<'_>, flow: &Authored) {
    let proposal = &flow.plan.proposal;
    if !proposal.undo.is_empty() {
        let explorer_context = ExplorerContext::new(context, &[]);
        let mut driver = explorer_context.driver();
        driver.restart(&proposal.flow.keys, false).await;
        let limit = if context.engine.cancel.is_cancelled() { GRACE } else { context.project.config.flow_timeout };
        tokio::time::timeout(limit, driver.take(&proposal.undo)).await.ok();
        driver.close().await;
    }
}

/// Whether an explorer's flow has missed its item because the runs before it have filled the list's first page.
async fn is_paged_away(context: RunContext<'_>, flow: &Authored, result: &FlowResult) -> bool {
    let missed = result.finding.as_ref().filter(|finding| consensus::is_miss(finding.rule));
    let proposal = &flow.plan.proposal;
    let Some(step) = missed.and_then(|finding| finding.step).filter(|_| proposal.standing == CheckTrust::Grounded)
    else {
        return false;
    };
    let explorer_context = ExplorerContext::new(context, &[]);
    let mut driver = explorer_context.driver();
    let found = context.engine.cancel.run_until_cancelled(explore::is_paged_away(&mut driver, proposal, step)).await;
    driver.close().await;
    found == Some(true)
}

/// Has `executor` run `flow`, unless it did before the run was cut short. Both numbers count from 1.
async fn run_once(
    context: RunContext<'_>,
    run: &Run<'_>,
    flow: &Authored,
    executor: usize,
    round: usize,
) -> Result<Execution> {
    let (store, id) = (run.store, &flow.plan.flow_id);
    let name = if round == 1 { id.clone() } else { format!("{id}-pass{round}") };
    let dir = format!("executions/executor-{executor}");
    let file = format!("{dir}/{name}.json");
    if let Some(earlier) = store.read::<Execution>(&file).filter(|earlier| earlier.verdict != Vote::EnvFailure) {
        return Ok(earlier);
    }
    if context.engine.cancel.is_cancelled() {
        return Err(Error::Interrupted);
    }
    let (mut command, mut own) = (context.fork(), flow.flow.clone());
    own.id.clone_from(&name);
    if flow.plan.proposal.suspicion.is_some() {
        // Its rehearsal has waited already, so its last check need not wait as long.
        let limit = context.project.config.step_timeout.min(RECHECK_LIMIT);
        let last_check = own.steps.iter_mut().rfind(|step| step.action.name().starts_with("assert"));
        last_check.into_iter().for_each(|step| step.timeout = step.timeout.or(Some(limit)));
    }
    command.secrets.learn_flow(&own, &mut command.bindings);
    command.evidence.move_to(&store.dir.join(&dir));
    command.traces = TraceMode::Always;
    let mut result = runner::run(RunContext { command: &command, app: context.app }, &own).await;
    if result.finding.is_some() {
        Box::pin(undo(context, flow)).await;
    }
    if result.finding.as_ref().is_some_and(|finding| finding.rule == Rule::Interrupted) {
        return Err(Error::Interrupted);
    }
    result.id.clone_from(id);
    let (recorded, trace) =
        (command.evidence.dir(&name).join("trace.zip"), store.dir.join(format!("{dir}/traces/{name}.zip")));
    let has_trace = trace.parent().is_some_and(|dir| std::fs::create_dir_all(dir).is_ok())
        && std::fs::rename(&recorded, &trace).is_ok();
    let steps = result.steps.iter_mut().filter_map(|step| step.screenshot.as_mut());
    for path in result.evidence.iter_mut().chain(&mut result.screenshot).chain(steps) {
        let whole = command.evidence.results.join(&*path);
        *path = files::relative(if whole == recorded && has_trace { &trace } else { &whole }, &store.dir);
    }
    let pictures = result.screenshot.iter().chain(result.evidence.iter().filter(|path| path.ends_with(".png")));
    let vote = consensus::vote(result.finding.as_ref(), &result.trace.refusals, flow.plan.proposal.standing);
    let shares_session = round == 1 && !runs_alone(&flow.flow) && flow.flow.requires_auth;
    let paged_away = vote == Vote::Fail && Box::pin(is_paged_away(context, flow, &result)).await;
    let verdict = match vote {
        _ if paged_away => Vote::Inconclusive,
        Vote::Fail if shares_session && consensus::misses_session_message(&flow.flow, &result) => Vote::EnvFailure,
        vote => vote,
    };
    let execution = Execution {
        verdict,
        paged_away,
        trace_path: has_trace.then(|| store.cite(&trace)),
        screenshots: pictures.map(|path| store.cite(path)).collect(),
        result,
    };
    let mut document = json!({"executor": executor, "flow_id": id, "verdict": verdict});
    for part in [account(flow, &execution.result, verdict), json!(execution)] {
        part.as_object().into_iter().flatten().for_each(|(key, value)| document[key] = value.clone());
    }
    store.write_json(file, &document)?;
    Ok(execution)
}

/// One round of the flows at `places`. The executors work side by side in the first, on all that do not run alone.
async fn round(
    context: RunContext<'_>,
    run: &Run<'_>,
    (flows, records): (&[Authored], &mut [Record]),
    places: &[usize],
    number: usize,
) -> Result {
    let task = counted(places.len(), "flow");
    let details = format!("Round {number}: {task} × {EXECUTORS} executors against {}", context.app.base_url);
    run.phases.post(
        Notice::new(Occasion::WaitingOnAgents).agents(roster("executor", |_| format!("run {task}"))).details(&details),
    );
    let (alone, together): (Vec<_>, Vec<_>) =
        places.iter().copied().partition(|at| number > 1 || runs_alone(&flows[*at].flow));
    let mut finished = 0;
    for (group, at_once) in [(together, sessions_at_once()), (alone, 1)] {
        let turns = group.iter().flat_map(|at| (1..=EXECUTORS).map(move |executor| (*at, executor)));
        let turns = turns.map(async |(at, executor)| {
            Ok::<_, Error>(((at, executor), run_once(context, run, &flows[at], executor, number).await?))
        });
        let (mut running, mut runs) =
            (stream::iter(turns.collect::<Vec<_>>()).buffer_unordered(at_once), BTreeMap::new());
        while let Some((turn, execution)) = running.try_next().await? {
            runs.insert(turn, execution);
            finished += 1;
            if finished % (5 * EXECUTORS) == 0 {
                run.phases.say(&format!("   {} of {task} run", finished / EXECUTORS));
            }
        }
        for at in &group {
            records[*at].0.push((1..=EXECUTORS).filter_map(|executor| runs.remove(&(*at, executor))).collect());
        }
    }
    let tally = |executor: usize| {
        let count = |vote| places.iter().filter(|at| records[**at].0[number - 1][executor].verdict == vote).count();
        let [pass, fail, doubt, env] = [Vote::Pass, Vote::Fail, Vote::Inconclusive, Vote::EnvFailure].map(count);
        format!("{pass} pass, {fail} fail, {doubt} inconclusive, {env} env-failure")
    };
    run.phases.post(Notice::new(Occasion::AgentsComplete).agents(roster("executor", tally)).details(details));
    match context.app.why_down().await {
        Some(why) => Err(Error::Infrastructure(format!("the site no longer answers: {why}"))),
        None => Ok(()),
    }
}

fn settle(run: &Run<'_>, flow: &Authored, record: &Record, result: &mut UxResult) -> Result {
    let (id, proposal, consensus, rounds) =
        (&flow.plan.flow_id, &flow.plan.proposal, record.consensus(flow), record.votes());
    let is_unanimous = consensus::is_unanimous(&rounds.concat()) && consensus != Consensus::Flaky;
    let document = json!({
        "flow_id": id,
        "consensus": consensus,
        "confidence": if is_unanimous { "high" } else { "medium" },
        "disagreement": !is_unanimous,
        "rounds": rounds,
        "error_in_rehearsal": proposal.suspicion.as_ref().filter(|_| proposal.failed_rehearsal),
    });
    run.store.write_json(format!("consensus/{id}.json"), &document)?;
    let finding = record.telling().and_then(|run| run.result.finding.clone());
    if consensus == Consensus::Disputed
        || consensus == Consensus::Inconclusive && flow.plan.source_explorers == [Proposer::Literal]
    {
        let why = finding.as_ref().map(|finding| finding.reason()).unwrap_or_default();
        let traces: Vec<_> =
            record.0.last().into_iter().flatten().filter_map(|run| run.trace_path.as_deref()).collect();
        let hint = if proposal.may_not_repeat {
            " It held the first time; if it cannot be repeated with the same data, put {session_id} into that."
        } else {
            ""
        };
        let text = format!(
            "Is {id} ({}) right, or the site? Its runs settle nothing: {}. One ended with: {why}.{hint} Traces: {}",
            proposal.name,
            super::report::votes(&rounds),
            traces.join(", ")
        );
        result.questions.push(Question::new(QuestionKind::UnsettledFlow, text));
    }
    result.flows.push(FlowVerdict {
        flow_id: id.clone(),
        name: proposal.name.clone(),
        source_explorers: flow.plan.source_explorers.clone(),
        writes: proposal.writes,
        consensus,
        rounds,
        finding: finding.filter(|_| consensus != Consensus::Pass),
        flow_path: flow.flow_path.clone(),
        playwright_spec_path: flow.spec_path.clone(),
        runs: record.counted().map(|run| run.result.clone()).collect(),
    });
    Ok(())
}

pub(super) async fn execute(
    context: RunContext<'_>,
    run: &Run<'_>,
    flows: &[Authored],
    result: &mut UxResult,
) -> Result<Vec<Record>, Stop> {
    let (mut records, mut places) = (vec![Record::default(); flows.len()], (0..flows.len()).collect::<Vec<_>>());
    let all = counted(flows.len(), "flow");
    run.phases.begin(Phase::Execution, format!("Three executors each run {all}, with traces."));
    round(context, run, (flows, &mut records), &places, 1).await?;
    let passed = records.iter().flat_map(Record::runs).filter(|run| run.verdict == Vote::Pass).count();
    run.phases.end(format!("{passed} of {} runs passed.", EXECUTORS * flows.len()));

    for number in 2.. {
        places.retain(|at| consensus::needs_another_round(&records[*at].votes()));
        if number == 2 {
            run.phases.begin(
                Phase::Consensus,
                format!("Pooling the verdicts, with {} to re-examine.", counted(places.len(), "flow")),
            );
        }
        if places.is_empty() {
            break;
        }
        round(context, run, (flows, &mut records), &places, number).await?;
    }
    for (flow, record) in flows.iter().zip(&records) {
        settle(run, flow, record, result)?;
    }
    let verdicts = result.flows.iter().map(|flow| format!("\n{}: {} ({})", flow.flow_id, flow.consensus, flow.name));
    run.phases.end(format!("{} of {all} passed.{}", result.count(&[Consensus::Pass]), verdicts.collect::<String>()));
    Ok(records)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_without_evidence_does_not_speak_for_a_flow_that_passed() {
        let counted = |votes: &[Vote]| -> Vec<_> {
            let result = FlowResult::deprecated("a", "a");
            let run = |vote: &Vote| Execution {
                verdict: *vote,
                trace_path: None,
                screenshots: vec![],
                paged_away: false,
                result: result.clone(),
            };
            Record(vec![votes.iter().map(run).collect()]).counted().map(|run| run.verdict).collect()
        };
        assert_eq!(counted(&[Vote::Inconclusive, Vote::Pass, Vote::EnvFailure]), [Vote::Pass]);
        assert_eq!(counted(&[Vote::Pass, Vote::Fail]), [Vote::Pass, Vote::Fail]);
        assert_eq!(counted(&[Vote::EnvFailure]), [Vote::EnvFailure]);
    }
}
