//! Why there is no login. A program's own words may hold a token, so the caller redacts them.

use crate::clients::http::cause;
use crate::{RunError, ToolchainError};

/// A storage state cannot be used. The text repeats nothing of it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum StateError {
    #[error("it is no JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("it has neither `cookies` nor `origins`")]
    Empty,
    #[error("its `{0}` is not a list")]
    NotList(&'static str),
    #[error("its cookie {0} needs `name`, `value`, and `url` or `domain` and `path`")]
    IncompleteCookie(usize),
    #[error("the `{1}` of its cookie {0} is not valid")]
    InvalidCookie(usize, String),
    #[error("its origin {0} needs `origin`, and `localStorage` as names with values")]
    IncompleteOrigin(usize),
}

/// A request, a command or a helper module gave no login.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum LoginError {
    #[error("{address} gave no answer: {}", cause(.source))]
    NoAnswer { address: String, source: reqwest::Error },
    #[error("the command {0}")]
    Command(#[source] RunError),
    #[error("it {0}")]
    Helper(#[source] RunError),
    #[error("it ended the process before it returned")]
    HelperExited,
    #[error("{0}")]
    HelperThrew(String),
    #[error("it returned no usable state: {0}")]
    HelperState(#[from] StateError),
    #[error(transparent)]
    Toolchain(#[from] ToolchainError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
