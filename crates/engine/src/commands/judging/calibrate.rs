//! `calibrate`: the project's own passing screens, sound and with known faults, put to its judge.

use futures_util::future::join_all;
use uiproof_core::judging::{Answers, Standard};
use uiproof_judge::vision::calibration::{grade, measure, spread};
use uiproof_strategy::select::scope::{self, Scope};

use super::{Calibration, Grade, Trial, subject};
use crate::commands::prelude::*;
use crate::project::entries;
use crate::store::review_queue::slug;
use crate::vision::specimens::{Specimen, Specimens};

const VERSION: u32 = 1;

/// How to calibrate a judge.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CalibrateOptions {
    /// Words that select flows as in `run`. With none, every flow that has a question is used.
    pub filter: Vec<String>,
    /// An adapter, whose judge and library take the place of the project's judge and suite.
    pub adapter: Option<String>,
    /// The most faults for one screen. By default it gets each of the four that fits it.
    pub faults: Option<usize>,
    /// Whether flows with `side_effects` may run, and an adapter may seed an app that was running already.
    pub confirmed: bool,
}

impl Engine {
    /// Measures the judge on the project's own screens, and records whether its PASS is to be trusted.
    ///
    /// No stored answer is used, since the model behind a name may have changed.
    pub async fn calibrate(&self, project: &Project, options: &CalibrateOptions) -> Result<Calibration> {
        let (project, adapter) = &project.through(options.adapter.as_deref())?;
        let of_library = |(name, adapter)| project.library_flows(name, adapter);
        let manifests =
            options.adapter.as_deref().zip(adapter.as_ref()).map_or_else(|| project.manifests(), of_library);
        let (mut command, mut result) = (CommandContext::new(self, project), Calibration::default());
        command.secrets.learn_config(&project.config, &mut command.bindings);
        project.answers()?;
        let judge_service = command.open_judge_service(Answers::default())?;
        let no_judge = || Diagnostic::error("there is no judge to calibrate").help("add `judge` to _config.yaml");
        (result.version, result.judge) = (VERSION, command.judge_name().ok_or_else(no_judge)?);
        let flows = usable_flows(&mut command, &manifests, options, &mut result.left_out)?;

        let dir = project.results_dir().join("calibration");
        command.evidence.prepare().map_err(Error::infrastructure)?;
        std::fs::remove_dir_all(&dir).ok();
        command.evidence.move_to(&dir);
        result.dir = project.name_of(&dir);
        let seed = adapter.as_ref().and_then(|adapter| adapter.seed.as_deref());
        let mut specimens = Box::pin(gather(&mut command, &flows, seed, options, &mut result.left_out)).await?;

        let (total, done) = (specimens.len(), Mutex::new(0));
        self.emit(Event::Preparing(&format!("asking the judge about {}", counted(total, "screen"))));
        let hearings = specimens.iter_mut().map(async |(flow, specimen)| {
            // The reading is what is measured here, whether or not a flow has a read-back.
            specimen.judgement.standard = Standard::Critical;
            judge_service.hear(flow, &mut specimen.judgement, &command.secrets).await;
            let mut done = locked(&done);
            *done += 1;
            if *done % 10 == 0 && *done < total {
                self.emit(Event::Preparing(&format!("{done} of {total} answered")));
            }
        });
        self.cancel.run_until_cancelled(join_all(hearings)).await.ok_or(Error::Interrupted)?;

        for (flow, Specimen { plant, judgement }) in &specimens {
            let fault = plant.as_ref().map(|plant| plant.fault);
            let label = fault.map_or("sound".to_owned(), |fault| fault.to_string());
            let screenshot = format!("{}-{}-{label}.png", slug(flow), judgement.step);
            std::fs::read(ReviewQueue::of(project).picture(&judgement.pixels))
                .map_err(Error::infrastructure)
                .and_then(|png| files::write(&dir.join(&screenshot), png).map_err(Error::infrastructure))?;
            let failure = judgement.hearing.as_ref().and_then(|hearing| hearing.failure.as_ref());
            result.left_out.extend(failure.map(|why| format!("{screenshot} has no answer: {}", excerpt(why, 200))));
            let mut trial = Trial::default();
            (trial.fault, trial.is_blind) = (fault, plant.as_ref().is_some_and(|plant| plant.is_blind));
            (trial.answer, trial.verdict) = (judgement.answer().cloned(), judgement.ruling.verdict);
            (trial.flow, trial.stage) = (flow.clone(), judgement.question.stage.clone());
            (trial.doubt, trial.screenshot) = (judgement.ruling.doubt, screenshot);
            result.trials.push(trial);
        }
        result.cost = specimens.iter().map(|(_, specimen)| specimen.judgement.cost).sum();
        ((result.alone, result.behind_uiproof), (result.grade, result.reason)) =
            (measure(&result.trials), grade(&result.trials));
        files::write(&dir.join("calibration.json"), report::json(&result)).map_err(Error::infrastructure)?;
        if result.grade != Grade::Undecided {
            let because = format!("{}: {}", jiff::Timestamp::now().strftime("%Y-%m-%d"), result.reason);
            let is_advisory = result.grade == Grade::Advisory;
            project.change_answers(|answers| answers.set_standing(&result.judge, is_advisory, because))?;
        }
        Ok(result)
    }
}

