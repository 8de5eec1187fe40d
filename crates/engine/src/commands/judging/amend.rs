//! Finishes the stored results that hang on a reviewer's answers.

use uiproof_core::judging::{Hearing, StoredAnswer};
use uiproof_core::result::Summary;
use uiproof_judge::vision::ruling;

use super::{BaselineDecision, Finished, JudgeResult};
use crate::commands::prelude::*;
use crate::report::run_files::{self, Saved};
use crate::report::{PAGE, StoredVerification};
use crate::store::review_queue::Packet;
use crate::vision::service::place;

/// Changes the result of a flow, and tells whether it has.
type Amend<'a> = &'a dyn Fn(&mut FlowResult) -> bool;

impl Packet {
    /// The verdict that the flow's next run gets on the same pixels, and why.
    fn verdict(&self) -> (Verdict, String) {
        let gravest = self.questions.iter().filter(|it| it.binds()).rev().max_by_key(|it| it.ruling.verdict);
        match gravest.and_then(|it| Some((it.ruling.verdict, it.objection()?.message))) {
            Some(objection) => objection,
            None if self.is_complete => {
                let proof = self.questions.iter().filter_map(Judgement::proof).max();
                (Verdict::Pass, proof.map_or("its questions are answered".to_owned(), |proof| proof.to_string()))
            }
            None => (Verdict::Escalate, "the answer is stored; repeat the command that asked for it".to_owned()),
        }
    }
}

impl Finished {
    fn of(flow: &FlowResult, verdict: Verdict, document: PathBuf) -> Self {
        let reason = match &flow.finding {
            Some(finding) if !finding.rule.is_of_judge() => "the flow stopped at its wait; run it again".to_owned(),
            // Without its detail, which would tell the data to someone who may yet have to read it.
            Some(finding) => finding.message.clone(),
            None => flow.proof.map(|proof| proof.to_string()).unwrap_or_default(),
        };
        Self { flow: flow.id.clone(), verdict, reason, document: Some(document), screenshot: None }
    }
}

impl Project {
    /// Stores `answers`, each with the id of its question, and finishes every verdict that waits for one.
    pub(super) fn take_answers(&self, packets: &[Packet], answers: &[(String, Answer)]) -> Result<Vec<Finished>> {
        let answer_to = |judgement: &Judgement| answers.iter().rfind(|(id, _)| *id == judgement.id).map(|it| &it.1);
        let hear = |judgements: &mut [Judgement]| {
            let heard = judgements.iter_mut().filter_map(|judgement| {
                judgement.hearing = Some(Hearing::reviewed(answer_to(judgement)?.clone()));
                judgement.ruling = ruling::rule(judgement);
                Some(())
            });
            heard.count() > 0
        };
        // A flow that stopped at its wait has no finding of a judge's once that is answered, yet may be corrected.
        let finish = |flow: &mut FlowResult| {
            let is_open = flow.hangs_on_judge() || flow.finding.as_ref().is_some_and(|it| it.rule == Rule::NotRun);
            let is_heard = is_open && hear(&mut flow.judgements);
            if is_heard {
                flow.finding = None;
                *flow = ruling::conclude(flow.clone());
            }
            is_heard
        };
        let asked = || packets.iter().flat_map(|packet| packet.questions.iter().map(move |it| (&packet.flow, it)));
        self.change_answers(|stored| {
            for (flow, judgement, answer) in asked().filter_map(|(flow, it)| Some((flow, it, answer_to(it)?))) {
                stored.put(StoredAnswer::new(Hearing::REVIEWER, &judgement.id, place(flow, judgement), answer.clone()));
            }
        })?;

        let (mut finished, of_verify) = (self.amend_run(&finish)?, self.amend_verification(&finish)?);
        finished.retain(|earlier| of_verify.iter().all(|later| later.flow != earlier.flow));
        finished.extend(of_verify);
        for packet in packets.iter().filter(|packet| packet.questions.iter().any(|it| answer_to(it).is_some())) {
            let mut outcome = None;
            let change = |packet: &mut Packet| {
                hear(&mut packet.questions);
                outcome = Some(packet.verdict());
            };
            ReviewQueue::of(self).change(&packet.flow, change).map_err(Error::infrastructure)?;
            if let Some(mut result) = JudgeResult::stored(self, &packet.flow)
                && finish(&mut result.flow)
            {
                result.conclude();
                result.save()?;
                finished.push(Finished::of(&result.flow, result.verdict, result.document.clone()));
            }
            if let Some((verdict, reason)) = outcome.filter(|_| finished.iter().all(|it| it.flow != packet.flow)) {
                finished.push(Finished {
                    flow: packet.flow.clone(),
                    verdict,
                    reason,
                    document: None,
                    screenshot: None,
                });
            }
        }
        Ok(finished)
    }

