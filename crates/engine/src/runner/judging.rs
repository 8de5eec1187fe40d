//! Puts the questions of finished flows to the judge.

use std::sync::Arc;

use futures_util::future::join_all;
use uiproof_core::input::Diagnostic;
use uiproof_core::judging::{Answers, Hearing};
use uiproof_core::result::FlowResult;
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_judge::vision::ruling;

use super::context::CommandContext;
use crate::store::review_queue::ReviewQueue;
use crate::vision::backend::{JudgeBackend, name_of};
use crate::vision::model::Model;
use crate::vision::service::JudgeService;

impl CommandContext<'_> {
    /// Call this before the browser starts, so that a missing key ends a command at once.
    pub fn judge_service(&self) -> Result<&JudgeService, Diagnostic> {
        let open = || self.open_judge_service(self.project.answers()?);
        self.judge_service.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    pub fn open_judge_service(&self, stored: Answers) -> Result<JudgeService, Diagnostic> {
        crate::files::require_unicode(&self.project.root)?;
        let backend = match &self.engine.judge {
            Some(own) => Some(JudgeBackend::Own(Arc::clone(own))),
            None => Model::of(self.project, &self.secrets)?.map(|model| JudgeBackend::Configured(Box::new(model))),
        };
        Ok(JudgeService::open(self.project, self.judge_name().zip(backend), stored))
    }

    /// The name of the judge, which takes no key to know.
    pub fn judge_name(&self) -> Option<String> {
        let configured = || self.project.config.judge.as_ref().map(|settings| name_of(settings, self.project));
        let name = self.engine.judge.as_ref().map(|own| own.own_name()).or_else(configured)?;
        // No judge can pose as a reviewer, whose answers have no control.
        Some(if name == Hearing::REVIEWER { format!("{name} (judge)") } else { self.secrets.redact(&name) })
    }
}

/// Gives the flows their verdicts, all at once. Only a flow in which code has found nothing wrong costs a call.
///
/// The answers are stored and the questions are laid out for `review`, even after an interrupt.
pub(crate) async fn decide(command: &CommandContext<'_>, flows: Vec<FlowResult>) -> Vec<FlowResult> {
    let Some(Ok(judge_service)) = command.judge_service.get() else { return flows };
    if judge_service.has_judge() && flows.len() > 1 {
        command.engine.emit(Event::Preparing(&format!("asking the judge about {} flows", flows.len())));
    }
    let mut flows = join_all(flows.into_iter().map(|flow| decide_one(command, judge_service, flow))).await;
    let unsaved = judge_service.take_new_answers();
    if !unsaved.is_empty()
        && let Err(error) =
            command.project.change_answers(|answers| unsaved.into_iter().for_each(|new| answers.put(new)))
        && let Some(flow) = flows.first_mut()
    {
        flow.notes.push(format!("the judge's answers were not stored: {error}"));
    }
    flows
}

async fn decide_one(command: &CommandContext<'_>, judge_service: &JudgeService, mut flow: FlowResult) -> FlowResult {
    if !flow.hangs_on_judge() {
        return flow;
    }
    let unheard = flow.judgements.iter_mut().filter(|judgement| judgement.hearing.is_none());
    let hearings = join_all(unheard.map(|judgement| judge_service.hear(&flow.id, judgement, &command.secrets)));
    let is_whole = command.engine.cancel.run_until_cancelled(hearings).await.is_some();
    let flow = ruling::conclude(flow);
    let failure = match ReviewQueue::of(command.project).change(&flow.id, |packet| packet.take_questions(&flow)) {
        Err(error) => {
            Some(Finding::new(Rule::EvidenceFailed, "evidence could not be stored").actual(error.to_string()))
        }
        Ok(()) => (!is_whole).then(super::interrupted),
    };
    if failure.is_some() { flow.conclude(failure) } else { flow }
}
