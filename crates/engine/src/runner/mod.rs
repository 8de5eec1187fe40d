//! The run loop of one flow: observe through `probe`, decide through `judge`, keep the evidence.

mod before_after;
mod checks;
pub(crate) mod context;
pub(crate) mod crawl;
mod effects;
mod ending;
mod failure_screen;
mod fields;
mod filmstrip;
mod inputs;
mod judging;
pub(crate) mod login;
mod look;
mod mail;
mod navigation;
mod page_driver;
mod pictures;
mod questions;
mod read_back;
mod recheck;
mod record;
mod trace;
mod waiting;
mod windows;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use uiproof_core::flow::template::{Bindings, Template};
use uiproof_core::flow::{Action, Flow, Step};
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{FlowResult, StepResult};
use uiproof_core::text::duration::display;
use uiproof_core::text::excerpt;
use uiproof_core::text::quoting::Dialect;
use uiproof_judge::rules::activity::{self, RuleContext};
use uiproof_probe::{BrowserError, Recording, Revision, SavedLogin, Session};

pub(crate) use before_after::{Captured, Snapshot, capture};
pub(crate) use checks::observe;
pub(crate) use judging::decide;
pub(crate) use look::{PageSurvey, look};
pub(crate) use page_driver::{ExplorerContext, LivePageDriver};
pub(crate) use waiting::{StepError, Wait};

use crate::runner::context::{Entry, RunContext};

/// How long a step may overrun the flow's limit before it is cut off. Its own message says more than a time-out.
const OVERRUN: Duration = Duration::from_secs(3);

type Result<T = (), E = StepError> = std::result::Result<T, E>;

/// One attempt at a flow, in a session of its own.
struct FlowAttempt<'a> {
    context: RunContext<'a>,
    flow: &'a Flow,
    session: Session,
    recording: Option<Recording>,
    login: Option<Arc<SavedLogin>>,
    deadline: Instant,
    rules: RuleContext,
    result: FlowResult,
    /// The index of the step in hand.
    index: usize,
    /// The activity's clock at the start of the latest action.
    action_clock: u64,
    /// Whether a step has begun that must not be repeated.
    may_have_written: bool,
    /// The command's secrets and the tokens that this flow was issued, once it has ended.
    with_tokens: Option<std::sync::Arc<uiproof_core::redact::Redactor>>,
    /// The first thing that keeps a flow from PASS without stopping it, such as a missing baseline.
    undecided: Option<Finding>,
    visit: navigation::Visit,
    typing: fields::Typing,
    effects: effects::EffectLog,
    dialogs: windows::Dialogs,
    data: questions::Data,
    inbox: mail::Inbox,
    provisional: Vec<recheck::Provisional>,
    /// The pictures stored so far.
    pictures: Vec<PathBuf>,
    /// The page as the latest picture shows it, if no action has come since.
    pictured: Option<Revision>,
    failure_screens: Vec<failure_screen::FailureScreen>,
    /// Whether a page is being opened that no step asks for. What it sets off belongs to step 0.
    is_before_steps: bool,
}

/// Runs `flow` to its verdict, with the judge's word on its questions.
pub(crate) fn run<'a>(context: RunContext<'a>, flow: &'a Flow) -> BoxFuture<'a, FlowResult> {
    Box::pin(async move { judging::decide(context.command, vec![drive(context, flow).await]).await.remove(0) })
}

/// Runs `flow` as far as code can decide it. After a crash or a lost session it starts over once,
/// unless it may have written.
///
/// Boxed, so that a flow that waits for its turn holds no memory, and no caller compiles the loop again.
pub(crate) fn drive<'a>(context: RunContext<'a>, flow: &'a Flow) -> BoxFuture<'a, FlowResult> {
    // A panic costs this flow alone. All that it shares with others outlives a poisoned lock.
    Box::pin(AssertUnwindSafe(run_attempts(context, flow)).catch_unwind().map(move |outcome| {
        outcome.unwrap_or_else(|panic| {
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let finding = Finding::new(Rule::InternalError, "uiproof failed while it ran this flow");
            not_started(&context, flow, finding.actual(said.unwrap_or_default()))
        })
    }))
}

