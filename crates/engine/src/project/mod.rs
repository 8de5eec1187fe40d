//! A project on disk: its settings and its suite of flows.

pub(crate) mod agent;
pub(crate) mod base;
pub(crate) mod misnamed;
pub(crate) mod secrets;
pub(crate) mod site;
pub(crate) mod sources;
pub(crate) mod variables;

use std::io::Read;

use uiproof_core::flow::Includes;
use uiproof_core::probe::ProbeSpec;
use uiproof_core::project::ProjectFile;
use uiproof_core::state::regressions::Regressions;
use uiproof_strategy::impact::coverage::Reach;
use uiproof_strategy::select::scope::SuiteFlow;

use crate::prelude::*;
use crate::{Error, files};

const SUITE_DIRS: [&str; 2] = ["visual-tests", "e2e-tests"];
const PROJECT_FILES: [&str; 2] = ["project.json", "docs/project.json"];

/// A project: `visual-tests/_config.yaml`, `project.json`, both or neither, read into one model.
#[derive(Debug, Clone)]
pub struct Project {
    pub(crate) root: PathBuf,
    pub(crate) suite_dir: PathBuf,
    pub(crate) config: Config,
    pub(crate) file: ProjectFile,
    /// The warnings about its settings.
    pub(crate) problems: Vec<Diagnostic>,
    /// The address that a command was given in place of the settings' own.
    pub(crate) base_url: Option<String>,
}

/// One manifest of the suite.
pub(crate) struct Manifest {
    pub id: String,
    pub parsed: Parsed<Flow>,
}

/// The suite as a selection sees it.
pub(crate) fn entries(manifests: &[Manifest]) -> Vec<SuiteFlow<'_>> {
    let entries =
        manifests.iter().map(|it| SuiteFlow { id: &it.id, flow: it.parsed.value.as_ref(), reach: Reach::Unknown });
    entries.collect()
}

