//! U9: the report, the delivery manifest, the declared gates and the commit.

use uiproof_probe::GitError;

use super::specs::Authored;
use super::{Consensus, Phase, Question, QuestionKind, Run, Stop, UxOptions, UxResult, bugs, report, suite};
use crate::commands::prelude::*;

/// Refuses `--commit` before the run if it could not be done after it.
pub(super) async fn check_checkout(project: &Project, options: &UxOptions) -> Result<(), Diagnostic> {
    if !options.commit && !options.push {
        return Ok(());
    }
    let git = Git(&project.root);
    let refuse = |error: GitError| Diagnostic::error(format!("the run could not be committed: {error}"));
    git.author().await.map_err(refuse)?;
    if options.push {
        git.remote().await.map_err(refuse)?;
    }
    Ok(())
}

/// A question for each declared gate that is not met.
fn unmet_gates(project: &Project, run: &Run<'_>) -> Vec<Question> {
    let ask = |text: String| Question::new(QuestionKind::DeclaredGate, text);
    let path = run.store.home("declared-gates.json");
    let registry = match run.store.read_shared(&path) {
        Ok(None) => return Vec::new(),
        Ok(Some(registry)) => registry,
        Err(problem) => return vec![ask(format!("Which gates are declared? {}", problem.message))],
    };
    let Some(gates) = registry.as_array().or(registry["gates"].as_array()) else {
        return vec![ask(format!("Which gates are declared? {} holds no list.", run.store.cite(&path)))];
    };
    let text =
        |gate: &Json, key: &str| gate[key].as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
    let has_content =
        |name: String| project.root.join(name).metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    let is_met =
        |gate: &Json| text(gate, "satisfied_at").is_some() && text(gate, "evidence_path").is_some_and(has_content);
    let unmet = gates.iter().filter(|gate| !is_met(gate)).map(|gate| {
        let named: Vec<_> = ["gate_id", "declaration_text"].iter().filter_map(|key| text(gate, key)).collect();
        ask(format!(
            "Is this declared gate met? {}. It needs `satisfied_at`, and an `evidence_path` to a file that is not empty. Until then nothing is committed.",
            if named.is_empty() { gate.to_string() } else { named.join(": ").trim_end_matches('.').to_owned() }
        ))
    });
    unmet.collect()
}

fn manifest(run: &Run<'_>, result: &UxResult) -> Json {
    let step = |flow: &super::FlowVerdict| {
        let expected = match flow.consensus {
            Consensus::Pass => "The test passes.",
            Consensus::Fail => "The test fails until its bug is fixed.",
            Consensus::Flaky => "The test fails in some runs until its bug is fixed.",
            _ => return None,
        };
        let step = format!(
            "Check \"{}\" with: npx playwright test {}",
            flow.name,
            flow.playwright_spec_path.rsplit('/').next()?
        );
        Some(json!({"step": format!("{step} (in {})", run.store.cite("playwright")), "expected": expected}))
    };
    let reading = json!({"step": format!("Read {}", result.report.as_deref().unwrap_or_default()), "expected": result.final_statement});
    let flows = result.flows.iter().map(|flow| {
        json!({"name": flow.name, "location": flow.playwright_spec_path, "functionality": format!("Tests this on the live site. Its verdict is {}.", flow.consensus)})
    });
    let bugs = result.bugs.iter().map(
        |bug| json!({"name": bug.bug_slug, "location": bug.requirement_path, "functionality": bug.literal_vs_actual}),
    );
    json!({
        "title": format!("UX test as {}", run.intake.persona),
        "date": run.store.started.get(..10),
        "run_id": format!("ux-test-{}", run.intake.slug),
        "delivery_type": "feature",
        "problem_statement": format!("Nobody had shown that {} can do this on {}, and what lies next to it: {}", run.intake.persona, result.target, run.intake.objectives),
        "delivered_summary": result.final_statement,
        "validation_steps": std::iter::once(reading).chain(result.flows.iter().filter_map(step)).collect::<Vec<_>>(),
        "elements": flows.chain(bugs).collect::<Vec<_>>(),
        "deploy_notes": "Nothing was deployed. The data that the flows created is still on the site.",
    })
}

