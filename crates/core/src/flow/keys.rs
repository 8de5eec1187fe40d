//! The keys of a manifest and of each action.

use serde_json::{Value as Json, json};

use super::{effect, read_back};
use crate::input::{Key, Kind, Shape};

pub(crate) const ALLOW: Shape = &[
    Key::new("allow", Kind::Texts, "Built-in rules to lift, by name."),
    Key::new("allow_browser_errors", Kind::Texts, "Browser errors to accept, by a part of their text."),
];

const STEPS: Key = Key::new("steps", Kind::Steps, "What to do and check, in order.").checks();

const JUDGED_PART: Key = Key::text("within", "A selector for the part of the page that the judge is shown.").checks();

const STAGE: Shape = &[
    Key::text("name", "What the stage is called."),
    STEPS.required(),
    Key::new("rubric", Kind::Texts, "What a judge must see at the stage's end.").checks(),
    Key::text("screenshot", "The name of the screenshot at the stage's end."),
    JUDGED_PART,
];

pub(super) const MANIFEST: Shape = &[
    Key::text("name", "What people call the flow."),
    STEPS,
    Key::text("description", "What the flow is for.").or(&["intent"]),
    Key::text("priority", "high, medium or low: how early it runs."),
    Key::new("requires_auth", Kind::Flag, "Start signed in.").checks(),
    Key::new("timeout", Kind::Duration, "The limit for the whole flow."),
    Key::new("tags", Kind::Texts, "Words that a filter can select the flow by."),
    Key::new("data", Kind::Any, "Values for {data.NAME}."),
    Key::new("deprecated", Kind::Flag, "Keep the flow, but do not run it."),
    Key::new("serial", Kind::Flag, "Run while no other flow does."),
    Key::new("side_effects", Kind::Flag, "The flow writes real data."),
    Key::new("covers", Kind::Texts, "Globs of the source files that the flow verifies."),
    Key::text("viewport", "The window's size, as in 1280x720."),
    Key::new("stages", Kind::List(STAGE), "Named groups of steps, in place of `steps`.").checks(),
    Key::new("expected_user_effects", Kind::List(effect::KEYS), "What the flow's actions must cause.")
        .or(&["expected_user_effect", "expected_effects", "effects"])
        .checks(),
    Key::text("version", "The version of the manifest format: 1."),
];

pub(super) const STEP: Shape = &[
    Key::text("action", "What the step does.").required(),
    Key::text("description", "A comment.").or(&["name", "note", "comment"]),
    Key::new("timeout", Kind::Duration, "How long the step may wait for what it needs."),
    Key::text("screenshot", "The name of a screenshot to take after the step."),
    Key::new("partial", Kind::Flag, "Match the step's texts and target as plain substrings.").checks(),
];

const MAYBE_TARGET: Key =
    Key::text("target", "A control's name, label, placeholder or text, a test id, or a CSS selector.")
        .or(&["selector"])
        .checks();
const TARGET: Key = MAYBE_TARGET.required();
const WITHIN: Key = Key::text("within", "A selector for the part of the page to look in.").checks();
const VALUE: Key = Key::text("value", "The text to enter, exactly as written.").or(&["text"]).required();
const FILENAME: Key = Key::text("filename", "The picture's file name.").or(&["path", "file"]);
const SEVERITY: Key = Key::text("severity", "`critical` fails the flow; `warning` is a note.");

