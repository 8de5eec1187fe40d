//! Reads from a source map what it says of some of its sources.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use sourcemap::{DecodedMap, SourceMap};

use super::anchors::Mapping;
use crate::impact::units::lines::Lines;
use crate::pattern;

pub(super) struct Source {
    pub path: String,
    /// With the line endings that a change has.
    pub content: Option<String>,
    /// An offset in the script, a line and a column in the source, and the name there.
    points: Vec<(usize, (u32, u32), Option<String>)>,
}

impl Source {
    /// With offsets in `text`, which is this source.
    pub fn mappings(&self, text: &str) -> Vec<Mapping> {
        let offsets = Lines::of(text).offsets(&self.points.iter().map(|point| point.1).collect::<Vec<_>>());
        let mapping = |((generated, _, name), source): (&(usize, _, Option<String>), Option<usize>)| {
            Some(Mapping { generated: *generated, source: source?, name: name.clone() })
        };
        self.points.iter().zip(offsets).filter_map(mapping).collect()
    }
}

/// The map that a script ends with.
pub(super) fn inline(script: &str) -> Option<String> {
    let comment = script.rfind("\n//# sourceMappingURL=data:").or(script.rfind(" //# sourceMappingURL=data:"))?;
    let encoded = pattern!(r"^[^,]*;base64,").find(&script[comment..])?.end() + comment;
    let encoded = script[encoded..].lines().next()?.trim_end();
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}

/// The wanted sources of `map`, which is that of `script`. `None` if it cannot be read.
pub(super) fn sources(map: &str, script: &str, is_wanted: &dyn Fn(&str) -> bool) -> Option<Vec<Source>> {
    let (decoded, lines) = (sourcemap::decode_slice(map.as_bytes()).ok()?, Lines::of(script));
    let mut sources = Vec::new();
    let mut pending = vec![(&decoded, (0, 0))];
    while let Some((map, (line, column))) = pending.pop() {
        match map {
            DecodedMap::Regular(map) => {
                let is_wanted = |id: &u32| {
                    map.get_source(*id).is_some_and(|path| is_wanted(&percent_decode_str(path).decode_utf8_lossy()))
                };
                sources.extend(
                    (0..map.get_source_count()).filter(is_wanted).map(|id| source(map, id, (line, column), &lines)),
                );
            }
            DecodedMap::Index(index) => pending.extend(index.sections().filter_map(|section| {
                Some((
                    section.get_sourcemap()?,
                    (section.get_offset_line().saturating_add(line), section.get_offset_col()),
                ))
            })),
            DecodedMap::Hermes(_) => return None,
        }
    }
    Some(sources)
}

fn source(map: &SourceMap, id: u32, (line, column): (u32, u32), script: &Lines) -> Source {
    let tokens: Vec<_> = map.tokens().filter(|token| token.get_src_id() == id).collect();
    let shifted = |token: &sourcemap::Token| match token.get_dst() {
        (0, own) => (line, own.saturating_add(column)),
        (own, column) => (own.saturating_add(line), column),
    };
    let offsets = script.offsets(&tokens.iter().map(shifted).collect::<Vec<_>>());
    let points = tokens
        .iter()
        .zip(offsets)
        .filter_map(|(token, at)| Some((at?, token.get_src(), token.get_name().map(str::to_owned))));
    Source {
        path: map.get_source(id).unwrap_or_default().to_owned(),
        content: map.get_source_contents(id).map(crate::impact::units::lines::normalized),
        points: points.collect(),
    }
}
