//! Which app a command is about, and whether it is reached in a browser or in its own window.

use uiproof_core::probe::ProbeSpec;
use uiproof_core::project::App;
use uiproof_core::project::desktop::{ElectronLaunch, Transport};
use uiproof_probe::AppPlan;
use uiproof_strategy::path::{below, join};
use uiproof_strategy::plan;

use crate::prelude::*;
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

    /// Whether `app` is the one that `_config.yaml` and the suite are about.
    pub(crate) fn is_primary(&self, app: &App) -> bool {
        let apps = plan::apps(&self.file);
        let root = self.config.start.as_ref().map(|start| join("", &start.root)).unwrap_or_default();
        let started = apps.iter().find(|app| app.is_web() && !app.path.is_empty() && below(&root, &app.path).is_some());
        started.or_else(|| apps.iter().find(|app| app.is_web())).is_none_or(|primary| primary.name == app.name)
    }

    /// [`Project::app_plan`] as if `app` were the project's only app.
    pub(crate) fn plan_of(&self, app: &App, bindings: &Bindings) -> Result<AppPlan, Error> {
        let (mut alone, mut entry) = (self.clone(), app.clone());
        if !self.is_primary(app) {
            (alone.config.base_url, alone.config.start, alone.config.healthcheck) = (None, None, None);
            // The project's port is the first web app's.
            alone.file.port = None;
        }
        entry.kind = "frontend".to_owned();
        alone.file.apps = vec![entry];
        alone.app_plan(None, bindings)
    }

    /// Where the app is and how to start it. `asked` is an address that a command was given.
    pub(crate) fn app_plan(&self, asked: Option<&str>, bindings: &Bindings) -> Result<AppPlan, Error> {
        let (config, app) = (&self.config, self.file.web_app());
        let configured = match &config.base_url {
            Some(written) => match written.env_names().find(|name| !bindings.env.contains_key(*name)) {
                Some(unset) if asked.or(self.base_url.as_deref()).is_none() => {
                    return Err(crate::project::secrets::unset(unset, written.span()).into());
                }
                Some(_) => None,
                None => Some(
                    config::base_url(&written.render(bindings))
                        .map_err(|_| Diagnostic::error("`base_url` is not a web address").at(written.span()))?,
                ),
            },
            None if config.start.is_some() => None,
            None => self
                .file
                .base_url(app, |name| std::env::var(name).ok())
                .map(|url| config::base_url(&url))
                .transpose()?,
        };
        let mut start = config.start.clone().or_else(|| self.file.start(app));
        let base_url = match (&self.base_url, asked.filter(|asked| !asked.contains("{devPort}"))) {
            (Some(url), _) => {
                start = None;
                Some(url.clone())
            }
            (None, Some(asked)) => Some(config::base_url(asked)?),
            (None, None) => configured,
        };
        let is_local =
            |url: &String| url.parse().is_ok_and(|url| uiproof_probe::is_loopback(&url)) || url.contains("{port}");
        // A dev server on this machine cannot stand in for a remote one that is down.
        let start =
            start.filter(|_| base_url.as_ref().is_none_or(is_local) || config.start.is_some() && asked.is_none());
        if base_url.is_none() && start.is_none() {
            let config_file = self.name_of(&self.suite_dir.join("_config.yaml"));
            let problem = Diagnostic::error("nothing says where the app is");
            return Err(problem
                .help(format!(
                    "run `uiproof init`, write `base_url: http://localhost:3000` or `app.start` in {config_file}, or pass --base-url"
                ))
                .into());
        }
        Ok(AppPlan {
            env: Vec::new(),
            copy: None,
            may_be_broken: false,
            project: self.root.clone(),
            base_url,
            start,
            healthcheck: config.healthcheck.clone(),
            timeout: config.startup_timeout,
        })
    }

    /// The site for flows: the desktop app called `name`, or else the project's own.
    pub(crate) fn site(&self, name: Option<&str>, bindings: &Bindings) -> Result<Site, Error> {
        let transport = match name {
            Some(name) => match self.file.apps.iter().find(|app| app.name == name).map(Transport::to) {
                Some(transport @ Transport::Electron(_)) => transport,
                _ => {
                    return Err(Error::input(
                        format!("project.json has no Electron app `{name}`"),
                        "for a web app, pass --base-url",
                    ));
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
