//! The names that most commands use.

pub(super) use std::path::{Path, PathBuf};

pub(super) use uiproof::{Diagnostic, Error, Exit, Project, report};

pub(super) use crate::output::terminal::Terminal;
pub(super) use crate::{open, with_engine};