fn usable_flows<'m>(
    command: &mut CommandContext<'_>,
    manifests: &'m [Manifest],
    options: &CalibrateOptions,
    left_out: &mut Vec<String>,
) -> Result<Vec<&'m Flow>> {
    let suite = entries(manifests);
    let scope = if options.filter.is_empty() { Scope::All } else { Scope::Filter(options.filter.clone()) };
    let selected = scope::select(&suite, &scope, &[]);
    if let Some(word) = selected.unmatched.first() {
        return Err(Diagnostic::error(format!("no flow matches `{word}`")).into());
    }
    let (mut flows, mut problems) = (Vec::new(), Vec::new());
    for Manifest { parsed, .. } in selected.order.iter().map(|at| &manifests[*at]) {
        problems.extend(parsed.problems.iter().cloned());
        match parsed.value.as_ref().filter(|flow| flow.asks_judge() && !flow.deprecated) {
            Some(flow) if flow.side_effects && !options.confirmed => {
                left_out.push(format!("{} writes real data, and that is not confirmed", flow.id));
            }
            flow => flows.extend(flow),
        }
    }
    problems.extend(flows.iter().flat_map(|flow| command.secrets.learn_flow(flow, &mut command.bindings)));
    if flows.iter().any(|flow| flow.requires_auth) {
        problems.extend(command.load_login());
    }
    if flows.is_empty() {
        let help = "write a stage with a `rubric`, or an `llm-check`; add --yes for flows with side effects";
        problems.push(Diagnostic::error("no flow with a question for a judge can be run").help(help));
    }
    let errors = problems.into_iter().filter(Diagnostic::is_error).map(|problem| command.secrets.publish(problem));
    Some(errors.collect::<Vec<_>>()).filter(|errors| !errors.is_empty()).map_or(Ok(flows), |it| Err(Error::Input(it)))
}

/// Runs the flows, and gives the screens of those in which code finds nothing wrong.
async fn gather(
    command: &mut CommandContext<'_>,
    flows: &[&Flow],
    seed: Option<&str>,
    options: &CalibrateOptions,
    left_out: &mut Vec<String>,
) -> Result<Vec<(String, Specimen)>> {
    let (engine, site) = (command.engine, command.project.site(None, &command.bindings)?);
    command.specimens = Some(Specimens::default());
    let running = command.start_at(&site).await?;
    let context = RunContext { command, app: &running.app };
    let results = async {
        subject::seed(context, seed, options.confirmed).await.map_err(|finding| match finding.rule {
            Rule::Interrupted => Error::Interrupted,
            Rule::Unconfirmed => Diagnostic::error(&finding.message).help(finding.rule.advice()).into(),
            _ => Error::Infrastructure(context.secrets.redact(&finding.reason())),
        })?;
        Ok(context.in_turns(flows, None, |at| runner::drive(context, flows[at])).await)
    };
    let results: Result<_> = results.await;
    let results = running.stop(engine).await.and(results)?;
    if engine.cancel.is_cancelled() {
        return Err(Error::Interrupted);
    }
    let mut all = command.specimens.take().map(|it| std::mem::take(&mut *locked(&it.0))).unwrap_or_default();
    let (mut sound, mut broken) = (Vec::new(), Vec::new());
    for result in results {
        if !result.hangs_on_judge() {
            left_out.push(format!("{} does not pass: {}", result.id, result.failure_reason.unwrap_or_default()));
            continue;
        }
        for (flow, mut screens) in all.extract_if(.., |(flow, _)| *flow == result.id) {
            if let [only] = &screens[..] {
                let stage = &only.judgement.question.stage;
                left_out.push(format!("{flow}, {stage}: no text on the screen is named by the rubric or by `shown`"));
            } else {
                broken.push(screens.split_off(1));
                sound.extend(screens.pop().map(|screen| (flow, screen)));
            }
        }
    }
    let kind = |specimen: &Specimen| specimen.plant.as_ref().map(|plant| plant.fault);
    spread(&mut broken, options.faults.unwrap_or(usize::MAX), |it| kind(it).unwrap_or(super::Fault::Hide));
    let with_faults = |((flow, sound), broken): ((String, Specimen), Vec<Specimen>)| {
        [sound].into_iter().chain(broken).map(move |specimen| (flow.clone(), specimen))
    };
    Ok(sound.into_iter().zip(broken).flat_map(with_faults).collect())
}
