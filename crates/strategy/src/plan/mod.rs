//! The strategy table: how each app that a change touches is verified.

pub(crate) mod condition;
pub mod electron;

use serde::Serialize;
use uiproof_core::input::{Diagnostic, Source};
use uiproof_core::project::config::AppStart;
use uiproof_core::project::{App, ProjectFile, WorkflowStep};
use uiproof_core::text::counted;

use crate::impact::base::lists_packages;
use crate::impact::kind::{Kind, is_main_process};
use crate::path::{below, parent};
use crate::plan::electron::MainScript;

const WITHOUT_UI: [&str; 7] = ["backend", "cli", "worker", "api", "service", "library", "package"];

/// A way to verify a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Strategy {
    /// Flows in a browser.
    Browser,
    /// A build, then flows in a fresh Electron window.
    RebuildThenLaunchApp,
    /// Flows in an Electron window, with no front-end build.
    EnsureElectronRunning,
    /// Flows in a browser, at the address that a mobile shell loads.
    VerifyWebUrl,
    /// The native app's own tests.
    Xcuitest,
    /// A person has to look.
    NoAutomatedVerify,
    /// The steps of `postChangeWorkflow`.
    CustomWorkflow,
    /// No UI has changed.
    NotRequired,
    /// The app's entry does not say enough.
    Error,
}

impl Strategy {
    /// The name in a plan.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether its flows run in an Electron window.
    pub fn is_desktop(self) -> bool {
        matches!(self, Self::RebuildThenLaunchApp | Self::EnsureElectronRunning)
    }
}

/// The strategy for one app, or for the whole change.
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Choice {
    /// The app's name.
    pub app: Option<String>,
    /// How it is verified.
    #[schemars(with = "String")]
    pub strategy: Strategy,
    /// Why that way.
    pub reason: String,
    /// The address under test. A desktop app has none.
    pub base_url: Option<String>,
    /// Whether it is built first.
    pub rebuild: bool,
    /// Whether a running copy would be out of date.
    pub relaunch: bool,
    /// The command that builds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_command: Option<String>,
    /// The command that starts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dev_command: Option<String>,
    /// `electron` for a desktop app.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playwright: Option<&'static str>,
    /// The changed files that need proof.
    pub files: Vec<String>,
    /// The steps of a custom workflow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<PlannedStep>,
    /// What a custom workflow's check verifies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apps: Vec<Choice>,
    /// The app's entry.
    #[serde(skip)]
    pub entry: App,
    /// Where its main script comes from, if it is an Electron app with remote content.
    #[serde(skip)]
    pub main_script: MainScript,
}

/// A step of a custom workflow, with its condition evaluated.
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct PlannedStep {
    /// The step as written.
    #[serde(flatten)]
    pub step: WorkflowStep,
    /// Whether it runs.
    pub run: bool,
    /// Why, or why not.
    pub reason: String,
}

/// A changed file, with what its name does not tell.
#[derive(Debug, Clone, Default)]
pub struct Change {
    /// Its path, relative to the project.
    pub file: String,
    /// Whether a flow `covers` it.
    pub is_covered: bool,
    /// Whether the project says where its web app is or how it starts, so that server code can be tried.
    pub has_web_app: bool,
    /// The files that import it, directly or not. Needed only where [`is_shared`] holds.
    pub importers: Vec<String>,
}

impl Change {
    /// A change to `file`.
    pub fn new(file: impl Into<String>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }
}

/// The apps of `project`. One that lists none is a web app.
pub fn apps(project: &ProjectFile) -> Vec<App> {
    if project.apps.is_empty() { vec![App::implied()] } else { project.apps.clone() }
}

fn has_ui(app: &App) -> bool {
    !WITHOUT_UI.contains(&app.kind.as_str())
}

/// The apps whose folder is the deepest that holds `file`.
fn owners<'a>(apps: &'a [App], file: &str) -> Vec<&'a App> {
    let holding = || apps.iter().filter(|app| below(file, &app.path).is_some());
    let deepest = holding().map(|app| app.path.len()).max();
    holding().filter(|app| Some(app.path.len()) == deepest).collect()
}

/// Whether `file` is outside every app with a UI, so that only its importers tell whom it concerns.
pub fn is_shared(apps: &[App], file: &str) -> bool {
    !owners(apps, file).into_iter().any(has_ui) && Kind::of(file).is_ui()
}

