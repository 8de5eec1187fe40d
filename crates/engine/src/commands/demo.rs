//! `demo`: a small shop with planted bugs, and flows that find them.

use hyper::body::Bytes;
use hyper::{Request, Response};
use tokio_util::sync::DropGuard;
use uiproof_probe::local_server::{LocalServer, response};

use crate::commands::prelude::*;

const PAGE: &str = include_str!("../../demo/shop.html");
const MARKER: &str = "# Written by `uiproof demo`.\n*\n";

/// Each flow, with the rule that its planted bug breaks.
const FLOWS: [(&str, &str, Option<Rule>); 6] = [
    ("browse", include_str!("../../demo/flows/browse.yaml"), None),
    ("place-order", include_str!("../../demo/flows/place-order.yaml"), None),
    ("empty-order", include_str!("../../demo/flows/empty-order.yaml"), None),
    ("save-address", include_str!("../../demo/flows/save-address.yaml"), Some(Rule::RequestFailed)),
    ("cart-total", include_str!("../../demo/flows/cart-total.yaml"), Some(Rule::DataMismatch)),
    ("about", include_str!("../../demo/flows/about.yaml"), Some(Rule::BrokenImage)),
];

/// A small app with one flow, which only opens its page.
const CART: [(&str, &str); 5] = [
    ("server.cjs", include_str!("../../demo/change/server.cjs")),
    ("index.html", include_str!("../../demo/change/index.html")),
    ("cart.js", include_str!("../../demo/change/cart.js")),
    (
        "visual-tests/_config.yaml",
        "base_url: http://127.0.0.1:{port}\napp: { start: node server.cjs }\nviewport: 800x480\n",
    ),
    (
        "visual-tests/cart.yaml",
        "steps:\n  - { action: open, url: / }\n  - { action: assert_text, expected: Your cart }\n",
    ),
];

/// The demo shop, served on this machine until this is dropped.
pub struct Demo {
    url: String,
    _serving: DropGuard,
}

impl Demo {
    /// Starts the shop on a free port.
    pub fn start() -> Result<Self> {
        let (server, mut orders) = (LocalServer::bind(0).map_err(Error::infrastructure)?, Vec::new());
        let url = server.origin();
        Ok(Self { url, _serving: server.serve_in_background(move |request| answer(&request, &mut orders)) })
    }

    /// The shop's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Writes the shop's flows into `dir`, which must be empty, new, or from an earlier demo.
    pub fn project(&self, dir: impl AsRef<Path>) -> Result<Project> {
        let (dir, marker) = (dir.as_ref(), dir.as_ref().join(".gitignore"));
        let is_in_use = std::fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some());
        if is_in_use && std::fs::read_to_string(&marker).ok().as_deref() != Some(MARKER) {
            return Err(Diagnostic::error(format!("{} has files that the demo did not write", dir.display()))
                .help("name another folder with --out")
                .into());
        }
        let in_suite = |name: &str| dir.join(format!("visual-tests/{name}.yaml"));
        let flows = FLOWS.map(|(id, text, _)| (in_suite(id), text.to_owned()));
        let settings = [
            (marker, MARKER.to_owned()),
            (in_suite("_config"), format!("base_url: {}\nstep_timeout: 2s\nviewport: 800x480\n", self.url)),
        ];
        settings
            .into_iter()
            .chain(flows)
            .try_for_each(|(path, text)| files::write(&path, text))
            .map_err(Error::infrastructure)?;
        Project::open(dir)
    }

    /// Makes a repository in `change` below `dir`, in which an edit has broken the cart's total. It takes git.
    pub fn broken_edit(dir: impl AsRef<Path>) -> Result<Project, Error> {
        let root = dir.as_ref().join("change");
        std::fs::remove_dir_all(&root).ok();
        CART.iter().try_for_each(|(name, text)| files::write(&root.join(name), text)).map_err(Error::infrastructure)?;
        let settings =
            ["user.name=uiproof", "user.email=demo@example.test", "commit.gpgsign=false", "core.hooksPath=none"];
        for args in [&["init", "--initial-branch=main"][..], &["add", "--all"], &["commit", "--message=A cart"]] {
            let mut git = std::process::Command::new("git");
            git.args(settings.iter().flat_map(|setting| ["-c", setting])).args(args).current_dir(&root);
            let output =
                git.output().map_err(|error| Error::Infrastructure(format!("git could not be run: {error}")))?;
            if !output.status.success() {
                return Err(Error::Infrastructure(format!(
                    "git failed: {}",
                    String::from_utf8_lossy(&output.stderr).trim()
                )));
            }
        }
        let edited = CART[2].1.replace("line.price * line.quantity", "line.price + line.quantity");
        files::write(&root.join("cart.js"), edited).map_err(Error::infrastructure)?;
        Project::open(root)
    }

    /// How the first part of the demo ends: well if the sound flows passed and each planted bug was found, for the right reason.
    pub fn exit(result: &RunResult) -> Exit {
        let found = |id: &str| {
            result.tests.iter().find(|test| test.id == id).map(|test| test.finding.as_ref().map(|finding| finding.rule))
        };
        let as_planted =
            result.exit() == Exit::Finding && FLOWS.iter().all(|(id, _, planted)| found(id) == Some(*planted));
        if as_planted { Exit::Proven } else { result.exit().max(Exit::Finding) }
    }
}

fn answer(request: &Request<Bytes>, orders: &mut Vec<serde_json::Value>) -> Response<Bytes> {
    let cart = json!({"lines": [{"name": "Teapot", "price": 24.5, "quantity": 1}, {"name": "Cup", "price": 6.0, "quantity": 4}], "total": 48.5});
    let (status, kind, body) = match (request.method().as_str(), request.uri().path()) {
        ("GET", "/" | "/order" | "/address" | "/cart" | "/about") => (200, "text/html; charset=utf-8", PAGE.to_owned()),
        ("GET", "/api/cart") => (200, "application/json", cart.to_string()),
        ("GET", "/api/orders") => (200, "application/json", json!({"orders": orders}).to_string()),
        ("POST", "/api/orders") => {
            orders.extend(serde_json::from_slice(request.body()).ok());
            (201, "application/json", "{}".to_owned())
        }
        // Planted: the page says "Saved" all the same.
        ("POST", "/api/address") => (500, "application/json", json!({"error": "no such column: street"}).to_string()),
        _ => (404, "text/plain", "Not found".to_owned()),
    };
    response(status, &[("Content-Type", kind)], body)
}
