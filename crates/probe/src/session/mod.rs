//! One isolated browser context, with the tab that a flow works in.

mod capture;
mod desktop;
mod faults;
mod fields;
mod frames;
mod input;
mod login;
mod observe;
mod outlines;
mod script;
mod settle;
mod survey;
mod tokens;
mod trace;
mod workers;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::future::{try_join, try_join_all};

use uiproof_core::flow::Viewport;
use uiproof_core::lock::locked;
use uiproof_core::observation::Activity;

pub use capture::{Download, Screenshot, holds_secret};
pub(crate) use desktop::Desktop;
pub use desktop::{DesktopError, InspectorError};
pub use fields::TextEntry;
pub use input::{Aim, Intent, Obstruction};
pub use login::{LoginError, SavedLogin, StateError};
pub use observe::{Look, Revision, TextScope};
pub use outlines::Outlined;
pub use settle::Patience;
pub(crate) use trace::RawFiles;
pub use trace::{Recording, TraceArchive};

use crate::driver::browser::BrowserError;
use crate::driver::connection::Connection;
use crate::driver::protocol::{
    AddInitScript, BringToFront, Call, Close, Cookies, Goto, NewContext, NewPage, Reload, SetViewportSize,
    UpdateSubscription,
};
use crate::journal::{DialogAnswer, Frame, Journal};

type Result<T, E = BrowserError> = std::result::Result<T, E>;

/// The event that ends a navigation.
const LOADED: &str = "domcontentloaded";

/// How a session starts.
#[derive(Debug, Clone, Default)]
pub struct SessionOptions {
    /// The size of its window.
    pub viewport: Viewport,
    /// The login to start with.
    pub login: Option<Arc<SavedLogin>>,
    /// Whether to accept any certificate, as a dev server on this machine needs.
    pub ignore_certificates: bool,
}

impl PartialEq for SessionOptions {
    fn eq(&self, other: &Self) -> bool {
        let Self { viewport, login, ignore_certificates } = self;
        (viewport, ignore_certificates) == (&other.viewport, &other.ignore_certificates)
            && login.as_ref().map(Arc::as_ptr) == other.login.as_ref().map(Arc::as_ptr)
    }
}

/// An isolated browser context. It listens to all its tabs and frames from before their first navigation.
pub struct Session {
    connection: Arc<Connection>,
    context: String,
    journal: Arc<Mutex<Journal>>,
    /// The page that steps act on.
    current: Mutex<String>,
    desktop: Option<Box<desktop::Attached>>,
}

impl Session {
    pub(crate) async fn open_in(connection: &Arc<Connection>, browser: &str, options: &SessionOptions) -> Result<Self> {
        let new_context = NewContext {
            viewport: options.viewport,
            accept_downloads: "accept",
            storage_state: options.login.as_ref().map(|login| login.storage.clone()),
            // A person's browser lets a click copy; a headless one has to be told.
            permissions: connection.is_chromium().then_some(&["clipboard-read", "clipboard-write"]),
            ignore_certificates: options.ignore_certificates,
        };
        // Firefox takes several times as long as Chromium to open a window, and longest for its first.
        let expected = Duration::from_secs(if connection.is_chromium() { 0 } else { 48 });
        let context = connection.call_within(browser, new_context, expected).await?;
        let journal = connection.claim(&context).ok_or(BrowserError::Gone)?;
        let session =
            Self { connection: Arc::clone(connection), context, journal, current: Mutex::default(), desktop: None };
        let page = connection.call_within(&session.context, NewPage {}, expected).await?;
        *locked(&session.current) = page;
        // Only now, so that the blank page does not compile the page scripts for nothing.
        session.listen(options.login.as_deref()).await?;
        Ok(session)
    }

    fn is_firefox(&self) -> bool {
        self.connection.browser_version().contains("firefox")
    }

    /// Whether its tab is there and has not crashed.
    pub(crate) fn is_sound(&self) -> bool {
        self.tab().is_ok()
    }

    /// Subscribes to the context's events, and has the page scripts run in each of its new documents.
    async fn listen(&self, login: Option<&SavedLogin>) -> Result<()> {
        let events = ["console", "dialog", "request", "response", "requestFinished", "requestFailed"];
        let subscriptions = events.map(|event| self.call_context(UpdateSubscription { event, enabled: true }));
        let scripts =
            [Some(uiproof_core::page_script::expression().to_owned()), login.and_then(SavedLogin::session_script)];
        let scripts = scripts.into_iter().flatten().map(|source| self.call_context(AddInitScript { source }));
        try_join(try_join_all(subscriptions), try_join_all(scripts)).await.map(drop)
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        locked(&self.journal)
    }

    /// The page and the main frame of the current tab. When that closes, the latest open one takes its place.
    fn tab(&self) -> Result<(String, String)> {
        let (journal, current) = (self.journal(), locked(&self.current));
        if self.connection.dead.is_cancelled() {
            return Err(BrowserError::Crashed("the browser or its driver has exited".to_owned()));
        }
        if journal.tabs.iter().any(|tab| tab.crashed) {
            return Err(BrowserError::Crashed("the tab has crashed".to_owned()));
        }
        let tab =
            journal.tabs.iter().find(|tab| tab.page == *current).or(journal.tabs.last()).ok_or(BrowserError::Gone)?;
        Ok((tab.page.clone(), tab.main_frame.clone()))
    }

