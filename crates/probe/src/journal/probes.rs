//! The probes that a session's pages have reported.

use std::collections::BTreeSet;

/// Starts the console message with which a page reports a probe.
pub(crate) const FIRED_PREFIX: &str = "\u{1}fired ";

#[derive(Default)]
pub(crate) struct Probes {
    /// The global function that probes call, once they are watched.
    pub function: Option<&'static str>,
    /// What each of its windows must run.
    pub script: Option<String>,
    pub fired: BTreeSet<u64>,
}
