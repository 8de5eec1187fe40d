//! What a layout inspection and an accessibility audit have found.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::redact::Redactor;
use crate::result::detail::Outline;
use crate::text::{counted, excerpt};

/// The value of `prefers-color-scheme`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColorScheme {
    /// The usual one.
    Light,
    /// Light text on a dark ground.
    Dark,
}

/// What is wrong with a layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LayoutFaultKind {
    /// The page is wider than its window.
    ScrollsSideways,
    /// A text or a control lies beyond the window, where no scrolling reaches it.
    OffScreen,
    /// A box cuts a text or a control off.
    CutOff,
    /// A box lies over a text or a control, however the page is scrolled.
    Covered,
    /// Two texts are drawn through each other.
    Collision,
    /// A text has nearly the colour of its background.
    Faint,
    /// A text or a field runs over the edge of the box that it is in.
    SticksOut,
}

/// What the measures of a page say may be wrong at one width. Things that have one cause are one suspect.
#[derive(Debug, Clone, Deserialize)]
pub struct Suspect {
    /// The frame that it is in.
    #[serde(default)]
    pub frame: String,
    /// The same at every width.
    pub key: String,
    /// What may be wrong.
    pub kind: LayoutFaultKind,
    /// How bad it is, beside others of its kind.
    pub amount: f64,
    /// The texts that it affects.
    pub texts: Vec<String>,
}

/// An element that takes part in a fault.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    /// As in [`LayoutFault::element`].
    pub element: String,
    /// Its text, if that is what collides.
    pub text: String,
}

/// One element of a suspect, scrolled into view.
#[derive(Debug, Clone, Deserialize)]
pub struct ShownSuspect {
    /// As in [`LayoutFault::element`].
    pub element: String,
    /// Its text or its name.
    pub text: String,
    /// What cuts it, covers it or collides with it.
    pub other: Option<Culprit>,
    /// How many things are to be taken away in turn, to see their pixels.
    pub inks: usize,
    /// The part of the window in which to compare pixels.
    pub clip: Outline,
    /// Where it is in the window.
    pub outline: Outline,
}

/// The pixels that differ between a picture with a text or a control, and one without it.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ink {
    /// The best contrast ratio between one of them and what is behind it.
    pub contrast: f64,
    /// Their greatest difference in red or green, from 0 to 255.
    pub shift: u8,
    /// How many lie beside a pixel of the other text.
    pub touching: usize,
    /// The widest stretch without any, as a share of the picture's width.
    pub bare_widths: f64,
    /// The same stretch, as a multiple of the picture's height.
    pub bare_heights: f64,
}

/// A fault that pixels have confirmed. Its texts are not redacted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LayoutFault {
    /// What is wrong.
    pub kind: LayoutFaultKind,
    /// The element and the landmark around it, as in `form#pay button`. It has no class, index or generated id.
    pub element: String,
    /// Its text or its name.
    pub text: String,
    /// Every text that the same cause affects, at any width.
    pub texts: Vec<String>,
    /// What cuts it, covers it or collides with it.
    pub other: Option<Culprit>,
    /// The widths at which it was seen.
    pub widths: Vec<RangeInclusive<u32>>,
    /// The first scheme in which it was seen.
    pub scheme: ColorScheme,
    /// A PNG of the window, with a frame around the fault.
    #[serde(skip)]
    pub picture: Option<Vec<u8>>,
}

impl LayoutFault {
    /// One line without secrets: `button "Pay" is cut off at 320 to 412 px`.
    pub fn describe(&self, secrets: &Redactor) -> String {
        let name = |element: &str, text: &str| match text {
            "" => secrets.redact(element),
            _ => format!("{} \"{}\"", secrets.redact(element), excerpt(&secrets.redact(text), 40)),
        };
        let other = self.other.as_ref().map(|other| name(&other.element, &other.text));
        let joined = |word: &str| other.as_ref().map(|other| format!(" {word} {other}")).unwrap_or_default();
        let wrong = match self.kind {
            LayoutFaultKind::ScrollsSideways => "makes the page scroll sideways".to_owned(),
            LayoutFaultKind::OffScreen => "is off the screen".to_owned(),
            LayoutFaultKind::CutOff => format!("is cut off{}", joined("by")),
            LayoutFaultKind::Covered => format!("is covered{}", joined("by")),
            LayoutFaultKind::Collision => format!("collides{}", joined("with")),
            LayoutFaultKind::Faint => "is too faint to read".to_owned(),
            LayoutFaultKind::SticksOut => format!("sticks out of {}", other.as_deref().unwrap_or("its box")),
        };
        let range = |range: &RangeInclusive<u32>| match (range.start(), range.end()) {
            (from, to) if from == to => from.to_string(),
            (from, to) => format!("{from} to {to}"),
        };
        let widths = self.widths.iter().map(range).collect::<Vec<_>>().join(", ");
        let scheme = if self.scheme == ColorScheme::Dark { " in the dark scheme" } else { "" };
        let more = match self.texts.len() {
            0 | 1 => String::new(),
            all => format!(" (and {})", counted(all - 1, "other")),
        };
        format!("{}{more} {wrong} at {widths} px{scheme}", name(&self.element, &self.text))
    }
}

/// What axe-core says of a page.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Audit {
    /// A rule that was to be skipped, and that axe-core does not have.
    pub unknown_rule: Option<String>,
    /// Whether nothing that shows matches `within`.
    pub scope_missing: bool,
    /// The rules that the page breaks.
    pub violations: Vec<Violation>,
}

/// How much a violation hinders people, as axe-core rates it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "the names are axe-core's")]
pub enum Impact {
    Minor,
    Moderate,
    Serious,
    Critical,
}

/// A rule of axe-core that a page breaks.
#[derive(Debug, Clone, Deserialize)]
pub struct Violation {
    /// The rule's id.
    pub rule: String,
    /// How much it hinders people.
    pub impact: Impact,
    /// What the rule asks for.
    pub help: String,
    /// The elements that break it.
    pub elements: Vec<String>,
    /// Where they are in a screenshot.
    pub outlines: Vec<Outline>,
}
