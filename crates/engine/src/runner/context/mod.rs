//! What every flow of one command shares.

mod app;
mod emulation;
mod reset;
mod session;

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use uiproof_core::flow::template::Bindings;
use uiproof_core::input::Diagnostic;
use uiproof_core::redact::trace::TraceMode;
use uiproof_core::result::shard::Durations;
use uiproof_judge::checks::address;
use uiproof_judge::rules::RuleContext;
use uiproof_probe::App;

use crate::project::secrets::Secrets;
use crate::runner::EarlyChecks;
use crate::runner::login::Login;
use crate::store::evidence::Evidence;
use crate::vision::service::JudgeService;
use crate::vision::specimens::Specimens;
use crate::{Engine, Project};

pub(crate) use app::StartedApp;
pub(crate) use session::Entry;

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
    /// Whether steps wait out their time in a flow that has failed, so that an old failure hides no new one.
    pub waits_in_full: bool,
    /// Which flows keep a Playwright trace, as `trace.zip` among their `evidence`.
    pub traces: TraceMode,
    /// Opened by [`CommandContext::judge_service`] when it is first needed.
    pub judge_service: OnceLock<Result<JudgeService, Diagnostic>>,
    /// Whether a judge's PASS takes a read-back too, as in `judge`.
    pub needs_read_backs: bool,
    /// With these, each question's screen is also broken in known ways, for `calibrate`.
    pub specimens: Option<Specimens>,
    /// With these, a flow's final checks are also tried before its inputs.
    pub early_checks: Option<Arc<EarlyChecks>>,
    /// With these, each session reports the probes that fire in it, and so does the trace of each flow.
    pub probes: Option<std::sync::Arc<uiproof_probe::BrowserProbes>>,
    /// With this, what each flow runs is recorded.
    pub coverage: Option<Arc<crate::store::coverage::CoverageRecord>>,
    /// With these, the long flows of each priority start first, so that none is left to run by itself at the end.
    pub durations: Durations,
    /// A flow that resets the app's data holds this alone, and the others share it.
    pub(super) app_data: Arc<tokio::sync::RwLock<()>>,
    /// How many flows have yet to get their turn.
    pub(super) waiting: AtomicUsize,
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
            waits_in_full: false,
            traces: TraceMode::Off,
            judge_service: OnceLock::new(),
            needs_read_backs: false,
            specimens: None,
            early_checks: None,
            probes: None,
            coverage: None,
            durations: Durations::default(),
            app_data: Arc::default(),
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

    /// A context with the same secrets, login and app, and a `{session_id}` of its own.
    pub fn fork(&self) -> Self {
        let mut fork =
            Self { secrets: self.secrets.clone(), login: self.login.clone(), ..Self::new(self.engine, self.project) };
        let session_id = fork.bindings.run.remove_entry("session_id");
        fork.waits_in_full = self.waits_in_full;
        fork.app_data = Arc::clone(&self.app_data);
        fork.bindings = self.bindings.clone();
        fork.bindings.run.extend(session_id);
        fork.evidence.move_to(&self.evidence.results);
        fork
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
}
