//! The state that a flow's browser starts in. The config and each flow have the same keys, and the flow's win.

use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, civil};

use super::template::{Scope, Template};
use super::texts::Texts;
use super::{JsonTemplate, Mock, device, mock};
use crate::input::{Fields, Key, Kind, Shape, Span, alternatives};
use crate::redact::names_secret;

const PERMISSIONS: [&str; 15] = [
    "geolocation",
    "notifications",
    "camera",
    "microphone",
    "clipboard-read",
    "clipboard-write",
    "midi",
    "background-sync",
    "accelerometer",
    "gyroscope",
    "magnetometer",
    "payment-handler",
    "storage-access",
    "local-fonts",
    "screen-wake-lock",
];

/// A cookie such as `theme: light` is a setting. As a secret, that word would be blacked out wherever it shows.
const MAX_SETTING: usize = 5;

const PLACE: Shape = &[
    Key::new("latitude", Kind::Number, "In degrees north.").or(&["lat"]).required(),
    Key::new("longitude", Kind::Number, "In degrees east.").or(&["lon", "lng"]).required(),
];

const ACCOUNT: Shape =
    &[Key::text("username", "The name.").or(&["user"]).required(), Key::text("password", "The password.").required()];

pub(crate) const KEYS: Shape = &[
    Key::new("mocks", Kind::List(mock::KEYS), "Mocks from the start. The first that matches answers.").checks(),
    Key::text("clock", "The page's starting time, as in `2026-03-04T20:00:00Z`. The server's is unchanged.").checks(),
    Key::text("timezone", "As in Europe/Berlin.").or(&["timezone_id"]).checks(),
    Key::text("locale", "As in de-DE.").checks(),
    Key::new("color_scheme", Kind::Choice(&["light", "dark"]), "The preferred scheme.").or(&["colour_scheme"]).checks(),
    Key::new("reduced_motion", Kind::Flag, "Whether less motion is preferred.").checks(),
    Key::text("device", "One of Playwright's devices, as in `iPhone 15`. Clicks still use the mouse.").checks(),
    Key::new("permissions", Kind::Texts, "Permissions to grant, such as `notifications`.").checks(),
    Key::new("geolocation", Kind::Object(PLACE), "Where the browser is. It grants the permission too.").checks(),
    Key::new("offline", Kind::Flag, "Pages and WebSockets still work, but every request for data fails.").checks(),
    Key::new("cookies", Kind::Any, "The app's cookies at the start, by name.").checks(),
    Key::new("local_storage", Kind::Any, "The app's localStorage at the start, by key.").checks(),
    Key::new("session_storage", Kind::Any, "The app's sessionStorage at the start, by key.").checks(),
    Key::new("http_credentials", Kind::Object(ACCOUNT), "For HTTP authentication. Only the app's origins get them.")
        .checks(),
];

/// Where a page's clock starts. It runs on from there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// At the real time, so that it can be put forward.
    Now,
    /// At an instant.
    At(Timestamp),
    /// At a time of day in the browser's zone.
    Local(civil::DateTime),
}

/// A name and a password.
#[derive(Debug, Clone)]
pub struct Account {
    /// The name.
    pub username: Template,
    /// The password.
    pub password: Template,
}

