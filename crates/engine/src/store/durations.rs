//! The files of recorded durations: the one that runs keep up to date, and the one that a team commits.

use uiproof_core::result::shard::Durations;

use crate::Project;
use crate::files::{self, WriteError};
use crate::prelude::*;

impl Project {
    fn own_durations_path(&self) -> PathBuf {
        self.results_dir().join("durations.json")
    }

    /// Only a record of past runs, so a damaged one is as good as none.
    fn own_durations(&self) -> Durations {
        self.source(&self.own_durations_path()).and_then(|source| Durations::parse(&source)).unwrap_or_default()
    }

    /// The committed durations, which every machine agrees on, or else this machine's own.
    pub(crate) fn durations(&self) -> Result<Durations, Diagnostic> {
        let shared = self.suite_dir.join("_durations.json");
        if shared.exists() { Durations::parse(&self.source(&shared)?) } else { Ok(self.own_durations()) }
    }

    pub(crate) fn record_durations(&self, results: &[FlowResult]) -> Result<(), WriteError> {
        let mut durations = self.own_durations();
        durations.record(results);
        files::write(&self.own_durations_path(), durations.to_json())
    }
}
