//! Annotations and the job summary for GitHub Actions.

use super::Report;
use super::markdown::{plain, row};
use super::text::time;
use crate::prelude::*;

/// A summary may have 1 MiB, and nobody reads more rows than these.
const MAX_ROWS: usize = 100;
/// GitHub shows this many errors of a step, and as many warnings. It drops the rest without a word.
const MAX_ANNOTATIONS: usize = 10;

struct Annotation {
    level: &'static str,
    /// Its properties for the file and the line, each with a comma after it.
    place: String,
    title: String,
    text: String,
}

/// The workflow commands. If a level has too many annotations, its last one lists those that are left.
fn commands(command: &str, annotations: &[Annotation]) -> String {
    let line = |level: &str, place: &str, title: &str, text: &str| {
        format!("::{level} {place}title={}::{}\n", property(title), message(text))
    };
    let mut lines = String::new();
    for level in ["error", "warning"] {
        let all: Vec<_> = annotations.iter().filter(|it| it.level == level).collect();
        let (shown, left) = all.split_at(if all.len() > MAX_ANNOTATIONS { MAX_ANNOTATIONS - 1 } else { all.len() });
        lines.extend(shown.iter().map(|it| line(level, &it.place, &it.title, &it.text)));
        if !left.is_empty() {
            let row = |it: &&Annotation| {
                excerpt(&format!("{}: {}", it.title, it.text.lines().next().unwrap_or_default()), 120)
            };
            let rows: Vec<_> = left.iter().take(MAX_ROWS).map(row).collect();
            let title = format!("{command}: {} more {level}s", left.len());
            lines += &line(level, "", &title, &format!("The report has them in full.\n{}", rows.join("\n")));
        }
    }
    lines
}

fn message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}

fn mark(exit: Exit) -> &'static str {
    match exit {
        Exit::Proven => "✅",
        Exit::Undecided | Exit::Interrupted => "⚠️",
        _ => "❌",
    }
}

fn table(head: &str, rows: &[String]) -> String {
    let rule = "|---".repeat(head.matches('|').count() - 1);
    let more =
        rows.get(MAX_ROWS..).filter(|more| !more.is_empty()).map(|more| format!("\n… and {} more.\n", more.len()));
    format!("\n{head}\n{rule}|\n{}{}", rows[..rows.len().min(MAX_ROWS)].concat(), more.unwrap_or_default())
}