async fn commit(project: &Project, run: &Run<'_>, result: &mut UxResult) -> Result<(), GitError> {
    let (git, options) = (Git(&project.root), run.options);
    let branch = match git.branch().await {
        Some(branch)
            if options.allow_push_to_default
                || !git.is_default(&branch, project.file.default_branch.as_deref()).await =>
        {
            branch
        }
        _ => {
            let name = format!("architect-team/ux-test-{}", run.intake.slug);
            git.start_branch(&[name.clone(), format!("{name}-{}", run.store.stamp())]).await?
        }
    };
    let message =
        format!("Add the UX test as {}\n\n{}", run.intake.slug, result.final_statement.as_deref().unwrap_or_default());
    let sha = git.commit_only(&run.store.deliverables(), &message).await?;
    let details = format!("The report and the specs of {}, on {branch}.", counted(result.flows.len(), "flow"));
    run.phases.post(Notice::new(Occasion::GitCommit).commit(&sha).details(details));
    (result.commit, result.branch) = (Some(sha), Some(branch.clone()));
    if options.push {
        git.push(&branch).await?;
        result.pushed = true;
    }
    Ok(())
}

pub(super) async fn close(
    command: &CommandContext<'_>,
    run: &Run<'_>,
    flows: &[Authored],
    result: &mut UxResult,
) -> Result<(), Stop> {
    let (project, store, slug) = (command.project, run.store, &run.intake.slug);
    run.phases.begin(Phase::Report, "Writing the report and the delivery manifest.".to_owned());
    if run.options.keep {
        suite::keep(command, run, flows, result)?;
    }
    suite::register(command, run, flows, result)?;
    let gates = unmet_gates(project, run);
    result.questions.extend(gates.iter().cloned());
    let routed = if run.options.on_bug.is_some() { " and routed to bug-fix-pipeline" } else { "" };
    result.final_statement = Some(command.secrets.redact(&format!(
        "UX test plan for persona {slug} against {} executed. {} flows attempted, {} passed, {} failed, {} bugs documented{routed}.",
        result.target,
        result.flows.len(),
        result.count(&[Consensus::Pass]),
        result.count(&[Consensus::Fail, Consensus::Flaky]),
        result.bugs.len()
    )));
    // Secrets go first: once escaped for Markdown, they would no longer be recognized.
    let clean = serde_json::from_value(store.published(result)).map_err(Error::infrastructure)?;
    let markdown = report::markdown(&store.published(&run.intake.document(&store.started)), &clean);
    result.report =
        Some(store.write_clean(store.home(&format!("runs/ux-test-{slug}-{}.md", store.stamp())), &markdown)?);
    let (manifest, name) = (store.published(&manifest(run, result)), format!("delivery/ux-test-{slug}-manifest"));
    store.write_json(store.home(&format!("{name}.json")), &manifest)?;
    result.delivery_manifest =
        Some(store.write_clean(store.home(&format!("{name}.md")), &report::delivery(&manifest))?);
    if gates.is_empty() && (run.options.commit || run.options.push) {
        let committing = async {
            commit(project, run, result).await.map_err(|error| Error::Infrastructure(format!("git failed: {error}")))
        };
        command.engine.unless_cancelled(committing).await?;
    }
    bugs::hand_over(command, run, result).await;
    // With a gate unmet or a flow not run, the same command picks the run up again.
    store.mark(gates.is_empty() && result.count(&[Consensus::EnvFailure]) == 0)?;
    run.phases.end(format!("The report is {}.", result.report.as_deref().unwrap_or_default()));
    Ok(())
}
