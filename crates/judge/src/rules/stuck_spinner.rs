//! The rule `stuck-spinner`: a loading indicator that stays.

use super::screen::Broken;
use crate::prelude::*;

pub(super) fn check(screen: &Screen, _is_uniform: bool) -> Option<Broken> {
    let actual = format!("{} does not go away", screen.spinners.first()?);
    let finding = Finding::new(Rule::StuckSpinner, "the page is still loading").actual(actual);
    Some(Broken { finding, may_pass_with_time: true, fails_unasked: !screen.has_content })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{broken_on, sound_screen};

    #[test]
    fn a_page_that_is_only_a_spinner_fails_even_unasked() {
        let loading = Screen { spinners: vec!["div.spinner".into()], ..sound_screen() };
        let alone = Screen { has_content: false, ..loading.clone() };
        assert_eq!(broken_on(&alone, false), [Rule::StuckSpinner]);
        assert_eq!([alone, loading].map(|screen| check(&screen, false).unwrap().fails_unasked), [true, false]);
    }
}
