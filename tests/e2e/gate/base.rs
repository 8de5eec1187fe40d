//! Finding the commit that a change is compared with, or saying how to.

use serde_json::{Value as Json, json};

use crate::support::Project;

/// A repository whose trunk is called `trunk`, on a branch with one commit.
fn on_a_branch(trunk: &str) -> Project {
    let project = Project::empty().file("A.tsx", "old").file("visual-tests/a.yaml", "steps: [{action: open, url: /}]");
    let project = project.committed();
    project.git(&["branch", "-m", trunk]);
    project.git(&["switch", "-qc", "feature"]);
    project.write("A.tsx", "new");
    project.git(&["commit", "-qam", "Work"]);
    project
}

/// A clone of its branch, while the remote's default is `trunk`.
fn cloned(trunk: &str, flags: &[&str]) -> (Project, Project) {
    let (remote, clone) = (on_a_branch(trunk), Project::empty());
    remote.git(&["switch", "-q", trunk]);
    let url = format!("file://{}", remote.path().display());
    clone.git(&[&["clone", "-q", "-b", "feature"], flags, &[&url, "."]].concat());
    (remote, clone)
}

#[track_caller]
fn base(project: &Project, flags: &[&str]) -> Json {
    let mut plan = project.uiproof(&[&["--json", "plan"], flags].concat()).exits(0).json();
    assert_eq!(plan["changed"], json!(["A.tsx"]));
    plan["base"].take()
}

#[test]
fn a_trunk_of_any_name_is_found() {
    for trunk in ["develop", "production"] {
        let project = on_a_branch(trunk);
        assert_eq!(base(&project, &[]), trunk);
        project.git(&["switch", "-q", "--detach"]);
        assert_eq!(base(&project, &[]), trunk);
    }
    let (_remote, clone) = cloned("production", &["--origin", "upstream"]);
    assert_eq!(base(&clone, &[]), "upstream/HEAD");
    assert_eq!(base(&clone, &["--diff", "production"]), "upstream/production");
}

#[test]
fn a_trunk_that_nothing_points_to_is_named_by_the_config_or_by_ci() {
    let project = on_a_branch("production");
    project.git(&["reflog", "expire", "--expire=all", "--all"]);
    project.uiproof(&["verify"]).exits(3).says("`default_branch: NAME`");
    project.write(".git/info/exclude", "_config.yaml");
    project.write("visual-tests/_config.yaml", "default_branch: production");
    assert_eq!(base(&project, &[]), "production");
    project.write("visual-tests/_config.yaml", "");
    assert_eq!(base(&project.env("GITHUB_BASE_REF", "production"), &[]), "production");
}

#[test]
fn a_partial_clone_is_refused_with_a_command_that_completes_it() {
    for flags in [&["--depth=1"][..], &["--single-branch"], &["--depth=1", "--no-single-branch"]] {
        let (_remote, clone) = cloned("production", flags);
        clone.git(&["switch", "-q", "--detach"]);
        clone.uiproof(&["run", "--diff", "production"]).exits(3).says("git fetch");
        assert_eq!(base(&clone, &["--changed", "A.tsx"]), "HEAD");
        let help = clone.uiproof(&["--json", "verify"]).exits(3).json()["problems"][0]["help"].take();
        let command = help.as_str().unwrap().split('`').nth(1).unwrap();
        let fixed = std::process::Command::new("sh").args(["-c", command]).current_dir(clone.path()).output().unwrap();
        assert!(fixed.status.success(), "{command}: {fixed:?}");
        assert_eq!(base(&clone, &[]), "origin/HEAD");
    }
}
