//! Results for a terminal. They read well without colour.

use uiproof_core::probe::ProbeResult;
use uiproof_core::result::Proof;
use uiproof_core::result::capture::CaptureResult;
use uiproof_core::text::duration::display;
use uiproof_core::text::quoting::shell_word;

use crate::files::tidy;
use crate::prelude::*;

/// `250ms`, `1.5s`, `2m 5s`.
pub fn time(milliseconds: u64) -> String {
    display(Duration::from_millis(milliseconds))
}

/// Why a flow did not pass: the user's line, expected and actual, the causes, the evidence and the next step.
///
/// `results_dir` is the results folder as the reader would name it.
pub fn failure(test: &FlowResult, results_dir: &str) -> Option<String> {
    explained(test, results_dir, &format!("uiproof run {}", shell_word(&excerpt(&test.id, 200))))
}

pub(crate) fn explained(test: &FlowResult, results_dir: &str, again: &str) -> Option<String> {
    let finding = test.finding.as_ref()?;
    let step = finding.step.map(|step| format!(", step {step} of {}", test.planned_steps)).unwrap_or_default();
    let mut text =
        format!("{} {}{step}: {} [{}]\n", test.status, excerpt(&test.id, 200), finding.message, finding.rule);
    text.extend(finding.location.as_ref().map(|location| location.snippet()));
    let mut row = |label: &str, value: &str| text.push_str(&format!("{label:>10}: {value}\n"));
    finding.expected.iter().for_each(|expected| row("expected", expected));
    finding.actual.iter().for_each(|actual| row("actual", actual));
    finding.causes.iter().for_each(|cause| row("note", cause));
    test.earlier_attempts.iter().for_each(|earlier| row("note", &started_over(earlier)));
    let place = |path: &str| tidy(&Path::new(results_dir).join(path)).display().to_string();
    test.screenshot_of_finding().iter().for_each(|picture| row("evidence", &place(picture)));
    if let Some((dir, _)) = test.evidence.first().and_then(|file| file.rsplit_once('/')) {
        let names: Vec<_> = test.evidence.iter().filter_map(|file| file.rsplit('/').next()).collect();
        row(
            if test.screenshot.is_some() { "also" } else { "evidence" },
            &format!("{} in {}", names.join(", "), place(dir)),
        );
    }
    row("next", &format!("{}, then: {again}", finding.rule.advice()));
    if finding.rule.is_liftable() {
        row("if meant", &format!("add `allow: [{}]` to the step or the flow", finding.rule));
    }
    Some(text)
}

/// `text` after the place that it is about, if it has one.
pub(crate) fn placed(location: &Option<Location>, text: &str) -> String {
    location.as_ref().map_or_else(|| text.to_owned(), |location| format!("{location}: {text}"))
}

/// Tells of an attempt that was given up.
pub(crate) fn started_over(earlier: &Finding) -> String {
    format!("started over after: {}", earlier.reason())
}

/// What the user should know of the server under test, if it is not known to be this checkout's.
pub(super) fn doubt(result: &RunResult) -> Option<String> {
    let has_run = result.tests.iter().any(|test| !test.steps.is_empty());
    let is_unknown = result.provenance.server == ServerOwner::Unknown && !result.provenance.freshness_proven;
    (has_run && is_unknown).then(|| format!("it cannot be known which checkout or build serves {}", result.base_url))
}

/// How many passes rest on a judge, and what its answers have cost.
pub(super) fn judging(result: &RunResult) -> Option<String> {
    let cost: Cost = result.tests.iter().flat_map(|test| &test.judgements).map(|judgement| judgement.cost).sum();
    let passes = [Proof::Corroborated, Proof::Judged].map(|proof| {
        let count = result.tests.iter().filter(|test| test.proof == Some(proof)).count();
        if count == 0 { String::new() } else { format!("{count} passed as {proof}; ") }
    });
    (cost != Cost::default()).then(|| format!("{}{cost}", passes.concat()))
}

pub(super) fn counts(result: &RunResult) -> String {
    let summary = &result.summary;
    let others =
        [(summary.fail, "failed"), (summary.stale, "stale"), (summary.error, "in error"), (summary.skipped, "skipped")];
    let others: String =
        others.iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!(", {count} {label}")).collect();
    let ran = result.tests.iter().filter(|test| !test.steps.is_empty()).count();
    let selected =
        format!("{} of {} selected, {ran} run", summary.total, counted(result.scope.full_suite_total, "flow"));
    format!("{} passed{others} ({selected}) in {}", summary.pass, time(summary.duration_ms))
}

pub(super) fn widened(why: &str) -> String {
    format!("the changes rule no flow out, because {why}")
}

/// What the server was not asked for, so that a PASS is not read as being about it.
pub(super) fn mocked(test: &FlowResult) -> Option<String> {
    (!test.mocked.is_empty()).then(|| format!("mocked {}", test.mocked.join("; ")))
}

