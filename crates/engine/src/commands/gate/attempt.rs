//! One attempt: carries out each strategy of the plan.

use std::time::Duration;

use uiproof_core::flow::template::Bindings;
use uiproof_core::project::config::AppStart;
use uiproof_core::project::{StepKind, WorkflowStep};
use uiproof_core::result::Exit;
use uiproof_core::result::event::Event;
use uiproof_probe::{Service, Shell, ShellError};
use uiproof_strategy::plan::{self, Choice, Strategy};

use super::accepted::Accepted;
use super::plan::Survey;
use super::repeats::Repeats;
use super::result::{Details, FileVerdict, Proof, StepOutcome, StepStatus};
use super::verify::VerifyOptions;
use crate::{Engine, Error};

/// The limit for a build, a test run or a workflow's command.
const COMMAND_LIMIT: Duration = Duration::from_secs(30 * 60);

pub(super) struct Attempt<'a> {
    pub engine: &'a Engine,
    pub survey: &'a Survey<'a>,
    pub options: &'a VerifyOptions,
    pub repeats: &'a mut Repeats,
    pub details: Details,
    /// The workflow's processes, which run until the attempt ends.
    services: Vec<Service>,
}

impl<'a> Attempt<'a> {
    pub fn new(
        engine: &'a Engine,
        survey: &'a Survey<'a>,
        options: &'a VerifyOptions,
        repeats: &'a mut Repeats,
    ) -> Self {
        Self { engine, survey, options, repeats, details: Details::default(), services: Vec::new() }
    }

    pub async fn carry_out(mut self) -> Details {
        let survey = self.survey;
        for choice in &survey.choices {
            match choice.strategy {
                Strategy::NotRequired => {}
                Strategy::CustomWorkflow => self.workflow(choice).await,
                _ => self.app(choice).await,
            }
        }
        self.services.clear();
        if let Err(error) = self.engine.release().await {
            self.fail(&error);
        }
        if self.engine.cancel.is_cancelled() {
            self.fail(&Error::Interrupted);
        }
        // Whatever went wrong on the way, no file is left without a verdict.
        for choice in survey.choices.iter().flat_map(|choice| choice.apps.iter().chain([choice])) {
            self.leave_unproven(choice, "it was not checked, because of the other faults", Exit::Undecided);
        }
        self.details.strategies = survey.strategies();
        self.details.results_dir = survey.project.name_of(&survey.project.results_dir());
        self.details
    }

    pub fn fail(&mut self, error: &Error) {
        let text = self.survey.secrets.redact(&error.to_string());
        self.details.block(error.exit(), text.trim_start_matches("error: ").to_owned());
    }

    fn leave_unproven(&mut self, choice: &Choice, reason: &str, exit: Exit) {
        let Some(app) = &choice.app else { return };
        for file in &choice.files {
            if !self.details.files.iter().any(|known| (&known.file, &known.app) == (file, app)) {
                self.details.files.push(FileVerdict::unproven(file, app, reason.to_owned(), exit));
            }
        }
    }

    async fn app(&mut self, choice: &Choice) {
        let (app, file) = (&choice.entry, &self.survey.project.file);
        match choice.strategy {
            Strategy::Error => self.details.block(Exit::BadInput, format!("{}: {}", app.name, choice.reason)),
            Strategy::NoAutomatedVerify => {
                let reason = format!("{}; have a person check it, then use --skip --reason", choice.reason);
                self.leave_unproven(choice, &reason, Exit::Undecided);
            }
            Strategy::Xcuitest => self.native_tests(choice).await,
            _ => {
                if choice.rebuild {
                    let Some(build) = plan::build(file, app) else {
                        let error = format!("{} must be built, but project.json has no `commands.build`", app.name);
                        return self.details.block(Exit::BadInput, error);
                    };
                    if !self.required(&format!("the build of {}", app.name), &build).await {
                        return;
                    }
                }
                if let Err(error) = Box::pin(self.prove(choice)).await.and_then(|()| self.accept()) {
                    self.fail(&error);
                }
            }
        }
    }

    /// Why a person accepts the differences now, or has accepted those of this very change.
    pub fn acceptance(&self) -> Result<Option<String>, Error> {
        let Survey { project, diff, secrets, .. } = self.survey;
        Ok(match &self.options.accept {
            Some(reason) => Some(secrets.redact(reason.trim())),
            None => Accepted::read(project, &diff.fingerprint(project))?.map(|accepted| accepted.reason),
        })
    }

    /// Sets the accepted differences aside.
    fn accept(&mut self) -> Result<(), Error> {
        let Some(reason) = self.acceptance()? else { return Ok(()) };
        let (survey, details) = (self.survey, &mut self.details);
        details.accepted.extend(details.findings.extract_if(.., |finding| finding.kind.may_be_meant()));
        if !details.accepted.is_empty() {
            if self.options.accept.is_some() {
                Accepted::write(survey.project, &survey.diff.fingerprint(survey.project), &reason, &details.accepted)?;
            }
            details.accepted_because = Some(reason);
        }
        Ok(())
    }