async fn run_attempts(context: RunContext<'_>, flow: &Flow) -> FlowResult {
    context.engine.emit(Event::flow_started(&flow.id));
    context.evidence.clear(&flow.id);
    // A calibration asks nobody, so what was open stays open.
    if context.specimens.is_none() {
        crate::store::review_queue::ReviewQueue::of(context.project).clear(&flow.id);
    }
    let with_login = with_login_steps(context, flow);
    let flow = with_login.as_ref().unwrap_or(flow);
    let (started, mut earlier, mut expired) = (Instant::now(), Vec::new(), None);
    let mut result = loop {
        let (result, repeatable, login) = run_once(context, flow, expired.as_ref()).await;
        let lost = result.finding.as_ref().filter(|finding| {
            finding.rule == Rule::BrowserFailed && result.trace.accepted_write.is_none()
                || finding.rule == Rule::LoginRedirect && login.is_some()
        });
        match lost {
            Some(finding) if repeatable && earlier.is_empty() => {
                expired = login.filter(|_| finding.rule == Rule::LoginRedirect);
                earlier.push(finding.clone());
            }
            _ => break result,
        }
    };
    result.notes.extend(earlier.iter().map(crate::report::text::started_over));
    (result.earlier_attempts, result.duration_ms) = (earlier, started.elapsed().as_millis() as u64);
    result
}

/// Each instance of a desktop app starts with nothing saved, so there the login's steps come before the flow's own.
fn with_login_steps(context: RunContext<'_>, flow: &Flow) -> Option<Flow> {
    if !flow.requires_auth || !context.app.is_desktop() || context.app.has_auth_helper() {
        return None;
    }
    let (login, mut flow) = (context.project.login_flow()?.value?, flow.clone());
    let mut steps = login.steps;
    steps.iter_mut().for_each(|step| step.stage = None);
    flow.steps.splice(..0, steps);
    flow.requires_auth = false;
    Some(flow)
}

/// The result of a flow that did not get as far as its first step.
pub(crate) fn not_started(
    context: &crate::runner::context::CommandContext<'_>,
    flow: &Flow,
    finding: Finding,
) -> FlowResult {
    record::blank(context, flow).conclude(Some(finding.published(&context.secrets.redactor())))
}

pub(crate) fn interrupted() -> Finding {
    Finding::new(Rule::Interrupted, "the run was interrupted")
}

/// Gives the result, whether the flow may be repeated, and the login that it had.
async fn run_once(
    context: RunContext<'_>,
    flow: &Flow,
    expired: Option<&Arc<SavedLogin>>,
) -> (FlowResult, bool, Option<Arc<SavedLogin>>) {
    let start = async {
        let mut attempt = FlowAttempt::begin(context, flow, Entry::of(context, flow, expired).await?).await?;
        attempt.start_trace().await;
        Ok(attempt)
    };
    let mut attempt =
        match context.engine.cancel.run_until_cancelled(start).await.unwrap_or_else(|| Err(Box::new(interrupted()))) {
            Ok(attempt) => attempt,
            Err(finding) => return (not_started(&context, flow, *finding), true, None),
        };
    let finding =
        context.engine.cancel.run_until_cancelled(attempt.reach_verdict()).await.unwrap_or_else(|| Some(interrupted()));
    let repeatable = !attempt.may_have_written && !attempt.session.activity(activity::has_written);
    let login = attempt.login.clone();
    (attempt.record(finding).await, repeatable, login)
}

/// Runs the login flow, and saves the session that it ends with.
///
/// Only its steps count. What else is wrong with its pages is for the flows that are about them.
pub(crate) async fn sign_in(context: RunContext<'_>, flow: &Flow) -> Result<SavedLogin, Box<Finding>> {
    context.evidence.clear(&flow.id);
    let mut attempt = FlowAttempt::begin(context, flow, Entry::Stranger).await?;
    let saved = match attempt.steps().await {
        Ok(()) => attempt.save_login().await,
        Err(failure) => Err(failure),
    };
    let failure = match saved {
        Ok(saved) => {
            attempt.session.close().await;
            return Ok(saved);
        }
        Err(failure) => failure,
    };
    let finding = attempt.explain(Err(failure)).await;
    let result = attempt.record(finding).await;
    let mut finding = result.finding.unwrap_or_else(|| Finding::new(Rule::LoginFailed, "it did not finish"));
    if !matches!(finding.rule, Rule::BrowserFailed | Rule::AppUnreachable | Rule::InvalidFlow) {
        (finding.rule, finding.message) = (Rule::LoginFailed, format!("the login failed: {}", finding.message));
    }
    finding.step = None;
    finding.causes.extend(result.screenshot.map(|picture| {
        format!("the login ended on {}", context.project.name_of(&context.evidence.results.join(picture)))
    }));
    Err(Box::new(finding))
}

