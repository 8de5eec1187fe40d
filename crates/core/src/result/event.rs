//! The one stream of events. The engine emits; terminals and other listeners only follow.

use crate::input::Diagnostic;
use crate::result::{FlowResult, RunResult, ScopeReport, StepResult};

/// Something that has happened in a command. Its texts are already free of secrets.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A problem was found in the project's files.
    ProblemFound(&'a Diagnostic),
    /// Something slow has begun, such as installing the driver or starting the app.
    Preparing(&'a str),
    /// The flows are selected.
    #[non_exhaustive]
    RunPlanned {
        /// Which flows, and why.
        scope: &'a ScopeReport,
        /// The folder that evidence paths are relative to, as seen from the project.
        results_dir: &'a str,
    },
    /// A flow has begun.
    #[non_exhaustive]
    FlowStarted {
        /// The flow's id.
        id: &'a str,
    },
    /// A step has ended.
    #[non_exhaustive]
    StepFinished {
        /// The flow's id.
        id: &'a str,
        /// How it went.
        step: &'a StepResult,
    },
    /// A flow has its verdict.
    FlowFinished(&'a FlowResult),
    /// The run is over, and its files are written.
    RunFinished(&'a RunResult),
}

impl<'a> Event<'a> {
    /// An [`Event::RunPlanned`].
    pub fn run_planned(scope: &'a ScopeReport, results_dir: &'a str) -> Self {
        Self::RunPlanned { scope, results_dir }
    }

    /// An [`Event::FlowStarted`].
    pub fn flow_started(id: &'a str) -> Self {
        Self::FlowStarted { id }
    }

    /// An [`Event::StepFinished`].
    pub fn step_finished(id: &'a str, step: &'a StepResult) -> Self {
        Self::StepFinished { id, step }
    }
}

/// Follows the events of a command. It is called from the run loop, so it should return quickly.
pub trait Reporter: Send + Sync {
    /// Takes one event.
    fn report(&self, event: Event<'_>);
}

impl<F: Fn(Event<'_>) + Send + Sync> Reporter for F {
    fn report(&self, event: Event<'_>) {
        self(event);
    }
}