/// The state that a browser starts in. The fields have the names and meanings of the keys; see the flow reference.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields repeat the keys")]
pub struct StartState {
    /// A later one wins over an earlier one.
    pub mocks: Vec<Mock>,
    pub clock: Option<Clock>,
    pub timezone: Option<TimeZone>,
    pub locale: Option<String>,
    pub color_scheme: Option<&'static str>,
    pub reduced_motion: bool,
    pub device: Option<Template>,
    pub permissions: Vec<&'static str>,
    /// The latitude and the longitude.
    pub geolocation: Option<(f64, f64)>,
    pub offline: bool,
    pub cookies: Vec<(String, Template)>,
    pub local_storage: Vec<(String, JsonTemplate)>,
    pub session_storage: Vec<(String, JsonTemplate)>,
    pub http_credentials: Option<Account>,
    /// The keys that the file itself has, and not the config below it.
    pub own_keys: Vec<(&'static str, Span)>,
}

impl StartState {
    /// This state, changed by the keys of `fields`.
    pub(crate) fn with(&self, fields: &Fields<'_>, scope: &Scope<'_>) -> Self {
        let (texts, below) = (Texts { fields, scope }, self.clone());
        let shared = below.mocks.into_iter().map(|mock| Mock { is_shared: true, ..mock });
        // Reversed, so that the first in a list is tried first.
        let own =
            fields.objects("mocks").into_iter().filter_map(|fields| Mock::read(&Texts { fields: &fields, scope }));
        let own: Vec<_> = own.collect();
        let zone = |name: &str| TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name().is_some());
        let account = fields.object("http_credentials").and_then(|fields| {
            let texts = Texts { fields: &fields, scope };
            Some(Account { username: texts.one("username")?, password: texts.one("password")? })
        });
        let stored = |name| {
            let item = |(key, node): (String, &crate::input::Node)| match node.text() {
                Some(_) => (key, JsonTemplate::Text(scope.template(node))),
                None => (key, JsonTemplate::read(node, scope)),
            };
            texts.entries(name).into_iter().map(item).collect()
        };
        Self {
            mocks: shared.chain(own.into_iter().rev()).collect(),
            clock: fields
                .parsed("clock", "a time as in 2026-03-04T20:00:00Z or 2026-03-04 21:00", clock)
                .or(below.clock),
            timezone: fields.parsed("timezone", "a zone's name, as in Europe/Berlin", zone).or(below.timezone),
            locale: fields.parsed("locale", "a language tag, as in de-DE", locale).or(below.locale),
            color_scheme: fields.choice("color_scheme").or(below.color_scheme),
            reduced_motion: reduced_motion(fields).unwrap_or(below.reduced_motion),
            device: texts.one("device").and_then(|name| device::known(name, fields.problems)).or(below.device),
            permissions: if fields.raw("permissions").is_some() { permissions(fields) } else { below.permissions },
            geolocation: fields.object("geolocation").and_then(|place| geolocation(&place)).or(below.geolocation),
            offline: fields.flag("offline").unwrap_or(below.offline),
            cookies: over(below.cookies, texts.headers("cookies")),
            local_storage: over(below.local_storage, stored("local_storage")),
            session_storage: over(below.session_storage, stored("session_storage")),
            http_credentials: account.or(below.http_credentials),
            own_keys: KEYS.iter().filter_map(|key| Some((key.name, fields.raw(key.name)?.span.clone()))).collect(),
        }
    }

    /// The instant that the clock starts at, if that is not the real time. `here` is the machine's zone.
    pub fn clock_start(&self, here: &TimeZone) -> Option<Timestamp> {
        match self.clock? {
            Clock::Now => None,
            Clock::At(instant) => Some(instant),
            Clock::Local(time) => self.timezone.as_ref().unwrap_or(here).to_timestamp(time).ok(),
        }
    }

    /// Its secrets, each with a label: the password, the cookies, and what is stored under a name such as `token`.
    pub fn secrets(&self) -> Vec<(&'static str, &Template)> {
        let stored = self.local_storage.iter().chain(&self.session_storage).flat_map(|(key, value)| value.texts(key));
        let tokens = stored.filter(|(key, _)| names_secret(key)).map(|(_, value)| ("token", value));
        let password = self.http_credentials.iter().map(|account| ("http_password", &account.password));
        let is_secret = |(name, value): &&(String, Template)| names_secret(name) || value.unbound().len() > MAX_SETTING;
        password
            .chain(self.cookies.iter().filter(is_secret).map(|(_, value)| ("cookie", value)))
            .chain(tokens)
            .collect()
    }

    /// A few words for each setting but the mocks. Of cookies and storage they tell only the names.
    pub fn describe(&self) -> Vec<String> {
        fn names<T>(what: &str, entries: &[(String, T)]) -> Option<String> {
            let names: Vec<_> = entries.iter().map(|(name, _)| name.as_str()).collect();
            (!names.is_empty()).then(|| format!("{what} ({})", names.join(", ")))
        }
        let clock = self.clock.and_then(|clock| match clock {
            Clock::Now => None,
            Clock::At(instant) => Some(format!("clock {instant}")),
            Clock::Local(time) => Some(format!("clock {time}")),
        });
        let parts = [
            clock,
            self.timezone.as_ref().and_then(TimeZone::iana_name).map(|zone| format!("time zone {zone}")),
            self.locale.as_ref().map(|locale| format!("locale {locale}")),
            self.color_scheme.map(|scheme| format!("{scheme} scheme")),
            self.reduced_motion.then(|| "reduced motion".to_owned()),
            self.device.as_ref().map(|device| format!("device {}", device.unbound())),
            (!self.permissions.is_empty()).then(|| format!("granted ({})", self.permissions.join(", "))),
            self.geolocation.map(|(north, east)| format!("location ({north}, {east})")),
            self.offline.then(|| "offline".to_owned()),
            names("cookies", &self.cookies),
            names("local storage", &self.local_storage),
            names("session storage", &self.session_storage),
            self.http_credentials.as_ref().map(|_| "HTTP credentials".to_owned()),
        ];
        parts.into_iter().flatten().collect()
    }

