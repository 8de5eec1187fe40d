//! Tells the requests of a flow apart: writes, polls, telemetry and refusals.

use std::collections::BTreeSet;

use crate::checks::effect;
use crate::prelude::*;

/// The writes that inputs have sent to the app, by request or over a socket.
pub(super) fn input_writes<'a>(activity: &'a Activity, rules: &RuleContext) -> Vec<&'a Request> {
    activity
        .requests
        .iter()
        .filter(|request| is_input_write(request, activity, rules) && !is_telemetry(request))
        .collect()
}

/// Those of them that the app has refused, unless the flow means that or the page has sent them again with success.
pub(crate) fn refused_writes<'a>(activity: &'a Activity, rules: &RuleContext) -> Vec<&'a Request> {
    let writes = input_writes(activity, rules);
    let is_refused = |write: &Request| matches!(write.status, Some(400..500)) || write.is_refused_in_body;
    // After a new token, or as the creation of what could not be updated.
    let makes_good = |write: &Request, later: &Request| {
        let [first, second] = [write, later].map(Request::endpoint);
        let is_parent = |outer: &str, inner: &str| inner.rsplit_once('/').is_some_and(|(parent, _)| parent == outer);
        let is_accepted = later.status.is_some_and(|status| status < 400) && !later.is_refused_in_body;
        is_accepted
            && later.step == write.step
            && Some(later.began) > write.answered
            && (first == second || is_parent(first, second) || is_parent(second, first))
    };
    let is_meant = |write: &Request| {
        is_declared(write, rules) && !write.is_refused_in_body
            || rules.lifts(Rule::WriteRefused, write.step)
            || write.mock.is_some()
    };
    let counts = |write: &&Request| !is_meant(write) && !writes.iter().any(|later| makes_good(write, later));
    writes.iter().copied().filter(|write| is_refused(write)).filter(counts).collect()
}

/// Whether a request only tells of the user's doings. A host's own analytics are often missing on a dev server.
pub(super) fn is_telemetry(request: &Request) -> bool {
    const SEGMENTS: [&str; 9] =
        ["analytics", "telemetry", "beacon", "collect", "ingest", "vitals", "_vercel", "cdn-cgi", "monitoring"];
    let path: Vec<_> = request.endpoint().split('/').skip(3).collect();
    // `/analytics/reports` is a feature, and `/analytics` a sink.
    path.iter()
        .enumerate()
        .any(|(at, segment)| SEGMENTS.contains(segment) && (at + 1 == path.len() || segment.contains(['_', '-'])))
}

/// The first write of the app that an input sent, and that was still open when the clock stood at `at`.
pub(super) fn write_answered_after<'a>(activity: &'a Activity, rules: &RuleContext, at: u64) -> Option<&'a Request> {
    activity.requests.iter().find(|request| request.answered > Some(at) && is_input_write(request, activity, rules))
}

/// The 4xx statuses with which the app turned down what the flow asked of it. A rate limit counts for any request.
pub fn refusals(activity: &Activity, rules: &RuleContext) -> BTreeSet<u16> {
    let counts = |request: &&Request| match (request.status, request.resource) {
        (Some(429), _) => true,
        // Many a page asks who is signed in whenever it loads.
        (Some(401), Resource::Data) if request.trigger == Trigger::Load => false,
        (Some(400..500), Resource::Page | Resource::Frame | Resource::Data) => !is_poll(request, activity),
        _ => false,
    };
    let own = activity
        .requests
        .iter()
        .filter(|request| request.mock.is_none() && activity.is_own(&rules.origins, &request.url));
    own.filter(counts).filter_map(|request| request.status).collect()
}

/// Whether the flow has sent anything that may have changed data.
pub fn has_written(activity: &Activity) -> bool {
    activity.dropped_errors > 0
        || activity.requests.iter().any(|request| request.is_write() && request.trigger == Trigger::Input)
}

