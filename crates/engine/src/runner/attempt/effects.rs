//! Witnessing `expected_user_effects`: a look before the first action, and more after each.

use uiproof_core::flow::template::Bindings;
use uiproof_core::flow::{DomChange, EffectKind};
use uiproof_judge::Outcome;
use uiproof_judge::checks::effect::{Baseline, DomState};
use uiproof_judge::checks::{effect, text};
use uiproof_probe::{Look, TextScope};

use crate::runner::prelude::*;

/// The effects of a flow, in their order.
#[derive(Default)]
pub struct EffectLog {
    /// `None` for prose that cannot be read.
    kinds: Vec<Option<EffectKind>>,
    witnessed: Vec<bool>,
    /// In a flow without inputs there is none, and opening a page is the action.
    baseline: Option<Baseline>,
    awaits_input: bool,
}

impl EffectLog {
    pub fn of(flow: &Flow, bindings: &Bindings) -> Self {
        let kinds: Vec<_> = flow.effects.iter().map(|effect| effect.resolve(bindings)).collect();
        let awaits_input = !kinds.is_empty() && flow.steps.iter().any(|step| step.action.is_input());
        Self { witnessed: vec![false; kinds.len()], kinds, baseline: None, awaits_input }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &EffectKind> {
        self.kinds.iter().flatten()
    }

    pub fn needs_baseline(&self) -> bool {
        self.awaits_input
    }
}

pub async fn take_baseline(attempt: &mut FlowAttempt<'_>) -> Result {
    if !std::mem::take(&mut attempt.pending.effects.awaits_input) {
        return Ok(());
    }
    let mut dom = Vec::new();
    for kind in &attempt.pending.effects.kinds {
        let mut wait = attempt.wait();
        dom.push(retry!(attempt, wait, dom_state(attempt, kind.as_ref()))?);
    }
    attempt.pending.effects.baseline = Some(Baseline { clock: attempt.clock(), url: attempt.session.url(), dom });
    Ok(())
}

async fn dom_state(attempt: &FlowAttempt<'_>, kind: Option<&EffectKind>) -> Result<DomState> {
    let Some(EffectKind::Dom { text, selector, change }) = kind else { return Ok(DomState::default()) };
    let look = Look {
        text: *change == DomChange::Changes,
        exhaustive: true,
        typed: &attempt.visit.typing.texts,
        ..Look::default()
    };
    let Some(text) = text else {
        let matches = attempt.session.matches(selector.as_deref().unwrap_or_default(), None, look).await?;
        return Ok(DomState::of_elements(matches, *change));
    };
    let seen =
        attempt.session.find_text(text, selector.as_deref().map_or(TextScope::Page, TextScope::Selector), look).await?;
    let flashed = attempt.session.activity(|activity| {
        let since = attempt.action_clock;
        let on_page = selector.is_none() && text::flashed_at(activity, text, Matching::Words, since).is_some();
        (seen.flashed || on_page) && effect::flash_counts(text, since, activity, &attempt.rules)
    });
    Ok(DomState::of_text(seen, flashed, *change))
}

async fn witness(attempt: &FlowAttempt<'_>, index: usize, kind: &EffectKind) -> Result<Outcome> {
    let (no_baseline, nothing) = (Baseline::default(), DomState::default());
    let before = attempt.pending.effects.baseline.as_ref().unwrap_or(&no_baseline);
    if let EffectKind::Dom { change, .. } = kind {
        return Ok(effect::witness_dom(
            *change,
            before.dom.get(index).unwrap_or(&nothing),
            &dom_state(attempt, Some(kind)).await?,
        ));
    }
    let url = attempt.session.url();
    Ok(attempt.session.activity(|activity| effect::witness(kind, before, activity, &url, &attempt.rules)))
}

/// Notes the effects that hold now, before the next action changes the page. What has gone must stay gone.
pub async fn sample(attempt: &mut FlowAttempt<'_>) -> Result {
    for index in
        (0..attempt.pending.effects.kinds.len()).filter(|_| !attempt.pending.effects.awaits_input).collect::<Vec<_>>()
    {
        match &attempt.pending.effects.kinds[index] {
            None | Some(EffectKind::Dom { change: DomChange::Disappears, .. }) => {}
            Some(_) if attempt.pending.effects.witnessed[index] => {}
            Some(kind) => {
                attempt.pending.effects.witnessed[index] =
                    witness(attempt, index, kind).await.is_ok_and(|outcome| outcome.holds())
            }
        }
    }
    Ok(())
}

/// Waits for the effects that have not been witnessed yet.
pub async fn require(attempt: &mut FlowAttempt<'_>) -> Result {
    let flow = attempt.flow;
    let mut wait = attempt.wait_at_most(attempt.context.project.config.step_timeout);
    for (index, declared) in flow.effects.iter().enumerate() {
        let Some(kind) = &attempt.pending.effects.kinds[index] else {
            attempt.pending.undecided.get_or_insert(effect::unreadable(declared));
            continue;
        };
        if !attempt.pending.effects.witnessed[index] {
            let holds = async || Ok(effect::check(&witness(attempt, index, kind).await?, kind)?);
            retry!(attempt, wait, holds()).map_err(|failure| failure.at(declared.span()))?;
        }
        if matches!(kind, EffectKind::Dom { change: DomChange::Appears, .. }) {
            attempt.confirm();
        }
    }
    Ok(())
}
