//! `back` and `forward`: whether there was a page to go to.

use crate::{Checked, Finding, Rule};

/// Judges a move that has ended at `url`. A tab's history starts with a blank page, which is none of the app's.
pub fn check(forward: bool, has_moved: bool, url: &str) -> Checked {
    let (way, page) = if forward { ("forward", "later") } else { ("back", "earlier") };
    let finding =
        Finding::new(Rule::ActionFailed, format!("cannot go {way}")).actual(format!("the tab has no {page} page"));
    if has_moved && url != "about:blank" { Ok(()) } else { Err(finding.into()) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_move_must_end_on_a_page() {
        let moves = [(true, "http://a.test"), (false, "http://a.test"), (true, "about:blank")];
        assert_eq!(moves.map(|(has_moved, url)| super::check(false, has_moved, url).is_ok()), [true, false, false]);
    }
}
