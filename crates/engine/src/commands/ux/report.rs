//! A run as text: for the terminal, and as Markdown.

use std::fmt::Write;

use super::{Consensus, FlowVerdict, Proposer, UxResult, Vote};
use crate::commands::prelude::*;
use crate::report::{Item, List, Report};

/// `1 literal, 4 by explorer 1`. A flow counts for each explorer that proposed it.
pub(super) fn sources<'s>(credits: impl Iterator<Item = &'s Vec<Proposer>> + Clone) -> String {
    let count = |number| credits.clone().filter(|credits| credits.contains(&Proposer::Explorer(number))).count();
    format!("1 literal, {}", (1..=3).map(|number| format!("{} by explorer {number}", count(number))).join(", "))
}

/// `pass fail pass, then pass pass pass`.
pub(super) fn votes(rounds: &[Vec<Vote>]) -> String {
    rounds.iter().map(|round| round.iter().map(word).join(" ")).join(", then ")
}

fn line(text: &str) -> String {
    excerpt(text, usize::MAX)
}

/// Text of a page or a user, which Markdown must not read.
fn plain(text: &str) -> String {
    let escaped = |c: char| "\\`*_[]<>|#!&~".contains(c).then_some('\\').into_iter().chain([c]);
    line(text).chars().flat_map(escaped).collect()
}

impl fmt::Display for UxResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for flow in &self.flows {
            let word = match flow.consensus {
                Consensus::Pass => "PASS",
                Consensus::Fail => "FAIL",
                Consensus::Flaky => "FLAKY",
                Consensus::EnvFailure => "ERROR",
                _ => "UNSURE",
            };
            writeln!(f, "{word:<7} {:<7} {}", flow.flow_id, excerpt(&flow.name, 100))?;
            if let Some(finding) = flow.finding.as_ref().filter(|_| matches!(word, "ERROR" | "UNSURE")) {
                writeln!(f, "{:16}{}", "", excerpt(&finding.reason(), 200))?;
            }
        }
        for (index, bug) in self.bugs.iter().enumerate() {
            writeln!(f, "\nbug {} ({}): {}", index + 1, bug.flow_ids.join(", "), line(&bug.literal_vs_actual))?;
            let flow = self.flows.iter().find(|flow| bug.flow_ids.first() == Some(&flow.flow_id));
            if let Some(at) = flow.and_then(|flow| flow.finding.as_ref()?.location.as_ref()) {
                writeln!(f, "           at: {}:{}", at.file, at.line)?;
            }
            writeln!(f, "     evidence: {}", bug.path)?;
            bug.screenshot.iter().try_for_each(|path| writeln!(f, "   screenshot: {path}"))?;
            writeln!(f, "  requirement: {}", bug.requirement_path)?;
        }
        for question in self.questions.iter().filter(|question| question.needs_answer()) {
            writeln!(f, "\nquestion: {}", question.text.lines().map(line).join("\n  "))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "\nnote: {}", line(note)))?;
        self.blocked.iter().try_for_each(|why| writeln!(f, "\nblocked: {why}"))?;
        if self.interrupted {
            writeln!(f, "\ninterrupted: the same command goes on from here")?;
        }
        let (Some(statement), Some(report)) = (&self.final_statement, &self.report) else { return Ok(()) };
        writeln!(f, "\n{statement}")?;
        writeln!(f, "report: {report} (with {} that gave no flow)", counted(self.set_aside.len(), "idea"))?;
        self.html_report.iter().try_for_each(|page| writeln!(f, "  html: {page}"))?;
        if !self.kept.is_empty() {
            writeln!(f, "kept: {}, for `uiproof run ux/{}`", counted(self.kept.len(), "flow"), self.persona_slug)?;
        }
        let pushed = if self.pushed { ", pushed" } else { "" };
        self.commit
            .iter()
            .zip(&self.branch)
            .try_for_each(|(commit, branch)| writeln!(f, "commit: {commit} on {branch}{pushed}"))
    }
}

