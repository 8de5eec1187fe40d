//! What the tests of several modules build.

use proptest::test_runner::{Config as Runs, RngSeed};
use serde_json::Value as Json;
use uiproof_core::flow::template::Bindings;
use uiproof_core::flow::{self, Action, Flow, NoIncludes, ReadBack};
use uiproof_core::input::Source;
use uiproof_core::judging::ShownValue;
use uiproof_core::observation::{
    Activity, Candidate, ElementKind, ElementState, Fit, Letter, Matches, Request, Screen, Trigger,
};
use uiproof_core::project::config::Config;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::phrase::Matching;

use crate::Outcome;
use crate::checks::data;
use crate::rules::RuleContext;

pub fn seeded() -> Runs {
    Runs { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Runs::default() }
}

pub fn flow(text: &str) -> Flow {
    flow::parse("f", &Source::new("f", text), &Config::default(), &NoIncludes).value.unwrap()
}

/// A `read_back` step with these keys.
pub fn read_back(keys: &str) -> ReadBack {
    let flow = flow(&format!("steps: [{{action: read_back, http: /, {keys}}}]"));
    let Action::ReadBack(read_back) = &flow.steps[0].action else { unreachable!() };
    ReadBack::clone(read_back)
}

/// How a read-back's `check` goes on `data` and a screen with these texts. `?` is a blind spot.
pub fn checked(data: &Json, check: &str, texts: &[&str]) -> Outcome {
    let check = &read_back(&format!("expect: [{{{check}}}]")).expect[0];
    let (blind_spots, shown): (Vec<_>, Vec<_>) = texts.iter().map(ToString::to_string).partition(|text| text == "?");
    let elements = shown.into_iter().map(|text| ElementState { text, ..ElementState::default() }).collect();
    let screen = Matches { elements, blind_spots, ..Matches::default() };
    data::judge(data, &check.path.unbound(), &check.claim, &screen, &Bindings::default(), Matching::Words)
}

pub fn shown(id: &str, value: Json) -> ShownValue {
    ShownValue { id: id.into(), path: format!("$.{id}"), value, local_time: None }
}

pub fn candidate(id: u32, fit: Fit, kind: ElementKind) -> Candidate {
    let (frame, description) = (String::new(), format!("#{id}"));
    Candidate {
        id,
        frame,
        description,
        fit,
        kind,
        hidden: None,
        out_of_reach: false,
        covered: false,
        address: None,
        leads_here: false,
    }
}

/// Those of an app at `http://a.test`.
pub fn rules() -> RuleContext {
    RuleContext { base_url: "http://a.test".into(), origins: vec!["http://a.test".into()], ..RuleContext::default() }
}

/// A request to `/a` of that app, which an input sent at 10 and which was answered at 20.
pub fn sent(method: &str, status: u16) -> Request {
    let (method, url) = (method.into(), "http://a.test/a".into());
    let (trigger, answered) = (Trigger::Input, Some(20));
    Request { step: 1, method, url, status: Some(status), trigger, began: 10, answered, ..Request::default() }
}

pub fn to(url: &str, request: Request) -> Request {
    Request { url: url.into(), ..request }
}

pub fn on_load(request: Request) -> Request {
    Request { trigger: Trigger::Load, ..request }
}

pub fn background(request: Request) -> Request {
    Request { background: true, ..request }
}

pub fn unanswered(request: Request) -> Request {
    Request { status: None, answered: None, ..request }
}

pub fn letter(subject: &str, text: &str, html: &str) -> Letter {
    Letter { subject: subject.into(), text: text.into(), html: html.into(), ..Letter::default() }
}

/// The rules that these requests break.
pub fn broken(requests: &[Request], rules: &RuleContext) -> Vec<Rule> {
    let activity = Activity { requests: requests.to_vec(), ..Activity::default() };
    crate::rules::review(&activity, rules).findings.iter().map(|finding| finding.rule).collect()
}

/// The rules that a screen breaks.
pub fn broken_on(screen: &Screen, is_uniform: bool) -> Vec<Rule> {
    let review = crate::rules::screen::review(screen, is_uniform);
    review.iter().map(|broken| broken.finding.rule).collect()
}

/// A screen that breaks no rule.
pub fn sound_screen() -> Screen {
    Screen { has_content: true, ..Screen::default() }
}

/// The message of a check that does not hold.
pub fn message<T>(checked: crate::Checked<T>) -> Option<String> {
    checked.err().map(|finding| finding.message)
}
