//! Which writes to other sites hand over the app's data, and which only report to a tracker.

use uiproof_core::observation::snapshot::Write;
use uiproof_core::pattern;
use uiproof_core::text::{normalize, words};

/// A shorter text may stand in a request by chance.
const MIN_TYPED_CHARS: usize = 3;

/// What a click or a key submits.
#[derive(Debug)]
pub struct Submission {
    typed: Vec<String>,
}

impl Submission {
    /// One that follows the typing of `texts`, which may be none.
    pub fn after_typing(texts: &[String]) -> Self {
        let typed = texts.iter().map(|text| plain(text)).filter(|text| text.chars().count() >= MIN_TYPED_CHARS);
        Self { typed: typed.collect() }
    }

    /// Whether `write`, which goes to another site, is part of it. It `is_from_app` if the app's own code or form sent it.
    pub fn includes(&self, write: &Write, is_from_app: bool) -> bool {
        write.fields.iter().any(|(_, value)| self.is_typed(&plain(value))) || is_from_app && !is_tracking(write)
    }

    /// A tracker has a typed text at most in the page's address.
    fn is_typed(&self, value: &str) -> bool {
        self.typed.iter().any(|text| value == text || value.contains(text) && !value.contains("://"))
    }
}

fn plain(text: &str) -> String {
    normalize(text).to_lowercase()
}

/// An app may bundle a tracker's code, or call its API itself.
fn is_tracking(write: &Write) -> bool {
    let path = pattern!(
        r"\b(?:events?|track(?:ing)?|collect|capture|engage|identify|ingest|logs?|metrics|traces)(?: v?\d+)?$"
    );
    let field = pattern!(r"(?i)(?:^|\.)(?:event|event_?(?:name|type)|distinct_id|anonymous_?id|write_?key)$");
    write.method == "POST"
        && (path.is_match(&words(&write.path)) || write.fields.iter().any(|(name, _)| field.is_match(name)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proof::writes::read_request;

    fn includes(line: &str, body: &str, is_from_app: bool) -> bool {
        let typed = ["Ada Lovelace", "tea", "7", "https://ada.test"].map(str::to_owned);
        let (method, path) = line.split_once(' ').unwrap();
        Submission::after_typing(&typed).includes(&read_request(method, path, body).1, is_from_app)
    }

    #[test]
    fn a_typed_text_counts_whoever_sends_it() {
        for (body, counts) in [
            ("name=ada+lovelace", true),
            (r#"{"text": "A message from Ada Lovelace"}"#, true),
            (r#"{"site": "https://ada.test"}"#, true),
            (r#"{"event": "click", "page": "http://shop.test/?q=tea"}"#, false),
            (r#"{"event": "click", "version": 7}"#, false),
        ] {
            assert_eq!(includes("POST /events", body, false), counts, "{body}");
        }
    }

    #[test]
    fn any_other_write_counts_if_the_app_sends_it_and_it_is_no_tracking() {
        for (line, body, counts) in [
            ("POST /v1/cart/items", r#"{"product": 12, "quantity": 1}"#, true),
            ("POST /cgi-bin/pay", "amount=12.50&currency=EUR", true),
            ("POST /events/12/attend", r#"{"event_id": 12}"#, true),
            ("POST /blogs", "", true),
            ("DELETE /events/12", "", true),
            ("POST /api/event", r#"{"n": "Signup"}"#, false),
            ("POST /track/?ip=1", "data=e30", false),
            ("POST /v1/t", r#"{"anonymousId": "a1", "type": "track"}"#, false),
            ("POST /2/httpapi", r#"{"events": [{"event_type": "Added"}]}"#, false),
            ("POST /v1/traces", "{}", false),
        ] {
            assert_eq!([true, false].map(|is_from_app| includes(line, body, is_from_app)), [counts, false], "{line}");
        }
    }
}
