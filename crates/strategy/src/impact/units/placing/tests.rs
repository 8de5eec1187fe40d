use base64::Engine;
use serde_json::json;
use sourcemap::SourceMapBuilder;

use super::*;

const FILE: &str = "src/cart.js";
const BEFORE: &str =
    "export function total(cart) {\n  if (cart.isGift) return wrap(cart.lines);\n  return cart.lines.length;\n}\n";
const MINIFIED: &str = "function t(c){return c.isGift?w(c.items):c.lines.length}";
const MINIFIED_WITH_PROBE: &str = "function t(c){return c.isGift?(PROBE,w(c.items)):c.lines.length}";

fn after() -> String {
    BEFORE.replace("wrap(cart.lines)", "wrap(cart.items)")
}

/// The text with `PROBE` for the unit's probe and without the others, and what was seen of the file.
fn probed(address: &str, text: &str, map: Option<&str>) -> (Option<String>, Sighting) {
    let changes = [FileChange::of(FILE, Some(BEFORE), Some(&after())).unwrap()];
    let exists = |path: &str| [FILE, "admin/src/cart.js"].contains(&path);
    let probed = Placer { changes: &changes, exists: &exists, prelude: "" }.script(Script { address, text, map });
    let own = format!("globalThis.{PROBE_FUNCTION}?.({})", changes[0].units[0].probes[0].0);
    let text = probed
        .text
        .map(|text| pattern!(r"globalThis[^;]*;").replace_all(&text.replace(&own, "PROBE"), "").into_owned());
    (text, probed.sightings.into_iter().map(|(_, sighting)| sighting).max().unwrap_or_default())
}

/// The map of [`MINIFIED`], as made from `source` at `path`.
fn map(path: &str, source: &str) -> String {
    let (mut builder, lines) = (SourceMapBuilder::new(None), Lines::of(source));
    // The second is one that a careless tool repeats for code of its own.
    for (generated, original) in [("isGift", "isGift"), ("return", "wrap"), ("w(", "wrap"), ("items", "items")] {
        let (column, Some(at)) = (MINIFIED.find(generated).unwrap() as u32, source.find(original)) else { continue };
        let token = builder.add(0, column, lines.number(at) - 1, lines.column(at) as u32, Some(path), None, false);
        builder.set_source_contents(token.src_id, Some(source));
    }
    let mut text = Vec::new();
    builder.into_sourcemap().to_writer(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn a_probe_goes_where_any_kind_of_map_says() {
    let plain = map("../src/cart.js", &after());
    assert_eq!(
        probed("/assets/a.js", MINIFIED, Some(&plain)),
        (Some(MINIFIED_WITH_PROBE.to_owned()), Sighting::Probed)
    );

    let section: serde_json::Value =
        serde_json::from_str(&map("turbopack:///[project]/src/cart.js", &after())).unwrap();
    let index = json!({"version": 3, "sections": [{"offset": {"line": 1, "column": 5}, "map": section}]}).to_string();
    let shifted = |script: &str| format!("a();\n'😀';{script}");
    assert_eq!(probed("/a.js", &shifted(MINIFIED), Some(&index)).0, Some(shifted(MINIFIED_WITH_PROBE)));

    let encoded = base64::prelude::BASE64_STANDARD.encode(map("webpack://_N_E/./src/cart.js?1a", &after()));
    let evaluated = |script: &str| {
        let module = format!(
            "{script}\n//# sourceMappingURL=data:application/json;base64,{encoded}\n//# sourceURL=webpack-internal:///./src/cart.js"
        );
        format!("eval(__webpack_require__.ts({}));", json!(module))
    };
    assert_eq!(probed("/page.js", &evaluated(MINIFIED), None).0, Some(evaluated(MINIFIED_WITH_PROBE)));
}

#[test]
fn a_file_that_is_served_as_it_is_needs_no_map() {
    let expected = after().replace("return wrap(cart.items);", "{PROBE;return wrap(cart.items);}");
    let served = [("/src/cart.js?t=1", "import.meta.env = {};", "\n"), ("/all.js", "other();\n", "\r\n")];
    for (address, start, line_end) in served {
        let altered = |text: &str| format!("{start}{}", text.replace('\n', line_end));
        assert_eq!(probed(address, &altered(&after()), None).0, Some(altered(&expected)), "{address}");
    }
}

#[test]
fn another_file_or_version_gets_no_probe() {
    let twin = map("/work/admin/src/cart.js", &after());
    let outdated = map("../src/cart.js", BEFORE);
    let cases = [
        ("/assets/a.js", MINIFIED, Some(twin.as_str()), None),
        ("/vendor.js", "other();", None, None),
        ("/assets/a.js", MINIFIED, Some(outdated.as_str()), Some("older version")),
        ("/src/cart.js", BEFORE, None, Some("older version")),
        ("/assets/a.js", MINIFIED, None, Some("no source map")),
        ("/assets/a.js", MINIFIED, Some("<html>cart.js"), Some("no source map")),
    ];
    for (address, text, map, reason) in cases {
        match (probed(address, text, map), reason) {
            ((None, Sighting::NotLoaded), None) => {}
            ((None, Sighting::Unmappable(why)), Some(reason)) if why.contains(reason) => {}
            other => panic!("{address}: {other:?}"),
        }
    }
}
