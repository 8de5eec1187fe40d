//! Comparing two states of a page.

pub mod capture;
pub mod pixels;
