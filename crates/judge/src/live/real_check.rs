//! Whether a flow has a real check: one that would fail if its last input did nothing.
//!
//! That is tried, not guessed. While the flow runs, its final checks are also made before each input.

use std::collections::{BTreeMap, BTreeSet};

use uiproof_core::flow::{Action, ActionKind, Flow};

use crate::prelude::*;

/// Why a flow would pass on a broken page. Steps are given by their indexes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    /// It has no input, and checks nothing that the page must show.
    NoContentCheck,
    /// Nothing but the address is checked after this input.
    Unchecked(usize),
    /// The checks after this input hold without it.
    HeldAnyway(usize),
}

/// What is to be tried.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trial {
    /// The last input, unless the flow needs no trial.
    input: Option<usize>,
    /// The checks after it.
    pub checks: Vec<usize>,
}

/// What a trial has shown.
#[derive(Debug, Clone, Default)]
pub struct Tries {
    /// Each check with a step at which it failed: before an input, or on the page of an `open` without any input.
    pub failed: BTreeSet<(usize, usize)>,
    /// The address before each input, and after each check.
    pub addresses: BTreeMap<usize, String>,
}

/// Whether `action` is an input that must have an outcome. Scrolling only leads up to one.
pub fn has_outcome(action: &Action) -> bool {
    action.is_input() && !matches!(action, Action::Scroll { .. } | Action::Viewport { .. })
}

/// Whether `action` is a check of something that happens, or a judge's, and so cannot hold by itself.
fn checks_event(action: &Action) -> bool {
    let is_event = matches!(action, Action::Dialog { .. } | Action::Download { .. } | Action::Mail(_));
    is_event && action.properties().is_check || action.properties().question.is_some()
}

/// Whether `action` is a check that can be made at any time, without a trace.
fn can_be_tried(action: &Action) -> bool {
    let is_general =
        matches!(action, Action::AssertLayout { .. } | Action::AssertAccessible(_) | Action::AssertScreenshot { .. });
    action.properties().is_check && action.kind() == ActionKind::Look && !is_general && !checks_event(action)
}

/// Whether `action` fails on a page that has lost its content.
fn needs_content(action: &Action) -> bool {
    match action {
        Action::Assert { selector, expect, .. } => {
            let expectation = Expectation::parse(&expect.unbound());
            let is_shell = pattern!(r"^(?:html|body|main|div|\*|#root|#app|#__next)$").is_match(&selector.unbound());
            let is_presence = matches!(expectation, Ok(Expectation::Visible | Expectation::Exists));
            expectation.is_ok_and(|it| !it.is_negative()) && !(is_shell && is_presence)
        }
        Action::AssertText { .. } | Action::AssertOrder { .. } | Action::ReadBack(_) => true,
        _ => checks_event(action),
    }
}

impl Trial {
    /// What to try of `flow`, unless its steps already show that it has no real check.
    pub fn of(flow: &Flow) -> Result<Self, Lack> {
        let actions = || flow.steps.iter().map(|step| &step.action).enumerate();
        let is_script_check = |action: &Action| matches!(action, Action::Eval { expected: Some(_), .. });
        let Some((input, _)) = actions().rfind(|(_, action)| has_outcome(action) && !is_script_check(action)) else {
            return actions().any(|(_, it)| needs_content(it)).then(Self::default).ok_or(Lack::NoContentCheck);
        };
        if actions().skip(input).any(|(_, action)| checks_event(action)) {
            return Ok(Self::default());
        }
        let checks: Vec<_> = actions().skip(input).filter(|(_, it)| can_be_tried(it)).map(|(at, _)| at).collect();
        // A router changes the address for a page that says "Not found" too.
        if checks.iter().all(|at| matches!(flow.steps[*at].action, Action::AssertUrl { .. })) {
            return Err(Lack::Unchecked(input));
        }
        Ok(Self { input: Some(input), checks })
    }

    /// The step between the last input and `check` that has loaded the page anew.
    fn load_before(&self, flow: &Flow, check: usize) -> Option<usize> {
        (self.input?..check).rfind(|at| matches!(flow.steps[*at].action.kind(), ActionKind::Open | ActionKind::History))
    }

    /// The `open` steps whose pages must be tried without any input.
    pub fn opens(&self, flow: &Flow) -> BTreeSet<usize> {
        let loads = self.checks.iter().filter_map(|check| self.load_before(flow, *check));
        loads.filter(|at| flow.steps[*at].action.kind() == ActionKind::Open).collect()
    }

