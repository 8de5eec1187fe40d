//! The keys of a manifest, and those that every step has.

use serde_json::{Value as Json, json};

use super::STATE;
use super::action::ACTIONS;
use super::effect;
use crate::input::{Key, Kind, Shape};

pub(crate) const ALLOW: Shape = &[
    Key::new("allow", Kind::Texts, "Names of built-in rules to turn off."),
    Key::new("allow_browser_errors", Kind::Texts, "Browser errors to accept, by a part of their text."),
];

const STEPS: Key = Key::new("steps", Kind::Steps, "What to do and check, in order.").checks();

pub(super) const JUDGED_PART: Key =
    Key::text("within", "A selector for the part of the page that the judge is shown.").checks();

const STAGE: Shape = &[
    Key::text("name", "What the stage is called."),
    STEPS.required(),
    Key::new("rubric", Kind::Texts, "What a judge must see at the stage's end.").checks(),
    Key::text("screenshot", "The name of the screenshot at the stage's end."),
    JUDGED_PART,
];

pub(crate) const MANIFEST: Shape = &[
    Key::text("name", "What people call the flow."),
    STEPS,
    Key::text("description", "What the flow is for.").or(&["intent"]),
    Key::text("priority", "How early it runs: `high`, `medium` or `low`."),
    Key::new("requires_auth", Kind::Flag, "Start signed in.").checks(),
    Key::new("timeout", Kind::Duration, "The time limit for the whole flow."),
    Key::new("tags", Kind::Texts, "Words that a filter can select the flow by."),
    Key::new("data", Kind::Any, "Values for `{data.NAME}`."),
    Key::new("deprecated", Kind::Flag, "Keep the flow, but skip it."),
    Key::new("serial", Kind::Flag, "Run alone. Flows that read mail or sign out always do."),
    Key::new("side_effects", Kind::Flag, "The flow changes real data, so it is never repeated without your consent."),
    Key::new(
        "covers",
        Kind::Texts,
        "Globs of source files. `run --diff` and `--watch` select the flow when one changes.",
    ),
    Key::text("viewport", "The window's size, as in 1280x720."),
    Key::new("stages", Kind::List(STAGE), "Named groups of steps, in place of `steps`.").checks(),
    Key::new("expected_user_effects", Kind::List(effect::KEYS), "What the flow's actions must cause.")
        .or(&["expected_user_effect", "expected_effects", "effects"])
        .checks(),
    Key::text("version", "The version of the format: 1."),
];

pub(crate) const STEP: Shape = &[
    Key::text("action", "What the step does.").required(),
    Key::text("description", "A comment.").or(&["name", "note", "comment"]),
    Key::new("timeout", Kind::Duration, "How long the step may wait."),
    Key::text("screenshot", "The name of a screenshot to take after the step."),
    Key::new("partial", Kind::Flag, "Match texts and the target as substrings, not as whole words.").checks(),
];

pub(crate) fn manifest_schema() -> Json {
    with_steps(Key::schema_of(&[MANIFEST, STATE, ALLOW]))
}

/// `schema` with the definition of a step, which its lists of steps refer to.
pub(crate) fn with_steps(mut schema: Json) -> Json {
    let keys_by_action = ACTIONS
        .iter()
        .map(|it| json!({"if": {"properties": {"action": {"const": it.name}}}, "then": Key::schema_of(&[it.keys])}));
    let mut step = Key::schema_of(&[STEP, ALLOW]);
    step["properties"]["action"] = json!({"enum": ACTIONS.iter().map(|it| it.name).collect::<Json>()});
    step["required"] = json!(["action"]);
    step["allOf"] = keys_by_action.collect();
    schema["$defs"] = json!({"step": step});
    schema
}
