//! `capture`: evidence from before and after a behaviour, with no process left behind.

mod folder;

use uiproof_core::project::config::AppStart;
use uiproof_core::project::desktop::{ElectronLaunch, Transport};
use uiproof_core::result::RESULTS_VERSION;
use uiproof_core::result::capture::{CaptureResult, Classification};
use uiproof_judge::compare::capture::{Change, classify};
use uiproof_judge::compare::pixels::Picture;
use uiproof_probe::{AppPlan, SavedLogin, is_loopback};
use url::Url;

use self::folder::Folder;
use crate::commands::prelude::*;
use crate::runner::{Captured, Snapshot};

/// What to capture. It must be on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CaptureTarget {
    /// A page of an app that is running.
    Url(String),
    /// A page of an app that `command` starts if it is down. Without `url`, the app must announce its address.
    App {
        /// A shell command. `{port}` in it and in `url` becomes a free port.
        command: String,
        /// The page.
        url: Option<String>,
    },
    /// An Electron app: its main script, its folder, or its installed program.
    Electron(PathBuf),
}

/// How to capture. Paths are relative to the project.
#[derive(Debug, Clone, derive_new::new)]
#[non_exhaustive]
pub struct CaptureOptions {
    /// What to capture.
    pub target: CaptureTarget,
    /// A flow: its actions are the behaviour, and its checks the expectation.
    #[new(into)]
    pub steps: PathBuf,
    /// The evidence folder, inside the project. By default, one named after the time.
    #[new(default)]
    pub out: Option<PathBuf>,
    /// The window's size.
    #[new(default)]
    pub viewport: Option<Viewport>,
    /// A Playwright storage-state file to start signed in with.
    #[new(default)]
    pub storage_state: Option<PathBuf>,
}

impl Project {
    /// Removes what a capture wrote into `dir`, and nothing else. Gives the names of the files.
    pub fn roll_back_capture(&self, dir: impl AsRef<Path>) -> Result<Vec<String>> {
        Folder::inside(&self.root, dir.as_ref())?.roll_back()
    }
}

impl Engine {
    /// Captures a page before and after the steps of a flow, and classifies what happened.
    ///
    /// A target that does not start is told in the result, as `blocked`.
    pub async fn capture(&self, project: &Project, options: &CaptureOptions) -> Result<CaptureResult> {
        let default_out = || jiff::Zoned::now().strftime("capture-%Y%m%d-%H%M%S").to_string().into();
        let folder = Folder::inside(&project.root, &options.out.clone().unwrap_or_else(default_out))?;
        let (site, page) = site(project, &options.target)?;
        let mut command = CommandContext::new(self, project);
        let flow = read_steps(&mut command, options)?;
        let saved = options.storage_state.as_ref().map(|path| read_storage_state(&command, path, &site)).transpose()?;
        folder.claim()?;
        command.evidence.move_to(&folder.dir);

        let mut result = CaptureResult::default();
        (result.schema_version, result.dir) = (RESULTS_VERSION.to_owned(), project.name_of(&folder.dir));
        if let Err(error) = execute(&mut command, (&site, &page), &flow, saved, &mut result).await {
            (result.classification, result.reason) =
                (Classification::Blocked, command.secrets.redact(&error.to_string()));
        }
        result.interrupted = self.cancel.is_cancelled();
        report::Report::of_capture(&result).publish_beside_evidence(&folder.dir)?;
        let names = folder.written().into_iter().chain(["capture.json".to_owned()]);
        result.evidence = names.map(|name| format!("{}/{name}", result.dir)).collect();
        files::write(&folder.dir.join("capture.json"), report::json(&result)).map_err(Error::infrastructure)?;
        folder.seal()?;
        Ok(result)
    }
}

/// The base URL of the app that `written` is a page of, if it is on this machine.
fn local(written: &str) -> Result<String, Diagnostic> {
    config::with_any_port(written, |url| refuse_remote(url).map(|()| address::base_of(url.as_str())))
}

