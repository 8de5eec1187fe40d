//! `authentication` in `project.json`: how to sign in without a login flow.

use serde_json::{Value as Json, json};

use crate::flow::template::Template;
use crate::input::{Diagnostic, Node, Parsed, Problems, alternatives, fold};
use crate::project::ProjectFile;
use crate::project::config::Config;

const HEADLESS_METHODS: [&str; 4] = ["supabase-admin", "nextauth-direct", "custom-api", "cli"];

/// How a project signs in.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Authentication {
    /// What the user proves themselves with.
    pub method: Method,
    /// The library or service behind it.
    pub provider: Provider,
    /// `testUser.emailVar`.
    pub email_variable: Option<String>,
    /// `testUser.emailDefault`.
    pub default_email: Option<String>,
    /// `testUser.passwordVar`.
    pub password_variable: Option<String>,
    /// `routes.login`, or `tenant.loginUrlPattern` with its tenant.
    pub login_route: Option<String>,
    /// `routes.authenticated`: a page that only a signed-in user gets.
    pub authenticated_route: Option<String>,
    /// The parts of the form.
    pub selectors: Selectors,
    /// `verification`: where the app keeps the codes that it sends.
    pub codes: Option<CodeTable>,
    /// `headless.helperModule`, relative to the project.
    pub helper_module: Option<String>,
    /// The way in that needs no form, if it is enabled.
    pub headless: Option<Headless>,
    /// Where a token goes in the browser.
    pub storage: TokenStorage,
    /// Whether `acquisition.fallbackToUI` forbids the form after a headless way has failed.
    pub forbids_fallback: bool,
}

/// What the user proves themselves with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// A password.
    #[default]
    Password,
    /// A code that the app sends.
    Code,
    /// An account elsewhere.
    OAuth,
}

/// The library or service behind a login.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Provider {
    /// Supabase Auth.
    Supabase,
    /// NextAuth.js or Auth.js.
    NextAuth,
    /// One whose form is all that uiproof can use.
    #[default]
    Other,
}

/// CSS selectors for the parts of a sign-in form. What is left out is detected.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selectors {
    /// `emailInput`.
    pub email: Option<String>,
    /// `passwordInput`.
    pub password: Option<String>,
    /// `submitButton`.
    pub submit: Option<String>,
    /// `otpInputs`: one field, or one for each digit.
    pub code: Option<String>,
    /// `verifyButton`.
    pub verify: Option<String>,
}

/// A Supabase table that holds each user's latest code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeTable {
    /// Its name.
    pub table: String,
    /// The column with the code.
    pub column: String,
    /// The column with the user's address.
    pub lookup_by: String,
}

/// A way in that needs no form.
#[derive(Debug, Clone, PartialEq)]
pub enum Headless {
    /// A magic link that the service key generates.
    SupabaseAdmin,
    /// Supabase's password grant.
    SupabasePassword,
    /// NextAuth's credentials callback.
    NextAuth,
    /// A POST to the app.
    Api {
        /// Its path.
        endpoint: String,
        /// Its JSON, with `{{email}}` and `{{password}}` in its strings.
        body: Json,
        /// Where the answer has the token, unless it sets a cookie.
        token_path: Option<String>,
    },
    /// A shell command that prints a token.
    Command {
        /// The command.
        command: String,
        /// How to read its output.
        output: TokenOutput,
    },
}

/// How a command prints its tokens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenOutput {
    format: Format,
    token_path: Option<String>,
    refresh_path: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Format {
    Json,
    Text,
    Env,
}

/// Where a token goes in the browser.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TokenStorage {
    /// `headless.sessionStorage`.
    pub place: Option<Place>,
    /// `headless.cookieName`.
    pub cookie: Option<String>,
    /// `headless.localStorageKey`.
    pub key: Option<String>,
}

/// A browser's stores.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Place {
    /// A cookie.
    Cookies,
    /// `localStorage`.
    LocalStorage,
    /// Both.
    Both,
}

/// The `authentication` object. Keys that are not ours are left alone.
struct Keys<'a> {
    root: &'a Node,
    problems: &'a Problems,
}

