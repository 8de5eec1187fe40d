//! One login for all workers, its expiry, and the secrets that it takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Project, Reply, Server};

const PASSWORD: &str = "c0rrect h&rse+42";
const FORM: &str = "<form method=post action=/login><label>Name <input name=u></label><label>Password <input name=p type=password></label><button>Sign in</button></form>";
const ACCOUNT: &[&str] = &["open, url: /account", "assert_text, expected: Your account"];

/// Only the latest session is valid, and `/expire` ends that too.
fn accounts() -> Server {
    let latest = Arc::new(AtomicUsize::new(0));
    let (issuing, checking) = (Arc::clone(&latest), Arc::clone(&latest));
    Server::start()
        .route("/login", move |request| match request.body.as_str() {
            "" => Reply::html(&format!("<h1>Shop</h1>{FORM}")),
            "u=ada&p=c0rrect+h%26rse%2B42" => Reply::redirect("/account")
                .header("Set-Cookie", &format!("session={}", issuing.fetch_add(1, Ordering::SeqCst) + 1)),
            _ => Reply::html(&format!("<p role=alert>Wrong password</p>{FORM}")),
        })
        .route("/account", move |request| {
            match request.header("cookie") == format!("session={}", checking.load(Ordering::SeqCst)) {
                true => Reply::html("<h1>Shop</h1><h2>Your account</h2><a href=/expire>Sign out</a>"),
                false => Reply::redirect("/login"),
            }
        })
        .route("/expire", move |_| Reply::html(&format!("<h1>Ended {}</h1>", latest.fetch_add(1, Ordering::SeqCst))))
        .route("/never", |_| Reply::redirect("/login"))
}

fn signing_in(server: &Server, password: &str) -> Project {
    let steps = [
        "open, url: /login",
        "fill, target: Name, value: '{credentials.username}'",
        "fill, target: Password, value: '{credentials.password}'",
        "click, target: Sign in",
    ];
    Project::at(&server.url, "credentials: {username: ada, password: '${SHOP_PASSWORD}'}")
        .flow("_shared/login", "", &steps)
        .env("SHOP_PASSWORD", password)
}

#[test]
fn one_login_serves_all_workers_and_signing_out_comes_last() {
    let server = accounts();
    let project = (0..4).fold(signing_in(&server, PASSWORD), |project, n| {
        project.flow(&format!("b{n}"), "requires_auth: true", ACCOUNT)
    });
    let project = project.flow(
        "a",
        "requires_auth: true",
        &[ACCOUNT[0], "click, target: Sign out", ACCOUNT[0], "assert_url, expected: /login"],
    );
    project.uiproof(&["run", "--workers", "3"]).exits(0);
    assert_eq!(server.received("POST", "/login").len(), 1);
}

#[test]
fn an_expired_session_is_renewed_once_and_then_an_error() {
    let server = accounts();
    let project = signing_in(&server, PASSWORD)
        .flow("a", "requires_auth: true", &["open, url: /expire", ACCOUNT[0], ACCOUNT[1]])
        .flow("b", "requires_auth: true", ACCOUNT)
        .flow("c", "requires_auth: true", &["open, url: /never", "assert_text, expected: Shop"]);
    project.uiproof(&["run", "--workers", "1"]).exits(2).says("out of reach even after a fresh login");
    assert_eq!(["a", "b", "c"].map(|id| project.result(id)["status"].clone()), ["PASS", "PASS", "ERROR"]);
    assert_eq!(server.received("POST", "/login").len(), 3);
}

