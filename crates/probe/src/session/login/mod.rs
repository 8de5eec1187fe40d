//! A signed-in state that other sessions can start from. It stays in memory.

mod error;
mod jar;
mod programs;

use std::fmt;

use serde_json::{Value as Json, json};
use uiproof_core::flow::Storage;

pub use self::error::{LoginError, StateError};
use super::script::standalone;
use super::{Result, Session};
use crate::driver::connection::text;
use crate::driver::protocol::{Cookies, SetStorageState, StorageState};

/// Shorter values are settings such as a language, not tokens.
const MIN_TOKEN_CHARS: usize = 20;

/// The end of the year 9999, in seconds. Playwright refuses a cookie that expires later.
const MAX_EXPIRY: f64 = 253_402_300_799.0;

/// The cookies and storage of a session that has signed in.
#[derive(Clone)]
pub struct SavedLogin {
    pub(super) storage: Json,
    pub(super) session_storage: Json,
}

impl fmt::Debug for SavedLogin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SavedLogin")
    }
}

impl Default for SavedLogin {
    fn default() -> Self {
        Self { storage: json!({"cookies": [], "origins": []}), session_storage: Json::Null }
    }
}

fn list(value: &Json) -> impl Iterator<Item = &Json> {
    value.as_array().into_iter().flatten()
}

impl SavedLogin {
    /// Reads a storage-state file of Playwright.
    pub fn from_storage_state(json: &str) -> Result<Self, StateError> {
        Self::from_state(&serde_json::from_str(json.trim_start_matches('\u{feff}'))?)
    }

    fn from_state(state: &Json) -> Result<Self, StateError> {
        let part = |name: &'static str| match &state[name] {
            Json::Null => Ok(Vec::new()),
            other => other.as_array().cloned().ok_or(StateError::NotList(name)),
        };
        if state["cookies"].is_null() && state["origins"].is_null() {
            return Err(StateError::Empty);
        }
        let (mut cookies, mut origins) = (part("cookies")?, part("origins")?);
        let has = |entry: &Json, keys: &[&str]| keys.iter().all(|key| entry[key].is_string());
        for (number, cookie) in (1..).zip(&mut cookies) {
            if !has(cookie, &["name", "value"]) || !has(cookie, &["url"]) && !has(cookie, &["domain", "path"]) {
                return Err(StateError::IncompleteCookie(number));
            }
            cookie.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
            let fits = |(key, value): (&String, &Json)| match key.as_str() {
                "expires" => value.as_f64().is_some_and(|time| time == -1.0 || (0.0..=MAX_EXPIRY).contains(&time)),
                "httpOnly" | "secure" => value.is_boolean(),
                "sameSite" => matches!(text(value), "Strict" | "Lax" | "None"),
                _ => true,
            };
            if let Some((key, _)) = cookie.as_object().into_iter().flatten().find(|field| !fits(*field)) {
                return Err(StateError::InvalidCookie(number, key.clone()));
            }
        }
        for (number, origin) in (1..).zip(&mut origins) {
            let is_address = url::Url::parse(text(&origin["origin"])).is_ok();
            if is_address && origin["localStorage"].is_null() {
                origin["localStorage"] = json!([]);
            }
            let items = origin["localStorage"].as_array();
            if !is_address || !items.is_some_and(|items| items.iter().all(|item| has(item, &["name", "value"]))) {
                return Err(StateError::IncompleteOrigin(number));
            }
        }
        Ok(Self { storage: json!({"cookies": cookies, "origins": origins}), session_storage: Json::Null })
    }

    /// Whether it holds no cookie and nothing in any storage.
    pub fn is_empty(&self) -> bool {
        let parts = [&self.storage["cookies"], &self.storage["origins"], &self.session_storage["items"]];
        parts.into_iter().flat_map(list).next().is_none()
    }

    pub(super) fn session_script(&self) -> Option<String> {
        let function = standalone(include_str!("../../../page/standalone/restore-session.js"));
        self.session_storage["items"].get(0).map(|_| format!("{function}({})", self.session_storage))
    }

    /// The values in it that look like tokens.
    pub fn tokens(&self) -> Vec<&str> {
        let stored = list(&self.storage["origins"]).flat_map(|origin| list(&origin["localStorage"]));
        let values = list(&self.storage["cookies"]).chain(stored).map(|entry| text(&entry["value"]));
        let values = values.chain(list(&self.session_storage["items"]).map(|item| text(&item[1])));
        // Libraries keep a session as JSON, in which a key with "token" in it comes two quotes before its value.
        let values = values.flat_map(|value| {
            let pieces: Vec<_> = value.split('"').collect();
            let named = pieces.windows(3).filter(|run| run[0].to_lowercase().contains("token") && run[1].trim() == ":");
            named.map(|run| run[2]).chain([value]).collect::<Vec<_>>()
        });
        let is_token = |value: &&str| {
            (MIN_TOKEN_CHARS..4096).contains(&value.len())
                && !value.contains([' ', '{', '['])
                && !value.contains("://")
                && !value.starts_with('/')
        };
        values.filter(is_token).collect()
    }
}

