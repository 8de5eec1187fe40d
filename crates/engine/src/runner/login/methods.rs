//! The ways to sign in, in their order, and the questions that are left when none works.

use uiproof_core::project::authentication::{Authentication, Headless, Method};
use uiproof_core::project::config;
use uiproof_judge::checks::address;
use uiproof_probe::{BrowserError, Patience, SavedLogin, Session};
use url::Url;

use crate::prelude::*;
use crate::runner::context::{Entry, RunContext};
use crate::runner::waiting::browser_failed;

const QUESTIONS: [&str; 3] = [
    "What auth provider does this project use?",
    "Can you provide test credentials?",
    "Are there env vars I should check?",
];

/// Why a method gave no login.
#[derive(derive_more::From)]
pub(super) enum Setback {
    /// This way does not work; another may.
    #[from(String, &str)]
    Reason(String),
    /// No way can work now.
    Browser(BrowserError),
}

pub(super) type Result<T = SavedLogin> = std::result::Result<T, Setback>;

impl From<uiproof_probe::LoginError> for Setback {
    fn from(error: uiproof_probe::LoginError) -> Self {
        Self::Reason(error.to_string())
    }
}

impl From<BrowserError> for Setback {
    fn from(error: BrowserError) -> Self {
        match error {
            BrowserError::Crashed(_) | BrowserError::Launch(_) => Self::Browser(error),
            other => Self::Reason(other.to_string()),
        }
    }
}

#[derive(Debug, PartialEq)]
enum SignInMethod {
    Helper(String),
    Headless(Headless),
    Form,
}

impl SignInMethod {
    fn name(&self) -> String {
        match self {
            Self::Helper(module) => return module.clone(),
            Self::Headless(Headless::SupabaseAdmin) => "Supabase's admin API",
            Self::Headless(Headless::SupabasePassword) => "Supabase",
            Self::Headless(Headless::NextAuth) => "NextAuth",
            Self::Headless(Headless::Api { .. }) => "`headless.endpoint`",
            Self::Headless(Headless::Command { .. }) => "`headless.command`",
            Self::Form => "the sign-in form",
        }
        .to_owned()
    }
}

/// The methods after the login flow. A project that has that flow has said how its form works, so none is guessed.
fn methods(described: &Authentication, has_flow: bool) -> Vec<SignInMethod> {
    let mut methods: Vec<_> = described.helper_module.iter().cloned().map(SignInMethod::Helper).collect();
    methods.extend(described.headless.clone().map(SignInMethod::Headless));
    if described.forbids_fallback && !methods.is_empty() {
        return methods;
    }
    // An app that keeps its own codes does not use those of its provider.
    let of_provider = Headless::of(described.method, described.provider).filter(|_| described.codes.is_none());
    methods.extend(of_provider.filter(|way| Some(way) != described.headless.as_ref()).map(SignInMethod::Headless));
    methods.extend((!has_flow).then_some(SignInMethod::Form));
    methods
}

/// Tries each way once, and gives the first login that works.
pub(super) async fn sign_in(context: RunContext<'_>) -> std::result::Result<SavedLogin, Box<Finding>> {
    let login = &context.command.login;
    let of_flow = match &login.flow {
        Some(flow) => match super::flow::by_flow(context, flow).await {
            Err(finding) if finding.rule == Rule::LoginFailed => Some(finding),
            settled => return settled,
        },
        None => None,
    };
    let warn = |reason: &str| {
        let warning = Diagnostic::warning(format!("no login by {}", excerpt(&context.secrets.redact(reason), 400)));
        context.engine.emit(Event::ProblemFound(&warning));
    };
    let attempt = LoginAttempt { context, described: login.authentication.clone().unwrap_or_default() };
    let methods = methods(&attempt.described, of_flow.is_some());
    if let Some(finding) = of_flow.as_ref().filter(|_| !methods.is_empty()) {
        warn(&format!("_shared/login.yaml: {}", finding.reason()));
    }
    let mut reasons: Vec<_> = login.preset.iter().map(|_| "the saved state: it has expired".to_owned()).collect();
    reasons.iter().for_each(|reason| warn(reason));
    for sign_in_method in methods {
        let limit = context.project.config.flow_timeout;
        let late = |_| Err(format!("it did not finish within {}", uiproof_core::text::duration::display(limit)).into());
        match tokio::time::timeout(limit, attempt.by(&sign_in_method)).await.unwrap_or_else(late) {
            Ok(saved) => return Ok(saved),
            Err(Setback::Browser(error)) => {
                return Err(browser_failed(&error).into());
            }
            Err(Setback::Reason(why)) => {
                let reason = format!("{}: {why}", sign_in_method.name());
                warn(&reason);
                reasons.push(reason);
            }
        }
    }
    let finding = match (of_flow, context.app_down().await) {
        (Some(finding), _) => *finding,
        (None, Some(down)) => down,
        (None, None) => QUESTIONS
            .into_iter()
            .fold(Finding::new(Rule::NeedsLogin, "this needs a login, and none works"), Finding::cause),
    };
    Err(reasons.into_iter().fold(finding, Finding::cause).published(&context.secrets.redactor()).into())
}

