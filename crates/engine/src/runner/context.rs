//! The app and the browser, up and ready, with what every flow of one command shares.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use futures_util::StreamExt;
use uiproof_core::flow::template::Bindings;
use uiproof_core::flow::{Flow, Viewport};
use uiproof_core::input::Diagnostic;
use uiproof_core::observation::SoughtMark;
use uiproof_core::project;
use uiproof_core::project::desktop::ElectronLaunch;
use uiproof_core::redact::trace::TraceMode;
use uiproof_core::result::Provenance;
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::shard::Durations;
use uiproof_judge::checks::address;
use uiproof_judge::rules::activity::RuleContext;
use uiproof_probe::{App, AppPlan, Base, Browser, BrowserError, Git, SavedLogin, Session, SessionOptions};
use uiproof_strategy::path::below;
use uiproof_strategy::select::scope::{is_prose, runs_alone};

use crate::project::secrets::Secrets;
use crate::project::site::Site;
use crate::runner::login::{self, Login};
use crate::store::evidence::Evidence;
use crate::vision::service::JudgeService;
use crate::vision::specimens::Specimens;
use crate::{Engine, Error, Project};

/// What a command knows before anything is started.
pub(crate) struct CommandContext<'a> {
    pub engine: &'a Engine,
    pub project: &'a Project,
    pub secrets: Secrets,
    pub bindings: Bindings,
    pub evidence: Evidence,
    pub login: Login,
    /// Whether a screenshot that differs from its baseline, or has none, becomes the baseline.
    pub updates_baselines: bool,
    /// Which flows keep a Playwright trace, as `trace.zip` among their `evidence`.
    pub traces: TraceMode,
    /// Opened by [`CommandContext::judge_service`] when it is first needed.
    pub judge_service: OnceLock<Result<JudgeService, Diagnostic>>,
    /// Whether a judge's PASS takes a read-back too, as in `judge`.
    pub needs_read_backs: bool,
    /// With these, each question's screen is also broken in known ways, for `calibrate`.
    pub specimens: Option<Specimens>,
    /// With these, each result has the trace of its flow.
    pub sought: Option<Vec<SoughtMark>>,
    /// With these, the long flows of each priority start first, so that none is left to run by itself at the end.
    pub durations: Durations,
    /// How many flows have yet to get their turn.
    waiting: AtomicUsize,
}

impl<'a> CommandContext<'a> {
    pub fn new(engine: &'a Engine, project: &'a Project) -> Self {
        let (evidence, now) = (Evidence::of(project), jiff::Zoned::now());
        let run = [
            ("session_id", format!("{:08x}", RandomState::new().hash_one(now.timestamp()) as u32)),
            ("date", now.strftime("%Y-%m-%d").to_string()),
            ("time", now.strftime("%H-%M-%S").to_string()),
            ("screenshots_dir", project.name_of(&evidence.screenshots)),
            ("report_path", project.name_of(&evidence.report)),
        ];
        let bindings = Bindings { run: run.into(), ..Bindings::default() };
        Self {
            engine,
            project,
            secrets: Secrets::default(),
            bindings,
            evidence,
            login: Login::default(),
            updates_baselines: false,
            traces: TraceMode::Off,
            judge_service: OnceLock::new(),
            needs_read_backs: false,
            specimens: None,
            sought: None,
            durations: Durations::default(),
            waiting: AtomicUsize::new(0),
        }
    }

    /// Puts the screenshots into the results folder whatever the config says, since only that leaves a shard's machine.
    pub fn keep_evidence_together(&mut self) {
        if !self.evidence.screenshots.starts_with(&self.evidence.results) {
            self.evidence.screenshots = self.evidence.results.join("screenshots");
            self.bindings.run.insert("screenshots_dir", self.project.name_of(&self.evidence.screenshots));
        }
    }

    /// A setting with the same secrets, login and app, and a `{session_id}` of its own.
    pub fn fork(&self) -> Self {
        let mut fork =
            Self { secrets: self.secrets.clone(), login: self.login.clone(), ..Self::new(self.engine, self.project) };
        let session_id = fork.bindings.run.remove_entry("session_id");
        fork.bindings = self.bindings.clone();
        fork.bindings.run.extend(session_id);
        fork.evidence.move_to(&self.evidence.results);
        fork
    }

    /// Starts the web app of `plan` if it is down.
    pub async fn bring_up(&self, plan: &AppPlan) -> Result<App, Error> {
        let progress = |what: &str| self.engine.emit(Event::Preparing(&self.secrets.redact(what)));
        App::bring_up(plan, &progress).await.map_err(Error::infrastructure)
    }