fn concerns(apps: &[App], app: &App, change: &Change) -> bool {
    let owns = |app: &App, file: &str| owners(apps, file).iter().any(|owner| std::ptr::eq(*owner, app));
    let is_served = change.has_web_app && row(app).0 == Strategy::Browser;
    if owns(app, &change.file) {
        let kind = Kind::of(below(&change.file, &app.path).unwrap_or(&change.file));
        let is_native = matches!(row(app).0, Strategy::Xcuitest | Strategy::NoAutomatedVerify);
        return kind.is_ui() || kind == Kind::Other && (change.is_covered || is_native || is_served);
    }
    // A workspace has one lock file for all its apps.
    if is_served && lists_packages(&change.file) && below(&app.path, parent(&change.file)).is_some() {
        return true;
    }
    if !is_shared(apps, &change.file) {
        return false;
    }
    let imports = |app: &App| has_ui(app) && change.importers.iter().any(|file| owns(app, file));
    if apps.iter().any(imports) {
        return imports(app);
    }
    // Imports can be missed, so a view that nobody is known to use still has to be answered for.
    let is_stray = (change.is_covered || matches!(Kind::of(&change.file), Kind::View | Kind::Style))
        && !change.file.starts_with("../")
        && owners(apps, &change.file).iter().all(|owner| matches!(owner.kind.as_str(), "library" | "package"));
    let first = apps.iter().find(|app| app.is_web()).or_else(|| apps.iter().find(|app| has_ui(app)));
    is_stray && first.is_some_and(|first| std::ptr::eq(first, app))
}

fn row(app: &App) -> (Strategy, &'static str) {
    let kind = if app.is_electron() { "desktop" } else { app.kind.as_str() };
    match (kind, app.web_content.as_deref()) {
        _ if app.is_apple() => {
            (Strategy::Xcuitest, "a native Apple app is verified by its own XCUITest suite, not in a browser")
        }
        ("desktop", _) if !app.is_electron() => {
            (Strategy::NoAutomatedVerify, "of desktop apps, only Electron ones can be driven")
        }
        ("desktop", Some("bundled")) => {
            (Strategy::RebuildThenLaunchApp, "Electron loads bundled files, so a change shows only after a build")
        }
        ("desktop", Some("hybrid")) => {
            (Strategy::RebuildThenLaunchApp, "a part of the content is bundled, so a change may need a build")
        }
        ("desktop", Some("remote")) => {
            (Strategy::EnsureElectronRunning, "the dev server delivers the change to Electron, so nothing is built")
        }
        ("mobile", Some("remote")) if app.remote_url.is_none() => {
            (Strategy::Error, "`webContent` is remote, but there is no `remoteUrl`; add it to the app in project.json")
        }
        ("mobile", Some("remote")) => (Strategy::VerifyWebUrl, "the app shows a web address, which a browser can test"),
        ("mobile", Some(_)) => (Strategy::NoAutomatedVerify, "a native mobile UI cannot be driven"),
        ("desktop" | "mobile", _) => {
            (Strategy::Error, "the app needs `webContent` in project.json: bundled, remote or hybrid")
        }
        _ if app.is_web() => (Strategy::Browser, "a web app is verified in a browser"),
        _ => (Strategy::Browser, "an app of unknown type is taken for a web app"),
    }
}

impl Choice {
    fn new(strategy: Strategy, reason: String, files: Vec<String>) -> Self {
        Self {
            app: None,
            base_url: None,
            rebuild: false,
            relaunch: false,
            build_command: None,
            dev_command: None,
            playwright: None,
            steps: Vec::new(),
            apps: Vec::new(),
            entry: App::default(),
            main_script: MainScript::default(),
            strategy,
            reason,
            files,
        }
    }
}

/// The command that builds `app`, and the folder to run it in.
pub fn build(project: &ProjectFile, app: &App) -> Option<AppStart> {
    let own = app.build_command.as_ref().map(|command| AppStart::new(command, &app.path));
    own.or_else(|| Some(AppStart::new(project.build_command.as_ref()?, "")))
}

/// How to verify a change to `changed_files`, in the project that the text of a `project.json` describes.
///
/// It goes by the files' names alone. `uiproof plan` also follows imports, and reads an Electron app's `package.json`.
///
/// ```
/// use uiproof_strategy::{Strategy, select_strategies};
///
/// let project = r#"{"apps": {"desk": {"path": "desk", "type": "desktop", "webContent": "bundled"}}}"#;
/// assert_eq!(select_strategies(project, &["desk/Menu.tsx"])?[0].strategy, Strategy::RebuildThenLaunchApp);
/// assert_eq!(select_strategies(project, &["README.md"])?[0].strategy, Strategy::NotRequired);
/// # Ok::<(), uiproof_strategy::Diagnostic>(())
/// ```
pub fn select_strategies(project_json: &str, changed_files: &[&str]) -> Result<Vec<Choice>, Diagnostic> {
    let project = ProjectFile::parse(&Source::new("project.json", project_json))?;
    let changes: Vec<_> = changed_files.iter().copied().map(Change::new).collect();
    let base_url = |app: &App| project.base_url(Some(app), |_| None);
    Ok(choose(&project, &project.workflow()?, &changes, base_url, |_| MainScript::default()))
}

