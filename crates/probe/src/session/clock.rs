//! The pages' clock. It is Playwright's, and all windows of a session show the same time.

use std::time::{Duration, Instant};

use uiproof_core::lock::locked;
use uiproof_core::observation::LogKind;

use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::protocol::{InstallClock, JumpClock, RunClock};

/// How long the timers of one `advance` may take to run. An animation alone has 60 of them a second.
const BUDGET: Duration = Duration::from_secs(8);
/// Each stretch of an `advance` is this many times as long as the one before.
const GROWTH: u32 = 8;

/// The pages' time, in milliseconds since 1970, at an instant.
pub(super) struct Reading {
    time_ms: i64,
    at: Instant,
}

impl Session {
    /// Gives a new context the session's clock, which starts at `start_ms` if it is not running yet. This must come
    /// before the page scripts, which wrap the timers that it replaces.
    pub(super) async fn install_clock(&self, context: &str, start_ms: i64) -> Result<()> {
        let time_number = {
            let mut clock = locked(&self.clock);
            let Reading { time_ms, at } = clock.get_or_insert(Reading { time_ms: start_ms, at: Instant::now() });
            *time_ms + at.elapsed().as_millis() as i64
        };
        self.connection.call(context, InstallClock { time_number }).await
    }

    /// Puts the clock forward, and runs the timers that come due. If they are too many to run, it jumps over the rest of
    /// the time, in which each runs once, and gives how much that was.
    pub async fn advance(&self, by: Duration) -> Result<Duration> {
        self.begin_input().await?;
        locked(&self.clock).iter_mut().for_each(|clock| clock.time_ms += by.as_millis() as i64);
        let (mut left, mut stretch, mut expected) = (by, Duration::from_secs(1), Duration::ZERO);
        let ends = Instant::now() + BUDGET;
        while !left.is_zero() {
            let (started, is_jump) = (Instant::now(), Instant::now() + expected > ends);
            let ticks_number = if is_jump { left } else { stretch.min(left) }.as_millis();
            for context in self.contexts() {
                let ran = match is_jump {
                    true => self.connection.call_within(&context, JumpClock { ticks_number }, BUDGET).await,
                    false => self.connection.call_within(&context, RunClock { ticks_number }, BUDGET).await,
                };
                match ran {
                    // The clock catches what a timer throws, so the page does not report it.
                    Err(BrowserError::Refused(thrown)) => self.journal().log(LogKind::Exception, thrown, Vec::new()),
                    other => super::input::or_left(other)?,
                }
            }
            if is_jump {
                break;
            }
            left = left.saturating_sub(stretch);
            expected = started.elapsed().mul_f64((stretch * GROWTH).min(left).div_duration_f64(stretch));
            stretch *= GROWTH;
        }
        Ok(left)
    }
}
