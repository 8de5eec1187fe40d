//! `judge`: one flow, driven once, to a verdict with its document.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use uiproof_core::event::Event;
use uiproof_core::finding::Finding;
use uiproof_core::flow::{Action, Flow};
use uiproof_core::input::Diagnostic;
use uiproof_core::judging::{Cost, Fact, Judgement, Verdict};
use uiproof_core::result::{Exit, FlowResult, Provenance, Status};
use uiproof_core::rule::Rule;
use uiproof_core::text::excerpt;
use uiproof_judge::ruling;

use super::packet::slug;
use super::subject::{Case, Subject, seed};
use super::{decide, document};
use crate::rig::{Rig, Setting};
use crate::site::Site;
use crate::{Engine, Error, Project, files, report, walk};

const VERSION: u32 = 1;
const RESULT_FILE: &str = "result.json";

/// How to judge a flow.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct JudgeOptions {
    /// Whether a flow with `side_effects` may run, and an adapter may seed an app that was running already.
    pub confirmed: bool,
    /// Where the document goes, relative to the project. By default it lies beside the evidence.
    pub out: Option<PathBuf>,
}

/// What `judge` would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JudgePlan {
    /// The flow's id.
    pub flow: String,
    /// What it is for.
    pub intent: String,
    /// The adapter's name.
    pub adapter: Option<String>,
    /// Where the app is, or how it is started.
    pub app: String,
    /// The adapter's command that fills the app's store.
    pub seed: Option<String>,
    /// Who answers. With nobody, the questions wait for `review`.
    pub judge: Option<String>,
    /// Whether it writes real data, and so must be confirmed.
    pub side_effects: bool,
    /// Its stages.
    pub stages: Vec<PlannedStage>,
}

/// A stage as it is written. A flow of plain steps has one for each question.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlannedStage {
    /// Its name.
    pub name: String,
    /// The number of its first step in the flow, from 1.
    pub first_step: usize,
    /// What each step does.
    pub steps: Vec<String>,
    /// What a judge must see. Code alone decides a stage without any.
    pub rubric: Vec<String>,
    /// What a judge must read off the screen.
    pub read: Vec<String>,
    /// Whether a read-back corroborates it.
    pub has_read_back: bool,
}

/// The verdict on one stage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StageVerdict {
    /// Its name.
    pub name: String,
    /// The verdict. A stage that was not reached is escalated.
    pub verdict: Verdict,
    /// Why, in one line.
    pub reason: String,
    /// What a person is asked, if it is escalated.
    pub question: Option<String>,
    /// The screen that the verdict cites, by its absolute path.
    pub screenshot: Option<PathBuf>,
    /// What the judge saw.
    pub saw: Option<String>,
    /// The data that the verdict cites.
    pub read_back: Vec<Fact>,
}

/// The outcome of `judge`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JudgeResult {
    /// The version of this format.
    pub version: u32,
    /// The verdict.
    pub verdict: Verdict,
    /// The verdict's document, by its absolute path.
    pub document: PathBuf,
    /// Each stage's verdict.
    pub stages: Vec<StageVerdict>,
    /// The one question that an escalation puts to a person.
    pub question: Option<String>,
    /// What asking the judge has cost.
    pub cost: Cost,
    /// When it started, in UTC.
    pub timestamp: String,
    /// What was to be done.
    pub plan: JudgePlan,
    /// What is known of the code behind the server.
    pub provenance: Provenance,
    /// The folder that the paths in `flow` are relative to.
    pub dir: PathBuf,
    /// The flow's steps, finding and questions in full.
    pub flow: FlowResult,
}

