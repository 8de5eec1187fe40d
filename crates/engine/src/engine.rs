//! What commands share: the listener, the way to cancel, and the browser.

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use uiproof_core::result::event::Reporter;
use uiproof_probe::{Browser, BrowserChoice, Toolchain};

use crate::Error;
use crate::prelude::*;
use crate::vision::backend::{Judge, OwnJudge};

/// How a person follows the flows. None of it is meant to change a verdict, and all of it costs time.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Viewing {
    /// Whether the browser shows its window. Flows then run one at a time, unless the command says how many.
    pub headed: bool,
    /// The pause before each action.
    pub slow_motion: Duration,
    /// Whether a screenshot is kept of each state that a flow passes through, for the report.
    pub filmstrip: bool,
}

/// Carries out commands. Dropping it, or the future of a command, ends all processes that it started.
///
/// Clones share the browser. Give each its own reporter and token to follow and stop commands one by one.
#[derive(Default, Clone)]
pub struct Engine {
    reporter: Option<Arc<dyn Reporter>>,
    pub(crate) cancel: CancellationToken,
    pub(crate) judge: Option<Arc<dyn OwnJudge>>,
    browser: Arc<Mutex<Option<Arc<Browser>>>>,
    pub(crate) keeps_browser: bool,
    pub(crate) viewing: Viewing,
    pub(crate) choice: BrowserChoice,
}

impl Engine {
    /// An engine that nobody listens to.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends every event to `reporter`.
    #[must_use]
    pub fn with_reporter(self, reporter: impl Reporter + 'static) -> Self {
        Self { reporter: Some(Arc::new(reporter)), ..self }
    }

    /// Stops commands when `cancel` is cancelled. They still clean up and write their partial results.
    #[must_use]
    pub fn with_cancellation(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// Shows the flows as `viewing` asks.
    #[must_use]
    pub fn with_viewing(self, viewing: Viewing) -> Self {
        Self { viewing, ..self }
    }

    /// The token that stops its commands.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancel
    }

    /// Puts every question to `judge`, whatever judge a project names.
    #[must_use]
    pub fn with_judge(self, judge: impl Judge) -> Self {
        Self { judge: Some(Arc::new(judge)), ..self }
    }

    /// Keeps the browser open from one command to the next, until [`Engine::close`] or the last clone is dropped.
    ///
    /// Each flow still gets a fresh context, and an app that a command has started still ends with that command.
    #[must_use]
    pub fn with_warm_browser(self) -> Self {
        Self { keeps_browser: true, ..self }
    }

    /// Uses another browser than Chromium on this machine. The engine no longer shares one with its earlier clones.
    #[must_use]
    pub fn with_browser(self, choice: BrowserChoice) -> Self {
        Self { choice, browser: Arc::default(), ..self }
    }

    /// Ends the browser, and waits until it is gone. A later command starts another.
    pub async fn close(&self) -> Result<(), Error> {
        let browser = self.browser.lock().await.take();
        if let Some(browser) = browser {
            browser.close().await.map_err(Error::infrastructure)?;
        }
        uiproof_probe::await_dropped().await.map_err(Error::infrastructure)
    }

    pub(crate) fn emit(&self, event: Event<'_>) {
        log(event);
        if let Some(reporter) = &self.reporter {
            reporter.report(event);
        }
    }

    pub(crate) async fn toolchain(&self) -> Result<Toolchain, Error> {
        let prepared = Toolchain::prepare(&|what| self.emit(Event::Preparing(what))).await;
        let mut toolchain = prepared.map_err(Error::infrastructure)?;
        toolchain.headed = self.viewing.headed;
        Ok(toolchain)
    }

    /// The browser, started anew if there is none or it has died.
    pub(crate) async fn browser(&self) -> Result<Arc<Browser>, Error> {
        let mut slot = self.browser.lock().await;
        match slot.take() {
            Some(browser) if !browser.is_dead() => return Ok(Arc::clone(slot.insert(browser))),
            Some(dead) => dead.close().await.map_err(Error::infrastructure)?,
            None => {}
        }
        let browser = Browser::obtain(&self.toolchain().await?, &self.choice).await.map_err(Error::infrastructure)?;
        Ok(Arc::clone(slot.insert(Arc::new(browser))))
    }

    /// Ends the browser unless it is kept warm or in use, and waits for all that was dropped half-way.
    pub(crate) async fn release(&self) -> Result<(), Error> {
        // A cancelled command leaves its tabs open, and their pages must not go on working.
        let is_kept = self.keeps_browser && !self.cancel.is_cancelled();
        let mut slot = self.browser.lock().await;
        drop(slot.take_if(|browser| !is_kept && Arc::strong_count(browser) == 1));
        slot.iter().filter(|_| is_kept && !self.viewing.headed).for_each(|browser| browser.stand_by());
        drop(slot);
        uiproof_probe::await_dropped().await.map_err(Error::infrastructure)
    }

    /// Stops `app` if it is ours, once no other command uses it. A cancelled command does not wait for those.
    pub(crate) async fn stop_app(&self, app: uiproof_probe::App) -> Result<(), Error> {
        let progress = |what: &str| self.emit(Event::Preparing(what));
        self.cancel.run_until_cancelled(Box::pin(app.stop(&progress))).await;
        // What could not be ended is told here, whether the app was stopped or dropped.
        uiproof_probe::await_dropped().await.map_err(Error::infrastructure)
    }

    /// The outcome of `work`, unless the engine is cancelled first.
    ///
    /// `work` is boxed at once. Held inline, it would be copied into the future of every caller, and a debug build
    /// would overflow the 2 MiB stack of a test.
    pub(crate) fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        let work = Box::pin(work);
        async move { self.cancel.run_until_cancelled(work).await.unwrap_or(Err(Error::Interrupted)) }
    }
}

/// Events are already free of secrets.
fn log(event: Event<'_>) {
    match event {
        Event::Preparing(what) => tracing::info!("{what}"),
        Event::FlowStarted { id, .. } => tracing::info!(flow = id, "flow started"),
        Event::StepFinished { id, step, .. } => {
            tracing::info!(flow = id, held = step.held, ms = step.duration_ms, "step {}", step.title)
        }
        Event::FlowFinished(flow) => tracing::info!(
            flow = flow.id,
            ms = flow.duration_ms,
            reason = flow.failure_reason,
            "flow ended: {}",
            flow.status
        ),
        _ => {}
    }
}
