//! The rule `broken-image`: a visible image that did not load.

use super::screen::Broken;
use crate::prelude::*;

pub(super) fn check(screen: &Screen, _is_uniform: bool) -> Option<Broken> {
    let (first, more) = screen.broken_images.split_first()?;
    let actual = if more.is_empty() { first.clone() } else { format!("{first} and {} more", more.len()) };
    let finding = Finding::new(Rule::BrokenImage, "an image did not load").actual(actual);
    Some(Broken { finding, may_pass_with_time: false, fails_unasked: false })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{rules, sound_screen};

    #[test]
    fn broken_images_fail_only_a_picture_that_was_asked_for() {
        let screen = Screen { broken_images: vec!["a.png".into(), "b.png".into()], ..sound_screen() };
        let broken = check(&screen, false).unwrap();
        assert_eq!(broken.finding.actual.as_deref(), Some("a.png and 1 more"));
        assert_eq!([true, false].map(|is_asked_for| broken.fails(&rules(), 1, is_asked_for)), [true, false]);
    }
}
