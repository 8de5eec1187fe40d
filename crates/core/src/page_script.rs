//! The script that runs in every page, in a run and in an exported spec alike. Its source is `crates/probe/page`.

use std::sync::LazyLock;

use crate::text::phrase::patterns_json;

/// The script as one expression.
pub fn expression() -> &'static str {
    static SCRIPT: LazyLock<String> = LazyLock::new(|| {
        format!("((PHRASE_PATTERNS) => {{\n{}}})({})", include_str!("../bundles/page.bundle.js"), patterns_json())
    });
    &SCRIPT
}
