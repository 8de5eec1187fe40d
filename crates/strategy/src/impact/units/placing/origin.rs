//! From a place in a compiled script back to the user's file and line.

use sourcemap::{DecodedMap, SourceMap};

use super::{maps, paths};

/// The source map of one script.
#[derive(Debug)]
pub struct ScriptOrigins {
    address: String,
    map: SourceMap,
}

impl ScriptOrigins {
    /// Of the `script` at `address`, by `map` or else by the map that it ends with. `None` if there is none to read.
    pub fn of(address: &str, script: &str, map: Option<String>) -> Option<Self> {
        let map = match sourcemap::decode_slice(map.or_else(|| maps::inline(script))?.as_bytes()).ok()? {
            DecodedMap::Regular(map) => map,
            DecodedMap::Index(index) => index.flatten().ok()?,
            DecodedMap::Hermes(_) => return None,
        };
        Some(Self { address: address.to_owned(), map })
    }

    /// `FILE:LINE:COLUMN` for a line and a column of the script, all from 1. `None` in a library's code.
    /// `in_project` gives the project's name for a path, if it has such a file.
    pub fn at(&self, line: u32, column: u32, in_project: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let line = line.checked_sub(1)?;
        let token = self.map.lookup_token(line, column.saturating_sub(1)).filter(|it| it.get_dst_line() == line)?;
        let segments = paths::segments(&paths::resolve(&self.address, token.get_source()?));
        if segments.iter().any(|segment| segment == "node_modules") {
            return None;
        }
        let own = (0..segments.len()).find_map(|start| in_project(&segments[start..].join("/")));
        let (line, column) = (token.get_src_line().saturating_add(1), token.get_src_col().saturating_add(1));
        Some(format!("{}:{line}:{column}", own.unwrap_or_else(|| segments.join("/"))))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_place_leads_to_the_users_file_and_never_to_a_library_or_another_line() {
        let origin = |source: &str, line| {
            // The first line of the script is the third of the source. The second has no mapping.
            let map = json!({"version": 3, "sources": [source], "names": [], "mappings": "AAEA;"});
            let map = json!({"version": 3, "sections": [{"offset": {"line": 0, "column": 0}, "map": map}]});
            let origins = ScriptOrigins::of("http://a.test/assets/app.js?t=1", "", Some(map.to_string()))?;
            origins.at(line, 9, &|path| (path == "src/Cart.tsx").then(|| format!("web/{path}")))
        };
        for source in ["../../src/Cart.tsx", "file:///home/ada/shop/src/Cart.tsx", "webpack://shop/./src/Cart.tsx"] {
            assert_eq!(origin(source, 1).as_deref(), Some("web/src/Cart.tsx:3:1"), "{source}");
        }
        assert_eq!(origin("../lib/far.ts", 1).as_deref(), Some("lib/far.ts:3:1"));
        assert_eq!(
            [origin("../node_modules/react/index.js", 1), origin("a.ts", 2), origin("a.ts", 0)],
            [None, None, None]
        );
        assert!(ScriptOrigins::of("http://a.test/a.js", "", Some("<html>".into())).is_none());
    }
}
