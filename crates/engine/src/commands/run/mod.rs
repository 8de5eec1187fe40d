//! `run`: a suite of flows, in parallel isolated sessions after one login.

mod progress;
mod selection;

use uiproof_core::redact::trace::TraceMode;
use uiproof_core::result::shard::Shard;
use uiproof_core::result::{RESULTS_VERSION, Summary};
use uiproof_probe::AppPlan;

use self::progress::RunProgress;
pub use self::selection::Selection;
pub(super) use self::selection::select;
use self::selection::{keep_covering, keep_share, start_order};
use crate::commands::notify::notices::Notices;
use crate::commands::prelude::*;
use crate::report::run_files::{Saved, save};

/// How to run a suite.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Which flows.
    pub selection: Selection,
    /// How many flows run at once. By default the config's `workers`, or one for each core, from 2 to 6.
    pub workers: Option<usize>,
    /// The Electron app of `project.json` to run them in. A project with no web app needs no name here.
    pub app: Option<String>,
    /// Whether a screenshot that differs from its baseline, or has none, becomes the baseline.
    pub update_baselines: bool,
    /// Which flows keep a Playwright trace.
    pub trace: TraceMode,
    /// Run only this share of the selection, and leave the regressions and the mail to [`Engine::merge`].
    pub shard: Option<Shard>,
    /// While watching: the files that have been saved since the last run, if there was one.
    pub(super) saved: Option<Vec<String>>,
}

impl RunOptions {
    /// The default options for `selection`.
    pub fn of(selection: Selection) -> Self {
        Self { selection, ..Self::default() }
    }
}

/// A selected flow: one to run, or one whose result is known without a browser.
enum Planned<'a> {
    Run(&'a Flow),
    Settled(Box<FlowResult>),
}

impl Engine {
    /// Runs flows of `project`, and writes their results, the report and the regressions.
    ///
    /// An app or a browser that does not start, and a broken manifest, are told in the result.
    pub async fn run(&self, project: &Project, options: &RunOptions) -> Result<RunResult> {
        let (started, now) = (Instant::now(), jiff::Timestamp::now());
        let mut command = CommandContext::new(self, project);
        command.updates_baselines = options.update_baselines;
        command.traces = options.trace;
        let mut result = RunResult::default();
        result.schema_version = RESULTS_VERSION.to_owned();
        result.run_id =
            format!("visual-{}-{}", now.strftime("%Y%m%d-%H%M%S"), &command.bindings.run["session_id"][..4]);
        result.timestamp = crate::store::clock::stamp(now);
        result.problems =
            [project.problems.clone(), command.secrets.learn_config(&project.config, &mut command.bindings)].concat();

        let manifests = project.manifests();
        let regressions = project.regressions().map(|regressions| regressions.ids());
        let record = if options.app.is_none() { project.coverage_record().await } else { None };
        command.coverage.clone_from(&record);
        let mut selection = select(project, &manifests, &options.selection, &regressions, record.as_deref()).await?;
        if let Some(saved) = options.saved.as_ref().filter(|saved| !saved.is_empty()) {
            keep_covering(
                &mut selection,
                &manifests,
                saved,
                regressions.as_deref().unwrap_or_default(),
                record.as_deref(),
            )?;
        }
        // Shards must agree on the durations. To any other run they only suggest an order.
        let durations =
            project.durations().or_else(|problem| options.shard.map_or(Ok(Default::default()), |_| Err(problem)))?;
        if let Some(shard) = options.shard {
            keep_share(&mut selection, &manifests, shard, &durations);
            command.keep_evidence_together();
        }
        if !matches!(options.selection, Selection::FromAudit) && selection.order.len() > 1 {
            command.durations =
                start_order(project, &durations, &manifests, regressions.as_deref().unwrap_or_default()).await;
        }
        let site = project.site(options.app.as_deref(), &command.bindings)?;
        result.problems.extend(regressions.err());
        command.evidence.plan_names(manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref()));
        let plan = plan(&mut command, selection.order.iter().map(|at| &manifests[*at]).collect(), &mut result.problems);
        result.problems = result.problems.drain(..).map(|problem| command.secrets.publish(problem)).collect();
        result.problems.iter().for_each(|problem| self.emit(Event::ProblemFound(problem)));
        if plan.iter().any(|planned| matches!(planned, Planned::Run(flow) if flow.asks_judge())) {
            command.judge_service().map_err(|problem| command.secrets.publish(problem))?;
        }
        result.scope = selection.report;
        command.evidence.prepare().map_err(Error::infrastructure)?;
        command.evidence.retire_results();
        self.emit(Event::run_planned(&result.scope, &project.name_of(&command.evidence.results)));

