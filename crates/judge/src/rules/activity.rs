//! The rules on exceptions, console errors and requests.

use std::collections::BTreeSet;

use uiproof_core::flow::{Allowances, EffectKind};
use uiproof_core::observation::{Activity, LogEntry, LogKind, Request, Resource, Trigger};
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;

use crate::checks::{address, effect};
use crate::rules::write_refused::Sighting;

const MAX_NOTES: usize = 12;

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
    /// The [`Activity::clock`] at which each positive check of a page's content held.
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

    fn accepts_error(&self, text: &str, step: usize) -> bool {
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
        format!("{} {} {outcome}", request.method, address::short(&request.url, &self.base_url))
    }
}

/// What the page's errors and requests amount to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Review {
    /// The rules that do not hold, the gravest first. Each has its step.
    pub findings: Vec<Finding>,
    /// What went wrong without deciding anything, each with its step.
    pub notes: Vec<(usize, String)>,
}

/// Judges all that has happened. Call it once the page has settled: a write that is still unanswered is a finding.
pub fn review(activity: &Activity, rules: &RuleContext) -> Review {
    let judge = Judge::new(activity, rules);
    let mut review = Review::default();
    let mut note = |step: usize, text: String| {
        if review.notes.len() < MAX_NOTES && review.notes.iter().all(|(_, earlier)| *earlier != text) {
            review.notes.push((step, text));
        }
    };
    let (mut of_pages, mut of_requests, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    let counts = |at: u64| !rules.excused.iter().any(|stretch| stretch.contains(&at));
    for request in activity.requests.iter().filter(|request| counts(request.began)) {
        match judge.request(request) {
            Verdict::Fine => {}
            Verdict::Note(why) => note(request.step, format!("{} ({why})", rules.describe(request))),
            Verdict::Broken(rule) if rules.lifts(rule, request.step) => {
                note(request.step, format!("{} (allowed)", rules.describe(request)))
            }
            Verdict::Broken(rule) => {
                let (list, message) = match (rule, request.resource) {
                    (Rule::RequestPending, _) => (&mut of_requests, "a write was never answered"),
                    (_, Resource::Page) => (&mut of_pages, "the page did not load"),
                    (_, Resource::Code) => (&mut of_requests, "a script or a style sheet did not load"),
                    _ => (&mut of_requests, "a request failed"),
                };
                list.push(Finding::new(rule, message).actual(rules.describe(request)).in_step(request.step));
            }
        }
    }
    for entry in activity.log.iter().filter(|entry| counts(entry.at)) {
        let rule = match entry.kind {
            LogKind::Exception => Rule::UncaughtError,
            LogKind::Error => Rule::ConsoleError,
            _ => continue,
        };
        let place = entry
            .stack
            .first()
            .map(|place| format!(" at {}", address::short(place, &rules.base_url)))
            .unwrap_or_default();
        let text = format!("{}{place}", entry.text);
        if rules.lifts(rule, entry.step) || rules.accepts_error(&entry.text, entry.step) {
            note(entry.step, format!("{text} (allowed)"));
        } else if judge.is_third_party(entry) {
            note(entry.step, format!("{text} (third party)"));
        } else {
            errors.push((rule, text, entry.step));
        }
    }
    let message = format!("browser errors: {}", errors.len());
    let errors = errors
        .into_iter()
        .take(MAX_NOTES)
        .map(|(rule, text, step)| Finding::new(rule, &message).actual(text).in_step(step));
    review.findings = of_pages.into_iter().chain(of_requests.into_iter().take(MAX_NOTES)).chain(errors).collect();
    if activity.dropped_errors > 0 {
        let actual = format!("{} errors or requests were over the limit, and went unread", activity.dropped_errors);
        review.findings.push(Finding::new(Rule::Uncertain, "the page may have had errors").actual(actual));
    }
    review
}

/// The writes that inputs have sent to the app, by request or over a socket.
pub fn input_writes<'a>(activity: &'a Activity, rules: &RuleContext) -> Vec<&'a Request> {
    let judge = Judge::new(activity, rules);
    activity.requests.iter().filter(|request| judge.is_input_write(request) && !is_telemetry(request)).collect()
}

/// Those of them that the app has refused, unless the flow means that or the page has sent them again with success.
pub fn refused_writes<'a>(activity: &'a Activity, rules: &RuleContext) -> Vec<&'a Request> {
    let (judge, writes) = (Judge::new(activity, rules), input_writes(activity, rules));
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
        judge.is_declared(write) && !write.is_refused_in_body || rules.lifts(Rule::WriteRefused, write.step)
    };
    let counts = |write: &&Request| !is_meant(write) && !writes.iter().any(|later| makes_good(write, later));
    writes.iter().copied().filter(|write| is_refused(write)).filter(counts).collect()
}

