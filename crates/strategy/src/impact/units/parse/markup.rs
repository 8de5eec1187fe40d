//! HTML, the templates that make it, and the components of Vue, Svelte and Astro.
//!
//! An HTML parser would not do: templates open elements in one branch and close them in another.

use std::collections::VecDeque;
use std::ops::Range;

use super::tags::{self, Role, Tag};
use super::{Fault, Syntax, plain, script, source_type, style};
use crate::impact::units::pieces::{Effect, Kind, Tree, Word};
use crate::pattern;

/// Stands for each byte of a tag while the markup around it is read.
const MASK: char = '\u{1}';

pub(super) fn read(tree: &mut Tree, file: &str, text: &str) -> Result<(), Fault> {
    let syntax = Syntax::of(file);
    let front = pattern!(r"(?s)^\s*---\r?\n(.*?\n)?---").captures(text).filter(|_| syntax == Syntax::Astro);
    let start = front.as_ref().map_or(0, |front| front[0].len());
    let tags = tags::find(file, text, start);
    let mut masked = text.to_owned();
    for tag in &tags {
        masked.replace_range(tag.span.clone(), &MASK.to_string().repeat(tag.span.len()));
    }
    tree.current().opening = (syntax == Syntax::Html).then_some(0);
    let mut reader = Reader { tree, syntax, text, masked: &masked, tags: tags.into(), branches: Vec::new() };
    if let Some(code) = front.and_then(|front| front.get(1)) {
        reader.script(code.range(), "ts")?;
    }
    reader.nodes(start)
}

/// What ends a branch.
enum End {
    Tag,
    /// The end tag of this name, once so many of the same name within it have ended.
    Element(String, usize),
}

struct Attribute<'t> {
    name: &'t str,
    span: Range<usize>,
    value: Range<usize>,
}

struct Reader<'t> {
    tree: &'t mut Tree,
    syntax: Syntax,
    text: &'t str,
    masked: &'t str,
    /// Those not yet read.
    tags: VecDeque<Tag>,
    branches: Vec<End>,
}

impl<'t> Reader<'t> {
    fn nodes(&mut self, mut at: usize) -> Result<(), Fault> {
        let node = pattern!(r#"(?s)<!--.*?-->|</([\w:.-]+)\s*>|<([!A-Za-z][\w:.-]*)((?:"[^"]*"|'[^']*'|[^'">])*)>"#);
        while let Some(found) = node.captures_at(self.masked, at) {
            let whole = found.get(0).map_or(at..at, |whole| whole.range());
            self.content(at..whole.start, true);
            at = whole.end;
            if let Some(name) = found.get(1) {
                self.tree.token(("/", name.as_str()), whole.start, false);
                self.end_element(name.as_str(), at);
            } else if let (Some(name), Some(rest)) = (found.get(2), found.get(3)) {
                at = self.element(name.as_str(), whole, rest.range())?;
            }
            self.tags_before(at);
        }
        self.content(at..self.text.len(), true);
        Ok(())
    }

    /// Static text with the tags within it.
    fn content(&mut self, range: Range<usize>, is_shown: bool) {
        for part in pattern!(r"[^\x01]+").find_iter(&self.masked[range.clone()]) {
            self.tags_before(range.start + part.start());
            let (raw, trimmed) = (part.as_str(), part.as_str().trim_start());
            let at = range.start + part.end() - trimmed.len();
            let text = self.tree.literal(raw, at);
            if !text.is_empty() {
                // The space between a text and a value shows. That between a text and an element seldom does.
                let is_value = |tag: &Tag| tag.role == Role::Plain && tag.span.start == range.start + part.end();
                let touches_next = raw.trim_end() == raw && self.tags.front().is_some_and(is_value);
                let touches_last = trimmed == raw && part.start() > 0;
                self.tree.token((&text, touches_last, touches_next), at, false);
                if is_shown {
                    self.tree.current().shown.push(Word { text, at });
                }
            }
        }
        self.tags_before(range.end);
    }

    fn tags_before(&mut self, end: usize) {
        while let Some(tag) = self.next_tag(end) {
            let is_open = self.branches.iter().any(|end| matches!(end, End::Tag));
            if matches!(tag.role, Role::Divides | Role::Closes) && is_open {
                while !matches!(self.end_branch(tag.span.start), Some(End::Tag) | None) {}
            }
            self.code(&tag);
            if matches!(tag.role, Role::Opens | Role::Divides) {
                let rest = &self.text[tag.span.end..];
                let first = self.text.len() - rest.trim_start().len();
                self.begin_branch(first, End::Tag);
                let takes_statements = !self.text[tag.span].contains("switch");
                self.tree.current().opening = (self.syntax == Syntax::Html && takes_statements).then_some(first);
            }
        }
    }

    fn next_tag(&mut self, end: usize) -> Option<Tag> {
        self.tags.front().filter(|tag| tag.span.start < end)?;
        self.tags.pop_front()
    }

    fn code(&mut self, tag: &Tag) {
        if tag.role != Role::Comment {
            self.code_around(tag.span.clone(), tag.expression.clone().unwrap_or(tag.span.end..tag.span.end));
        }
    }

    fn code_around(&mut self, whole: Range<usize>, expression: Range<usize>) {
        plain::code(self.tree, &self.text[whole.start..expression.start], whole.start);
        let is_read =
            !expression.is_empty() && script::expression(self.tree, &self.text[expression.clone()], expression.start);
        let rest = if is_read { expression.end } else { expression.start };
        plain::code(self.tree, &self.text[rest..whole.end], rest);
    }

    fn begin_branch(&mut self, at: usize, end: End) {
        self.tree.open(Kind::Branch, at..self.text.len(), Effect::Any);
        self.branches.push(end);
    }

    fn end_branch(&mut self, at: usize) -> Option<End> {
        let end = self.branches.pop()?;
        let span = &mut self.tree.current().span;
        span.end = self.text[..at].trim_end().len().max(span.start);
        self.tree.close();
        Some(end)
    }

    fn end_element(&mut self, name: &str, at: usize) {
        for end in &mut self.branches {
            if let End::Element(open, depth) = end
                && open == name
            {
                *depth = depth.saturating_sub(1);
            }
        }
        while matches!(self.branches.last(), Some(End::Element(_, 0))) {
            self.end_branch(at);
        }
    }

    fn attributes(&self, range: Range<usize>) -> Vec<Attribute<'t>> {
        let attribute = pattern!(r#"([^\s=/"']+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+?)/?(?:\s|$)))?"#);
        let moved = |part: regex::Match| range.start + part.start()..range.start + part.end();
        let read = |found: regex::Captures<'t>| {
            let (name, value) = (found.get(1)?, found.get(2).or(found.get(3)).or(found.get(4)));
            let span = moved(name);
            Some(Attribute { name: name.as_str(), value: value.map_or(span.end..span.end, moved), span })
        };
        attribute.captures_iter(&self.masked[range.clone()]).filter_map(read).collect()
    }

