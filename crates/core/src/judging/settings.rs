//! The `judge` section of a config.

use url::Url;

use crate::flow::Viewport;
use crate::prelude::*;

pub(crate) const KEYS: Shape = &[
    Key::new("provider", Kind::Choice(&["anthropic", "openai", "command"]), "Who answers.").required(),
    Key::text("model", "The model's name.").checks(),
    Key::text("api_key_env", "The key's variable: `ANTHROPIC_API_KEY` or `OPENAI_API_KEY` by default.").checks(),
    Key::text("base_url", "Another server's address. It gets a key only if you set `api_key_env`.").checks(),
    Key::text("command", "A shell command: the question on stdin, the answer on stdout.").checks(),
    Key::new("timeout", Kind::Duration, "The limit for one call. 120s by default."),
    Key::new("retries", Kind::Number, "How often a call is repeated after a 429, a 5xx or a time-out. 2 by default."),
    Key::new("concurrency", Kind::Number, "How many calls run at once. 4 by default."),
    Key::new("max_tokens", Kind::Number, "The longest answer, reasoning included. By default up to 32768."),
    Key::text("tile", "The model's largest picture, as in 1280x768. A larger page goes in up to 20 tiles."),
    Key::text("api_key", "Not allowed: a key does not belong in a file."),
];

/// The protocol of a model's server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Chat Completions API, which many servers speak.
    OpenAi,
}

/// A model behind an API.
#[derive(Debug, Clone)]
pub struct Endpoint {
    /// Its protocol.
    pub api: Api,
    /// The model's name.
    pub model: String,
    /// The address to post to.
    pub url: Url,
    /// The environment variable that holds the key, if the server wants one.
    pub key_variable: Option<String>,
}

impl Endpoint {
    /// Whether OpenAI or Azure serves it, as opposed to a gateway or a server that speaks their protocol.
    pub fn is_openai(&self) -> bool {
        self.url.host_str().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"))
    }
}

/// Who answers the questions.
#[derive(Debug, Clone)]
pub enum Provider {
    /// A model behind an API.
    Model(Endpoint),
    /// A shell command.
    Command(String),
}

/// A project's judge.
#[derive(Debug, Clone)]
pub struct JudgeSettings {
    /// Who answers.
    pub provider: Provider,
    /// The limit for one call.
    pub timeout: Duration,
    /// How often a call that may do better is repeated.
    pub retries: u32,
    /// How many calls run at once.
    pub concurrency: usize,
    /// The longest answer that is asked for at first, reasoning included.
    pub max_tokens: usize,
    /// How far that is raised for a model whose reasoning leaves no room for the answer.
    pub token_ceiling: usize,
    /// The largest picture that it takes as it is. A command gets whole pictures unless it names one.
    pub tile: Option<Viewport>,
    /// Where a missing key is reported.
    pub span: Span,
}

impl JudgeSettings {
    /// How many calls run at once unless the config says otherwise.
    pub const CONCURRENCY: usize = 4;

    pub(crate) fn read(fields: &Fields<'_>) -> Option<Self> {
        if fields.raw("api_key").is_some() {
            // Without its place, since the excerpt would show the key.
            let problem = Diagnostic::error("`judge.api_key` puts a secret into a file");
            fields.problems.add(problem.help("export the key, and name its variable in `api_key_env`"));
        }
        let within = |name, least: usize, most: usize| {
            let wanted = format!("a whole number from {least} to {most}");
            fields.parsed(name, &wanted, |text| text.parse().ok().filter(|number| (least..=most).contains(number)))
        };
        let (timeout, retries) = (fields.timeout("timeout"), within("retries", 0, 10));
        let (concurrency, max_tokens) = (within("concurrency", 1, 64), within("max_tokens", 16, 200_000));
        let is_usable = |tile: &Viewport| tile.width.min(tile.height) >= 256;
        let tile = fields.parsed("tile", "a size of at least 256x256", |text| Viewport::parse(text).filter(is_usable));
        // The largest pictures that each API documents as passing unscaled, for all of its models.
        let (provider, native_tile) = match fields.choice("provider")? {
            "anthropic" => (Provider::Model(endpoint(fields, Api::Anthropic)?), Some((1280, 896))),
            "openai" => (Provider::Model(endpoint(fields, Api::OpenAi)?), Some((2048, 768))),
            _ => (Provider::Command(needed(fields, "command")?), None),
        };
        // A small local server refuses a limit above its context.
        let is_large = matches!(&provider, Provider::Model(it) if it.api == Api::Anthropic || it.is_openai());
        Some(Self {
            provider,
            timeout: timeout.unwrap_or(Duration::from_secs(120)),
            retries: retries.unwrap_or(2) as u32,
            concurrency: concurrency.unwrap_or(Self::CONCURRENCY),
            max_tokens: max_tokens.unwrap_or(if is_large { 16_384 } else { 4096 }),
            token_ceiling: max_tokens.unwrap_or(32_768),
            tile: tile.or(native_tile.map(|(width, height)| Viewport { width, height })),
            span: fields.raw("api_key_env").or(fields.raw("provider"))?.span.clone(),
        })
    }
}

