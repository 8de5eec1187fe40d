//! The mail of one command. Without `.architect-team-notify.json` all of this does nothing.
//!
//! ```text
//! let notices = Notices::open(engine, project, &run_id);
//! notices.post(&secrets, Notice::new(Occasion::PhaseStart).phase("Crawl").details("…"));
//! notices.close().await;
//! ```

use uiproof_core::input::Severity;
use uiproof_core::text::duration::display;
use uiproof_notify::{CONFIG_FILE, Mailer, NotifyConfig, Outbox};

use crate::commands::gate::VerificationResult;
use crate::commands::prelude::*;

/// How long a finished command waits for its last mail, and how long an interrupted one does.
const LINGER: Duration = Duration::from_secs(5);
const LINGER_IF_INTERRUPTED: Duration = Duration::from_secs(1);

/// Sends a command's notices in the background. Nothing that goes wrong with them is more than a warning.
pub(crate) struct Notices<'a> {
    engine: &'a Engine,
    project: &'a Project,
    run_id: String,
    opened: Instant,
    /// How long the run had taken before that.
    earlier: Duration,
    outbox: Option<Outbox>,
}

impl<'a> Notices<'a> {
    pub fn open(engine: &'a Engine, project: &'a Project, run_id: &str) -> Self {
        let mut notices = Self::muted(engine, project);
        if let Some(Parsed { value, problems }) = project.notify_config(None) {
            for mut problem in problems {
                if std::mem::replace(&mut problem.severity, Severity::Warning) == Severity::Error {
                    problem.message = not_sent(&problem.message).message;
                }
                engine.emit(Event::ProblemFound(&problem));
            }
            (notices.run_id, notices.outbox) = (run_id.to_owned(), value.map(Mailer::new).map(Outbox::open));
        }
        notices
    }

    /// Notices that go nowhere.
    pub fn muted(engine: &'a Engine, project: &'a Project) -> Self {
        Self { engine, project, run_id: String::new(), opened: Instant::now(), earlier: Duration::ZERO, outbox: None }
    }

    /// Queues `notice` without the `secrets`, and returns at once. It adds the project and the run, and to the last
    /// notice the time taken.
    pub fn post(&self, secrets: &Secrets, mut notice: Notice) {
        let Some(outbox) = &self.outbox else { return };
        if notice.occasion() == Occasion::RunComplete {
            notice = notice.elapsed(display(self.earlier + self.opened.elapsed()));
        }
        outbox.post(notice.or_project(&self.project.name()).run_id(&self.run_id).redacted(&secrets.redactor()));
    }

    /// Waits a few seconds at most for what is queued, and warns of what was not sent.
    pub async fn close(self) {
        let Some(outbox) = self.outbox else { return };
        let limit = if self.engine.cancel.is_cancelled() { LINGER_IF_INTERRUPTED } else { LINGER };
        outbox.close(limit).await.iter().for_each(|why| self.engine.emit(Event::ProblemFound(&not_sent(why))));
    }

    fn post_if_wanted(&self, secrets: &Secrets, occasion: Occasion, fill: impl FnOnce(Notice) -> Notice) {
        // Even a start that nobody wants to hear of gives the heartbeat something to say.
        if self.outbox.as_ref().is_some_and(|outbox| occasion == Occasion::RunStart || outbox.is_wanted(occasion)) {
            self.post(secrets, fill(Notice::new(occasion)));
        }
    }

    /// The start of `run`.
    pub fn run_planned<'i>(&self, secrets: &Secrets, result: &RunResult, ids: impl Iterator<Item = &'i str>) {
        self.post_if_wanted(secrets, Occasion::RunStart, |notice| {
            let scope = &result.scope;
            let flows = format!("{} of {}", scope.selected_total, counted(scope.full_suite_total, "flow"));
            let details = format!("`uiproof run` has selected {flows} (scope: {}).", scope.kind);
            notice.summary(flows).details(details).document("Flows", ids.collect::<Vec<_>>().join("\n"))
        });
    }

    /// The end of `run`.
    pub async fn run_finished(mut self, secrets: &Secrets, result: &RunResult) {
        self.earlier = Duration::from_millis(result.summary.duration_ms).saturating_sub(self.opened.elapsed());
        self.post_if_wanted(secrets, Occasion::RunComplete, |notice| {
            let summary =
                format!("{}, {} of {} passed", outcome(result.exit()), result.summary.pass, result.summary.total);
            let text = report::summary(result, &self.project.name_of(&self.project.results_dir()));
            notice.summary(summary).commit(result.provenance.commit.as_deref().unwrap_or_default()).details(text)
        });
        self.close().await;
    }

    /// The start of `verify`.
    pub fn verification_planned(&self, secrets: &Secrets, changed: &[String]) {
        self.post_if_wanted(secrets, Occasion::RunStart, |notice| {
            let notice = notice.summary(format!("verifying {}", counted(changed.len(), "changed file")));
            notice.details(format!("`uiproof verify` is checking this change:\n{}", changed.join("\n")))
        });
    }

    /// The end of `verify`. Its result and its errors are free of secrets already.
    pub async fn verification_finished(self, result: &Result<VerificationResult>) {
        self.post_if_wanted(&Secrets::default(), Occasion::RunComplete, |notice| match result {
            Ok(result) => notice.summary(result.to_string().lines().last().unwrap_or_default()).details(result),
            Err(error) => notice.summary(outcome(error.exit())).details(error),
        });
        self.close().await;
    }
}

fn outcome(exit: Exit) -> String {
    uiproof_core::result::word_for(exit).to_uppercase()
}

pub(crate) fn not_sent(why: &str) -> Diagnostic {
    Diagnostic::warning(format!("mail was not sent: {why}"))
}

impl Project {
    /// What a mail's subject calls it.
    pub(crate) fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The settings for mail in `file`, or else in the usual place, if there are any.
    pub(crate) fn notify_config(&self, file: Option<&Path>) -> Option<Parsed<NotifyConfig>> {
        let path = self.root.join(file.unwrap_or(Path::new(CONFIG_FILE)));
        (file.is_some() || path.symlink_metadata().is_ok())
            .then(|| self.source(&path).map_or_else(Parsed::from, |source| NotifyConfig::parse(&source)))
    }
}
