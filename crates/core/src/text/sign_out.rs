//! Tells from a name or an address whether it ends the session.

use crate::pattern;
use crate::text::words;

/// Its signs, as a regular expression for the output of [`words`]. JavaScript reads it too.
pub const SIGNS: &str = concat!(
    "(?:^|[^a-z])(?:sign|log)(?:out|off)|(?:sign|log)(?:out|off)(?:$|[^a-z])",
    "|(?:^|[^a-z])(?:sign|log)[ _-](?:me )?(?:out|off)(?:$|[^a-z])",
    "|d[eé]connex|d[eé]connect|abmeld|cerrar sesi|выйти|ログアウト|退出"
);

/// Whether `text` says so.
pub(crate) fn is_named_in(text: &str) -> bool {
    pattern!(SIGNS).is_match(&words(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_words_count_and_the_ends_of_other_words_do_not() {
        for text in ["Sign out", "Log me out", "/user/log_out", "#logoutButton", "/dologout", "Se déconnecter"] {
            assert!(is_named_in(text), "{text}");
        }
        for text in ["Blog outline", "Design office", "Catalog offers", "Log output", "/blog/outdoors", "#blogoutline"]
        {
            assert!(!is_named_in(text), "{text}");
        }
    }
}