fn needed(fields: &Fields<'_>, name: &str) -> Option<String> {
    if fields.raw(name).is_none() {
        return fields.problems.refuse(fields.span, format!("this judge needs `{name}`"), "add it beside `provider`");
    }
    fields.text(name)
}

fn endpoint(fields: &Fields<'_>, api: Api) -> Option<Endpoint> {
    let (home, variable, path) = match api {
        Api::Anthropic => ("https://api.anthropic.com", "ANTHROPIC_API_KEY", "/v1/messages"),
        Api::OpenAi => ("https://api.openai.com/v1", "OPENAI_API_KEY", "/chat/completions"),
    };
    let is_web = |url: &String| url.starts_with("http");
    let base = fields.parsed("base_url", "an address, as in http://127.0.0.1:8080/v1", |text| {
        crate::project::config::base_url(text).ok().filter(is_web)
    });
    let is_name = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && text.len() < 64;
    let named = fields.text("api_key_env").map(|text| text.trim_matches(['$', '{', '}', ' ']).to_owned());
    if named.as_deref().is_some_and(|name| !is_name(name)) {
        let problem = Diagnostic::error("`judge.api_key_env` is not the name of an environment variable");
        fields.problems.add(problem.help(format!("write a name such as {variable}, and never the key itself")));
    }
    let base = base.unwrap_or_else(|| home.to_owned());
    // The provider's own key goes to no other server unless the config names it.
    let key_variable =
        named.or_else(|| format!("{base}/").starts_with(&format!("{home}/")).then(|| variable.to_owned()));
    let mut url = Url::parse(&base).ok()?;
    let root = url.path().trim_end_matches('/').trim_end_matches(path);
    let root = if api == Api::Anthropic { root.trim_end_matches("/v1") } else { root };
    url.set_path(&format!("{root}{path}"));
    Some(Endpoint { api, model: needed(fields, "model")?, url, key_variable })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Source;
    use crate::project::config::Config;

    fn target(keys: &str) -> (String, Option<String>) {
        let config = Config::parse(&Source::new("_config.yaml", &format!("judge: {{model: m, {keys}}}")));
        let Provider::Model(endpoint) = config.value.unwrap().judge.unwrap().provider else { unreachable!() };
        (endpoint.url.into(), endpoint.key_variable)
    }

    #[test]
    fn a_key_goes_only_where_it_is_meant_to() {
        let key = |name: &str| Some(name.to_owned());
        assert_eq!(
            target("provider: anthropic"),
            ("https://api.anthropic.com/v1/messages".into(), key("ANTHROPIC_API_KEY"))
        );
        assert_eq!(target("provider: OpenAI, base_url: 'https://api.openai.com/v1/'").1, key("OPENAI_API_KEY"));
        assert_eq!(
            target("provider: openai, base_url: 'localhost:8080/v1/'"),
            ("http://localhost:8080/v1/chat/completions".into(), None)
        );
        assert_eq!(
            target("provider: anthropic, base_url: 'https://gate.test/v1?a=1', api_key_env: '${K}'"),
            ("https://gate.test/v1/messages?a=1".into(), key("K"))
        );
    }

    #[test]
    fn a_bad_judge_is_refused_without_showing_a_key() {
        let judges = [
            "{provider: claude}",
            "{provider: command}",
            "{provider: openai, model: m, api_key: sk-hush}",
            "{provider: openai, model: m, api_key_env: sk-hush}",
            "{provider: openai, modle: m, concurrency: 0, tile: 200x200}",
            "anthropic",
        ];
        let refusal = |judge| {
            let parsed = Config::parse(&Source::new("_config.yaml", &format!("judge: {judge}")));
            assert!(parsed.value.is_none());
            parsed.problems.iter().map(ToString::to_string).collect::<String>()
        };
        let text = judges.map(refusal).join("\n");
        assert!(!text.contains("hush"));
        insta::assert_snapshot!(text);
    }
}
