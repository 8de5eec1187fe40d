//! `judge`: one flow, driven once, to a verdict with its document.

use uiproof_core::judging::stage::{PlannedStage, StageVerdict, planned_stages, question_of, stage_verdict};
use uiproof_core::result::Provenance;
use uiproof_judge::vision::ruling;

use super::document;
use super::subject::{Case, Subject, seed};
use crate::commands::prelude::*;
use crate::store::review_queue::slug;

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
        self.stages = self
            .plan
            .stages
            .iter()
            .map(|stage| stage_verdict(stage, flow, |path| files::tidy(&self.dir.join(path))))
            .collect();
        let of_stages = || self.stages.iter().find_map(|stage| stage.question.clone());
        let of_flow = || Some(question_of(flow.finding.as_ref()?));
        self.question = of_stages().or_else(of_flow).filter(|_| self.verdict == Verdict::Escalate);
    }

    pub(super) fn save(&self) -> Result {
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

impl Project {
    /// Removes the questions and the verdicts of flows that have no file, unless they are `in_use`.
    pub(crate) fn remove_gone_judgements(&self, in_use: &HashSet<&str>) {
        let queue = ReviewQueue::of(self);
        for packet in queue.packets().into_iter().flatten() {
            if !in_use.contains(packet.flow.as_str()) && !self.has_flow(&packet.flow, packet.locations()) {
                queue.clear(&packet.flow);
            }
        }
        queue.sweep();
        for dir in fs::read_dir(self.results_dir().join("judge")).into_iter().flatten().flatten().map(|it| it.path()) {
            let Ok(JudgeResult { flow, .. }) = files::read_stored(&dir.join(RESULT_FILE)) else { continue };
            let of_questions = flow.judgements.iter().filter_map(|it| it.location.as_ref());
            let cited = of_questions.chain(flow.finding.iter().filter_map(|it| it.location.as_ref()));
            // A judgement that is under way cites no line yet.
            let is_finished = !flow.steps.is_empty();
            if is_finished && !in_use.contains(flow.id.as_str()) && !self.has_flow(&flow.id, cited) {
                fs::remove_dir_all(dir).ok();
            }
        }
    }
}

fn folder(project: &Project, flow: &str) -> PathBuf {
    project.results_dir().join("judge").join(slug(flow))
}

/// Takes in the case's secrets and login, and plans it. Gives the problems that only a real run has, too.
fn prepare<'a>(
    engine: &'a Engine,
    case: &'a Case,
    subject: &Subject,
) -> Result<(CommandContext<'a>, Site, JudgePlan, Vec<Diagnostic>)> {
    let (project, flow, mut command) = (&case.project, &case.flow, CommandContext::new(engine, &case.project));
    command.needs_read_backs = true;
    let mut problems = case.warnings.clone();
    problems.extend(command.secrets.learn_config(&project.config, &mut command.bindings));
    problems.extend(command.secrets.learn_flow(flow, &mut command.bindings));
    if flow.requires_auth {
        problems.extend(command.load_login());
    }
    let site = project.site(None, &command.bindings)?;
    let shown = |text: &str| excerpt(&command.secrets.redact(text), 400);
    let app = match &site {
        Site::Web(plan) => {
            let start = plan.start.as_ref().map(|start| format!("started with `{}` if it is down", start.command));
            plan.base_url.iter().cloned().chain(start).join(", ")
        }
        Site::Electron(_) => "the project's Electron app".to_owned(),
    };
    let plan = JudgePlan {
        flow: flow.id.clone(),
        intent: shown(if flow.description.is_empty() { &flow.name } else { &flow.description }),
        adapter: subject.adapter.clone(),
        app: shown(&app),
        seed: case.seed.as_deref().map(shown),
        judge: command.judge_name(),
        side_effects: flow.side_effects,
        stages: planned_stages(flow, shown),
    };
    let problems = problems.into_iter().map(|problem| command.secrets.publish(problem)).collect();
    Ok((command, site, plan, problems))
}

impl Engine {
    /// What [`Engine::judge`] would do. It starts nothing, and needs no key.
    pub fn plan_judgement(&self, project: &Project, subject: &Subject) -> Result<JudgePlan> {
        prepare(self, &Case::of(project, subject)?, subject).map(|(_, _, plan, _)| plan)
    }

    /// Drives a flow, has its screens judged, and writes the verdict's document.
    ///
    /// Only bad input and a disk that cannot be written are errors. An app that does not start, a judge that is down
    /// and an interrupt are each an ESCALATE with its document.
    pub async fn judge(&self, project: &Project, subject: &Subject, options: &JudgeOptions) -> Result<JudgeResult> {
        options.out.iter().chain([&project.root]).try_for_each(|path| files::require_unicode(path))?;
        let (started, case) = (Instant::now(), Case::of(project, subject)?);
        let (mut command, site, plan, mut problems) = prepare(self, &case, subject)?;
        problems.extend(command.judge_service().err());
        if options.out.as_ref().is_some_and(|out| out.extension().is_none_or(|suffix| suffix != "md")) {
            return Err(Diagnostic::error("the verdict's document is Markdown, so its name must end in .md").into());
        }
        let refusal = problems.iter().find(|problem| problem.is_error()).map(|problem| problem.message.as_str());
        let unfinished = Finding::new(Rule::NotRun, refusal.unwrap_or("the judgement did not finish"));
        let dir = folder(project, &case.flow.id);
        command.evidence.prepare().map_err(Error::infrastructure)?;
        command.evidence.move_to(&dir);
        let mut result = JudgeResult {
            version: VERSION,
            verdict: Verdict::Escalate,
            document: options.out.as_ref().map_or(dir.join("verdict.md"), |out| files::tidy(&project.root.join(out))),
            stages: Vec::new(),
            question: None,
            cost: Cost::default(),
            timestamp: crate::store::clock::now(),
            provenance: Provenance::default(),
            flow: runner::not_started(&command, &case.flow, unfinished),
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
                Box::pin(drive(&mut command, &site, &case, options.confirmed, &mut result)).await.map_err(|error| {
                    match error {
                        Error::Interrupted => runner::interrupted(),
                        error => {
                            Finding::new(Rule::AppUnreachable, "the flow could not be driven").actual(error.to_string())
                        }
                    }
                })
            }
        };
        let flow = driven.unwrap_or_else(|finding| runner::not_started(&command, &case.flow, finding));
        if flow.hangs_on_judge() && result.plan.judge.is_some() {
            self.emit(Event::Preparing("asking the judge"));
        }
        result.flow = runner::decide(&command, vec![flow]).await.remove(0);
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
    command: &mut CommandContext<'_>,
    site: &Site,
    case: &Case,
    confirmed: bool,
    result: &mut JudgeResult,
) -> Result<FlowResult> {
    let running = command.start_at(site).await?;
    let (engine, project, base_url) = (command.engine, command.project, &running.app.base_url);
    result.plan.app = command.secrets.redact(base_url);
    let context = RunContext { command, app: &running.app };
    let flow = async {
        result.provenance = engine.unless_cancelled(running.provenance(project)).await?;
        Ok(match seed(context, case.seed.as_deref(), confirmed).await {
            Ok(()) => runner::drive(context, &case.flow).await,
            Err(finding) => runner::not_started(&context, &case.flow, *finding),
        })
    };
    let flow = flow.await;
    running.stop(engine).await.and(flow)
}
