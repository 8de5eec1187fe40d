//! `assert_text`: whether a person could see a text.

use uiproof_core::observation::TextSighting;

use crate::prelude::*;
use crate::rules::check_undone::Doubt;

/// A text that was seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seen {
    /// The [`Activity::clock`] at which it showed.
    pub at: u64,
    /// Whether it was there before the last input.
    pub is_old: bool,
}

/// The clock at which `text` first appeared after `since`, if only briefly.
pub fn flashed_at(activity: &Activity, text: &str, matching: Matching, since: u64) -> Option<u64> {
    activity.flashes_after(since).find(|flash| flash.says(text, matching)).map(|flash| flash.at)
}

/// Judges one look, which counts as made at the clock `at`.
pub fn check(seen: TextSighting, counts_flashes: bool, at: u64) -> Checked<Seen> {
    if seen.visible > 0 || seen.flashed && counts_flashes {
        return Ok(Seen { at, is_old: seen.old && !seen.flashed });
    }
    let mut finding = Finding::new(Rule::CheckFailed, "expected text is not visible");
    finding.actual = seen.obstacle.map(|obstacle| format!("the page has the text, but {obstacle}"));
    Err(finding.into())
}

/// `assert_title`: fails unless `title` says `expected`.
pub fn check_title(title: &str, expected: &str, matching: Matching) -> Checked {
    let finding =
        super::failed("the title is another", format!("\"{title}\"")).expected(format!("a title with \"{expected}\""));
    if !expected.trim().is_empty() && matching.finds(title, expected) { Ok(()) } else { Err(finding.into()) }
}

/// `remember`: fails if the element has no `text`, since anything would later differ from that.
pub fn check_memorable(description: &str, text: String) -> Checked<String> {
    let finding = super::failed("there is nothing to remember", format!("{description} shows no text"));
    if text.trim().is_empty() { Err(finding.into()) } else { Ok(text) }
}

impl Seen {
    /// Why it may yet be undone. The last input began at `action_clock`.
    pub fn doubt(self, is_typed: bool, action_clock: u64) -> Doubt {
        match self.is_old {
            true => Doubt::Old,
            false if is_typed => Doubt::Echo(self.at),
            false => Doubt::New(action_clock),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_has_gone_counts_only_where_flashes_do_and_is_never_old() {
        for (visible, flashed, counts_flashes, is_old) in
            [(1, false, true, Some(true)), (0, true, true, Some(false)), (0, true, false, None), (0, false, true, None)]
        {
            let seen = TextSighting { visible, flashed, old: true, ..TextSighting::default() };
            assert_eq!(check(seen, counts_flashes, 0).ok().map(|seen| seen.is_old), is_old);
        }
    }

    #[test]
    fn a_title_must_say_the_words_and_an_empty_text_is_not_remembered() {
        let holds = |expected| check_title("12 orders – Shop", expected, Matching::Words).is_ok();
        assert_eq!(["12 Orders", "2 orders", ""].map(holds), [true, false, false]);
        assert_eq!(["4", " "].map(|text| check_memorable("b", text.into()).is_ok()), [true, false]);
    }
}
