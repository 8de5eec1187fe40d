//! One run of a flow on the page: its filmstrip, its screens, its finding and the details of each step.

use askama::Template;
use uiproof_core::judging::Control;
use uiproof_core::result::detail::Outline;
use uiproof_core::result::{Proof, StepResult};

use super::assets::{Assets, Picture};
use super::{Tone, time};
use crate::prelude::*;
use crate::report::{Report, word};

/// Two pictures under a slider, with their difference.
#[derive(Template)]
#[template(path = "comparison.html")]
pub(super) struct Comparison {
    labels: [&'static str; 2],
    before: Picture,
    after: Picture,
    diff: Picture,
    /// Where they differ.
    regions: Vec<Outline>,
}

impl Comparison {
    pub fn of(labels: [&'static str; 2], [before, after, diff]: [&str; 3], assets: &Assets) -> Option<Self> {
        Some(Self {
            labels,
            before: assets.picture(before)?,
            after: assets.picture(after)?,
            diff: assets.picture(diff)?,
            regions: assets.pixels(diff).map(|marked| marked.marked_regions()).unwrap_or_default(),
        })
    }

    /// Where the slider starts, in percent: just left of the first change, so that its handle is beside it.
    fn split(&self) -> i64 {
        let beside = |first: &Outline| (i64::from(first.x) * 100 / i64::from(self.diff.width) - 4).clamp(3, 97);
        self.regions.first().map_or(50, beside)
    }

    /// The width of `picture` in percent. The difference is as large as the larger of the two.
    fn share(&self, picture: &Picture) -> f64 {
        f64::from(picture.width) * 100.0 / f64::from(self.diff.width)
    }
}

struct Screen<'a> {
    picture: Picture,
    caption: String,
    outlines: &'a [Outline],
    comparison: Option<Comparison>,
}

struct StepView<'a> {
    step: &'a StepResult,
    number: usize,
    action: &'a str,
    subject: &'a str,
    /// Whether the finding is about it.
    is_blamed: bool,
    tone: Tone,
    thumbnail: Option<Picture>,
    judgements: Vec<&'a Judgement>,
    /// Its own screen, or else the next that was kept.
    screen: Option<usize>,
}

impl StepView<'_> {
    fn errors(&self) -> usize {
        let detail = &self.step.detail;
        detail.requests.iter().filter(|line| line.failed).count()
            + detail.console.iter().filter(|line| line.level == "error").count()
    }
}

#[derive(Template)]
#[template(path = "run.html")]
pub(super) struct RunView<'a> {
    pub run: &'a FlowResult,
    /// Which run of its flow it is, from 1.
    pub number: usize,
    /// Makes its ids unique on the page.
    key: String,
    again: Option<String>,
    steps: Vec<StepView<'a>>,
    screens: Vec<Screen<'a>>,
    /// The step that shows first, from 1.
    selected: usize,
    /// Names with their addresses.
    files: Vec<(&'a str, String)>,
}

/// The line before the marked place, the place, and the rest.
fn split(location: &Location) -> [String; 3] {
    let mut chars = location.excerpt.chars();
    let before: String = chars.by_ref().take((location.column as usize).saturating_sub(1)).collect();
    [before.trim_start().to_owned(), chars.by_ref().take(location.width as usize).collect(), chars.collect()]
}

fn tone_of(verdict: &Verdict) -> Tone {
    Tone::of_exit(verdict.exit())
}

/// How a step that the finding is not about has ended. One that waits for a decision has not passed.
fn tone_of_step(step: &StepResult, judgements: &[&Judgement]) -> Tone {
    let of_questions = judgements.iter().filter(|it| it.binds()).map(|it| it.ruling.verdict).max();
    match of_questions {
        _ if !step.held => Tone::Fail,
        Some(verdict) => tone_of(&verdict),
        None if step.detail.lacks_baseline => Tone::Undecided,
        None => Tone::Pass,
    }
}

/// A judgement as labelled lines. The data that a reader must find on the screen shows only once it has been read.
fn hearing(judgement: &Judgement) -> Vec<(&'static str, String)> {
    let mut lines: Vec<_> = judgement.question.rubric.lines().map(|line| ("Rubric", line.to_owned())).collect();
    if let Some(hearing) = &judgement.hearing {
        lines.extend(hearing.failure.iter().map(|why| ("No answer", format!("{}: {why}", hearing.judge))));
        if let Some(answer) = &hearing.answer {
            let (verdict, confidence) = (word(answer.verdict), word(answer.confidence));
            lines.push(("Answer", format!("{verdict} with {confidence} confidence, by {}", judgement.answered_by())));
            lines.push(("Saw", answer.saw.clone()));
            lines.extend(judgement.shown.iter().map(|shown| {
                let read = answer.readings.get(&shown.id).map_or("nothing".to_owned(), |text| format!("\"{text}\""));
                ("Read", format!("{read}, where {} is {}", shown.path, shown.value))
            }));
        }
        if let Control::Answered(answer) = &hearing.control {
            lines.push(("Control", format!("{} on a blank frame", word(answer.verdict))));
        }
    }
    lines.extend(judgement.doubt().map(|doubt| ("Doubt", doubt)));
    lines
}

