//! Putting questions about screens to a model, a command or a judge of your own.

pub(crate) mod backend;
pub(crate) mod model;
pub(crate) mod service;
pub(crate) mod specimens;
mod tiles;
pub(crate) mod trial;