    async fn native_tests(&mut self, choice: &Choice) {
        let app = &choice.entry;
        let Some(command) = &app.test_command else {
            let reason = format!("{}; run it, or give it as the app's `commands.test` in project.json", choice.reason);
            return self.leave_unproven(choice, &reason, Exit::Undecided);
        };
        if self.required(&format!("the tests of {}", app.name), &AppStart::new(command, &app.path)).await {
            let proven = choice.files.iter().map(|file| FileVerdict::proven(file, &app.name, Proof::NativeTests));
            self.details.files.extend(proven);
        }
    }

    async fn required(&mut self, name: &str, command: &AppStart) -> bool {
        self.engine.emit(Event::Preparing(&format!("running {name}")));
        let outcome = self.command(command).await;
        self.record(name, outcome, true)
    }

    async fn command(&self, command: &AppStart) -> Option<Result<(), ShellError>> {
        let dir = self.survey.project.root.join(&command.root);
        self.engine.cancel.run_until_cancelled(Shell(&dir).run(&command.command, None, COMMAND_LIMIT)).await
    }

    /// Notes how a command ended; `None` is an interruption. Gives whether the work can go on.
    fn record(&mut self, name: &str, outcome: Option<Result<(), ShellError>>, is_required: bool) -> bool {
        let Some(outcome) = outcome else { return false };
        let (error, secrets) = (outcome.err(), &self.survey.secrets);
        let (name, reason) = (secrets.redact(name), error.as_ref().map(|error| secrets.redact(&error.to_string())));
        let exit = match error {
            Some(ShellError::Survivors(_)) => Some(Exit::Infrastructure),
            _ if !is_required => None,
            // The shell's word for a program that is not installed, which says nothing of the app.
            Some(ShellError::Spawn(_) | ShellError::Failed { status: 127, .. }) => Some(Exit::Infrastructure),
            error => error.map(|_| Exit::Finding),
        };
        if let Some((exit, reason)) = exit.zip(reason.as_ref()) {
            self.details.block(exit, format!("{name} {reason}"));
        }
        let status = if reason.is_some() { StepStatus::Failed } else { StepStatus::Passed };
        self.details.steps.push(StepOutcome { name, status, reason });
        exit.is_none()
    }

    async fn workflow(&mut self, choice: &Choice) {
        let checks = |at: &usize| choice.steps[*at].run && choice.steps[*at].step.kind == StepKind::PlaywrightCheck;
        // Flows run once, at the last check: a step after an earlier one may still change what is served.
        let (last_check, mut goes_on) = ((0..choice.steps.len()).rfind(checks), true);
        for (at, planned) in choice.steps.iter().enumerate() {
            let step = &planned.step;
            let name = self.survey.secrets.redact(&step.name);
            if !goes_on || !planned.run {
                let reason = if planned.run { "an earlier step has ended the workflow" } else { &planned.reason };
                self.details.steps.push(StepOutcome { name, status: StepStatus::Skipped, reason: Some(reason.into()) });
                continue;
            }
            self.engine.emit(Event::Preparing(&format!("running the step {name}")));
            if let Some(command) = &step.command {
                let outcome = match step.kind {
                    StepKind::Process => self.process(command, step, choice).await,
                    _ => self.command(&AppStart::new(command, "")).await,
                };
                goes_on = self.record(&name, outcome, step.required);
            }
            if goes_on && last_check == Some(at) {
                self.check(choice).await;
                let has_passed = self.details.exit() == Exit::Proven;
                let status = if has_passed { StepStatus::Passed } else { StepStatus::Failed };
                let name = if step.command.is_some() { format!("{name}: flows") } else { name };
                self.details.steps.push(StepOutcome { name, status, reason: None });
                goes_on = has_passed || !step.required && !self.details.interrupted;
            }
        }
        // Commands that pass show nothing of a UI, so a workflow without a check gets one.
        if goes_on && last_check.is_none() {
            self.check(choice).await;
        }
    }

    async fn check(&mut self, workflow: &Choice) {
        for choice in &workflow.apps {
            self.app(choice).await;
        }
    }

    async fn process(
        &mut self,
        command: &str,
        step: &WorkflowStep,
        workflow: &Choice,
    ) -> Option<Result<(), ShellError>> {
        let project = self.survey.project;
        let service = match Shell(&project.root).start(command) {
            Ok(service) => service,
            Err(error) => return Some(Err(error)),
        };
        // The last process is what serves an app that has no start command of its own.
        let last = workflow.steps.iter().rfind(|planned| planned.run && planned.step.kind == StepKind::Process);
        let served = workflow.apps.iter().find(|app| app.strategy == Strategy::Browser);
        let served = served.filter(|_| last.is_some_and(|last| std::ptr::eq(&last.step, step)));
        let plan = served.and_then(|choice| project.plan_of(&choice.entry, &Bindings::default()).ok());
        let url = step.url.clone().or_else(|| plan.filter(|plan| plan.start.is_none())?.base_url);
        let ready = service.ready(url.as_deref(), project.config.startup_timeout);
        let outcome = self.engine.cancel.run_until_cancelled(ready).await;
        self.services.push(service);
        outcome
    }
}
