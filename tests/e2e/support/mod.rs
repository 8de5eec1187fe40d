//! Scratch projects, small servers, and the binary under test.

mod browser;
mod mailpit;
mod processes;
mod project;
mod server;
mod twins;

pub use mailpit::Mailpit;
pub use processes::{Owned, eventually, finish, processes_in, signal, signal_if_there};
pub use project::{Outcome, Project};
pub use server::{Reply, Request, Server, free_port, page};
pub use twins::{Twins, form};

/// The root of the repository, where `npm ci` has put the apps that tests drive.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
