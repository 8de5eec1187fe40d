//! A browser of our own, behind a driver of our own.

use tokio::task::JoinHandle;

use crate::driver::connection::Connection;
use crate::driver::dependencies::SharedDependencies;
use crate::driver::launch::{BrowserChoice, Obtained};
use crate::driver::toolchain::Toolchain;
use crate::prelude::*;
use crate::process::{Launch, Process, Survivors};
use crate::session::{Device, Session, SessionOptions};

/// A call to the browser did not give its answer.
#[derive(Debug, Clone, thiserror::Error)]
pub enum BrowserError {
    /// The driver, the browser or a desktop app could not be started.
    #[error("{0}")]
    Launch(String),
    /// The driver, the browser or the tab has died.
    #[error("{0}")]
    Crashed(String),
    /// No answer came in time.
    #[error("the page does not answer")]
    Unresponsive,
    /// The page went away under the call, by a navigation or by closing.
    #[error("the page has navigated or closed")]
    Gone,
    /// A selector of the user's cannot be parsed.
    #[error("`{selector}` is not a valid selector: {reason}")]
    BadSelector {
        /// The selector.
        selector: String,
        /// What the parser said.
        reason: String,
    },
    /// The browser refused, or a script threw.
    #[error("{0}")]
    Refused(String),
}

impl BrowserError {
    /// For the log, which must not quote the page.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Launch(_) | Self::Crashed(_) => "crashed",
            Self::Unresponsive => "unresponsive",
            Self::Gone => "gone",
            Self::BadSelector { .. } | Self::Refused(_) => "refused",
        }
    }

    pub(crate) fn from_driver(message: &str) -> Self {
        const GONE: [&str; 6] = [
            "context was destroyed",
            "Frame was detached",
            "has been detached",
            "has been closed",
            "Cannot find context",
            "Target closed",
        ];
        let first_line = message.lines().next().unwrap_or_default();
        if first_line.contains("crashed") && !first_line.contains("://") {
            Self::Crashed("the tab has crashed".to_owned())
        } else if GONE.iter().any(|sign| first_line.contains(sign)) && !message.contains("Browser logs:") {
            Self::Gone
        } else {
            Self::Refused(message.split("\n    at ").next().unwrap_or(message).to_owned())
        }
    }
}

/// A Playwright driver. Dropping it ends the driver and the browsers that it launched.
pub(crate) struct Driver {
    pub connection: Arc<Connection>,
    /// The object that launches Chromium, or attaches to it.
    pub chromium: String,
    process: Process,
}

impl Driver {
    pub async fn start(toolchain: &Toolchain) -> Result<Self, BrowserError> {
        let failed = |why: String| BrowserError::Launch(format!("the Playwright driver did not start: {why}"));
        let scratch =
            tempfile::Builder::new().prefix("uiproof-").tempdir().map_err(|error| failed(error.to_string()))?;
        let env = ["TMPDIR", "TMP", "TEMP"].map(|name| (name, scratch.path().into())).to_vec();
        let (preload, cli) = (scratch.path().join("code-cache.cjs"), toolchain.driver.join("cli.js"));
        std::fs::write(&preload, include_str!("code-cache.cjs")).map_err(|error| failed(error.to_string()))?;
        let launch = Launch {
            argv: vec![
                toolchain.node.clone().into(),
                "--require".into(),
                preload.into(),
                cli.into(),
                "run-driver".into(),
            ],
            env,
            // The user's settings for their own Node programs and tests must not reach the driver.
            unset: &["NODE_OPTIONS", "PWDEBUG", "DEBUG", "SELENIUM_REMOTE_URL"],
            scratch: Some(scratch.path().to_owned()),
            piped: true,
            is_batch: !toolchain.headed,
            ..Launch::default()
        };
        let mut process = launch.spawn().map_err(|error| failed(error.to_string()))?;
        // From here on, the guardian removes it.
        let scratch = scratch.keep();
        let (stdin, stdout) = process.pipes.take().ok_or_else(|| failed("it has no pipes".to_owned()))?;
        let connection = Connection::open(stdin, stdout);
        connection.scratch.get_or_init(|| scratch);
        match connection.initialize().await {
            Ok(chromium) => Ok(Self { connection, chromium, process }),
            Err(_) => Err(failed(format!("it needs Node.js 20 or later, and said:\n{}", process.last_lines()))),
        }
    }

    pub async fn stop(self) -> Result<(), Survivors> {
        self.connection.dead.cancel();
        self.process.stop().await
    }
}

/// A headless browser. Dropping it ends the driver and a browser that we started, and removes their temporary files.
pub struct Browser {
    connection: Arc<Connection>,
    object: String,
    driver: Mutex<Option<Driver>>,
    /// Sessions that are opened ahead of need, the oldest first. None has ever left its blank page.
    spares: Mutex<Vec<Spare>>,
    /// How the latest session without a login began.
    usual: Mutex<Option<SessionOptions>>,
    /// None for a browser that is somebody else's, or in which a person may want the source maps.
    dependencies: Option<Arc<SharedDependencies>>,
}

