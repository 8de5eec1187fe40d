//! Runs flows for real, and again where that tells whether one is flaky.

use uiproof_core::flow::Flow;
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{Exit, FlowResult};
use uiproof_core::text::counted;
use uiproof_strategy::select::flaky::{Stability, is_repeated_by_another};

use super::app_under_test::AppUnderTest;
use super::repeats::Repeats;
use crate::{Error, runner};

/// A flow that has been run.
pub(super) struct Trial<'f> {
    pub flow: &'f Flow,
    pub runs: Vec<FlowResult>,
    /// Whether it fails in the same way on the base.
    pub fails_already: bool,
}

impl Trial<'_> {
    pub fn stability(&self) -> Stability {
        Stability::of(&self.runs)
    }

    pub fn exit(&self) -> Exit {
        self.runs.iter().map(FlowResult::exit).max().unwrap_or(Exit::Undecided)
    }

    pub fn finding(&self) -> Option<&Finding> {
        self.runs.iter().filter(|run| run.exit() == self.exit()).find_map(|run| run.finding.as_ref())
    }

    /// Whether it stands against the change. One that waits for a judge does not.
    pub fn blocks(&self) -> bool {
        !self.fails_already && (self.exit() > Exit::Undecided || self.is_withheld())
    }

    /// Whether it was not run, since it has written in an earlier attempt.
    pub fn is_withheld(&self) -> bool {
        self.finding().is_some_and(|finding| finding.rule == Rule::NotRun)
    }
}

/// Runs each of `flows` once, unless it has written in an earlier attempt.
pub(super) async fn run_once<'f>(
    app: &mut AppUnderTest<'_>,
    flows: &[&'f Flow],
    repeats: &Repeats,
) -> Result<Vec<Trial<'f>>, Error> {
    let name = app.name().to_owned();
    let spent = |flow: &Flow| repeats.spent.get(&(name.clone(), flow.id.clone()));
    let (withheld, fresh): (Vec<&Flow>, Vec<&Flow>) = flows.iter().partition(|flow| spent(flow).is_some());
    let mut runs = Vec::new();
    if !fresh.is_empty() {
        app.command.engine.emit(Event::Preparing(&format!("running {}", counted(fresh.len(), "flow"))));
        fresh.iter().for_each(|flow| app.command.evidence.clear_runs(&flow.id));
        runs = app.run(&fresh).await?;
    }
    runs.extend(withheld.iter().filter_map(|flow| {
        let why = format!("{}, and has run once; add --repeat-side-effects", spent(flow)?);
        Some(runner::not_started(&app.command, flow, Finding::new(Rule::NotRun, why)))
    }));
    let trial = |(flow, run)| Trial { flow, runs: vec![run], fails_already: false };
    Ok(fresh.into_iter().chain(withheld).zip(runs).map(trial).collect())
}

/// Runs flows again until it is known whether they are steady.
pub(super) async fn repeat(
    app: &mut AppUnderTest<'_>,
    trials: &mut [Trial<'_>],
    repeats: &Repeats,
) -> Result<(), Error> {
    loop {
        let (mut earlier, mut is_due) = (Vec::new(), Vec::new());
        for Trial { flow, runs, fails_already } in trials.iter() {
            let may_repeat = repeats.obstacle(flow, runs).is_none()
                && runs.iter().all(|run| run.exit() <= Exit::Finding)
                && !fails_already;
            is_due.push(may_repeat && repeats.is_unsettled(flow, runs) && !is_repeated_by_another(runs, &earlier));
            earlier.extend(may_repeat.then_some(&runs[..]));
        }
        let mut due: Vec<_> = trials.iter_mut().zip(is_due).filter_map(|(trial, due)| due.then_some(trial)).collect();
        if due.is_empty() || app.command.engine.cancel.is_cancelled() {
            return Ok(());
        }
        for trial in &mut due {
            let number = trial.runs.len();
            trial.runs.last_mut().into_iter().for_each(|run| app.keep_evidence(run, number));
        }
        let news = format!("running {} again, to see whether the result is steady", counted(due.len(), "flow"));
        app.command.engine.emit(Event::Preparing(&news));
        let runs = app.run(&due.iter().map(|trial| trial.flow).collect::<Vec<_>>()).await?;
        due.into_iter().zip(runs).for_each(|(trial, run)| trial.runs.push(run));
    }
}
