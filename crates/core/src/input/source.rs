//! The text of an input file, and places in it.

use crate::pattern;
use crate::prelude::*;

/// The size above which an input file is refused.
pub const MAX_INPUT_BYTES: usize = 8 * 1024 * 1024;

/// A line longer than this is shown without its text: cutting it could leave part of a secret.
const MAX_EXCERPT_BYTES: usize = 400;

/// An input file as text with `\n` line ends, under the name that messages use for it.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<u32>,
}

impl Source {
    /// Wraps text that is already decoded.
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let after_breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).collect();
        Arc::new(Self { name: name.into(), text, line_starts })
    }

    /// Decodes UTF-8 or UTF-16, with or without a byte-order mark.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(Diagnostic::error(format!("{name} is larger than the limit of 8 MiB")));
        }
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let (pairs, rest) = bytes.as_chunks::<2>();
            let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
            match text {
                Ok(text) if rest.is_empty() && !text.contains('\0') => Ok(Self::new(name, &text)),
                _ => Err(Diagnostic::error(format!("{name} is neither UTF-8 nor UTF-16")).help("save it as UTF-8")),
            }
        };
        match bytes {
            [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(u16::from_le_bytes),
            [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(u16::from_be_bytes),
            _ => std::str::from_utf8(bytes).map(|text| Self::new(name, text)).map_err(|error| {
                let valid = Self::new(name, &String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
                Diagnostic::error("this file is not UTF-8")
                    .at(&valid.span(valid.text.len(), 0))
                    .help("save it as UTF-8; it may be in a Windows code page now")
            }),
        }
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The decoded text.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn span(self: &Arc<Self>, start: usize, len: usize) -> Span {
        let mut start = start.min(self.text.len());
        while !self.text.is_char_boundary(start) {
            start -= 1;
        }
        Span { source: Arc::clone(self), start: start as u32, len: len as u32 }
    }

    /// The place at a line and a character column, both counted from 1.
    pub(crate) fn span_at(self: &Arc<Self>, line: usize, column: usize) -> Span {
        let start = self.line_starts.get(line.saturating_sub(1)).map_or(self.text.len(), |&at| at as usize);
        let line = self.text[start..].lines().next().unwrap_or_default();
        let offset = line.char_indices().nth(column.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
        self.span(start + offset, 1)
    }

    /// Where `part` stands, if it is a slice of this very text.
    pub(crate) fn span_of(self: &Arc<Self>, part: &str) -> Option<Span> {
        let start = (part.as_ptr() as usize).checked_sub(self.text.as_ptr() as usize)?;
        (start + part.len() <= self.text.len()).then(|| self.span(start, part.len()))
    }
}

/// A stretch of an input file.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("{}", self.location())]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    len: u32,
}

impl Span {
    /// The file, line and column, with the line as written.
    pub fn location(&self) -> Location {
        let Source { name, text, line_starts } = &*self.source;
        let line = line_starts.partition_point(|&at| at <= self.start);
        let (line_start, start) = (line_starts[line - 1] as usize, self.start as usize);
        let written = text[line_start..].lines().next().unwrap_or_default();
        let marked = text[start..].char_indices().take_while(|&(at, c)| at < self.len as usize && c != '\n');
        Location {
            file: name.clone(),
            line,
            column: text[line_start..start].chars().count() as u32 + 1,
            width: marked.count().max(1) as u32,
            excerpt: if written.len() > MAX_EXCERPT_BYTES { String::new() } else { without_credentials(written) },
        }
    }

    /// Its line, from 0.
    pub(super) fn line_index(&self) -> usize {
        self.source.line_starts.partition_point(|&at| at <= self.start) - 1
    }

    /// The text that follows this stretch.
    pub(crate) fn following(&self) -> &str {
        self.source.text.get((self.start + self.len) as usize..).unwrap_or_default()
    }
}

/// A file that does not parse has told us no secrets yet, so its credentials are masked by their keys.
fn without_credentials(line: &str) -> String {
    let credential = pattern!(r#"(?i)((?:password|passwd|secret|token|api_?key)["']?\s*:\s+["']?)[^\s"'$\{].*"#);
    credential.replace(line, "${1}[secret]").into_owned()
}

/// A place in a user's file, as messages and results show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_more::Display)]
#[display("{file}:{line}:{column}")]
#[non_exhaustive]
pub struct Location {
    /// The file, relative to the project where possible.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: u32,
    /// How many characters are meant.
    pub width: u32,
    /// The line as written, with variables unexpanded. Empty if the line is very long.
    pub excerpt: String,
}

impl Location {
    /// An arrow to the file, then the line with the place underlined.
    pub fn snippet(&self) -> String {
        let gutter = " ".repeat(self.line.to_string().len() + 1);
        let mut text = format!("{gutter}--> {self}\n");
        if !self.excerpt.trim().is_empty() {
            let shown: String = self.excerpt.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
            let length = shown.chars().count();
            let indent = (self.column as usize).saturating_sub(1).min(length);
            let marks = "^".repeat((self.width as usize).min(length - indent).max(1));
            text += &format!("{gutter} |\n {} | {shown}\n{gutter} | {}{marks}\n", self.line, " ".repeat(indent));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let units = || "a: é\r\n".encode_utf16();
        let marked = || std::iter::once(0xfeff).chain(units());
        let saved: [Vec<u8>; 4] = [
            "\u{feff}a: é\r\n".into(),
            units().flat_map(u16::to_le_bytes).collect(),
            marked().flat_map(u16::to_le_bytes).collect(),
            marked().flat_map(u16::to_be_bytes).collect(),
        ];
        for bytes in saved {
            assert_eq!(Source::decode("f", &bytes).unwrap().text(), "a: é\n");
        }
    }

    #[test]
    fn a_code_page_is_refused_at_its_first_odd_byte() {
        let problem = Source::decode("f", b"a: 1\nb: caf\xe9\n").unwrap_err();
        assert_eq!(problem.location.unwrap().to_string(), "f:2:7");
    }

    #[test]
    fn a_password_line_is_never_quoted() {
        let source = Source::new("f", "  password: \"hunter2\n  password: ${PASS}");
        assert_eq!(source.span(0, 1).location().excerpt, "  password: \"[secret]");
        assert_eq!(source.span_at(2, 1).location().excerpt, "  password: ${PASS}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_span_can_be_shown(text in "(?s).{0,60}", start in 0..200usize, len in 0..200usize) {
            let location = Source::new("f", &text).span(start, len).location();
            prop_assert!(location.snippet().contains("--> f:"));
        }
    }
}
