//! What code makes of a judge's answers about screens.

pub mod calibration;
pub mod reading;
pub mod ruling;
