//! `assert_layout`: which suspects are faults, and at which widths.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use uiproof_core::observation::layout::{ColorScheme, Ink, LayoutFault, LayoutFaultKind, ShownSuspect, Suspect};
use uiproof_core::redact::Redactor;
use uiproof_core::text::counted;

use crate::{Checked, Finding, Rule};

/// Below this contrast ratio, text is hard to make out. Pale hints have 1.5 or more.
const FAINT: f64 = 1.4;
/// A page with more faults than this is not searched further.
const MAX_FAULTS: usize = 30;

/// Whether the pixels bear a suspect out. Without `ink`, there was nothing to draw.
pub fn is_confirmed(kind: LayoutFaultKind, ink: Option<Ink>) -> bool {
    let Some(ink) = ink else { return true };
    match kind {
        // A round or ragged cover leaves some letters free.
        LayoutFaultKind::Covered => ink.bare_widths >= 0.9 || ink.bare_heights >= 2.0,
        LayoutFaultKind::Collision => ink.touching >= 6,
        // Red on green is as bright as its ground, and can be read.
        LayoutFaultKind::Faint => ink.contrast < FAINT && ink.shift <= 96,
        // What is left of it must show, or else all of it is hidden on purpose.
        LayoutFaultKind::CutOff | LayoutFaultKind::OffScreen | LayoutFaultKind::SticksOut => ink.contrast >= 1.2,
        // It is asked only whether a box draws anything beyond the window, however pale.
        LayoutFaultKind::ScrollsSideways => ink.contrast > 1.0,
    }
}

/// What the looks at one page have found so far.
#[derive(Debug, Default)]
pub struct Inspection {
    looks: BTreeMap<(ColorScheme, u32), Vec<Suspect>>,
    /// How bad each suspect was when it was last put to the pixels.
    tried: BTreeMap<(Option<ColorScheme>, String), f64>,
    faults: Vec<(String, LayoutFault)>,
}

impl Inspection {
    /// Takes in a look, and gives the suspects to put to the pixels: new ones, and those that have grown much worse.
    pub fn note(&mut self, scheme: ColorScheme, width: u32, suspects: Vec<Suspect>) -> Vec<Suspect> {
        let mut open = suspects.clone();
        open.retain(|suspect| {
            let is_known = self.faults.iter().any(|(key, _)| *key == suspect.key);
            // Only faintness depends on the scheme.
            let scheme = (suspect.kind == LayoutFaultKind::Faint).then_some(scheme);
            let tried = self.tried.entry((scheme, suspect.key.clone())).or_default();
            let is_open = !is_known && suspect.amount > 1.5 * *tried;
            *tried = if is_open { suspect.amount } else { *tried };
            is_open
        });
        self.looks.insert((scheme, width), suspects);
        open
    }

    /// Whether enough faults are known.
    pub fn is_full(&self) -> bool {
        self.faults.len() >= MAX_FAULTS
    }

    /// Notes that `suspect` is a fault.
    pub fn confirm(&mut self, scheme: ColorScheme, suspect: Suspect, shown: ShownSuspect, picture: Option<Vec<u8>>) {
        let ShownSuspect { element, text, other, .. } = shown;
        let (texts, widths) = (Vec::new(), Vec::new());
        let fault = LayoutFault { kind: suspect.kind, element, text, texts, other, widths, scheme, picture };
        self.faults.push((suspect.key, fault));
    }

