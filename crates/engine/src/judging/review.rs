//! `review`: a person, or an agent with eyes, answers what is open, and the verdicts are finished without the app.

use std::cell::LazyCell;

use std::io::Read;
use std::path::PathBuf;

use serde::Serialize;
use uiproof_core::input::Diagnostic;
use uiproof_core::judging::{Answer, Control, Doubt, Hearing, Judgement, Question, StoredAnswer, Verdict};
use uiproof_core::result::{Exit, FlowResult, Summary};
use uiproof_core::text::{counted, excerpt};
use uiproof_judge::ruling;

use super::JudgeResult;
use super::bench::place;
use super::packet::{BaselineChange, Desk, Packet, digest};
use crate::evidence::Evidence;
use crate::secrets::Secrets;
use crate::{Error, Project, files, results};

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
}

impl Decision {
    /// Reads a file of answers that messages call `name`.
    #[doc(hidden)]
    pub fn read_answers(name: &str, input: std::io::Result<impl Read>) -> Result<Vec<Self>, Error> {
        let parsed = Answer::parse_file(&files::read_source(name, input)?);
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
    /// Why it is put to a reviewer.
    pub why: String,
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
    /// The baseline's file, which a new screenshot does not have yet.
    pub baseline: PathBuf,
    /// The screen as it is now.
    pub candidate: PathBuf,
    /// The pixels that differ.
    pub difference: Option<PathBuf>,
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

    /// Adds what a later decision has finished, in place of what was known of the same flow.
    pub(super) fn follow(&mut self, later: Self) {
        let mut finished = std::mem::take(&mut self.finished);
        let is_superseded = |old: &Finished| {
            old.document.is_some()
                && later.finished.iter().any(|new| (&new.flow, &new.document) == (&old.flow, &old.document))
        };
        finished.retain(|old| !is_superseded(old));
        finished.extend(later.finished);
        *self = Self { finished, ..later };
    }
}

/// Whether a look at the screen could still settle it.
pub(super) fn is_open(judgement: &Judgement) -> bool {
    let is_reviewed = judgement.hearing.as_ref().is_some_and(|hearing| hearing.control == Control::Waived);
    match judgement.ruling.doubt {
        None | Some(Doubt::NoReadBack) => false,
        Some(Doubt::NotYet) if is_reviewed => false,
        Some(_) => judgement.binds(),
    }
}

fn baseline_id(flow: &str, change: &BaselineChange) -> String {
    digest(&[flow, &change.name, &change.candidate])
}

/// The one of `ids` that starts with `given`.
fn complete<'i>(given: &str, ids: impl Iterator<Item = &'i String>, what: &str) -> Result<String, Error> {
    let mut found: Vec<_> = ids.filter(|id| given.len() >= SHORTEST_ID && id.starts_with(given)).collect();
    found.dedup();
    let [id] = found[..] else {
        let problem = Diagnostic::error(format!("`{}` is not the id of {what}", excerpt(given, 40)));
        return Err(problem.help("the flow may have run again since; `uiproof review` lists what is open now").into());
    };
    Ok(id.clone())
}

impl Project {
    /// Applies `decisions`, finishes the verdicts that hang on them, and lists what is still open.
    ///
    /// If any decision names nothing that is there, none is applied.
    pub fn review(&self, decisions: &[Decision]) -> Result<Review, Error> {
        files::require_unicode(&self.root)?;
        let desk = Desk::of(self);
        let packets = || {
            let advise = |why| Diagnostic::error(why).help("delete it, and run its flow again");
            desk.packets().into_iter().collect::<Result<Vec<_>, _>>().map_err(advise)
        };
        // Each decision rewrites the results that it has read, so reviewers take turns.
        let turn = (!decisions.is_empty() && desk.dir().exists()).then(|| files::lock(desk.dir()));
        let _turn = turn.transpose().map_err(Error::infrastructure)?;
        let before = packets()?;
        let open = self.listing(&before);
        let (mut answers, mut verdicts) = (Vec::new(), Vec::new());
        let secrets = LazyCell::new(|| Secrets::of_suite(self, &self.manifests(), &mut Default::default()));
        for decision in decisions {
            match decision {
                Decision::Answer(id, answer) => {
                    let id = question_id(id.as_deref(), &open)?;
                    let question = open.questions.iter().chain(&open.decided).find(|it| it.id == id);
                    question.map_or(Ok(()), |it| it.require_known_readings(answer))?;
                    answers.push((id, answer.clone().reworded(|text| secrets.redact(text))));
                }
                Decision::Accept(id) | Decision::Reject(id) => {
                    let id = complete(id, open.baselines.iter().map(|it| &it.id), "a changed screenshot")?;
                    let changed = open.baselines.iter().filter(|it| it.id == id);
                    verdicts.extend(changed.map(|it| (it, matches!(decision, Decision::Accept(_)))));
                }
            }
        }
        let mut finished = if answers.is_empty() { Vec::new() } else { self.take_answers(&before, &answers)? };
        for (changed, is_accepted) in verdicts {
            finished.push(self.settle_baseline(changed, is_accepted)?);
        }
        Ok(if decisions.is_empty() { open } else { Review { finished, ..self.listing(&packets()?) } })
    }

