//! Sends notices in the background, in the order in which they were posted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use uiproof_core::project::notification::Occasion;
use uiproof_core::text::duration::display;

use crate::{Mailer, Notice};

/// How often a run that is still going says so.
const HEARTBEAT: Duration = Duration::from_secs(15 * 60);

/// The mail of one run. Dropping it gives up what has not been sent.
pub struct Outbox {
    mailer: Arc<Mailer>,
    queue: UnboundedSender<Notice>,
    failures: UnboundedReceiver<String>,
    sending: JoinSet<()>,
}

impl Outbox {
    /// Starts the task that sends. It must be called inside a tokio runtime.
    pub fn open(mailer: Mailer) -> Self {
        let (mailer, mut sending) = (Arc::new(mailer), JoinSet::new());
        let ((queue, posted), (failed, failures)) = (unbounded_channel(), unbounded_channel());
        let sender = Arc::clone(&mailer);
        sending.spawn(carry(posted, HEARTBEAT, move |notice| {
            let (sender, failed) = (Arc::clone(&sender), failed.clone());
            async move { sender.send(notice).await.failures.into_iter().for_each(|why| _ = failed.send(why)) }
        }));
        Self { mailer, queue, failures, sending }
    }

    /// Whether anybody subscribes to `occasion`.
    pub fn is_wanted(&self, occasion: Occasion) -> bool {
        self.mailer.is_wanted(occasion)
    }

    /// Queues `notice`, and returns at once.
    pub fn post(&self, notice: Notice) {
        self.queue.send(notice).ok();
    }

    /// Waits up to `limit` for the queue to empty. Gives each reason for which mail was not sent, once.
    pub async fn close(self, limit: Duration) -> Vec<String> {
        let Self { queue, mut failures, mut sending, .. } = self;
        drop(queue);
        let is_late = tokio::time::timeout(limit, sending.join_next()).await.is_err();
        let mut reasons: Vec<_> = std::iter::from_fn(|| failures.try_recv().ok()).unique().collect();
        reasons.extend(is_late.then(|| format!("the mail server had not taken it {} after the end", display(limit))));
        reasons
    }
}

/// Hands each notice to `send`, and a heartbeat after every `beat` of a run that has said something.
async fn carry<F: Future>(mut posted: UnboundedReceiver<Notice>, beat: Duration, send: impl Fn(Notice) -> F) {
    let (opened, mut heartbeat) = (Instant::now(), None::<Notice>);
    let mut due = tokio::time::Instant::now() + beat;
    loop {
        match tokio::time::timeout_at(due, posted.recv()).await {
            Ok(None) => return,
            Ok(Some(notice)) => {
                if heartbeat.is_none() || matches!(notice.occasion(), Occasion::PhaseStart | Occasion::RunStart) {
                    heartbeat = Some(notice.heartbeat());
                }
                send(notice).await;
            }
            Err(_) => {
                due = tokio::time::Instant::now() + beat;
                if let Some(notice) = heartbeat.clone() {
                    send(notice.elapsed(display(Duration::from_secs(opened.elapsed().as_secs())))).await;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn notices_keep_their_order_and_a_quiet_run_has_a_heartbeat() {
        let ((queue, posted), (seen, mut sent)) = (unbounded_channel(), unbounded_channel());
        queue.send(Notice::new(Occasion::PhaseStart).project("Shop").phase("Crawl")).unwrap();
        queue.send(Notice::new(Occasion::IssueDiscovered)).unwrap();
        tokio::spawn(carry(posted, Duration::from_millis(20), move |notice| {
            std::future::ready(seen.send(notice.subject()))
        }));
        assert_eq!(sent.recv().await.unwrap(), "[Shop] Started: Crawl");
        assert_eq!(sent.recv().await.unwrap(), "Issue found");
        let beat = sent.recv().await.unwrap();
        assert!(beat.starts_with("[Shop] Still running after") && beat.ends_with(": Crawl"), "{beat}");
    }
}
