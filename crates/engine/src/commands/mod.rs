//! One module for each command.

pub(crate) mod capture;
pub(crate) mod demo;
pub(crate) mod doctor;
pub(crate) mod export;
pub mod gate;
pub(crate) mod init;
mod install_browser;
pub mod judging;
pub(crate) mod leftovers;
pub(crate) mod look;
pub(crate) mod merge;
pub(crate) mod notify;
mod prelude;
pub(crate) mod probe;
pub(crate) mod run;
pub(crate) mod schema;
pub mod session;
pub mod ux;
pub(crate) mod validate;
pub(crate) mod watch;
