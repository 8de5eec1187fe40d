//! The rule `error-overlay`: a dev server's error over the page.

use super::screen::Broken;
use crate::prelude::*;

pub(super) fn check(screen: &Screen, _is_uniform: bool) -> Option<Broken> {
    let finding = Finding::new(Rule::ErrorOverlay, "the dev server shows an error").actual(screen.overlay.as_ref()?);
    Some(Broken { finding, may_pass_with_time: false, fails_unasked: true })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{broken_on, sound_screen};

    #[test]
    fn an_overlay_comes_before_what_it_causes_and_fails_any_picture() {
        let screen = Screen { overlay: Some("Unexpected token".into()), ..Screen::default() };
        assert_eq!(broken_on(&screen, false), [Rule::ErrorOverlay, Rule::BlankScreen]);
        assert!(check(&screen, false).is_some_and(|broken| broken.fails_unasked && !broken.may_pass_with_time));
        assert_eq!(check(&sound_screen(), false), None);
    }
}
