//! The rule `write-refused`: the app turned a write down, and the page says that it worked.

use uiproof_core::observation::{Flash, Withdrawal};

use crate::prelude::*;
use crate::values::wording::{claims_success, shows_progress, tells_of_refusal};

/// A longer text is a part of the page that was drawn anew, and no message.
const MAX_MESSAGE_CHARS: usize = 200;

/// Something that a check of the flow has found, and that was not there before the last input.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sighting {
    /// The check's step, from 1.
    pub step: usize,
    /// The text or the selector.
    pub subject: String,
    /// The [`Activity::clock`] at which it showed.
    pub at: u64,
    /// Whether it is what the flow has entered: a typed text, or the state of a checkbox.
    pub is_entered: bool,
    /// What kind of check it was.
    pub kind: SightingKind,
}

/// What a check has found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SightingKind {
    /// A text or an element, which may tell of a refusal.
    #[default]
    Content,
    /// Another address, or a number of elements.
    State,
    /// That something is gone.
    Absence,
}

impl SightingKind {
    /// What a check has found when `expectation` holds for `selector`, and the subject. Old content is no news.
    pub fn of<'a>(expectation: &'a Expectation, selector: &'a str, is_old: bool) -> Option<(Self, &'a str)> {
        match expectation {
            Expectation::TextContains(text) | Expectation::TextEquals(text) if !is_old => Some((Self::Content, text)),
            Expectation::Visible if !is_old => Some((Self::Content, selector)),
            Expectation::Checked | Expectation::Unchecked => Some((Self::Content, selector)),
            Expectation::Count(1..) | Expectation::TextDiffers(_) => Some((Self::State, selector)),
            _ => expectation.is_negative().then_some((Self::Absence, selector)),
        }
    }
}

/// The finding for the first write since the clock stood at `since` that was refused while the page said otherwise.
pub fn review(activity: &Activity, rules: &RuleContext, since: u64) -> Option<Finding> {
    // A form that comes back refused is a page, which has a rule of its own.
    let is_scripted =
        |write: &&Request| write.began > since && !matches!(write.resource, Resource::Page | Resource::Frame);
    requests::refused_writes(activity, rules).into_iter().filter(is_scripted).find_map(|write| {
        let (said, step) = claim_despite(write, activity, rules)?;
        let finding = Finding::new(Rule::WriteRefused, "a write was refused, and the page said that it had worked");
        Some(
            finding
                .expected(format!("\"{said}\" only after a write that worked"))
                .actual(rules.describe(write))
                .in_step(step),
        )
    })
}

/// What the page said as if `write` had worked, and the step to blame.
fn claim_despite<'a>(write: &Request, activity: &'a Activity, rules: &'a RuleContext) -> Option<(&'a str, usize)> {
    // What a flow checks after its next write is about that one.
    let next =
        requests::input_writes(activity, rules).into_iter().map(|other| other.step).find(|step| *step > write.step);
    let is_about_it = |seen: &&Sighting| seen.step > write.step && next.is_none_or(|next| seen.step < next);
    let (checked, states): (Vec<_>, Vec<_>) =
        rules.sightings.iter().filter(is_about_it).partition(|seen| seen.kind == SightingKind::Content);
    let shown: Vec<_> = activity.flashes.iter().filter(|flash| flash.step == write.step).collect();
    let is_short = |flash: &Flash| flash.text.chars().count() <= MAX_MESSAGE_CHARS;
    let is_complaint = |flash: &Flash| {
        Some(flash.at) > write.answered && is_short(flash) && (flash.marked || tells_of_refusal(&flash.text))
    };
    let quotes_complaint = |seen: &Sighting| {
        Some(seen.at) > write.answered
            && !claims_success(&seen.subject)
            && (tells_of_refusal(&seen.subject)
                || shown.iter().any(|flash| is_complaint(flash) && mentions(&flash.text, &seen.subject)))
    };
    let has_complained = shown.iter().any(|flash| is_complaint(flash));
    // A page may also find the fault by itself, ahead of the server.
    if checked.iter().any(|seen| quotes_complaint(seen) || tells_of_refusal(&seen.subject) && !seen.is_entered) {
        return None;
    }
    let passes_for_success = |seen: &&&Sighting| {
        let is_ahead = shown.iter().any(|flash| flash.is_ahead && flash.says(&seen.subject, Matching::Words));
        let is_unaware = is_ahead || Some(seen.at) < write.answered || !write.is_answer_read && !has_complained;
        claims_success(&seen.subject)
            || !shows_progress(&seen.subject) && (is_unaware || seen.is_entered && !has_complained)
    };
    let moved_on = |seen: &&&Sighting| {
        let looks_done = match seen.kind {
            SightingKind::Absence => write.method == "DELETE",
            _ => claims_success(&seen.subject.replace(['/', '-', '_'], ".")),
        };
        !has_complained && (looks_done || !write.is_answer_read)
    };
    if let Some(seen) = checked.last().filter(passes_for_success).or(states.iter().find(moved_on)) {
        return Some((&seen.subject, seen.step));
    }
    let success = shown.iter().rfind(|flash| is_short(flash) && flash.lines.lines().any(claims_success));
    success.filter(|_| !has_complained).map(|flash| (flash.text.as_str(), write.step))
}

