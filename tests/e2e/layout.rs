//! `assert_layout` and `assert_accessible`: faults that a person sees at some width, and designs that only look like them.

use crate::support::{Project, Server, Twins};

const BROKEN: &str = "broken-layout";
const LINE: &str = "overflow:hidden;white-space:nowrap";
const LOGO: &str =
    "width=100 height=40 style=background:#235 src='data:image/svg+xml,<svg xmlns=\"http://www.w3.org/2000/svg\"/>'";
const FOOTER: &str = "<footer style='position:fixed;inset:auto 0 0;height:60px;background:#ccc'>Help</footer>";

fn bar(height: u32) -> String {
    format!(
        "<header style='position:fixed;inset:0 0 auto;height:{height}px;background:#235'></header>\
         <p style=margin-top:60px>Gale warning<h1 style='margin:80px 0 2000px'>Harbour</h1>"
    )
}

#[test]
fn each_fault_is_named_with_its_element_and_its_widths() {
    let cases = [
        (
            "wide",
            "<h1>Berths</h1><input aria-label=Berth style='all:unset;width:400px'>".to_owned(),
            "input \"Berth\" makes the page scroll sideways at 320 to 404 px",
        ),
        (
            "away",
            "<style>body{overflow-x:hidden}</style><h1>Cart</h1><p style=margin-left:400px>Total".to_owned(),
            "p \"Total\" is off the screen at 320 to 4",
        ),
        (
            "cut",
            format!(
                "<style>@media(min-width:701px) and (max-width:702px){{button{{width:50px;{LINE}}}}}</style><button>Proceed to payment</button>"
            ),
            "is cut off at 701 to 702 px",
        ),
        (
            "only-when-narrow",
            format!(
                "<style>@media(min-width:401px) and (max-width:402px){{button{{width:50px;{LINE}}}}}</style><h1>Cart</h1><p id=p>\
                 <script>onresize=()=>p.innerHTML=innerWidth<600?'<button>Proceed to payment</button>':''</script>"
            ),
            "is cut off at 401 to 402 px",
        ),
        (
            "script",
            format!(
                "<button id=b>Proceed to payment</button><script>matchMedia('(width >= 900px) and (width < 905px)').onchange=e=>setTimeout(()=>b.style=e.matches?'width:50px;{LINE}':'',50)</script>"
            ),
            "is cut off at 900 to 904 px",
        ),
        ("covered", bar(100), "p \"Gale warning\" is covered by header at 320 to 1440 px"),
        (
            "collides",
            "<p>Return ticket to the islands<b style=position:absolute;left:60px>£48.00</b>".to_owned(),
            "collides with b \"£48.00\"",
        ),
        (
            "faint",
            "<h1>Bill</h1><input value=Approved style=color:#f4f4f4>".to_owned(),
            "is too faint to read at 320 to 1440 px",
        ),
        (
            "dark-by-script",
            "<h1>Bill</h1><script>matchMedia('(prefers-color-scheme:dark)').onchange=e=>document.body.style.background=e.matches?'#111':''</script>".to_owned(),
            "at 320 to 1440 px in the dark scheme",
        ),
        (
            "dark",
            "<style>@media(prefers-color-scheme:dark){body{background:#111}}</style><h1>Bill</h1>".to_owned(),
            "at 320 to 1440 px in the dark scheme",
        ),
        (
            "last-line",
            format!("<h1>Terms</h1><p style=margin-top:2000px>The end{FOOTER}"),
            "p \"The end\" is covered by footer",
        ),
        (
            "blank-overhang",
            "<div style=width:100vw;background:#eee>Banner</div>".to_owned(),
            "makes the page scroll sideways at 320 to 1440 px",
        ),
        (
            "framed",
            "<p style=height:900px>Top</p><iframe style=width:90% srcdoc='<p style=color:#fbfbfb>Due'></iframe>"
                .to_owned(),
            "p \"Due\" is too faint",
        ),
        (
            "spills",
            "<button style='width:60px;white-space:nowrap;background:#14a;color:#fff'>Proceed to payment</button>"
                .to_owned(),
            "is too faint",
        ),
        (
            "sticks-out",
            "<div style='width:90px;border:1px solid'><p>ada.kiln@potteries.example</div>".to_owned(),
            "p \"ada.kiln@potteries.example\" sticks out of div at 320 to 1440 px",
        ),
        (
            "wide-box",
            "<h1>Map</h1><div style=width:400px;height:90px;background:#f4f4f4></div>".to_owned(),
            "div makes the page scroll sideways at 320 to 400 px",
        ),
        (
            "cut-in-two",
            "<div style=width:900px><b style=margin-left:280px>Departures</b><i style=margin-left:400px>Far</i></div>"
                .to_owned(),
            "b \"Departures\" (and 2 others) makes the page scroll sideways",
        ),
        (
            "field-off-left",
            "<h1>Berths</h1><input aria-label=Berth style=float:right;box-sizing:border-box;width:320px>".to_owned(),
            "input \"Berth\" is off the screen at 320 to 323 px",
        ),
        (
            "logo-off-left",
            format!(
                "<style>html,body{{overflow-x:hidden}}</style><p style=margin-left:-40px><img alt=Kiln {LOGO}>Kiln"
            ),
            "img \"Kiln\" is off the screen at 320 to 1440 px",
        ),
    ];
    let twins = cases.iter().fold(Twins::of(&["assert_layout"]), |twins, (id, page, _)| twins.breaks(BROKEN, id, page));
    let project = twins.breaks("blank-screen", "blank", "").run();
    for (id, _, said) in cases {
        let result = project.result(id);
        assert!(result["finding"]["actual"].as_str().unwrap().contains(said), "{}", result["finding"]);
    }
    // The picture is of the window in which the fault was seen.
    let png = std::fs::read(
        project.path().join("visual-tests/_results").join(project.result("cut")["screenshot"].as_str().unwrap()),
    )
    .unwrap();
    assert_eq!(png[16..20], 701u32.to_be_bytes());
}

