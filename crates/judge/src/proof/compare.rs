//! Lists what the base and the change do differently, step by step.

use std::collections::BTreeSet;

use uiproof_core::observation::snapshot::{PageFault, Snapshot};
use uiproof_core::pattern;
use uiproof_core::result::rule::Rule;

use super::literals::Literals;
use super::{Account, Comparison, Difference, DifferenceKind, StepKind, controls, route_of, text, writes};
use crate::values::wording::shows_progress;

/// The region of all that is on a page which the base lacks.
pub(super) const NEW_PAGE: &str = "page";

/// What holds for every comparison of one change.
#[derive(Debug, Clone, Default)]
pub struct Background {
    /// What the diff adds and removes.
    pub literals: Literals,
    /// The texts and the names of controls on any page of the base. On a new page, these are its frame.
    pub known: BTreeSet<String>,
}

impl Background {
    /// Takes in what the base has shown.
    pub fn learn(&mut self, base: &[Snapshot]) {
        for page in base {
            self.known.extend(page.lines.iter().map(|line| line.text.clone()));
            self.known.extend(page.controls.iter().map(|control| control.name.clone()));
        }
    }
}

/// The same for a fault on two servers, whose ports, line numbers and hashes differ.
pub fn fault_identity(fault: &PageFault) -> (Rule, String) {
    let first = fault.text.lines().next().unwrap_or_default();
    // One side may have been too slow with its source map.
    let first = pattern!(r"^(.*) at .+ \(served as (\S+)\)$").replace(first, "$1 at $2");
    (fault.rule, pattern!(r"[\w-]*\d[\w-]*").replace_all(&first, "0").chars().take(200).collect())
}

/// Whether a page is an error page, or has nothing of the app on it.
pub fn is_missing(page: &Snapshot) -> bool {
    let says_so = |text: &str| pattern!(r"(?i)^(?:404\b.*|.{0,20}\bnot found\W*|no route matches.*)$").is_match(text);
    page.status.is_some_and(|status| status >= 400)
        || page.faults.iter().any(|fault| matches!(fault.rule, Rule::BlankScreen | Rule::ErrorOverlay))
        || page.lines.len() < 40 && page.lines.iter().any(|line| says_so(&line.text))
}

impl Comparison<'_> {
    /// How many steps both sides took from the same state. The last of them may have led them apart.
    pub fn compared(&self) -> usize {
        for (at, (base, now)) in self.base.iter().zip(self.now).enumerate() {
            if self.is_blocked(base, at) || self.is_blocked(now, at) {
                return at;
            }
            if route_of(&base.address) != route_of(&now.address) || is_missing(base) != is_missing(now) {
                return at + 1;
            }
        }
        self.base.len().min(self.now.len())
    }

    pub(super) fn is_blocked(&self, page: &Snapshot, step: usize) -> bool {
        page.failure.is_some() && !self.steps[step].is_check() && !is_missing(page)
    }
}

/// Every difference, each once, at the first step that shows it.
pub fn differences(comparison: Comparison<'_>, background: &Background) -> Vec<Difference> {
    let (compared, mut found) = (comparison.compared(), Vec::<Difference>::new());
    let mut seen = BTreeSet::new();
    for (step, now) in comparison.now.iter().enumerate() {
        let mut own = new_faults(comparison.base, now);
        let base = comparison.base.get(step);
        if own.is_empty() {
            match (base, &now.failure) {
                (Some(base), _) if step < compared => own = of_step(comparison, step, base, now, background),
                (Some(base), Some(failure)) if step == compared && base.failure.is_none() => {
                    let blocked = Difference::new(DifferenceKind::Blocked, "it can be done", &failure.text);
                    own.push(blocked.about(&comparison.steps[step].target));
                }
                _ => {}
            }
        }
        let has_fault = own.iter().any(|difference| difference.kind.is_fault());
        for mut difference in own {
            let spells = !matches!(difference.kind, DifferenceKind::Link | DifferenceKind::NewControl);
            difference.account = (difference.is_spelled && spells).then_some(Account::Spelled);
            let (kind, subject, base, now) = difference.identity();
            if seen.insert((kind, [subject, base, now].map(str::to_owned))) {
                found.push(Difference { step, ..difference });
            }
        }
        // What follows a fault is mostly its consequence.
        if has_fault {
            break;
        }
    }
    found
}

