//! Models behind the project's `judge` setting: one prompt in, one JSON document out.

mod anthropic;
mod enums;
mod openai;

use base64::Engine as _;
use uiproof_core::judging::{Api, Endpoint, JudgeSettings, Provider};
use uiproof_probe::{HttpAnswer, post_json};
use url::Url;

use crate::Project;
use crate::prelude::*;

use crate::project::secrets::Secrets;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A server that asks for a longer pause than this is out of quota, not busy.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After so many prompts in a row that got no answer, the others are not sent.
const OUTAGES_TO_GIVE_UP: usize = 3;

/// What a model is asked. The caller keeps secrets out of it.
pub(crate) struct Prompt<'a> {
    /// Our own words. Nothing from a page or a user's file belongs here.
    pub instructions: &'a str,
    /// What the instructions are about. Text from a page goes in as JSON strings, so that it cannot end its fence.
    pub data: String,
    /// PNG files.
    pub pictures: &'a [PathBuf],
    /// The answer's JSON Schema. The APIs want every key `required`, and `additionalProperties: false`.
    pub schema: Json,
}

/// Why a model gave no answer.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) enum ModelError {
    Down(String),
    /// The key, the address or the model's name is wrong, so no other prompt would fare better.
    Misconfigured(String),
    /// This prompt was turned down, or its answer is a refusal, cut off or malformed.
    Unusable(String),
}

/// The configured model or command.
pub(crate) struct Model {
    settings: JudgeSettings,
    key: Option<String>,
    root: PathBuf,
    /// The outages in a row, and the latest of them.
    outages: Mutex<(usize, Option<ModelError>)>,
    /// Those under which the latest answer came.
    limits: Mutex<Option<RequestLimits>>,
}

/// How a model is asked. What a model needs shows only when it is.
#[derive(Clone, Copy)]
struct RequestLimits {
    max_tokens: usize,
    parameters: openai::Parameters,
}

/// A server's last word on a request.
enum Posted {
    Answered(Json),
    /// The request itself is at fault. A gateway passes the model's reason on anywhere in the `body`.
    Rejected {
        why: String,
        body: String,
    },
}

/// An API's answer, taken apart.
struct Reply {
    text: Result<String, ModelError>,
    /// How many bytes of the answer there were when the tokens ran out, if they did.
    cut_after: Option<usize>,
    /// Sent and received.
    tokens: [u64; 2],
}

impl Model {
    /// The project's model, if it has one. Its key becomes one of `secrets`, and a missing key is an error.
    pub fn of(project: &Project, secrets: &Secrets) -> Result<Option<Self>, Diagnostic> {
        let Some(settings) = project.config.judge.clone() else { return Ok(None) };
        let mut key = None;
        if let Provider::Model(Endpoint { key_variable: Some(name), .. }) = &settings.provider {
            let value = std::env::var(name).unwrap_or_default().trim().to_owned();
            if value.is_empty() || !value.chars().all(|c| c.is_ascii_graphic()) {
                let problem = Diagnostic::error(format!("the environment variable {name} holds no key for the judge"));
                let help = "export it, or remove `judge` and answer the questions with `uiproof review`";
                return Err(problem.at(&settings.span).help(help));
            }
            secrets.add(&value, &format!("${{{name}}}"));
            key = Some(value);
        }
        Ok(Some(Self {
            settings,
            key,
            root: project.root.clone(),
            outages: Mutex::default(),
            limits: Mutex::default(),
        }))
    }

    pub fn settings(&self) -> &JudgeSettings {
        &self.settings
    }

    /// The text of the answer, which is yet to be checked. A command is sent `for_command` in place of the prompt.
    pub async fn text(&self, prompt: &Prompt<'_>, for_command: &Json, cost: &mut Cost) -> Result<String, ModelError> {
        if let (OUTAGES_TO_GIVE_UP.., Some(latest)) = &*locked(&self.outages) {
            return Err(ModelError::Down(format!("it was not asked, after: {latest}")));
        }
        let started = Instant::now();
        let outcome = match &self.settings.provider {
            Provider::Model(endpoint) => self.call(endpoint, prompt, cost).await,
            Provider::Command(command) => {
                cost.calls += 1;
                let printed = Shell(&self.root).answer(command, format!("{for_command}\n"), self.settings.timeout);
                printed.await.map_err(|why| ModelError::Down(format!("the command {why}")))
            }
        };
        cost.time_ms += started.elapsed().as_millis() as u64;
        let mut outages = locked(&self.outages);
        *outages = match &outcome {
            Err(error @ ModelError::Down(_)) => (outages.0 + 1, Some(error.clone())),
            Err(error @ ModelError::Misconfigured(_)) => (OUTAGES_TO_GIVE_UP, Some(error.clone())),
            _ => (0, None),
        };
        outcome
    }

