//! The report of the latest `verify`, as data. It is there until a `run` replaces the report, so that neither `review`
//! nor `report --rebuild` brings the report of an earlier run back.

use super::model::telling;
use super::{Item, List, Report};
use crate::files::{self, WriteError};
use crate::prelude::*;
use crate::store::evidence::VERIFICATION_FILE;

const VERSION: u32 = 1;
const AMENDED: &str = "a reviewer has decided on its flows since; `uiproof verify` gives the new verdict on the change";

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredVerification {
    version: u32,
    exit: Exit,
    headline: String,
    facts: Vec<(String, String)>,
    errors: Vec<String>,
    notes: Vec<String>,
    lists: Vec<(String, Vec<Item>)>,
    flows: Vec<Vec<FlowResult>>,
}

impl StoredVerification {
    pub const COMMAND: &str = "verify";

    pub fn path(results: &Path) -> PathBuf {
        results.join(VERIFICATION_FILE)
    }

    pub(super) fn of(report: &Report<'_>) -> Self {
        Self {
            version: VERSION,
            exit: report.exit,
            headline: report.headline.clone(),
            facts: report.facts.iter().map(|(label, value)| ((*label).to_owned(), value.clone())).collect(),
            errors: report.errors.clone(),
            notes: report.notes.clone(),
            lists: report.lists.iter().map(|list| (list.title.to_owned(), list.items.clone())).collect(),
            flows: report.flows.iter().map(|runs| runs.to_vec()).collect(),
        }
    }

    /// The one in `results`, if the report there is that of `verify`.
    pub fn read(results: &Path) -> Result<Option<Self>, Diagnostic> {
        let path = Self::path(results);
        let refuse = |why: files::ReadError| {
            Diagnostic::error(format!("{} cannot be read: {why}", path.display()))
                .help("`uiproof verify` writes it anew")
        };
        match path.exists().then(|| files::read_stored::<Self>(&path)).transpose().map_err(refuse)? {
            Some(stored) if stored.version > VERSION => Err(refuse(files::ReadError::Newer)),
            stored => Ok(stored),
        }
    }

    pub fn write(&self, results: &Path) -> Result<(), WriteError> {
        files::write(&Self::path(results), super::json(self))
    }

    pub(super) fn report(&self) -> Report<'_> {
        let mut report = Report::new(Self::COMMAND, self.exit, &self.headline, self.flows.iter().map(Vec::as_slice));
        report.facts = self.facts.iter().map(|(label, value)| (label.as_str(), value.clone())).collect();
        report.errors.clone_from(&self.errors);
        report.notes.clone_from(&self.notes);
        report.lists = self.lists.iter().map(|(title, items)| List { title, items: items.clone() }).collect();
        report
    }

    pub fn has_flow(&self, id: &str) -> bool {
        self.flows.iter().flatten().any(|run| run.id == id)
    }

    /// Offers each run to `amend`, and gives the flows that it has changed.
    ///
    /// The verdict can only get worse by this, since it takes `verify` to call a file verified.
    pub fn amend(&mut self, amend: &dyn Fn(&mut FlowResult) -> bool) -> Vec<FlowResult> {
        let changed = self.flows.iter_mut().filter_map(|runs| {
            let count = runs.iter_mut().map(amend).filter(|is_changed| *is_changed).count();
            telling(runs).filter(|_| count > 0).cloned()
        });
        let changed: Vec<_> = changed.collect();
        for flow in changed.iter().filter(|flow| flow.exit() != Exit::Proven) {
            let why = format!("{} does not pass its review", flow.id);
            if self.exit == Exit::Proven {
                self.headline = format!("unverified: {why}");
            }
            self.exit = self.exit.max(flow.exit());
            let items = self.lists.iter_mut().flat_map(|(_, items)| items);
            for item in items.filter(|item| item.flow.as_ref() == Some(&flow.id)) {
                (item.exit, item.word, item.why) = (flow.exit(), "unverified".to_owned(), why.clone());
            }
        }
        if !changed.is_empty() && !self.notes.iter().any(|note| note == AMENDED) {
            self.notes.push(AMENDED.to_owned());
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use uiproof_core::result::finding::Finding;
    use uiproof_core::result::rule::Rule;

    #[test]
    fn a_review_can_take_a_proof_away_and_cannot_give_one() {
        let result = crate::report::tests::sample();
        let mut report = Report::new("verify", Exit::Proven, "verified", [&result.tests[..1]]);
        let file = Item { flow: Some("home".into()), ..Item::new(Exit::Proven, "verified", "a.tsx", "") };
        report.lists.push(List { title: "Changed files", items: vec![file] });
        let mut stored = StoredVerification::of(&report);
        for rule in [Some(Rule::JudgeObjects), None] {
            stored.amend(&|run| {
                *run = run.clone().conclude(rule.map(|rule| Finding::new(rule, "")));
                true
            });
            let report = stored.report();
            assert_eq!((report.exit, report.lists[0].items[0].word.as_str()), (Exit::Finding, "unverified"));
            assert_eq!(
                (report.headline.as_str(), report.notes.len()),
                ("unverified: home does not pass its review", 1)
            );
        }
    }
}
