//! Tries a flow's final checks before its inputs too, which shows whether they depend on those.

use std::sync::Mutex;

use tokio::sync::Notify;
use uiproof_core::lock::locked;
use uiproof_core::result::StepResult;
use uiproof_judge::live::real_check::{Lack, Trial, Tries, has_outcome};

use crate::runner::actions;
use crate::runner::attempt::{snapshot, targets};
use crate::runner::prelude::*;

pub(crate) struct EarlyChecks {
    /// The flow, with no time for a check to wait and no pictures.
    flow: Flow,
    trial: Trial,
    tries: Mutex<Tries>,
}

impl EarlyChecks {
    pub fn new(flow: &Flow, trial: Trial) -> Self {
        let mut flow = flow.clone();
        for step in trial.checks.iter().copied() {
            (flow.steps[step].timeout, flow.steps[step].screenshot) = (Some(Duration::from_millis(1)), None);
        }
        Self { flow, trial, tries: Mutex::default() }
    }

    /// Before the flow runs: tries the checks on each page that it opens after its last input.
    pub async fn try_opened_pages(&self, context: RunContext<'_>) -> Result<(), Box<Finding>> {
        for open in self.trial.opens(&self.flow) {
            let (before, mut alone) = (&self.flow.steps[..open], self.flow.clone());
            let setup = before.iter().filter(|step| step.action.kind() == ActionKind::Setup);
            alone.steps = setup.chain([&self.flow.steps[open]]).cloned().collect();
            alone.id += " without inputs";
            context.reset_app().await?;
            let mut attempt = FlowAttempt::begin(context, &alone, Entry::of(context, &alone, None).await?).await?;
            if attempt.steps().await.is_ok() {
                try_checks(&mut attempt, open).await;
            } else {
                locked(&self.tries).failed.extend(self.trial.checks.iter().map(|check| (*check, open)));
            }
            attempt.session.close().await;
        }
        Ok(())
    }

    /// Once the flow has passed: whether it has a real check.
    pub fn judge(&self) -> Result<(), Lack> {
        self.trial.judge(&self.flow, &locked(&self.tries))
    }
}

/// The checks to try in `attempt`, and the index that its step has among theirs. A login's steps may come first.
fn of<'a>(attempt: &FlowAttempt<'a>, index: usize) -> Option<(&'a EarlyChecks, usize)> {
    let early = attempt.context.command.early_checks.as_deref()?;
    let own = (index + early.flow.steps.len()).checked_sub(attempt.flow.steps.len())?;
    (early.flow.id == attempt.flow.id && !early.trial.checks.is_empty()).then_some((early, own))
}

pub async fn before_step(attempt: &mut FlowAttempt<'_>, index: usize) {
    let action = &attempt.flow.steps[index].action;
    let Some((early, own)) = of(attempt, index).filter(|_| has_outcome(action)) else { return };
    let started = Instant::now();
    attempt.index = index;
    // Any check fails on a page that has yet to draw itself.
    if let Some((target, purpose)) = action.properties().target {
        Box::pin(targets::found(attempt, &targets::wanted(attempt, target, purpose))).await.ok();
    }
    Box::pin(try_checks(attempt, own)).await;
    locked(&early.tries).addresses.insert(own, attempt.session.url());
    attempt.deadline += started.elapsed();
}

pub fn after_step(attempt: &FlowAttempt<'_>, index: usize) {
    if let Some((early, own)) = of(attempt, index) {
        locked(&early.tries).addresses.entry(own).or_insert_with(|| attempt.session.url());
    }
}

/// Notes the checks that fail now, under the index `step`. The attempt is left as it was.
async fn try_checks(attempt: &mut FlowAttempt<'_>, step: usize) {
    let Some(early) = &attempt.context.command.early_checks else { return };
    if snapshot::settled(attempt, &Notify::new()).await.is_err() {
        return;
    }
    let kept = (attempt.flow, attempt.index, attempt.action_clock, attempt.rules.clone(), attempt.result.clone());
    let pending = std::mem::take(&mut attempt.pending);
    (attempt.flow, attempt.action_clock) = (&early.flow, attempt.clock());
    attempt.result.steps.resize(early.flow.steps.len(), StepResult::new(String::new(), true, 0, None));
    for check in early.trial.checks.iter().copied() {
        attempt.index = check;
        let outcome = actions::perform(attempt, &early.flow.steps[check]).await;
        if matches!(outcome, Err(StepError::Finding(finding)) if finding.rule != Rule::Uncertain) {
            locked(&early.tries).failed.insert((check, step));
        }
    }
    (attempt.flow, attempt.index, attempt.action_clock, attempt.rules, attempt.result) = kept;
    attempt.pending = pending;
}
