//! Holds a replay's writes back, and keeps them for the comparison.

use std::sync::Mutex;

use tokio::sync::Notify;
use uiproof_core::lock::locked;
use uiproof_core::observation::snapshot::Write;
use uiproof_judge::proof::other_sites::Submission;
use uiproof_judge::proof::writes::{RequestKind, read_request};
use uiproof_probe::{Handling, Outgoing, RequestRule, Session};
use uiproof_strategy::explore::crawl::may_change_data;

/// What the step in hand may send.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Allowed {
    /// Anything: the project has a command that restores its data.
    Everything,
    /// Reads, and a sign-in. For the steps that a flow has written.
    #[default]
    SignIn,
    /// Reads, but none whose address says that it changes something.
    Reads,
    /// Only scripts, styles and pictures. For a control that may delete, pay or send.
    Nothing,
}

/// A write that a page has tried to send.
pub struct Attempted {
    pub write: Write,
    pub handling: Handling,
    /// Its whole address, if that is on another site.
    foreign_url: Option<String>,
}

#[derive(Default)]
pub struct WriteHolder {
    state: Mutex<(Allowed, Vec<Attempted>)>,
    /// Wakes a wait for the page, which a held request would draw out.
    pub has_held: Notify,
}

impl WriteHolder {
    pub fn allow(&self, allowed: Allowed) {
        locked(&self.state).0 = allowed;
    }

    /// The app's writes in `session` since the last call. One to another site counts only as part of a `submission`.
    pub fn take(&self, session: &Session, submission: Option<&Submission>) -> Vec<Attempted> {
        let mut writes = std::mem::take(&mut locked(&self.state).1);
        writes.retain(|Attempted { write, foreign_url, .. }| match foreign_url {
            Some(url) => submission.is_some_and(|it| it.includes(write, session.has_app_written(url))),
            None => true,
        });
        writes
    }
}

impl RequestRule for WriteHolder {
    fn handle(&self, request: &Outgoing<'_>) -> Handling {
        let (kind, write) = read_request(request.method, request.url, request.body);
        let (allowed, writes) = &mut *locked(&self.state);
        let handling = match (kind, *allowed) {
            (RequestKind::Telemetry, _) => return Handling::Drop,
            (RequestKind::Read, _) if request.is_asset => return Handling::Send,
            (_, Allowed::Nothing) => Handling::Hold,
            (RequestKind::Read, Allowed::Reads) if may_change_data(request.url) => Handling::Hold,
            (RequestKind::Read, _) => return Handling::Send,
            (RequestKind::SignIn, Allowed::SignIn) => Handling::Send,
            (_, Allowed::Everything) if request.is_own => Handling::Send,
            _ => Handling::Hold,
        };
        let handling = if request.is_mocked { Handling::Send } else { handling };
        if request.is_own || kind == RequestKind::Write {
            writes.push(Attempted { write, handling, foreign_url: (!request.is_own).then(|| request.url.to_owned()) });
        }
        self.has_held.notify_one();
        handling
    }
}
