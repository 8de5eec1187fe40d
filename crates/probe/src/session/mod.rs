//! An isolated browser session, with the tab that a flow works in.

mod capture;
mod clock;
mod coverage;
mod data_digest;
mod desktop;
mod emulation;
mod faults;
mod fields;
mod frames;
mod input;
mod layout;
mod login;
mod observe;
mod outlines;
mod probes;
mod recorder;
mod replay;
pub(crate) mod routing;
mod script;
mod settle;
mod source_maps;
mod survey;
mod tokens;
mod trace;
mod windows;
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
pub use emulation::{Device, Emulation};
pub use fields::TextEntry;
pub use input::{Aim, Intent, Obstruction};
pub use layout::LayoutStart;
pub use login::{LoginError, SavedLogin, StateError};
pub use observe::{Look, Revision, TextScope};
pub use outlines::Outlined;
pub use probes::{BrowserPlan, BrowserProbes, Rewriter};
pub use replay::{Handling, Outgoing, RequestRule};
pub use routing::{Reply, RouteRule};
pub use settle::Patience;
pub(crate) use trace::RawFiles;
pub use trace::{Recording, TraceArchive};
pub use windows::Window;

use crate::driver::browser::BrowserError;
use crate::driver::connection::Connection;
use crate::driver::protocol::{
    AddInitScript, BringToFront, Call, Close, Cookies, GoBack, GoForward, Goto, Reload, SetViewportSize,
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
    /// What it pretends to be, and starts with.
    pub emulation: Emulation,
}

impl PartialEq for SessionOptions {
    fn eq(&self, other: &Self) -> bool {
        let Self { viewport, login, ignore_certificates, emulation } = self;
        (viewport, ignore_certificates, emulation) == (&other.viewport, &other.ignore_certificates, &other.emulation)
            && login.as_ref().map(Arc::as_ptr) == other.login.as_ref().map(Arc::as_ptr)
    }
}

/// An isolated window, or one for each user. It listens to all its tabs and frames from before their first navigation.
pub struct Session {
    connection: Arc<Connection>,
    /// The browser that opens its windows.
    browser: String,
    /// One for each window. The journal knows the current one.
    contexts: Mutex<Vec<String>>,
    clock: Mutex<Option<clock::Reading>>,
    is_device: bool,
    journal: Arc<Mutex<Journal>>,
    /// The page that steps act on.
    current: Mutex<String>,
    desktop: Option<Box<desktop::Attached>>,
}

impl Session {
    fn new(connection: Arc<Connection>, journal: Arc<Mutex<Journal>>) -> Self {
        let (browser, contexts, clock, current) = Default::default();
        Self { connection, browser, contexts, clock, is_device: false, journal, current, desktop: None }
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
        let tab = journal
            .own_tabs()
            .find(|tab| tab.page == *current)
            .or(journal.own_tabs().last())
            .ok_or(BrowserError::Gone)?;
        Ok((tab.page.clone(), tab.main_frame.clone()))
    }

    /// The frames of the current tab, the main one first.
    fn frames(&self) -> Result<Vec<Frame>> {
        let (_, main_frame) = self.tab()?;
        Ok(self.journal().frames_in(&main_frame))
    }

    async fn call_context<C: Call>(&self, call: C) -> Result<C::Answer> {
        let context = self.journal().context.clone();
        self.connection.call(&context, call).await
    }

    async fn call_page<C: Call>(&self, call: C) -> Result<C::Answer> {
        self.connection.call_within(&self.tab()?.0, call, self.time_for_size()).await
    }

    /// How much longer any call may take because the page is large. Laying it out runs no script, as if it were frozen.
    fn time_for_size(&self) -> Duration {
        const MICROS_PER_ELEMENT: u64 = 200;
        const LONGEST: Duration = Duration::from_secs(120);
        Duration::from_micros(self.journal().most_elements.saturating_mul(MICROS_PER_ELEMENT)).min(LONGEST)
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

    /// Takes back the answers that no dialog has had yet.
    pub fn forget_dialog_answers(&self) {
        self.journal().dialog_answers.clear();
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

    /// Goes back or forward in the current tab's history. Tells whether it had an entry there.
    pub async fn travel(&self, forward: bool, limit: Duration) -> Result<bool> {
        let (page, timeout, before) = (self.tab()?.0, limit.as_millis().max(1), self.journal().navigations);
        match forward {
            true => self.load(&page, GoForward { wait_until: LOADED, timeout }, limit).await?,
            false => self.load(&page, GoBack { wait_until: LOADED, timeout }, limit).await?,
        }
        Ok(self.journal().navigations > before)
    }

    /// From now on, each request keeps its body.
    pub fn keep_request_bodies(&self) {
        self.journal().keeps_bodies = true;
    }

    async fn load(&self, object: &str, call: impl Call, limit: Duration) -> Result<()> {
        let reason = match self.connection.call_within(object, call, limit).await {
            Err(BrowserError::Refused(reason)) => reason,
            Err(error) => return Err(error),
            Ok(_) => {
                // A very large page is laid out only now. That must not use up the time of the next step.
                if self.journal().most_elements > 0 {
                    self.settle(Patience::Action, limit).await.ok();
                }
                return Ok(());
            }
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
            .own_tabs()
            .map(|tab| journal.frame(&tab.main_frame).map(|frame| frame.url.clone()).unwrap_or_default());
        (urls.collect(), journal.own_tabs().position(|tab| tab.page == current).unwrap_or(0))
    }

    /// Makes the tab at `index` of [`Session::tabs`] the current one.
    pub async fn switch_tab(&self, index: usize) -> Result<()> {
        let page = self.journal().own_tabs().nth(index).map(|tab| tab.page.clone()).ok_or(BrowserError::Gone)?;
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
        if tokio::time::timeout(PING + self.time_for_size(), self.evaluate_in(&frame, "() => ''", "", Duration::ZERO))
            .await
            .is_ok()
        {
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
        for context in self.contexts() {
            if matches!(self.connection.call(&context, Close {}).await, Err(BrowserError::Unresponsive)) {
                self.connection.dead.cancel();
            }
        }
    }
}
