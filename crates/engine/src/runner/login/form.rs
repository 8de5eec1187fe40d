//! Finding a sign-in form and filling it in, on one page or over several.

use std::time::{Duration, Instant};

use uiproof_core::flow::Button;
use uiproof_core::observation::{Candidate, ElementKind, Fit, Purpose};
use uiproof_core::project::authentication::Method;
use uiproof_core::text::phrase::Matching;
use uiproof_judge::checks::address;
use uiproof_probe::{BrowserError, Intent, Patience, Session, TextEntry};

use super::methods::{LoginAttempt, Result};
use crate::runner::context::Entry;

const LOGIN_PATHS: [&str; 8] = [
    "/login",
    "/signin",
    "/sign-in",
    "/auth/login",
    "/auth/signin",
    "/user/login",
    "/users/sign_in",
    "/accounts/login",
];
const PASSWORD_FIELD: &str = r#"input[type="password"]:not([autocomplete="new-password"])"#;
/// The most telling first.
const USER_FIELDS: [&str; 4] = [
    r#"input[autocomplete~="username"]"#,
    r#"input[type="email"]"#,
    r#"input:is([name*="user" i], [name*="mail" i], [name*="login" i], [id*="user" i], [id*="mail" i]):not([type="password"])"#,
    r#"input:is([type="text"], :not([type]))"#,
];
const CODE_FIELDS: &str = r#"input:is([autocomplete="one-time-code"], [inputmode="numeric"], [maxlength="1"], [name*="code" i], [name*="otp" i])"#;
const SIGN_IN: [&str; 5] = ["Sign in", "Log in", "Login", "Se connecter", "Anmelden"];
const GO_ON: [&str; 5] = ["Continue", "Next", "Verify", "Send code", "Submit"];
const PAUSE: Duration = Duration::from_millis(50);

struct Form<'a> {
    attempt: &'a LoginAttempt<'a>,
    session: &'a Session,
}

impl LoginAttempt<'_> {
    pub(super) async fn by_form(&self) -> Result {
        self.user()?;
        if self.described.method == Method::Code {
            self.require_code_source()?;
        } else {
            self.password()?;
        }
        // A probe can be pointed at any site, and that must not be given the project's password.
        let own = || {
            self.context
                .project
                .app_plan(None, &self.context.bindings)
                .ok()?
                .base_url
                .and_then(|url| address::origin(&url))
        };
        if !self.context.app.is_local() && own() != address::origin(&self.context.app.base_url) {
            return Err("the site is neither local nor the project's own, so it gets no credentials".into());
        }
        let (session, _) = self.context.session(None, Entry::Stranger).await?;
        let saved = Form { attempt: self, session: &session }.sign_in().await;
        session.close().await;
        saved
    }
}

