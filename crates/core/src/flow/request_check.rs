//! The `assert_request` step.

use super::template::Template;
use super::texts::Texts;
use super::{DataCheck, read_back};
use crate::input::{Key, Kind, Shape};

pub(super) const KEYS: Shape = &[
    Key::text("request", "An address, with or without a method.").required(),
    Key::new("count", Kind::Number, "The exact number. By default, one or more.").checks(),
    Key::new("expect", Kind::List(read_back::CHECK), "Checks of the latest request's JSON or form body, up to 1 MiB.")
        .or(&["expected"])
        .checks(),
];

/// What the page must have sent.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RequestCheck {
    /// The method, if one is named, and the pattern of the address.
    pub request: Template,
    /// How many there must be.
    pub count: Option<usize>,
    /// What must be true of the body of the latest.
    pub expect: Vec<DataCheck>,
}

impl RequestCheck {
    pub(super) fn read(texts: &Texts<'_>) -> Option<Self> {
        let (count, expect, request) = (texts.fields.count("count"), read_back::claims(texts), texts.one("request")?);
        let written = request.unbound();
        // With `count: 0`, a pattern that can match nothing would always hold.
        let starts_well = |url: &str| url.starts_with(['/', '*', '{', '$']) || url.contains("://");
        if !starts_well(Self::split(&written).1) {
            let message = format!("`request` cannot be `{written}`");
            return texts.fields.problems.refuse(request.span(), message, "write it as in POST /api/orders");
        }
        if count == Some(0) && !expect.is_empty() {
            return texts.refuse("with `count: 0` there is no body to check", "leave out `expect`");
        }
        Some(Self { request, count, expect })
    }

    /// The method, in upper case, and the address of `POST /api/orders`.
    pub fn split(request: &str) -> (Option<&'static str>, &str) {
        let (word, url) = request.trim().split_once(' ').unwrap_or_default();
        let method = super::mock::METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(word));
        (method, if method.is_some() { url.trim() } else { request.trim() })
    }
}
