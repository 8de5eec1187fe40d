//! Which differences the passing flows account for.

use std::collections::BTreeMap;

use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::text::phrase::Matching;
use uiproof_core::text::{mentions, normalize};

use super::compare::{NEW_PAGE, has_effect, is_missing};
use super::controls::is_meant;
use super::writes::endpoint;
use super::{Account, Comparison, Difference, DifferenceKind, StepKind, StepOutline, route_of};

/// What the passing flows check, each with the flow that does.
#[derive(Debug, Clone, Default)]
pub struct Checked {
    /// By route and group. An empty group is the whole of a new page.
    places: BTreeMap<(String, String), String>,
    values: BTreeMap<(DifferenceKind, [String; 3]), String>,
    /// The controls that are used with a check of the outcome, by route and group.
    used: BTreeMap<(String, String), String>,
    /// The writes that are really sent, with the checks that follow.
    sent: Vec<(String, Vec<StepOutline>, String)>,
    /// The addresses that were seen to be sound pages.
    sound: Vec<String>,
}

fn values_of(difference: &Difference) -> (DifferenceKind, [String; 3]) {
    let (kind, subject, base, now) = difference.identity();
    (kind, [subject, base, now].map(str::to_owned))
}

/// Whether a check of `expected` is about `text`: one stands in the other, in whole words.
fn is_about(expected: &str, text: &str) -> bool {
    let [expected, text] = [expected, text].map(|it| normalize(it).to_lowercase());
    let has = |outer: &str, inner: &str| inner.contains(char::is_alphanumeric) && Matching::Words.finds(outer, inner);
    has(&expected, &text) || has(&text, &expected)
}

impl Comparison<'_> {
    /// Whether the step at `index` holds on the change, and is not seen to hold on the base.
    pub fn tells_apart(&self, index: usize) -> bool {
        let holds = |side: &[Snapshot]| side.get(index).is_some_and(|page| page.failure.is_none());
        holds(self.now) && !holds(self.base)
    }

    /// What the step at `index` expects, and what it found on either side.
    fn subjects(&self, index: usize) -> Vec<&str> {
        let found = [self.now, self.base].into_iter().filter_map(|side| side.get(index)).flat_map(|page| &page.checked);
        let step = &self.steps[index];
        let target = (step.kind == StepKind::Input).then_some(&step.target);
        step.texts.iter().chain(found).chain(target).map(String::as_str).collect()
    }

    /// Whether a check after the input at `index` is about something that has happened since.
    fn checks_outcome_of(&self, index: usize) -> bool {
        let Some(before) = index.checked_sub(1).and_then(|at| self.now.get(at)) else { return false };
        let texts = |page: &Snapshot| {
            let of_controls = page.controls.iter().map(|it| format!("{} {} {}", it.name, it.state, it.value));
            page.lines.iter().map(|line| line.text.clone()).chain(of_controls).collect::<Vec<_>>()
        };
        (index + 1..self.steps.len()).filter(|at| self.steps[*at].is_check()).any(|at| match self.now.get(at) {
            // The check comes after a write, which the flow has sent for real.
            None => true,
            Some(after) => {
                let (old, new, subjects) = (texts(before), texts(after), self.subjects(at));
                let changed =
                    old.iter().filter(|it| !new.contains(it)).chain(new.iter().filter(|it| !old.contains(it)));
                let is_unseen = self.steps[at].kind == StepKind::DataCheck || before.address != after.address;
                let is_of_style = self.steps[at].texts.is_empty() && before.digests != after.digests;
                is_of_style
                    || is_unseen && (has_effect(before, after) || before.digests != after.digests)
                    || changed.into_iter().any(|text| subjects.iter().any(|subject| is_about(subject, text)))
            }
        })
    }
}

impl Checked {
    /// Takes in `flow`, which has passed on the change, with the differences that its steps show.
    pub fn learn_flow(&mut self, flow: &str, comparison: Comparison<'_>, found: &[Difference]) {
        let Comparison { steps, now, .. } = comparison;
        for (index, page) in now.iter().enumerate() {
            let checks_after: Vec<_> = steps[index + 1..].iter().filter(|step| step.is_check()).cloned().collect();
            if !checks_after.is_empty() {
                self.sent.extend(page.writes.iter().map(|it| (endpoint(it), checks_after.clone(), flow.to_owned())));
            }
            let is_used = steps[index].kind == StepKind::Input && comparison.checks_outcome_of(index);
            if is_used {
                let (before, target) = (&now[index - 1], &steps[index].target);
                let is_named = before.controls.iter().any(|control| is_meant(control, target));
                let is_it = |control: &&_| is_meant(control, target) || !is_named && names_loosely(control, target);
                let used = before.controls.iter().filter(is_it);
                self.used.extend(used.map(|it| ((route_of(&before.address), it.place.group.clone()), flow.to_owned())));
            }
            if comparison.tells_apart(index) && (steps[index].is_check() || is_used) {
                self.learn_check(flow, comparison, index, found);
            }
        }
    }

