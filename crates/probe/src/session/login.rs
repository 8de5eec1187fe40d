//! A signed-in state that other sessions can start from. It stays in memory.

use std::fmt;

use serde_json::{Value as Json, json};

use super::script::standalone;
use super::{Result, Session};
use crate::connection::text;

/// Shorter values are settings such as a language, not tokens.
const MIN_TOKEN_CHARS: usize = 20;

/// The cookies and storage of a session that has signed in.
pub struct SavedLogin {
    pub(super) storage: Json,
    session_storage: Json,
}

impl fmt::Debug for SavedLogin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SavedLogin")
    }
}

impl SavedLogin {
    pub(super) fn session_script(&self) -> Option<String> {
        let function = standalone(include_str!("../../page/standalone/restore-session.js"));
        self.session_storage["items"].get(0).map(|_| format!("{function}({})", self.session_storage))
    }

    /// The values in it that look like tokens.
    pub fn tokens(&self) -> Vec<&str> {
        fn list(value: &Json) -> impl Iterator<Item = &Json> {
            value.as_array().into_iter().flatten()
        }
        let stored = list(&self.storage["origins"]).flat_map(|origin| list(&origin["localStorage"]));
        let values = list(&self.storage["cookies"]).chain(stored).map(|entry| text(&entry["value"]));
        let values = values.chain(list(&self.session_storage["items"]).map(|item| text(&item[1])));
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
        let storage = self.connection.call(&self.context, "storageState", json!({"indexedDB": true})).await?;
        Ok(SavedLogin { storage, session_storage })
    }

    /// Replaces the cookies and the storage with those of a fresh login.
    pub async fn restore_login(&self, login: &SavedLogin) -> Result<()> {
        self.connection.call(&self.context, "setStorageState", json!({"storageState": login.storage})).await?;
        self.ask_main("setSessionStorage", login.session_storage.clone()).await
    }

    /// The `Cookie` header that the browser would send to `url`.
    pub async fn cookie_header(&self, url: &str) -> Result<String> {
        let answer = self.connection.call(&self.context, "cookies", json!({"urls": [url]})).await?;
        let cookies = answer["cookies"].as_array().into_iter().flatten();
        Ok(cookies
            .map(|cookie| format!("{}={}", text(&cookie["name"]), text(&cookie["value"])))
            .collect::<Vec<_>>()
            .join("; "))
    }
}
