//! Scratch projects, small servers, and the binary under test.

mod project;
mod server;

pub use project::{Outcome, Project, binary};
pub use server::{Reply, Request, Server, free_port, page};

/// The root of the repository, where `npm ci` has put the apps that tests drive.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
