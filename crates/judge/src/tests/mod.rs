//! Pairs of cases that differ in one condition and get different verdicts. They hold each condition of each rule in
//! place: without them, `cargo mutants` could change one and no test would notice.

mod addresses;
mod data;
mod elements;
mod requests;

use crate::Outcome;

/// Which kind of outcome it is, as one letter: held, wrong, missing or unobserved.
fn letter(outcome: Outcome) -> char {
    match outcome {
        Outcome::Held(_) => 'h',
        Outcome::Wrong(_) => 'w',
        Outcome::Missing(_) => 'm',
        Outcome::Unobserved(_) => 'u',
    }
}
