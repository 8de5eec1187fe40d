//! The rules that every flow is held to, one file a rule. [`review`] applies those on requests and errors.

mod blank_screen;
mod broken_image;
mod browser_error;
pub mod check_undone;
mod context;
pub mod error_alert;
mod error_overlay;
mod error_page;
pub mod frozen_page;
pub mod login_redirect;
pub mod mocks;
pub mod request_failed;
mod request_pending;
pub mod requests;
pub mod screen;
mod stuck_spinner;
pub mod write_refused;

use uiproof_core::observation::{Activity, Request, Resource};

use crate::{Finding, Rule};

pub use context::RuleContext;

const MAX_LISTED: usize = 12;

/// What a rule says of a request that has gone wrong.
enum Ruling {
    Broken(Rule, &'static str),
    /// It decides nothing, for this reason.
    Note(&'static str),
    /// Browsers ask for one by themselves, so it explains no failure either.
    Favicon,
}

type RequestRule = fn(&Request, &Activity, &RuleContext) -> Option<Ruling>;

/// Each request goes to the first of these that has something to say of it.
const REQUEST_RULES: [RequestRule; 3] = [request_pending::check, request_failed::check, error_page::check];

/// Something that went wrong without deciding anything.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// The step during or after which it happened, from 1.
    pub step: usize,
    /// What it was.
    pub text: String,
    pub(crate) may_explain_failure: bool,
}

/// What the page's errors and requests amount to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Review {
    /// The rules that do not hold, the gravest first. Each has its step.
    pub findings: Vec<Finding>,
    /// What decides nothing.
    pub notes: Vec<Note>,
    /// Whether a finding is about a connection that was refused or cut, as those of a dead app are.
    pub has_lost_connection: bool,
}

impl Review {
    fn note(&mut self, step: usize, text: String, may_explain_failure: bool) {
        if self.notes.len() < MAX_LISTED && self.notes.iter().all(|earlier| earlier.text != text) {
            self.notes.push(Note { step, text, may_explain_failure });
        }
    }
}

/// Judges all that has happened. Call it once the page has settled: a write that is still unanswered is a finding.
pub fn review(activity: &Activity, rules: &RuleContext) -> Review {
    let (mut review, mut of_requests) = (Review::default(), Vec::new());
    for request in activity.requests.iter().filter(|request| request.mock.is_none() && !rules.is_excused(request.began))
    {
        let Some(ruling) = REQUEST_RULES.iter().find_map(|check| check(request, activity, rules)) else { continue };
        let (step, described) = (request.step, rules.describe(request));
        match ruling {
            Ruling::Favicon => review.note(step, format!("{described} (favicon)"), false),
            Ruling::Note(why) => review.note(step, format!("{described} ({why})"), true),
            Ruling::Broken(rule, _) if rules.lifts(rule, step) => {
                review.note(step, format!("{described} (allowed)"), true)
            }
            Ruling::Broken(rule, message) => {
                review.has_lost_connection |= requests::failed_with(request, &["ERR_CONNECTION", "ERR_EMPTY"]);
                let is_of_page = request.resource == Resource::Page && request.answered.is_some();
                let list = if is_of_page { &mut review.findings } else { &mut of_requests };
                list.push(Finding::new(rule, message).actual(described).in_step(step));
            }
        }
    }
    review.findings.extend(of_requests.into_iter().take(MAX_LISTED));
    browser_error::check(activity, rules, &mut review);
    review
}

/// The first broken rule that nothing later can make good. The flow fails whatever its other steps find.
pub fn final_failure(activity: &Activity, rules: &RuleContext) -> Option<Finding> {
    let of_request =
        activity.requests.iter().find(|it| request_failed::is_final(it, activity, rules)).and_then(|request| {
            let Ruling::Broken(rule, message) = request_failed::check(request, activity, rules)? else { return None };
            Some(Finding::new(rule, message).actual(rules.describe(request)).in_step(request.step))
        });
    of_request.or_else(|| {
        let mut review = Review::default();
        browser_error::check(activity, rules, &mut review);
        review.findings.into_iter().find(|finding| finding.rule != Rule::Uncertain)
    })
}

#[cfg(test)]
mod tests {
    use uiproof_core::observation::{LogEntry, LogKind};

    use super::*;
    use crate::fixtures::{background, on_load, rules, sent, to, unanswered};

    #[test]
    fn a_failure_is_final_unless_something_later_can_excuse_it() {
        let script = Request { resource: Resource::Code, ..on_load(sent("GET", 404)) };
        for (request, is_final) in [
            (sent("POST", 500), true),
            (script, true),
            (sent("POST", 422), false),
            (unanswered(sent("POST", 200)), false),
            (on_load(sent("GET", 500)), false),
            (background(sent("POST", 500)), false),
            (to("http://ads.example/a", sent("GET", 500)), false),
            (Request { mock: Some(0), ..sent("POST", 500) }, false),
            (Request { resource: Resource::Page, ..sent("GET", 404) }, false),
        ] {
            let activity = Activity { requests: vec![request], ..Activity::default() };
            let found = final_failure(&activity, &rules());
            assert_eq!(found.is_some(), is_final, "{:?}", activity.requests);
            assert!(found.is_none_or(|found| review(&activity, &rules()).findings.contains(&found)));
            assert_eq!(final_failure(&activity, &RuleContext { excused: vec![0..5, 5..99], ..rules() }), None);
        }
    }

    #[test]
    fn an_error_is_final_and_a_warning_or_an_unread_one_is_not() {
        let logged = |kind| {
            let log = vec![LogEntry { step: 1, kind, text: "gone".into(), stack: Vec::new(), at: 1 }];
            final_failure(&Activity { log, dropped_errors: 1, ..Activity::default() }, &rules()).map(|it| it.rule)
        };
        assert_eq!(
            [LogKind::Exception, LogKind::Error, LogKind::Warn].map(logged),
            [Some(Rule::UncaughtError), Some(Rule::ConsoleError), None]
        );
    }
}