        let is_news = options.shard.is_none() && options.saved.is_none();
        let notices =
            if is_news { Notices::open(self, project, &result.run_id) } else { Notices::muted(self, project) };
        notices.run_planned(&command.secrets, &result, selection.order.iter().map(|at| manifests[*at].id.as_str()));

        let run_progress = RunProgress::new(self, &plan);
        let outcome = execute(&mut command, &site, &plan, &run_progress, options, &mut result).await;
        Box::pin(run_progress.judge(&command)).await;
        if let Some(record) = record {
            record.save(project).await;
        }
        result.interrupted = self.cancel.is_cancelled();
        result.blocked = outcome
            .err()
            .filter(|error| error.exit() != Exit::Interrupted)
            .map(|error| command.secrets.redact(&error.to_string()));
        result.tests = run_progress.finish(&command, &plan, result.interrupted);
        result.summary = Summary::of(&result.tests, started.elapsed().as_millis() as u64);
        save(project, &command.evidence, &mut result, Saved::Latest, &|_| options.shard.is_none());
        project.remove_leftovers_of_run(&result);
        self.emit(Event::RunFinished(&result));
        notices.run_finished(&command.secrets, &result).await;
        Ok(result)
    }
}

/// Binds the variables of the selected flows and of the login. A flow that cannot run gets its result here.
fn plan<'a>(
    command: &mut CommandContext<'_>,
    selected: Vec<&'a Manifest>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Planned<'a>> {
    let needs_login = selected
        .iter()
        .filter_map(|manifest| manifest.parsed.value.as_ref())
        .any(|flow| flow.requires_auth && !flow.deprecated);
    let login_problems = if needs_login { command.load_login() } else { Vec::new() };
    problems.extend(login_problems.iter().cloned());
    let mut plan = Vec::new();
    for Manifest { id, parsed } in selected {
        let mut own = parsed.problems.clone();
        if let Some(flow) = &parsed.value {
            if flow.deprecated {
                plan.push(Planned::Settled(Box::new(FlowResult::deprecated(id, &command.secrets.redact(&flow.name)))));
                continue;
            }
            own.extend(command.secrets.learn_flow(flow, &mut command.bindings));
        }
        let of_login = login_problems.iter().filter(|_| parsed.value.as_ref().is_some_and(|flow| flow.requires_auth));
        plan.push(match (&parsed.value, own.iter().chain(of_login).find(|problem| problem.is_error())) {
            (Some(flow), None) => Planned::Run(flow),
            (flow, error) => {
                let mut finding =
                    Finding::new(Rule::InvalidFlow, error.map_or("the flow cannot be read", |error| &error.message));
                finding.location = error.and_then(|error| error.location.clone());
                let name = command.secrets.redact(flow.as_ref().map_or(id, |flow| &flow.name));
                Planned::Settled(Box::new(
                    FlowResult::deprecated(id, &name).conclude(Some(finding.published(&command.secrets.redactor()))),
                ))
            }
        });
        // A fault in a file that many flows include is told once.
        own.retain(|problem| !problems.contains(problem));
        problems.append(&mut own);
    }
    plan
}

/// Starts what is needed, runs the flows, and stops it again.
async fn execute(
    command: &mut CommandContext<'_>,
    site: &Site,
    plan: &[Planned<'_>],
    run_progress: &RunProgress<'_>,
    options: &RunOptions,
    result: &mut RunResult,
) -> Result {
    let runnable = plan
        .iter()
        .enumerate()
        .filter_map(|(at, planned)| if let Planned::Run(flow) = planned { Some((at, *flow)) } else { None });
    let (places, flows): (Vec<_>, Vec<_>) = runnable.unzip();
    if let Site::Web(AppPlan { base_url: Some(url), .. }) = site {
        result.base_url = command.secrets.redact(url);
    }
    if flows.is_empty() {
        return Ok(());
    }
    let running = command.start_at(site).await?;
    result.base_url = command.secrets.redact(&running.app.base_url);
    let (engine, project) = (command.engine, command.project);
    let context = RunContext { command, app: &running.app };
    let outcome = async {
        result.provenance = engine.unless_cancelled(running.provenance(project)).await?;
        context.in_turns(&flows, options.workers, |turn| run_progress.run(context, places[turn], flows[turn])).await;
        run_progress.abort_reason().map_or(Ok(()), |reason| Err(Error::Infrastructure(reason)))
    };
    let outcome = outcome.await;
    running.stop(engine).await.and(outcome)
}