/// The end of a run: each failure in full, what else the reader should know, and the counts.
pub fn summary(result: &RunResult, results_dir: &str) -> String {
    // A broken manifest has been shown with its problems, and flows that never began share one reason.
    let is_told = |test: &&FlowResult| {
        test.finding.as_ref().is_some_and(|finding| match finding.rule {
            Rule::InvalidFlow => {
                test.steps.is_empty() && result.problems.iter().any(|it| it.location == finding.location)
            }
            rule => matches!(rule, Rule::NotRun | Rule::Interrupted),
        })
    };
    let mut blocks: Vec<_> =
        result.tests.iter().filter(|test| !is_told(test)).filter_map(|test| failure(test, results_dir)).collect();
    let mut notes: Vec<_> = result.scope.widened_because.iter().map(|why| format!("note: {}", widened(why))).collect();
    notes.extend(
        result
            .scope
            .uncovered_routes
            .iter()
            .map(|route| format!("note: no flow covers the route {}", excerpt(route, 200))),
    );
    let of_passes = result.tests.iter().filter(|test| test.status == Status::Pass).flat_map(|test| {
        mocked(test)
            .into_iter()
            .chain(test.notes.iter().cloned())
            .map(|note| format!("note: {}: {note}", excerpt(&test.id, 200)))
    });
    let of_passes: Vec<_> =
        of_passes.filter(|note| !note.ends_with("(favicon)") && !note.ends_with("(allowed)")).collect();
    notes.extend(of_passes.iter().take(8).cloned());
    notes.extend((of_passes.len() > 8).then(|| format!("note: {} more notes are in the report", of_passes.len() - 8)));
    notes.extend(judging(result).map(|cost| format!("judge: {cost}")));
    notes.extend(doubt(result).map(|doubt| format!("note: {doubt}")));
    notes.extend(result.blocked.iter().map(|why| format!("error: {why}")));
    notes.extend(result.interrupted.then(|| "interrupted: these results are partial".to_owned()));
    if let Some(shard) = &result.scope.shard {
        notes.push(format!("note: this is shard {}; `uiproof merge` gives the verdict on all of them", shard.part));
    } else if result.summary.skipped == result.summary.total && result.tests.iter().all(|test| test.finding.is_none()) {
        notes.push("error: every selected flow is deprecated, so nothing was proven".to_owned());
    }
    let report = if result.lacks_report { String::new() } else { format!("report: {results_dir}/{}\n", super::PAGE) };
    notes.push(format!("{}\nresults: {results_dir}\n{report}", counts(result)));
    blocks.push(notes.join("\n"));
    blocks.join("\n")
}

/// A probe's checks, its status and its confidence.
pub fn probe(result: &ProbeResult) -> String {
    let mut lines = Vec::new();
    for check in &result.assertions {
        let claim = excerpt(&format!("{} {} {}", check.page, check.selector, check.expected), 300);
        lines.push(format!("{} {claim}", if check.holds { "ok  " } else { "NOT " }));
        if !check.holds {
            let same = result.discrepancies.iter().find(|other| {
                (&other.page, &other.selector, &other.expected) == (&check.page, &check.selector, &check.expected)
            });
            let impact = same.map(|discrepancy| format!(" [{}]", word(discrepancy.impact))).unwrap_or_default();
            lines.push(format!("       actual: {}{impact}", check.actual));
        }
    }
    lines.extend(result.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(result.screenshots_captured.iter().map(|picture| format!("evidence: {picture}")));
    lines
        .extend(result.reason.iter().filter(|_| result.assertions.is_empty()).map(|reason| format!("error: {reason}")));
    let held = result.assertions.iter().filter(|check| check.holds).count();
    let [original, resulting] = [result.confidence.original, result.confidence.resulting].map(word);
    let confidence = if original == resulting {
        format!("stays {original}")
    } else {
        format!("falls from {original} to {resulting}")
    };
    let status = word(result.status);
    lines.push(format!(
        "{status}: {held} of {} hold, in {}; confidence {confidence}\n",
        counted(result.assertions.len(), "check"),
        time(result.execution_time_ms)
    ));
    lines.join("\n")
}

/// A capture's failure if it has one, then its classification on one line that cites the evidence.
pub fn capture(result: &CaptureResult) -> String {
    let detail =
        result.flow.as_ref().and_then(|flow| explained(flow, &result.dir, "capture again")).map(|detail| detail + "\n");

    let names: Vec<_> = result
        .evidence
        .iter()
        .filter_map(|file| file.strip_prefix(&result.dir)?.strip_prefix('/'))
        .filter(|name| !name.contains('/'))
        .collect();
    let differing = if result.differing.is_empty() {
        String::new()
    } else {
        format!("; differing from before: {}", result.differing.join(", "))
    };
    format!(
        "{}{}: {}{differing}\nevidence: {} in {}\n",
        detail.unwrap_or_default(),
        word(result.classification),
        result.reason,
        names.join(", "),
        result.dir
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn summary() {
        insta::assert_snapshot!(super::summary(&crate::report::tests::sample(), "visual-tests/_results"));
    }
}
