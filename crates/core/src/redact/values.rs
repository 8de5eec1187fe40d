//! Tells a generated value from a word, a slug, a date or a piece of code.

const MIN_RANDOM_CHARS: usize = 16;

/// Whether nobody would have made `value` up. An id or a hash is such a value too, so this alone masks nothing.
pub(crate) fn looks_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let pairs = |is_it: fn(&u8, &u8) -> bool| bytes.windows(2).filter(|pair| is_it(&pair[0], &pair[1])).count();
    if bytes.len() < MIN_RANDOM_CHARS || is_path(value) || value.contains(char::is_whitespace) {
        return false;
    }
    let digit_edges =
        pairs(|a, b| a.is_ascii_digit() && b.is_ascii_alphabetic() || a.is_ascii_alphabetic() && b.is_ascii_digit());
    let humps = pairs(|a, b| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    // A name in camel case has humps too, but few capitals in a row.
    let capitals = pairs(|a, b| a.is_ascii_uppercase() && b.is_ascii_uppercase());
    digit_edges >= 4 || digit_edges > 0 && humps >= 3 || humps >= 3 && capitals >= 2 || is_uuid(value)
}

/// Whether `value` may be a credential, given that something names it as one. `expired` and `user.token` are none.
pub(super) fn may_be_token(value: &str, is_quoted: bool) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_number_or_time = value.chars().all(|c| c.is_ascii_digit() || "-:.+TZ".contains(c));
    let is_code = value.chars().all(|c| c.is_ascii_digit()) && (is_quoted || value.len() >= MIN_RANDOM_CHARS);
    let is_variable = value.contains('_') && !value.contains(char::is_lowercase);
    looks_random(value)
        || !is_path(value)
            && !is_variable
            && match has_digit {
                true => value.len() >= if is_quoted { 6 } else { 8 } && (is_code || !is_number_or_time),
                false => value.len() >= MIN_RANDOM_CHARS && value.is_ascii() && !value.contains(['_', '.']),
            }
}

pub(super) fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && value.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// Base64 may start with a slash too, but it has capitals.
fn is_path(value: &str) -> bool {
    value.contains("://") || value.starts_with('/') && value.matches(char::is_uppercase).count() < 4
}
