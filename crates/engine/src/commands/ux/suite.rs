//! Makes a run's flows part of the project's lasting suites.

use uiproof_strategy::explore::intuition;

use super::access::LOGIN_FILE;
use super::specs::{Authored, spec};
use super::{Consensus, Run, UxResult};
use crate::commands::prelude::*;

const KEPT: &str = "# Kept by `uiproof ux`, which replaces it. Remove this line to make it your own.\n";

/// The flows with one of the `wanted` verdicts, each with a name for its file that outlasts the run's numbering.
fn named<'f>(flows: &'f [Authored], result: &UxResult, wanted: &[Consensus]) -> Vec<(String, &'f Authored)> {
    let mut named: Vec<(String, _)> = Vec::new();
    for (flow, _) in flows.iter().zip(&result.flows).filter(|(_, verdict)| wanted.contains(&verdict.consensus)) {
        let numbered = (2..).map(|number| format!("{}-{number}", flow.slug));
        let free =
            [flow.slug.clone()].into_iter().chain(numbered).find(|name| named.iter().all(|(other, _)| other != name));
        named.extend(free.map(|name| (name, flow)));
    }
    named
}

/// Whether `path` is free, or holds what an earlier run wrote.
fn is_ours(path: &Path, sign: &str) -> bool {
    !path.exists() || fs::read_to_string(path).is_ok_and(|text| text.contains(sign))
}

/// Adds the passing flows to the suite of `run`, with a config and a login if it has none.
pub(super) fn keep(command: &CommandContext<'_>, run: &Run<'_>, flows: &[Authored], result: &mut UxResult) -> Result {
    let (project, store) = (command.project, run.store);
    for (name, flow) in named(flows, result, &[Consensus::Pass]) {
        let path = project.suite_dir.join("ux").join(&run.intake.slug).join(format!("{name}.yaml"));
        if is_ours(&path, KEPT.trim_end()) {
            result
                .kept
                .push(store.write_clean(&path, &format!("{KEPT}{}", store.manifest(&flow.plan.proposal.manifest())))?);
        } else {
            result.notes.push(format!("{} is yours, and was left as it is", store.cite(&path)));
        }
    }
    if result.kept.is_empty() {
        return Ok(());
    }
    let has_config = ["_config.yaml", "_config.yml"].iter().any(|name| project.suite_dir.join(name).exists());
    if !has_config && project.file.apps.is_empty() {
        let config = format!("base_url: {}\n", json!(command.secrets.redact(&result.target)));
        store.write_clean(project.suite_dir.join("_config.yaml"), &config)?;
    }
    if let (None, Ok(login)) = (project.login_flow(), fs::read_to_string(store.dir.join(LOGIN_FILE))) {
        store.write_clean(project.suite_dir.join("_shared/login.yaml"), &login)?;
    }
    Ok(())
}

fn find_manifest(root: &Path) -> Option<PathBuf> {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !["node_modules", "target", "vendor", "dist"].contains(&&*name)
    };
    let entries =
        walkdir::WalkDir::new(root).max_depth(4).sort_by_file_name().into_iter().filter_entry(is_own).flatten();
    let manifests = entries.filter(|entry| entry.file_name() == "suite-manifest.json");
    manifests.min_by_key(walkdir::DirEntry::depth).map(walkdir::DirEntry::into_path)
}

/// Puts the specs beside the project's `suite-manifest.json`, if it has one, and lists them there.
pub(super) fn register(
    command: &CommandContext<'_>,
    run: &Run<'_>,
    flows: &[Authored],
    result: &mut UxResult,
) -> Result {
    let (store, slug) = (run.store, &run.intake.slug);
    let Some(path) = find_manifest(&command.project.root) else { return Ok(()) };
    let _lock = store.lock_shared()?;
    let list_in = |manifest: &Json| ["tests", "entries", "flows"].into_iter().find(|key| manifest.get(key).is_some());
    let is_usable = |manifest: &Json| {
        list_in(manifest).map_or(manifest.is_array() || manifest.is_object(), |key| manifest[key].is_array())
    };
    let mut manifest = match store.read_shared(&path) {
        Ok(Some(manifest)) if is_usable(&manifest) => manifest,
        unusable => {
            let why = unusable.map_or_else(|problem| problem.message, |_| "it has no list of `tests`".to_owned());
            result.notes.push(format!("the suite manifest is left as it is: {why}"));
            return Ok(());
        }
    };
    let key = list_in(&manifest).unwrap_or("tests");
    let mut tests = manifest.as_array().or(manifest[key].as_array()).cloned().unwrap_or_default();
    for (name, flow) in named(flows, result, &[Consensus::Pass, Consensus::Fail, Consensus::Flaky]) {
        let file = path.with_file_name("personas").join(slug).join(format!("{name}.spec.ts"));
        if !is_ours(&file, "written by uiproof") {
            result.notes.push(format!("{} is yours, and was left as it is", store.cite(&file)));
            continue;
        }
        let file = store.write_clean(&file, &spec(command, &flow.flow, &file))?;
        let elements = intuition::elements(&flow.plan.proposal.flow);
        let entry = store.published(&json!({
            "file": file,
            "test_names": [flow.flow.name],
            "persona": slug,
            "kind": "journey",
            "source": "user-flow",
            "covers_elements": elements.iter().map(|element| &element.id).collect::<std::collections::BTreeSet<_>>(),
            "covers_routes": elements.iter().map(|element| &element.route).collect::<std::collections::BTreeSet<_>>(),
            "safety": "dev",
            "mutates_data": flow.plan.proposal.writes,
            "origin_ref": result.bugs.iter().find(|bug| bug.flow_ids.contains(&flow.plan.flow_id)).map(|bug| &bug.bug_slug),
        }));
        match tests.iter_mut().find(|test| test["file"] == file.as_str()) {
            Some(test) => entry.as_object().into_iter().flatten().for_each(|(key, value)| test[key] = value.clone()),
            None => tests.push(entry),
        }
    }
    if let Some(personas) = manifest.get_mut("personas").and_then(Json::as_array_mut)
        && personas.iter().all(|persona| persona.is_string() && persona != slug.as_str())
    {
        personas.push(slug.as_str().into());
    }
    *(if manifest.is_array() { &mut manifest } else { &mut manifest[key] }) = tests.into();
    store.write_clean(&path, &format!("{manifest:#}\n")).map(drop)
}
