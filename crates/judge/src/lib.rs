//! Turns observations into verdicts. It reads no clock, file or network, so every rule is tested without a browser.
//!
//! [`confidence`] is stable, and so is [`consensus::pool`] with its two types. The rest serves the crate `uiproof`, and
//! may change in any release.

pub mod checks;
pub mod compare;
pub mod confidence;
pub mod consensus;
#[cfg(test)]
mod fixtures;
pub mod live;
pub mod mail;
mod prelude;
pub mod probe;
pub mod proof;
pub mod retry;
pub mod root_cause;
pub mod rules;
#[cfg(test)]
mod tests;
pub mod values;
pub mod vision;

use uiproof_core::pattern;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;

/// The value of a check that holds, or the finding on one that does not.
pub type Checked<T = ()> = Result<T, Box<Finding>>;

/// How one check went. Each case says what was seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// It holds.
    Held(String),
    /// What it is about is there, in another state.
    Wrong(String),
    /// What it is about is not there, or is there and should not be.
    Missing(String),
    /// The evidence decides nothing.
    Unobserved(String),
}

impl Outcome {
    /// Whether it holds.
    pub fn holds(&self) -> bool {
        matches!(self, Self::Held(_))
    }

    /// What was seen.
    pub fn seen(&self) -> &str {
        let (Self::Held(seen) | Self::Wrong(seen) | Self::Missing(seen) | Self::Unobserved(seen)) = self;
        seen
    }

    /// The same outcome, with what was seen passed through `reword`.
    #[must_use]
    pub fn reworded(&self, reword: impl FnOnce(&str) -> String) -> Self {
        let mut outcome = self.clone();
        let (Self::Held(seen) | Self::Wrong(seen) | Self::Missing(seen) | Self::Unobserved(seen)) = &mut outcome;
        *seen = reword(seen);
        outcome
    }

    /// Held or wrong, with what was seen.
    pub fn of(holds: bool, seen: String) -> Self {
        if holds { Self::Held(seen) } else { Self::Wrong(seen) }
    }
}

/// Compiles a pattern that is put together, or kept in a table.
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a valid pattern")
}