    /// Changes flows of the latest `run`, and writes its results anew.
    pub(super) fn amend_run(&self, amend: Amend<'_>) -> Result<Vec<Finished>> {
        let evidence = Evidence::of(self);
        let Ok(mut run) = run_files::read(self, &evidence.results) else {
            return Ok(Vec::new());
        };
        let (mut finished, mut changed) = (Vec::new(), Vec::new());
        for test in &mut run.tests {
            let before = test.status;
            if amend(test) {
                let verdict = if test.exit() == Exit::Proven { Verdict::Pass } else { ruling::verdict(test) };
                finished.push(Finished::of(test, verdict, evidence.report.clone()));
                changed.extend((test.status != before).then(|| test.id.clone()));
            }
        }
        if !finished.is_empty() {
            let was_blocked = run.blocked.is_some();
            run.summary = Summary::of(&run.tests, run.summary.duration_ms);
            run_files::save(self, &evidence, &mut run, Saved::Amended, &|test| changed.contains(&test.id));
            run.blocked.filter(|_| !was_blocked).map_or(Ok(()), |why| Err(Error::Infrastructure(why)))?;
        }
        Ok(finished)
    }

    /// The latest `verify`, unless a `run` has come since.
    pub(super) fn latest_verification(&self) -> Result<Option<StoredVerification>> {
        Ok(StoredVerification::read(&self.results_dir())?)
    }

    /// Changes flows of the latest `verify`. None ends as PASS, since the verdict on the change is still to be made.
    pub(super) fn amend_verification(&self, amend: Amend<'_>) -> Result<Vec<Finished>> {
        let results = self.results_dir();
        let _lock = files::lock(&results).map_err(Error::infrastructure)?;
        let Some(mut verification) = self.latest_verification()? else { return Ok(Vec::new()) };
        let changed = verification.amend(amend);
        verification.write(&results).map_err(Error::infrastructure)?;
        let finished = changed.iter().map(|flow| {
            let mut finished = Finished::of(flow, ruling::verdict(flow).max(Verdict::Escalate), results.join(PAGE));
            if flow.finding.is_none() {
                "the flow passes now; repeat `uiproof verify` for the verdict on the change"
                    .clone_into(&mut finished.reason);
            }
            finished
        });
        Ok(finished.collect())
    }

    /// Writes the report of the latest `run` or `verify` anew, if its results can be read.
    pub(super) fn refresh_report(&self) -> Result {
        match self.rebuild_report(None) {
            Ok(_) | Err(Error::Input(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The flows that a reviewer has passed or failed since they last ran, by their ids.
    pub(crate) fn reviewed_flows(&self) -> Vec<(String, Verdict)> {
        let packets = ReviewQueue::of(self).packets().into_iter().flatten();
        let verdicts = packets.filter(|it| self.has_flow(&it.flow, it.locations())).filter_map(|packet| {
            let is_rejected = packet.baselines.iter().any(|it| it.decision == Some(BaselineDecision::Rejected));
            let answered = packet.questions.iter().any(Judgement::is_reviewed).then(|| packet.verdict().0);
            Some((packet.flow, is_rejected.then_some(Verdict::Fail).or(answered)?))
        });
        verdicts.filter(|(_, verdict)| *verdict != Verdict::Escalate).collect()
    }
}
