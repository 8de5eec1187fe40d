//! A flow as the stages that `judge` reports on, and the verdict on each.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Fact, Judgement, Verdict};
use crate::flow::{Action, Flow};
use crate::result::finding::Finding;
use crate::result::rule::Rule;
use crate::result::{FlowResult, Status};

/// A stage as it is written. A flow of plain steps has one for each question.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlannedStage {
    /// Its name.
    pub name: String,
    /// The number of its first step in the flow, from 1.
    pub first_step: usize,
    /// What each step does.
    pub steps: Vec<String>,
    /// What a judge must see. Code alone decides a stage without any.
    pub rubric: Vec<String>,
    /// What a judge must read off the screen.
    pub read: Vec<String>,
    /// Whether a read-back corroborates it.
    pub has_read_back: bool,
}

/// The verdict on one stage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StageVerdict {
    /// Its name.
    pub name: String,
    /// The verdict. A stage that was not reached is escalated.
    pub verdict: Verdict,
    /// Why, in one line.
    pub reason: String,
    /// What a person is asked, if it is escalated.
    pub question: Option<String>,
    /// The screen that the verdict cites, by its absolute path.
    pub screenshot: Option<PathBuf>,
    /// What the judge saw.
    pub saw: Option<String>,
    /// The data that the verdict cites.
    pub read_back: Vec<Fact>,
}

/// What a person is asked about a flow that has ended on `finding`.
pub fn question_of(finding: &Finding) -> String {
    match finding.rule {
        Rule::Unconfirmed => "This writes real data. May it run?".to_owned(),
        rule => format!("Can you {}, and judge again?", rule.advice()),
    }
}

/// What the run of a flow says of one of its stages. `locate` gives the place of a file that the run cites.
pub fn stage_verdict(stage: &PlannedStage, flow: &FlowResult, locate: impl Fn(&str) -> PathBuf) -> StageVerdict {
    let steps = stage.first_step..stage.first_step.saturating_add(stage.steps.len());
    let own_steps = || flow.steps.iter().enumerate().filter(|(at, _)| steps.contains(&(at + 1)));
    let judgements = || flow.judgements.iter().filter(|judgement| steps.contains(&judgement.step));
    let weakest = judgements().rev().max_by_key(|judgement| judgement.ruling.verdict);
    let mut read_back: Vec<_> = flow.facts().filter(|fact| steps.contains(&fact.step)).collect();
    for judgement in judgements() {
        let shown = judgement.shown.iter().map(|it| Fact {
            step: judgement.step,
            claim: format!("{}, for the judge to read", it.path),
            seen: match judgement.answer() {
                Some(_) => format!("it is {}", it.value),
                None => "withheld until someone has read it off the screen".to_owned(),
            },
        });
        let more: Vec<_> = judgement.facts.iter().cloned().chain(shown).filter(|it| !read_back.contains(it)).collect();
        read_back.extend(more);
    }
    let of_code = flow.finding.as_ref().filter(|finding| !finding.rule.is_of_judge());
    // What is found at the end of a flow, and names no step, belongs to the last stage that ran.
    let blamed =
        of_code.filter(|finding| steps.contains(&finding.step.unwrap_or(flow.steps.len()).min(flow.steps.len())));
    let has_held = own_steps().any(|(at, step)| at + 2 == steps.end && step.held);
    let (verdict, reason, question) = match (blamed, weakest) {
        (Some(finding), _) if matches!(flow.status, Status::Fail | Status::Stale) => {
            let claim = finding.expected.clone().filter(|_| finding.rule == Rule::DataMismatch);
            read_back.extend(claim.zip(finding.actual.clone()).map(|(claim, seen)| Fact {
                step: flow.steps.len(),
                claim,
                seen,
            }));
            (Verdict::Fail, finding.reason(), None)
        }
        (Some(finding), _) => (Verdict::Escalate, finding.reason(), Some(question_of(finding))),
        (None, Some(judgement)) if of_code.is_some() && judgement.hearing.is_none() => {
            (Verdict::Escalate, "the judge was not invoked, since the flow did not get through".to_owned(), None)
        }
        (None, Some(judgement)) => {
            let reason = judgement
                .objection()
                .map_or_else(|| format!("{} and the data agree", judgement.answerer()), |it| it.reason());
            (judgement.ruling.verdict, reason, judgement.ruling.ask.clone())
        }
        (None, None) if has_held => (Verdict::Pass, "it has no rubric, and its steps hold".to_owned(), None),
        (None, None) => (Verdict::Escalate, "not reached: the flow stopped".to_owned(), None),
    };
    let of_steps = || own_steps().rev().find_map(|(_, step)| step.screenshot.as_ref());
    let picture = blamed.and(flow.screenshot.as_ref()).or(weakest.map(|it| &it.screenshot)).or_else(of_steps);
    StageVerdict {
        name: stage.name.clone(),
        screenshot: picture.map(|path| locate(path)),
        saw: weakest.and_then(Judgement::answer).map(|answer| answer.saw.clone()),
        verdict,
        reason,
        question,
        read_back,
    }
}

