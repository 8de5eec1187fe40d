//! A real Vite and React app in a git repository. No flow has `covers`.

use std::path::Path;

use super::{each, verify, without_browser};
use crate::support::{Project, ROOT};

const APP: &str = r#"import { Card } from "./Card";
import { Dialog } from "./Dialog";
import { Hidden } from "./Hidden";
import { useState } from "react";
import "./app.css";
export function App() {
  const [step, setStep] = useState(0);
  return <main><h1>Shop</h1><Card /><button onClick={() => setStep(step + 1)}>Next</button>
    {step === 1 && <Dialog />}{step === 99 && <Hidden />}</main>;
}"#;
const PRICE: &str = "import { total } from './total';\nexport const Price = () => <b className='price'>{total()}</b>;";
const MAIN: &str = "import { createRoot } from 'react-dom/client';\nimport { App } from './App';
createRoot(document.getElementById('root')).render(<App />);";
const BROWSE: &[&str] = &["open, url: /", "click, target: Next", "click, target: Next", "assert_text, expected: Shop"];

fn shop(flow: Option<&[&str]>) -> Project {
    let start = "node node_modules/vite/bin/vite.js --port {port} --host 127.0.0.1";
    let mut project = Project::empty()
        .file(
            "visual-tests/_config.yaml",
            format!("app: {{start: '{start}', startup_timeout_ms: 90s}}\nstep_timeout: 20s"),
        )
        .file(".gitignore", "node_modules\n.vite")
        .file("README.md", "A shop")
        .file(
            "vite.config.mjs",
            "export default {cacheDir: '.vite', optimizeDeps: {include: ['react/jsx-dev-runtime']}}",
        )
        .file("index.html", "<!doctype html><div id=root></div><script type=module src=/src/main.jsx></script>")
        .file("src/main.jsx", MAIN)
        .file("src/App.jsx", APP)
        .file("src/app.css", ".price { color: navy }")
        .file("src/Card.jsx", "import { Price } from './parts/Price';\nexport const Card = () => <p><Price /></p>;")
        .file("src/parts/Price.jsx", PRICE)
        .file("src/parts/total.js", "export const total = () => 12;")
        .file("src/Dialog.jsx", "export const Dialog = () => <p>Are you sure?</p>;")
        .file("src/Hidden.jsx", "export const Hidden = () => <p>Never shown</p>;")
        .file("src/Orphan.jsx", "export const Orphan = () => <p>Nobody imports this</p>;");
    if let Some(steps) = flow {
        project = project.flow("browse", "", steps);
    }
    std::os::unix::fs::symlink(Path::new(ROOT).join("node_modules"), project.path().join("node_modules")).unwrap();
    project.committed()
}

#[test]
fn sound_edits_are_verified_by_what_a_flow_shows() {
    let project = shop(Some(BROWSE))
        // No text of its own: only React can tell that it was rendered.
        .file("src/parts/Price.jsx", PRICE.replace("<b ", "<b lang='en' "))
        .file("src/parts/total.js", "export const total = () => 13;")
        .file("src/app.css", ".price { color: green }")
        // It shows between the two clicks only.
        .file("src/Dialog.jsx", "export const Dialog = () => <p>Really go on?</p>;");
    std::fs::remove_file(project.path().join("src/Orphan.jsx")).unwrap();
    let result = verify(&project, &[], 0);
    let details = &result["details"];
    assert_eq!(result["status"], "verified");
    assert_eq!(each(&details["files"], "proof"), ["rendered", "app", "rendered", "rendered", "rendered"]);
    assert_eq!(each(&details["flows"], "id"), ["browse"]);
    assert_eq!(project.git(&["ls-files", "--others", "--exclude-standard"]), "");
    assert!(project.has(details["screenshotsCaptured"][0].as_str().unwrap()));
    let changed = project.uiproof(&["--json", "plan"]).json()["changed"].as_array().unwrap().len();
    assert_eq!(changed, 5, "what verify writes is no change");
}

#[test]
fn an_edit_that_throws_is_unverified() {
    let project = shop(Some(&["open, url: /", "assert_text, expected: Shop, timeout: 1s"]))
        .file("src/parts/Price.jsx", PRICE.replace("total()", "total().sum.net"));
    let result = verify(&project, &[], 1);
    assert_eq!(result["status"], "unverified");
    assert_eq!(each(&result["details"]["flows"], "stability"), ["failed"]);
    assert!(result["details"]["errors"][0].as_str().unwrap().contains("reading 'net'"), "{result:#}");
}

#[test]
fn what_no_flow_shows_is_unverified_even_though_it_is_loaded() {
    let project = shop(Some(BROWSE))
        .file("src/Hidden.jsx", "export const Hidden = () => <p>{null.boom}</p>;")
        .file("src/Orphan.jsx", "export const Orphan = () => <p>Still nobody</p>;")
        .file("src/app.css", ".price { color: navy } .unused { color: red }")
        .file("src/parts/Price.jsx", PRICE.replace("{total()}", "Only {total()}"));
    insta::assert_snapshot!(project.uiproof(&["verify"]).exits(1).stdout);
}

#[test]
fn a_page_without_a_flow_gets_one_from_the_diff() {
    let edit = PRICE.replace("{total()}", "<button>Buy for</button> <i data-testid='sum'>{total()}</i>");
    let settings = r#"{"agents": {"verification": {"selectorStrategy": "strict", "testDir": "specs"}}}"#;
    let project = shop(None).file("src/parts/Price.jsx", edit).file("project.json", settings);
    insta::assert_snapshot!(project.uiproof(&["verify"]).exits(0).stdout);
    insta::assert_snapshot!("written_flow", project.read("visual-tests/_generated/src-parts-Price-jsx.yaml"));
}

#[test]
fn prose_needs_no_browser() {
    let project = without_browser(shop(Some(BROWSE))).file("README.md", "The shop");
    assert_eq!(verify(&project, &[], 0)["status"], "not-required");
    assert!(!project.has("visual-tests/_results"));
    project.write("src/parts/total.js", "export const total = () => 13;");
    assert_eq!(verify(&project, &[], 2)["status"], "unverified", "so a start would have been noticed");
}
