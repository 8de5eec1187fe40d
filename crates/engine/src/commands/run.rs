//! `run`: a suite of flows, in parallel isolated sessions after one login.

use std::sync::Mutex;
use std::time::Instant;

use uiproof_core::audit;
use uiproof_core::event::Event;
use uiproof_core::finding::Finding;
use uiproof_core::flow::Flow;
use uiproof_core::input::Diagnostic;
use uiproof_core::lock::locked;
use uiproof_core::result::{Exit, FlowResult, RESULTS_VERSION, RunResult, Summary};
use uiproof_core::rule::Rule;
use uiproof_core::shard::{Durations, Shard, ShardReport};
use uiproof_core::trace::TraceMode;
use uiproof_probe::{AppPlan, Git};
use uiproof_strategy::scope::{self, Entry, Scope};

use crate::evidence::Evidence;
use crate::notices::Notices;
use crate::project::Manifest;
use crate::rig::{Rig, Setting};
use crate::site::Site;
use crate::{Engine, Error, Project, files, judging, report, walk};

const ERRORS_TO_ABORT: usize = 3;
pub(crate) const RESULTS_FILE: &str = "visual-results.json";
const AUDIT_FILE: &str = "audit-results.json";

/// Which flows to run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Every flow: regressions first, then by priority.
    #[default]
    All,
    /// The flows that any of these select: an id, a folder, a tag, or words of a name.
    Filter(Vec<String>),
    /// The flows that cover what has changed since this git reference, and the regressions.
    Diff(String),
    /// The flows that have failed lately, the latest first.
    Regressions,
    /// The flows that start on a route of `audit-results.json`.
    FromAudit,
}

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
    pub async fn run(&self, project: &Project, options: &RunOptions) -> Result<RunResult, Error> {
        let (started, now) = (Instant::now(), jiff::Timestamp::now());
        let mut setting = Setting::new(self, project);
        setting.updates_baselines = options.update_baselines;
        setting.traces = options.trace;
        let mut result = RunResult::default();
        result.schema_version = RESULTS_VERSION.to_owned();
        result.run_id =
            format!("visual-{}-{}", now.strftime("%Y%m%d-%H%M%S"), &setting.bindings.run["session_id"][..4]);
        result.timestamp = crate::clock::stamp(now);
        result.problems =
            [project.problems.clone(), setting.secrets.learn_config(&project.config, &mut setting.bindings)].concat();

        let manifests = project.manifests();
        let regressions = project.regressions().map(|regressions| regressions.ids());
        let mut selection = select(project, &manifests, &options.selection, &regressions).await?;
        if let Some(saved) = options.saved.as_ref().filter(|saved| !saved.is_empty()) {
            keep_covering(&mut selection, &manifests, saved, regressions.as_deref().unwrap_or_default())?;
        }
        if let Some(shard) = options.shard {
            keep_share(&mut selection, &manifests, shard, &project.durations()?);
            setting.keep_evidence_together();
        }
        if !matches!(options.selection, Selection::FromAudit) {
            setting.durations = start_order(project, &manifests, regressions.as_deref().unwrap_or_default());
        }
        let site = project.site(options.app.as_deref(), &setting.bindings)?;
        result.problems.extend(regressions.err());
        setting.evidence.plan_names(manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref()));
        let plan = plan(&mut setting, selection.order.iter().map(|at| &manifests[*at]).collect(), &mut result.problems);
        result.problems = result.problems.drain(..).map(|problem| setting.secrets.publish(problem)).collect();
        result.problems.iter().for_each(|problem| self.emit(Event::ProblemFound(problem)));
        if plan.iter().any(|planned| matches!(planned, Planned::Run(flow) if flow.asks_judge())) {
            setting.bench().map_err(|problem| setting.secrets.publish(problem))?;
        }
        result.scope = selection.report;
        setting.evidence.prepare().map_err(Error::infrastructure)?;
        setting.evidence.retire_results();
        self.emit(Event::RunPlanned { scope: &result.scope, results_dir: &project.name_of(&setting.evidence.results) });

        let is_news = options.shard.is_none() && options.saved.is_none();
        let notices =
            if is_news { Notices::open(self, project, &result.run_id) } else { Notices::muted(self, project) };
        notices.run_planned(&setting.secrets, &result, selection.order.iter().map(|at| manifests[*at].id.as_str()));

        let board = Board::new(self, &plan);
        let outcome = execute(&mut setting, &site, &plan, &board, options, &mut result).await;
        Box::pin(board.judge(&setting)).await;
        result.interrupted = self.cancel.is_cancelled();
        result.blocked = outcome
            .err()
            .filter(|error| error.exit() != Exit::Interrupted)
            .map(|error| setting.secrets.redact(&error.to_string()));
        result.tests = board.finish(&setting, &plan, result.interrupted);
        result.summary = Summary::of(&result.tests, started.elapsed().as_millis() as u64);
        save(project, &setting.evidence, &mut result, &|_| options.shard.is_none());
        self.emit(Event::RunFinished(&result));
        notices.run_finished(&setting.secrets, &result).await;
        Ok(result)
    }
}

