//! The steps that have a question for a judge. Only `llm-wait` asks it while the flow runs.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::Value as Json;
use uiproof_core::flow::template::Template;
use uiproof_core::flow::{Action, Question as Asked, ReadBack};
use uiproof_core::judging::{Doubt, Fact, Judgement, ShownValue, Standard, Verdict, Wanted};
use uiproof_core::result::detail::Outline;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::excerpt;
use uiproof_core::text::phrase::Matching;
use uiproof_judge::compare::pixels::Picture;
use uiproof_judge::vision::{calibration, ruling};
use uiproof_probe::{Outlined, Patience};

use super::pictures::{self, unreadable};
use super::record::redact_json;
use super::waiting::retry;
use super::{FlowAttempt, Result, StepError, Wait};
use crate::store::review_queue::{ReviewQueue, identify};
use crate::vision::service::JudgeService;
use crate::vision::specimens::Specimen;

/// How often an `llm-wait` looks, and for how long unless its step says otherwise.
const ROUND: Duration = Duration::from_secs(3);
pub(super) const WAIT_LIMIT: Duration = Duration::from_secs(30);
/// How long the judge may take for one round of an `llm-wait`. That time is not the app's, so no limit counts it.
pub(super) const JUDGE_ALLOWANCE: Duration = Duration::from_secs(30 * 60);

/// The values of the read-backs so far, each with the index of the step whose question reads it.
pub(super) type Data = Vec<(usize, Wanted, ShownValue)>;

/// A picture for questions to be about.
struct Frame {
    png: Vec<u8>,
    pixels: String,
    caveats: Vec<Doubt>,
    /// Where it is on the page, unless it is the whole.
    part: Option<Vec<Outline>>,
}

/// The `part` of a picture, or all of it.
fn cut_out(png: Vec<u8>, part: Option<&[Outline]>) -> Result<Vec<u8>> {
    let Some(outlines) = part else { return Ok(png) };
    Picture::decode(&png).map_err(unreadable)?.around(outlines).ok_or_else(no_part)?.encode().map_err(unreadable)
}

fn no_part() -> StepError {
    Finding::new(Rule::TargetMissing, "no match of `within` is on the screen for the judge to see").into()
}