    fn learn_check(&mut self, flow: &str, comparison: Comparison<'_>, index: usize, found: &[Difference]) {
        let (subjects, is_check) = (comparison.subjects(index), comparison.steps[index].is_check());
        let route = |difference: &Difference| route_of(&comparison.now[difference.step].address);
        let earlier = || found.iter().filter(|difference| difference.step <= index && !difference.kind.is_fault());
        let is_checked = |difference: &&Difference| match difference.kind {
            // The base was elsewhere, so whatever is checked here is checked of that.
            DifferenceKind::Address if index >= comparison.compared() => is_check,
            _ if difference.region.as_deref() == Some(NEW_PAGE) => is_check,
            _ => {
                let texts = [&difference.base, &difference.now, &difference.subject];
                subjects.iter().any(|subject| texts.iter().any(|text| is_about(subject, text)))
            }
        };
        for checked in earlier().filter(is_checked) {
            let belongs = |other: &&Difference| {
                let is_region = other.region.is_some() && other.region == checked.region;
                // A write that gives way to a question or a complaint is checked by that.
                let is_replaced =
                    other.kind == DifferenceKind::ChangedWrite && other.place.group.is_empty() && other.now.is_empty();
                other.step == checked.step && (is_region || is_replaced) || std::ptr::eq(*other, checked)
            };
            for other in earlier().filter(belongs) {
                self.values.insert(values_of(other), flow.to_owned());
                let is_page = other.region.as_deref() == Some(NEW_PAGE);
                let is_on_screen = !matches!(other.kind, DifferenceKind::ChangedWrite | DifferenceKind::NewWrite);
                if is_page || is_on_screen && !other.place.group.is_empty() {
                    let group = if is_page { String::new() } else { other.place.group.clone() };
                    self.places.insert((route(other), group), flow.to_owned());
                }
            }
        }
    }

    /// Takes in the pages that were opened on the change.
    pub fn learn_page(&mut self, address: &str, page: &Snapshot) {
        if !is_missing(page) && page.failure.is_none() {
            self.sound.push(address.to_owned());
        }
    }

    /// What accounts for `difference`, which showed on `page`.
    pub fn account_for(&self, difference: &Difference, page: &Snapshot) -> Option<Account> {
        let route = route_of(&page.address);
        let place = (route.clone(), difference.place.group.clone());
        let by_value = self.values.get(&values_of(difference));
        let by_place = self.places.get(&place).filter(|_| !place.1.is_empty());
        let by_check = by_value.or(by_place).or(self.places.get(&(route, String::new())));
        let sending = || self.sent.iter().filter(|(endpoint, ..)| *endpoint == difference.subject);
        let flow = match difference.kind {
            kind if kind.is_fault() => None,
            DifferenceKind::Link if difference.is_spelled && self.leads_somewhere(&difference.now) => {
                return Some(Account::Spelled);
            }
            DifferenceKind::Link if difference.is_spelled => None,
            // One that the diff does not write comes with a row, or with a component that was there before.
            DifferenceKind::NewControl => {
                let is_used = self.used.iter().find(|((_, group), _)| *group == place.1).map(|(_, flow)| flow);
                is_used.or(by_check.filter(|_| !difference.is_spelled))
            }
            DifferenceKind::NewWrite => sending().next().map(|(.., flow)| flow),
            DifferenceKind::ChangedWrite => {
                let value = difference.now.split_once(": ").map_or("", |(_, value)| value);
                let name = difference.place.group.rsplit('.').next().unwrap_or_default();
                let is_about_field = |check: &StepOutline| {
                    let names_it =
                        |text: &String| check.kind == StepKind::DataCheck && !name.is_empty() && mentions(text, name);
                    check
                        .texts
                        .iter()
                        .any(|text| names_it(text) || !value.is_empty() && Matching::Words.finds(text, value))
                };
                by_value.or(sending().find(|(_, checks, _)| checks.iter().any(is_about_field)).map(|(.., flow)| flow))
            }
            DifferenceKind::Address | DifferenceKind::Blocked => by_value,
            _ => by_check,
        };
        flow.cloned().map(Account::Checked)
    }

    /// A link to another site is not followed, and one within a page leads to no other.
    fn leads_somewhere(&self, href: &str) -> bool {
        !href.starts_with('/') || self.sound.iter().any(|address| address == href)
    }
}

/// Whether `target` is a part of the control's name, or a test id or an id that its selector has.
fn names_loosely(control: &uiproof_core::observation::snapshot::ShownControl, target: &str) -> bool {
    let key = target.rsplit(['=', '#']).next().unwrap_or(target).trim_matches(['"', '\'', ']']);
    is_about(&control.name, target) || control.selector.ends_with(&format!("=\"{key}\"]"))
}
