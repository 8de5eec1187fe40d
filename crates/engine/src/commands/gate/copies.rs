//! Starts the base, or the working tree, from a temporary copy of the checkout.

use std::path::Path;
use std::time::Duration;

use uiproof_core::project::authentication::dotenv;
use uiproof_core::result::ServerOwner;
use uiproof_core::result::event::Event;
use uiproof_probe::{CheckoutCopy, CopyPlan, Git, Shell};
use uiproof_strategy::impact::base::{self, Data};
use uiproof_strategy::impact::units::FileChange;
use uiproof_strategy::path::{below, join, parent, stem_and_suffix};
use uiproof_strategy::plan::{self, Choice, Strategy};

use super::app_under_test::AppUnderTest;
use super::plan::Survey;
use super::ran::Watch;
use crate::project::sources::read;
use crate::runner::arena::Arena;
use crate::{Engine, Error, Project, files};

const PREPARATION_LIMIT: Duration = Duration::from_secs(10 * 60);

/// Why a copy of the app does not run.
#[derive(Debug, thiserror::Error)]
pub(super) enum CopyFailure {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Copy(#[from] uiproof_probe::CopyError),
    #[error("`{command}` {error}")]
    Command { command: String, error: uiproof_probe::ShellError },
    #[error(transparent)]
    Start(#[from] Error),
}

/// Which version a copy holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Base,
    WorkingTree,
}

/// Starts other instances of one app.
#[derive(Clone, Copy)]
pub(super) struct Copies<'a> {
    pub engine: &'a Engine,
    pub survey: &'a Survey<'a>,
    pub choice: &'a Choice,
    pub projects: &'a Arena<Project>,
}

impl<'a> Copies<'a> {
    /// The base at the address that the user has given.
    pub async fn base_at(&self, url: &str, now: &AppUnderTest<'_>) -> Result<AppUnderTest<'a>, CopyFailure> {
        let project = self.projects.put(self.survey.project.clone().with_base_url(url)?);
        let mut base = AppUnderTest::new(self.engine, project, self.choice).beside(now);
        base.is_given_base = true;
        base.ensure_started().await?;
        if base.base_url() == now.base_url() {
            return Err(CopyFailure::Refused(format!("{url} is the app under test itself")));
        }
        Ok(base)
    }

    /// Makes a copy and starts its app. `watch` is the change that is to be observed in it.
    pub async fn start(
        &self,
        version: Version,
        now: &AppUnderTest<'_>,
        watch: Option<&[FileChange]>,
    ) -> Result<AppUnderTest<'a>, CopyFailure> {
        let (project, app) = (self.survey.project, &self.choice.entry);
        if let Some(why) = self.obstacle(version, now).await {
            return Err(CopyFailure::Refused(why));
        }
        let what = if version == Version::Base { "the base" } else { "the working tree" };
        self.engine.emit(Event::Preparing(&format!("copying {what}")));
        let (plan, prefix, install) = self.plan(version).await?;
        let (sources, top) = (plan.sources.clone(), plan.top.clone());
        let copy = CheckoutCopy::make(plan).await?;
        let root = files::tidy(&copy.top.join(prefix));
        let suite_dir = match version {
            Version::Base => root.join(project.name_of(&project.suite_dir)),
            // Its flows run for real, and their evidence is the user's.
            Version::WorkingTree => project.suite_dir.clone(),
        };
        let build = plan::build(&project.file, app)
            .filter(|_| copy.lacks_build && (self.choice.rebuild || !now.is_dev_server()));
        for (command, dir) in install.into_iter().chain(build.map(|build| (build.command, build.root))) {
            let ran = Shell(&root.join(dir)).run(&command, None, PREPARATION_LIMIT).await;
            ran.map_err(|error| CopyFailure::Command { command, error })?;
        }
        let copied = self.projects.put(Project { root, suite_dir, ..project.clone() });
        let mut side = AppUnderTest::new(self.engine, copied, self.choice).beside(now);
        side.env = environment(&copy.top, sources.iter());
        side.copy = Some((copy, top));
        side.watch = watch.map(|files| Watch::start(&copied.root, files)).transpose()?;
        side.command.coverage = now.command.coverage.clone().filter(|_| version == Version::WorkingTree);
        side.ensure_started().await?;
        let is_shared = side.app().is_some_and(|app| app.owner != ServerOwner::Started || app.has_met_a_taken_port());
        if is_shared || !side.is_desktop() && side.base_url() == now.base_url() {
            side.stop().await?;
            return Err(CopyFailure::Refused("a second copy of the app finds its port taken".to_owned()));
        }
        Ok(side)
    }

