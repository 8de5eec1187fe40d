//! Playwright's driver: finding it, starting it, and talking to it.

pub(crate) mod browser;
pub(crate) mod connection;
mod dependencies;
pub(crate) mod devtools;
pub(crate) mod launch;
pub(crate) mod protocol;
mod surrogates;
pub(crate) mod toolchain;
