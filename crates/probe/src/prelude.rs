//! The names that most parts of this crate use.

pub(crate) use std::path::{Path, PathBuf};
pub(crate) use std::sync::{Arc, Mutex};
pub(crate) use std::time::{Duration, Instant};

pub(crate) use serde_json::{Value as Json, json};
pub(crate) use uiproof_core::lock::locked;
pub(crate) use url::Url;
