//! Waiting for what an action has caused, and for nothing else.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use uiproof_core::observation::{Request, Resource, Trigger};

use super::{Result, Session};
use crate::driver::browser::BrowserError;

const POLL: Duration = Duration::from_millis(4);
/// How long a verdict waits for the app to answer a read of an input, and one of a page's load.
const SLOW_READ: Duration = Duration::from_secs(15);
const SLOW_READ_ON_LOAD: Duration = Duration::from_secs(10);
/// How many requests in a row the timers of a flow that has ended may send.
const LATE_ROUNDS: usize = 4;

/// How thoroughly to wait for the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// Before an action. Short enough that a toast's button can still be pressed.
    Action,
    /// Before a screenshot: pictures, fonts and short animations too.
    Picture,
    /// Before something is declared absent, and before a page is left.
    Absence,
    /// At the end of a flow: debounced work and slow answers too.
    Verdict,
}

impl Patience {
    fn is_thorough(self) -> bool {
        matches!(self, Self::Absence | Self::Verdict)
    }

    /// The age at which an unanswered read counts as a long poll.
    fn read_limit(self) -> Duration {
        Duration::from_secs(if self.is_thorough() { 5 } else { 2 })
    }

    fn waits_for(self, request: &Request, age: Duration, is_own: bool) -> bool {
        let unanswered = request.status.is_none();
        match request.resource {
            // A page is on its way out until the next one has arrived.
            Resource::Page => unanswered,
            Resource::Data
                if request.is_write() && request.trigger == Trigger::Input && is_own && !request.background =>
            {
                unanswered
            }
            Resource::Data if self.is_thorough() && is_own && !request.background => {
                unanswered && age < if request.trigger == Trigger::Input { SLOW_READ } else { SLOW_READ_ON_LOAD }
            }
            _ if age > self.read_limit() || request.background => false,
            Resource::Data | Resource::Other => unanswered && is_own,
            Resource::Code | Resource::Frame => true,
            Resource::Picture => self != Self::Action,
            Resource::Stream => false,
        }
    }
}

impl Session {
    /// Waits, for `bound` at most, until the requests and timers that actions have caused are done and the DOM is
    /// quiet. Tells for each field filled since the last click or key whether it has lost its text.
    pub async fn settle(&self, patience: Patience, bound: Duration) -> Result<Vec<bool>> {
        let wiped = self.settle_tab(patience, Instant::now() + bound).await?;
        self.sync_main().await?;
        self.sync_workers().await?;
        Ok(wiped)
    }

    /// Runs the timers that inputs have left, without waiting for them, and lets the page settle after each request
    /// that they send. The page's clock is ahead from then on, so this is for the end of a flow. Tells whether any ran.
    pub async fn run_late_timers(&self, bound: Duration) -> Result<bool> {
        let deadline = Instant::now() + bound;
        for round in 0..LATE_ROUNDS {
            let has_run = match self.ask_all::<usize>("runLateTimers", json!({})).await {
                // A timer has led to another page.
                Err(BrowserError::Gone) => true,
                counts => counts?.iter().any(|(_, count)| *count > Some(0)),
            };
            if !has_run {
                return Ok(round > 0);
            }
            self.settle(Patience::Verdict, deadline.saturating_duration_since(Instant::now())).await?;
        }
        Ok(true)
    }

    async fn settle_tab(&self, patience: Patience, deadline: Instant) -> Result<Vec<bool>> {
        loop {
            let waited = self.await_network(patience, deadline).await;
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() && self.is_navigating() {
                // The old page answers no script while the new one is awaited.
                return Ok(Vec::new());
            }
            match self.settle_frames(patience, left, waited).await {
                Ok(wiped) if left.is_zero() || !self.has_requests(patience) => return Ok(wiped),
                Err(BrowserError::Gone) if left.is_zero() || self.tabs().0.is_empty() => {
                    return Err(BrowserError::Gone);
                }
                Ok(_) | Err(BrowserError::Gone) => {}
                Err(error) => return Err(error),
            }
        }
    }

    async fn settle_frames(&self, patience: Patience, bound: Duration, after_network: bool) -> Result<Vec<bool>> {
        let request = json!({
            "boundMs": bound.as_millis() as u64,
            "timerMs": if patience.is_thorough() { 2000 } else { 500 },
            "requestMs": patience.read_limit().as_millis() as u64,
            "quietMs": if patience == Patience::Absence { 150 } else { 20 },
            "thorough": patience.is_thorough(),
            "paint": patience != Patience::Action,
            "lazyImages": patience == Patience::Picture,
            "lazyFrames": patience == Patience::Absence,
            "held": self.journal().held.clone(),
            "afterNetwork": after_network,
        });
        let frames = self.frames()?;
        let (main, inner) = frames.split_first().ok_or(BrowserError::Gone)?;
        let limit = bound.min(patience.read_limit());
        let inner = inner.iter().filter(|frame| !frame.url.is_empty());
        let inner =
            inner.map(|frame| tokio::time::timeout(limit, self.ask::<Vec<bool>>(&frame.id, "settle", request.clone())));
        // An inner frame that does not answer is reported by the checks that need it.
        let (wiped, _) = tokio::join!(self.ask(&main.id, "settle", request.clone()), join_all(inner));
        wiped
    }

    async fn await_network(&self, patience: Patience, deadline: Instant) -> bool {
        let mut waited = false;
        while self.has_requests(patience) && Instant::now() < deadline && self.tab().is_ok() {
            tokio::time::sleep(POLL).await;
            waited = true;
        }
        waited
    }

    fn has_requests(&self, patience: Patience) -> bool {
        let journal = self.journal();
        journal
            .in_flight()
            .any(|(request, flight)| patience.waits_for(request, flight.since.elapsed(), journal.is_own(&request.url)))
    }

    /// Whether a tab waits for its next page.
    pub fn is_navigating(&self) -> bool {
        self.journal().in_flight().any(|(request, _)| request.resource == Resource::Page && request.status.is_none())
    }

    /// Whether the app has yet to answer a request that an action caused less than `max_age` ago.
    pub fn awaits_answer(&self, max_age: Duration) -> bool {
        self.awaits(&[Resource::Page, Resource::Data, Resource::Code], max_age)
    }

    /// The same for a script or a style sheet alone.
    pub fn awaits_code(&self, max_age: Duration) -> bool {
        self.awaits(&[Resource::Code], max_age)
    }

    fn awaits(&self, resources: &[Resource], max_age: Duration) -> bool {
        let journal = self.journal();
        let is_awaited = |request: &Request| {
            resources.contains(&request.resource) && request.status.is_none() && !request.background
        };
        journal.in_flight().any(|(request, flight)| {
            is_awaited(request) && flight.since.elapsed() < max_age && journal.is_own(&request.url)
        })
    }

    /// Says which origins are the app's own. Only their writes are awaited to the end.
    pub fn set_own_origins(&self, origins: Vec<String>) {
        self.journal().own_origins = origins;
    }
}
