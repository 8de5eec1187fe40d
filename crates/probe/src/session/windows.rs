//! The windows of a session. Each is a browser context with cookies of its own, and all report to one journal.

use std::sync::Arc;
use std::time::Duration;

use uiproof_core::lock::locked;

use super::script::standalone;
use super::{Result, Session, SessionOptions};
use crate::driver::browser::BrowserError;
use crate::driver::connection::Connection;
use crate::driver::protocol::{AddInitScript, BringToFront, Close, NewPage};

/// A window, as it was left.
#[derive(Debug, Clone)]
pub struct Window {
    context: String,
    page: String,
}

/// Firefox takes several times as long as Chromium to open a window, and longest for its first.
fn opening_time(connection: &Connection) -> Duration {
    Duration::from_secs(if connection.is_chromium() { 0 } else { 48 })
}

impl Session {
    pub(crate) async fn open_in(connection: &Arc<Connection>, browser: &str, options: &SessionOptions) -> Result<Self> {
        let mut session = Self::new(Arc::clone(connection), Arc::default());
        (session.browser, session.is_device) = (browser.to_owned(), options.emulation.device.is_some());
        session.open_window(options).await?;
        Ok(session)
    }

    /// Opens one more window, and goes to it.
    pub async fn open_window(&self, options: &SessionOptions) -> Result<()> {
        let (connection, storage) = (&self.connection, options.emulation.storage(options.login.as_deref()));
        let new_context = options.new_context(storage.as_ref(), connection);
        let context = connection.call_within(&self.browser, new_context, opening_time(connection)).await?;
        connection.claim_for(&context, &self.journal).ok_or(BrowserError::Gone)?;
        let page = match connection.call_within(&context, NewPage {}, opening_time(connection)).await {
            Err(BrowserError::Refused(why)) => {
                return connection.call(&context, Close {}).await.and(Err(BrowserError::Refused(why)));
            }
            page => page?,
        };
        locked(&self.contexts).push(context.clone());
        self.enter(&Window { context: context.clone(), page });
        // Only now, so that the blank page does not compile the page scripts for nothing.
        if let Some(start_ms) = options.emulation.clock {
            self.install_clock(&context, start_ms).await?;
        }
        if options.emulation.offline {
            let source = format!("{}()", standalone(include_str!("../../page/standalone/offline.js")));
            self.call_context(AddInitScript { source }).await?;
        }
        let replay_script = self.journal().replay_script.clone();
        if !self.journal().routes.is_empty() || replay_script.is_some() {
            self.intercept(&context).await?;
        }
        self.watch_window().await?;
        self.listen(storage.as_ref()).await?;
        match replay_script {
            Some(source) => self.call_context(AddInitScript { source }).await,
            None => Ok(()),
        }
    }

    /// The current window.
    pub fn window(&self) -> Window {
        let context = self.journal().context.clone();
        Window { context, page: locked(&self.current).clone() }
    }

    /// Goes back to a window.
    pub async fn switch_window(&self, window: &Window) -> Result<()> {
        self.enter(window);
        self.call_page(BringToFront {}).await?;
        // What has flashed there before is not what the window shows now.
        self.begin_input().await.map(drop)
    }

    fn enter(&self, window: &Window) {
        self.journal().context.clone_from(&window.context);
        locked(&self.current).clone_from(&window.page);
    }

    pub(super) fn contexts(&self) -> Vec<String> {
        locked(&self.contexts).clone()
    }
}
