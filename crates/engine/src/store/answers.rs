//! `_answers.json` on disk.

use uiproof_core::judging::Answers;
use uiproof_core::text::json;

use crate::prelude::*;
use crate::{Error, Project, files};

impl Project {
    pub(crate) fn answers_path(&self) -> PathBuf {
        self.suite_dir.join("_answers.json")
    }

    pub(crate) fn answers(&self) -> Result<Answers, Diagnostic> {
        let path = self.answers_path();
        if !path.exists() {
            return Ok(Answers::default());
        }
        // Not passed over, since it may say that the judge is not to be trusted.
        let advise = |problem: Diagnostic| problem.help(format!("fix or delete {}", self.name_of(&path)));
        self.source(&path).and_then(|source| Answers::parse(&source)).map_err(advise)
    }

    /// Changes the file under the lock, so that what another command has stored meanwhile is kept.
    pub(crate) fn change_answers(&self, change: impl FnOnce(&mut Answers)) -> Result<(), Error> {
        let _lock = files::lock(&self.results_dir()).map_err(Error::infrastructure)?;
        let mut answers = self.answers()?;
        change(&mut answers);
        files::write_durably(&self.answers_path(), json(&answers)).map_err(Error::infrastructure)
    }
}
