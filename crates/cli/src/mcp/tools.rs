//! The tools. Each is its arguments, whose doc comments are what the agent reads.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;
use uiproof::agent::{has_other_worktrees, project_dir, unset_variables};
use uiproof::gate::{Changes, VerifyOptions};
use uiproof::judging::{Decision, JudgeOptions, Subject, Verdict};
use uiproof::session::{ActOptions, LiveSession, SaveOptions};
use uiproof::{
    CaptureOptions, CaptureTarget, Diagnostic, Engine, Error, Exit, LookAt, LookOptions, ProbeOptions, Project,
    RunOptions, Selection, Viewport, report,
};

use super::answer::Answer;
use crate::commands::probe::Level;

pub const TOOLS: &[Entry] = &[
    entry::<Look>("look"),
    entry::<Act>("act"),
    entry::<SaveFlow>("save_flow"),
    entry::<Plan>("plan"),
    entry::<Verify>("verify"),
    entry::<Probe>("probe"),
    entry::<Run>("run"),
    entry::<Capture>("capture"),
    entry::<Judge>("judge"),
    entry::<Review>("review"),
];

/// What a tool works with.
pub struct Call {
    pub engine: Engine,
    pub dir: PathBuf,
    pub session: Arc<Mutex<LiveSession>>,
}

impl Call {
    /// Read anew for each call, since the agent edits the project between them.
    fn project(&self, base_url: Option<&str>) -> Result<Project, Error> {
        crate::open(&self.dir, base_url)
    }
}

type Work = Pin<Box<dyn Future<Output = Result<Answer, Error>> + Send>>;

pub struct Entry {
    pub name: &'static str,
    pub describe: fn(&'static str) -> rmcp::model::Tool,
    pub call: fn(&'static str, Call, JsonObject) -> Work,
}

trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    /// Whether it starts nothing and writes nothing.
    const IS_READ_ONLY: bool = false;

    fn call(self, call: Call) -> impl Future<Output = Result<Answer, Error>> + Send;
}

const fn entry<T: Tool>(name: &'static str) -> Entry {
    Entry { name, describe: describe::<T>, call: start::<T> }
}

/// The schema of `T` in the plain subset that every client and model API takes.
fn schema<T: JsonSchema + 'static>() -> JsonObject {
    let mut schema = JsonObject::clone(&schema_for_type::<T>());
    schema.retain(|key, _| key != "title" && key != "$schema");
    let properties = schema.get_mut("properties").and_then(Json::as_object_mut).into_iter().flatten();
    for property in properties.filter_map(|(_, property)| property.as_object_mut()) {
        property.retain(|key, _| key != "format" && key != "default");
        // An optional argument is left out, and has no need to be null.
        if let Some(kind) = property.get("type").and_then(|kinds| kinds.get(0)).cloned() {
            property.insert("type".to_owned(), kind);
        }
        if let Some(choices) = property.get_mut("enum").and_then(Json::as_array_mut) {
            choices.retain(|choice| !choice.is_null());
        }
    }
    schema
}

fn describe<T: Tool>(name: &'static str) -> rmcp::model::Tool {
    let mut input = schema::<T>();
    let description = input.remove("description").and_then(|text| text.as_str().map(str::to_owned));
    if let Some(properties) = input.get_mut("properties").and_then(Json::as_object_mut) {
        let about = "The folder that you work in. Give it in a git worktree, since this server stays where it began.";
        properties.insert("dir".to_owned(), json!({"description": about, "type": "string"}));
    }
    rmcp::model::Tool::new(name, description.unwrap_or_default(), input)
        .with_annotations(ToolAnnotations::new().read_only(T::IS_READ_ONLY))
}

