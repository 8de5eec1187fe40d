//! `plan`: how a change would be verified. It runs git, and nothing else.

use serde::Serialize;
use uiproof_core::flow::template::Bindings;
use uiproof_core::input::{Diagnostic, Source};
use uiproof_core::project::config::Config;
use uiproof_core::project::{App, VerificationSettings};
use uiproof_core::redact::Redactor;
use uiproof_core::result::Exit;
use uiproof_strategy::path::join;
use uiproof_strategy::plan::electron::MainScript;
use uiproof_strategy::plan::{self, Change, Choice, Strategy};

use super::changes::{Changes, Diff};
use crate::project::Manifest;
use crate::project::secrets::Secrets;
use crate::{Engine, Error, Project};

/// How a change is to be verified.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// One for every touched app, or one for the whole change.
    pub strategies: Vec<Choice>,
    /// Every changed file, relative to the project.
    pub changed: Vec<String>,
    /// The git reference whose merge base the files are compared with.
    pub base: Option<String>,
}

impl Plan {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        let mut all = self.strategies.iter().flat_map(|choice| choice.apps.iter().chain([choice]));
        if all.any(|choice| choice.strategy == Strategy::Error) { Exit::BadInput } else { Exit::Proven }
    }
}

/// All that is known of a change before anything is started.
pub(super) struct Survey<'a> {
    pub project: &'a Project,
    pub settings: VerificationSettings,
    pub diff: Diff,
    pub manifests: Vec<Manifest>,
    pub choices: Vec<Choice>,
    /// The config of the base, if the change has altered it.
    pub base_config: Option<Config>,
    /// What the output of the user's commands must not give away.
    pub secrets: Secrets,
}

impl<'a> Survey<'a> {
    pub async fn of(project: &'a Project, changes: &Changes) -> Result<Self, Error> {
        let (settings, workflow) = (project.verification()?, project.file.workflow()?);
        let (diff, manifests) = (Diff::of(project, changes).await?, project.manifests());
        let flows = || manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref());
        let mut bindings = Bindings::default();
        let secrets = Secrets::of_suite(project, &manifests, &mut bindings);

        let apps = plan::apps(&project.file);
        let is_shared = |file: &String| plan::is_shared(&apps, file);
        let sources =
            if diff.files.iter().any(is_shared) { project.sources(&diff.files).await } else { Default::default() };
        let has_web_app = apps.iter().any(|app| app.is_web() && project.plan_of(app, &bindings).is_ok());
        let change = |file: &String| {
            let mut change = Change::new(file);
            change.is_covered = flows().any(|flow| !flow.deprecated && flow.covers.is_match(file));
            change.has_web_app = has_web_app;
            change.importers = sources.leading_to(file, |_| false).into_iter().skip(1).map(str::to_owned).collect();
            change
        };
        let base_config = base_config(project, &diff).await;
        // A file that this very change puts on the list is still compared.
        let is_ignored =
            |file: &&String| base_config.iter().chain([&project.config]).all(|it| it.verify.ignore.is_match(file));
        let changes: Vec<_> = diff.files.iter().filter(|file| !is_ignored(file)).map(change).collect();
        let base_url = |app: &App| project.plan_of(app, &bindings).ok()?.base_url;
        let is_remote_shell = |app: &App| app.is_electron() && app.web_content.as_deref() == Some("remote");
        let listed = if apps.iter().any(is_remote_shell) { project.source_files().await } else { Vec::new() };
        let main_script = |app: &App| {
            let package = project.source(&project.root.join(&app.path).join("package.json"));
            let Some(package) = package.ok().filter(|_| is_remote_shell(app)) else { return MainScript::Source };
            // People write a script's path from the project's root as often as from the app's folder.
            let is_source = |file: &str| [&*app.path, ""].iter().any(|dir| listed.contains(&join(dir, file)));
            MainScript::of(package.text(), &project.electron_launch(app).dev_args, is_source)
        };
        let choices = plan::choose(&project.file, &workflow, &changes, base_url, main_script);
        Ok(Self { project, settings, diff, manifests, choices, base_config, secrets })
    }

    /// Whether `file` needs no proof only by this change's own word.
    pub fn is_newly_ignored(&self, file: &str) -> bool {
        self.project.config.verify.ignore.is_match(file)
    }

    /// The choices as results show them.
    pub fn strategies(&self) -> Vec<Choice> {
        fn clean(choice: &mut Choice, redactor: &Redactor) {
            let of_steps = choice.steps.iter_mut().map(|planned| &mut planned.step);
            let of_steps =
                of_steps.flat_map(|step| step.command.iter_mut().chain(&mut step.url).chain([&mut step.name]));
            let own = [&mut choice.base_url, &mut choice.build_command, &mut choice.dev_command].into_iter().flatten();
            own.chain(of_steps).for_each(|text| redactor.clean(text));
            choice.apps.iter_mut().for_each(|app| clean(app, redactor));
        }
        let mut choices = self.choices.clone();
        choices.iter_mut().for_each(|choice| clean(choice, &self.secrets.redactor()));
        choices
    }

    /// The changed files that need proof.
    pub fn ui_files(&self) -> Vec<&str> {
        let mut files: Vec<_> = self.choices.iter().flat_map(|choice| &choice.files).map(String::as_str).collect();
        files.sort_unstable();
        files.dedup();
        files
    }
}

async fn base_config(project: &Project, diff: &Diff) -> Option<Config> {
    let stem = project.name_of(&project.suite_dir.join("_config"));
    let file = diff.files.iter().find(|file| file.rsplit_once('.').is_some_and(|(start, _)| start == stem))?;
    Config::parse(&Source::new(file, &diff.before(project, file).await?)).value
}

impl Project {
    pub(crate) fn verification(&self) -> Result<VerificationSettings, Diagnostic> {
        self.file.verification(&self.config)
    }
}

impl Engine {
    /// Chooses how to verify `changes`. No app, Node or browser is started.
    pub async fn plan(&self, project: &Project, changes: &Changes) -> Result<Plan, Error> {
        let survey = self.unless_cancelled(Survey::of(project, changes)).await?;
        Ok(Plan { strategies: survey.strategies(), changed: survey.diff.files, base: survey.diff.reference })
    }
}
