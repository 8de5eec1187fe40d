//! An attempt whose steps come a few at a time, and that goes on after one has failed.

use std::ops::Range;

use tokio::sync::Notify;
use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::observation::survey::{self, Survey};
use uiproof_core::observation::{Activity, Request, Resource};
use uiproof_core::result::Status;
use uiproof_core::text::mentions;
use uiproof_judge::checks::address;
use uiproof_judge::live::changes::write_of;
use uiproof_judge::rules::RuleContext;
use uiproof_probe::BrowserError;
use uiproof_strategy::scaffold::recording::{self, RecordedStep};

use crate::runner::arena::Arena;
use crate::runner::attempt::{ending, recheck, snapshot, targets};
use crate::runner::crawl::REVEAL_LIMIT;
use crate::runner::prelude::*;

/// A page as it was seen.
pub(crate) type View = (Survey, Snapshot);

/// A write that a step has sent.
#[derive(Debug, Clone)]
pub(crate) struct SentWrite {
    /// The index of the step.
    pub step: usize,
    /// As `assert_request` names it.
    pub request: String,
    /// Whether a server on another machine got it.
    pub is_remote: bool,
    /// Whether a mock answered it.
    pub is_mocked: bool,
}

impl SentWrite {
    fn of(request: &Request, activity: &Activity, rules: &RuleContext) -> Option<Self> {
        let is_mocked = request.mock.is_some();
        let is_remote = !is_mocked && url::Url::parse(&request.url).is_ok_and(|url| !uiproof_probe::is_loopback(&url));
        Some(Self {
            step: request.step.saturating_sub(1),
            request: write_of(request, activity, rules)?,
            is_remote,
            is_mocked,
        })
    }
}

/// What some steps have come to. All of it is redacted.
#[derive(Default)]
pub(crate) struct Taken {
    /// How many of the flow's steps have held by now.
    pub held: usize,
    /// Why the next one did not.
    pub failure: Option<Finding>,
    /// The page before the steps, before the last input among them, and after them.
    pub before: View,
    pub before_input: View,
    pub after: View,
    /// What was typed since the page was opened.
    pub typed: Vec<String>,
    pub requests: Vec<String>,
    pub writes: Vec<SentWrite>,
    /// The rules that were broken since the last steps.
    pub faults: Vec<Finding>,
    pub notes: Vec<String>,
    pub png: Option<Vec<u8>>,
    /// Whether the page turned a stranger away, so that the steps were taken signed in.
    pub has_signed_in: bool,
    /// Whether the page takes no more steps.
    pub is_lost: bool,
}

/// How much of the activity has been told.
#[derive(Default)]
struct Told {
    requests: usize,
    alerts: usize,
    dialogs: usize,
    tabs: usize,
    action_clock: u64,
    faults: Vec<Finding>,
}

pub(crate) struct LivePage<'a> {
    attempt: FlowAttempt<'a>,
    flows: &'a Arena<Flow>,
    view: View,
    told: Told,
}

impl<'a> LivePage<'a> {
    /// Opens a window in the state that `flow` starts in.
    pub async fn open(context: RunContext<'a>, flows: &'a Arena<Flow>, flow: &Flow) -> Result<Self, Box<Finding>> {
        let flow = flows.put(flow.clone());
        let attempt = FlowAttempt::begin(context, flow, Entry::of(context, flow, None).await?).await?;
        attempt.session.keep_request_bodies();
        Ok(Self { attempt, flows, view: View::default(), told: Told { tabs: 1, ..Told::default() } })
    }

    pub fn set_variables(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        self.attempt.bindings_mut().env.extend(variables);
    }

