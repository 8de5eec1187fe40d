//! What the rules need to know of a flow.

use uiproof_core::flow::{Allowances, EffectKind};

use super::write_refused::Sighting;
use crate::prelude::*;

/// What the rules need to know of the flow.
#[derive(Debug, Clone, Default)]
pub struct RuleContext {
    /// The address of the app.
    pub base_url: String,
    /// The origins that are the app's own.
    pub origins: Vec<String>,
    /// What is allowed throughout.
    pub allow: Allowances,
    /// What is allowed for each step in addition, the first step's first.
    pub allow_by_step: Vec<Allowances>,
    /// The declared effects. A request that one of them describes is meant, even if it fails.
    pub effects: Vec<EffectKind>,
    /// The `Activity::clock` at which each positive check of a page's content held.
    pub confirmations: Vec<u64>,
    /// What those checks have found that was new.
    pub sightings: Vec<Sighting>,
    /// Stretches of that clock in which nothing counts, such as a visit with a session that had expired.
    pub excused: Vec<std::ops::Range<u64>>,
}

impl RuleContext {
    /// Whether `rule` is lifted for what happens in `step`.
    pub fn lifts(&self, rule: Rule, step: usize) -> bool {
        self.allow.lifts(rule) || self.of_step(step).is_some_and(|allow| allow.lifts(rule))
    }

    fn of_step(&self, step: usize) -> Option<&Allowances> {
        // Step 0 is what happens before the first step, and has its allowances.
        self.allow_by_step.get(step.saturating_sub(1))
    }

    pub(crate) fn is_excused(&self, at: u64) -> bool {
        self.excused.iter().any(|stretch| stretch.contains(&at))
    }

    pub(super) fn accepts_error(&self, text: &str, step: usize) -> bool {
        self.allow.accepts_error(text) || self.of_step(step).is_some_and(|allow| allow.accepts_error(text))
    }

    /// `POST /api/orders returned 500`.
    pub fn describe(&self, request: &Request) -> String {
        let outcome = match (request.status, &request.failure) {
            (Some(status), _) if request.is_refused_in_body => format!("returned {status} with an error in its body"),
            (None, _) if request.is_refused_in_body => "was answered with an error".to_owned(),
            (Some(status), failure) if status >= 400 || failure.is_none() => format!("returned {status}"),
            (_, Some(failure)) => format!("failed with {failure}"),
            _ => "has no answer".to_owned(),
        };
        let mocked = if request.mock.is_some() { " (mocked)" } else { "" };
        format!("{} {} {outcome}{mocked}", request.method, address::short(&request.url, &self.base_url))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{rules, sent};

    #[test]
    fn a_request_is_described_by_its_status_unless_it_broke_off_after_a_good_one() {
        let cut = |status| Request { failure: Some("ERR_FAILED".into()), ..sent("POST", status) };
        assert_eq!(
            [sent("POST", 200), cut(429), cut(200)].map(|request| rules().describe(&request)),
            ["POST /a returned 200", "POST /a returned 429", "POST /a failed with ERR_FAILED"]
        );
    }
}
