//! Scratch projects, small servers, and the binary under test.

mod browser;
mod mailpit;
mod processes;
mod project;
mod server;
mod twins;

pub use mailpit::Mailpit;
#[cfg(target_os = "linux")]
pub use processes::signal_if_there;
pub use processes::{Owned, eventually, finish, processes_in, signal};
pub use project::{Outcome, Project};
pub use server::{Reply, Request, Server, free_port, page};
pub use twins::{Twins, form};

/// The root of the repository, where `npm ci` has put the apps that tests drive.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
