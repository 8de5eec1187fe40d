//! The logins of the users that `as` steps name.

use std::sync::Arc;

use uiproof_core::lock::locked;
use uiproof_core::project::authentication::{Authentication, Headless, configured_credentials};
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_probe::SavedLogin;

use super::credentials::Credentials;
use super::{Login, Outcome};
use crate::runner::context::{CommandContext, RunContext};

/// Who signs in.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum User {
    /// The user of `credentials`.
    Default,
    /// One of `users`.
    Named(String),
}

impl User {
    pub fn named(command: &CommandContext<'_>, name: &str) -> Result<Self, Box<Finding>> {
        let config = &command.project.config;
        let [configured, _] = configured_credentials(config);
        let is_configured = configured.is_some_and(|user| user.render(&command.bindings) == name);
        match config.as_user(name) {
            Some(_) if !is_configured => Ok(Self::Named(name.to_owned())),
            _ if is_configured || Self::Default.context(command)?.login.user() == Some(name) => Ok(Self::Default),
            _ => {
                let finding = Finding::new(Rule::InvalidFlow, format!("there is no user `{name}`"));
                Err(finding.expected("a name under `users` in _config.yaml, or `credentials.username`").into())
            }
        }
    }

    /// The user's login, which all flows share. If that is still `expired`, it signs in again.
    pub async fn login(&self, context: RunContext<'_>, expired: Option<&Arc<SavedLogin>>) -> Outcome {
        let command = self.context(context.command)?;
        super::current(RunContext { command: &command, app: context.app }, expired).await
    }

    /// A context that signs in as this user. A flow without `requires_auth` has loaded no login so far.
    fn context<'a>(&self, command: &CommandContext<'a>) -> Result<CommandContext<'a>, Box<Finding>> {
        let mut fork = command.fork();
        let problems = match self {
            Self::Default if command.login.is_loaded => Vec::new(),
            Self::Default => fork.load_login(),
            Self::Named(name) => fork.load_login_of(name)?,
        };
        fork.login.outcome = match self {
            Self::Default => Arc::clone(&command.login.outcome),
            Self::Named(name) => Arc::clone(locked(&command.login.of_users).entry(name.clone()).or_default()),
        };
        let Some(problem) = problems.into_iter().find(|problem| problem.is_error()) else { return Ok(fork) };
        let mut finding = Finding::new(Rule::InvalidFlow, problem.message);
        finding.location = problem.location;
        Err(finding.into())
    }
}

impl CommandContext<'_> {
    /// Like [`CommandContext::load_login`]. A way that takes no user's name would sign in the default user instead.
    fn load_login_of(&mut self, name: &str) -> Result<Vec<uiproof_core::input::Diagnostic>, Box<Finding>> {
        let Some(config) = self.project.config.as_user(name) else { return Ok(Vec::new()) };
        let mut problems = Vec::new();
        let [user, password] = configured_credentials(&config).map(|template| {
            let template = template?;
            problems.extend(self.secrets.learn_template(&template, &mut self.bindings));
            Some(template.render(&self.bindings))
        });
        let (user, parsed) = (user.unwrap_or_default(), self.project.login_flow_of(name));
        let flow = parsed.and_then(|parsed| {
            problems.extend(parsed.problems);
            parsed.value
        });
        problems.extend(flow.iter().flat_map(|flow| self.secrets.learn_flow(flow, &mut self.bindings)));
        let authentication = Authentication::of(&self.project.file).and_then(|parsed| parsed.value);
        let in_flow = flow.as_ref().map(|flow| flow.uses_credentials);
        let in_headless = authentication.as_ref().and_then(|described| match described.headless.as_ref()? {
            Headless::Api { body, .. } => Some(body.to_string().contains("{{email}}")),
            Headless::Command { command, .. } => {
                Some(command.contains(described.email_variable.as_deref().unwrap_or("TEST_EMAIL")))
            }
            _ => None,
        });
        if problems.iter().all(|problem| !problem.is_error()) && [in_flow, in_headless].contains(&Some(false)) {
            let finding = Finding::new(Rule::InvalidFlow, format!("the project's login cannot sign in `{name}`"));
            let how = if in_flow == Some(false) {
                "_shared/login.yaml to use {credentials.username}"
            } else {
                "`authentication.headless` to take the user's name"
            };
            return Err(finding.expected(how).actual("it always signs in the same user").into());
        }
        let variables = crate::project::variables::Variables::of(self.project);
        let credentials = Credentials::of_user(user, password);
        self.login = Login { flow, authentication, variables, credentials, is_loaded: true, ..Login::default() };
        Ok(problems)
    }
}
