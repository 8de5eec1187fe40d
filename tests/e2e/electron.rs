//! Electron as a transport. The runtime is the stand-in of `tests/electron`, except in the last test.

#![cfg(target_os = "linux")]

use std::path::Path;

use crate::support::{Owned, Project, ROOT, eventually, processes_in};

const SAVE: &[&str] = &["click, target: Save", "assert_text, expected: Note saved"];

fn notes_on(runtime: &str, testing: &str) -> Project {
    let settings = format!(
        r#"{{"apps": {{"notes": {{"type": "desktop", "path": "app", "webContent": "bundled", "testing": {{{testing}}}}}}},
            "authentication": {{"headless": {{"helperModule": "app/sign-in.cjs"}}}}}}"#
    );
    let project = Project::empty()
        .file("project.json", settings)
        .file("visual-tests/_config.yaml", "app: {startup_timeout_ms: 90s}\nstep_timeout: 20s");
    project.copy_from(&Path::new(ROOT).join("tests/electron/app"), "app");
    std::fs::create_dir(project.path().join("node_modules")).unwrap();
    std::os::unix::fs::symlink(Path::new(ROOT).join(runtime), project.path().join("node_modules/electron")).unwrap();
    project.env("ELECTRON_RUN_AS_NODE", "1").env("DISPLAY", "").env("WAYLAND_DISPLAY", "")
}

fn notes(testing: &str) -> Project {
    notes_on("tests/electron/stand-in", testing)
}

fn flows_run_in_the_real_window(project: Project) {
    let steps = [
        "assert_text, expected: Signed in as ada",
        SAVE[0],
        SAVE[1],
        "click, target: Delete",
        "assert_text, expected: Kept",
        "click, target: Delete",
        "dialog, expected: Delete it?",
        "assert_text, expected: Deleted",
        "click, target: Import",
        "dialog, value: old-notes.txt",
        "assert_text, expected: old-notes.txt",
        "open, url: '{base_url}/settings'",
        "assert_url, expected: /settings",
        "assert_text, expected: Settings",
    ];
    let project = project.flow("a", "requires_auth: true\ntimeout: 3m", &steps).flow(
        "b",
        "",
        &["assert_text, expected: Not signed in"],
    );
    project.uiproof(&["run"]).exits(0).says("a message box dialog that no step answers");
    assert_eq!(processes_in(project.path()), []);
}

#[test]
fn flows_run_in_a_fresh_instance_past_the_splash_screen() {
    flows_run_in_the_real_window(notes(""));
}

#[test]
fn the_errors_of_devtools_are_not_the_apps() {
    notes("")
        .env("NOTES_DEVTOOLS", "1")
        .flow("note", "", &["wait, duration: 500ms", SAVE[0], SAVE[1]])
        .uiproof(&["run"])
        .exits(0);
}

#[test]
fn errors_of_either_process_and_an_exit_fail_the_flow() {
    for (fault, steps, said) in [
        ("throw", SAVE, "in the main process: TypeError"),
        ("renderer", SAVE, "reading 'render'"),
        ("", &["click, target: Quit"], "[app-exited]"),
    ] {
        let project = notes("").env("NOTES_FAULT", fault).flow("note", "", steps);
        project.uiproof(&["run"]).exits(1).says(said);
        assert_eq!(processes_in(project.path()), []);
    }
}

#[test]
fn a_kill_leaves_no_window_display_or_profile() {
    let (temp, steps) = (Project::empty(), ["screenshot, filename: open", "wait, duration: 10m"]);
    let project = notes("").env("TMPDIR", temp.path().to_str().unwrap()).flow("note", "", &steps);
    let run = Owned(project.command(&["run"]).spawn().unwrap());
    eventually("the window is open", || project.has("visual-tests/_results/screenshots/open.png"));
    assert!(
        processes_in(project.path())
            .iter()
            .any(|(_, command)| command.starts_with("Xvfb") || command.contains("/Xvfb"))
    );
    drop(run);
    eventually("all is gone", || {
        processes_in(project.path()).is_empty() && temp.path().read_dir().unwrap().next().is_none()
    });
}

