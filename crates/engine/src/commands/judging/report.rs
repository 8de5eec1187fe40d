//! A judgement as an HTML report.

use std::slice;

use super::{Cost, JudgeResult};
use crate::report::{Item, List, Report};

impl<'a> Report<'a> {
    /// The report of a judgement.
    pub fn of_judgement(result: &'a JudgeResult) -> Self {
        let headline = format!("{}: {}", result.verdict, result.plan.intent);
        let mut report = Self::new("judge", result.exit(), headline, [slice::from_ref(&result.flow)]);
        report.facts.push(("App", result.plan.app.clone()));
        report.facts.push(("Judge", result.plan.judge.clone().unwrap_or_else(|| "a reviewer".to_owned())));
        report.facts.extend((result.cost != Cost::default()).then(|| ("Cost", result.cost.to_string())));
        report.run_id = Some(&result.timestamp);
        report.dated(&result.timestamp);
        report.notes.extend(result.question.clone());
        let stages = result
            .stages
            .iter()
            .map(|stage| Item::new(stage.verdict.exit(), &stage.verdict.to_string(), &stage.name, &stage.reason));
        report.lists.push(List { title: "Stages", items: stages.collect() });
        report.clean_commit = result.provenance.commit.as_deref().filter(|_| result.provenance.dirty == Some(false));
        report
    }
}
