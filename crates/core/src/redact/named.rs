//! Finds the credentials that the text around them names: in addresses, JSON, logged objects, cookies and fields.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::names::{Naming, stems};
use super::shapes::pattern;
use super::values::{looks_random, may_be_token};

/// Neither a name nor the gap before its value is read further than this, which keeps the search linear.
const MAX_REACH: usize = 64;

/// How a value stands to its name.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// `?name=value`
    Address,
    /// `"name": "value"`
    Quoted,
    /// `name: value`
    Bare,
    /// `name value`, and `("name", "value")`
    Beside,
}

/// The places of the credentials in `text`.
pub(super) fn find(text: &[u8]) -> Vec<Range<usize>> {
    static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder().ascii_case_insensitive(true).build(stems()).expect("a few short words")
    });
    let (mut found, mut done) = (in_fields(text), 0);
    for stem in STEMS.find_iter(text) {
        if stem.start() < done {
            continue;
        }
        let name = name_around(text, stem.range());
        done = name.end;
        let Some((place, start)) = gap_after(text, &name) else { continue };
        let written = read(text, name);
        let is_cookie_list = place != Place::Address && ["cookie", "cookies"].iter().any(|end| ends_in(&written, end));
        let value = if is_cookie_list { cookies_at(text, start, &mut found) } else { value_at(text, start, place) };
        let is_call = place == Place::Bare && text.get(value.end) == Some(&b'(');
        let is_one = !is_cookie_list && !is_call && is_credential(&written, &read(text, value.clone()), place);
        // A short value that is none may hold the next name.
        if is_one || value.len() > MAX_REACH {
            done = value.end;
        }
        found.extend(is_one.then_some(value));
    }
    found
}

/// Whether the field or the key `name` holds a credential in `value`.
pub(super) fn is_held(name: &str, value: &str) -> bool {
    !value.contains(|c: char| c.is_whitespace() || "{[".contains(c)) && is_credential(name, value, Place::Quoted)
}

fn is_credential(name: &str, value: &str, place: Place) -> bool {
    match (Naming::of(name), place) {
        // That a token is `undefined` is what a reader has to see.
        (Naming::Certain, Place::Address) => !["", "undefined", "null", "true", "false"].contains(&value),
        (Naming::Certain, Place::Quoted | Place::Bare) => may_be_token(value, place == Place::Quoted),
        (Naming::Certain, Place::Beside) | (Naming::Possible, Place::Address) => looks_random(value),
        (Naming::Likely, Place::Beside) => ends_in(name, "auth") && looks_random(value),
        (Naming::Likely, _) => !is_id_of_one(name) && looks_random(value),
        _ => false,
    }
}

/// `tokenId` and `secret_id`, but not `sid`.
fn is_id_of_one(name: &str) -> bool {
    name.ends_with("Id") || ends_in(name, "_id") || ends_in(name, "-id")
}

fn ends_in(name: &str, ending: &str) -> bool {
    name.to_ascii_lowercase().ends_with(ending)
}

fn read(text: &[u8], range: Range<usize>) -> Cow<'_, str> {
    String::from_utf8_lossy(&text[range])
}

/// Where the run of bytes that are `wanted` ends.
fn run_end(text: &[u8], start: usize, wanted: impl Fn(&u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|byte| wanted(byte)).count()
}

/// The whole name that `stem` is a part of. For the `key` of `API key`, that takes in the word before it.
fn name_around(text: &[u8], stem: Range<usize>) -> Range<usize> {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let back = |end: usize| end - text[..end].iter().rev().take(MAX_REACH).take_while(in_name).count();
    let (start, end) =
        (back(stem.start), stem.end + text[stem.end..].iter().take(MAX_REACH).take_while(in_name).count());
    let is_second_word = text[start..end].eq_ignore_ascii_case(b"key") && text[..start].ends_with(b" ");
    if is_second_word { back(start - 1)..end } else { start..end }
}

