//! Decides what uiproof runs, and in which order. It reads no file: callers hand it the facts.
//!
//! [`select_strategies`] and [`evaluate_condition`] are stable, with the types at this crate's root. The modules serve
//! the crate `uiproof`, and may change in any release.

pub mod explore;
#[cfg(test)]
mod fixtures;
pub mod impact;
pub mod path;
pub mod plan;
pub mod scaffold;
pub mod select;

pub use plan::condition::{ConditionOutcome, evaluate_condition};
pub use plan::{Choice, PlannedStep, Strategy, select_strategies};
pub use uiproof_core::input::Diagnostic;

use uiproof_core::pattern;

#[cfg(test)]
use fixtures::seeded;