/// What every method works with.
pub(super) struct LoginAttempt<'a> {
    pub context: RunContext<'a>,
    /// The project's `authentication`, or the defaults.
    pub described: Authentication,
}

impl LoginAttempt<'_> {
    async fn by(&self, sign_in_method: &SignInMethod) -> Result {
        let saved = match sign_in_method {
            SignInMethod::Helper(module) => self.by_helper(module).await,
            SignInMethod::Headless(Headless::SupabaseAdmin) => self.by_supabase_link().await,
            SignInMethod::Headless(Headless::SupabasePassword) => self.by_supabase_password().await,
            SignInMethod::Headless(Headless::NextAuth) => self.by_nextauth().await,
            SignInMethod::Headless(Headless::Api { endpoint, body, token_path }) => {
                self.by_endpoint(endpoint, body, token_path.as_deref()).await
            }
            SignInMethod::Headless(Headless::Command { command, output }) => self.by_command(command, output).await,
            SignInMethod::Form if self.described.method == Method::OAuth => {
                Err("an OAuth login needs _shared/login.yaml, `headless` or a saved state".into())
            }
            SignInMethod::Form => self.by_form().await,
        }?;
        self.context.learn_tokens(&saved);
        if saved.is_empty() {
            return Err("it left no cookie and nothing in storage".into());
        }
        self.proven(saved).await
    }

    /// Visits `routes.authenticated`, if the project names it. The app may renew a token then, so it is saved again.
    async fn proven(&self, saved: SavedLogin) -> Result {
        let Some(route) = &self.described.authenticated_route else { return Ok(saved) };
        let asked = self.address(route)?;
        let (session, _) = self.context.session(None, Entry::Saved(Arc::new(saved))).await?;
        let visit = async {
            self.open(&session, asked.as_str()).await?;
            let (landed, has_form) = (session.url(), session.screen().await?.has_login_form);
            if address::shows_expired_session(asked.as_str(), &landed, &self.context.app.base_url, has_form) {
                return Err(
                    format!("the app does not accept its session: {route} ends on {}", self.short(&landed)).into()
                );
            }
            match session.activity(|activity| activity.page_status(0)) {
                Some(status @ (401 | 403)) => {
                    Err(format!("the app does not accept its session: {route} returned {status}").into())
                }
                _ => Ok(session.save_login().await?),
            }
        };
        let saved = visit.await;
        session.close().await;
        saved
    }

    pub async fn open(&self, session: &Session, url: &str) -> Result<()> {
        session.open(url, self.limit()).await?;
        session.settle(Patience::Verdict, self.context.project.config.step_timeout).await?;
        Ok(())
    }

    /// How long one answer may take. A dev server compiles a route when it is first asked for.
    pub fn limit(&self) -> Duration {
        self.context.project.config.flow_timeout / 2
    }

    pub fn address(&self, path: &str) -> Result<Url> {
        Ok(config::address(&self.context.app.base_url, path)
            .map_err(|error| format!("`{path}` is not an address: {error}"))?)
    }

    /// An address for a message. Its query may hold a token.
    pub fn short<'u>(&self, url: &'u str) -> &'u str {
        address::short(url, &self.context.app.base_url).split(['?', '#']).next().unwrap_or_default()
    }

    pub fn user(&self) -> Result<&str> {
        Ok(self.context.command.login.credentials.user.as_deref().map_err(ToString::to_string)?)
    }

    pub fn password(&self) -> Result<&str> {
        Ok(self.context.command.login.credentials.password.as_deref().map_err(ToString::to_string)?)
    }
}

#[cfg(test)]
mod tests {
    use uiproof_core::project::authentication::Provider;

    use super::*;

    #[test]
    fn no_way_is_tried_twice_and_the_form_comes_last() {
        let mut described = Authentication::default();
        assert_eq!((methods(&described, false), methods(&described, true)), (vec![SignInMethod::Form], vec![]));
        (described.provider, described.headless) = (Provider::NextAuth, Some(Headless::NextAuth));
        described.helper_module = Some("in.js".into());
        let all =
            [SignInMethod::Helper("in.js".into()), SignInMethod::Headless(Headless::NextAuth), SignInMethod::Form];
        assert_eq!(methods(&described, false), all);
        described.forbids_fallback = true;
        assert_eq!(methods(&described, false), all[..2]);
    }
}
