use proptest::prelude::*;

use super::UnitKind::{Branch, Function, Reader, Removal, Statement, Style, Template};
use super::*;

fn edited(file: &str, before: &str, old: &str, new: &str) -> FileChange {
    assert!(before.contains(old), "{file} lacks {old:?}");
    FileChange::of(file, Some(before), Some(&before.replace(old, new))).unwrap()
}

fn units(change: &FileChange) -> Vec<(u32, UnitKind)> {
    change.units.iter().map(|unit| (unit.line, unit.kind)).collect()
}

/// A text, what takes its place, and the lines and kinds of the units that result.
type Case<'a> = (&'a str, &'a str, &'a [(u32, UnitKind)]);

#[track_caller]
fn assert_units(file: &str, before: &str, cases: &[Case]) {
    let wrong = cases.iter().filter_map(|(old, new, expected)| {
        let found = units(&edited(file, before, old, new));
        (found != *expected).then(|| format!("{old:?} to {new:?} gives {found:?}, not {expected:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

const LIST: &str = r#"import { useState } from "react";
import { price } from "./price";
const LIMIT = 5;
const labels = { empty: "No rows" };
export function List({ rows, size = 10 }: Props) {
  const [open, setOpen] = useState(false);
  function pick(row) {
    track(row);
    if (row.count > LIMIT) {
      warn(labels.empty);
      return;
    }
    setOpen(true);
  }
  if (!rows) return <p>{labels.empty}</p>;
  return (
    <ul className="rows">
      {rows.slice(0, LIMIT).map((row) => (
        <li onClick={() => pick(row)}>Costs {price(row) ?? "nothing"}</li>
      ))}
      {open ? <b>Open</b> : <i>Shut</i>}
    </ul>
  );
}
"#;

#[test]
fn the_unit_is_the_innermost_piece_that_runs_apart() {
    assert_units(
        "List.tsx",
        LIST,
        &[
            ("setOpen(true)", "setOpen(!open)", &[(13, Statement)]),
            ("pick(row)}", "pick(row.id)}", &[(19, Statement)]),
            ("Shut", "Closed", &[(21, Branch)]),
            ("Costs {", "Costs{", &[(19, Branch)]),
            ("\"rows\"", "\"list\"", &[(17, Branch)]),
            ("    </ul>", "      <li>More</li>\n    </ul>", &[(22, Branch)]),
            ("size = 10", "size = 0", &[(5, Statement)]),
            ("size = 10", "size = 10, dense = false", &[(5, Function)]),
            ("\"nothing\"", "free(row)", &[(19, Branch)]),
            ("    track(row);\n", "", &[(8, Removal)]),
            ("      return;\n", "", &[(10, Removal)]),
            ("    setOpen(true);\n", "    console.log(row);\n", &[(13, Statement)]),
            ("    track(row);\n", "    return;\n    track(row);\n", &[(8, Statement)]),
            ("export function", "function unused() {\n  work();\n}\nexport function", &[(5, Function)]),
            ("    setOpen(true);", "    if (row) {\n      setOpen(true);\n    }", &[(13, Statement)]),
            ("<b>Open</b> : <i>Shut</i>", "<i>Shut</i> : <b>Open</b>", &[(21, Branch)]),
        ],
    );
}

#[test]
fn logs_throws_and_empty_returns_need_no_proof() {
    assert_units(
        "List.tsx",
        LIST,
        &[
            ("    track(row);", "    track(row);\n    console.log(row ? 1 : 2);", &[]),
            ("    track(row);", "    track(row);\n    if (debug) logger.info(row);", &[]),
            ("      return;", "      throw new Error('Too many');", &[]),
            ("    setOpen(true);", "    if (!row.id) return null;\n    setOpen(true);", &[(13, Statement)]),
            ("track(row);", "track(row).catch((error) => console.error(error));", &[(8, Statement)]),
        ],
    );
}

#[test]
fn the_snapshot_for_a_server_is_a_fallback() {
    let hook = "const useWide = () => useSyncExternalStore(\n  watch,\n  () => wide,\n  () => false,\n);";
    let ran_with = |old: &str| edited("a.js", hook, old, "() => true").units[0].near.len();
    assert_eq!([ran_with("() => wide"), ran_with("() => false")], [2, 1], "only the first is a function of its own");
}

#[test]
fn the_readers_of_a_changed_or_lost_name_are_units() {
    assert_units(
        "List.tsx",
        LIST,
        &[
            ("LIMIT = 5", "LIMIT = 6", &[(3, Statement), (9, Reader), (18, Reader)]),
            ("import { price } from \"./price\";", "", &[(19, Reader)]),
            ("{ price }", "{ tax as price }", &[(19, Reader)]),
        ],
    );
    let reworded = edited("List.tsx", LIST, "No rows", "Nothing here");
    assert_eq!(reworded.units.iter().map(|unit| unit.probes.len()).collect::<Vec<_>>(), [1, 2]);
    let shadowed = "const a = 1;\nconst b = a * 2;\nfunction f(a) {\n  return a;\n}\nconst g = () => b;";
    assert_units("a.js", shadowed, &[("= 1", "= 2", &[(1, Statement), (6, Reader)])]);
}

#[test]
fn what_is_inert_and_what_is_logic() {
    let cases = [
        ("const LIMIT", "// At most.\nconst LIMIT", true, false),
        ("LIMIT = 5", "LIMIT: number = (5 as number)", true, false),
        ("\"No rows\"", "'No rows',\n", true, false),
        ("{ empty:", "{ 'empty':", true, false),
        ("Costs {", "\n Costs{\" \"}\n {", true, false),
        ("return <p>{labels.empty}</p>;", "{ return (<p>{labels.empty}</p>) }", true, false),
        ("{ useState }", "{ useState, type FC, useRef }", true, false),
        ("const LIMIT", "interface Props { rows: Row[] }\nconst LIMIT", true, false),
        ("const LIMIT", "import './list.css';\nconst LIMIT", false, true),
        ("./price", "./cost", false, true),
        ("export function", "function", false, true),
        ("import { useState }", "'use client';\nimport { useState }", false, true),
        ("No rows", "Nothing here", false, false),
        ("Costs", "Price:", false, false),
        ("\"rows\"", "\"rows wide\"", false, false),
        ("    </ul>", "<li title='more'>More</li></ul>", false, false),
        ("> LIMIT", ">= LIMIT", false, true),
        ("row.count", "row?.count", false, true),
    ];
    for (old, new, is_inert, has_logic) in cases {
        let change = edited("List.tsx", LIST, old, new);
        assert_eq!((change.is_inert, change.has_logic), (is_inert, has_logic), "{old} to {new}");
    }
}

#[test]
fn the_order_of_classes_is_formatting() {
    let cases = [
        ("a.jsx", "const A = () => <p className='LIST' />;", true),
        ("a.jsx", "const A = () => <p className={on ? 'LIST' : ''} />;", true),
        ("a.ts", "const look = cva('x', { variants: { big: cn('LIST') } });", true),
        ("a.vue", "<template><p class='LIST'>Hi</p></template>", true),
        ("a.html", "<p class='LIST'>Hi</p>", true),
        ("a.jsx", "const A = () => <p className={`LIST${n}`} />;", false),
        ("a.jsx", "const A = () => <p className={'LIST' + n} />;", false),
        ("a.jsx", "const A = () => <p className={first('LIST')} />;", false),
        ("a.jsx", "const A = () => <p title='LIST' />;", false),
        ("a.html", "<p class='LIST{{ n }}'>Hi</p>", false),
    ];
    for (file, text, is_inert) in cases {
        let before = text.replace("LIST", "p-2 flex");
        assert_eq!(edited(file, &before, "p-2 flex", "flex p-2").is_inert, is_inert, "{text}");
        assert!(!edited(file, &before, "p-2 flex", "hidden p-2").is_inert, "{text}");
    }
}

#[test]
fn a_unit_is_near_the_functions_around_it() {
    let change = edited("List.tsx", LIST, "warn(", "alarm(");
    let [unit] = change.units.as_slice() else { panic!("{:?}", change.units) };
    let component_ran = Fired::from([unit.near[1]]);
    assert_eq!((unit.ran(&component_ran), unit.distance(&component_ran)), (false, Some(1)));
    assert!(change.is_touched(&component_ran));
    let limited = edited("List.tsx", LIST, "LIMIT = 5", "LIMIT = 6");
    assert_eq!(limited.units.iter().map(|unit| unit.runs_on_load).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn code_that_moves_with_its_names_is_no_unit() {
    let (first, second) = ("function a() {\n  return tax(1);\n}\n", "function b() {\n  return 2;\n}\n");
    let import = "import { tax } from './tax';\n";
    let swapped = FileChange::of("a.js", Some(&[first, second].concat()), Some(&[second, first].concat())).unwrap();
    assert_eq!(units(&swapped), []);
    for (moved, expected) in [([import, first].concat(), vec![]), (first.to_owned(), vec![(1, Function)])] {
        let mut changes = [
            FileChange::of("a.js", Some(&[import, first, second].concat()), Some(second)).unwrap(),
            FileChange::of("b.js", None, Some(&moved)).unwrap(),
        ];
        forget_moved_code(&mut changes);
        assert_eq!(units(&changes[1]), expected);
    }
}

const VIEWS: &str = r#"from flask import abort
RATE = 3

@app.get("/fee")
def fee(days):
    """The fee."""
    if days > 9:
        notify(days)
        days = 9
    elif days < 0:
        abort(400)
    return f"{days * RATE} due" if days else "Nothing due"
"#;

#[test]
fn python_has_the_same_units() {
    assert_units(
        "views.py",
        VIEWS,
        &[
            ("days = 9", "days = 8", &[(9, Statement)]),
            ("Nothing due", "All paid", &[(12, Statement)]),
            ("/fee", "/fees", &[(4, Function)]),
            ("RATE = 3", "RATE = 4", &[(2, Statement), (12, Reader)]),
            ("        notify(days)\n", "", &[(8, Removal)]),
            (
                "        abort(400)",
                "        abort(400)\n    else:\n        days += 1",
                &[(12, Statement), (13, Statement)],
            ),
            ("abort(400)", "raise ValueError(days)", &[]),
            ("notify(days)", "notify(days)\n        app.logger.info('late')", &[]),
        ],
    );
    for (old, new) in
        [("The fee.", "In cents."), ("(days):", "(\n  days: int,\n) -> str:  # late"), ("\"/fee\"", "'/fee'")]
    {
        assert!(edited("views.py", VIEWS, old, new).is_inert, "{new}");
    }
    assert!(!edited("views.py", VIEWS, "RATE = 3", "from app import routes\nRATE = 3").is_inert);
}

#[test]
fn a_template_has_branches_in_any_language() {
    let templates = [
        ("a.html", "{% if a %}", "{% else %}", "{% endif %}"),
        ("a.ejs", "<% if (a) { %>", "<% } else { %>", "<% } %>"),
        ("a.html.erb", "<% if a %>", "<% else %>", "<% end %>"),
        ("a.blade.php", "@if (count($a))", "@else", "@endif"),
        ("a.tmpl", "{{ if .A }}", "{{ else }}", "{{ end }}"),
        ("a.hbs", "{{#if a}}", "{{else}}", "{{/if}}"),
        ("a.svelte", "{#if a}", "{:else}", "{/if}"),
        ("a.vue", "<div v-if='a'><div></div>", "</div><div v-else>", "</div>"),
    ];
    let indented = ("a.pug", "h1 Head\nif a\n  p Yes\nelse\n  p No\n\np Foot".to_owned());
    let texts = templates.map(|(file, open, other, close)| {
        (file, format!("<h1>Head</h1>\n{open}\n<p>Yes</p>\n{other}\n<p>No</p>\n{close}\n<p>Foot</p>"))
    });
    for (file, text) in texts.into_iter().chain([indented]) {
        assert_units(file, &text, &[("No", "Never", &[(5, Branch)]), ("Foot", "End", &[(7, Template)])]);
        let change = edited(file, &text, "No", "Never");
        let signs = change.signs().find(|(id, _)| *id == change.units[0].probes[0]).unwrap().1;
        assert_eq!((signs, change.has_logic), (&[Sign::Texts(vec!["Never".to_owned()])][..], false), "{file}");
    }
}

#[test]
fn scripts_handlers_and_styles_within_markup_have_their_own_units() {
    let page = "<p>Hi</p>\n<button onclick=\"go(1)\">Go</button>\n<script>\nconst user = {{ user|tojson }};\nfunction go(step) {\n  move(step);\n}\n</script>\n<style>\np { color: red }\n</style>";
    assert_units(
        "a.html",
        page,
        &[
            ("go(1)", "go(2)", &[(2, Statement)]),
            ("move(step)", "move(-step)", &[(6, Statement)]),
            ("red", "blue", &[(10, Style)]),
        ],
    );
    assert!(edited("a.html", page, "<p>Hi</p>", "<!-- Greet. -->{# Once. #}\n<p>\n  Hi\n</p>").is_inert);
    let vue = "<script setup lang=\"ts\">\nconst n = ref<number>(0)\n</script>\n<template>\n<a @click=\"n++\">{{ n }}</a>\n<Modal>\n<p>Sure?</p>\n</Modal>\n</template>";
    assert_units(
        "A.vue",
        vue,
        &[
            ("(0)", "(1)", &[(2, Statement)]),
            ("n++", "n--", &[(5, Statement)]),
            ("{{ n }}", "{{ n + 1 }}", &[(5, Template)]),
            ("Sure?", "Really?", &[(7, Branch)]),
        ],
    );
}

#[test]
fn a_style_rule_is_known_by_its_resolved_selector() {
    let sheet = "$gap: 4px;\n.card, .tile {\n  margin: $gap; // Small.\n  &:hover > b { color: #FFF }\n  @media (width < 40em) {\n    padding: 0;\n  }\n}\n.old { top: 0 }";
    assert_units(
        "a.scss",
        sheet,
        &[
            ("padding: 0", "padding: 1px", &[(6, Style)]),
            ("4px", "8px", &[(1, Style), (2, Reader)]),
            (".old { top: 0 }", "", &[]),
        ],
    );
    let change = edited("a.scss", sheet, "#FFF", "#000");
    let Some((_, [Sign::Style(sign)])) = change.signs().next() else { panic!() };
    assert_eq!(sign.selectors, [".card:hover>b", ".tile:hover>b"]);
    assert!(edited("a.scss", sheet, "> b { color: #FFF }", ">b{\ncolor:#fff;/* White. */}").is_inert);
    assert_eq!(edited("a.scss", sheet, ".old { top: 0 }", "").signs().count(), 1);
}

#[test]
fn literals_are_read_as_a_page_shows_them() {
    let cases = [
        (
            "a.jsx",
            "<p>Old</p>",
            "<p title=\"Tip\">Fish &amp;\n chips {`for ${n} people`}</p>",
            "Tip|Fish & chips|for|people",
        ),
        ("a.py", "x = 'Old'", "x = f'It\\'s {n} late'", "It's|late"),
        ("a.html", "<p>Old</p>", "<p>{{ _('Hi %(name)s!') }} there</p>", "Hi|!|there"),
        ("a.json", r#"{"a": "Old"}"#, r#"{"a": "Caf\u00e9", "b": "{{n}} left"}"#, "Café|left"),
        ("a.yml", "en:\n  a: Old", "en:\n  a: New one\n  b: \"Quoted\"", "New one|Quoted"),
        ("a.po", "msgid \"a\"\nmsgstr \"Old\"", "msgid \"a\"\nmsgstr \"Neu\"", "Neu"),
        ("a.go", "w.Write(\"Old\")", "w.Write(\"<b>New</b>\")", "New"),
    ];
    let joined = |texts: &[Literal]| texts.iter().map(|one| one.text.as_str()).collect::<Vec<_>>().join("|");
    for (file, before, after, added) in cases {
        let change = FileChange::of(file, Some(before), Some(after)).unwrap();
        assert_eq!(
            (joined(&change.added_texts).as_str(), joined(&change.removed_texts).as_str()),
            (added, "Old"),
            "{file}"
        );
    }
}

#[test]
fn a_file_that_does_not_parse_names_its_line() {
    let cases = [
        ("a.ts", "let a;\nlet = = 1;"),
        ("a.py", "a = 1\ndef f(:\n  pass"),
        ("a.css", "a {}\nb {"),
        ("a.vue", "<script>\nlet = =\n</script>"),
    ];
    for (file, text) in cases {
        assert_eq!(FileChange::of(file, None, Some(text)).unwrap_err().line, 2, "{file}");
    }
    let deep = format!("x = {}1{}", "[".repeat(5000), "]".repeat(5000));
    assert_eq!(FileChange::of("a.js", None, Some(&deep)).unwrap().units.len(), 1);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn formatting_is_inert(spaces in prop::collection::vec(prop::sample::select(vec![" ", "  ", "\n\t", " /* note */ "]), 40)) {
        let code = "const a = [ 1 , 2 ] ; function f ( b ) { if ( b && a ) { g ( ( c ) => c ? 'x' : b ) ; } }";
        let spaced: String = code.replace(") =>", ")=>").split(' ').zip(spaces.iter().cycle()).flat_map(|(token, space)| [token, space]).collect();
        prop_assert!(FileChange::of("a.js", Some(code), Some(&spaced)).unwrap().is_inert);
    }

    #[test]
    fn every_changed_call_is_in_a_unit(changed in prop::collection::btree_set(0..9usize, 1..4)) {
        let shape = "function f() {\n@;\nif (@) {\n@;\n} else @;\nreturn a &&\n@ ?\n@ : () =>\n@;\n}\nclass A { b =\n@; c() {\n@ } }";
        let fill = |is_changed: &dyn Fn(usize) -> bool| -> String {
            let call = |n: usize| if n == 9 { String::new() } else { format!("call{n}({})", u8::from(is_changed(n))) };
            shape.split('@').enumerate().map(|(n, part)| part.to_owned() + &call(n)).collect()
        };
        let after = fill(&|n| changed.contains(&n));
        let change = FileChange::of("a.js", Some(&fill(&|_| false)), Some(&after)).unwrap();
        let lines = after.lines().zip(1..).filter(|(line, _)| line.contains("(1)")).map(|(_, number)| number);
        prop_assert_eq!(change.units.iter().map(|unit| unit.line).collect::<Vec<_>>(), lines.collect::<Vec<u32>>());
    }

    #[test]
    fn no_text_panics(
        file in prop::sample::select(vec!["a.tsx", "a.py", "a.vue", "a.svelte", "a.astro", "a.html", "a.blade.php", "a.pug", "a.scss", "a.yml"]),
        texts in prop::array::uniform2(prop::collection::vec(prop::sample::select(vec![
            "<a ", "<B>", "</B>", ">", "<script>", "</script>", "<style>", "{", "}", "{{", "}}", "{% if a %}", "{% endif %}", "{#if a}",
            "{/if}", "@if", " v-if=", " onclick=", "\"", "'", "é", "\n", " ", "x", ";", "---\n", "<!--", "-->", "\u{1}", "(", ")",
        ]), 0..14)),
    ) {
        if let Ok(change) = FileChange::of(file, Some(&texts[0].concat()), Some(&texts[1].concat())) {
            prop_assert!(change.units.iter().all(|unit| unit.line <= unit.last_line && !unit.probes.is_empty()));
        }
    }
}