    /// The answer as JSON. A command is sent `{"task", "instructions", "data", "screenshots", "schema"}`.
    pub async fn complete(&self, task: &str, prompt: &Prompt<'_>, cost: &mut Cost) -> Result<Json, ModelError> {
        let Prompt { instructions, data, pictures, schema } = prompt;
        let for_command = json!({"task": task, "instructions": instructions, "data": data, "screenshots": pictures, "schema": schema});
        let mut answer = serde_json::from_str(&self.text(prompt, &for_command, cost).await?)
            .map_err(|error| ModelError::Unusable(format!("the answer is not JSON: {error}")))?;
        enums::respell(&mut answer, schema);
        Ok(answer)
    }

    async fn call(&self, endpoint: &Endpoint, prompt: &Prompt<'_>, cost: &mut Cost) -> Result<String, ModelError> {
        let pictures = prompt.pictures.iter().map(|path| encoded(path)).collect::<Result<Vec<_>, _>>()?;
        let (key, known) = (self.key.as_deref(), *locked(&self.limits));
        let first =
            RequestLimits { max_tokens: self.settings.max_tokens, parameters: openai::Parameters::of(endpoint) };
        let (mut limits, mut was_cut) = (known.unwrap_or(first), false);
        // Each round drops a parameter or raises the limit, so there are few.
        loop {
            let (headers, body) = match endpoint.api {
                Api::Anthropic => {
                    (anthropic::headers(key), anthropic::body(endpoint, prompt, &pictures, limits.max_tokens))
                }
                Api::OpenAi => (openai::headers(key), openai::body(endpoint, prompt, &pictures, limits)),
            };
            let body = match self.post(&endpoint.url, &headers, &body.to_string(), cost).await? {
                Posted::Answered(body) => body,
                Posted::Rejected { why, body } => {
                    let fewer = limits.parameters.after(&body).filter(|_| endpoint.api == Api::OpenAi);
                    let why = if was_cut { format!("the answer was cut off, and with more tokens {why}") } else { why };
                    limits.parameters = fewer.ok_or(ModelError::Unusable(why))?;
                    continue;
                }
            };
            let reply = if endpoint.api == Api::Anthropic { anthropic::reply(&body) } else { openai::reply(&body) };
            cost.input_tokens = cost.input_tokens.saturating_add(reply.tokens[0]);
            cost.output_tokens = cost.output_tokens.saturating_add(reply.tokens[1]);
            // A token is several bytes, so reasoning took most of them. An answer that rambles gets no more room.
            let is_crowded_out = reply.cut_after.is_some_and(|bytes| bytes < limits.max_tokens);
            if is_crowded_out && limits.max_tokens < self.settings.token_ceiling {
                (limits.max_tokens, was_cut) = (self.settings.token_ceiling.min(limits.max_tokens * 4), true);
                continue;
            }
            if reply.text.is_ok() {
                *locked(&self.limits) = Some(limits);
            }
            return reply.text;
        }
    }

    /// Posts until an answer comes that a repeat would not change, or the repeats are used up.
    async fn post(
        &self,
        url: &Url,
        headers: &[(String, String)],
        body: &str,
        cost: &mut Cost,
    ) -> Result<Posted, ModelError> {
        let (server, mut attempt) = (url.origin().ascii_serialization(), 0);
        loop {
            cost.calls += 1;
            let (why, asked_pause) = match post_json(url, headers, body.to_owned(), self.settings.timeout).await {
                Err(why) => (format!("{server} {why}"), None),
                Ok(HttpAnswer { status, body, retry_after }) => {
                    let document = serde_json::from_str::<Json>(&body);
                    let said = document.as_ref().ok().and_then(|document| document["error"]["message"].as_str());
                    let why = format!("{server} answered {status}: {}", said.unwrap_or(&body));
                    match status {
                        200..300 => return document.map(Posted::Answered).map_err(|_| ModelError::Unusable(why)),
                        408 | 409 | 429 | 500.. => (why, retry_after),
                        300..=399 | 401..=405 => return Err(ModelError::Misconfigured(why)),
                        _ => return Ok(Posted::Rejected { why, body }),
                    }
                }
            };
            let pause = asked_pause.unwrap_or((FIRST_PAUSE * 2u32.pow(attempt)).min(LONGEST_PAUSE));
            if attempt == self.settings.retries || pause > LONGEST_PAUSE {
                return Err(ModelError::Down(why));
            }
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }
}

fn encoded(picture: &Path) -> Result<String, ModelError> {
    let png = std::fs::read(picture)
        .map_err(|error| ModelError::Unusable(format!("{} cannot be read: {error}", picture.display())))?;
    Ok(base64::engine::general_purpose::STANDARD.encode(png))
}

fn usage(body: &Json, keys: [&str; 2]) -> [u64; 2] {
    keys.map(|key| body["usage"][key].as_u64().unwrap_or(0))
}

fn cut_off() -> ModelError {
    ModelError::Unusable("the answer was cut off; raise `judge.max_tokens`".to_owned())
}

fn refused(why: &str) -> ModelError {
    ModelError::Unusable(format!("the model refused: {why}").trim_end_matches([':', ' ']).to_owned())
}