fn start<T: Tool>(name: &'static str, mut call: Call, mut arguments: JsonObject) -> Work {
    Box::pin(async move {
        let refuse = |error| Diagnostic::error(format!("the arguments of `{name}` are wrong: {error}"));
        let place: Option<PathBuf> =
            serde_json::from_value(arguments.remove("dir").unwrap_or_default()).map_err(refuse)?;
        let tool: T = serde_json::from_value(Json::Object(arguments)).map_err(refuse)?;
        let may_be_elsewhere = place.is_none() && has_other_worktrees(&call.dir).await;
        if let Some(place) = place {
            call.dir = project_dir(&call.dir, &place).await;
        }
        let dir = dunce::canonicalize(&call.dir).unwrap_or_else(|_| call.dir.clone());
        let mut answer = tool.call(call).await.unwrap_or_else(Answer::from);
        if may_be_elsewhere {
            answer.note(&format!("this is about {}; if you work in another worktree, give it as `dir`", dir.display()));
        }
        let unset = if answer.is_error() { unset_variables(&dir) } else { Vec::new() };
        if !unset.is_empty() {
            answer.note(&format!(
                "the MCP client has not passed {} to this server, and an `export` in a shell does not reach it. In \
                 Codex, add `env_vars = {}` to [mcp_servers.uiproof] in config.toml; in Gemini CLI, name them under \
                 the server's `env`. Then restart",
                unset.join(", "),
                json!(unset)
            ));
        }
        Ok(answer)
    })
}

fn changes(changed: Vec<String>, diff: Option<String>) -> Result<Changes, Diagnostic> {
    match (changed.is_empty(), diff) {
        (true, None) => Ok(Changes::WorkingTree),
        (true, Some(reference)) => Ok(Changes::Since(reference)),
        (false, None) => Ok(Changes::Files(changed)),
        (false, Some(_)) => Err(Diagnostic::error("give `changed` or `diff`, not both")),
    }
}

fn viewport(size: Option<String>) -> Result<Option<Viewport>, Diagnostic> {
    let refused = || Diagnostic::error(format!("`viewport` must be {}", Viewport::WANTED));
    size.map(|size| Viewport::parse(&size).ok_or_else(refused)).transpose()
}

/// See a live page's text, and each of its controls as a step to paste into a flow. Also names layout faults.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Look {
    /// An address, or a path in the project's app. By default the front page.
    page: Option<String>,
    /// In place of `page`: a flow's id or path. Its steps are run first, to reach a dialog or a later state.
    after: Option<PathBuf>,
    /// Sign in first, even if the page does not ask for it.
    signed_in: bool,
    /// The window's size, such as 390x844.
    viewport: Option<String>,
    /// Also show the screen.
    screenshot: bool,
}

impl Tool for Look {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let mut options = LookOptions::new(match (self.page, self.after) {
            (page, None) => LookAt::Page(page.unwrap_or_else(|| "/".to_owned())),
            (None, Some(flow)) => LookAt::After(flow),
            _ => return Err(Diagnostic::error("give `page` or `after`, not both").into()),
        });
        (options.signed_in, options.viewport) = (self.signed_in, viewport(self.viewport)?);
        let project = call.project(None)?.with_session_app();
        let result = call.engine.look(&project, &options).await?;
        let (exit, text) = (result.exit(), result.to_string());
        let answer =
            if result.obstacle.is_some() { Answer::of_exit(exit, text) } else { Answer::new("seen", exit, text) };
        let picture = result.screenshot.iter().filter(|_| self.screenshot);
        Ok(picture.fold(answer, |answer, path| answer.picture(path, project.root().join(path))))
    }
}

/// Take steps in a page that stays open between calls. Answers with what changed, a step for each new control, and the
/// checks that would pin the outcome. A step that fails is left out, and the session goes on. `save_flow` ends it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Act {
    /// Steps of a flow; a session's first is `open`. With none, the whole page is described.
    #[schemars(schema_with = "steps_schema")]
    steps: Json,
    /// Forget the steps so far and restart the app, as after an edit that it does not load by itself.
    restart: bool,
    /// Begin a new session with these keys of a flow, as YAML: `mocks: [{url: /api/orders, status: 503}]`.
    keys: Option<String>,
    /// Also show the screen.
    screenshot: bool,
    /// Begin with the app that runs at this address.
    base_url: Option<String>,
}

fn steps_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let text = |about: &str| json!({"type": "string", "description": about});
    schemars::json_schema!({"type": "array", "items": {
        "type": "object",
        "properties": {
            "action": text("open, click, fill, select, check, press, hover, reload, assert_text, assert, assert_url, assert_request, or another of `uiproof schema flow`."),
            "url": text("For open: a path."),
            "target": text("What a person would call the control."),
            "near": text("A text of the row that the target is in."),
            "within": text("A selector of the part that the target is in."),
            "value": text("For fill."),
            "option": text("For select."),
            "key": text("For press."),
            "expected": text("For assert_text and assert_url."),
            "selector": text("For assert."),
            "expect": {
                "description": "For assert: visible, absent, checked, disabled, count:N, value:TEXT. For read_back: claims.",
                "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}],
            },
            "request": text("For assert_request, as in POST /api/orders."),
        },
        "required": ["action"],
        "additionalProperties": true,
    }})
}

