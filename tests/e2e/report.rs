//! The HTML report, which uiproof itself reads from disk, and the output for CI.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Outcome, Owned, Project, Reply, Server, form, signal};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn shop(colour: &str) -> String {
    format!(
        "<h1 style='color:{colour}'>Shop</h1><p id=total style='position:absolute;left:40px;top:1500px;width:100px;height:20px;margin:0'>7</p>\
         <button onclick=\"console.log('saving');fetch('/api/save?key=k3y',{{method:'POST'}})\">Save</button>"
    )
}

#[test]
fn a_report_opens_from_any_folder_and_shows_why_each_flow_failed() {
    let server = Server::start()
        .page("/", &shop("black"))
        .route("/api/save", |_| Reply::json("{}").status(500))
        .route("/api/cart", |_| Reply::json(json!({"total": 9})));
    let total = "read_back, http: /api/cart, timeout: 200ms, expect: [{path: $.total, text_of: '#total'}]";
    let project = Project::at(&server.url, "viewport: 640x400")
        .flow("a-home", "name: The home page", &["open, url: /", "assert_text, expected: Shop", "hover, target: Save"])
        .flow("looks", "", &["open, url: /", "assert_screenshot, filename: shop.png"])
        .flow("save", &format!("name: '{MARKUP}'"), &["open, url: /", "click, target: Save"])
        .flow("total", "", &["open, url: /", total, "click, target: Save"])
        .file(".gitignore", "_regressions.yaml\n_baselines\nsummary.md\n")
        .committed();
    project.uiproof(&["run", "looks", "--update-baselines"]).exits(0);
    server.set_page("/", &shop("red"));
    let mut run = project.command(&["run", "--filmstrip", "--slow-mo", "50ms"]);
    run.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    run.env("GITHUB_WORKSPACE", project.path().parent().unwrap());
    let folder = project.path().file_name().unwrap().display();
    Outcome::from(run.output().unwrap())
        .exits(1)
        .says(&format!("::error file={folder}/visual-tests/save.yaml,line=3,col=29,title=FAIL save::a request failed"));
    assert!(project.read("summary.md").starts_with("### ❌ uiproof run: 3 of 4 flows failed"));
    assert!(project.read("visual-tests/_results/junit.xml").contains(r#"tests="4" skipped="0" failures="3""#));
    assert_eq!(project.result("total")["outlines"], json!([{"x": 40, "y": 1500, "width": 100, "height": 20}]));

    let moved = Project::empty();
    fs::rename(project.path().join("visual-tests/_results/report"), moved.path().join("report")).unwrap();
    moved.write("visual-tests/_config.yaml", format!("base_url: file://{}/report/index.html", moved.path().display()));
    let shows = |text: &str| format!("assert_text, expected: '{text}'");
    let is = |selector: &str, expect: &str| format!("assert, selector: '{selector}', expect: '{expect}'");
    let (click, press) =
        (|target: &str| format!("click, target: '{target}'"), |key: &str| format!("press, key: '{key}'"));
    let holds = |script: &str| format!("eval, js: '{script}', expected: true");
    let steps = [
        "open, url: '{base_url}'".to_owned(),
        shows("3 of 4 flows failed"),
        shows(MARKUP),
        is(".flow:last-child", "text-contains:The home page"),
        is("#flow-looks .pill", "text-equals:flaky"),
        is("#flow-save tr.fail", "text-contains:/api/save 500"),
        is("#flow-save td", "text-equals:saving"),
        is("#flow-save rect", "count:1"),
        is("#flow-total tr.fail", "text-contains:data: 9"),
        shows("1 step not run"),
        holds(r##"document.querySelector("#flow-total .viewport").scrollTop > 500"##),
        click("Difference"),
        is(".diff img", "visible"),
        click("Slider"),
        is(".diff img", "hidden"),
        "press, target: Difference, key: Tab".to_owned(),
        press("End"),
        holds(r#"getComputedStyle(document.querySelector(".after")).clipPath.includes("100%")"#),
        click("Passed 1"),
        is(".flow", "count:1"),
        press("j"),
        press("Enter"),
        shows("Code alone decided. 1 check of the screen held"),
        press("ArrowLeft"),
        shows("The screen after step 2"),
        click("All 4"),
        press("/"),
        "type, value: data-mismatch".to_owned(),
        shows("1 of 4 flows"),
        click("Dark theme"),
        holds(r#"getComputedStyle(document.body).backgroundColor == "rgb(19, 21, 24)""#),
        "viewport, size: 360x740".to_owned(),
        holds("document.documentElement.scrollWidth <= innerWidth"),
    ];
    moved.flow("report", "timeout: 90s", &steps.each_ref().map(String::as_str)).uiproof(&["run"]).exits(0);

    let page = project.uiproof(&["report", "--json"]).exits(0).json()["report"].as_str().unwrap().to_owned();
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("3 of 4 flows failed") && !page.contains(MARKUP));
    project.write("visual-tests/_results/visual-results.json", "{");
    project.uiproof(&["report", "--rebuild"]).exits(3).says("visual-results.json cannot be read");
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_the_report_leads_its_reader_to_each_failure() {
    let prices =
        |price: &str| format!("<h1>Prices</h1>{}", format!("<p style='margin:2000px 0'>Kettle {price}").repeat(2));
    let server = Server::start()
        .page("/", &shop("black"))
        .page("/help", "<h1>Help</h1>")
        .page("/prices", &prices("$10"))
        .route("/api/save", |_| Reply::json("{}").status(500));
    let (shot, ask) = ("assert_screenshot, filename: page.png", "llm-check, criteria: The page is tidy");
    let project = Project::at(&server.url, "viewport: 640x400")
        .flow("save", "", &["open, url: /", "click, target: Save", "open, url: /help", "assert_text, expected: Help"])
        .flow("prices", "", &["open, url: /prices", shot])
        .flow("gone", "", &["open, url: /help", "click, target: Print, timeout: 500ms"])
        .flow("asks", "", &["open, url: /help", ask, ask, shot, "assert_screenshot, filename: other.png"])
        .flow("waits", "", &["open, url: /help", "wait, duration: 500ms", "assert_text, expected: Help"]);
    project.uiproof(&["run", "prices", "--update-baselines"]).exits(0);
    server.set_page("/prices", &prices("$99"));
    let (checkout, folder) = (project.path().parent().unwrap(), project.path().file_name().unwrap().display());
    Outcome::from(project.command(&["run"]).env("CI_PROJECT_DIR", checkout).output().unwrap())
        .exits(1)
        .says("evidence/asks/page.png");
    let failure = "visual-tests/_results/evidence/save/failure.png";
    assert!(project.read("visual-tests/_results/junit.xml").contains(&format!("[[ATTACHMENT|{folder}/{failure}]]")));
    project.browse("report/reading.js");

    // Only the page with the button is this tall.
    for flags in [&["run", "save"][..], &["run", "save", "--filmstrip"]] {
        project.uiproof(flags).exits(1).says(failure);
        let png = fs::read(project.path().join(failure)).unwrap();
        assert!(u32::from_be_bytes(png[20..24].try_into().unwrap()) > 1500);
        assert!(project.read("visual-tests/_results/evidence/save/dom.html").contains("Save</button>"));
        assert!(project.read("visual-tests/_results/report/index.html").contains("The screen when step 2 failed"));
    }
}

#[test]
fn a_capture_blames_the_load_and_does_not_pass_a_mismatch() {
    let server = Server::start()
        .page("/data", &form("out.textContent='Saved'", "<script>fetch('/api/cart?status=500')</script>"))
        .route("/page", |_| Reply::html(&form("", "")).status(500))
        .page("/dead", &form("", ""));
    let project = Project::empty().file("steps.yaml", "steps: [{action: click, target: Save}]");
    let capture = |path: &str| {
        let url = format!("{}{path}", server.url);
        let flow = &project
            .uiproof(&["capture", "--url", &url, "--steps", "steps.yaml", "--out", "out", "--json"])
            .json()["flow"];
        (flow["finding"].clone(), project.read("out/report.html"))
    };
    for path in ["/data", "/page"] {
        let (finding, report) = capture(path);
        assert!(finding["message"].as_str().unwrap().ends_with("before the first step"), "{finding}");
        assert!(finding["step"].is_null() && finding["location"].is_null(), "{finding}");
        assert!(!report.contains("class=\"blamed\"") && !report.contains("class=\"errors\""));
    }
    let (finding, report) = capture("/dead");
    assert_eq!((&finding["rule"], &finding["step"]), (&json!("nothing-changed"), &json!(1)));
    assert!(report.contains("class=\"flow fail\""));
}

#[test]
fn there_is_no_report_before_a_run_and_completions_know_the_flags() {
    let project = Project::empty();
    project.uiproof(&["report"]).exits(3).says("`uiproof run` writes one");
    assert!(!project.has("visual-tests"));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        project.uiproof(&["completions", shell]).exits(0).says("update-baselines");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Xvfb")]
fn a_headed_run_needs_a_display_and_opens_a_real_window() {
    let server = Server::start().page("/", "<h1>Shop</h1>");
    let is_headed = "eval, js: '!navigator.userAgent.includes(\"Headless\")', expected: true";
    let project = Project::at(&server.url, "").flow("home", "", &["open, url: /", is_headed]);
    let project = project.env("DISPLAY", "").env("WAYLAND_DISPLAY", "");
    project.uiproof(&["run", "--headed"]).exits(2).says("no display for --headed");

    let mut xvfb = Command::new("Xvfb");
    let mut xvfb = Owned(xvfb.args(["-displayfd", "1", "-nolisten", "tcp"]).stdout(Stdio::piped()).spawn().unwrap());
    let number = BufReader::new(xvfb.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    project.env("DISPLAY", &format!(":{number}")).uiproof(&["run", "--headed"]).exits(0);
    // Unlike a kill, this lets it remove its socket.
    signal(xvfb.0.id() as i32, "TERM");
    xvfb.0.wait().unwrap();
}