impl<'a> FlowAttempt<'a> {
    async fn begin(context: RunContext<'a>, flow: &'a Flow, entry: Entry) -> Result<Self, Box<Finding>> {
        let login = entry.login();
        let (session, base_url) =
            context.session(flow.viewport, entry).await.map_err(|error| match context.app.is_desktop() {
                true => Finding::new(Rule::AppUnreachable, "the app did not start").actual(error.to_string()),
                false => Finding::new(Rule::BrowserFailed, "the browser failed").actual(error.to_string()),
            })?;
        let effects = effects::EffectLog::of(flow, &context.bindings);
        let rules = RuleContext {
            origins: context.origins(&base_url),
            base_url,
            allow: context.project.config.allow.with(&flow.allow),
            allow_by_step: flow.steps.iter().map(|step| step.allow.clone()).collect(),
            effects: effects.kinds().cloned().collect(),
            ..RuleContext::default()
        };
        Ok(Self {
            deadline: Instant::now() + Self::limit_of(context, flow),
            result: record::blank(&context, flow),
            index: 0,
            action_clock: 0,
            may_have_written: false,
            with_tokens: None,
            undecided: None,
            visit: navigation::Visit::default(),
            typing: fields::Typing::default(),
            dialogs: windows::Dialogs::default(),
            data: questions::Data::default(),
            inbox: mail::Inbox::default(),
            provisional: Vec::new(),
            pictures: Vec::new(),
            pictured: None,
            failure_screens: Vec::new(),
            is_before_steps: false,
            context,
            flow,
            session,
            recording: None,
            login,
            rules,
            effects,
        })
    }

    /// A flow that names no limit gets the default, on top of the time that its steps ask for.
    fn limit_of(context: RunContext<'_>, flow: &Flow) -> Duration {
        let asked = |step: &Step| match step.action {
            Action::Wait { duration } => duration,
            Action::LlmWait(_) => step.timeout.unwrap_or(questions::WAIT_LIMIT),
            _ => step.timeout.unwrap_or_default(),
        };
        flow.timeout
            .unwrap_or_else(|| context.project.config.flow_timeout + flow.steps.iter().map(asked).sum::<Duration>())
    }