pub(super) const ACTIONS: &[(&str, Shape)] = &[
    ("open", &[Key::text("url", "An address, or a path below the base URL.").required()]),
    ("reload", &[]),
    (
        "click",
        &[
            TARGET,
            WITHIN,
            Key::new("button", Kind::Choice(&["left", "middle", "right"]), "The mouse button."),
            Key::new("count", Kind::Number, "2 for a double click."),
        ],
    ),
    ("hover", &[TARGET, WITHIN]),
    ("fill", &[TARGET, WITHIN, VALUE]),
    ("type", &[MAYBE_TARGET, WITHIN, VALUE]),
    ("press", &[Key::text("key", "A key or chord, as in Enter or Control+A.").required(), MAYBE_TARGET, WITHIN]),
    (
        "select",
        &[
            TARGET,
            WITHIN,
            Key::new("option", Kind::Texts, "The option's label or value.").or(&["value", "options"]).required(),
        ],
    ),
    ("check", &[TARGET, WITHIN]),
    ("uncheck", &[TARGET, WITHIN]),
    (
        "upload",
        &[
            TARGET,
            WITHIN,
            Key::new("file", Kind::Texts, "Files, relative to the project.").or(&["files", "value"]).required(),
        ],
    ),
    ("drag", &[TARGET.or(&["selector", "from"]), WITHIN, Key::text("to", "The target to drop it on.").required()]),
    (
        "scroll",
        &[
            MAYBE_TARGET,
            WITHIN,
            Key::new("to", Kind::Choice(&["top", "bottom"]), "The end to scroll to."),
            Key::new("by", Kind::Number, "Pixels to scroll down; negative for up."),
        ],
    ),
    ("wait", &[Key::new("duration", Kind::Duration, "How long; a bare number is milliseconds.").required()]),
    (
        "viewport",
        &[
            Key::text("size", "As in 375x667.").or(&["value"]),
            Key::new("width", Kind::Number, "In CSS pixels."),
            Key::new("height", Kind::Number, "In CSS pixels."),
        ],
    ),
    (
        "dialog",
        &[
            Key::new("accept", Kind::Flag, "false presses Cancel.").checks(),
            Key::text("value", "The answer to a prompt."),
            Key::text("expected", "A text that the dialog must show.").or(&["text", "message"]).checks(),
        ],
    ),
    (
        "download",
        &[
            MAYBE_TARGET,
            WITHIN,
            Key::text("filename", "A text that the file's name must have in it.").or(&["expected"]).checks(),
            Key::text("contains", "A text that the file must have in it.").checks(),
        ],
    ),
    (
        "tab",
        &[
            Key::text("to", "`new`, a number from 1, or a part of the tab's address.").or(&["target", "url"]),
            Key::new("close", Kind::Flag, "Close the current tab first."),
        ],
    ),
    (
        "eval",
        &[
            Key::text("js", "The script.").or(&["script"]).required(),
            Key::text("expected", "The value that the script must give.").checks(),
        ],
    ),
    (
        "assert_url",
        &[Key::text("expected", "A path, or a whole address; `*` is any text.").or(&["url", "text"]).required()],
    ),
    (
        "assert_text",
        &[
            Key::text("expected", "A text that must be visible, in any letter case.").or(&["text"]).required(),
            MAYBE_TARGET,
            WITHIN,
        ],
    ),
    (
        "assert",
        &[
            Key::text("selector", "A CSS or Playwright selector.").required(),
            Key::text("expect", "visible, absent, enabled, text-contains:TEXT and so on.").or(&["expected"]).required(),
            WITHIN,
        ],
    ),
    ("screenshot", &[FILENAME]),
    (
        "assert_screenshot",
        &[
            FILENAME.or(&["path", "file", "baseline"]).required(),
            Key::new("mask", Kind::Texts, "Selectors of the parts to leave out.").or(&["masks"]),
            Key::new("threshold", Kind::Number, "The share of pixels that may differ, from 0 to 1."),
        ],
    ),
    ("read_back", read_back::KEYS),
    ("mail", super::mail::KEYS),
    ("include", &[Key::text("path", "A file of steps, relative to the suite's folder.").or(&["file"]).required()]),
    ("llm-check", &[Key::new("criteria", Kind::Texts, "What a judge must see.").checks(), SEVERITY, JUDGED_PART]),
    (
        "llm-wait",
        &[
            Key::new("checkpoints", Kind::Texts, "What a judge must see, one after another.")
                .or(&["criteria"])
                .checks(),
            SEVERITY,
            JUDGED_PART,
        ],
    ),
];

pub(crate) fn manifest_schema() -> Json {
    with_steps(Key::schema_of(&[MANIFEST, ALLOW]))
}

/// `schema` with the definition of a step, which its lists of steps refer to.
pub(crate) fn with_steps(mut schema: Json) -> Json {
    let keys_by_action = ACTIONS.iter().map(
        |(name, keys)| json!({"if": {"properties": {"action": {"const": name}}}, "then": Key::schema_of(&[keys])}),
    );
    let mut step = Key::schema_of(&[STEP, ALLOW]);
    step["properties"]["action"] = json!({"enum": ACTIONS.iter().map(|(name, _)| *name).collect::<Json>()});
    step["required"] = json!(["action"]);
    step["allOf"] = keys_by_action.collect();
    schema["$defs"] = json!({"step": step});
    schema
}