    /// Hands the window to a person until they have finished, or the engine is cancelled. Gives their steps, and the
    /// writes of those, which are counted from `first`. It calls `on_ready` once they can begin.
    pub async fn record(
        &self,
        first: usize,
        on_ready: impl FnOnce(),
    ) -> Result<(Vec<RecordedStep>, Vec<SentWrite>), BrowserError> {
        let FlowAttempt { session, rules, context, .. } = &self.attempt;
        session.start_recorder().await?;
        on_ready();
        context.engine.cancel.run_until_cancelled(session.await_finish()).await;
        let steps = recording::steps(&session.take_gestures(), &rules.base_url);
        let writes = session.activity(|activity| {
            let of_step = |request: &Request| {
                let index = steps
                    .iter()
                    .rposition(|step| step.at <= request.began && !step.line.is(&["dialog", "assert_text"]))?;
                Some(SentWrite { step: first + index, ..SentWrite::of(request, activity, rules)? })
            };
            activity.requests.iter().filter_map(of_step).collect()
        });
        Ok((steps, writes))
    }

    pub async fn close(self) {
        self.attempt.session.close().await;
    }

    /// Takes the steps of `flow` that have not held yet, up to the first that fails. With `may_sign_in`, it starts
    /// over signed in if the first page asks for that.
    pub async fn take(&mut self, flow: Flow, may_sign_in: bool, wants_picture: bool) -> Taken {
        let (mut taken, from) = (Taken::default(), self.attempt.result.steps.len());
        let first_open = flow.steps.iter().position(|step| step.action.kind() == ActionKind::Open);
        let types_password = flow.steps.iter().filter_map(|step| step.action.target());
        let types_password = types_password.map(|it| it.name.unbound()).any(|name| mentions(&name, "password"));
        let end = flow.steps.len();
        self.follow(flow);
        // The page has settled, and what is wrong with it has been told. That must not keep a step from leaving it.
        let leaves = |step: &Step| matches!(step.action.kind(), ActionKind::Open | ActionKind::History);
        self.attempt.visit.is_spent = self.attempt.flow.steps.get(from).is_some_and(leaves);
        if let Some(open) = first_open.filter(|open| *open >= from && may_sign_in && !types_password) {
            self.take_steps(from..open + 1, &mut taken).await;
            if taken.failure.is_none() && Box::pin(self.sign_in_if_turned_away(&mut taken)).await {
                taken.has_signed_in = true;
            }
        }
        if taken.failure.is_none() {
            self.take_steps(self.attempt.result.steps.len()..end, &mut taken).await;
        }
        taken.held = self.attempt.result.steps.len();
        let latest = self.attempt.flow.steps[from..taken.held].iter().rfind(|step| step.action.changes_page());
        if taken.failure.is_none() && (from == end || latest.is_some_and(leaves)) {
            // All of such a page is described, so also what shows only once it has been scrolled to.
            if self.attempt.settle(Patience::Action).await.is_ok() {
                self.attempt.session.reveal(REVEAL_LIMIT).await.ok();
            }
        }
        Box::pin(self.observe(&mut taken, wants_picture)).await;
        taken
    }

    fn follow(&mut self, flow: Flow) {
        self.attempt.rules.allow_by_step = flow.steps.iter().map(|step| step.allow.clone()).collect();
        self.attempt.flow = self.flows.put(flow);
    }

    /// Gives whether it has, in a new window in which no step is taken yet.
    async fn sign_in_if_turned_away(&mut self, taken: &mut Taken) -> bool {
        let Ok((page, _)) = snapshot::settled(&self.attempt, &Notify::new()).await else { return false };
        if page.status != Some(401) && !address::led_to_login(&self.attempt.visit.asked, &page.url, page.has_login_form)
        {
            return false;
        }
        let flow = Flow { requires_auth: true, ..self.attempt.flow.clone() };
        match Self::open(self.attempt.context, self.flows, &flow).await {
            Ok(mut page) => {
                page.set_variables(self.attempt.bindings().env.clone());
                std::mem::replace(self, page).close().await;
                true
            }
            Err(finding) => {
                taken.notes.push(format!("this is the sign-in page; {}", finding.reason()));
                false
            }
        }
    }

