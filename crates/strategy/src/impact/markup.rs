//! Reads the elements and the fixed text out of HTML, JSX and single-file components.
//!
//! It is a scanner and no parser: what it cannot follow yields fewer marks, and so less proof, never more.

use uiproof_core::text::normalize;

use crate::impact::kind::Kind;
use crate::path::stem_and_suffix;
use crate::pattern;

const VOID: [&str; 10] = ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta"];
/// Their text does not show on the page.
const UNSHOWN: [&str; 7] = ["title", "option", "textarea", "noscript", "desc", "script", "style"];
const CONTROLS: [&str; 6] = ["a", "button", "form", "input", "select", "textarea"];
const MAX_TEXT_CHARS: usize = 80;

/// Something on a screen that points back to a source file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Mark {
    /// A fixed text.
    Text(String),
    /// A `data-testid`.
    TestId(String),
    /// A class that a style sheet has a rule for.
    Class(String),
    /// An element that a development build attributes to this file.
    Origin(String),
    /// An element that a development build attributes to the React server component of this name.
    Component(String),
}

impl Mark {
    /// The name of its kind.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Text(_) => "text",
            Self::TestId(_) => "testId",
            Self::Class(_) => "class",
            Self::Origin(_) => "origin",
            Self::Component(_) => "component",
        }
    }

    /// The text, id, class, file or name.
    pub fn value(&self) -> &str {
        let (Self::Text(value)
        | Self::TestId(value)
        | Self::Class(value)
        | Self::Origin(value)
        | Self::Component(value)) = self;
        value
    }
}

/// An opening tag.
#[derive(Debug, Clone)]
pub(crate) struct Tag<'a> {
    pub name: &'a str,
    pub attributes: &'a str,
    /// The index of the tag that it is in.
    pub parent: Option<usize>,
    offset: usize,
}

/// What a source file puts on a screen.
#[derive(Debug, Default)]
pub struct Markup<'a> {
    source: &'a str,
    pub(crate) tags: Vec<Tag<'a>>,
    texts: Vec<&'a str>,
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
                _ => {
                    let text = &rest[..rest.find(['<', '{', '}']).unwrap_or(rest.len())];
                    if matches!(open.last(), Some(Frame::Element(tag)) if !UNSHOWN.contains(&markup.tags[*tag].name)) {
                        markup.texts.push(text);
                    }
                    text.len()
                }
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

    /// Whether the file has elements at all.
    pub(crate) fn has_elements(&self) -> bool {
        !self.tags.is_empty()
    }

    /// Its test ids and its fixed texts, each once.
    pub fn marks(&self) -> Vec<Mark> {
        let test_id = pattern!(r#"(?:^|\s)data-testid=\{?["']([A-Za-z0-9_.:/ -]+)["']"#);
        let ids =
            self.tags.iter().filter_map(|tag| Some(Mark::TestId(test_id.captures(tag.attributes)?[1].to_owned())));
        let texts = self.texts.iter().filter_map(|text| {
            let entities = [("&nbsp;", " "), ("&apos;", "'"), ("&#39;", "'"), ("&quot;", "\""), ("&amp;", "&")];
            let text = entities.iter().fold((*text).to_owned(), |text, (entity, plain)| text.replace(entity, plain));
            let longest = pattern!("&#?[A-Za-z0-9]+;").split(&text).max_by_key(|piece| piece.len())?;
            let text: String = normalize(longest).chars().filter(|c| !"{}".contains(*c)).take(MAX_TEXT_CHARS).collect();
            (text.chars().filter(|c| c.is_alphabetic()).count() >= 3).then(|| Mark::Text(text.trim_end().to_owned()))
        });
        let mut seen = std::collections::BTreeSet::new();
        ids.chain(texts).filter(|mark| seen.insert(mark.clone())).collect()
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
    use proptest::prelude::*;

    fn marks(file: &str, source: &str) -> Vec<String> {
        Markup::of(file, source).marks().iter().map(|mark| mark.value().to_owned()).collect()
    }

    #[test]
    fn code_is_not_text() {
        let source = r#"// <b>Comment</b>
            const same = <T,>(x: T) => x, [n] = useState<number>(0), s = "<i>String</i>";
            export default () => n < max ? <p data-testid="sum" onClick={() => n > 1}>
                It&apos;s due {n > 1 ? <b>Many things</b> : other} today <br /></p> : null;"#;
        assert_eq!(marks("A.tsx", source), ["sum", "It's due", "Many things", "today"]);
    }

    #[test]
    fn a_component_file_gives_only_what_shows() {
        let source = "<script>let a = '<b>No</b>'</script><title>Tab</title><!-- <p>Old</p> -->
            {#if a}<h1>Hello {{ name }}</h1>{/if}<style>h1 { color: red }</style>\n<button>Send</button>";
        assert_eq!(marks("A.svelte", source), ["Hello", "Send"]);
        assert_eq!(Markup::of("A.svelte", source).without_test_id(), [(3, "button")]);
    }

    /// A mark too many may prove a file by another's text. One too few lets an added text go unseen.
    #[test]
    fn a_text_begins_and_ends_where_it_does_on_the_page() {
        for (file, source, wanted) in [
            ("a.py", "<p>One</p>", ""),
            ("a.js", "x = <>One</>", "One"),
            ("a.astro", "---\nlet a = '<b>abc'\n---\n<p>One</p>", "One"),
            ("a.html", "<p><!-- a > <b>Old</b> -->One</p>", "One"),
            ("a.html", "<p><% if a %>One<?php echo b ?>Two<!a b>Three</p>", "One|Two|Three"),
            ("a.html", "<p>'One' and <b>two</b>three</p>", "'One' and|two|three"),
            ("a.html", "<p><textarea />One</p><script>s = '<b>Code</b>'</script>", "One"),
            ("a.html", "<p title='a > bcd'>One</p><p>x <y <title>Tab</title></p>", "One"),
            ("a.tsx", "use<b>(zero); x = <b>One</b>", "One"),
            ("a.tsx", "/* <b>Old</b> */ x = a / b; y = <p a={/'/}>One</p>", "One"),
            ("a.tsx", "s = 'a'; x = <p>It's on</p>", "It's on"),
        ] {
            assert_eq!(marks(file, source).join("|"), wanted, "{source}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_mark_holds_a_variable(source in r#"(---|<a>|</a>|<script>|<!|abc|[<>/{}｛"'\n é*$-]){0,30}"#) {
            for file in ["a.tsx", "a.astro"] {
                let has_brace = marks(file, &source).iter().any(|mark| mark.contains('{'));
                prop_assert!(!has_brace);
            }
        }
    }
}
