//! What a browser context pretends to be, and what it starts with.

use std::fmt;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use uiproof_core::flow::Viewport;

use super::{SavedLogin, SessionOptions};
use crate::driver::connection::Connection;
use crate::driver::protocol::{Geolocation, HttpCredentials, NewContext, Size};

/// One of Playwright's devices.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    user_agent: String,
    viewport: Size,
    screen: Option<Size>,
    device_scale_factor: f64,
    is_mobile: bool,
    has_touch: bool,
}

impl Device {
    /// The size of its browser's window.
    pub fn viewport(&self) -> Viewport {
        Viewport { width: self.viewport.width, height: self.viewport.height }
    }
}

/// A flow's `StartState` without its mocks, and with its variables filled in.
#[derive(Clone, Default, PartialEq)]
#[allow(missing_docs, reason = "the fields repeat the keys of a flow")]
pub struct Emulation {
    /// The app's origins, which alone get the credentials. The first gets the cookies and the storage.
    pub origins: Vec<String>,
    /// In milliseconds since 1970.
    pub clock: Option<i64>,
    pub timezone: Option<String>,
    pub locale: Option<String>,
    pub color_scheme: Option<&'static str>,
    pub reduced_motion: bool,
    pub device: Option<Device>,
    pub permissions: Vec<&'static str>,
    pub geolocation: Option<(f64, f64)>,
    /// Whether pages are told so. Failing their requests is up to a routing rule.
    pub offline: bool,
    pub cookies: Vec<(String, String)>,
    pub local_storage: Vec<(String, String)>,
    pub session_storage: Vec<(String, String)>,
    /// The name and the password.
    pub http_credentials: Option<(String, String)>,
}

impl fmt::Debug for Emulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Emulation")
    }
}

impl Emulation {
    /// Whether it changes nothing.
    pub(crate) fn is_plain(&self) -> bool {
        *self == Self { origins: self.origins.clone(), ..Self::default() }
    }

    /// `login`, with the cookies and the storage on top of its own.
    pub(super) fn storage(&self, login: Option<&SavedLogin>) -> Option<SavedLogin> {
        let is_empty = self.cookies.is_empty() && self.local_storage.is_empty() && self.session_storage.is_empty();
        let Some(origin) = self.origins.first().filter(|_| !is_empty) else { return login.cloned() };
        let mut saved = login.cloned().unwrap_or_default();
        let push =
            |list: &mut Json, item: Json| list.as_array_mut().into_iter().for_each(|list| list.push(item.clone()));
        for (name, value) in &self.cookies {
            push(&mut saved.storage["cookies"], json!({"name": name, "value": value, "url": origin}));
        }
        if let Some(origins) = saved.storage["origins"].as_array_mut().filter(|_| !self.local_storage.is_empty()) {
            let at = origins.iter().position(|entry| entry["origin"] == *origin).unwrap_or_else(|| {
                origins.push(json!({"origin": origin, "localStorage": []}));
                origins.len() - 1
            });
            for (name, value) in &self.local_storage {
                push(&mut origins[at]["localStorage"], json!({"name": name, "value": value}));
            }
        }
        if !self.session_storage.is_empty() && saved.session_storage["origin"] != *origin {
            saved.session_storage = json!({"origin": origin, "items": []});
        }
        self.session_storage.iter().for_each(|item| push(&mut saved.session_storage["items"], json!(item)));
        Some(saved)
    }
}

impl SessionOptions {
    pub(super) fn new_context(&self, storage: Option<&SavedLogin>, connection: &Connection) -> NewContext {
        let (emulation, device) = (&self.emulation, self.emulation.device.as_ref());
        // A person's browser lets a click copy; a headless one has to be told.
        let clipboard = ["clipboard-read", "clipboard-write"].into_iter().filter(|_| connection.is_chromium());
        let permissions: Vec<_> = clipboard.chain(emulation.permissions.iter().copied()).collect();
        let for_each_origin = |(username, password): &(String, String)| {
            let at = |origin: &String| HttpCredentials {
                username: username.clone(),
                password: password.clone(),
                origin: origin.clone(),
            };
            emulation.origins.iter().map(at).collect()
        };
        NewContext {
            viewport: self.viewport,
            accept_downloads: "accept",
            storage_state: storage.map(|saved| saved.storage.clone()),
            permissions: Some(permissions).filter(|names| !names.is_empty()),
            ignore_certificates: self.ignore_certificates,
            locale: emulation.locale.clone(),
            timezone_id: emulation.timezone.clone(),
            geolocation: emulation.geolocation.map(|(latitude, longitude)| Geolocation { latitude, longitude }),
            color_scheme: emulation.color_scheme,
            reduced_motion: emulation.reduced_motion.then_some("reduce"),
            http_credentials: emulation.http_credentials.as_ref().map(for_each_origin),
            user_agent: device.map(|device| device.user_agent.clone()),
            screen: device.and_then(|device| device.screen),
            device_scale_factor: device.map(|device| device.device_scale_factor),
            // Firefox has no such mode.
            is_mobile: device
                .map(|device| device.is_mobile)
                .filter(|_| !connection.browser_version().contains("firefox")),
            has_touch: device.map(|device| device.has_touch),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_storage_of_a_login_is_kept_below_the_flows() {
        let state = json!({"origins": [{"origin": "http://a.test", "localStorage": [{"name": "id", "value": "1"}]}]});
        let login = SavedLogin::from_storage_state(&state.to_string()).unwrap();
        let local_storage = vec![("theme".into(), "dark".into())];
        let emulation = Emulation { origins: vec!["http://a.test".into()], local_storage, ..Emulation::default() };
        let items = json!([{"name": "id", "value": "1"}, {"name": "theme", "value": "dark"}]);
        assert_eq!(
            emulation.storage(Some(&login)).unwrap().storage["origins"],
            json!([{"origin": "http://a.test", "localStorage": items}])
        );
        assert!(Emulation::default().storage(None).is_none());
    }
}