/// The slider for a screenshot that differs from its baseline.
fn baseline_comparison(run: &FlowResult, assets: &Assets) -> Option<Comparison> {
    let stem = run.evidence.iter().find_map(|file| file.strip_suffix(".baseline.png"))?;
    let paths = ["baseline.png", "png", "diff.png"].map(|suffix| format!("{stem}.{suffix}"));
    Comparison::of(["Baseline", "This run"], paths.each_ref().map(String::as_str), assets)
}

impl<'a> RunView<'a> {
    pub fn of(report: &Report<'_>, run: &'a FlowResult, (place, number): (usize, usize), assets: &Assets) -> Self {
        let (count, finding) = (run.steps.len(), run.finding.as_ref());
        let blamed = finding.and_then(|finding| finding.step).filter(|step| (1..=count).contains(step));
        let (mut screens, mut steps) = (Vec::new(), Vec::new());
        let is_failure = run.screenshot.as_ref().is_some_and(|path| path.ends_with("failure.png"));
        // The step after which the flow's own screenshot was taken.
        let taken_at = run.steps.iter().rposition(|step| step.screenshot == run.screenshot).map(|at| at + 1);
        let taken_at = taken_at.or(blamed.filter(|_| is_failure)).unwrap_or(count);
        if let Some(picture) = run.screenshot.as_ref().and_then(|path| assets.picture(path)) {
            let mut caption = match (is_failure, blamed) {
                (true, Some(step)) if step == taken_at => format!("The screen when step {step} failed"),
                (true, None) => "The screen when the flow failed".to_owned(),
                (_, Some(step)) if step < taken_at => format!("The last screen, after step {taken_at}"),
                _ => "The last screen".to_owned(),
            };
            if !run.outlines.is_empty() {
                caption += ", with the element in question outlined";
            }
            let comparison = baseline_comparison(run, assets);
            screens.push(Screen { picture, caption, outlines: &run.outlines, comparison });
        }
        let main = (!screens.is_empty()).then_some(0);
        let mut next = main.filter(|_| taken_at == count);
        for (at, step) in run.steps.iter().enumerate().rev() {
            let (number, thumbnail) = (at + 1, step.screenshot.as_ref().and_then(|path| assets.picture(path)));
            if step.screenshot.is_some() && step.screenshot == run.screenshot {
                next = main;
            } else if let Some(picture) = thumbnail.clone() {
                next = Some(screens.len());
                let caption = format!("The screen after step {number}");
                screens.push(Screen { picture, caption, outlines: &[], comparison: None });
            }
            let (action, subject) = step.title.split_once(' ').unwrap_or((&step.title, ""));
            let is_blamed = blamed == Some(number);
            let shows_failure = is_failure && number == blamed.unwrap_or(count);
            let screen = if shows_failure { main.or(next) } else { next.or(main) };
            let judgements: Vec<_> = run.judgements.iter().filter(|judgement| judgement.step == number).collect();
            let tone = if is_blamed { Tone::of_run(run) } else { tone_of_step(step, &judgements) };
            steps.push(StepView { step, number, action, subject, is_blamed, tone, thumbnail, judgements, screen });
        }
        steps.reverse();
        let judged = run.judgements.last().map(|last| last.step).filter(|step| finding.is_none() && *step <= count);
        let link = |path: &'a String| Some((path.rsplit('/').next()?, assets.file(path)?));
        Self {
            run,
            number,
            key: format!("r{place}-{number}"),
            again: report.again(run),
            steps,
            screens,
            selected: blamed.or(judged).unwrap_or(count),
            files: run.evidence.iter().filter_map(link).collect(),
        }
    }

    pub(super) fn tone(&self) -> Tone {
        Tone::of_run(self.run)
    }

    fn shows(&self, screen: &usize) -> bool {
        self.steps.get(self.selected.wrapping_sub(1)).map_or(Some(0), |step| step.screen) == Some(*screen)
    }

    fn unreached(&self) -> Option<String> {
        let count = self.run.planned_steps.saturating_sub(self.steps.len());
        (count > 0 && !self.steps.is_empty()).then(|| counted(count, "step"))
    }

    /// The word for how a PASS is proven, and what stands behind it.
    fn proof(&self) -> Option<(String, String)> {
        let proof = self.run.proof?;
        let checks = self.steps.iter().filter(|step| step.action.starts_with("assert")).count();
        let claims: usize = self.steps.iter().map(|step| step.step.detail.read_back.len()).sum();
        let held = [(checks, "check", "of the screen"), (claims, "claim", "about the data")];
        let held = held.iter().filter(|(count, ..)| *count > 0);
        let held: Vec<_> = held.map(|(count, noun, of)| format!("{} {of}", counted(*count, noun))).collect();
        let by_code = if held.is_empty() {
            "Every step ran, and no built-in rule was broken.".to_owned()
        } else {
            format!("{} held, and no built-in rule was broken.", held.join(" and "))
        };
        let passed = || self.run.judgements.iter().filter(|it| it.proof().is_some());
        let who = match (passed().any(Judgement::is_reviewed), passed().all(Judgement::is_reviewed)) {
            (true, true) => "A reviewer",
            (true, false) => "A judge and a reviewer",
            (false, _) => "A judge",
        };
        let how = match proof {
            Proof::Corroborated => format!("{who} passed the screen, and the data agrees."),
            Proof::Judged => format!("{who} passed the screen, with no data to hold it to."),
            _ => "Code alone decided.".to_owned(),
        };
        Some((word(proof), format!("{how} {by_code}")))
    }
}