    /// Why no copy is started, if none is.
    async fn obstacle(&self, version: Version, now: &AppUnderTest<'_>) -> Option<String> {
        let (project, diff) = (self.survey.project, &self.survey.diff);
        let start = match (self.choice.strategy, now.start_command()) {
            (Strategy::Browser, Some(start)) => start,
            (Strategy::Browser, None) if project.base_url.is_some() => {
                return Some(
                    "with `--base-url`, no app is started. Name a running base with `--compare-url`".to_owned(),
                );
            }
            (Strategy::Browser, None) => return Some("nothing says how to start the app".to_owned()),
            _ if self.choice.entry.remote_url.is_some() => return Some("the app loads one fixed address".to_owned()),
            _ => return None,
        };
        let package = join(&start.root, "package.json");
        let scripts = |text: Option<String>| base::scripts_behind(&start.command, &text.unwrap_or_default());
        let (present, earlier) =
            (scripts(read(&project.root.join(&package))), scripts(diff.before(project, &package).await));
        let has_other_start =
            self.survey.base_config.as_ref().is_some_and(|it| it.start.is_some() && it.start != project.config.start);
        let changed = if version == Version::Base { &diff.files[..] } else { &[] };
        let has_changed = version == Version::Base && (has_other_start || present != earlier);
        base::danger(changed, &format!("{present}\n{earlier}"), has_changed, data_of(&project.root, &start.root))
    }

    /// What to copy, where the project lies in it, and the command that installs the base's own packages.
    async fn plan(&self, version: Version) -> Result<(CopyPlan, String, Option<(String, String)>), CopyFailure> {
        let (project, diff) = (self.survey.project, &self.survey.diff);
        let top = Git(&project.root).top().await.unwrap_or_else(|| project.root.clone());
        let prefix = files::relative(&project.root, &top);
        let sources = project.source_files().await.iter().map(|file| join(&prefix, file)).collect();
        let (mut plan, mut install) = (CopyPlan { top, sources, ..CopyPlan::default() }, None);
        let suite = project.name_of(&project.suite_dir);
        for file in diff.files.iter().filter(|_| version == Version::Base) {
            let content = diff.bytes_before(project, file).await;
            if let Some(command) = base::installer(file).filter(|_| content.is_some()) {
                let package = join(parent(file), "package.json");
                let (before, after) = (diff.before(project, &package).await, read(&project.root.join(&package)));
                if !base::only_adds_packages(&before.unwrap_or_default(), &after.unwrap_or_default()) {
                    (plan.installs, install) = (true, Some((command.to_owned(), parent(file).to_owned())));
                }
            }
            // A login flow or a file to upload that is new serves the base as well.
            if content.is_some() || below(file, &suite).is_none() {
                plan.replaced.push((join(&prefix, file), content));
            }
        }
        Ok((plan, prefix, install))
    }
}

/// Where the app that starts in `dir` keeps its data.
fn data_of(root: &Path, dir: &str) -> Data {
    let names = [".env", ".env.local", ".env.development", ".env.development.local", ".flaskenv"];
    let texts = ["", dir].into_iter().flat_map(|dir| names.map(|name| read(&root.join(dir).join(name)))).flatten();
    let mut values: Vec<_> = texts.flat_map(|text| dotenv(&text)).map(|(_, value)| value).collect();
    values.extend(std::env::vars_os().filter_map(|(_, value)| value.into_string().ok()));
    let is_searched = |entry: &walkdir::DirEntry| !matches!(entry.file_name().to_str(), Some("node_modules" | ".git"));
    let mut entries = walkdir::WalkDir::new(root).max_depth(3).into_iter().filter_entry(is_searched).flatten();
    let is_database = |name: &str| matches!(stem_and_suffix(name).1, "db" | "sqlite" | "sqlite3");
    let has_file =
        entries.any(|entry| entry.file_type().is_file() && is_database(&entry.file_name().to_string_lossy()));
    Data::of(values.iter().map(String::as_str), has_file)
}

/// Keeps Python to the copy: an editable install would lead it back to the checkout, and tools would write there.
fn environment<'s>(top: &Path, sources: impl Iterator<Item = &'s String>) -> Vec<(String, String)> {
    let manifests = sources.filter(|file| matches!(stem_and_suffix(file), ("pyproject", "toml") | ("setup", "py")));
    let packages = manifests.flat_map(|file| [top.join(parent(file)).join("src"), top.join(parent(file))]);
    let own = std::env::var_os("PYTHONPATH").unwrap_or_default();
    let own = std::env::split_paths(&own).filter(|path| !path.as_os_str().is_empty());
    let path = std::env::join_paths(packages.filter(|dir| dir.is_dir()).chain(own)).unwrap_or_default();
    let variables = [("PYTHONPATH", &*path.to_string_lossy()), ("PYTHONDONTWRITEBYTECODE", "1"), ("UV_NO_SYNC", "1")];
    variables
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}
