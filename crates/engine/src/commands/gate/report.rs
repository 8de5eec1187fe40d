//! The gate's result as a report.

use uiproof_core::result::Exit;

use super::{ChangeFinding, StepStatus, VerificationResult};
use crate::report::{Item, List, PAGE, Report};
use crate::{Project, files};

impl<'a> Report<'a> {
    /// The report of a verification.
    pub fn of_verification(result: &'a VerificationResult) -> Self {
        let (details, headline) = (&result.details, format!("{}: {}", result.status.name(), result.reason));
        let mut report = Self::new("verify", result.exit(), headline, details.flows.iter().map(|flow| &flow.runs[..]));
        let strategies: Vec<_> = details.strategies.iter().map(|choice| choice.strategy.name()).collect();
        report.facts.push(("Strategy", strategies.join(", ")));
        report.facts.extend((details.attempt_count > 1).then(|| ("Attempt", details.attempt_count.to_string())));
        report.dated(&crate::store::clock::now());
        report.errors = details.other_errors().cloned().collect();
        let patterns =
            details.flows.iter().filter_map(|flow| Some(format!("{} is flaky: {}", flow.id, flow.pattern.as_ref()?)));
        report.notes = patterns.chain(details.notes.iter().cloned()).collect();

        let files = details.files.iter().map(|file| {
            let word = if file.proof.is_some() { "verified" } else { "unverified" };
            Item {
                flow: file.flow.clone(),
                is_file: true,
                diff: file.diff.clone(),
                ..Item::new(file.exit, word, &file.file, &file.why())
            }
        });
        let mut files: Vec<_> = files.collect();
        files.sort_by_key(|file| file.exit == Exit::Proven);
        let ran = details.steps.iter().filter(|step| step.status != StepStatus::Skipped);
        let steps = ran.map(|step| {
            // An optional step that fails decides nothing.
            let exit = if step.status == StepStatus::Failed { result.exit().min(Exit::Finding) } else { Exit::Proven };
            Item::new(exit, &crate::report::word(step.status), &step.name, step.reason.as_deref().unwrap_or_default())
        });
        let item = |finding: &ChangeFinding, exit, word: &str| {
            let screens = [("Base", &finding.base_screen), ("Now", &finding.now_screen)].into_iter();
            Item {
                is_file: finding.file.is_some(),
                line: finding.line,
                detail: finding.detail().join("\n"),
                screens: screens.filter_map(|(label, path)| Some((label.to_owned(), path.clone()?))).collect(),
                ..Item::new(exit, word, finding.file.as_deref().unwrap_or("the change"), &finding.message)
            }
        };
        let findings = details.findings.iter().map(|it| item(it, it.kind.exit(), &uiproof_core::text::word(it.kind)));
        let findings = findings.chain(details.accepted.iter().map(|it| item(it, Exit::Proven, "accepted"))).collect();
        report.facts.extend(details.accepted_because.clone().map(|reason| ("Accepted because", reason)));
        report.lists = vec![
            List { title: "Findings", items: findings },
            List { title: "Changed files", items: files },
            List { title: "Commands", items: steps.collect() },
        ];
        report
    }
}

/// Writes the report, unless there was nothing to verify. One that cannot be written changes no verdict.
pub(super) fn publish(project: &Project, result: &mut VerificationResult) {
    if result.details.files.is_empty() && result.details.errors.is_empty() {
        return;
    }
    project.remove_leftovers(&result.details.flows.iter().map(|flow| flow.id.as_str()).collect());
    let evidence = crate::store::evidence::Evidence::of(project);
    let lock = evidence.prepare().and_then(|()| files::lock(&evidence.results)).map_err(crate::Error::infrastructure);
    match lock.and_then(|_held| Report::of_verification(result).publish(&evidence.results)) {
        Ok(()) => result.details.report = Some(project.name_of(&evidence.results.join(PAGE))),
        Err(error) => result.details.notes.push(format!("there is no report: {error}")),
    }
}
