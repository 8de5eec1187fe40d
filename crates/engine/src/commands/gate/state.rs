//! `test-debt.json`, `chunk.json` and the quarantine. Each file is read again under the lock before it is replaced.

use std::fs::{self, File};
use std::path::Path;

use serde::Serialize;
use serde_json::json;
use uiproof_core::flow::template::Bindings;
use uiproof_core::input::Diagnostic;
use uiproof_core::state::ledger::{Chunk, TestDebt};
use uiproof_strategy::select::flaky::Stability;

use super::result::{FlowRuns, VerificationResult, VerificationStatus};
use crate::project::secrets::Secrets;
use crate::store::clock::now;
use crate::store::evidence::Evidence;
use crate::store::outputs::{QUARANTINE, QUARANTINED_SPECS, debt_path};
use crate::store::specs::SpecFolder;
use crate::{Error, Project, files};

/// A flow that has been set aside.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Quarantined {
    /// Its id.
    pub flow: String,
    /// Where its manifest, and its spec if it has one, are now.
    pub moved: Vec<String>,
    /// The file that records the debt.
    pub debt: String,
}

fn lock(project: &Project) -> Result<File, Error> {
    Evidence::of(project).prepare().and_then(|()| files::lock(&project.results_dir())).map_err(Error::infrastructure)
}

pub(super) fn read_debt(project: &Project) -> Result<TestDebt, Diagnostic> {
    let path = debt_path(project);
    if path.exists() { TestDebt::parse(&project.source(&path)?) } else { Ok(TestDebt::default()) }
}

/// `change` gets the time too.
pub(super) fn change_debt(project: &Project, change: impl FnOnce(&mut TestDebt, &str)) -> Result<(), Error> {
    let _lock = lock(project)?;
    let before = read_debt(project)?;
    let mut debt = before.clone();
    change(&mut debt, &now());
    if debt == before {
        return Ok(());
    }
    files::write_durably(&debt_path(project), debt.to_json()).map_err(Error::infrastructure)
}

/// Remembers flaky flows, so that a later `verify` asks `passes` in a row of them, and forgets those that have them.
pub(super) fn record_flakiness(project: &Project, flows: &[FlowRuns], passes: usize) -> Result<(), Error> {
    if flows.is_empty() {
        return Ok(());
    }
    change_debt(project, |debt, now| {
        for flow in flows {
            match &flow.pattern {
                Some(pattern) => debt.mark_flaky(&flow.id, pattern, now),
                None if flow.stability == Stability::Passed && flow.runs.len() >= passes => {
                    debt.clear_flaky(&flow.id, now)
                }
                None => {}
            }
        }
    })
}

pub(super) fn read_chunk(project: &Project, path: &Path) -> Result<Chunk, Diagnostic> {
    if path.exists() { Chunk::parse(&project.source(path)?) } else { Ok(Chunk::default()) }
}

pub(super) fn record_in_chunk(project: &Project, path: &Path, result: &VerificationResult) -> Result<(), Error> {
    let _lock = lock(project)?;
    let (mut chunk, details) = (read_chunk(project, path)?, &result.details);
    let status = match result.status {
        VerificationStatus::Verified => "pass",
        VerificationStatus::Unverified => "fail",
        other => other.name(),
    };
    let entry = json!({
        "status": status,
        "reason": result.reason,
        "testsGenerated": details.tests_generated,
        "screenshotsCaptured": details.screenshots_captured,
        "attempts": details.attempt_count,
        "completedAt": now(),
    });
    chunk.record(result.status.name(), &entry);
    files::write_durably(path, chunk.to_json()).map_err(Error::infrastructure)
}

impl Project {
    /// Moves the flow `id` and its spec out of their suites, and records the debt.
    pub fn quarantine(&self, id: &str, reason: &str) -> Result<Quarantined, Error> {
        let manifests = self.manifests();
        let listed = manifests.iter().any(|manifest| manifest.id == id);
        let names = ["yaml", "yml"].map(|suffix| format!("{id}.{suffix}"));
        let Some(name) = names.iter().find(|name| listed && self.suite_dir.join(name).is_file()) else {
            let ids: Vec<_> = manifests.iter().take(12).map(|manifest| manifest.id.as_str()).collect();
            return Err(Diagnostic::error(format!("there is no flow `{id}`"))
                .help(format!("the suite has {}", ids.join(", ")))
                .into());
        };
        let manifest = self.suite_dir.join(name);
        let mut others = manifests.iter().filter_map(|other| other.parsed.value.as_ref()).filter(|flow| flow.id != id);
        if let Some(user) = others.find(|flow| flow.files.contains(&self.name_of(&manifest))) {
            return Err(Diagnostic::error(format!("`{id}` cannot be moved: the flow {} includes it", user.id)).into());
        }
        let specs = SpecFolder::new(self, &self.verification()?.test_dir);
        let (spec, set_aside) = (specs.find(id), SpecFolder::new(self, QUARANTINED_SPECS));
        let mut moves = vec![(manifest, self.suite_dir.join(QUARANTINE).join(name))];
        moves.extend(spec.iter().map(|spec| (spec.clone(), set_aside.place_for(spec, &specs))));
        if let Some((_, taken)) = moves.iter().find(|(_, to)| to.exists()) {
            return Err(Diagnostic::error(format!("{} is there already", self.name_of(taken)))
                .help("move or delete it")
                .into());
        }
        let secrets = Secrets::of_suite(self, &manifests, &mut Bindings::default());
        let moved: Vec<_> = moves.iter().map(|(_, to)| self.name_of(to)).collect();
        // The debt comes first: a flow that is gone without a record would be forgotten.
        change_debt(self, |debt, now| debt.quarantine(id, &moved[0], &secrets.redact(reason), now))?;
        for (from, to) in &moves {
            let renamed = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to));
            renamed.map_err(|error| {
                Error::Infrastructure(format!("{} could not be moved: {error}", self.name_of(from)))
            })?;
        }
        if spec.is_some() {
            set_aside.write_helpers()?;
        }
        Ok(Quarantined { flow: id.to_owned(), moved, debt: self.name_of(&debt_path(self)) })
    }
}
