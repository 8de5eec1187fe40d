//! From the state that a flow or the config names to the options of a browser window.

use base64::Engine;
use uiproof_core::flow::{StartState, Viewport};
use uiproof_probe::{Browser, BrowserError, Device, Emulation, SessionOptions};

use crate::runner::context::{Entry, RunContext};

impl RunContext<'_> {
    /// The options for a window in `state`. Its size is `viewport`, or else its device's, or else the config's.
    pub(in crate::runner) fn window_options(
        &self,
        browser: &Browser,
        state: &StartState,
        viewport: Option<Viewport>,
        entry: &Entry,
    ) -> Result<SessionOptions, BrowserError> {
        let device = state.device.as_ref().map(|name| device(browser, &name.render(&self.bindings))).transpose()?;
        let viewport = viewport.or(device.as_ref().map(Device::viewport)).unwrap_or(self.project.config.viewport);
        let emulation = Emulation { device, ..self.emulation(state) };
        Ok(SessionOptions { viewport, login: entry.login(), ignore_certificates: self.app.is_local(), emulation })
    }

    /// `state` with its variables filled in, but for its device.
    pub(in crate::runner) fn emulation(&self, state: &StartState) -> Emulation {
        let bindings = &self.bindings;
        let start = || state.clock_start(&jiff::tz::TimeZone::system()).unwrap_or_else(jiff::Timestamp::now);
        let [local_storage, session_storage] = [&state.local_storage, &state.session_storage]
            .map(|items| items.iter().map(|(key, value)| (key.clone(), value.render_text(bindings))).collect());
        let account =
            state.http_credentials.as_ref().map(|it| (it.username.render(bindings), it.password.render(bindings)));
        // That is how it travels in a header.
        account.iter().for_each(|account| _ = self.secrets.add(&basic_token(account), "[http_password]"));
        Emulation {
            origins: self.origins(&self.app.base_url),
            clock: state.clock.map(|_| start().as_millisecond()),
            timezone: state.timezone.as_ref().and_then(|zone| zone.iana_name()).map(str::to_owned),
            locale: state.locale.clone(),
            color_scheme: state.color_scheme,
            reduced_motion: state.reduced_motion,
            device: None,
            permissions: state.granted(),
            geolocation: state.geolocation,
            offline: state.offline,
            cookies: state.cookies.iter().map(|(name, value)| (name.clone(), value.render(bindings))).collect(),
            local_storage,
            session_storage,
            http_credentials: account,
        }
    }

    /// The `Authorization` header that a browser in `state` would send to `url`.
    pub(in crate::runner) fn authorization(&self, state: &StartState, url: &url::Url) -> Option<String> {
        let Emulation { origins, http_credentials, .. } = self.emulation(state);
        let account = http_credentials.filter(|_| origins.contains(&url.origin().ascii_serialization()))?;
        Some(format!("Basic {}", basic_token(&account)))
    }
}

fn basic_token((username, password): &(String, String)) -> String {
    base64::engine::general_purpose::STANDARD.encode(format!("{username}:{password}"))
}

fn device(browser: &Browser, wanted: &str) -> Result<Device, BrowserError> {
    let plain = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
    let devices = browser.devices();
    devices.iter().find(|(name, _)| plain(name) == plain(wanted)).map(|(_, device)| device.clone()).ok_or_else(|| {
        let names: Vec<_> = devices.iter().map(|(name, _)| name.clone()).collect();
        let nearest = uiproof_judge::checks::target::suggestion(wanted, &names);
        BrowserError::Refused(format!("Playwright has no device `{wanted}`; {nearest}"))
    })
}