    /// Reads a start tag, and returns where the next node may begin.
    fn element(&mut self, name: &str, whole: Range<usize>, rest: Range<usize>) -> Result<usize, Fault> {
        let attributes = self.attributes(rest.clone());
        for end in &mut self.branches {
            if let End::Element(open, depth) = end {
                *depth += usize::from(open == name);
            }
        }
        let condition =
            pattern!(r"^(v-(if|else-if|else|for|slot.*)|#.+|\*ng\w+|x-(if|for)|th:(if|unless|each)|:if|:for)$");
        let is_vue = self.syntax == Syntax::Vue;
        let (conditions, others): (Vec<_>, Vec<_>) =
            attributes.iter().partition(|one| condition.is_match(one.name) && (is_vue || !one.name.starts_with('#')));
        conditions.iter().for_each(|attribute| self.attribute(attribute));
        if !conditions.is_empty() {
            self.begin_branch(whole.start, End::Element(name.to_owned(), 1));
        }
        let is_component = match self.syntax.is_component() {
            true => pattern!(r"^[A-Z]|[.-]").is_match(name),
            false => pattern!(r"^(x-|c:|template$|noscript$)").is_match(name),
        };
        self.tree.token(name, whole.start, is_component);
        if self.syntax.is_component()
            && !matches!(name, "template" | "style")
            && (name != "script" || self.syntax == Syntax::Svelte)
        {
            self.tree.current().starts.push(whole.start);
        }
        if is_component && self.syntax.is_component() {
            self.tree.read(name.split('.').next().unwrap_or(name), whole.start);
        } else if !name.starts_with('!') {
            self.note_element(name, whole.start, &others);
        }
        others.iter().for_each(|attribute| self.attribute(attribute));
        self.tags_before(whole.end);

        let is_void = pattern!(r"^(area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$").is_match(name);
        if is_void || self.masked[rest].ends_with('/') {
            self.end_element(name, whole.end);
        } else if is_component {
            // A component decides whether to render what it is given.
            self.begin_branch(whole.end, End::Element(name.to_owned(), 1));
        } else if matches!(name, "script" | "style") {
            let length = self.masked[whole.end..].find(&format!("</{name}"));
            let body = whole.end..length.map_or(self.text.len(), |length| whole.end + length);
            self.embedded(name, &attributes, body.clone())?;
            return Ok(body.end);
        }
        Ok(whole.end)
    }