fn refuse_remote(url: &Url) -> Result<(), Diagnostic> {
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Diagnostic::error("the address has credentials in it").help("pass a login with --storage-state"));
    }
    if !is_loopback(url) && url.scheme() != "file" {
        return Err(Diagnostic::error(format!("{} is not on this machine", url.origin().ascii_serialization()))
            .help("capture takes only local targets"));
    }
    Ok(())
}

/// The app, and the path of the page in it.
fn site(project: &Project, target: &CaptureTarget) -> Result<(Site, String)> {
    let (url, command) = match target {
        CaptureTarget::Url(url) => (Some(url), None),
        CaptureTarget::App { command, url } => (url.as_ref(), Some(command)),
        CaptureTarget::Electron(entry) => return Ok((Site::Electron(electron_entry(project, entry)?), String::new())),
    };
    let (base_url, page) = match url {
        Some(written) => {
            let (base, url) = (local(written)?, config::base_url(written)?);
            // That has lost its last slash, which the page may need.
            let page = format!(
                "{}{}",
                url.strip_prefix(&base).unwrap_or_default(),
                if written.ends_with('/') { "/" } else { "" }
            );
            (Some(base), page)
        }
        None => (None, String::new()),
    };
    let (start, timeout) = (command.map(|command| AppStart::new(command, "")), project.config.startup_timeout);
    Ok((
        Site::Web(AppPlan {
            project: project.root.clone(),
            base_url,
            start,
            healthcheck: None,
            timeout,
            env: Vec::new(),
            copy: None,
            may_be_broken: false,
        }),
        page,
    ))
}

fn electron_entry(project: &Project, entry: &Path) -> Result<ElectronLaunch> {
    let path = files::tidy(&project.root.join(entry));
    if !path.exists() {
        return Err(Diagnostic::error(format!("there is no Electron entry at {}", entry.display())).into());
    }
    let is_script = path.extension().is_some_and(|suffix| ["js", "cjs", "mjs"].iter().any(|script| suffix == *script));
    let known = Transport::electron_app(&project.file).map(|app| project.electron_launch(app));
    let mut launch = known.unwrap_or_default();
    launch.dev_build = Some(is_script || path.join("package.json").exists());
    if launch.dev_build == Some(true) {
        launch.dir = project.name_of(if is_script { path.parent().unwrap_or(&path) } else { &path });
        launch.dev_args = vec![path.display().to_string()];
    } else {
        launch.executable = Some(path.display().to_string());
    }
    Ok(launch)
}

fn read_steps(command: &mut CommandContext<'_>, options: &CaptureOptions) -> Result<Flow> {
    let project = command.project;
    let parsed = project.flow_at("steps", &project.root.join(&options.steps));
    let mut problems = [parsed.problems, command.secrets.learn_config(&project.config, &mut command.bindings)].concat();
    if let Some(flow) = &parsed.value {
        problems.extend(command.secrets.learn_flow(flow, &mut command.bindings));
        for url in flow.opened() {
            let written = url.render(&command.bindings);
            if written.starts_with("http") {
                problems.extend(local(&written).err().map(|problem| problem.at(url.span())));
            }
        }
        if flow.requires_auth && options.storage_state.is_none() {
            problems.extend(command.load_login());
        }
    }
    let problems: Vec<_> = problems.into_iter().map(|problem| command.secrets.publish(problem)).collect();
    let Some(mut flow) = parsed.value.filter(|_| !problems.iter().any(Diagnostic::is_error)) else {
        return Err(Error::Input(problems));
    };
    problems.iter().for_each(|problem| command.engine.emit(Event::ProblemFound(problem)));
    flow.viewport = options.viewport.or(flow.viewport);
    Ok(flow)
}

fn read_storage_state(command: &CommandContext<'_>, path: &Path, site: &Site) -> Result<Arc<SavedLogin>> {
    if let Site::Electron(_) = site {
        let help = "sign in with steps, or with an auth helper";
        return Err(Error::input("an Electron app cannot start from a storage state", help));
    }
    let source = command.project.source(&command.project.root.join(path))?;
    let login = SavedLogin::from_storage_state(source.text())
        .map_err(|why| Diagnostic::error(format!("{} is not a Playwright storage state: {why}", source.name())))?;
    command.learn_tokens(&login);
    Ok(Arc::new(login))
}

