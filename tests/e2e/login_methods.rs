//! The ways to sign in without a login flow, and the questions when none works.

mod providers;

use serde_json::{Value as Json, json};

use crate::support::{Outcome, Project, Reply, Server};

const USER: &str = "ada@example.test";
const PASSWORD: &str = "c0rrect \"horse\" & {{email}}";
const TOKEN: &str = "t0ken-that-nobody-may-ever-see";

const FORM: &str = "<input type=email placeholder=Newsletter><form method=post action=/session>
    <button type=button onclick='document.body.remove()'>Sign in with Google</button>
    <input name=who><input type=password name=secret><button>Sign in</button></form>";

fn admit(is_right: bool, back: &str) -> Reply {
    match is_right {
        true => Reply::redirect("/account").header("Set-Cookie", &format!("auth-token={TOKEN}; HttpOnly; Path=/")),
        false => Reply::redirect(back),
    }
}

/// An app whose `/account` needs the cookie, and shows its token.
fn guarded() -> Server {
    Server::start()
        .page("/signin", FORM)
        .page("/signin/again", &format!("<p>Wrong password</p>{FORM}"))
        .route("/session", |request| {
            let values: Vec<_> = url::form_urlencoded::parse(request.body.as_bytes()).map(|(_, value)| value).collect();
            admit(values == [USER, PASSWORD], "/signin/again")
        })
        .route("/account", |request| match request.header("cookie").contains(&format!("auth-token={TOKEN}")) {
            true => Reply::html(&format!("<h1>Account {TOKEN}</h1>")),
            false => Reply::redirect("/signin"),
        })
}

fn signed_in_flow(project: Project) -> Project {
    project.flow("account", "requires_auth: true", &["open, url: /account", "assert_text, expected: Account"])
}

fn suite(server: &Server) -> Project {
    signed_in_flow(Project::at(&server.url, "step_timeout: 2s")).env("TEST_EMAIL", USER).env("TEST_PASSWORD", PASSWORD)
}

fn describing(project: Project, authentication: Json) -> Project {
    project.file("project.json", format!("{:#}", json!({"authentication": authentication})))
}

