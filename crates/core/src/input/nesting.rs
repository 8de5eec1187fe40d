//! Refuses YAML that would exhaust the parser, before any limit on the document can apply.
//!
//! The parser holds the whole file as events before it gives the first, and takes quadratic time on open brackets.

use super::document::{MAX_DEPTH, too_deep};
use crate::prelude::*;

/// Generous, because what only looks like nesting in a text or a script is counted too.
const LIMIT: usize = MAX_DEPTH * 4;
/// Each stands for two events at most, of about 100 bytes each. A flow of 8 MiB has 1.5 million at most.
const MAX_INDICATORS: usize = 2_000_000;

/// Where the scanner is, inside brackets.
#[derive(Clone, Copy)]
enum Within {
    Gap,
    Word,
    /// After a space in a plain text, where a `#` starts a comment but a quote starts nothing.
    Words,
    /// An anchor, an alias or a tag.
    Property,
    VerbatimTag,
    Double,
    Escape,
    Single,
    Comment,
}

const STATES: [Within; 9] = {
    use Within::*;
    [Gap, Word, Words, Property, VerbatimTag, Double, Escape, Single, Comment]
};

pub(super) fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

impl Within {
    /// The state after `c`, and the change in depth.
    fn after(self, c: char, next: char) -> (Self, isize) {
        let is_blank = |c| is_break(c) || matches!(c, ' ' | '\t');
        let state = match (self, c) {
            (Self::Double, '"') | (Self::Single, '\'') | (Self::VerbatimTag, '>') => Self::Gap,
            (Self::Double, '\\') => Self::Escape,
            (Self::Escape, _) => Self::Double,
            (Self::Comment, c) if is_break(c) => Self::Gap,
            (Self::Double | Self::Single | Self::VerbatimTag | Self::Comment, _) => self,
            (_, '[' | '{') => return (Self::Gap, 1),
            (_, ']' | '}') => return (Self::Gap, -1),
            (Self::Word | Self::Words, c) if is_blank(c) => Self::Words,
            (_, c) if c == ',' || is_blank(c) || c == ':' && is_blank(next) => Self::Gap,
            (Self::Gap | Self::Words, '#') => Self::Comment,
            (Self::Gap | Self::Property, ':' | '?') => Self::Gap,
            (Self::Gap, '-') if is_blank(next) => Self::Gap,
            (Self::Gap, '"') => Self::Double,
            (Self::Gap, '\'') => Self::Single,
            (Self::Gap, '!') if next == '<' => Self::VerbatimTag,
            (Self::Gap, '!' | '&' | '*') | (Self::Property, _) => Self::Property,
            _ => Self::Word,
        };
        (state, 0)
    }
}

pub(super) fn refuse_excess(source: &Arc<Source>) -> Result<(), Diagnostic> {
    let text = source.text();
    // Whether a bracket opens a collection or is part of a text cannot be told without parsing, so each is taken for
    // a start. This holds the greatest depth with which some start has led to each state.
    let mut depths = [0_usize; STATES.len()];
    let (mut indicators, mut in_a_row, mut chars) = (0, 0, text.char_indices().peekable());
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().map_or('\n', |(_, next)| *next);
        let opens_block = matches!(c, '-' | '?' | ':') && (next == ' ' || next == '\t' || is_break(next));
        indicators += usize::from(opens_block || matches!(c, ',' | '[' | '{' | '?' | ':'));
        in_a_row = if opens_block || c == ' ' { in_a_row + usize::from(opens_block) } else { 0 };
        if depths != [0; STATES.len()] {
            for (state, depth) in STATES.into_iter().zip(std::mem::take(&mut depths)).filter(|(_, depth)| *depth > 0) {
                let (state, change) = state.after(c, next);
                depths[state as usize] = depths[state as usize].max(depth.saturating_add_signed(change));
            }
        }
        let depth = &mut depths[Within::Gap as usize];
        *depth = (*depth).max(usize::from(matches!(c, '[' | '{')));
        if *depth > LIMIT || in_a_row > LIMIT {
            return Err(too_deep().at(&source.span(at, 1)));
        }
        if indicators > MAX_INDICATORS {
            let problem = Diagnostic::error("this file has more keys and items than the limit of two million");
            return Err(problem.at(&source.span(at, 1)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(piece: &str) -> bool {
        refuse_excess(&Source::new("f", &format!("a: b[\"\nc: {}", piece.repeat(LIMIT + 1)))).is_err()
    }

    #[test]
    fn no_closing_bracket_in_a_text_hides_an_open_one() {
        for piece in
            ["[", "[\"]\",", "['it''s]',", "[\"\\\"]\",", "[ #]\n", "[&a ']',", "{a: '}', b: ", "[!<]> a,", "- "]
        {
            assert!(is_refused(piece), "{piece}");
        }
    }

    #[test]
    fn brackets_and_quotes_in_ordinary_steps_add_up_to_nothing() {
        for piece in [
            "\n- {action: open, url: '{base_url}/a#b'}",
            "\n- {action: click, target: Ada's order}",
            "\n- target: \"a[href='#x']\" # it's [sic]",
            "\n- js: |\n    if (a) { b['c'] = \"}\" }",
            "\n{\"a\":\"[\",\"b\":[1]},",
        ] {
            assert!(!is_refused(piece), "{piece}");
        }
    }
}
