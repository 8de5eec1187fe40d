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
