//! Accepting and rejecting a changed screenshot, and taking either back.

use std::io::ErrorKind;

use uiproof_core::judging::{Certainty, Hearing, Opinion, StoredAnswer};
use uiproof_judge::checks::baseline::rejected;
use uiproof_judge::compare::pixels::Picture;

use super::BaselineDecision::{self, Accepted, Rejected};
use super::{ChangedBaseline, Finished};
use crate::commands::prelude::*;
use crate::store::review_queue::{BaselineChange, Packet, digest};

const ACCEPTED: &str = "a reviewer has accepted the screenshot ";

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::Infrastructure(format!("{}: {error}", path.display()))
}

/// Brings the result of a flow that has stopped at its screenshots into line with the decisions on them.
fn amend(flow: &mut FlowResult, changes: &[BaselineChange]) -> bool {
    let Some(current) = flow.finding.clone() else { return false };
    match current.rule {
        Rule::ScreenshotChanged => {}
        Rule::NeedsBaseline | Rule::ScreenshotRejected => {
            let first_ones = || changes.iter().filter(|it| it.difference.is_none());
            let refused = first_ones().find(|it| it.decision == Some(Rejected));
            let open = first_ones().find(|it| it.decision.is_none()).or_else(|| first_ones().next());
            let mut finding = refused.or(open).and_then(|it| it.finding.clone()).unwrap_or(current);
            if finding.rule == Rule::ScreenshotRejected {
                finding.rule = Rule::NeedsBaseline;
                "this screenshot has no baseline".clone_into(&mut finding.message);
            }
            *flow = flow.clone().conclude(Some(if refused.is_some() { rejected(finding) } else { finding }));
        }
        _ => return false,
    }
    flow.notes.retain(|note| !note.starts_with(ACCEPTED));
    let accepted = changes.iter().filter(|it| it.decision == Some(Accepted));
    flow.notes.extend(accepted.map(|it| format!("{ACCEPTED}{} since; run the flow again to prove it", it.name)));
    true
}

impl Project {
    /// Replaces what was decided on `changed`. With no decision, it is open again.
    pub(super) fn decide_baseline(
        &self,
        changed: &ChangedBaseline,
        decision: Option<BaselineDecision>,
    ) -> Result<Finished> {
        let (queue, flow, name) = (ReviewQueue::of(self), &changed.flow, self.name_of(&changed.baseline));
        let is_it = |change: &BaselineChange| change.id(flow) == changed.id;
        // Read again, since an earlier decision of the same call may be about it too.
        let change = queue.packet(flow).and_then(|packet| packet.baselines.into_iter().find(is_it));
        let mut change = change.ok_or_else(|| Diagnostic::error(format!("{flow} has run again meanwhile")))?;
        // Before a file is touched, since this is what may refuse.
        let is_stored = self.answers()?.get(Hearing::REVIEWER, &changed.id).is_some();
        match (change.decision == Some(Accepted), decision == Some(Accepted)) {
            (false, true) => change.replaced = self.replace_baseline(changed)?,
            (true, false) => self.restore_baseline(changed, change.replaced.take())?,
            _ => {}
        }
        if decision == Some(Rejected) {
            let answer = Answer::new(Opinion::Fail, Certainty::High, "a screenshot that must not be the baseline");
            let place = format!("{flow}, screenshot {}", change.name);
            self.change_answers(|stored| stored.put(StoredAnswer::new(Hearing::REVIEWER, &changed.id, place, answer)))?;
        } else if is_stored {
            self.change_answers(|stored| stored.remove(Hearing::REVIEWER, &changed.id))?;
        }
        change.decision = decision;
        let mut changes = Vec::new();
        let store = |packet: &mut Packet| {
            packet.baselines.iter_mut().filter(|it| is_it(it)).for_each(|it| it.clone_from(&change));
            changes.clone_from(&packet.baselines);
        };
        queue.change(flow, store).map_err(Error::infrastructure)?;
        // The packet is from the flow's latest run, and an earlier one may have had other pixels.
        let amend = |result: &mut FlowResult| result.id == *flow && amend(result, &changes);
        if !self.latest_verification()?.is_some_and(|verification| verification.has_flow(flow)) {
            self.amend_run(&amend)?;
        }
        self.amend_verification(&amend)?;
        let (verdict, reason) = match decision {
            Some(Accepted) => (Verdict::Escalate, format!("{name} is accepted; run the flow again to prove it")),
            Some(Rejected) => (Verdict::Fail, format!("the screenshot for {name} is rejected")),
            None => (Verdict::Escalate, format!("the decision on {name} is undone")),
        };
        Ok(Finished { flow: flow.clone(), verdict, reason, document: None, screenshot: Some(changed.id.clone()) })
    }

    /// Gives the name under which the baseline before is kept, if there was one.
    fn replace_baseline(&self, changed: &ChangedBaseline) -> Result<Option<String>> {
        let png = fs::read(&changed.candidate).map_err(unreadable(&changed.candidate))?;
        let replaced = match fs::read(&changed.baseline) {
            Ok(old) => {
                let name = digest(&[&old]);
                files::write_durably(&ReviewQueue::of(self).picture(&name), old).map_err(Error::infrastructure)?;
                Some(name)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(unreadable(&changed.baseline)(error)),
        };
        files::write_durably(&changed.baseline, png).map_err(Error::infrastructure)?;
        Ok(replaced)
    }

    fn restore_baseline(&self, changed: &ChangedBaseline, replaced: Option<String>) -> Result {
        let pixels = |path: &Path| Picture::decode(&fs::read(path).ok()?).ok();
        if changed.baseline.exists() && pixels(&changed.baseline) != pixels(&changed.candidate) {
            let name = self.name_of(&changed.baseline);
            let problem =
                Diagnostic::error(format!("{name} has changed since it was accepted, so it is left as it is"));
            return Err(problem.help("run the flow again").into());
        }
        if let Some(kept) = replaced.map(|name| ReviewQueue::of(self).picture(&name)) {
            let old = fs::read(&kept).map_err(unreadable(&kept))?;
            return files::write_durably(&changed.baseline, old).map_err(Error::infrastructure);
        }
        if changed.baseline.exists() {
            fs::remove_file(&changed.baseline).map_err(unreadable(&changed.baseline))?;
        }
        // Only an empty folder can be removed this way.
        for dir in changed.baseline.ancestors().skip(1).take_while(|dir| *dir != self.suite_dir) {
            fs::remove_dir(dir).ok();
        }
        Ok(())
    }
}
