//! `open`, `reload`, `back` and `forward`, and renewing a session that turns out to have expired.

use uiproof_core::project::config;
use uiproof_core::text::excerpt;
use uiproof_judge::checks::{address, history};
use uiproof_judge::rules::login_redirect::Landing;
use uiproof_judge::rules::request_failed;
use uiproof_probe::BrowserError;

use crate::runner::actions::{dialog, keyboard, mock};
use crate::runner::attempt::recheck;
use crate::runner::prelude::*;
use crate::runner::{actions, login};

/// The latest `open`.
#[derive(Default)]
pub struct Visit {
    /// The address that it asked for; empty before the first.
    pub asked: String,
    step: usize,
    /// The activity's clock at its start.
    pub began: u64,
    pub typing: keyboard::Typing,
    /// Whether an explorer has only looked at it, and has no use for what it may still do.
    pub is_spent: bool,
    /// Whether no step asks for it. What it sets off belongs to step 0.
    pub is_before_steps: bool,
}

impl Visit {
    /// Goes on at `url` with the step at `index`, after steps that were about another page. An unopened one stays so.
    pub fn resume(&mut self, index: usize, clock: u64, url: String) {
        (self.step, self.began) = (index, clock);
        self.typing.fills.clear();
        if !self.asked.is_empty() {
            self.asked = url;
        }
    }
}

/// Lets the current page finish. Leaving it would cut short the writes and errors that it still owes.
pub async fn leave(attempt: &mut FlowAttempt<'_>) -> Result {
    if attempt.visit.asked.is_empty() || attempt.visit.is_spent {
        return Ok(());
    }
    attempt.settle(Patience::Verdict).await?;
    refuse_login_page(attempt, attempt.index).await?;
    recheck::refuse_false_success(attempt)?;
    actions::look_back(attempt).await
}

