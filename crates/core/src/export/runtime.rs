//! The code that a spec's steps call. `npm run bundle` makes it from `runtime/`, and it drives the page script of a run.

use super::expression::string;
use crate::page_script;
use crate::text::phrase::patterns_json;

/// One module, which imports Playwright's `test` and exports every helper.
pub(super) fn code() -> String {
    [
        &format!("const PHRASE_PATTERNS = {};\n", patterns_json()),
        include_str!("../../bundles/spec-helpers.bundle.js"),
        &format!("\nconst PAGE_SCRIPT = {};\n\n", string(page_script::expression())),
        include_str!("../../bundles/json-p3.bundle.js"),
    ]
    .concat()
}
