//! The files that runs keep up to date in a project.

pub mod ledger;
pub mod regressions;