impl JudgeResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        self.flow.exit().max(if self.verdict == Verdict::Pass { Exit::Proven } else { Exit::Undecided })
    }

    /// Derives all else from `flow`.
    pub(super) fn conclude(&mut self) {
        let flow = &self.flow;
        self.verdict = ruling::verdict(flow);
        self.cost = flow.judgements.iter().map(|judgement| judgement.cost).sum();
        self.stages = self.plan.stages.iter().map(|stage| stage_verdict(stage, flow, &self.dir)).collect();
        let of_stages = || self.stages.iter().find_map(|stage| stage.question.clone());
        let of_flow = || Some(question_of(flow.finding.as_ref()?));
        self.question = of_stages().or_else(of_flow).filter(|_| self.verdict == Verdict::Escalate);
    }

    pub(super) fn save(&self) -> Result<(), Error> {
        let stored = files::write(&self.dir.join(RESULT_FILE), report::json(self));
        stored.and(files::write(&self.document, document::markdown(self))).map_err(Error::infrastructure)?;
        let _lock = files::lock(&self.dir).map_err(Error::infrastructure)?;
        report::Report::of_judgement(self).publish(&self.dir)
    }

    /// The latest result of `flow`, if `judge` has had it.
    pub(super) fn stored(project: &Project, flow: &str) -> Option<Self> {
        let dir = folder(project, flow);
        let mut result = files::read_stored::<Self>(&dir.join(RESULT_FILE)).ok().filter(|it| it.version == VERSION)?;
        // The results may have come from another machine, and a path in them is no licence to write there.
        if result.dir != dir || result.document.extension().is_none_or(|suffix| suffix != "md") {
            (result.document, result.dir) = (dir.join("verdict.md"), dir);
        }
        Some(result)
    }
}

fn folder(project: &Project, flow: &str) -> PathBuf {
    project.results_dir().join("judge").join(slug(flow))
}

fn question_of(finding: &Finding) -> String {
    match finding.rule {
        Rule::Unconfirmed => "This writes real data. May it run?".to_owned(),
        rule => format!("Can you {}, and judge again?", rule.advice()),
    }
}

fn stage_verdict(stage: &PlannedStage, flow: &FlowResult, dir: &Path) -> StageVerdict {
    let steps = stage.first_step..stage.first_step + stage.steps.len();
    let judgements = || flow.judgements.iter().filter(|judgement| steps.contains(&judgement.step));
    let weakest = judgements().rev().max_by_key(|judgement| judgement.ruling.verdict);
    let mut read_back: Vec<_> = flow.facts().filter(|fact| steps.contains(&fact.step)).collect();
    for judgement in judgements() {
        let shown = judgement.shown.iter().map(|it| Fact {
            step: judgement.step,
            claim: format!("{}, for the judge to read", it.path),
            seen: match judgement.answer() {
                Some(_) => format!("it is {}", it.value),
                None => "withheld until someone has read it off the screen".to_owned(),
            },
        });
        let more: Vec<_> = judgement.facts.iter().cloned().chain(shown).filter(|it| !read_back.contains(it)).collect();
        read_back.extend(more);
    }
    let of_code = flow.finding.as_ref().filter(|finding| !finding.rule.is_of_judge());
    // What is found at the end of a flow, and names no step, belongs to the last stage that ran.
    let blamed =
        of_code.filter(|finding| steps.contains(&finding.step.unwrap_or(flow.steps.len()).min(flow.steps.len())));
    let has_held = flow.steps.get(steps.end - 2).is_some_and(|last| last.held);
    let (verdict, reason, question) = match (blamed, weakest) {
        (Some(finding), _) if matches!(flow.status, Status::Fail | Status::Stale) => {
            let claim = finding.expected.clone().filter(|_| finding.rule == Rule::DataMismatch);
            read_back.extend(claim.zip(finding.actual.clone()).map(|(claim, seen)| Fact {
                step: flow.steps.len(),
                claim,
                seen,
            }));
            (Verdict::Fail, finding.reason(), None)
        }
        (Some(finding), _) => (Verdict::Escalate, finding.reason(), Some(question_of(finding))),
        (None, Some(judgement)) if of_code.is_some() && judgement.hearing.is_none() => {
            (Verdict::Escalate, "the judge was not invoked, since the flow did not get through".to_owned(), None)
        }
        (None, Some(judgement)) => {
            let reason = judgement.objection().map_or("the judge and the data agree".to_owned(), |it| it.reason());
            (judgement.ruling.verdict, reason, judgement.ruling.ask.clone())
        }
        (None, None) if has_held => (Verdict::Pass, "it has no rubric, and its steps hold".to_owned(), None),
        (None, None) => (Verdict::Escalate, "not reached: the flow stopped".to_owned(), None),
    };
    let of_steps =
        || flow.steps.iter().take(steps.end - 1).skip(steps.start - 1).rev().find_map(|it| it.screenshot.as_ref());
    let picture = blamed.and(flow.screenshot.as_ref()).or(weakest.map(|it| &it.screenshot)).or_else(of_steps);
    StageVerdict {
        name: stage.name.clone(),
        screenshot: picture.map(|path| files::tidy(&dir.join(path))),
        saw: weakest.and_then(Judgement::answer).map(|answer| answer.saw.clone()),
        verdict,
        reason,
        question,
        read_back,
    }
}

