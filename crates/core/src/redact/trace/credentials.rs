//! Finds credentials that nobody has declared, by the names that they go by.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde_json::Value as Json;

use crate::pattern;
use crate::redact::{MASK, Naming, Redactor, TOKEN, issued_in, looks_random};

/// A shorter value is masked where it is named, but would match unrelated text elsewhere.
const MIN_TOKEN_CHARS: usize = 8;
/// From this length on, a value is taken for a token even without a digit.
const LONG_TOKEN_CHARS: usize = 16;
const MAX_TOKEN_BYTES: usize = 8192;
/// JSON in a string of JSON is followed this far.
const MAX_NESTING: usize = 4;

/// Whether a header, a parameter, a field or a key of this name holds a credential.
fn names_credential(name: &str) -> bool {
    Naming::of(name) >= Naming::Likely
}

/// These names are too common to mask a plain word that goes by them.
fn may_name_credential(name: &str) -> bool {
    Naming::of(name) == Naming::Possible
}

fn looks_like_token(value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    (if has_digit { MIN_TOKEN_CHARS } else { LONG_TOKEN_CHARS }..MAX_TOKEN_BYTES).contains(&value.len())
        && !value.contains(|c: char| c.is_whitespace() || matches!(c, '{' | '['))
        && !value.contains("://")
        && !value.starts_with('/')
}

/// A trace is read for its structure and not for its values, so it can spare more of them than a message can.
fn looks_generated(value: &str) -> bool {
    looks_like_token(value)
        && (looks_random(value) || value.len() >= LONG_TOKEN_CHARS && value.contains(|c: char| c.is_ascii_digit()))
}

/// Masks what is named as a credential and, once it has stopped learning, all that it knows.
pub(super) struct Scrubber {
    redactor: Redactor,
    is_learning: bool,
}

impl Scrubber {
    pub fn learning(known: &Redactor) -> Self {
        Self { redactor: known.clone(), is_learning: true }
    }

    pub fn stop_learning(&mut self) {
        self.is_learning = false;
    }

    /// Whether `text` has a secret in it. Nothing does while secrets are still being learned.
    pub fn finds_secret(&self, text: &str) -> bool {
        !self.is_learning && self.redactor.redact(text) != text
    }

    /// Remembers a value, so that it is masked where nothing names it. A cookie may be a scheme, a list or JSON.
    fn learn(&mut self, value: &str) {
        let decoded = percent_decode_str(value).decode_utf8_lossy();
        let pieces = decoded.split([' ', '"', ',', ';']).filter(|piece| looks_generated(piece));
        for token in [value, &decoded].into_iter().filter(|value| looks_like_token(value)).chain(pieces) {
            self.redactor.add(token, TOKEN);
        }
    }

    /// Masks the value of something that is named as a credential.
    pub fn credential(&mut self, value: &mut String) {
        if self.is_learning && !value.is_empty() {
            self.learn(value);
            MASK.clone_into(value);
        }
    }

    /// Masks the value of a password field, which is a secret whatever it looks like.
    pub fn password(&mut self, value: &mut String) {
        if self.is_learning && !value.is_empty() {
            self.redactor.add(value, "[password]");
            MASK.clone_into(value);
        }
    }

    /// Masks a header, a parameter or a field by its name, or else by its value.
    pub fn named(&mut self, name: &str, value: &mut String) {
        if names_credential(name) || may_name_credential(name) && looks_generated(value) {
            self.credential(value);
        } else {
            self.field(value, 0);
        }
    }

    /// A `data-` attribute may steer the page's styles, so its name counts only beside what looks like a token.
    pub fn data_attribute(&mut self, name: &str, value: &mut String) {
        if names_credential(name) && looks_like_token(value) { self.credential(value) } else { self.text(value) }
    }

    /// A value that stands alone, so that even a short secret is recognized.
    pub fn field(&mut self, value: &mut String, nesting: usize) {
        if self.redactor.is_short_secret(value) {
            MASK.clone_into(value);
        } else if !(nesting < MAX_NESTING && self.json_text(value, nesting + 1)) {
            self.text(value);
        }
    }

