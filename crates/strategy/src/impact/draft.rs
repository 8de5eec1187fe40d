//! Writes a flow from a diff.

use serde_json::Value as Json;
use uiproof_core::redact::issued_in;

use crate::impact::markup::Mark;

/// A manifest that opens `address` and checks that each of the marks `added` to `file` shows.
pub fn manifest(file: &str, address: &str, added: &[Mark], requires_auth: bool) -> String {
    let checks = added.iter().filter_map(|mark| match mark {
        // The file is redacted, so the check of a sample key would fail when the flow is next read.
        Mark::Text(text) if !issued_in(text).is_empty() => None,
        Mark::Text(text) => Some(format!("assert_text, expected: {}", quoted(text))),
        Mark::TestId(id) => {
            Some(format!("assert, selector: {}, expect: visible", quoted(&format!("[data-testid='{id}']"))))
        }
        _ => None,
    });
    let steps = [format!("open, url: {}", quoted(address))].into_iter().chain(checks).chain(["screenshot".to_owned()]);
    let steps: String = steps.map(|step| format!("  - {{action: {step}}}\n")).collect();
    format!(
        "# Written by `uiproof verify`, which replaces it. To keep it, move it out of this folder.\n\
         name: {}\nrequires_auth: {requires_auth}\nsteps:\n{steps}",
        quoted(&format!("{file} shows on {address}"))
    )
}

pub(crate) fn quoted(text: &str) -> String {
    // YAML refuses some control characters that JSON lets through.
    Json::from(text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::parsed;
    use proptest::prelude::*;
    use uiproof_core::flow::Action;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_stays_one_check(file in "[a\"\n:#\u{7f}\u{ffff}]{1,8}", text in r#"a[a"'\\:,#$&*!\]é -]{0,12}z"#) {
            let written = manifest(&file, "/", &[Mark::Text(text.clone()), Mark::TestId("sum".into())], false);
            let flow = parsed("a", &written);
            prop_assert_eq!(flow.steps.len(), 4);
            let is_it = matches!(&flow.steps[1].action, Action::AssertText { expected, .. } if expected.unbound() == text);
            prop_assert!(is_it);
        }
    }
}