impl Keys<'_> {
    fn text(&self, path: &str) -> Option<String> {
        let node = self.root.get(path)?;
        match node.text() {
            Some(_) => node.filled().map(|text| text.trim().to_owned()),
            None => self.problems.refuse(&node.span, format!("`authentication.{path}` must be a string"), "quote it"),
        }
    }

    fn flag(&self, path: &str) -> Option<bool> {
        let node = self.root.get(path)?;
        let message = format!("`authentication.{path}` must be true or false");
        node.text()
            .and_then(|text| text.parse().ok())
            .or_else(|| self.problems.refuse(&node.span, message, "as in `true`"))
    }

    fn choice(&self, path: &str, names: &[&'static str]) -> Option<&'static str> {
        let (written, node) = (self.text(path)?, self.root.get(path)?);
        names.iter().copied().find(|name| fold(name) == fold(&written)).or_else(|| {
            let help = alternatives(&written, names.iter().copied());
            self.problems.refuse(&node.span, format!("unknown `authentication.{path}`: `{written}`"), help)
        })
    }

    /// The text at `path`, which the object at `owner` cannot do without.
    fn needed(&self, owner: &str, key: &str, example: &str) -> Option<String> {
        self.text(&format!("{owner}.{key}")).or_else(|| {
            let message = format!("`authentication.{owner}` needs `{key}`");
            self.problems.refuse(&self.root.get(owner)?.span, message, format!("as in \"{key}\": \"{example}\""))
        })
    }

    fn headless(&self, method: Method, provider: Provider) -> Option<Headless> {
        let is_flag = self.root.get("headless")?.entries().is_none();
        let is_enabled = self.flag(if is_flag { "headless" } else { "headless.enabled" });
        if !is_enabled.unwrap_or(self.root.get("headless.method").is_some()) {
            return None;
        }
        let token_path = self.text("headless.responseTokenPath").or_else(|| self.text("headless.tokenPath"));
        let implied = || match (self.root.get("headless.command"), self.root.get("headless.endpoint")) {
            (Some(_), _) => Some("cli"),
            (None, endpoint) => endpoint.map(|_| "custom-api"),
        };
        Some(match self.choice("headless.method", &HEADLESS_METHODS).or_else(implied) {
            Some("supabase-admin") => Headless::SupabaseAdmin,
            Some("nextauth-direct") => Headless::NextAuth,
            Some("custom-api") => {
                let usual = || json!({"email": "{{email}}", "password": "{{password}}"});
                let body = self.root.get("headless.requestBody").map_or_else(usual, Node::to_json);
                Headless::Api { endpoint: self.needed("headless", "endpoint", "/api/test-login")?, body, token_path }
            }
            Some(_) => {
                let format = self
                    .choice("headless.responseFormat", &["json", "text", "env"])
                    .and_then(|word| word.parse().ok())
                    .unwrap_or(Format::Json);
                let output = TokenOutput { format, token_path, refresh_path: self.text("headless.refreshTokenPath") };
                Headless::Command { command: self.needed("headless", "command", "npm run test-token")?, output }
            }
            None => return Headless::of(method, provider),
        })
    }

    fn read(&self) -> Authentication {
        let word = |path| fold(&self.text(path).unwrap_or_default());
        let method = match word("method") {
            word if ["otp", "passwordless", "magic"].iter().any(|part| word.contains(part)) => Method::Code,
            word if word.contains("oauth") => Method::OAuth,
            _ => Method::Password,
        };
        let provider = match word("provider").as_str() {
            "supabase" => Provider::Supabase,
            "nextauth" | "nextauth.js" | "authjs" | "auth.js" => Provider::NextAuth,
            _ => Provider::Other,
        };
        if let Some(mode) = self.root.get("testUser.mode").filter(|mode| mode.text() == Some("dynamic")) {
            let warning = Diagnostic::warning("uiproof makes no new user for a run, since it would be left behind");
            self.problems.report(&mode.span, warning.help("it signs in as the user of `emailVar` or `emailDefault`"));
        }
        let tenant_route = self
            .text("tenant.loginUrlPattern")
            .and_then(|pattern| Some(pattern.replace("{tenant}", &self.needed("tenant", "identifier", "acme")?)));
        let codes = self.text("verification.table").and_then(|table| {
            let lookup_by = self.text("verification.lookupBy").unwrap_or_else(|| "email".to_owned());
            Some(CodeTable { table, column: self.needed("verification", "column", "code")?, lookup_by })
        });
        let place = self.choice("headless.sessionStorage", &["cookies", "localStorage", "both"]);
        let is_disabled = self.flag("headless.enabled") == Some(false);
        Authentication {
            email_variable: self.text("testUser.emailVar"),
            default_email: self.text("testUser.emailDefault"),
            password_variable: self.text("testUser.passwordVar"),
            login_route: tenant_route.or_else(|| self.text("routes.login")),
            authenticated_route: self.text("routes.authenticated"),
            selectors: Selectors {
                email: self.text("selectors.emailInput"),
                password: self.text("selectors.passwordInput"),
                submit: self.text("selectors.submitButton"),
                code: self.text("selectors.otpInputs"),
                verify: self.text("selectors.verifyButton"),
            },
            helper_module: self.text("headless.helperModule").filter(|_| !is_disabled),
            headless: self.headless(method, provider),
            storage: TokenStorage {
                place: place.and_then(|word| word.parse().ok()),
                cookie: self.text("headless.cookieName"),
                key: self.text("headless.localStorageKey"),
            },
            forbids_fallback: self.flag("acquisition.fallbackToUI") == Some(false),
            method,
            provider,
            codes,
        }
    }
}

impl Authentication {
    /// Reads the `authentication` of `file`. `None` if the file describes no login.
    pub fn of(file: &ProjectFile) -> Option<Parsed<Self>> {
        let root = file.node.as_ref()?.get("authentication")?;
        let method = root.get("method").and_then(Node::text);
        if matches!(root.text(), Some("true" | "false")) || method == Some("none") {
            return None;
        }
        let problems = Problems::default();
        let read = match root.entries() {
            Some(_) => Some(Keys { root, problems: &problems }.read()),
            None => {
                problems.refuse(&root.span, "`authentication` must be an object", r#"as in {"provider": "nextauth"}"#)
            }
        };
        Some(problems.finish(read))
    }
}

impl Headless {
    /// The way in that a provider has of its own.
    pub fn of(method: Method, provider: Provider) -> Option<Self> {
        match (provider, method) {
            (Provider::Supabase, Method::Password) => Some(Self::SupabasePassword),
            (Provider::Supabase, _) => Some(Self::SupabaseAdmin),
            (Provider::NextAuth, Method::Password) => Some(Self::NextAuth),
            _ => None,
        }
    }
}

/// What a token command's output lacks. It repeats none of the output.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the command printed no {0}")]
pub struct NoToken(String);

impl TokenOutput {
    /// The access token and the refresh token in `output`.
    pub fn read(&self, output: &str) -> Result<(String, Option<String>), NoToken> {
        let (token_path, refresh_path) = (self.token_path.as_deref(), self.refresh_path.as_deref());
        let (token, refresh, lack) = match self.format {
            // A package manager prints its banner first.
            Format::Text => {
                let last = output.lines().map(str::trim).rfind(|line| !line.is_empty());
                (last.filter(|line| !line.contains(' ')).map(str::to_owned), None, "token as its last line".to_owned())
            }
            Format::Env => {
                let entries = dotenv(output);
                let find =
                    |name: &str| entries.iter().rfind(|(key, _)| fold(key) == fold(name)).map(|(_, v)| v.clone());
                let token = token_path.map_or_else(|| find("ACCESS_TOKEN").or_else(|| find("TOKEN")), find);
                let lack = format!("line that sets {}", token_path.unwrap_or("ACCESS_TOKEN"));
                (token, find(refresh_path.unwrap_or("REFRESH_TOKEN")), lack)
            }
            Format::Json => {
                let path = token_path.unwrap_or("accessToken");
                let starts = output.match_indices('{').filter(|(at, _)| *at == 0 || output[..*at].ends_with('\n'));
                let first_value =
                    |at: usize| serde_json::Deserializer::from_str(&output[at..]).into_iter().next()?.ok();
                let mut documents = starts.take(100).filter_map(|(at, _)| first_value(at));
                let found: Json = documents.find(|json| text_at(json, path).is_some()).unwrap_or_default();
                let refresh = text_at(&found, refresh_path.unwrap_or("refreshToken"));
                (text_at(&found, path), refresh, format!("JSON with a string at `{path}`"))
            }
        };
        Ok((token.filter(|token| !token.is_empty()).ok_or(NoToken(lack))?, refresh))
    }
}

/// The string at a dotted path such as `data.sessions.0.token`, unless it is empty.
pub fn text_at(json: &Json, path: &str) -> Option<String> {
    let found = json.pointer(&format!("/{}", path.replace('~', "~0").replace('/', "~1").replace('.', "/")))?;
    found.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The `NAME=value` lines of a `.env` file. A value is taken as written: `$OTHER` in it is not expanded.
pub fn dotenv(text: &str) -> Vec<(String, String)> {
    let entry = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let (name, value) = (name.trim(), value.trim());
        let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| {
            let inner = value.strip_prefix(quote)?;
            let ends = |at: &usize| matches!(inner[at + 1..].trim_start().chars().next(), None | Some('#'));
            inner.match_indices(quote).map(|(at, _)| at).find(ends).map(|at| &inner[..at])
        });
        let value = quoted.unwrap_or_else(|| value.split(" #").next().unwrap_or_default().trim_end());
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| (name.to_owned(), value.to_owned()))
    };
    text.lines().filter_map(entry).collect()
}

/// The user's name and the password under `credentials` in `_config.yaml`.
pub fn configured_credentials(config: &Config) -> [Option<Template>; 2] {
    let problems = Problems::default();
    let scope = config.scope(None, &problems);
    let password = scope.credentials.and_then(|account| account.get("password")).filter(|node| node.filled().is_some());
    [scope.credentials.and_then(super::config::username_in), password].map(|node| Some(scope.template(node?)))
}

#[cfg(test)]
mod tests;
