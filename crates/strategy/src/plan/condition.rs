//! The `condition` of a step of `postChangeWorkflow`.

use crate::path::{below, join};

/// Whether a step runs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConditionOutcome {
    /// Whether it runs.
    pub run: bool,
    /// Why, or why not.
    pub reason: String,
}

/// Evaluates `always` or `files-changed-in:FOLDER`. An unknown condition holds, so that a typo skips no step.
///
/// ```
/// use uiproof_strategy::evaluate_condition;
///
/// assert!(evaluate_condition("files-changed-in:web", &["web/cart.tsx"]).run);
/// assert!(!evaluate_condition("files-changed-in:web", &["web-admin/users.tsx"]).run);
/// ```
pub fn evaluate_condition(condition: &str, changed_files: &[&str]) -> ConditionOutcome {
    let (run, reason) = match condition.strip_prefix("files-changed-in:") {
        Some(written) => {
            // `web/**` is a folder, but `web*` also means `web-admin`.
            let dir = join("", written.trim());
            let dir = dir.trim_end_matches('*').strip_suffix('/').unwrap_or(&dir);
            match changed_files.iter().find(|file| below(file, dir).is_some()) {
                Some(file) => (true, format!("{file} has changed")),
                None if dir.contains(['*', ',']) => (true, format!("`{written}` is not one folder, so the step runs")),
                None => (false, format!("nothing has changed in {}", written.trim())),
            }
        }
        None if condition == "always" => (true, "it always runs".to_owned()),
        None => (true, format!("the condition `{condition}` is unknown, so the step runs")),
    };
    ConditionOutcome { run, reason }
}