fn planned_stages(flow: &Flow, shown: impl Fn(&str) -> String) -> Vec<PlannedStage> {
    let (mut stages, mut is_closed) = (Vec::<PlannedStage>::new(), true);
    for (at, step) in flow.steps.iter().enumerate() {
        let is_another = at > 0 && flow.steps[at - 1].stage != step.stage;
        // A read-back right after a question is about the same screen.
        if stages.is_empty() || is_another || is_closed && step.stage.is_none() && !flow.backs(at, at - 1) {
            let name = step.stage.map_or_else(|| format!("stage {}", stages.len() + 1), |at| shown(&flow.stages[at]));
            stages.push(PlannedStage { name, first_step: at + 1, ..PlannedStage::default() });
            is_closed = false;
        }
        let Some(stage) = stages.last_mut() else { continue };
        stage.steps.push(shown(&step.action.title()));
        match &step.action {
            Action::ReadBack(read_back) => {
                stage.read.extend(read_back.shown.iter().map(|value| shown(&value.what)));
                stage.has_read_back = true;
            }
            Action::LlmCheck(question) | Action::LlmWait(question) => {
                stage.rubric.extend(question.criteria.iter().map(|criterion| shown(&criterion.unbound())));
                if let Some(name) = question.description.as_ref().filter(|_| step.stage.is_none() && !is_closed) {
                    stage.name = shown(&name.unbound());
                }
                is_closed = true;
            }
            _ => {}
        }
    }
    stages
}

/// Takes in the case's secrets and login, and plans it. Gives the problems that only a real run has, too.
fn prepare<'a>(
    engine: &'a Engine,
    case: &'a Case,
    subject: &Subject,
) -> Result<(Setting<'a>, Site, JudgePlan, Vec<Diagnostic>), Error> {
    let (project, flow, mut setting) = (&case.project, &case.flow, Setting::new(engine, &case.project));
    setting.needs_read_backs = true;
    let mut problems = case.warnings.clone();
    problems.extend(setting.secrets.learn_config(&project.config, &mut setting.bindings));
    problems.extend(setting.secrets.learn_flow(flow, &mut setting.bindings));
    if flow.requires_auth {
        problems.extend(setting.load_login());
    }
    let site = project.site(None, &setting.bindings)?;
    let shown = |text: &str| excerpt(&setting.secrets.redact(text), 400);
    let app = match &site {
        Site::Web(plan) => {
            let start = plan.start.as_ref().map(|start| format!("started with `{}` if it is down", start.command));
            plan.base_url.iter().cloned().chain(start).collect::<Vec<_>>().join(", ")
        }
        Site::Electron(_) => "the project's Electron app".to_owned(),
    };
    let plan = JudgePlan {
        flow: flow.id.clone(),
        intent: shown(if flow.description.is_empty() { &flow.name } else { &flow.description }),
        adapter: subject.adapter.clone(),
        app: shown(&app),
        seed: case.seed.as_deref().map(shown),
        judge: setting.judge_name(),
        side_effects: flow.side_effects,
        stages: planned_stages(flow, shown),
    };
    let problems = problems.into_iter().map(|problem| setting.secrets.publish(problem)).collect();
    Ok((setting, site, plan, problems))
}

impl Engine {
    /// What [`Engine::judge`] would do. It starts nothing, and needs no key.
    pub fn plan_judgement(&self, project: &Project, subject: &Subject) -> Result<JudgePlan, Error> {
        prepare(self, &Case::of(project, subject)?, subject).map(|(_, _, plan, _)| plan)
    }

