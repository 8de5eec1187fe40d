//! Pairs of cases that differ in one condition, of which one needs proof or has it and the other does not. They hold
//! each condition in place: without them, `cargo mutants` could change one and no test would notice.

use proptest::prelude::*;
use serde_json::{Value as Json, json};
use uiproof_core::flow::Flow;
use uiproof_core::result::rule::Rule;

use crate::fixtures::{parsed, plan, run, sources};
use crate::impact::kind::Kind;
use crate::impact::pages::{Role, of_app};
use crate::plan::Change;
use crate::select::flaky::{Stability, runs_again};
use crate::select::scope::{Scope, SuiteFlow, runs_alone, select};

fn flow(keys: &str, steps: &str) -> Flow {
    parsed("f", &format!("{keys}\nsteps: [{steps}]"))
}

fn opening(path: &str) -> Flow {
    flow("", &format!("{{action: open, url: '{path}'}}"))
}

#[test]
fn a_flow_runs_until_it_has_its_passes() {
    assert_eq!([2, 3, 4].map(|passes| runs_again(&vec![run("a", None); passes], 3)), [true, false, false]);
    assert_eq!(Stability::of(&[run("a", Some(Rule::Timeout))]), Stability::Failed);
}

#[test]
fn a_name_exempts_a_file_only_in_its_own_place() {
    for (kind, files) in [
        (Kind::Script, "src/route.ts app/routes/a/route.ts app/util.ts src/scripts/a.ts ../ui/a.ts src/contest.ts"),
        (Kind::View, "src/tests/A.tsx views/a.blade.php content/a.md"),
        (Kind::Style, "src/a.css"),
        (Kind::Asset, "public/a.png"),
        (Kind::Offstage, "docs/pages/a.md src/pages/README.md src/a.md .eslintrc.js .env src/__tests__/A.tsx"),
        (Kind::Other, "design/a.png src/a.go src/routes/+server.ts"),
    ] {
        for file in files.split(' ') {
            assert_eq!(
                (Kind::of(file), Kind::of(file).is_ui()),
                (kind, !matches!(kind, Kind::Offstage | Kind::Other)),
                "{file}"
            );
        }
    }
}

#[test]
fn a_changed_file_is_planned_wherever_it_may_show() {
    let project = json!({"apps": {
        "api": {"path": "api", "type": "backend"}, "ui": {"path": "ui", "type": "library"},
        "mac": {"path": "mac", "type": "desktop", "framework": "swiftui"}, "web": {"path": "web", "type": "web"},
    }});
    let covered = |file| Change { is_covered: true, ..Change::new(file) };
    let used_by = |file, importer: &str| Change { importers: vec![importer.into()], ..Change::new(file) };
    for (change, wanted) in [
        (Change::new("web/main.go"), None),
        (Change { has_web_app: true, ..Change::new("web/main.go") }, Some("web")),
        (Change { has_web_app: true, ..Change::new("package-lock.json") }, Some("web")),
        (Change { has_web_app: true, ..Change::new("api/main.go") }, None),
        (covered("web/main.go"), Some("web")),
        (covered("web/README.md"), None),
        (Change::new("mac/View.swift"), Some("mac")),
        (Change::new("ui/Button.tsx"), Some("web")),
        (Change::new("ui/sum.ts"), None),
        (covered("ui/sum.ts"), Some("web")),
        (used_by("ui/Button.tsx", "api/mail.ts"), Some("web")),
        (used_by("ui/notes.md", "web/A.tsx"), None),
        (Change::new("api/Mail.tsx"), None),
        (Change::new("../other/A.tsx"), None),
    ] {
        let apps: Vec<_> =
            plan(&project, std::slice::from_ref(&change)).into_iter().filter_map(|choice| choice.app).collect();
        assert_eq!(apps, Vec::from_iter(wanted), "{change:?}");
    }
}

#[test]
fn an_app_is_built_unless_a_workflow_prepares_it_and_a_gap_in_its_entry_is_an_error() {
    let chosen = |app: &Json, has_workflow: bool| {
        let steps = Vec::from_iter(has_workflow.then(|| json!({"command": "make"})));
        let project = json!({"commands": {"build": "make"}, "apps": [app], "postChangeWorkflow": {"steps": steps}});
        let choice = plan(&project, &[Change::new("src/A.tsx")]).remove(0);
        let choice = choice.apps.first().unwrap_or(&choice);
        (choice.strategy.name(), choice.rebuild, choice.build_command.is_some(), choice.playwright.is_some())
    };
    let (bundled, vague) = (json!({"type": "desktop", "webContent": "bundled"}), json!({"type": "desktop"}));
    assert_eq!(chosen(&bundled, false), ("rebuild-then-launch-app", true, true, true));
    assert_eq!(chosen(&bundled, true), ("rebuild-then-launch-app", false, false, true));
    assert_eq!(chosen(&vague, true), ("ensure-electron-running", false, false, true));
    assert_eq!(chosen(&json!({"type": "mobile", "webContent": "remote"}), true), ("error", false, false, false));
}