    fn listing(&self, packets: &[Packet]) -> Review {
        let (desk, evidence, mut review) = (Desk::of(self), Evidence::of(self), Review::default());
        for Packet { flow, questions, baselines, .. } in packets {
            for judgement in questions {
                let mut question = judgement.question.clone();
                question.screenshots = vec![desk.picture(&judgement.pixels)];
                let answered = || Some(format!("{}: {}", judgement.hearing.as_ref()?.judge, judgement.answer()?));
                let why = judgement.ruling.doubt.map(|doubt| doubt.to_string()).or_else(answered).unwrap_or_default();
                let list = if is_open(judgement) { &mut review.questions } else { &mut review.decided };
                if list.iter().all(|other| other.id != judgement.id) {
                    list.push(OpenQuestion { id: judgement.id.clone(), flow: flow.clone(), why, question });
                }
            }
            let changed = baselines.iter().map(|change| ChangedBaseline {
                id: baseline_id(flow, change),
                flow: flow.clone(),
                baseline: files::tidy(&evidence.baseline(flow, &change.name)),
                candidate: desk.picture(&change.candidate),
                difference: change.difference.as_ref().map(|pixels| desk.picture(pixels)),
            });
            // A packet may have come from another machine, and must not lead out of the suite.
            review.baselines.extend(changed.filter(|it| it.baseline.starts_with(&self.suite_dir)));
        }
        review
    }

    fn take_answers(&self, packets: &[Packet], answers: &[(String, Answer)]) -> Result<Vec<Finished>, Error> {
        let answer_to = |judgement: &Judgement| answers.iter().rfind(|(id, _)| *id == judgement.id).map(|it| &it.1);
        let hear = |judgements: &mut [Judgement]| {
            let heard = judgements.iter_mut().filter_map(|judgement| {
                judgement.hearing = Some(Hearing::reviewed(answer_to(judgement)?.clone()));
                judgement.ruling = ruling::rule(judgement);
                Some(())
            });
            heard.count() > 0
        };
        let finish = |flow: &mut FlowResult| {
            let is_heard = flow.hangs_on_judge() && hear(&mut flow.judgements);
            if is_heard {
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

        let mut finished = self.finish_run(&finish)?;
        for packet in packets.iter().filter(|packet| packet.questions.iter().any(|it| answer_to(it).is_some())) {
            let change = |packet: &mut Packet| _ = hear(&mut packet.questions);
            Desk::of(self).change(&packet.flow, change).map_err(Error::infrastructure)?;
            if let Some(mut result) = JudgeResult::stored(self, &packet.flow)
                && finish(&mut result.flow)
            {
                result.conclude();
                result.save()?;
                finished.push(Finished::of(&result.flow, result.verdict, result.document.clone()));
            }
            if finished.iter().all(|it| it.flow != packet.flow) {
                let reason = "the answer is stored; repeat the command that asked for it".to_owned();
                finished.push(Finished {
                    flow: packet.flow.clone(),
                    verdict: Verdict::Escalate,
                    reason,
                    document: None,
                });
            }
        }
        Ok(finished)
    }

    /// Finishes flows of the latest `run`, and writes its reports anew.
    fn finish_run(&self, finish: &dyn Fn(&mut FlowResult) -> bool) -> Result<Vec<Finished>, Error> {
        let evidence = Evidence::of(self);
        let Ok(mut run) = results::read(self, &evidence.results) else {
            return Ok(Vec::new());
        };
        let (mut finished, mut changed) = (Vec::new(), Vec::new());
        for test in &mut run.tests {
            let before = test.status;
            if finish(test) {
                let verdict = if test.exit() == Exit::Proven { Verdict::Pass } else { ruling::verdict(test) };
                finished.push(Finished::of(test, verdict, evidence.report.clone()));
                changed.extend((test.status != before).then(|| test.id.clone()));
            }
        }
        if !finished.is_empty() {
            let was_blocked = run.blocked.is_some();
            run.summary = Summary::of(&run.tests, run.summary.duration_ms);
            results::save(self, &evidence, &mut run, &|test| changed.contains(&test.id));
            run.blocked.filter(|_| !was_blocked).map_or(Ok(()), |why| Err(Error::Infrastructure(why)))?;
        }
        Ok(finished)
    }

    fn settle_baseline(&self, changed: &ChangedBaseline, is_accepted: bool) -> Result<Finished, Error> {
        let (flow, name) = (changed.flow.clone(), self.name_of(&changed.baseline));
        if is_accepted {
            let unreadable = |error| Error::Infrastructure(format!("{}: {error}", changed.candidate.display()));
            let png = std::fs::read(&changed.candidate).map_err(unreadable)?;
            files::write_durably(&changed.baseline, png).map_err(Error::infrastructure)?;
        }
        let forget = |packet: &mut Packet| packet.baselines.retain(|it| baseline_id(&flow, it) != changed.id);
        Desk::of(self).change(&flow, forget).map_err(Error::infrastructure)?;
        let (verdict, reason) = match is_accepted {
            true => (Verdict::Escalate, format!("{name} is accepted; run the flow again to prove it")),
            false => (Verdict::Fail, format!("the change of {name} is rejected")),
        };
        Ok(Finished { flow, verdict, reason, document: None })
    }
}

fn question_id(given: Option<&str>, review: &Review) -> Result<String, Error> {
    match (given, &review.questions[..]) {
        (Some(id), _) => complete(id, review.questions.iter().chain(&review.decided).map(|it| &it.id), "a question"),
        (None, [only]) => Ok(only.id.clone()),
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

impl Finished {
    fn of(flow: &FlowResult, verdict: Verdict, document: PathBuf) -> Self {
        let reason = match &flow.finding {
            Some(finding) if !finding.rule.is_of_judge() => "the flow stopped at its wait; run it again".to_owned(),
            // Without its detail, which would tell the data to someone who may yet have to read it.
            Some(finding) => finding.message.clone(),
            None => flow.proof.map(|proof| proof.to_string()).unwrap_or_default(),
        };
        Self { flow: flow.id.clone(), verdict, reason, document: Some(document) }
    }
}
