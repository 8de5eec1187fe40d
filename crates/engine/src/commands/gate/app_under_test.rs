//! One app, brought up when the first flow needs it, and the runs of flows on it.

use std::fs;

use uiproof_core::flow::Flow;
use uiproof_core::input::Diagnostic;
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{FlowResult, ServerOwner};
use uiproof_probe::{App, AppPlan};
use uiproof_strategy::plan::electron::MainScript;
use uiproof_strategy::plan::{Choice, Strategy};

use crate::project::site::Site;
use crate::runner::context::{CommandContext, RunContext, StartedApp};
use crate::{Engine, Error, Project, runner};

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
}

impl<'a> AppUnderTest<'a> {
    pub fn new(engine: &'a Engine, project: &'a Project, choice: &'a Choice) -> Self {
        let mut command = CommandContext::new(engine, project);
        for warning in command.secrets.learn_config(&project.config, &mut command.bindings) {
            engine.emit(Event::ProblemFound(&warning));
        }
        Self { command, choice, running: None, server: None, login_problems: None, fixed_url: None, notes: Vec::new() }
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
        if let Some(url) = url::Url::parse(url).ok().filter(uiproof_probe::is_loopback) {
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
            Some(plan) if !self.is_desktop() => {
                self.fixed_url = plan.base_url.clone().filter(|url| !url.contains("{port}"));
                self.command.start(&plan).await?
            }
            plan => {
                if let Some(plan) = plan {
                    self.server = Some(engine.unless_cancelled(self.command.bring_up(&plan)).await?);
                }
                self.launch_desktop().await?
            }
        };
        let (is_desktop, running) = (self.is_desktop(), self.running.insert(running));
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

    /// Runs each of `flows` once, and gives the results in their order.
    pub async fn run(&mut self, flows: &[&Flow]) -> Result<Vec<FlowResult>, Error> {
        let refusals: Vec<_> = flows.iter().map(|flow| self.admit(flow)).collect();
        if flows.iter().any(|flow| flow.asks_judge()) {
            self.command.judge_service()?;
        }
        self.ensure_started().await?;
        let Some(running) = &self.running else { return Ok(Vec::new()) };
        let context = RunContext { command: &self.command, app: &running.app };
        let once = async |at: usize| match refusals[at].clone() {
            Some(finding) => runner::not_started(&context, flows[at], finding),
            None => runner::run(context, flows[at]).await,
        };
        Ok(context.in_turns(flows, None, once).await)
    }

    /// Copies the evidence of run `number` into a folder of its own, where the next run does not replace it.
    pub fn keep_evidence(&self, run: &mut FlowResult, number: usize) {
        let evidence = &self.command.evidence;
        let dir = evidence.dir(&run.id).join(format!("_run-{number}"));
        fs::remove_dir_all(&dir).ok();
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
