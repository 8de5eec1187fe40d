//! What uiproof proposes: the files of a new project, and the mending of a stale step.

pub mod first_suite;
pub mod framework;
pub mod recording;
pub mod replacement;
pub mod starter;
