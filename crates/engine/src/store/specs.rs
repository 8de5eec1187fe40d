//! The folder of exported Playwright specs: one file for each flow, and one with the helpers that they share.

use uiproof_core::export::{SIGNATURE, SelectorStrategy, SpecOptions, Unexported, playwright_spec, shared_helpers};
use uiproof_core::project::VerificationSettings;
use uiproof_core::redact::Redactor;
use uiproof_strategy::path::stem_and_suffix;

use crate::prelude::*;
use crate::{Error, Project, files};

const HELPERS: &str = "uiproof-helpers";
/// Vitest and Jest would take a `.spec.ts` for a test of theirs, and fail on it. They match names in lower case only,
/// where Playwright matches any case.
const SUFFIX_BESIDE_UNIT_TESTS: &str = ".Spec.ts";
const SUFFIX: &str = ".spec.ts";

pub(crate) fn is_spec_name(file: &str) -> bool {
    file.ends_with(SUFFIX) || file.ends_with(SUFFIX_BESIDE_UNIT_TESTS)
}

pub(crate) fn is_helpers_name(file: &str) -> bool {
    stem_and_suffix(file) == (HELPERS, "ts")
}

/// What became of one flow.
pub(crate) enum Export {
    /// Its spec is at this path, and cannot check these parts.
    Written { name: String, unexported: Vec<Unexported> },
    /// This file is in the way, and is someone's own.
    Taken(String),
}

/// What a spec says beside its flow.
pub(crate) struct SpecContext<'a> {
    pub settings: &'a VerificationSettings,
    pub secrets: &'a Redactor,
    /// The address of the app, if it is the same in every run.
    pub base_url: Option<&'a str>,
    /// The source file that the flow proves.
    pub proves: Option<&'a str>,
}

pub(crate) struct SpecFolder<'a> {
    project: &'a Project,
    dir: PathBuf,
}

impl<'a> SpecFolder<'a> {
    pub fn new(project: &'a Project, dir: &str) -> Self {
        Self { project, dir: files::tidy(&project.root.join(dir)) }
    }

    /// The spec of the flow `id`, under the very name that it has on the disk.
    pub fn find(&self, id: &str) -> Option<PathBuf> {
        // A file system that ignores case would say that both names exist.
        let names = [SUFFIX, SUFFIX_BESIDE_UNIT_TESTS].map(|suffix| self.dir.join(format!("{id}{suffix}")));
        let listed = fs::read_dir(names[0].parent()?).ok()?.flatten().map(|entry| entry.path());
        listed.filter(|path| names.contains(path)).max()
    }

    /// The spec of the flow `id`, if it is from a release that put the helpers into each spec.
    pub fn find_outdated(&self, id: &str) -> Option<PathBuf> {
        self.find(id).filter(|path| read(path).is_some_and(|text| text.contains(SIGNATURE) && !text.contains(HELPERS)))
    }

    /// Writes the spec of `flow`, and the helpers. A file that is up to date is left as it is.
    pub fn write(&self, flow: &Flow, context: &SpecContext<'_>) -> Result<Export, Error> {
        let (project, old) = (self.project, self.find(&flow.id));
        let is_foreign = |path: &PathBuf| path.exists() && read(path).is_none_or(|text| !text.contains(SIGNATURE));
        if let Some(taken) = old.iter().cloned().chain([self.helpers_path()]).find(is_foreign) {
            return Ok(Export::Taken(project.name_of(&taken)));
        }
        let suffix = if self.lies_beside_unit_tests() { SUFFIX_BESIDE_UNIT_TESTS } else { SUFFIX };
        let path = self.dir.join(format!("{}{suffix}", flow.id));
        if let Some(old) = old.filter(|old| *old != path) {
            self.rename(&old, &path)?;
        }
        let name = project.name_of(&path);
        let spec = playwright_spec(flow, &self.options(flow, &name, context));
        self.write_helpers()?;
        write_if_changed(&path, &spec.text)?;
        Ok(Export::Written { name, unexported: spec.unexported })
    }