impl Tool for Act {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let mut options = ActOptions::new(match self.steps {
            Json::Null => Vec::new(),
            Json::Array(steps) => steps,
            one => vec![one],
        });
        (options.restart, options.keys, options.screenshot) = (self.restart, self.keys, self.screenshot);
        let project = call.project(self.base_url.as_deref())?;
        let result = call.session.lock().await.act(&call.engine, &project, &options).await?;
        let (exit, text) = (result.exit(), result.to_string());
        let answer = if exit == Exit::Proven { Answer::new("done", exit, text) } else { Answer::of_exit(exit, text) };
        Ok(result.screenshot.iter().fold(answer, |answer, path| answer.picture(path, project.root().join(path))))
    }
}

/// Write the steps of `act` as visual-tests/NAME.yaml, and end the session. They are run in a fresh context first.
/// The flow is written only if it passes, and has a check that fails without its last input.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SaveFlow {
    /// Such as `orders/cancel`.
    name: String,
    /// The numbers of steps to leave out.
    #[serde(default)]
    #[schemars(schema_with = "numbers_schema")]
    drop: Vec<usize>,
    /// More keys for the flow, as YAML: `description: …`.
    keys: Option<String>,
    /// The flow writes real data, such as a payment or a mail.
    #[serde(default)]
    side_effects: bool,
    /// Let such a flow run once more. Only if the user has said so.
    #[serde(default)]
    confirmed: bool,
    /// Replace a flow of that name.
    #[serde(default)]
    overwrite: bool,
}

fn numbers_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "array", "items": {"type": "integer"}})
}

impl Tool for SaveFlow {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let (project, mut options) = (call.project(None)?, SaveOptions::new(self.name));
        (options.drop, options.keys, options.overwrite) = (self.drop, self.keys, self.overwrite);
        (options.side_effects, options.confirmed) = (self.side_effects, self.confirmed);
        let result = call.session.lock().await.save(&call.engine, &project, &options).await?;
        let (exit, text) = (result.exit(), result.to_string());
        let answer = if result.file.is_some() { Answer::new("saved", exit, text) } else { Answer::of_exit(exit, text) };
        Ok(answer.screens(std::iter::once(&result.run), &project.results_dir(), false))
    }
}

/// Say how the current change would be verified, and why. Starts nothing.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plan {
    /// The changed files. By default git says which.
    changed: Vec<String>,
    /// Compare with the merge base of this git reference.
    diff: Option<String>,
}

impl Tool for Plan {
    const IS_READ_ONLY: bool = true;

    async fn call(self, call: Call) -> Result<Answer, Error> {
        let plan = call.engine.plan(&call.project(None)?, &changes(self.changed, self.diff)?).await?;
        let names: Vec<_> = plan.strategies.iter().map(|choice| choice.strategy.name()).collect();
        Ok(Answer::new(names.join(", "), plan.exit(), plan.to_string()))
    }
}

/// Prove a change: its code ran, nothing else differs from the base, and no flow or layout broke.
/// Call it before you say that a UI change is done. `unverified` gives each finding with its line and what to do.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Verify {
    /// The changed files. By default git says which.
    changed: Vec<String>,
    /// Compare with the merge base of this git reference.
    diff: Option<String>,
    /// Test the app that runs at this address.
    base_url: Option<String>,
    /// Compare with the base that runs at this address.
    compare_url: Option<String>,
    /// Record the verdict in this chunk.json.
    chunk: Option<PathBuf>,
    /// Also show the last screen of flows that pass.
    screenshots: bool,
}

