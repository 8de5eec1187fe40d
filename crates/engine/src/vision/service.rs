//! Puts questions to the judge: a stored answer first, then a call, then the control.

use tokio::sync::{OnceCell, Semaphore};
use uiproof_core::judging::{Answers, Control, Hearing, NoAnswer, Question, StoredAnswer};
use uiproof_judge::vision::ruling;

use super::backend::{AskError, JudgeBackend};
use super::tiles;
use crate::prelude::*;
use crate::store::review_queue::{ReviewQueue, digest};

use crate::Project;
use crate::project::secrets::Secrets;

const MAX_ANSWER_CHARS: usize = 2000;

type Outcome = Result<Answer, NoAnswer>;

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

impl JudgeService {
    /// `judge` is the judge's name with whoever answers, and `stored` what need not be asked again.
    pub fn open(project: &Project, judge: Option<(String, JudgeBackend)>, stored: Answers) -> Self {
        let (queue, window) = (ReviewQueue::of(project), project.config.viewport);
        let backend = judge.as_ref().map(|(_, backend)| backend);
        queue.sweep();
        let tile = backend.and_then(JudgeBackend::tile).unwrap_or(window);
        Self {
            blank: Viewport { width: tile.width.min(window.width), height: tile.height.min(window.height) },
            turns: Semaphore::new(backend.map_or(1, JudgeBackend::concurrency)),
            judge,
            unsaved: Mutex::default(),
            calls: Mutex::default(),
            queue,
            stored,
        }
    }

    /// The answers that have come since this was last asked.
    pub fn take_new_answers(&self) -> Vec<StoredAnswer> {
        std::mem::take(&mut locked(&self.unsaved))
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
                hearing.control = outcome.map_or_else(|why| Control::Unanswered(why.0), Control::Answered);
                judgement.hearing = Some(hearing);
            }
        }
        judgement.ruling = ruling::rule(judgement);
    }

    async fn ask(
        &self,
        Asking { id, place, question }: Asking<'_>,
        pictures: impl Future<Output = Result<Vec<PathBuf>, AskError>>,
        secrets: &Secrets,
        cost: &mut Cost,
    ) -> Outcome {
        let (name, backend) = self.judge.as_ref().ok_or_else(|| NoAnswer("there is no judge".to_owned()))?;
        if let Some(answer) = self.stored.get(name, &id) {
            cost.reused += 1;
            return Ok(answer.clone());
        }
        let call = Arc::clone(locked(&self.calls).entry(id.clone()).or_default());
        let shown = |error: AskError| NoAnswer(abridged(&secrets.redact(&error.to_string()), MAX_ANSWER_CHARS));
        let outcome = call.get_or_init(async || {
            let _turn = self.turns.acquire().await;
            let mut question = question.clone();
            question.screenshots = pictures.await.map_err(shown)?;
            let answer = backend.ask(&question, cost).await.map_err(shown)?;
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
