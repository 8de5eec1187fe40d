//! The app and the browser, up and ready, with what every flow of one command shares.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use uiproof_core::event::Event;
use uiproof_core::flow::Viewport;
use uiproof_core::result::Provenance;
use uiproof_core::template::Bindings;
use uiproof_judge::address;
use uiproof_probe::{App, AppPlan, Browser, BrowserError, Git, SavedLogin, Session, SessionOptions};

use crate::evidence::Evidence;
use crate::login::Login;
use crate::secrets::Secrets;
use crate::{Engine, Error, Project};

/// What a command knows before anything is started.
pub(crate) struct Setting<'a> {
    pub engine: &'a Engine,
    pub project: &'a Project,
    pub secrets: Secrets,
    pub bindings: Bindings,
    pub evidence: Evidence,
    pub login: Login,
    /// Whether a screenshot that differs from its baseline, or has none, becomes the baseline.
    pub updates_baselines: bool,
    /// Whether each result lists the sources that its flow loaded.
    pub keeps_sources: bool,
}

impl<'a> Setting<'a> {
    pub fn new(engine: &'a Engine, project: &'a Project) -> Self {
        let (evidence, now) = (Evidence::of(project), jiff::Zoned::now());
        let run = [
            ("session_id", format!("{:08x}", RandomState::new().hash_one(now.timestamp()) as u32)),
            ("date", now.strftime("%Y-%m-%d").to_string()),
            ("time", now.strftime("%H-%M-%S").to_string()),
            ("screenshots_dir", project.name_of(&evidence.screenshots)),
            ("report_path", project.name_of(&evidence.report)),
        ];
        let bindings = Bindings { run: run.into(), ..Bindings::default() };
        Self {
            engine,
            project,
            secrets: Secrets::default(),
            bindings,
            evidence,
            login: Login::default(),
            updates_baselines: false,
            keeps_sources: false,
        }
    }

    /// Brings the app and the browser up, side by side. After an error, nothing is left running.
    pub async fn start(&mut self, plan: &AppPlan) -> Result<Running, Error> {
        let engine = self.engine;
        let app = async {
            App::bring_up(plan, &|what| engine.emit(Event::Preparing(&self.secrets.redact(what))))
                .await
                .map_err(Error::infrastructure)
        };
        let both = engine.unless_cancelled(async { tokio::try_join!(app, engine.browser()) }).await;
        match both {
            Ok((app, browser)) => {
                self.bindings.run.insert("base_url", app.base_url.clone());
                Ok(Running { app, _browser: browser })
            }
            Err(error) => {
                engine.release().await?;
                Err(if let Error::Infrastructure(why) = error {
                    Error::Infrastructure(self.secrets.redact(&why))
                } else {
                    error
                })
            }
        }
    }
}

/// The processes of a command.
pub(crate) struct Running {
    pub app: App,
    /// Keeps another command of the same engine from closing the browser.
    _browser: Arc<Browser>,
}

impl Running {
    /// Stops what the command started, and waits until it is gone.
    pub async fn stop(self, engine: &Engine) -> Result<(), Error> {
        drop(self._browser);
        let (app, browser) = tokio::join!(self.app.stop(), engine.release());
        app.map_err(Error::infrastructure).and(browser)
    }

    /// What is known of the code behind the server. A build stamp that names another commit is an error.
    pub async fn provenance(&self, project: &Project) -> Result<Provenance, Error> {
        let mut provenance = Provenance::default();
        provenance.server = self.app.owner;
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
            provenance.freshness_proven = true;
        }
        Ok(provenance)
    }
}

/// A [`Setting`] with its app, as flows see it.
#[derive(Clone, Copy)]
pub(crate) struct Rig<'a> {
    pub setting: &'a Setting<'a>,
    pub app: &'a App,
}

impl<'a> std::ops::Deref for Rig<'a> {
    type Target = Setting<'a>;

    fn deref(&self) -> &Setting<'a> {
        self.setting
    }
}

impl Rig<'_> {
    /// The origins that are the app's own from the start.
    pub fn origins(&self) -> Vec<String> {
        address::origin(&self.app.base_url).into_iter().chain(self.project.config.origins.iter().cloned()).collect()
    }

    /// A fresh, isolated session.
    pub async fn session(
        &self,
        viewport: Option<Viewport>,
        login: Option<Arc<SavedLogin>>,
    ) -> Result<Session, BrowserError> {
        let browser = self.engine.browser().await.map_err(|error| BrowserError::Launch(error.to_string()))?;
        let viewport = viewport.unwrap_or(self.project.config.viewport);
        let session =
            browser.session(&SessionOptions { viewport, login, ignore_certificates: self.app.is_local() }).await?;
        session.set_own_origins(self.origins());
        Ok(session)
    }
}