    async fn take_steps(&mut self, steps: Range<usize>, taken: &mut Taken) {
        let attempt = &mut self.attempt;
        let last_input = steps.clone().rfind(|at| attempt.flow.steps[*at].action.is_input());
        let is_alone = steps.start == last_input.unwrap_or(steps.start) && !self.view.1.address.is_empty();
        for index in steps {
            (attempt.index, attempt.deadline) = (index, Instant::now() + attempt.time_limit());
            if Some(index) == last_input && !is_alone {
                // A late page would be put down to the input. Its target shows that the page is there.
                let seen = async {
                    if let Some((target, purpose)) = attempt.step().action.properties().target {
                        let wanted = targets::wanted(attempt, target, purpose);
                        targets::found(attempt, &wanted).await?;
                    }
                    attempt.settle(Patience::Action).await?;
                    Ok(attempt.session.snapshot().await.unwrap_or_default())
                };
                match Box::pin(seen).await {
                    Ok(page) => taken.before_input = page,
                    Err(failure) => return self.give_up(index, failure, taken).await,
                }
            }
            if let Err(failure) = Box::pin(attempt.take_step(index)).await {
                return self.give_up(index, failure, taken).await;
            }
        }
    }

    /// Explains why the step at `index` has failed, and forgets it and those after it.
    async fn give_up(&mut self, index: usize, failure: StepError, taken: &mut Taken) {
        let attempt = &mut self.attempt;
        taken.failure = match failure {
            // An error of an earlier step has been told, and must not stand in for this one.
            StepError::Finding(finding) if finding.rule.status() != Status::Error => Some(*finding),
            failure => Box::pin(ending::explain(attempt, Err(failure))).await,
        };
        attempt.result.steps.truncate(index);
        attempt.session.forget_dialog_answers();
        let answered = attempt.session.activity(|it| it.dialogs.iter().filter(|dialog| dialog.planned).count());
        attempt.pending.dialogs.truncate(answered);
        for planned in attempt.pending.dialogs.iter_mut().filter(|planned| planned.step > index) {
            (planned.step, planned.expected) = (0, None);
        }
    }

    async fn observe(&mut self, taken: &mut Taken, wants_picture: bool) {
        let Self { attempt, view, told, .. } = self;
        let is_fatal =
            |rule| matches!(rule, Rule::FrozenPage | Rule::BrowserFailed | Rule::AppExited | Rule::AppUnreachable);
        let mut after = view.clone();
        taken.is_lost = taken.failure.as_ref().is_some_and(|finding| is_fatal(finding.rule));
        let mut faults = Vec::new();
        if !taken.is_lost && !attempt.visit.asked.is_empty() {
            attempt.deadline = Instant::now() + attempt.time_limit();
            match snapshot::settled(attempt, &Notify::new()).await {
                Ok(seen) => (after, faults) = (seen, snapshot::screen_findings(attempt).await),
                Err(error) => {
                    faults.extend(Box::pin(ending::explain(attempt, Err(error.into()))).await);
                    taken.is_lost = true;
                }
            }
        }
        faults.splice(..0, attempt.review().findings.into_iter().chain(attempt.error_alert()));
        if let Err(StepError::Finding(refused)) = recheck::refuse_false_success(attempt) {
            faults.push(*refused);
        }
        faults.iter_mut().for_each(|fault| fault.location = None);
        taken.faults = faults.iter().filter(|fault| !told.faults.contains(fault)).cloned().collect();
        told.faults = faults;

        attempt.learn_tokens().await;
        let redactor = attempt.redactor();
        let publish = |page: &mut Snapshot| snapshot::publish(page, attempt, &[]);
        after.0 = survey::published(after.0, &redactor);
        taken.before_input.0 = survey::published(std::mem::take(&mut taken.before_input.0), &redactor);
        taken.after = after.clone();
        attempt.session.activity(|activity| tell_activity(activity, &attempt.rules, told, taken));
        if attempt.action_clock != std::mem::replace(&mut told.action_clock, attempt.action_clock) {
            add_brief_texts(attempt, taken);
        }
        [&mut after.1, &mut taken.after.1, &mut taken.before_input.1].into_iter().for_each(publish);
        taken.before = std::mem::replace(view, after);
        if taken.before_input.1.address.is_empty() {
            taken.before_input = taken.before.clone();
        }

        let tabs = attempt.session.tabs().0;
        let opened = tabs.iter().skip(std::mem::replace(&mut told.tabs, tabs.len()));
        let opened = opened.filter(|url| **url != attempt.session.url());
        taken
            .notes
            .extend(opened.map(|url| format!("a tab has opened at {url}; {{ action: tab, to: new }} goes there")));
        taken.notes.append(&mut attempt.result.notes);
        taken.typed.clone_from(&attempt.visit.typing.texts);
        let of_writes = taken.writes.iter_mut().map(|write| &mut write.request);
        let texts = taken.notes.iter_mut().chain(&mut taken.requests).chain(&mut taken.typed).chain(of_writes);
        texts.for_each(|text| redactor.clean(text));
        for finding in taken.failure.iter_mut().chain(&mut taken.faults) {
            *finding = Finding::clone(finding).published(&redactor);
            finding.location = None;
        }
        if wants_picture && !taken.is_lost {
            taken.png = attempt.session.screenshot(&redactor, &[]).await.ok().map(|picture| picture.png);
        }
    }
}