/// The stages of `flow`. `shown` makes each of its texts fit to be shown.
pub fn planned_stages(flow: &Flow, shown: impl Fn(&str) -> String) -> Vec<PlannedStage> {
    let (mut stages, mut is_closed) = (Vec::<PlannedStage>::new(), true);
    for (at, step) in flow.steps.iter().enumerate() {
        let is_another = at > 0 && flow.steps[at - 1].stage != step.stage;
        // A read-back right after a question is about the same screen.
        if stages.is_empty() || is_another || is_closed && step.stage.is_none() && !flow.backs(at, at - 1) {
            let name = step.stage.map_or_else(|| format!("stage {}", stages.len() + 1), |at| shown(&flow.stages[at]));
            stages.push(PlannedStage { name, first_step: at + 1, ..PlannedStage::default() });
            is_closed = false;
        }
        let Some(stage) = stages.last_mut() else { continue };
        stage.steps.push(shown(&step.action.title()));
        match &step.action {
            Action::ReadBack(read_back) => {
                stage.read.extend(read_back.shown.iter().map(|value| shown(&value.what)));
                stage.has_read_back = true;
            }
            Action::LlmCheck(question) | Action::LlmWait(question) => {
                stage.rubric.extend(question.criteria.iter().map(|criterion| shown(&criterion.unbound())));
                if let Some(name) = question.description.as_ref().filter(|_| step.stage.is_none() && !is_closed) {
                    stage.name = shown(&name.unbound());
                }
                is_closed = true;
            }
            _ => {}
        }
    }
    stages
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::{NoIncludes, parse};
    use crate::input::Source;
    use crate::project::config::Config;
    use crate::result::StepResult;

    #[test]
    fn a_failure_is_its_own_stage_s_and_the_later_ones_are_not_reached() {
        let stage = |name| format!("{{name: {name}, steps: [{{action: reload}}]}}");
        let text = format!("stages: [{}]", ["a", "b", "c"].map(stage).join(", "));
        let flow = parse("it", &Source::new("it", &text), &Config::default(), &NoIncludes).value.unwrap();
        let mut run = FlowResult::deprecated("it", "it");
        run.steps = [true, false].map(|held| StepResult::new("reload".into(), held, 1, None)).into();
        let run = run.conclude(Some(Finding::new(Rule::BlankScreen, "blank").in_step(2)));

        let verdict = |stage: &PlannedStage| stage_verdict(stage, &run, |path| path.into()).verdict;
        let verdicts: Vec<_> = planned_stages(&flow, str::to_owned).iter().map(verdict).collect();
        assert_eq!(verdicts, [Verdict::Pass, Verdict::Fail, Verdict::Escalate]);
        // As a damaged `result.json` may have it.
        assert_eq!(verdict(&PlannedStage::default()), Verdict::Escalate);
    }
}
