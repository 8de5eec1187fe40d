//! `as`: a window for each user.

use std::collections::HashMap;

use uiproof_probe::{BrowserError, SavedLogin, Window};

use crate::runner::actions::{self, navigate};
use crate::runner::attempt::web_only;
use crate::runner::login;
use crate::runner::prelude::*;

/// The windows of a flow.
#[derive(Default)]
pub struct Windows {
    /// Whose window is the current one, once an `as` step has said so.
    pub current: Option<login::User>,
    left: HashMap<login::User, Left>,
}

/// A window, and what the flow knew of it when it was left.
struct Left {
    window: Window,
    login: Option<Arc<SavedLogin>>,
    visit: navigate::Visit,
}

pub async fn run(attempt: &mut FlowAttempt<'_>, name: &Template) -> Result {
    let (context, flow) = (attempt.context, attempt.flow);
    if context.app.is_desktop() {
        return Err(web_only("as").into());
    }
    let user = login::User::named(context.command, &attempt.text(name))?;
    // A flow that does not start signed in starts in a visitor's window, which no name leads back to.
    let current = attempt.users.current.clone().or(attempt.login.as_ref().map(|_| login::User::Default));
    if current.as_ref() == Some(&user) {
        return Ok(());
    }
    navigate::leave(attempt).await?;
    let window = attempt.session.window();
    let (login, mut visit) = match attempt.users.left.remove(&user) {
        Some(Left { window, login, visit }) => {
            attempt.session.switch_window(&window).await?;
            (login, visit)
        }
        None => {
            // Signing in has a limit of its own.
            let started = Instant::now();
            let login = user.login(context, None).await?;
            attempt.deadline += started.elapsed();
            let browser = context.engine.browser().await.map_err(|error| BrowserError::Launch(error.to_string()))?;
            let options =
                context.window_options(&browser, &flow.state, flow.viewport, &Entry::Saved(Arc::clone(&login)))?;
            attempt.session.open_window(&options).await?;
            (Some(login), navigate::Visit::default())
        }
    };
    actions::begin_action(attempt).await?;
    visit.resume(attempt.index, attempt.action_clock, attempt.session.url());
    let (login, visit) = (std::mem::replace(&mut attempt.login, login), std::mem::replace(&mut attempt.visit, visit));
    attempt.users.left.extend(current.map(|current| (current, Left { window, login, visit })));
    attempt.users.current = Some(user);
    Ok(())
}
