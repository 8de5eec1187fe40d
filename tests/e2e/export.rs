//! Exported specs under stock Playwright Test: each passes on its working page, and fails on the broken twin.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value as Json, json};
use uiproof_core::export::{SelectorStrategy, SpecOptions, playwright_spec, shared_helpers};
use uiproof_core::flow::{self, Flow, NoIncludes};
use uiproof_core::input::Source;
use uiproof_core::project::config::Config;

use crate::support::{Outcome, Project, ROOT, Reply, Server};

/// Specs in a project of their own, which has nothing of uiproof in it.
pub struct Specs {
    pub project: Project,
    pub options: SpecOptions,
}

fn flow(id: &str, keys: &str, steps: &[&str]) -> Flow {
    let steps: String = steps.iter().map(|step| format!("  - {{action: {step}}}\n")).collect();
    let source = Source::new(format!("{id}.yaml"), &format!("steps:\n{steps}{keys}\n"));
    let parsed = flow::parse(id, &source, &Config::default(), &NoIncludes);
    parsed.value.unwrap_or_else(|| panic!("{:?}", parsed.problems))
}

pub fn browser() -> String {
    let path = std::env::var_os("PATH").unwrap();
    let names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
    let on_path = || {
        let places = names.iter().flat_map(|name| std::env::split_paths(&path).map(move |dir| dir.join(name)));
        places.into_iter().find(|place| place.exists()).map(|place| place.display().to_string())
    };
    std::env::var("UIPROOF_BROWSER").ok().or_else(on_path).expect("no browser: set UIPROOF_BROWSER")
}

impl Specs {
    pub fn at(server: &Server) -> Self {
        let config =
            json!({"fullyParallel": true, "workers": 2, "use": {"launchOptions": {"executablePath": browser()}}});
        let project = Project::empty().file("playwright.config.js", format!("module.exports = {config};"));
        project.write("specs/helpers.ts", shared_helpers());
        let mut options = SpecOptions::default();
        options.helpers = Some("./helpers".into());
        (options.base_url, options.project_root) = (Some(server.url.clone()), Some("..".into()));
        options.config.step_timeout = std::time::Duration::from_secs(2);
        Self { project, options }
    }

    fn add(&self, id: &str, keys: &str, steps: &[&str]) {
        self.project.write(&format!("specs/{id}.spec.ts"), playwright_spec(&flow(id, keys, steps), &self.options).text);
    }

    /// The status of each spec, followed by its error.
    pub fn run(&self, args: &[&str], env: &[(&str, &str)]) -> BTreeMap<String, String> {
        let mut command = Command::new("node");
        command
            .arg(format!("{ROOT}/node_modules/@playwright/test/cli.js"))
            .args(["test", "--reporter=json"])
            .args(args);
        command.current_dir(self.project.path()).env("NODE_PATH", format!("{ROOT}/node_modules"));
        let report = Outcome::from(command.envs(env.iter().copied()).output().unwrap()).json();
        assert_eq!(report["errors"], json!([]));
        let verdict = |file: &Json| {
            let result = &file["suites"][0]["specs"][0]["tests"][0]["results"][0];
            let id = file["title"].as_str().unwrap().trim_start_matches("specs/").trim_end_matches(".spec.ts");
            let message = result["error"]["message"].as_str().unwrap_or_default();
            (id.to_owned(), format!("{} {message}", result["status"].as_str().unwrap()).trim().to_owned())
        };
        report["suites"].as_array().unwrap().iter().map(verdict).collect()
    }
}

#[track_caller]
fn assert_fails(verdict: &str, reason: &str) {
    assert!(verdict.starts_with("failed") && verdict.contains(reason), "`{reason}` is not in: {verdict}");
}

const ORDERS: &str =
    r#"{"orders": [{"name": "Kitchen", "n": 7}, {"name": "Hall", "n": 8}], "none": [], "total": 1234.5}"#;