impl Tool for Verify {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let (project, mut options) = (call.project(self.base_url.as_deref())?, VerifyOptions::default());
        (options.changes, options.chunk) = (changes(self.changed, self.diff)?, self.chunk);
        options.compare_url = self.compare_url;
        let result = call.engine.verify(&project, &options).await?;
        let flows = result.details.flows.iter();
        let runs = flows.filter_map(|flow| flow.runs.iter().find(|run| run.finding.is_some()).or(flow.runs.last()));
        let results = project.root().join(&result.details.results_dir);
        Ok(Answer::new(result.status, result.exit(), result.to_string()).screens(runs, &results, self.screenshots))
    }
}

/// Check claims about live pages once, before you build on them. Quick, and needs no file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Probe {
    /// YAML, such as `assertions: [{page: /cart, checks: [{selector: "#pay", expect: enabled}]}]`, with `baseUrl` if
    /// the project names no app. Expectations: visible, hidden, exists, absent, enabled, disabled,
    /// `text-contains:TEXT`, `text-equals:TEXT`, `count:N`.
    spec: String,
    /// How sure you were before the probe.
    confidence: Option<Level>,
    /// Leave out the pages behind a login. Only if the user has said so.
    #[serde(default)]
    skip_auth: bool,
}

impl Tool for Probe {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let (spec, warnings) = Project::read_probe_spec("spec", Ok(self.spec.as_bytes()))?;
        let (project, mut options) = (call.project(None)?.with_session_app(), ProbeOptions::default());
        (options.confidence, options.skip_auth) = (self.confidence.unwrap_or(Level::High).into(), self.skip_auth);
        let result = call.engine.probe(&project, &spec, &options).await?;
        let text = warnings.iter().map(|warning| format!("{warning}\n")).chain([report::probe(&result)]).collect();
        let show = |answer: Answer, path: &String| answer.picture(path, project.root().join(path));
        Ok(result.screenshots_captured.iter().fold(Answer::new(result.status, result.exit(), text), show))
    }
}

/// Run the flows in visual-tests/. A flow is a YAML file such as
/// `steps: [{action: open, url: /address}, {action: fill, target: Street, value: 1 Kettle Lane},
/// {action: click, target: Save}, {action: assert_text, expected: Saved}]`; `uiproof schema flow` prints every action.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Run {
    /// Ids, folders or tags of flows, or words of their names. By default all flows run.
    filter: Vec<String>,
    /// Run the flows that cover what changed since this git reference.
    diff: Option<String>,
    /// Run the flows that failed lately.
    regressions: bool,
    /// Test the app that runs at this address.
    base_url: Option<String>,
    /// Run in this Electron app of project.json.
    app: Option<String>,
    /// Also show the last screen of flows that pass.
    screenshots: bool,
}

impl Tool for Run {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let project = call.project(self.base_url.as_deref())?;
        let mut options = RunOptions::of(match self.diff {
            Some(reference) => Selection::Diff(reference),
            None if !self.filter.is_empty() => Selection::Filter(self.filter),
            None if self.regressions => Selection::Regressions,
            None => Selection::All,
        });
        options.app = self.app;
        let (result, results) = (call.engine.run(&project, &options).await?, project.results_dir());
        let shown = results.strip_prefix(project.root()).unwrap_or(&results).display().to_string();
        let answer = Answer::of_exit(result.exit(), report::summary(&result, &shown));
        Ok(answer.screens(result.tests.iter(), &results, self.screenshots))
    }
}

/// Keep screenshots, DOM and console from before and after a behaviour, on a local page or in an Electron app.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Capture {
    /// The path of a flow: its actions are the behaviour, its checks the expectation.
    steps: PathBuf,
    /// A page on this machine.
    url: Option<String>,
    /// The command that starts the app if it is down. `{port}` in it and in `url` becomes a free port.
    app: Option<String>,
    /// An Electron app's main script, folder or program, in place of `url`.
    electron: Option<PathBuf>,
    /// The evidence folder, inside the project.
    out: Option<PathBuf>,
    /// The window's size, such as 390x844.
    viewport: Option<String>,
    /// Start signed in, from this Playwright storage-state file.
    storage_state: Option<PathBuf>,
}

