//! `probe`.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Project, Reply, Server, finish, free_port};

const CHECKOUT: &str = "<h1>Checkout</h1><button id=pay>Pay now</button><button id=undo disabled>Undo</button><p id=hint hidden>Hint</p>
    <script>fetch('/api/x?delay=300').then(()=>document.body.append(Object.assign(document.createElement('p'),{id:'late',textContent:'Late'})))</script>";

fn spec(url: &str, pages: &[(&str, &[&str])]) -> String {
    let page = |(path, checks): &(&str, &[&str])| {
        let checks: String = checks.iter().map(|check| format!("        - {{selector: {check}}}\n")).collect();
        format!("    - page: {path}\n      checks:\n{checks}")
    };
    format!(
        "The claim:\n<probe-spec>\n  baseUrl: {url}\n  timeout: 4000\n  assertions:\n{}</probe-spec>\n",
        pages.iter().map(page).collect::<String>()
    )
}

fn probing(server: &Server, pages: &[(&str, &[&str])]) -> Project {
    Project::empty().file("spec.txt", spec(&server.url, pages))
}

#[test]
fn true_claims_are_confirmed_from_stdin_and_leave_no_file() {
    let server = Server::start().page("/checkout", CHECKOUT);
    let checks = [
        "'#pay', expect: enabled",
        "'#undo', expect: disabled",
        "'#hint', expect: exists",
        "'#hint', expect: absent",
        "'#late', expect: visible",
        "\"#no, button:has-text('Pay now')\", expect: visible",
        "'text=Checkout', expect: 'text-contains:Check'",
    ];
    let project = Project::empty();
    let mut child =
        project.command(&["--json", "probe", "-", "--confidence", "medium"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(spec(&server.url, &[("/checkout", &checks)]).as_bytes()).unwrap();
    let result = finish(child).exits(0).json();
    assert_eq!((&result["status"], &result["confidence"]["resulting"]), (&"confirmed".into(), &"MEDIUM".into()));
    assert!(!project.has("visual-tests"));
}

#[test]
fn discrepancies_have_an_impact_and_a_screenshot() {
    let server = Server::start().page("/checkout", CHECKOUT);
    let checks = [
        "'#late', expect: absent",
        "'#undo', expect: enabled",
        "h1, expect: 'text-contains:Cart', impact: minor",
        "'#pay', expect: visible",
    ];
    let project = probing(&server, &[("/checkout", &checks), ("/moved", &[".spinner, expect: absent"])]);
    let outcome = project.uiproof(&["probe", "spec.txt"]).exits(1);
    insta::with_settings!({filters => vec![(r"hold, in [^;]*", "hold, in TIME")]}, { insta::assert_snapshot!(outcome.stdout) });
    assert!(project.has("visual-tests/_results/probe/1-checkout.png"));
}

#[test]
fn a_page_that_hangs_or_freezes_times_out_and_the_others_are_probed() {
    let server = Server::start().page("/frozen", "<h1>Hi</h1><script>setTimeout(()=>{for(;;);})</script>");
    let absent: &[&str] = &[".x, expect: absent"];
    let project = probing(
        &server,
        &[("/hang", absent), ("/frozen", absent), ("/", &["h1, expect: visible", "p, expect: visible"])],
    );
    let result = project.uiproof(&["--json", "probe", "spec.txt"]).exits(1).json();
    assert_eq!(result["status"], "partially-confirmed");
    assert!(
        result["discrepancies"]
            .as_array()
            .unwrap()
            .iter()
            .all(|found| found["actual"].as_str().unwrap().starts_with("timeout")),
        "{result}"
    );
}

#[test]
fn a_page_behind_a_login_is_probed_signed_in_or_not_at_all() {
    let server = Server::start()
        .page("/login", "<h1>Hello</h1><button onclick=\"document.cookie='in=1'\">Enter</button>")
        .route("/account", |request| {
            if request.header("cookie") == "in=1" { Reply::html("<h1>Account</h1>") } else { Reply::redirect("/login") }
        });
    let project = probing(&server, &[("/account", &["h1, expect: visible"]), ("/", &["h1, expect: visible"])]);
    project.uiproof(&["probe", "spec.txt"]).exits(4).says("test credentials?");
    assert_eq!(
        project.uiproof(&["--json", "probe", "spec.txt", "--skip-auth"]).exits(0).json()["status"],
        "user-skipped"
    );
    probing(&server, &[("/account", &["h1, expect: visible"])]).uiproof(&["probe", "spec.txt", "--skip-auth"]).exits(4);
    let project = project.flow("_shared/login", "", &["open, url: /login", "click, target: Enter"]);
    project.uiproof(&["probe", "spec.txt"]).exits(0);
}

#[test]
fn bad_input_and_a_dead_app_have_their_own_codes() {
    let server = Server::start();
    probing(&server, &[("/", &["h1, expect: visibel"])]).uiproof(&["probe", "spec.txt"]).exits(3).says("spec.txt:8:34");
    probing(&server, &[("/", &["'h1[', expect: absent"])])
        .uiproof(&["probe", "spec.txt"])
        .exits(3)
        .says("spec.txt:8:23");
    Project::empty().uiproof(&["probe", &server.url]).exits(3).says("no checks");
    let dead = format!("http://127.0.0.1:{}/", free_port());
    assert_eq!(
        Project::empty().uiproof(&["--json", "probe", &dead, "--absent", ".x"]).exits(2).json()["status"],
        "error"
    );
}