    /// The permissions to grant. A location is of no use without its own.
    pub fn granted(&self) -> Vec<&'static str> {
        let of_place = self.geolocation.map(|_| "geolocation").filter(|name| !self.permissions.contains(name));
        self.permissions.iter().copied().chain(of_place).collect()
    }
}

fn over<T>(mut below: Vec<(String, T)>, own: Vec<(String, T)>) -> Vec<(String, T)> {
    below.retain(|(name, _)| own.iter().all(|(other, _)| other != name));
    below.extend(own);
    below
}

fn clock(text: &str) -> Option<Clock> {
    let clock = text.parse().map(Clock::At).or_else(|_| text.parse().map(Clock::Local)).ok()?;
    let year = match clock {
        Clock::At(instant) => instant.to_zoned(TimeZone::UTC).year(),
        Clock::Local(time) => time.year(),
        Clock::Now => return None,
    };
    // Playwright's clock takes a time before 1970 for none.
    (1970..9000).contains(&year).then_some(clock)
}

fn locale(text: &str) -> Option<String> {
    let tag = text.replace('_', "-");
    let fits = |(at, part): (usize, &str)| match at {
        0 => (2..=3).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphabetic()),
        _ => (1..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric()),
    };
    tag.split('-').enumerate().all(fits).then(|| tag.clone())
}

/// A flag, or the word that CSS has for it.
fn reduced_motion(fields: &Fields<'_>) -> Option<bool> {
    match fields.raw("reduced_motion")?.text() {
        Some("reduce") => Some(true),
        Some("no-preference") => Some(false),
        _ => fields.flag("reduced_motion"),
    }
}

