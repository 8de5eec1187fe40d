//! The rules `frozen-page`, `timeout` and `app-exited`: a step got no answer, although the browser is alive.

use std::time::Duration;

use uiproof_core::text::duration::display;

use crate::{Finding, Rule};

/// What the tab was found to be doing afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TabState {
    /// It is gone.
    Closed,
    /// It runs no script.
    Frozen,
    /// It answers now, but left its page under each of the step's tries.
    Navigating,
    /// It answers now, but one call had no answer in time.
    Slow,
    /// It has yet to get its page.
    Loading,
}

/// The finding on such a step. `spent_limit` is the flow's limit if that has passed.
pub fn explain(tab: TabState, spent_limit: Option<Duration>) -> Finding {
    match (tab, spent_limit) {
        (TabState::Closed, _) => Finding::new(Rule::ActionFailed, "the page closed its own tab"),
        (TabState::Frozen, _) => Finding::new(Rule::FrozenPage, "the page is frozen")
            .actual("it runs no script any more, while the browser still answers"),
        (TabState::Navigating, _) => Finding::new(Rule::ActionFailed, "the page keeps navigating"),
        (_, Some(limit)) => out_of_time(limit),
        (TabState::Slow, None) => Finding::new(Rule::Timeout, "the page took too long to answer"),
        (TabState::Loading, None) => Finding::new(Rule::Timeout, "the page did not load within the step's timeout"),
    }
}

/// The finding on a flow that has passed its `limit`, or is about to.
pub fn out_of_time(limit: Duration) -> Finding {
    Finding::new(Rule::Timeout, format!("the flow did not finish within {}", display(limit)))
}

/// The finding on a desktop app that has ended in the way that `exit` tells.
pub fn app_exited(exit: String) -> Finding {
    Finding::new(Rule::AppExited, "the app has exited").actual(exit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flows_limit_is_blamed_only_if_the_page_is_sound() {
        let spent = Some(Duration::from_secs(2));
        let rules = [TabState::Closed, TabState::Frozen, TabState::Navigating, TabState::Slow]
            .map(|tab| explain(tab, spent).rule);
        assert_eq!(rules, [Rule::ActionFailed, Rule::FrozenPage, Rule::ActionFailed, Rule::Timeout]);
        assert_eq!(explain(TabState::Loading, spent).message, "the flow did not finish within 2s");
        assert!(explain(TabState::Loading, None).message.contains("step's timeout"));
    }
}
