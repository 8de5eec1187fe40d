//! Why a command could not do its job.

use crate::prelude::*;

/// A command could not do its job. Its texts are free of secrets.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that the user wrote or asked for is wrong.
    #[error("{}", .0.iter().map(ToString::to_string).join("\n").trim_end())]
    Input(Vec<Diagnostic>),
    /// The app, the browser or the disk is not there to be used.
    #[error("{0}")]
    Infrastructure(String),
    /// The command was cancelled.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::BadInput,
            Self::Infrastructure(_) => Exit::Infrastructure,
            Self::Interrupted => Exit::Interrupted,
        }
    }

    pub(crate) fn input(message: impl Into<String>, help: impl Into<String>) -> Self {
        Diagnostic::error(message).help(help).into()
    }

    pub(crate) fn infrastructure(cause: impl ToString) -> Self {
        Self::Infrastructure(cause.to_string())
    }
}

impl From<Diagnostic> for Error {
    fn from(problem: Diagnostic) -> Self {
        Self::Input(vec![problem])
    }
}