fn permissions(fields: &Fields<'_>) -> Vec<&'static str> {
    let known = |node: &crate::input::Node| {
        let name = node.text()?.trim().to_lowercase().replace('_', "-");
        let refuse = || {
            fields.problems.refuse(&node.span, format!("unknown permission `{name}`"), alternatives(&name, PERMISSIONS))
        };
        PERMISSIONS.into_iter().find(|known| *known == name).or_else(refuse)
    };
    fields.text_nodes("permissions").into_iter().filter_map(known).collect()
}

fn geolocation(place: &Fields<'_>) -> Option<(f64, f64)> {
    let degrees = |name, limit: f64| {
        let wanted = format!("degrees from -{limit} to {limit}, as in 52.52");
        place.parsed(name, &wanted, |text| text.parse().ok().filter(|degrees: &f64| degrees.abs() <= limit))
    };
    degrees("latitude", 90.0).zip(degrees("longitude", 180.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::template::Bindings;
    use crate::flow::{Flow, NoIncludes, parse};
    use crate::input::{Parsed, Source};
    use crate::project::config::Config;

    fn read(config: &str, keys: &str) -> Parsed<Flow> {
        let config = Config::parse(&Source::new("_config.yaml", config)).value.unwrap();
        let steps = if keys.contains("steps:") { "" } else { "\nsteps: [{action: reload}]" };
        parse("f", &Source::new("f.yaml", &format!("{keys}{steps}")), &config, &NoIncludes)
    }

    #[test]
    fn a_flows_keys_win_over_the_configs() {
        let config =
            "locale: fr\noffline: true\ntimezone: europe/berlin\ncookies: {a: '${A}', b: x}\nmocks: [{url: /c}]";
        let own = "locale: de_DE\noffline: no\nclock: 2026-03-04 21:00\ncookies: {b: y}\nmocks: [{url: /1}, {url: /2}]";
        let Flow { state, env, .. } = read(config, own).value.unwrap();
        assert_eq!(
            state.describe(),
            ["clock 2026-03-04T21:00:00", "time zone Europe/Berlin", "locale de-DE", "cookies (a, b)"]
        );
        assert_eq!(state.clock_start(&TimeZone::UTC), "2026-03-04T20:00:00Z".parse().ok());
        assert_eq!((state.cookies[1].1.unbound(), env[0].0.as_str()), ("y".into(), "A"));
        let mocks: Vec<_> = state.mocks.iter().map(|mock| (mock.url.unbound(), mock.is_shared)).collect();
        assert_eq!(mocks, [("/c".into(), true), ("/2".into(), false), ("/1".into(), false)]);
    }

    #[test]
    fn stored_values_stay_as_written_and_only_tokens_are_secrets() {
        let state =
            read("", "local_storage: {pin_code: 007, theme: dark, auth: {token: abcd, n: 1}}").value.unwrap().state;
        let values: Vec<_> = state.local_storage.iter().map(|(_, it)| it.render_text(&Bindings::default())).collect();
        assert_eq!(values, ["007", "dark", r#"{"token":"abcd","n":1}"#]);
        assert_eq!(state.secrets().iter().map(|(_, it)| it.unbound()).collect::<Vec<_>>(), ["abcd"]);
    }

    #[test]
    fn a_cookie_is_a_secret_unless_it_is_a_short_setting() {
        let state = read("", "cookies: {theme: light, sid: abcde, seen: abcdef}").value.unwrap().state;
        assert_eq!(state.secrets().iter().map(|(_, it)| it.unbound()).collect::<Vec<_>>(), ["abcde", "abcdef"]);
    }

    #[test]
    fn advancing_needs_no_clock_key() {
        let clock = |keys| read("", keys).value.unwrap().state.clock;
        assert_eq!([clock("name: a"), clock("steps: [{action: advance, by: 1m}]")], [None, Some(Clock::Now)]);
    }

    #[test]
    fn an_unknown_device_gets_the_nearest_name() {
        for (name, help) in [
            ("pixel-7", None),
            ("iPad Mini landscape", None),
            ("'${DEVICE}'", None),
            ("Pixle 7", Some("did you mean `Pixel 7`?")),
            ("iphone 15 landscpae", Some("did you mean `iPhone 15 landscape`?")),
            ("mobile", Some("use one of Playwright's, such as iPhone 15, Pixel 7, iPad Mini or Desktop Chrome")),
        ] {
            let problem = read("", &format!("name: a\ndevice: {name}")).problems.pop();
            let told = problem.map(|problem| (problem.location.unwrap().line, problem.help.unwrap()));
            assert_eq!(told, help.map(|help| (2, help.to_owned())), "{name}");
        }
    }

    #[test]
    fn every_mistake_is_pointed_at() {
        let flow = "clock: 04/03/2026\ntimezone: Berlin\nlocale: German\ncolor_scheme: black\npermissions: [notification]\n\
            geolocation: {lat: 95, lng: 1}\ncookies: [a]\nlocal_storage: x\nhttp_credentials: {username: a}\nmocks:\n\
            - {url: /a, status: 99, times: 0, method: FETCH}\n- {url: /a, json: 1, body: b}\n- {url: /a, abort: true, status: 500}\n\
            - {url: GET /a}\n- {url: /a, stauts: 500, headers: {'a b': c}}\nsteps:\n- {action: as, user: bobby}\n\
            - {action: assert_text, expected: '{remembered.n}'}\n- {action: remember, target: a, name: 'a b'}\n\
            - {action: assert_storage, local: a, cookie: b}\n- {action: assert_storage, local: a, exists: false, equals: b}\n\
            - {action: assert_request, request: FETCH /a}\n- {action: assert_request, request: /a, count: 0, expect: [{path: $, count: 1}]}\n\
            - {action: assert_order, expected: [a]}\n- {action: click, target: a, position: {x: 1}}\n- {action: advance, by: 10}\n\
            - {action: assert, selector: a, expect: 'style:color'}";
        let config = "credentials: {username: ada}\nusers: {bob: {username: bob, password: secret}}";
        let problems = read(config, flow).problems.into_iter().map(|problem| {
            format!("{}: {}; {}", problem.location.unwrap().line, problem.message, problem.help.unwrap_or_default())
        });
        insta::assert_snapshot!(problems.collect::<Vec<_>>().join("\n"));
    }
}
