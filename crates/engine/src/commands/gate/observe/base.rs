//! The base's side of a comparison: the steps as it takes them, or what it has shown for them before.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::result::rule::Rule;
use uiproof_judge::proof::{Comparison, StepKind, StepOutline, counterpart};

use super::{Pair, Sides, origin_of};
use crate::runner::context::RunContext;
use crate::runner::replay::{Recording, ReplayOptions};

/// How often a step that the base cannot take is given the name that its control has there.
const MAX_RENAMES: usize = 3;

/// What the change is compared with.
#[derive(Clone, Copy)]
pub(in crate::commands::gate) enum Base<'a> {
    Running(RunContext<'a>),
    /// Its stored sessions stand in for it. The flag is set when they do not suffice, which voids the comparison.
    Stored(&'a AtomicBool),
}

fn is_ever_blank(side: &Recording) -> bool {
    side.snapshots.iter().flat_map(|page| &page.faults).any(|fault| fault.rule == Rule::BlankScreen)
}

impl<'a> Sides<'a> {
    /// The base, for what only a running one can tell. To ask a stored base for it voids the comparison.
    pub fn running_base(&self) -> Option<RunContext<'a>> {
        match self.base? {
            Base::Running(base) => Some(base),
            Base::Stored(is_void) => {
                is_void.store(true, Ordering::Relaxed);
                None
            }
        }
    }

    /// Whether the comparison has to be made again with a running base.
    pub fn is_void(&self) -> bool {
        matches!(self.base, Some(Base::Stored(is_void)) if is_void.load(Ordering::Relaxed))
    }

    /// Gives `pair` the base's side, as far as the change got.
    pub(super) async fn record_base(&self, mut pair: Pair) -> Pair {
        let steps = pair.way.first(pair.now.snapshots.len());
        if let (Some(Base::Stored(_)), Some(sessions), Some(data)) = (self.base, self.base_sessions, pair.now.data)
            && let Some(snapshots) = sessions.get(&steps.script, data)
        {
            return Pair { base: Some(Recording { snapshots, ..Recording::default() }), base_way: steps, ..pair };
        }
        let Some(base) = self.running_base() else { return pair };
        pair.base_way = steps.clone();
        self.take_on_base(base, &mut pair).await;
        // Beside a base that has not drawn yet, the whole page is new, and any check would account for all of it.
        if pair.base.as_ref().is_some_and(is_ever_blank) && !is_ever_blank(&pair.now) {
            pair.base_way = steps.clone();
            self.take_on_base(base, &mut pair).await;
        }
        // Trouble may be that of a moment, and must not last.
        let is_sound = |(page, step): (&Snapshot, &StepOutline)| {
            page.faults.is_empty() && (page.failure.is_none() || step.is_check())
        };
        if let Some((sessions, shown)) = self.base_sessions.zip(pair.base.as_ref())
            && let Some(data) = shown.data
            && shown.obstacle.is_none()
            && shown.snapshots.iter().zip(&shown.steps).all(is_sound)
        {
            sessions.put(&steps.script, data, shown.snapshots.clone());
        }
        pair
    }

    async fn take_on_base(&self, base: RunContext<'a>, pair: &mut Pair) {
        for (step, took) in pair.base_way.script.steps.iter_mut().zip(&pair.now.durations) {
            let url = self.origins.iter().find_map(|origin| step.text("url").strip_prefix(origin)).map(str::to_owned);
            if step.is(&["open"]) {
                step.0.extend(url.map(|path| ("url".to_owned(), format!("{}{path}", origin_of(base)).into())));
            } else if !step.is(&["reload", "back", "forward", "as"]) {
                // What the base lacks is waited for only about as long as the change took to show it.
                step.0.insert(
                    "timeout".to_owned(),
                    format!("{}ms", (Duration::from_secs(1) + *took * 2).as_millis()).into(),
                );
            }
        }
        let options = ReplayOptions { writes: pair.writes, ..ReplayOptions::default() };
        for _ in 0..=MAX_RENAMES {
            pair.base = Some(self.record(base, &pair.base_way, options.clone()).await);
            let Comparison { steps, base, now } = pair.comparison();
            let at = pair.comparison().compared();
            let is_stuck = at > 0 && at < base.len() && steps[at].kind == StepKind::Input && now[at].failure.is_none();
            let near = pair.way.script.steps.get(at).map_or("", |step| step.text("near"));
            let renamed = is_stuck.then(|| counterpart(&steps[at].target, near, &base[at - 1], &now[at - 1])).flatten();
            let Some(selector) = renamed.map(|control| control.selector.clone()).filter(|_| !pair.writes) else {
                break;
            };
            let step = &mut pair.base_way.script.steps[at];
            // The base has that very control, so it may only have been slow.
            if step.text("target") == selector {
                if step.0.remove("timeout").is_none() {
                    break;
                }
                continue;
            }
            step.0.remove("within");
            step.0.remove("near");
            step.0.insert("target".to_owned(), selector.into());
        }
    }
}