impl Tool for Capture {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let target = match (self.electron, self.app, self.url) {
            (Some(entry), None, None) => CaptureTarget::Electron(entry),
            (None, Some(command), url) => CaptureTarget::App { command, url },
            (None, None, Some(url)) => CaptureTarget::Url(url),
            _ => return Err(Diagnostic::error("give `url`, `app` or both, or else `electron`").into()),
        };
        let (project, mut options) = (call.project(None)?, CaptureOptions::new(target, self.steps));
        options.viewport = viewport(self.viewport)?;
        (options.out, options.storage_state) = (self.out, self.storage_state);
        let result = call.engine.capture(&project, &options).await?;
        let dir = project.root().join(&result.dir);
        let answer = Answer::new(result.classification, result.exit(), report::capture(&result));
        Ok(answer.picture("before", dir.join("before.png")).picture("after", dir.join("after.png")))
    }
}

/// Drive a flow whose stages have a `rubric`, have its screens judged, and check the verdict against the data.
/// Gives PASS, FAIL or ESCALATE. With no judge configured it escalates, and `review` takes the answers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Judge {
    /// A flow's id or path, or its name in the adapter.
    flow: String,
    /// Use the config visual-tests/_adapters/NAME.yaml.
    adapter: Option<String>,
    /// Give the plan and the stages, and drive nothing.
    #[serde(default)]
    dry_run: bool,
    /// Let a flow that writes real data run. Only if the user has said so.
    #[serde(default)]
    confirmed: bool,
    /// Test the app that runs at this address.
    base_url: Option<String>,
}

impl Tool for Judge {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let (project, mut subject) = (call.project(self.base_url.as_deref())?, Subject::flow(self.flow));
        subject.adapter = self.adapter;
        if self.dry_run {
            let plan = call.engine.plan_judgement(&project, &subject)?;
            return Ok(Answer::new("planned", Exit::Proven, plan.to_string()));
        }
        let mut options = JudgeOptions::default();
        options.confirmed = self.confirmed;
        let result = call.engine.judge(&project, &subject, &options).await?;
        let mut open = project.review(&[]).map(|review| review.questions).unwrap_or_default();
        open.retain(|question| question.flow == result.flow.id);
        if result.verdict == Verdict::Escalate && !open.is_empty() {
            // Whoever answers must read the values off the screen, so the data stays out of this text.
            let text = format!("ESCALATE {}: its screens wait for an answer\n", result.flow.id);
            return Ok(Answer::new(result.verdict, result.exit(), text).questions(&open));
        }
        let answer = Answer::new(result.verdict, result.exit(), result.to_string());
        let failed = result.stages.iter().filter(|stage| stage.verdict != Verdict::Pass);
        let screens = failed.filter_map(|stage| Some((&stage.name, stage.screenshot.clone()?)));
        Ok(screens.fold(answer, |answer, (stage, path)| answer.picture(stage, path)))
    }
}

/// See the open questions about screens, from `judge` and from `llm-check` steps, and answer them.
/// Say only what the image shows. An agent that did not write the change makes the better reviewer.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Review {
    /// Leave this out to get the questions first.
    #[schemars(schema_with = "answers_schema")]
    answers: Vec<Json>,
}

fn answers_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "array", "items": {
        "type": "object",
        "properties": {
            "id": {"type": "string", "description": "The question's."},
            "saw": {"type": "string", "description": "What the screen shows."},
            "readings": {
                "type": "object",
                "additionalProperties": {"type": "string"},
                "description": "Each value to `read`, by its id, exactly as it is displayed.",
            },
            "verdict": {"type": "string", "enum": ["PASS", "FAIL", "UNCERTAIN"]},
            "confidence": {"type": "string", "enum": ["high", "medium", "low"]},
        },
        "required": ["id", "saw", "verdict", "confidence"],
    }})
}

impl Tool for Review {
    async fn call(self, call: Call) -> Result<Answer, Error> {
        let decisions = match self.answers.is_empty() {
            true => Vec::new(),
            false => Decision::read_answers("answers", Ok(uiproof_core::text::json(&self.answers).as_bytes()))?,
        };
        let review = call.project(None)?.review(&decisions)?;
        let mut text: String =
            review.finished.iter().map(|it| format!("{} {}: {}\n", it.verdict, it.flow, it.reason)).collect();
        text.extend(review.baselines.iter().map(|it| {
            format!("{}: a screenshot waits for the user, who decides with `uiproof review --serve`\n", it.flow)
        }));
        if review.questions.is_empty() {
            text += "No question is open.\n";
        }
        Ok(Answer::of_exit(review.exit(), text).questions(&review.questions))
    }
}
