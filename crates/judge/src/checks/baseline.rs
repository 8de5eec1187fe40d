//! `assert_screenshot`: the screen against its baseline.

use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;

/// The finding on a screenshot without a baseline, once a reviewer has rejected it.
pub fn rejected(mut finding: Finding) -> Finding {
    finding.rule = Rule::ScreenshotRejected;
    "a reviewer has rejected this screenshot".clone_into(&mut finding.message);
    finding
}
