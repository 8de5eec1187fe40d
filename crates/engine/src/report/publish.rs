//! Writes a report's files into a results folder.

use std::fs;
use std::path::{Path, PathBuf};

use uiproof_core::input::Diagnostic;
use uiproof_core::result::FlowResult;

use super::Report;
use super::history::History;
use super::html::{self, Shelf};
use crate::{Error, Project, files};

/// The page of the latest report, in a results folder.
pub(crate) const PAGE: &str = "report/index.html";
/// The page in a capture's folder.
pub(crate) const CAPTURE_PAGE: &str = "report.html";

impl Report<'_> {
    /// Adds the flows to the history in `results`, and writes the HTML report and the JUnit file there.
    ///
    /// The caller holds the folder's lock.
    pub(crate) fn publish(self, results: &Path) -> Result<(), Error> {
        self.publish_news(results, &|_| true)
    }

    /// Like [`Report::publish`], where the history has all flows already but those that `is_news` tells.
    pub(crate) fn publish_news(mut self, results: &Path, is_news: &dyn Fn(&FlowResult) -> bool) -> Result<(), Error> {
        let mut history = History::read(results).map_err(|why| self.notes.push(why)).ok();
        let now = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string();
        let recorded = history.as_mut().map_or(Ok(()), |history| {
            self.flows
                .iter()
                .copied()
                .flatten()
                .filter(|run| is_news(run))
                .for_each(|run| history.record(run, &now, self.clean_commit));
            history.write(results)
        });
        self.write(results, &history.unwrap_or_default()).and(recorded.map_err(Error::infrastructure))
    }

    fn write(&self, results: &Path, history: &History) -> Result<(), Error> {
        let (page, shelf) = (results.join(PAGE), Shelf::in_report_folder(results));
        let written = [(page, html::render(self, history, &shelf)), (results.join("junit.xml"), self.junit())].map(
            |(path, text)| {
                let written = text.and_then(|text| files::write(&path, text).map_err(Error::infrastructure));
                // An earlier command's report must not be taken for this one's.
                written.inspect_err(|_| drop(fs::remove_file(&path)))
            },
        );
        shelf.clear_earlier();
        written.into_iter().collect()
    }

    /// Writes only the page, into a folder that holds all of the evidence already.
    pub(crate) fn publish_beside_evidence(&self, dir: &Path) -> Result<(), Error> {
        let page = html::render(self, &History::default(), &Shelf::beside(dir))?;
        files::write(&dir.join(CAPTURE_PAGE), page).map_err(Error::infrastructure)
    }
}

impl Project {
    /// The page of the HTML report in `dir`, by default the results folder.
    ///
    /// If there is none, it is built from the `visual-results.json` there.
    pub fn report(&self, dir: Option<&Path>) -> Result<PathBuf, Error> {
        let folder = dir.map_or_else(|| self.results_dir(), |dir| files::tidy(&self.root.join(dir)));
        let found = [PAGE, CAPTURE_PAGE].map(|page| folder.join(page)).into_iter().find(|page| page.is_file());
        found.map_or_else(|| self.rebuild_report(dir), Ok)
    }

    /// Builds the HTML report and the JUnit file anew from the `visual-results.json` in `dir`. Gives the page.
    pub fn rebuild_report(&self, dir: Option<&Path>) -> Result<PathBuf, Error> {
        let dir = dir.map_or_else(|| self.results_dir(), |dir| files::tidy(&self.root.join(dir)));
        let path = dir.join(crate::results::RESULTS_FILE);
        let name = self.name_of(&path);
        if !path.is_file() {
            let problem = Diagnostic::error(format!("there is no {name} to make a report from"));
            return Err(problem.help("`uiproof run` writes one").into());
        }
        let result = crate::results::read(self, &dir)?;
        let _lock = files::lock(&dir).map_err(Error::infrastructure)?;
        Report::of_run(&result).write(&dir, &History::read(&dir).unwrap_or_default())?;
        Ok(dir.join(PAGE))
    }
}
