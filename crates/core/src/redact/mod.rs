//! Removes secrets from text: the known ones in each form in which a page or a server may repeat them, and the tokens
//! that an app issues by their shape or their name.

mod escapes;
#[cfg(test)]
mod issued_tests;
mod named;
mod names;
mod shapes;
pub mod trace;
mod values;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use itertools::Itertools;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

use self::escapes::in_each_round;
pub(crate) use self::names::Naming;
pub(crate) use self::values::looks_random;

/// What stands for a credential that nobody has declared.
pub const MASK: &str = "[secret]";
/// What stands for one that was named elsewhere.
pub const TOKEN: &str = "[token]";
/// A page of signed addresses has a token in each, and every one that is learned slows the search.
const MAX_LEARNED: usize = 64;

/// A shorter secret would match unrelated text, so it is masked only in the field where it was typed.
pub const MIN_SECRET_CHARS: usize = 4;

/// Whether a value under this name is likely to be a secret.
pub(crate) fn names_secret(name: &str) -> bool {
    matches!(names::Naming::of(name), names::Naming::Certain | names::Naming::Likely)
}
/// A line of a longer secret, such as a key file, is a secret by itself from this length on.
const MIN_LINE_CHARS: usize = 16;
/// A secret of this length is also found by its first [`START_CHARS`], since names and texts are cut in the page.
const MIN_CUT_CHARS: usize = 24;
const START_CHARS: usize = 16;
/// A longer secret has no escaped forms of its own. It is still found by undoing a text's escapes.
const MAX_ESCAPED_BYTES: usize = 1024;

/// Replaces known secrets with their labels, and issued tokens with `[secret]`.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    secrets: HashSet<String>,
    /// Those that are too short to be searched for.
    short: HashSet<String>,
    /// The patterns of `matcher`.
    forms: Vec<Form>,
    /// Built on first use, so that adding many secrets in a row stays cheap.
    matcher: OnceLock<Option<AhoCorasick>>,
}

/// A text that gives a secret away, in lower case: percent escapes come in both, and a page may change it.
#[derive(Debug, Clone)]
struct Form {
    text: String,
    /// What is masked with it, as far as it follows.
    rest: String,
    label: String,
}

impl Form {
    /// Where a match that has come to `end` really ends.
    fn end_in(&self, bytes: &[u8], end: usize) -> usize {
        let same = bytes[end..].iter().zip(self.rest.bytes()).take_while(|(found, own)| **found == *own).count();
        end + (0..=same).rfind(|length| self.rest.is_char_boundary(*length)).unwrap_or(0)
    }
}

impl Redactor {
    /// Adds a secret, to be shown as `label`. Gives `false` if it is too short to be searched for.
    pub fn add(&mut self, secret: &str, label: &str) -> bool {
        if secret.trim().chars().count() < MIN_SECRET_CHARS {
            self.short.extend((!secret.trim().is_empty()).then(|| secret.to_owned()));
            return false;
        }
        if self.secrets.insert(secret.to_owned()) {
            let form = |text: &str, rest: &str| Form {
                text: text.to_ascii_lowercase(),
                rest: rest.to_ascii_lowercase(),
                label: label.to_owned(),
            };
            self.forms.extend(forms(secret).iter().map(|text| form(text, "")));
            // An address shares its start with the app's other addresses.
            let may_be_cut = secret.chars().count() >= MIN_CUT_CHARS && !secret.contains("://");
            let cut = secret.char_indices().nth(START_CHARS).filter(|_| may_be_cut);
            self.forms.extend(cut.map(|(at, _)| form(&secret[..at], &secret[at..])));
            self.matcher.take();
        }
        true
    }

    /// Whether `value` as a whole is a secret that is too short to be searched for.
    pub(crate) fn is_short_secret(&self, value: &str) -> bool {
        self.short.contains(value)
    }

    /// Whether `value` as a whole is a known secret, however short.
    pub fn is_secret(&self, value: &str) -> bool {
        self.secrets.contains(value) || self.is_short_secret(value)
    }

    fn matcher(&self) -> Option<&AhoCorasick> {
        // The other kinds are faster to search, but take very long to build for a long token.
        let build = || {
            let patterns = self.forms.iter().map(|form| &form.text);
            AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(patterns).ok()
        };
        if self.is_empty() { None } else { self.matcher.get_or_init(build).as_ref() }
    }

