//! OpenAI's Chat Completions API, and the servers that follow it.

use serde_json::{Value as Json, json};
use uiproof_core::judging::Endpoint;

use super::{ModelError, Prompt, Reply, RequestLimits, cut_off, refused, usage};

pub(super) fn headers(key: Option<&str>) -> Vec<(String, String)> {
    key.map(|key| ("Authorization".to_owned(), format!("Bearer {key}"))).into_iter().collect()
}

/// The parameters that servers differ on. Reasoning models refuse both, while some servers know only these.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Parameters {
    /// Otherwise the limit is called `max_completion_tokens`.
    max_tokens: bool,
    temperature: bool,
}

impl Parameters {
    /// A guess by the server's name, which says nothing of the model behind a gateway.
    pub fn of(endpoint: &Endpoint) -> Self {
        Self { max_tokens: !endpoint.is_openai(), temperature: !endpoint.is_openai() }
    }

    /// Without those that a server's `rejection` names, if it names any.
    pub fn after(self, rejection: &str) -> Option<Self> {
        let max_tokens = self.max_tokens && !rejection.contains("max_completion_tokens");
        let temperature = self.temperature && !rejection.to_lowercase().contains("temperature");
        Some(Self { max_tokens, temperature }).filter(|fewer| *fewer != self)
    }
}

pub(super) fn body(endpoint: &Endpoint, prompt: &Prompt<'_>, pictures: &[String], limits: RequestLimits) -> Json {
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
    let RequestLimits { max_tokens, parameters } = limits;
    body[if parameters.max_tokens { "max_tokens" } else { "max_completion_tokens" }] = max_tokens.into();
    if parameters.temperature {
        body["temperature"] = 0.into();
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
    let said = choice["message"]["content"].as_str().unwrap_or_default();
    let cut_after = (choice["finish_reason"] == "length").then_some(said.len());
    Reply { text, cut_after, tokens: usage(body, ["prompt_tokens", "completion_tokens"]) }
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
