//! Mocks, the clock, emulation, users, and the checks of what is not on the screen. Each flow is run by uiproof and as
//! an exported spec.

use crate::export::Specs;
use crate::support::{Project, ROOT, Reply, Server, form};

const BOB_PASSWORD: &str = "quince-Tart-81";
const COOKIE: &str = "a-cookie-of-ours";
const GATE_PASSWORD: &str = "the-gate-word";

/// Flows with the pages that they start on, and the rule that each must break.
struct Cases {
    server: Server,
    project: Project,
    rules: Vec<(String, Option<&'static str>)>,
}

impl Cases {
    fn on(server: Server, config: &str) -> Self {
        let project = Project::at(&server.url, &format!("step_timeout: 1500ms\n{config}"));
        Self { server, project, rules: Vec::new() }
    }

    fn add(mut self, id: &str, rule: Option<&'static str>, keys: &str, steps: &[&str], body: &str) -> Self {
        self.server.set_page(&format!("/{id}"), body);
        // A sound page is given time for a busy machine.
        let patience = if rule.is_none() { ", timeout: 20s" } else { "" };
        let steps =
            [format!("open, url: /{id}")].into_iter().chain(steps.iter().map(|step| format!("{step}{patience}")));
        self.project =
            self.project.flow(id, keys, &steps.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>());
        self.rules.push((id.to_owned(), rule));
        self
    }

    fn twins(self, id: &str, rule: &'static str, keys: &str, steps: &[&str], [good, bad]: [&str; 2]) -> Self {
        self.add(id, None, keys, steps, good).add(&format!("{id}-bad"), Some(rule), keys, steps, bad)
    }

