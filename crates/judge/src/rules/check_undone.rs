//! The rule `check-undone`. A check returns once it holds, which may be before the page has answered the last input.
//! Such a check is made again when the page has settled.

use crate::prelude::*;
use crate::rules::write_refused;
use crate::values::wording;

/// Why a check that has held is not proof yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// What it found was there before the input.
    Old,
    /// It found a switch in a state that the page may set back.
    Switch,
    /// It found a text that the flow typed, which showed at this clock. The app may have been yet to take it.
    Echo(u64),
    /// It found a text that the input at this clock brought up. The answer to a write may take it away.
    New(u64),
}

/// A check since the last input that is to be made again.
#[derive(Debug, Clone)]
pub struct Provisional {
    /// Its step, from 1.
    pub step: usize,
    /// The text or the selector.
    pub subject: String,
    doubt: Doubt,
    url: String,
}

/// The checks that are in doubt.
#[derive(Debug, Default)]
pub struct Rechecks(pub Vec<Provisional>);

impl Rechecks {
    /// Notes that the check of `step` has held for `subject` at `url`, and whether that is in `doubt`.
    pub fn held(&mut self, step: usize, subject: &str, doubt: Option<Doubt>, url: String, rules: &RuleContext) {
        // A flow that goes on to what the input has brought, or to the same thing, may tell of stages.
        let is_news = matches!(doubt, None | Some(Doubt::Echo(_) | Doubt::New(_)));
        self.0.retain(|earlier| !(is_news && matches!(earlier.doubt, Doubt::Old | Doubt::New(_))));
        self.supersede(subject);
        if wording::reports_error(subject) {
            // The flow is about a failure, after which the page should take things back.
            self.0.clear();
        }
        let doubt = doubt.filter(|_| !rules.lifts(Rule::CheckUndone, step));
        self.0.extend(doubt.map(|doubt| Provisional { step, subject: subject.to_owned(), doubt, url }));
    }

    /// The same for an `assert` step. `is_old` is whether all that it found was there before the input.
    pub fn met(
        &mut self,
        step: usize,
        selector: &str,
        expectation: &Expectation,
        is_old: bool,
        url: String,
        rules: &RuleContext,
    ) {
        let doubt = match expectation {
            Expectation::Checked | Expectation::Unchecked => Some(Doubt::Switch),
            Expectation::Attribute(name, _) if ["aria-pressed", "aria-checked"].contains(&name.as_str()) => {
                Some(Doubt::Switch)
            }
            Expectation::Visible | Expectation::TextContains(_) | Expectation::TextEquals(_) => {
                is_old.then_some(Doubt::Old)
            }
            Expectation::Attribute(..) | Expectation::Style(..) | Expectation::InView | Expectation::Invalid
                if is_old =>
            {
                Some(Doubt::Old)
            }
            _ => return self.supersede(selector),
        };
        self.held(step, selector, doubt, url, rules);
    }

    /// A later check has the last word on what it names.
    fn supersede(&mut self, subject: &str) {
        self.0.retain(|earlier| !mentions(subject, &earlier.subject));
    }

    /// The flow lets time pass, in which the page may move on. An answer must still not take a text back.
    pub fn let_time_pass(&mut self) {
        self.0.retain(|check| matches!(check.doubt, Doubt::New(_)));
    }
}

impl Provisional {
    /// Why it must be made again, now that the page has settled at `url`.
    pub fn reason_to_repeat(&self, activity: &Activity, url: &str, rules: &RuleContext) -> Option<String> {
        let withdrawn = |since| {
            let gone = write_refused::withdrawal(activity, &self.subject, since)?;
            Some(format!(
                "the answer to {} took it away",
                gone.request.replacen(&address::origin(&rules.base_url)?, "", 1)
            ))
        };
        match self.doubt {
            Doubt::Old => Some("what it found was on the page before the last action".to_owned()),
            _ if self.url != url => None,
            Doubt::Switch => Some("the page set it back".to_owned()),
            Doubt::Echo(at) => requests::write_answered_after(activity, rules, at)
                .map(|write| format!("it showed before {}", rules.describe(write)))
                .or_else(|| withdrawn(at.saturating_sub(1))),
            Doubt::New(since) => withdrawn(since),
        }
    }