    /// Each width that was looked at in `scheme`, in order, with the suspect `key` if it was there.
    fn sightings<'s>(&'s self, scheme: ColorScheme, key: &'s str) -> impl Iterator<Item = (u32, Option<&'s Suspect>)> {
        let looks = self.looks.range((scheme, 0)..=(scheme, u32::MAX));
        looks.map(move |((_, width), suspects)| (*width, suspects.iter().find(|suspect| suspect.key == key)))
    }

    /// The width that tells most about where a fault of `scheme` begins or ends. The first faults come first.
    pub fn next_width(&self, scheme: ColorScheme) -> Option<u32> {
        self.faults.iter().filter(|(_, fault)| fault.scheme == scheme).find_map(|(key, _)| {
            let pairs = self.sightings(scheme, key).zip(self.sightings(scheme, key).skip(1));
            let edges = pairs.filter(|(narrow, wide)| narrow.1.is_some() != wide.1.is_some() && wide.0 - narrow.0 > 1);
            edges.map(|(narrow, wide)| narrow.0.midpoint(wide.0)).next()
        })
    }

    /// The faults, in the order in which they were found.
    pub fn into_faults(mut self) -> Vec<LayoutFault> {
        let faults = std::mem::take(&mut self.faults);
        let complete = |(key, fault): (String, LayoutFault)| {
            let (mut widths, mut texts) = (Vec::<RangeInclusive<u32>>::new(), BTreeSet::new());
            let mut start = None;
            for (width, suspect) in self.sightings(fault.scheme, &key) {
                start = suspect.and(start.or(Some(width)));
                widths.pop_if(|last| Some(*last.start()) == start);
                widths.extend(start.map(|start| start..=width));
                texts.extend(suspect.into_iter().flat_map(|suspect| suspect.texts.clone()));
            }
            LayoutFault { widths, texts: texts.into_iter().collect(), ..fault }
        };
        faults.into_iter().map(complete).collect()
    }
}

/// Fails on any fault.
pub fn check(faults: &[LayoutFault], secrets: &Redactor) -> Checked {
    let mut lines = faults.iter().map(|fault| fault.describe(secrets));
    let Some(first) = lines.next() else { return Ok(()) };
    let finding = Finding::new(Rule::BrokenLayout, format!("the layout has {}", counted(faults.len(), "fault")));
    Err(lines.take(9).fold(finding.actual(first), Finding::cause).into())
}

/// Whether an earlier version of the page, which had the faults `base`, did not have this one.
///
/// A fault is old while its element or one of its texts had it, and only at widths at which the base was broken too.
pub fn is_new(fault: &LayoutFault, base: &[LayoutFault]) -> bool {
    /// Two inspections may sample other widths, which are up to this far apart.
    const SLACK: u32 = 200;
    let is_same = |old: &&LayoutFault| {
        let shares_text = fault.texts.iter().any(|text| !text.is_empty() && old.texts.contains(text));
        let is_same_place = (&old.element, &old.other) == (&fault.element, &fault.other);
        (old.kind, old.scheme) == (fault.kind, fault.scheme)
            && (shares_text || is_same_place && old.texts.len() >= fault.texts.len())
    };
    let was_broken = |width: &u32| {
        let mut ranges = base.iter().filter(is_same).flat_map(|old| &old.widths);
        ranges.any(|old| (old.start().saturating_sub(SLACK)..=old.end() + SLACK).contains(width))
    };
    !fault.widths.iter().all(|range| was_broken(range.start()) && was_broken(range.end()))
}

#[cfg(test)]
mod tests {
    use LayoutFaultKind::{Collision, Covered, CutOff, Faint, ScrollsSideways, SticksOut};
    use proptest::prelude::*;
    use uiproof_core::result::detail::Outline;

    use super::*;

    fn suspect(amount: f64) -> Suspect {
        Suspect { frame: String::new(), key: "k".into(), kind: CutOff, amount, texts: vec!["Pay".into()] }
    }

    /// Inspects a page that is broken at some widths, until no width is left to try.
    fn inspect(widths: &[u32], is_broken: impl Fn(u32) -> bool) -> Vec<LayoutFault> {
        let (mut inspection, mut widths) = (Inspection::default(), widths.iter().copied());
        while let Some(width) = widths.next().or_else(|| inspection.next_width(ColorScheme::Light)) {
            let seen = is_broken(width).then(|| suspect(1.0)).into_iter().collect();
            for open in inspection.note(ColorScheme::Light, width, seen) {
                let outline = Outline { x: 0, y: 0, width: 1, height: 1 };
                let (element, text) = ("form button".to_owned(), "Pay".to_owned());
                let shown = ShownSuspect { element, text, other: None, inks: 1, clip: outline, outline };
                inspection.confirm(ColorScheme::Light, open, shown, None);
            }
        }
        inspection.into_faults()
    }

