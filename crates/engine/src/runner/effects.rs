//! Witnessing `expected_user_effects`: a look before the first action, and more after each.

use std::time::Instant;

use uiproof_core::flow::template::Bindings;
use uiproof_core::flow::{DomChange, EffectKind, Flow};
use uiproof_core::observation::Request;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::phrase::Matching;
use uiproof_judge::Outcome;
use uiproof_judge::checks::effect::{self, Baseline, DomState};
use uiproof_judge::rules::{activity, write_refused};
use uiproof_probe::{Look, TextScope};

use super::checks::unless_held;
use super::waiting::retry;
use super::{FlowAttempt, Result, Wait};

/// The effects of a flow, in their order.
pub(super) struct EffectLog {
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

impl FlowAttempt<'_> {
    pub(super) async fn take_baseline(&mut self) -> Result {
        if !std::mem::take(&mut self.effects.awaits_input) {
            return Ok(());
        }
        let mut dom = Vec::new();
        for kind in &self.effects.kinds {
            let mut wait = self.wait();
            dom.push(retry!(self, wait, self.dom_state(kind.as_ref()))?);
        }
        self.effects.baseline = Some(Baseline { clock: self.clock(), url: self.session.url(), dom });
        Ok(())
    }

    async fn dom_state(&self, kind: Option<&EffectKind>) -> Result<DomState> {
        let Some(EffectKind::Dom { text, selector, change }) = kind else { return Ok(DomState::default()) };
        let look = Look {
            text: *change == DomChange::Changes,
            exhaustive: true,
            typed: &self.typing.texts,
            ..Look::default()
        };
        let Some(text) = text else {
            let matches = self.session.matches(selector.as_deref().unwrap_or_default(), None, look).await?;
            let counts = |element: &&uiproof_core::observation::ElementState| {
                if *change == DomChange::Disappears { element.shows() } else { element.hidden.is_none() }
            };
            let texts: Vec<_> = matches.elements.iter().filter(counts).map(|element| element.text.as_str()).collect();
            return Ok(DomState {
                count: texts.len(),
                flashed: false,
                text: texts.join(" "),
                blind_spot: matches.blind_spots.into_iter().next(),
            });
        };
        let seen = self
            .session
            .find_text(text, selector.as_deref().map_or(TextScope::Page, TextScope::Selector), look)
            .await?;
        let flashed = self.session.activity(|activity| {
            let on_page = selector.is_none()
                && activity
                    .flashes
                    .iter()
                    .any(|flash| flash.at > self.action_clock && flash.says(text, Matching::Words));
            // What showed only until a write was refused was a hope, not an effect.
            let is_late = |write: &&Request| write.answered > Some(self.action_clock);
            (seen.flashed || on_page)
                && !activity::refused_writes(activity, &self.rules).iter().any(is_late)
                && write_refused::withdrawal(activity, text, self.action_clock).is_none()
        });
        // Text that a dialog lies over has not gone.
        let is_covered =
            *change == DomChange::Disappears && seen.obstacle.is_some_and(|obstacle| obstacle.contains("covered"));
        Ok(DomState {
            count: seen.visible.max(is_covered.into()),
            flashed,
            text: String::new(),
            blind_spot: seen.blind_spots.into_iter().next(),
        })
    }

    async fn witness(&self, index: usize, kind: &EffectKind) -> Result<Outcome> {
        let (no_baseline, nothing) = (Baseline::default(), DomState::default());
        let before = self.effects.baseline.as_ref().unwrap_or(&no_baseline);
        if let EffectKind::Dom { change, .. } = kind {
            return Ok(effect::witness_dom(
                *change,
                before.dom.get(index).unwrap_or(&nothing),
                &self.dom_state(Some(kind)).await?,
            ));
        }
        let url = self.session.url();
        Ok(self.session.activity(|activity| effect::witness(kind, before, activity, &url, &self.rules)))
    }

    /// Notes the effects that hold now, before the next action changes the page. What has gone must stay gone.
    pub(super) async fn sample_effects(&mut self) -> Result {
        for index in (0..self.effects.kinds.len()).filter(|_| !self.effects.awaits_input).collect::<Vec<_>>() {
            match &self.effects.kinds[index] {
                None | Some(EffectKind::Dom { change: DomChange::Disappears, .. }) => {}
                Some(_) if self.effects.witnessed[index] => {}
                Some(kind) => {
                    self.effects.witnessed[index] = self.witness(index, kind).await.is_ok_and(|outcome| outcome.holds())
                }
            }
        }
        Ok(())
    }

    /// Waits for the effects that have not been witnessed yet.
    pub(super) async fn require_effects(&mut self) -> Result {
        let flow = self.flow;
        let limit = self.context.project.config.step_timeout;
        let mut wait = Wait::new(limit, self.deadline.min(Instant::now() + limit));
        for (index, declared) in flow.effects.iter().enumerate() {
            let Some(kind) = &self.effects.kinds[index] else {
                let finding = Finding::new(Rule::Uncertain, "this effect cannot be read, and is not assumed");
                self.undecided.get_or_insert(finding.cause(declared.example()).at(declared.span()));
                continue;
            };
            if !self.effects.witnessed[index] {
                let holds = async || {
                    unless_held(
                        self.witness(index, kind).await?,
                        Rule::EffectNotWitnessed,
                        "an effect was not witnessed",
                        effect::describe(kind),
                    )
                };
                retry!(self, wait, holds()).map_err(|failure| failure.at(declared.span()))?;
            }
            if matches!(kind, EffectKind::Dom { change: DomChange::Appears, .. }) {
                self.rules.confirmations.push(self.clock());
            }
        }
        Ok(())
    }
}
