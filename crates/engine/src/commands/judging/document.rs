//! A verdict as its six-section document.

use super::{Control, Fact, JudgePlan, JudgeResult, PlannedStage, StageVerdict};
use crate::commands::prelude::*;
use crate::report::{bullets, link, placed, plain, section};

/// Like [`plain`], but as code where that is safe, since a JSONPath is hard to read through its escapes.
fn verbatim(text: &str) -> String {
    if text.contains(['`', '<', '|']) { plain(text) } else { format!("`{}`", excerpt(text, 600)) }
}

fn cited(fact: &Fact) -> String {
    verbatim(&format!("{}: {}", fact.claim, fact.seen))
}

pub(super) fn judge_of(plan: &JudgePlan) -> &str {
    plan.judge.as_deref().unwrap_or("none, so the questions wait for `uiproof review`")
}

/// The document. Every section is there on every path, and the last line is the verdict.
pub(super) fn markdown(result: &JudgeResult) -> String {
    let home = result.document.parent().unwrap_or(Path::new("/"));
    let cite = |path: &Path| link("", &files::relative(&result.dir.join(path), home));
    let stages = || result.plan.stages.iter().zip(&result.stages);
    let by_stage = |body: &dyn Fn(&PlannedStage, &StageVerdict) -> String| {
        stages().map(|(planned, stage)| format!("### {}\n\n{}", plain(&stage.name), body(planned, stage))).join("\n")
    };
    let sections = [
        ("Scope", scope(&result.plan)),
        ("Environment", environment(result)),
        ("What the judge saw", by_stage(&|planned, stage| seen(result, planned, stage, &cite))),
        ("Read-back", by_stage(&read_back)),
        ("Findings", findings(result, &cite)),
        ("Verdict", verdict(result, &cite)),
    ];
    let sections = sections.map(|(title, body)| section(title, &body)).concat();
    format!("# Verdict on {}\n{sections}\nVERDICT: {}\n", plain(&result.plan.flow), result.verdict)
}

fn scope(plan: &JudgePlan) -> String {
    let lines = [
        Some(format!("Flow: {}", plain(&plan.flow))),
        Some(format!("Intent: {}", plain(&plan.intent))),
        plan.adapter.as_ref().map(|adapter| format!("Adapter: {}", plain(adapter))),
        Some(format!("Stages: {}", plan.stages.iter().map(|stage| plain(&stage.name)).join("; "))),
        Some(format!("Side effects: {}", if plan.side_effects { "it writes real data" } else { "none declared" })),
    ];
    bullets(lines.into_iter().flatten())
}

fn environment(result: &JudgeResult) -> String {
    let provenance = &result.provenance;
    let server = match provenance.server {
        _ if result.flow.steps.is_empty() => "not driven",
        ServerOwner::Started => "started by uiproof",
        ServerOwner::ThisCheckout => "already running from this checkout",
        _ => "already running; its checkout cannot be known",
    };
    let changes = if provenance.dirty == Some(true) { ", with changes" } else { "" };
    let lines = [
        Some(format!("App: {} ({server})", plain(&result.plan.app))),
        provenance.commit.as_ref().map(|commit| format!("Commit: {commit}{changes}")),
        Some(format!("Judge: {}", result.plan.judge.as_deref().map_or(judge_of(&result.plan).to_owned(), plain))),
        Some(format!("Cost: {}", result.cost)),
        Some(format!("Started: {}, and took {}", result.timestamp, report::time(result.flow.duration_ms))),
    ];
    bullets(lines.into_iter().flatten())
}

fn seen(result: &JudgeResult, planned: &PlannedStage, stage: &StageVerdict, cite: &dyn Fn(&Path) -> String) -> String {
    let steps = planned.first_step..planned.first_step + planned.steps.len();
    let heard = result.flow.judgements.iter().filter(|it| steps.contains(&it.step) && it.hearing.is_some());
    let hearings: Vec<_> = heard.map(|judgement| bullets(hearing(judgement, cite))).collect();
    if !hearings.is_empty() {
        return hearings.join("\n");
    }
    let why = match result.flow.finding.as_ref().filter(|finding| !finding.rule.is_of_judge()) {
        _ if planned.rubric.is_empty() && planned.read.is_empty() => "this stage has no rubric".to_owned(),
        Some(finding) if matches!(result.flow.status, Status::Fail | Status::Stale) => {
            let step = finding.step.map_or("the end of the flow".to_owned(), |step| format!("step {step}"));
            format!("the mechanical gate failed at {step}")
        }
        Some(finding) => plain(&finding.message),
        None if stage.screenshot.is_none() => "the flow stopped before this stage".to_owned(),
        None => "the question waits for `uiproof review`".to_owned(),
    };
    let picture = stage.screenshot.iter().map(|path| format!("Screenshot: {}", cite(path)));
    bullets([format!("Not invoked: {why}")].into_iter().chain(picture))
}