/// `back` and `forward`.
pub async fn travel(attempt: &mut FlowAttempt<'_>, forward: bool) -> Result {
    leave(attempt).await?;
    actions::begin_action(attempt).await?;
    // A single-page app keeps its document, in which this is one more input.
    attempt.session.begin_input().await?;
    let limit = attempt.step().timeout.unwrap_or(Duration::MAX).min(attempt.time_left());
    // After "stay", the driver goes on waiting for a page that never comes.
    let stays = async {
        while !dialog::has_declined_to_leave(attempt) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let moved = tokio::select! {
        biased;
        () = stays => return Ok(()),
        moved = attempt.session.travel(forward, limit) => moved,
    };
    let has_moved = match moved {
        Err(BrowserError::Refused(_)) if dialog::has_declined_to_leave(attempt) => return Ok(()),
        Err(BrowserError::Refused(error)) => {
            return Err(request_failed::of_unopened(&attempt.session.url(), &error).into());
        }
        Err(BrowserError::Unresponsive) => return Err(StepError::OutOfTime),
        moved => moved?,
    };
    attempt.visit.resume(attempt.index, attempt.action_clock, attempt.session.url());
    Ok(history::check(forward, has_moved, &attempt.visit.asked)?)
}

pub async fn open(attempt: &mut FlowAttempt<'_>, written: &str) -> Result {
    let url = config::address(&attempt.rules.base_url, written);
    let url = url
        .map_err(|error| Finding::new(Rule::InvalidFlow, format!("`{written}` is not an address: {error}")))?
        .to_string();
    let is_first = attempt.visit.asked.is_empty();
    mock::start(attempt).await?;
    leave(attempt).await?;
    actions::begin_action(attempt).await?;
    attempt.visit = Visit {
        asked: url,
        step: attempt.index,
        began: attempt.action_clock,
        is_before_steps: attempt.visit.is_before_steps,
        ..Visit::default()
    };
    if is_first && attempt.session.home().is_some() && matches!(written, "" | "/") {
        // A desktop app has opened its own first page, and may not expect to load it twice.
        attempt.visit.asked = attempt.session.url();
        return Ok(());
    }
    go(attempt).await?;
    if is_signed_out(attempt).await? {
        let fresh = match &attempt.users.current {
            Some(user) => user.login(attempt.context, attempt.login.as_ref()).await?,
            None => login::current(attempt.context, attempt.login.as_ref()).await?,
        };
        attempt.session.restore_login(&fresh, &attempt.context.emulation(&attempt.flow.state)).await?;
        attempt.login = Some(fresh);
        attempt.note(format!("the session had expired at step {}, and was renewed", attempt.number()));
        // The refusal that showed the expiry is accounted for.
        attempt.rules.excused.push(attempt.action_clock..attempt.clock() + 1);
        go(attempt).await?;
        if is_signed_out(attempt).await? {
            let finding = Finding::new(Rule::LoginFailed, "the page is out of reach even after a fresh login");
            return Err(finding
                .expected(&attempt.visit.asked)
                .actual(format!("ended on {}", attempt.session.url()))
                .into());
        }
    }
    Ok(())
}

pub async fn reload(attempt: &mut FlowAttempt<'_>) -> Result {
    // The last action may still be on its way to another address.
    attempt.settle(Patience::Verdict).await?;
    open(attempt, &attempt.session.url()).await
}

async fn go(attempt: &mut FlowAttempt<'_>) -> Result {
    let left = attempt.time_left();
    let (url, before) = (attempt.visit.asked.clone(), attempt.clock());
    adopt_origin(attempt, &url);
    // The `timeout` of a step that opens the home page in passing is about that step's own work.
    let own = attempt.step().timeout.filter(|_| matches!(attempt.step().action, Action::Open { .. } | Action::Reload));
    let limit = own.map_or(left, |own| own.min(left));
    let is_reload = attempt.step().action.kind() == ActionKind::History && attempt.session.url() == url;
    match if is_reload { attempt.session.reload(limit).await } else { attempt.session.open(&url, limit).await } {
        Ok(()) => {}
        Err(BrowserError::Refused(_)) if dialog::has_declined_to_leave(attempt) => return Ok(()),
        Err(BrowserError::Refused(error)) => {
            let down = attempt.context.app_down().await;
            return Err(down.unwrap_or_else(|| request_failed::of_unopened(&url, &error)).into());
        }
        Err(BrowserError::Unresponsive) => return Err(StepError::OutOfTime),
        Err(error) => return Err(error.into()),
    }
    let landed = attempt.session.url();
    if address::stays_in_app(&url, &landed, &attempt.rules.base_url) {
        adopt_origin(attempt, &landed);
    }
    let failure =
        attempt.session.activity(|activity| request_failed::of_server_error(activity, &attempt.rules, before));
    let Some(mut finding) = failure else { return Ok(()) };
    finding.causes.extend(error_text(attempt).await.map(|text| format!("the page says: {text}")));
    Err(finding.into())
}

/// What an error page says. A dev server puts the compiler's message there.
async fn error_text(attempt: &FlowAttempt<'_>) -> Option<String> {
    attempt.settle(Patience::Action).await.ok()?;
    let text = match attempt.session.screen().await.ok()?.overlay {
        Some(overlay) => overlay,
        None => attempt.session.text_of(None).await.ok()?,
    };
    Some(excerpt(&attempt.context.secrets.redact(&text), 300)).filter(|text| !text.is_empty())
}

/// A page that a flow opens by name is the app's own.
fn adopt_origin(attempt: &mut FlowAttempt<'_>, url: &str) {
    if let Some(origin) = address::origin(url).filter(|origin| !attempt.rules.origins.contains(origin)) {
        attempt.rules.origins.push(origin);
        attempt.session.set_own_origins(attempt.rules.origins.clone());
    }
}

fn landing<'a>(attempt: &'a FlowAttempt<'_>) -> Landing<'a> {
    let FlowAttempt { flow, rules, visit, login, index, session, .. } = attempt;
    let (bindings, steps) = (attempt.bindings(), visit.step..=*index);
    Landing { flow, bindings, rules, is_signed_in: login.is_some(), steps, asked: &visit.asked, landed: session.url() }
}

/// Whether a signed-in flow has just been turned away.
async fn is_signed_out(attempt: &FlowAttempt<'_>) -> Result<bool> {
    if !landing(attempt).needs_session() {
        return Ok(false);
    }
    // A single-page app asks its server first, and only then goes to its sign-in page.
    attempt.settle(Patience::Action).await?;
    let (landing, has_form) = (landing(attempt), has_login_form(attempt).await?);
    Ok(attempt.session.activity(|activity| landing.shows_expiry(activity, has_form)))
}

pub async fn has_login_form(attempt: &FlowAttempt<'_>) -> Result<bool> {
    match attempt.session.screen().await {
        Err(BrowserError::Gone) => Ok(false),
        screen => Ok(screen?.has_login_form),
    }
}

/// Fails if the steps since the latest `open`, up to `end`, have run on a sign-in page that none of them is about.
pub async fn refuse_login_page(attempt: &FlowAttempt<'_>, end: usize) -> Result {
    let landing = landing(attempt);
    if landing.is_unexplained(end, &attempt.result.steps) {
        landing.check(!address::is_login(&landing.landed) && has_login_form(attempt).await?)?;
    }
    Ok(())
}