#[track_caller]
fn keeps_secrets(project: &Project, outcome: &Outcome) {
    for secret in ["c0rrect", TOKEN] {
        assert!(!outcome.output().contains(secret), "{}", outcome.output());
        assert_eq!(project.files_holding(secret), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn a_detected_form_is_filled_once_for_all_flows_and_for_a_probe() {
    let server = guarded();
    let spec = "assertions: [{page: /account, checks: [{selector: h1, expect: 'text-contains:Account'}]}]";
    let project = suite(&server)
        .flow("fails", "requires_auth: true", &["open, url: /account", "assert_text, expected: Orders"])
        .file("spec.txt", spec);
    keeps_secrets(&project, &project.uiproof(&["run"]).exits(1).says("Account [token]"));
    assert_eq!(project.result("account")["status"], "PASS");
    assert_eq!(server.received("POST", "/session").len(), 1);
    keeps_secrets(&project, &project.uiproof(&["--json", "probe", "spec.txt"]).exits(0));

    let project = project.env("TEST_PASSWORD", "another");
    project.uiproof(&["run"]).exits(4).says("Wrong password").says("Can you provide test credentials?");
    assert_eq!(server.received("POST", "/session").len(), 3);
    let probed = project.uiproof(&["--json", "probe", "spec.txt"]).exits(4).says("Are there env vars I should check?");
    assert_ne!(probed.json()["status"], "user-skipped");
}

#[test]
fn credentials_come_from_the_config_and_their_lack_is_named() {
    let server = guarded();
    let project =
        signed_in_flow(Project::at(&server.url, &format!("credentials: {{email: {USER}, password: '${{PW}}'}}")));
    project.uiproof(&["run"]).exits(4).says("TEST_PASSWORD is not set").says("What auth provider");
    project.env("PW", PASSWORD).uiproof(&["run"]).exits(0);
}

#[test]
fn a_form_on_another_origin_is_filled_only_if_the_project_describes_it() {
    let other = guarded();
    let there = format!("{}/signin", other.url);
    let server = guarded().route("/", move |_| Reply::redirect(&there));
    suite(&server).uiproof(&["run"]).exits(4).says("gets no credentials");
    assert!(other.received("POST", "/session").is_empty());
    describing(suite(&server), json!({"provider": "auth0"})).uiproof(&["run"]).exits(0);
}

#[test]
fn a_described_form_may_ask_for_the_name_first() {
    let steps = "<form method=post action=/session><input name=a id=a><input id=other>
        <input type=password name=b id=b hidden>
        <b id=go onclick='b.hidden ? b.hidden = false : b.form.submit()'>→</b></form>";
    let described = json!({
        "testUser": {"emailVar": "UNSET", "emailDefault": USER, "passwordVar": "OWN"},
        "routes": {"login": "/door", "authenticated": "/account"},
        "selectors": {"emailInput": "#a", "passwordInput": "#b", "submitButton": "#go"},
    });
    let server = guarded().page("/door", steps);
    let project = describing(suite(&server), described);
    project.uiproof(&["run"]).exits(4).says("OWN is not set");
    project.env("OWN", PASSWORD).uiproof(&["run"]).exits(0);
}

#[test]
fn a_command_or_an_endpoint_gives_a_token() {
    let server = guarded().route("/test-login", |request| {
        let is_right = serde_json::from_str(&request.body).ok() == Some(json!({"email": USER, "password": PASSWORD}));
        Reply::json(json!({"data": {"token": TOKEN}})).status(if is_right { 200 } else { 401 })
    });
    let command = r#"test "$TEST_EMAIL" && printf '> banner\n{"data": {"token": "%s"}}' "$ISSUED""#;
    for headless in [
        json!({"enabled": true, "method": "cli", "command": command, "tokenPath": "data.token"}),
        json!({"enabled": true, "method": "custom-api", "endpoint": "/test-login", "responseTokenPath": "data.token"}),
    ] {
        let project = describing(suite(&server), json!({"headless": headless})).env("ISSUED", TOKEN);
        keeps_secrets(&project, &project.uiproof(&["run"]).exits(0));
    }
    assert!(server.received("POST", "/session").is_empty());
}

#[test]
fn each_method_that_fails_says_why_and_the_next_is_tried() {
    let server = guarded();
    let headless =
        json!({"helperModule": "in.cjs", "method": "cli", "command": "echo stale", "responseFormat": "text"});
    let described = json!({"provider": "nextauth", "headless": headless, "routes": {"authenticated": "/account"}});
    let helper = "exports.adminLogin = (page, user) => { throw Error(`no ${user.password} ${process.env.ISSUED}`) }";
    let project = describing(suite(&server), described).file("in.cjs", helper).env("ISSUED", TOKEN);
    let run = project.uiproof(&["run"]).exits(0);
    keeps_secrets(&project, &run);
    let warnings: Vec<_> = run.stderr.lines().filter(|line| line.contains("no login by")).collect();
    insta::assert_snapshot!(warnings.join("\n"));
}

#[test]
fn a_helper_module_uses_its_page_or_returns_a_state() {
    let server = guarded();
    for helper in [
        "export default (page, {email, password}) => page.request.post('/session', {form: {email, password}})",
        "export const other = () => {}; export function signIn(page, {baseUrl}) { console.log('noise');
           return {cookies: [{name: 'auth-token', value: process.env.ISSUED, url: baseUrl}]} }",
    ] {
        let described = json!({"headless": {"helperModule": "e2e/in.mjs"}, "acquisition": {"fallbackToUI": false}});
        let project = describing(suite(&server), described).file("e2e/in.mjs", helper).env("ISSUED", TOKEN);
        keeps_secrets(&project, &project.uiproof(&["run"]).exits(0));
    }
}

#[test]
fn a_saved_state_comes_first_and_the_next_method_takes_over_when_it_expires() {
    let server = guarded();
    let state = |token| json!({"cookies": [{"name": "auth-token", "value": token, "url": server.url}]}).to_string();
    let project = suite(&server).file("state.json", state(TOKEN)).env("UIPROOF_STORAGE_STATE", "state.json");
    project.uiproof(&["run"]).exits(0);
    assert!(server.received("POST", "/session").is_empty());
    project.write("state.json", state("old"));
    project.uiproof(&["run"]).exits(0).says("the saved state: it has expired");
    project.write("state.json", "{\"cookies\": 1}");
    project.uiproof(&["run"]).exits(3).says("state.json cannot be used: its `cookies` is not a list");
}

#[test]
fn a_mistake_in_the_description_is_bad_input_with_its_line() {
    let server = guarded();
    let project = describing(suite(&server), json!({"headless": {"method": "cli"}}));
    project.uiproof(&["run"]).exits(3).says("project.json:4").says("needs `command`");
}