impl Project {
    /// Reads the settings of the project in `dir`.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let project = Self::read(dir.as_ref())?;
        if project.problems.iter().any(Diagnostic::is_error) {
            Err(Error::Input(project.problems))
        } else {
            Ok(project)
        }
    }

    /// Like [`Project::open`], but settings with errors are left at their defaults.
    pub(crate) fn read(dir: &Path) -> Result<Self, Error> {
        let root = dunce::canonicalize(dir).ok().filter(|root| root.is_dir());
        let root = root.ok_or_else(|| Diagnostic::error(format!("{} is not a folder", dir.display())))?;
        let suites = SUITE_DIRS.map(|name| root.join(name));
        let suite_dir =
            suites.iter().find(|dir| yaml_file(&dir.join("_config")).is_some()).unwrap_or(&suites[0]).clone();
        let mut project = Self {
            root,
            suite_dir,
            config: Config::default(),
            file: ProjectFile::default(),
            problems: Vec::new(),
            base_url: None,
        };
        if let Some(path) = yaml_file(&project.suite_dir.join("_config")) {
            let parsed = project.source(&path).map_or_else(Parsed::from, |source| Config::parse(&source));
            (project.config, project.problems) = (parsed.value.unwrap_or_default(), parsed.problems);
        }
        if let Some(path) = PROJECT_FILES.iter().map(|name| project.root.join(name)).find(|path| path.is_file()) {
            match project.source(&path).and_then(|source| ProjectFile::parse(&source)) {
                Ok(file) => project.file = file,
                Err(problem) => project.problems.push(problem),
            }
        }
        project.problems.extend(project.misnamed_files());
        Ok(project)
    }

    /// Tests the app at `url`, whatever the settings say. It is never started.
    pub fn with_base_url(self, url: &str) -> Result<Self, Error> {
        if url.contains("{port}") {
            let problem =
                Diagnostic::error("`{port}` has no value in an address that is given, since no app is started");
            return Err(problem.help("write the port").into());
        }
        Ok(Self { base_url: Some(config::base_url(url)?), ..self })
    }

    /// With its settings as they are now.
    pub(crate) fn reopened(&self) -> Result<Self, Error> {
        Ok(Self { base_url: self.base_url.clone(), ..Self::open(&self.root)? })
    }

    pub(crate) fn has_fixed_base_url(&self) -> bool {
        self.base_url.is_some()
    }

    /// Whether it has a config or a `project.json`, even a broken one.
    pub(crate) fn is_set_up(&self) -> bool {
        yaml_file(&self.suite_dir.join("_config")).is_some()
            || PROJECT_FILES.iter().any(|name| self.root.join(name).is_file())
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder that results and evidence go to.
    pub fn results_dir(&self) -> PathBuf {
        self.suite_dir.join("_results")
    }

    /// Reads a probe spec that messages call `name`. Gives it with its warnings.
    pub fn read_probe_spec(
        name: &str,
        input: std::io::Result<impl Read>,
    ) -> Result<(ProbeSpec, Vec<Diagnostic>), Error> {
        let parsed = uiproof_core::probe::parse_spec(&files::read_source(name, input)?);
        parsed.value.map(|spec| (spec, parsed.problems.clone())).ok_or(Error::Input(parsed.problems))
    }

    /// `path` as messages show it.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        files::relative(path, &self.root)
    }

    pub(crate) fn source(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        // A pipe in place of a file would block for ever.
        let is_special = path.exists() && !path.is_file();
        let file = if is_special { Err(std::io::Error::other("it is not a file")) } else { File::open(path) };
        files::read_source(&self.name_of(path), file)
    }

    pub(crate) fn flow_at(&self, id: &str, path: &Path) -> Parsed<Flow> {
        self.source(path).map_or_else(Parsed::from, |source| flow::parse(id, &source, &self.config, self))
    }

    /// The manifest in `file` in one piece, with its includes expanded.
    pub(crate) fn script_at(&self, file: &str) -> Option<flow::Script> {
        flow::Script::of(&self.source(&self.root.join(file)).ok()?, self)
    }

    pub(crate) fn accepted_path(&self) -> PathBuf {
        self.suite_dir.join("_accepted.json")
    }

    /// The files and folders of the suite that may be flows, in the order of their names.
    pub(crate) fn suite_files(&self) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
        let is_listed = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with(['_', '.']) && name != "node_modules"
        };
        let walk = walkdir::WalkDir::new(&self.suite_dir).follow_links(true).sort_by_file_name();
        walk.into_iter().filter_entry(is_listed).filter(|_| self.suite_dir.exists())
    }

    /// Every manifest of the suite, in the order of their ids.
    pub(crate) fn manifests(&self) -> Vec<Manifest> {
        let mut manifests: Vec<Manifest> = Vec::new();
        for entry in self.suite_files() {
            let path =
                entry.as_ref().map_or_else(|error| error.path().unwrap_or(&self.suite_dir), |entry| entry.path());
            let mut id = files::relative(&path.with_extension(""), &self.suite_dir);
            let parsed = match &entry {
                Ok(entry) if entry.file_type().is_dir() || !is_yaml(path) => continue,
                Ok(_) if manifests.iter().rev().take(8).any(|earlier| earlier.id == id) => {
                    id = files::relative(path, &self.suite_dir);
                    Diagnostic::error(format!("{} has the same id as another flow", self.name_of(path)))
                        .help("rename one of them")
                        .into()
                }
                Ok(_) => self.flow_at(&id, path),
                Err(error) if error.loop_ancestor().is_some() || !is_yaml(path) && !path.is_dir() => continue,
                Err(error) => Diagnostic::error(format!("{} cannot be read: {error}", self.name_of(path))).into(),
            };
            manifests.push(Manifest { id, parsed });
        }
        manifests
    }

    /// `_shared/login.yaml`, if there is one.
    pub(crate) fn login_flow(&self) -> Option<Parsed<Flow>> {
        yaml_file(&self.suite_dir.join("_shared/login")).map(|path| self.flow_at("_shared/login", &path))
    }

    /// The login flow, with the account of one of the config's `users` as its credentials.
    pub(crate) fn login_flow_of(&self, user: &str) -> Option<Parsed<Flow>> {
        let (config, path) = (self.config.as_user(user)?, yaml_file(&self.suite_dir.join("_shared/login"))?);
        let id = format!("_shared/login-{}", uiproof_core::text::file_name(user));
        Some(self.source(&path).map_or_else(Parsed::from, |source| flow::parse(&id, &source, &config, self)))
    }

    /// The login flow of each user that `flow` names, for its spec.
    pub(crate) fn user_logins(&self, flow: &Flow) -> Vec<(String, Flow)> {
        let login_of = |name: String| self.login_flow_of(&name)?.value.map(|login| (name, login));
        flow.users().filter_map(|user| login_of(user.unbound())).collect()
    }

    pub(crate) fn regressions_path(&self) -> PathBuf {
        self.suite_dir.join("_regressions.yaml")
    }

    pub(crate) fn regressions(&self) -> Result<Regressions, Diagnostic> {
        let path = self.regressions_path();
        if !path.exists() {
            return Ok(Regressions::default());
        }
        self.source(&path).and_then(|source| Regressions::parse(&source)).map_err(|problem| {
            let help = problem.help.clone().unwrap_or_else(|| "fix or delete it".to_owned());
            problem.help(format!(
                "{help}; until then {} is left as it is, and no regression is recorded",
                self.name_of(&path)
            ))
        })
    }
}

impl Includes for Project {
    fn load(&self, path: &str) -> Result<Arc<Source>, Diagnostic> {
        let path = path.replace('\\', "/");
        let places = [&self.suite_dir, &self.root].map(|dir| files::tidy(&dir.join(&path)));
        let found = places
            .iter()
            .find_map(|place| Some(place.clone()).filter(|place| place.is_file()).or_else(|| yaml_file(place)));
        match found {
            Some(found) if found.starts_with(&self.root) => self.source(&found),
            Some(_) => Err(Diagnostic::error(format!("`{path}` is outside the project"))),
            None => Err(Diagnostic::error(format!("there is no file {}", self.name_of(&places[0])))
                .help(format!("an include's path is relative to {}/", self.name_of(&self.suite_dir)))),
        }
    }
}

pub(crate) fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("yaml") || suffix.eq_ignore_ascii_case("yml"))
}

pub(crate) fn yaml_file(stem: &Path) -> Option<PathBuf> {
    [".yaml", ".yml"]
        .into_iter()
        .map(|suffix| PathBuf::from(format!("{}{suffix}", stem.display())))
        .find(|path| path.is_file())
}