/// The first write that a server has accepted, or may have. To run the flow again would send it twice.
///
/// Only a 4xx, or a connection that was never made, shows that nothing was written. What an input sends to another
/// party counts, since that may be the app's database or its payment provider.
pub fn accepted_write(activity: &Activity, rules: &RuleContext) -> Option<String> {
    let may_be_accepted = |request: &&Request| {
        let is_unsent =
            failed_with(request, &["ERR_CONNECTION_REFUSED", "ERR_NAME_NOT_RESOLVED", "ERR_BLOCKED_BY_CLIENT"]);
        let is_of_flow = request.trigger == Trigger::Input
            || activity.is_own(&rules.origins, &request.url) && !is_poll(request, activity);
        request.is_write()
            && request.mock.is_none()
            && is_of_flow
            && !is_unsent
            && !matches!(request.status, Some(400..500))
    };
    let named =
        |request: &Request| format!("{} {}", request.method, address::short(request.endpoint(), &rules.base_url));
    let unrecorded = || (activity.dropped > 0).then(|| "more requests than are recorded".to_owned());
    activity.requests.iter().find(may_be_accepted).map(named).or_else(unrecorded)
}

pub(super) fn is_declared(request: &Request, rules: &RuleContext) -> bool {
    rules.effects.iter().any(|declared| effect::describes(declared, request, &rules.base_url))
}

pub(super) fn is_input_write(request: &Request, activity: &Activity, rules: &RuleContext) -> bool {
    let is_data = matches!(request.resource, Resource::Data | Resource::Page | Resource::Frame | Resource::Stream);
    is_data
        && request.is_write()
        && request.trigger == Trigger::Input
        && activity.is_own(&rules.origins, &request.url)
        && !is_poll(request, activity)
}

pub(super) fn is_poll(request: &Request, activity: &Activity) -> bool {
    let is_twin =
        |other: &&Request| other.background && other.method == request.method && other.endpoint() == request.endpoint();
    let twins = || activity.requests.iter().filter(is_twin);
    match (request.trigger, request.background) {
        // A write at the end of a countdown comes from a timer, but only once.
        (Trigger::Input, true) if request.is_write() => twins().nth(1).is_some(),
        (_, true) => true,
        // A poll's first round is made by the page's load.
        (Trigger::Load, false) => request.resource == Resource::Data && twins().next().is_some(),
        (Trigger::Input, false) => false,
    }
}

pub(super) fn failed_with(request: &Request, errors: &[&str]) -> bool {
    request.failure.as_ref().is_some_and(|why| errors.iter().any(|error| why.contains(error)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{background, on_load, rules, sent, to};

    #[test]
    fn a_write_counts_unless_it_was_refused_or_never_sent() {
        let wrote = |request: Request| {
            accepted_write(&Activity { requests: vec![request], ..Activity::default() }, &rules()).is_some()
        };
        let failed = |failure: &str| Request { status: None, failure: Some(failure.into()), ..sent("POST", 0) };
        let elsewhere = || Request { url: "https://db.example.test/rows".into(), ..sent("POST", 201) };
        let accepted =
            [sent("PUT", 200), sent("POST", 500), failed("net::ERR_ABORTED"), on_load(sent("POST", 200)), elsewhere()];
        assert_eq!(accepted.map(wrote), [true; 5]);
        let harmless =
            [sent("GET", 200), sent("POST", 422), failed("net::ERR_CONNECTION_REFUSED"), on_load(elsewhere())];
        assert_eq!(harmless.map(wrote), [false; 4]);
    }

    #[test]
    fn a_write_is_open_until_its_answer() {
        let is_open = |request, at| {
            write_answered_after(&Activity { requests: vec![request], ..Activity::default() }, &rules(), at).is_some()
        };
        assert!(is_open(sent("POST", 200), 19) && !is_open(sent("POST", 200), 20) && !is_open(sent("GET", 200), 19));
    }

    #[test]
    fn only_the_apps_answer_to_what_was_asked_is_a_refusal() {
        let refused =
            |request| Vec::from_iter(refusals(&Activity { requests: vec![request], ..Activity::default() }, &rules()));
        for request in [sent("POST", 401), sent("GET", 400), on_load(sent("GET", 403)), background(sent("GET", 429))] {
            assert_eq!(refused(request.clone()), Vec::from_iter(request.status), "{request:?}");
        }
        for request in [
            sent("POST", 500),
            to("http://ads.test/a", sent("POST", 429)),
            on_load(sent("GET", 401)),
            background(sent("GET", 403)),
            Request { resource: Resource::Code, ..sent("GET", 403) },
        ] {
            assert_eq!(refused(request.clone()), [0; 0], "{request:?}");
        }
    }
}