/// One choice for every app whose UI `changes` touch; or one for the `workflow`; or one `not-required`.
///
/// `base_url` gives the address of a web app, and `main_script` what an Electron app with remote content runs.
pub fn choose(
    project: &ProjectFile,
    workflow: &[WorkflowStep],
    changes: &[Change],
    base_url: impl Fn(&App) -> Option<String>,
    main_script: impl Fn(&App) -> MainScript,
) -> Vec<Choice> {
    let apps = apps(project);
    let for_app = |app: &App| {
        let concerned = changes.iter().filter(|change| concerns(&apps, app, change));
        let files: Vec<_> = concerned.map(|change| change.file.clone()).collect();
        let main_script = main_script(app);
        // Any script may be a part of the main process, but without a build command only a sure one is an error.
        let needs_compiling = |file: &String| {
            let own = below(file, &app.path).unwrap_or(file);
            is_main_process(own) || Kind::of(own) == Kind::Script && build(project, app).is_some()
        };
        let is_built = match main_script {
            MainScript::Source => false,
            MainScript::Compiled => files.iter().any(needs_compiling),
            MainScript::BundledWithPages => true,
        };
        let (strategy, reason) = match row(app) {
            (Strategy::EnsureElectronRunning, _) if is_built => (
                Strategy::RebuildThenLaunchApp,
                "Electron runs the output of a build, so a change shows only after one",
            ),
            (Strategy::Error, _) if !workflow.is_empty() && app.kind != "mobile" => {
                (Strategy::EnsureElectronRunning, "the workflow prepares the app")
            }
            row => row,
        };
        let mut choice = Choice::new(strategy, reason.to_owned(), files);
        choice.rebuild = strategy == Strategy::RebuildThenLaunchApp && workflow.is_empty();
        choice.relaunch = choice.rebuild;
        let main = choice.files.iter().find(|file| below(file, &app.path).is_some_and(is_main_process));
        if let Some(file) = main.filter(|_| strategy == Strategy::EnsureElectronRunning) {
            choice.reason = format!("{file} runs in the main process, so Electron is relaunched; nothing is built");
            choice.relaunch = true;
        }
        choice.build_command = build(project, app).filter(|_| choice.rebuild).map(|build| build.command);
        choice.playwright = strategy.is_desktop().then_some("electron");
        if strategy.is_desktop() || strategy == Strategy::Browser {
            choice.dev_command = project.start(Some(app)).map(|start| start.command);
        }
        choice.base_url = match strategy {
            Strategy::Browser => base_url(app),
            Strategy::VerifyWebUrl => app.remote_url.clone(),
            _ => None,
        };
        Choice { app: Some(app.name.clone()), entry: app.clone(), main_script, ..choice }
    };
    let choices: Vec<_> =
        apps.iter().filter(|app| has_ui(app)).map(for_app).filter(|choice| !choice.files.is_empty()).collect();
    if !workflow.is_empty() && !changes.is_empty() {
        let mut files: Vec<_> = choices.iter().flat_map(|choice| choice.files.clone()).collect();
        files.sort();
        files.dedup();
        let choice = Choice::new(Strategy::CustomWorkflow, "project.json has a postChangeWorkflow".into(), files);
        let steps = workflow.iter().map(|step| evaluate(step, changes)).collect();
        return vec![Choice { steps, apps: choices, ..choice }];
    }
    let reason = match changes.len() {
        _ if !choices.is_empty() => return choices,
        0 => "nothing has changed".to_owned(),
        count => format!("no UI file is among {}", counted(count, "changed file")),
    };
    vec![Choice::new(Strategy::NotRequired, reason, Vec::new())]
}

