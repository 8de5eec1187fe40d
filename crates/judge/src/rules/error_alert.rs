//! The rule `error-alert`: an alert with an error in it that no step expects.

use uiproof_core::flow::{ActionKind, EffectKind, Flow};
use uiproof_core::observation::Alert;

use crate::prelude::*;
use crate::values::wording::{affirmed, ascii, reports_error};

fn is_error(alert: &Alert) -> bool {
    // A status line often counts or quotes errors, so it must open with one.
    let opening = pattern!(&ascii(
        r"^[^a-z0-9]*(?:[a-z]*error(?:[:!.]|$| [0-9])|failed\b|could ?n[o']t |unable to |(?:(?:oops|whoops|sorry|uh.oh)[^a-z0-9]+)?(?:something went wrong|an (?:unexpected )?error )|[a-z]+ failed\b)"
    ));
    let plain = affirmed(&alert.text);
    let is_marked = alert.marked && plain.len() == normalize(&alert.text).to_lowercase().len();
    let is_mild = alert.polite || alert.success;
    is_marked || reports_error(&alert.text) && (!is_mild || opening.is_match(&plain))
}

/// Whether a step that checks for `expected` means this alert. A word that merely occurs in it does not.
fn is_meant(alert: &str, expected: &str) -> bool {
    let is_telling =
        reports_error(expected) || expected.split_whitespace().count() >= 3 || expected.len() * 3 >= alert.len();
    mentions(alert, expected) && is_telling || mentions(expected, alert)
}

/// The texts that `flow` expects the page to show. `None` if it asks a judge about an error, who then decides.
pub fn expected_by(flow: &Flow, bindings: &Bindings, rules: &RuleContext) -> Option<Vec<String>> {
    let of_effect = |effect: &EffectKind| if let EffectKind::Dom { text, .. } = effect { text.clone() } else { None };
    let mut expected: Vec<_> = rules.effects.iter().filter_map(of_effect).collect();
    for properties in flow.steps.iter().map(|step| step.action.properties()) {
        let question = properties.question.filter(|_| properties.kind == ActionKind::Look);
        if question.iter().flat_map(|it| &it.criteria).any(|criterion| reports_error(&criterion.render(bindings))) {
            return None;
        }
        expected.extend(properties.expected_text.map(|text| text.render(bindings)));
    }
    Some(expected)
}

/// The first error alert, native ones too, that no text of `expected` and no check accounts for.
pub fn review(activity: &Activity, rules: &RuleContext, expected: &[String]) -> Option<Finding> {
    let native = activity.dialogs.iter().filter(|dialog| dialog.kind == "alert" && !dialog.planned);
    let native: Vec<_> =
        native.map(|dialog| Alert { text: dialog.message.clone(), step: dialog.step, ..Alert::default() }).collect();
    let is_expected = |alert: &Alert| {
        activity.alerts.iter().any(|other| other.asked && other.text == alert.text)
            || super::mocks::explain_complaint(alert.step, u64::MAX, activity)
            || expected.iter().any(|text| is_meant(&alert.text, text))
    };
    let mut shown = activity.alerts.iter().chain(&native).filter(|alert| !rules.lifts(Rule::ErrorAlert, alert.step));
    let alert = shown.find(|alert| is_error(alert) && !is_expected(alert))?;
    Some(
        Finding::new(Rule::ErrorAlert, "the page showed an error")
            .actual(format!("an alert says \"{}\"", alert.text))
            .in_step(alert.step),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fails(alert: Alert, expected: &[&str]) -> bool {
        let activity = Activity { alerts: vec![alert], ..Activity::default() };
        review(&activity, &RuleContext::default(), &expected.iter().map(ToString::to_string).collect::<Vec<_>>())
            .is_some()
    }

    fn alert(text: &str) -> Alert {
        Alert { text: text.into(), ..Alert::default() }
    }

    #[test]
    fn errors_are_told_from_other_news() {
        for text in
            ["Error: could not save", "Upload failed", "Couldn’t reach the server", "TypeError: x", "Échec de l'envoi"]
        {
            assert!(fails(alert(text), &[]), "{text}");
        }
        for text in
            ["All set", "Imported with no errors", "12 passed, 0 failed", "Errors: 0", "Terrorism coverage added"]
        {
            assert!(!fails(alert(text), &[]), "{text}");
        }
        assert!(!fails(Alert { success: true, ..alert("Your error budget is 2%") }, &[]));
        assert!(fails(Alert { success: true, ..alert("Error: no budget") }, &[]));
        assert!(fails(Alert { marked: true, ..alert("That name is taken") }, &[]));
        assert!(!fails(Alert { marked: true, ..alert("This cannot be undone") }, &[]));
    }

    #[test]
    fn a_status_line_must_open_with_its_error() {
        assert!(fails(Alert { polite: true, ..alert("⚠ Could not save") }, &[]));
        assert!(fails(Alert { polite: true, ..alert("Oops! Something went wrong.") }, &[]));
        assert!(!fails(Alert { polite: true, ..alert("Sorry, couldn't find any books") }, &[]));
        assert!(!fails(Alert { polite: true, ..alert("Showing 3 results for error") }, &[]));
    }

    #[test]
    fn a_step_expects_an_alert_by_more_than_a_stray_word() {
        let shown = || alert("Error: the order could not be saved, because the name is taken");
        assert!(
            !fails(shown(), &["could not"])
                && !fails(shown(), &["name is taken"])
                && !fails(Alert { asked: true, ..shown() }, &[])
        );
        assert!(fails(shown(), &["saved"]) && fails(shown(), &["Invalid credentials"]));
    }

    #[test]
    fn checks_and_dialogs_expect_texts_and_a_question_about_an_error_takes_over() {
        let expected = |steps: &str| {
            expected_by(
                &crate::fixtures::flow(&format!("steps: [{steps}]")),
                &Bindings::default(),
                &RuleContext::default(),
            )
        };
        let steps = "{action: click, target: A}, {action: dialog, expected: B}, {action: assert_text, expected: C}";
        assert_eq!(expected(steps), Some(vec!["B".into(), "C".into()]));
        assert_eq!(expected("{action: llm-check, criteria: The list is tidy}"), Some(vec![]));
        assert_eq!(expected("{action: llm-check, criteria: An error is shown}"), None);
    }
}