impl<'a> Report<'a> {
    /// The report of a persona test.
    pub fn of_ux(result: &'a UxResult) -> Self {
        let flows = counted(result.flows.len(), "flow");
        let headline = match result.exit() {
            Exit::Proven => format!("No bugs in {flows}"),
            Exit::Finding => format!("{} in {flows}", counted(result.bugs.len(), "bug")),
            Exit::Undecided => "Your answer is needed".to_owned(),
            _ => "The run did not get to its end".to_owned(),
        };
        // A guess that did not hold must not show as a failure of the site.
        let (guesses, settled): (Vec<_>, Vec<_>) = result
            .flows
            .iter()
            .partition(|flow| matches!(flow.consensus, Consensus::Inconclusive | Consensus::Disputed));
        let mut report = Self::new("ux", result.exit(), headline, settled.iter().map(|flow| &flow.runs[..]));
        report.facts = vec![("Persona", result.persona_slug.clone()), ("App", result.target.clone())];
        let bug = |bug: &super::Bug| Item {
            flow: bug.flow_ids.first().cloned(),
            ..Item::new(
                Exit::Finding,
                if bug.flakiness { "flaky" } else { "bug" },
                &bug.requirement_path,
                &bug.literal_vs_actual,
            )
        };
        let asked = result.questions.iter().filter(|question| question.needs_answer());
        let asked = asked.map(|question| Item::new(Exit::Undecided, "question", &word(question.kind), &question.text));
        let lists = [("Bugs", result.bugs.iter().map(bug).collect::<Vec<_>>()), ("Questions", asked.collect())];
        report.lists.extend(
            lists.into_iter().filter(|(_, items)| !items.is_empty()).map(|(title, items)| List { title, items }),
        );
        report.errors.extend(result.blocked.clone());
        report
            .notes
            .extend(guesses.iter().map(|flow| format!("{} ({}) is {}", flow.flow_id, flow.name, flow.consensus)));
        report.notes.extend(result.notes.iter().cloned());
        report
    }
}

fn section(text: &mut String, title: &str, items: impl Iterator<Item = String>) {
    *text += &report::section(title, &report::bullets(items));
}

/// The report. Both documents must be free of secrets.
pub(super) fn markdown(intake: &Json, result: &UxResult) -> String {
    let told = |value: &Json| plain(value.as_str().unwrap_or("none"));
    let mut text = format!(
        "# UX test: {}\n\n- Persona: {}\n- Objectives: {}\n- Target: {}\n- Credentials: {}\n- Site map: {}\n- Flows: {} ({}), {} with a write\n",
        plain(&result.persona_slug),
        told(&intake["persona_description"]),
        told(&intake["objectives"]),
        plain(&result.target),
        intake["credentials"]["env_var"]
            .as_str()
            .map_or("none".to_owned(), |name| format!("`{}`", name.replace('`', ""))),
        result.site_map.as_deref().unwrap_or_default(),
        result.flows.len(),
        sources(result.flows.iter().map(|flow| &flow.source_explorers)),
        result.flows.iter().filter(|flow| flow.writes).count(),
    );
    let questions = |needed: bool| {
        result
            .questions
            .iter()
            .filter(move |question| question.needs_answer() == needed)
            .map(|question| plain(&question.text))
    };
    if questions(true).next().is_some() {
        section(&mut text, "Your answer is needed", questions(true));
    }
    let bugs = result.bugs.iter().map(|bug| {
        let kind = word(bug.origin) + if bug.flakiness { ", flaky" } else { "" };
        format!(
            "**{}** ({kind}): {} Evidence: `{}`. Requirement: `{}`.",
            bug.flow_ids.join(", "),
            plain(&bug.literal_vs_actual),
            bug.path,
            bug.requirement_path
        )
    });
    section(&mut text, &format!("Bugs: {}", result.bugs.len()), bugs);
    text.push_str("\n## Verdicts\n\n| Flow | Name | Source | Writes | Consensus |\n|---|---|---|---|---|\n");
    for FlowVerdict { flow_id, name, source_explorers, writes, consensus, .. } in &result.flows {
        let credits = source_explorers.iter().join(", ");
        let writes = if *writes { "yes" } else { "no" };
        writeln!(text, "| {flow_id} | {} | {credits} | {writes} | {consensus} |", plain(name)).ok();
    }
    let disputed = result.flows.iter().filter(|flow| flow.rounds.len() > 1);
    let disputed = disputed.map(|flow| {
        format!(
            "{}: {} after {} ({})",
            flow.flow_id,
            flow.consensus,
            counted(flow.rounds.len(), "round"),
            votes(&flow.rounds)
        )
    });
    section(&mut text, "Disagreements", disputed);
    let set_aside =
        result.set_aside.iter().map(|one| format!("{}: {}", plain(&one.idea), plain(&excerpt(&one.reason, 200))));
    section(&mut text, "Ideas that gave no flow", set_aside);
    section(&mut text, "Controls that are not in the intuition map", questions(false));
    if !result.notes.is_empty() {
        section(&mut text, "Notes", result.notes.iter().map(|note| plain(note)));
    }
    format!("{text}\n## Final statement\n\n{}\n", result.final_statement.as_deref().unwrap_or_default())
}