#[test]
fn only_prose_by_name_and_suffix_leaves_flows_out_of_a_diff() {
    let flows = [flow("covers: [a.ts]", "{action: open, url: /}"), opening("/b")];
    let suite = [("a", &flows[0]), ("b", &flows[1])].map(|(id, flow)| SuiteFlow {
        id,
        flow: Some(flow),
        reach: super::coverage::Reach::Unknown,
    });
    let selected = |file: &str| select(&suite, &Scope::Changed(vec!["a.ts".into(), file.into()]), &[]).order.len();
    assert_eq!(["README.md", "LICENSE", "readme.tsx", "guide.md"].map(selected), [1, 1, 2, 2]);
}

#[test]
fn a_flow_that_ends_the_shared_session_runs_alone() {
    let alone = |keys, target| runs_alone(&flow(keys, &format!("{{action: click, target: {target}}}")));
    assert!(alone("serial: true", "Save") && alone("requires_auth: true", "Sign out"));
    assert!(!alone("", "Sign out") && !alone("requires_auth: true", "Save"));
}

#[test]
fn only_the_names_of_a_framework_make_a_page_or_a_shell() {
    let (page, layout) = (Role::Page, Role::Layout);
    for (framework, file, text, wanted) in [
        ("", "pages/a.tsx", "", None),
        ("nextjs", "pages/a.tsx", "", Some(("/a", page))),
        ("nextjs", "pages/a.css", "", None),
        ("nextjs", "pages/_app.tsx", "", Some(("/", layout))),
        ("nextjs", "pages/_part.tsx", "", None),
        ("", "app/a/page.tsx", "", Some(("/a", page))),
        ("", "app/a/page.css", "", None),
        ("", "app/a/layout.tsx", "", Some(("/a", layout))),
        ("", "app/(g)/layout.tsx", "", Some(("/", Role::Declared))),
        ("", "app/[[id]]/page.tsx", "", Some(("/*", page))),
        ("", "src/routes/a/+layout.svelte", "", Some(("/a", layout))),
        ("", "src/routes/(g)/+layout.svelte", "", Some(("/", Role::Declared))),
        ("", "app/@modal/(.)photo/page.tsx", "", Some(("/", Role::Declared))),
        ("", "src/routes/a/Row.svelte", "", None),
        ("", "app/routes/a/route.tsx", "", Some(("/a", page))),
        ("", "app/routes/a/Row.tsx", "", None),
        ("", "app/routes/a.css", "", None),
        ("", "app/routes/a.$.tsx", "", Some(("/a/*", page))),
        ("", "app/routes/_auth.tsx", "", Some(("/", Role::Declared))),
        ("", "app/routes/_index.tsx", "", Some(("/", page))),
        ("", "app/root.tsx", "", Some(("/", layout))),
        ("", "src/main.ts", "", Some(("/", layout))),
        ("", "src/main.css", "", None),
        ("", "main.ts", "", None),
        ("", "index.html", "<div id=root>", Some(("/", layout))),
        ("", "index.html", "<p>", Some(("/", page))),
    ] {
        let pages = of_app(&sources(&[(file, text)]), "", framework);
        assert_eq!(pages.first().map(|page| (page.route.as_str(), page.role)), wanted, "{file}");
        assert_eq!(pages.iter().any(|page| page.is_shell()), wanted == Some(("/", layout)), "{file}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_step_is_left_out_only_for_a_folder_in_which_nothing_changed(
        condition in "(files-changed-in:|always|x)?( |\\./)?([ab*,]/?){0,3}",
        file in "([ab]/){0,2}c",
    ) {
        let project = json!({"postChangeWorkflow": {"steps": [{"command": "true", "condition": condition}]}});
        let folder = condition.strip_prefix("files-changed-in:").map(|written| {
            let written = written.trim().trim_end_matches('/');
            written.trim_end_matches('*').strip_suffix('/').unwrap_or(written)
        });
        let parts = |path: &str| path.split('/').filter(|part| !matches!(*part, "" | ".")).map(str::to_owned).collect::<Vec<_>>();
        let is_untouched = folder.is_some_and(|folder| !folder.contains(['*', ',']) && !parts(&file).starts_with(&parts(folder)));
        prop_assert_eq!(plan(&project, &[Change::new(&file)])[0].steps[0].run, !is_untouched);
    }
}
