use uiproof_core::flow::{Allowances, EffectKind, StatusPattern};
use uiproof_core::observation::{Activity, LogEntry, LogKind, Request, Resource};
use uiproof_core::result::rule::Rule;

use super::letter;
use crate::checks::effect::{Baseline, witness};
use crate::fixtures::{background, on_load, rules, sent, to, unanswered};
use crate::rules::request_failed::may_be_poll;
use crate::rules::requests::{has_written, refused_writes};
use crate::rules::{RuleContext, review};

fn lifting(rule: Rule) -> RuleContext {
    RuleContext { allow: Allowances { rules: vec![rule], ..Allowances::default() }, ..rules() }
}

fn page(request: Request) -> Request {
    Request { resource: Resource::Page, ..request }
}

fn stream(request: Request) -> Request {
    Request { resource: Resource::Stream, ..request }
}

fn code(request: Request) -> Request {
    Request { resource: Resource::Code, ..request }
}

fn activity(requests: &[Request]) -> Activity {
    Activity { requests: requests.to_vec(), ..Activity::default() }
}

#[test]
fn each_excuse_for_a_request_has_its_edge() {
    let (other, failed) = ("http://b.test/a", Some(Rule::RequestFailed));
    for (requests, wanted) in [
        (vec![unanswered(page(on_load(sent("GET", 0))))], Some(Rule::RequestPending)),
        (vec![unanswered(page(to(other, sent("GET", 0))))], None),
        (vec![unanswered(to(other, sent("POST", 0)))], None),
        (vec![unanswered(on_load(sent("POST", 0)))], None),
        (vec![unanswered(Request { resource: Resource::Other, ..sent("POST", 0) })], None),
        (vec![background(unanswered(sent("POST", 0))); 2], None),
        (vec![background(sent("GET", 500))], None),
        (vec![stream(on_load(sent("GET", 500)))], None),
        (vec![stream(sent("GET", 500))], failed),
        (vec![stream(sent("GET", 403))], failed),
        (vec![stream(Request { failure: Some("net::ERR_CONNECTION_RESET".into()), ..sent("GET", 200) })], None),
        (vec![code(sent("GET", 404))], failed),
        (vec![code(to(other, sent("GET", 404)))], None),
        (vec![code(to("http://a.test/_vercel/insights/script.js", sent("GET", 404)))], None),
        (vec![to("http://a.test:81/a", sent("POST", 500))], failed),
        (vec![to("http://a.test/apple-touch-icon.png", sent("GET", 500))], None),
        (vec![on_load(sent("GET", 500)), background(sent("POST", 200))], failed),
        (vec![on_load(sent("GET", 500)), background(to("http://a.test/b", sent("GET", 200)))], failed),
        (vec![page(on_load(sent("GET", 500))), background(sent("GET", 200))], failed),
    ] {
        let found = review(&activity(&requests), &rules()).findings.first().map(|finding| finding.rule);
        assert_eq!(found, wanted, "{requests:?}");
    }
}

#[test]
fn a_check_excuses_a_4xx_page_until_the_next_page_arrives() {
    let next = |request| Request { began: 30, answered: Some(40), ..request };
    let is_excused = |method, next: Request, at| {
        let rules = RuleContext { confirmations: vec![at], ..rules() };
        review(&activity(&[page(sent(method, 404)), next]), &rules).findings.is_empty()
    };
    assert_eq!(
        [19, 20, 39, 40].map(|at| is_excused("GET", next(page(sent("GET", 200))), at)),
        [false, true, true, false]
    );
    assert!(is_excused("GET", next(sent("GET", 200)), 50) && is_excused("POST", next(page(sent("POST", 200))), 50));
}

#[test]
fn an_error_is_excused_only_by_its_text_its_rule_or_its_time() {
    let entry = LogEntry { step: 2, kind: LogKind::Error, text: "Boom".into(), stack: Vec::new(), at: 5 };
    let activity = Activity { log: vec![entry], ..Activity::default() };
    let accepting = |text: &str| Allowances { browser_errors: vec![text.into()], ..Allowances::default() };
    for (rules, fails) in [
        (RuleContext { allow: accepting("boom"), ..rules() }, false),
        (RuleContext { allow: accepting("bang"), ..rules() }, true),
        (RuleContext { allow_by_step: vec![Allowances::default(), accepting("boom")], ..rules() }, false),
        (RuleContext { allow_by_step: vec![accepting("boom")], ..rules() }, true),
        (lifting(Rule::ConsoleError), false),
        (lifting(Rule::UncaughtError), true),
        (RuleContext { excused: vec![1..2, 5..6], ..rules() }, false),
        (RuleContext { excused: vec![1..2, 4..5], ..rules() }, true),
    ] {
        assert_eq!(!review(&activity, &rules).findings.is_empty(), fails, "{rules:?}");
    }
}

#[test]
fn a_write_is_refused_only_by_a_4xx_that_nothing_declares() {
    let is_refused = |request, rules: &RuleContext| !refused_writes(&activity(&[request]), rules).is_empty();
    let declared = EffectKind::Request { method: None, url: "/a".into(), status: StatusPattern::parse("409") };
    assert!(is_refused(sent("POST", 409), &rules()));
    assert!(!is_refused(sent("POST", 200), &rules()) && !is_refused(sent("GET", 409), &rules()));
    assert!(!is_refused(sent("POST", 409), &lifting(Rule::WriteRefused)));
    assert!(!is_refused(sent("POST", 409), &RuleContext { effects: vec![declared], ..rules() }));
}

#[test]
fn only_a_failed_read_of_the_load_may_turn_out_to_be_a_poll() {
    let failed = || on_load(sent("GET", 500));
    let requests = [failed(), sent("GET", 500), page(failed()), on_load(sent("GET", 200))];
    assert_eq!(requests.map(|request| may_be_poll(&activity(&[request]), &rules())), [true, false, false, false]);
    assert!(!may_be_poll(&activity(&[failed()]), &lifting(Rule::RequestFailed)));
}

#[test]
fn a_flow_has_written_if_an_input_did_or_nobody_knows() {
    let requests = [sent("POST", 200), sent("GET", 200), on_load(sent("POST", 200))];
    assert_eq!(requests.map(|request| has_written(&activity(&[request]))), [true, false, false]);
    assert!(has_written(&Activity { dropped_errors: 1, ..Activity::default() }));
}

#[test]
fn an_effect_counts_only_after_the_first_action_and_below_400() {
    let (request, console) =
        (EffectKind::Request { method: None, url: "/a".into(), status: None }, EffectKind::Console("sent".into()));
    let logged = Activity {
        log: vec![LogEntry { step: 1, kind: LogKind::Log, text: "sent".into(), stack: Vec::new(), at: 10 }],
        ..Activity::default()
    };
    for (effect, activity, clock, wanted) in [
        (&request, activity(&[sent("GET", 399)]), 9, 'h'),
        (&request, activity(&[sent("GET", 400)]), 9, 'm'),
        (&request, activity(&[sent("GET", 200)]), 10, 'm'),
        (&request, activity(&[background(sent("GET", 200))]), 9, 'h'),
        (&request, Activity { dropped: 1, ..Activity::default() }, 9, 'u'),
        (&console, logged, 10, 'm'),
        (&EffectKind::Url("/done".into()), Activity::default(), 0, 'w'),
    ] {
        let outcome =
            witness(effect, &Baseline { clock, ..Baseline::default() }, &activity, "http://a.test/other", &rules());
        assert_eq!(letter(outcome), wanted, "{effect:?} in {activity:?}");
    }
}