/// The delivery manifest, to be pasted into a mail.
pub(super) fn delivery(manifest: &Json) -> String {
    let told = |value: &Json, key: &str| plain(value[key].as_str().unwrap_or_default());
    let [title, date, problem, summary, notes] =
        ["title", "date", "problem_statement", "delivered_summary", "deploy_notes"].map(|key| told(manifest, key));
    let mut text = format!("# {title}\n\n{date}\n\n## Problem\n\n{problem}\n\n## Delivered\n\n{summary} {notes}\n");
    let list = |key: &str| manifest[key].as_array().into_iter().flatten();
    let steps =
        list("validation_steps").map(|step| format!("{}. Expected: {}", told(step, "step"), told(step, "expected")));
    section(&mut text, "How to check it", steps);
    let element =
        |one: &Json| format!("{} ({}): {}", told(one, "name"), told(one, "location"), told(one, "functionality"));
    section(&mut text, "What is new", list("elements").map(element));
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_run_reads_the_same_in_the_terminal_and_in_the_report() {
        let flow = |number: u8, name: &str, source: Json, consensus: &str, rounds: Json| {
            json!({"flow_id": format!("flow-{number}"), "name": name, "source_explorers": source, "writes": true,
                   "consensus": consensus, "rounds": rounds, "flow_path": "", "playwright_spec_path": ""})
        };
        let mut document = json!(UxResult::default());
        let told = json!({
            "persona_slug": "clerk", "target": "http://a.test", "site_map": "refreshed: 4 routes", "report": "runs/a.md",
            "final_statement": "UX test plan for persona clerk executed.",
            "flows": [
                flow(1, "File an invoice", json!(["literal"]), "pass", json!([["pass", "pass", "pass"]])),
                flow(2, "\"Add | <b>\"\non /quick", json!([1, 3]), "flaky", json!([["pass", "fail", "pass"], ["pass", "pass", "pass"]])),
            ],
            "bugs": [{"bug_slug": "clerk--add", "flow_ids": ["flow-2"], "literal_vs_actual": "Expected: it shows. Actual: [lost](x).",
                      "origin": "ux-flow-failure", "flakiness": true, "path": "bugs/bug-1.json", "requirement_path": "SR.json"}],
            "questions": [{"kind": "declared-gate", "text": "Is it met?"}, {"kind": "ambiguous-extraction", "text": "Which is `#a`?"}],
            "set_aside": [{"idea": "\"Delete all\" on /", "reason": "left alone: it needs --allow delete"}],
        });
        told.as_object().unwrap().iter().for_each(|(key, value)| document[key] = value.clone());
        let result: UxResult = serde_json::from_value(document).unwrap();
        let intake =
            json!({"persona_description": "a clerk", "objectives": "file", "credentials": {"env_var": "CLERK_PW"}});
        insta::assert_snapshot!(format!("{result}\n-----\n{}", markdown(&intake, &result)));
    }
}