    fn note_element(&mut self, name: &str, at: usize, attributes: &[&Attribute]) {
        let mut selector = String::new();
        for Attribute { name, value, .. } in attributes {
            let value = &self.masked[value.clone()];
            if pattern!(r"^[\w -]+$").is_match(value) {
                match *name {
                    "class" => value.split_whitespace().for_each(|one| selector += &format!("[class~=\"{one}\"]")),
                    "id" | "name" | "role" | "rel" | "placeholder" | "alt" | "aria-label" | "data-testid" => {
                        selector += &format!("[{name}=\"{value}\"]");
                    }
                    _ => {}
                }
            }
        }
        if !selector.is_empty() && pattern!(r"^[a-z][a-z\d]*$").is_match(name) && !matches!(name, "slot" | "component")
        {
            self.tree.current().elements.push(Word { text: format!("{name}{selector}"), at });
        }
    }

    fn attribute(&mut self, Attribute { name, span, value }: &Attribute) {
        let code = &self.text[value.clone()];
        let is_directive = pattern!(r"^([:@#*(\[]|v-|x-|hx-|th:|on[a-z]+$)").is_match(name);
        self.content_as_name(span.clone(), is_directive);
        let is_masked = self.masked[value.clone()].contains(MASK);
        if self.syntax == Syntax::Vue && is_directive && !is_masked {
            let is_reference =
                pattern!(r"^\s*([\w$.]+\s*$|(async\s*)?(\([^)]*\)|[\w$]+)\s*=>|function\b)").is_match(code);
            if pattern!(r"^(@|v-on:)").is_match(name) && !is_reference && !code.is_empty() {
                return self.handler(value.clone());
            }
            let variables = pattern!(r"(?s)^.*?\s(in|of)\s").find(code).filter(|_| *name == "v-for");
            self.code_around(value.clone(), value.start + variables.map_or(0, |found| found.end())..value.end);
        } else if self.syntax == Syntax::Html && name.starts_with("on") && is_directive {
            self.tree.scripts.push(value.clone());
            self.handler(value.clone());
        } else if is_directive && !is_masked {
            plain::code(self.tree, code, value.start);
        } else if *name == "class" && !is_masked {
            self.tree.class_list(code, value.start);
        } else {
            self.content(value.clone(), false);
        }
    }

    fn content_as_name(&mut self, span: Range<usize>, is_logic: bool) {
        self.tags_before(span.start);
        self.tree.token(self.masked[span.clone()].replace(MASK, ""), span.start, is_logic);
        self.tags_before(span.end);
    }

    /// Statements in an attribute, which run on an event.
    fn handler(&mut self, range: Range<usize>) {
        self.tree.open(Kind::Function, range.clone(), Effect::Any);
        self.statements(Kind::Block, range, "ts").ok();
        self.tree.close();
    }

    fn script(&mut self, range: Range<usize>, language: &str) -> Result<(), Fault> {
        self.statements(Kind::Script, range, language)
    }

    /// A tag within a script is read as a name if it puts out a value, and else as space.
    fn statements(&mut self, kind: Kind, range: Range<usize>, language: &str) -> Result<(), Fault> {
        let (mut code, mut has_tags) = (self.text[range.clone()].to_owned(), false);
        while let Some(tag) = self.next_tag(range.end) {
            let is_value =
                pattern!(r"^(\{\{|<%[=-]|<\?=|\{!!|@|\{% *(url|static|trans))").is_match(&self.text[tag.span.clone()]);
            let filling = if is_value && tag.role == Role::Plain { "_" } else { " " }.repeat(tag.span.len());
            code.replace_range(tag.span.start - range.start..tag.span.end - range.start, &filling);
            self.code(&tag);
            has_tags = true;
        }
        self.tree.open(kind, range.clone(), Effect::Any);
        let read = script::program(self.tree, &code, range.start, source_type(&format!(".{language}")));
        self.tree.close();
        if read.is_err() {
            plain::code(self.tree, &code, range.start);
        }
        if has_tags { Ok(()) } else { read }
    }

    fn embedded(&mut self, name: &str, attributes: &[Attribute], body: Range<usize>) -> Result<(), Fault> {
        let value = |name| attributes.iter().find(|one| one.name == name).map(|one| &self.text[one.value.clone()]);
        let (language, has_tags) = (value("lang"), self.masked[body.clone()].contains(MASK));
        if name == "script" && value("type").is_none_or(|kind| kind == "module" || kind.ends_with("javascript")) {
            if !matches!(self.syntax, Syntax::Vue | Syntax::Svelte) {
                self.tree.scripts.push(body.clone());
            }
            return self.script(body, language.unwrap_or(if self.syntax == Syntax::Astro { "ts" } else { "js" }));
        }
        if name == "style" && !has_tags && !matches!(language, Some("sass" | "stylus" | "styl")) {
            let is_local = value("scoped").or(value("module")).is_some()
                || matches!(self.syntax, Syntax::Svelte | Syntax::Astro) && value("is:global").is_none();
            return style::read(self.tree, &self.text[body.clone()], body.start, language.unwrap_or("css"), is_local);
        }
        while self.next_tag(body.end).is_some() {}
        plain::code(self.tree, &self.text[body.clone()], body.start);
        Ok(())
    }
}
