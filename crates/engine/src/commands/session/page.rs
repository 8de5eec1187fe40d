//! The task that keeps a session's app and page up between its calls.

use std::sync::OnceLock;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::draft::Draft;
use crate::commands::prelude::*;
use crate::runner::arena::Arena;
use crate::runner::live::{LivePage, Taken};
use crate::store::session_lock::SessionLock;

/// Steps for the page.
#[derive(Clone)]
pub(super) struct Job {
    /// All steps of the session, of which the page takes the new ones.
    pub flow: Flow,
    pub variables: BTreeMap<String, String>,
    pub may_sign_in: bool,
    pub wants_picture: bool,
}

type Order = (Job, oneshot::Sender<Taken>);

/// The task ends when this is dropped, when it has had no job for long, and when another command wants the app.
pub(super) struct Page {
    orders: mpsc::UnboundedSender<Order>,
    cancel: CancellationToken,
    task: JoinHandle<Result>,
    base_url: Arc<OnceLock<String>>,
}

impl Page {
    pub fn open(engine: &Engine, project: &Project, draft: &Draft, idle: Duration) -> Self {
        let ((orders, queue), cancel, base_url) = (mpsc::unbounded_channel(), CancellationToken::new(), Arc::default());
        // The page outlives the call that opens it, and that call's token.
        let (engine, project, draft) =
            (engine.clone().with_cancellation(cancel.clone()), project.clone(), draft.clone());
        let known: Arc<OnceLock<String>> = Arc::clone(&base_url);
        let task = tokio::spawn(Box::pin(async move {
            let mut command = draft.command(&engine, &project)?;
            let site = project.site(None, &command.bindings)?;
            let running = command.start_at(&site).await?;
            known.get_or_init(|| running.app.base_url.clone());
            let is_ours = running.app.owner == ServerOwner::Started && !running.app.is_desktop();
            let lock = is_ours.then(|| SessionLock::take(&project, &running.app.base_url)).flatten();
            let context = RunContext { command: &command, app: &running.app };
            let served = engine.unless_cancelled(serve(context, queue, lock.as_ref(), idle)).await;
            running.stop(&engine).await.and(served)
        }));
        Self { orders, cancel, task, base_url }
    }

    /// The address of a web app.
    pub fn base_url(&self) -> Option<&str> {
        self.base_url.get().map(String::as_str).filter(|url| !url.is_empty())
    }

    /// `None` if the task has ended, or `cancel` has ended it.
    pub async fn take(&self, job: Job, cancel: &CancellationToken) -> Option<Taken> {
        let (answer, taken) = oneshot::channel();
        self.orders.send((job, answer)).ok()?;
        // Steps that nobody waits for would leave the page ahead of the session.
        let abandoned = self.cancel.clone().drop_guard();
        let taken = cancel.run_until_cancelled(taken).await?;
        abandoned.disarm();
        taken.ok()
    }

    /// Waits until all that it has started is gone. Gives the error that has ended it, if one has.
    pub async fn close(self) -> Result {
        drop(self.orders);
        match self.task.await.map_err(Error::infrastructure)? {
            Err(Error::Interrupted) => Ok(()),
            outcome => outcome,
        }
    }
}

async fn serve(
    context: RunContext<'_>,
    mut orders: mpsc::UnboundedReceiver<Order>,
    lock: Option<&SessionLock>,
    idle: Duration,
) -> Result {
    let (flows, mut open) = (Arena::default(), None::<LivePage<'_>>);
    loop {
        let is_wanted = async {
            match lock {
                Some(lock) => lock.is_wanted().await,
                None => std::future::pending().await,
            }
        };
        let order = tokio::select! {
            biased;
            order = tokio::time::timeout(idle, orders.recv()) => order.ok().flatten(),
            () = is_wanted => None,
        };
        let Some((job, answer)) = order else { break };
        let page = match &mut open {
            Some(page) => page,
            none => none.insert(Box::pin(begin(context, &flows, &job.flow)).await?),
        };
        page.set_variables(job.variables);
        answer.send(Box::pin(page.take(job.flow, job.may_sign_in, job.wants_picture)).await).ok();
    }
    if let Some(page) = open {
        page.close().await;
    }
    Ok(())
}

/// Opens the window of a session, on the data that its flow will start from.
pub(super) async fn begin<'a>(context: RunContext<'a>, flows: &'a Arena<Flow>, flow: &Flow) -> Result<LivePage<'a>> {
    let opened = async {
        context.reset_app().await?;
        LivePage::open(context, flows, flow).await
    };
    opened.await.map_err(|finding| {
        let finding = finding.published(&context.secrets.redactor());
        let reason = std::iter::once(finding.reason()).chain(finding.causes).join("; ");
        match finding.rule.exit() {
            Exit::Infrastructure => Error::Infrastructure(reason),
            _ => Error::input(reason, finding.rule.advice()),
        }
    })
}