    /// Scrubs `text` as JSON, so that it stays JSON. Gives `false` if it is none.
    pub fn json_text(&mut self, text: &mut String, nesting: usize) -> bool {
        let parsed = text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str::<Json>(text).ok());
        let Some(mut json) = parsed.flatten() else { return false };
        self.json(&mut json, "", nesting);
        // Always written anew: the parser has dropped the first of two equal keys unseen.
        *text = json.to_string();
        true
    }

    /// Scrubs a page's own data, whose keys are the page's too. `name` is the key that it stands under.
    pub fn json(&mut self, value: &mut Json, name: &str, nesting: usize) {
        match value {
            Json::String(text) if names_credential(name) || may_name_credential(name) => self.named(name, text),
            Json::String(text) => self.field(text, nesting),
            Json::Number(number) => {
                let digits = number.to_string();
                if names_credential(name) || self.finds_secret(&digits) {
                    *value = MASK.into();
                }
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.json(item, name, nesting)),
            Json::Object(fields) => {
                // As in `{"token": {"value": …}}` and `{"name": "password", "value": …}`.
                let label = fields.get("name").and_then(Json::as_str).filter(|label| names_credential(label));
                let label = label.unwrap_or(name).to_owned();
                for (mut key, mut field) in std::mem::take(fields) {
                    let is_held = names_credential(&label) && matches!(key.as_str(), "value" | "id" | "key");
                    self.json(&mut field, if is_held { &label } else { &key }, nesting);
                    self.text(&mut key);
                    fields.insert(key, field);
                }
            }
            Json::Null | Json::Bool(_) => {}
        }
    }

    /// Scrubs prose, markup or code. A name counts only beside a value that looks random.
    pub fn text(&mut self, text: &mut String) {
        if !self.is_learning {
            return self.redactor.clean(text);
        }
        issued_in(text).into_iter().filter(|token| looks_generated(token)).for_each(|token| self.learn(token));
    }

    /// Scrubs texts that a person reads as one, such as the text nodes of a page.
    pub fn pieces(&mut self, mut pieces: Vec<&mut String>) {
        if !self.is_learning {
            self.redactor.clean_across(&mut pieces);
        }
        pieces.into_iter().for_each(|piece| self.text(piece));
    }

    /// Scrubs `a=1&b=2`.
    pub fn form(&mut self, form: &mut String) {
        let scrub = |pair: &str| {
            let Some((name, value)) = url::form_urlencoded::parse(pair.as_bytes()).next() else { return String::new() };
            let mut masked = value.to_string();
            self.named(&name, &mut masked);
            let written = pair.split('=').next().unwrap_or_default();
            if masked == value { pair.to_owned() } else { format!("{written}={masked}") }
        };
        *form = form.split('&').map(scrub).collect::<Vec<_>>().join("&");
        self.text(form);
    }

    /// Scrubs the fields of a `multipart/form-data` body.
    pub fn multipart(&mut self, body: &mut String) {
        let field = pattern!(r#"(; name="([^"]*)"\r\n\r\n)((?s:.*?))(\r\n--)"#);
        self.replace(body, field, |scrubber, found| {
            let mut value = found[3].to_owned();
            scrubber.named(&found[2], &mut value);
            format!("{}{value}{}", &found[1], &found[4])
        });
        self.text(body);
    }

    /// Scrubs the source of a page, with the fields that a server has filled in.
    pub fn markup(&mut self, markup: &mut String) {
        let tags = pattern!(r#"(?i)<(?:input|meta)\s(?:"[^"]*"|'[^']*'|[^>"'])*>"#);
        let attribute = pattern!(r#"([^\s=<>"']+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#);
        fn parts<'t>(found: &Captures<'t>) -> (&'t str, &'t str) {
            let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
            (groups.next().unwrap_or_default(), groups.next().unwrap_or_default())
        }
        self.replace(markup, tags, |scrubber, tag| {
            let attributes: Vec<_> = attribute.captures_iter(&tag[0]).map(|found| parts(&found)).collect();
            let (mut tag, kind) = (tag[0].to_owned(), FieldKind::of(attributes.into_iter()));
            scrubber.replace(&mut tag, attribute, |scrubber, found| match parts(found) {
                (name, value) if kind != FieldKind::Plain && holds_value(name) => {
                    let mut value = value.to_owned();
                    scrubber.field_of(kind, &mut value);
                    format!("{name}=\"{value}\"")
                }
                _ => found[0].to_owned(),
            });
            tag
        });
        self.text(markup);
    }

    pub fn field_of(&mut self, kind: FieldKind, value: &mut String) {
        match kind {
            FieldKind::Password => self.password(value),
            FieldKind::Credential => self.credential(value),
            FieldKind::Plain => self.field(value, MAX_NESTING),
        }
    }

    fn replace(&mut self, text: &mut String, pattern: &Regex, with: impl Fn(&mut Self, &Captures<'_>) -> String) {
        if let Cow::Owned(replaced) = pattern.replace_all(text, |found: &Captures<'_>| with(self, found)) {
            *text = replaced;
        }
    }
}

/// Whether this attribute of a field or a `<meta>` holds its value.
pub(super) fn holds_value(attribute: &str) -> bool {
    ["value", "content", "__playwright_value_"].iter().any(|known| attribute.eq_ignore_ascii_case(known))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FieldKind {
    Plain,
    Credential,
    Password,
}

impl FieldKind {
    pub fn of<'a>(attributes: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut kind = Self::Plain;
        for (name, value) in attributes {
            let value = value.to_ascii_lowercase();
            kind = kind.max(match (name.to_ascii_lowercase().as_str(), value.as_str()) {
                ("type", "submit" | "button" | "checkbox" | "radio") => return Self::Plain,
                ("type" | "autocomplete", value) if value.ends_with("password") => Self::Password,
                ("autocomplete", "one-time-code") => Self::Credential,
                ("name" | "id", value) if names_credential(value) => Self::Credential,
                _ => Self::Plain,
            });
        }
        kind
    }
}
