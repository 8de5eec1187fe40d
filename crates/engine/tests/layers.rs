//! The parts of the engine import from each other in one direction only.

use std::path::Path;

use uiproof_core::result::Status;
use uiproof_core::result::rule::Rule;

/// Each may use itself and those after it.
const LAYERS: [&str; 10] =
    ["commands", "runner", "engine", "vision", "report", "store", "project", "files", "error", "prelude"];

/// The part that a name at the crate's root belongs to. Whatever is not listed is a re-export of a command's.
fn layer_of(name: &str) -> usize {
    let part = match name {
        "Engine" | "Viewing" => "engine",
        "Project" => "project",
        "Error" => "error",
        other => other,
    };
    LAYERS.iter().position(|layer| *layer == part).unwrap_or(1)
}

/// The first name of each path that begins with `crate::`, also inside braces.
fn names_used(source: &str) -> Vec<String> {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_name = |path: &str| path.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let names = |rest: &str| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap_or_default().split(',').map(first_name).collect(),
        None => vec![first_name(rest)],
    };
    code.split("crate::").skip(1).flat_map(names).filter(|name: &String| !name.is_empty()).collect()
}

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(&root).unwrap();
        let part = path.iter().next().map(|first| first.to_str().unwrap().trim_end_matches(".rs"));
        let Some(part) = part.filter(|part| *part != "lib" && path.extension().is_some_and(|it| it == "rs")) else {
            continue;
        };
        assert!(LAYERS.contains(&part), "{} belongs in one of {LAYERS:?}", path.display());
        let used = names_used(&std::fs::read_to_string(&file).unwrap());
        let upwards = used.into_iter().filter(|name| layer_of(name) < layer_of(part));
        wrong.extend(upwards.map(|name| format!("{} uses crate::{name}", path.display())));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn every_form_of_import_is_read() {
    let source = "use crate::{Engine,\n runner};\n// crate::store\nfn f() { crate::gate::plan() }";
    assert_eq!(names_used(source), ["Engine", "runner", "gate"]);
}

/// The run loop reports what kept it from observing. Whatever is said of the app comes from `judge`.
#[test]
fn the_runner_decides_no_verdict() {
    let own = [Rule::NeedsLogin, Rule::Interrupted];
    let verdicts = Rule::ALL.iter().filter(|rule| rule.status() != Status::Error && !own.contains(rule));
    let made: Vec<_> = verdicts.map(|rule| format!("Finding::new(Rule::{rule:?},")).collect();
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/runner"));
    for file in files.into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let code: String = std::fs::read_to_string(file.path()).unwrap().split_whitespace().collect();
        assert_eq!(made.iter().find(|call| code.contains(*call)), None, "in {}", file.path().display());
    }
}
