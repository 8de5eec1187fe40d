//! Traces: what they hold, what they must not, and that Playwright's viewer opens them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::{Owned, Project, ROOT, Reply, Server, eventually, free_port, signal};

const PASSWORD: &str = "tr0ub4dor &3/é";
const COOKIE: &str = "c00kie5e55i0nVa1ue77";
const TOKEN: &str = "i55uedT0kenVa1ue4242";
const TRACE: &str = "visual-tests/_results/evidence/account/trace.zip";

/// A page that repeats its password and its token in every way that it can.
fn careless_site() -> Server {
    let page = r#"<link rel=stylesheet href=/style.css><h1>Account</h1><label>City <input></label>
        <label>Password <input id=pw type=password></label><input type=password value=prefilled-by-server>
        <button id=go>Go</button><p id=out></p><script>go.onclick = async () => {
          const post = (url, body, headers) => fetch(url, {method: 'POST', body, headers});
          const {accessToken} = await (await post('/session', JSON.stringify({p: pw.value}))).json();
          const coded = btoa(String.fromCharCode(...new TextEncoder().encode(pw.value)));
          await post('/api/a?q=' + encodeURIComponent(pw.value), new URLSearchParams({p: pw.value}), {'X-Seen': coded});
          await post('/api/b/' + accessToken, new Blob([pw.value, new Uint8Array([255])]));
          console.log(pw.value, {accessToken}, document.cookie);
          out.append('Saved ', pw.value.slice(0, 5), pw.value.slice(5), ' ', accessToken);
        }</script>"#;
    Server::start()
        .page("/account", page)
        .route("/style.css", |_| Reply::new(200, "text/css", "h1 { color: rgb(1, 2, 3) }"))
        .route("/session", |_| {
            Reply::json(format!(r#"{{"accessToken": "{TOKEN}"}}"#)).header("Set-Cookie", &format!("s={COOKIE}"))
        })
}

const STEPS: [&str; 5] = [
    "open, url: /account",
    "fill, target: City, value: Lisbon",
    "fill, target: Password, value: '${PW}'",
    "click, target: Go",
    "assert_text, expected: Saved, timeout: 20s",
];

#[test]
fn a_failure_keeps_a_trace_without_secrets_that_the_viewer_opens() {
    let server = careless_site();
    let project = Project::at(&server.url, "")
        .env("PW", PASSWORD)
        .flow("account", "", &[&STEPS[..], &["assert_text, expected: Never there, timeout: 1s"]].concat())
        .flow("home", "", &["open, url: /"]);
    project.uiproof(&["run", "--trace", "on-failure"]).exits(1).says("trace.zip");
    assert!(project.has(TRACE) && !project.has("visual-tests/_results/evidence/home/trace.zip"));

    let in_trace =
        |text: &str| project.files_holding(text).iter().any(|file| file.starts_with(project.path().join(TRACE)));
    for secret in ["tr0ub", "4dor", &STANDARD.encode(PASSWORD)[..16], COOKIE, TOKEN, "prefilled-by-server"] {
        assert!(!in_trace(secret), "{secret} is in {:?}", project.files_holding(secret));
    }
    assert!(in_trace("Lisbon") && in_trace("/api/b/[token]"));

    let port = free_port().to_string();
    let mut viewer = std::process::Command::new("node");
    viewer.arg(format!("{ROOT}/node_modules/playwright-core/cli.js"));
    viewer.args(["show-trace", "--host", "127.0.0.1", "--port", &port]).arg(project.path().join(TRACE));
    let _viewer = Owned(viewer.stdout(std::process::Stdio::null()).spawn().unwrap());
    eventually("the viewer listens", || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok());
    let styled = "[...document.querySelectorAll('iframe')].some(({contentWindow: w}) => { \
                  const h1 = w.document.querySelector('h1'); return h1 && w.getComputedStyle(h1).color == 'rgb(1, 2, 3)' })";
    Project::at(&format!("http://127.0.0.1:{port}"), "step_timeout: 30s")
        .flow(
            "view",
            "allow: [console-error, error-alert]",
            &[
                "open, url: /",
                "assert_text, expected: 'fill \"City\"'",
                "assert_text, expected: 'Saved ${PW} [token]'".replace('$', "$$").as_str(),
                &format!("eval, js: \"{styled}\", expected: true"),
            ],
        )
        .uiproof(&["run"])
        .exits(0);
}

#[test]
#[cfg_attr(not(unix), ignore = "it sends a signal")]
fn no_unscrubbed_trace_outlives_a_kill() {
    let (server, temp) = (careless_site(), Project::empty());
    let project = Project::at(&server.url, "").env("PW", PASSWORD).env("TMPDIR", temp.path().to_str().unwrap()).flow(
        "account",
        "",
        &[&STEPS[..], &["wait, duration: 60s"]].concat(),
    );
    let mut run = Owned(project.command(&["run", "--trace", "always"]).spawn().unwrap());
    let is_raw_trace = |entry: walkdir::DirEntry| {
        entry.path().extension().is_some_and(|suffix| suffix == "network")
            && std::fs::read_to_string(entry.path()).is_ok_and(|text| text.contains(COOKIE))
    };
    eventually("the cookie is recorded", || walkdir::WalkDir::new(temp.path()).into_iter().flatten().any(is_raw_trace));
    signal(run.0.id() as i32, "KILL");
    run.0.wait().unwrap();
    eventually("the temporary folder is empty", || temp.path().read_dir().unwrap().next().is_none());
    assert_eq!(project.files_holding(COOKIE), [""; 0].map(std::path::PathBuf::from));
}
