//! Finds the credentials that their own form gives away.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use regex::bytes::{Regex, RegexBuilder};

use super::values::{is_uuid, looks_random, may_be_token};

/// A pattern whose first group is the credential, and what that must be beside.
type Shape = (&'static str, fn(&str) -> bool);

const SHAPES: [Shape; 10] = [
    // Signed or encrypted, or cut with `…` as the console's preview of an object does.
    (r"(eyJ[\w-]{9,}(?:(?:\.[\w-]*){0,3}\.[\w-]+(?:\xE2\x80\xA6[\w.-]*[\w-])?|\.?\xE2\x80\xA6[\w.-]*[\w-]))", is_jwt),
    (r"\b[Bb]earer[ +]([\w%+/.~|-]*[\w%+/~-]=*)", |value| may_be_token(value, false)),
    (r"\bBasic ([A-Za-z0-9+/]{6,}=*)", |value| {
        STANDARD.decode(value).is_ok_and(|pair| pair.contains(&b':') && is_printable(&pair))
    }),
    (
        concat!(
            r"(?:^|[^\w\\])((?:[sr]k_(?:live|test)_|whsec_|(?:pi|seti)_[A-Za-z0-9]+_secret_|gh[pousr]_|github_pat_|glpat-",
            r"|xox[abeprs]-|xapp-|GOCSPX-|sb_secret_|shp(?:at|ca|pa|ss)_|do[opr]_v1_|lin_api_|pypi-AgE)[\w-]{16,}",
            r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,})"
        ),
        |_| true,
    ),
    // Class names and variables start like these too.
    (r"(?:^|[^\w\\-])((?:sk-|npm_|hf_|sbp_|gsk_|xai-|hvs\.)[\w-]{20,})", |key| {
        looks_random(key) || key.split(['-', '_']).any(|piece| piece.len() >= 20)
    }),
    (
        concat!(
            r"(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s*(?:Proc-Type|DEK-Info): [\w,-]+)*",
            r"(?:\s*[A-Za-z0-9+/=]{16,})+(?:(?:\s+[A-Za-z0-9+/=]+){0,2}\s*-----END [A-Z ]*-----)?)"
        ),
        |_| true,
    ),
    (r#"://[^\s/?#@:"'<>\\]*:([^\s/?#@"'<>\\$\[{][^\s/?#@"'<>\\]*)@"#, |_| true),
    (r"://([\w-]{16,})(?::[\w-]*)?@", looks_random),
    (r"(?:hooks\.slack\.com/services/\w+/\w+|discord(?:app)?\.com/api/webhooks/\d+)/([\w-]{16,})", |_| true),
    // The links that sign a user in. A UUID in such a place is more often an id, and a file is a script's chunk.
    (
        r"(?i)[/_-](?:token|reset|password|verify|confirm|activate|invite|invitation|magic|magic-link)/([\w-]{20,}(?:\.\w+)*)",
        |token| looks_random(token) && !is_uuid(token) && token.rsplit('.').next().is_some_and(|end| end.len() > 5),
    ),
];

/// The pattern is for bytes, and its classes are those of ASCII.
pub(super) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a valid pattern")
}

/// The places of the credentials in `text`.
pub(super) fn find(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static COMPILED: LazyLock<[Regex; SHAPES.len()]> = LazyLock::new(|| SHAPES.map(|(source, _)| pattern(source)));
    COMPILED.iter().zip(SHAPES).flat_map(move |(pattern, (_, is_one))| {
        let candidates = pattern.captures_iter(text).filter_map(|found| found.get(1));
        candidates.filter(move |found| is_one(&String::from_utf8_lossy(found.as_bytes()))).map(|found| found.range())
    })
}

fn is_printable(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
}

/// `monkeyJumpHeight.x.y` has the letters of one, and `eyJwYWdlIjoyfQ.json` has its start.
fn is_jwt(token: &str) -> bool {
    let starts_as_json = token.get(..12).and_then(|start| URL_SAFE_NO_PAD.decode(start).ok());
    starts_as_json.is_some_and(|start| is_printable(&start))
        && (token.matches('.').count() >= 2 || token.contains(".eyJ") || token.contains('…'))
}