impl Report<'_> {
    /// A workflow command for each finding, which GitHub shows at its line. Those over its limit share one.
    ///
    /// `project` leads from the repository's root to the project. It is empty, or ends with `/`.
    pub fn github_annotations(&self, project: &str) -> String {
        let file = |name: &str| format!("file={},", property(&format!("{project}{name}")));
        let place = |location: &Option<Location>| {
            let at = |at: &Location| format!("{}line={},col={},", file(&at.file), at.line, at.column);
            location.as_ref().map(at).unwrap_or_default()
        };
        let mut annotations = Vec::new();
        let mut annotate = |level: &'static str, place: String, title: &str, text: &str| {
            annotations.push(Annotation { level, place, title: title.to_owned(), text: text.to_owned() });
        };
        let command = format!("uiproof {}", self.command);
        self.errors.iter().for_each(|error| annotate("error", String::new(), &command, error));
        for problem in self.problems {
            let text = [&problem.message].into_iter().chain(&problem.help).cloned().join("\n");
            annotate(if problem.is_error() { "error" } else { "warning" }, place(&problem.location), &command, &text);
        }
        for (run, _) in self.by_gravity() {
            let is_told =
                |location| self.problems.iter().any(|problem| problem.is_error() && problem.location == location);
            let has_own_cause = !run.steps.is_empty() || self.errors.is_empty() && self.exit != Exit::Interrupted;
            let Some(finding) = run.finding.as_ref().filter(|one| has_own_cause && !is_told(one.location.clone()))
            else {
                continue;
            };
            let mut text = vec![format!("{} [{}]", finding.message, finding.rule)];
            text.extend(finding.expected.iter().map(|expected| format!("expected: {expected}")));
            text.extend(finding.actual.iter().map(|actual| format!("actual: {actual}")));
            text.extend(finding.causes.iter().map(|cause| format!("note: {cause}")));
            text.push(format!("next: {}", finding.rule.advice()));
            let level = if run.exit() == Exit::Undecided { "warning" } else { "error" };
            annotate(level, place(&finding.location), &format!("{} {}", run.status, run.id), &text.join("\n"));
        }
        for item in self.lists.iter().flat_map(|list| &list.items).filter(|item| item.exit != Exit::Proven) {
            let line = item.line.map(|line| format!("line={line},")).unwrap_or_default();
            let place = if item.is_file { file(&item.subject) + &line } else { String::new() };
            annotate("error", place, &format!("{} {}", item.word, item.subject), &item.text());
        }
        commands(&command, &annotations)
    }

    /// Markdown for the job's summary.
    pub fn github_summary(&self) -> String {
        let mut text = format!("### {} uiproof {}: {}\n\n", mark(self.exit), self.command, plain(&self.headline));
        text.extend(self.facts.iter().map(|(label, value)| format!("- {label}: {}\n", plain(value))));
        text.extend(self.errors.iter().take(MAX_ROWS).map(|error| format!("- **Error:** {}\n", plain(error))));
        text.extend(self.notes.iter().take(MAX_ROWS).map(|note| format!("- Note: {}\n", plain(note))));
        for list in self.lists.iter().filter(|list| !list.items.is_empty()) {
            let rows = list.items.iter().sorted_by_key(|item| item.exit == Exit::Proven).map(|item| {
                row(&[&format!("{} {}", mark(item.exit), plain(&item.word)), &plain(&item.place()), &plain(&item.why)])
            });
            text += &table(&format!("| | {} | Why |", list.title), &rows.collect::<Vec<_>>());
        }
        let runs = self.by_gravity().into_iter().map(|(run, _)| run);
        let (passed, others): (Vec<&FlowResult>, Vec<_>) = runs.partition(|run| run.proof.is_some());
        let other = |run: &&FlowResult| {
            let location = run.finding.as_ref().and_then(|finding| finding.location.as_ref());
            let cells = [&run.id, run.failure_reason.as_deref().unwrap_or_default()].map(plain).join(" | ");
            let place = location.map(|at| plain(&format!("{}:{}", at.file, at.line))).unwrap_or_default();
            format!("| {} | {cells} | {place} |\n", run.status)
        };
        if !others.is_empty() {
            text += &table("| | Flow | Why | Where |", &others.iter().map(other).collect::<Vec<_>>());
        }
        let pass = |run: &&FlowResult| row(&[&plain(&run.id), &word(run.proof), &time(run.duration_ms)]);
        if !passed.is_empty() {
            let rows = table("| Flow | Proof | Time |", &passed.iter().map(pass).collect::<Vec<_>>());
            text += &format!(
                "\n<details><summary>{} passed</summary>\n{rows}\n</details>\n",
                counted(passed.len(), "flow")
            );
        }
        text + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_failure_is_lost_to_the_limit_of_ten() {
        let mut result = crate::report::tests::sample();
        let failed = result.tests[1].clone();
        for (count, last) in [(10, "title=FAIL flow-9::"), (14, "title=uiproof run%3A 5 more errors::")] {
            result.tests = vec![failed.clone(); count];
            result.tests.iter_mut().enumerate().for_each(|(at, test)| test.id = format!("flow-{at}"));
            let text = Report::of_run(&result).github_annotations("");
            assert!(text.lines().count() == 10 && text.lines().last().unwrap().contains(last), "{text}");
            assert!(result.tests.iter().all(|test| text.contains(&format!("FAIL {}:", test.id))), "{text}");
        }
    }

    #[test]
    fn annotations_and_summary_keep_text_as_text() {
        let mut result = crate::report::tests::sample();
        result.tests[2].id = "a,b::c\n::stop-commands::100%".into();
        let report = Report::of_run(&result);
        insta::assert_snapshot!(format!("{}\n{}", report.github_annotations("web/"), report.github_summary()));
    }
}