fn bad_value(text: &str) -> Option<&str> {
    let bad = pattern!(r"(?:^|[^\p{L}])(NaN|undefined|\[object \w+\]|Invalid Date)(?:$|[^\p{L}])");
    Some(bad.captures(text)?.get(1)?.as_str())
}

fn shown_texts(page: &Snapshot) -> impl Iterator<Item = &str> {
    let of_controls = page.controls.iter().flat_map(|it| [Some(&it.name), Some(&it.value), it.href.as_ref()]).flatten();
    page.lines.iter().map(|line| &line.text).chain(of_controls).map(String::as_str)
}

/// The rules that `now` breaks, and the bad values that it shows, where the base never does.
fn new_faults(base: &[Snapshot], now: &Snapshot) -> Vec<Difference> {
    let old: Vec<_> = base.iter().flat_map(|page| &page.faults).map(fault_identity).collect();
    let faults = now.faults.iter().filter(|fault| !old.contains(&fault_identity(fault)));
    let fault = |it: &PageFault| Difference::new(DifferenceKind::Fault, "", &it.text).about(it.rule.name());
    let mut found: Vec<_> = faults.take(1).map(fault).collect();
    let count = |page: &Snapshot| shown_texts(page).filter_map(bad_value).count();
    if found.is_empty() && count(now) > base.iter().map(count).max().unwrap_or(0) {
        let is_old = |text: &str| base.iter().flat_map(shown_texts).any(|old| old == text);
        // A sentence may well be about such a word.
        let new = shown_texts(now).filter(|text| !is_old(text) && text.split(' ').count() < 12);
        for (text, value) in new.filter_map(|text| Some((text, bad_value(text)?))).take(1) {
            let place = now.lines.iter().find(|line| line.text == text).map(|line| &line.place);
            // The rows of a list share a place, and the one that is gone is the one that has gone bad.
            let is_gone = |text: &str| shown_texts(now).all(|shown| shown != text);
            let lines = base.iter().flat_map(|page| &page.lines);
            let before = lines.filter(|line| Some(&line.place) == place).find(|line| is_gone(&line.text));
            found.push(Difference::new(DifferenceKind::BadValue, before.map_or("", |it| &it.text), text).about(value));
        }
    }
    found
}

fn of_step(
    comparison: Comparison<'_>,
    step: usize,
    base: &Snapshot,
    now: &Snapshot,
    background: &Background,
) -> Vec<Difference> {
    if let Some(dead) = dead_control(comparison, step, background) {
        return vec![dead];
    }
    let mut found = writes::differences(&base.writes, &now.writes);
    let is_opened = comparison.steps[step].kind == StepKind::Other;
    let is_elsewhere = route_of(&base.address) != route_of(&now.address);
    if is_missing(base) && !is_missing(now) && (is_opened || !is_elsewhere) {
        found.extend(of_new_page(now, background));
        return found;
    }
    // A new write gets no answer, so the change has yet to show the outcome that the base shows without one.
    let is_waiting = now.awaits_write && base.writes.is_empty() && comparison.steps[step].kind == StepKind::Input;
    let before = step.checked_sub(1).filter(|_| is_waiting).map(|before| &comparison.now[before]);
    if base.address != now.address && before.is_none_or(|before| before.address != now.address) {
        found.push(Difference::new(DifferenceKind::Address, &base.address, &now.address));
    }
    if !is_elsewhere {
        let unanswered = before.map(|before| of_screens(base, before, &background.literals));
        let is_of_waiting = |it: &Difference| {
            unanswered.as_ref().is_some_and(|all| is_busy(it) || all.iter().any(|old| old.identity() == it.identity()))
        };
        found.extend(of_screens(base, now, &background.literals).into_iter().filter(|it| !is_of_waiting(it)));
    }
    found
}

/// Whether a difference only says that the page is at work. In "3 pending", the number may be what is wrong.
fn is_busy(Difference { kind, base, now, .. }: &Difference) -> bool {
    let has_value = now.contains(char::is_numeric) && !now.ends_with("...") && !now.ends_with('…');
    shows_progress(now) && !shows_progress(base) && !has_value
        || *kind == DifferenceKind::State && now.contains("disabled")
}