struct Spare {
    options: SessionOptions,
    session: JoinHandle<Result<Session, BrowserError>>,
    /// How many tabs had crashed when it was asked for.
    crashed_tabs: usize,
}

/// One for the flows that are signed in, and one for the others.
const MAX_SPARES: usize = 2;

impl Spare {
    fn discard(self) {
        tokio::spawn(async {
            if let Ok(Ok(session)) = self.session.await {
                session.close().await;
            }
        });
    }
}

impl Browser {
    /// Starts the driver and the usual browser.
    pub async fn launch(toolchain: &Toolchain) -> Result<Self, BrowserError> {
        Self::obtain(toolchain, &BrowserChoice::default()).await
    }

    /// Starts the driver, and starts or reaches the browser of `choice`.
    pub async fn obtain(toolchain: &Toolchain, choice: &BrowserChoice) -> Result<Self, BrowserError> {
        let Obtained { driver, connection, object } = choice.obtain(toolchain).await?;
        let is_ours_alone = choice.connect.is_none() && !toolchain.headed;
        Ok(Self {
            dependencies: (is_ours_alone && connection.is_chromium()).then(Arc::default),
            connection,
            object,
            driver: Mutex::new(Some(driver)),
            spares: Mutex::default(),
            usual: Mutex::default(),
        })
    }

    /// Its name and version, as in `chromium 140.0.1`.
    pub fn version(&self) -> String {
        self.connection.browser_version()
    }

    /// Playwright's devices, by name.
    pub fn devices(&self) -> Vec<(String, Device)> {
        let named = |mut device: serde_json::Value| {
            Some((device["name"].as_str()?.to_owned(), serde_json::from_value(device["descriptor"].take()).ok()?))
        };
        // A remote server does not list them.
        locked(&self.driver).iter().flat_map(|driver| driver.connection.devices()).filter_map(named).collect()
    }

    /// Has the pages that follow load the dependencies of the Vite app in `dir` faster, if it is one.
    pub async fn share_dependencies(&self, dir: &Path) {
        if let Some(dependencies) = &self.dependencies {
            // Without the copies, pages only load more slowly.
            dependencies.share(&self.connection, dir).await.ok();
        }
    }

    /// Opens a tab in a context of its own, which shares nothing with any other. [`BrowserError::Refused`] is about
    /// the emulation in `options`.
    pub async fn session(&self, options: &SessionOptions) -> Result<Session, BrowserError> {
        if options.login.is_none() && options.emulation.is_plain() {
            *locked(&self.usual) = Some(options.clone());
        }
        // What has ended one tab, such as a lack of memory, may be about to end those that were open beside it.
        let crashed_tabs = self.connection.crashed_tabs();
        locked(&self.spares).extract_if(.., |spare| spare.crashed_tabs < crashed_tabs).for_each(Spare::discard);
        let spare = locked(&self.spares).extract_if(.., |spare| spare.options == *options).next();
        if let Some(spare) = spare {
            match spare.session.await {
                Ok(Ok(session)) if session.is_sound() => return Ok(session),
                Ok(Ok(crashed)) => crashed.close().await,
                _ => {}
            }
        }
        Session::open_in(&self.connection, &self.object, options).await.map_err(|error| {
            if matches!(error, BrowserError::Refused(_)) && !options.emulation.is_plain() {
                return error;
            }
            // A browser that cannot open a tab is of no more use.
            self.connection.dead.cancel();
            BrowserError::Crashed(format!("the browser could not open a tab: {error}"))
        })
    }

    /// Begins to open a session for a later call of [`Browser::session`], which is half of what a short flow costs.
    pub fn prepare_session(&self, options: &SessionOptions) {
        let mut spares = locked(&self.spares);
        // A clock would start to run too early.
        if options.emulation.clock.is_some() || spares.iter().any(|spare| spare.options == *options) {
            return;
        }
        if spares.len() == MAX_SPARES {
            spares.remove(0).discard();
        }
        let (connection, browser, its) = (Arc::clone(&self.connection), self.object.clone(), options.clone());
        let session = tokio::spawn(async move { Session::open_in(&connection, &browser, &its).await });
        spares.push(Spare { options: options.clone(), session, crashed_tabs: self.connection.crashed_tabs() });
    }

    /// Between two commands: forgets the last one's login, and gets a session ready for the next.
    pub fn stand_by(&self) {
        locked(&self.spares)
            .extract_if(.., |spare| spare.options.login.is_some() || !spare.options.emulation.is_plain())
            .for_each(Spare::discard);
        locked(&self.usual).iter().for_each(|options| self.prepare_session(options));
    }

    /// Whether it has died, or has been given up.
    pub fn is_dead(&self) -> bool {
        self.connection.dead.is_cancelled()
    }

    /// Ends the browser and its driver, and waits until they are gone. Nothing of theirs needs saving.
    pub async fn close(&self) -> Result<(), Survivors> {
        self.connection.dead.cancel();
        let driver = locked(&self.driver).take();
        match driver {
            Some(driver) => driver.stop().await,
            None => Ok(()),
        }
    }
}
