//! The rule `error-page`: a 4xx page on which no check holds. Any other 4xx is a note.

use super::{Ruling, request_failed};
use crate::prelude::*;

pub(super) fn check(request: &Request, activity: &Activity, rules: &RuleContext) -> Option<Ruling> {
    request.answered.filter(|_| matches!(request.status, Some(400..500)) && !requests::is_declared(request, rules))?;
    let is_broken = request.resource == Resource::Page && !is_confirmed(request, activity, rules);
    Some(if is_broken { Ruling::Broken(Rule::ErrorPage, request_failed::PAGE_FAILED) } else { Ruling::Note("4xx") })
}

/// Whether a check held on this page. A form that comes back refused may be sent again before anything is checked.
fn is_confirmed(page: &Request, activity: &Activity, rules: &RuleContext) -> bool {
    let is_next = |other: &&Request| other.resource == Resource::Page && other.began > page.began && !page.is_write();
    let left = activity.requests.iter().find(is_next).and_then(|next| next.answered).unwrap_or(u64::MAX);
    rules.confirmations.iter().any(|at| Some(*at) >= page.answered && *at < left)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{broken, rules, sent};

    #[test]
    fn a_4xx_page_needs_a_check_that_holds_on_it() {
        let page = |status, began| Request {
            resource: Resource::Page,
            began,
            answered: Some(began + 1),
            ..sent("GET", status)
        };
        let with_check_at =
            |at| broken(&[page(404, 10), page(200, 20)], &RuleContext { confirmations: vec![at], ..rules() });
        assert_eq!(
            [with_check_at(5), with_check_at(15), with_check_at(25)],
            [vec![Rule::ErrorPage], vec![], vec![Rule::ErrorPage]]
        );
    }
}
