//! The commands: the arguments of each, its call into the library, and its text.

mod browser_flags;
pub mod capture;
pub mod gate;
pub mod install_browser;
pub mod judging;
pub mod notify;
mod prelude;
pub mod probe;
pub mod report;
pub mod run;
pub mod session;
pub mod setup;
pub mod ux;
mod watch;