/// Starts the target, runs the flow, and stops everything. A process that cannot be ended is an error.
async fn execute(
    command: &mut CommandContext<'_>,
    (site, page): (&Site, &str),
    flow: &Flow,
    saved: Option<Arc<SavedLogin>>,
    result: &mut CaptureResult,
) -> Result {
    let running = command.start_at(site).await?;
    let context = RunContext { command, app: &running.app };
    let entry = match saved {
        Some(saved) => Ok(Entry::Saved(saved)),
        None => command
            .engine
            .cancel
            .run_until_cancelled(Entry::of(context, flow, None))
            .await
            .unwrap_or_else(|| Err(Box::new(runner::interrupted()))),
    };
    let captured = match entry {
        Ok(entry) => Box::pin(runner::capture(context, flow, entry, page)).await,
        Err(finding) => {
            Captured { before: None, after: None, flashed: false, result: runner::not_started(command, flow, *finding) }
        }
    };
    let stopped = running.stop(command.engine).await;
    write_up(command, flow, captured, result).map_err(Error::infrastructure).and(stopped)
}

fn write_up(
    command: &CommandContext<'_>,
    flow: &Flow,
    captured: Captured,
    result: &mut CaptureResult,
) -> Result<(), Box<dyn std::error::Error>> {
    let Captured { before, after, flashed, result: mut flow_result } = captured;
    let dir = &command.evidence.results;
    let state = |snapshot: &Option<Snapshot>| {
        snapshot
            .as_ref()
            .map(|at| json!({"url": at.url, "viewport": {"width": at.viewport.0, "height": at.viewport.1}}))
    };
    let steps = json!({"version": 1, "before": state(&before), "steps": flow_result.steps, "after": state(&after)});
    files::write(&dir.join("steps.json"), report::json(&steps))?;
    for (when, snapshot) in [("before", &before), ("after", &after)] {
        if let Some(Snapshot { png, dom, console, .. }) = snapshot {
            files::write(&dir.join(format!("{when}.png")), png)?;
            files::write(&dir.join(format!("{when}.dom.html")), dom)?;
            files::write(&dir.join(format!("{when}.console.json")), console)?;
        }
    }
    let mut moved = false;
    if let Some((before, after)) = before.as_ref().zip(after.as_ref()) {
        let difference = Picture::decode(&after.png)?.compare(&Picture::decode(&before.png)?);
        files::write(&dir.join("diff.png"), difference.picture.encode()?)?;
        let twins = [
            ("after.png", difference.changed > 0),
            ("after.dom.html", before.dom != after.dom),
            ("after.console.json", before.console != after.console),
        ];
        result.differing = twins.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.to_owned()).collect();
        moved = before.url != after.url;
    }
    let change =
        if moved || flashed || after.is_none() || !result.differing.is_empty() { Change::Seen } else { Change::None };
    let rule = flow_result.finding.as_ref().map(|finding| finding.rule);
    result.classification = if before.is_some() { classify(flow, rule, change) } else { Classification::Blocked };
    let failure = flow_result.failure_reason.as_ref();
    result.reason = match (result.classification, failure) {
        (Classification::Mismatch, _) => format!(
            "the state after the steps is the state before{}",
            failure.map(|reason| format!(": {reason}")).unwrap_or_default()
        ),
        (_, Some(reason)) if before.is_none() => format!("the state before could not be captured: {reason}"),
        (_, Some(reason)) => reason.clone(),
        (_, None) => "every step and check holds".to_owned(),
    };
    let last_input = flow.steps.iter().rposition(|step| step.action.is_input());
    if let (Classification::Mismatch, None, Some(at)) = (result.classification, rule, last_input) {
        let finding = Finding::new(Rule::NothingChanged, "the steps changed nothing on the page");
        let finding = finding.in_step(at + 1).at(&flow.steps[at].span);
        flow_result = flow_result.conclude(Some(finding.published(&command.secrets.redactor())));
    }
    result.flow = Some(flow_result);
    Ok(())
}
