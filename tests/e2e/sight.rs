//! `near`, icons, and what `look` and the crawl see.

use crate::support::{Project, Server, Twins};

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
    let look = project.uiproof(&["look", "/"]).exits(0).stdout;
    let steps: Vec<_> = look.lines().filter(|line| line.starts_with("  - ")).collect();
    insta::assert_snapshot!(steps.join("\n"));
    let said = ["Ticked Tern", "Edit Tern", "Ticked Gull", "Edit Gull", "Card", "Dropped", "Faded", "Low"];
    let checked =
        |(step, said)| format!("{step}\n  - {{action: assert, selector: '#out', expect: 'text-equals:{said}'}}\n");
    let flow: String = steps.iter().zip(said).map(checked).collect();
    project.file("visual-tests/all.yaml", format!("steps:\n{flow}")).uiproof(&["run"]).exits(0);
}