fn evaluate(step: &WorkflowStep, changes: &[Change]) -> PlannedStep {
    let files: Vec<_> = changes.iter().map(|change| change.file.as_str()).collect();
    let crate::ConditionOutcome { run, reason } =
        crate::evaluate_condition(step.condition.as_deref().unwrap_or("always"), &files);
    PlannedStep { step: step.clone(), run, reason }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::plan;
    use proptest::prelude::*;
    use serde_json::json;

    #[test]
    fn the_table() {
        for (kind, framework, content, wanted) in [
            ("fullstack", "nextjs", None, "browser"),
            ("static-site", "", None, "browser"),
            ("desktop", "electron", Some("bundled"), "rebuild-then-launch-app"),
            ("desktop", "electron", Some("hybrid"), "rebuild-then-launch-app"),
            ("desktop", "electron", Some("remote"), "ensure-electron-running"),
            ("desktop", "electron", None, "error"),
            ("desktop", "tauri", Some("bundled"), "no-automated-verify"),
            ("desktop", "appkit", None, "xcuitest"),
            ("mobile", "uikit", None, "xcuitest"),
            ("mobile", "capacitor", Some("remote"), "verify-web-url"),
            ("mobile", "react-native", Some("bundled"), "no-automated-verify"),
            ("mobile", "flutter", None, "error"),
            ("backend", "", None, "not-required"),
        ] {
            let app =
                json!({"type": kind, "framework": framework, "webContent": content, "remoteUrl": "http://a.test"});
            let chosen = plan(&json!({"apps": [app]}), &[Change::new("src/View.tsx")]);
            assert_eq!(chosen[0].strategy.name(), wanted, "{kind} {framework} {content:?}");
        }
    }

    #[test]
    fn a_remote_app_is_relaunched_for_its_main_process_and_never_built() {
        let project = json!({"commands": {"build": "make"}, "apps": [{"type": "desktop", "webContent": "remote"}]});
        let asks = |file| plan(&project, &[Change::new(file)]).pop().map(|c| (c.relaunch, c.rebuild, c.build_command));
        assert_eq!([asks("src/App.tsx"), asks("preload.js")], [Some((false, false, None)), Some((true, false, None))]);
    }

    #[test]
    fn a_remote_app_is_built_where_electron_would_run_an_old_build() {
        let project = r#"{"commands": {"build": "make"}, "apps": [{"type": "desktop", "webContent": "remote"}]}"#;
        let project = ProjectFile::parse(&uiproof_core::input::Source::new("project.json", project)).unwrap();
        let is_built = |main, file| choose(&project, &[], &[Change::new(file)], |_| None, |_| main)[0].rebuild;
        assert!(is_built(MainScript::BundledWithPages, "src/App.tsx") && is_built(MainScript::Compiled, "src/main.ts"));
        assert!(!is_built(MainScript::Compiled, "src/App.tsx"));
    }

    #[test]
    fn a_shared_file_concerns_the_apps_that_import_it() {
        let project =
            json!({"apps": {"shop": {"path": "shop", "type": "web"}, "admin": {"path": "admin", "type": "web"}}});
        let app = |file: &str, importers: &[&str]| {
            let importers = importers.iter().map(ToString::to_string).collect();
            plan(&project, &[Change { importers, ..Change::new(file) }]).remove(0).app
        };
        assert_eq!(app("packages/ui/sum.ts", &["admin/A.tsx"]).as_deref(), Some("admin"));
        assert_eq!(app("packages/ui/Button.tsx", &[]).as_deref(), Some("shop"));
        assert_eq!(app("packages/db/pool.ts", &[]), None);
    }

    #[test]
    fn a_condition_matches_whole_components_and_an_unknown_one_runs() {
        let conditions = [
            "files-changed-in:./apps/web/**",
            "files-changed-in:apps/we",
            "files-changed-in:apps/we*",
            "always",
            "full-moon",
        ];
        let steps = conditions.map(|condition| json!({"command": "true", "condition": condition}));
        let chosen = plan(&json!({"postChangeWorkflow": {"steps": steps}}), &[Change::new("apps/web/a.go")]);
        assert_eq!(chosen[0].steps.iter().map(|step| step.run).collect::<Vec<_>>(), [true, false, true, true, true]);
    }

    #[test]
    fn each_app_is_verified_at_its_own_address() {
        let project = json!({"commands": {"dev": "serve"}, "apps": [
            {"name": "web", "path": "web", "type": "web", "devPort": 81},
            {"name": "phone", "path": "phone", "type": "mobile", "webContent": "remote", "remoteUrl": "http://b.test"},
        ]});
        let chosen = plan(&project, &["web/A.tsx", "phone/A.tsx"].map(Change::new));
        let told: Vec<_> = chosen
            .iter()
            .map(|it| (it.entry.path.as_str(), it.base_url.as_deref(), it.dev_command.as_deref()))
            .collect();
        assert_eq!(told, [("web", Some("http://localhost:81"), Some("serve")), ("phone", Some("http://b.test"), None)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_changed_view_is_planned_once(files in prop::collection::btree_set("([ab]/){0,3}V\\.tsx", 1..6)) {
            let project = json!({"apps": [{"path": "a", "type": "web"}, {"path": "a/b", "type": "web"}]});
            let changes: Vec<_> = files.iter().map(Change::new).collect();
            let mut planned: Vec<_> = plan(&project, &changes).into_iter().flat_map(|choice| choice.files).collect();
            planned.sort();
            prop_assert_eq!(planned, Vec::from_iter(files));
        }
    }
}
