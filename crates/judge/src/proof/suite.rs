//! Whether a change weakens a flow.

use serde_json::Value as Json;
use uiproof_core::flow::{Line, Script};

/// The keys that make a flow, or each flow of a config, accept more.
const LENIENT_KEYS: [&str; 3] = ["allow", "allow_browser_errors", "mocks"];

fn is_check(step: &Line) -> bool {
    step.text("action").starts_with("assert")
        || step.is(&["read_back", "llm-check", "llm-wait", "mail", "download"])
        || !step.text("expected").is_empty()
}

fn items(value: Option<&Json>) -> Vec<&Json> {
    match value {
        Some(Json::Array(items)) => items.iter().collect(),
        other => other.into_iter().collect(),
    }
}

/// What `script` accepts, wherever it says so.
fn leniencies(script: &Script) -> Vec<Json> {
    let keys = script.steps.iter().map(|step| &step.0).chain([&script.keys]);
    let listed = keys.flat_map(|keys| LENIENT_KEYS.iter().flat_map(|key| items(keys.get(*key)))).cloned();
    listed.chain(script.steps.iter().filter(|step| step.is(&["mock"])).map(|step| step.0.clone().into())).collect()
}

/// How the flow `old` was weakened, if it was. `new` is `None` for one that is gone.
pub fn weakening(old: &Script, new: Option<&Script>) -> Option<&'static str> {
    let is_deprecated = |script: &Script| script.keys.get("deprecated").is_some_and(|value| value != false);
    let effects =
        |script: &Script| items(script.keys.get("expected_user_effects")).into_iter().cloned().collect::<Vec<_>>();
    let Some(new) = new else { return (!is_deprecated(old)).then_some("is removed") };
    let has_lost_check = old.steps.iter().any(|step| is_check(step) && !new.steps.contains(step))
        || effects(old).iter().any(|effect| !effects(new).contains(effect));
    // A flow that no longer takes a step may no longer meet the error behind it.
    let has_lost_step = new.steps.len() < old.steps.len();
    match () {
        () if is_deprecated(old) => None,
        () if is_deprecated(new) => Some("is deprecated"),
        () if leniencies(new).iter().any(|one| !leniencies(old).contains(one)) => Some("allows or mocks more"),
        () if has_lost_check || has_lost_step => Some("has lost a check or a step"),
        () => None,
    }
}

/// The indexes of the checks of `new` that `old` lacks.
pub fn new_checks(old: Option<&Script>, new: &Script) -> Vec<usize> {
    let is_new = |step: &Line| is_check(step) && old.is_none_or(|old| !old.steps.contains(step));
    (0..new.steps.len()).filter(|at| is_new(&new.steps[*at])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_flow_is_weakened_by_what_it_drops_or_accepts() {
        let (open, see) = (json!({"action": "open"}), json!({"action": "assert_text", "expected": "Paid"}));
        let script = |value: Json| serde_json::from_value::<Script>(value).unwrap();
        let old = script(json!({"steps": [open, see]}));
        for (new, is_weakened) in [
            (json!({"name": "Pay", "steps": [open, see, {"action": "screenshot"}]}), false),
            (json!({"steps": [open]}), true),
            (json!({"steps": [open, {"action": "assert_text", "expected": "Paid", "partial": true}]}), true),
            (json!({"deprecated": true, "steps": [open, see]}), true),
            (json!({"allow": ["uncaught-error"], "steps": [open, see]}), true),
            (json!({"steps": [{"action": "open", "allow": "request-failed"}, see]}), true),
            (json!({"steps": [{"action": "mock", "url": "/api"}, open, see]}), true),
        ] {
            assert_eq!(weakening(&old, Some(&script(new.clone()))).is_some(), is_weakened, "{new}");
        }
        assert_eq!(weakening(&old, None), Some("is removed"));
    }
}
