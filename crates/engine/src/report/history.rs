//! `history.json`: the latest verdicts on each flow, from which the report tells a flaky one.

use serde_json::Map;

use crate::files::{self, ReadError, WriteError};
use crate::prelude::*;

pub(crate) const FILE: &str = "history.json";
const VERSION: u32 = 1;
const KEPT: usize = 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Verdict {
    pub status: Status,
    pub at: String,
    /// Only if the working tree was the same, and the verdict is no reviewer's objection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    /// The run that it is from, if a review may yet change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run_id: Option<String>,
    #[serde(flatten)]
    unknown: Map<String, Json>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct History {
    version: u32,
    flows: BTreeMap<String, Vec<Verdict>>,
    #[serde(flatten)]
    unknown: Map<String, Json>,
}

impl History {
    /// The history in the folder `results`, or why it is left alone.
    pub fn read(results: &Path) -> Result<Self, ReadError> {
        match files::read_stored::<Self>(&results.join(FILE)) {
            Ok(history) if history.version > VERSION => Err(ReadError::Newer),
            Err(ReadError::Io(error)) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            other => other,
        }
    }

    pub fn write(&mut self, results: &Path) -> Result<(), WriteError> {
        self.version = VERSION;
        files::write(&results.join(FILE), format!("{}\n", serde_json::json!(self)))
    }

    /// Adds a run, unless it says nothing about the app. It replaces what was known of the same `run_id`.
    pub fn record(&mut self, run: &FlowResult, run_id: Option<&str>, at: &str, commit: Option<&str>) {
        if let Some(verdicts) = self.flows.get_mut(&run.id).filter(|_| run_id.is_some()) {
            verdicts.retain(|verdict| verdict.run_id.as_deref() != run_id);
        }
        // A reviewer who changes their mind does not make a flow flaky.
        let is_reviewers = run.finding.as_ref().is_some_and(|finding| match finding.rule {
            Rule::JudgeObjects => run.judgements.iter().any(|it| it.is_reviewed() && it.binds()),
            rule => rule == Rule::ScreenshotRejected,
        });
        if matches!(run.status, Status::Pass | Status::Fail | Status::Stale) {
            let verdicts = self.flows.entry(run.id.clone()).or_default();
            verdicts.push(Verdict {
                status: run.status,
                at: at.to_owned(),
                commit: commit.filter(|_| !is_reviewers).map(str::to_owned),
                run_id: run_id.map(str::to_owned),
                unknown: Map::new(),
            });
            verdicts.drain(..verdicts.len().saturating_sub(KEPT));
        }
    }

    /// The oldest first.
    pub fn of(&self, id: &str) -> &[Verdict] {
        self.flows.get(id).map_or(&[], Vec::as_slice)
    }

    /// Whether the flow has both passed and failed on one commit. A failure that an edit has fixed is no flake.
    pub fn is_flaky(&self, id: &str) -> bool {
        let (passes, failures): (Vec<_>, Vec<_>) =
            self.of(id).iter().filter(|one| one.commit.is_some()).partition(|one| one.status == Status::Pass);
        passes.iter().any(|pass| failures.iter().any(|failure| failure.commit == pass.commit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_two_verdicts_on_one_commit_make_a_flake_until_they_age_out() {
        let (mut history, mut run) = (History::default(), FlowResult::deprecated("a", "a"));
        let mut flaky_after = |status, commit| {
            run.status = status;
            history.record(&run, None, "", commit);
            history.is_flaky("a")
        };
        let verdicts =
            [(Status::Fail, None), (Status::Pass, None), (Status::Fail, Some("1")), (Status::Pass, Some("2"))];
        assert!(!verdicts.into_iter().any(|(status, commit)| flaky_after(status, commit)));
        assert!(!flaky_after(Status::Error, Some("2")) && flaky_after(Status::Stale, Some("2")));
        assert_eq!((0..KEPT).map(|_| flaky_after(Status::Pass, Some("3"))).filter(|flaky| !flaky).count(), 2);
    }

    #[test]
    fn a_corrected_verdict_replaces_the_one_of_its_run() {
        let (mut history, mut run) = (History::default(), FlowResult::deprecated("a", "a"));
        for (status, run_id) in [(Status::Pass, "1"), (Status::Fail, "2"), (Status::Pass, "2")] {
            run.status = status;
            history.record(&run, Some(run_id), "", Some("commit"));
        }
        assert!(history.of("a").len() == 2 && !history.is_flaky("a"));
    }

    #[test]
    fn unknown_keys_stay_and_a_broken_file_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let text = r#"{"version":1,"flows":{"a":[{"status":"PASS","at":"x","by":"me"}]},"mine":2}"#;
        std::fs::write(dir.path().join(FILE), text).unwrap();
        History::read(dir.path()).unwrap().write(dir.path()).unwrap();
        assert_eq!(std::fs::read_to_string(dir.path().join(FILE)).unwrap().trim(), text);
        std::fs::write(dir.path().join(FILE), "{").unwrap();
        assert!(matches!(History::read(dir.path()), Err(ReadError::Json(_))));
    }
}
