//! `demo`, `validate` and `schema`, usage errors, and missing tools.

use crate::support::{Project, Server};

#[test]
fn the_demo_finds_its_planted_bugs_and_overwrites_nothing_else() {
    let project = Project::empty().file("mine/notes.txt", "keep");
    project
        .uiproof(&["demo"])
        .exits(0)
        .says("POST /api/address returned 500")
        .says("3 passed, 3 failed")
        .says("now: Total $35.50");
    assert!(project.has("uiproof-demo/visual-tests/_results/evidence/save-address/failure.png"));
    project.uiproof(&["demo", "--out", "mine"]).exits(3);
}

#[test]
fn validate_reports_every_file_at_once_and_needs_no_tools() {
    let project = Project::at("http://localhost:3000", "theme: dark\n")
        .flow("sound", "", &["open, url: /"])
        .flow("cart/add", "", &["click", "assert_text, expcted: Added", "include, path: _shared/missing.yaml"])
        .file("visual-tests/tabs.yaml", "steps:\n\t- action: open\n")
        .flow("secret", "", &["fill, target: Key, value: '${UIPROOF_TEST_UNSET}'"])
        .env("PATH", "");
    insta::assert_snapshot!(project.uiproof(&["validate"]).exits(3).stdout);
    assert_eq!(project.uiproof(&["--json", "validate", "visual-tests/sound.yaml"]).exits(0).json()["checked"], 1);
}

#[test]
fn json_is_one_document_on_errors_too() {
    let project = Project::empty();
    for args in [
        &["--json", "run", "--workers", "0"][..],
        &["--json", "run"],
        &["--json", "-C", "nowhere", "validate"],
        &["--json", "fly"],
    ] {
        assert_eq!(project.uiproof(args).exits(3).json()["exit_code"], 3);
    }
}

#[test]
fn schemas_describe_what_is_read_and_written() {
    let schema = |name| Project::empty().uiproof(&["schema", name]).exits(0).json();
    assert!(
        schema("flow")["$defs"]["step"]["properties"]["action"]["enum"]
            .as_array()
            .unwrap()
            .contains(&"read_back".into())
    );
    assert!(
        schema("config")["properties"]["base_url"].is_object()
            && schema("probe-spec")["properties"]["assertions"].is_object()
    );
    assert!(
        schema("results")["properties"]["summary"].is_object()
            && schema("probe-result")["properties"]["executionTimeMs"].is_object()
    );
}

#[test]
fn a_missing_tool_is_named_with_its_remedy() {
    let server = Server::start();
    let project = || Project::at(&server.url, "").flow("home", "", &["open, url: /"]);
    project().env("PATH", "").uiproof(&["run"]).exits(2).says("Install Node.js");
    project().env("UIPROOF_BROWSER", "/no/browser").uiproof(&["run"]).exits(2).says("UIPROOF_BROWSER is `/no/browser`");
    project().env("UIPROOF_BROWSER", "false").uiproof(&["run"]).exits(2).says("the browser did not start");
}
