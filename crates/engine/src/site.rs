//! Which app a command is about, and whether it is reached in a browser or in its own window.

use uiproof_core::desktop::{ElectronLaunch, Transport};
use uiproof_core::input::Diagnostic;
use uiproof_core::probe::ProbeSpec;
use uiproof_core::project::App;
use uiproof_core::template::Bindings;
use uiproof_judge::address;
use uiproof_probe::AppPlan;

use crate::{Error, Project};

/// An app that can be started.
pub(crate) enum Site {
    Web(AppPlan),
    Electron(ElectronLaunch),
}

/// What to tell someone whose app uiproof cannot drive.
pub(crate) fn native_hand_off(app: &App) -> String {
    let why = if app.is_apple() {
        "a native app, which only XCUITest can drive"
    } else {
        "a desktop app that is not Electron, which uiproof cannot drive"
    };
    format!("`{}` is {why}", app.name)
}

impl Project {
    pub(crate) fn electron_launch(&self, app: &App) -> ElectronLaunch {
        ElectronLaunch::of(&self.file, app, std::env::consts::OS)
    }

    /// The site for flows: the desktop app called `name`, or else the project's own.
    pub(crate) fn site(&self, name: Option<&str>, bindings: &Bindings) -> Result<Site, Error> {
        let transport = match name {
            Some(name) => match self.file.apps.iter().find(|app| app.name == name).map(Transport::to) {
                Some(transport @ Transport::Electron(_)) => transport,
                _ => {
                    return Err(Diagnostic::error(format!("project.json has no Electron app `{name}`"))
                        .help("for a web app, pass --base-url")
                        .into());
                }
            },
            None if self.has_fixed_base_url() => Transport::Browser,
            None => Transport::of(&self.file),
        };
        match transport {
            Transport::Electron(app) => Ok(Site::Electron(self.electron_launch(app))),
            Transport::Native(app) if self.config.base_url.is_none() && self.config.start.is_none() => {
                Err(Diagnostic::error(native_hand_off(app)).into())
            }
            _ => self.app_plan(None, bindings).map(Site::Web),
        }
    }

    /// The site for a probe. A desktop app's pages in a browser lack its preload script and its main process, so a
    /// probe that would look at them there is refused.
    pub(crate) fn probe_site(&self, spec: &ProbeSpec, bindings: &Bindings) -> Result<Site, Error> {
        let desktop = Transport::electron_app(&self.file);
        if let Some(launch) = &spec.electron {
            return Ok(Site::Electron(
                launch.clone().or(desktop.map(|app| self.electron_launch(app)).unwrap_or_default()),
            ));
        }
        let of_pages = spec.checks.iter().map(|check| address::origin(&check.page)).collect::<Option<Vec<_>>>();
        let asked = spec.base_url.clone().or_else(|| of_pages?.into_iter().next());
        let asks_for_browser = asked.is_some() || spec.asks_for_browser.is_some() || self.has_fixed_base_url();
        let port = asked.as_deref().and_then(|url| url::Url::parse(url).ok()?.port());
        let is_desktop_port = |app: &App| {
            port.is_some()
                && app.port == port
                && self.file.apps.iter().all(|other| !other.is_web() || other.port != port)
        };
        match desktop {
            Some(app) if self.file.web_app().is_none() && !asks_for_browser => {
                Ok(Site::Electron(self.electron_launch(app)))
            }
            Some(app) if self.file.web_app().is_none() || is_desktop_port(app) => {
                let problem = Diagnostic::error(format!(
                    "`{}` is a desktop app, and a browser would not be testing it",
                    app.name
                ));
                let problem = problem.help("write `transport: electron`, and no `baseUrl`");
                Err(spec.asks_for_browser.iter().fold(problem, Diagnostic::at).into())
            }
            _ => self.app_plan(asked.as_deref(), bindings).map(Site::Web),
        }
    }
}
