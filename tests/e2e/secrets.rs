//! One secret, every command, and a search of all that they print and write.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;

use crate::support::{Project, Reply, Server};

const SECRET: &str = "Zq7wk3x &\"Kx9pq2m/é+Vw3rt8n";
/// Its pieces that no encoding changes, and its base64 at each offset.
const SIGNS: [&str; 6] = ["Zq7wk3x", "Kx9pq2m", "Vw3rt8n", "WnE3d2szeCAm", "cTd3azN4ICYi", "N3drM3ggJiJL"];

/// An app that prints its secret, shows it, logs it and sends it on.
const APP: &str = r#"const key = process.env.SHOP_KEY, json = JSON.stringify(key);
console.log('starting with', key, json);
if (require('fs').existsSync('broken')) process.exit(1);
const html = key.replace(/[&"+]/g, c => `&#${c.charCodeAt(0)};`);
require('http').createServer((request, answer) => {
  const isData = request.url.startsWith('/api');
  answer.writeHead(isData ? 500 : 200, {'content-type': 'text/html; charset=utf-8'}).end(isData ? JSON.stringify({echo: json}) :
    `<title>${html}</title><h1>Shop</h1><p id=key>${html}</p><a href="/?k=${encodeURIComponent(key)}">${html}</a>
     <form><label>Name <input name=n placeholder="${html}"></label></form>
     <button onclick="go()">Save</button><script>function go() { const key = ${json};
       console.error(key, JSON.stringify([${JSON.stringify(json)}]), '${Buffer.from(key).toString('base64')}');
       fetch('/api?k=' + encodeURIComponent(encodeURIComponent(key)), {method: 'POST', body: key}) }</script>`);
}).listen(process.argv[2], '127.0.0.1');"#;

#[test]
fn no_command_gives_a_secret_away() {
    let config = "app: {start: 'node app.cjs {port}'}\ncredentials: {key: '${SHOP_KEY}'}\nstep_timeout: 300ms\n\
 judge: {provider: command, command: 'cat >> output/judge; echo \"$SHOP_KEY\"'}";
    let project = Project::empty()
        .env("SHOP_KEY", SECRET)
        .file("app.cjs", APP)
        .file("visual-tests/_config.yaml", config)
        .flow("save", "covers: [src]\nside_effects: true", &["click, target: Save, timeout: 20s"])
        .flow("stale", "", &["click, target: Nowhere"])
        .flow("data", "", &["read_back, http: /api, expect: [{path: $.a, equals: '${SHOP_KEY}'}]"])
        .flow("look", "", &["read_back, command: node -p 'JSON.stringify(process.env.SHOP_KEY)', timeout: 20s, expect: [{path: $, exists: true}]", "llm-check, criteria: 'It shows ${SHOP_KEY}'"])
        .committed()
        .file("src/Page.tsx", "export default 1");
    let search = |name: &str, output: String| {
        project.write(&format!("output/{name}"), output);
        for sign in SIGNS {
            assert_eq!(project.files_holding(sign), [""; 0].map(std::path::PathBuf::from), "{sign} after {name}");
        }
    };
    let run = |name: &str, args: &[&str], code| search(name, project.uiproof(args).exits(code).output());
    run("run", &["run", "--trace", "always", "--filmstrip", "--workers", "3"], 1);
    assert!(project.read("output/run").contains("${SHOP_KEY}"));
    run("probe", &["--json", "probe", "/", "--check", "#key", "text-equals:other"], 1);
    run("capture", &["capture", "--app", "node app.cjs {port}", "--steps", "visual-tests/save.yaml"], 1);
    run("judge", &["judge", "look"], 4);
    let answer = json!({"verdict": "FAIL", "confidence": "high", "saw": SECRET});
    let outside = Project::empty().file("answer.json", answer.to_string());
    run("review", &["review", "--answer", outside.path().join("answer.json").to_str().unwrap()], 1);
    run("plan", &["--json", "plan"], 0);
    run("verify", &["verify", "--fix-command", "cat > output/fixer; echo $SHOP_KEY >&2; false"], 1);
    run("skip", &["verify", "--skip", "--yes", "--reason", SECRET], 0);
    run("quarantine", &["quarantine", "stale", "--reason", SECRET], 0);
    run("look", &["look", "/"], 0);
    let mut client = crate::mcp::Client::of(&project);
    let spec = "assertions: [{page: /, checks: [{selector: '#key', expect: 'text-equals:other'}]}]";
    for (tool, arguments) in
        [("look", json!({})), ("probe", json!({"spec": spec})), ("run", json!({"filter": ["save"]}))]
    {
        let answer = client.order(json!({"name": tool, "arguments": arguments})).to_string();
        assert!(answer.contains("SHOP_KEY"), "{answer}");
        search("mcp", answer);
    }
    drop(client);
    run("doctor", &["doctor"], 2);
    run("calibrate", &["calibrate", "--faults", "1"], 4);
    let persona = ["--persona", "a clerk", "--objectives", "save", "--dev", "--max-flows", "1", "--max-pages", "2"];
    run("ux", &[&["ux", "--flow", "visual-tests/save.yaml"], &persona[..]].concat(), 1);
    run("shard", &["run", "data", "--shard", "1/1"], 1);
    project.copy_from(&project.path().join("visual-tests/_results"), "shard");
    run("merge", &["merge", "shard"], 1);
    run("report", &["report"], 0);
    run("init", &["init"], 0);
    project.write("broken", "");
    run("start", &["run"], 2);
    assert!(project.read("output/start").contains("starting with ${SHOP_KEY}"));
}

#[test]
fn a_short_or_common_secret_spoils_no_file_and_no_verdict() {
    let server = Server::start().page("/a", "<h1>PASS true</h1><p>status: 1</p>");
    let config = "credentials: {a: PASS, b: 'true', c: status, d: a, e: '\": \"', f: json, g: '1'}";
    let project = Project::at(&server.url, config)
        .flow(
            "good",
            "",
            &["open, url: /a", "assert_text, expected: 'PASS true'", "assert_text, expected: 'status: 1'"],
        )
        .flow("bad", "", &["open, url: /a", "assert_text, expected: 'PASS false', timeout: 300ms"]);
    let printed =
        project.uiproof(&["--json", "run", "--trace", "always"]).exits(1).says("fewer than 4 characters").json();
    assert_eq!(printed, project.results());
    assert_eq!(["good", "bad"].map(|id| project.result(id)["status"].clone()), ["PASS", "FAIL"]);
    for name in ["findings.json", "evidence/bad/console.json", "evidence/bad/network.json"] {
        serde_json::from_str::<serde_json::Value>(&project.read(&format!("visual-tests/_results/{name}"))).unwrap();
    }
    project.uiproof(&["validate"]).exits(0);
}

#[test]
fn a_password_from_a_dotenv_file_is_masked_where_nobody_signs_in() {
    let project = Project::at("http://127.0.0.1:9", "").flow("home", "", &["open, url: /"]);
    let project = project.file(".env", "TEST_PASSWORD=Zq7wk3x-Kx9pq2m");
    let outcome = project.uiproof(&["quarantine", "home", "--reason", "it rejects Zq7wk3x-Kx9pq2m"]).exits(0);
    assert_eq!(project.files_holding("Zq7wk3x"), [project.path().join(".env")], "{}", outcome.output());
    assert!(!project.files_holding("it rejects ${TEST_PASSWORD}").is_empty());
}

/// Put together here, so that this file holds no token.
fn jwt(user: &str) -> String {
    let claims = json!({"sub": user}).to_string();
    [r#"{"alg":"HS256"}"#, &claims, "made-up-signature"].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
}

#[test]
fn tokens_that_the_app_issues_reach_no_output_and_change_no_verdict() {
    let [cookie, stored, csrf, code] = ["c", "s", "x", "o"].map(|start| format!("{start}7Qw9ZxL{start}2Pv8RtY41"));
    let jwt = jwt("user-7");
    let page = format!(
        "<h1>Account</h1><p>{jwt}</p><p>token: expired</p><a href='/back?code={code}'>Back</a>\
         <input type=hidden name=authenticity value={csrf} id=csrf><label>API key <input value={stored}></label><script>\
         localStorage.authToken = document.querySelector('label input').value; console.log('is', localStorage.authToken);\
         console.warn({{jwt: '{jwt}'}}, '{cookie}', csrf.value); fetch('/me?access_token={code}&lang=DE')</script>"
    );
    let set_cookie = format!("id={cookie}; HttpOnly");
    let server = Server::start().page("/me", "ok");
    let server = server.route("/", move |_| Reply::html(&page).header("Set-Cookie", &set_cookie));
    let project = Project::at(&server.url, "")
        .flow(
            "good",
            "",
            &["open, url: /", "eval, js: 'document.querySelector(\"p\").innerText.split(\".\").length', expected: 3"],
        )
        .flow("bad", "", &["open, url: /", "assert_text, expected: Orders, timeout: 300ms"]);
    project.write("run", project.uiproof(&["run", "--trace", "always"]).exits(1).says("token: expired").output());
    project.write("look", project.uiproof(&["--json", "look", "/"]).exits(0).output());
    project.write("probe", project.uiproof(&["probe", "/", "--check", "p", "text-equals:other"]).exits(1).output());
    assert_eq!(project.result("good")["status"], "PASS");
    for token in [cookie, stored, csrf, code, jwt] {
        assert_eq!(project.files_holding(&token), [""; 0].map(std::path::PathBuf::from), "{token}");
    }
    assert!(project.read("visual-tests/_results/evidence/bad/network.json").contains("access_token=[token]&lang=DE"));
}

#[test]
fn an_issued_token_is_blacked_out_and_fails_no_comparison() {
    let server = Server::start().route("/key", |_| Reply::json(json!({"key": jwt("ada")})));
    let show = |user: &str, key: &str| {
        let key = ["k7Qw9ZxL", key, "2Pv8RtY41"].concat();
        server.set_page(
            "/",
            &format!("<pre>Yours: <b>{}</b>, API key {key}</pre><input name=token value={key}>", jwt(user)),
        );
    };
    let project = Project::at(&server.url, "").flow("a", "", &["open, url: /", "assert_screenshot, filename: a"]);
    show("ada", "a");
    project.uiproof(&["run", "--update-baselines"]).exits(0);
    // Two tokens of one width give the same picture only if neither can be read in it.
    show("bob", "m");
    project.uiproof(&["run"]).exits(0);

    // A baseline in which the token can be read: no text node holds it here.
    let token = jwt("ada");
    server.set_page("/", &format!("<style>pre::before {{ content: '{token}' }}</style><h1>Key</h1><pre></pre>"));
    project.uiproof(&["run", "--update-baselines"]).exits(0);
    server.set_page("/", &format!("<h1>Key</h1><pre>{token}</pre>"));
    let read = "read_back, http: /key, shown: [{id: key, path: $.key, what: the key}]";
    project.flow("b", "", &["open, url: /", read]).uiproof(&["run"]).exits(0);
}
