//! One app, brought up when the first flow needs it, and the runs of flows on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use uiproof_core::flow::Flow;
use uiproof_core::input::Diagnostic;
use uiproof_core::project::config::AppStart;
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{FlowResult, ServerOwner};
use uiproof_probe::{App, AppPlan, CheckoutCopy};
use uiproof_strategy::impact::base;
use uiproof_strategy::plan::electron::MainScript;
use uiproof_strategy::plan::{Choice, Strategy};
use url::Url;

use super::ran::Watch;
use crate::prelude::locked;
use crate::project::site::Site;
use crate::runner::context::{CommandContext, RunContext, StartedApp};
use crate::{Engine, Error, Project, runner};

/// The flows that have run beside the comparison, by id. A result stands for the flow's next run.
pub(super) type EarlyRuns = Mutex<BTreeMap<String, Option<FlowResult>>>;

pub(super) struct AppUnderTest<'a> {
    pub command: CommandContext<'a>,
    choice: &'a Choice,
    running: Option<StartedApp>,
    /// The dev server whose pages a desktop app shows.
    server: Option<App>,
    /// `None` until a flow needs the login.
    login_problems: Option<Vec<Diagnostic>>,
    /// The address that the settings give, if it is the same in every run.
    pub fixed_url: Option<String>,
    pub notes: Vec<String>,
    /// What observes the changed code in it. The base has none.
    pub watch: Option<Watch>,
    /// The copy that it runs from, and the checkout that this is a copy of.
    pub copy: Option<(CheckoutCopy, PathBuf)>,
    /// More variables to start it with.
    pub env: Vec<(String, String)>,
    /// Whether it is the base at an address that the user has given, which may well be another checkout's.
    pub is_given_base: bool,
    pub early_runs: EarlyRuns,
}

impl<'a> AppUnderTest<'a> {
    pub fn new(engine: &'a Engine, project: &'a Project, choice: &'a Choice) -> Self {
        let mut command = CommandContext::new(engine, project);
        for warning in command.secrets.learn_config(&project.config, &mut command.bindings) {
            engine.emit(Event::ProblemFound(&warning));
        }
        let (running, server, login_problems, fixed_url, notes, watch, copy, env, is_given_base) = Default::default();
        let early_runs = Mutex::default();
        Self {
            command,
            choice,
            running,
            server,
            login_problems,
            fixed_url,
            notes,
            watch,
            copy,
            env,
            is_given_base,
            early_runs,
        }
    }

    /// With the secrets and the variables of `other`, so that the same steps type the same texts.
    pub fn beside(mut self, other: &AppUnderTest<'_>) -> Self {
        self.command.secrets = other.command.secrets.clone();
        self.command.bindings = other.command.bindings.clone();
        self.fixed_url.clone_from(&other.fixed_url);
        self
    }

