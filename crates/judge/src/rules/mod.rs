//! The rules that every flow is held to.

pub mod activity;
pub mod error_alert;
pub mod screen;
pub mod write_refused;
