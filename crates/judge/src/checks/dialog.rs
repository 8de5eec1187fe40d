//! `dialog`: whether the dialogs that a flow has answered were the ones that it meant.

use uiproof_core::observation::Dialog;

use crate::prelude::*;

/// A `dialog` step whose answer is planned. The n-th of them gets the n-th planned dialog.
#[derive(Debug, Clone, Default)]
pub struct Planned {
    /// Its step, from 1.
    pub step: usize,
    /// Whether it presses OK.
    pub accept: bool,
    /// A text that the dialog must show.
    pub expected: Option<String>,
    /// How that text is compared.
    pub matching: Matching,
}

impl Planned {
    /// Whether it may be about a leave-page prompt. The browser words that itself, and tells nobody how.
    pub fn may_be_about_leaving(&self) -> bool {
        self.expected.as_ref().is_none_or(|text| ["leav", "reload", "saved"].iter().any(|word| mentions(text, word)))
    }
}

fn answered(activity: &Activity) -> impl Iterator<Item = &Dialog> {
    activity.dialogs.iter().filter(|dialog| dialog.planned)
}

/// Fails unless each of `plan` up to the step `last` has had its dialog.
pub fn check(plan: &[Planned], last: usize, activity: &Activity) -> Checked {
    for (nth, planned) in plan.iter().enumerate().filter(|(_, planned)| planned.step <= last) {
        let expected = planned.expected.as_deref().unwrap_or_default();
        let finding = match answered(activity).nth(nth) {
            Some(dialog) if dialog.is_leave_prompt() || planned.matching.finds(&dialog.message, expected) => continue,
            Some(dialog) => failed("the dialog says something else", &dialog.message).expected(expected),
            None => failed("no dialog opened", "the page called none of alert, confirm and prompt"),
        };
        return Err(finding.in_step(planned.step).into());
    }
    Ok(())
}

/// Whether a leave-page prompt of `step` has just been answered with "stay".
pub fn has_declined_to_leave(plan: &[Planned], step: usize, activity: &Activity) -> bool {
    let last = answered(activity).zip(plan).last();
    last.is_some_and(|(dialog, planned)| dialog.is_leave_prompt() && dialog.step == step && !planned.accept)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::message;

    fn opened(kind: &str, message: &str, planned: bool) -> Activity {
        Activity {
            dialogs: vec![Dialog { kind: kind.into(), message: message.into(), planned, step: 2 }],
            ..Activity::default()
        }
    }

    #[test]
    fn each_step_needs_a_dialog_of_its_own_that_says_its_text() {
        let plan = [3, 5].map(|step| Planned { step, expected: Some("Delete".into()), ..Planned::default() });
        for (activity, last, failure) in [
            (opened("confirm", "Delete it?", true), 3, None),
            (opened(Dialog::LEAVE_PROMPT, "", true), 3, None),
            (opened("confirm", "Keep it?", true), 3, Some("the dialog says something else")),
            (opened("confirm", "Delete it?", false), 3, Some("no dialog opened")),
            (opened("confirm", "Delete it?", true), 5, Some("no dialog opened")),
        ] {
            assert_eq!(message(check(&plan, last, &activity)).as_deref(), failure, "{activity:?}");
        }
    }

    #[test]
    fn only_cancel_on_this_steps_leave_prompt_stays() {
        let stays = |kind, accept, step| {
            has_declined_to_leave(&[Planned { accept, ..Planned::default() }], step, &opened(kind, "", true))
        };
        assert!(stays(Dialog::LEAVE_PROMPT, false, 2));
        assert!(
            !stays(Dialog::LEAVE_PROMPT, true, 2)
                && !stays(Dialog::LEAVE_PROMPT, false, 4)
                && !stays("confirm", false, 2)
        );
    }
}
