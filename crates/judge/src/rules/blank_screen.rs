//! The rule `blank-screen`: a screen that shows nothing.

use super::screen::Broken;
use crate::prelude::*;

pub(super) fn check(screen: &Screen, is_uniform: bool) -> Option<Broken> {
    // A page that shows only its spinner is loading, whether or not that rule is lifted.
    let is_empty = !screen.has_content && screen.spinners.is_empty();
    let actual = if is_uniform { "the picture has a single colour" } else { "no text, control or picture is visible" };
    let finding = Finding::new(Rule::BlankScreen, "the screen is blank").actual(actual);
    (is_uniform || is_empty).then_some(Broken { finding, may_pass_with_time: true, fails_unasked: true })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{broken_on, sound_screen};

    #[test]
    fn blank_is_told_from_the_dom_or_from_the_pixels() {
        assert_eq!(broken_on(&sound_screen(), false), []);
        assert_eq!(broken_on(&sound_screen(), true), [Rule::BlankScreen]);
        assert!(
            check(&Screen::default(), false).is_some_and(|broken| broken.fails_unasked && broken.may_pass_with_time)
        );
    }

    #[test]
    fn a_spinner_hides_no_blank_picture() {
        let loading = Screen { spinners: vec!["div".into()], ..Screen::default() };
        assert_eq!(broken_on(&loading, true), [Rule::BlankScreen, Rule::StuckSpinner]);
    }
}
