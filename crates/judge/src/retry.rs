//! Whether a flow starts over. It does so once at most, and never if it may have written.

use uiproof_core::result::FlowResult;

use crate::Rule;

/// Why a flow starts over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Restart {
    /// The browser died.
    AfterCrash,
    /// Its session had expired.
    WithFreshLogin,
}

/// Whether the first attempt at a flow, which ended with `result`, is followed by a second.
pub fn decide(result: &FlowResult, may_have_written: bool, is_signed_in: bool) -> Option<Restart> {
    match result.finding.as_ref()?.rule {
        _ if may_have_written => None,
        Rule::BrowserFailed if result.trace.accepted_write.is_none() => Some(Restart::AfterCrash),
        Rule::LoginRedirect if is_signed_in => Some(Restart::WithFreshLogin),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use uiproof_core::result::finding::Finding;

    #[test]
    fn only_a_crash_or_a_lost_session_before_any_write_starts_over() {
        let ended = |rule| FlowResult::deprecated("f", "f").conclude(Some(Finding::new(rule, "")));
        for (rule, may_have_written, is_signed_in, restart) in [
            (Rule::BrowserFailed, false, false, Some(Restart::AfterCrash)),
            (Rule::LoginRedirect, false, true, Some(Restart::WithFreshLogin)),
            (Rule::BrowserFailed, true, false, None),
            (Rule::LoginRedirect, true, true, None),
            (Rule::LoginRedirect, false, false, None),
            (Rule::CheckFailed, false, true, None),
        ] {
            assert_eq!(decide(&ended(rule), may_have_written, is_signed_in), restart, "{rule}");
        }
        let mut wrote_on_load = ended(Rule::BrowserFailed);
        wrote_on_load.trace.accepted_write = Some("POST /a".into());
        assert_eq!(decide(&wrote_on_load, false, false), None);
    }
}
