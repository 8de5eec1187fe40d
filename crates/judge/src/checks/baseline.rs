//! `assert_screenshot`: the screen against its baseline.

use crate::compare::pixels::{Difference, Picture};
use crate::{Finding, Rule};

/// How `picture` differs from `baseline`, if more than the share `threshold` of its pixels do.
pub fn difference(picture: &Picture, baseline: &Picture, threshold: f64) -> Option<Difference> {
    Some(picture.compare(baseline)).filter(|difference| difference.share > threshold)
}

/// The finding on a screenshot that differs from the baseline at `path`.
pub fn changed(path: String, difference: &Difference) -> Finding {
    let actual = format!("{} pixels differ ({:.2}%)", difference.changed, difference.share * 100.0);
    Finding::new(Rule::ScreenshotChanged, "the screen differs from its baseline").expected(path).actual(actual)
}

/// The finding on a screenshot that has no baseline at `path`. It leaves the flow undecided.
pub fn missing(path: String) -> Finding {
    Finding::new(Rule::NeedsBaseline, "this screenshot has no baseline").expected(path)
}

/// The finding on a screenshot without a baseline, once a reviewer has rejected it.
pub fn rejected(mut finding: Finding) -> Finding {
    finding.rule = Rule::ScreenshotRejected;
    "a reviewer has rejected this screenshot".clone_into(&mut finding.message);
    finding
}
