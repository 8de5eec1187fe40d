//! The credentials provider of NextAuth.js and Auth.js, through the requests that their own client makes.

use serde_json::Value as Json;
use uiproof_probe::SavedLogin;
use url::form_urlencoded;

use super::methods::{LoginAttempt, Result};

/// Where Next.js mounts it, and where the other frameworks do.
const BASE_PATHS: [&str; 2] = ["/api/auth", "/auth"];

impl LoginAttempt<'_> {
    pub(super) async fn by_nextauth(&self) -> Result {
        let (user, password, mut saved) = (self.user()?, self.password()?, SavedLogin::default());
        let (base, provider) = self.credentials_provider().await?;
        let (_, csrf) = saved.request(&self.address(&format!("{base}/csrf"))?, &[], None, self.limit()).await?;
        let token = csrf["csrfToken"].as_str().ok_or_else(|| format!("{base}/csrf gave no `csrfToken`"))?;
        // The app's `authorize` reads one of the two names. `json` asks version 4, and the header version 5, for an
        // answer in place of a redirect.
        let fields =
            [("csrfToken", token), ("email", user), ("username", user), ("password", password), ("json", "true")];
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let headers = [("Content-Type", "application/x-www-form-urlencoded"), ("X-Auth-Return-Redirect", "1")];
        let callback = self.address(&format!("{base}/callback/{provider}"))?;
        let (status, answer) = saved.request(&callback, &headers, Some(body), self.limit()).await?;
        let query = answer["url"].as_str().and_then(|url| url.split_once('?')).unwrap_or_default().1;
        if let Some((_, error)) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "error") {
            return Err(format!("it refused the credentials with {error}").into());
        }
        let (_, session) = saved.request(&self.address(&format!("{base}/session"))?, &[], None, self.limit()).await?;
        match session.as_object() {
            Some(session) if !session.is_empty() => Ok(saved),
            _ => Err(format!("{} returned {status}, and there is no session", callback.path()).into()),
        }
    }

    /// The base path, and the id of the first provider that takes credentials.
    async fn credentials_provider(&self) -> Result<(&'static str, String)> {
        for base in BASE_PATHS {
            let url = self.address(&format!("{base}/providers"))?;
            if let (200, Json::Object(providers)) = SavedLogin::default().request(&url, &[], None, self.limit()).await?
            {
                let found = providers.iter().find(|(_, provider)| provider["type"] == "credentials");
                return Ok((base, found.ok_or("the app has no credentials provider")?.0.clone()));
            }
        }
        Err("neither /api/auth/providers nor /auth/providers answers".into())
    }
}
