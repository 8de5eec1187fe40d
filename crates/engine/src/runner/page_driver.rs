//! An attempt whose steps come a few at a time, for trying out a flow that is not written yet.

use serde_json::{Map, Value as Json};
use uiproof_core::flow::{self, Line, NoIncludes, Script};
use uiproof_core::input::Source;
use uiproof_core::observation::{Request, Resource};
use uiproof_core::result::{Status, StepResult};
use uiproof_judge::checks::address;
use uiproof_judge::consensus;
use uiproof_probe::App;
use uiproof_strategy::explore::caution::Risk;
use uiproof_strategy::explore::{Exchange, PageDriver, StepObservation};

use crate::runner::actions::{self, mail};
use crate::runner::arena::Arena;
use crate::runner::attempt::ending;
use crate::runner::crawl::settled_survey;
use crate::runner::prelude::*;

/// What the attempts of one explorer borrow.
pub(crate) struct ExplorerContext<'a> {
    command: &'a CommandContext<'a>,
    app: &'a App,
    /// Matches the writes that are held back while the explorer is wary.
    fence: String,
    /// A flow with a `mail` step, if the project has a mailbox.
    mail_reader: Option<Flow>,
    forks: Arena<CommandContext<'a>>,
    flows: Arena<Flow>,
}

impl<'a> ExplorerContext<'a> {
    pub fn new(context: RunContext<'a>, allowed: &[Risk]) -> Self {
        let risks = Risk::ALL.into_iter().filter(|risk| !allowed.contains(risk));
        let fence = risks.map(uiproof_strategy::explore::caution::signs).chain(["^$"]).collect::<Vec<_>>().join("|");
        let mail = Source::new("mail", "steps: [{action: mail, to: a@example.test}]");
        let mail_reader = flow::parse("mail", &mail, &context.project.config, &NoIncludes).value;
        Self {
            command: context.command,
            app: context.app,
            fence,
            mail_reader,
            forks: Arena::default(),
            flows: Arena::default(),
        }
    }

    pub fn has_mailbox(&self) -> bool {
        self.mail_reader.is_some()
    }

    pub fn driver(&self) -> LivePageDriver<'_, 'a> {
        LivePageDriver {
            explorer_context: self,
            command: self.command,
            script: Script::default(),
            attempt: None,
            is_wary: true,
            mishap: None,
        }
    }
}

/// Takes steps in the run loop, and looks at the page after them.
pub(crate) struct LivePageDriver<'c, 'a> {
    explorer_context: &'c ExplorerContext<'a>,
    command: &'c CommandContext<'a>,
    /// The steps of this session so far.
    script: Script,
    attempt: Option<FlowAttempt<'c>>,
    is_wary: bool,
    /// The first failure of the browser, the app or the login. What was seen after it means nothing.
    pub mishap: Option<Finding>,
}

impl LivePageDriver<'_, '_> {
    pub async fn close(&mut self) {
        if let Some(attempt) = self.attempt.take() {
            attempt.session.close().await;
        }
    }

    async fn advance(&mut self, steps: &[Line]) -> Result<StepObservation, Box<Finding>> {
        let context = RunContext { command: self.command, app: self.explorer_context.app };
        let first = self.script.steps.len();
        self.script.steps.extend_from_slice(steps);
        let source = Source::new("rehearsal", &self.script.to_yaml());
        let parsed = flow::parse("rehearsal", &source, &context.project.config, &NoIncludes);
        let Some(flow) = parsed.value.map(|flow| self.explorer_context.flows.put(flow)) else {
            self.script.steps.truncate(first);
            let problem = parsed.problems.into_iter().find(|problem| problem.is_error());
            return Err(
                Finding::new(Rule::InvalidFlow, problem.map(|problem| problem.message).unwrap_or_default()).into()
            );
        };
        let attempt = match &mut self.attempt {
            Some(attempt) => attempt,
            none => {
                let mut attempt = FlowAttempt::begin(context, flow, Entry::of(context, flow, None).await?).await?;
                // A `mail` step may be yet to come, and must not take what was there before.
                if let Some(reader) = &self.explorer_context.mail_reader {
                    attempt.flow = reader;
                    mail::note_old(&mut attempt).await.ok();
                }
                none.insert(attempt)
            }
        };
        attempt.flow = flow;
        Ok(look_after(attempt, first, self.is_wary.then_some(&self.explorer_context.fence)).await)
    }
}

impl PageDriver for LivePageDriver<'_, '_> {
    async fn restart(&mut self, keys: &Map<String, Json>, is_wary: bool) {
        self.close().await;
        let mut keys = keys.clone();
        // They hold for a whole flow, and a rehearsal goes on beyond that.
        keys.retain(|key, _| !matches!(key.as_str(), "expected_user_effects" | "timeout"));
        (self.script, self.is_wary) = (Script { keys, steps: Vec::new() }, is_wary);
        self.command = self.explorer_context.forks.put(self.explorer_context.command.fork());
    }

    async fn take(&mut self, steps: &[Line]) -> StepObservation {
        let observation = Box::pin(self.advance(steps)).await;
        let observation = observation
            .unwrap_or_else(|finding| StepObservation { failure: Some(*finding), ..StepObservation::default() });
        let is_mishap = |failure: &&Finding| {
            // A page that sends its visitor home looks like a lost login, and a guess may well lead to one.
            let is_of_guess =
                failure.rule == Rule::InvalidFlow || failure.rule == Rule::LoginFailed && failure.step.is_some();
            failure.rule.status() == Status::Error && !is_of_guess || failure.rule == Rule::NeedsLogin
        };
        self.mishap = self.mishap.take().or(observation.failure.as_ref().filter(is_mishap).cloned());
        observation
    }

