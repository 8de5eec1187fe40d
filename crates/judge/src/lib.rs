//! Turns observations into verdicts. It reads no clock, file or network, so every rule is tested without a browser.
//!
//! ```
//! use uiproof_core::{expectation::Expectation, observation::Matches, phrase::Matching};
//! use uiproof_judge::{Outcome, element};
//!
//! // A mistyped selector matches nothing: that is "absent", but it is not "hidden".
//! let nothing = Matches::default();
//! assert!(matches!(element::judge(&Expectation::Absent, &nothing, Matching::Words), Outcome::Held(_)));
//! assert!(matches!(element::judge(&Expectation::Hidden, &nothing, Matching::Words), Outcome::Missing(_)));
//! ```

pub mod address;
pub mod alert;
pub mod calibration;
pub mod capture;
pub mod choice;
pub mod consensus;
pub mod data;
mod date;
pub mod effect;
pub mod element;
pub mod errors;
pub mod field;
#[cfg(test)]
mod fixtures;
pub mod mail;
#[cfg(test)]
mod near_misses;
mod number;
pub mod pixels;
pub mod probe;
pub mod reading;
pub mod refusal;
pub mod ruling;
pub mod screen;
pub mod target;
mod value;
pub mod wording;

/// How one check went. Each case says what was seen.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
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

/// Compiles a pattern that is written in this crate.
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a valid pattern")
}