/// Whether a request only tells of the user's doings. A host's own analytics are often missing on a dev server.
fn is_telemetry(request: &Request) -> bool {
    const SEGMENTS: [&str; 9] =
        ["analytics", "telemetry", "beacon", "collect", "ingest", "vitals", "_vercel", "cdn-cgi", "monitoring"];
    let path: Vec<_> = request.endpoint().split('/').skip(3).collect();
    // `/analytics/reports` is a feature, and `/analytics` a sink.
    path.iter()
        .enumerate()
        .any(|(at, segment)| SEGMENTS.contains(segment) && (at + 1 == path.len() || segment.contains(['_', '-'])))
}

/// The first write of the app that an input sent, and that was still open when the clock stood at `at`.
pub fn write_answered_after<'a>(activity: &'a Activity, rules: &RuleContext, at: u64) -> Option<&'a Request> {
    let judge = Judge::new(activity, rules);
    activity.requests.iter().find(|request| request.answered > Some(at) && judge.is_input_write(request))
}

/// The 4xx statuses with which the app turned down what the flow asked of it. A rate limit counts for any request.
pub fn refusals(activity: &Activity, rules: &RuleContext) -> BTreeSet<u16> {
    let judge = Judge::new(activity, rules);
    let counts = |request: &&Request| match (request.status, request.resource) {
        (Some(429), _) => true,
        // Many a page asks who is signed in whenever it loads.
        (Some(401), Resource::Data) if request.trigger == Trigger::Load => false,
        (Some(400..500), Resource::Page | Resource::Frame | Resource::Data) => !judge.is_poll(request),
        _ => false,
    };
    let own = activity.requests.iter().filter(|request| judge.is_own(&request.url));
    own.filter(counts).filter_map(|request| request.status).collect()
}

/// Whether a request of the page's load has failed, which a later round may yet show to be a poll's first.
pub fn may_be_poll(activity: &Activity, rules: &RuleContext) -> bool {
    let judge = Judge::new(activity, rules);
    let is_of_load = |request: &&Request| request.resource == Resource::Data && request.trigger == Trigger::Load;
    activity
        .requests
        .iter()
        .filter(is_of_load)
        .any(|request| matches!(judge.request(request), Verdict::Broken(rule) if !rules.lifts(rule, request.step)))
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
    let judge = Judge::new(activity, rules);
    let may_be_accepted = |request: &&Request| {
        let unsent = ["ERR_CONNECTION_REFUSED", "ERR_NAME_NOT_RESOLVED", "ERR_BLOCKED_BY_CLIENT"];
        let is_unsent = request.failure.as_ref().is_some_and(|why| unsent.iter().any(|kind| why.contains(kind)));
        let is_of_flow = request.trigger == Trigger::Input || judge.is_own(&request.url) && !judge.is_poll(request);
        request.is_write() && is_of_flow && !is_unsent && !matches!(request.status, Some(400..500))
    };
    let named =
        |request: &Request| format!("{} {}", request.method, address::short(request.endpoint(), &rules.base_url));
    let unrecorded = || (activity.dropped > 0).then(|| "more requests than are recorded".to_owned());
    activity.requests.iter().find(may_be_accepted).map(named).or_else(unrecorded)
}

/// Whether an input has opened a stream or a socket that never began. One that breaks off later is reconnected.
fn is_refused_stream(request: &Request) -> bool {
    // Socket.IO goes on polling if it cannot upgrade.
    let is_upgrade = request.url.contains("transport=websocket&sid=");
    request.trigger == Trigger::Input && request.status.is_none_or(|status| status >= 400) && !is_upgrade
}

enum Verdict {
    Fine,
    Note(&'static str),
    Broken(Rule),
}

struct Judge<'a> {
    activity: &'a Activity,
    rules: &'a RuleContext,
}

impl<'a> Judge<'a> {
    fn new(activity: &'a Activity, rules: &'a RuleContext) -> Self {
        Self { activity, rules }
    }

    fn is_own(&self, url: &str) -> bool {
        self.activity.is_own(&self.rules.origins, url)
    }

    /// An error is another party's only if every script on its stack is. One without a stack is the app's.
    fn is_third_party(&self, entry: &LogEntry) -> bool {
        !entry.stack.is_empty() && entry.stack.iter().all(|place| place.starts_with("http") && !self.is_own(place))
    }

    fn is_declared(&self, request: &Request) -> bool {
        self.rules.effects.iter().any(|declared| effect::describes(declared, request, &self.rules.base_url))
    }

    fn is_input_write(&self, request: &Request) -> bool {
        let is_data = matches!(request.resource, Resource::Data | Resource::Page | Resource::Frame | Resource::Stream);
        is_data
            && request.is_write()
            && request.trigger == Trigger::Input
            && self.is_own(&request.url)
            && !self.is_poll(request)
    }

