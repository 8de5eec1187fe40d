//! U8: a bug file and a requirement file for each fault, and their way to a fixer.

use uiproof_core::text::quoting::Dialect;
use uiproof_judge::consensus::{self, Consensus, Vote};

use super::execution::Record;
use super::specs::{Authored, expectation};
use super::{Bug, BugOrigin, Phase, Run, Stop, UxResult};
use crate::commands::prelude::*;

const FIXER_LIMIT: Duration = Duration::from_secs(3600);

/// What happened instead of what `flow` expects.
fn what_happened(flow: &Authored, finding: Option<&Finding>) -> String {
    let proposal = &flow.plan.proposal;
    let told = |finding: &Finding| {
        let step = finding.step.and_then(|step| proposal.flow.steps.get(step.checked_sub(1)?));
        let wanted = step.map(expectation).or(finding.expected.clone()).filter(|_| !consensus::is_error(finding.rule));
        let wanted = wanted.map(|wanted| format!(" (wanted: {wanted})")).unwrap_or_default();
        let cause = finding.causes.first().map(|cause| format!("; {cause}")).unwrap_or_default();
        format!("{}{wanted}{cause}", excerpt(&finding.reason(), 240))
    };
    match (finding, &proposal.suspicion) {
        (Some(finding), Some(suspicion))
            if consensus::is_miss(finding.rule) || finding.rule == Rule::EffectNotWitnessed =>
        {
            suspicion.clone()
        }
        (Some(finding), _) => told(finding),
        (None, suspicion) => format!("{}, in the rehearsal", suspicion.as_deref().unwrap_or_default()),
    }
}

pub(super) fn file(run: &Run<'_>, flows: &[Authored], records: &[Record], result: &mut UxResult) -> Result<(), Stop> {
    let (store, intake) = (run.store, run.intake);
    let failed = counted(result.count(&[Consensus::Fail, Consensus::Flaky]), "failed flow");
    run.phases.begin(Phase::Routing, format!("Writing up {failed}."));
    let finding_of = |at: usize| records[at].telling().filter(|run| run.verdict == Vote::Fail)?.result.finding.as_ref();
    // One broken endpoint or script is one bug, however many flows meet with it.
    let error_of = |at: usize| match finding_of(at) {
        Some(finding) => finding.actual.clone().filter(|_| consensus::is_error(finding.rule)),
        None => flows[at].plan.proposal.suspicion.clone(),
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for at in (0..flows.len()).filter(|at| matches!(result.flows[*at].consensus, Consensus::Fail | Consensus::Flaky)) {
        match groups.iter_mut().find(|group| error_of(at).is_some() && error_of(group[0]) == error_of(at)) {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    for group in groups {
        let (flow, record, finding) = (&flows[group[0]], &records[group[0]], finding_of(group[0]));
        let flakiness = result.flows[group[0]].consensus == Consensus::Flaky;
        let count = |vote| record.runs().filter(|run| run.verdict == vote).count();
        let how_often = format!(" It failed {} of {} runs.", count(Vote::Fail), record.runs().count());
        let literal_vs_actual = format!(
            "Expected: {}. Actual: {}.{}",
            flow.plan.proposal.goal_one_line.trim_end_matches('.'),
            what_happened(flow, finding),
            if flakiness && finding.is_some() { &how_often } else { "" }
        );
        let mut bug_slug = format!("{}--{}", intake.slug, flow.slug);
        if result.bugs.iter().any(|other| other.bug_slug == bug_slug) {
            bug_slug = format!("{bug_slug}-{}", flow.plan.flow_id);
        }
        let flow_ids: Vec<_> = group.iter().map(|at| flows[*at].plan.flow_id.clone()).collect();
        let document = json!({
            "bug_slug": bug_slug,
            "flow_id": flow.plan.flow_id,
            "also_affects": flow_ids[1..],
            "persona_description": intake.persona,
            "objectives": intake.objectives,
            "target_site": result.target,
            "literal_vs_actual": literal_vs_actual,
            "flakiness": flakiness,
            "steps": flow.plan.proposal.flow.steps,
            "finding": finding,
            "flow_path": flow.flow_path,
            "playwright_spec_path": flow.spec_path,
            "trace_paths": record.runs().filter_map(|run| run.trace_path.as_ref()).collect::<Vec<_>>(),
            "screenshot_paths": record.runs().flat_map(|run| &run.screenshots).collect::<Vec<_>>(),
            "consensus_pass_count": record.0.len(),
            "created_at": crate::store::clock::now(),
        });
        let path = store.write_json(format!("bugs/bug-{}.json", result.bugs.len() + 1), &document)?;
        let is_gap = finding.is_some_and(|finding| finding.rule == Rule::EffectNotWitnessed);
        let origin = if is_gap { BugOrigin::FlowEffectGap } else { BugOrigin::UxFlowFailure };
        let id = format!("SR-ux-{bug_slug}-{}", store.stamp());
        let requirement = json!({
            "id": id,
            "status": "open",
            "origin": {"kind": origin, "source": path},
            "problem_summary": literal_vs_actual,
            "acceptance_criteria": group.iter().map(|at| &flows[*at].spec_path).collect::<Vec<_>>(),
            "flakiness": flakiness,
            "created_at": crate::store::clock::now(),
        });
        let requirement_path =
            store.write_json(store.home(&format!("solution-requirements/{id}.json")), &requirement)?;
        let details =
            format!("{}: {}, filed as {requirement_path}", flow.plan.flow_id, result.flows[group[0]].consensus);
        run.phases.post(Notice::new(Occasion::IssueDiscovered).summary(&literal_vs_actual).details(details));
        let screenshot = record.telling().and_then(|run| run.screenshots.first().cloned());
        result.bugs.push(Bug {
            bug_slug,
            flow_ids,
            literal_vs_actual,
            origin,
            flakiness,
            path,
            requirement_path,
            screenshot,
        });
    }
    run.phases.end(format!("{} documented, each with a requirement file.", counted(result.bugs.len(), "bug")));
    Ok(())
}

/// Gives each requirement file to the fixer: its path as the last argument, and its text on standard input.
pub(super) async fn hand_over(command: &CommandContext<'_>, run: &Run<'_>, result: &mut UxResult) {
    let (Some(fixer), root) = (&run.options.on_bug, &command.project.root) else { return };
    for path in result.bugs.iter().map(|bug| &bug.requirement_path) {
        run.phases.say(&format!("Handing over {path}"));
        let mut line = format!("{} ", fixer.trim_end().trim_end_matches(';'));
        Dialect::Shell.append(&mut line, path);
        let handing = Shell(root).run(&line, std::fs::read_to_string(root.join(path)).ok(), FIXER_LIMIT);
        if let Some(Err(error)) = command.engine.cancel.run_until_cancelled(handing).await {
            result.notes.push(format!("--on-bug, given {path}, {error}"));
        }
    }
}
