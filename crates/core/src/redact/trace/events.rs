//! The lines of a trace: calls, console messages, DOM snapshots and requests.

use serde_json::{Value as Json, json};

use super::credentials::{FieldKind, Scrubber, holds_value};
use super::{Failure, text};
use crate::redact::MASK;
use crate::text::with_whole_characters;

/// The keys whose values are Playwright's own words and ids. A secret such as `before` must not garble them.
const STRUCTURE: [&str; 17] = [
    "type",
    "class",
    "method",
    "phase",
    "messageType",
    "callId",
    "parentId",
    "pageId",
    "frameId",
    "pageref",
    "_frameref",
    "_file",
    "mimeType",
    "startedDateTime",
    "browserName",
    "sdkLanguage",
    "origin",
];

/// The events that can be read, and whether snapshots were lost.
pub(super) fn parse(bytes: &[u8]) -> (Vec<Json>, bool) {
    let (mut events, mut is_cut) = (Vec::new(), false);
    for line in String::from_utf8_lossy(bytes).lines() {
        let event = serde_json::from_str::<Json>(&with_whole_characters(line)).ok();
        // A snapshot refers to earlier ones by their distance, so those after a gap would show the wrong page.
        let is_snapshot = line.starts_with(r#"{"type":"frame-snapshot""#);
        is_cut |= is_snapshot && event.is_none();
        events.extend(event.filter(|event| event.is_object() && !(is_snapshot && is_cut)));
    }
    (events, is_cut)
}

/// Takes out what the viewer does not need, and marks the step that failed.
pub(super) fn edit(events: &mut Vec<Json>, failure: Option<&Failure>) {
    events.retain(|event| match text(&event["type"]) {
        "console" => !text(&event["text"]).starts_with("\u{1}uiproof"),
        kind => ["context-options", "before", "input", "after", "event", "frame-snapshot"].contains(&kind),
    });
    let steps = events.iter().filter(|event| event["method"] == "tracingGroup");
    let failed =
        failure.and_then(|failure| steps.map(|step| step["callId"].clone()).nth(failure.step?.checked_sub(1)?));
    for event in events.iter_mut() {
        match (text(&event["type"]), text(&event["method"])) {
            // The options hold the saved login.
            ("context-options", _) => event["options"] = json!({"viewport": event["options"]["viewport"]}),
            ("before", "waitForTimeout") => (event["title"], event["params"]) = ("Snapshot".into(), json!({})),
            // What is typed shows in the next snapshot, unless it went into a password field.
            ("before", "keyboardInsertText" | "keyboardType") => event["params"] = json!({"text": "…"}),
            ("before", "keyboardPress") if text(&event["params"]["key"]).chars().count() == 1 => {
                event["params"] = json!({"key": "…"})
            }
            ("after", _) => {
                event.as_object_mut().map(|fields| fields.remove("result"));
                if let Some(failure) = failure.filter(|_| failed.as_ref() == Some(&event["callId"])) {
                    event["error"] = json!({"name": "Error", "message": failure.message});
                }
            }
            _ => {}
        }
    }
    events.extend(
        failure.filter(|_| failed.is_none()).map(|failure| json!({"type": "error", "message": failure.message})),
    );
}

pub(super) fn scrub(value: &mut Json, scrubber: &mut Scrubber) {
    match value {
        Json::String(text) => scrubber.text(text),
        Json::Array(items) => items.iter_mut().for_each(|item| scrub(item, scrubber)),
        Json::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    (key, Json::String(_)) if STRUCTURE.contains(&key) => {}
                    ("file", Json::String(name)) if name.starts_with("resources/") => {}
                    ("html", page) => {
                        let mut texts = Vec::new();
                        scrub_node(page, scrubber, &mut texts);
                        scrubber.pieces(texts);
                    }
                    (list @ ("cookies" | "headers" | "queryString" | "params"), Json::Array(pairs)) => {
                        pairs.iter_mut().for_each(|pair| scrub_pair(list, pair, scrubber));
                    }
                    ("args", arguments) => scrubber.json(arguments, "", 0),
                    (_, field) => scrub(field, scrubber),
                }
            }
        }
        _ => {}
    }
}

/// A cookie, a header or a parameter.
fn scrub_pair(list: &str, pair: &mut Json, scrubber: &mut Scrubber) {
    let name = text(&pair["name"]).to_ascii_lowercase();
    if let Some(Json::String(value)) = pair.get_mut("value") {
        match (list, name.as_str()) {
            ("cookies", _) => scrubber.credential(value),
            ("headers", "cookie" | "set-cookie") => {
                // The attributes of a new cookie, such as its domain, are no secrets.
                let ends: &[char] = if name == "cookie" { &[';'] } else { &['\n'] };
                let cookies = value.split(ends).filter_map(|cookie| cookie.split(';').next()?.split_once('='));
                cookies.for_each(|(_, value)| scrubber.credential(&mut value.to_owned()));
                MASK.clone_into(value);
            }
            // The viewer serves the styles and fonts of a snapshot with these.
            ("headers", name) if name == "content-type" || name.starts_with("access-control-") => return,
            _ => scrubber.named(&name, value),
        }
    }
    scrub(pair, scrubber);
}

/// A node is a text, `[NAME, ATTRIBUTES, CHILDREN…]`, or a reference to a node of an earlier snapshot.
fn scrub_node<'a>(node: &'a mut Json, scrubber: &mut Scrubber, texts: &mut Vec<&'a mut String>) {
    match node {
        Json::String(text) => texts.push(text),
        Json::Array(parts) => {
            let [Json::String(tag), Json::Object(attributes), children @ ..] = &mut parts[..] else { return };
            let kind = match tag.to_ascii_uppercase().as_str() {
                "INPUT" | "TEXTAREA" | "META" => {
                    FieldKind::of(attributes.iter().map(|(name, value)| (name.as_str(), text(value))))
                }
                _ => FieldKind::Plain,
            };
            for (name, value) in attributes.iter_mut() {
                let Json::String(value) = value else { continue };
                match name.as_str() {
                    "type" => {}
                    name if holds_value(name) => scrubber.field_of(kind, value),
                    name if name.starts_with("data-") => scrubber.data_attribute(name, value),
                    _ => scrubber.text(value),
                }
            }
            children.iter_mut().for_each(|child| scrub_node(child, scrubber, texts));
        }
        _ => {}
    }
}
