//! A session in the window of an Electron app. Each has an instance of the app, and a driver, to itself.

mod error;
mod inspector;
mod launch;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use uiproof_core::lock::locked;
use uiproof_core::text::mentions;

pub use error::DesktopError;
pub use inspector::InspectorError;
pub(crate) use launch::Desktop;

use self::inspector::Inspector;
use self::launch::Instance;
use super::script::standalone;
use super::{Result, Session};
use crate::driver::browser::{BrowserError, Driver};
use crate::driver::connection::text;
use crate::driver::protocol::{ConnectOverCdp, ConsoleMessages, PageErrors};
use crate::driver::toolchain::Toolchain;
use crate::process::Launch;

/// How long a window that looks like a splash screen may stay before it is taken for a part of the app.
const SPLASH_PATIENCE: Duration = Duration::from_secs(8);
/// How long the choice of window must stay the same.
const STEADY: Duration = Duration::from_millis(300);
const MAIN_LIMIT: Duration = Duration::from_secs(10);

/// The processes behind a desktop session. Dropping this ends them.
pub(super) struct Attached {
    instance: Instance,
    inspector: Inspector,
    driver: Driver,
    /// The address that the window had when it was chosen.
    home: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Window {
    #[serde(skip)]
    page: String,
    url: String,
    title: String,
    has_controls: bool,
    is_small: bool,
}

impl Window {
    fn is_splash(&self) -> bool {
        let name = format!("{} {}", self.url.rsplit('/').next().unwrap_or_default(), self.title);
        mentions(&name, "splash") || !self.has_controls && (self.is_small || mentions(&name, "loading"))
    }
}

impl Session {
    pub(crate) async fn in_desktop(desktop: &Desktop, toolchain: &Toolchain, sign_in: bool) -> Result<Self> {
        let failed = |why: DesktopError| BrowserError::Launch(format!("the Electron app failed to launch: {why}"));
        let (driver, instance) =
            tokio::try_join!(Driver::start(toolchain), async { desktop.spawn().await.map_err(failed) })?;
        let with_output = |why: DesktopError| {
            let source = Box::new(instance.process.exit_status().map_or(why, DesktopError::Exited));
            failed(DesktopError::WithOutput { source, output: instance.process.last_lines() })
        };
        let connection = Arc::clone(&driver.connection);
        let attach = ConnectOverCdp {
            url: instance.devtools_url.clone(),
            no_defaults: None,
            is_local: Some(true),
            timeout: desktop.timeout.as_millis(),
        };
        let attached = connection
            .call_within(&driver.chromium, attach, desktop.timeout)
            .await
            .map_err(|error| with_output(error.into()))?;
        let context = attached.default_context.guid;
        let journal = connection.claim(&context).ok_or_else(|| with_output(DesktopError::NoContext))?;
        let inspector = Inspector::connect(&instance.inspector_url, Arc::clone(&journal))
            .await
            .map_err(|error| with_output(error.into()))?;
        if let Some(script) = &instance.hide_flags {
            inspector.evaluate(script, desktop.timeout).await.map_err(|error| with_output(error.into()))?;
        }
        let watch = format!("{}(require)", standalone(include_str!("../../../page/standalone/watch-main.js")));
        let user_data = inspector.evaluate(&watch, desktop.timeout).await.map_err(|error| with_output(error.into()))?;
        if !is_inside(Path::new(text(&user_data)), &instance.scratch) {
            return Err(failed(DesktopError::RealData(user_data.to_string())));
        }
        let mut session = Self::new(connection, journal);
        locked(&session.contexts).push(context);
        session.listen(None).await.map_err(|error| with_output(error.into()))?;
        let window = session.real_window(desktop, &instance).await.map_err(with_output)?;
        *locked(&session.current) = window.page.clone();
        session.catch_up(&window.page).await?;
        if let Some(helper) = desktop.auth_helper.as_ref().filter(|_| sign_in) {
            let script = format!(
                "{}(require, process.argv.slice(1))",
                standalone(include_str!("../../../page/standalone/sign-window-in.js"))
            );
            let argv = vec![
                toolchain.node.clone().into(),
                "-e".into(),
                script.into(),
                toolchain.driver.clone().into(),
                (&instance.devtools_url).into(),
                session.url().into(),
                helper.into(),
            ];
            let run = Launch { argv, dir: Some(desktop.dir.clone()), ..Launch::default() }
                .output(desktop.timeout, 1 << 20)
                .await;
            run.map_err(|error| BrowserError::Launch(format!("the auth helper {} {error}", helper.display())))?;
        }
        session.desktop = Some(Box::new(Attached { home: window.url, instance, inspector, driver }));
        Ok(session)
    }

