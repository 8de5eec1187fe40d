//! Whether an address, or a path in a source map, names a file of the project.

use percent_encoding::percent_decode_str;

use crate::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    Other,
    /// Only its content can tell.
    SameName,
    /// One ends with the other.
    SamePath,
}

/// The last part of a path, without a query.
pub(super) fn name(path: &str) -> &str {
    path.split('?').next().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or(path)
}

/// A quick test that spares decoding a map. Other characters than these may be escaped in it.
pub(super) fn may_be_named_in(map: &str, file: &str) -> bool {
    pattern!(r"[A-Za-z0-9._-]*$").find(name(file)).is_some_and(|end| map.contains(end.as_str()))
}

pub(super) fn segments(path: &str) -> Vec<String> {
    let path = pattern!(r"^[\w-]+://[^/]*|\?.*").replace_all(path, "");
    let mut segments = Vec::new();
    for segment in percent_decode_str(&path).decode_utf8_lossy().split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment.to_owned()),
        }
    }
    segments
}

/// The path of a source in the map of the script at `address`.
pub(super) fn resolve(address: &str, source: &str) -> String {
    match pattern!(r"^([\w-]+:|[/\\])").is_match(source) {
        true => source.to_owned(),
        false => format!("{}/../{source}", address.split('?').next().unwrap_or(address)),
    }
}

/// Whether `path` names a source file of the project that is not `file`.
pub(super) fn is_another_file(path: &str, file: &str, exists: &dyn Fn(&str) -> bool) -> bool {
    let segments = segments(path);
    let named = (0..segments.len()).map(|start| segments[start..].join("/")).find(|end| end == file || exists(end));
    let is_built = pattern!(r"(^|/)(dist|build|out|public|static\w*|\.\w+)/");
    named.is_some_and(|named| !format!("/{file}").ends_with(&format!("/{named}")) && !is_built.is_match(&named))
}

pub(super) fn likeness(path: &str, file: &str, exists: &dyn Fn(&str) -> bool) -> Likeness {
    let segments = segments(path);
    let mut pairs = segments.iter().rev().zip(file.rsplit('/'));
    if pairs.next().is_none_or(|(served, own)| served != own) || is_another_file(path, file, exists) {
        Likeness::Other
    } else if pairs.all(|(served, own)| served == own) {
        Likeness::SamePath
    } else {
        Likeness::SameName
    }
}
