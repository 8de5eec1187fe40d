//! The rules that every screenshot is held to, and baselines.

use crate::support::{Project, Server, Twins, form};

const SHOT: &str = "screenshot, filename: end.png";
const RING: &str = "<style>@keyframes r{to{transform:rotate(1turn)}}.ring{width:30px;height:30px;border:4px solid #39c;animation:r 1s infinite}</style>";

#[test]
fn every_screenshot_is_inspected() {
    let sound = |rest: &str| format!("<h1>Orders</h1>{rest}");
    let overlay = "<vite-error-overlay><template shadowrootmode=open><div style='position:fixed;inset:0'>Unexpected token</div></template></vite-error-overlay>";
    Twins::of(&[SHOT])
        .breaks("blank-screen", "empty", "<div id=app style='height:60px;background:#036'></div>")
        .breaks("blank-screen", "all-covered", sound("<div style='position:fixed;inset:0;background:#fff'></div>"))
        .breaks("blank-screen", "only-dev-tools-in-a-shadow-root", "<astro-dev-toolbar><template shadowrootmode=open><button>Menu</button></template></astro-dev-toolbar>")
        .breaks("blank-screen", "only-dev-tools-of-a-component", "<my-app><template shadowrootmode=open><footer class=TanStackRouterDevtools><button>Router</button></footer></template></my-app>")
        .breaks("blank-screen", "only-dev-tools", "<div id=app></div><footer class=TanStackRouterDevtools><button>TanStack Router</button></footer>")
        .breaks("blank-screen", "empty-canvas", "<canvas></canvas>")
        .breaks("stuck-spinner", "ring", sound(&format!("{RING}<div class=ring></div>")))
        .breaks("stuck-spinner", "role", sound("<div role=progressbar style='width:40px;height:9px;background:#39c'></div>"))
        .breaks("stuck-spinner", "words", sound("<p>Loading…</p>"))
        .breaks("broken-image", "image", sound("<img src=/missing.png alt=Logo>"))
        .breaks("broken-image", "lazy-image", sound("<div style=height:9000px></div><img loading=lazy src=/missing.png alt=Logo>"))
        .breaks("broken-image", "image-without-alt", sound("<img src=/api/x>"))
        .breaks("error-overlay", "vite", sound(overlay))
        .breaks("error-overlay", "webpack", sound("<iframe id=webpack-dev-server-client-overlay srcdoc='Compiled with problems'></iframe>"))
        .breaks("error-alert", "alert", sound("<div role=alert>Something went wrong</div>"))
        .passes("spinner-that-goes", sound(&format!("{RING}<div id=s class=ring></div><script>setTimeout(()=>s.remove(),2500)</script>")))
        .passes("hidden-spinner", sound(&format!("{RING}<div class='ring spinner' style=opacity:0></div>")))
        .passes("progress", sound("<progress value=3 max=9></progress><p>Loading dock 4 is free.<div class=downloader>Files</div>"))
        .passes("turning-logo", sound(&format!("{RING}<svg class=ring style=border:0><circle r=9 /></svg>")))
        .passes("sound-images", sound("<img src='/api/i?type=image/svg%2Bxml&body=%3Csvg xmlns=%22http://www.w3.org/2000/svg%22/%3E'><img hidden src=/missing.png><div style=height:9000px></div><img loading=lazy src='/api/lazy?delay=300&type=image/svg%2Bxml&body=%3Csvg xmlns=%22http://www.w3.org/2000/svg%22/%3E'>"))
        .passes("next-dev-tools", sound("<nextjs-portal><template shadowrootmode=open><button>N</button></template></nextjs-portal>"))
        .passes("harmless-alerts", sound("<div role=alert>Imported with no errors</div><div role=alert hidden>Error</div><p class=error>Error handling is explained below."))
        .passes("drawing", "<canvas id=c></canvas><script>c.getContext('2d').fillRect(0,0,50,50)</script>")
        .run();
}

