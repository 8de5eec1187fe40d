//! NextAuth through the real `@auth/core`, and Supabase through a stand-in for its HTTP API.

use serde_json::{Value as Json, json};

use super::{PASSWORD, TOKEN, USER, describing, guarded, keeps_secrets, signed_in_flow, suite};
use crate::support::{Project, ROOT, Reply, Request, Server};

fn nextauth() -> Project {
    let start = json!(format!("node '{ROOT}/tests/e2e/login_methods/nextauth.js' {{port}} \"$REAL_PASSWORD\""));
    let project = Project::empty().file("visual-tests/_config.yaml", format!("app: {{start: {start}}}"));
    signed_in_flow(project).env("REAL_PASSWORD", PASSWORD).env("TEST_EMAIL", USER)
}

#[test]
fn nextauth_takes_the_right_password_and_says_why_it_refuses_another() {
    let described = json!({"provider": "nextauth", "headless": true, "acquisition": {"fallbackToUI": false}});
    let project = describing(nextauth(), described).env("TEST_PASSWORD", PASSWORD);
    keeps_secrets(&project, &project.uiproof(&["run"]).exits(0));
    project
        .env("TEST_PASSWORD", "another")
        .uiproof(&["run"])
        .exits(4)
        .says("refused the credentials with CredentialsSignin");
}

#[test]
fn the_page_of_nextauth_is_found_by_its_link_with_no_configuration() {
    nextauth().env("TEST_PASSWORD", PASSWORD).uiproof(&["run"]).exits(0);
}

const SERVICE_KEY: &str = "service-key-of-the-stand-in";

fn supabase() -> Server {
    let route = |key: &'static str, wanted: Json, answer: Json| {
        move |request: &Request| {
            let body: Json = serde_json::from_str(&request.body).unwrap_or_else(|_| json!(request.query));
            let is_from_browser = request.header("user-agent").starts_with("Mozilla/");
            match (request.header("apikey") == key && !(key == SERVICE_KEY && is_from_browser), body == wanted) {
                (true, true) => Reply::json(&answer),
                (false, _) => Reply::json(json!({"message": "Invalid API key"})).status(401),
                _ => Reply::json(json!({"code": 400, "msg": "Invalid login credentials"})).status(400),
            }
        }
    };
    // The user is large enough for the session to need two cookies.
    let user = json!({"email": USER, "app_metadata": {"teams": (1000..1600).collect::<Vec<_>>()}});
    let session = json!({"access_token": TOKEN, "refresh_token": "refresh-me", "expires_in": 3600, "user": user});
    let link = json!({"hashed_token": "hash-of-the-link", "email_otp": "481516"});
    let row = json!({"select": "code", "email": format!("eq.{USER}")});
    Server::start()
        .route("/auth/v1/token", route("anon-key", json!({"email": USER, "password": PASSWORD}), session.clone()))
        .route("/auth/v1/admin/generate_link", route(SERVICE_KEY, json!({"type": "magiclink", "email": USER}), link))
        .route(
            "/auth/v1/verify",
            route(SERVICE_KEY, json!({"type": "email", "token_hash": "hash-of-the-link"}), session),
        )
        .route("/auth/v1/user", route("anon-key", json!({}), user))
        .route("/rest/v1/users", route(SERVICE_KEY, row, json!([{"code": "2342"}])))
}

fn with_supabase(app: &Server, api: &Server, described: Json) -> Project {
    let variables = format!("NEXT_PUBLIC_SUPABASE_URL={}\nVITE_SUPABASE_ANON_KEY='anon-key' # public\n", api.url);
    describing(suite(app), described).file(".env.local", variables).env("SUPABASE_SERVICE_ROLE_KEY", SERVICE_KEY)
}

#[test]
fn a_supabase_session_is_stored_where_its_libraries_look() {
    let reads_both = "<h1 id=out></h1><script>
        const chunk = (n) => document.cookie.match(`sb-127-auth-token.${n}=([^;]*)`)[1];
        const json = atob((chunk(0) + chunk(1)).replace('base64-', '').replaceAll('-', '+').replaceAll('_', '/'));
        const { expires_at, access_token, user } = JSON.parse(json);
        if (json === localStorage['sb-127-auth-token'] && expires_at > Date.now() / 1000 && user.email)
          out.textContent = `Account ${access_token}`;
        </script>";
    let (app, api) = (Server::start().page("/account", reads_both), supabase());
    let by_command = json!({"method": "cli", "command": "echo $ISSUED", "responseFormat": "text"});
    for (described, path) in [
        (json!({"provider": "supabase", "method": "email-password"}), ("POST", "/auth/v1/token")),
        (json!({"provider": "supabase", "method": "passwordless-otp"}), ("POST", "/auth/v1/verify")),
        (json!({"provider": "supabase", "headless": by_command}), ("GET", "/auth/v1/user")),
    ] {
        let project = with_supabase(&app, &api, described).env("ISSUED", TOKEN);
        keeps_secrets(&project, &project.uiproof(&["run"]).exits(0));
        assert_eq!(api.received(path.0, path.1).len(), 1);
    }
    let project = with_supabase(&app, &api, json!({"provider": "supabase"})).env("TEST_PASSWORD", "another");
    project.uiproof(&["run"]).exits(4).says("/auth/v1/token returned 400: Invalid login credentials");
}

#[test]
fn a_code_from_the_apps_own_table_is_typed_into_its_boxes() {
    let boxes =
        format!("<form action=/check method=post>{}<button>Verify</button>", "<input name=d maxlength=1>".repeat(4));
    let app = guarded()
        .page("/login", "<form action=/code><input type=email name=e><button>Mail me a code</button></form>")
        .page("/code", &boxes)
        .route("/check", |request| super::admit(request.body == "d=2&d=3&d=4&d=2", "/code"));
    let codes = json!({"source": "supabase", "table": "users", "column": "code"});
    let described = json!({"provider": "supabase", "method": "passwordless-otp", "verification": codes});
    with_supabase(&app, &supabase(), described).uiproof(&["run"]).exits(0);
}
