//! What the gate leaves for people: exported specs and screenshots.

use std::fs;

use uiproof_core::flow::Flow;
use uiproof_core::project::VerificationSettings;

use super::app_under_test::AppUnderTest;
use super::result::{Details, FlowRuns};
use crate::runner::context::CommandContext;
use crate::store::specs::{Export, SpecContext, SpecFolder};
use crate::{Error, Project, files};

/// Cites the last screenshot of `runs`. Where the project names a folder for that, it is copied there.
pub(super) fn keep_screenshot(
    project: &Project,
    command: &CommandContext<'_>,
    settings: &VerificationSettings,
    runs: &FlowRuns,
    details: &mut Details,
) -> Result<(), Error> {
    let Some(cited) = runs.runs.last().and_then(|run| run.screenshot.as_ref()) else { return Ok(()) };
    let mut path = command.evidence.results.join(cited);
    if let Some(dir) = settings.screenshot_dir.as_ref().map(|dir| project.root.join(dir)) {
        let Ok(picture) = fs::read(&path) else { return Ok(()) };
        if !dir.exists() {
            files::write(&dir.join(".gitignore"), "*\n").map_err(Error::infrastructure)?;
        }
        path = dir.join(format!("{}.png", runs.id));
        files::write(&path, picture).map_err(Error::infrastructure)?;
    }
    details.screenshots_captured.push(project.name_of(&path));
    Ok(())
}

/// Exports the flow that proves `file`, if the project asks for specs.
pub(super) fn export(
    project: &Project,
    under_test: &AppUnderTest<'_>,
    settings: &VerificationSettings,
    flow: &Flow,
    file: &str,
    details: &mut Details,
) -> Result<(), Error> {
    let folder = SpecFolder::new(project, &settings.test_dir);
    if !settings.exports {
        details.notes.extend(folder.find_outdated(&flow.id).map(|spec| {
            let (spec, dir) = (project.name_of(&spec), &settings.test_dir);
            format!("{spec} is no longer kept up to date; delete it, or write `test_dir: {dir}` in the config")
        }));
        return Ok(());
    }
    if under_test.is_desktop() {
        details.notes.push(format!("{} is not exported: a spec would open a browser, not the desktop app", flow.id));
        return Ok(());
    }
    let secrets = under_test.command.secrets.redactor();
    let context =
        SpecContext { settings, secrets: &secrets, base_url: under_test.fixed_url.as_deref(), proves: Some(file) };
    match folder.write(flow, &context)? {
        Export::Written { name, unexported } => {
            details.notes.extend(unexported.iter().map(|part| format!("{name} does not check {part}")));
            details.tests_generated.push(name);
        }
        Export::Taken(name) => {
            details.notes.push(format!("{} is not exported, because {name} was not written by uiproof", flow.id))
        }
    }
    Ok(())
}