fn hearing(judgement: &Judgement, cite: &dyn Fn(&Path) -> String) -> Vec<String> {
    let Some(hearing) = &judgement.hearing else { return Vec::new() };
    let sent = match hearing.pictures {
        0 | 1 => String::new(),
        count => format!(", sent as {count} tiles"),
    };
    let mut lines = vec![
        format!("Rubric: {}", plain(&judgement.question.rubric)),
        format!("Screenshot: {}{sent}", cite(Path::new(&judgement.screenshot))),
    ];
    lines.extend(hearing.failure.iter().map(|why| format!("No answer: {}", plain(why))));
    if let Some(answer) = &hearing.answer {
        lines.push(format!("Answer: {answer}, by {}", plain(judgement.answered_by())));
        lines.push(format!("Saw: {}", plain(&answer.saw)));
        lines.extend(judgement.question.read.iter().map(|wanted| {
            let reading = answer.readings.get(&wanted.id).map_or("nothing".to_owned(), |it| verbatim(it));
            format!("Read as {}: {reading}", plain(&wanted.what))
        }));
    }
    lines.extend(match &hearing.control {
        Control::Answered(blank) => Some(format!("Control, over a blank frame: {blank}")),
        Control::Unanswered(why) => Some(format!("Control: no answer: {}", plain(why))),
        _ => None,
    });
    lines
}

fn read_back(planned: &PlannedStage, stage: &StageVerdict) -> String {
    match (stage.read_back.is_empty(), planned.has_read_back) {
        (false, _) => bullets(stage.read_back.iter().map(cited)),
        (true, true) => bullets(["Not reached: the flow stopped".to_owned()]),
        (true, false) => bullets(["This stage has no read-back".to_owned()]),
    }
}

fn findings(result: &JudgeResult, cite: &dyn Fn(&Path) -> String) -> String {
    let flow = &result.flow;
    let of_code = flow.finding.clone().filter(|finding| !finding.rule.is_of_judge());
    let of_judge = flow.judgements.iter().filter(|it| of_code.is_none() || it.hearing.is_some());
    let findings = of_code.iter().cloned().chain(of_judge.filter_map(Judgement::objection)).map(|finding| {
        let expected = finding.expected.iter().map(|expected| format!("Expected: {expected}"));
        let details =
            expected.chain(finding.causes.iter().cloned()).chain([format!("Next: {}", finding.rule.advice())]);
        let details: String = details.map(|detail| format!("\n  - {}", plain(&detail))).collect();
        format!("{}{details}", plain(&placed(&finding.location, &finding.reason())))
    });
    let evidence = flow.screenshot.iter().chain(&flow.evidence).map(|path| cite(Path::new(path))).collect::<Vec<_>>();
    let evidence = (of_code.is_some() && !evidence.is_empty()).then(|| format!("Evidence: {}", evidence.join(", ")));
    let notes = flow.notes.iter().map(|note| format!("Note: {}", plain(note)));
    bullets(findings.chain(evidence).chain(notes))
}

fn verdict(result: &JudgeResult, cite: &dyn Fn(&Path) -> String) -> String {
    let rows = result.stages.iter().map(|stage| {
        let picture = stage.screenshot.as_deref().map_or("none".to_owned(), cite);
        let data = stage.read_back.last().map_or("none".to_owned(), cited);
        format!("| {} | {} | {picture} | {data} |\n", plain(&stage.name), stage.verdict)
    });
    let question = result.question.as_ref().map(|ask| format!("\nFor a person: {}\n", plain(ask))).unwrap_or_default();
    format!("| Stage | Verdict | Screenshot | Read-back |\n|---|---|---|---|\n{}{question}", rows.collect::<String>())
}
