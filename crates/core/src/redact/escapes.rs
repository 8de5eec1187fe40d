//! Undoes the escapes of URLs, HTML, JSON and string literals, in any mix. Libraries differ in what they escape.

/// A text with one round of escapes undone.
pub(super) struct Unescaped {
    /// Percent escapes can stand for any bytes.
    pub bytes: Vec<u8>,
    /// Where each byte, and the end, stood before.
    origins: Vec<usize>,
}

impl Unescaped {
    /// `None` if `text` has no escape.
    pub fn of(text: &[u8]) -> Option<Self> {
        (0..text.len()).find(|at| escape_at(&text[*at..]).is_some())?;
        let (mut bytes, mut origins, mut at) = (Vec::with_capacity(text.len()), Vec::with_capacity(text.len() + 1), 0);
        while at < text.len() {
            let (unit, length) = escape_at(&text[at..]).unwrap_or((Unit::Byte(text[at]), 1));
            match unit {
                Unit::Byte(byte) => bytes.push(byte),
                Unit::Char(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
            origins.resize(bytes.len(), at);
            at += length;
        }
        origins.push(text.len());
        Some(Self { bytes, origins })
    }

    /// One more round, with places still those of the first text.
    pub fn again(&self) -> Option<Self> {
        let next = Self::of(&self.bytes)?;
        Some(Self { origins: next.origins.iter().map(|at| self.origins[*at]).collect(), ..next })
    }

    pub fn origin(&self, at: usize) -> usize {
        self.origins[at]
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
