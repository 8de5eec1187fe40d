//! What the steps of a flow ask for, one file a check.

pub mod accessibility;
pub mod address;
pub mod baseline;
pub mod choice;
pub mod data;
pub mod dialog;
pub mod download;
pub mod effect;
pub mod element;
pub mod field;
pub mod history;
pub mod layout;
pub mod order;
pub mod request;
pub mod script;
pub mod storage;
pub mod tab;
pub mod target;
pub mod text;

use crate::{Checked, Finding, Outcome, Rule};

/// The finding for a check that does not hold.
fn unless_held(outcome: &Outcome, rule: Rule, message: &str, expected: String) -> Checked {
    let (rule, message) = match outcome {
        Outcome::Held(_) => return Ok(()),
        Outcome::Unobserved(_) => (Rule::Uncertain, "the evidence decides nothing"),
        _ => (rule, message),
    };
    Err(Finding::new(rule, message).expected(expected).actual(outcome.seen()).into())
}

pub(crate) fn failed(message: impl Into<String>, actual: impl Into<String>) -> Finding {
    Finding::new(Rule::CheckFailed, message).actual(actual)
}