async fn select(
    project: &Project,
    manifests: &[Manifest],
    selection: &Selection,
    regressions: &Result<Vec<String>, Diagnostic>,
) -> Result<scope::Selection, Error> {
    let suite_dir = project.name_of(&project.suite_dir);
    if manifests.is_empty() {
        let help = format!("write one as {suite_dir}/home.yaml; `uiproof demo` leaves some to copy from");
        return Err(Diagnostic::error(format!("there are no flows in {}", project.suite_dir.display()))
            .help(help)
            .into());
    }
    let scope = match selection {
        Selection::All => Scope::All,
        Selection::Filter(words) => Scope::Filter(words.clone()),
        Selection::Regressions => regressions.clone().map(|_| Scope::Regressions)?,
        Selection::Diff(reference) => {
            let mut files = Git(&project.root)
                .changed_since(reference)
                .await
                .map_err(|error| Diagnostic::error(format!("--diff {reference}: {error}")))?;
            let is_ours = is_output(project);
            files.retain(|file| !is_ours(file));
            Scope::Changed(files)
        }
        Selection::FromAudit => {
            let places = [project.results_dir(), project.root.clone(), project.root.join(".code-audit-results")]
                .map(|dir| dir.join(AUDIT_FILE));
            let path = places.iter().find(|path| path.is_file()).ok_or_else(|| {
                Diagnostic::error(format!("there is no {AUDIT_FILE}")).help(format!(
                    "it is looked for in {suite_dir}/_results/, the project's root and .code-audit-results/"
                ))
            })?;
            Scope::Routes(audit::impacted_routes(&project.source(path)?)?)
        }
    };
    let suite = entries(manifests);
    let selected = scope::select(&suite, &scope, regressions.as_deref().unwrap_or_default());
    let some_ids =
        || format!("the suite has {}", suite.iter().take(12).map(|entry| entry.id).collect::<Vec<_>>().join(", "));
    let problem = match (selected.unmatched.first(), &scope) {
        (Some(word), _) => Diagnostic::error(format!("no flow matches `{word}`")).help(some_ids()),
        _ if !selected.order.is_empty() => return Ok(selected),
        (None, Scope::Routes(routes)) => {
            Diagnostic::error(format!("no flow starts on a route of the audit: {}", routes.join(", ")))
        }
        (None, _) => Diagnostic::error("no flow was selected: there are no regressions").help("run with --all"),
    };
    Err(problem.into())
}

pub(crate) fn entries(manifests: &[Manifest]) -> Vec<Entry<'_>> {
    manifests.iter().map(|manifest| Entry { id: &manifest.id, flow: manifest.parsed.value.as_ref() }).collect()
}

/// Tells what runs leave behind, which is no change to the app.
pub(super) fn is_output(project: &Project) -> impl Fn(&str) -> bool {
    let evidence = Evidence::of(project);
    let ours =
        [evidence.results, evidence.screenshots, evidence.report, project.regressions_path(), project.answers_path()];
    move |file| ours.iter().any(|own| project.root.join(file).starts_with(own))
}

/// Narrows `selection` to what a change of the `saved` files calls for.
fn keep_covering(
    selection: &mut scope::Selection,
    manifests: &[Manifest],
    saved: &[String],
    regressions: &[String],
) -> Result<(), Diagnostic> {
    let mut covering = scope::select(&entries(manifests), &Scope::Changed(saved.to_vec()), regressions);
    covering.order.sort_unstable();
    selection.order.retain(|at| covering.order.binary_search(at).is_ok());
    (selection.report.selected_total, selection.report.widened_because) =
        (selection.order.len(), covering.report.widened_because);
    if selection.order.is_empty() {
        return Err(Diagnostic::warning("none of the selected flows covers this change"));
    }
    Ok(())
}

