//! The rule `request-pending`: a write or a page of the app that is never answered.

use super::Ruling;
use crate::prelude::*;

pub(super) fn check(request: &Request, activity: &Activity, rules: &RuleContext) -> Option<Ruling> {
    // Many a message on a socket is not meant to be answered.
    let is_awaited = || {
        requests::is_input_write(request, activity, rules) && request.resource != Resource::Stream
            || request.resource == Resource::Page && activity.is_own(&rules.origins, &request.url)
    };
    (request.answered.is_none() && is_awaited())
        .then_some(Ruling::Broken(Rule::RequestPending, "a write was never answered"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{broken, rules, sent, unanswered};

    #[test]
    fn an_unanswered_write_is_a_finding() {
        assert_eq!(broken(&[unanswered(sent("PUT", 0))], &rules()), [Rule::RequestPending]);
    }
}
