//! What `assert_layout` and `assert_accessible` are asked to look at.

use std::ops::RangeInclusive;

use super::template::Template;
use super::texts::Texts;
use crate::input::{Key, Kind, Shape};

const IGNORE: Key = Key::new("ignore", Kind::Texts, "Selectors of the parts to leave out.");

pub(super) const LAYOUT_KEYS: Shape = &[
    Key::new("min_width", Kind::Number, "The narrowest window to try, in CSS pixels; 320 by default.").checks(),
    Key::new("max_width", Kind::Number, "The widest window to try; 1440 by default.").checks(),
    IGNORE,
];

pub(super) const ACCESSIBILITY_KEYS: Shape = &[
    Key::text("within", "A selector for the part of the page to audit.").checks(),
    IGNORE,
    Key::new("skip", Kind::Texts, "Ids of axe-core's rules to leave out, as in color-contrast."),
];

/// A layout inspection, with its variables filled in.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LayoutRequest {
    /// The narrowest window, in CSS pixels.
    pub min_width: u32,
    /// The widest.
    pub max_width: u32,
    /// Selectors of the parts to leave out.
    pub ignore: Vec<String>,
}

impl Default for LayoutRequest {
    fn default() -> Self {
        Self { min_width: 320, max_width: 1440, ignore: Vec::new() }
    }
}

pub(super) fn widths(step: &Texts<'_>) -> Option<RangeInclusive<u32>> {
    let pixels = |text: &str| text.parse().ok().filter(|pixels| (100..=8000).contains(pixels));
    let width = |key| step.fields.parsed(key, "a whole number of pixels from 100 to 8000", pixels);
    let usual = LayoutRequest::default();
    let (min, max) = (width("min_width").unwrap_or(usual.min_width), width("max_width").unwrap_or(usual.max_width));
    if min > max {
        return step.refuse(&format!("`min_width` is {min}, which is above `max_width`, {max}"), "set both");
    }
    Some(min..=max)
}

/// An accessibility audit.
#[derive(Debug, Clone)]
pub struct AuditRequest {
    /// A selector for the part of the page to audit.
    pub within: Option<Template>,
    /// Selectors of the parts to leave out.
    pub ignore: Vec<Template>,
    /// Ids of axe-core's rules to leave out.
    pub skip: Vec<Template>,
}

#[cfg(test)]
mod tests {
    use crate::flow::{self, Action, NoIncludes};
    use crate::input::Source;
    use crate::project::config::Config;

    #[test]
    fn widths_are_whole_pixels_in_their_order() {
        let parse = |keys: &str| {
            let source = Source::new("a.yaml", &format!("steps: [{{action: assert_layout, {keys}}}]"));
            flow::parse("a", &source, &Config::default(), &NoIncludes)
        };
        let flow = parse("min_width: 768").value.unwrap();
        assert!(matches!(&flow.steps[0].action, Action::AssertLayout { widths, .. } if *widths == (768..=1440)));
        for (keys, problem) in [
            ("min_width: 1600", "above `max_width`, 1440"),
            ("max_width: 40", "`max_width` cannot be `40`"),
            ("min_width: 320.5", "`min_width` cannot be"),
            ("min_widht: 768", "min_width"),
        ] {
            let parsed = parse(keys);
            assert!(parsed.problems[0].to_string().contains(problem), "{:?}", parsed.problems);
        }
    }
}