    /// Brings the app and the browser up, side by side. After an error, nothing is left running.
    pub async fn start(&mut self, plan: &AppPlan) -> Result<StartedApp, Error> {
        let engine = self.engine;
        let both = engine.unless_cancelled(async { tokio::try_join!(self.bring_up(plan), engine.browser()) }).await;
        self.adopt(both.map(|(app, browser)| StartedApp { app, browser: Some(browser) })).await
    }

    /// Gets an Electron app of the project ready. Run its flows one at a time: windows share the keyboard's focus.
    pub async fn start_desktop(&mut self, app: &project::App) -> Result<StartedApp, Error> {
        self.start_electron(&self.project.electron_launch(app)).await
    }

    pub async fn start_at(&mut self, site: &Site) -> Result<StartedApp, Error> {
        match site {
            Site::Web(plan) => self.start(plan).await,
            Site::Electron(launch) => self.start_electron(launch).await,
        }
    }

    async fn start_electron(&mut self, launch: &ElectronLaunch) -> Result<StartedApp, Error> {
        let (engine, project) = (self.engine, self.project);
        let app = async {
            App::desktop(&project.root, launch, project.config.startup_timeout, engine.toolchain().await?)
                .await
                .map_err(Error::infrastructure)
        };
        self.adopt(engine.unless_cancelled(app).await.map(|app| StartedApp { app, browser: None })).await
    }

    async fn adopt(&mut self, started: Result<StartedApp, Error>) -> Result<StartedApp, Error> {
        match started {
            Ok(running) => {
                self.bindings.run.insert("base_url", running.app.base_url.clone());
                Ok(running)
            }
            Err(error) => {
                self.engine.release().await?;
                Err(self.secrets.publish_error(error))
            }
        }
    }
}

/// The processes of a command.
pub(crate) struct StartedApp {
    pub app: App,
    /// Keeps another command of the same engine from closing the browser.
    browser: Option<Arc<Browser>>,
}

impl StartedApp {
    /// Stops what the command started, and waits until it is gone.
    pub async fn stop(self, engine: &Engine) -> Result<(), Error> {
        drop(self.browser);
        let (stopped, released) = tokio::join!(engine.stop_app(self.app), engine.release());
        stopped.and(released)
    }

    /// What is known of the code behind the server. A build stamp that names another commit is an error.
    pub async fn provenance(&self, project: &Project) -> Result<Provenance, Error> {
        let mut provenance = Provenance::default();
        provenance.server = self.app.owner;
        provenance.browser = self.browser.as_ref().map(|browser| browser.version());
        (provenance.commit, provenance.dirty) = Git(&project.root).head().await.unzip();
        if let Some(path) = &project.config.build_stamp {
            let blocked = |why: String| Error::Infrastructure(format!("the build stamp at {path} {why}"));
            let commit = provenance
                .commit
                .as_ref()
                .ok_or_else(|| blocked("cannot be compared: the project has no commit".into()))?;
            let (stamp, short) = (
                self.app.text_at(path).await.map_err(|why| blocked(format!("cannot be read: {why}")))?,
                &commit[..7.min(commit.len())],
            );
            if !stamp.contains(short) {
                return Err(blocked(format!(
                    "does not name the commit {short}, so the server runs another build. Rebuild or restart it"
                )));
            }
            // The stamp names a commit, and says nothing of what has changed since.
            let head = Base { reference: "HEAD".to_owned(), commit: commit.clone() };
            let suite = project.name_of(&project.suite_dir);
            let is_built_in = |file: &String| below(file, &suite).is_none() && !is_prose(file);
            provenance.freshness_proven = !project.changed_files(Some(&head)).await?.iter().any(is_built_in);
        }
        Ok(provenance)
    }
}

/// A [`CommandContext`] with its app, as flows see it.
#[derive(Clone, Copy)]
pub(crate) struct RunContext<'a> {
    pub command: &'a CommandContext<'a>,
    pub app: &'a App,
}

impl<'a> std::ops::Deref for RunContext<'a> {
    type Target = CommandContext<'a>;

    fn deref(&self) -> &CommandContext<'a> {
        self.command
    }
}