#[test]
fn a_launch_that_fails_names_its_cause() {
    for (fault, said) in [
        ("start", "the settings file is missing"),
        ("fuse", "EnableNodeCliInspectArguments"),
        ("own-data", "real-data"),
        ("two-windows", "several windows"),
    ] {
        let project = notes("").env("NOTES_FAULT", fault).flow("note", "", SAVE);
        project.uiproof(&["run"]).exits(2).says(said);
        assert_eq!(processes_in(project.path()), []);
    }
    notes(r#""launchTarget": "installed-app", "executablePath": {"linux": "/opt/none"}"#)
        .flow("note", "", SAVE)
        .uiproof(&["run"])
        .exits(2)
        .says("no program at /opt/none");
}

#[test]
fn an_installed_app_is_probed_in_its_window_and_its_main_process() {
    let spec = "transport: electron\nwindow: index.html\nassertions:\n- page: /settings\n  checks: [{selector: h1, expect: 'text-equals:Settings'}, {selector: '#who', expect: 'text-contains:ada'}]\n\
        electronChecks:\n- evaluate: \"electronApp.evaluate(({ ipcMain }) => ipcMain.listenerCount('notes:save'))\"\n  expect: greater-than:0\n\
        - evaluate: \"({ ipcMain }) => ipcMain.listenerCount('notes:print')\"\n  expect: greater-than:0\n\
        - evaluate: '() => process.argv.length'\n  expect: equals:1\n";
    let project =
        notes(r#""launchTarget": "installed-app", "executablePath": {"linux": "node_modules/electron/dist/electron"}"#);
    let installed = project.path().join("app").display().to_string();
    let project = project.file("spec.yaml", spec).env("NOTES_INSTALLED", &installed).env("NOTES_FAULT", "two-windows");
    let result = project.uiproof(&["--json", "probe", "spec.yaml"]).exits(1).json();
    assert_eq!(
        result["assertions"].as_array().unwrap().iter().map(|check| check["match"] == true).collect::<Vec<_>>(),
        [true, true, true, false, true]
    );
    assert_eq!(
        (&result["discrepancies"][0]["page"], &result["discrepancies"][0]["actual"]),
        (&"main process".into(), &"0".into())
    );
}

#[test]
fn a_desktop_app_is_not_probed_through_a_browser() {
    let checks = "assertions: [{page: /, checks: [{selector: h1, expect: visible}]}]";
    notes("")
        .file("spec.yaml", format!("baseUrl: http://localhost:1\n{checks}"))
        .uiproof(&["probe", "spec.yaml"])
        .exits(3)
        .says("spec.yaml:1:10")
        .says("transport: electron");
    notes("").uiproof(&["probe", "http://localhost:1/", "--visible", "h1"]).exits(3);
    let native =
        Project::empty().file("project.json", r#"{"apps": {"mac": {"type": "desktop", "framework": "swiftui"}}}"#);
    native.file("spec.yaml", checks).uiproof(&["probe", "spec.yaml"]).exits(4).says("XCUITest");
}

#[test]
fn capture_takes_an_entry_script() {
    let project = notes("").flow("save", "", SAVE);
    project
        .uiproof(&["capture", "--electron", "app/main.cjs", "--steps", "visual-tests/save.yaml", "--out", "out"])
        .exits(0);
    assert!(
        project.read("out/after.dom.html").contains(">Note saved<")
            && !project.read("out/before.dom.html").contains(">Note saved<")
    );
    assert_eq!(processes_in(project.path()), []);
}

#[test]
#[ignore = "needs Electron's own runtime; scripts/test runs it wherever npm can download that"]
fn flows_run_in_real_electron() {
    flows_run_in_the_real_window(notes_on("target/electron/node_modules/electron", ""));
}
