//! `review`: a person, or an agent with eyes, answers what is open, and the verdicts are finished without the app.

use std::cell::LazyCell;
use std::io::Read;

use uiproof_core::judging::{Doubt, Question};
use uiproof_core::result::detail::Outline;

use crate::commands::prelude::*;
use crate::store::review_queue::{BaselineDecision, Packet, digest};

/// The shortest start of an id that is taken for it.
const SHORTEST_ID: usize = 6;

/// What a reviewer says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// The answer to the question with this id. With one question open, the id may be left out.
    Answer(Option<String>, Answer),
    /// The changed screenshot with this id becomes its baseline.
    Accept(String),
    /// The changed screenshot with this id is wrong, and its baseline stays.
    Reject(String),
    /// The changed screenshot with this id is open again. If it was accepted, the baseline before comes back.
    Undo(String),
}

impl Decision {
    /// Reads a file of answers that messages call `name`.
    pub fn read_answers(name: &str, input: std::io::Result<impl Read>) -> Result<Vec<Self>> {
        let parsed = uiproof_core::judging::parse_answers(&files::read_source(name, input)?);
        match parsed.value {
            Some(answers) if answers.is_empty() => Err(Diagnostic::error(format!("{name} has no answer")).into()),
            Some(answers) => Ok(answers.into_iter().map(|(id, answer)| Self::Answer(id, answer)).collect()),
            None => Err(Error::Input(parsed.problems)),
        }
    }
}

/// A question for a reviewer. Like a judge, they are not told the data.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OpenQuestion {
    /// What an answer names it by.
    pub id: String,
    /// The flow's id.
    pub flow: String,
    /// The flow's name.
    pub name: String,
    /// Why it is put to a reviewer, or else who has decided it.
    pub why: String,
    /// What has come of it so far.
    pub ruling: Verdict,
    /// Changes with each new answer to it.
    pub revision: String,
    /// What to look at, and for what.
    #[serde(flatten)]
    pub question: Question,
}

/// A screenshot that differs from its baseline, or has none. The paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedBaseline {
    /// What a decision names it by.
    pub id: String,
    /// The flow's id.
    pub flow: String,
    /// The flow's name.
    pub name: String,
    /// The baseline's file, which a new screenshot does not have yet.
    pub baseline: PathBuf,
    /// The screen as it is now.
    pub candidate: PathBuf,
    /// The pixels that differ.
    pub difference: Option<PathBuf>,
    /// Where they are.
    pub regions: Vec<Outline>,
    /// What a reviewer has made of it.
    pub decision: Option<BaselineDecision>,
    /// A copy of the baseline that it has replaced by being accepted.
    pub replaced: Option<PathBuf>,
}

/// What a decision has led to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finished {
    /// The flow's id.
    pub flow: String,
    /// Its verdict now. One that needs another run is escalated.
    pub verdict: Verdict,
    /// Why, or what is left to do.
    pub reason: String,
    /// The report or document that was written anew.
    pub document: Option<PathBuf>,
    /// The id of the changed screenshot that it is about, if any.
    #[serde(skip)]
    pub(super) screenshot: Option<String>,
}

/// What is open, and what was just finished.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The questions that wait for an answer.
    pub questions: Vec<OpenQuestion>,
    /// The questions of the latest runs that a judge or a reviewer has decided. An answer to one overrules them.
    pub decided: Vec<OpenQuestion>,
    /// The screenshots that wait to be accepted or rejected.
    pub baselines: Vec<ChangedBaseline>,
    /// The screenshots of the latest runs that are accepted or rejected. Another decision replaces that.
    pub decided_baselines: Vec<ChangedBaseline>,
    /// The verdicts that the decisions have changed.
    pub finished: Vec<Finished>,
}