pub(crate) fn of_screens(base: &Snapshot, now: &Snapshot, literals: &Literals) -> Vec<Difference> {
    let mut texts = text::differences(&base.lines, &now.lines, literals);
    let mut controls = controls::differences(&base.controls, &now.controls, literals);
    // A control's label is a line of text too. It is told once, and the control stands in that line's region.
    controls.retain_mut(|control| {
        let is_label = |text: &Difference| match control.kind {
            DifferenceKind::Text => text.base.contains(&control.base) && text.now.contains(&control.now),
            DifferenceKind::GoneControl => text.now.is_empty() && text.base == control.subject,
            _ => control.base.is_empty() && text.base.is_empty() && text.now == control.subject,
        };
        let Some(at) = texts.iter().position(is_label) else { return true };
        if control.kind != DifferenceKind::Text {
            control.region = texts.remove(at).region;
        }
        control.kind != DifferenceKind::Text
    });
    // A control without a label belongs to the text that came or went beside it.
    for control in controls.iter_mut().filter(|it| it.region.is_none() && it.base.is_empty() != it.now.is_empty()) {
        let parent = control.place.group.rsplitn(3, '/').last().unwrap_or_default();
        let is_beside = |text: &&Difference| text.region.is_some() && text.place.group.starts_with(parent);
        control.region = texts.iter().find(is_beside).and_then(|text| text.region.clone());
    }
    texts.append(&mut controls);
    texts
}

fn of_new_page(now: &Snapshot, background: &Background) -> Vec<Difference> {
    let mut own = now.clone();
    own.lines.retain(|line| !background.known.contains(&line.text));
    own.controls.retain(|control| !background.known.contains(&control.name));
    let found = of_screens(&Snapshot::default(), &own, &background.literals).into_iter();
    found.map(|difference| Difference { region: Some(NEW_PAGE.to_owned()), ..difference }).collect()
}

/// Whether a step has changed anything that a person or the server would notice.
pub(super) fn has_effect(before: &Snapshot, after: &Snapshot) -> bool {
    let states = |page: &Snapshot| {
        page.controls.iter().map(|it| [&it.name, &it.state, &it.value].map(String::clone)).collect::<Vec<_>>()
    };
    let texts = |page: &Snapshot| page.lines.iter().map(|line| line.text.clone()).collect::<Vec<_>>();
    !after.writes.is_empty()
        || before.address != after.address
        || before.digests.theme != after.digests.theme
        || texts(before) != texts(after)
        || states(before) != states(after)
}

fn dead_control(comparison: Comparison<'_>, step: usize, background: &Background) -> Option<Difference> {
    let before = step.checked_sub(1).filter(|_| comparison.steps[step].kind == StepKind::Input)?;
    let [base, now] = [comparison.base, comparison.now].map(|side| (&side[before], &side[step]));
    // Where the two had drifted apart, the same step may rightly have nothing to do.
    if of_screens(base.0, now.0, &background.literals).iter().any(|difference| !difference.is_spelled) {
        return None;
    }
    let changes_theme = |(before, after): (&Snapshot, &Snapshot)| before.digests.theme != after.digests.theme;
    let is_still = |(before, after): (&Snapshot, &Snapshot)| before.digests == after.digests;
    let did = match of_screens(base.0, base.1, &Literals::default()).into_iter().find(|it| !it.now.is_empty()) {
        _ if changes_theme(base) && !changes_theme(now) => "changes the page's colours or font".to_owned(),
        _ if has_effect(now.0, now.1) => return None,
        _ if !base.1.writes.is_empty() => format!("sends {}", writes::endpoint(&base.1.writes[0])),
        _ if base.0.address != base.1.address => format!("leads to {}", base.1.address),
        Some(shown) if shown.kind == DifferenceKind::State => format!("makes \"{}\" {}", shown.subject, shown.now),
        Some(shown) => format!("shows {}", shown.now),
        None if has_effect(base.0, base.1) => "takes something off the page".to_owned(),
        None if !is_still(base) && is_still(now) => "changes the page or its storage".to_owned(),
        None => return None,
    };
    Some(Difference::new(DifferenceKind::DeadControl, did, "nothing").about(&comparison.steps[step].target))
}