#[test]
fn a_generic_check_does_not_pass_on_the_sign_in_page() {
    let server = accounts().page(
        "/late",
        "<h1>Shop</h1><script>fetch('/api/me?status=401&delay=300').then(()=>location='/login')</script>",
    );
    let project = Project::at(&server.url, "")
        .flow("generic", "", &[ACCOUNT[0], "assert_text, expected: Shop"])
        .flow("late", "", &["open, url: /late", "assert_text, expected: Shop"])
        .flow("meant", "", &[ACCOUNT[0], "assert_url, expected: /login"]);
    project.uiproof(&["run"]).exits(1);
    assert_eq!(["generic", "late"].map(|id| project.result(id)["finding"]["rule"].clone()), ["login-redirect"; 2]);
    assert_eq!(project.result("meant")["status"], "PASS");
}

#[test]
fn a_wrong_password_is_tried_once_and_three_errors_abort_the_run() {
    let server = accounts();
    let project = (0..5).fold(signing_in(&server, "not the password"), |project, n| {
        project.flow(&format!("f{n}"), "requires_auth: true", ACCOUNT)
    });
    project.uiproof(&["run", "--workers", "1"]).exits(2).says("Wrong password").says("aborted after 3 ERRORs in a row");
    assert_eq!(server.received("POST", "/login").len(), 1);
    assert_eq!(
        (&project.results()["summary"]["error"], &project.result("f4")["finding"]["rule"]),
        (&3.into(), &"not-run".into())
    );
}

#[test]
fn a_login_that_lives_in_storage_is_shared_too() {
    let app = "<button onclick='localStorage.a=sessionStorage.b=1'>Enter</button><script>document.write('Has '+localStorage.a+sessionStorage.b)</script>";
    let server = Server::start().page("/app", app);
    let project = Project::at(&server.url, "").flow("_shared/login", "", &["open, url: /app", "click, target: Enter"]);
    project
        .flow("app", "requires_auth: true", &["open, url: /app", "assert_text, expected: Has 11"])
        .uiproof(&["run"])
        .exits(0);
}

#[test]
fn a_secret_reaches_no_output_file_or_picture() {
    let echo = |secret: &str| {
        format!(
            "<h1>Debug</h1><p id=p style='width:400px'><b>{}</b>{}</p><input><input type=password placeholder=PIN value=server-made>\
        <script>s=p.textContent;document.querySelector('input').value=s;console.error(s,btoa('a:'+s));fetch('/api/x?status=500&p='+encodeURIComponent(s))</script>",
            &secret[..4],
            secret[4..].replace('&', "&amp;")
        )
    };
    let server = accounts().page("/echo", &echo(PASSWORD));
    let steps = [
        "open, url: /echo",
        "fill, target: PIN, value: typed-in-pin",
        "eval, js: 'console.error(document.querySelector(\"[type=password]\").value)'",
        "assert_text, expected: Not there, timeout: 1s",
    ];
    let project = signing_in(&server, PASSWORD).flow("echo", "requires_auth: true", &steps);
    project.write("output", project.uiproof(&["run"]).exits(1).says("${SHOP_PASSWORD}").output());
    for form in [PASSWORD, "c0rrect h&amp;rse", "c0rrect%20h%26rse", "YTpjMHJyZWN0IGgm", "server-made"] {
        assert_eq!(project.files_holding(form), Vec::<std::path::PathBuf>::new(), "{form}");
    }
    assert_eq!(project.files_holding("typed-in-pin"), [project.path().join("visual-tests/echo.yaml")]);

    // Two secrets of one width give the same picture only if neither can be read in it.
    let picture = |secret: &str| {
        server.set_page(
            "/echo",
            &format!("<h1>Key</h1><pre>Key: <b>{}</b>{}</pre><input value={secret}><input placeholder={secret}><select style=width:9em><option>{secret}</select>", &secret[..3], &secret[3..]),
        );
        let project = Project::at(&server.url, "credentials: {token: '${TOKEN}'}").env("TOKEN", secret).flow(
            "key",
            "",
            &["open, url: /echo"],
        );
        project.uiproof(&["run"]).exits(0);
        std::fs::read(project.path().join("visual-tests/_results/evidence/key/end.png")).unwrap()
    };
    assert!(picture("abcd1234") == picture("nero8765"));
}