impl Review {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        let is_open = !self.questions.is_empty() || !self.baselines.is_empty();
        let verdicts = self.finished.iter().map(|it| it.verdict).chain(is_open.then_some(Verdict::Escalate));
        verdicts.max().map_or(Exit::Proven, Verdict::exit)
    }

    pub(super) fn all_questions(&self) -> impl Iterator<Item = &OpenQuestion> {
        self.questions.iter().chain(&self.decided)
    }

    pub(super) fn all_baselines(&self) -> impl Iterator<Item = &ChangedBaseline> {
        self.baselines.iter().chain(&self.decided_baselines)
    }

    /// Adds what a later decision has finished, in place of what was known of the same flow.
    pub(super) fn follow(&mut self, later: Self) {
        let mut finished = std::mem::take(&mut self.finished);
        let is_superseded = |old: &Finished| {
            later.finished.iter().any(|new| (&new.flow, &new.screenshot) == (&old.flow, &old.screenshot))
        };
        finished.retain(|old| !is_superseded(old));
        finished.extend(later.finished);
        *self = Self { finished, ..later };
    }
}

/// Whether a look at the screen could still settle it.
pub(super) fn is_open(judgement: &Judgement) -> bool {
    match judgement.ruling.doubt {
        None | Some(Doubt::NoReadBack) => false,
        Some(Doubt::NotYet) if judgement.is_reviewed() => false,
        Some(_) => judgement.binds(),
    }
}

/// What is known of a question's answer, without its readings.
fn standing(judgement: &Judgement) -> String {
    let answered = |answer: &Answer| format!("{} said {answer}: {}", judgement.answerer(), answer.saw);
    let decided = judgement.answer().filter(|_| !is_open(judgement)).map(answered);
    decided.or_else(|| judgement.doubt()).unwrap_or_default()
}

/// The one of `items` whose id starts with `given`.
fn complete<'i, T>(given: &str, items: impl Iterator<Item = &'i T>, id: fn(&T) -> &str, what: &str) -> Result<&'i T> {
    let found = items.filter(|it| given.len() >= SHORTEST_ID && id(it).starts_with(given));
    let Ok(item) = found.dedup_by(|a, b| id(a) == id(b)).exactly_one() else {
        let problem = Diagnostic::error(format!("`{}` is not the id of {what}", excerpt(given, 40)));
        return Err(problem.help("the flow may have run again since; `uiproof review` lists what is open now").into());
    };
    Ok(item)
}

impl Project {
    /// Applies `decisions`, finishes the verdicts that hang on them, and lists what is still open.
    ///
    /// If any decision names nothing that is there, none is applied.
    pub fn review(&self, decisions: &[Decision]) -> Result<Review> {
        self.review_if(decisions, |_| Ok(()))
    }

    /// Like [`Project::review`], unless `allows` objects to how things stand. No other reviewer can come between.
    pub(super) fn review_if(
        &self,
        decisions: &[Decision],
        allows: impl FnOnce(&Review) -> Result<(), Diagnostic>,
    ) -> Result<Review> {
        files::require_unicode(&self.root)?;
        let queue = ReviewQueue::of(self);
        let packets = || {
            let advise = |(path, why): (std::path::PathBuf, _)| {
                Diagnostic::error(format!("{} cannot be read: {why}", path.display()))
                    .help("delete it, and run its flow again")
            };
            queue.packets().into_iter().collect::<Result<Vec<_>, _>>().map_err(advise)
        };
        // Each decision rewrites the results that it has read, so reviewers take turns.
        let turn = (!decisions.is_empty() && queue.dir().exists()).then(|| files::lock(queue.dir()));
        let _turn = turn.transpose().map_err(Error::infrastructure)?;
        let before = packets()?;
        let open = self.listing(&before);
        allows(&open)?;
        let (mut answers, mut verdicts) = (Vec::new(), Vec::new());
        let secrets = LazyCell::new(|| Secrets::of_suite(self, &self.manifests(), &mut Default::default()));
        let changed = |id: &str| complete(id, open.all_baselines(), |it| &it.id, "a changed screenshot");
        for decision in decisions {
            match decision {
                Decision::Answer(id, answer) => {
                    let question = question(id.as_deref(), &open)?;
                    question.require_known_readings(answer)?;
                    answers.push((question.id.clone(), answer.clone().reworded(|text| secrets.redact(text))));
                }
                Decision::Accept(id) => verdicts.push((changed(id)?, Some(BaselineDecision::Accepted))),
                Decision::Reject(id) => verdicts.push((changed(id)?, Some(BaselineDecision::Rejected))),
                Decision::Undo(id) => verdicts.push((changed(id)?, None)),
            }
        }
        if decisions.is_empty() {
            return Ok(open);
        }
        let mut finished = if answers.is_empty() { Vec::new() } else { self.take_answers(&before, &answers)? };
        for (changed, decision) in verdicts {
            finished.retain(|earlier| earlier.screenshot.as_ref() != Some(&changed.id));
            finished.push(self.decide_baseline(changed, decision)?);
        }
        self.refresh_report()?;
        Ok(Review { finished, ..self.listing(&packets()?) })
    }

