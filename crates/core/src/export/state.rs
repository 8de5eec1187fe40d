//! The state that a spec's browser starts in, and its mocks.

use jiff::tz::TimeZone;

use super::expression::{Expressions, list, object, string};
use crate::flow::template::Template;
use crate::flow::{Clock, JsonTemplate, Mock, MockBody, StartState};

impl Expressions {
    /// The entries of `test.use` that Playwright has for `state`. Those that take the app's address are set later.
    pub fn context_options(&mut self, state: &StartState) -> Vec<String> {
        let granted = state.granted();
        let place = |(north, east)| format!("{{ latitude: {north}, longitude: {east} }}");
        let options = [
            ("timezoneId", state.timezone.as_ref().and_then(TimeZone::iana_name).map(string)),
            ("locale", state.locale.as_deref().map(string)),
            ("colorScheme", state.color_scheme.map(string)),
            ("contextOptions", state.reduced_motion.then(|| r#"{ reducedMotion: "reduce" }"#.to_owned())),
            ("permissions", (!granted.is_empty()).then(|| list(granted.into_iter().map(string)))),
            ("geolocation", state.geolocation.map(place)),
        ];
        let device = state.device.as_ref().map(|name| {
            self.helpers.insert("device");
            format!("...device({})", self.text(name))
        });
        device
            .into_iter()
            .chain(options.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", value?))))
            .collect()
    }

    /// The rest of `state` as the argument of `startIn`, if there is any.
    pub fn start_state(&mut self, state: &StartState) -> Option<String> {
        let clock = state.clock.map(|clock| match clock {
            Clock::Now => "Date.now()".to_owned(),
            Clock::Local(time) if state.timezone.is_none() => string(&time.to_string()),
            _ => string(&state.clock_start(&TimeZone::UTC).unwrap_or_default().to_string()),
        });
        let [local, session] = [&state.local_storage, &state.session_storage].map(|items| {
            let item = |(key, value): &(String, JsonTemplate)| match value {
                JsonTemplate::Text(text) => list([string(key), self.text(text)]),
                _ => list([string(key), format!("JSON.stringify({})", self.json(value))]),
            };
            (!items.is_empty()).then(|| list(items.iter().map(item)))
        });
        let start = object([
            ("clock", clock),
            ("offline", state.offline.then(|| "true".to_owned())),
            ("cookies", self.pairs(&state.cookies)),
            ("localStorage", local),
            ("sessionStorage", session),
            (
                "httpCredentials",
                state.http_credentials.as_ref().map(|it| list([self.text(&it.username), self.text(&it.password)])),
            ),
            ("mocks", (!state.mocks.is_empty()).then(|| list(state.mocks.iter().map(|mock| self.mock(mock))))),
        ]);
        (start != "{}").then_some(start)
    }

    pub fn mock(&mut self, mock: &Mock) -> String {
        let body = mock.body.as_ref().map(|body| match body {
            MockBody::Json(json) => ("json", Some(self.json(json))),
            MockBody::Text(text) => ("body", Some(self.text(text))),
            MockBody::File(file) => ("file", Some(self.text(file))),
        });
        let fields = [
            ("url", Some(self.text(&mock.url))),
            ("method", mock.method.map(string)),
            ("status", mock.status.map(|status| status.to_string())),
            ("headers", self.pairs(&mock.headers)),
            ("delay", (!mock.delay.is_zero()).then(|| mock.delay.as_millis().to_string())),
            ("times", mock.times.map(|times| times.to_string())),
            ("isShared", mock.is_shared.then(|| "true".to_owned())),
        ];
        object(fields.into_iter().chain(body))
    }

    fn pairs(&mut self, pairs: &[(String, Template)]) -> Option<String> {
        (!pairs.is_empty()).then(|| list(pairs.iter().map(|(name, value)| list([string(name), self.text(value)]))))
    }

    fn json(&mut self, value: &JsonTemplate) -> String {
        match value {
            JsonTemplate::Text(text) => self.text(text),
            JsonTemplate::Plain(value) => value.to_string(),
            JsonTemplate::List(items) => list(items.iter().map(|item| self.json(item))),
            JsonTemplate::Map(entries) => {
                // Computed, so that `__proto__` is a key like any other.
                let keys: Vec<_> = entries.iter().map(|(key, _)| format!("[{}]", self.constant(key))).collect();
                object(keys.iter().zip(entries).map(|(key, (_, value))| (key.as_str(), Some(self.json(value)))))
            }
        }
    }
}