    /// The frames of the current tab, the main one first.
    fn frames(&self) -> Result<Vec<Frame>> {
        let (_, main_frame) = self.tab()?;
        Ok(self.journal().frames_in(&main_frame))
    }

    async fn call_context<C: Call>(&self, call: C) -> Result<C::Answer> {
        self.connection.call(&self.context, call).await
    }

    async fn call_page<C: Call>(&self, call: C) -> Result<C::Answer> {
        self.connection.call(&self.tab()?.0, call).await
    }

    /// Looks at all that has happened so far.
    pub fn activity<T>(&self, look: impl FnOnce(&Activity) -> T) -> T {
        look(&self.journal().activity)
    }

    /// Puts what happens from now on down to `step`.
    pub fn enter_step(&self, step: usize) {
        self.journal().step = step;
    }

    /// Says how to answer the next dialog that has no answer yet.
    pub async fn plan_dialog(&self, answer: DialogAnswer) -> Result<()> {
        self.journal().dialog_answers.push_back(answer);
        self.sync_main().await
    }

    /// The address of the current tab.
    pub fn url(&self) -> String {
        self.frames().ok().and_then(|frames| frames.into_iter().next()).map(|frame| frame.url).unwrap_or_default()
    }

    /// Goes to `url`, and waits until its scripts have run. A network error is [`BrowserError::Refused`].
    pub async fn open(&self, url: &str, limit: Duration) -> Result<()> {
        let goto = Goto { url: url.to_owned(), wait_until: LOADED, timeout: limit.as_millis().max(1) };
        self.load(&self.tab()?.1, goto, limit).await
    }

    /// Loads the current address anew. A form that led there is not sent again.
    pub async fn reload(&self, limit: Duration) -> Result<()> {
        let url = self.url();
        // Going to an address with a fragment would keep the document.
        match url.contains('#') {
            true => {
                self.load(&self.tab()?.0, Reload { wait_until: LOADED, timeout: limit.as_millis().max(1) }, limit).await
            }
            false => self.open(&url, limit).await,
        }
    }

    async fn load(&self, object: &str, call: impl Call, limit: Duration) -> Result<()> {
        let reason = match self.connection.call_within(object, call, limit).await {
            Err(BrowserError::Refused(reason)) => reason,
            other => return other.map(drop),
        };
        // These are answers too, and what they mean is for the rules to say.
        let answered = ["ERR_HTTP_RESPONSE_CODE_FAILURE", "interrupted by another navigation", "Download is starting"];
        if answered.iter().any(|sign| reason.contains(sign)) {
            return Ok(());
        }
        // A tab that dies aborts its load, and the browser tells of the abort before it tells of the death.
        if reason.contains("ERR_ABORTED") {
            self.is_responsive().await?;
        }
        let code = reason.split([' ', '\n', ';']).find(|word| word.starts_with("net::"));
        Err(BrowserError::Refused(code.unwrap_or(&reason).to_owned()))
    }

    /// Resizes the current tab.
    pub async fn resize(&self, size: Viewport) -> Result<()> {
        self.begin_input().await?;
        self.call_page(SetViewportSize { viewport_size: size }).await
    }

    /// The addresses of the open tabs, in the order of their opening, and the index of the current one.
    pub fn tabs(&self) -> (Vec<String>, usize) {
        let (current, journal) = (self.tab().map(|(page, _)| page).unwrap_or_default(), self.journal());
        let urls = journal
            .tabs
            .iter()
            .map(|tab| journal.frame(&tab.main_frame).map(|frame| frame.url.clone()).unwrap_or_default());
        (urls.collect(), journal.tabs.iter().position(|tab| tab.page == current).unwrap_or(0))
    }

    /// Makes the tab at `index` of [`Session::tabs`] the current one.
    pub async fn switch_tab(&self, index: usize) -> Result<()> {
        let page = self.journal().tabs.get(index).map(|tab| tab.page.clone()).ok_or(BrowserError::Gone)?;
        *locked(&self.current) = page;
        self.call_page(BringToFront {}).await
    }

    /// Closes the current tab.
    pub async fn close_tab(&self) -> Result<()> {
        self.call_page(Close {}).await
    }

    /// Whether the current tab still runs a script. An error means that the browser itself is at fault.
    pub async fn is_responsive(&self) -> Result<bool> {
        /// How long a page that still runs scripts takes to say so, even on a busy machine.
        const PING: Duration = Duration::from_secs(3);
        let (_, frame) = self.tab()?;
        if tokio::time::timeout(PING, self.evaluate_in(&frame, "() => ''", "", Duration::ZERO)).await.is_ok() {
            return self.tab().map(|_| true);
        }
        match self.call_context(Cookies { urls: Vec::new() }).await {
            Ok(_) => Ok(false),
            Err(_) => {
                self.connection.dead.cancel();
                Err(BrowserError::Crashed("the browser no longer answers".to_owned()))
            }
        }
    }

    /// Closes the context with all its tabs. A browser that cannot do that is given up.
    pub async fn close(self) {
        if let Some(desktop) = self.desktop {
            return desktop.close().await;
        }
        if matches!(self.call_context(Close {}).await, Err(BrowserError::Unresponsive)) {
            self.connection.dead.cancel();
        }
    }
}
