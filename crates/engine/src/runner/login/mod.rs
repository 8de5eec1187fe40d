//! One login for all workers, renewed once for all of them when it expires.

mod credentials;
mod flow;
mod form;
mod methods;
mod nextauth;
mod supabase;
mod tokens;
mod users;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use uiproof_core::export::STORAGE_STATE_VARIABLE;
use uiproof_core::flow::Flow;
use uiproof_core::input::{Diagnostic, Parsed};
use uiproof_core::project::authentication::Authentication;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_probe::SavedLogin;

use crate::project::variables::Variables;
use crate::runner::context::{CommandContext, RunContext};
use credentials::Credentials;
pub(crate) use users::User;

type Outcome = Result<Arc<SavedLogin>, Box<Finding>>;

type Shared = Arc<Mutex<Option<Outcome>>>;

/// Its clones share the one login.
#[derive(Default, Clone)]
pub(crate) struct Login {
    pub flow: Option<Flow>,
    /// A state that the user has saved: it is tried first.
    preset: Option<Arc<SavedLogin>>,
    authentication: Option<Authentication>,
    variables: Variables,
    credentials: Credentials,
    /// A failure is kept too: trying a wrong password again for every flow could lock the account.
    outcome: Shared,
    /// The same for each of the config's `users`, by name.
    of_users: Arc<std::sync::Mutex<HashMap<String, Shared>>>,
    is_loaded: bool,
}

impl Login {
    /// A login that starts from `saved`. [`CommandContext::load_login`] adds the other methods, for when it has expired.
    pub fn preset(saved: SavedLogin) -> Self {
        Self { preset: Some(Arc::new(saved)), ..Self::default() }
    }

    /// Signs in with these in place of the project's credentials.
    pub fn use_account(&mut self, user: Option<&str>, password: Option<&str>) {
        for (given, own) in [(user, &mut self.credentials.user), (password, &mut self.credentials.password)] {
            given.into_iter().for_each(|given| *own = Ok(given.to_owned()));
        }
    }

    pub fn user(&self) -> Option<&str> {
        self.credentials.user.as_deref().ok()
    }

    /// Whether the project says nothing of how to sign in.
    pub fn is_undescribed(&self) -> bool {
        self.flow.is_none() && self.preset.is_none() && self.authentication.is_none()
    }
}

impl CommandContext<'_> {
    /// Reads all that the project says about signing in, and gives its problems.
    pub fn load_login(&mut self) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        if self.login.preset.is_none() {
            match self.saved_state() {
                Ok(saved) => self.login = saved.map(Login::preset).unwrap_or_default(),
                Err(problem) => problems.push(problem),
            }
        }
        self.login.preset.iter().for_each(|saved| self.learn_tokens(saved));
        if let Some(Parsed { value, problems: own }) = self.project.login_flow() {
            problems.extend(own);
            problems.extend(value.iter().flat_map(|flow| self.secrets.learn_flow(flow, &mut self.bindings)));
            self.login.flow = value;
        }
        if let Some(Parsed { value, problems: own }) = Authentication::of(&self.project.file) {
            problems.extend(own);
            self.login.authentication = value;
        }
        self.login.variables = Variables::of(self.project);
        self.login.credentials = Credentials::find(self);
        self.login.is_loaded = true;
        problems
    }

    fn saved_state(&self) -> Result<Option<SavedLogin>, Diagnostic> {
        let Some(path) = std::env::var_os(STORAGE_STATE_VARIABLE).filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let help = format!("{STORAGE_STATE_VARIABLE} must name a storage-state file of Playwright");
        // Without its place, since the excerpt would show the tokens.
        let source = self.project.source(&self.project.root.join(path));
        let source = source.map_err(|problem| Diagnostic::error(problem.message).help(&help))?;
        let unusable = |why| Diagnostic::error(format!("{} cannot be used: {why}", source.name())).help(&help);
        SavedLogin::from_storage_state(source.text()).map(Some).map_err(unusable)
    }

    /// Takes the tokens of `saved` in as secrets.
    pub fn learn_tokens(&self, saved: &SavedLogin) {
        for token in saved.tokens() {
            self.secrets.add(token, tokens::LABEL);
        }
    }
}

/// The saved login. If that is still `expired`, it signs in again.
///
/// Boxed, because signing in is a flow, and a flow may ask for a login.
pub(crate) fn current<'a>(context: RunContext<'a>, expired: Option<&'a Arc<SavedLogin>>) -> BoxFuture<'a, Outcome> {
    Box::pin(async move {
        let mut outcome = context.command.login.outcome.lock().await;
        let is_renewal = match &*outcome {
            Some(Ok(saved)) if expired.is_some_and(|expired| Arc::ptr_eq(expired, saved)) => true,
            Some(Err(failure)) if failure.rule == Rule::BrowserFailed => true,
            Some(known) => return known.clone(),
            None => false,
        };
        let fresh = match context.login.preset.clone().filter(|_| !is_renewal) {
            Some(saved) => Ok(saved),
            None => methods::sign_in(context).await.map(Arc::new),
        };
        fresh.iter().for_each(|saved| context.learn_tokens(saved));
        outcome.insert(fresh).clone()
    })
}