/// Adds the requests, alerts and dialogs that have not been told yet.
fn tell_activity(activity: &Activity, rules: &RuleContext, told: &mut Told, taken: &mut Taken) {
    for request in activity.requests.iter().skip(told.requests) {
        taken.writes.extend(SentWrite::of(request, activity, rules));
        let is_telling = match request.resource {
            Resource::Data => {
                !request.background && (request.is_write() || activity.is_own(&rules.origins, &request.url))
            }
            Resource::Page => request.is_write() || request.status.is_some_and(|status| status >= 400),
            _ => false,
        };
        taken.requests.extend(is_telling.then(|| rules.describe(request)));
    }
    let dialogs = || activity.dialogs.iter().skip(told.dialogs);
    snapshot::add_alerts(&mut taken.after.1, activity.alerts.iter().skip(told.alerts).map(|alert| &alert.text));
    taken.notes.extend(dialogs().map(|dialog| match (dialog.planned, dialog.kind.as_str()) {
        (true, kind) | (_, kind @ "alert") => format!("a dialog ({kind}) said \"{}\"", dialog.message),
        (_, kind) => format!(
            "a dialog ({kind}) said \"{}\", and was cancelled. To accept it, put {{ action: dialog }} after its step, in the same call",
            dialog.message
        ),
    }));
    (told.requests, told.alerts, told.dialogs) =
        (activity.requests.len(), activity.alerts.len(), activity.dialogs.len());
}

/// Adds the short texts that the latest input has brought up, and that went while the page settled.
fn add_brief_texts(attempt: &FlowAttempt<'_>, taken: &mut Taken) {
    let latest = attempt.flow.steps[..taken.held].iter().rfind(|step| step.action.changes_page());
    if !latest.is_some_and(|step| step.action.is_input()) {
        return;
    }
    attempt.session.activity(|activity| {
        let texts = activity.flashes_after(attempt.action_clock).rev().map(|flash| &flash.text);
        let is_message = |text: &&String| text.len() <= 120 && text.contains(char::is_alphabetic);
        let is_dialog = |text: &&String| activity.dialogs.iter().any(|dialog| dialog.message == **text);
        snapshot::add_alerts(&mut taken.after.1, texts.filter(is_message).filter(|text| !is_dialog(text)).take(3));
    });
}