    /// Judges what it has come to when it was made again, for the reason `why`.
    pub fn check(&self, now: &Outcome, why: &str) -> Checked {
        match now {
            // A row that is ticked off may leave its list.
            Outcome::Missing(_) if self.doubt == Doubt::Switch => Ok(()),
            Outcome::Missing(seen) | Outcome::Wrong(seen) => {
                let finding = Finding::new(Rule::CheckUndone, "the check held only until the page had settled");
                let finding = finding.expected(format!("\"{}\" stays true", self.subject));
                Err(finding.actual(seen).cause(why).in_step(self.step).into())
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{rules, sent};

    fn after(checks: &[(&str, Option<Doubt>)], rules: &RuleContext) -> Rechecks {
        let mut rechecks = Rechecks::default();
        checks.iter().for_each(|(subject, doubt)| rechecks.held(2, subject, *doubt, "/".into(), rules));
        rechecks
    }

    fn subjects(rechecks: &Rechecks) -> String {
        rechecks.0.iter().map(|check| check.subject.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_flow_may_tell_of_stages() {
        let (old, new, echo) = (Some(Doubt::Old), Some(Doubt::New(1)), Some(Doubt::Echo(1)));
        for (checks, left) in [
            ([("Apple", old), ("Pear", old)], "Apple Pear"),
            ([("Apple", old), ("Done", new)], "Done"),
            ([("Milk", echo), ("Done", new)], "Milk Done"),
            ([("Milk", echo), ("Milk tea", None)], ""),
            ([("Milk", echo), ("Could not save", None)], ""),
        ] {
            assert_eq!(subjects(&after(&checks, &rules())), left, "{checks:?}");
        }
    }

    #[test]
    fn an_absence_a_wait_or_an_allowance_ends_the_doubt_about_what_was_there() {
        let apple = [("Apple", Some(Doubt::Old))];
        let (mut gone, mut waited) = (after(&apple, &rules()), after(&apple, &rules()));
        gone.met(3, "li:has-text(\"Apple\")", &Expectation::Absent, false, "/".into(), &rules());
        waited.let_time_pass();
        let mut lifted = rules();
        lifted.allow.rules.push(Rule::CheckUndone);
        assert_eq!([&gone, &waited, &after(&apple, &lifted)].map(subjects), [""; 3]);
    }

    #[test]
    fn a_check_is_repeated_only_if_the_page_may_have_taken_it_back() {
        let activity = Activity { requests: vec![sent("POST", 200)], ..Activity::default() };
        for (doubt, url, is_repeated) in [
            (Doubt::Old, "/next", true),
            (Doubt::Switch, "/", true),
            (Doubt::Switch, "/next", false),
            (Doubt::Echo(15), "/", true),
            (Doubt::Echo(25), "/", false),
            (Doubt::New(5), "/", false),
        ] {
            let reason = after(&[("Milk", Some(doubt))], &rules()).0[0].reason_to_repeat(&activity, url, &rules());
            assert_eq!(reason.is_some(), is_repeated, "{doubt:?} at {url}");
        }
    }

    #[test]
    fn a_toggle_must_stay_set_and_another_new_attribute_may_pass() {
        let is_rechecked = |(expect, is_old)| {
            let mut rechecks = Rechecks::default();
            rechecks.met(2, "a", &Expectation::parse(expect).unwrap(), is_old, "/".into(), &rules());
            !rechecks.0.is_empty()
        };
        let checks =
            [("attribute:aria-pressed=true", false), ("attribute:aria-busy", true), ("attribute:aria-busy", false)];
        assert_eq!(checks.map(is_rechecked), [true, true, false]);
    }

    #[test]
    fn only_a_switch_may_leave_the_page() {
        let stands = |doubt, now: fn(String) -> Outcome| {
            after(&[("a", Some(doubt))], &rules()).0[0].check(&now(String::new()), "").is_ok()
        };
        assert!(stands(Doubt::Switch, Outcome::Missing) && stands(Doubt::Old, Outcome::Held));
        assert!(!stands(Doubt::Switch, Outcome::Wrong) && !stands(Doubt::Old, Outcome::Missing));
    }
}