/// How the answer to a write took away `text`, which had shown ahead of it since the clock stood at `since`.
///
/// A text that makes way for a success has not been taken back.
pub(crate) fn withdrawal<'a>(activity: &'a Activity, text: &str, since: u64) -> Option<&'a Withdrawal> {
    let took_it = |gone: &&Withdrawal| {
        gone.at > since && Matching::Substring.finds(&gone.lines, text) && !Matching::Words.finds(&gone.left, text)
    };
    let gone = activity.withdrawals.iter().find(took_it).filter(|_| !shows_progress(text))?;
    let is_confirmed = |flash: &Flash| flash.at > since && claims_success(&flash.text) && !mentions(&flash.text, text);
    (!activity.flashes.iter().any(is_confirmed)).then_some(gone)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{rules, sent, to};

    /// The write of `sent` is answered at 20.
    const BEFORE: u64 = 15;
    const AFTER: u64 = 25;

    fn read(request: Request) -> Request {
        Request { is_answer_read: true, ..request }
    }

    fn flash(text: &str, at: u64) -> Flash {
        Flash { text: text.into(), lines: text.into(), at, step: 1, ..Flash::default() }
    }

    /// Whether a flow fails that checks for each of `checked`, on a page that shows `more` too.
    fn fails(requests: &[Request], checked: &[(&str, u64)], more: &[Flash]) -> bool {
        let sighting = |(index, (text, at)): (usize, &(&str, u64))| Sighting {
            step: index + 2,
            subject: (*text).to_owned(),
            at: *at,
            is_entered: *text == "Buy milk",
            kind: match *text {
                "li" => SightingKind::Absence,
                path if path.starts_with('/') => SightingKind::State,
                _ => SightingKind::Content,
            },
        };
        let rules = RuleContext { sightings: checked.iter().enumerate().map(sighting).collect(), ..rules() };
        let flashes = more.iter().cloned().chain(checked.iter().map(|(text, at)| flash(text, *at))).collect();
        review(&Activity { requests: requests.to_vec(), flashes, ..Activity::default() }, &rules, 0).is_some()
    }

    #[test]
    fn a_page_must_not_pass_a_refusal_off_as_a_success() {
        let (unread, seen) = ([sent("POST", 403)], [read(sent("POST", 403))]);
        assert!(fails(&seen, &[("Saved", AFTER)], &[]));
        assert!(fails(&seen, &[("Following", BEFORE)], &[flash("Try again", AFTER)]));
        assert!(fails(&seen, &[("Following", AFTER)], &[Flash { is_ahead: true, ..flash("Following", AFTER) }]));
        assert!(fails(&seen, &[("Buy milk", AFTER)], &[]));
        assert!(fails(&unread, &[("2 rules", AFTER)], &[]));
        assert!(fails(&seen, &[], &[flash("Profile updated", AFTER)]));
        assert!(fails(&[Request { is_refused_in_body: true, ..sent("POST", 200) }], &[("Saved", AFTER)], &[]));
        assert!(!fails(&[sent("POST", 200)], &[("Saved", AFTER)], &[]));
    }

    #[test]
    fn nor_move_on_as_if_it_had_worked() {
        let (unread, seen) = ([sent("POST", 403)], [read(sent("POST", 403))]);
        assert!(fails(&unread, &[("/next", AFTER)], &[]) && fails(&seen, &[("/order/thanks", AFTER)], &[]));
        assert!(fails(&[read(sent("DELETE", 403))], &[("li", AFTER)], &[]));
        assert!(!fails(&seen, &[("/billing", AFTER)], &[]) && !fails(&seen, &[("li", AFTER)], &[]));
    }

    #[test]
    fn a_flow_may_be_about_the_refusal() {
        let (unread, seen) = ([sent("POST", 409)], [read(sent("POST", 409))]);
        assert!(!fails(&unread, &[("That name is taken", AFTER)], &[]));
        assert!(!fails(&seen, &[("Ce nom est pris", AFTER)], &[]));
        assert!(!fails(
            &unread,
            &[("Ce nom est pris", AFTER)],
            &[Flash { marked: true, ..flash("Ce nom est pris", AFTER) }]
        ));
        assert!(!fails(&seen, &[("Saved", BEFORE), ("Could not save", AFTER)], &[]));
        assert!(!fails(&seen, &[("Buy milk", AFTER)], &[flash("Buy milk is already there", AFTER)]));
        assert!(!fails(&seen, &[("Saving…", BEFORE)], &[]));
        assert!(!fails(&unread, &[], &[]));
    }

    #[test]
    fn a_refusal_that_was_made_good_or_is_beside_the_point_does_not_count() {
        let again = |url| Request { began: 21, answered: Some(22), ..to(url, sent("POST", 201)) };
        let saved = [("Saved", AFTER)];
        assert!(!fails(&[sent("POST", 401), again("http://a.test/a")], &saved, &[]));
        assert!(!fails(&[to("http://a.test/a/7", sent("PUT", 404)), again("http://a.test/a")], &saved, &[]));
        assert!(fails(&[sent("POST", 401), again("http://a.test/refresh")], &saved, &[]));
        assert!(!fails(&[to("http://a.test/api/analytics", sent("POST", 404))], &saved, &[]));
    }

    #[test]
    fn a_text_is_taken_back_unless_it_was_progress_or_a_success_follows() {
        let is_taken_back = |text: &str, left: &str, then: &str| {
            let gone = Withdrawal { lines: text.into(), left: left.into(), request: String::new(), at: AFTER };
            let flashes = vec![flash(text, BEFORE), flash(then, AFTER)];
            withdrawal(&Activity { withdrawals: vec![gone], flashes, ..Activity::default() }, text, 10).is_some()
        };
        assert!(is_taken_back("Following", "", "") && is_taken_back("Saved", "Not saved", "Not saved"));
        assert!(!is_taken_back("Saving", "", "") && !is_taken_back("On its way", "Done", "Done"));
        assert!(!is_taken_back("Buy milk", "Buy milk #7", ""));
    }
}
