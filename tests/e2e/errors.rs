//! Which errors and requests fail a flow, and which are only notes.

use crate::support::{Project, Reply, Server, Twins, form};

const SAVE: [&str; 2] = ["click, target: Save", "assert_text, expected: Order saved"];

/// Says "Order saved", and also does `rest`.
fn saving(rest: &str) -> String {
    form(&format!("out.textContent='Order saved';{rest}"), "")
}

/// Saves soundly, while `script` runs from the page's load.
fn beside(script: &str) -> String {
    form(
        "await fetch('/api/save?delay=500',{method:'POST'});out.textContent='Order saved'",
        &format!("<script>{script}</script>"),
    )
}

fn post(query: &str) -> String {
    format!("fetch('/api/orders?{query}',{{method:'POST'}})")
}

#[test]
fn what_an_action_causes_fails_the_flow_however_late() {
    let failing = post("status=500");
    Twins::of(&SAVE)
        .breaks("request-failed", "slow-write", saving(&post("status=500&delay=3000")))
        .breaks("request-failed", "debounced", saving(&format!("setTimeout(()=>{failing},1200)")))
        .breaks(
            "request-failed",
            "after-countdown",
            saving(&format!("let n=3;const t=setInterval(()=>{{if(!--n){{clearInterval(t);{failing}}}}},200)")),
        )
        .breaks("request-failed", "second-write", saving(&format!("await {};await {failing}", post("delay=300"))))
        .breaks(
            "request-failed",
            "xhr",
            saving("const x=new XMLHttpRequest;x.open('PUT','/api/orders?status=503&delay=300');x.send()"),
        )
        .breaks("request-failed", "dropped", saving("fetch('/reset',{method:'POST'}).catch(()=>0)"))
        .breaks(
            "request-failed",
            "retried-forever",
            saving(&format!("const go=()=>{failing}.then(()=>setTimeout(go,100));go()")),
        )
        .breaks(
            "request-failed",
            "beside-a-poll",
            saving("fetch('/api/rows?status=500')") + "<script>setInterval(()=>fetch('/api/rows'),30)</script>",
        )
        .breaks("request-failed", "on-load", beside("fetch('/api/rows?status=500')"))
        .breaks("uncaught-error", "late-throw", saving("setTimeout(()=>null.x,900)"))
        .breaks("uncaught-error", "in-a-console-task", saving("console.createTask('save').run(()=>null.x)"))
        .breaks("uncaught-error", "rejection", saving("Promise.reject('no')"))
        .breaks("uncaught-error", "on-load-throw", beside("null.x"))
        .breaks(
            "uncaught-error",
            "in-popup",
            saving("open('/api/x?type=text/html&body=%3Cscript%3Enull.x%3C/script%3E')"),
        )
        .breaks("uncaught-error", "in-own-frame", saving("") + "<iframe srcdoc='<script>null.x</script>'></iframe>")
        .breaks(
            "uncaught-error",
            "in-worker",
            saving("new Worker('/api/w?type=text/javascript&body=null.x');await fetch('/api/x?delay=600')"),
        )
        .breaks("console-error", "logged", saving("console.error(new Error('no'))"))
        .breaks("console-error", "after-a-flood", saving("for(let n=0;n<2500;n++)console.log(n);console.error('last')"))
        .breaks(
            "write-refused",
            "taken-back",
            saving(&format!("await {};out.textContent=''", post("status=409&delay=800"))),
        )
        .run();
}

