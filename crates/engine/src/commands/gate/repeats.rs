//! When a flow is run again.

use std::collections::{BTreeMap, BTreeSet};

use uiproof_core::flow::Flow;
use uiproof_core::result::FlowResult;
use uiproof_strategy::select::flaky::runs_again;

/// It lasts for all attempts of one `verify`.
#[derive(Default)]
pub(super) struct Repeats {
    /// The flows that have failed before a fix, or are known to be flaky.
    pub suspects: BTreeSet<String>,
    /// How many passes in a row a suspect needs.
    pub passes: usize,
    /// Whether the user has asked that flows with side effects are repeated too.
    pub of_side_effects: bool,
    /// The flows that must not run again, by app and id, each with why, as in "it has sent POST /api/orders".
    pub spent: BTreeMap<(String, String), String>,
}

impl Repeats {
    /// Why `flow` must not run again after `runs`, if it must not.
    pub fn obstacle(&self, flow: &Flow, runs: &[FlowResult]) -> Option<String> {
        let write = runs.iter().find_map(|run| run.trace.accepted_write.as_ref());
        match write {
            _ if self.of_side_effects => None,
            Some(write) => Some(format!("it has sent {write}")),
            None => flow.side_effects.then(|| "it has side effects".to_owned()),
        }
    }

    /// Whether more runs are needed to tell that `flow` is steady, or flaky.
    pub fn is_unsettled(&self, flow: &Flow, runs: &[FlowResult]) -> bool {
        runs_again(runs, if self.suspects.contains(&flow.id) { self.passes } else { 1 })
    }
}
