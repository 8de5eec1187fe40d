//! The rule `login-redirect`: a sign-in page in place of the page that was asked for.

use uiproof_core::flow::{Action, ActionKind, Flow, Step};
use uiproof_core::result::StepResult;

use crate::prelude::*;

const LOGIN_WORDS: [&str; 8] =
    ["sign in", "signin", "log in", "login", "password", "connexion", "signed out", "logged out"];

/// Where the latest `open` of a flow has led.
#[derive(Clone)]
pub struct Landing<'a> {
    /// The flow.
    pub flow: &'a Flow,
    /// The values of its variables.
    pub bindings: &'a Bindings,
    /// What it allows.
    pub rules: &'a RuleContext,
    /// Whether it started with a login.
    pub is_signed_in: bool,
    /// The indexes of the steps from that `open` to the one in hand.
    pub steps: std::ops::RangeInclusive<usize>,
    /// The address that was asked for.
    pub asked: &'a str,
    /// The present address.
    pub landed: String,
}

impl Landing<'_> {
    /// Whether the flow relies on a session here.
    pub fn needs_session(&self) -> bool {
        self.is_signed_in && !self.has_signed_out() && !self.rules.lifts(Rule::LoginRedirect, self.steps.end() + 1)
    }

    /// Whether the flow has just been turned away, and does not check for that.
    pub fn shows_expiry(&self, activity: &Activity, has_login_form: bool) -> bool {
        let is_expired = activity.page_status(0) == Some(401)
            || address::shows_expired_session(self.asked, &self.landed, &self.rules.base_url, has_login_form);
        let mut later =
            self.flow.steps[self.steps.end() + 1..].iter().take_while(|step| !step.action.is_input_or_open());
        let is_mocked = activity.requests.iter().any(|it| it.mock.is_some() && matches!(it.status, Some(401 | 403)));
        is_expired && !is_mocked && !later.any(|step| self.is_expected_by(step))
    }

    /// Whether the steps before the index `end` have run on another page, and none of them is about signing in.
    pub fn is_unexplained(&self, end: usize, results: &[StepResult]) -> bool {
        let first = *self.steps.start();
        let steps = self.flow.steps.get(first..end).unwrap_or_default();
        let is_about_login = |step: &Step| {
            let names_it = LOGIN_WORDS.iter().any(|word| mentions(&step.action.title(), word));
            self.is_expected_by(step) || step.action.kind() != ActionKind::Open && names_it
        };
        // A visitor's click may well lead there.
        let went_there = !self.is_signed_in
            && steps.iter().zip(results.iter().skip(first)).any(|(step, result)| step.action.is_input() && result.held);
        address::is_elsewhere(self.asked, &self.landed)
            && !(went_there || self.has_signed_out() || steps.iter().any(is_about_login))
            && !self.rules.lifts(Rule::LoginRedirect, first + 1)
    }

    /// Fails if such a page is a sign-in page.
    pub fn check(&self, has_login_form: bool) -> Checked {
        let (first, finding) =
            (*self.steps.start(), Finding::new(Rule::LoginRedirect, "the flow ended up on a sign-in page"));
        let finding =
            finding.expected(self.asked).actual(&self.landed).in_step(first + 1).at(&self.flow.steps[first].span);
        if address::led_to_login(self.asked, &self.landed, has_login_form) { Err(finding.into()) } else { Ok(()) }
    }

    fn has_signed_out(&self) -> bool {
        self.flow.steps[..=*self.steps.end()].iter().any(|step| step.action.signs_out())
    }

    fn is_expected_by(&self, step: &Step) -> bool {
        let Action::AssertUrl { expected } = &step.action else { return false };
        address::matches(&expected.render(self.bindings), &self.landed, &self.rules.base_url)
    }
}

/// The finding on a login flow that ends on a page that asks for the password, and says `text`.
pub fn form_stays(text: &str) -> Finding {
    Finding::new(Rule::CheckFailed, "the sign-in form is still there").actual(format!("the page shows \"{text}\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{flow, rules};

    /// Asks about a flow that opens `/orders`, lands on `path`, and has taken the steps up to `taken`.
    fn on<T>(path: &str, then: &str, is_signed_in: bool, taken: usize, ask: impl Fn(&Landing<'_>) -> T) -> T {
        let flow = flow(&format!("steps: [{{action: open, url: /orders}}, {{action: {then}}}]"));
        let (bindings, rules, landed) = (&Bindings::default(), &rules(), format!("http://a.test{path}"));
        ask(&Landing {
            flow: &flow,
            bindings,
            rules,
            is_signed_in,
            steps: 0..=taken,
            asked: "http://a.test/orders",
            landed,
        })
    }

    #[test]
    fn a_sign_in_page_fails_unless_the_flow_is_about_it_or_went_there() {
        let held = vec![StepResult::new(String::new(), true, 0, None); 2];
        for (path, then, is_signed_in, has_form, fails) in [
            ("/login", "assert_text, expected: Welcome", false, false, true),
            ("/sso", "assert_text, expected: Welcome", false, true, true),
            ("/login", "click, target: Buy", true, false, true),
            ("/sso", "assert_text, expected: Welcome", false, false, false),
            ("/orders", "assert_text, expected: Welcome", false, true, false),
            ("/login", "assert_url, expected: /*", false, false, false),
            ("/login", "assert_text, expected: Password", false, false, false),
            ("/login", "click, target: Buy", false, false, false),
            ("/login", "click, target: Sign out", true, false, false),
        ] {
            let is_broken = |it: &Landing<'_>| it.is_unexplained(2, &held) && it.check(has_form).is_err();
            assert_eq!(on(path, then, is_signed_in, 1, is_broken), fails, "{path} {then}");
        }
    }

    #[test]
    fn a_session_has_expired_unless_the_flow_expects_to_be_turned_away() {
        for (path, then, is_signed_in, is_expired) in [
            ("/login", "assert_text, expected: Orders", true, true),
            ("/", "assert_text, expected: Orders", true, true),
            ("/login", "assert_url, expected: /login", true, false),
            ("/login", "assert_text, expected: Orders", false, false),
            ("/orders/1", "assert_text, expected: Orders", true, false),
        ] {
            let has_expired = |it: &Landing<'_>| it.needs_session() && it.shows_expiry(&Activity::default(), false);
            assert_eq!(on(path, then, is_signed_in, 0, has_expired), is_expired, "{path} {then}");
        }
    }
}