#[test]
fn the_timers_and_reads_that_an_action_leaves_are_seen_out() {
    let failing = post("status=500");
    // As lodash does, it sets its timer again until the clock agrees.
    let debounce =
        format!("const end=Date.now()+8000,go=()=>Date.now()<end?setTimeout(go,end-Date.now()):{failing};go()");
    let countdown = format!("let n=8;const t=setInterval(()=>{{if(!--n){{clearInterval(t);{failing}}}}},1000)");
    let watchdog = "let t;const arm=()=>{clearTimeout(t);t=setTimeout(()=>null.x,5000)};arm();setInterval(arm,3000)";
    let toast = "out.textContent='Error: lost';setTimeout(()=>out.textContent='',3000)";
    let reload = "out.textContent='Checking';await fetch('/api/rows?delay=20');out.textContent='Error: lost'";
    Twins::of(&SAVE)
        .passes("toast", saving("setTimeout(()=>out.remove(),5000)"))
        .passes("redirect", saving("setTimeout(()=>location='/',5000)"))
        .passes("watchdog", saving(watchdog))
        .passes("slow-poll", saving("setInterval(()=>fetch('/api/poll?status=500'),4000)"))
        .breaks("request-failed", "debounce", saving(&debounce))
        .breaks("request-failed", "countdown", saving(&countdown))
        .breaks("request-failed", "slow-read", saving("fetch('/api/rows?status=500&delay=6000')"))
        .breaks("uncaught-error", "throws", saving("setTimeout(()=>setTimeout(()=>null.x,3000),3000)"))
        .breaks("error-alert", "alerts", saving("setTimeout(()=>out.textContent='Error: lost',4000)"))
        .breaks("error-alert", "alerts-briefly", saving(&format!("setTimeout(()=>{{{toast}}},4000)")))
        .breaks("error-alert", "alerts-after-a-read", saving(&format!("setTimeout(async()=>{{{reload}}},4000)")))
        .run();
}

#[test]
fn the_apps_own_files_backends_streams_and_workers_must_work() {
    let worker = |code: &str| format!("/api/w?type=text/javascript&body={code}");
    let shared = |code: &str| saving(&format!("new SharedWorker('{}');await fetch('/api/x?delay=600')", worker(code)));
    let service = |code: &str| {
        let registered =
            format!("await navigator.serviceWorker.register('{}')", worker(&format!("onmessage=e=>{code}")));
        saving(&format!("const r={registered};(r.installing??r.active).postMessage(1);await fetch('/api/x?delay=600')"))
    };
    let socket = |path: &str| format!("new WebSocket('ws://'+location.host+'{path}')");
    let signed = "fetch('@other/api/rows?status=500',{headers:{Authorization:'Basic a'}})";
    let failed = "request-failed";
    Twins::of(&SAVE)
        .passes("open-stream", saving("new EventSource('/events')"))
        .passes("open-socket", saving(&socket("/socket")))
        .passes("socket-given-up", saving(&format!("{}.close()", socket("/hang"))))
        .passes("socket-of-the-load", beside(&socket("/none")))
        .passes("shared-worker", shared("0"))
        .passes("service-worker", service("0"))
        .breaks(failed, "api-port", saving("fetch('@beside/api/orders?status=500',{method:'POST'})"))
        .breaks(failed, "backend", saving(signed))
        .breaks(failed, "script", saving("") + "<script src=/none.js></script>")
        .breaks(failed, "style", saving("") + "<link rel=stylesheet href=/none.css>")
        .breaks(failed, "page-for-style", saving("") + "<link rel=stylesheet href='/api/a.css?type=text/html'>")
        .breaks(failed, "stream-refused", saving("new EventSource('/api/s?status=403')"))
        .breaks(failed, "socket-refused", saving(&socket("/none")))
        .breaks("uncaught-error", "shared-worker-throws", shared("null.x"))
        .breaks("console-error", "shared-worker-logs", shared("console.error(1)"))
        .breaks("uncaught-error", "service-worker-throws", service("null.x"))
        .breaks("console-error", "service-worker-logs", service("console.error(1)"))
        .run();
}