    /// The one window that is neither DevTools nor a splash screen, or the one that the settings name.
    async fn real_window(&self, desktop: &Desktop, instance: &Instance) -> Result<Window, DesktopError> {
        let started = Instant::now();
        let (mut chosen, mut since) = ((Vec::new(), 0, 0), started);
        loop {
            let all = self.windows().await;
            let is_meant = |window: &&Window| match &desktop.window {
                Some(part) => mentions(&window.url, part) || mentions(&window.title, part),
                None => {
                    !window.is_splash()
                        || all.len() == 1
                            && started.elapsed() > SPLASH_PATIENCE.min(desktop.timeout / 2)
                            && !mentions(&window.url, "splash")
                }
            };
            let meant: Vec<_> = all.iter().filter(is_meant).collect();
            // A window that opens, loads or closes starts the wait anew.
            let open = self.tabs().0.len();
            let pages = (meant.iter().map(|window| window.page.clone()).collect::<Vec<_>>(), all.len(), open);
            if pages != chosen {
                (chosen, since) = (pages, Instant::now());
            }
            let listed = || {
                all.iter()
                    .map(|window| format!("\"{}\" at {}", window.title, window.url))
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            // While the splash screen is up, more windows may be on their way.
            let is_starting = desktop.window.is_none() && all.len() > 1;
            match meant[..] {
                [one] if since.elapsed() > if is_starting { SPLASH_PATIENCE } else { STEADY } => return Ok(one.clone()),
                [_, _, ..] if since.elapsed() > STEADY * 10 => {
                    return Err(DesktopError::SeveralWindows(listed()));
                }
                _ if instance.process.output().contains("App threw an error during load") => {
                    return Err(DesktopError::MainScriptThrew);
                }
                _ if started.elapsed() > desktop.timeout || instance.process.exit_status().is_some() => {
                    return Err(if all.is_empty() {
                        DesktopError::NoWindow
                    } else {
                        DesktopError::OtherWindows(listed())
                    });
                }
                _ => tokio::time::sleep(Duration::from_millis(40)).await,
            }
        }
    }

    /// The windows that have loaded a page of the app.
    async fn windows(&self) -> Vec<Window> {
        let tabs: Vec<_> = self.journal().tabs.iter().map(|tab| (tab.page.clone(), tab.main_frame.clone())).collect();
        let mut windows = Vec::new();
        for (page, frame) in tabs {
            let url = self.journal().frame(&frame).map(|frame| frame.url.clone()).unwrap_or_default();
            if !url.is_empty() && !["chrome:", "about:"].iter().any(|scheme| url.starts_with(scheme)) {
                // One that closes or is still loading is looked at again.
                let window = self.ask::<Option<Window>>(&frame, "describeWindow", json!({})).await.ok().flatten();
                windows.extend(window.map(|window| Window { page, ..window }));
            }
        }
        windows
    }

    /// Takes in the errors that the window had before we listened.
    async fn catch_up(&self, page: &str) -> Result<()> {
        let messages = self.connection.call(page, ConsoleMessages { filter: "all" }).await?;
        let errors = self.connection.call(page, PageErrors { filter: "all" }).await?;
        self.journal().catch_up(&messages, &errors);
        Ok(())
    }

    /// The address that a desktop app's window started on.
    pub fn home(&self) -> Option<&str> {
        self.desktop.as_ref().map(|desktop| desktop.home.as_str())
    }

    /// How a desktop app has ended, if it has, with its last output.
    pub async fn app_exit(&self) -> Option<String> {
        let process = &self.desktop.as_ref()?.instance.process;
        // Its windows close a moment before it is gone.
        let patience = if self.tab().is_err() { Duration::from_secs(2) } else { Duration::ZERO };
        let status = tokio::time::timeout(patience, process.exited()).await.ok()?;
        Some(format!("status {status}; its last output: {}", process.last_lines()))
    }

    /// Runs a script in the main process of a desktop app.
    pub async fn evaluate_main(&self, script: &str, limit: Duration) -> Result<Json, InspectorError> {
        let inspector = &self.desktop.as_ref().ok_or(InspectorError::NoMainProcess)?.inspector;
        let function = standalone(include_str!("../../../page/standalone/evaluate-main.js"));
        inspector.evaluate(&format!("{function}({})", Json::from(script)), limit).await
    }

    /// Tells the main process how to answer native dialogs. Once it has answered, all it logged before has arrived.
    pub(super) async fn sync_main(&self) -> Result<()> {
        let Some(desktop) = &self.desktop else { return Ok(()) };
        let answers: Json = self
            .journal()
            .dialog_answers
            .iter()
            .map(|answer| json!({"accept": answer.accept, "value": answer.value}))
            .collect();
        let told = desktop
            .inspector
            .evaluate(&format!("void (globalThis[Symbol.for('uiproof')].answers = {answers})"), MAIN_LIMIT)
            .await;
        told.map(drop).map_err(|error| BrowserError::Crashed(error.to_string()))
    }
}

impl Attached {
    /// What cannot be ended is reported when the command waits for its dropped processes.
    pub(super) async fn close(self) {
        let Self { instance, inspector, driver, .. } = self;
        drop(inspector);
        let _ = tokio::join!(instance.process.stop(), driver.stop());
    }
}

fn is_inside(path: &Path, dir: &Path) -> bool {
    path.starts_with(dir) || dunce::canonicalize(dir).is_ok_and(|real| path.starts_with(real))
}
