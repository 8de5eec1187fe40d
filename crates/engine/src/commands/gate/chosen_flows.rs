//! Leaves out the flows that are on record as running none of the changed code.

use std::collections::BTreeSet;

use uiproof_core::flow::Flow;
use uiproof_strategy::impact::coverage::Reach;
use uiproof_strategy::impact::route::opened_paths;
use uiproof_strategy::select::scope::{runs_alone, signs_in};

use super::attempt::Attempt;
use super::changes::Changes;
use crate::store::coverage::CoverageRecord;

#[derive(Default)]
pub(super) struct ChosenFlows<'f> {
    /// Those that may run changed code, and enough others for the search to start from. The likeliest come first.
    pub due: Vec<&'f Flow>,
    /// Those that only load it. The search starts from them too, if the others leave some of it unrun.
    pub spare: Vec<&'f Flow>,
    /// Those of the due ones that are on record as running it without a write. They may run beside the comparison.
    pub early: Vec<&'f Flow>,
}

impl Attempt<'_> {
    pub(super) async fn choose_flows<'f>(
        &self,
        flows: &[&'f Flow],
        record: Option<&CoverageRecord>,
    ) -> ChosenFlows<'f> {
        let (project, diff) = (self.survey.project, &self.survey.diff);
        // Of a file that is named as changed, any part may be meant.
        let is_named = matches!(self.options.changes, Changes::Files(_));
        let mut changes = Vec::new();
        for file in diff.files.iter().filter(|_| record.is_some()) {
            changes.push((file.as_str(), diff.before(project, file).await.filter(|_| !is_named)));
        }
        let reach = |flow: &Flow| match record {
            _ if self.repeats.suspects.contains(&flow.id) => Reach::Runs,
            _ if diff.files.iter().any(|file| flow.covers.is_match(file)) => Reach::Runs,
            Some(record) => record.reach(flow, &changes),
            None => Reach::Unknown,
        };
        let mut ranked: Vec<_> = flows.iter().map(|flow| (*flow, reach(flow))).collect();
        ranked.sort_by_key(|(_, reach)| std::cmp::Reverse(*reach));
        let (mut chosen, mut starts) = (ChosenFlows::default(), BTreeSet::new());
        for (flow, reach) in ranked {
            let is_new_start = starts.insert((signs_in(flow), opened_paths(flow)));
            let is_harmless = !flow.side_effects && !flow.asks_judge() && !runs_alone(flow);
            if reach == Reach::Runs && is_harmless && record.is_some_and(|record| record.only_reads(&flow.id)) {
                chosen.early.push(flow);
            }
            match reach {
                // One flow shows what all pages of the base have in common, and one runs the code of the login.
                Reach::None if chosen.due.iter().any(|due| signs_in(due) || !signs_in(flow)) => {}
                Reach::Loads if !is_new_start => chosen.spare.push(flow),
                _ => chosen.due.push(flow),
            }
        }
        chosen
    }
}