#[test]
fn a_first_compile_is_waited_for_behind_a_link_and_a_write() {
    let compiled = "/api/next?delay=21000&type=text/html&body=Order+saved";
    let server = Server::start()
        .page("/link", &format!("<a href='{compiled}'>Save</a>"))
        .page("/write", &saving(&post("delay=21000")));
    let project = Project::at(&server.url, "step_timeout: 1s")
        .flow("link", "", &["open, url: /link", SAVE[0], SAVE[1]])
        .flow("write", "", &["open, url: /write", SAVE[0], SAVE[1]]);
    project.uiproof(&["run", "--workers", "2"]).exits(0);
}

#[test]
fn background_work_and_third_parties_are_notes() {
    let project = Twins::of(&SAVE)
        .passes("interval-poll", beside("setInterval(()=>fetch('/api/poll?status=500'),80)"))
        .passes("timer-poll", beside("(function poll(){fetch('/api/poll?status=503').finally(()=>setTimeout(poll,150))})()"))
        .passes("async-poll", beside("(async()=>{for(;;){await fetch('/api/poll?status=500',{method:'POST'});await new Promise(r=>setTimeout(r,100))}})()"))
        .passes("xhr-poll", beside("const go=()=>{const x=new XMLHttpRequest;x.open('GET','/api/p?status=500');x.onload=()=>setTimeout(go,100);x.send()};go()"))
        .passes("poll-from-the-start", beside("const poll=()=>fetch('/api/poll?status=500');poll();setInterval(poll,1900)"))
        .passes("own-globals", beside("const URL='/api/x',Text=1,Request=2;fetch(URL)"))
        .passes("long-poll", beside("fetch('/hang?transport=polling')"))
        .passes("unnamed-long-poll", beside("fetch('/hang')"))
        .passes("streams", beside("new EventSource('/events');fetch('/events').then(r=>r.body.getReader().read())"))
        .passes("clock", beside("const c=document.body.appendChild(new Text);(function t(){c.data=performance.now();requestAnimationFrame(t)})()"))
        .passes("long-timer", saving("setTimeout(()=>null.x,60000)"))
        .passes("aborted", saving("const c=new AbortController;fetch('/hang',{signal:c.signal}).catch(()=>0);c.abort()"))
        .passes("missing-extra", saving("fetch('/api/extra?status=404');console.warn('old')"))
        .passes("caught", saving("try{null.x}catch{}"))
        .passes("foreign-500", saving("fetch('@other/api/collect?status=500',{method:'POST'})"))
        .passes("foreign-script", saving("") + "<script src='@other/api/w?type=text/javascript&body=console.error(1);null.x'></script>")
        .passes("foreign-frame", saving("") + "<iframe src='@other/api/x?status=500&type=text/html&body=%3Cscript%3Enull.x%3C/script%3E'></iframe>")
        .passes("strict-policy", format!("<meta http-equiv=Content-Security-Policy content=\"default-src 'self';script-src 'unsafe-inline';require-trusted-types-for 'script'\">{}", saving("")))
        .run();
    assert_eq!(
        project.result("foreign-500")["notes"][0].as_str().unwrap().split_once("?status=500 ").unwrap().1,
        "returned 500 (third party)"
    );
}

#[test]
fn a_write_that_is_never_answered_is_no_pass() {
    Twins::of(&SAVE)
        .keys("timeout: 6s")
        .breaks("request-pending", "hangs", saving("fetch('/hang',{method:'POST'})"))
        .run();
}

#[test]
fn a_slow_answer_is_waited_for() {
    let server = Server::start()
        .page("/slow", &form(&format!("await {};out.textContent='Order saved'", post("delay=2500")), ""));
    let project =
        Project::at(&server.url, "step_timeout: 500ms").flow("slow", "", &["open, url: /slow", SAVE[0], SAVE[1]]);
    project.uiproof(&["run"]).exits(0);
}

