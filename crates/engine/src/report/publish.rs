//! Writes a report's files into a results folder.

use std::cell::OnceCell;

use super::history::History;
use super::html::{self, Assets};
use super::{Report, StoredVerification};
use crate::prelude::*;
use crate::{Error, Project, files};

/// The page of the latest report, in a results folder.
pub(crate) const PAGE: &str = "report/index.html";
/// The page in a capture's folder.
pub(crate) const CAPTURE_PAGE: &str = "report.html";

/// `results` as a CI service names it: from the root of the checkout, or else by its whole path.
fn from_checkout(results: &Path) -> String {
    let results = dunce::canonicalize(results).unwrap_or_else(|_| results.to_owned());
    let of_gitlab = std::env::var_os("CI_PROJECT_DIR").and_then(|dir| dunce::canonicalize(dir).ok());
    let of_git = || results.ancestors().find(|dir| dir.join(".git").exists()).map(Path::to_owned);
    let root = of_gitlab.filter(|root| results.starts_with(root)).or_else(of_git);
    root.map_or_else(|| results.display().to_string(), |root| files::relative(&results, &root))
}

impl Report<'_> {
    /// Adds the flows to the history in `results`, and writes the HTML report and the JUnit file there.
    ///
    /// The caller holds the folder's lock.
    pub(crate) fn publish(self, results: &Path) -> Result<(), Error> {
        self.publish_news(results, &|_| true)
    }

    /// Like [`Report::publish`], where the history has all flows already but those that `is_news` tells.
    pub(crate) fn publish_news(mut self, results: &Path, is_news: &dyn Fn(&FlowResult) -> bool) -> Result<(), Error> {
        let stored = if self.command == StoredVerification::COMMAND {
            StoredVerification::of(&self).write(results).map_err(Error::infrastructure)
        } else {
            fs::remove_file(StoredVerification::path(results)).ok();
            Ok(())
        };
        let recorded = self.record_history(results, is_news);
        let note = |why| format!("{} is left as it is, and no history is kept: {why}", super::history::FILE);
        let history = History::read(results).map_err(|why| self.notes.push(note(why))).unwrap_or_default();
        self.write(results, &history).and(recorded).and(stored)
    }

    /// Adds the flows that `is_news` tells to the history in `results`, unless that cannot be read.
    pub(crate) fn record_history(&self, results: &Path, is_news: &dyn Fn(&FlowResult) -> bool) -> Result<(), Error> {
        let Ok(mut history) = History::read(results) else { return Ok(()) };
        let now = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string();
        for run in self.flows.iter().copied().flatten().filter(|run| is_news(run)) {
            history.record(run, self.run_id, &now, self.clean_commit);
        }
        history.write(results).map_err(Error::infrastructure)
    }

    fn write(&self, results: &Path, history: &History) -> Result<(), Error> {
        let (page, assets) = (results.join(PAGE), Assets::in_report_folder(results));
        let junit = self.junit_from(&from_checkout(results));
        let written =
            [(page, html::render(self, history, &assets)), (results.join("junit.xml"), junit)].map(|(path, text)| {
                let written = text.and_then(|text| files::write(&path, text).map_err(Error::infrastructure));
                // An earlier command's report must not be taken for this one's.
                written.inspect_err(|_| drop(fs::remove_file(&path)))
            });
        assets.clear_earlier();
        written.into_iter().collect()
    }

    /// Writes only the page, into a folder that holds all of the evidence already.
    pub(crate) fn publish_beside_evidence(&self, dir: &Path) -> Result<(), Error> {
        let page = html::render(self, &History::default(), &Assets::beside(dir))?;
        files::write(&dir.join(CAPTURE_PAGE), page).map_err(Error::infrastructure)
    }
}

impl Project {
    /// The page of the HTML report in `dir`, by default the results folder.
    ///
    /// If there is none, it is built from the results there.
    pub fn report(&self, dir: Option<&Path>) -> Result<PathBuf, Error> {
        let folder = dir.map_or_else(|| self.results_dir(), |dir| files::tidy(&self.root.join(dir)));
        let found = [PAGE, CAPTURE_PAGE].map(|page| folder.join(page)).into_iter().find(|page| page.is_file());
        found.map_or_else(|| self.rebuild_report(dir), Ok)
    }

    /// Builds the HTML report and the JUnit file of the latest `run` or `verify` in `dir` anew. Gives the page.
    pub fn rebuild_report(&self, dir: Option<&Path>) -> Result<PathBuf, Error> {
        let dir = dir.map_or_else(|| self.results_dir(), |dir| files::tidy(&self.root.join(dir)));
        let path = dir.join(crate::store::evidence::RESULTS_FILE);
        if !path.is_file() && !StoredVerification::path(&dir).is_file() {
            let problem = Diagnostic::error(format!("there is no {} to make a report from", self.name_of(&path)));
            return Err(problem.help("`uiproof run` writes one").into());
        }
        let _lock = files::lock(&dir).map_err(Error::infrastructure)?;
        let (verification, run) = (StoredVerification::read(&dir)?, OnceCell::new());
        let mut report = match &verification {
            Some(verification) => verification.report(),
            None => Report::of_run(
                run.get_or_init(|| crate::report::run_files::read(self, &dir)).as_ref().map_err(Clone::clone)?,
            ),
        };
        if dir == self.results_dir() {
            let has_flow = |id: &str| report.flows.iter().copied().flatten().any(|run| run.id == id);
            let others = self.reviewed_flows().into_iter().filter(|(id, _)| !has_flow(id));
            let note = |(id, verdict)| format!("{id} is not in this report, and its review has ended in {verdict}");
            report.notes.extend(others.map(note).collect::<Vec<_>>());
        }
        report.write(&dir, &History::read(&dir).unwrap_or_default())?;
        Ok(dir.join(PAGE))
    }
}