#[test]
fn what_is_meant_to_be_cut_or_on_top_passes() {
    let slides = "<div style='flex:0 0 80%'>A first slide with a long caption on it</div>".repeat(3);
    let designs = [
        format!("<p style='width:90px;{LINE};text-overflow:ellipsis'>Minutes of the annual meeting"),
        "<p style='width:90px;overflow:hidden;display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:2'>Minutes of the annual meeting of the board".to_owned(),
        "<div style=overflow-x:auto><table style=min-width:900px><tr><td>Monday<td>Friday</table></div>".to_owned(),
        format!("<section><div style=overflow:hidden><div style=display:flex>{slides}</div></div><button>Next</button></section>"),
        "<aside style='position:fixed;top:0;right:0;width:260px;transform:translateX(100%)'><a href=/>Settings</a></aside>".to_owned(),
        "<a href=#m style=position:absolute;left:-999px>Skip</a><a href=/ style=display:block;width:20px;overflow:hidden;text-indent:100%>Home</a>".to_owned(),
        "<div style=position:relative><ul role=menu style=position:absolute;margin:0;background:#eee><li>Rename the file</ul>Text under the menu</div>".to_owned(),
        "<div style=position:relative><canvas style='position:absolute;width:99px;height:30px'></canvas>Text under a clear picture<br><br><br></div>".to_owned(),
        "<div style='position:relative;color:#fff'><svg width=200 height=30><rect width=200 height=30 /></svg><p style='position:absolute;top:4px;margin:0'>White on a picture</div>".to_owned(),
        "<h2 style=line-height:.9;width:90px>Tight lines <b>that</b> nearly touch</h2><button disabled style=color:#ddd>Send</button>".to_owned(),
        "<ins style=display:block;width:728px;height:90px></ins>".to_owned(),
        "<div style='border:1px solid'><p style=margin-top:-10px>Set into the edge<p style=position:relative;top:24px>Hung below</div><br>".to_owned(),
        "<div style=width:90px;background:#fff>ada.kiln@potteries.example</div>".to_owned(),
        "<svg width=60 height=30><rect width=60 height=30 /><text x=9 y=20 fill=#fff>13</text></svg>".to_owned(),
        format!("<p style=margin-left:-40px><img alt='' {LOGO}><p style=position:absolute;left:-40px><img alt=Leaf {LOGO}>"),
    ];
    let dialog =
        "<p>Choose what suits you.<dialog id=d style=margin:0>Change your plan?</dialog><script>d.showModal()</script>";
    Twins::of(&["assert_layout"])
        .passes("designs", designs.map(|design| format!("<div>{design}</div>")).concat())
        .passes("clear-overhang", "<div style=width:100vw;margin-left:8px>Banner</div>")
        .passes(
            "boxless-overhang",
            "<style>html{background:#ccc}p::after{content:'';position:absolute;right:-9px;padding:9px}</style><p>Tides",
        )
        .passes("dialog", dialog)
        .passes("bars", bar(50) + FOOTER + "<p style='position:absolute;top:680px'>Scrolling frees this")
        .run();
}

