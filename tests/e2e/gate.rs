//! `plan`, `verify` and `quarantine`.

#![cfg(target_os = "linux")]

mod base;
mod hook;
mod plan;
mod proof;
mod react;
mod records;
mod specs;
mod stacks;
mod strategies;

use serde_json::Value as Json;

use crate::support::{Project, Server, processes_in};

/// Runs `verify`, and checks that it leaves no process.
#[track_caller]
fn verify(project: &Project, flags: &[&str], code: i32) -> Json {
    let result = project.uiproof(&[&["--json", "verify"], flags].concat()).exits(code).json();
    assert_eq!(processes_in(project.path()), []);
    result
}

/// One key of each item of a list, as text.
fn each(list: &Json, key: &str) -> Vec<String> {
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list.as_array().unwrap().iter().map(|item| text(&item[key])).collect()
}

/// A project with a new template, whose text a flow on `server` checks. `keys` are more of that flow's.
fn covered(server: &Server, keys: &str) -> Project {
    let steps = ["open, url: /", "assert_text, expected: Welcome"];
    let project = Project::at(&server.url, "step_timeout: 700ms");
    project
        .flow("home", &format!("covers: [Home.ejs]\n{keys}"), &steps)
        .committed()
        .file("Home.ejs", "<h1>Welcome</h1>")
}

/// `project` without the means to start a browser or Node: only git is on its path.
fn without_browser(project: Project) -> Project {
    let path = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&path).map(|dir| dir.join("git")).find(|git| git.exists()).unwrap();
    let bin = project.path().join(".git/bin");
    std::fs::create_dir_all(&bin).unwrap();
    std::os::unix::fs::symlink(git, bin.join("git")).unwrap();
    project.env("PATH", bin.to_str().unwrap()).env("UIPROOF_BROWSER", "/no/browser")
}