    /// Drives a flow, has its screens judged, and writes the verdict's document.
    ///
    /// Only bad input and a disk that cannot be written are errors. An app that does not start, a judge that is down
    /// and an interrupt are each an ESCALATE with its document.
    pub async fn judge(
        &self,
        project: &Project,
        subject: &Subject,
        options: &JudgeOptions,
    ) -> Result<JudgeResult, Error> {
        let (started, case) = (Instant::now(), Case::of(project, subject)?);
        let (mut setting, site, plan, mut problems) = prepare(self, &case, subject)?;
        problems.extend(setting.bench().err());
        if options.out.as_ref().is_some_and(|out| out.extension().is_none_or(|suffix| suffix != "md")) {
            return Err(Diagnostic::error("the verdict's document is Markdown, so its name must end in .md").into());
        }
        let refusal = problems.iter().find(|problem| problem.is_error()).map(|problem| problem.message.as_str());
        let unfinished = Finding::new(Rule::NotRun, refusal.unwrap_or("the judgement did not finish"));
        let dir = folder(project, &case.flow.id);
        setting.evidence.prepare().map_err(Error::infrastructure)?;
        setting.evidence.move_to(&dir);
        let mut result = JudgeResult {
            version: VERSION,
            verdict: Verdict::Escalate,
            document: options.out.as_ref().map_or(dir.join("verdict.md"), |out| files::tidy(&project.root.join(out))),
            stages: Vec::new(),
            question: None,
            cost: Cost::default(),
            timestamp: crate::clock::now(),
            provenance: Provenance::default(),
            flow: walk::not_started(&setting, &case.flow, unfinished),
            plan,
            dir,
        };
        // Written first too, so that neither bad input nor a kill leaves an earlier PASS to be taken for this run's.
        result.conclude();
        result.save()?;
        if refusal.is_some() {
            return Err(Error::Input(problems));
        }
        problems.iter().for_each(|problem| self.emit(Event::ProblemFound(problem)));
        let driven = match case.flow.side_effects && !options.confirmed {
            true => Err(Finding::new(Rule::Unconfirmed, "the flow writes real data, and that is not confirmed")),
            false => {
                Box::pin(drive(&mut setting, &site, &case, options.confirmed, &mut result)).await.map_err(|error| {
                    match error {
                        Error::Interrupted => walk::interrupted(),
                        error => {
                            Finding::new(Rule::AppUnreachable, "the flow could not be driven").actual(error.to_string())
                        }
                    }
                })
            }
        };
        let flow = driven.unwrap_or_else(|finding| walk::not_started(&setting, &case.flow, finding));
        if flow.hangs_on_judge() && result.plan.judge.is_some() {
            self.emit(Event::Preparing("asking the judge"));
        }
        result.flow = decide(&setting, vec![flow]).await.remove(0);
        result.flow.duration_ms = started.elapsed().as_millis() as u64;
        result.conclude();
        result.save()?;
        // Whoever asked may be the one to review it, and could echo what they were told.
        for unread in result.flow.judgements.iter_mut().filter(|judgement| judgement.answer().is_none()) {
            unread.shown.iter_mut().for_each(|it| (it.value, it.local_time) = Default::default());
        }
        Ok(result)
    }
}

async fn drive(
    setting: &mut Setting<'_>,
    site: &Site,
    case: &Case,
    confirmed: bool,
    result: &mut JudgeResult,
) -> Result<FlowResult, Error> {
    let running = setting.start_at(site).await?;
    let (engine, project, base_url) = (setting.engine, setting.project, &running.app.base_url);
    result.plan.app = setting.secrets.redact(base_url);
    let rig = Rig { setting, app: &running.app };
    let flow = async {
        result.provenance = engine.unless_cancelled(running.provenance(project)).await?;
        Ok(match seed(rig, case.seed.as_deref(), confirmed).await {
            Ok(()) => walk::drive(rig, &case.flow).await,
            Err(finding) => walk::not_started(&rig, &case.flow, *finding),
        })
    };
    let flow = flow.await;
    running.stop(engine).await.and(flow)
}
