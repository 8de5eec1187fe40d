//! `notify`: one notice, for scripts and agents that have news of their own.

pub(crate) mod notices;

use uiproof_notify::Mailer;

use crate::commands::notify::notices::not_sent;
use crate::commands::prelude::*;

/// How to send a notice. Paths are relative to the project.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct NotifyOptions {
    /// The settings, in place of `.architect-team-notify.json`.
    pub config: Option<PathBuf>,
    /// Files whose text the mail shows.
    pub plan_files: Vec<PathBuf>,
}

/// What came of a notice.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct NotifyResult {
    /// Whether the project has settings for mail.
    pub configured: bool,
    /// The addresses for which the provider has taken the mail.
    pub sent_to: Vec<String>,
    /// What is wrong with the settings, and why mail was not sent.
    pub problems: Vec<Diagnostic>,
}

impl Engine {
    /// Mails `notice` to those who subscribe to it in the project in `dir`, without that project's secrets.
    ///
    /// It takes ten seconds at most, and cannot fail: what goes wrong is told in the result.
    pub async fn notify(&self, dir: impl AsRef<Path>, notice: Notice, options: &NotifyOptions) -> NotifyResult {
        let mut result = NotifyResult::default();
        if let Err(error) = self.unless_cancelled(send(dir.as_ref(), notice, options, &mut result)).await {
            result.problems.push(not_sent(error.to_string().trim_start_matches("error: ")));
        }
        result
    }
}

async fn send(dir: &Path, mut notice: Notice, options: &NotifyOptions, result: &mut NotifyResult) -> Result {
    // A fault in the settings for flows is no reason to hold back mail.
    let project = Project::read(dir)?;
    let Some(config) = project.notify_config(options.config.as_deref()) else { return Ok(()) };
    (result.configured, result.problems) = (true, config.problems);
    let Some(mailer) = config.value.map(Mailer::new).filter(|mailer| mailer.is_wanted(notice.occasion())) else {
        return Ok(());
    };
    for path in options.plan_files.iter().map(|path| project.root.join(path)) {
        notice = match project.source(&path) {
            Ok(source) => notice.document(source.name(), source.text()),
            Err(problem) => {
                result.problems.push(Diagnostic::warning(&problem.message));
                notice.document(project.name_of(&path), format!("[{}]", problem.message))
            }
        };
    }
    let secrets = Secrets::of_suite(&project, &project.manifests(), &mut Bindings::default());
    let delivery = mailer.send(notice.or_project(&project.name()).redacted(&secrets.redactor())).await;
    result.problems.extend(delivery.failures.iter().map(|why| not_sent(why)));
    result.sent_to = delivery.sent_to;
    Ok(())
}