    #[test]
    fn pixels_overrule_the_boxes() {
        let plain = Ink { contrast: 12.0, shift: 220, touching: 0, bare_widths: 0.1, bare_heights: 0.4 };
        let none = Ink { contrast: 1.0, bare_widths: 1.0, ..Ink::default() };
        for (kind, ink, is_fault) in [
            (Covered, plain, false),
            (Covered, none, true),
            (Covered, Ink { bare_heights: 4.0, ..plain }, true),
            (Collision, plain, false),
            (Collision, Ink { touching: 30, ..plain }, true),
            (Faint, plain, false),
            (Faint, none, true),
            (Faint, Ink { contrast: 1.2, ..plain }, false),
            (CutOff, plain, true),
            (CutOff, none, false),
            (SticksOut, plain, true),
            (SticksOut, none, false),
            (ScrollsSideways, Ink { contrast: 1.05, ..plain }, true),
            (ScrollsSideways, none, false),
        ] {
            assert_eq!(is_confirmed(kind, Some(ink)), is_fault, "{kind:?} {ink:?}");
        }
    }

    #[test]
    fn a_cleared_suspect_is_tried_again_only_when_it_is_much_worse() {
        let mut inspection = Inspection::default();
        let tries =
            [10.0, 12.0, 14.0, 20.0].map(|it| inspection.note(ColorScheme::Light, 320, vec![suspect(it)]).len());
        assert_eq!(tries, [1, 0, 0, 1]);
        let both = || vec![suspect(10.0), Suspect { key: "pale".into(), kind: Faint, ..suspect(1.0) }];
        for scheme in [ColorScheme::Light, ColorScheme::Dark] {
            assert_eq!(inspection.note(scheme, 320, both()).iter().map(|it| it.kind).collect::<Vec<_>>(), [Faint]);
        }
        assert!(check(&inspection.into_faults(), &Redactor::default()).is_ok());
    }

    #[test]
    fn the_finding_names_the_element_and_the_widths_and_no_secret() {
        let mut faults = inspect(&[320, 600, 768, 1440], |width| width <= 412 || width == 768);
        let mut secrets = Redactor::default();
        secrets.add("a-long-key-that-runs-past-the-end-of-an-excerpt", "[key]");
        let text = "Key a-long-key-that-runs-past-the-end-of-an-excerpt".to_owned();
        faults.push(LayoutFault { kind: Faint, text, scheme: ColorScheme::Dark, ..faults[0].clone() });
        let finding = check(&faults, &secrets).unwrap_err();
        insta::assert_snapshot!(finding.reason(), @r#"the layout has 2 faults [broken-layout]: form button "Pay" is cut off at 320 to 412, 768 px"#);
        assert_eq!(
            finding.causes,
            [r#"form button "Key [key]" is too faint to read at 320 to 412, 768 px in the dark scheme"#]
        );
    }

    #[test]
    fn a_fault_is_new_if_the_base_lacks_it_or_had_it_only_at_other_widths() {
        let base = inspect(&[320, 600, 1440], |width| width <= 400);
        let old = base[0].clone();
        let texts = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
        for (fault, expected) in [
            (old.clone(), false),
            (LayoutFault { widths: vec![320..=470], ..old.clone() }, false),
            (LayoutFault { element: "main a".into(), ..old.clone() }, false),
            (LayoutFault { texts: texts(&["Pay 12:01"]), ..old.clone() }, false),
            (LayoutFault { widths: vec![320..=1440], ..old.clone() }, true),
            (LayoutFault { kind: Covered, ..old.clone() }, true),
            (LayoutFault { element: "main a".into(), texts: texts(&["Help"]), ..old.clone() }, true),
        ] {
            assert_eq!(is_new(&fault, &base), expected, "{fault:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn a_range_is_found_to_the_pixel(from in 320..=700u32, to in 700..=1440u32) {
            let faults = inspect(&[320, 700, 1440], |width| (from..=to).contains(&width));
            prop_assert_eq!(&faults[0].widths, &[from..=to]);
        }
    }
}