    /// Writes the helpers, unless someone's own file has their name.
    pub fn write_helpers(&self) -> Result<(), Error> {
        let path = self.helpers_path();
        match read(&path) {
            Some(text) if !text.contains(SIGNATURE) => Ok(()),
            _ => write_if_changed(&path, &shared_helpers()),
        }
    }

    /// Where `spec`, a file of `other`, goes if it is moved here.
    pub fn place_for(&self, spec: &Path, other: &Self) -> PathBuf {
        self.dir.join(spec.strip_prefix(&other.dir).unwrap_or(spec))
    }

    fn helpers_path(&self) -> PathBuf {
        self.dir.join(format!("{HELPERS}.ts"))
    }

    fn lies_beside_unit_tests(&self) -> bool {
        let mut packages = self.dir.ancestors().take_while(|dir| dir.starts_with(&self.project.root));
        packages.any(|dir| read(&dir.join("package.json")).is_some_and(|package| has_unit_test_runner(&package)))
    }

    /// Playwright keeps a spec's baselines in a folder that is named after it.
    fn rename(&self, from: &Path, to: &Path) -> Result<(), Error> {
        let baselines = |spec: &Path| PathBuf::from(format!("{}-snapshots", spec.display()));
        let moves = [(from.to_owned(), to.to_owned()), (baselines(from), baselines(to))];
        moves.iter().filter(|(from, _)| from.exists()).try_for_each(|(from, to)| {
            let refusal = |error| format!("{} could not be renamed: {error}", self.project.name_of(from));
            fs::rename(from, to).map_err(|error| Error::Infrastructure(refusal(error)))
        })
    }

    fn options(&self, flow: &Flow, name: &str, context: &SpecContext<'_>) -> SpecOptions {
        let (project, settings) = (self.project, context.settings);
        let up_from = |path: &str| match path.matches('/').count() {
            0 => ".".to_owned(),
            depth => vec![".."; depth].join("/"),
        };
        let mut options = SpecOptions::default();
        options.selectors = if settings.strict { SelectorStrategy::Strict } else { SelectorStrategy::Flexible };
        options.base_url = context.base_url.map(str::to_owned);
        options.component = context.proves.map(|file| stem_and_suffix(file).0.to_owned());
        options.location = context.proves.map(str::to_owned);
        options.generated_at = Some(crate::store::clock::now());
        // Playwright's own output folder, in a project that has named no other.
        options.screenshot_dir = settings.screenshot_dir.clone().or_else(|| Some("test-results/screenshots".into()));
        options.project_root = Some(up_from(name));
        options.helpers = Some(format!("{}/{HELPERS}", up_from(&flow.id)));
        options.suite_dir = Some(project.name_of(&project.suite_dir));
        options.login = project.login_flow().and_then(|login| login.value);
        options.user_logins = project.user_logins(flow);
        options.config = project.config.clone();
        options.secrets = context.secrets.clone();
        options
    }
}

fn has_unit_test_runner(package: &str) -> bool {
    let package: Json = serde_json::from_str(package).unwrap_or_default();
    let depends_on = |name: &str| ["dependencies", "devDependencies"].iter().any(|kind| !package[kind][name].is_null());
    ["vitest", "jest"].into_iter().any(depends_on)
}

fn read(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(Some(path).filter(|path| path.is_file())?).ok()?).into_owned())
}

/// A new date alone would make every run a change in git.
fn write_if_changed(path: &Path, text: &str) -> Result<(), Error> {
    let undated = |text: &str| text.lines().filter(|line| !line.contains("@generated-at")).collect::<String>();
    if read(path).is_some_and(|old| undated(&old) == undated(text)) {
        return Ok(());
    }
    files::write(path, text).map_err(Error::infrastructure)
}
