//! Puts questions to the judge: a stored answer first, then a call, then the control.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use serde_json::json;
use tokio::sync::{OnceCell, Semaphore};
use uiproof_core::flow::Viewport;
use uiproof_core::input::Diagnostic;
use uiproof_core::judging::{Answer, Answers, Control, Cost, Hearing, Judgement, Question, StoredAnswer};
use uiproof_core::lock::locked;
use uiproof_core::result::FlowResult;
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::abridged;
use uiproof_judge::vision::ruling;

use super::backend::{JudgeBackend, name_of};
use super::tiles;
use crate::store::review_queue::{ReviewQueue, digest};

use crate::project::secrets::Secrets;
use crate::runner;
use crate::runner::context::CommandContext;
use crate::vision::model::Model;

const MAX_ANSWER_CHARS: usize = 2000;

type Outcome = Result<Answer, String>;

/// The judge of one command, with what is known of earlier answers.
pub(crate) struct JudgeService {
    judge: Option<(String, JudgeBackend)>,
    queue: ReviewQueue,
    /// The size of the control's frame.
    blank: Viewport,
    stored: Answers,
    unsaved: Mutex<Vec<StoredAnswer>>,
    /// By the id of each question, so that flows which share one, or a rubric's control, share the call.
    calls: Mutex<HashMap<String, Arc<OnceCell<Outcome>>>>,
    turns: Semaphore,
}

impl CommandContext<'_> {
    /// The bench. Call this before the browser starts, so that a missing key ends a command at once.
    pub fn judge_service(&self) -> Result<&JudgeService, Diagnostic> {
        let open = || JudgeService::open(self, self.project.answers()?);
        self.judge_service.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// The name of the judge, which takes no key to know.
    pub fn judge_name(&self) -> Option<String> {
        let configured = || self.project.config.judge.as_ref().map(|settings| name_of(settings, self.project));
        let name = self.engine.judge.as_ref().map(|own| own.own_name()).or_else(configured)?;
        // No judge can pose as a reviewer, whose answers have no control.
        Some(if name == Hearing::REVIEWER { format!("{name} (judge)") } else { self.secrets.redact(&name) })
    }
}

impl JudgeService {
    pub(crate) fn open(command: &CommandContext<'_>, stored: Answers) -> Result<Self, Diagnostic> {
        crate::files::require_unicode(&command.project.root)?;
        let backend = match &command.engine.judge {
            Some(own) => Some(JudgeBackend::Own(Arc::clone(own))),
            None => {
                Model::of(command.project, &command.secrets)?.map(|model| JudgeBackend::Configured(Box::new(model)))
            }
        };
        let (queue, window) = (ReviewQueue::of(command.project), command.project.config.viewport);
        queue.sweep();
        let tile = backend.as_ref().and_then(JudgeBackend::tile).unwrap_or(window);
        Ok(Self {
            blank: Viewport { width: tile.width.min(window.width), height: tile.height.min(window.height) },
            turns: Semaphore::new(backend.as_ref().map_or(1, JudgeBackend::concurrency)),
            judge: command.judge_name().zip(backend),
            unsaved: Mutex::default(),
            calls: Mutex::default(),
            queue,
            stored,
        })
    }

    pub fn has_judge(&self) -> bool {
        self.judge.is_some()
    }

    /// Finds out what a reviewer or the judge says to `judgement`, and rules on it.
    pub async fn hear(&self, flow: &str, judgement: &mut Judgement, secrets: &Secrets) {
        if let Some(answer) = self.stored.get(Hearing::REVIEWER, &judgement.id) {
            judgement.hearing = Some(Hearing::reviewed(answer.clone()));
            judgement.cost.reused += 1;
        } else if let Some((name, backend)) = &self.judge {
            let (mut pictures, question) = (0, judgement.question.clone());
            let tiles = async {
                let tiles = tiles::of_screen(&self.queue, &judgement.pixels, backend.tile()).await;
                tiles.inspect(|tiles| pictures = tiles.len())
            };
            let asking = Asking { id: judgement.id.clone(), place: place(flow, judgement), question: &question };
            let mut hearing = Hearing::of(name, self.ask(asking, tiles, secrets, &mut judgement.cost).await);
            hearing.advisory = self.stored.standing(name).is_some_and(|standing| standing.advisory);
            hearing.pictures = pictures;
            judgement.hearing = Some(hearing.clone());
            if ruling::needs_control(judgement) {
                let id = digest(&["control", &json!([question.rubric, question.read]).to_string()]);
                let asking =
                    Asking { id, place: format!("control of {}", place(flow, judgement)), question: &question };
                let outcome =
                    self.ask(asking, tiles::blank(&self.queue, self.blank), secrets, &mut judgement.cost).await;
                hearing.control = outcome.map_or_else(Control::Unanswered, Control::Answered);
                judgement.hearing = Some(hearing);
            }
        }
        judgement.ruling = ruling::rule(judgement);
    }

    async fn ask(
        &self,
        Asking { id, place, question }: Asking<'_>,
        pictures: impl Future<Output = Result<Vec<PathBuf>, String>>,
        secrets: &Secrets,
        cost: &mut Cost,
    ) -> Outcome {
        let (name, backend) = self.judge.as_ref().ok_or("there is no judge")?;
        if let Some(answer) = self.stored.get(name, &id) {
            cost.reused += 1;
            return Ok(answer.clone());
        }
        let call = Arc::clone(locked(&self.calls).entry(id.clone()).or_default());
        let shown = |text: &str| abridged(&secrets.redact(text), MAX_ANSWER_CHARS);
        let outcome = call.get_or_init(async || {
            let _turn = self.turns.acquire().await;
            let mut question = question.clone();
            question.screenshots = pictures.await?;
            let answer = backend.ask(&question, cost).await.map_err(|why| shown(&why))?;
            // Line breaks part the items of a list.
            let answer = answer.reworded(|text| secrets.redact(text).chars().take(MAX_ANSWER_CHARS).collect());
            locked(&self.unsaved).push(StoredAnswer::new(name, &id, place, answer.clone()));
            Ok(answer)
        });
        outcome.await.clone()
    }
}

struct Asking<'a> {
    id: String,
    place: String,
    question: &'a Question,
}

/// Where a question is asked, as `_answers.json` names it.
pub(crate) fn place(flow: &str, judgement: &Judgement) -> String {
    format!("{flow}, step {}: {}", judgement.step, abridged(&judgement.question.rubric, 60))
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
    let unsaved = std::mem::take(&mut *locked(&judge_service.unsaved));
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
    let failure = match judge_service.queue.change(&flow.id, |packet| packet.take_questions(&flow)) {
        Err(error) => {
            Some(Finding::new(Rule::EvidenceFailed, "evidence could not be stored").actual(error.to_string()))
        }
        Ok(()) => (!is_whole).then(runner::interrupted),
    };
    if failure.is_some() { flow.conclude(failure) } else { flow }
}
