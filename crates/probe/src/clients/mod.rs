//! Clients of what stands beside the app: HTTP, its data, its mailbox and git.

pub(crate) mod data;
pub(crate) mod git;
pub(crate) mod http;
pub(crate) mod mailbox;
