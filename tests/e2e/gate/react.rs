//! A real Vite and React app in a git repository. Its one flow only opens its page.

use std::path::Path;

use super::{each, verify, without_browser};
use crate::support::{Project, ROOT, Reply, Server};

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
const OPEN: &[&str] = &["open, url: /", "assert_text, expected: Shop"];

fn shop(steps: &[&str]) -> Project {
    let start = "node node_modules/vite/bin/vite.js --port {port} --host 127.0.0.1";
    let project = Project::empty()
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
        .file("src/Orphan.jsx", "export const Orphan = () => <p>Nobody imports this</p>;")
        .flow("browse", "", steps);
    std::os::unix::fs::symlink(Path::new(ROOT).join("node_modules"), project.path().join("node_modules")).unwrap();
    project.committed()
}

#[test]
fn sound_edits_need_no_new_flow() {
    let settings = r#"{"agents": {"verification": {"selectorStrategy": "strict", "testDir": "specs"}}}"#;
    let project = shop(OPEN)
        .file("project.json", settings)
        .file("src/parts/total.js", "export const total = () => [5, 7].reduce((sum, one) => sum + one);")
        .file("src/app.css", ".price { color: green }")
        // It shows only after a click, which no flow makes.
        .file("src/Dialog.jsx", "export const Dialog = () => <p>Really go on?</p>;");
    std::fs::remove_file(project.path().join("src/Orphan.jsx")).unwrap();
    insta::assert_snapshot!(project.uiproof(&["verify"]).exits(0).stdout);
    let changed = project.uiproof(&["--json", "plan"]).json()["changed"].as_array().unwrap().len();
    assert_eq!(changed, 5, "what verify writes is no change");
}

#[test]
fn each_kind_of_doubt_is_named_with_its_line() {
    let project = shop(OPEN)
        .file("src/parts/total.js", "export const total = () => 13;")
        .file("src/Hidden.jsx", "export const Hidden = () => <p>{null.boom}</p>;")
        .file("src/app.css", ".price { color: #fdfdfd }\n.unused { color: red }");
    insta::assert_snapshot!(project.uiproof(&["verify"]).exits(1).stdout);
    let report = project.read("visual-tests/_results/report/index.html");
    assert!(
        ["alt=\"Base\"", "alt=\"Now\"", "class=\"never-ran\"", "class=\"ran\""].iter().all(|it| report.contains(it))
    );
    assert!(project.read("visual-tests/_results/junit.xml").contains("src/parts/total.js:1"));
}

