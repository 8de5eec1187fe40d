//! `_accepted.json`: the state of a change whose differences a person has accepted.

use serde::{Deserialize, Serialize};
use uiproof_core::input::Diagnostic;

use super::finding::ChangeFinding;
use crate::{Error, Project, files, report};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Accepted {
    version: u32,
    /// Any further edit, or another base, gives another.
    fingerprint: String,
    pub reason: String,
    accepted_at: String,
    /// What differed, for those who review the change.
    differences: Vec<String>,
}

impl Accepted {
    /// What was accepted of the change with this `fingerprint`, if anything.
    pub fn read(project: &Project, fingerprint: &str) -> Result<Option<Self>, Diagnostic> {
        let path = project.accepted_path();
        let refuse = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("{} cannot be read: {why}", project.name_of(&path)))
                .help("delete it, and accept again")
        };
        match path.exists().then(|| files::read_stored::<Self>(&path)).transpose().map_err(|why| refuse(&why))? {
            Some(stored) if stored.version > VERSION => Err(refuse(&"a later uiproof wrote it")),
            stored => Ok(stored.filter(|stored| stored.fingerprint == fingerprint)),
        }
    }

    pub fn write(project: &Project, fingerprint: &str, reason: &str, findings: &[ChangeFinding]) -> Result<(), Error> {
        let described = |it: &ChangeFinding| {
            let values = [("base", &it.base), ("now", &it.now)]
                .map(|(side, value)| value.as_ref().map(|value| format!("; {side}: {value}")));
            format!("{} {}{}", it.place(), it.message, values.into_iter().flatten().collect::<String>())
        };
        let accepted = Self {
            version: VERSION,
            fingerprint: fingerprint.to_owned(),
            reason: reason.to_owned(),
            accepted_at: crate::store::clock::now(),
            differences: findings.iter().map(described).collect(),
        };
        files::write_durably(&project.accepted_path(), report::json(&accepted)).map_err(Error::infrastructure)
    }
}