impl<'a> FlowAttempt<'a> {
    fn judge_service(&self) -> Result<&'a JudgeService> {
        self.context.command.judge_service().map_err(|problem| {
            let mut finding = Finding::new(Rule::InvalidFlow, problem.message);
            finding.location = problem.location;
            finding.into()
        })
    }

    pub(super) async fn llm_check(&mut self, asked: &Asked) -> Result {
        let criteria: Vec<_> = asked.criteria.iter().map(|criterion| self.text(criterion)).collect();
        // A question about an error page is a check that expects one.
        let status = self.session.activity(|activity| activity.page_status(0)).filter(|status| *status >= 400);
        if asked.critical && status.is_some_and(|status| criteria.iter().any(|it| ruling::expects_refusal(it, status)))
        {
            self.confirm();
        }
        self.ask_later(Some(asked), criteria.join("\n")).await
    }

    /// Has the `shown` values of a read-back read off the screen: with the next question, or as one of their own.
    pub(super) async fn have_read(&mut self, read_back: &ReadBack, values: Vec<Json>) -> Result {
        let (reader, redactor) = (self.flow.reader_of(self.index), self.context.secrets.redactor());
        let tokens = if read_back.shown.is_empty() { Vec::new() } else { self.session.shown_tokens().await? };
        let mut criteria = Vec::new();
        for (shown, mut value) in read_back.shown.iter().zip(values) {
            // No judge can read what is blacked out, and a token shows letter for letter.
            if let Some(token) = tokens.iter().find(|token| value == **token)
                && self.sight(token, None, Matching::Substring, false).await.is_ok()
            {
                self.confirm();
                continue;
            }
            criteria.push(format!("The screen shows {}", shown.what));
            redact_json(&mut value, &redactor);
            let instant = value.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
            let local_time = instant.map(|at| at.to_zoned(jiff::tz::TimeZone::system()).datetime().to_string());
            let (id, path) = (shown.id.clone(), redactor.redact(&self.selector(&shown.path)));
            let wanted = Wanted::new(id.clone(), redactor.redact(&shown.what));
            self.data.push((reader.unwrap_or(self.index), wanted, ShownValue { id, path, value, local_time }));
        }
        if criteria.is_empty() || reader.is_some() {
            return Ok(());
        }
        // In `run`, a read-back that code has checked does not wait for a judge that the project does not have.
        if !read_back.expect.is_empty() && !self.context.needs_read_backs && !self.judge_service()?.has_judge() {
            self.result.notes.push(format!("with no judge, nobody read the `shown` values of step {}", self.index + 1));
            return Ok(());
        }
        self.ask_later(None, criteria.join("\n")).await
    }

    /// Keeps the screen with its question, which is put once code has found nothing wrong with the whole flow.
    async fn ask_later(&mut self, asked: Option<&Asked>, rubric: String) -> Result {
        self.judge_service()?;
        self.settle(Patience::Verdict).await?;
        let frame = self.frame(asked, pictures::Asked::ByStep, self.wait()).await?;
        self.store_picture(self.picture_path(), &frame.png)?;
        let mut judgement = self.judgement(asked, &rubric, &frame);
        judgement.screenshot = self.result.screenshot.clone().unwrap_or_default();
        if let Some(specimens) = &self.context.command.specimens {
            specimens.add(&self.flow.id, self.specimens(&judgement, &frame).await?);
        }
        self.result.judgements.push(judgement);
        Ok(())
    }

    /// Looks again and again until the judge has seen the last checkpoint. One that was seen stays seen.
    pub(super) async fn llm_wait(&mut self, asked: &Asked) -> Result {
        let judge_service = self.judge_service()?;
        self.settle(Patience::Verdict).await?;
        let ends = self.deadline.min(Instant::now() + self.step().timeout.unwrap_or(WAIT_LIMIT));
        let mut checkpoints: Vec<_> = asked.criteria.iter().map(|_| Judgement::default()).collect();
        // A PASS that is not believed must not send the next step to a page that is still at work.
        let is_seen = |it: &Judgement| it.ruling.verdict == Verdict::Pass || it.ruling.doubt == Some(Doubt::NoReadBack);
        let (frame, has_arrived) = loop {
            let round = Instant::now();
            let frame = self.frame(Some(asked), pictures::Asked::Not, Wait::new(ends - round, ends)).await?;
            self.require_no_failure()?;
            let mut hearings = Vec::new();
            for (open, checkpoint) in checkpoints.iter_mut().zip(&asked.criteria).filter(|(it, _)| !is_seen(it)) {
                if open.pixels != frame.pixels {
                    let cost = open.cost;
                    *open = self.judgement(Some(asked), &self.text(checkpoint), &frame);
                    open.cost = cost;
                    hearings.push(judge_service.hear(&self.flow.id, open, &self.context.secrets));
                }
            }
            let asking = Instant::now();
            join_all(hearings).await;
            self.deadline += asking.elapsed();
            // Only a look that began after the limit is the last, however long the judge took over an earlier one.
            let is_over = round >= ends;
            let has_arrived = checkpoints.last().is_some_and(is_seen);
            if has_arrived || is_over || checkpoints.iter().any(|it| it.answer().is_none()) {
                for it in checkpoints.iter_mut().filter(|it| !is_seen(it) && (has_arrived || !is_over)) {
                    it.caveats.push(Doubt::NotYet);
                }
                break (frame, has_arrived);
            }
            tokio::time::sleep_until(ends.min(round + ROUND).into()).await;
        };
        self.store_picture(self.picture_path(), &frame.png)?;
        for mut judgement in checkpoints {
            let own = self.context.evidence.cite(&ReviewQueue::of(self.context.project).picture(&judgement.pixels));
            judgement.screenshot =
                self.result.screenshot.clone().filter(|_| judgement.pixels == frame.pixels).unwrap_or(own);
            judgement.ruling = ruling::rule(&judgement);
            self.result.judgements.push(judgement);
        }
        // The later steps rely on a state that nobody has seen, and would fail for the wrong reason.
        let last = self.result.judgements.last().filter(|last| !has_arrived && last.binds());
        last.and_then(Judgement::objection).map_or(Ok(()), |finding| Err(finding.into()))
    }

    /// No judge is asked about a page that code has already found broken.
    fn require_no_failure(&self) -> Result {
        let is_final = |finding: &Finding| matches!(finding.rule, Rule::UncaughtError | Rule::ConsoleError);
        self.review().findings.into_iter().find(is_final).map_or(Ok(()), |finding| Err(StepError::from(finding)))
    }

    async fn frame(&mut self, asked: Option<&Asked>, by: pictures::Asked, mut wait: Wait) -> Result<Frame> {
        let (notes, within) = (self.result.notes.len(), asked.and_then(|asked| asked.within.as_ref()));
        let find = async |within: &Template| match self
            .session
            .outlines(Outlined::Matches(&self.selector(within), None))
            .await?
        {
            outlines if outlines.is_empty() => Err(no_part().at(within.span())),
            outlines => Ok(outlines),
        };
        let part = match within {
            Some(within) => Some(retry!(self, wait, find(within))?),
            None => None,
        };
        let png = self.inspected(by, &pictures::steady(), wait).await?;
        let mut is_cut = self.result.notes[notes..].iter().any(|note| note == pictures::CUT);
        if let Some(outlines) = part.as_deref().filter(|_| is_cut) {
            is_cut = !Picture::decode(&png).map_err(unreadable)?.reaches(outlines);
        }
        let png = cut_out(png, part.as_deref())?;
        // A part is not the picture that every flow ends with.
        self.pictured.take_if(|_| part.is_some());
        let texts = self.session.page_texts().await?;
        let text = texts.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(" ");
        let caveats = [(is_cut, Doubt::PictureCut), (ruling::addresses_judge(&text), Doubt::PageAddressesJudge)];
        let caveats = caveats.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt)).collect();
        Ok(Frame { pixels: self.keep_for_review(&png)?, png, caveats, part })
    }

    /// Gives the digest of its pixels.
    pub(super) fn keep_for_review(&self, png: &[u8]) -> Result<String> {
        Ok(ReviewQueue::of(self.context.project).keep(&Picture::decode(png).map_err(unreadable)?, png)?)
    }

    fn judgement(&self, asked: Option<&Asked>, rubric: &str, frame: &Frame) -> Judgement {
        let (flow, redactor) = (self.flow, self.context.secrets.redactor());
        let mut judgement = Judgement::default();
        let named = asked.and_then(|asked| asked.description.as_ref()).map(|description| self.text(description));
        let stage = named.or_else(|| self.step().stage.map(|at| flow.stages[at].clone()));
        let intent = if flow.description.is_empty() { &flow.name } else { &flow.description };
        let question = &mut judgement.question;
        question.stage = excerpt(&redactor.redact(&stage.unwrap_or_else(|| format!("step {}", self.index + 1))), 200);
        (question.intent, question.rubric) = (redactor.redact(intent.trim()), redactor.redact(rubric.trim()));
        for (_, wanted, value) in self.data.iter().filter(|(reader, ..)| *reader == self.index) {
            let (mut wanted, mut value) = (wanted.clone(), value.clone());
            // Two read-backs of one screen may use the same id.
            while question.read.iter().any(|other| other.id == wanted.id) {
                wanted.id.push('_');
            }
            value.id.clone_from(&wanted.id);
            question.read.push(wanted);
            judgement.shown.push(value);
        }
        let mut location = self.step().span.location();
        redactor.clean(&mut location.excerpt);
        (judgement.step, judgement.location, judgement.caveats) =
            (self.index + 1, Some(location), frame.caveats.clone());
        judgement.standard = match asked {
            _ if self.context.needs_read_backs => Standard::Corroborated,
            Some(asked) if !asked.critical => Standard::Warning,
            _ => Standard::Critical,
        };
        identify(&mut judgement, frame.pixels.clone());
        judgement.ruling = ruling::rule(&judgement);
        judgement
    }

    /// Gives each question the facts that back it, which a later read-back may have found.
    pub(super) fn corroborate(&mut self) {
        let mut facts: Vec<_> = self.result.facts().collect();
        // Values that are a question of their own count too, since the flow cannot pass without their reading.
        let is_own = |at: usize| matches!(self.flow.steps[at].action, Action::ReadBack(_));
        let asked = |step| self.result.judgements.iter().any(|judgement| judgement.step == step);
        facts.extend(self.data.iter().filter(|(at, ..)| is_own(*at) && asked(at + 1)).map(|(at, _, value)| {
            Fact::new(at + 1, value.path.clone(), format!("it is read off the screen at step {}", at + 1))
        }));
        for judgement in &mut self.result.judgements {
            let is_own_reading =
                |fact: &Fact| fact.step == judgement.step && judgement.shown.iter().any(|it| it.path == fact.claim);
            let backs = |fact: &&Fact| self.flow.backs(fact.step - 1, judgement.step - 1) && !is_own_reading(fact);
            judgement.facts = facts.iter().filter(backs).cloned().collect();
        }
    }

    /// The screen of `sound`, and the same with each fault that can be put into it.
    async fn specimens(&self, sound: &Judgement, frame: &Frame) -> Result<Vec<Specimen>> {
        let mut specimens = vec![Specimen { plant: None, judgement: sound.clone() }];
        for plant in calibration::plants(sound, &self.session.page_texts().await?) {
            self.session.plant_fault(&plant).await?;
            let shot = self.session.screenshot(&self.context.secrets.redactor(), &pictures::steady()).await;
            self.session.lift_fault().await?;
            let mut judgement = sound.clone();
            identify(&mut judgement, self.keep_for_review(&cut_out(shot?.png, frame.part.as_deref())?)?);
            // A fault that changes no pixel is none.
            if judgement.pixels != sound.pixels {
                specimens.push(Specimen { plant: Some(plant), judgement });
            }
        }
        Ok(specimens)
    }
}