    fn render(&self, text: &str) -> String {
        if !text.contains('{') {
            return text.to_owned();
        }
        let probe = Script { keys: self.script.keys.clone(), steps: vec![Line::new("open").with("url", text)] };
        let config = &self.command.project.config;
        let flow = flow::parse("text", &Source::new("text", &probe.to_yaml()), config, &NoIncludes).value;
        let rendered = flow.and_then(|flow| Some(flow.opened().next()?.render(&self.command.bindings)));
        rendered.unwrap_or_else(|| text.to_owned())
    }
}

/// Takes the steps from `first` on, and tells what they led to.
async fn look_after(attempt: &mut FlowAttempt<'_>, first: usize, fence: Option<&str>) -> StepObservation {
    attempt.deadline = Instant::now() + attempt.time_limit();
    attempt.rules.allow_by_step = attempt.flow.steps.iter().map(|step| step.allow.clone()).collect();
    attempt.result.steps.resize(attempt.flow.steps.len(), StepResult::new(String::new(), true, 0, None));
    // The errors of an earlier step are no news, so a sweep over many pages need not wait for each to finish.
    let [earlier, next] =
        [first.wrapping_sub(1), first].map(|at| attempt.flow.steps.get(at).map(|step| step.action.kind()));
    attempt.visit.is_spent =
        matches!((earlier, next), (Some(ActionKind::Open | ActionKind::History), Some(ActionKind::Open)));
    let (since, tabs, letters) = (attempt.clock(), attempt.session.tabs().0.len(), attempt.pending.inbox.found);
    let mut observation = StepObservation::default();
    let limit = attempt.time_left();
    let steps = tokio::time::timeout(limit, take_from(attempt, first, fence, &mut observation.held_back)).await;
    let mut outcome = steps.unwrap_or(Err(StepError::OutOfTime));
    if matches!(outcome, Ok(()) | Err(StepError::Finding(_))) {
        let limit = attempt.context.project.config.step_timeout;
        match tokio::time::timeout(limit + Duration::from_secs(15), settled_survey(&attempt.session, limit)).await {
            Ok(Ok(page)) => observation.page = page,
            Ok(Err(error)) => outcome = outcome.and(Err(error.into())),
            Err(_) => outcome = outcome.and(Err(StepError::OutOfTime)),
        }
    }
    (observation.failure, observation.got_mail) =
        (ending::explain(attempt, outcome).await, attempt.pending.inbox.found > letters);
    let is_new = |step: Option<usize>| step.is_some_and(|step| step > first);
    let errors = attempt.review().findings.into_iter().chain(observation.failure.clone());
    let errors = errors.filter(|finding| consensus::is_error(finding.rule) && is_new(finding.step));
    observation.errors = errors.map(|finding| finding.actual.unwrap_or(finding.message)).collect();
    let session_id = &attempt.context.bindings.run["session_id"];
    attempt.session.activity(|activity| {
        let is_caused = |request: &&Request| {
            request.began > since
                && !request.background
                && (request.resource != Resource::Picture || request.is_write())
                && address::origin(&request.url).is_some_and(|origin| attempt.rules.origins.contains(&origin))
        };
        let exchange = |request: &Request| Exchange {
            method: request.method.clone(),
            url: request.url.replace(session_id, "*"),
            status: request.status.unwrap_or_default(),
        };
        observation.requests = activity.requests.iter().filter(is_caused).map(exchange).collect();
        observation.flashes = activity.flashes_after(since).map(|flash| flash.text.clone()).collect();
        observation.alerts =
            activity.alerts.iter().filter(|alert| alert.step > first).map(|alert| alert.text.clone()).collect();
        for dialog in activity.dialogs.iter().filter(|dialog| dialog.step > first && !dialog.planned) {
            observation.left_page = true;
            match dialog.kind.as_str() {
                "alert" => observation.alerts.push(dialog.message.clone()),
                _ if fence.is_some() => observation.held_back = Some(format!("it asks \"{}\"", dialog.message)),
                _ => {}
            }
        }
        let is_foreign = |request: &Request| request.began > since && !request.background && request.is_write();
        observation.left_page |= observation.requests.is_empty() && activity.requests.iter().any(is_foreign);
    });
    observation.left_page |= attempt.session.take_download().is_some() || attempt.session.tabs().0.len() != tabs;
    observation
}

async fn take_from(
    attempt: &mut FlowAttempt<'_>,
    first: usize,
    fence: Option<&str>,
    held_back: &mut Option<String>,
) -> Result {
    let flow = attempt.flow;
    for (index, step) in flow.steps.iter().enumerate().skip(first) {
        attempt.index = index;
        let fence = fence.filter(|_| step.action.may_write() && !attempt.visit.asked.is_empty());
        if let Some(fence) = fence {
            attempt.settle(Patience::Action).await?;
            attempt.session.fence_requests(fence).await?;
        }
        // A question for a judge is for the executors.
        if step.action.properties().question.is_none() && step.action.name() != "assert_screenshot" {
            actions::perform(attempt, step).await.map_err(|failure| failure.located(index + 1, &step.span))?;
        }
        if step.action.may_write() && index + 1 == flow.steps.len() {
            attempt.settle(Patience::Verdict).await?;
        }
        if let Some(fence) = fence.filter(|_| index + 1 == flow.steps.len()) {
            // A page that has gone has sent nothing by script.
            let held = attempt.session.fence_requests(fence).await.unwrap_or_default();
            *held_back = held.into_iter().next().map(|request| format!("it would send {request}"));
        }
    }
    Ok(())
}
