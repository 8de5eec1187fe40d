//! Pug, Haml and Slim, whose branches are set off by indentation.

use super::plain;
use crate::impact::units::pieces::{Effect, Kind, Tree, Word};
use crate::pattern;

pub(super) fn read(tree: &mut Tree, text: &str) {
    // The indentation of each line around this one, and whether that line began a branch.
    let mut around: Vec<(usize, bool)> = Vec::new();
    // What is indented below a comment, a script or a style sheet is not shown.
    let mut unshown: Option<(usize, bool)> = None;
    for found in pattern!(r"(?m)^([ \t]*)(\S.*)").captures_iter(text) {
        let (indent, Some(line)) = (found[1].len(), found.get(2)) else { continue };
        let (at, line) = (line.start(), line.as_str().trim_end());
        while let Some((_, is_branch)) = around.pop_if(|(outer, _)| *outer >= indent) {
            if is_branch {
                tree.close();
            }
        }
        unshown = unshown.filter(|(outer, _)| indent > *outer).or_else(|| {
            let is_comment = pattern!(r"^(/|-#)").is_match(line);
            (is_comment || pattern!(r"^(:\w+|(script|style)\b.*\.|javascript:|css:)$").is_match(line))
                .then_some((indent, is_comment))
        });
        if unshown.is_some_and(|(_, is_comment)| is_comment) {
            continue;
        }
        let is_branch = pattern!(r"^(- *)?(if|else|elsif|unless|each|for|when|default|while|mixin)\b|\bdo( *\|.*\|)?$")
            .is_match(line);
        tree.token(around.len(), at, false);
        let worded = pattern!(r"^(?:[|']|[%.#]?[\w.#-]+(?:\([^)]*\)|\{[^}]*\})*) +([^=].*)").captures(line);
        let is_code = is_branch || pattern!(r"^(-|=|\+|extends?\b|include\b|block\b|doctype\b|case\b)").is_match(line);
        match worded.and_then(|parts| parts.get(1)).filter(|_| !is_code && unshown.is_none()) {
            Some(words) => {
                plain::code(tree, &line[..words.start()], at);
                shown(tree, words.as_str(), at);
            }
            None => plain::code(tree, line, at),
        }
        if is_branch {
            tree.open(Kind::Branch, at..at + line.len(), Effect::Any);
        }
        around.push((indent, is_branch));
    }
}

fn shown(tree: &mut Tree, words: &str, at: usize) {
    let values = pattern!(r#"[#!]\{[^}]*\}|#\[[^\]]*\]|[\w-]+=("[^"]*"|\S+)"#);
    values.find_iter(words).for_each(|value| plain::code(tree, value.as_str(), at));
    for part in values.split(words) {
        let text = tree.literal(part, at);
        tree.token(&text, at, false);
        tree.current().shown.push(Word { text, at });
    }
}
