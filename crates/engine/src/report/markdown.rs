//! `report.md`.

use uiproof_core::state::regressions::Regressions;

use super::text::{counts, doubt, judging, placed, time};
use crate::prelude::*;

/// `text` on one line, with nothing in it that Markdown or HTML would act on.
pub(crate) fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '!' => format!("\\{c}"),
        _ => c.to_string(),
    };
    excerpt(text, 600).chars().map(escape).collect()
}

pub(crate) fn link(results_dir: &str, path: &str) -> String {
    let target = crate::files::tidy(&std::path::Path::new("/.").join(path))
        .file_name()
        .map(|name| name.to_string_lossy().into_owned());
    let whole =
        if results_dir.is_empty() || path.starts_with('/') { path.to_owned() } else { format!("{results_dir}/{path}") };
    format!("[{}]({})", plain(&target.unwrap_or_default()), super::url_path(&whole))
}

pub(crate) fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}\n")).collect()
}

pub(crate) fn section(title: &str, body: &str) -> String {
    format!("\n## {title}\n\n{}", if body.is_empty() { "None.\n" } else { body })
}

/// A row of a table, from cells that are [`plain`] already.
pub(super) fn row(cells: &[&str]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

fn details(test: &FlowResult, results_dir: &str) -> Option<String> {
    let finding = test.finding.as_ref()?;
    let mut rows = vec![format!("- {}: {} (`{}`)", test.status, plain(&finding.message), finding.rule)];
    let mut row = |label: &str, value: String| rows.push(format!("- {label}: {value}"));
    let step = finding.step.map(|step| format!(", step {step} of {}", test.planned_steps)).unwrap_or_default();
    finding.location.iter().for_each(|location| row("Where", format!("{}{step}", plain(&location.to_string()))));
    finding.expected.iter().for_each(|expected| row("Expected", plain(expected)));
    finding.actual.iter().for_each(|actual| row("Actual", plain(actual)));
    finding.causes.iter().for_each(|cause| row("Note", plain(cause)));
    let evidence: Vec<_> =
        test.screenshot_of_finding().into_iter().chain(&test.evidence).map(|path| link(results_dir, path)).collect();
    if !evidence.is_empty() {
        row("Evidence", evidence.join(", "));
    }
    row("Next", finding.rule.advice().to_owned());
    Some(format!("### {} ({})\n\n{}\n", plain(&test.name), plain(&test.id), rows.join("\n")))
}

/// The report. `results_dir` leads from the report's own folder to the results folder.
pub(crate) fn markdown(result: &RunResult, regressions: Option<&Regressions>, results_dir: &str) -> String {
    let with_status = |statuses: &[Status]| {
        let tests = result.tests.iter().filter(|test| statuses.contains(&test.status));
        tests.filter_map(|test| details(test, results_dir)).join("\n")
    };
    let provenance = &result.provenance;
    let mut facts =
        vec![counts(result), format!("App: {}", plain(&result.base_url)), format!("Scope: {}", result.scope.kind)];
    facts.extend(result.interrupted.then(|| "**Interrupted: these results are partial.**".to_owned()));
    facts.extend(result.blocked.iter().map(|why| format!("**Blocked:** {}", plain(why))));
    facts.extend(result.scope.widened_because.iter().map(|why| format!("All flows were run, because {}", plain(why))));
    facts
        .extend(result.scope.uncovered_routes.iter().map(|route| format!("No flow covers the route {}", plain(route))));
    facts.extend(provenance.commit.iter().map(|commit| {
        format!("Commit: {commit}{}", if provenance.dirty == Some(true) { ", with changes" } else { "" })
    }));
    facts.push(format!(
        "Freshness of the build: {}",
        if provenance.freshness_proven { "proven by its stamp" } else { "unproven" }
    ));
    facts.extend(judging(result).map(|cost| format!("Judge: {cost}")));
    facts.extend(doubt(result).map(|doubt| format!("Note: {}", plain(&doubt))));
    let problems = result.problems.iter().map(|problem| plain(&placed(&problem.location, &problem.message)));
    let regressions = match regressions {
        Some(file) => {
            bullets(file.ids().iter().map(|id| format!("{}: {} of 3 passes", plain(id), file.passes(id).unwrap_or(0))))
        }
        None => "The regressions file could not be read, and was left as it is.\n".to_owned(),
    };
    let notes = result.tests.iter().flat_map(|test| {
        let state = (!test.state.is_empty()).then(|| format!("started with {}", test.state.join(", ")));
        let notes = state.into_iter().chain(super::text::mocked(test)).chain(test.notes.iter().cloned());
        notes.map(|note| format!("{}: {}", plain(&test.id), plain(&note)))
    });
    let rows = result.tests.iter().map(|test| {
        let picture = test.screenshot.as_ref().map(|path| link(results_dir, path)).unwrap_or_default();
        let proof = test.proof.map(|proof| proof.to_string()).unwrap_or_default();
        row(&[
            &plain(&test.id),
            &plain(&test.name),
            &test.status.to_string(),
            &proof,
            &time(test.duration_ms),
            &picture,
        ])
    });
    let head = "| Flow | Name | Status | Proof | Time | Screenshot |\n|---|---|---|---|---|---|\n";
    let sections = [
        ("Summary", bullets(facts)),
        ("Failures", with_status(&[Status::Fail, Status::Error])),
        ("Stale Tests", with_status(&[Status::Stale])),
        ("Undecided", with_status(&[Status::Skipped])),
        ("Problems in Files", bullets(problems)),
        ("Generated Tests", "None: `run` writes no flows.\n".to_owned()),
        ("Regressions Status", regressions),
        ("Notes", bullets(notes)),
        ("All Results", format!("{head}{}", rows.collect::<String>())),
    ];
    format!("# uiproof run {}\n{}", result.run_id, sections.map(|(title, body)| section(title, &body)).concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn report() {
        insta::assert_snapshot!(super::markdown(&crate::report::tests::sample(), Some(&Default::default()), ""));
    }
}