impl Form<'_> {
    async fn sign_in(&self) -> Result {
        let (attempt, selectors) = (self.attempt, &self.attempt.described.selectors);
        self.find_page().await?;
        let user = self.wait_for("a field for the user's name", async || self.user_field().await).await?;
        self.enter(&user, attempt.user()?).await?;
        let last = if attempt.described.method == Method::Code {
            self.submit(&user, selectors.submit.as_deref()).await?;
            self.enter_code().await?
        } else {
            let selector = selectors.password.as_deref().unwrap_or(PASSWORD_FIELD);
            if self.shown(selector, None, Purpose::Fill).await?.is_empty() {
                self.submit(&user, selectors.submit.as_deref()).await?;
            }
            let only = async || Ok(only(self.shown(selector, None, Purpose::Fill).await?));
            let field = self.wait_for("one password field", only).await?;
            self.enter(&field, attempt.password()?).await?;
            self.submit(&field, selectors.submit.as_deref()).await?;
            selector
        };
        let is_gone = async || Ok(self.shown(last, None, Purpose::Fill).await?.is_empty().then_some(()));
        if self.poll(is_gone).await?.is_none() {
            return Err(self.with_page("it is still there after it was sent").await.into());
        }
        self.settle().await?;
        if let Some(status @ 400..) =
            self.session.activity(|activity| activity.page_status(0)).filter(|status| *status != 404)
        {
            return Err(self.with_page(&format!("it led to a page with the status {status}")).await.into());
        }
        Ok(self.session.save_login().await?)
    }

    /// Opens `routes.login`; or else tries the front page, its sign-in link and the usual paths.
    async fn find_page(&self) -> Result<()> {
        let attempt = self.attempt;
        if let Some(route) = &attempt.described.login_route {
            return attempt.open(self.session, attempt.address(route)?.as_str()).await;
        }
        attempt.open(self.session, &attempt.context.app.base_url).await?;
        let mut places = Vec::new();
        for name in SIGN_IN {
            places.extend(self.shown(name, None, Purpose::Point).await?.into_iter().filter_map(|link| link.address));
        }
        places.retain(|link| self.is_own(link));
        places.truncate(2);
        for place in places.iter().map(String::as_str).chain(LOGIN_PATHS) {
            if self.is_sign_in_page().await? {
                return Ok(());
            }
            attempt.open(self.session, attempt.address(place)?.as_str()).await?;
        }
        if self.is_sign_in_page().await? {
            return Ok(());
        }
        Err("there is none on the front page or at a usual path; set `authentication.routes.login`".into())
    }

    async fn is_sign_in_page(&self) -> Result<bool> {
        let is_named = address::is_login(&self.session.url())
            && self.session.activity(|activity| activity.page_status(0)) != Some(404);
        Ok(self.session.screen().await?.has_login_form || is_named && self.user_field().await?.is_some())
    }

    fn is_own(&self, url: &str) -> bool {
        let context = self.attempt.context;
        address::origin(url).is_some_and(|origin| context.origins(&context.app.base_url).contains(&origin))
    }

    async fn shown(&self, target: &str, within: Option<&str>, purpose: Purpose) -> Result<Vec<Candidate>> {
        let look = || self.session.candidates(target, within, None, purpose, Matching::Words);
        let mut found = look().await;
        if let Err(BrowserError::Gone) = found {
            self.settle().await?;
            found = look().await;
        }
        Ok(found?.into_iter().filter(|candidate| candidate.hidden.is_none()).collect())
    }

    /// The form around the password field, which keeps a search box or a newsletter field out.
    async fn scope(&self) -> Result<Option<String>> {
        let form = format!("form:has({PASSWORD_FIELD})");
        Ok((!self.shown(PASSWORD_FIELD, Some(&form), Purpose::Fill).await?.is_empty()).then_some(form))
    }

    async fn user_field(&self) -> Result<Option<Candidate>> {
        if let Some(selector) = &self.attempt.described.selectors.email {
            return Ok(only(self.shown(selector, None, Purpose::Fill).await?));
        }
        let scope = self.scope().await?;
        for selector in USER_FIELDS {
            if let Some(field) = only(self.shown(selector, scope.as_deref(), Purpose::Fill).await?) {
                return Ok(Some(field));
            }
        }
        Ok(None)
    }

    /// Types the code, and gives the selector of its fields.
    async fn enter_code(&self) -> Result<&str> {
        let selectors = &self.attempt.described.selectors;
        let selector = selectors.code.as_deref().unwrap_or(CODE_FIELDS);
        let some = async || Ok(Some(self.shown(selector, None, Purpose::Fill).await?).filter(|all| !all.is_empty()));
        let fields = self.wait_for("a field for the code", some).await?;
        let code = self.attempt.supabase_code().await?;
        match &fields[..] {
            [field] => self.enter(field, &code).await?,
            boxes => {
                for (field, digit) in boxes.iter().zip(code.chars()) {
                    self.enter(field, &digit.to_string()).await?;
                }
            }
        }
        // Many forms send themselves after the last digit.
        self.settle().await?;
        if let Some(field) = self.shown(selector, None, Purpose::Fill).await?.last() {
            self.submit(field, selectors.verify.as_deref()).await?;
        }
        Ok(selector)
    }

    async fn enter(&self, field: &Candidate, value: &str) -> Result<()> {
        // Only a project that describes its login may send it to a hosted sign-in page.
        let url = self.session.url();
        if !self.is_own(&url) && self.attempt.context.login.authentication.is_none() {
            let place = address::origin(&url).unwrap_or_default();
            return Err(format!("it is on {place}, which gets no credentials unless `origins` lists it").into());
        }
        let blocked = |obstacle: &dyn std::fmt::Display| format!("cannot fill {}: {obstacle}", field.description);
        self.session.aim(field, Intent::Enter).await?.map_err(|obstacle| blocked(&obstacle))?;
        match self.session.fill(field, value, TextEntry::Insert).await? {
            true => Ok(()),
            false => Err(blocked(&"it does not take the focus").into()),
        }
    }

    /// Clicks the named button, or one with a usual name; without one, presses Enter in `field`.
    async fn submit(&self, field: &Candidate, named: Option<&str>) -> Result<()> {
        let button = match named {
            Some(selector) => {
                let last = async || Ok(self.shown(selector, None, Purpose::Point).await?.pop());
                Some(self.wait_for(&format!("`{selector}`"), last).await?)
            }
            None => self.usual_button().await?,
        };
        match button {
            Some(button) => {
                // A form enables its button once it has checked the fields.
                let aim = async || Ok(self.session.aim(&button, Intent::Click).await?.ok());
                let aim = self.wait_for(&format!("a usable {}", button.description), aim).await?;
                if let Some(hit) = self.session.click(&button, &aim, Button::Left, 1).await? {
                    return Err(format!("the click on {} lands on {hit}", button.description).into());
                }
            }
            None => {
                self.session.focus(field).await?;
                self.session.press("Enter").await?;
            }
        }
        self.settle().await
    }

    /// Whole names only: "Sign in with Google" is another way in.
    async fn usual_button(&self) -> Result<Option<Candidate>> {
        let scope = self.scope().await?;
        let is_button =
            |one: &Candidate| one.fit <= Fit::Loose && one.kind == ElementKind::Control && one.address.is_none();
        for name in GO_ON.into_iter().chain(SIGN_IN) {
            if let Some(button) = self.shown(name, scope.as_deref(), Purpose::Point).await?.into_iter().rfind(is_button)
            {
                return Ok(Some(button));
            }
        }
        Ok(None)
    }

    async fn settle(&self) -> Result<()> {
        self.session.settle(Patience::Verdict, self.attempt.limit()).await?;
        Ok(())
    }

    /// Looks until `look` finds something, for as long as a step may wait.
    async fn poll<T, F: Future<Output = Result<Option<T>>>>(&self, look: impl Fn() -> F) -> Result<Option<T>> {
        let deadline = Instant::now() + self.attempt.context.project.config.step_timeout;
        loop {
            match look().await? {
                None if Instant::now() < deadline => tokio::time::sleep(PAUSE).await,
                found => return Ok(found),
            }
        }
    }

    async fn wait_for<T, F: Future<Output = Result<Option<T>>>>(&self, what: &str, look: impl Fn() -> F) -> Result<T> {
        match self.poll(look).await? {
            Some(found) => Ok(found),
            None => Err(self.with_page(&format!("{what} is missing")).await.into()),
        }
    }

    async fn with_page(&self, problem: &str) -> String {
        let (url, text) = (self.session.url(), self.session.text_of(None).await.unwrap_or_default());
        format!("{problem}; {} shows \"{text}\"", self.attempt.short(&url))
    }
}

fn only(mut candidates: Vec<Candidate>) -> Option<Candidate> {
    candidates.pop().filter(|_| candidates.is_empty())
}