#[test]
fn the_end_is_pictured_again_only_if_the_page_has_changed() {
    let later = |change: &str| form(&format!("setTimeout(()=>{change},1500)"), "");
    let project = Twins::of(&["click, target: Save", "screenshot, filename: saved.png"])
        .passes("still", form("fetch('/api/orders',{method:'POST'})", ""))
        .passes("changed", later("document.body.style.color='teal'"))
        .breaks("blank-screen", "blanked", later("document.body.replaceChildren()"))
        .run();
    let has_last = |id| project.has(&format!("visual-tests/_results/evidence/{id}/end.png"));
    assert_eq!(["still", "changed"].map(has_last), [false, true]);
}

#[test]
fn a_picture_of_a_tall_page_is_no_resize_but_a_narrow_window_is() {
    let page = "<p id=out>Draft kept</p><div style=height:3000px></div>
        <script>matchMedia('(max-width: 500px)').onchange = () => out.textContent = 'Menu folded'</script>";
    let steps = [
        "screenshot",
        "screenshot",
        "screenshot",
        "assert_text, expected: Draft kept",
        "viewport, size: 400x700",
        "assert_text, expected: Menu folded",
    ];
    Twins::of(&steps).passes("responsive", page).run();
}

#[test]
fn an_alert_that_a_step_expects_is_no_error() {
    let refusing = || form("e.textContent='Error: that name is taken'", "<div id=e role=alert></div>");
    Twins::of(&["click, target: Save", "assert, selector: '#e', expect: visible", SHOT])
        .passes("by-selector", refusing())
        .run();
    Twins::of(&["click, target: Save", "assert_text, expected: Order"])
        .breaks("error-alert", "unexpected", refusing())
        .breaks(
            "error-alert",
            "gone-by-navigation",
            form("e.textContent='Error: no';setTimeout(()=>location='/',500)", "<div id=e role=alert></div>"),
        )
        .breaks("error-alert", "native", form("alert('Failed to save')", ""))
        .run();
}

#[test]
fn a_huge_page_is_cut_and_says_so() {
    let project = Twins::of(&[SHOT]).passes("huge", "<h1>Top</h1><div style=height:900000px></div>").run();
    assert!(project.result("huge")["notes"][0].as_str().unwrap().contains("cut"));
}

#[test]
fn flows_that_share_a_screenshot_name_keep_their_own_pictures_inside_the_results() {
    let server = Server::start();
    let project = Project::at(&server.url, "").flow("a", "", &[SHOT, SHOT]).flow("deep/b", "", &[SHOT]).flow(
        "c",
        "",
        &["screenshot, filename: ../../../own.png"],
    );
    project.uiproof(&["run"]).exits(0);
    for picture in ["a/end.png", "a/end-step-2.png", "deep/b/end.png", "own.png"] {
        assert!(project.has(&format!("visual-tests/_results/screenshots/{picture}")), "{picture}");
    }
}

#[test]
fn a_baseline_changes_only_on_request() {
    let page = |price: &str, time: &str| format!("<h1>Teapot</h1><p>{price}<p id=time>{time}");
    let server = Server::start().page("/item", &page("$24", "09:00"));
    let project = Project::at(&server.url, "").flow(
        "item",
        "",
        &["open, url: /item", "assert_screenshot, filename: item.png, mask: '#time'"],
    );
    project.uiproof(&["run"]).exits(4).says("--update-baselines");
    assert!(!project.has("visual-tests/_baselines"));
    project.uiproof(&["run", "--update-baselines"]).exits(0);
    server.set_page("/item", &page("$24", "17:45"));
    project.uiproof(&["run"]).exits(0);
    server.set_page("/item", &page("$29", "17:45"));
    project.uiproof(&["run"]).exits(1).says("item.diff.png");
    project.uiproof(&["run"]).exits(1);
}

#[test]
fn an_unanswered_question_is_undecided_but_a_mechanical_failure_still_fails() {
    let server = Server::start();
    let project = Twins::of(&[
        "llm-check, criteria: Seven bars, severity: warning, screenshot: chart.png",
        "assert_text, expected: Sales",
    ])
    .breaks("llm_steps_pending", "unjudged", "<h1>Sales</h1>")
    .breaks("check-failed", "wrong", "<h1>Other</h1>")
    .run_on(&server);
    let unjudged = project.result("unjudged");
    assert_eq!((&unjudged["status"], &unjudged["llm_steps_pending"]), (&"SKIPPED".into(), &1.into()));
    project.uiproof(&["run", "unjudged"]).exits(4);
}
