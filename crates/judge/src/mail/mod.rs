//! What a message's links are for, and which part of it is a one-time code.
//!
//! `mail.ts` does the same in exported specs.

mod code;
mod delivery;
mod link;

use std::sync::LazyLock;

use regex::Regex;

pub use code::code;
pub use delivery::Awaited;
pub use link::{Link, Purpose, links, to_follow};

use crate::pattern;

static BARE_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"https?://[^\s<>"]*[^\s<>".,;:!?')\]*]"#));