#[test]
fn prose_needs_no_browser() {
    let project = without_browser(shop(OPEN)).file("README.md", "The shop");
    assert_eq!(verify(&project, &[], 0)["status"], "not-required");
    assert!(!project.has("visual-tests/_results"));
    project.write("src/parts/total.js", "export const total = () => 13;");
    assert_eq!(verify(&project, &[], 2)["status"], "unverified", "so a start would have been noticed");
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_flow_is_left_out_only_while_its_record_is_current() {
    let total = |sum: &str, off: u8| format!("export const total = () => {sum};\nexport const off = () => {off};");
    let project = shop(OPEN)
        .file("package.json", r#"{"devDependencies": {"vite": "*"}}"#)
        .file("src/parts/total.js", total("12", 0))
        .file(
            "src/Dialog.jsx",
            "import { off } from './parts/total';\nexport const Dialog = () => <p>Save {off()}</p>;",
        )
        .flow(
            "price",
            "",
            &["open, url: /", "assert_text, expected: Shop", "assert_text, expected: 12, timeout: 200ms"],
        )
        .flow("saving", "", &["open, url: /", "click, target: Next", "assert_text, expected: Save"])
        .committed();
    project.uiproof(&["run", "--all"]).exits(0);
    project.write("src/parts/total.js", total("12", 1));
    let run = project.uiproof(&["--json", "run", "--diff", "HEAD"]).exits(0).json();
    assert_eq!(each(&run["tests"], "id"), ["saving"]);

    // The record still says that the flow `price` never calls `off`.
    let project = project.file("src/parts/total.js", total("12 - off()", 0)).committed();
    project.write("src/parts/total.js", total("12 - off()", 1));
    assert!(verify(&project, &[], 1)["details"]["errors"][0].as_str().unwrap().starts_with("price: "));
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_other_data_renews_the_record_of_a_flow() {
    let app = |badge: &str| {
        format!(
            "function badge() {{ return '<p>{badge}</p>' }}\n\
             const {{ isNew }} = await (await fetch('/data.json')).json();\n\
             document.body.innerHTML = '<h1>Shop</h1>' + (isNew || location.search ? badge() : '');"
        )
    };
    let project = shop(OPEN)
        .file("package.json", r#"{"devDependencies": {"vite": "*"}}"#)
        .file(".gitignore", "node_modules\n.vite\npublic")
        .file("public/data.json", r#"{"isNew": false}"#)
        .file("src/main.jsx", app("New in"))
        // Without a flow that is known to reach a change, all would run.
        .flow("new", "", &["open, url: '/?new'", "assert_text, expected: Shop"])
        .committed();
    let reached_after = |runs: usize| {
        project.write("src/main.jsx", app("New in"));
        (0..runs).for_each(|_| drop(project.uiproof(&["run", "--all"]).exits(0)));
        project.write("src/main.jsx", app("Just in"));
        let mut ids = each(&project.uiproof(&["--json", "run", "--diff", "HEAD"]).json()["tests"], "id");
        ids.sort();
        ids
    };
    // The third run expects the same data as the two before it, and so does not watch its functions.
    assert_eq!(reached_after(3), ["new"]);
    project.write("public/data.json", r#"{"isNew": true}"#);
    assert_eq!(reached_after(1), ["browse", "new"]);
}

#[test]
fn the_base_is_not_started_again_until_its_data_changes() {
    let app = |badge: &str| {
        format!(
            "const {{ isNew }} = await (await fetch('/data.json')).json();\n\
             const cutOff = '<h2 style=width:30px;overflow:hidden>Offers</h2>';\n\
             document.body.innerHTML = '<h1>Shop</h1>' + cutOff + (isNew ? '<p>New in</p>' : '');\n{badge}"
        )
    };
    let project = shop(OPEN)
        .file("package.json", r#"{"devDependencies": {"vite": "*"}}"#)
        .file(".gitignore", "node_modules\n.vite\npublic")
        .file("public/data.json", r#"{"isNew": false}"#)
        .file("src/main.jsx", app(""))
        .committed()
        .file("src/main.jsx", app("document.querySelector('p')?.remove();"));
    let starts_base = |code| project.uiproof(&["verify"]).exits(code).stderr.contains("copying the base");
    assert_eq!([starts_base(0), starts_base(0)], [true, false]);
    // The base's own layout fault is on record, and excuses no other.
    let sound = project.read("src/main.jsx");
    project.write("src/main.jsx", app("document.querySelector('h1').style = 'width:45px;overflow:hidden';"));
    project.uiproof(&["verify"]).exits(1).says("h1 \"Shop\" is cut off");
    project.write("src/main.jsx", sound);
    // The change still shows what the base showed for the old data.
    project.write("public/data.json", r#"{"isNew": true}"#);
    assert!(starts_base(1));
}

#[test]
fn a_flow_that_only_looks_loads_its_page_once_and_still_has_to_pass_in_time() {
    let counter = Server::start().route("/loaded", |_| Reply::json("{}"));
    let app = |words: &str, delay: u32| {
        format!(
            "new Image().src = '{}/loaded';\n\
             document.body.innerHTML = '<p>{words}</p>';\n\
             setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<h1>Shop</h1>'), {delay});",
            counter.url
        )
    };
    let project = shop(&["open, url: /", "assert_text, expected: Shop", "screenshot, filename: shop.png"])
        .file("package.json", r#"{"devDependencies": {"vite": "*"}}"#)
        .file("src/main.jsx", app("Hello", 0))
        .committed()
        .file("src/main.jsx", app("Welcome", 0));
    verify(&project, &[], 0);
    let loads = counter.received("GET", "/loaded").len();
    project.write("src/main.jsx", app("Good day", 0));
    let result = verify(&project, &[], 0)["details"]["flows"][0]["runs"][0].take();
    assert_eq!(counter.received("GET", "/loaded").len(), loads + 1);
    assert_eq!(each(&result["steps"], "title"), ["open \"/\"", "assert_text \"Shop\"", "screenshot \"shop.png\""]);
    assert!(project.has(&format!("visual-tests/_results/{}", result["screenshot"].as_str().unwrap())));

    // A replay waits for that timer, and a run does not.
    let project =
        project.flow("browse", "", &["open, url: /", "assert_text, expected: Shop, timeout: 200ms"]).committed();
    project.uiproof(&["run"]).exits(0);
    project.write("src/main.jsx", app("Good day", 1900));
    assert!(verify(&project, &[], 1)["details"]["errors"][0].as_str().unwrap().starts_with("browse: "));
}

#[test]
fn a_fault_of_a_screen_that_the_flow_leaves_behind_is_found() {
    let app = |style: &str| {
        format!(
            "document.body.innerHTML = '<h1 style=\"{style}\">Shop</h1><button>Next</button>';\n\
             document.querySelector('button').onclick = () => (document.body.innerHTML = '<h1>Done</h1>');"
        )
    };
    let project = shop(&["open, url: /", "click, target: Next", "assert_text, expected: Done"])
        .file("package.json", r#"{"devDependencies": {"vite": "*"}}"#)
        .file("src/main.jsx", app("color:navy"))
        .committed()
        .file("src/main.jsx", app("width:30px;overflow:hidden"));
    project.uiproof(&["verify"]).exits(1).says("cut off");
}

#[test]
fn a_flow_that_begins_to_write_sends_its_write_once() {
    let server = Server::start().route("/save", |_| Reply::json("{}"));
    let app = |save: &str| {
        format!(
            "document.body.innerHTML = '<h1>Shop</h1><button>Save</button>';\n\
             document.querySelector('button').onclick = async () => {{ {save}; document.body.append('Saved') }};"
        )
    };
    let project = shop(&["open, url: /", "click, target: Save", "assert_text, expected: Saved"])
        .file("package.json", r#"{"devDependencies": {"vite": "*"}}"#)
        .file("src/main.jsx", app(""))
        .committed();
    project.uiproof(&["run", "--all"]).exits(0);
    // It is on record as one that only reads, so it is begun beside the comparison.
    project.write(
        "src/main.jsx",
        app(&format!("await fetch('{}/save', {{method: 'POST', mode: 'no-cors'}})", server.url)),
    );
    let project = project.env("UIPROOF_LOG", "info");
    let outcome = project.uiproof(&["verify"]).exits(0);
    assert_eq!(outcome.stderr.matches("flow started").count(), 2, "{}", outcome.stderr);
    assert_eq!(server.received("POST", "/save").len(), 1);
}
