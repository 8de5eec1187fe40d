//! `llm-check` and `llm-wait`, and the readings of a `read_back`. Only `llm-wait` asks the judge while the flow runs.

use futures_util::future::join_all;
use serde_json::Value as Json;
use uiproof_core::flow::{Question, ReadBack};
use uiproof_core::judging::{Doubt, Fact, Judgement, ShownValue, Standard, Verdict, Wanted};
use uiproof_core::result::detail::Outline;
use uiproof_core::text::excerpt;
use uiproof_judge::checks::target;
use uiproof_judge::compare::pixels::Picture;
use uiproof_judge::vision::{calibration, ruling};
use uiproof_probe::Outlined;

use crate::runner::actions::assert_text;
use crate::runner::attempt::pictures;
use crate::runner::attempt::pictures::unreadable;
use crate::runner::evidence::redact_json;
use crate::runner::prelude::*;
use crate::store::review_queue::{ReviewQueue, identify};
use crate::vision::specimens::Specimen;

/// How often an `llm-wait` looks.
const ROUND: Duration = Duration::from_secs(3);
/// How long the judge may take for one round of an `llm-wait`. That time is not the app's, so no limit counts it.
pub const JUDGE_ALLOWANCE: Duration = Duration::from_secs(30 * 60);

/// The values of the read-backs so far, each with the index of the step whose question reads it.
pub type Readings = Vec<(usize, Wanted, ShownValue)>;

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
    Picture::decode(&png)
        .map_err(unreadable)?
        .around(outlines)
        .ok_or_else(target::no_judged_part)?
        .encode()
        .map_err(unreadable)
}

pub async fn check(attempt: &mut FlowAttempt<'_>, asked: &Question) -> Result {
    let criteria: Vec<_> = asked.criteria.iter().map(|criterion| attempt.text(criterion)).collect();
    // A question about an error page is a check that expects one.
    let status = attempt.session.activity(|activity| activity.page_status(0)).filter(|status| *status >= 400);
    if asked.critical && status.is_some_and(|status| criteria.iter().any(|it| ruling::expects_refusal(it, status))) {
        attempt.confirm();
    }
    ask_later(attempt, Some(asked), criteria.join("\n")).await
}

/// Has the `shown` values of a read-back read off the screen: with the next question, or as one of their own.
pub async fn have_read(attempt: &mut FlowAttempt<'_>, read_back: &ReadBack, values: Vec<Json>) -> Result {
    let (reader, redactor) = (attempt.flow.reader_of(attempt.index), attempt.context.secrets.redactor());
    let tokens = if read_back.shown.is_empty() { Vec::new() } else { attempt.session.shown_tokens().await? };
    let mut criteria = Vec::new();
    for (shown, mut value) in read_back.shown.iter().zip(values) {
        // No judge can read what is blacked out, and a token shows letter for letter.
        if let Some(token) = tokens.iter().find(|token| value == **token)
            && assert_text::look_for(attempt, token, None, Matching::Substring, false).await.is_ok()
        {
            attempt.confirm();
            continue;
        }
        criteria.push(format!("The screen shows {}", shown.what));
        redact_json(&mut value, &redactor);
        let instant = value.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
        let local_time = instant.map(|at| {
            at.to_zoned(attempt.flow.state.timezone.clone().unwrap_or_else(jiff::tz::TimeZone::system))
                .datetime()
                .to_string()
        });
        let (id, path) = (shown.id.clone(), redactor.redact(&attempt.selector(&shown.path)));
        let wanted = Wanted::new(id.clone(), redactor.redact(&shown.what));
        attempt.pending.readings.push((
            reader.unwrap_or(attempt.index),
            wanted,
            ShownValue { id, path, value, local_time },
        ));
    }
    if criteria.is_empty() || reader.is_some() {
        return Ok(());
    }
    // In `run`, a read-back that code has checked does not wait for a judge that the project does not have.
    if !read_back.expect.is_empty()
        && !attempt.context.needs_read_backs
        && !attempt.context.command.judge_service()?.has_judge()
    {
        attempt.note(format!("with no judge, nobody read the `shown` values of step {}", attempt.number()));
        return Ok(());
    }
    ask_later(attempt, None, criteria.join("\n")).await
}

