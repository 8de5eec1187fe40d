//! What the gate leaves for people: written flows, exported specs and screenshots.

use std::fs;
use std::path::{Path, PathBuf};

use uiproof_core::export::{SelectorStrategy, SpecOptions, playwright_spec};
use uiproof_core::flow::Flow;
use uiproof_core::project::VerificationSettings;
use uiproof_core::text::file_name;
use uiproof_strategy::path::stem_and_suffix;

use super::result::{Details, FlowRuns};
use super::stage::Stage;
use crate::rig::Setting;
use crate::{Error, Project, files};

/// The folder in the suite for flows that are written from a diff. Its name keeps them out of the suite.
pub(crate) const GENERATED: &str = "_generated";
/// In every spec that is exported. A file without it is someone's own.
const SIGNATURE: &str = "written by uiproof";

pub(super) fn generated_id(file: &str) -> String {
    format!("{GENERATED}/{}", file_name(&file.replace('.', "-")))
}

pub(super) fn manifest_path(project: &Project, id: &str) -> PathBuf {
    project.suite_dir.join(format!("{id}.yaml"))
}

pub(super) fn write_manifest(setting: &Setting<'_>, id: &str, manifest: &str) -> Result<(), Error> {
    files::write(&manifest_path(setting.project, id), setting.secrets.redact(manifest)).map_err(Error::infrastructure)
}

pub(super) fn spec_path(dir: &Path, id: &str) -> PathBuf {
    files::tidy(&dir.join(format!("{id}.spec.ts")))
}

/// Exports a flow that was used for `file`, and copies its last screenshot.
pub(super) fn save(
    stage: &Stage<'_>,
    settings: &VerificationSettings,
    (flow, runs): (&Flow, &FlowRuns),
    file: &str,
    details: &mut Details,
) -> Result<(), Error> {
    let (setting, project) = (&stage.setting, stage.setting.project);
    let screenshot = runs.runs.last().and_then(|run| run.screenshot.as_ref());
    if let Some(picture) = screenshot.and_then(|cited| fs::read(setting.evidence.results.join(cited)).ok()) {
        let path = project.root.join(&settings.screenshot_dir).join(format!("{}.png", flow.id));
        files::write(&path, picture).map_err(Error::infrastructure)?;
        details.screenshots_captured.push(project.name_of(&path));
    }

    if stage.is_desktop() {
        details.notes.push(format!("{} is not exported: a spec would open a browser, not the desktop app", flow.id));
        return Ok(());
    }
    let path = spec_path(&project.root.join(&settings.test_dir), &flow.id);
    let (name, old) = (project.name_of(&path), fs::read(&path).ok());
    let old = old.as_deref().map(String::from_utf8_lossy);
    if old.as_ref().is_some_and(|old| !old.contains(SIGNATURE)) {
        details.notes.push(format!("{} is not exported, because {name} was not written by uiproof", flow.id));
        return Ok(());
    }
    let depth = name.matches('/').count();
    let mut options = SpecOptions::default();
    options.selectors = if settings.strict { SelectorStrategy::Strict } else { SelectorStrategy::Flexible };
    options.base_url = stage.fixed_url.clone();
    options.component = Some(stem_and_suffix(file).0.to_owned());
    options.location = Some(file.to_owned());
    options.generated_at = Some(crate::clock::now());
    options.screenshot_dir = Some(settings.screenshot_dir.clone());
    options.project_root = Some(if depth == 0 { ".".to_owned() } else { vec![".."; depth].join("/") });
    options.suite_dir = Some(project.name_of(&project.suite_dir));
    options.login = project.login_flow().and_then(|login| login.value);
    options.config = project.config.clone();
    options.secrets = (*setting.secrets.redactor()).clone();
    let spec = playwright_spec(flow, &options);
    // A new date alone would make every run a change in git.
    let undated = |text: &str| text.lines().filter(|line| !line.contains("@generated-at")).collect::<String>();
    if old.is_none_or(|old| undated(&old) != undated(&spec.text)) {
        files::write(&path, &spec.text).map_err(Error::infrastructure)?;
    }
    details.notes.extend(spec.unexported.iter().map(|part| format!("{name} does not check {part}")));
    details.tests_generated.push(name);
    Ok(())
}
