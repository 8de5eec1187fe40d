//! The ways in that a project makes itself: an endpoint, a command or a helper module.

use serde_json::{Value as Json, json};
use uiproof_core::pattern;
use uiproof_core::project::authentication::{Place, Provider, TokenOutput, text_at};
pub(super) use uiproof_core::redact::TOKEN as LABEL;
use uiproof_probe::SavedLogin;
use url::Url;

use super::methods::{LoginAttempt, Result};

const DEFAULT_NAME: &str = "auth-token";

/// What a server says in refusing. The rest of its answer may hold secrets that we do not know.
pub(super) fn refusal(url: &Url, status: u16, answer: &Json) -> String {
    let said = ["msg", "message", "error_description", "error"].iter().find_map(|key| text_at(answer, key));
    format!("{} returned {status}{}", url.path(), said.map(|said| format!(": {said}")).unwrap_or_default())
}

/// A program that fails may print a token that it never gave us, so all that looks like one goes.
fn without_tokens(text: &str) -> String {
    let masked = |word: &regex::Captures<'_>| {
        if word[0].contains(|c: char| c.is_ascii_digit()) { LABEL.to_owned() } else { word[0].to_owned() }
    };
    pattern!("[A-Za-z0-9_.+=-]{20,}").replace_all(text, masked).into_owned()
}

impl LoginAttempt<'_> {
    pub(super) async fn by_endpoint(&self, endpoint: &str, body: &Json, token_path: Option<&str>) -> Result {
        let (url, mut saved) = (self.address(endpoint)?, SavedLogin::default());
        let (body, headers) = (self.with_credentials(body)?.to_string(), [("Content-Type", "application/json")]);
        let (status, answer) = saved.request(&url, &headers, Some(body), self.limit()).await?;
        if status >= 400 {
            return Err(refusal(&url, status, &answer).into());
        }
        let path = token_path.unwrap_or("accessToken");
        match text_at(&answer, path) {
            Some(token) => self.with_token(saved, &token),
            None if token_path.is_none() && !saved.is_empty() => Ok(saved),
            None => Err(format!("{} returned {status} with no string at `{path}`", url.path()).into()),
        }
    }

    fn with_credentials(&self, body: &Json) -> Result<Json> {
        Ok(match body {
            Json::String(text) => {
                let user = if text.contains("{{email}}") { self.user()? } else { "" };
                let password = if text.contains("{{password}}") { self.password()? } else { "" };
                let pieces: Vec<_> = text.split("{{password}}").map(|piece| piece.replace("{{email}}", user)).collect();
                pieces.join(password).into()
            }
            Json::Array(items) => items.iter().map(|item| self.with_credentials(item)).collect::<Result<_>>()?,
            Json::Object(fields) => {
                let filled = fields.iter().map(|(key, field)| Ok((key.clone(), self.with_credentials(field)?)));
                filled.collect::<Result<_>>()?
            }
            other => other.clone(),
        })
    }

    pub(super) async fn by_command(&self, command: &str, output: &TokenOutput) -> Result {
        let variable = pattern!(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)");
        let (context, email_variable) =
            (self.context, self.described.email_variable.as_deref().unwrap_or("TEST_EMAIL"));
        let bind = |name: &str| {
            let value = match name {
                _ if name == email_variable => self.user().ok().map(str::to_owned),
                "HOME" | "PATH" | "PWD" | "USER" => None,
                _ => context.login.variables.secret(&[name], &context.secrets),
            };
            Some((name.to_owned(), value?))
        };
        let env = variable.captures_iter(command).filter_map(|found| bind(&found[1])).collect();
        let printed = SavedLogin::token_command(command, &context.project.root, env, self.limit()).await;
        let (token, refresh) = output
            .read(&printed.map_err(|why| without_tokens(&context.secrets.redact(&why.to_string())))?)
            .map_err(|lack| lack.to_string())?;
        for token in refresh.iter().chain([&token]) {
            context.secrets.add(token, LABEL);
        }
        let storage = &self.described.storage;
        if self.described.provider == Provider::Supabase && storage.cookie.is_none() && storage.key.is_none() {
            return self.by_supabase_tokens(&token, refresh.as_deref()).await;
        }
        self.with_token(SavedLogin::default(), &token)
    }

    pub(super) async fn by_helper(&self, module: &str) -> Result {
        let (context, path) = (self.context, self.context.project.root.join(module));
        if !path.is_file() {
            return Err("there is no such file in the project".into());
        }
        let (email, password) = (self.user().ok(), self.password().ok());
        let user = json!({"baseUrl": context.app.base_url, "email": email, "password": password, "isLocal": context.app.is_local()});
        let made = SavedLogin::from_helper(&path, &context.project.root, &user, self.limit()).await;
        match made.map_err(|why| without_tokens(&context.secrets.redact(&why.to_string())))? {
            (saved, Some(token)) => self.with_token(saved, &token),
            (saved, None) => Ok(saved),
        }
    }

    fn with_token(&self, mut saved: SavedLogin, token: &str) -> Result {
        self.context.secrets.add(token, LABEL);
        let (app, storage) = (self.address("")?, &self.described.storage);
        let (cookie, key) = (storage.cookie.as_deref(), storage.key.as_deref());
        let place = storage.place.unwrap_or(if key.is_some() { Place::LocalStorage } else { Place::Cookies });
        if place != Place::LocalStorage {
            if token.len() > 4000 || token.contains(|c: char| c == ';' || c.is_control()) {
                return Err("its token does not fit into a cookie".into());
            }
            saved.set_cookie(&app, cookie.unwrap_or(DEFAULT_NAME), token);
        }
        if place != Place::Cookies {
            saved.set_item(&app, key.or(cookie).unwrap_or(DEFAULT_NAME), token);
        }
        Ok(saved)
    }
}
