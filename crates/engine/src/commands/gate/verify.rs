//! `verify`: attempts with fixes between them, or a skip; then the records.

use std::collections::BTreeMap;
use std::path::PathBuf;

use uiproof_core::input::Diagnostic;
use uiproof_core::result::Exit;
use uiproof_core::result::event::Event;
use uiproof_probe::Shell;
use uiproof_strategy::select::flaky::Stability;

use super::attempt::Attempt;
use super::changes::Changes;
use super::plan::Survey;
use super::repeats::Repeats;
use super::result::{Details, VerificationResult, VerificationStatus};
use super::state;
use crate::commands::notify::notices::Notices;
use crate::{Engine, Error, Project, report};

const MAX_ATTEMPTS: usize = 3;

/// How to verify a change.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Which change.
    pub changes: Changes,
    /// A `chunk.json`, relative to the project, to record the verdict in.
    pub chunk: Option<PathBuf>,
    /// A shell command that gets the result of a failed attempt as JSON on its standard input.
    pub fix_command: Option<String>,
    /// The reason for which the user has confirmed that nothing is to be verified.
    pub skip: Option<String>,
    /// Whether a flow that has sent a write, or is marked `side_effects`, may be run again.
    pub repeat_side_effects: bool,
    /// The address of a running base, in place of one that is started from a copy.
    pub compare_url: Option<String>,
    /// The reason for which the user has confirmed that the differences of this change are meant.
    pub accept: Option<String>,
}

impl Engine {
    /// Carries out the plan for a change, and tells whether it ran, moved nothing else and broke nothing.
    ///
    /// An app or a browser that does not start is told in the result.
    pub async fn verify(&self, project: &Project, options: &VerifyOptions) -> Result<VerificationResult, Error> {
        if options.accept.as_ref().is_some_and(|reason| reason.trim().is_empty()) {
            return Err(Diagnostic::error("accepting needs a reason").into());
        }
        options.compare_url.as_deref().map(uiproof_core::project::config::base_url).transpose()?;
        let chunk = options.chunk.as_ref().map(|path| project.root.join(path));
        // A file that cannot take the verdict is refused before the work, not after it.
        chunk.as_ref().map(|path| state::read_chunk(project, path)).transpose()?;
        let survey = self.unless_cancelled(Survey::of(project, &options.changes)).await?;
        project
            .problems
            .iter()
            .for_each(|problem| self.emit(Event::ProblemFound(&survey.secrets.publish(problem.clone()))));
        let run_id = jiff::Timestamp::now().strftime("verify-%Y%m%d-%H%M%S").to_string();
        let notices = Notices::open(self, project, &run_id);
        notices.verification_planned(&survey.secrets, &survey.diff.files);
        let is_of_working_tree = options.changes == Changes::WorkingTree && !project.has_fixed_base_url();
        let mut fingerprint = is_of_working_tree.then(|| survey.diff.fingerprint(project));
        let mut result = match &options.skip {
            Some(reason) => skip(&survey, reason),
            None => Ok(Box::pin(self.attempts(survey, options, &mut fingerprint)).await),
        };
        result.iter_mut().for_each(|result| super::report::publish(project, result));
        let result = result.and_then(|result| match &chunk {
            Some(path) => state::record_in_chunk(project, path, &result).map(|()| result),
            None => Ok(result),
        });
        if let (Some(fingerprint), Ok(result)) = (fingerprint, &result) {
            super::hook::remember(project, fingerprint, result);
        }
        notices.verification_finished(&result).await;
        result
    }

    /// `fingerprint` follows each fix, since the verdict is on the files that the last attempt saw.
    async fn attempts(
        &self,
        mut survey: Survey<'_>,
        options: &VerifyOptions,
        fingerprint: &mut Option<String>,
    ) -> VerificationResult {
        let project = survey.project;
        let debt = state::read_debt(project);
        let mut repeats = Repeats {
            suspects: debt.iter().flat_map(|debt| debt.flaky()).collect(),
            passes: survey.settings.required_passes,
            of_side_effects: options.repeat_side_effects,
            spent: BTreeMap::new(),
        };
        let mut count = 0;
        loop {
            count += 1;
            let mut details = Box::pin(Attempt::new(self, &survey, options, &mut repeats).carry_out()).await;
            details.attempt_count = count;
            if let Err(error) = state::record_flakiness(project, &details.flows, repeats.passes) {
                details
                    .notes
                    .push(format!("flaky flows are not recorded: {}", survey.secrets.redact(&error.to_string())));
            }
            let can_be_fixed = count < MAX_ATTEMPTS && details.exit() == Exit::Finding;
            let Some(command) = options.fix_command.as_ref().filter(|_| can_be_fixed) else {
                return details.conclude();
            };
            let unsteady = details.flows.iter().filter(|flow| flow.stability != Stability::Passed);
            repeats.suspects.extend(unsteady.map(|flow| flow.id.clone()));

            self.emit(Event::Preparing(&format!(
                "attempt {count} of {MAX_ATTEMPTS} has failed; running the fix command"
            )));
            let failure = report::json(&details.clone().conclude());
            let fixed = async {
                let ran = Shell(&project.root).run(command, Some(failure), survey.settings.fix_timeout).await;
                // The fix may have changed other files, and flows too.
                Ok((ran, Survey::of(project, &options.changes).await?))
            };
            let (exit, error) = match self.unless_cancelled(fixed).await {
                Ok((Ok(()), fresh)) => {
                    survey = fresh;
                    fingerprint.iter_mut().for_each(|it| *it = survey.diff.fingerprint(project));
                    continue;
                }
                Ok((Err(error), _)) => (Exit::Finding, format!("the fix command {error}")),
                Err(error) => {
                    let error = self.release().await.err().unwrap_or(error);
                    (error.exit(), error.to_string())
                }
            };
            details.block(exit, survey.secrets.redact(&error));
            return details.conclude();
        }
    }
}

fn skip(survey: &Survey<'_>, reason: &str) -> Result<VerificationResult, Error> {
    let (files, reason) = (survey.ui_files(), survey.secrets.redact(reason.trim()));
    if reason.is_empty() {
        return Err(Diagnostic::error("a skip needs a reason").into());
    }
    let mut details = Details::default();
    details.strategies = survey.strategies();
    if files.is_empty() && survey.choices.iter().all(|choice| choice.steps.is_empty()) {
        return Ok(details.conclude());
    }
    let project = survey.project;
    state::change_debt(project, |debt, now| files.iter().for_each(|file| debt.skip(file, &reason, now)))?;
    let debt = project.name_of(&crate::store::outputs::debt_path(project));
    details.notes.extend(files.iter().map(|file| format!("{file} is not verified, and is recorded in {debt}")));
    Ok(VerificationResult { status: VerificationStatus::Skipped, reason, details })
}
