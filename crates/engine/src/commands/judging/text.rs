//! Verdicts and reviews for a terminal.

use super::document::judge_of;
use super::{BaselineDecision, ChangedBaseline, Finished, JudgePlan, JudgeResult, OpenQuestion, Review};
use crate::commands::prelude::*;

impl fmt::Display for JudgeResult {
    /// Each stage's verdict with its evidence, and the `VERDICT:` line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of_code = self.flow.finding.as_ref().filter(|finding| !finding.rule.is_of_judge());
        if of_code.is_some() {
            let again = "judge again";
            writeln!(
                f,
                "{}",
                report::explained(&self.flow, &self.dir.display().to_string(), again).unwrap_or_default()
            )?;
        }
        for stage in self.stages.iter().filter(|_| !self.flow.steps.is_empty()) {
            writeln!(f, "{:<8} {}: {}", stage.verdict, stage.name, excerpt(&stage.reason, 400))?;
            let saw = stage.saw.iter().filter(|_| stage.verdict == Verdict::Pass).map(|saw| ("saw", excerpt(saw, 300)));
            let data = stage.read_back.iter().map(|it| ("data", excerpt(&format!("{}: {}", it.claim, it.seen), 200)));
            for (label, text) in
                saw.chain(data).chain(stage.screenshot.iter().map(|it| ("screen", it.display().to_string())))
            {
                writeln!(f, "{label:>10}: {text}")?;
            }
        }
        if let Some(question) = &self.question {
            writeln!(f, "\n{}", excerpt(question, 500))?;
        }
        if self.flow.hangs_on_judge() && self.flow.judgements.iter().any(super::review::is_open) {
            writeln!(f, "Answer with `uiproof review`.")?;
        }
        if self.cost != Default::default() {
            writeln!(f, "\njudge: {}", self.cost)?;
        }
        writeln!(f, "report: {}", self.dir.join(report::PAGE).display())?;
        writeln!(f, "document: {}\nVERDICT: {}", self.document.display(), self.verdict)
    }
}

impl fmt::Display for JudgePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}\n  app: {}", excerpt(&self.flow, 200), self.intent, self.app)?;
        self.seed.iter().try_for_each(|seed| writeln!(f, "  seed: {seed}"))?;
        writeln!(f, "  judge: {}", judge_of(self))?;
        if self.side_effects {
            writeln!(f, "  it writes real data, so it must be confirmed")?;
        }
        for stage in &self.stages {
            writeln!(f, "\n{}", stage.name)?;
            stage
                .steps
                .iter()
                .zip(stage.first_step..)
                .try_for_each(|(step, number)| writeln!(f, "{number:>4}. {step}"))?;
            stage.rubric.iter().try_for_each(|criterion| writeln!(f, "  rubric: {criterion}"))?;
            stage.read.iter().try_for_each(|what| writeln!(f, "  to read: {what}"))?;
            if !stage.rubric.is_empty() && !stage.has_read_back {
                writeln!(f, "  it has no read-back, so a PASS of the judge will escalate")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for OpenQuestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, flow, why, question, .. } = self;
        writeln!(f, "{id}  {}, {}: {}", excerpt(flow, 200), excerpt(&question.stage, 200), excerpt(why, 200))?;
        question.screenshots.iter().try_for_each(|path| writeln!(f, "    screen: {}", path.display()))?;
        question.rubric.lines().try_for_each(|criterion| writeln!(f, "    rubric: {}", excerpt(criterion, 2000)))?;
        question
            .read
            .iter()
            .try_for_each(|it| writeln!(f, "      read: {}, as `{}`", excerpt(&it.what, 400), excerpt(&it.id, 80)))
    }
}

impl fmt::Display for Review {
    /// With `{:#}`, what is decided too.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finished { flow, verdict, reason, document, .. } in &self.finished {
            writeln!(f, "{verdict} {}: {reason}", excerpt(flow, 200))?;
            document.iter().try_for_each(|path| writeln!(f, "  document: {}", path.display()))?;
        }
        let shows_decided = f.alternate();
        let questions: Vec<_> = self.questions.iter().chain(self.decided.iter().filter(|_| shows_decided)).collect();
        questions.iter().try_for_each(|question| writeln!(f, "{question}"))?;
        let baselines: Vec<_> = self.all_baselines().filter(|it| shows_decided || it.decision.is_none()).collect();
        for ChangedBaseline { id, flow, baseline, candidate, difference, decision, .. } in &baselines {
            let state = match (decision, difference) {
                (Some(BaselineDecision::Accepted), _) => "is accepted",
                (Some(BaselineDecision::Rejected), _) => "is rejected",
                (None, Some(_)) => "differs from its baseline",
                (None, None) => "has no baseline",
            };
            writeln!(f, "{id}  {}: a screenshot {state}\n    screen: {}", excerpt(flow, 200), candidate.display())?;
            difference.iter().try_for_each(|path| writeln!(f, "      diff: {}", path.display()))?;
            writeln!(f, "  baseline: {}\n", baseline.display())?;
        }
        if let Some(OpenQuestion { id, question, .. }) = questions.first() {
            let readings: serde_json::Map<_, _> =
                question.read.iter().map(|it| (it.id.clone(), "as shown".into())).collect();
            let form = serde_json::json!([{
                "id": id, "verdict": "PASS|FAIL|UNCERTAIN", "confidence": "high|medium|low", "saw": "what it shows", "readings": readings,
            }]);
            writeln!(f, "Look at each screen, and answer with `uiproof review --answer FILE`:\n  {form}")?;
        }
        if !baselines.is_empty() {
            writeln!(f, "Decide on a screenshot with `uiproof review --accept ID`, `--reject ID` or `--undo ID`.")?;
        }
        match (self.questions.len(), self.baselines.len()) {
            (0, 0) => writeln!(f, "Nothing is open."),
            (questions, screenshots) => {
                let (questions, screenshots) = (counted(questions, "question"), counted(screenshots, "screenshot"));
                writeln!(f, "Open: {questions}, {screenshots}. `uiproof review --serve` shows them in a browser.")
            }
        }
    }
}
