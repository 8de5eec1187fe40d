//! What the name of a header, a parameter, a field or a key says about its value.

/// How surely a name is that of a credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Naming {
    /// `title`, `author`.
    Plain,
    /// `code`, `key`: a credential in some addresses, and an id in most other places.
    Possible,
    /// `session`, `tokenValue`, `cookie_consent`.
    Likely,
    /// `access_token`, `apiKey`.
    Certain,
}

/// A name that ends in one of these is certain, and one that has it elsewhere is likely.
const CREDENTIALS: [&str; 18] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "authorization",
    "credential",
    "signature",
    "sessionid",
    "csrf",
    "xsrf",
    "verifier",
    "samlresponse",
];
const CERTAIN_ENDINGS: [&str; 3] = ["pwd", "jwt", "otp"];
const LIKELY_PARTS: [&str; 2] = ["cookie", "sessid"];
const LIKELY_ENDINGS: [&str; 4] = ["pw", "auth", "session", "bearer"];
/// These count as a whole name, or as its part after a dot: `connect.sid`.
const LIKELY_NAMES: [&str; 4] = ["pass", "pin", "sid", "sig"];
const POSSIBLE_NAMES: [&str; 3] = ["code", "key", "ticket"];

/// Each name that is not plain has one of these in it.
pub(super) fn stems() -> impl Iterator<Item = &'static str> {
    [&CREDENTIALS[..], &CERTAIN_ENDINGS, &LIKELY_PARTS, &LIKELY_ENDINGS, &LIKELY_NAMES, &POSSIBLE_NAMES]
        .into_iter()
        .flatten()
        .copied()
}

impl Naming {
    pub fn of(written: &str) -> Self {
        let fold = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
        let (name, last) = (fold(written), fold(written.rsplit('.').next().unwrap_or_default()));
        if CREDENTIALS.iter().chain(&CERTAIN_ENDINGS).any(|ending| name.ends_with(ending)) {
            Self::Certain
        } else if CREDENTIALS.iter().chain(&LIKELY_PARTS).any(|part| name.contains(part))
            || LIKELY_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || LIKELY_NAMES.contains(&last.as_str())
        {
            Self::Likely
        } else if POSSIBLE_NAMES.contains(&name.as_str()) {
            Self::Possible
        } else {
            Self::Plain
        }
    }
}