#[test]
fn a_rule_is_lifted_by_its_name_and_only_where_it_is_named() {
    let failing = post("status=500");
    Twins::of(&["click, target: Save, allow: request-failed", "click, target: Other"])
        .keys("allow_browser_errors: [ResizeObserver loop]")
        .passes(
            "in-its-step",
            form(&format!("{failing};console.error('resizeobserver LOOP limit')"), "<button>Other</button>"),
        )
        .breaks("request-failed", "in-another-step", form("", &format!("<button onclick=\"{failing}\">Other</button>")))
        .breaks("console-error", "another-text", form("console.error('other')", "<button>Other</button>"))
        .run();
}

#[test]
fn error_pages() {
    let server = Server::start()
        .route("/gone", |_| Reply::html("<h1>No such page</h1>").status(404))
        .route("/empty", |_| Reply::new(404, "text/html", ""))
        .route("/broken", |_| Reply::html("<h1>Shop</h1>").status(500))
        .page("/link", "<a href=/broken>Next</a>");
    let project = Project::at(&server.url, "step_timeout: 1s")
        .flow("meant", "", &["open, url: /gone", "assert_text, expected: No such page, timeout: 20s"])
        .flow(
            "unchecked",
            "",
            &["open, url: /gone", "assert_url, expected: /gone", "assert, selector: .x, expect: absent"],
        )
        .flow("no-control", "", &["open, url: /gone", "click, target: Save"])
        .flow("empty", "", &["open, url: /empty"])
        .flow("server-error", "", &["open, url: /broken", "assert_text, expected: Shop"])
        .flow("by-link", "", &["open, url: /link", "click, target: Next", "assert_text, expected: Shop"])
        .flow("dropped", "", &["open, url: /reset"]);
    project.uiproof(&["run"]).exits(1);
    let rules = ["meant", "unchecked", "no-control", "empty", "server-error", "by-link", "dropped"]
        .map(|id| project.result(id)["finding"]["rule"].to_string());
    assert_eq!(
        rules.join(" ").replace('"', ""),
        "null error-page error-page error-page request-failed request-failed request-failed"
    );
}

#[test]
fn a_step_stops_waiting_once_a_rule_has_failed_the_flow() {
    let old_error = format!("<script>console.error('old')</script>{}", form("", ""));
    let server = Server::start()
        .page("/throws", &form("gone()", ""))
        .page("/old", &old_error)
        .page("/slow", &form("console.error('odd');setTimeout(()=>document.body.append('Order saved'),600)", ""));
    let project =
        ["throws", "old", "slow"].iter().fold(Project::at(&server.url, "step_timeout: 40s"), |project, id| {
            project.flow(id, "", &[&format!("open, url: /{id}"), SAVE[0], SAVE[1]])
        });
    let said = project.uiproof(&["run", "--workers", "1"]).exits(1).output();
    assert!(
        said.find("step 1: browser errors: 1 [console-error]: old").unwrap() < said.find("[2/3]").unwrap(),
        "{said}"
    );
    for (id, rule, has_stopped) in
        [("throws", "check-failed", true), ("old", "console-error", true), ("slow", "console-error", false)]
    {
        let result = project.result(id);
        assert_eq!(result["finding"]["rule"], rule, "{result}");
        assert_eq!(result["notes"].to_string().contains("step 3 stopped waiting"), has_stopped, "{result}");
        assert_eq!(result["steps"][2]["held"], !has_stopped, "{result}");
    }
}

#[test]
fn a_large_page_that_is_busy_is_not_frozen() {
    let blocks = "const x=new XMLHttpRequest;x.open('GET','/api/orders?delay=7500',false);x.send()";
    let server = Server::start().page("/", &format!("{}<p hidden>{}", form(blocks, ""), "<i></i>".repeat(40_000)));
    let project = Project::at(&server.url, "").flow("large", "timeout: 1s", &SAVE);
    project.uiproof(&["run"]).exits(1).says("[timeout]");
}

