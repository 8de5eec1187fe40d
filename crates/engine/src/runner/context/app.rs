//! Starting and stopping the app and the browser of a command.

use std::sync::Arc;

use uiproof_core::project;
use uiproof_core::project::desktop::ElectronLaunch;
use uiproof_core::result::Provenance;
use uiproof_core::result::event::Event;
use uiproof_probe::{App, AppPlan, Base, Browser, Git};
use uiproof_strategy::path::below;
use uiproof_strategy::select::scope::is_prose;

use crate::project::site::Site;
use crate::runner::context::CommandContext;
use crate::store::session_lock;
use crate::{Engine, Error, Project};

impl CommandContext<'_> {
    /// Starts the web app of `plan` if it is down.
    pub async fn bring_up(&self, plan: &AppPlan) -> Result<App, Error> {
        let progress = |what: &str| self.engine.emit(Event::Preparing(&self.secrets.redact(what)));
        if plan.start.is_some() && plan.copy.is_none() {
            session_lock::ask_for_app(self.project, &progress).await;
        }
        App::bring_up(plan, &progress).await.map_err(Error::infrastructure)
    }

    /// Brings the app and the browser up, side by side. After an error, nothing is left running.
    pub async fn start(&mut self, plan: &AppPlan) -> Result<StartedApp, Error> {
        let engine = self.engine;
        let both = engine.unless_cancelled(async { tokio::try_join!(self.bring_up(plan), engine.browser()) }).await;
        self.adopt(both.map(|(app, browser)| StartedApp { app, browser: Some(browser) })).await
    }

    /// Like [`CommandContext::start`] for a server that must be up, and that may be any checkout's.
    pub async fn join(&mut self, plan: &AppPlan) -> Result<StartedApp, Error> {
        let app = App::answering_at(plan.base_url.as_deref().unwrap_or_default(), plan.timeout).await;
        let (app, browser) = (app.map_err(Error::infrastructure)?, self.engine.browser().await?);
        self.adopt(Ok(StartedApp { app, browser: Some(browser) })).await
    }

    /// Gets an Electron app of the project ready. Run its flows one at a time: windows share the keyboard's focus.
    pub async fn start_desktop(&mut self, app: &project::App) -> Result<StartedApp, Error> {
        self.start_electron(&self.project.electron_launch(app)).await
    }

    pub async fn start_at(&mut self, site: &Site) -> Result<StartedApp, Error> {
        match site {
            Site::Web(plan) => self.start(plan).await,
            Site::Electron(launch) => self.start_electron(launch).await,
        }
    }

    async fn start_electron(&mut self, launch: &ElectronLaunch) -> Result<StartedApp, Error> {
        let (engine, project) = (self.engine, self.project);
        let app = async {
            App::desktop(&project.root, launch, project.config.startup_timeout, engine.toolchain().await?)
                .await
                .map_err(Error::infrastructure)
        };
        self.adopt(engine.unless_cancelled(app).await.map(|app| StartedApp { app, browser: None })).await
    }

    async fn adopt(&mut self, started: Result<StartedApp, Error>) -> Result<StartedApp, Error> {
        match started {
            Ok(running) => {
                self.bindings.run.insert("base_url", running.app.base_url.clone());
                Ok(running)
            }
            Err(error) => {
                self.engine.release().await?;
                Err(self.secrets.publish_error(error))
            }
        }
    }
}

/// The processes of a command.
pub(crate) struct StartedApp {
    pub app: App,
    /// Keeps another command of the same engine from closing the browser.
    browser: Option<Arc<Browser>>,
}

impl StartedApp {
    /// Stops what the command started, and waits until it is gone.
    pub async fn stop(self, engine: &Engine) -> Result<(), Error> {
        drop(self.browser);
        let (stopped, released) = tokio::join!(engine.stop_app(self.app), engine.release());
        stopped.and(released)
    }

    /// What is known of the code behind the server. A build stamp that names another commit is an error.
    pub async fn provenance(&self, project: &Project) -> Result<Provenance, Error> {
        let mut provenance = Provenance::default();
        provenance.server = self.app.owner;
        provenance.browser = self.browser.as_ref().map(|browser| browser.version());
        (provenance.commit, provenance.dirty) = Git(&project.root).head().await.unzip();
        if let Some(path) = &project.config.build_stamp {
            let blocked = |why: String| Error::Infrastructure(format!("the build stamp at {path} {why}"));
            let commit = provenance
                .commit
                .as_ref()
                .ok_or_else(|| blocked("cannot be compared: the project has no commit".into()))?;
            let (stamp, short) = (
                self.app.text_at(path).await.map_err(|why| blocked(format!("cannot be read: {why}")))?,
                &commit[..7.min(commit.len())],
            );
            if !stamp.contains(short) {
                return Err(blocked(format!(
                    "does not name the commit {short}, so the server runs another build. Rebuild or restart it"
                )));
            }
            // The stamp names a commit, and says nothing of what has changed since.
            let head = Base { reference: "HEAD".to_owned(), commit: commit.clone() };
            let suite = project.name_of(&project.suite_dir);
            let is_built_in = |file: &String| below(file, &suite).is_none() && !is_prose(file);
            provenance.freshness_proven = !project.changed_files(Some(&head)).await?.iter().any(is_built_in);
        }
        Ok(provenance)
    }
}
