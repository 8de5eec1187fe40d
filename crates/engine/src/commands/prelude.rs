//! The names that most commands use.

pub(super) use uiproof_notify::{Notice, Occasion};

pub(super) use crate::prelude::*;
pub(super) use crate::project::Manifest;
pub(super) use crate::project::secrets::Secrets;
pub(super) use crate::project::site::Site;
pub(super) use crate::runner::context::{CommandContext, Entry, RunContext};
pub(super) use crate::store::evidence::Evidence;
pub(super) use crate::store::review_queue::ReviewQueue;
pub(super) use crate::{Engine, Error, Project, files, report, runner};

pub(super) type Result<T = (), E = Error> = std::result::Result<T, E>;
