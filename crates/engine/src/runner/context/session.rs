//! Opening a session of the app, as a stranger or signed in.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use uiproof_core::flow::{Flow, StartState, Viewport};
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_judge::checks::address;
use uiproof_probe::{BrowserError, SavedLogin, Session};

use crate::runner::context::RunContext;
use crate::runner::login;

impl RunContext<'_> {
    /// The finding on an app that has stopped answering, if it has.
    pub async fn app_down(&self) -> Option<Finding> {
        Some(Finding::new(Rule::AppUnreachable, "the app no longer answers").actual(self.app.why_down().await?))
    }

    /// A fresh, isolated session in the config's state but for its mocks, and the address that its paths are relative to.
    pub async fn session(&self, viewport: Option<Viewport>, entry: Entry) -> Result<(Session, String), BrowserError> {
        let mut state = self.project.config.state.clone();
        state.offline = false;
        self.session_in(&state, viewport, entry).await
    }

    /// The same in `state`.
    pub async fn session_in(
        &self,
        state: &StartState,
        viewport: Option<Viewport>,
        entry: Entry,
    ) -> Result<(Session, String), BrowserError> {
        let session = match self.app.window(matches!(entry, Entry::ByHelper)).await {
            Some(window) => {
                let window = window?;
                if let Some(size) = viewport {
                    window.resize(size).await?;
                }
                window
            }
            None => {
                let browser = self.engine.browser().await.map_err(|error| BrowserError::Launch(error.to_string()))?;
                browser.share_dependencies(&self.project.root.join(self.project.app_root())).await;
                let session = browser.session(&self.window_options(&browser, state, viewport, &entry)?).await?;
                if self.waiting.load(Ordering::Relaxed) > 0 && !self.engine.viewing.headed {
                    let usual = self.window_options(&browser, &self.project.config.state, None, &entry);
                    usual.iter().for_each(|options| browser.prepare_session(options));
                }
                session
            }
        };
        let base = session.home().map_or_else(|| self.app.base_url.clone(), address::base_of);
        session.set_own_origins(self.origins(&base));
        if let Some(probes) = &self.probes {
            session.watch(probes).await?;
        }
        Ok((session, base))
    }
}

/// Who a session starts as.
#[derive(Clone)]
pub(crate) enum Entry {
    Stranger,
    Saved(Arc<SavedLogin>),
    /// A desktop app's window is signed in by the project's auth helper.
    ByHelper,
}

impl Entry {
    /// How `flow` starts. A login that is still `expired` is renewed.
    pub async fn of(
        context: RunContext<'_>,
        flow: &Flow,
        expired: Option<&Arc<SavedLogin>>,
    ) -> Result<Self, Box<Finding>> {
        if flow.requires_auth { Self::signed_in(context, expired).await } else { Ok(Self::Stranger) }
    }

    pub async fn signed_in(context: RunContext<'_>, expired: Option<&Arc<SavedLogin>>) -> Result<Self, Box<Finding>> {
        match context.app.is_desktop() {
            true if context.app.has_auth_helper() => Ok(Self::ByHelper),
            true => Err(Box::new(
                Finding::new(Rule::NeedsLogin, "this needs a login, and the desktop app has no auth helper")
                    .cause("Which module can sign its window in?"),
            )),
            false => login::current(context, expired).await.map(Self::Saved),
        }
    }

    pub fn login(&self) -> Option<Arc<SavedLogin>> {
        if let Self::Saved(login) = self { Some(Arc::clone(login)) } else { None }
    }
}
