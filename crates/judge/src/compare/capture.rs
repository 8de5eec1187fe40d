//! Classifies before and after evidence.

use uiproof_core::flow::Flow;
use uiproof_core::result::Exit;
use uiproof_core::result::capture::Classification;
use uiproof_core::result::rule::Rule;

/// What a flow's actions are known to have done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The picture, the DOM, the console or the address differs, or a text or a dialog showed meanwhile.
    Seen,
    /// Nothing differs.
    None,
}

/// The classification of a capture whose flow ended on `rule`, or passed.
pub fn classify(flow: &Flow, rule: Option<Rule>, change: Change) -> Classification {
    let acts = flow.steps.iter().any(|step| step.action.is_input());
    // These prove something that need not show on the page.
    let proves_unseen =
        !flow.effects.is_empty() || flow.steps.iter().any(|step| step.action.properties().proves_unseen);
    match rule {
        None if change == Change::None && acts && !proves_unseen => Classification::Mismatch,
        None => Classification::Pass,
        Some(Rule::CheckFailed | Rule::EffectNotWitnessed) if change == Change::None && acts => {
            Classification::Mismatch
        }
        Some(rule) if rule.exit() == Exit::Finding => Classification::Fail,
        Some(_) => Classification::Blocked,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::flow;
    use Classification::{Blocked, Fail, Mismatch, Pass};

    #[test]
    fn checks_that_held_all_along_reproduce_nothing() {
        let clicking = flow("steps: [{action: click, target: Save}, {action: assert_text, expected: Saved}]");
        let both = |rule| [Change::Seen, Change::None].map(|change| classify(&clicking, rule, change));
        assert_eq!(both(None), [Pass, Mismatch]);
        assert_eq!(both(Some(Rule::CheckFailed)), [Fail, Mismatch]);
        assert_eq!(both(Some(Rule::RequestFailed)), [Fail, Fail]);
        assert_eq!([both(Some(Rule::BrowserFailed)), both(Some(Rule::NeedsJudge))], [[Blocked; 2]; 2]);
    }

    #[test]
    fn a_witnessed_request_needs_no_visible_change() {
        let silent = flow(
            "steps: [{action: click, target: Save}]\nexpected_user_effects: [{kind: network_request, url: /save}]",
        );
        assert_eq!(classify(&silent, None, Change::None), Pass);
    }
}
