//! The rule `mock-unused`, and what a flow's mocks excuse.

use uiproof_core::flow::Mock;
use uiproof_core::text::counted;

use crate::prelude::*;

/// The finding on the first of `mocks` that is the flow's own and has answered nothing. Each comes with its rule's number.
pub fn unused(mocks: &[(usize, &Mock)], activity: &Activity, rules: &RuleContext) -> Option<Finding> {
    let (_, mock) = mocks.iter().find(|(number, mock)| !mock.is_shared && uses(*number, activity) == 0)?;
    let mut sent: Vec<_> =
        activity.requests.iter().filter(|it| it.resource == Resource::Data).map(|it| rules.describe(it)).collect();
    sent.dedup();
    let actual = match sent.len() {
        0 => "the page asked for no data".to_owned(),
        all => format!("the page sent {}", sent[all.saturating_sub(5)..].join("; ")),
    };
    let finding = Finding::new(Rule::MockUnused, "a mock was never used")
        .expected(format!("a request that gets {}", mock.title()));
    Some(finding.actual(actual).at(mock.url.span()))
}

/// A line for each of `mocks` that has answered.
pub fn describe(mocks: &[(usize, &Mock)], activity: &Activity) -> Vec<String> {
    let used = mocks.iter().map(|(number, mock)| (uses(*number, activity), mock)).filter(|(uses, _)| *uses > 0);
    used.map(|(uses, mock)| format!("{} ({})", mock.title(), counted(uses, "request"))).collect()
}

fn uses(number: usize, activity: &Activity) -> usize {
    activity.mock_uses.get(number).copied().unwrap_or_default()
}

fn failures(activity: &Activity) -> impl Iterator<Item = &Request> {
    let has_failed = |it: &&Request| it.status >= Some(400) || it.failure.is_some() || it.is_refused_in_body;
    activity.requests.iter().filter(|request| request.mock.is_some()).filter(has_failed)
}

/// Whether a mocked failure explains that the page complains after the action of `step`, at the clock `at`.
pub(super) fn explain_complaint(step: usize, at: u64, activity: &Activity) -> bool {
    failures(activity).any(|request| request.step == step && request.answered.is_some_and(|answered| answered <= at))
}

/// Takes out of `screen` what the mocks have put there: images that they failed, and spinners while one is delayed.
pub fn excuse(screen: &mut Screen, activity: &Activity) {
    screen.broken_images.retain(|image| !failures(activity).any(|request| request.url.ends_with(image)));
    if activity.requests.iter().any(|request| request.mock.is_some() && request.answered.is_none()) {
        screen.has_content |= !screen.spinners.is_empty();
        screen.spinners.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{broken, broken_on, flow, rules, sent, to, unanswered};
    use crate::rules::{error_alert, requests, review};
    use uiproof_core::observation::{Alert, LogEntry, LogKind};

    fn mocked(request: Request) -> Request {
        Request { mock: Some(0), ..request }
    }

    fn after(request: Request) -> Activity {
        Activity { requests: vec![request], ..Activity::default() }
    }

    #[test]
    fn only_a_flows_own_mock_must_be_used() {
        let mut mock = flow("mocks: [{url: /a, status: 503}]\nsteps: [{action: reload}]").state.mocks.remove(0);
        let used = Activity { mock_uses: vec![0, 2], ..Activity::default() };
        assert_eq!([0, 1].map(|number| unused(&[(number, &mock)], &used, &rules()).is_some()), [true, false]);
        assert_eq!(describe(&[(0, &mock), (1, &mock)], &used), ["/a with 503 (2 requests)"]);
        mock.is_shared = true;
        assert_eq!(unused(&[(0, &mock)], &used, &rules()), None);
    }

    #[test]
    fn a_mocked_failure_breaks_no_rule_and_writes_nothing() {
        let page = Request { resource: Resource::Page, ..sent("GET", 404) };
        for request in [sent("POST", 500), unanswered(sent("POST", 0)), page] {
            assert_eq!(broken(std::slice::from_ref(&request), &rules()).len(), 1);
            assert_eq!(broken(&[mocked(request)], &rules()), []);
        }
        assert_eq!(requests::accepted_write(&after(mocked(sent("POST", 200))), &rules()), None);
    }

    #[test]
    fn the_page_may_complain_of_it_but_not_crash() {
        for (request, kind, step, at, fails) in [
            (mocked(sent("GET", 500)), LogKind::Error, 1, 25, false),
            (mocked(sent("GET", 500)), LogKind::Exception, 1, 25, true),
            (mocked(sent("GET", 500)), LogKind::Error, 1, 15, true),
            (mocked(sent("GET", 500)), LogKind::Error, 2, 25, true),
            (mocked(sent("GET", 200)), LogKind::Error, 1, 25, true),
        ] {
            let log = vec![LogEntry { step, kind, text: "no".into(), stack: Vec::new(), at }];
            assert_eq!(
                !review(&Activity { log, ..after(request) }, &rules()).findings.is_empty(),
                fails,
                "{kind:?} {step} {at}"
            );
        }
        let alerted = |status| {
            let alerts = vec![Alert { text: "Could not save".into(), step: 1, ..Alert::default() }];
            error_alert::review(&Activity { alerts, ..after(mocked(sent("POST", status))) }, &rules(), &[]).is_some()
        };
        assert_eq!([500, 200].map(alerted), [false, true]);
    }

    #[test]
    fn a_screen_may_show_what_was_mocked() {
        let left = |request| {
            let mut screen =
                Screen { spinners: vec!["div".into()], broken_images: vec!["/a.png".into()], ..Screen::default() };
            excuse(&mut screen, &after(request));
            broken_on(&screen, false)
        };
        assert_eq!(left(mocked(unanswered(sent("GET", 0)))), [Rule::BrokenImage]);
        assert_eq!(left(mocked(to("http://a.test/a.png", sent("GET", 404)))), [Rule::StuckSpinner]);
    }
}
