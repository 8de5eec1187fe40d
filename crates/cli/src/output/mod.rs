//! What goes to stdout and stderr.

mod escape;
mod github;
pub mod log;
pub mod terminal;