/// Keeps the screen with its question, which is put once code has found nothing wrong with the whole flow.
async fn ask_later(attempt: &mut FlowAttempt<'_>, asked: Option<&Question>, rubric: String) -> Result {
    attempt.context.command.judge_service()?;
    attempt.settle(Patience::Verdict).await?;
    let frame = frame(attempt, asked, pictures::Asked::ByStep, attempt.wait()).await?;
    attempt.store_picture(pictures::picture_path(attempt), &frame.png)?;
    let mut judgement = judgement(attempt, asked, &rubric, &frame);
    judgement.screenshot = attempt.result.screenshot.clone().unwrap_or_default();
    if let Some(kept) = &attempt.context.command.specimens {
        kept.add(&attempt.flow.id, specimens(attempt, &judgement, &frame).await?);
    }
    attempt.result.judgements.push(judgement);
    Ok(())
}

/// Looks again and again until the judge has seen the last checkpoint. One that was seen stays seen.
pub async fn wait_for(attempt: &mut FlowAttempt<'_>, asked: &Question) -> Result {
    let judge_service = attempt.context.command.judge_service()?;
    attempt.settle(Patience::Verdict).await?;
    let ends = attempt.deadline.min(Instant::now() + attempt.step().timeout.unwrap_or(Question::WAIT));
    let mut checkpoints: Vec<_> = asked.criteria.iter().map(|_| Judgement::default()).collect();
    // A PASS that is not believed must not send the next step to a page that is still at work.
    let is_seen = |it: &Judgement| it.ruling.verdict == Verdict::Pass || it.ruling.doubt == Some(Doubt::NoReadBack);
    let (frame, has_arrived) = loop {
        let round = Instant::now();
        let frame = frame(attempt, Some(asked), pictures::Asked::Not, Wait::new(ends - round, ends)).await?;
        // No judge is asked about a page that has failed.
        attempt.final_failure().map_or(Ok(()), Err)?;
        let mut hearings = Vec::new();
        for (open, checkpoint) in checkpoints.iter_mut().zip(&asked.criteria).filter(|(it, _)| !is_seen(it)) {
            if open.pixels != frame.pixels {
                let cost = open.cost;
                *open = judgement(attempt, Some(asked), &attempt.text(checkpoint), &frame);
                open.cost = cost;
                hearings.push(judge_service.hear(&attempt.flow.id, open, &attempt.context.secrets));
            }
        }
        let asking = Instant::now();
        join_all(hearings).await;
        attempt.deadline += asking.elapsed();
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
    attempt.store_picture(pictures::picture_path(attempt), &frame.png)?;
    for mut judgement in checkpoints {
        let own = attempt.context.evidence.cite(&ReviewQueue::of(attempt.context.project).picture(&judgement.pixels));
        judgement.screenshot =
            attempt.result.screenshot.clone().filter(|_| judgement.pixels == frame.pixels).unwrap_or(own);
        judgement.ruling = ruling::rule(&judgement);
        attempt.result.judgements.push(judgement);
    }
    // The later steps rely on a state that nobody has seen, and would fail for the wrong reason.
    let last = attempt.result.judgements.last().filter(|last| !has_arrived && last.binds());
    last.and_then(Judgement::objection).map_or(Ok(()), |finding| Err(finding.into()))
}

async fn frame(
    attempt: &mut FlowAttempt<'_>,
    asked: Option<&Question>,
    by: pictures::Asked,
    mut wait: Wait,
) -> Result<Frame> {
    let (notes, within) = (attempt.result.notes.len(), asked.and_then(|asked| asked.within.as_ref()));
    let find = async |within: &Template| match attempt
        .session
        .outlines(Outlined::Matches(&attempt.selector(within), None))
        .await?
    {
        outlines if outlines.is_empty() => Err(target::no_judged_part().at(within.span()).into()),
        outlines => Ok(outlines),
    };
    let part = match within {
        Some(within) => Some(retry!(attempt, wait, find(within))?),
        None => None,
    };
    let png = pictures::inspected(attempt, by, &pictures::steady(), wait).await?;
    let mut is_cut = attempt.result.notes[notes..].iter().any(|note| note == pictures::CUT);
    if let Some(outlines) = part.as_deref().filter(|_| is_cut) {
        is_cut = !Picture::decode(&png).map_err(unreadable)?.reaches(outlines);
    }
    let png = cut_out(png, part.as_deref())?;
    // A part is not the picture that every flow ends with.
    attempt.evidence.pictured.take_if(|_| part.is_some());
    let texts = attempt.session.page_texts().await?;
    let text = texts.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(" ");
    let caveats = [(is_cut, Doubt::PictureCut), (ruling::addresses_judge(&text), Doubt::PageAddressesJudge)];
    let caveats = caveats.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt)).collect();
    Ok(Frame { pixels: pictures::keep_for_review(attempt, &png)?, png, caveats, part })
}

