//! JSON Schemas of what users write and what uiproof prints.

use schemars::{Schema, json_schema, schema_for};

use crate::input::Key;
use crate::project::{config, desktop};
use crate::result::{self, capture};
use crate::{flow, probe};

/// The names that [`schema`] knows.
pub const SCHEMAS: &[&str] = &[
    "flow",
    "config",
    "probe-spec",
    "results",
    "probe-result",
    "capture-result",
    "adapter",
    "question",
    "answer",
    "calibration",
    "notify",
];

/// The schema called `name`. Those of input files come from the tables that the parsers use.
pub fn schema(name: &str) -> Option<Schema> {
    let body = match name {
        "flow" => flow::manifest_schema(),
        "config" => Key::schema_of(&[config::KEYS, flow::STATE, flow::ALLOW]),
        "probe-spec" => Key::schema_of(&[probe::KEYS, desktop::SPEC_KEYS]),
        "notify" => Key::schema_of(&[crate::project::notification::KEYS]),
        "adapter" => flow::with_steps(Key::schema_of(&[flow::ADAPTER, config::KEYS, flow::STATE, flow::ALLOW])),
        "question" => return Some(schema_for!(crate::judging::Question)),
        "answer" => return Some(schema_for!(crate::judging::Answer)),
        "calibration" => return Some(schema_for!(crate::judging::calibration::Calibration)),
        "results" => return Some(schema_for!(result::RunResult)),
        "probe-result" => return Some(schema_for!(probe::ProbeResult)),
        "capture-result" => return Some(schema_for!(capture::CaptureResult)),
        _ => return None,
    };
    let mut schema =
        json_schema!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": format!("uiproof {name}")});
    schema.ensure_object().extend(body.as_object()?.clone());
    Some(schema)
}