/// How a value follows `name`, and where it starts.
fn gap_after(text: &[u8], name: &Range<usize>) -> Option<(Place, usize)> {
    static GAP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"^(?P<closed>["'`]?\]?)(?:\s*(?P<assigned>=>|[:=]|,\s*"?value"?:)\s*|,\s*|\s+(?:is:?\s+)?)"#,
            r#"(?P<quote>\[?["'`])?(?:(?i:bearer|basic|token) )?"#
        ))
    });
    let rest = &text[name.end..text.len().min(name.end + MAX_REACH)];
    // The second is the `user[token]` of Rails and PHP.
    let sign = [&b"="[..], b"]="].into_iter().find(|sign| rest.starts_with(sign));
    if let (Some(sign), Some(b'?' | b'&' | b'#' | b';' | b'[')) = (sign, text[..name.start].last())
        && (sign.len() == 2) == text[..name.start].ends_with(b"[")
        && !matches!(rest.get(sign.len()), Some(b'=' | b'"' | b'\''))
    {
        return Some((Place::Address, name.end + sign.len()));
    }
    let gap = GAP.captures(rest)?;
    let place = match (gap.name("assigned"), gap.name("quote")) {
        (None, Some(_)) => Place::Beside,
        (Some(_), Some(_)) => Place::Quoted,
        // In JSON this is a number, which a label would spoil.
        (_, None) if !gap["closed"].is_empty() => return None,
        (None, None) => Place::Beside,
        (Some(_), None) => Place::Bare,
    };
    Some((place, name.end + gap[0].len()))
}

/// The value that starts at `start`. It never takes in a quote or a backslash, so that JSON stays valid.
fn value_at(text: &[u8], start: usize, place: Place) -> Range<usize> {
    let more: &[u8] = match place {
        Place::Address => b"=|*!@",
        Place::Quoted => b"=|*!@:$#^&?(),;",
        Place::Bare => b"=|*!@:$",
        Place::Beside => b"|",
    };
    let in_value = |byte: &u8| byte.is_ascii_alphanumeric() || b"%+/._~-".contains(byte) || more.contains(byte);
    let mut end = run_end(text, start, in_value);
    // The console's preview of an object keeps the two ends of a long string.
    if end > start && text[end..].starts_with("…".as_bytes()) {
        end = run_end(text, end + "…".len(), in_value);
    }
    // Base64 ends with its padding.
    end = run_end(text, end, |byte| *byte == b'=');
    // What ends a sentence is no part of it, nor is the start of `${NAME}`.
    start..end - text[start..end].iter().rev().take_while(|byte| b".:,;$".contains(byte)).count()
}

/// Adds the values of `a=1; b=2` that look random, whatever their names. Gives the place of the list.
fn cookies_at(text: &[u8], start: usize, found: &mut Vec<Range<usize>>) -> Range<usize> {
    let mut at = start;
    loop {
        let name_end = run_end(text, at, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte));
        let has_name = text.get(name_end) == Some(&b'=');
        let value = value_at(text, if has_name { name_end + 1 } else { at }, Place::Bare);
        found.extend(looks_random(&read(text, value.clone())).then(|| value.clone()));
        if !has_name || text.get(value.end) != Some(&b';') {
            return start..value.end;
        }
        at = run_end(text, value.end + 1, |byte| *byte == b' ');
    }
}

/// The values of `<input name="_csrf">` and `<meta name="csrf-token">`, in any order of their attributes.
fn in_fields(text: &[u8]) -> Vec<Range<usize>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<(?:input|meta)\s[^<>]*>"));
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i)\s(name|id|value|content)\s*=\s*["']?([^\s"'<>\\]+)"#));
    let mut found = Vec::new();
    for tag in TAG.find_iter(text) {
        let (mut name, mut value) = (None::<Cow<'_, str>>, None);
        for attribute in ATTRIBUTE.captures_iter(tag.as_bytes()) {
            let Some(written) = attribute.get(2) else { continue };
            let range = tag.start() + written.start()..tag.start() + written.end();
            if [&b"value"[..], b"content"].iter().any(|holder| attribute[1].eq_ignore_ascii_case(holder)) {
                value = Some(range);
            } else {
                name = name.into_iter().chain([read(text, range)]).max_by_key(|name| Naming::of(name));
            }
        }
        found.extend(value.filter(|value| name.is_some_and(|name| is_held(&name, &read(text, value.clone())))));
    }
    found
}