impl Session {
    /// Saves the cookies and the storage.
    pub async fn save_login(&self) -> Result<SavedLogin> {
        let session_storage = self.ask_main("sessionStorage", json!({})).await.unwrap_or_default();
        let storage = self.call_context(StorageState { indexed_db: true }).await?;
        Ok(SavedLogin { storage, session_storage })
    }

    /// Replaces the cookies and the storage with those of a fresh login, and of `emulation`.
    pub async fn restore_login(&self, login: &SavedLogin, emulation: &super::Emulation) -> Result<()> {
        let login = emulation.storage(Some(login)).unwrap_or_default();
        self.call_context(SetStorageState { storage_state: login.storage.clone() }).await?;
        self.ask_main("setSessionStorage", login.session_storage.clone()).await
    }

    /// The value that the current page has under `key`.
    pub async fn stored_value(&self, storage: Storage, key: &str) -> Result<Option<String>> {
        if storage != Storage::Cookie {
            return self.ask_main("storedValue", json!({"storage": storage.name(), "key": key})).await;
        }
        // Whatever its path, so that a cookie of the API does not count as gone.
        let url = url::Url::parse(&self.url()).ok();
        let host = format!(".{}", url.as_ref().and_then(url::Url::host_str).unwrap_or_default());
        let cookies = self.call_context(Cookies { urls: Vec::new() }).await?.into_iter();
        let mut own = cookies.filter(|cookie| host.ends_with(&format!(".{}", cookie.domain.trim_start_matches('.'))));
        Ok(own.rfind(|cookie| cookie.name == key).map(|cookie| cookie.value))
    }

    /// The `Cookie` header that the browser would send to `url`.
    pub async fn cookie_header(&self, url: &str) -> Result<String> {
        let cookies = self.call_context(Cookies { urls: vec![url.to_owned()] }).await?;
        Ok(cookies.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect::<Vec<_>>().join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storage_state_gives_its_tokens_also_from_within_json() {
        let session = json!({"access_token": "b".repeat(30), "name": "c".repeat(30)}).to_string();
        let state = json!({
            "cookies": [{"name": "id", "value": "a".repeat(30), "domain": "shop.test", "path": "/", "expires": -1}],
            "origins": [{"origin": "http://shop.test", "localStorage": [{"name": "s", "value": session}]}],
        });
        let saved = SavedLogin::from_storage_state(&state.to_string()).unwrap();
        assert_eq!(saved.tokens(), ["a".repeat(30), "b".repeat(30)]);
    }

    #[test]
    fn a_broken_storage_state_is_refused_without_its_values() {
        for (state, reason) in [
            (r#"{"cookies": [s3cret"#, "line 1"),
            (r#"["s3cret"]"#, "neither"),
            (r#"{"cookies": "s3cret"}"#, "not a list"),
            (r#"{"cookies": ["s3cret"]}"#, "cookie 1 needs"),
            (r#"{"cookies": [{"name": "a", "value": "b", "url": "c", "sameSite": "s3cret"}]}"#, "`sameSite`"),
            (r#"{"origins": ["s3cret"]}"#, "origin 1 needs"),
        ] {
            let error = SavedLogin::from_storage_state(state).unwrap_err().to_string();
            assert!(error.contains(reason) && !error.contains("s3cret"), "{error}");
        }
    }
}
