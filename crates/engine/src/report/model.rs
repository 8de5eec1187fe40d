//! What every report is made from: a heading, flows with their runs, and lists of other verdicts.

use std::slice;

use uiproof_core::result::capture::CaptureResult;

use super::text::{doubt, time, widened};
use crate::prelude::*;

/// The outcome of a command, ready to be written as HTML, as JUnit XML or for GitHub Actions.
#[derive(Debug, Clone)]
pub struct Report<'a> {
    /// The command's name.
    pub(crate) command: &'a str,
    /// Names the run, if a reviewer may change its verdicts and publish them again.
    pub(crate) run_id: Option<&'a str>,
    pub(crate) exit: Exit,
    /// The verdict, in a line.
    pub(crate) headline: String,
    /// Short facts under it, each with its label.
    pub(crate) facts: Vec<(&'a str, String)>,
    /// What stands in the way, other than flows and items.
    pub(crate) errors: Vec<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) problems: &'a [Diagnostic],
    pub(crate) lists: Vec<List<'a>>,
    /// The runs of each flow. None is empty.
    pub(crate) flows: Vec<&'a [FlowResult]>,
    /// The pictures from before and after, and of their difference.
    pub(crate) comparison: Option<[&'static str; 3]>,
    /// The commit that was tested, if the working tree was the same.
    pub(crate) clean_commit: Option<&'a str>,
}

/// Verdicts on something other than flows, such as changed files.
#[derive(Debug, Clone)]
pub(crate) struct List<'a> {
    pub title: &'a str,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    pub exit: Exit,
    /// The verdict in a word.
    pub word: String,
    pub subject: String,
    pub why: String,
    /// The flow that it rests on.
    pub flow: Option<String>,
    /// Whether the subject is a file of the project.
    pub is_file: bool,
    /// The line in that file.
    #[serde(default)]
    pub line: Option<u32>,
    /// More lines about it.
    #[serde(default)]
    pub detail: String,
    /// Pictures to show side by side, each with its label.
    #[serde(default)]
    pub screens: Vec<(String, String)>,
    #[serde(default)]
    pub diff: Vec<MarkedLine>,
}

/// A line of a changed file's diff.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct MarkedLine {
    /// Its number, from 1. A removed line has the one that it had on the base.
    pub number: u32,
    /// What became of it.
    pub mark: LineMark,
    /// Its text.
    pub text: String,
}

/// What became of a line of a diff.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LineMark {
    /// It stands beside the change.
    Unchanged,
    /// It is gone.
    Removed,
    /// It is new, and needs no proof or cannot be seen to run.
    Added,
    /// It is new, and ran.
    Ran,
    /// It had to run, and did not.
    NeverRan,
}

impl Item {
    pub fn new(exit: Exit, word: &str, subject: &str, why: &str) -> Self {
        let (flow, is_file, line, detail, screens, diff) = Default::default();
        Self {
            exit,
            word: word.into(),
            subject: subject.into(),
            why: why.into(),
            flow,
            is_file,
            line,
            detail,
            screens,
            diff,
        }
    }

    /// Its subject, with its line if it has one.
    pub fn place(&self) -> String {
        self.line.iter().fold(self.subject.clone(), |subject, line| format!("{subject}:{line}"))
    }

    /// Why, with the detail.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.why, self.detail).trim_end().to_owned()
    }
}

/// The run that speaks for a flow: the first of the gravest.
pub(super) fn telling(runs: &[FlowResult]) -> Option<&FlowResult> {
    runs.iter().rev().max_by_key(|run| run.exit())
}

impl<'a> Report<'a> {
    /// A report of flows alone. The paths in them are relative to the folder that it is published in.
    pub(crate) fn new(
        command: &'a str,
        exit: Exit,
        headline: impl Into<String>,
        flows: impl IntoIterator<Item = &'a [FlowResult]>,
    ) -> Self {
        Self {
            command,
            run_id: None,
            exit,
            headline: headline.into(),
            facts: Vec::new(),
            errors: Vec::new(),
            notes: Vec::new(),
            problems: &[],
            lists: Vec::new(),
            flows: flows.into_iter().filter(|runs| !runs.is_empty()).collect(),
            comparison: None,
            clean_commit: None,
        }
    }

