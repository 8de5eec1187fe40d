//! Anthropic's Messages API.

use serde_json::{Value as Json, json};
use uiproof_core::judging::Endpoint;

use super::{ModelError, Prompt, Reply, cut_off, refused, usage};

pub(super) fn headers(key: Option<&str>) -> Vec<(String, String)> {
    let headers = [Some(("anthropic-version", "2023-06-01")), key.map(|key| ("x-api-key", key))];
    headers.into_iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// There is no `temperature`: newer models refuse one.
pub(super) fn body(endpoint: &Endpoint, prompt: &Prompt<'_>, pictures: &[String], max_tokens: usize) -> Json {
    let picture =
        |data| json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}});
    let content: Json = pictures.iter().map(picture).chain([json!({"type": "text", "text": prompt.data})]).collect();
    json!({
        "model": endpoint.model,
        "max_tokens": max_tokens,
        "system": prompt.instructions,
        "messages": [{"role": "user", "content": content}],
        "output_config": {"format": {"type": "json_schema", "schema": prompt.schema}},
    })
}

pub(super) fn reply(body: &Json) -> Reply {
    // Thinking comes in blocks of its own.
    let blocks = body["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    let said: String = blocks.filter_map(|block| block["text"].as_str()).collect();
    let cut_after = (body["stop_reason"] == "max_tokens").then_some(said.len());
    let text = match body["stop_reason"].as_str() {
        Some("end_turn") => Ok(said),
        Some("max_tokens" | "model_context_window_exceeded") => Err(cut_off()),
        Some("refusal") => Err(refused(body["stop_details"]["explanation"].as_str().unwrap_or(&said))),
        _ => Err(ModelError::Unusable(format!("the answer has the `stop_reason` {}", body["stop_reason"]))),
    };
    Reply { text, cut_after, tokens: usage(body, ["input_tokens", "output_tokens"]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_turn_is_an_answer() {
        let content = json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "{}"}]);
        let text = |stop: Json| reply(&json!({"content": content, "stop_reason": stop})).text;
        assert_eq!(text(json!("end_turn")).unwrap(), "{}");
        for stop in [json!("max_tokens"), json!("refusal"), json!("schema_enforcement_failed"), json!(null)] {
            assert!(text(stop).is_err());
        }
    }
}
