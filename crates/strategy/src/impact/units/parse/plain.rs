//! Text in a language that is not parsed.

use super::{extension, is_prose};
use crate::impact::units::pieces::Tree;
use crate::pattern;

pub(super) fn read(tree: &mut Tree, file: &str, text: &str) {
    let extension = extension(file);
    let is_prose_file = matches!(extension, "md" | "mdx" | "markdown" | "txt" | "rst");
    let is_catalog = matches!(extension, "po" | "pot" | "properties" | "ftl" | "xlf" | "xliff" | "resx" | "arb");
    if is_prose_file {
        // What stands between the marks of Markdown.
        for part in pattern!(r"\]\([^)\n]*\)|(?m:^\s*\d+\. )|([^\s#>*_`|\[\]<-][^\n*_`|\[\]<>]*)").captures_iter(text) {
            part.get(1).into_iter().for_each(|words| drop(tree.literal(words.as_str(), words.start())));
        }
    } else if matches!(extension, "yaml" | "yml" | "properties" | "ftl") {
        let values = pattern!(r#"(?m)^[ \t]*(?:- +)?(?:[\w."'-]+[ \t]*(?::[ \t]|=)|[\w."'-]+:\r?$)?[ \t]*([^#\s].*)?"#);
        for value in values.captures_iter(text).filter_map(|line| line.get(1)) {
            message(tree, &unescape(value.as_str().trim().trim_matches(['"', '\''])), value.start());
        }
    } else {
        for found in
            pattern!(r#""((?:[^"\\\n]|\\.)*)"(\s*:)?|'((?:[^'\\\n]|\\.)*)'|>([^<>{}"=;]+)<"#).captures_iter(text)
        {
            let is_key = found.get(2).is_some() && extension.starts_with("json");
            if let Some(value) = found.get(1).or(found.get(3)).or(found.get(4)).filter(|_| !is_key) {
                message(tree, &unescape(value.as_str()), value.start());
            }
        }
    }
    if extension == "json" {
        return tokens(tree, text, 0);
    }
    // Indentation may mean something in any other language.
    for line in pattern!(r"(?m)^.*\S").find_iter(text) {
        let prose = |quoted: &regex::Captures| if is_prose(&quoted[0]) { String::new() } else { quoted[0].to_owned() };
        let logic = pattern!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|: [^"'\n]+$"#).replace_all(line.as_str(), prose);
        tree.token(logic, line.start(), !is_prose_file && !is_catalog);
        tree.token(line.as_str(), line.start(), false);
    }
}

/// Records the static parts of a message that may have placeholders, as in `Hello {name}` or `%(count)d left`.
pub(super) fn message(tree: &mut Tree, text: &str, at: usize) {
    for part in pattern!(r"[%$#]?\{\{?[^{}]*\}\}?|%(?:\(\w+\))?[sd]|</?\w+>").split(text) {
        tree.literal(part, at);
    }
}

/// Adds the tokens of `code`, whatever its spacing and its kind of quotes.
pub(super) fn tokens(tree: &mut Tree, code: &str, base: usize) {
    for found in pattern!(r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\w+|\S"#).captures_iter(code) {
        let at = base + found.get(0).map_or(0, |whole| whole.start());
        match found.get(1).or(found.get(2)) {
            Some(string) => tree.token(("\"", unescape(string.as_str())), at, !is_prose(string.as_str())),
            None => tree.token(&found[0], at, true),
        }
    }
}

/// As [`tokens`], and records its strings as literals.
pub(super) fn code(tree: &mut Tree, code: &str, base: usize) {
    tokens(tree, code, base);
    for found in pattern!(r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"#).captures_iter(code) {
        let strings = found.get(1).or(found.get(2));
        strings.into_iter().for_each(|string| message(tree, &unescape(string.as_str()), base + string.start()));
    }
}

/// Resolves the backslashes that most languages share.
pub(super) fn unescape(raw: &str) -> String {
    let resolve = |escape: &regex::Captures| match &escape[1] {
        "n" => "\n".to_owned(),
        "t" => "\t".to_owned(),
        same @ ("\\" | "\"" | "'" | "/") => same.to_owned(),
        code => {
            let character = u32::from_str_radix(&code[1..], 16).ok().and_then(char::from_u32);
            character.map_or_else(|| escape[0].to_owned(), String::from)
        }
    };
    pattern!(r#"\\([nt\\"'/]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})"#).replace_all(raw, resolve).into_owned()
}
