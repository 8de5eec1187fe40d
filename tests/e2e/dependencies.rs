//! The large dependencies of a dev server, which the flows of a run share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Project, Reply, Request, Server};

const SCRIPT: &str = "/node_modules/.vite/deps/prices.js";

#[test]
fn a_shared_dependency_is_never_stale_and_hides_no_failure() {
    let pages = Arc::new(AtomicUsize::new(0));
    let (counted, sent) = (Arc::clone(&pages), Arc::new(AtomicUsize::new(0)));
    let sending = Arc::clone(&sent);
    let server = Server::start()
        .route("/shop", move |_| {
            counted.fetch_add(1, Ordering::SeqCst);
            Reply::html(&format!("<h1>Shop</h1><script type=module src={SCRIPT}></script>"))
        })
        .route(SCRIPT, move |request| {
            let price = match pages.load(Ordering::SeqCst) {
                ..=3 => "4",
                4 => "5",
                _ => return Reply::new(504, "text/plain", "Outdated"),
            };
            if request.header("if-none-match") == price {
                return Reply::new(304, "text/javascript", "");
            }
            sending.fetch_add(1, Ordering::SeqCst);
            let map = format!("//# sourceMappingURL=data:application/json;base64,{}", "A".repeat(600_000));
            Reply::new(200, "text/javascript", format!("document.body.append('Tea costs {price}');\n{map}"))
                .header("Cache-Control", "max-age=31536000,immutable")
                .header("ETag", price)
        });
    let mut project =
        Project::at(&server.url, "workers: 1\nstep_timeout: 2s").file(&format!(".{SCRIPT}.map"), " ".repeat(600_000));
    for (id, price) in [("a", 4), ("b", 4), ("c", 4), ("d", 5), ("e", 5)] {
        project = project.flow(id, "", &["open, url: /shop", &format!("assert_text, expected: Tea costs {price}")]);
    }
    project.uiproof(&["run", "--all"]).exits(1).says("4 passed, 1 failed").says("504");
    assert_eq!(project.result("e")["status"], "FAIL");
    assert_eq!(sent.load(Ordering::SeqCst), 2, "the second and third flows have had the first's copy");
}

#[test]
fn a_shared_dependency_keeps_its_address_and_its_rules_for_other_origins() {
    let code = "import('./tax.js').then(() => { throw new Error('no price') })";
    let vite = Server::start()
        .route("/node_modules/.vite/deps/tax.js", |_| {
            Reply::new(200, "text/javascript", "").header("Access-Control-Allow-Origin", "*")
        })
        .route(SCRIPT, move |request| {
            let map = "//# sourceMappingURL=data:application/json;base64,AAAA";
            let reply = Reply::new(200, "text/javascript", format!("{code}\n{map}")).header("ETag", "1");
            if request.query.contains_key("open") { reply.header("Access-Control-Allow-Origin", "*") } else { reply }
        });
    let page = |query: &str| format!("<h1>Shop</h1><script type=module src={}{SCRIPT}?{query}></script>", vite.url);
    let app = Server::start().page("/open", &page("open")).page("/closed", &page("closed"));
    let project = Project::at(&app.url, "")
        .file(&format!(".{SCRIPT}.map"), " ".repeat(600_000))
        .flow("open", "", &["open, url: /open"])
        .flow("closed", "", &["open, url: /closed"]);
    let said = |id| project.uiproof(&["run", id]).exits(1).output();
    let open = said("open");
    assert!(open.contains("no price") && open.contains(SCRIPT), "{open}");
    assert!(!said("closed").contains("no price"));
    let is_from_browser = |request: &Request| request.headers.contains_key("accept-encoding");
    assert!(!vite.received("GET", SCRIPT).iter().any(is_from_browser), "both pages have had a copy");
}
