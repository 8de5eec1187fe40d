//! Tells the terminal and the subscribers where a run stands.

use super::UxResult;
use crate::commands::prelude::*;

use crate::commands::notify::notices::Notices;

#[derive(Debug, Clone, Copy, strum::Display)]
pub(super) enum Phase {
    Intake,
    #[strum(to_string = "Site mapping")]
    Mapping,
    #[strum(to_string = "Literal flow draft")]
    Literal,
    #[strum(to_string = "Flow expansion")]
    Expansion,
    Distillation,
    #[strum(to_string = "Playwright authoring")]
    Authoring,
    #[strum(to_string = "Parallel execution")]
    Execution,
    Consensus,
    #[strum(to_string = "Bug routing")]
    Routing,
    #[strum(to_string = "Final report")]
    Report,
}

pub(super) struct Phases<'a> {
    engine: &'a Engine,
    secrets: &'a Secrets,
    notices: Notices<'a>,
    /// The phase in hand, and what the one before it came to.
    now: Mutex<(Phase, String)>,
}

impl<'a> Phases<'a> {
    pub fn open(engine: &'a Engine, project: &'a Project, secrets: &'a Secrets, slug: &str) -> Self {
        let notices = Notices::open(engine, project, &format!("ux-test-{slug}"));
        Self { engine, secrets, notices, now: Mutex::new((Phase::Intake, "the run has just begun".to_owned())) }
    }

    pub fn begin(&self, phase: Phase, details: String) {
        locked(&self.now).0 = phase;
        let first_line = details.lines().next().unwrap_or_default().trim_end_matches('.');
        self.say(&format!("U{} {phase}: {first_line}", phase as usize));
        self.post(Notice::new(Occasion::PhaseStart).details(details));
    }

    pub fn end(&self, details: String) {
        details.lines().next().unwrap_or_default().clone_into(&mut locked(&self.now).1);
        self.post(Notice::new(Occasion::PhaseComplete).details(details));
    }

    /// A line of progress.
    pub fn say(&self, text: &str) {
        self.engine.emit(Event::Preparing(&uiproof_core::text::excerpt(&self.secrets.redact(text), 160)));
    }

    /// Sends `notice`, with the phase and the progress.
    pub fn post(&self, notice: Notice) {
        let (phase, recap) = locked(&self.now).clone();
        let done = phase as usize + usize::from(notice.occasion() == Occasion::PhaseComplete);
        let notice = notice.phase(format!("Phase U{} — {phase}", phase as usize));
        self.notices.post(self.secrets, notice.progress(format!("{done} of 10 U-phases complete — {recap}")));
    }

    pub async fn close(self, result: &UxResult, manifest: Option<String>) {
        let statement = result.final_statement.as_ref();
        let notice = Notice::new(Occasion::RunComplete).summary(crate::report::word(result.status)).details(result);
        let notice = notice.progress(statement.map_or("The run ended early", |_| "All U-phases complete — run closed"));
        let notice = manifest.into_iter().fold(notice, |notice, text| notice.document("Delivery manifest", text));
        self.notices.post(self.secrets, notice.commit(result.commit.as_deref().unwrap_or_default()));
        self.notices.close().await;
    }
}

/// What `tell` says of each of the three explorers or executors, by its index.
pub(super) fn roster(role: &str, tell: impl Fn(usize) -> String) -> String {
    (0..3).map(|at| format!("flow-{role}-{} — {}", at + 1, tell(at))).join("; ")
}