    /// Fails unless `tries` show that one of the checks depends on the last input.
    pub fn judge(&self, flow: &Flow, tries: &Tries) -> Result<(), Lack> {
        let Some(input) = self.input else { return Ok(()) };
        let is_real = |check: usize| {
            let failed_at = |step: usize| tries.failed.contains(&(check, step));
            let is_on_its_page = |at: &usize| tries.addresses.get(at) == tries.addresses.get(&check);
            let here: Vec<_> =
                (0..=input).filter(|at| has_outcome(&flow.steps[*at].action)).filter(is_on_its_page).collect();
            let properties = flow.steps[check].action.properties();
            let expected = properties.expected_text.or(properties.detail).map(|it| it.unbound()).unwrap_or_default();
            let types_it = |at: &usize| {
                let typed = flow.steps[*at].action.properties().typed;
                typed.is_some_and(|typed| Matching::Words.finds(&expected, &typed.unbound()))
            };
            // The page showed the text before it was typed, as it does when an earlier run has stored it.
            let is_old_data =
                (0..=input).find(types_it).is_some_and(|at| here.iter().any(|it| *it <= at && !failed_at(*it)));
            !is_old_data
                && match self.load_before(flow, check) {
                    None => failed_at(input),
                    Some(load) if flow.steps[load].action.kind() == ActionKind::Open => failed_at(load),
                    // A field holds its new text before it is saved, and only the reload tells the two apart.
                    Some(_) => here.is_empty() || here.into_iter().any(failed_at),
                }
        };
        if self.checks.iter().copied().any(is_real) { Ok(()) } else { Err(Lack::HeldAnyway(input)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPEN: &str = "open, url: /";
    const FILL: &str = "fill, target: Boat, value: Tern";
    const CLICK: &str = "click, target: Save";
    const SEE: &str = "assert_text, expected: Berth for Tern";

    fn flow(steps: &[&str]) -> Flow {
        let steps: Vec<_> = steps.iter().map(|step| format!("{{action: {step}}}")).collect();
        crate::fixtures::flow(&format!("steps: [{}]", steps.join(", ")))
    }

    #[test]
    fn some_flows_lack_a_check_by_their_steps_alone() {
        let (url, absent) = ("assert_url, expected: /a", "assert, selector: .error, expect: absent");
        for (steps, lack) in [
            (&[OPEN][..], Some(Lack::NoContentCheck)),
            (&[OPEN, url, absent, "assert_layout", "screenshot"], Some(Lack::NoContentCheck)),
            (&[OPEN, "assert, selector: body, expect: visible"], Some(Lack::NoContentCheck)),
            (&[OPEN, "eval, js: 'true', expected: true"], Some(Lack::NoContentCheck)),
            (&[OPEN, SEE, "scroll, to: bottom"], None),
            (&[OPEN, SEE, CLICK], Some(Lack::Unchecked(2))),
            (&[OPEN, CLICK, url, "assert_layout", "dialog"], Some(Lack::Unchecked(1))),
            (&[OPEN, CLICK, "dialog, expected: Sure"], None),
            (&[OPEN, "download, target: Export"], None),
            (&[OPEN, CLICK, absent], None),
        ] {
            assert_eq!(Trial::of(&flow(steps)).err(), lack, "{steps:?}");
        }
    }

    #[test]
    fn a_check_is_real_if_it_failed_without_the_input() {
        // The last step is the check. `pages` has the address of each step as one letter.
        for (steps, pages, failed_at, is_real) in [
            (&[OPEN, FILL, CLICK, SEE][..], "aaaa", &[1, 2][..], true),
            (&[OPEN, FILL, CLICK, SEE], "aaaa", &[], false),
            (&[OPEN, FILL, CLICK, SEE], "aaaa", &[1], false),
            (&[OPEN, FILL, CLICK, "reload", SEE], "aaaaa", &[1], true),
            (&[OPEN, CLICK, CLICK, "reload", SEE], "aabbb", &[1], false),
            (&[OPEN, FILL, CLICK, "reload", SEE], "aaabb", &[1, 2], true),
            (&[OPEN, FILL, CLICK, OPEN, SEE], "aaabb", &[1, 2], false),
            (&[OPEN, FILL, CLICK, OPEN, SEE], "aaabb", &[3], true),
            (&[OPEN, CLICK, FILL, CLICK, SEE], "aabba", &[2, 3], false),
            (&[OPEN, FILL, CLICK, SEE], "aaab", &[2], true),
        ] {
            let (flow, check) = (flow(steps), steps.len() - 1);
            let addresses = pages.chars().map(String::from).enumerate().collect();
            let tries = Tries { failed: failed_at.iter().map(|at| (check, *at)).collect(), addresses };
            assert_eq!(Trial::of(&flow).unwrap().judge(&flow, &tries).is_ok(), is_real, "{steps:?} {failed_at:?}");
        }
    }
}
