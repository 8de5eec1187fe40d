//! What the tests of several modules build.

use proptest::test_runner::{Config as Runs, RngSeed};
use serde_json::Value as Json;
use uiproof_core::flow::{self, Flow, NoIncludes};
use uiproof_core::input::Source;
use uiproof_core::project::ProjectFile;
use uiproof_core::project::config::Config;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{FlowResult, StepResult};

use crate::impact::imports::Sources;
use crate::plan::{Change, Choice, choose};

pub fn seeded() -> Runs {
    Runs { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Runs::default() }
}

/// The flow of the manifest `visual-tests/ID.yaml`.
pub fn parsed(id: &str, text: &str) -> Flow {
    let source = Source::new(format!("visual-tests/{id}.yaml"), text);
    flow::parse(id, &source, &Config::default(), &NoIncludes).value.unwrap()
}

/// A run of the flow `id` that broke `rule`, or passed.
pub fn run(id: &str, rule: Option<Rule>) -> FlowResult {
    let mut run = FlowResult::deprecated(id, id);
    (run.planned_steps, run.steps) = (1, vec![StepResult::new("open".into(), true, 0, None)]);
    run.conclude(rule.map(|rule| Finding::new(rule, "")))
}

pub fn plan(project: &Json, changes: &[Change]) -> Vec<Choice> {
    let project = ProjectFile::parse(&Source::new("project.json", &project.to_string())).unwrap();
    let base_url = |app: &_| project.base_url(Some(app), |_| None);
    choose(&project, &project.workflow().unwrap(), changes, base_url, |_| Default::default())
}

pub fn sources(files: &[(&str, &str)]) -> Sources {
    Sources::new(files.iter().map(|(file, text)| ((*file).to_owned(), (*text).to_owned())).collect())
}
