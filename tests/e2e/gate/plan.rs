//! What has changed, and which strategy it calls for.

use serde_json::{Value as Json, json};

use super::{each, without_browser};
use crate::support::Project;

fn plan(project: &Project, flags: &[&str]) -> Json {
    project.uiproof(&[&["--json", "plan"], flags].concat()).exits(0).json()
}

#[test]
fn every_kind_of_change_since_the_default_branch_counts() {
    let names = ["branch.tsx", "deleted.tsx", "old.tsx", "same.tsx", "staged.tsx", "unstaged.tsx"];
    let project = names.iter().fold(Project::empty(), |project, name| project.file(name, name));
    let project = without_browser(project.file(".gitignore", "ignored.tsx").committed());
    project.git(&["switch", "-qc", "work"]);
    project.write("branch.tsx", "new");
    project.git(&["commit", "-qam", "Work"]);
    for name in
        ["staged.tsx", "unstaged.tsx", "ignored.tsx", "ü \"odd\"\n.tsx", "tests/ui-verify/a.spec.ts", "test-debt.json"]
    {
        project.write(name, "new");
    }
    for args in [&["add", "staged.tsx"][..], &["mv", "old.tsx", "new.tsx"], &["rm", "-q", "deleted.tsx"]] {
        project.git(args);
    }
    let wanted = ["branch.tsx", "deleted.tsx", "new.tsx", "old.tsx", "staged.tsx", "unstaged.tsx", "ü \"odd\"\n.tsx"];
    assert_eq!(plan(&project, &[])["changed"], json!(wanted));
    assert_eq!(plan(&project, &["--diff", "HEAD"])["changed"], json!(wanted[1..]));
}

#[test]
fn a_worktree_a_folder_below_the_root_and_a_repository_without_a_commit() {
    let project = Project::empty().file("apps/web/A.tsx", "import '../ui/B'").file(".gitignore", "tree").committed();
    project.git(&["worktree", "add", "-q", "tree"]);
    for name in ["tree/apps/web/C.tsx", "tree/apps/ui/B.tsx", "tree/apps/other/D.tsx", "apps/web/NotHere.tsx"] {
        project.write(name, "new");
    }
    assert_eq!(plan(&project, &["-C", "tree/apps/web"])["strategies"][0]["files"], json!(["../ui/B.tsx", "C.tsx"]));

    let fresh = Project::empty().file("A.vue", "").file("B.vue", "");
    fresh.git(&["init", "-q"]);
    fresh.git(&["add", "A.vue"]);
    assert_eq!(plan(&fresh, &[])["changed"], json!(["A.vue", "B.vue"]));
}

#[test]
fn each_choice_is_explained() {
    let apps = json!({
        "web": {"path": "web", "type": "frontend", "port": 4100},
        "admin": {"path": "admin", "type": "web", "port": 4200},
        "desk": {"path": "desk", "type": "desktop", "webContent": "hybrid"},
        "mac": {"path": "mac", "type": "desktop", "framework": "swiftui"},
    });
    let settings = json!({"apps": apps, "commands": {"build": "make"}});
    let project = Project::empty().file("docs/project.json", settings.to_string());
    let changed = ["--changed", "./web/a.ts", "admin/b.html", "desk/c.tsx", "mac/D.swift", "web/README.md"];
    insta::assert_snapshot!(project.uiproof(&[&["plan"], &changed[..]].concat()).exits(0).stdout);
    let previewed = plan(&project.env("VERCEL_URL", "pr.example.test"), &changed[..2]);
    assert_eq!(each(&previewed["strategies"], "baseUrl"), ["https://pr.example.test"]);
}

#[test]
fn bad_input_is_named() {
    let desktop = Project::empty().file("project.json", r#"{"apps": {"desk": {"type": "desktop"}}}"#).committed();
    for command in ["plan", "verify"] {
        desktop.uiproof(&[command, "--changed", "A.tsx"]).exits(3).says("webContent");
        desktop.uiproof(&[command, "--diff", "nowhere"]).exits(3).says("no commit `nowhere`");
        Project::empty().uiproof(&[command]).exits(3).says("--changed");
    }
    Project::empty().uiproof(&["verify", "--changed", "Typo.tsx"]).exits(3).says("there is no file Typo.tsx");
    let workflow = Project::empty().file("project.json", r#"{"postChangeWorkflow": {"steps": [{"name": "lint"}]}}"#);
    workflow.uiproof(&["plan", "--changed", "A.tsx"]).exits(3).says("project.json:1");
}
