//! The rules `uncaught-error` and `console-error`, which differ only in the kind of the console's line.

use uiproof_core::observation::LogKind;

use super::MAX_LISTED;
use crate::prelude::*;
use crate::rules::Review;

pub(super) fn check(activity: &Activity, rules: &RuleContext, review: &mut Review) {
    let mut errors = Vec::new();
    for entry in activity.log.iter().filter(|entry| !rules.is_excused(entry.at)) {
        let rule = match entry.kind {
            LogKind::Exception => Rule::UncaughtError,
            LogKind::Error => Rule::ConsoleError,
            _ => continue,
        };
        let place = entry.stack.first().map(|place| format!(" at {}", address::short(place, &rules.base_url)));
        let text = format!("{}{}", entry.text, place.unwrap_or_default());
        // An error is another party's only if every script on its stack is. One without a stack is the app's.
        let is_foreign = |place: &String| place.starts_with("http") && !activity.is_own(&rules.origins, place);
        if rules.lifts(rule, entry.step) || rules.accepts_error(&entry.text, entry.step) {
            review.note(entry.step, format!("{text} (allowed)"), true);
        } else if rule == Rule::ConsoleError && super::mocks::explain_complaint(entry.step, entry.at, activity) {
            review.note(entry.step, format!("{text} (after a mocked failure)"), true);
        } else if !entry.stack.is_empty() && entry.stack.iter().all(is_foreign) {
            review.note(entry.step, format!("{text} (third party)"), true);
        } else {
            errors.push(Finding::new(rule, "").actual(text).in_step(entry.step));
        }
    }
    let message = format!("browser errors: {}", errors.len());
    errors.iter_mut().for_each(|error| error.message.clone_from(&message));
    review.findings.extend(errors.into_iter().take(MAX_LISTED));
    if activity.dropped_errors > 0 {
        let actual = format!("{} errors or requests were over the limit, and went unread", activity.dropped_errors);
        review.findings.push(Finding::new(Rule::Uncertain, "the page may have had errors").actual(actual));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::rules;
    use crate::rules::review;
    use uiproof_core::observation::LogEntry;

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
}
