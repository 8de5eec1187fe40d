//! `near`, icons, what `look` and the crawl see, and what a failure says of its cause.

use serde_json::json;

use crate::support::{Project, Reply, Server, Twins};

/// A button that shows only the icon `name`, and says `said` when it is pressed.
fn icon(name: &str, said: &str) -> String {
    format!(
        "<button onclick=\"out.textContent='{said}'\"><svg class='lucide lucide-{name}' width=16 height=16></svg></button>"
    )
}

#[test]
fn near_finds_its_own_row_and_never_a_neighbours() {
    let trash = |boat: &str| icon("trash-2", &format!("Sunk {boat}!"));
    let page = |body: String| format!("<h1>Harbour</h1>{body}<p id=out></p>");
    let table = |rows: &[(&str, bool)]| {
        let row = |(boat, has): &(&str, bool)| {
            format!("<tr><td>{boat}<td>{}", if *has { trash(boat) } else { String::new() })
        };
        format!("<table>{}</table>", rows.iter().map(row).collect::<String>())
    };
    let card = |boat: &str, button: &str| {
        format!("<div class=card><div><b>{boat}</b></div><div><i>Moored</i>{button}</div></div>")
    };
    let (tern, gull) = (trash("Tern"), trash("Gull"));
    let boxes = |cards: &[String]| format!("<div>{}</div>", cards.concat());
    Twins::of(&["click, target: trash, near: Gull, timeout: 600ms", "assert_text, expected: Sunk Gull!"])
        .passes("longer-name", page(table(&[("Gull II", true), ("Gull", true), ("Seagull", true)])))
        .passes("cards", page(boxes(&[card("Tern", &tern), card("Gull", &gull)])))
        .passes("last-card", page(boxes(&[card("Gull", &gull)])))
        .passes("sentence", page(format!("<ul><li>Tern, 9 m {tern}<li>Gull, 12 m {gull}</ul>")))
        .passes("headings", page(format!("<h2>Tern</h2>{tern}<h2>Gull</h2>{gull}<h2>Skua</h2>{tern}")))
        .breaks("target-ambiguous", "twice", page(table(&[("Gull", true), ("Gull", true)])))
        .breaks("target-missing", "row-without", page(table(&[("Gull", false), ("Gull II", true)]) + &gull))
        .breaks("target-missing", "card-without", page(boxes(&[card("Gull", ""), card("Tern", &tern)])))
        .breaks("target-missing", "heading-without", page(format!("<h2>Tern</h2>{tern}<h2>Gull</h2>")))
        .breaks(
            "target-missing",
            "unlike",
            page(format!("<div><p class=sold><b>Gull</b></p><p><b>Tern</b>{tern}</p></div>")),
        )
        .breaks("target-missing", "gone", page(format!("<p>Sold <b>Gull</b></p>{}", boxes(&[card("Tern", &tern)]))))
        .run();
}

#[test]
fn look_waits_scrolls_and_gives_steps_that_each_work_their_own_control() {
    let row = |boat: &str| {
        let tick = format!("<input type=checkbox onclick=\"out.textContent='Ticked {boat}'\">");
        format!("<tr><td>{tick}<td>AB<td>{boat}<td>{}", icon("pencil", &format!("Edit {boat}")))
    };
    let body = format!(
        "<style>@keyframes in{{from{{opacity:0}}}}</style><h1>Harbour</h1><p id=out></p><table>{}{}</table>\
         <div style='cursor:pointer' id=card><b>Sloops</b><p>One mast</p></div>\
         <i class='fa fa-lg fa-anchor' id=drop style='display:block;width:16px;height:16px'></i>\
         <ul><li>Skua <button style='opacity:0'>Sell</button></ul>\
         <div style='animation:in .2s .7s both'><button onclick=\"out.textContent='Faded'\">Moor</button></div>\
         <div style='height:1500px'></div><div id=low style='opacity:0'><button onclick=\"out.textContent='Low'\">Tides</button></div>\
         <div style='height:900px'></div><div id=end>End</div><script>\
         card.addEventListener('click',()=>out.textContent='Card');drop.onclick=()=>out.textContent='Dropped';\
         new IntersectionObserver(([it])=>low.style.opacity=+it.isIntersecting).observe(low);\
         new IntersectionObserver(([it])=>{{if(it.isIntersecting)end.innerHTML='<button>More</button>'}}).observe(end)</script>",
        row("Tern"),
        row("Gull")
    );
    let server = Server::start().page("/", &body);
    let project = Project::at(&server.url, "");
    let look = project.uiproof(&["look", "/"]).exits(0).says("`hover` on the row's text: \"Sell\"\n").stdout;
    let steps: Vec<_> = look.lines().filter(|line| line.starts_with("  - ")).collect();
    insta::assert_snapshot!(steps.join("\n"));
    let said = ["Ticked Tern", "Edit Tern", "Ticked Gull", "Edit Gull", "Card", "Dropped", "Faded", "Low"];
    let checked =
        |(step, said)| format!("{step}\n  - {{action: assert, selector: '#out', expect: 'text-equals:{said}'}}\n");
    let flow: String = steps.iter().zip(said).map(checked).collect();
    project.file("visual-tests/all.yaml", format!("steps:\n{flow}")).uiproof(&["run"]).exits(0);
}

