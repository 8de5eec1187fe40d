//! Events as progress notifications.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use uiproof::{Diagnostic, Event, Reporter};
use uiproof_core::lock::locked;

/// Clients give up on a call that is silent for long, and a build or a first compile says nothing.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Progress(Arc<Mutex<State>>);

struct State {
    messages: Option<mpsc::UnboundedSender<String>>,
    problems: Vec<Diagnostic>,
    done: usize,
    total: usize,
}

impl Progress {
    /// A reporter, and the task that notifies `peer` until [`Progress::finish`], if it has asked with a `token`.
    pub fn to(peer: Peer<RoleServer>, token: Option<ProgressToken>) -> (Self, JoinHandle<()>) {
        let (messages, mut queue) = mpsc::unbounded_channel();
        let notifying = tokio::spawn(async move {
            let Some(token) = token else { return };
            let mut latest = "working".to_owned();
            // The count must rise with every notification, so it counts those, and the message counts the flows.
            for count in 1_u32.. {
                match tokio::time::timeout(HEARTBEAT, queue.recv()).await {
                    Ok(Some(message)) => latest = message,
                    Ok(None) => return,
                    Err(_) => {}
                }
                let notification = ProgressNotificationParam::new(token.clone(), count.into()).with_message(&latest);
                if peer.notify_progress(notification).await.is_err() {
                    return;
                }
            }
        });
        let state = State { messages: Some(messages), problems: Vec::new(), done: 0, total: 0 };
        (Self(Arc::new(Mutex::new(state))), notifying)
    }

    /// Ends the notifications, and gives the problems that were found in the project's files.
    pub fn finish(&self) -> Vec<Diagnostic> {
        let mut state = locked(&self.0);
        state.messages = None;
        std::mem::take(&mut state.problems)
    }
}

impl Reporter for Progress {
    fn report(&self, event: Event<'_>) {
        let mut state = locked(&self.0);
        let message = match event {
            Event::ProblemFound(problem) => return state.problems.push(problem.clone()),
            Event::Preparing(what) => what.to_owned(),
            Event::RunPlanned { scope, .. } => {
                (state.done, state.total) = (0, scope.selected_total);
                return;
            }
            Event::FlowStarted { id, .. } => format!("running {id}"),
            Event::FlowFinished(test) => {
                state.done += 1;
                let State { done, total, .. } = *state;
                let place = if done <= total { format!(" ({done} of {total})") } else { String::new() };
                format!("{} {}{place}", test.status, test.id)
            }
            _ => return,
        };
        if let Some(messages) = &state.messages {
            messages.send(message).ok();
        }
    }
}
