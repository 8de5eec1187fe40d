//! Measuring a judge: which faults a screen can be given, and what the answers to them add up to.

mod faults;
mod figures;

pub use faults::{plants, spread};
pub use figures::{ENOUGH_BROKEN, grade, measure};