fn judgement(attempt: &FlowAttempt<'_>, asked: Option<&Question>, rubric: &str, frame: &Frame) -> Judgement {
    let (flow, redactor) = (attempt.flow, attempt.context.secrets.redactor());
    let mut judgement = Judgement::default();
    let named = asked.and_then(|asked| asked.description.as_ref()).map(|description| attempt.text(description));
    let stage = named.or_else(|| attempt.step().stage.map(|at| flow.stages[at].clone()));
    let intent = if flow.description.is_empty() { &flow.name } else { &flow.description };
    let question = &mut judgement.question;
    question.stage = excerpt(&redactor.redact(&stage.unwrap_or_else(|| format!("step {}", attempt.number()))), 200);
    (question.intent, question.rubric) = (redactor.redact(intent.trim()), redactor.redact(rubric.trim()));
    for (_, wanted, value) in attempt.pending.readings.iter().filter(|(reader, ..)| *reader == attempt.index) {
        let (mut wanted, mut value) = (wanted.clone(), value.clone());
        // Two read-backs of one screen may use the same id.
        while question.read.iter().any(|other| other.id == wanted.id) {
            wanted.id.push('_');
        }
        value.id.clone_from(&wanted.id);
        question.read.push(wanted);
        judgement.shown.push(value);
    }
    let mut location = attempt.step().span.location();
    redactor.clean(&mut location.excerpt);
    (judgement.step, judgement.location, judgement.caveats) = (attempt.number(), Some(location), frame.caveats.clone());
    judgement.standard = match asked {
        _ if attempt.context.needs_read_backs => Standard::Corroborated,
        Some(asked) if !asked.critical => Standard::Warning,
        _ => Standard::Critical,
    };
    identify(&mut judgement, frame.pixels.clone());
    judgement.ruling = ruling::rule(&judgement);
    judgement
}

/// Gives each question the facts that back it, which a later read-back may have found.
pub fn corroborate(attempt: &mut FlowAttempt<'_>) {
    let mut facts: Vec<_> = attempt.result.facts().collect();
    // Values that are a question of their own count too, since the flow cannot pass without their reading.
    let is_own = |at: usize| attempt.flow.steps[at].action.properties().question.is_none();
    let asked = |step| attempt.result.judgements.iter().any(|judgement| judgement.step == step);
    facts.extend(attempt.pending.readings.iter().filter(|(at, ..)| is_own(*at) && asked(at + 1)).map(
        |(at, _, value)| Fact::new(at + 1, value.path.clone(), format!("it is read off the screen at step {}", at + 1)),
    ));
    for judgement in &mut attempt.result.judgements {
        let is_own_reading =
            |fact: &Fact| fact.step == judgement.step && judgement.shown.iter().any(|it| it.path == fact.claim);
        let backs = |fact: &&Fact| attempt.flow.backs(fact.step - 1, judgement.step - 1) && !is_own_reading(fact);
        judgement.facts = facts.iter().filter(backs).cloned().collect();
    }
}

/// The screen of `sound`, and the same with each fault that can be put into it.
async fn specimens(attempt: &FlowAttempt<'_>, sound: &Judgement, frame: &Frame) -> Result<Vec<Specimen>> {
    let mut specimens = vec![Specimen { plant: None, judgement: sound.clone() }];
    for plant in calibration::plants(sound, &attempt.session.page_texts().await?) {
        attempt.session.plant_fault(&plant).await?;
        let shot = attempt.session.screenshot(&attempt.context.secrets.redactor(), &pictures::steady()).await;
        attempt.session.lift_fault().await?;
        let mut judgement = sound.clone();
        identify(&mut judgement, pictures::keep_for_review(attempt, &cut_out(shot?.png, frame.part.as_deref())?)?);
        // A fault that changes no pixel is none.
        if judgement.pixels != sound.pixels {
            specimens.push(Specimen { plant: Some(plant), judgement });
        }
    }
    Ok(specimens)
}