#[test]
fn a_frozen_page_fails_and_the_next_flow_runs() {
    let server = Server::start().page("/frozen", &form("for(;;);", ""));
    let project = Project::at(&server.url, "")
        .flow("frozen", "timeout: 4s\npriority: high", &["open, url: /frozen", SAVE[0], SAVE[1]])
        .flow("next", "", &["assert_text, expected: Welcome"]);
    project.uiproof(&["run", "--workers", "1"]).exits(1).says("[frozen-page]");
    assert_eq!(project.result("next")["status"], "PASS");
}

#[test]
fn effects_must_be_caused_by_the_flow() {
    let effect = |kind: &str, value: &str| format!("expected_user_effects: [{{kind: {kind}, value: \"{value}\"}}]");
    let not_witnessed = "flow-effect-not-witnessed";
    Twins::of(&SAVE[..1])
        .keys(&effect("dom_state_change", "'Order saved' appears in #out"))
        .passes("appears", saving(""))
        .passes("appears-briefly", saving("setTimeout(()=>out.textContent='',300)"))
        .breaks(
            not_witnessed,
            "there-before",
            form("", "<script>fetch('/api/x?delay=400').then(()=>out.textContent='Order saved')</script>"),
        )
        .breaks(not_witnessed, "elsewhere", form("document.body.append('Order saved')", ""))
        .breaks(
            not_witnessed,
            "rolled-back",
            saving(&format!("await {};out.textContent=''", post("status=409&delay=300"))),
        )
        .run();
    Twins::of(&SAVE[..1])
        .keys(&effect("network_request", "POST /api/orders returned 2xx"))
        .passes("sent", form(&post("delay=300"), ""))
        .breaks(not_witnessed, "refused", form(&post("status=422"), ""))
        .breaks(not_witnessed, "sent-on-load", form("", &format!("<script>{}</script>", post(""))))
        .breaks(
            not_witnessed,
            "sent-by-a-poll",
            form("", &format!("<script>setInterval(()=>{},50)</script>", post(""))),
        )
        .run();
    Twins::of(&SAVE[..1])
        .keys("expected_user_effects:\n- {kind: url_change, url: /done}\n- {kind: console_sentinel, text: DONE}\n- {kind: dom_state_change, selector: h1, change: disappears}")
        .passes("all-three", form("history.pushState(0,'','/done');console.log('DONE');document.querySelector('h1').remove()", ""))
        .breaks(not_witnessed, "two-of-three", form("history.pushState(0,'','/done');console.log('DONE')", ""))
        .run();
    Twins::of(&SAVE[..1])
        .keys(&effect("dom_state_change", "the page feels done"))
        .breaks("uncertain", "prose", saving(""))
        .run();
}

#[test]
fn a_page_from_the_server_is_given_time_to_hydrate() {
    // React works through messages, which no timer or request announces, and then marks its container.
    let hydrating = |then: &str| {
        let root = "{stateNode: {current: {memoizedState: {isDehydrated: false}}}}";
        let script = format!(
            "self.__next_f = []; const {{port1, port2}} = new MessageChannel(), end = performance.now() + 800;
             port1.onmessage = () => {{
               if (performance.now() < end) return port2.postMessage(0);
               document.__reactContainer$a = {root}; {then} }};
             port2.postMessage(0)"
        );
        format!("<button id=b>Save</button><p id=out>Order</p><script>{script}</script>")
    };
    Twins::of(&SAVE).passes("alive", hydrating("b.onclick = () => out.textContent = 'Order saved'")).run();
    Twins::of(&["assert_text, expected: Order"]).breaks("uncaught-error", "late", hydrating("throw Error('no')")).run();
}

#[test]
fn an_error_page_is_quoted() {
    let server = Server::start().route("/a", |_| Reply::html("Cart.svelte:2:4 Expected whitespace").status(500));
    let project = Project::at(&server.url, "").flow("a", "", &["open, url: /a"]);
    project.uiproof(&["run"]).exits(1).says("the page says: Cart.svelte:2:4 Expected whitespace");
}
