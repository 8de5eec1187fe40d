//! Undoes the escapes of URLs, HTML, JSON and string literals, in any mix. Libraries differ in what they escape.

use std::ops::Range;

/// Gives the place in the first text of a range of the bytes in hand.
pub(super) type Origin<'a> = &'a dyn Fn(Range<usize>) -> Range<usize>;

/// Has `search` look at `text` as it is, and after each of two rounds: JSON may be in an attribute, or an address in
/// another's query.
pub(super) fn in_each_round(text: &str, mut search: impl FnMut(&[u8], Origin<'_>)) {
    // Bytes that are no UTF-8 may end a match inside a character.
    let whole = |range: Range<usize>| {
        let start = (0..=range.start).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
        start..(range.end..text.len()).find(|at| text.is_char_boundary(*at)).unwrap_or(text.len())
    };
    search(text.as_bytes(), &whole);
    let Some(once) = Unescaped::of(text.as_bytes()) else { return };
    search(&once.bytes, &|range| whole(once.origin(range)));
    let Some(twice) = Unescaped::of(&once.bytes) else { return };
    search(&twice.bytes, &|range| whole(once.origin(twice.origin(range))));
}

/// A text with one round of escapes undone.
struct Unescaped {
    /// Percent escapes can stand for any bytes.
    bytes: Vec<u8>,
    /// Where each escape stands now, and where it stood before.
    escapes: Vec<(Range<usize>, Range<usize>)>,
}

impl Unescaped {
    /// `None` if `text` has no escape.
    fn of(text: &[u8]) -> Option<Self> {
        let (mut bytes, mut escapes, mut done) = (Vec::new(), Vec::new(), 0);
        for (at, _) in text.iter().enumerate().filter(|(_, byte)| matches!(byte, b'%' | b'\\' | b'&')) {
            let Some((unit, length)) = escape_at(&text[at..]).filter(|_| at >= done) else { continue };
            bytes.extend_from_slice(&text[done..at]);
            let start = bytes.len();
            match unit {
                Unit::Byte(byte) => bytes.push(byte),
                Unit::Char(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
            done = at + length;
            escapes.push((start..bytes.len(), at..done));
        }
        escapes.first()?;
        bytes.extend_from_slice(&text[done..]);
        Some(Self { bytes, escapes })
    }

    fn origin(&self, range: Range<usize>) -> Range<usize> {
        let of = |at: usize| match self.escapes[..self.escapes.partition_point(|(now, _)| now.start <= at)].last() {
            Some((now, before)) if at < now.end => before.start,
            Some((now, before)) => before.end + at - now.end,
            None => at,
        };
        of(range.start)..of(range.end)
    }
}

enum Unit {
    Byte(u8),
    Char(char),
}

/// What the escape at the start of `text` stands for, and its length.
fn escape_at(text: &[u8]) -> Option<(Unit, usize)> {
    let hex = |from: usize, to: usize| number(text.get(from..to)?, 16);
    let (code, length) = match text {
        [b'%' | b'\\', b'u', ..] => match (hex(2, 6)?, hex(8, 12)) {
            (high @ 0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((high - 0xd800) << 10) + low - 0xdc00, 12)
            }
            (unit, _) => (unit, 6),
        },
        [b'%', ..] => return Some((Unit::Byte(hex(1, 3)? as u8), 3)),
        [b'\\', b'x', ..] => (hex(2, 4)?, 4),
        [b'\\', b'n', ..] => (10, 2),
        [b'\\', b'r', ..] => (13, 2),
        [b'\\', b't', ..] => (9, 2),
        [b'\\', mark, ..] if mark.is_ascii_punctuation() => (u32::from(*mark), 2),
        [b'&', rest @ ..] => {
            let name = &rest[..rest.iter().take(10).position(|byte| *byte == b';')?];
            let code = match name {
                [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
                [b'#', digits @ ..] => number(digits, 10)?,
                b"amp" => '&'.into(),
                b"lt" => '<'.into(),
                b"gt" => '>'.into(),
                b"quot" => '"'.into(),
                b"apos" => '\''.into(),
                b"nbsp" => 0xa0,
                _ => return None,
            };
            (code, name.len() + 2)
        }
        _ => return None,
    };
    Some((Unit::Char(char::from_u32(code)?), length))
}

/// Of at most eight digits, so that it fits.
fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let value =
        digits.iter().try_fold(0, |value: u32, digit| Some(value * radix + char::from(*digit).to_digit(radix)?));
    value.filter(|_| !digits.is_empty())
}
