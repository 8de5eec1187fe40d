//! The gate's results for a terminal.

use std::fmt::{self, Display, Formatter};

use uiproof_core::text::quoting::shell_word;
use uiproof_core::text::{counted, excerpt};
use uiproof_strategy::plan::Choice;

use super::{FileVerdict, Plan, Proof, Quarantined, StepStatus, VerificationResult};
use crate::report;

const MAX_LISTED: usize = 12;

/// A name from a file or from git, on one line.
fn shown(text: &str) -> String {
    excerpt(text, 400)
}

fn row(f: &mut Formatter<'_>, label: &str, value: &str) -> fmt::Result {
    writeln!(f, "{label:>10}: {}", shown(value))
}

fn choice(f: &mut Formatter<'_>, one: &Choice) -> fmt::Result {
    let app = one.app.as_ref().map(|app| format!("{}: ", shown(app))).unwrap_or_default();
    writeln!(f, "{app}{}", one.strategy.name())?;
    row(f, "because", &one.reason)?;
    for (label, value) in [("at", &one.base_url), ("build", &one.build_command), ("start", &one.dev_command)] {
        value.iter().try_for_each(|value| row(f, label, value))?;
    }
    for step in &one.steps {
        row(f, if step.run { "run" } else { "skip" }, &format!("{} ({})", step.step.name, step.reason))?;
    }
    if one.apps.is_empty() {
        one.files.iter().take(MAX_LISTED).try_for_each(|file| row(f, "file", file))?;
        if one.files.len() > MAX_LISTED {
            row(f, "and", &counted(one.files.len() - MAX_LISTED, "more file"))?;
        }
    }
    one.apps.iter().try_for_each(|app| choice(f, app))
}

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.strategies.iter().try_for_each(|one| choice(f, one))?;
        let base = self.base.as_ref().map(|base| format!(", compared with {}", shown(base))).unwrap_or_default();
        writeln!(f, "{}{base}", counted(self.changed.len(), "changed file"))
    }
}

impl FileVerdict {
    /// How it is proven, or why it is not.
    pub(super) fn why(&self) -> String {
        let how = match (self.proof, &self.flow) {
            (None, _) => return self.reason.clone().unwrap_or_default(),
            (Some(Proof::Ran), Some(flow)) => format!("ran in {flow}"),
            (Some(Proof::Ran), None) => "ran".to_owned(),
            (Some(Proof::Compared), _) => "was not seen to run, and nothing differs or fails".to_owned(),
            (Some(Proof::Inert), _) => "has no change that could run".to_owned(),
            (Some(Proof::NativeTests), _) => "the app's own tests pass".to_owned(),
        };
        self.seen.iter().fold(how, |how, seen| format!("{how}, and {seen}"))
    }

    /// As in `src/cart.js:12`, with the first line that ran.
    fn place(&self) -> String {
        let ran = self.diff.iter().find(|line| line.mark == report::LineMark::Ran).filter(|_| self.proof.is_some());
        ran.map_or_else(|| self.file.clone(), |line| format!("{}:{}", self.file, line.number))
    }
}

impl Display for VerificationResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let details = &self.details;
        for flow in &details.flows {
            let Some(failure) = flow.runs.iter().find_map(|run| report::failure(run, &details.results_dir)) else {
                continue;
            };
            f.write_str(&failure)?;
            if let Some(pattern) = &flow.pattern {
                row(f, "flaky", pattern)?;
                row(f, "or", &format!("set it aside: uiproof quarantine {} --reason TEXT", shell_word(&flow.id)))?;
            }
            writeln!(f)?;
        }
        for step in &details.steps {
            let word = match step.status {
                StepStatus::Passed => "ok  ",
                StepStatus::Failed => "FAIL",
                StepStatus::Skipped => "skip",
            };
            let reason = step.reason.as_ref().map(|reason| format!(": {}", excerpt(reason, 160))).unwrap_or_default();
            writeln!(f, "{word} {}{reason}", shown(&step.name))?;
        }
        for finding in details.findings.iter().take(MAX_LISTED) {
            writeln!(f, "NOT  {}  {}", shown(&finding.place()), shown(&finding.message))?;
            finding.detail().iter().try_for_each(|line| writeln!(f, "     {line}"))?;
        }
        if details.findings.len() > MAX_LISTED {
            writeln!(f, "note: the report and --json list all {} findings", details.findings.len())?;
        }
        for accepted in details.accepted.iter().take(MAX_LISTED) {
            let reason = details.accepted_because.as_deref().unwrap_or_default();
            writeln!(
                f,
                "ok   {}  {} (accepted: {})",
                shown(&accepted.place()),
                shown(&accepted.message),
                shown(reason)
            )?;
            accepted
                .detail()
                .iter()
                .filter(|line| line.starts_with("  ") && !line.starts_with("  -"))
                .try_for_each(|line| writeln!(f, "     {line}"))?;
        }
        let is_told =
            |file: &FileVerdict| details.findings.iter().any(|finding| finding.file.as_ref() == Some(&file.file));
        for file in details.files.iter().filter(|file| !is_told(file)) {
            writeln!(
                f,
                "{} {}  {}",
                if file.proof.is_some() { "ok  " } else { "NOT " },
                shown(&file.place()),
                shown(&file.why())
            )?;
        }
        for missing in details.missing_test_ids.iter().take(MAX_LISTED) {
            writeln!(f, "note: {}:{}: <{}> has no data-testid", shown(&missing.file), missing.line, missing.element)?;
        }
        if details.missing_test_ids.len() > MAX_LISTED {
            writeln!(f, "note: --json lists all {} controls without one", details.missing_test_ids.len())?;
        }
        details.notes.iter().try_for_each(|note| writeln!(f, "note: {}", shown(note)))?;
        // A flow's failure has been shown in full.
        details.other_errors().try_for_each(|error| writeln!(f, "error: {error}"))?;
        details.tests_generated.iter().try_for_each(|spec| writeln!(f, "spec: {}", shown(spec)))?;
        details.report.iter().try_for_each(|page| writeln!(f, "report: {}", shown(page)))?;
        let attempts =
            Some(details.attempt_count).filter(|count| *count > 1).map(|count| format!(" (attempt {count})"));
        writeln!(f, "{}: {}{}", self.status.name(), shown(&self.reason), attempts.unwrap_or_default())
    }
}

impl Display for Quarantined {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.moved.iter().try_for_each(|path| writeln!(f, "moved to {}", shown(path)))?;
        writeln!(
            f,
            "{} is in quarantine, and proves nothing until it is moved back; see {}",
            shown(&self.flow),
            self.debt
        )
    }
}
