//! The rule `request-failed`: a 5xx or a network failure of the app, or a script that it refuses.

use super::Ruling;
use crate::prelude::*;

/// Leaves only the app's own 4xx answers to later rules.
pub(super) fn check(request: &Request, activity: &Activity, rules: &RuleContext) -> Option<Ruling> {
    let is_cut =
        request.failure.is_some() && !requests::failed_with(request, &["ERR_ABORTED", "ERR_HTTP_RESPONSE_CODE"]);
    let is_refused = matches!(request.status, Some(400..500));
    let is_broken = !is_refused && (is_cut || request.status >= Some(500));
    if request.answered.is_none() || !is_refused && !is_broken || requests::is_declared(request, rules) {
        return None;
    }
    let name = request.endpoint().rsplit('/').next().unwrap_or_default();
    let broken = |message| Ruling::Broken(Rule::RequestFailed, message);
    Some(match request.resource {
        _ if !activity.is_own(&rules.origins, &request.url) => Ruling::Note("third party"),
        _ if name.starts_with("favicon") || name.starts_with("apple-touch-icon") => Ruling::Favicon,
        _ if requests::is_poll(request, activity) => Ruling::Note("background"),
        Resource::Stream if !is_refused_stream(request) => Ruling::Note("background"),
        _ if is_refused && requests::is_telemetry(request) => Ruling::Note("analytics"),
        Resource::Code => broken("a script or a style sheet did not load"),
        Resource::Page if is_broken => broken(PAGE_FAILED),
        resource if is_broken || resource == Resource::Stream => broken("a request failed"),
        _ => return None,
    })
}

pub(super) const PAGE_FAILED: &str = "the page did not load";

/// Whether an input has opened a stream or a socket that never began. One that breaks off later is reconnected.
fn is_refused_stream(request: &Request) -> bool {
    // Socket.IO goes on polling if it cannot upgrade.
    let is_upgrade = request.url.contains("transport=websocket&sid=");
    request.trigger == Trigger::Input && request.status.is_none_or(|status| status >= 400) && !is_upgrade
}

fn counts(request: &Request, activity: &Activity, rules: &RuleContext) -> bool {
    request.mock.is_none()
        && matches!(check(request, activity, rules), Some(Ruling::Broken(rule, _)) if !rules.lifts(rule, request.step))
}

/// Whether `request` breaks the rule, and no later round can show it to be a poll's.
pub(super) fn is_final(request: &Request, activity: &Activity, rules: &RuleContext) -> bool {
    let may_be_first_round = request.resource == Resource::Data && request.trigger == Trigger::Load;
    !request.background && !may_be_first_round && !rules.is_excused(request.began) && counts(request, activity, rules)
}

/// Whether a request of the page's load has failed, which a later round may yet show to be a poll's first.
pub fn may_be_poll(activity: &Activity, rules: &RuleContext) -> bool {
    let is_of_load = |request: &&Request| request.resource == Resource::Data && request.trigger == Trigger::Load;
    activity.requests.iter().filter(is_of_load).any(|request| counts(request, activity, rules))
}

/// The finding on a page that was asked for after the clock stood at `since`, and came with a 5xx.
pub fn of_server_error(activity: &Activity, rules: &RuleContext, since: u64) -> Option<Finding> {
    let page = activity.latest_page(since).filter(|page| page.status >= Some(500) && counts(page, activity, rules))?;
    Some(Finding::new(Rule::RequestFailed, PAGE_FAILED).actual(rules.describe(page)).in_step(page.step))
}

/// The finding on a page that the browser could not get at all.
pub fn of_unopened(url: &str, error: &str) -> Finding {
    Finding::new(Rule::RequestFailed, PAGE_FAILED).actual(format!("GET {url} failed with {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{background, broken, on_load, rules, sent, to, unanswered};
    use uiproof_core::flow::{Allowances, EffectKind, StatusPattern};

    #[test]
    fn only_the_apps_own_caused_failures_count() {
        let failed = |failure: &str| Request { status: None, failure: Some(failure.into()), ..sent("GET", 0) };
        let failing = [
            vec![sent("POST", 500)],
            vec![failed("net::ERR_CONNECTION_RESET")],
            vec![on_load(sent("GET", 503))],
            vec![background(sent("POST", 500))],
            vec![sent("GET", 500), background(sent("GET", 500))],
        ];
        for requests in failing {
            assert_eq!(broken(&requests, &rules()), [Rule::RequestFailed], "{requests:?}");
        }
        let harmless = [
            vec![sent("POST", 422), to("http://a.test/favicon.ico", sent("GET", 500)), failed("net::ERR_ABORTED")],
            vec![to("http://a.test.example/a", sent("POST", 500))],
            vec![
                on_load(to("http://a.test/a?n=1", sent("GET", 500))),
                background(to("http://a.test/a?n=2", sent("GET", 500))),
            ],
            vec![background(sent("POST", 500)); 2],
            vec![unanswered(sent("GET", 0))],
        ];
        for requests in harmless {
            assert_eq!(broken(&requests, &rules()), [], "{requests:?}");
        }
    }

    #[test]
    fn a_failure_is_lifted_for_its_own_step_or_by_an_effect() {
        let (failed, lifted) =
            ([sent("POST", 500)], Allowances { rules: vec![Rule::RequestFailed], ..Allowances::default() });
        assert_eq!(broken(&failed, &RuleContext { allow_by_step: vec![lifted.clone()], ..rules() }), []);
        assert_eq!(
            broken(&failed, &RuleContext { allow_by_step: vec![Allowances::default(), lifted], ..rules() }),
            [Rule::RequestFailed]
        );
        let declared = |status| vec![EffectKind::Request { method: None, url: "/a".into(), status }];
        assert_eq!(broken(&failed, &RuleContext { effects: declared(StatusPattern::parse("5xx")), ..rules() }), []);
        assert_eq!(broken(&failed, &RuleContext { effects: declared(None), ..rules() }), [Rule::RequestFailed]);
    }

    #[test]
    fn only_a_5xx_of_the_page_just_opened_stops_the_flow_at_once() {
        let stops = |resource, status, since| {
            let activity =
                Activity { requests: vec![Request { resource, ..sent("GET", status) }], ..Activity::default() };
            of_server_error(&activity, &rules(), since).is_some()
        };
        assert!(stops(Resource::Page, 502, 0));
        assert!(!stops(Resource::Page, 502, 10) && !stops(Resource::Page, 404, 0) && !stops(Resource::Data, 502, 0));
    }
}