    fn step(&self) -> &'a Step {
        &self.flow.steps[self.index]
    }

    fn bindings(&self) -> &Bindings {
        self.inbox.bindings.as_ref().unwrap_or(&self.context.bindings)
    }

    fn text(&self, template: &Template) -> String {
        template.render(self.bindings())
    }

    fn selector(&self, template: &Template) -> String {
        template.render_as(Dialect::Selector, self.bindings())
    }

    fn clock(&self) -> u64 {
        self.session.activity(|activity| activity.clock)
    }

    /// Walks all steps and the end. Gives what keeps the flow from PASS.
    async fn reach_verdict(&mut self) -> Option<Finding> {
        let outcome = match self.steps().await {
            Ok(()) => self.end().await,
            failed => failed,
        };
        self.explain(outcome).await
    }

    async fn steps(&mut self) -> Result {
        let flow = self.flow;
        for (index, step) in flow.steps.iter().enumerate() {
            self.let_the_viewer_follow(index).await;
            let started = Instant::now();
            self.index = index;
            let title = excerpt(&self.context.secrets.redact(&step.action.title()), 160);
            self.begin_traced_step(&title).await;
            self.result.steps.push(StepResult::new(title, false, 0, None));
            let outcome = match self.deadline.checked_duration_since(started) {
                Some(left) => {
                    let overrun =
                        if matches!(step.action, Action::LlmWait(_)) { questions::JUDGE_ALLOWANCE } else { OVERRUN };
                    tokio::time::timeout(left + overrun, self.perform(step)).await.unwrap_or(Err(StepError::OutOfTime))
                }
                None => Err(StepError::OutOfTime),
            };
            let result = &mut self.result.steps[index];
            (result.held, result.duration_ms) = (outcome.is_ok(), started.elapsed().as_millis() as u64);
            self.context.engine.emit(Event::step_finished(&flow.id, result));
            self.end_traced_step().await;
            outcome.map_err(|failure| failure.located(index + 1, &step.span))?;
        }
        Ok(())
    }

    async fn perform(&mut self, step: &'a Step) -> Result {
        if self.index == 0 {
            self.note_old_mail().await?;
        }
        if self.visit.asked.is_empty() && !matches!(step.action, Action::Open { .. }) {
            self.open("").await?;
        }
        if step.action.is_input() {
            self.prepare_input().await?;
        }
        if matches!(step.action, Action::Wait { .. } | Action::Mail(_) | Action::LlmWait(_) | Action::Dialog { .. }) {
            self.let_time_pass();
        }
        match &step.action {
            Action::Open { url } => self.open(&self.text(url)).await,
            Action::Reload => self.reload().await,
            Action::Click { target, button, count } => self.click(target, *button, *count).await,
            Action::Hover { target } => self.hover(target).await,
            Action::Fill { target, value } => self.fill(target, value).await,
            Action::Type { target, value } => self.type_text(target.as_ref(), value).await,
            Action::Press { target, key } => self.press(target.as_ref(), key).await,
            Action::Select { target, options } => self.select(target, options).await,
            Action::Check { target, checked } => self.check(target, *checked).await,
            Action::Upload { target, files } => self.upload(target, files).await,
            Action::Drag { target, to } => self.drag(target, to).await,
            Action::Scroll { target, to } => self.scroll(target.as_ref(), *to).await,
            Action::Viewport { size } => Ok(self.session.resize(*size).await?),
            Action::Wait { duration } => self.pause(*duration).await,
            Action::Dialog { .. } => self.dialog().await,
            Action::Download { target, filename, contains } => {
                self.download(target.as_ref(), filename.as_ref(), contains.as_ref()).await
            }
            Action::Tab { to, close } => self.tab(to.as_ref(), *close).await,
            Action::Eval { js, expected } => self.eval(js, expected.as_ref()).await,
            Action::AssertUrl { expected } => self.assert_url(expected).await,
            Action::AssertText { expected, target } => self.assert_text(expected, target.as_ref()).await,
            Action::Assert { selector, expect, within } => self.assert(selector, expect, within.as_ref()).await,
            Action::Screenshot { .. } => return self.screenshot().await,
            Action::AssertScreenshot { filename, mask, threshold } => {
                self.assert_screenshot(filename, mask, *threshold).await
            }
            Action::Mail(mail) => Box::pin(self.mail(mail)).await,
            Action::ReadBack(read_back) => self.read_back(read_back).await,
            Action::LlmCheck(question) => return self.llm_check(question).await,
            Action::LlmWait(question) => return Box::pin(self.llm_wait(question)).await,
        }?;
        if step.screenshot.is_some() { self.screenshot().await } else { Ok(()) }
    }

    /// Takes in what the settled page shows, before an action changes it.
    async fn look_back(&mut self) -> Result {
        self.keep_failure_screen().await;
        self.keep_frame(self.index).await;
        self.look_again().await?;
        self.sample_effects().await?;
        self.trace_marks().await
    }

    async fn trace_marks(&mut self) -> Result {
        let Some(marks) = &self.context.command.sought else { return Ok(()) };
        match self.session.trace_marks(marks, &mut self.result.trace).await {
            // A page that leaves under the look has shown nothing that counts.
            Err(BrowserError::Gone) => Ok(()),
            traced => Ok(traced?),
        }
    }

    async fn pause(&self, duration: Duration) -> Result {
        if Instant::now() + duration > self.deadline {
            return Err(self.out_of_time().actual(format!("this wait of {} would pass it", display(duration))).into());
        }
        tokio::time::sleep(duration).await;
        Ok(())
    }

    fn out_of_time(&self) -> Finding {
        Finding::new(
            Rule::Timeout,
            format!("the flow did not finish within {}", display(Self::limit_of(self.context, self.flow))),
        )
    }
}
