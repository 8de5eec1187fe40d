//! Runs the base's version of each flow that the change weakens.

use std::collections::BTreeMap;
use std::sync::Arc;

use uiproof_core::flow::{self, Flow, Includes, Script};
use uiproof_core::input::{Diagnostic, Source};
use uiproof_core::result::Exit;
use uiproof_core::result::rule::Rule;
use uiproof_judge::proof::suite;
use uiproof_strategy::path::{below, join};

use super::app_under_test::AppUnderTest;
use super::finding::{ChangeFinding, FindingKind};
use super::observe::{Observed, Pair, Sides};
use super::plan::Survey;
use crate::project::is_yaml;
use crate::runner::replay::{REPLAY_ID, ReplayOptions};
use crate::{Error, Project};

/// A flow as the base has it.
pub(super) struct Weakened {
    /// With an id of its own, so that its evidence is not taken for the present flow's.
    pub flow: Flow,
    id: String,
    file: String,
    script: Script,
    how: &'static str,
    /// The indexes of the checks that only the present flow has.
    new_checks: Vec<usize>,
}

/// The suite's files as they were.
struct BaseSuite<'a> {
    project: &'a Project,
    /// The changed ones, by their names in the project.
    earlier: BTreeMap<String, Option<String>>,
}

impl BaseSuite<'_> {
    fn source(&self, file: &str) -> Option<Arc<Source>> {
        match self.earlier.get(file) {
            Some(text) => text.as_ref().map(|text| Source::new(file, text)),
            None => self.project.source(&self.project.root.join(file)).ok(),
        }
    }
}

impl Includes for BaseSuite<'_> {
    fn load(&self, path: &str) -> Result<Arc<Source>, Diagnostic> {
        let stem = join(&self.project.name_of(&self.project.suite_dir), path);
        let mut names = ["", ".yaml", ".yml"].into_iter().map(|suffix| format!("{stem}{suffix}"));
        let changed = names.find(|name| self.earlier.contains_key(name));
        changed.and_then(|name| self.source(&name)).map_or_else(|| self.project.load(path), Ok)
    }
}

impl Survey<'_> {
    /// The flows that the change removes, or that accept more than they did.
    pub async fn weakened_flows(&self) -> Vec<Weakened> {
        let (project, dir) = (self.project, self.project.name_of(&self.project.suite_dir));
        let mut suite = BaseSuite { project, earlier: BTreeMap::new() };
        for file in self.diff.files.iter().filter(|file| below(file, &dir).is_some() && is_yaml(file.as_ref())) {
            suite.earlier.insert(file.clone(), self.diff.before(project, file).await);
        }
        let present = self.manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref()?.files.first());
        let mut files: Vec<_> = present.chain(suite.earlier.keys()).collect();
        files.sort();
        files.dedup();
        let config = self.base_config.as_ref().unwrap_or(&project.config);
        let is_config_laxer = project.config.accepts_more_than(config);
        let weakened = |file: &String| {
            let id = below(file, &dir)?.rsplit_once('.')?.0;
            let source = suite.source(file).filter(|_| !id.split('/').any(|part| part.starts_with(['_', '.'])))?;
            let (script, present) = (Script::of(&source, &suite)?, project.script_at(file));
            let by_config = (is_config_laxer && present.is_some()).then_some("is held to a config that accepts more");
            let how = suite::weakening(&script, present.as_ref()).or(by_config)?;
            let flow =
                flow::parse(&format!("{REPLAY_ID}/{id}"), &source, config, &suite).value.filter(|it| !it.deprecated)?;
            let new_checks = present.map(|present| suite::new_checks(Some(&script), &present)).unwrap_or_default();
            Some(Weakened { flow, id: id.to_owned(), file: file.clone(), script, how, new_checks })
        };
        files.into_iter().filter_map(weakened).collect()
    }
}

impl Weakened {
    /// The flow under its own id.
    pub fn as_it_was(&self) -> Flow {
        let mut flow = self.flow.clone();
        flow.id.clone_from(&self.id);
        flow
    }

    /// Whether the base itself fails it, as far as a replay can tell.
    pub async fn fails_on_base(&self, sides: Sides<'_>) -> bool {
        let Some(base) = sides.running_base().filter(|_| !self.flow.side_effects) else { return false };
        let way = uiproof_strategy::explore::change::Way::of_flow(self.script.clone());
        let recording = sides.record(base, &way, ReplayOptions::default()).await;
        recording.snapshots.iter().any(|page| page.failure.is_some() || !page.faults.is_empty())
    }

    /// Runs it on the change, as `project`. Gives the finding if it fails and no new check has taken its place.
    pub async fn check(
        &self,
        app: &mut AppUnderTest<'_>,
        project: &Project,
        observed: &Observed,
    ) -> Result<Option<ChangeFinding>, Error> {
        let finding = |why: &str| {
            let message = format!("the flow {} {}, and its version on the base {why}", self.id, self.how);
            ChangeFinding { file: Some(self.file.clone()), ..ChangeFinding::new(FindingKind::WeakenedFlow, message) }
        };
        if self.flow.side_effects {
            return Ok(Some(finding("has side effects, so it is not run")));
        }
        let run = app.run_as(project, &self.flow).await?;
        let Some(failure) = run.finding.as_ref().filter(|_| run.exit() == Exit::Finding) else { return Ok(None) };
        // A flow that was renamed has only new checks.
        let is_new = |pair: &Pair, at: usize| match &pair.flow {
            Some(flow) if *flow == self.id => self.new_checks.contains(&at),
            _ => pair.way.script.steps.get(at).is_some_and(|step| !self.script.steps.contains(step)),
        };
        let failed_step = failure.step.and_then(|step| self.script.steps.get(step.checked_sub(1)?));
        let is_of_same_place = |pair: &Pair| {
            let expected = failed_step.map_or("", |step| step.text("expected"));
            let mut checked = pair.differences.iter().filter(|difference| difference.account.is_some());
            pair.flow.as_ref() == Some(&self.id) || !expected.is_empty() && checked.any(|it| it.base.contains(expected))
        };
        let replaces = |pair: &Pair| {
            let comparison = pair.comparison();
            // A check after a write is not seen on the base, but the old one has just been seen to fail where it holds.
            let is_unseen = |at: usize| pair.now.first_held.is_some_and(|held| held < at);
            let tells_apart = |at: usize| comparison.tells_apart(at) && pair.base.is_some() || is_unseen(at);
            let mut checks = (0..comparison.steps.len()).filter(|at| comparison.steps[*at].is_check());
            is_of_same_place(pair) && checks.any(|at| is_new(pair, at) && tells_apart(at))
        };
        let is_of_step = matches!(failure.rule, Rule::CheckFailed | Rule::TargetMissing | Rule::DataMismatch);
        if is_of_step && observed.pairs.iter().filter(|pair| pair.flow.is_some()).any(replaces) {
            return Ok(None);
        }
        let mut finding = finding("fails");
        finding.now = Some(failure.reason());
        finding.advice = Some("put the check back, or put in its place one that the base does not pass".to_owned());
        finding.now_screen = run.screenshot;
        Ok(Some(finding))
    }
}
