//! One login for all workers, renewed once for all of them when it expires.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use uiproof_core::finding::Finding;
use uiproof_core::flow::Flow;
use uiproof_core::input::{Diagnostic, Parsed};
use uiproof_core::rule::Rule;
use uiproof_probe::SavedLogin;

use crate::rig::{Rig, Setting};
use crate::walk;

type Outcome = Result<Arc<SavedLogin>, Box<Finding>>;

#[derive(Default)]
pub(crate) struct Login {
    pub flow: Option<Flow>,
    /// A failure is kept too: trying a wrong password again for every flow could lock the account.
    outcome: Mutex<Option<Outcome>>,
}

impl Setting<'_> {
    /// Reads the login flow, if there is one, and gives its problems.
    pub fn load_login(&mut self) -> Vec<Diagnostic> {
        let Some(Parsed { value, mut problems }) = self.project.login_flow() else { return Vec::new() };
        problems.extend(value.iter().flat_map(|flow| self.secrets.learn_flow(flow, &mut self.bindings)));
        self.login.flow = value;
        problems
    }
}

/// What to ask of someone who can get uiproof past a login.
pub(crate) fn unknown() -> Finding {
    let finding = Finding::new(Rule::NeedsLogin, "this needs a login, and there is no _shared/login.yaml");
    [
        "What auth provider does this project use?",
        "Can you provide test credentials?",
        "Which environment variables hold them?",
    ]
    .into_iter()
    .fold(finding, Finding::cause)
}

/// The saved login. If that is still `expired`, it signs in again.
///
/// Boxed, because signing in is a flow, and a flow may ask for a login.
pub(crate) fn current<'a>(rig: Rig<'a>, expired: Option<&'a Arc<SavedLogin>>) -> BoxFuture<'a, Outcome> {
    Box::pin(async move {
        let flow = rig.setting.login.flow.as_ref().ok_or_else(unknown)?;
        let mut outcome = rig.setting.login.outcome.lock().await;
        match &*outcome {
            Some(Ok(saved)) if expired.is_some_and(|expired| Arc::ptr_eq(expired, saved)) => {}
            Some(Err(failure)) if failure.rule == Rule::BrowserFailed => {}
            Some(known) => return known.clone(),
            None => {}
        }
        let fresh = walk::sign_in(rig, flow).await.map(Arc::new);
        for token in fresh.iter().flat_map(|saved| saved.tokens()) {
            rig.secrets.add(token, "[token]");
        }
        outcome.insert(fresh).clone()
    })
}
