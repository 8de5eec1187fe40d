//! Merges the explorers' proposals into one set of flows.

use serde::{Deserialize, Serialize};

use super::prelude::*;

/// Where a flow comes from. In JSON it is `"literal"`, or the explorer's number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Proposer {
    /// It is the task itself.
    Literal,
    /// An explorer, by its number from 1.
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Explorer(usize),
}

/// A flow of the run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distilled {
    /// `flow-1` is the literal flow.
    pub flow_id: String,
    /// Who proposed it.
    pub source_explorers: Vec<Proposer>,
    /// The flow.
    #[serde(flatten)]
    pub proposal: Proposal,
}

/// What a flow does to the page, whatever it types.
fn path(proposal: &Proposal) -> Vec<[&str; 5]> {
    fn gist(line: &Line) -> [&str; 5] {
        [line.text("action"), line.text("url"), line.text("target"), line.text("within"), line.text("near")]
    }
    proposal.flow.steps.iter().map(gist).collect()
}

fn is_same(one: &Proposal, other: &Proposal) -> bool {
    one.entry_point == other.entry_point && one.outcome == other.outcome || path(one) == path(other)
}

/// The literal flow, then one flow for each entry point and outcome: at most `limit` in all, and those that looked wrong
/// beyond it. The explorers take turns, each with its flows that write first. Gives the names of the rest too.
pub fn distill(literal: &Proposal, expansions: &[Vec<Proposal>], limit: usize) -> (Vec<Distilled>, Vec<String>) {
    let mut proposed = Vec::new();
    for (index, proposals) in expansions.iter().enumerate() {
        let own = proposals.iter().sorted_by_key(|proposal| !proposal.writes);
        proposed.extend(own.enumerate().map(|(turn, proposal)| (turn, Proposer::Explorer(index + 1), proposal)));
    }
    proposed.sort_by_key(|(turn, explorer, proposal)| (proposal.suspicion.is_none(), *turn, *explorer));
    let mut flows = vec![(literal, vec![Proposer::Literal])];
    for (_, explorer, proposal) in proposed {
        match flows.iter().position(|(other, _)| is_same(other, proposal)) {
            Some(0) => {}
            Some(at) if flows[at].1.contains(&explorer) => {}
            Some(at) => flows[at].1.push(explorer),
            None => flows.push((proposal, vec![explorer])),
        }
    }
    let suspects = flows.iter().skip(1).filter(|(proposal, _)| proposal.suspicion.is_some()).count();
    let over = flows.split_off(limit.max(suspects + 1).min(flows.len()));
    let over = over.into_iter().map(|(proposal, _)| proposal.name.clone()).collect();
    let number = |(index, (proposal, mut source_explorers)): (usize, (&Proposal, Vec<Proposer>))| {
        source_explorers.sort();
        Distilled { flow_id: format!("flow-{}", index + 1), source_explorers, proposal: proposal.clone() }
    };
    (flows.into_iter().enumerate().map(number).collect(), over)
}

#[cfg(test)]
mod tests {
    use super::super::open;
    use super::*;
    use serde_json::json;

    fn proposal(entry: &str, outcome: &str, url: &str) -> Proposal {
        let proposal = Proposal::new(url.to_owned(), String::new(), vec![open(url)]);
        Proposal { entry_point: entry.into(), outcome: outcome.into(), ..proposal }
    }

    #[test]
    fn the_same_entry_and_outcome_are_one_flow_with_both_explorers_credited() {
        let expansions = [
            vec![proposal("quick", "made", "/a"), proposal("again", "made", "/literal")],
            vec![proposal("quick", "found", "/b")],
            vec![proposal("quick", "made", "/c"), proposal("menu", "made", "/d")],
        ];
        let (flows, over) = distill(&proposal("", "", "/literal"), &expansions, 10);
        let credits: Vec<_> = flows.iter().map(|flow| json!([flow.proposal.name, flow.source_explorers])).collect();
        assert_eq!(json!(credits), json!([["/literal", ["literal"]], ["/a", [1, 3]], ["/b", [2]], ["/d", [3]]]));
        assert!(over.is_empty());
    }

    #[test]
    fn the_limit_never_cuts_a_flow_that_looked_wrong() {
        let wrong = |url| proposal(url, "", url).suspecting("lost".into());
        let expansions = [vec![proposal("a", "", "/a"), wrong("/b"), wrong("/c")]];
        let (flows, over) = distill(&proposal("", "", "/"), &expansions, 2);
        assert_eq!(
            (flows.iter().map(|flow| &*flow.proposal.name).collect::<Vec<_>>(), over),
            (vec!["/", "/b", "/c"], vec!["/a".to_owned()])
        );
    }
}