impl RunContext<'_> {
    /// The origins that are the app's own from the start.
    pub fn origins(&self, base_url: &str) -> Vec<String> {
        address::origin(base_url).into_iter().chain(self.project.config.origins.iter().cloned()).collect()
    }

    /// What a page's errors are held to outside a flow.
    pub fn rules(&self, base_url: &str) -> RuleContext {
        let (origins, allow) = (self.origins(base_url), self.project.config.allow.clone());
        RuleContext { base_url: base_url.to_owned(), origins, allow, ..RuleContext::default() }
    }

    /// Does `work` for each of `flows`, by its index: side by side, and then one by one for those that run alone.
    ///
    /// `workers` overrides the config. Gives the outcomes in the order of `flows`.
    pub async fn in_turns<F: Future>(
        &self,
        flows: &[&Flow],
        workers: Option<usize>,
        work: impl Fn(usize) -> F,
    ) -> Vec<F::Output> {
        let by_cores = || std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 6);
        let workers = workers
            .or(self.engine.viewing.headed.then_some(1))
            .or(self.project.config.workers)
            .unwrap_or_else(by_cores)
            .max(1);
        // The windows of a desktop app would take the keyboard's focus from each other.
        let is_serial = workers == 1 || self.app.is_desktop();
        let (alone, mut together): (Vec<_>, Vec<_>) =
            (0..flows.len()).partition(|at| is_serial || runs_alone(flows[*at]));
        for equals in together.chunk_by_mut(|one, other| flows[*one].priority == flows[*other].priority) {
            // In whole seconds, so that flows of much the same length keep their order.
            equals.sort_by_cached_key(|at| std::cmp::Reverse(self.durations.of(&flows[*at].id).unwrap_or(0) / 1000));
        }
        let mut outcomes = Vec::new();
        self.waiting.fetch_add(flows.len(), Ordering::Relaxed);
        for (batch, at_once) in [(together, workers), (alone, 1)] {
            let turn = |at: usize, work: F| async move {
                self.waiting.fetch_sub(1, Ordering::Relaxed);
                (at, work.await)
            };
            let turns: Vec<_> = batch.into_iter().map(|at| turn(at, work(at))).collect();
            outcomes.extend(futures_util::stream::iter(turns).buffer_unordered(at_once).collect::<Vec<_>>().await);
        }
        outcomes.sort_by_key(|(at, _)| *at);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// A fresh, isolated session, and the address that its paths are relative to.
    pub async fn session(&self, viewport: Option<Viewport>, entry: Entry) -> Result<(Session, String), BrowserError> {
        let session = match self.app.window(matches!(entry, Entry::ByHelper)).await {
            Some(window) => {
                let window = window?;
                if let Some(size) = viewport {
                    window.resize(size).await?;
                }
                window
            }
            None => {
                let browser = self.engine.browser().await.map_err(|error| BrowserError::Launch(error.to_string()))?;
                let (usual, ignore_certificates) = (self.project.config.viewport, self.app.is_local());
                let next = SessionOptions { viewport: usual, login: entry.login(), ignore_certificates };
                let session =
                    browser.session(&SessionOptions { viewport: viewport.unwrap_or(usual), ..next.clone() }).await?;
                if self.waiting.load(Ordering::Relaxed) > 0 && !self.engine.viewing.headed {
                    browser.prepare_session(&next);
                }
                session
            }
        };
        let base = session.home().map_or_else(|| self.app.base_url.clone(), address::base_of);
        session.set_own_origins(self.origins(&base));
        Ok((session, base))
    }
}

/// Who a session starts as.
#[derive(Clone)]
pub(crate) enum Entry {
    Stranger,
    Saved(Arc<SavedLogin>),
    /// A desktop app's window is signed in by the project's auth helper.
    ByHelper,
}

impl Entry {
    /// How `flow` starts. A login that is still `expired` is renewed.
    pub async fn of(
        context: RunContext<'_>,
        flow: &Flow,
        expired: Option<&Arc<SavedLogin>>,
    ) -> Result<Self, Box<Finding>> {
        if flow.requires_auth { Self::signed_in(context, expired).await } else { Ok(Self::Stranger) }
    }

    pub async fn signed_in(context: RunContext<'_>, expired: Option<&Arc<SavedLogin>>) -> Result<Self, Box<Finding>> {
        match context.app.is_desktop() {
            true if context.app.has_auth_helper() => Ok(Self::ByHelper),
            true => Err(Box::new(
                Finding::new(Rule::NeedsLogin, "this needs a login, and the desktop app has no auth helper")
                    .cause("Which module can sign its window in?"),
            )),
            false => login::current(context, expired).await.map(Self::Saved),
        }
    }

    pub fn login(&self) -> Option<Arc<SavedLogin>> {
        if let Self::Saved(login) = self { Some(Arc::clone(login)) } else { None }
    }
}