#[test]
fn every_action_check_and_effect_passes_on_a_working_page() {
    let server = Server::start()
        .page("/workshop", include_str!("export/workshop.html"))
        .route("/orders", |_| Reply::json(ORDERS));
    let mut specs = Specs::at(&server);
    specs.options.config.step_timeout *= 5;
    specs.project.write("visual-tests/plan.txt", "a plan");
    let database = rusqlite::Connection::open(specs.project.path().join("shop.db")).unwrap();
    database.execute_batch("create table t(name); insert into t values ('O''Hara; $(x)')").unwrap();
    let effects = "effects:
  - {kind: network_request, value: POST /api/save returned 2xx}
  - {kind: dom_state_change, value: \"'Kitchen' appears in #orders\"}
  - {kind: dom_state_change, value: '#hint disappears'}
  - {kind: dom_state_change, value: '#out changes'}
  - {kind: url_change, url: '{base_url}/orders/*'}
  - {kind: console_sentinel, text: saved-once}";
    let saves = [
        "open, url: /workshop",
        "fill, target: Title, value: 'No. {session_id}'",
        "type, target: Notes, value: abc",
        "press, key: backspace",
        "assert, selector: '#notes', expect: focused",
        "assert, selector: '#notes', expect: 'value:ab'",
        "select, target: Room, option: Kitchen",
        "check, target: Gift",
        "uncheck, target: News",
        "upload, target: Plan, file: plan.txt",
        "click, target: Save, within: form",
        "assert_text, expected: Saving",
        "assert_text, expected: 'no. {session_id},ab,k,plan.txt', target: '#out', screenshot: saved",
        "assert_url, expected: '/orders/:id?tab=a b'",
        "assert, selector: '#gift', expect: checked",
        "assert, selector: '#news', expect: unchecked",
        "assert, selector: '#off', expect: disabled",
        "assert, selector: '#room', expect: enabled",
        "assert, selector: '#ghost', expect: hidden",
        "assert, selector: '#ghost', expect: exists",
        "assert, selector: '#hint', expect: absent",
        "assert, selector: li, within: '#orders', expect: 'count:2'",
        "assert, selector: h1, expect: 'text-equals:Workshop'",
        "assert, selector: li, expect: 'text-contains:Hall'",
        r#"read_back, http: /orders, expect: [{path: '$.orders[*]', count: 2, count_of: li}, {path: $.total, text_of: b},
            {path: $..name, text_of: li, contains: Hall, equals: [Kitchen, Hall]}, {path: '$.none[*]', count: 0},
            {path: "$.orders[?@.n > 7 && !(@.name == 'Attic')].name", equals: Hall}, {path: $.gone, exists: false},
            {path: "$.orders[?match(@.name, 'K.*') || length(@.name) < 2]['n']", equals: 7},
            {path: '$.orders[*].n', equals: [7, 8]}, {path: '$.orders[:0:-1].n', equals: 8}, {path: '$.orders[-1].n', equals: 8}]"#,
        r#"read_back, command: 'printf ''["%s"]'' ${NAME}', expect: [{path: '$[0]', equals: '${NAME}'}]"#,
        "read_back, sqlite: {file: shop.db, query: 'select * from t where name = ${NAME}'}, expect: [{path: $, count: 1}]",
    ];
    // This one holds its own helpers.
    let helpers = specs.options.helpers.take();
    specs.add("saves", effects, &saves);
    specs.options.helpers = helpers;
    specs.options.selectors = SelectorStrategy::Strict;
    let others = [
        "open, url: '{base_url}/workshop'",
        "hover, target: Help",
        "assert_text, expected: It's hovered",
        "click, target: Help, count: 2",
        "assert_text, expected: Twice",
        "dialog, value: Ada, expected: your name",
        "click, target: Ask",
        "dialog, accept: false",
        "assert_text, expected: Ada false",
        "drag, target: Card, to: Bin",
        "assert_text, expected: Dropped",
        "download, target: Export, filename: orders, contains: Kitchen",
        "click, target: Inner",
        "assert_text, expected: Framed",
        "click, target: Shop",
        "tab",
        "assert, selector: 'text=Welcome', expect: visible",
        "tab, close: true",
        "viewport, size: 400x600",
        "scroll, to: top",
        "scroll, by: 300",
        "wait, duration: 10",
        "eval, js: '[innerWidth, scrollY]', expected: '[400, 300]'",
        "scroll, target: Footer",
        "eval, js: 'await 1; return scrollY > 1000', expected: true",
        "screenshot",
    ];
    specs.add("others", "name: \"odd */ `${x}` \\\" name\\nthrow 1\"", &others);
    let verdicts = specs.run(&[], &[("NAME", "O'Hara; $(x)")]);
    assert_eq!([&verdicts["saves"], &verdicts["others"]], ["passed"; 2]);
    assert!(specs.project.has("ai-tmp/verification/screenshots/saved.png"));
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_spec_fails_on_the_broken_twin() {
    let button = |script: &str| format!("<h1>Cart</h1><p id=out></p><button onclick=\"{script}\">Save</button>");
    let saves = |script: &str| button(&format!("out.textContent = 'Saved'; {script}"));
    let styled = |style: &str| saves(&format!("out.style = '{style}'"));
    let post = |query: &str| format!("fetch('/api/save?{query}', {{method: 'POST'}})");
    let noise = "fetch('/api/x?status=404'); console.error('Known noise'); setInterval(() => fetch('/api/slow'), 5000); \
        document.doctype.replaceWith(document.doctype.cloneNode()); \
        setInterval(() => fetch('/api/poll?status=500'), 40);";
    let (request, text) = ("{kind: network_request, url: /api/save}", "{kind: dom_state_change, text: Cart}");
    let reads = |check: &str| format!("read_back, http: /orders, expect: [{{{check}}}]");
    let sees = || "assert_text, expected: Saved".to_owned();
    let cases = [
        ("works", saves(&format!("{noise}{}", post(""))), sees(), request, ""),
        ("silent", button(""), sees(), "", "not visible"),
        ("transparent", styled("opacity: 0"), sees(), "", "not visible"),
        ("white", styled("color: white"), sees(), "", "not visible"),
        ("throws", saves("setTimeout(() => { throw Error('late') }, 300)"), sees(), "", "uncaught-error: Error: late"),
        ("rejects", saves("Promise.reject(Error('no'))"), sees(), "", "uncaught-error"),
        ("logs", saves("console.error('bad')"), sees(), "", "console-error: bad"),
        ("server", saves(&post("status=500&delay=400")), sees(), "", "returned 500"),
        (
            "retracts",
            saves(&format!("{}.then(() => out.remove())", post("status=409&delay=99"))),
            sees(),
            "",
            "not visible",
        ),
        ("unsent", format!("{}<script>{}</script>", saves(""), post("")), sees(), request, "not-witnessed"),
        ("held-before", saves(""), sees(), text, "not-witnessed"),
        ("twins", saves("") + "<button>Save</button>", sees(), "", "target-ambiguous"),
        ("lingers", saves(""), "assert, selector: '#out', expect: absent".to_owned(), "", "1 are visible"),
        ("stays", saves(""), "assert_url, expected: /done".to_owned(), "", "the address is"),
        ("miscounts", saves(""), reads("path: $.orders, count_of: p"), "", "data-mismatch"),
        ("misreads", saves("out.append(' 1,234.00')"), reads("path: $.total, text_of: p"), "", "data-mismatch"),
        ("mistyped", saves(""), reads("path: '$.ordrs[*]', count: 0"), "", "data-mismatch"),
    ];
    let server = Server::start().route("/orders", |_| Reply::json(ORDERS));
    let specs = Specs::at(&server);
    for (id, page, check, effect, _) in &cases {
        server.set_page(&format!("/{id}"), page);
        let keys = format!("allow_browser_errors: [known noise]\neffects: [{effect}]");
        specs.add(id, &keys, &[&format!("open, url: /{id}"), "click, target: Save", check]);
    }
    specs.add("judged", "", &["llm-check, criteria: It looks tidy"]);
    specs.add("missing", "", &["open, url: /nowhere"]);
    let verdicts = specs.run(&[], &[]);
    assert_eq!([&verdicts["works"], &verdicts["judged"]], ["passed", "skipped"]);
    assert_fails(&verdicts["missing"], "error-page");
    cases[1..].iter().for_each(|(id, .., reason)| assert_fails(&verdicts[*id], reason));
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_spec_and_its_flow_agree_on_every_twin() {
    let (paid, order) = ("assert_text, expected: Paid", "click, target: Order");
    let brief = "<p>Un<b id=out></b></p><button onclick=\"out.append('paid'); setTimeout(() => out.remove(), 200)\">Go</button>";
    let contains = |part: &str| format!("read_back, http: /notes, expect: [{{path: '$[*]', contains: {part}}}]");
    let (pays, gone) = ("onclick=\"document.body.append('Paid')\"", "assert, selector: '#it', expect: absent");
    let picks = |list: &str| format!("<div role=combobox aria-label=State {pays}>Pick</div>{list}");
    let (select, saved) = ("select, target: State, option: Open", "assert_text, expected: Saved");
    let (bin, sink) = ("<svg class=lucide-trash width=16 height=16></svg>", "click, target: trash, near: Gull");
    let cases: &[(&str, &str, &[&str], bool)] = &[
        ("faint", "<h1>Bill</h1><p style=color:#fdfdfd>Paid", &[paid], false),
        ("blurred", "<h1>Bill</h1><p style=filter:blur(8px)>Paid", &[paid], false),
        ("generated", "<style>p::after{content:'Paid'}</style><p></p>", &[paid], true),
        (
            "cropped",
            "<h1>Bill</h1><div style=height:40px;overflow:hidden><iframe srcdoc='<br><br><br><br>Paid'></iframe></div>",
            &[paid],
            false,
        ),
        ("echo", "<input aria-label=Note>", &["fill, target: Note, value: Paid", paid], false),
        (
            "under-dialog",
            "<p id=it>Row</p><div style='position:fixed;inset:0;background:#eee'>Sure?</div>",
            &[gone],
            false,
        ),
        (
            "scoped-frame",
            "<div id=a><iframe srcdoc='<p id=it>Row'></iframe></div>",
            &[&format!("{gone}, within: '#a'")],
            false,
        ),
        (
            "other-scope",
            "<div id=a>Empty</div><iframe srcdoc='<p id=it>Row'></iframe>",
            &[&format!("{gone}, within: '#a'")],
            true,
        ),
        (
            "box-first",
            &format!("<div {pays}>Order</div><h2>Order</h2><button>Order more</button>"),
            &[order, paid],
            true,
        ),
        ("button-first", &format!("<input placeholder=Order><button {pays}>Order</button>"), &[order, paid], true),
        ("one-address", "<a href=#a>Order</a> <a href=#a>Order</a>", &[order], true),
        ("two-addresses", "<a href=#a>Order</a> <a href=#b>Order</a>", &[order], false),
        ("hidden-control", "<h1>Order</h1><button hidden>Order</button>", &[order], false),
        ("disabled", "<button aria-disabled=true>Order</button>", &[order], false),
        (
            "option",
            &picks("<p>Open</p><div role=option onclick=\"document.body.append(' Saved')\">Open</div>"),
            &[select, saved],
            true,
        ),
        (
            "menu-item",
            &picks("<div role=menuitem onclick=\"document.body.append(' Saved')\">Open</div>"),
            &[select, saved],
            true,
        ),
        ("no-option", &picks("<button>Open</button>"), &[select], false),
        (
            "tidy",
            "<h1>Bill</h1><p style='width:90px;overflow:hidden;white-space:nowrap;text-overflow:ellipsis'>Due on the first Friday",
            &["assert_layout", "eval, js: innerWidth, expected: 1280"],
            true,
        ),
        (
            "cut",
            "<button style=width:50px;overflow:hidden;white-space:nowrap>Proceed to payment</button>",
            &["assert_layout"],
            false,
        ),
        (
            "under-bar",
            "<p>Gale warning</p><h1 style=margin-top:99px>Bill</h1><div style='position:fixed;inset:0 0 auto;height:60px;background:red'></div>",
            &["assert_layout"],
            false,
        ),
        (
            "collides",
            "<p>Return ticket to the islands<b style=position:absolute;left:60px>£48.00</b>",
            &["assert_layout"],
            false,
        ),
        (
            "dim",
            "<style>@media(prefers-color-scheme:dark){body{background:#111}}</style><h1>Bill</h1>",
            &["assert_layout"],
            false,
        ),
        ("named", "<main><button>Add</button></main><img>", &["assert_accessible, within: main"], true),
        ("unnamed", "<main><h1>List</h1><button></button></main>", &["assert_accessible, within: main"], false),
        ("late-timer", "<button onclick=\"setTimeout(() => null.x, 8000)\">Order</button>", &[order], false),
        ("cell", "<table><tr><td>No<td>Paid</table>", &[paid], true),
        ("badge", "<p><span>status</span><span style='margin-left:8px'>paid</span>", &[paid], true),
        ("prefix", "<p>Un<mark>paid</mark>", &[paid], false),
        ("negated", "<p>It has <b>not</b>\n been <i>paid</i>", &[paid], false),
        ("brief", brief, &["click, target: Go", paid], false),
        ("number", "<p>11 items", &["assert, selector: p, expect: 'text-contains:1 item'"], false),
        ("longer", "<button>Place order</button><button>Cancel order</button>", &[order], true),
        ("opposed", "<button>Cancel this order</button>", &[order], false),
        ("declined", "<button aria-label='Don’t order'>x</button>", &[order], false),
        ("field", "<label>Remove order <input></label>", &["fill, target: Order, value: '7'"], true),
        (
            "dialog",
            "<button onclick=\"alert('Not paid')\">Go</button>",
            &["click, target: Go", "dialog, expected: Paid"],
            false,
        ),
        (
            "near",
            &format!("<ul><li>Tern <button>{bin}</button><li>Gull <button {pays}>{bin}</button></ul>"),
            &[sink, paid],
            true,
        ),
        ("not-near", &format!("<ul><li>Tern <button {pays}>{bin}</button><li>Gull</ul>"), &[sink, paid], false),
        ("values", "<p>Notes", &[&contains("green")], true),
        ("value-part", "<p>Notes", &[&contains("paid")], false),
        (
            "partial",
            "<p>Unpaid</p><button onclick=\"alert('Not paid')\">Reorder</button>",
            &[
                &format!("{paid}, partial: true"),
                "assert, selector: p, expect: 'text-contains:paid', partial: true",
                &format!("{order}, partial: true"),
                "dialog, expected: Paid, partial: true",
                &format!("{}, partial: true", contains("paid")),
            ],
            true,
        ),
    ];
    let server = Server::start().route("/notes", |_| Reply::json(json!(["unpaid", "green tea"])));
    let (mut specs, mut project) = (Specs::at(&server), Project::at(&server.url, "step_timeout: 1s"));
    specs.options.config.step_timeout = std::time::Duration::from_secs(1);
    for (id, page, steps, _) in cases {
        server.set_page(&format!("/{id}"), page);
        let open = format!("open, url: /{id}");
        let steps = [&[open.as_str()], *steps].concat();
        specs.add(id, "", &steps);
        project = project.flow(id, "", &steps);
    }
    project.uiproof(&["run"]).exits(1);
    let verdicts = specs.run(&[], &[]);
    for (id, .., passes) in cases {
        let both = [project.result(id)["status"] == "PASS", verdicts[*id] == "passed"];
        assert_eq!(both, [*passes; 2], "{id}: {}", verdicts[*id]);
    }
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_the_environment_gives_the_password_and_the_address() {
    let form = "<form method=post><input type=password name=p aria-label=Password><button>Sign in</button></form>";
    let server = Server::start()
        .route("/login", move |request| match request.body.as_str() {
            "p=open-sesame" => Reply::redirect("/account").header("Set-Cookie", "in=1"),
            other => Reply::html(&format!("{form}{other}")),
        })
        .route("/account", |request| match request.header("cookie") {
            "in=1" => Reply::html("<h1>Your account</h1>"),
            _ => Reply::redirect("/login"),
        });
    let mut specs = Specs::at(&Server::start());
    specs.add("stranger", "", &["open, url: /account", "screenshot"]);
    specs.add("unknown", "requires_auth: true", &["open, url: /account"]);
    let login = ["open, url: /login", "fill, target: Password, value: open-sesame", "click, target: Sign in"];
    specs.options.login = Some(flow("login", "", &login));
    specs.add("account", "requires_auth: true", &["open, url: /account", "assert_text, expected: Your account"]);
    assert!(specs.project.files_holding("open-sesame").is_empty());
    let env = |password| [("UIPROOF_BASE_URL", server.url.as_str()), ("UIPROOF_LOGIN_PASSWORD", password)];
    let verdicts = specs.run(&[], &env("open-sesame"));
    assert_eq!([&verdicts["account"], &verdicts["unknown"]], ["passed", "skipped"]);
    assert_fails(&verdicts["stranger"], "login-redirect");
    assert_fails(&specs.run(&["account"], &env("another"))["account"], "the sign-in form is still there");
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_strict_prefers_the_test_id_and_a_baseline_catches_a_change() {
    let page = "<p id=out></p><button onclick='out.append(`by name`)'>save</button>
        <button data-testid=save onclick='out.append(`by id`)'>Keep</button>";
    let server = Server::start().page("/", page);
    let mut specs = Specs::at(&server);
    specs.add("flexible", "", &["click, target: save", "assert_text, expected: by name"]);
    specs.options.selectors = SelectorStrategy::Strict;
    specs.add("strict", "", &["click, target: save", "assert_text, expected: by id"]);
    specs.add("picture", "", &["assert_screenshot, filename: home, timeout: 5s"]);
    assert_eq!(specs.run(&["--update-snapshots"], &[]).values().collect::<Vec<_>>(), ["passed"; 3]);
    server.set_page("/", "<h1>Another page</h1>");
    assert_fails(&specs.run(&["picture"], &[])["picture"], "are different");
}
