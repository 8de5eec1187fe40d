//! Where specs are exported, and which.

use std::process::Command;

use serde_json::json;

use super::{covered, verify};
use crate::support::{Outcome, Project, ROOT, Server};

const OF_LAST_RELEASE: &str = "// ═══ HELPERS: written by uiproof. Change the flow and export it again. ═══";

#[test]
fn verify_exports_the_proving_flows_and_only_when_asked() {
    let server = Server::start().page("/", "<h1>Welcome</h1>");
    let project = covered(&server, "").flow("other", "", &["open, url: /"]);
    project.write("tests/ui-verify/home.spec.ts", OF_LAST_RELEASE);
    let details = verify(&project, &[], 0)["details"].take();
    assert!(details["notes"].to_string().contains("home.spec.ts is no longer kept up to date"), "{details:#}");
    assert_eq!(project.read("tests/ui-verify/home.spec.ts"), OF_LAST_RELEASE);
    assert!(details["testsGenerated"] == json!([]) && !project.has("ai-tmp"));

    project.write("visual-tests/_config.yaml", format!("base_url: {}\ntestDir: tests/ui-verify", server.url));
    assert_eq!(verify(&project, &[], 0)["details"]["testsGenerated"], json!(["tests/ui-verify/home.spec.ts"]));
    assert!(project.read("tests/ui-verify/home.spec.ts").contains(r#"from "./uiproof-helpers""#));
    assert!(!project.has("tests/ui-verify/other.spec.ts"));
}

#[test]
fn exported_specs_run_in_playwright_and_trouble_no_other_tool() {
    let server = Server::start().page("/", "<h1>Welcome</h1>");
    let launch = json!({"use": {"launchOptions": {"executablePath": crate::export::browser()}}});
    let strict = json!({"compilerOptions": {"strict": true, "noUnusedLocals": true, "noEmit": true, "types": [],
        "target": "es2020", "module": "nodenext", "verbatimModuleSyntax": true}});
    let project = Project::at(&server.url, "")
        .file("package.json", r#"{"type": "module", "devDependencies": {"vitest": "4"}}"#)
        .file("tsconfig.json", strict.to_string())
        .file("playwright.config.js", format!("export default {launch};"))
        .file("tests/ui-verify/home.spec.ts", OF_LAST_RELEASE)
        .file("tests/ui-verify/home.spec.ts-snapshots/home.png", "")
        .flow("home", "", &["open, url: /", "assert_text, expected: Welcome"])
        .flow("shop/front", "", &["assert, selector: h1, expect: visible"]);
    insta::assert_snapshot!(project.uiproof(&["export"]).exits(0).stdout);
    assert!(!project.has("tests/ui-verify/home.spec.ts") && project.has("tests/ui-verify/home.Spec.ts-snapshots"));
    let node = |script: &str, args: &[&str]| {
        let mut node = Command::new("node");
        node.arg(format!("{ROOT}/node_modules/{script}")).args(args).current_dir(project.path());
        Outcome::from(node.output().unwrap()).exits(0)
    };
    // Playwright is not installed yet.
    node("typescript/bin/tsc", &[]);
    std::os::unix::fs::symlink(format!("{ROOT}/node_modules"), project.path().join("node_modules")).unwrap();
    node("@playwright/test/cli.js", &["test", "tests/ui-verify", "--workers=1"]).says("2 passed");

    project.write("e2e/home.spec.ts", "// mine");
    project.uiproof(&["export", "home", "--out", "e2e"]).exits(3).says("e2e/home.spec.ts was not written by uiproof");
    project.uiproof(&["export", "--out", "../elsewhere"]).exits(3).says("inside the project");
    project.uiproof(&["export", "basket"]).exits(3).says("no flow matches");
}
