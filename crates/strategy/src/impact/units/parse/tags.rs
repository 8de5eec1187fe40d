//! Finds the code within markup: the tags of a template language, or the braces of a component.

use std::ops::Range;

use super::{Syntax, extension};
use crate::pattern;

/// What a tag does to the branches of its template.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Comment,
    Plain,
    Opens,
    /// It ends a branch and begins the next, as `else` does.
    Divides,
    Closes,
}

#[derive(Debug, Clone)]
pub(super) struct Tag {
    pub span: Range<usize>,
    pub role: Role,
    /// The part of it that is an expression of JavaScript.
    pub expression: Option<Range<usize>>,
}

/// The tags of `text` from the offset `start` on, in order.
pub(super) fn find(file: &str, text: &str, start: usize) -> Vec<Tag> {
    let syntax = Syntax::of(file);
    if syntax.is_component() {
        return in_component(syntax, text, start);
    }
    let delimited = pattern!(concat!(
        r"(?s)\{%-?\s*comment\b.*?endcomment\s*-?%\}|\{%-?\s*(?:raw|verbatim)\b.*?end(?:raw|verbatim)\s*-?%\}",
        r"|\{#.*?#\}|\{\{!?--.*?--\}\}|\{%.*?%\}|\{\{.*?\}\}\}?|\{!!.*?!!\}|<%.*?%>|<\?(?:php|=).*?(?:\?>|$)",
        r"|\B@\w+(?: ?\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?"
    ));
    let has_directives = matches!(extension(file), "php" | "cshtml" | "razor");
    let tags = delimited.find_iter(text).filter(|tag| has_directives || !tag.as_str().starts_with('@'));
    tags.map(|tag| Tag { span: tag.range(), role: role_in_template(file, tag.as_str()), expression: None }).collect()
}

fn role_in_template(file: &str, tag: &str) -> Role {
    let by_patterns = |opens: &regex::Regex, divides: &regex::Regex, closes: &regex::Regex| {
        let roles = [(divides, Role::Divides), (closes, Role::Closes), (opens, Role::Opens)];
        roles.into_iter().find(|(pattern, _)| pattern.is_match(tag)).map_or(Role::Plain, |(_, role)| role)
    };
    if pattern!(r"^(\{#|\{\{(!|--|-? */\*)|<%(#|--|!--)|\{%-?\s*comment\b)").is_match(tag) {
        Role::Comment
    } else if tag.starts_with("{%") {
        by_patterns(
            pattern!(r"^\{%[-+~]?\s*(if|ifchanged|unless|case|for|block|macro|call)\b"),
            pattern!(r"^\{%[-+~]?\s*(else|elif|elsif|elseif|when|empty)\b"),
            pattern!(r"^\{%[-+~]?\s*end(if|ifchanged|unless|case|for|block|macro|call)\b"),
        )
    } else if tag.starts_with("{{") {
        by_patterns(
            pattern!(r"^\{\{[-~]?\s*([#^]|(if|range|with|define|block)\s)"),
            pattern!(r"^\{\{[-~]?\s*else\b"),
            pattern!(r"^\{\{[-~]?\s*(/|end\s*-?\}\})"),
        )
    } else if tag.starts_with('@') && extension(file) == "php" {
        by_patterns(
            pattern!(r"^@(if|unless|isset|empty|auth|guest|can|cannot|error|for|foreach|forelse|while)\b"),
            pattern!(r"^@(else\w*|empty$)"),
            pattern!(r"^@end(if|unless|isset|empty|auth|guest|can|cannot|error|for|foreach|forelse|while)\b"),
        )
    } else if tag.starts_with('<') {
        by_patterns(
            pattern!(r"(?s)^<%[-_]?\s*(if|unless|case|while|for)\b[^{};]*%>$|(\bdo(\s*\|[^|]*\|)?|[{:])\s*[-_]?[%?]>$"),
            pattern!(r"(?s)^<(%[-_]?|\?php)\s*(\}.*\{\s*[-_]?[%?]>$|(else|elsif|elseif|when)\b)"),
            pattern!(r"^<(%[-_]?|\?php)\s*(\}|end(if|for|foreach|while)?\b)"),
        )
    } else {
        Role::Plain
    }
}

fn in_component(syntax: Syntax, text: &str, mut at: usize) -> Vec<Tag> {
    let next = pattern!(r"(?s)<!--.*?-->|<script\b.*?</script>|<style\b.*?</style>|\{");
    let mut tags = Vec::new();
    while let Some(found) = next.find_at(text, at) {
        let start = found.start();
        at = found.end();
        if syntax == Syntax::Vue {
            if let Some(length) = text[start..].strip_prefix("{{").and_then(|rest| rest.find("}}")) {
                at = start + length + 4;
                tags.push(Tag { span: start..at, role: Role::Plain, expression: Some(start + 2..at - 2) });
            }
        } else if let Some(length) = (found.as_str() == "{").then(|| braced(&text[start..])).flatten() {
            at = start + length;
            tags.push(in_braces(text, start..at));
        }
    }
    tags
}

/// The length of the braces that `text` starts with.
fn braced(text: &str) -> Option<usize> {
    let mut depth = 0;
    let parts =
        pattern!(r#"(?s)"(?:[^"\\\n]|\\.)*"|\B'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`|/\*.*?\*/|\s//[^\n]*|[{}]"#);
    let closes = |part: &regex::Match| {
        depth += i32::from(part.as_str() == "{") - i32::from(part.as_str() == "}");
        depth == 0
    };
    parts.find_iter(text).find(closes).map(|last| last.end())
}

fn in_braces(text: &str, span: Range<usize>) -> Tag {
    let tag = &text[span.clone()];
    let role = match tag.as_bytes()[1] {
        b'#' => Role::Opens,
        b':' => Role::Divides,
        b'/' if tag.starts_with("{/*") => Role::Comment,
        b'/' => Role::Closes,
        _ => Role::Plain,
    };
    let expression = pattern!(concat!(
        r"(?s)^\{(?:#each\s(.*?)\sas\s.*|#await\s(.*?)\s(?:then|catch)\b.*",
        r"|(?:#if|#key|#each|#await|:else if|@\w+|\.\.\.)(.*)|([^#:/].*))\}$"
    ));
    let found = expression.captures(tag).and_then(|parts| parts.iter().skip(1).flatten().next());
    Tag { expression: found.map(|part| span.start + part.start()..span.start + part.end()), span, role }
}
