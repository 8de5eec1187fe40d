//! `_answers.json`: what judges and reviewers have said, and how each judge did in its calibration.

use std::collections::BTreeMap;

use super::Answer;
use crate::prelude::*;

const VERSION: u64 = 1;
/// How many screens are remembered for one judge at one step. Each platform renders its own pixels.
const KEPT_FOR_A_STEP: usize = 8;

/// An answer, and what it is good for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, derive_new::new)]
pub struct StoredAnswer {
    /// Who gave it.
    #[new(into)]
    pub judge: String,
    /// The digest of the question and the pixels.
    #[new(into)]
    pub id: String,
    /// Where the question was asked, for people and for forgetting old answers.
    pub place: String,
    /// The answer.
    pub answer: Answer,
    #[serde(flatten)]
    #[new(default)]
    unknown: Map<String, Json>,
}

/// How a judge did in its latest calibration that decided anything.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// Whether it failed, so that its PASS escalates.
    pub advisory: bool,
    /// When, and on what figures.
    pub because: String,
    #[serde(flatten)]
    unknown: Map<String, Json>,
}

/// The file. Keys that are not ours are kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, smart_default::SmartDefault)]
pub struct Answers {
    #[default(VERSION)]
    version: u64,
    #[serde(default)]
    calibrations: BTreeMap<String, Standing>,
    /// The oldest first.
    #[serde(default)]
    answers: Vec<StoredAnswer>,
    #[serde(flatten)]
    unknown: Map<String, Json>,
}

impl Answers {
    /// Reads the file.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let root = read_json(source)?;
        if let Some(version) = root.get("version").filter(|version| version.to_json().as_u64() > Some(VERSION)) {
            return Err(Diagnostic::error("these answers were stored by a newer uiproof").at(&version.span));
        }
        let refuse = |error: serde_json::Error| Diagnostic::error(format!("this is no file of answers: {error}"));
        for entry in root.get("answers").and_then(|answers| answers.items()).unwrap_or_default() {
            StoredAnswer::deserialize(entry.to_json()).map_err(|error| refuse(error).at(&entry.span))?;
        }
        Self::deserialize(root.to_json()).map_err(|error| refuse(error).at(&root.span))
    }

    /// What `judge` said to the question `id`.
    pub fn get(&self, judge: &str, id: &str) -> Option<&Answer> {
        self.answers.iter().rfind(|stored| stored.id == id && stored.judge == judge).map(|stored| &stored.answer)
    }

    /// Keeps an answer in place of an earlier one to the same question, and forgets the oldest of its step.
    pub fn put(&mut self, mut new: StoredAnswer) {
        if let Some(at) = self.answers.iter().position(|old| old.id == new.id && old.judge == new.judge) {
            new.unknown = self.answers.remove(at).unknown;
        }
        let is_sibling = |old: &StoredAnswer| old.place == new.place && old.judge == new.judge;
        let mut surplus = self.answers.iter().filter(|old| is_sibling(old)).count().saturating_sub(KEPT_FOR_A_STEP - 1);
        self.answers.retain(|old| {
            let goes = surplus > 0 && is_sibling(old);
            surplus -= usize::from(goes);
            !goes
        });
        self.answers.push(new);
    }

    /// Forgets what `judge` said to the question `id`.
    pub fn remove(&mut self, judge: &str, id: &str) {
        self.answers.retain(|stored| stored.id != id || stored.judge != judge);
    }

    /// How `judge` did in its calibration.
    pub fn standing(&self, judge: &str) -> Option<&Standing> {
        self.calibrations.get(judge)
    }

    /// Records a calibration.
    pub fn set_standing(&mut self, judge: &str, advisory: bool, because: String) {
        let unknown = self.calibrations.remove(judge).map(|old| old.unknown).unwrap_or_default();
        self.calibrations.insert(judge.to_owned(), Standing { advisory, because, unknown });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judging::{Certainty, Opinion};

    fn parse(text: &str) -> Result<Answers, Diagnostic> {
        Answers::parse(&Source::new("_answers.json", text))
    }

    #[test]
    fn an_answer_is_for_one_judge_and_the_oldest_of_a_step_goes() {
        let mut answers = parse(r#"{"version": 1, "owner": "qa"}"#).unwrap();
        let answer = Answer::new(Opinion::Pass, Certainty::High, "A bill");
        answers.put(StoredAnswer::new("a", "other", "cart".into(), answer.clone()));
        (0..=KEPT_FOR_A_STEP)
            .for_each(|n| answers.put(StoredAnswer::new("a", n.to_string(), "bill".into(), answer.clone())));
        let text = serde_json::to_string(&answers).unwrap();
        let answers = parse(&text).unwrap();
        let known =
            [("a", "0"), ("a", "1"), ("b", "1"), ("a", "other")].map(|(judge, id)| answers.get(judge, id).is_some());
        assert_eq!(known, [false, true, false, true]);
        assert!(text.contains(r#""owner":"qa""#));
    }

    #[test]
    fn a_broken_or_newer_file_is_refused_at_its_line() {
        let line = |text| parse(text).unwrap_err().location.unwrap().line;
        assert_eq!(line("{\n\"version\": 2}"), 2);
        assert_eq!(line("{\"version\": 1, \"answers\": [\n\n{\"judge\": \"a\"}]}"), 3);
        assert_eq!(line("{\"version\": 1,\n<<<<<<< HEAD"), 2);
    }
}