    /// Gives what the run printed. `env` is for the specs.
    #[track_caller]
    fn run(&self, env: &[(&str, &str)]) -> String {
        let output = self.project.uiproof(&["run", "--workers", "3", "--trace", "on-failure"]).output();
        let broken = |id: &String| self.project.result(id)["finding"]["rule"].as_str().map(str::to_owned);
        let wrong: Vec<_> = self.rules.iter().filter(|(id, rule)| broken(id).as_deref() != *rule).collect();
        assert!(wrong.is_empty(), "wanted {wrong:?}\n{output}");

        self.project.uiproof(&["export", "--out", "exported"]).exits(0);
        let specs = Specs::at(&self.server);
        specs.project.copy_from(&self.project.path().join("exported"), "specs");
        specs.project.copy_from(&self.project.path().join("visual-tests"), "visual-tests");
        let verdicts = specs.run(&[], env);
        let is_right =
            |(id, rule): &&(String, Option<&str>)| verdicts[id].starts_with(rule.map_or("passed", |_| "failed"));
        let wrong: Vec<_> =
            self.rules.iter().filter(|case| !is_right(case)).map(|(id, _)| (id, &verdicts[id])).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
        output
    }
}

#[test]
fn mocks_answer_in_place_of_the_server() {
    let load = "const r=await fetch('/api/orders').catch(()=>({}));\
        if(r.ok)out.textContent=(await r.json()).length+' orders';else{console.error('no');out.textContent='Error: down'}";
    let (list, idle) = (form(load, ""), form("", ""));
    let keys = "mocks: [{url: /api/orders, status: 503, times: 1}, {url: '**/orders', method: get, json: [1, '{session_id}']}]";
    let steps = [
        "click, target: Save",
        "assert_text, expected: down",
        "click, target: Save",
        "assert_text, expected: 2 orders",
        "mock, url: /api/orders, file: three.json, delay: 300ms",
        "click, target: Save",
        "assert_text, expected: 3 orders",
        "mock, url: /api/orders, abort: true",
        "click, target: Save",
        "assert_text, expected: down",
    ];
    let crash = form("(await fetch('/api/orders')).json()", "");
    let away = format!("{list}<script>document.title=navigator.onLine?'On':'Off'</script>");
    let cases = Cases::on(Server::start(), "mocks: [{url: /api/never}]")
        .add("list", None, keys, &steps, &list)
        .add("unused", Some("mock-unused"), keys, &steps[..1], &idle)
        .add("crash", Some("uncaught-error"), "mocks: [{url: /api/orders, status: 500}]", &steps[..1], &crash)
        .add("offline", None, "offline: true", &[steps[0], steps[1], "assert_title, expected: 'Off'"], &away);
    cases.project.write("visual-tests/three.json", "[1, 2, 3]");
    assert!(
        cases.run(&[]).contains("list: mocked GET **/orders with 200 (1 request); /api/orders with 503 (1 request)")
    );
    assert!(cases.server.received("GET", "/api/orders").is_empty());
}

#[test]
fn the_browser_starts_in_the_flows_state() {
    let timer = |code: &str| {
        format!("<h1 id=t></h1><p id=out><script>t.textContent=new Date().getHours()+' h';{code}</script>")
    };
    let countdown = timer("let n=600;setInterval(()=>--n||(out.textContent='Time is up'),1000)");
    let clock = "clock: 2026-03-04 21:55\ntimezone: Asia/Tokyo";
    let late = [
        "assert_text, expected: 21 h",
        "advance, by: 10m",
        "assert_text, expected: Time is up",
        "reload",
        "assert_text, expected: 22 h",
    ];
    let phone = "device: pixel 7\nlocale: de-DE\ncolor_scheme: dark\nreduced_motion: true\npermissions: notifications\n\
        geolocation: {lat: 52.5, lng: 13.4}\nlocal_storage: {cart: {n: 2}}\nsession_storage: {step: 03}";
    let facts = "<meta name=viewport content='width=device-width'><button onclick='localStorage.clear()'>Empty</button><p id=out>\
        <script>navigator.geolocation.getCurrentPosition(async at=>out.textContent=[innerWidth,navigator.maxTouchPoints,\
        1234.5.toLocaleString(),...['color-scheme:dark','reduced-motion'].map(it=>matchMedia(`(prefers-${it})`).matches),\
        (await navigator.permissions.query({name:'notifications'})).state,at.coords.latitude,localStorage.cart,sessionStorage.step].join(' '))</script>";
    let seen = [
        r#"assert_text, expected: '412 1 1.234,5 true true granted 52.5 {"n":2} 03'"#,
        "click, target: Empty",
        "reload",
        "assert_storage, local: cart, exists: false",
    ];
    Cases::on(Server::start(), "locale: fr")
        .twins(
            "clock",
            "check-failed",
            clock,
            &late,
            [&countdown, &timer("setTimeout(()=>out.textContent='Time is up',66e4)")],
        )
        .add("thrown", Some("uncaught-error"), "", &["advance, by: 1m"], &timer("setTimeout(()=>no(),3e4)"))
        .add("thrown-soon", Some("uncaught-error"), clock, &[], &timer("setTimeout(()=>no(),50)"))
        .add("phone", None, phone, &seen, facts)
        .run(&[]);
}

#[test]
fn an_unknown_device_is_pointed_at_and_costs_no_other_flow() {
    let server = Server::start();
    let steps = ["assert_text, expected: Welcome"];
    let project = Project::at(&server.url, "")
        .flow("a", "device: Pixle 7", &steps)
        .flow("b", "", &steps)
        .flow("c", "device: ${DEVICE}", &steps)
        .env("DEVICE", "iPhoen 15");
    project.uiproof(&["validate"]).exits(3).says("a.yaml:").says("device: Pixle 7").says("did you mean `Pixel 7`?");
    project.uiproof(&["run"]).exits(3).says("the nearest are iPhone 15");
    assert_eq!(project.result("b")["status"], "PASS");
}

#[test]
fn every_device_of_playwright_is_valid() {
    let list = "Object.keys(require('playwright-core').devices).join('\\n')";
    let node = std::process::Command::new("node").args(["-p", list]).current_dir(ROOT).output();
    let names = String::from_utf8(node.unwrap().stdout).unwrap();
    let project = names.lines().enumerate().fold(Project::at("http://127.0.0.1:1", ""), |project, (at, name)| {
        project.flow(&format!("f{at}"), &format!("device: {name}"), &["assert_text, expected: Welcome"])
    });
    assert!(names.contains("Pixel 7 landscape"));
    project.uiproof(&["validate"]).exits(0);
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_checks_see_requests_storage_history_and_order() {
    let post =
        |item: &str| format!("fetch('/api/orders',{{method:'POST',body:new URLSearchParams({{item:'{item}'}})}});");
    let sent = [
        "click, target: Save",
        "assert_request, request: POST /api/orders, count: 1, expect: [{path: $.item, equals: a cup}]",
    ];
    let twice = format!("{0}setTimeout(()=>{{{0}}},300)", post("a cup"));
    let likes = [
        "remember, target: '#n', name: n",
        "click, target: Save",
        "assert, selector: '#n', expect: 'text-differs:{remembered.n}'",
    ];
    let like = |code: &str| form(code, "<b id=n>4</b>");
    let fruit =
        |style: &str| format!("<h1>Plums</h1><ul style='display:flex;gap:3em;{style}'><li>Apples, Pears<li>Plums</ul>");
    let history =
        ["click, target: Onward", "back", "assert_text, expected: Onward", "forward", "assert_url, expected: /"];
    let board = "<h1>Board</h1><canvas onclick='document.cookie=`at=${event.offsetX} ${event.offsetY}`'></canvas>\
        <p onmousedown='t=Date.now()' onmousemove='if(event.buttons)window.held??=Date.now()-t'>Card<p onmouseup='if(held>400)ariaBusy=true' id=bin>Bin\
        <form><input type=email aria-label=Mail style='color:#f00'></form><div style='height:2000px'></div><p id=end>End";
    let on_board = [
        "click, target: canvas, position: {x: 20, y: 30}",
        "assert_storage, cookie: at, equals: 20 30",
        "drag, target: Card, to: Bin, hold: 500ms",
        "assert, selector: '#bin', expect: 'attribute:aria-busy=true'",
        "fill, target: Mail, value: x",
        "assert, selector: input, expect: invalid",
        "assert, selector: input, expect: 'style:color=red'",
        "scroll, to: bottom",
        "assert, selector: '#end', expect: in-view",
    ];
    Cases::on(Server::start(), "")
        .twins("sent", "check-failed", "", &sent, [&form(&post("a cup"), ""), &form(&twice, "")])
        .add("body", Some("data-mismatch"), "", &sent, &form(&post("a mug"), ""))
        .twins(
            "likes",
            "check-failed",
            "",
            &likes,
            [&like("n.textContent++"), &like("n.textContent++;setTimeout(()=>n.textContent--,300)")],
        )
        .twins(
            "order",
            "check-failed",
            "",
            &["assert_order, expected: [Apples, Pears, Plums], within: ul"],
            [&fruit(""), &fruit("flex-direction:row-reverse")],
        )
        .twins(
            "back",
            "action-failed",
            "",
            &history,
            ["<a href=/>Onward</a>", "<button onclick=\"location.replace('/')\">Onward</button>"],
        )
        .add("board", None, "", &on_board, board)
        .add("below", Some("check-failed"), "", &on_board[8..], board)
        .add("unchecked", Some("check-failed"), "", &on_board[4..6], &board.replace("<form>", "<form novalidate>"))
        .run(&[]);
}

fn club() -> Server {
    let page = "<form method=post><input name=u aria-label=Name><input name=p type=password aria-label=Password><button>Sign in</button></form>";
    Server::start()
        .route("/login", move |request| match request.body.as_str() {
            "u=ada&p=plum-Jam-17" => Reply::redirect("/me").header("Set-Cookie", "user=ada"),
            body if body == format!("u=bob&p={BOB_PASSWORD}") => {
                Reply::redirect("/me").header("Set-Cookie", "user=bob")
            }
            _ => Reply::html(page),
        })
        .route("/me", |request| match request.header("cookie").strip_prefix("user=") {
            Some(user) => Reply::html(&format!("<h1>Hello {user}</h1><input aria-label=Draft><p>{BOB_PASSWORD}")),
            None => Reply::redirect("/login"),
        })
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_each_user_has_a_window_that_stays_as_it_was_left() {
    let config = format!(
        "credentials: {{username: ada, password: plum-Jam-17}}\nusers: {{bob: {{username: bob, password: {BOB_PASSWORD}}}}}"
    );
    let login = |name: &str| {
        let fill = format!("fill, target: Name, value: '{name}'");
        let steps = [
            "open, url: /login",
            &fill,
            "fill, target: Password, value: '{credentials.password}'",
            "click, target: Sign in",
        ];
        format!("steps:\n{}", steps.map(|step| format!("- {{action: {step}}}\n")).concat())
    };
    let both = [
        "open, url: /me",
        "fill, target: Draft, value: Hi",
        "as, user: bob",
        "open, url: /me",
        "assert_text, expected: Hello bob",
        "as, user: ada",
        "assert_text, expected: Hello ada",
        "assert, selector: input, expect: 'value:Hi'",
    ];
    let cases = Cases::on(club(), &config).add("both", None, "requires_auth: true", &both, "<h1>Club</h1>").add(
        "visitor",
        Some("check-failed"),
        "",
        &[both[2], both[3], "assert_text, expected: Hello ada"],
        "<h1>Club</h1>",
    );
    cases.project.write("visual-tests/_shared/login.yaml", login("{credentials.username}"));
    let output = cases.run(&[("UIPROOF_PASSWORD", "plum-Jam-17"), ("UIPROOF_USERS_BOB_PASSWORD", BOB_PASSWORD)]);
    assert!(!output.contains(BOB_PASSWORD), "{output}");
    assert_eq!(cases.project.files_holding(BOB_PASSWORD).len(), 1, "only the config has it");

    cases.project.write("visual-tests/_shared/login.yaml", login("ada"));
    cases.project.uiproof(&["run", "visitor"]).exits(3).says("it always signs in the same user");
}

#[test]
fn cookies_and_http_credentials_reach_only_the_app_and_no_file() {
    let other =
        Server::third_party().route("/gate", |_| Reply::html("").status(401).header("WWW-Authenticate", "Basic"));
    let frame = format!("<iframe src={}/gate></iframe>", other.url);
    let server = Server::start().route("/gate", move |request| match request.header("authorization") {
        "" => Reply::html("").status(401).header("WWW-Authenticate", "Basic"),
        sent => Reply::html(&format!("<h1>Inside</h1><p>{sent} {GATE_PASSWORD} {}{frame}", request.header("cookie"))),
    });
    let keys = format!("cookies: {{seen: {COOKIE}}}");
    let config = format!("http_credentials: {{username: ada, password: {GATE_PASSWORD}}}");
    let cases = Cases::on(server, &config)
        .add("in", None, &keys, &["open, url: /gate", "assert_storage, cookie: seen"], "<h1>A</h1>")
        .add(
            "told",
            Some("check-failed"),
            &keys,
            &["open, url: /gate", "assert_text, expected: Outside"],
            "<h1>A</h1>",
        );
    let output = cases.run(&[
        ("UIPROOF_IN_COOKIE", COOKIE),
        ("UIPROOF_TOLD_COOKIE", COOKIE),
        ("UIPROOF_HTTP_PASSWORD", GATE_PASSWORD),
    ]);
    assert!(output.contains("Inside") && !output.contains(COOKIE) && !output.contains(GATE_PASSWORD), "{output}");
    // The base64 is that of `ada:` and the password.
    let holders =
        [COOKIE, GATE_PASSWORD, "YWRhOnRoZS1nYXRlLXdvcmQ"].map(|secret| cases.project.files_holding(secret).len());
    assert_eq!(holders, [2, 1, 0], "only the flows and the config have them");
    let asked = other.received("GET", "/gate");
    assert!(!asked.is_empty() && asked.iter().all(|request| request.header("authorization").is_empty()));
}

#[test]
fn flows_that_write_start_from_reset_data_one_at_a_time() {
    let project = Project::empty();
    let rows = project.path().join("rows");
    let server = Server::start()
        .page("/", &form("out.textContent=await(await fetch('/add',{method:'POST'})).text()", ""))
        .route("/add", move |_| {
            let all = std::fs::read_to_string(&rows).unwrap() + "x";
            std::fs::write(&rows, &all).unwrap();
            Reply::new(200, "text/plain", format!("Rows: {}", all.len()))
        });
    let config = |reset: &str| format!("base_url: {}\napp: {{reset: '{reset}'}}", server.url);
    let adds = ["click, target: Save", "assert_text, expected: 'Rows: 1'"];
    let project = project.file("visual-tests/_config.yaml", config(": > rows; echo >> resets"));
    let project =
        project.flow("a", "", &adds).flow("b", "", &adds).flow("reads", "", &["assert_text, expected: Order"]);
    project.uiproof(&["run", "--workers", "3"]).exits(0);
    assert_eq!((project.read("resets").len(), project.result("a")["state"].clone()), (2, ["data reset"].into()));

    project.write("visual-tests/_config.yaml", config("echo no database; exit 4"));
    project.uiproof(&["run", "a"]).exits(2).says("reset-failed").says("no database");
    assert_eq!(server.received("POST", "/add").len(), 2);
}
