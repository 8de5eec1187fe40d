//! The rules that every screenshot is held to.

use super::{blank_screen, broken_image, error_overlay, stuck_spinner};
use crate::prelude::*;

/// The gravest first. Each is told whether the picture has a single colour.
const SCREEN_RULES: [fn(&Screen, bool) -> Option<Broken>; 4] =
    [error_overlay::check, blank_screen::check, stuck_spinner::check, broken_image::check];

/// A rule that a screen breaks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broken {
    /// What is wrong.
    pub finding: Finding,
    /// Whether it is worth waiting for the page to finish.
    pub may_pass_with_time: bool,
    /// Whether it fails even the picture that no step asks for. A flow may well end while something is loading.
    pub fails_unasked: bool,
}

/// The rules that a screen breaks, the gravest first. `is_uniform` is whether its picture has a single colour.
pub fn review(screen: &Screen, is_uniform: bool) -> Vec<Broken> {
    SCREEN_RULES.iter().filter_map(|check| check(screen, is_uniform)).collect()
}

impl Broken {
    /// Whether it fails the picture of `step`, and is no mere note.
    pub fn fails(&self, rules: &RuleContext, step: usize, is_asked_for: bool) -> bool {
        !rules.lifts(self.finding.rule, step) && (is_asked_for || self.fails_unasked)
    }
}
