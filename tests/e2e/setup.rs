//! `init`, `doctor`, `look` and the stop hook.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::{Value as Json, json};

use crate::support::{Project, ROOT, Reply, Server, finish, free_port, page, processes_in};

fn stop_hook(project: &Project, was_held: bool) -> Json {
    let mut hook = project.command(&["stop-hook"]).stdin(Stdio::piped()).spawn().unwrap();
    write!(hook.stdin.take().unwrap(), "{}", json!({"stop_hook_active": was_held})).unwrap();
    finish(hook).exits(0).json()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn a_vite_app_gets_a_suite_and_a_hook_that_holds_an_unproven_change() {
    let project = Project::empty()
        .file("package.json", r#"{"scripts": {"dev": "vite"}, "devDependencies": {"vite": "8"}}"#)
        .file("vite.config.mjs", "export default {cacheDir: '.vite'}")
        .file(".gitignore", "node_modules\n.vite")
        .file("index.html", page("<h1>Tea shop</h1>"))
        .file(".mcp.json", "{}");
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_dir as symlink;
    symlink(Path::new(ROOT).join("node_modules"), project.path().join("node_modules")).unwrap();
    assert_eq!(stop_hook(&project, false), json!({}));
    project.uiproof(&["init", "--agent"]).exits(0).says("found Vite").says("added uiproof to .mcp.json");
    assert!(project.read("visual-tests/home.yaml").contains(r#"expected: "Tea shop""#));
    assert!(project.read(".claude/settings.json").contains("stop-hook") && project.read(".mcp.json").contains("mcp\""));
    assert!(project.has("visual-tests/_schemas/config.json") && project.has(".claude/skills/uiproof/SKILL.md"));
    let project = project.committed();

    project.write("index.html", page("<h1>Tea shop</h1><script>boom()</script>"));
    let held = stop_hook(&project, false);
    assert!(held["decision"] == "block" && held["reason"].as_str().unwrap().contains("boom"), "{held}");
    project.write("index.html", page("<h1>Tea shop</h1><p>Open daily</p>"));
    assert_eq!(stop_hook(&project, true), json!({}));
    let project = project.env("UIPROOF_BROWSER", "none-such");
    assert_eq!(stop_hook(&project, false), json!({}), "the verdict is kept");
    assert_eq!(processes_in(project.path()), []);
}

#[test]
fn the_hook_lets_go_after_three_holds_and_after_a_skip_but_says_so() {
    let project = Project::at(&format!("http://127.0.0.1:{}", free_port()), "").committed();
    let project = project.file("src/Cart.tsx", "export const Cart = () => <p>Cart</p>;");
    let is_held = |was_held| stop_hook(&project, was_held)["decision"] == "block";
    assert_eq!([false, true, true, true, false].map(is_held), [true, true, true, false, false]);
    assert!(stop_hook(&project, false)["systemMessage"].as_str().unwrap().contains("not verified"));
    project.write("src/Cart.tsx", "export const Cart = () => <p>Basket</p>;");
    assert!(is_held(false));
    project.uiproof(&["verify", "--skip", "--reason", "no reader", "--yes"]).exits(0);
    assert!(stop_hook(&project, true)["systemMessage"].as_str().unwrap().contains("skipped: no reader"));
}

fn shop() -> Server {
    let visits = AtomicU8::new(0);
    let links =
        ["tips", "broken", "gone", "account", "delete-all"].map(|to| format!("<a href=/{to}>{to}</a> ")).concat();
    let form = "<h1>Welcome</h1><form method=post action=/session><label>Email <input name=email></label>\
                <label>Password <input type=password name=password></label><button>Sign in</button></form>";
    let account = "<h1>Account</h1><label>Size <select><option>S<option>XL</select></label><label><input type=checkbox checked>Mail me</label>\
                   <ul><li>Cup <button>Edit</button><li>Pot <button onclick=d.showModal()>Edit</button></ul>\
                   <button>${HOME}</button><dialog id=d><label>Name <input required></label></dialog>";
    Server::start()
        .page("/", &format!("<h1>Shop</h1><nav>{links}</nav>"))
        .route("/tips", move |_| {
            Reply::html(&format!(
                "<h1>Tip {}x</h1><h2>Tips</h2>",
                char::from(b'a' + visits.fetch_add(1, Ordering::Relaxed))
            ))
        })
        .page("/broken", "<h1>Broken</h1><script>boom()</script>")
        .page("/login", form)
        .route("/session", |_| Reply::redirect("/").header("Set-Cookie", "user=ada"))
        .route("/account", move |request| match request.header("cookie") {
            "user=ada" => Reply::html(account),
            _ => Reply::redirect("/login?next=/account"),
        })
}

#[test]
fn init_keeps_only_flows_that_pass_and_look_gives_steps_that_work() {
    let server = shop();
    let config = "step_timeout: 1s\ncredentials: {username: ada, password: '${SHOP_PASSWORD}'}";
    let project =
        Project::at(&server.url, config).env("SHOP_PASSWORD", "tea-for-two").file("visual-tests/tips.yaml", "mine");
    let result = project.uiproof(&["init", "--json"]).exits(0).says("/gone returned 404").json();
    let written =
        result["written"].as_array().unwrap().iter().map(|file| &file.as_str().unwrap()["visual-tests/".len()..]);
    let mut written: Vec<_> = written.filter(|file| file.ends_with(".yaml")).collect();
    written.sort_unstable();
    assert_eq!(written, ["_drafts/broken.yaml", "account.yaml", "home.yaml", "login.yaml", "tips-2.yaml"]);
    assert!(project.read("visual-tests/tips-2.yaml").contains(r#"expected: "Tips""#));
    assert!(project.read("visual-tests/account.yaml").contains("requires_auth: true"));
    assert!(project.read("visual-tests/tips.yaml") == "mine" && server.received("GET", "/delete-all").is_empty());
    project.uiproof(&["init", "--url", &server.url]).exits(3).says("is there already");

    let look = project.uiproof(&["look", "/account"]).exits(0).stdout;
    insta::assert_snapshot!(look.replace(&server.url, "APP"));
    let steps: Vec<_> = look.lines().filter(|line| line.starts_with("  - ")).take(4).collect();
    let flow = format!("requires_auth: true\nsteps:\n  - {{action: open, url: /account}}\n{}\n", steps.join("\n"));
    let project = project.file("visual-tests/edit.yaml", flow);
    project
        .uiproof(&["look", "--after", "edit"])
        .exits(0)
        .says("dialog:\n  - { action: fill, target: Name, value: TEXT }");
    assert!(project.files_holding("tea-for-two").is_empty());
}

#[test]
fn init_writes_nothing_for_an_app_that_it_cannot_find_or_start() {
    let project = Project::empty();
    project.uiproof(&["init"]).exits(3).says("no web app was recognized");
    project
        .uiproof(&["init", "--start", "echo no database; exit 1"])
        .exits(2)
        .says("no database")
        .says("Nothing was written");
    assert_eq!(std::fs::read_dir(project.path()).unwrap().count(), 0);
}

#[test]
fn doctor_gives_a_fix_for_each_thing_that_is_wrong() {
    let unwell = |project: &Project, exit| {
        let checks = project.uiproof(&["doctor", "--json"]).exits(exit).json()["checks"].as_array().unwrap().clone();
        let broken = checks.into_iter().filter(|check| check["status"] == "broken");
        broken.map(|check| format!("{} {}", check["name"], check["fix"])).collect::<Vec<_>>().join("\n")
    };
    let server = Server::start().page("/", "<h1>Shop</h1>");
    let yes_man = r#"judge: {provider: command, command: 'cat answer.json'}"#;
    let sound = Project::at(&server.url, yes_man).flow("home", "", &["open, url: /"]);
    sound.write("answer.json", r#"{"verdict": "PASS", "confidence": "high", "saw": "A cart"}"#);
    sound
        .uiproof(&["doctor"])
        .exits(0)
        .says("ok   browser")
        .says("ok   app")
        .says("warn judge   it passes a blank frame");
    let judge = "judge: {provider: anthropic, model: m, api_key_env: NO_SUCH_KEY}";
    let down = Project::at(&format!("http://127.0.0.1:{}", free_port()), judge).flow("home", "", &["opne, url: /"]);
    let no_node = Project::empty().env("PATH", "/nowhere");
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        unwell(&down.env("UIPROOF_BROWSER", "none-such"), 2),
        unwell(&no_node, 2)
    ));
}
