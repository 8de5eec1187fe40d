//! Trying again until something holds or its time is up.

use std::time::{Duration, Instant};

use uiproof_core::input::{Diagnostic, Span};
use uiproof_core::result::Status;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_probe::{BrowserError, Patience};

use super::attempt::FlowAttempt;
use super::prelude::Result;
use crate::files::WriteError;

/// How long the app may take to answer a request, whatever a step's own limit. A dev server compiles a route
/// when it is first asked for.
pub(super) const SLOW_ANSWER: Duration = Duration::from_secs(45);
/// How long a mail may take to arrive, and the source of a read-back to answer.
pub(super) const SLOW_SERVICE: Duration = Duration::from_secs(15);

/// Why a step did not hold.
#[derive(Debug)]
pub(super) enum StepError {
    Finding(Box<Finding>),
    /// The browser gave no answer; whose fault that is has yet to be found out.
    Browser(BrowserError),
    OutOfTime,
}

impl StepError {
    pub(super) fn at(self, span: &Span) -> Self {
        match self {
            Self::Finding(finding) => finding.at(span).into(),
            other => other,
        }
    }

    pub(super) fn located(self, step: usize, span: &Span) -> Self {
        match self {
            Self::Finding(finding) => finding.in_step(step).at(span).into(),
            other => other,
        }
    }
}

impl From<Finding> for StepError {
    fn from(finding: Finding) -> Self {
        Self::Finding(Box::new(finding))
    }
}

impl From<Box<Finding>> for StepError {
    fn from(finding: Box<Finding>) -> Self {
        Self::Finding(finding)
    }
}

impl From<BrowserError> for StepError {
    fn from(error: BrowserError) -> Self {
        match error {
            BrowserError::BadSelector { .. } => Finding::new(Rule::InvalidFlow, error.to_string()).into(),
            error => Self::Browser(error),
        }
    }
}

impl From<Diagnostic> for StepError {
    fn from(problem: Diagnostic) -> Self {
        let mut finding = Finding::new(Rule::InvalidFlow, problem.message);
        finding.location = problem.location;
        finding.into()
    }
}

impl From<WriteError> for StepError {
    fn from(error: WriteError) -> Self {
        Finding::new(Rule::EvidenceFailed, "evidence could not be stored").actual(error.to_string()).into()
    }
}

pub(super) fn browser_failed(error: &BrowserError) -> Finding {
    Finding::new(Rule::BrowserFailed, "the browser failed").actual(error.to_string())
}

/// The time that one check or action has.
pub(super) struct Wait {
    /// How long it was given.
    pub limit: Duration,
    ends: Instant,
    /// It goes on up to here while the app has yet to answer.
    latest: Instant,
    pause: Duration,
    /// When the latest try began.
    tried: Instant,
    last_seen: Option<StepError>,
    /// Whether the page has settled since a rule failed the flow.
    is_last_try: bool,
}

impl Wait {
    pub fn new(limit: Duration, latest: Instant) -> Self {
        let now = Instant::now();
        let ends = latest.min(now + limit);
        // Rounded, so that a message says "1s" and not "999ms".
        let limit = Duration::from_millis((ends.saturating_duration_since(now).as_millis() as u64).div_ceil(50) * 50)
            .min(limit);
        Self { limit, ends, latest, pause: Duration::from_millis(5), tried: now, last_seen: None, is_last_try: false }
    }

    pub fn left(&self) -> Duration {
        self.ends.saturating_duration_since(Instant::now())
    }

    /// Pauses before another try, or gives the reason to stop: the last thing seen, once the time is up.
    pub async fn again(&mut self, attempt: &FlowAttempt<'_>, failure: StepError) -> Result {
        let session = &attempt.session;
        // A page answers no script while the next one is on its way. That one gets the full time.
        if matches!(failure, StepError::Browser(BrowserError::Gone)) && self.tried.elapsed() > Duration::from_secs(1) {
            self.ends = self.latest.min(Instant::now() + self.limit);
        }
        let failure = match failure {
            StepError::Finding(finding) if finding.rule.status() == Status::Error => {
                return Err(StepError::Finding(finding));
            }
            StepError::Finding(_) => failure,
            StepError::Browser(BrowserError::Gone) => self.last_seen.take().unwrap_or(failure),
            StepError::Browser(BrowserError::Unresponsive) if session.is_navigating() => {
                self.last_seen.take().unwrap_or(failure)
            }
            other => return Err(other),
        };
        if session.awaits_answer(SLOW_ANSWER) {
            // The page needs a moment after the answer, too.
            self.ends = self.ends.max(Instant::now() + Duration::from_millis(500)).min(self.latest);
        }
        if self.left().is_zero() {
            return Err(failure);
        }
        if matches!(failure, StepError::Finding(_)) && attempt.has_failed_already() {
            if std::mem::replace(&mut self.is_last_try, true) {
                self.ends = Instant::now();
                attempt.stopped_waiting.set(attempt.index).ok();
                return Err(failure);
            }
            // What the action has set off still gets its time, so that the same steps hold in every run.
            Box::pin(session.settle(Patience::Verdict, self.left())).await.ok();
        } else {
            tokio::time::sleep(self.pause.min(self.left())).await;
        }
        (self.pause, self.last_seen) = ((self.pause * 2).min(Duration::from_millis(100)), Some(failure));
        self.tried = Instant::now();
        Ok(())
    }
}

/// Evaluates `$try_once`, a future of a `Result<T, StepError>`, until it is `Ok` or `$wait` is over.
macro_rules! retry {
    ($attempt:expr, $wait:expr, $try_once:expr) => {
        loop {
            match $try_once.await {
                Ok(value) => break Ok(value),
                Err(failure) => {
                    if let Err(last) = $wait.again(&$attempt, failure).await {
                        break Err::<_, $crate::runner::waiting::StepError>(last);
                    }
                }
            }
        }
    };
}
pub(super) use retry;