    fn is_poll(&self, request: &Request) -> bool {
        let is_twin = |other: &&Request| {
            other.background && other.method == request.method && other.endpoint() == request.endpoint()
        };
        let twins = || self.activity.requests.iter().filter(is_twin);
        match (request.trigger, request.background) {
            // A write at the end of a countdown comes from a timer, but only once.
            (Trigger::Input, true) if request.is_write() => twins().nth(1).is_some(),
            (_, true) => true,
            // A poll's first round is made by the page's load.
            (Trigger::Load, false) => request.resource == Resource::Data && twins().next().is_some(),
            (Trigger::Input, false) => false,
        }
    }

    fn request(&self, request: &Request) -> Verdict {
        let failure = request
            .failure
            .as_deref()
            .filter(|failure| !["ERR_ABORTED", "ERR_HTTP_RESPONSE_CODE"].iter().any(|kind| failure.contains(kind)));
        let is_refused = matches!(request.status, Some(400..500));
        let is_broken = !is_refused && (failure.is_some() || request.status >= Some(500));
        if request.answered.is_none() {
            // Many a message on a socket is not meant to be answered.
            let is_awaited = self.is_input_write(request) && request.resource != Resource::Stream
                || request.resource == Resource::Page && self.is_own(&request.url);
            return if is_awaited { Verdict::Broken(Rule::RequestPending) } else { Verdict::Fine };
        }
        if !is_refused && !is_broken || self.is_declared(request) {
            Verdict::Fine
        } else if !self.is_own(&request.url) {
            Verdict::Note("third party")
        } else if request
            .endpoint()
            .rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with("favicon") || name.starts_with("apple-touch-icon"))
        {
            Verdict::Note("favicon")
        } else if self.is_poll(request) || request.resource == Resource::Stream && !is_refused_stream(request) {
            Verdict::Note("background")
        } else if is_refused && is_telemetry(request) {
            Verdict::Note("analytics")
        } else if is_broken || matches!(request.resource, Resource::Code | Resource::Stream) {
            Verdict::Broken(Rule::RequestFailed)
        } else if request.resource == Resource::Page && !self.is_confirmed(request) {
            Verdict::Broken(Rule::ErrorPage)
        } else {
            Verdict::Note("4xx")
        }
    }

    /// Whether a check held on this page. A form that comes back refused may be sent again before anything is checked.
    fn is_confirmed(&self, page: &Request) -> bool {
        let is_next =
            |other: &&Request| other.resource == Resource::Page && other.began > page.began && !page.is_write();
        let left = self.activity.requests.iter().find(is_next).and_then(|next| next.answered).unwrap_or(u64::MAX);
        self.rules.confirmations.iter().any(|at| Some(*at) >= page.answered && *at < left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{background, on_load, rules, sent, to, unanswered};
    use uiproof_core::flow::StatusPattern;

    fn broken(requests: &[Request], rules: &RuleContext) -> Vec<Rule> {
        let activity = Activity { requests: requests.to_vec(), ..Activity::default() };
        review(&activity, rules).findings.iter().map(|finding| finding.rule).collect()
    }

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
    fn an_unanswered_write_is_a_finding() {
        assert_eq!(broken(&[unanswered(sent("PUT", 0))], &rules()), [Rule::RequestPending]);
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

    #[test]
    fn an_error_is_a_third_partys_only_if_its_whole_stack_is() {
        let fails = |kind, stack: &[&str], dropped_errors| {
            let entry = LogEntry {
                step: 1,
                kind,
                text: "boom".into(),
                stack: stack.iter().map(ToString::to_string).collect(),
                at: 1,
            };
            review(&Activity { log: vec![entry], dropped_errors, ..Activity::default() }, &rules())
                .findings
                .first()
                .map(|finding| finding.rule)
        };
        assert_eq!(fails(LogKind::Exception, &["http://cdn.test/a.js:1:1"], 0), None);
        assert_eq!(
            fails(LogKind::Exception, &["http://cdn.test/a.js:1:1", "http://a.test/b.js:1:1"], 0),
            Some(Rule::UncaughtError)
        );
        assert_eq!(fails(LogKind::Error, &["webpack-internal:///./a.js:1:1"], 0), Some(Rule::ConsoleError));
        assert_eq!(fails(LogKind::Exception, &[], 0), Some(Rule::UncaughtError));
        assert_eq!(fails(LogKind::Browser, &[], 0), None);
        assert_eq!(fails(LogKind::Warn, &[], 1), Some(Rule::Uncertain));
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

    #[test]
    fn a_request_is_described_by_its_status_unless_it_broke_off_after_a_good_one() {
        let cut = |status| Request { failure: Some("ERR_FAILED".into()), ..sent("POST", status) };
        assert_eq!(
            [sent("POST", 200), cut(429), cut(200)].map(|request| rules().describe(&request)),
            ["POST /a returned 200", "POST /a returned 429", "POST /a failed with ERR_FAILED"]
        );
    }
}
