//! OpenAI's Chat Completions API, and the servers that follow it.

use serde_json::{Value as Json, json};
use uiproof_core::judging::Endpoint;

use super::{ModelError, Prompt, Reply, cut_off, refused};

pub(super) fn headers(key: Option<&str>) -> Vec<(String, String)> {
    key.map(|key| ("Authorization".to_owned(), format!("Bearer {key}"))).into_iter().collect()
}

pub(super) fn body(endpoint: &Endpoint, prompt: &Prompt<'_>, pictures: &[String], max_tokens: usize) -> Json {
    let picture = |data| json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{data}"), "detail": "high"}});
    let content: Json = pictures.iter().map(picture).chain([json!({"type": "text", "text": prompt.data})]).collect();
    let mut body = json!({
        "model": endpoint.model,
        "messages": [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": content}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": true, "schema": prompt.schema},
        },
    });
    // OpenAI's reasoning models refuse `max_tokens` and a temperature, while some other servers know only those.
    let is_openai = |host: &str| host.ends_with(".openai.com") || host.ends_with(".azure.com");
    if endpoint.url.host_str().is_some_and(is_openai) {
        body["max_completion_tokens"] = max_tokens.into();
    } else {
        (body["max_tokens"], body["temperature"]) = (max_tokens.into(), 0.into());
    }
    body
}

pub(super) fn reply(body: &Json) -> Reply {
    let choice = &body["choices"][0];
    let refusal = choice["message"]["refusal"].as_str().filter(|why| !why.is_empty());
    let text = match (refusal, choice["finish_reason"].as_str(), choice["message"]["content"].as_str()) {
        (Some(why), ..) => Err(refused(why)),
        (_, Some("stop"), Some(said)) => Ok(said.to_owned()),
        (_, Some("length"), _) => Err(cut_off()),
        (_, Some("content_filter"), _) => Err(refused("a content filter stopped it")),
        _ => Err(ModelError::Unusable(format!("the server's answer has no finished message: {body}"))),
    };
    Reply { text, tokens: ["prompt_tokens", "completion_tokens"].map(|key| body["usage"][key].as_u64().unwrap_or(0)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_message_is_an_answer() {
        let text = |finish: &str, refusal: Json| {
            reply(&json!({"choices": [{"finish_reason": finish, "message": {"content": "{}", "refusal": refusal}}]}))
                .text
        };
        assert_eq!(text("stop", json!(null)).unwrap(), "{}");
        assert!(text("stop", json!("I will not")).is_err());
        assert!(["length", "content_filter", "tool_calls"].iter().all(|finish| text(finish, json!(null)).is_err()));
        assert!(reply(&json!({"error": "x"})).text.is_err());
    }
}
