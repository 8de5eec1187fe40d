//! The rules that every screenshot is held to.

use uiproof_core::observation::Screen;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;

/// The rules that a screen breaks, the gravest first. `is_uniform` is whether its picture has a single colour.
pub fn review(screen: &Screen, is_uniform: bool) -> Vec<Finding> {
    let overlay = screen
        .overlay
        .iter()
        .map(|text| Finding::new(Rule::ErrorOverlay, "the dev server shows an error").actual(text));
    let spinner = screen.spinners.first().map(|spinner| {
        Finding::new(Rule::StuckSpinner, "the page is still loading").actual(format!("{spinner} does not go away"))
    });
    let blank = (is_uniform || !screen.has_content).then(|| {
        let actual =
            if is_uniform { "the picture has a single colour" } else { "no text, control or picture is visible" };
        Finding::new(Rule::BlankScreen, "the screen is blank").actual(actual)
    });
    let images = screen.broken_images.first().map(|first| {
        let more =
            Some(screen.broken_images.len() - 1).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        Finding::new(Rule::BrokenImage, "an image did not load").actual(format!("{first}{}", more.unwrap_or_default()))
    });
    // A page that shows only its spinner is loading, whether or not that rule is lifted.
    overlay.chain(blank.filter(|_| is_uniform || spinner.is_none())).chain(spinner).chain(images).collect()
}

/// Whether waiting may fix it.
pub fn may_pass_with_time(rule: Rule) -> bool {
    matches!(rule, Rule::BlankScreen | Rule::StuckSpinner)
}

/// Whether it fails even the picture that uiproof takes unasked at the end of a flow.
///
/// A flow may well end while something is loading, so the lesser rules are only notes there.
pub fn fails_unasked(rule: Rule, screen: &Screen) -> bool {
    matches!(rule, Rule::BlankScreen | Rule::ErrorOverlay) || rule == Rule::StuckSpinner && !screen.has_content
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(screen: &Screen, is_uniform: bool) -> Vec<Rule> {
        review(screen, is_uniform).iter().map(|finding| finding.rule).collect()
    }

    #[test]
    fn blank_is_told_from_the_dom_or_from_the_pixels() {
        let sound = Screen { has_content: true, ..Screen::default() };
        assert_eq!(rules(&sound, false), []);
        assert_eq!(rules(&sound, true), [Rule::BlankScreen]);
        assert_eq!(rules(&Screen::default(), false), [Rule::BlankScreen]);
    }

    #[test]
    fn a_page_that_is_only_a_spinner_fails_even_unasked() {
        let loading = Screen { spinners: vec!["div.spinner".into()], ..Screen::default() };
        assert_eq!(rules(&loading, false), [Rule::StuckSpinner]);
        assert!(fails_unasked(Rule::StuckSpinner, &loading));
        assert!(!fails_unasked(Rule::StuckSpinner, &Screen { has_content: true, ..loading }));
    }
}
