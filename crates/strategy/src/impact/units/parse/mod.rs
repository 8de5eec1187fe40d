//! Reads a file into pieces, by its language.

mod indented;
mod markup;
mod plain;
mod python;
pub(super) mod script;
mod style;
mod tags;

use super::pieces::Tree;
use super::{Language, SyntaxError, lines::Lines};
use crate::pattern;
pub(super) use script::source_type;

/// A syntax error, by its offset in the file.
struct Fault {
    at: usize,
    cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Script,
    Python,
    Vue,
    Svelte,
    Astro,
    /// HTML, perhaps with the tags of a template language.
    Html,
    /// Pug, Haml and Slim.
    Indented,
    Style,
    Plain,
}

pub(super) fn extension(file: &str) -> &str {
    file.rsplit_once('.').map_or("", |(_, extension)| extension)
}

impl Syntax {
    pub fn of(file: &str) -> Self {
        match extension(file) {
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::Script,
            "py" => Self::Python,
            "vue" => Self::Vue,
            "svelte" => Self::Svelte,
            "astro" => Self::Astro,
            "html" | "htm" | "xhtml" | "jinja" | "jinja2" | "j2" | "njk" | "twig" | "liquid" | "ejs" | "eta"
            | "erb" | "eex" | "heex" | "hbs" | "handlebars" | "mustache" | "tmpl" | "tpl" | "gohtml" | "gotmpl"
            | "phtml" | "jsp" | "cshtml" | "razor" | "tera" => Self::Html,
            "php" if file.ends_with(".blade.php") => Self::Html,
            "pug" | "jade" | "haml" | "slim" => Self::Indented,
            "css" | "scss" | "less" | "pcss" | "postcss" => Self::Style,
            _ => Self::Plain,
        }
    }

    pub fn is_component(self) -> bool {
        matches!(self, Self::Vue | Self::Svelte | Self::Astro)
    }

    pub fn language(self) -> Language {
        match self {
            Self::Script | Self::Vue | Self::Svelte | Self::Astro => Language::Script,
            Self::Python => Language::Python,
            Self::Html | Self::Indented => Language::Template,
            Self::Style => Language::Style,
            Self::Plain => Language::Other,
        }
    }
}

pub(super) fn tree(file: &str, text: &str) -> Result<Tree, SyntaxError> {
    let mut tree = Tree::new(text.len());
    let read = match Syntax::of(file) {
        Syntax::Script => {
            tree.scripts.push(0..text.len());
            script::program(&mut tree, text, 0, source_type(file))
        }
        Syntax::Python => python::read(&mut tree, text),
        Syntax::Vue | Syntax::Svelte | Syntax::Astro | Syntax::Html => markup::read(&mut tree, file, text),
        Syntax::Indented => {
            indented::read(&mut tree, text);
            Ok(())
        }
        Syntax::Style => style::read(&mut tree, text, 0, extension(file), file.contains(".module.")),
        Syntax::Plain => {
            plain::read(&mut tree, file, text);
            Ok(())
        }
    };
    read.map_err(|Fault { at, cause }| SyntaxError { line: Lines::of(text).number(at), cause })?;
    Ok(tree.finish())
}

/// Whether a string in code reads like words for a person, and not like a key, an address or a query.
fn is_prose(text: &str) -> bool {
    pattern!(r"^\W*\p{Lu}\p{Ll}+\W*$|\p{L}.* | \p{L}|[^\x00-\x7f]").is_match(text)
        && !pattern!(r"(?is)^\s*(select\s.*\sfrom|insert\s+into|update\s.*\sset|delete\s+from)\s").is_match(text)
}

/// Whether a call of this name only writes to a log.
fn is_log(callee: &str) -> bool {
    pattern!(r"^(print|console\.\w+|warnings\.warn|([\w.]+\.)?_?(?i:log|logger|logging)\.(log|trace|debug|info|warn|warning|error|exception|critical))$")
        .is_match(callee)
}

/// Whether a call of this name only throws.
fn is_throw(callee: &str) -> bool {
    matches!(callee, "abort" | "flask.abort" | "notFound")
}
