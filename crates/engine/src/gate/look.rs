//! Finds out what a flow loads, and what it puts on the screen.
//!
//! A verdict comes from the flow as it is written. To see what it shows, a copy is run with a look at the page before
//! each action and at the end. That copy decides nothing.

use std::collections::BTreeSet;

use serde_json::json;
use uiproof_core::flow::{self, Action, Flow, NoIncludes};
use uiproof_core::input::Source;
use uiproof_core::result::FlowResult;
use uiproof_strategy::markup::Mark;
use uiproof_strategy::path::below;
use uiproof_strategy::reach::Sight;
use uiproof_strategy::route::{decoded, path_of};

use super::stage::Stage;
use crate::{Error, Project, files};

const SCRIPT: &str = include_str!("look.js");
const LOOKS: &str = "_looks";

/// Knows the names under which a server and a development build give the files of an app.
pub(super) struct Names<'a> {
    pub project: &'a Project,
    /// The folder that the app is served from.
    pub root: &'a str,
    pub base_url: &'a str,
}

impl Names<'_> {
    fn base_path(&self) -> String {
        path_of(self.base_url).trim_end_matches('/').to_owned()
    }

    fn of(&self, file: &str) -> Vec<String> {
        let absolute = files::tidy(&self.project.root.join(file)).display().to_string();
        let mut served = vec![format!("/@fs{absolute}"), format!("/_nuxt{absolute}")];
        let own = below(file, self.root);
        for name in
            own.into_iter().flat_map(|own| ["", "public", "static"].into_iter().filter_map(|dir| below(own, dir)))
        {
            served.extend([format!("/{name}"), format!("/_nuxt/{name}")]);
            served.extend(name.strip_suffix("index.html").map(|dir| format!("/{dir}")));
        }
        let below_base: Vec<_> = served.iter().map(|name| self.base_path() + name).collect();
        served.into_iter().chain(below_base).chain([absolute]).chain(own.map(str::to_owned)).collect()
    }

    /// Those of `files` that `run` has loaded.
    pub fn loaded<'f>(&self, run: &FlowResult, files: impl Iterator<Item = &'f String>) -> BTreeSet<String> {
        let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        let own = origin(self.base_url);
        let is_own = |url: &&String| {
            own.is_none()
                || origin(url) == own
                || self.project.config.origins.iter().any(|other| url.starts_with(other))
        };
        let paths: BTreeSet<_> = run.sources.iter().filter(is_own).map(|url| decoded(&path_of(url))).collect();
        files.filter(|file| self.of(file).iter().any(|name| paths.contains(name))).cloned().collect()
    }
}

/// `flow` with looks between its steps, and without the steps that only check data or keep pictures.
fn with_looks(flow: &Flow, marks: &[Mark], names: &Names<'_>) -> Result<Flow, Error> {
    let listed = marks.iter().map(|mark| {
        let values = if let Mark::Origin(file) = mark { names.of(file) } else { vec![mark.value().to_owned()] };
        [json!(mark)["kind"].take()].into_iter().chain(values.into_iter().map(Into::into)).collect::<Vec<_>>()
    });
    // There are only lists, so every brace is in a string, where it must not begin a variable.
    let listed = json!(listed.collect::<Vec<_>>()).to_string().replace('{', "\\u007b");
    let js = format!("({})({listed})", SCRIPT.trim_end().trim_end_matches(';'));
    let text = json!({"steps": [{"action": "eval", "js": js}, {"action": "screenshot"}]}).to_string();
    let parsed = flow::parse(LOOKS, &Source::new("look.js", &text), &names.project.config, &NoIncludes);
    let Some([look, rest]) = parsed.value.as_ref().map(|own| own.steps.as_slice()) else {
        return Err(Error::Input(parsed.problems));
    };
    let mut copy = flow.clone();
    (copy.id, copy.timeout) = (format!("{LOOKS}/{}", flow.id), flow.timeout.map(|limit| limit * 2));
    (copy.steps, copy.effects) = (Vec::new(), Vec::new());
    for step in &flow.steps {
        if matches!(step.action, Action::Screenshot { .. } | Action::AssertScreenshot { .. } | Action::ReadBack(_)) {
            continue;
        }
        let moves_on = step.action.is_input() || matches!(step.action, Action::Open { .. });
        // The answer to a dialog has to stay beside the action that opens it.
        if moves_on && copy.steps.last().is_some_and(|last| !matches!(last.action, Action::Dialog { .. })) {
            copy.steps.push(look.clone());
        }
        let mut step = step.clone();
        step.screenshot = None;
        copy.steps.push(step);
    }
    // A screenshot waits until the page has finished loading.
    copy.steps.extend([rest.clone(), look.clone()]);
    Ok(copy)
}

impl Stage<'_> {
    /// Runs a copy of each of `flows` that looks out for `marks`. Gives what each saw, and how it ended.
    pub async fn look(
        &mut self,
        flows: &[&Flow],
        marks: &[Mark],
        root: &str,
    ) -> Result<Vec<(Sight, FlowResult)>, Error> {
        self.ensure_started().await?;
        let base_url = self.base_url().to_owned();
        let names = Names { project: self.setting.project, root, base_url: &base_url };
        let copies: Vec<_> = flows.iter().map(|flow| with_looks(flow, marks, &names)).collect::<Result<_, _>>()?;
        let runs = self.run(&copies.iter().collect::<Vec<_>>()).await?;
        std::fs::remove_dir_all(self.setting.evidence.dir(LOOKS)).ok();
        let read = |run: FlowResult| {
            let mut sight = Sight::default();
            for line in run.browser_errors.iter().filter_map(|entry| entry.text.strip_prefix("uiproof-look ")) {
                sight.is_attributed |= line == "attributed";
                if let Some(path) = line.strip_prefix("at ") {
                    sight.visited.insert(path_of(path.strip_prefix(&names.base_path()).unwrap_or(path)));
                }
                let indexes = line.strip_prefix("marks ").into_iter().flat_map(|list| list.split(' '));
                sight.marks.extend(indexes.filter_map(|index| marks.get(index.parse::<usize>().ok()?)).cloned());
            }
            (sight, run)
        };
        Ok(runs.into_iter().map(read).collect())
    }
}