#[test]
fn init_opens_menus_sends_nothing_and_says_what_it_skipped() {
    let home = "<h1>Harbour</h1><nav><a href=/payments>Payments</a> <a href=/logout>Goodbye</a>\
        <button aria-expanded=false onclick=\"fetch('/api/seen',{method:'POST'});menu.innerHTML=inner.innerHTML\">Boats</button>\
        <button onclick=\"fetch('/api/sink')\">Sink</button><div id=menu></div></nav>\
        <template id=inner><button onclick=\"menu.innerHTML='<a href=/sloops>Sloops</a>'\"><svg class=lucide-ellipsis></svg></button></template>";
    let server =
        Server::start().page("/", home).page("/payments", "<h1>Payments</h1>").page("/sloops", "<h1>Sloops</h1>");
    let project = Project::at(&server.url, "");
    project.uiproof(&["init"]).exits(0).says("skipped, since it may sign out: /logout");
    assert!(project.has("visual-tests/payments.yaml") && project.has("visual-tests/sloops.yaml"));
    let untouched = [("POST", "/api/seen"), ("GET", "/api/sink"), ("GET", "/logout")];
    assert!(untouched.iter().all(|(method, path)| server.received(method, path).is_empty()));
}

#[test]
fn a_failure_names_the_replacement_of_a_target_and_the_source_of_an_error() {
    // The first line is a library's, and the second is the third of the user's file.
    let map = json!({"version": 3, "sources": ["../node_modules/a/a.js", "../src/boat.ts"], "names": [], "mappings": "AAAA;ACEA"});
    let script = "function fail() { throw new Error('leak') }\nfail()\n//# sourceMappingURL=app.js.map";
    let server = Server::start()
        .page("/", "<h1>Boats</h1><ul><li>Tern <button>Remove</button><li>Gull <button>Remove</button></ul>")
        .page("/leak", "<h1>Boats</h1><script src=/assets/app.js></script>")
        .route("/assets/app.js", move |_| Reply::new(200, "text/javascript", script))
        .route("/assets/app.js.map", move |_| Reply::json(&map));
    let project = Project::at(&server.url, "step_timeout: 300ms")
        .flow("renamed", "", &["click, target: Delete, near: Gull"])
        .flow("check", "", &["download, target: Delete, near: Gull"])
        .flow("unclear", "", &["click, target: Remove"])
        .flow("leak", "", &["open, url: /leak"]);
    project.uiproof(&["run"]).exits(1);
    let cause = |id: &str| project.result(id)["finding"]["causes"][0].as_str().unwrap_or_default().to_owned();
    assert_eq!(cause("renamed"), "button \"Remove\" has taken its place; if that is meant, write `target: Remove`");
    assert_eq!(cause("check"), "the nearest are button \"Remove\"");
    assert_eq!(cause("unclear"), "say which, as in `target: Remove, near: Tern` or `target: Remove, near: Gull`");
    let error = &project.result("leak")["finding"]["actual"];
    assert_eq!(error, "Error: leak at src/boat.ts:3:1 (served as /assets/app.js:1:25)");
}