    /// Whether it knows no secret.
    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Adds the tokens that `texts` name as such, so that they are masked where nothing names them too.
    pub fn learn_from<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) {
        let full = self.secrets.len() + MAX_LEARNED;
        for text in texts {
            for token in issued_in(text) {
                let is_told_by_shape = || shapes::find(token.as_bytes()).next().is_some();
                if self.secrets.len() < full && looks_random(token) && !is_told_by_shape() {
                    self.add(token, TOKEN);
                    self.add(&percent_encoding::percent_decode_str(token).decode_utf8_lossy(), TOKEN);
                }
            }
        }
    }

    /// The stretches of `text` that give a known secret away.
    pub fn found_in<'t>(&self, text: &'t str) -> Vec<&'t str> {
        stretches(text, self.known(text))
    }

    /// The known secrets in `text`, in no order.
    fn known(&self, text: &str) -> Vec<Match<'_>> {
        let (Some(matcher), mut found) = (self.matcher(), Vec::new()) else { return Vec::new() };
        in_each_round(text, |bytes, origin| {
            let lower_case = bytes.to_ascii_lowercase();
            found.extend(matcher.find_overlapping_iter(&lower_case).map(|hit| {
                let form = &self.forms[hit.pattern()];
                (origin(hit.start()..form.end_in(&lower_case, hit.end())), form.label.as_str())
            }));
        });
        found
    }

    /// All that is to be masked. Of two that cover the same text, the known secret gives the label.
    fn matches(&self, text: &str) -> Vec<Match<'_>> {
        joined([self.known(text), issued(text)].concat())
    }

    /// `text` without known secrets, and without the credentials that their shape or their name gives away.
    pub fn redact(&self, text: &str) -> String {
        let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
        for (range, label) in self.matches(text) {
            clean.extend([&text[done..range.start], label]);
            done = range.end;
        }
        clean + &text[done..]
    }

    /// Redacts in place the value of a field or a key, which may be a credential by that `name` alone.
    pub fn clean_value(&self, name: &str, value: &mut String) {
        self.clean(value);
        if named::is_held(name, value) {
            MASK.clone_into(value);
        }
    }

    /// Redacts in place.
    pub fn clean(&self, text: &mut String) {
        *text = self.redact(text);
    }

    /// Takes out the known secrets that `pieces` hold when they are read in a row. A label goes where its secret began.
    pub(crate) fn clean_across(&self, pieces: &mut [&mut String]) {
        let whole: String = pieces.iter().map(|piece| piece.as_str()).collect();
        let (mut found, mut done, mut end) = (joined(self.known(&whole)).into_iter().peekable(), 0, 0);
        for piece in pieces {
            end += piece.len();
            piece.clear();
            while let Some((range, label)) = found.next_if(|(range, _)| range.start < end) {
                piece.extend([&whole[done..range.start], label]);
                done = range.end;
            }
            piece.push_str(whole.get(done..end).unwrap_or_default());
            done = done.max(end);
        }
    }
}

/// A place in a text, and its label.
type Match<'l> = (Range<usize>, &'l str);

/// The stretches of `text` that are credentials by their shape or their name.
pub fn issued_in(text: &str) -> Vec<&str> {
    stretches(text, issued(text))
}

fn issued(text: &str) -> Vec<Match<'static>> {
    let mut found = Vec::new();
    in_each_round(text, |bytes, origin| {
        found.extend(shapes::find(bytes).chain(named::find(bytes)).map(|range| (origin(range), MASK)));
    });
    found
}

