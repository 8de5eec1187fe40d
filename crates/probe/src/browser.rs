//! A browser of our own, behind a driver of our own.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use crate::connection::{Connection, text};
use crate::locked;
use crate::process::{Launch, Process, Survivors};
use crate::session::{Session, SessionOptions};
use crate::toolchain::Toolchain;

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
        let mut env = ["TMPDIR", "TMP", "TEMP"].map(|name| (name, scratch.path().into())).to_vec();
        env.push(("NODE_COMPILE_CACHE", toolchain.cache.join("node-compile-cache").into()));
        let launch = Launch {
            argv: vec![toolchain.node.clone().into(), toolchain.driver.join("cli.js").into(), "run-driver".into()],
            env,
            // The user's settings for their own Node programs and tests must not reach the driver.
            unset: &["NODE_OPTIONS", "PWDEBUG", "DEBUG", "SELENIUM_REMOTE_URL"],
            scratch: Some(scratch.path().to_owned()),
            piped: true,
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

/// A headless Chromium. Dropping it ends the browser and its driver, and removes their temporary files.
pub struct Browser {
    connection: Arc<Connection>,
    object: String,
    driver: Mutex<Option<Driver>>,
}

impl Browser {
    /// Starts the driver and the browser.
    pub async fn launch(toolchain: &Toolchain) -> Result<Self, BrowserError> {
        let program = toolchain.browser().map_err(|error| BrowserError::Launch(error.to_string()))?;
        let (driver, limit) = (Driver::start(toolchain).await?, Duration::from_secs(60));
        let options = json!({
            "executablePath": program.to_string_lossy(),
            "headless": !toolchain.headed,
            "args": ["--disable-gpu", "--disable-quic"],
            "handleSIGINT": false, "handleSIGTERM": false, "handleSIGHUP": false,
            "timeout": limit.as_millis() as u64,
        });
        let launched =
            driver.connection.call_within(&driver.chromium, "launch", options, limit).await.map_err(|error| {
                let said = error.to_string();
                let lines: Vec<_> = said.lines().filter(|line| !line.contains("<launching>")).take(12).collect();
                BrowserError::Launch(format!("the browser did not start: {}: {}", program.display(), lines.join("\n")))
            })?;
        let object = text(&launched["browser"]["guid"]).to_owned();
        Ok(Self { connection: Arc::clone(&driver.connection), object, driver: Mutex::new(Some(driver)) })
    }

    /// Opens a tab in a context of its own, which shares nothing with any other.
    pub async fn session(&self, options: &SessionOptions) -> Result<Session, BrowserError> {
        Session::open_in(&self.connection, &self.object, options).await.map_err(|error| {
            // A browser that cannot open a tab is of no more use.
            self.connection.dead.cancel();
            BrowserError::Crashed(format!("the browser could not open a tab: {error}"))
        })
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
