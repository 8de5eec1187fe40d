//! The results of a run while it is under way.

use super::Planned;
use crate::commands::prelude::*;

const ERRORS_TO_ABORT: usize = 3;

/// The results so far, by their place in the plan.
pub(super) struct RunProgress<'a> {
    engine: &'a Engine,
    state: Mutex<Tally>,
}

struct Tally {
    results: Vec<Option<FlowResult>>,
    errors_in_a_row: usize,
    abort_reason: Option<String>,
}

impl<'a> RunProgress<'a> {
    pub fn new(engine: &'a Engine, plan: &[Planned<'_>]) -> Self {
        let settled = |planned: &Planned<'_>| {
            if let Planned::Settled(result) = planned { Some((**result).clone()) } else { None }
        };
        let results: Vec<_> = plan.iter().map(settled).collect();
        results.iter().flatten().for_each(|result| engine.emit(Event::FlowFinished(result)));
        Self { engine, state: Mutex::new(Tally { results, errors_in_a_row: 0, abort_reason: None }) }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, Tally> {
        locked(&self.state)
    }

    pub fn abort_reason(&self) -> Option<String> {
        self.state().abort_reason.clone()
    }

    pub async fn run(&self, context: RunContext<'_>, at: usize, flow: &Flow) {
        if self.engine.cancel.is_cancelled() || self.abort_reason().is_some() {
            return;
        }
        let result = runner::drive(context, flow).await;
        if !result.hangs_on_judge() {
            self.engine.emit(Event::FlowFinished(&result));
        }
        let mut state = self.state();
        state.errors_in_a_row = if result.exit() == Exit::Infrastructure { state.errors_in_a_row + 1 } else { 0 };
        if let Some(last) = result.finding.as_ref().filter(|_| state.errors_in_a_row == ERRORS_TO_ABORT) {
            let cause = if last.rule == Rule::BrowserFailed { "Browser unstable" } else { &last.message };
            state.abort_reason = Some(format!(
                "the run was aborted after {ERRORS_TO_ABORT} ERRORs in a row. {cause}: {}",
                last.rule.advice()
            ));
        }
        state.results[at] = Some(result);
    }

    /// Puts all questions to the judge together. The browser has gone by now, so a local model has the machine.
    pub async fn judge(&self, command: &CommandContext<'_>) {
        let take =
            |(at, result): (usize, &mut Option<FlowResult>)| Some((at, result.take_if(|it| it.hangs_on_judge())?));
        let (places, open): (Vec<_>, Vec<_>) = self.state().results.iter_mut().enumerate().filter_map(take).unzip();
        for (at, result) in places.into_iter().zip(runner::decide(command, open).await) {
            self.engine.emit(Event::FlowFinished(&result));
            self.state().results[at] = Some(result);
        }
    }

    /// One result for each planned flow: those that did not get their turn say so.
    pub fn finish(self, command: &CommandContext<'_>, plan: &[Planned<'_>], interrupted: bool) -> Vec<FlowResult> {
        let results = std::mem::take(&mut self.state().results);
        let rule = if interrupted { Rule::Interrupted } else { Rule::NotRun };
        let complete = |(result, planned): (Option<FlowResult>, &Planned<'_>)| match planned {
            Planned::Run(flow) => result.unwrap_or_else(|| {
                runner::not_started(command, flow, Finding::new(rule, "the run ended before this flow began"))
            }),
            Planned::Settled(result) => (**result).clone(),
        };
        results.into_iter().zip(plan).map(complete).collect()
    }
}