fn keep_share(selection: &mut scope::Selection, manifests: &[Manifest], shard: Shard, durations: &Durations) {
    let ids: Vec<_> = selection.order.iter().map(|at| manifests[*at].id.as_str()).collect();
    let mut numbers = uiproof_strategy::shard::split(&ids, durations, shard.count()).into_iter();
    selection.order.retain(|_| numbers.next() == Some(shard.number()));
    selection.report.selected_total = selection.order.len();
    selection.report.shard = Some(ShardReport::new(shard, ids.into_iter().map(str::to_owned).collect()));
}

/// The durations to start flows by. Regressions count as the longest, so that they stay in front.
fn start_order(project: &Project, manifests: &[Manifest], regressions: &[String]) -> Durations {
    let recorded = project.durations().unwrap_or_default();
    let known = manifests.iter().filter_map(|manifest| Some((manifest.id.clone(), recorded.of(&manifest.id)?)));
    known.chain(regressions.iter().map(|id| (id.clone(), u64::MAX))).collect()
}

/// Binds the variables of the selected flows and of the login. A flow that cannot run gets its result here.
fn plan<'a>(
    setting: &mut Setting<'_>,
    selected: Vec<&'a Manifest>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Planned<'a>> {
    let needs_login = selected
        .iter()
        .filter_map(|manifest| manifest.parsed.value.as_ref())
        .any(|flow| flow.requires_auth && !flow.deprecated);
    let login_problems = if needs_login { setting.load_login() } else { Vec::new() };
    problems.extend(login_problems.iter().cloned());
    let mut plan = Vec::new();
    for Manifest { id, parsed } in selected {
        let mut own = parsed.problems.clone();
        if let Some(flow) = &parsed.value {
            if flow.deprecated {
                plan.push(Planned::Settled(Box::new(FlowResult::deprecated(id, &setting.secrets.redact(&flow.name)))));
                continue;
            }
            own.extend(setting.secrets.learn_flow(flow, &mut setting.bindings));
        }
        let of_login = login_problems.iter().filter(|_| parsed.value.as_ref().is_some_and(|flow| flow.requires_auth));
        plan.push(match (&parsed.value, own.iter().chain(of_login).find(|problem| problem.is_error())) {
            (Some(flow), None) => Planned::Run(flow),
            (flow, error) => {
                let mut finding =
                    Finding::new(Rule::InvalidFlow, error.map_or("the flow cannot be read", |error| &error.message));
                finding.location = error.and_then(|error| error.location.clone());
                let name = setting.secrets.redact(flow.as_ref().map_or(id, |flow| &flow.name));
                Planned::Settled(Box::new(
                    FlowResult::deprecated(id, &name).conclude(Some(finding.published(&setting.secrets.redactor()))),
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
    setting: &mut Setting<'_>,
    site: &Site,
    plan: &[Planned<'_>],
    board: &Board<'_>,
    options: &RunOptions,
    result: &mut RunResult,
) -> Result<(), Error> {
    let runnable = plan
        .iter()
        .enumerate()
        .filter_map(|(at, planned)| if let Planned::Run(flow) = planned { Some((at, *flow)) } else { None });
    let (places, flows): (Vec<_>, Vec<_>) = runnable.unzip();
    if let Site::Web(AppPlan { base_url: Some(url), .. }) = site {
        result.base_url = setting.secrets.redact(url);
    }
    if flows.is_empty() {
        return Ok(());
    }
    let running = setting.start_at(site).await?;
    result.base_url = setting.secrets.redact(&running.app.base_url);
    let (engine, project) = (setting.engine, setting.project);
    let rig = Rig { setting, app: &running.app };
    let outcome = async {
        result.provenance = engine.unless_cancelled(running.provenance(project)).await?;
        rig.in_turns(&flows, options.workers, |turn| board.run(rig, places[turn], flows[turn])).await;
        board.abort_reason().map_or(Ok(()), |reason| Err(Error::Infrastructure(reason)))
    };
    let outcome = outcome.await;
    running.stop(engine).await.and(outcome)
}

/// The results so far, by their place in the plan.
struct Board<'a> {
    engine: &'a Engine,
    state: Mutex<BoardState>,
}

struct BoardState {
    results: Vec<Option<FlowResult>>,
    errors_in_a_row: usize,
    abort_reason: Option<String>,
}

impl<'a> Board<'a> {
    fn new(engine: &'a Engine, plan: &[Planned<'_>]) -> Self {
        let settled = |planned: &Planned<'_>| {
            if let Planned::Settled(result) = planned { Some((**result).clone()) } else { None }
        };
        let results: Vec<_> = plan.iter().map(settled).collect();
        results.iter().flatten().for_each(|result| engine.emit(Event::FlowFinished(result)));
        Self { engine, state: Mutex::new(BoardState { results, errors_in_a_row: 0, abort_reason: None }) }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, BoardState> {
        locked(&self.state)
    }

    fn abort_reason(&self) -> Option<String> {
        self.state().abort_reason.clone()
    }

    async fn run(&self, rig: Rig<'_>, at: usize, flow: &Flow) {
        if self.engine.cancel.is_cancelled() || self.abort_reason().is_some() {
            return;
        }
        let result = walk::drive(rig, flow).await;
        if !result.hangs_on_judge() {
            self.engine.emit(Event::FlowFinished(&result));
        }
        let mut state = self.state();
        state.errors_in_a_row = if result.exit() == Exit::Infrastructure { state.errors_in_a_row + 1 } else { 0 };
        if let Some(last) = result.finding.as_ref().filter(|_| state.errors_in_a_row == ERRORS_TO_ABORT) {
            let cause = if last.rule == Rule::BrowserFailed { "Browser unstable" } else { &last.message };
            state.abort_reason = Some(format!(
                "the run was aborted after {ERRORS_TO_ABORT} ERRORs in a row. {cause}: {}",
                last.rule.advice()
            ));
        }
        state.results[at] = Some(result);
    }

    /// Puts all questions to the judge together. The browser has gone by now, so a local model has the machine.
    async fn judge(&self, setting: &Setting<'_>) {
        let take =
            |(at, result): (usize, &mut Option<FlowResult>)| Some((at, result.take_if(|it| it.hangs_on_judge())?));
        let (places, open): (Vec<_>, Vec<_>) = self.state().results.iter_mut().enumerate().filter_map(take).unzip();
        for (at, result) in places.into_iter().zip(judging::decide(setting, open).await) {
            self.engine.emit(Event::FlowFinished(&result));
            self.state().results[at] = Some(result);
        }
    }

    /// One result for each planned flow: those that did not get their turn say so.
    fn finish(self, setting: &Setting<'_>, plan: &[Planned<'_>], interrupted: bool) -> Vec<FlowResult> {
        let results = std::mem::take(&mut self.state().results);
        let rule = if interrupted { Rule::Interrupted } else { Rule::NotRun };
        let complete = |(result, planned): (Option<FlowResult>, &Planned<'_>)| match planned {
            Planned::Run(flow) => result.unwrap_or_else(|| {
                walk::not_started(setting, flow, Finding::new(rule, "the run ended before this flow began"))
            }),
            Planned::Settled(result) => (**result).clone(),
        };
        results.into_iter().zip(plan).map(complete).collect()
    }
}

/// Writes the regressions and the reports. One that fails does not cost the others, and blocks the run.
///
/// `is_news` tells the results that the regressions have not counted yet.
pub(crate) fn save(
    project: &Project,
    evidence: &Evidence,
    result: &mut RunResult,
    is_news: &dyn Fn(&FlowResult) -> bool,
) {
    let lock = files::lock(&evidence.results);
    // Read again under the lock, so that what another run has recorded meanwhile is kept.
    let mut regressions = project.regressions().ok();
    let mut failures = Vec::new();
    if result.tests.iter().any(is_news) {
        failures.extend(project.record_durations(&result.tests).err());
    }
    if let Some(regressions) = regressions.as_mut().filter(|_| result.tests.iter().any(is_news)) {
        let before = regressions.clone();
        result.tests.iter().filter(|test| is_news(test)).for_each(|test| regressions.record(test, &result.timestamp));
        if *regressions != before || !project.regressions_path().exists() {
            failures.extend(files::write_durably(&project.regressions_path(), regressions.to_yaml()).err());
        }
    }
    let report_dir = evidence.report.parent().unwrap_or(&evidence.results);
    let markdown = report::markdown(result, regressions.as_ref(), &files::relative(&evidence.results, report_dir));
    failures.extend(files::write(&evidence.report, markdown).err());
    failures.extend(files::write(&evidence.results.join("findings.json"), report::findings(result)).err());
    result.blocked = result.blocked.take().or_else(|| failures.first().map(ToString::to_string));
    if let Err(error) = report::Report::of_run(result).publish_news(&evidence.results, is_news) {
        result.blocked.get_or_insert(error.to_string());
    }
    let results_file = evidence.results.join(RESULTS_FILE);
    if let Err(error) = files::write(&results_file, report::json(result)) {
        // An earlier run's results must not be taken for this one's.
        std::fs::remove_file(&results_file).ok();
        result.blocked.get_or_insert(error.to_string());
    }
    if let Err(error) = lock {
        result.blocked.get_or_insert(error.to_string());
    }
}