/// In their order, with overlapping ones joined so that no fragment is left.
fn joined(mut found: Vec<Match<'_>>) -> Vec<Match<'_>> {
    found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    found.dedup_by(|(later, _), (earlier, _)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    found
}

fn stretches<'t>(text: &'t str, found: Vec<Match<'_>>) -> Vec<&'t str> {
    joined(found).into_iter().map(|(range, _)| &text[range]).unique().collect()
}

fn forms(secret: &str) -> Vec<String> {
    let mut forms = vec![secret.to_owned(), secret.trim().to_owned(), crate::text::normalize(secret)];
    forms.extend([secret.to_uppercase(), secret.to_lowercase(), secret.replace(' ', "+")]);
    // A tail of output, or one line of a log, may hold a part of its lines.
    forms.extend(secret.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_CHARS).map(str::to_owned));
    // The console's preview of an object keeps only the two ends of a long string.
    let chars: Vec<_> = secret.chars().collect();
    if chars.len() > 100 {
        forms.extend([&chars[..50], &chars[chars.len() - 49..]].map(String::from_iter));
    }
    let mut encoded = vec![secret.as_bytes().to_vec()];
    if secret.len() <= MAX_ESCAPED_BYTES {
        forms.extend(escaped_forms(secret));
        // `btoa` takes Latin-1, and a token's claims are JSON.
        encoded.extend(chars.iter().map(|c| u8::try_from(*c).ok()).collect::<Option<Vec<_>>>());
        encoded.extend([in_json(secret).into_bytes(), utf8_percent_encode(secret, COMPONENT).to_string().into_bytes()]);
        encoded.dedup();
    }
    forms.extend(encoded.iter().flat_map(|bytes| in_base64(bytes)));
    forms.into_iter().filter(|form| form.len() >= MIN_SECRET_CHARS).sorted().dedup().collect()
}

/// Inside longer base64, the bytes may start at any of three offsets; their edges depend on their neighbours.
fn in_base64(bytes: &[u8]) -> impl Iterator<Item = String> {
    (0..3).flat_map(|offset| [(offset, STANDARD_NO_PAD), (offset, URL_SAFE_NO_PAD)]).map(|(offset, engine)| {
        let encoded = engine.encode([&[0; 2][..offset], bytes].concat());
        encoded[(offset * 8).div_ceil(6)..(offset + bytes.len()) * 8 / 6].to_owned()
    })
}

fn in_json(secret: &str) -> String {
    let json = serde_json::Value::from(secret).to_string();
    json[1..json.len() - 1].to_owned()
}

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const FORM: &AsciiSet = &UNRESERVED.remove(b'*');
const STRICT: &AsciiSet = &UNRESERVED.remove(b'~');
const COMPONENT: &AsciiSet = &FORM.remove(b'~').remove(b'!').remove(b'\'').remove(b'(').remove(b')');
const IN_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');
const IN_QUERY: &AsciiSet = &IN_URL.add(b'\'');
const IN_PATH: &AsciiSet = &IN_URL.add(b'`').add(b'{').add(b'}').add(b'^').add(b'|');

/// Undoing a text's escapes also undoes what only looks like one in the secret, so the common forms are listed too.
fn escaped_forms(secret: &str) -> Vec<String> {
    let html_text = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut forms = vec![in_json(secret), html_text.replace('"', "&quot;"), html_text];
    // In quotes of the shell and of SQL, and as a dump of bytes.
    forms.extend([secret.replace('\'', r"'\''"), secret.replace('\'', "''")]);
    forms.push(secret.bytes().map(|byte| format!("{byte:02x}")).collect());
    for set in [FORM, STRICT, COMPONENT, IN_URL, IN_QUERY, IN_PATH] {
        let encoded = utf8_percent_encode(secret, set).to_string();
        forms.extend([encoded.replace("%20", "+"), encoded]);
    }
    forms
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn knowing(secrets: &[&str]) -> Redactor {
        let mut redactor = Redactor::default();
        secrets.iter().for_each(|secret| assert!(redactor.add(secret, "[s]")));
        redactor
    }

    #[test]
    fn every_common_encoding_is_found() {
        let redactor = knowing(&["c0rrect h&rsé\"+42"]);
        for form in [
            "c0rrect+h%26rs%C3%A9%22%2B42",
            "c0rrect%20h%26rs%c3%a9%22%2b42",
            "c0rrect h&amp;rsé&quot;+42",
            r#"c0rrect h&rs\u00e9\"+42"#,
            "C0RRECT H&RSé\"+42",
        ] {
            assert_eq!(redactor.redact(&format!("<{form}>")), "<[s]>", "{form}");
        }
    }

    #[test]
    fn the_escapes_of_any_library_are_undone_twice() {
        let redactor = knowing(&["o'k+é\"/😀"]);
        for form in [
            "o&#039;k&#43;&#xE9;&#34;&#x2F;😀",
            r#"o\'k+\xe9\"\/\ud83d\ude00"#,
            r#"o'k+\\u00e9\\\"/😀"#,
            "o%2527k%252B%25C3%25A9%2522%252F%25F0%259F%2598%2580",
            r"o'k+é\&quot;/😀",
            "O'K+É\"/😀",
            r#"o'\''k+é"/😀"#,
            "6F276B2BC3A9222FF09F9880",
        ] {
            assert_eq!(redactor.redact(&format!("é%41{form}&lt;é")), "é%41[s]&lt;é", "{form}");
        }
    }

    #[test]
    fn each_line_of_a_key_is_a_secret() {
        let redactor = knowing(&["BEGIN\r\nMIIEvQIBADANBgkqhkiG\r\n9w0BAQEFAASCBKcwggSj\r\nEND"]);
        assert_eq!(redactor.redact("9w0BAQEFAASCBKcwggSj\nEND"), "[s]\nEND");
    }

    #[test]
    fn a_password_in_an_address_is_masked() {
        let redacted = ["postgres://ada:p$w@db/x", "http://a.test:80/@ada", "http://ada:${PW}@a.test"]
            .map(|url| Redactor::default().redact(url));
        assert_eq!(redacted, ["postgres://ada:[secret]@db/x", "http://a.test:80/@ada", "http://ada:${PW}@a.test"]);
    }

    #[test]
    fn overlapping_secrets_leave_no_fragment() {
        assert_eq!(knowing(&["abcdef", "defghi"]).redact("x abcdefghi y"), "x [s] y");
    }

    #[test]
    fn a_long_repetitive_token_is_found() {
        let token = "ab".repeat(1500);
        assert_eq!(knowing(&[&token]).redact(&format!("<{token}>")), "<[s]>");
    }

    #[test]
    fn the_ends_of_a_token_that_the_console_has_cut_are_found() {
        let token: String = (0..60).map(|n| n.to_string()).collect();
        let preview = format!("{{t: {}…{}}}", &token[..50], &token[token.len() - 49..]);
        assert_eq!(knowing(&[&token]).redact(&preview), "{t: [s]…[s]}");
    }

    #[test]
    fn a_long_secret_is_found_wherever_it_was_cut() {
        let redactor = knowing(&["key-0123456789abcdeéfghijklmn", "https://shop.example.test/a"]);
        let texts = ["key-0123456789abcdeéf… x", "key-0123456789abcdeè", "key-0123 x", "https://shop.example.test/b"];
        assert_eq!(texts.map(|text| redactor.redact(text)), ["[s]… x", "[s]è", texts[2], texts[3]]);
    }

    #[test]
    fn a_short_secret_changes_no_text() {
        let mut redactor = Redactor::default();
        assert!(!redactor.add("a", "[s]") && !redactor.add("", "[s]"));
        assert_eq!(redactor.redact("a cart"), "a cart");
    }

    #[test]
    fn tokens_in_urls_are_masked_by_name() {
        assert_eq!(
            Redactor::default().redact("/cb?page=2&access_token=abc.123#x"),
            "/cb?page=2&access_token=[secret]#x"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_secret_is_found_however_each_character_is_escaped(chars in prop::collection::vec(("[g-m'<é😀+]", 0..4), 4..9)) {
            let escape = |(c, way): &(String, i32)| match way {
                0 => utf8_percent_encode(c, NON_ALPHANUMERIC).to_string(),
                1 => c.chars().map(|c| format!("&#{};", u32::from(c))).collect(),
                2 => c.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect(),
                _ => c.clone(),
            };
            let (secret, escaped): (String, String) = chars.iter().map(|one| (one.0.as_str(), escape(one))).collect();
            prop_assert_eq!(knowing(&[&secret]).redact(&format!("({escaped})")), "([s])");
        }

        #[test]
        fn base64_is_found_at_any_offset(before in ".{0,5}", secret in "[!-~]{6,20}", after in ".{0,5}") {
            let encoded = STANDARD_NO_PAD.encode(format!("{before}{secret}{after}"));
            prop_assert!(knowing(&[&secret]).redact(&encoded).contains("[s]"));
        }
    }
}