    fn listing(&self, packets: &[Packet]) -> Review {
        let (queue, evidence, mut review) = (ReviewQueue::of(self), Evidence::of(self), Review::default());
        for packet in packets.iter().filter(|packet| self.has_flow(&packet.flow, packet.locations())) {
            let (flow, name) = (&packet.flow, if packet.name.is_empty() { &packet.flow } else { &packet.name });
            for judgement in &packet.questions {
                let mut question = judgement.question.clone();
                question.screenshots = vec![queue.picture(&judgement.pixels)];
                let list = if is_open(judgement) { &mut review.questions } else { &mut review.decided };
                if list.iter().all(|other| other.id != judgement.id) {
                    list.push(OpenQuestion {
                        id: judgement.id.clone(),
                        flow: flow.clone(),
                        name: name.clone(),
                        why: standing(judgement),
                        ruling: judgement.ruling.verdict,
                        revision: digest(&[report::json(&judgement.answer())]),
                        question,
                    });
                }
            }
            for change in &packet.baselines {
                let changed = ChangedBaseline {
                    id: change.id(flow),
                    flow: flow.clone(),
                    name: name.clone(),
                    baseline: files::tidy(&evidence.baseline(flow, &change.name)),
                    candidate: queue.picture(&change.candidate),
                    difference: change.difference.as_ref().map(|pixels| queue.picture(pixels)),
                    regions: change.regions.clone(),
                    decision: change.decision,
                    replaced: change.replaced.as_ref().map(|pixels| queue.picture(pixels)),
                };
                let list =
                    if change.decision.is_none() { &mut review.baselines } else { &mut review.decided_baselines };
                // A packet may have come from another machine, and must not lead out of the suite.
                list.extend(Some(changed).filter(|it| it.baseline.starts_with(&self.suite_dir)));
            }
        }
        review
    }
}

fn question<'r>(given: Option<&str>, review: &'r Review) -> Result<&'r OpenQuestion> {
    match (given, &review.questions[..]) {
        (Some(id), _) => complete(id, review.all_questions(), |it| &it.id, "a question"),
        (None, [only]) => Ok(only),
        (None, open) => {
            let problem =
                Diagnostic::error(format!("an answer has no `id`, with {} open", counted(open.len(), "question")));
            Err(problem.help("`uiproof review` lists the ids").into())
        }
    }
}

impl OpenQuestion {
    fn require_known_readings(&self, answer: &Answer) -> Result<(), Diagnostic> {
        let wanted: Vec<_> = self.question.read.iter().map(|wanted| wanted.id.as_str()).collect();
        let Some(unknown) = answer.readings.keys().find(|id| !wanted.contains(&id.as_str())) else { return Ok(()) };
        let problem =
            Diagnostic::error(format!("the question {} asks for no reading `{}`", self.id, excerpt(unknown, 80)));
        Err(problem.help(if wanted.is_empty() {
            "it has none".to_owned()
        } else {
            format!("it has: {}", wanted.join(", "))
        }))
    }
}