#[test]
fn a_layout_check_can_be_narrowed_and_leaves_the_page_as_it_was() {
    let page = "<style>@media(prefers-color-scheme:dark){:root{color-scheme:dark}}</style><h1 style=width:600px>Desk</h1>\
        <p id=known style=color:#fdfdfd>Faint</p><p style=margin-top:2000px>End";
    let state = "[innerWidth, innerHeight, scrollY, matchMedia(''(prefers-color-scheme: dark)'').matches]";
    let same = format!("eval, js: '{state}', expected: '[1280, 720, 300, false]'");
    Twins::of(&["scroll, by: 300", "assert_layout, min_width: 768, ignore: '#known'", &same])
        .passes("narrowed", page)
        .breaks(BROKEN, "another", page.replace("known", "other"))
        .run();
}

#[test]
fn a_phone_and_a_set_clock_change_no_verdict() {
    let page = |style: &str| {
        format!("<meta name=viewport content=width=device-width><h1>Bill</h1><p style='{style}'>Due on Friday")
    };
    Twins::of(&["assert_layout", "assert_accessible", "eval, js: innerWidth, expected: 412"])
        .keys("device: Pixel 7\nclock: 2026-03-04T22:30:00Z")
        .passes("sound", page(""))
        .breaks(BROKEN, "wide", page("width:600px;background:#ccc"))
        .breaks(BROKEN, "cut", page(&format!("width:50px;{LINE}")))
        .run();
}

#[test]
fn look_notes_a_layout_fault_and_a_flow_without_the_check_passes() {
    let server = Server::start().page("/", "<h1>Berths</h1><p style=color:#fafafa>Key open-sesame-42");
    let project = Project::at(&server.url, "credentials: {username: ada, password: open-sesame-42}");
    let said = project.uiproof(&["look", "/"]).exits(0).says("layout: p \"Key ").says("is too faint to read").output();
    assert!(!said.contains("open-sesame-42"), "{said}");
    project.uiproof(&["init"]).exits(0).says("layout of /: p \"Key ");
    project.uiproof(&["run"]).exits(0);
}

#[test]
fn only_a_grave_finding_of_axe_fails_a_flow() {
    let page = |rest: &str| format!("<html lang=en><title>List</title><main><h1>List</h1>{rest}</main>");
    let project = Twins::of(&["assert_accessible, ignore: '#ad', skip: color-contrast"])
        .passes("named", page("<button aria-label=Add></button><h4 style=color:#bbb>Pale</h4><button id=ad></button>"))
        .breaks("not-accessible", "unnamed", page("<button></button>"))
        .breaks("not-accessible", "framed", page("<iframe title=Form srcdoc='<input>'></iframe>"))
        .run();
    assert!(project.result("named")["notes"].to_string().contains("heading-order"));
    let unnamed = project.result("unnamed");
    assert!(unnamed["finding"]["actual"].as_str().unwrap().starts_with("button-name (critical)"), "{unnamed}");
    assert_eq!(unnamed["outlines"].as_array().unwrap().len(), 1);
    Twins::of(&["assert_accessible, skip: colour"]).breaks("invalid-flow", "mistyped", page("")).run();
}