    /// The report of a run.
    pub fn of_run(result: &'a RunResult) -> Self {
        let (summary, provenance) = (&result.summary, &result.provenance);
        let with = |exit| result.tests.iter().filter(|test| test.exit() == exit).count();
        let of_all = |count: usize| format!("{count} of {}", counted(summary.total, "flow"));
        let verb = |count: usize| if count == 1 { "is" } else { "are" };
        let headline = match result.exit() {
            Exit::Proven if summary.pass == summary.total => format!("{} passed", counted(summary.pass, "flow")),
            Exit::Proven => format!("{} passed, and the rest are deprecated", counted(summary.pass, "flow")),
            Exit::Finding => match (summary.fail, summary.stale) {
                (failed, 0) => format!("{} failed", of_all(failed)),
                (0, stale) => format!("{} {} stale", of_all(stale), verb(stale)),
                (failed, stale) => format!("{} failed, and {stale} {} stale", of_all(failed), verb(stale)),
            },
            Exit::Undecided => format!("{} undecided", of_all(with(Exit::Undecided))),
            Exit::BadInput if result.problems.iter().any(Diagnostic::is_error) => "The suite has errors".to_owned(),
            Exit::BadInput if summary.error == 0 => "Nothing was proven".to_owned(),
            Exit::Infrastructure if result.blocked.is_some() => "The run was blocked".to_owned(),
            Exit::BadInput | Exit::Infrastructure => format!("{} could not be run", of_all(summary.error)),
            Exit::Interrupted => "The run was interrupted, so these results are partial".to_owned(),
        };
        let mut report = Self::new("run", result.exit(), headline, result.tests.iter().map(slice::from_ref));
        let started = if provenance.server == ServerOwner::Started { ", started by uiproof" } else { "" };
        report.facts.extend((!result.base_url.is_empty()).then(|| ("App", format!("{}{started}", result.base_url))));
        let changes = if provenance.dirty == Some(true) { " with changes" } else { "" };
        let short = provenance.commit.as_ref().map(|commit| commit.chars().take(7).collect::<String>());
        report.facts.extend(short.map(|commit| ("Commit", format!("{commit}{changes}"))));
        let scope = &result.scope;
        if scope.selected_total < scope.full_suite_total {
            let selected = format!("{} of {} ({})", scope.selected_total, scope.full_suite_total, scope.kind);
            report.facts.push(("Selected", selected));
        }
        report.facts.push(("Took", time(summary.duration_ms)));
        report.dated(&result.timestamp);
        report.errors.extend(result.blocked.clone());
        report.notes.extend(scope.widened_because.iter().map(|why| widened(why)));
        report.notes.extend(scope.uncovered_routes.iter().map(|route| format!("no flow covers the route {route}")));
        report.notes.extend(doubt(result));
        report.problems = &result.problems;
        report.run_id = Some(&result.run_id);
        report.clean_commit = provenance.commit.as_deref().filter(|_| provenance.dirty == Some(false));
        report
    }

    /// The report of a capture.
    pub fn of_capture(result: &'a CaptureResult) -> Self {
        let headline = format!("{}: {}", super::word(result.classification), result.reason);
        let mut report = Self::new("capture", result.exit(), headline, result.flow.iter().map(slice::from_ref));
        report.facts.extend((!result.differing.is_empty()).then(|| ("Differing", result.differing.join(", "))));
        report.comparison = Some(["before.png", "after.png", "diff.png"]);
        report
    }

    /// Adds the time, given in RFC 3339.
    pub(crate) fn dated(&mut self, timestamp: &str) {
        self.facts.push(("At", timestamp.replace('T', " ").replace('Z', " UTC")));
    }

    /// What to type to try `flow` again.
    pub(super) fn again(&self, flow: &FlowResult) -> Option<String> {
        let id = uiproof_core::text::quoting::shell_word(&flow.id);
        match self.command {
            "run" => Some(format!("{} run {id}", super::users_command())),
            "verify" => Some(format!("{} verify", super::users_command())),
            _ => None,
        }
    }

    /// Each flow's telling run, the gravest first.
    pub(super) fn by_gravity(&self) -> Vec<(&'a FlowResult, &'a [FlowResult])> {
        let flows = self.flows.iter().filter_map(|runs| Some((telling(runs)?, *runs)));
        // Flows that never began come after those that say why.
        let rank = |run: &FlowResult| match run.exit() {
            Exit::Finding => 0,
            Exit::Infrastructure | Exit::BadInput => 1,
            Exit::Undecided | Exit::Interrupted => 2 + usize::from(run.steps.is_empty()),
            Exit::Proven => 4 + usize::from(run.proof.is_none()),
        };
        flows.sorted_by_key(|(run, _)| rank(run)).collect()
    }
}
