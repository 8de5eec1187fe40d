//! Reads the elements out of HTML, JSX and single-file components. It is a scanner, and skips what it cannot follow.

use crate::impact::kind::Kind;
use crate::path::stem_and_suffix;

const VOID: [&str; 10] = ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta"];
const CONTROLS: [&str; 6] = ["a", "button", "form", "input", "select", "textarea"];

/// An opening tag.
#[derive(Debug, Clone)]
pub(crate) struct Tag<'a> {
    pub name: &'a str,
    pub attributes: &'a str,
    /// The index of the tag that it is in.
    pub parent: Option<usize>,
    offset: usize,
}

/// The elements of a source file.
#[derive(Debug, Default)]
pub struct Markup<'a> {
    source: &'a str,
    pub(crate) tags: Vec<Tag<'a>>,
}

#[derive(Clone, Copy)]
enum Frame {
    Element(usize),
    Braces,
}

impl<'a> Markup<'a> {
    /// Scans `source`, the text of `file`.
    pub fn of(file: &str, source: &'a str) -> Self {
        let suffix = stem_and_suffix(file).1;
        let is_code = matches!(suffix, "tsx" | "jsx" | "ts" | "js" | "mjs" | "cjs" | "mts");
        let mut markup = Self { source, ..Self::default() };
        if !is_code && Kind::of(&format!("view.{suffix}")) != Kind::View {
            return markup;
        }
        let front_matter = source.strip_prefix("---").and_then(|rest| rest.find("\n---")).map(|end| end + 7);
        let (mut at, mut open) = (front_matter.unwrap_or(0), Vec::new());
        while let Some(next) = source[at..].chars().next() {
            let (before, rest) = source.split_at(at);
            let in_code = open.last().map_or(is_code, |frame| matches!(frame, Frame::Braces));
            let through = |end: &str| rest[2..].find(end).map_or(rest.len(), |found| found + 2 + end.len());
            at += match next {
                '{' => {
                    open.push(Frame::Braces);
                    1
                }
                '}' => {
                    open.pop_if(|frame| matches!(frame, Frame::Braces));
                    1
                }
                '<' if rest.starts_with("<!--") => through("-->"),
                '<' if rest.starts_with("<!") || rest.starts_with("<%") || rest.starts_with("<?") => through(">"),
                '<' if in_code && !may_start_element(before) => 1,
                '<' => markup.tag(at, &mut open, in_code).unwrap_or(1),
                '/' if in_code && rest.starts_with("//") => through("\n"),
                '/' if in_code && rest.starts_with("/*") => through("*/"),
                '"' | '\'' if in_code => rest[1..]
                    .find([next, '\n'])
                    .filter(|end| rest[1 + end..].starts_with(next))
                    .map_or(1, |end| end + 2),
                _ if in_code => next.len_utf8(),
                _ => rest.find(['<', '{', '}']).unwrap_or(rest.len()),
            };
        }
        markup
    }

    /// Takes in the tag at `offset`, and gives its length.
    fn tag(&mut self, offset: usize, open: &mut Vec<Frame>, in_code: bool) -> Option<usize> {
        let rest = &self.source[offset..];
        let start = if rest.starts_with("</") { 2 } else { 1 };
        let name_end = start + rest[start..].find(|c: char| !c.is_ascii_alphanumeric() && !".:-_".contains(c))?;
        let name = &rest[start..name_end];
        if !rest[start..].starts_with(|c: char| c.is_ascii_alphabetic() || c == '>') {
            return None;
        }
        let end = name_end + tag_end(&rest[name_end..])?;
        if start == 2 {
            let is_it = |frame: &Frame| matches!(frame, Frame::Element(tag) if self.tags[*tag].name == name);
            open.truncate(open.iter().rposition(is_it).unwrap_or(open.len()));
            return Some(end + 1);
        }
        let attributes = &rest[name_end..end];
        let is_empty = attributes.ends_with('/') || VOID.contains(&name);
        let closing = || rest[end..].find(&format!("</{name}")).map(|found| end + found);
        // `<T>(x: T) => x` is no element.
        if in_code && !is_empty && closing().is_none() {
            return None;
        }
        let parent =
            open.iter().rev().find_map(|frame| if let Frame::Element(tag) = frame { Some(*tag) } else { None });
        self.tags.push(Tag { name, attributes, parent, offset });
        if !is_empty && matches!(name, "script" | "style") {
            return closing();
        }
        open.extend((!is_empty).then_some(Frame::Element(self.tags.len() - 1)));
        Some(end + 1)
    }

    /// The line and the name of each control that has no test id.
    pub fn without_test_id(&self) -> Vec<(usize, &'a str)> {
        let lacks = |tag: &&Tag<'_>| CONTROLS.contains(&tag.name) && !tag.attributes.contains("data-testid");
        let line = |tag: &Tag<'_>| self.source[..tag.offset].matches('\n').count() + 1;
        self.tags.iter().filter(lacks).map(|tag| (line(tag), tag.name)).collect()
    }
}

/// After a value, `<` compares or opens a type's arguments.
fn may_start_element(before: &str) -> bool {
    let before = before.trim_end();
    before.ends_with("return") || !before.ends_with(|c: char| c.is_alphanumeric() || "_)]".contains(c))
}

/// The place of the `>` that ends a tag, past those in quotes and braces.
fn tag_end(text: &str) -> Option<usize> {
    let (mut depth, mut quote) = (0_usize, None);
    for (at, c) in text.char_indices() {
        match (c, quote) {
            (_, Some(open)) => quote = Some(open).filter(|open| *open != c),
            ('"' | '\'', None) if depth == 0 => quote = Some(c),
            ('{', None) => depth += 1,
            ('}', None) => depth = depth.saturating_sub(1),
            ('>', None) if depth == 0 => return Some(at),
            ('<', None) if depth == 0 => return None,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_controls_without_a_test_id_are_listed() {
        let jsx = "// <a>\nconst same = <T,>(x: T) => x, s = '<form>';\nx = <p><a data-testid='a'>A</a>\n<button>B</button></p>";
        assert_eq!(Markup::of("A.tsx", jsx).without_test_id(), [(4, "button")]);
        let svelte = "<script>let a = '<a>'</script><!-- <form> -->{#if a}<input>{/if}";
        assert_eq!(Markup::of("A.svelte", svelte).without_test_id(), [(1, "input")]);
    }
}
