//! Finding the flow that `judge` is about, with or without an adapter.

use uiproof_core::flow::Adapter;
use uiproof_core::text::quoting::shell_word;

use crate::commands::prelude::*;
use crate::project::{is_yaml, yaml_file};

const SEED_LIMIT: Duration = Duration::from_secs(300);

/// A flow to judge.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subject {
    /// Its file, its id in the suite, or its name in the adapter's library.
    pub flow: String,
    /// The name of an adapter, `_adapters/NAME.yaml` in the suite's folder.
    pub adapter: Option<String>,
}

impl Subject {
    /// The flow with this file or id.
    pub fn flow(flow: impl Into<String>) -> Self {
        Self { flow: flow.into(), adapter: None }
    }

    /// Runs it through the adapter called `name`.
    #[must_use]
    pub fn through(self, name: impl Into<String>) -> Self {
        Self { adapter: Some(name.into()), ..self }
    }
}

/// A subject, read and checked.
pub(super) struct Case {
    /// With the adapter's config.
    pub project: Project,
    pub flow: Flow,
    /// The adapter's command that fills the app's store.
    pub seed: Option<String>,
    pub warnings: Vec<Diagnostic>,
}

fn stems(dir: &Path) -> Vec<String> {
    let files = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|file| file.path());
    files
        .filter(|path| is_yaml(path))
        .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()))
        .sorted()
        .collect()
}

fn choices(names: Vec<String>, otherwise: String) -> String {
    if names.is_empty() { otherwise } else { format!("there are: {}", names[..names.len().min(12)].join(", ")) }
}

impl Project {
    fn adapters_dir(&self) -> PathBuf {
        self.suite_dir.join("_adapters")
    }

    fn adapter(&self, name: &str) -> Parsed<Adapter> {
        let dir = self.adapters_dir();
        let Some(path) = yaml_file(&dir.join(name)) else {
            let help = choices(stems(&dir), format!("write it as {}/{name}.yaml", self.name_of(&dir)));
            return Diagnostic::error(format!("there is no adapter `{name}`")).help(help).into();
        };
        let config = yaml_file(&self.suite_dir.join("_config")).map(|config| self.source(&config)).transpose();
        match (self.source(&path), config) {
            (Ok(source), Ok(config)) => Adapter::parse(&source, config.as_ref()),
            (Err(problem), _) | (_, Err(problem)) => problem.into(),
        }
    }

    /// The project as the adapter called `name` has it.
    pub(super) fn through(&self, name: Option<&str>) -> Result<(Self, Option<Adapter>)> {
        let mut project = self.clone();
        let Some(name) = name else { return Ok((project, None)) };
        let Parsed { value, problems } = self.adapter(name);
        let adapter = value.ok_or_else(|| Error::Input(problems.clone()))?;
        // The config was read again below the adapter, with its warnings.
        (project.config, project.problems) = (adapter.config.clone(), problems);
        Ok((project, Some(adapter)))
    }

    /// The flows of an adapter's library.
    pub(super) fn library_flows(&self, name: &str, adapter: &Adapter) -> Vec<Manifest> {
        let read = |flow: &String| Manifest {
            id: format!("{name}/{flow}"),
            parsed: self.find_flow(flow, Some((name, adapter))),
        };
        self.library(name, adapter).iter().map(read).collect()
    }

    fn library(&self, name: &str, adapter: &Adapter) -> Vec<String> {
        adapter.flow_names().map(str::to_owned).chain(stems(&self.adapters_dir().join(name))).collect()
    }

    /// Whether `id` names a flow through an adapter. One that cannot be read may have any flow.
    pub(crate) fn adapter_has_flow(&self, id: &str) -> bool {
        let of_adapter = |(own, _): &(&str, &str)| yaml_file(&self.adapters_dir().join(own)).is_some();
        id.split_once('/').filter(of_adapter).is_some_and(|(own, name)| {
            let is_listed = |adapter| self.library(own, &adapter).iter().any(|flow| flow == name);
            self.has_flow_file(name) || self.adapter(own).value.is_none_or(is_listed)
        })
    }

