//! A walk whose steps come a few at a time, for rehearsing a flow that is not written yet.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::{Map, Value as Json};
use uiproof_core::finding::Finding;
use uiproof_core::flow::{self, Action, Flow, Line, NoIncludes, Script};
use uiproof_core::input::Source;
use uiproof_core::observation::{Request, Resource};
use uiproof_core::result::{Status, StepResult};
use uiproof_core::rule::Rule;
use uiproof_judge::{address, consensus};
use uiproof_probe::{App, Patience};
use uiproof_strategy::caution::Risk;
use uiproof_strategy::explore::{Exchange, Scout, Sight};

use super::{Halt, Result, Walk};
use crate::crawl::settled_survey;
use crate::rig::{Entry, Rig, Setting};

/// A list that only grows, so that what is put on it stays borrowed.
struct Shelf<T>(OnceLock<Box<(T, Shelf<T>)>>);

impl<T> Shelf<T> {
    fn put(&self, item: T) -> &T {
        let mut last = self;
        while let Some(taken) = last.0.get() {
            last = &taken.1;
        }
        &last.0.get_or_init(|| Box::new((item, Self(OnceLock::new())))).0
    }
}

/// What the walks of one scout borrow.
pub(crate) struct Camp<'a> {
    setting: &'a Setting<'a>,
    app: &'a App,
    /// Matches the writes that a wary scout holds back.
    fence: String,
    /// A flow with a `mail` step, if the project has a mailbox.
    mail_reader: Option<Flow>,
    forks: Shelf<Setting<'a>>,
    flows: Shelf<Flow>,
}

impl<'a> Camp<'a> {
    pub fn new(rig: Rig<'a>, allowed: &[Risk]) -> Self {
        let risks = Risk::ALL.into_iter().filter(|risk| !allowed.contains(risk));
        let fence = risks.map(Risk::signs).chain(["^$"]).collect::<Vec<_>>().join("|");
        let mail = Source::new("mail", "steps: [{action: mail, to: a@example.test}]");
        let mail_reader = flow::parse("mail", &mail, &rig.project.config, &NoIncludes).value;
        Self {
            setting: rig.setting,
            app: rig.app,
            fence,
            mail_reader,
            forks: Shelf(OnceLock::new()),
            flows: Shelf(OnceLock::new()),
        }
    }

    pub fn has_mailbox(&self) -> bool {
        self.mail_reader.is_some()
    }

    pub fn scout(&self) -> LiveScout<'_, 'a> {
        LiveScout {
            camp: self,
            setting: self.setting,
            script: Script::default(),
            walk: None,
            is_wary: true,
            mishap: None,
        }
    }
}

/// Takes steps in the run loop, and looks at the page after them.
pub(crate) struct LiveScout<'c, 'a> {
    camp: &'c Camp<'a>,
    setting: &'c Setting<'a>,
    /// The steps of this session so far.
    script: Script,
    walk: Option<Walk<'c>>,
    is_wary: bool,
    /// The first failure of the browser, the app or the login. What was seen after it means nothing.
    pub mishap: Option<Finding>,
}

impl LiveScout<'_, '_> {
    pub async fn close(&mut self) {
        if let Some(walk) = self.walk.take() {
            walk.session.close().await;
        }
    }

    async fn advance(&mut self, steps: &[Line]) -> Result<Sight, Box<Finding>> {
        let rig = Rig { setting: self.setting, app: self.camp.app };
        let first = self.script.steps.len();
        self.script.steps.extend_from_slice(steps);
        let source = Source::new("rehearsal", &self.script.to_yaml());
        let parsed = flow::parse("rehearsal", &source, &rig.project.config, &NoIncludes);
        let Some(flow) = parsed.value.map(|flow| self.camp.flows.put(flow)) else {
            self.script.steps.truncate(first);
            let problem = parsed.problems.into_iter().find(|problem| problem.is_error());
            return Err(
                Finding::new(Rule::InvalidFlow, problem.map(|problem| problem.message).unwrap_or_default()).into()
            );
        };
        let walk = match &mut self.walk {
            Some(walk) => walk,
            none => {
                let mut walk = Walk::begin(rig, flow, Entry::of(rig, flow, None).await?).await?;
                // A `mail` step may be yet to come, and must not take what was there before.
                if let Some(reader) = &self.camp.mail_reader {
                    walk.flow = reader;
                    walk.note_old_mail().await.ok();
                }
                none.insert(walk)
            }
        };
        walk.flow = flow;
        Ok(walk.look_after(first, self.is_wary.then_some(&self.camp.fence)).await)
    }
}

impl Scout for LiveScout<'_, '_> {
    async fn restart(&mut self, keys: &Map<String, Json>, is_wary: bool) {
        self.close().await;
        let mut keys = keys.clone();
        // They hold for a whole flow, and a rehearsal goes on beyond that.
        keys.retain(|key, _| !matches!(key.as_str(), "expected_user_effects" | "timeout"));
        (self.script, self.is_wary) = (Script { keys, steps: Vec::new() }, is_wary);
        self.setting = self.camp.forks.put(self.camp.setting.fork());
    }

    async fn take(&mut self, steps: &[Line]) -> Sight {
        let sight = Box::pin(self.advance(steps)).await;
        let sight = sight.unwrap_or_else(|finding| Sight { halt: Some(*finding), ..Sight::default() });
        let is_mishap = |halt: &&Finding| {
            // A page that sends its visitor home looks like a lost login, and a guess may well lead to one.
            let is_of_guess = halt.rule == Rule::InvalidFlow || halt.rule == Rule::LoginFailed && halt.step.is_some();
            halt.rule.status() == Status::Error && !is_of_guess || halt.rule == Rule::NeedsLogin
        };
        self.mishap = self.mishap.take().or(sight.halt.as_ref().filter(is_mishap).cloned());
        sight
    }

