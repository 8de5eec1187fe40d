//! Supabase Auth, through the requests that `@supabase/auth-js` makes.

use uiproof_core::project::authentication::{CodeTable, Place, text_at};
use uiproof_core::project::config;
use uiproof_probe::SavedLogin;
use url::Url;

use super::methods::{LoginAttempt, Result};
use super::tokens::{self, refusal};
use crate::prelude::*;

/// What frameworks put before the name of a variable that the browser may see.
const PREFIXES: [&str; 6] = ["", "NEXT_PUBLIC_", "VITE_", "PUBLIC_", "EXPO_PUBLIC_", "REACT_APP_"];
const PUBLIC_KEYS: &[&str] = &["SUPABASE_ANON_KEY", "SUPABASE_PUBLISHABLE_KEY", "SUPABASE_KEY"];
const SERVICE_KEYS: &[&str] = &["SUPABASE_SERVICE_ROLE_KEY", "SUPABASE_SECRET_KEY", "SUPABASE_SERVICE_KEY"];
const DEFAULT_LIFETIME_SECONDS: i64 = 3600;

/// A project's API, with one of its keys.
struct Api {
    base: String,
    key: String,
    limit: Duration,
}

impl Api {
    fn address(&self, path: &str) -> Result<Url> {
        Ok(config::address(&self.base, path).map_err(|error| format!("SUPABASE_URL cannot be used: {error}"))?)
    }

    async fn ask(&self, url: &Url, bearer: &str, body: Option<Json>) -> Result<Json> {
        let bearer = format!("Bearer {bearer}");
        let headers = [("apikey", &*self.key), ("Authorization", &bearer), ("Content-Type", "application/json")];
        match SavedLogin::default().request(url, &headers, body.map(|body| body.to_string()), self.limit).await? {
            (200..300, answer) => Ok(answer),
            (status, answer) => Err(refusal(url, status, &answer).into()),
        }
    }

    async fn post(&self, path: &str, body: Json) -> Result<Json> {
        self.ask(&self.address(path)?, &self.key, Some(body)).await
    }
}

impl LoginAttempt<'_> {
    fn supabase(&self, keys: &[&str]) -> Result<Api> {
        let variables = &self.context.login.variables;
        let spellings = |names: &[&str]| -> Vec<String> {
            names.iter().flat_map(|name| PREFIXES.map(|prefix| format!("{prefix}{name}"))).collect()
        };
        let base = spellings(&["SUPABASE_URL"]).iter().find_map(|name| variables.get(name));
        let base = config::base_url(&base.ok_or("SUPABASE_URL is not set")?);
        let key = variables.secret(&spellings(keys), &self.context.secrets);
        Ok(Api {
            base: base.map_err(|_| "SUPABASE_URL is not a web address")?,
            key: key.ok_or_else(|| format!("{} is not set", keys[0]))?,
            limit: self.limit(),
        })
    }

    pub(super) async fn by_supabase_password(&self) -> Result {
        let (api, body) = (self.supabase(PUBLIC_KEYS)?, json!({"email": self.user()?, "password": self.password()?}));
        self.stored_session(&api, api.post("/auth/v1/token?grant_type=password", body).await?)
    }

    /// Has a magic link made, which sends no mail, and redeems it.
    pub(super) async fn by_supabase_link(&self) -> Result {
        let (api, hash) = self.link_part("hashed_token").await?;
        // The type `email` takes the link of a known user and that of a new one.
        self.stored_session(&api, api.post("/auth/v1/verify", json!({"type": "email", "token_hash": hash})).await?)
    }

    /// The session that belongs to tokens from elsewhere.
    pub(super) async fn by_supabase_tokens(&self, token: &str, refresh: Option<&str>) -> Result {
        let api = self.supabase(&[PUBLIC_KEYS, SERVICE_KEYS].concat())?;
        let user = api.ask(&api.address("/auth/v1/user")?, token, None).await?;
        let refresh = refresh.unwrap_or_default();
        self.stored_session(
            &api,
            json!({"access_token": token, "refresh_token": refresh, "token_type": "bearer", "user": user}),
        )
    }

    async fn link_part(&self, name: &str) -> Result<(Api, String)> {
        let (api, body) = (self.supabase(SERVICE_KEYS)?, json!({"type": "magiclink", "email": self.user()?}));
        let link = api.post("/auth/v1/admin/generate_link", body).await?;
        let part = text_at(&link, name).ok_or_else(|| format!("the generated link has no `{name}`"))?;
        self.context.secrets.add(&part, tokens::LABEL);
        Ok((api, part))
    }

    /// Fails unless the code that a form sends can be read, so that none is sent in vain.
    pub(super) fn require_code_source(&self) -> Result<()> {
        self.supabase(SERVICE_KEYS).map(drop)
    }

    /// The code to type: the one in the app's own table, or else a fresh one of Supabase.
    pub(super) async fn supabase_code(&self) -> Result<String> {
        let Some(CodeTable { table, column, lookup_by, .. }) = &self.described.codes else {
            return Ok(self.link_part("email_otp").await?.1);
        };
        let api = self.supabase(SERVICE_KEYS)?;
        let mut url = api.address(&format!("/rest/v1/{table}"))?;
        url.query_pairs_mut().append_pair("select", column).append_pair(lookup_by, &format!("eq.{}", self.user()?));
        let deadline = std::time::Instant::now() + self.context.project.config.step_timeout;
        loop {
            let rows = api.ask(&url, &api.key, None).await?;
            let code = match rows.as_array().and_then(|rows| rows.last()).map(|row| &row[column]) {
                Some(Json::String(code)) if !code.is_empty() => code.clone(),
                Some(Json::Number(code)) => code.to_string(),
                _ if std::time::Instant::now() > deadline => {
                    return Err(format!("{table}.{column} has no code for this user").into());
                }
                _ => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                    continue;
                }
            };
            self.context.secrets.add(&code, tokens::LABEL);
            return Ok(code);
        }
    }

    /// Puts a session where `supabase-js` and `@supabase/ssr` look for it.
    fn stored_session(&self, api: &Api, mut session: Json) -> Result {
        text_at(&session, "access_token").ok_or("its answer has no `access_token`")?;
        for token in ["access_token", "refresh_token"].iter().filter_map(|name| text_at(&session, name)) {
            self.context.secrets.add(&token, tokens::LABEL);
        }
        if session["expires_at"].is_null() {
            let lifetime = session["expires_in"].as_i64().unwrap_or(DEFAULT_LIFETIME_SECONDS);
            session["expires_at"] = jiff::Timestamp::now().as_second().saturating_add(lifetime).into();
        }
        let (app, own) = (self.address("")?, api.address("")?);
        let name =
            format!("sb-{}-auth-token", own.host_str().unwrap_or_default().split('.').next().unwrap_or_default());
        let (storage, mut saved) = (&self.described.storage, SavedLogin::default());
        if storage.place != Some(Place::LocalStorage) {
            saved.set_chunked_cookie(&app, storage.cookie.as_ref().unwrap_or(&name), &session.to_string());
        }
        if storage.place != Some(Place::Cookies) {
            saved.set_item(&app, storage.key.as_ref().unwrap_or(&name), &session.to_string());
        }
        Ok(saved)
    }
}
