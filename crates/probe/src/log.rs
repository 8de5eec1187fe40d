//! Keeps secrets out of `tracing` events. They are masked before they are logged, so any subscriber is safe.

use std::sync::{LazyLock, Mutex};

use tracing::level_filters::LevelFilter;
use uiproof_core::lock::locked;
use uiproof_core::redact::Redactor;
use uiproof_core::text::excerpt;

/// The secrets of all commands, since a browser may outlive the command that started it.
static SECRETS: LazyLock<Mutex<Redactor>> = LazyLock::new(Mutex::default);

/// Has the log show `secret` as `label`. Nothing is kept unless somebody listens.
pub fn mask_in_log(secret: &str, label: &str) {
    if LevelFilter::current() != LevelFilter::OFF {
        locked(&SECRETS).add(secret, label);
    }
}

/// `text` as one short line without secrets.
pub(crate) fn masked(text: &str) -> String {
    excerpt(&locked(&SECRETS).redact(text), 300)
}