    /// The flow `name` of the adapter's library, of the suite, or in a file.
    fn find_flow(&self, name: &str, adapter: Option<(&str, &Adapter)>) -> Parsed<Flow> {
        let in_library = adapter.and_then(|(own, adapter)| {
            let (id, file) = (format!("{own}/{name}"), yaml_file(&self.adapters_dir().join(own).join(name)));
            let read = |path: PathBuf| self.source(&path).map_or_else(Parsed::from, |it| adapter.flow(&id, &it, self));
            adapter.listed_flow(name, &id, self).or_else(|| file.map(read))
        });
        if let Some(flow) = in_library {
            return flow;
        }
        let places = [&self.root, &self.suite_dir].map(|dir| files::tidy(&dir.join(name)));
        let path = places.iter().find(|path| path.is_file()).cloned();
        let Some(path) = path.or_else(|| places.iter().rev().find_map(|stem| yaml_file(stem))) else {
            let of_suite = || self.manifests().into_iter().map(|manifest| manifest.id).collect();
            let known = adapter.map_or_else(of_suite, |(own, adapter)| self.library(own, adapter));
            let help = choices(known, "give the path of its file".to_owned());
            return Diagnostic::error(format!("there is no flow `{name}`")).help(help).into();
        };
        let stem = path.with_extension("");
        let id = match stem.strip_prefix(&self.suite_dir).or_else(|_| stem.strip_prefix(&self.root)) {
            Ok(below) => below.to_string_lossy().replace('\\', "/"),
            Err(_) => stem.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        self.source(&path).map_or_else(Parsed::from, |source| match adapter {
            Some((own, adapter)) => adapter.flow(&format!("{own}/{id}"), &source, self),
            None => flow::parse(&id, &source, &self.config, self),
        })
    }

    /// Every adapter's problems, and the flows of their libraries.
    pub(crate) fn adapter_flows(&self) -> (Vec<Diagnostic>, Vec<Parsed<Flow>>) {
        let (mut problems, mut flows) = (Vec::new(), Vec::new());
        for name in stems(&self.adapters_dir()) {
            let Parsed { value, problems: own } = self.adapter(&name);
            problems.extend(own);
            flows.extend(value.iter().flat_map(|adapter| self.library_flows(&name, adapter)).map(|it| it.parsed));
        }
        (problems, flows)
    }
}

/// Runs an adapter's `seed` command, if there is one. An app that we did not start may hold real data.
pub(super) async fn seed(context: RunContext<'_>, command: Option<&str>, confirmed: bool) -> Result<(), Box<Finding>> {
    let Some(command) = command else { return Ok(()) };
    if context.app.owner != ServerOwner::Started && !confirmed {
        let message = "the adapter would seed an app that was running already, and that is not confirmed";
        return Err(Box::new(Finding::new(Rule::Unconfirmed, message)));
    }
    let command = command.replace("{base_url}", &shell_word(&context.app.base_url));
    let seeded =
        context.engine.cancel.run_until_cancelled(Shell(&context.project.root).run(&command, None, SEED_LIMIT)).await;
    seeded.ok_or_else(runner::interrupted)?.map_err(|error| {
        Box::new(Finding::new(Rule::SeedFailed, "the adapter's `seed` failed").actual(format!("it {error}")))
    })
}

impl Case {
    pub fn of(project: &Project, subject: &Subject) -> Result<Self> {
        let (project, adapter) = project.through(subject.adapter.as_deref())?;
        let mut problems = project.problems.clone();
        let parsed = project.find_flow(&subject.flow, subject.adapter.as_deref().zip(adapter.as_ref()));
        problems.extend(parsed.problems);
        let secrets = crate::project::secrets::Secrets::default();
        secrets.learn_config(&project.config, &mut Default::default());
        let Some(flow) = parsed.value else { return Err(secrets.publish_error(Error::Input(problems))) };
        if !flow.asks_judge() {
            let problem = Diagnostic::error(format!("`{}` has no question for a judge", flow.id));
            return Err(problem.help("give a stage a `rubric`, or prove the flow with `uiproof run`").into());
        }
        Ok(Self { project, flow, seed: adapter.and_then(|adapter| adapter.seed), warnings: problems })
    }
}