    fn render(&self, text: &str) -> String {
        if !text.contains('{') {
            return text.to_owned();
        }
        let probe = Script { keys: self.script.keys.clone(), steps: vec![Line::new("open").with("url", text)] };
        let config = &self.setting.project.config;
        let flow = flow::parse("text", &Source::new("text", &probe.to_yaml()), config, &NoIncludes).value;
        let rendered = flow.and_then(|flow| Some(flow.opened().next()?.render(&self.setting.bindings)));
        rendered.unwrap_or_else(|| text.to_owned())
    }
}

impl Walk<'_> {
    /// Takes the steps from `first` on, and tells what they led to.
    async fn look_after(&mut self, first: usize, fence: Option<&str>) -> Sight {
        self.deadline = Instant::now() + Self::limit_of(self.rig, self.flow);
        self.terms.allow_by_step = self.flow.steps.iter().map(|step| step.allow.clone()).collect();
        self.result.steps.resize(self.flow.steps.len(), StepResult::new(String::new(), true, 0, None));
        // The errors of an earlier step are no news, so a sweep over many pages need not wait for each to finish.
        let [earlier, next] = [first.wrapping_sub(1), first].map(|at| self.flow.steps.get(at).map(|step| &step.action));
        self.visit.is_spent =
            matches!((earlier, next), (Some(Action::Open { .. } | Action::Reload), Some(Action::Open { .. })));
        let (since, tabs, letters) = (self.clock(), self.session.tabs().0.len(), self.inbox.found);
        let mut sight = Sight::default();
        let limit = self.deadline.saturating_duration_since(Instant::now());
        let steps = tokio::time::timeout(limit, self.take_from(first, fence, &mut sight.held_back)).await;
        let mut outcome = steps.unwrap_or(Err(Halt::OutOfTime));
        if matches!(outcome, Ok(()) | Err(Halt::Finding(_))) {
            let limit = self.rig.project.config.step_timeout;
            match tokio::time::timeout(limit + Duration::from_secs(15), settled_survey(&self.session, limit)).await {
                Ok(Ok(page)) => sight.page = page,
                Ok(Err(error)) => outcome = outcome.and(Err(error.into())),
                Err(_) => outcome = outcome.and(Err(Halt::OutOfTime)),
            }
        }
        (sight.halt, sight.got_mail) = (self.explain(outcome).await, self.inbox.found > letters);
        let is_new = |step: Option<usize>| step.is_some_and(|step| step > first);
        let errors = self.review().findings.into_iter().chain(sight.halt.clone());
        let errors = errors.filter(|finding| consensus::is_error(finding.rule) && is_new(finding.step));
        sight.errors = errors.map(|finding| finding.actual.unwrap_or(finding.message)).collect();
        let session_id = &self.rig.bindings.run["session_id"];
        self.session.activity(|activity| {
            let is_caused = |request: &&Request| {
                request.began > since
                    && !request.background
                    && (request.resource != Resource::Picture || request.is_write())
                    && address::origin(&request.url).is_some_and(|origin| self.terms.origins.contains(&origin))
            };
            let exchange = |request: &Request| Exchange {
                method: request.method.clone(),
                url: request.url.replace(session_id, "*"),
                status: request.status.unwrap_or_default(),
            };
            sight.requests = activity.requests.iter().filter(is_caused).map(exchange).collect();
            sight.flashes =
                activity.flashes.iter().filter(|flash| flash.at > since).map(|flash| flash.text.clone()).collect();
            sight.alerts =
                activity.alerts.iter().filter(|alert| alert.step > first).map(|alert| alert.text.clone()).collect();
            for dialog in activity.dialogs.iter().filter(|dialog| dialog.step > first && !dialog.planned) {
                sight.left_page = true;
                match dialog.kind.as_str() {
                    "alert" => sight.alerts.push(dialog.message.clone()),
                    _ if fence.is_some() => sight.held_back = Some(format!("it asks \"{}\"", dialog.message)),
                    _ => {}
                }
            }
            let is_foreign = |request: &Request| request.began > since && !request.background && request.is_write();
            sight.left_page |= sight.requests.is_empty() && activity.requests.iter().any(is_foreign);
        });
        sight.left_page |= self.session.take_download().is_some() || self.session.tabs().0.len() != tabs;
        sight
    }

    async fn take_from(&mut self, first: usize, fence: Option<&str>, held_back: &mut Option<String>) -> Result {
        let flow = self.flow;
        for (index, step) in flow.steps.iter().enumerate().skip(first) {
            self.index = index;
            let fence = fence.filter(|_| step.action.may_write() && !self.visit.asked.is_empty());
            if let Some(fence) = fence {
                self.settle(Patience::Action).await?;
                self.session.fence_requests(fence).await?;
            }
            // A question for a judge is for the executors.
            if !step.action.name().starts_with("llm-") && step.action.name() != "assert_screenshot" {
                self.perform(step).await.map_err(|halt| halt.located(index + 1, &step.span))?;
            }
            if step.action.may_write() && index + 1 == flow.steps.len() {
                self.settle(Patience::Verdict).await?;
            }
            if let Some(fence) = fence.filter(|_| index + 1 == flow.steps.len()) {
                // A page that has gone has sent nothing by script.
                let held = self.session.fence_requests(fence).await.unwrap_or_default();
                *held_back = held.into_iter().next().map(|request| format!("it would send {request}"));
            }
        }
        Ok(())
    }
}
