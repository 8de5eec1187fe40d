//! `validate`: every problem of a project's files at once, without a browser.

use uiproof_core::input::Severity;
use uiproof_core::project::authentication::Authentication;

use crate::commands::prelude::*;
use crate::vision::model::Model;

/// What is wrong with a project's files.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// How many flows and probe specs were read.
    pub checked: usize,
    /// The errors and warnings.
    pub problems: Vec<Diagnostic>,
}

impl Validation {
    /// Checks the project in `dir`: its settings, and the given flows and probe specs, or else its whole suite.
    pub fn of(dir: impl AsRef<Path>, only: &[PathBuf]) -> Result<Self> {
        let project = Project::read(dir.as_ref())?;
        let (secrets, mut bindings) = (Secrets::default(), Bindings::default());
        let mut problems = [project.problems.clone(), secrets.learn_config(&project.config, &mut bindings)].concat();
        let has_config = !problems.iter().any(Diagnostic::is_error);
        let mut flows: Vec<Parsed<Flow>> = Vec::new();
        let mut specs = 0;
        for path in only
            .iter()
            .map(|path| files::tidy(&project.root.join(path)))
            .filter(|path| path.file_stem().is_none_or(|name| name != "_config"))
        {
            match project.source(&path) {
                Ok(source) if path.ends_with(uiproof_notify::CONFIG_FILE) => {
                    problems.extend(uiproof_notify::NotifyConfig::parse(&source).problems);
                }
                Ok(source)
                    if source.text().contains("<probe-spec>")
                        || source.text().lines().any(|line| line.starts_with("assertions:"))
                            && !source.text().contains("steps:") =>
                {
                    problems.extend(uiproof_core::probe::parse_spec(&source).problems);
                    specs += 1;
                }
                _ => flows.push(project.flow_at(&project.name_of(&path), &path)),
            }
        }
        if only.is_empty() {
            flows.extend(project.manifests().into_iter().map(|manifest| manifest.parsed));
            let (of_adapters, libraries) = project.adapter_flows();
            problems.extend(of_adapters);
            flows.extend(libraries);
            if flows.is_empty() {
                problems.push(Diagnostic::error(format!("there are no flows in {}", project.suite_dir.display())));
            }
            flows.extend(project.login_flow());
            problems.extend(Authentication::of(&project.file).into_iter().flat_map(|described| described.problems));
            problems.extend(project.regressions().err());
            problems.extend(project.answers().err());
            problems.extend(Model::of(&project, &secrets).err().map(as_warning));
            problems.extend(project.notify_config(None).into_iter().flat_map(|config| config.problems));
            if let (true, Err(Error::Input(unplanned))) = (has_config, project.site(None, &bindings)) {
                problems.extend(unplanned.into_iter().map(as_warning));
            }
        }
        for flow in &flows {
            // With a broken config, every variable from it would seem to be missing.
            problems.extend(
                flow.problems
                    .iter()
                    .filter(|problem| has_config || !problem.message.ends_with("has no value"))
                    .cloned(),
            );
            problems.extend(flow.value.iter().flat_map(|flow| secrets.learn_flow(flow, &mut bindings)).map(as_warning));
        }
        let problems = problems.into_iter().unique_by(ToString::to_string).map(|problem| secrets.publish(problem));
        Ok(Self { checked: flows.len() + specs, problems: problems.collect() })
    }

    /// How the command ends. Warnings do not fail it.
    pub fn exit(&self) -> Exit {
        if self.problems.iter().any(Diagnostic::is_error) { Exit::BadInput } else { Exit::Proven }
    }
}

impl fmt::Display for Validation {
    /// Every problem, then the counts.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problems.iter().try_for_each(|problem| writeln!(f, "{problem}"))?;
        let errors = self.problems.iter().filter(|problem| problem.is_error()).count();
        let warnings = counted(self.problems.len() - errors, "warning");
        writeln!(f, "{} checked: {}, {warnings}", counted(self.checked, "file"), counted(errors, "error"))
    }
}

/// What the environment or a flag of a later run can supply is not a fault of the files.
fn as_warning(mut problem: Diagnostic) -> Diagnostic {
    problem.severity = Severity::Warning;
    problem
}
