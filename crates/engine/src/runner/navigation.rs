//! Opening pages, and noticing a sign-in page in place of the one that was asked for.

use std::time::Instant;

use uiproof_core::flow::{Action, Step};
use uiproof_core::project::config;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::{excerpt, mentions};
use uiproof_judge::checks::address;
use uiproof_judge::rules::activity;
use uiproof_probe::{BrowserError, Patience, SavedLogin};

use super::waiting::SLOW_ANSWER;
use super::{FlowAttempt, Result, StepError};
use crate::runner::login;

/// The latest `open`.
#[derive(Default)]
pub(super) struct Visit {
    /// The address that it asked for; empty before the first.
    pub asked: String,
    step: usize,
    /// The activity's clock at its start.
    pub began: u64,
    /// Whether a rehearsal has only looked at it, and has no use for what it may still do.
    pub is_spent: bool,
}

impl FlowAttempt<'_> {
    pub(super) async fn open(&mut self, written: &str) -> Result {
        let url = config::address(&self.rules.base_url, written);
        let url = url
            .map_err(|error| Finding::new(Rule::InvalidFlow, format!("`{written}` is not an address: {error}")))?
            .to_string();
        let is_first = self.visit.asked.is_empty();
        if !is_first && !self.visit.is_spent {
            // Leaving a page would cut short the writes and errors that it still owes.
            self.settle(Patience::Verdict).await?;
            self.refuse_login_page(self.index).await?;
            self.refuse_false_success()?;
            self.look_back().await?;
        }
        self.begin_action().await?;
        self.typing = Default::default();
        self.visit = Visit { asked: url, step: self.index, began: self.action_clock, is_spent: false };
        if is_first && self.session.home().is_some() && matches!(written, "" | "/") {
            // A desktop app has opened its own first page, and may not expect to load it twice.
            self.visit.asked = self.session.url();
            return Ok(());
        }
        self.go().await?;
        if self.is_signed_out().await? {
            let fresh = login::current(self.context, self.login.as_ref()).await?;
            self.session.restore_login(&fresh).await?;
            self.login = Some(fresh);
            self.result.notes.push(format!("the session had expired at step {}, and was renewed", self.index + 1));
            // The refusal that showed the expiry is accounted for.
            self.rules.excused.push(self.action_clock..self.clock() + 1);
            self.go().await?;
            if self.is_signed_out().await? {
                let finding = Finding::new(Rule::LoginFailed, "the page is out of reach even after a fresh login");
                return Err(finding
                    .expected(&self.visit.asked)
                    .actual(format!("ended on {}", self.session.url()))
                    .into());
            }
        }
        Ok(())
    }

    pub(super) async fn reload(&mut self) -> Result {
        // The last action may still be on its way to another address.
        self.settle(Patience::Verdict).await?;
        self.open(&self.session.url()).await
    }

    /// Marks the start of an action: what happens from here on is its doing.
    pub(super) async fn begin_action(&mut self) -> Result {
        self.plan_dialogs().await?;
        self.session.enter_step(if self.is_before_steps { 0 } else { self.index + 1 });
        self.provisional.clear();
        (self.action_clock, self.pictured) = (self.clock(), None);
        Ok(())
    }

    async fn go(&mut self) -> Result {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let (url, before) = (self.visit.asked.clone(), self.clock());
        self.adopt_origin(&url);
        let failed = |actual: String| Finding::new(Rule::RequestFailed, "the page did not load").actual(actual);
        let limit = self.step().timeout.map_or(left, |own| own.min(left));
        let is_reload = matches!(self.step().action, Action::Reload) && self.session.url() == url;
        match if is_reload { self.session.reload(limit).await } else { self.session.open(&url, limit).await } {
            Ok(()) => {}
            Err(BrowserError::Refused(_)) if self.has_declined_to_leave() => return Ok(()),
            Err(BrowserError::Refused(error)) => {
                return Err(match self.context.app.why_down().await {
                    Some(why) => Finding::new(Rule::AppUnreachable, "the app no longer answers").actual(why).into(),
                    None => failed(format!("GET {url} failed with {error}")).into(),
                });
            }
            Err(BrowserError::Unresponsive) => return Err(StepError::OutOfTime),
            Err(error) => return Err(error.into()),
        }
        let landed = self.session.url();
        // A redirect to `www` or to HTTPS is still the app; one to a sign-in service is not.
        if !address::is_elsewhere(&url, &landed)
            || url.trim_end_matches('/') == self.rules.base_url && !address::is_login(&landed)
        {
            self.adopt_origin(&landed);
        }
        match self.session.activity(|activity| activity.page_status(before)) {
            Some(status @ 500..) if !self.rules.lifts(Rule::RequestFailed, self.index + 1) => {
                let review = self.session.activity(|activity| activity::review(activity, &self.rules));
                let is_this = |finding: &Finding| {
                    finding.rule == Rule::RequestFailed
                        && finding.actual.as_ref().is_some_and(|actual| actual.ends_with(&status.to_string()))
                };
                let Some(mut finding) = review.findings.into_iter().find(is_this) else { return Ok(()) };
                finding.causes.extend(self.error_text().await.map(|text| format!("the page says: {text}")));
                Err(finding.into())
            }
            _ => Ok(()),
        }
    }

    /// What an error page says. A dev server puts the compiler's message there.
    async fn error_text(&self) -> Option<String> {
        self.settle(Patience::Action).await.ok()?;
        let text = match self.session.screen().await.ok()?.overlay {
            Some(overlay) => overlay,
            None => self.session.text_of(None).await.ok()?,
        };
        Some(excerpt(&self.context.secrets.redact(&text), 300)).filter(|text| !text.is_empty())
    }

    /// A page that a flow opens by name is the app's own.
    fn adopt_origin(&mut self, url: &str) {
        if let Some(origin) = address::origin(url).filter(|origin| !self.rules.origins.contains(origin)) {
            self.rules.origins.push(origin);
            self.session.set_own_origins(self.rules.origins.clone());
        }
    }

    /// Whether a signed-in flow has just been turned away.
    async fn is_signed_out(&self) -> Result<bool> {
        if self.login.is_none() || self.has_signed_out() || self.rules.lifts(Rule::LoginRedirect, self.index + 1) {
            return Ok(false);
        }
        // A single-page app asks its server first, and only then goes to its sign-in page.
        self.settle(Patience::Action).await?;
        let (landed, has_form) = (self.session.url(), self.has_login_form().await?);
        let is_refused = self.session.activity(|activity| activity.page_status(0)) == Some(401);
        let is_expired =
            is_refused || address::shows_expired_session(&self.visit.asked, &landed, &self.rules.base_url, has_form);
        let later = self.flow.steps[self.index + 1..]
            .iter()
            .take_while(|step| !step.action.is_input() && !matches!(step.action, Action::Open { .. }));
        Ok(is_expired && !later.into_iter().any(|step| self.expects_address(step, &landed)))
    }

    async fn has_login_form(&self) -> Result<bool> {
        match self.session.screen().await {
            Err(BrowserError::Gone) => Ok(false),
            screen => Ok(screen?.has_login_form),
        }
    }

    fn has_signed_out(&self) -> bool {
        self.flow.steps[..=self.index].iter().any(|step| step.action.signs_out())
    }

    fn expects_address(&self, step: &Step, url: &str) -> bool {
        matches!(&step.action, Action::AssertUrl { expected } if address::matches(&self.text(expected), url, &self.rules.base_url))
    }

    /// Fails if the steps since the latest `open`, up to `end`, have run on a sign-in page that none of them is about.
    pub(super) async fn refuse_login_page(&self, end: usize) -> Result {
        let (asked, landed) = (&self.visit.asked, self.session.url());
        let steps = self.flow.steps.get(self.visit.step..end).unwrap_or_default();
        let is_about_login = |step: &Step| {
            let words = ["sign in", "signin", "log in", "login", "password", "connexion", "signed out", "logged out"];
            self.expects_address(step, &landed)
                || !matches!(step.action, Action::Open { .. })
                    && words.iter().any(|word| mentions(&step.action.title(), word))
        };
        // A visitor's click may well lead there.
        let went_there = self.login.is_none()
            && steps
                .iter()
                .zip(&self.result.steps[self.visit.step..])
                .any(|(step, result)| step.action.is_input() && result.held);
        if !address::is_elsewhere(asked, &landed)
            || went_there
            || self.has_signed_out()
            || steps.iter().any(is_about_login)
            || self.rules.lifts(Rule::LoginRedirect, self.visit.step + 1)
        {
            return Ok(());
        }
        if address::led_to_login(asked, &landed, !address::is_login(&landed) && self.has_login_form().await?) {
            let finding =
                Finding::new(Rule::LoginRedirect, "the flow ended up on a sign-in page").expected(asked).actual(landed);
            return Err(finding.in_step(self.visit.step + 1).at(&self.flow.steps[self.visit.step].span).into());
        }
        Ok(())
    }

    /// For the login flow: its session, unless the page still asks for the password.
    pub(super) async fn save_login(&mut self) -> Result<SavedLogin> {
        self.session.settle(Patience::Verdict, SLOW_ANSWER).await?;
        if self.has_login_form().await? {
            let finding = Finding::new(Rule::CheckFailed, "the sign-in form is still there")
                .actual(format!("the page shows \"{}\"", self.session.text_of(None).await?));
            return Err(finding.at(&self.step().span).into());
        }
        Ok(self.session.save_login().await?)
    }
}