    pub fn name(&self) -> &'a str {
        &self.choice.entry.name
    }

    /// The app, once it is up.
    pub fn app(&self) -> Option<&App> {
        self.running.as_ref().map(|running| &running.app)
    }

    pub fn context(&self) -> Option<RunContext<'_>> {
        Some(RunContext { command: &self.command, app: self.app()? })
    }

    /// How it is started, if it is a web app.
    pub fn start_command(&self) -> Option<AppStart> {
        self.command.project.plan_of(&self.choice.entry, &self.command.bindings).ok()?.start
    }

    /// Whether it is served from its sources, and not from a build.
    pub fn is_dev_server(&self) -> bool {
        self.start_command().is_some_and(|start| start.command.contains("dev"))
    }

    /// Binds the variables of `flows`, and reads how to sign in.
    pub fn prepare_for(&mut self, flows: &[&Flow]) {
        self.login_problems.get_or_insert_with(|| self.command.load_login());
        self.command.evidence.plan_names(flows.iter().copied());
        flows.iter().for_each(|flow| drop(self.admit(flow)));
    }

    /// Has `plan` start a server that is observed, and for a copy one on a port of its own.
    fn adapt(&self, mut plan: AppPlan) -> AppPlan {
        let own = |name: &str| self.env.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone());
        let mut observed = self.watch.as_ref().map(Watch::server_env).unwrap_or_default();
        // The observer's folder comes first on Python's path, and the copy's packages next.
        if let Some(((_, path), own)) =
            observed.iter_mut().find(|(name, _)| name == "PYTHONPATH").zip(own("PYTHONPATH"))
        {
            let joined = std::env::join_paths(std::env::split_paths(path).take(1).chain(std::env::split_paths(&own)));
            *path = joined.unwrap_or_default().to_string_lossy().into_owned();
        }
        plan.may_be_broken = true;
        plan.env = self.env.iter().cloned().chain(observed).collect();
        let Some(((copy, checkout), start)) = self.copy.as_ref().zip(plan.start.as_mut()) else { return plan };
        let inside = |root: &Path| format!("{}/", root.display());
        start.command = start.command.replace(&inside(checkout), &inside(&copy.top));
        if let Some(url) =
            plan.base_url.as_deref().filter(|url| !url.contains("{port}")).and_then(|url| Url::parse(url).ok())
        {
            start.command = base::with_port_variable(&start.command, url.port());
            let old = url.as_str().trim_end_matches('/');
            plan.healthcheck = plan.healthcheck.map(|check| check.strip_prefix(old).unwrap_or(&check).to_owned());
            let host = url.host_str().filter(|_| uiproof_probe::is_loopback(&url)).unwrap_or("localhost");
            plan.base_url = Some(format!("{}://{host}:{{port}}{}", url.scheme(), url.path().trim_end_matches('/')));
        }
        AppPlan { copy: Some(copy.folder.clone()), ..plan }
    }

    pub fn is_desktop(&self) -> bool {
        self.choice.strategy.is_desktop()
    }

    /// The address of the app, once it is up.
    pub fn base_url(&self) -> &str {
        self.running.as_ref().map_or("", |running| &running.app.base_url)
    }

    /// The server at the address that a shell loads. On this machine, it is started if it is down.
    fn remote_plan(&self) -> Result<Option<AppPlan>, Error> {
        let (project, shell) = (self.command.project, &self.choice.entry);
        let Some(url) = shell.remote_url.as_deref().filter(|_| shell.web_content.as_deref() != Some("bundled")) else {
            return Ok(None);
        };
        let mut plan = project.app_plan(Some(url), &self.command.bindings)?;
        if let Some(url) = Url::parse(url).ok().filter(uiproof_probe::is_loopback) {
            let web = project.file.apps.iter().find(|app| app.is_web() && app.port.is_some() && app.port == url.port());
            let own = web.and_then(|web| project.file.start(Some(web)));
            // Such an app's dev command opens a window of its own, and its build has the pages.
            let has_own_pages = self.choice.main_script == MainScript::BundledWithPages;
            if has_own_pages && web.is_none() && project.config.start.is_none() {
                return Ok(None);
            }
            // The shell loads this very address, so the server cannot move to a free port.
            plan.start = own.or(plan.start).or_else(|| project.file.start(Some(shell))).map(|mut start| {
                start.command = start.command.replace("{port}", &url.port_or_known_default().unwrap_or(80).to_string());
                start
            });
        }
        Ok(Some(plan))
    }

    pub async fn ensure_started(&mut self) -> Result<(), Error> {
        if self.running.is_some() {
            return Ok(());
        }
        let (engine, project, app) = (self.command.engine, self.command.project, &self.choice.entry);
        self.command.evidence.prepare().map_err(Error::infrastructure)?;
        let plan = match self.choice.strategy {
            Strategy::Browser => Some(project.plan_of(app, &self.command.bindings)?),
            _ => self.remote_plan()?,
        };
        let running = match plan {
            Some(plan) if self.is_given_base => self.command.join(&plan).await?,
            Some(plan) if !self.is_desktop() => {
                self.fixed_url = plan.base_url.clone().filter(|url| !url.contains("{port}"));
                self.command.start(&self.adapt(plan)).await?
            }
            plan => {
                if let Some(plan) = plan {
                    self.server = Some(engine.unless_cancelled(self.command.bring_up(&self.adapt(plan))).await?);
                }
                self.launch_desktop().await?
            }
        };
        let (is_desktop, running) = (self.is_desktop(), self.running.insert(running));
        if let Some(watch) = &self.watch {
            running.app.preload_in_main(watch.node_script());
            self.command.probes = Some(watch.browser());
        }
        if self.copy.is_some() || self.is_given_base {
            return Ok(());
        }
        let is_fresh = !is_desktop && engine.unless_cancelled(running.provenance(project)).await?.freshness_proven;
        let server = self.server.as_ref().unwrap_or(&running.app);
        if server.owner == ServerOwner::Unknown && !is_fresh {
            let url = self.command.secrets.redact(&server.base_url);
            self.notes.push(format!("it cannot be known whether {url} serves this change"));
        }
        Ok(())
    }

    async fn launch_desktop(&mut self) -> Result<StartedApp, Error> {
        let (project, app) = (self.command.project, &self.choice.entry);
        let mut launch = project.electron_launch(app);
        let is_elsewhere = |path: &&String| !project.root.join(path).starts_with(&project.root);
        let holds_change = self.choice.relaunch || app.web_content.as_deref() != Some("remote");
        // A copy that is installed outside the project was not built from this change.
        match (launch.executable.as_ref().filter(is_elsewhere).filter(|_| holds_change), launch.dev_build) {
            (Some(_), None) => launch.dev_build = Some(true),
            (Some(path), Some(false)) => {
                self.notes.push(format!("it cannot be known whether {path} holds this change"))
            }
            _ => return self.command.start_desktop(app).await,
        }
        self.command.start_at(&Site::Electron(launch)).await
    }

    /// Binds the variables of `flow`, and of the login if it needs one. Gives what keeps it from running.
    fn admit(&mut self, flow: &Flow) -> Option<Finding> {
        let mut problems = self.command.secrets.learn_flow(flow, &mut self.command.bindings);
        if flow.requires_auth {
            problems.extend(self.login_problems.get_or_insert_with(|| self.command.load_login()).iter().cloned());
        }
        let error = problems.into_iter().find(Diagnostic::is_error)?;
        let mut finding = Finding::new(Rule::InvalidFlow, error.message);
        finding.location = error.location;
        Some(finding)
    }

    /// Runs `flow` ahead of its turn, if it does so without a write.
    pub async fn run_early(&self, flow: &Flow) {
        let is_known = locked(&self.early_runs).contains_key(&flow.id);
        let Some(context) = self.context().filter(|context| !is_known && !context.resets_for(flow)) else { return };
        let result = runner::run_unless_it_writes(context, flow).await;
        locked(&self.early_runs).insert(flow.id.clone(), result);
    }

    /// Runs each of `flows` once, and gives the results in their order.
    pub async fn run(&mut self, flows: &[&Flow]) -> Result<Vec<FlowResult>, Error> {
        let refusals: Vec<_> = flows.iter().map(|flow| self.admit(flow)).collect();
        if flows.iter().any(|flow| flow.asks_judge()) {
            self.command.judge_service()?;
        }
        self.ensure_started().await?;
        let Some(running) = &self.running else { return Ok(Vec::new()) };
        let context = RunContext { command: &self.command, app: &running.app };
        let once = async |at: usize| {
            let early = locked(&self.early_runs).remove(&flows[at].id).flatten();
            // An early run has stopped waiting at its first failure.
            match (refusals[at].clone(), early.filter(|run| run.finding.is_none() || !context.waits_in_full)) {
                (Some(finding), _) => runner::not_started(&context, flows[at], finding),
                (None, Some(early)) => early,
                (None, None) => runner::run(context, flows[at]).await,
            }
        };
        Ok(context.in_turns(flows, None, once).await)
    }

    /// Runs `flow` by the settings of `project`.
    pub async fn run_as(&mut self, project: &Project, flow: &Flow) -> Result<FlowResult, Error> {
        if let Some(finding) = self.admit(flow) {
            return Ok(runner::not_started(&self.command, flow, finding));
        }
        let mut command = self.command.fork();
        command.project = project;
        Ok(runner::run(RunContext { command: &command, app: self.app().ok_or(Error::Interrupted)? }, flow).await)
    }

    /// Copies the evidence of run `number` into a folder of its own, where the next run does not replace it.
    pub fn keep_evidence(&self, run: &mut FlowResult, number: usize) {
        let evidence = &self.command.evidence;
        let dir = evidence.dir_of_run(&run.id, number);
        let of_steps = run.steps.iter_mut().filter_map(|step| step.screenshot.as_mut());
        for cited in run.screenshot.iter_mut().chain(&mut run.evidence).chain(of_steps) {
            let kept = dir.join(cited.rsplit('/').next().unwrap_or_default());
            if fs::create_dir_all(&dir).and_then(|()| fs::copy(evidence.results.join(&*cited), &kept)).is_ok() {
                *cited = evidence.cite(&kept);
            }
        }
    }

    /// Stops what was started, and waits until it is gone.
    pub async fn stop(self) -> Result<(), Error> {
        let engine = self.command.engine;
        let stopped = match self.running {
            Some(running) => running.stop(engine).await,
            None => engine.release().await,
        };
        match self.server {
            Some(server) => stopped.and(engine.stop_app(server).await),
            None => stopped,
        }
    }
}
