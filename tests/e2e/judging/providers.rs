//! The two APIs, against a scripted stand-in for each.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value as Json, json};

use super::{judged, shop};
use crate::support::{Reply, Request};

const KEY: &str = "sk-test-0123456789";

/// The rubric's answer to a tall page in several pictures, or to the blank frame in one.
fn answer(request: &Request) -> String {
    let is_control = request.body.matches("image/png").count() == 1;
    let verdict = if is_control { "FAIL" } else { "PASS" };
    json!({"saw": "An invoice", "readings": {"total": "$1,234.50"}, "verdict": verdict, "confidence": "high"})
        .to_string()
}

/// A request without its pictures' bytes.
fn outline(request: &Request) -> String {
    fn shorten(value: &mut Json) {
        match value {
            Json::String(text) if text.contains("iVBOR") => {
                *text = format!("{}PNG", text.split("iVBOR").next().unwrap())
            }
            Json::Array(items) => items.iter_mut().for_each(shorten),
            Json::Object(fields) => fields.values_mut().for_each(shorten),
            _ => {}
        }
    }
    let mut body: Json = serde_json::from_str(&request.body).unwrap();
    shorten(&mut body);
    format!("{body:#}")
}

const TALL: &str = "<h1>Invoice</h1><p style='height: 1300px'>Total $1,234.50";

#[test]
fn anthropic_gets_tiles_and_is_tried_again_when_it_is_busy() {
    let calls = AtomicUsize::new(0);
    let server = shop().page("/invoice", TALL).route("/v1/messages", move |request| {
        match calls.fetch_add(1, Ordering::SeqCst) {
            0 => Reply::json(json!({"error": {"message": "Overloaded"}})).status(529),
            1 => Reply::json(json!({"error": {"message": "Slow down"}})).status(429).header("Retry-After", "0"),
            _ => Reply::json(json!({
                "content": [{"type": "text", "text": answer(request)}],
                "stop_reason": "end_turn",
                "usage": {"input_tokens": 1000, "output_tokens": 40},
            })),
        }
    });
    let config =
        format!("judge: {{provider: anthropic, model: m, base_url: '{}', api_key_env: JUDGE_KEY}}", server.url);
    let project = judged(&server, &config);
    for command in ["judge", "run"] {
        project.uiproof(&[command, "invoice"]).exits(3).says("JUDGE_KEY holds no key").says("_config.yaml:2");
    }
    assert!(project.read("visual-tests/_results/judge/invoice/verdict.md").ends_with("VERDICT: ESCALATE\n"));
    assert!(server.received("GET", "/").is_empty(), "the app was looked for before the key");

    let project = project.env("JUDGE_KEY", KEY);
    project.uiproof(&["judge", "invoice"]).exits(0).says("4 calls in").says("2000 tokens in and 80 out");
    let first = &server.received("POST", "/v1/messages")[0];
    assert_eq!((first.header("x-api-key"), first.header("anthropic-version")), (KEY, "2023-06-01"));
    insta::assert_snapshot!(outline(first));
    assert!(project.read("visual-tests/_results/judge/invoice/verdict.md").contains("sent as 2 tiles"));
}

#[test]
fn a_reasoning_model_behind_a_gateway_gets_the_parameters_and_the_room_that_it_needs() {
    let server = shop().page("/invoice", TALL).route("/v1/chat/completions", |request| {
        let body: Json = serde_json::from_str(&request.body).unwrap();
        let rejected = |why: &str| {
            Reply::json(json!({"error": {"message": "Provider returned error", "metadata": {"raw": why}}})).status(400)
        };
        let finished = |reason: &str, said: &str| {
            Reply::json(json!({"choices": [{"finish_reason": reason, "message": {"content": said}}]}))
        };
        match body["max_completion_tokens"].as_u64() {
            None => rejected("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
            _ if body.get("temperature").is_some() => rejected("'temperature' does not support 0 with this model."),
            Some(..10_000) => finished("length", ""),
            _ => finished("stop", &answer(request).replace("high", "High")),
        }
    });
    let judge = format!("provider: openai, model: m, concurrency: 1, base_url: '{}/v1'", server.url);
    judged(&server, &format!("judge: {{{judge}}}")).uiproof(&["judge", "invoice"]).exits(0).says("5 calls in");
    judged(&server, &format!("judge: {{{judge}, max_tokens: 500}}")).uiproof(&["run"]).exits(4).says("cut off");
}

#[test]
fn no_failure_of_an_openai_server_is_a_pass_or_is_remembered() {
    let server = shop().page("/invoice", TALL).route("/v1/chat/completions", |request| {
        let has = |word: &str| request.body.contains(&format!("Rubric: \\\"{word}"));
        let finished = |reason: &str, refusal: Option<&str>| {
            let message = json!({"content": answer(request), "refusal": refusal});
            Reply::json(json!({"choices": [{"finish_reason": reason, "message": message}]}))
        };
        if has("hangs") {
            std::thread::sleep(std::time::Duration::from_secs(12));
        }
        match () {
            () if has("refuses") => finished("stop", Some("I cannot help")),
            () if has("rambles") => finished("length", None),
            () if has("breaks") => {
                Reply::json(json!({"error": {"message": format!("no quota for {KEY}")}})).status(500)
            }
            () => finished("stop", None),
        }
    });
    let judge = "provider: openai, model: m, api_key_env: JUDGE_KEY, retries: 0, timeout: 10s, concurrency: 5";
    let config = format!("judge: {{{judge}, base_url: '{}/v1'}}", server.url);
    let faults =
        [("refuses", "I cannot help"), ("rambles", "cut off"), ("breaks", "answered 500"), ("hangs", "within 10s")];
    let steps = faults.map(|(word, _)| format!("llm-check, criteria: {word}"));
    let steps: Vec<_> = ["open, url: /invoice"].into_iter().chain(steps.iter().map(String::as_str)).collect();
    let project = judged(&server, &config).env("JUDGE_KEY", KEY).flow("faults", "", &steps);

    let outcome = project.uiproof(&["run"]).exits(4);
    assert_eq!(project.result("invoice")["proof"], "corroborated", "{}", outcome.output());
    let result = project.result("faults");
    assert_eq!(result["llm_steps_pending"], 4);
    for ((_, cause), judgement) in faults.iter().zip(result["judgements"].as_array().unwrap()) {
        assert!(judgement["detail"].as_str().unwrap().contains(cause), "{judgement}");
    }
    let stored: Json = serde_json::from_str(&project.read("visual-tests/_answers.json")).unwrap();
    assert_eq!(stored["answers"].as_array().unwrap().len(), 2);
    assert!(project.files_holding(KEY).is_empty() && !outcome.output().contains(KEY));
    let requests = server.received("POST", "/v1/chat/completions");
    let request = requests.iter().find(|request| request.body.contains("its total")).unwrap();
    assert_eq!(request.header("authorization"), format!("Bearer {KEY}"));
    insta::assert_snapshot!(outline(request));
}
