//! Which flows run side by side, and in which order.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use uiproof_core::flow::Flow;
use uiproof_strategy::select::scope::runs_alone;

use crate::runner::context::RunContext;

tokio::task_local! {
    /// The worker that the flow in hand takes up.
    static WORKER: Cell<Option<OwnedSemaphorePermit>>;
}

/// Lets the next flow start, if the one in hand may run beside others.
pub(super) fn free_worker() {
    WORKER.try_with(Cell::take).ok();
}

impl RunContext<'_> {
    /// Does `work` for each of `flows`, by its index: side by side, and then one by one for those that run alone.
    ///
    /// `workers` overrides the config. Gives the outcomes in the order of `flows`.
    pub async fn in_turns<F: Future>(
        &self,
        flows: &[&Flow],
        workers: Option<usize>,
        work: impl Fn(usize) -> F,
    ) -> Vec<F::Output> {
        let by_cores = || std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 6);
        let workers = workers
            .or(self.engine.viewing.headed.then_some(1))
            .or(self.project.config.workers)
            .unwrap_or_else(by_cores)
            .max(1);
        // The windows of a desktop app would take the keyboard's focus from each other.
        let is_serial = workers == 1 || self.app.is_desktop();
        let (alone, mut together): (Vec<_>, Vec<_>) =
            (0..flows.len()).partition(|at| is_serial || runs_alone(flows[*at]) || self.resets_for(flows[*at]));
        for equals in together.chunk_by_mut(|one, other| flows[*one].priority == flows[*other].priority) {
            // In whole seconds, so that flows of much the same length keep their order.
            equals.sort_by_cached_key(|at| std::cmp::Reverse(self.durations.of(&flows[*at].id).unwrap_or(0) / 1000));
        }
        let mut outcomes = Vec::new();
        self.waiting.fetch_add(flows.len(), Ordering::Relaxed);
        let free = &Arc::new(Semaphore::new(workers.min(flows.len())));
        // Beside each worker, one flow may still be waiting for its page's last timers.
        for (batch, at_once) in [(together, workers.saturating_mul(2)), (alone, 1)] {
            let turn = |at: usize, work: F| async move {
                let worker = Arc::clone(free).acquire_owned().await.ok();
                self.waiting.fetch_sub(1, Ordering::Relaxed);
                (at, WORKER.scope(Cell::new(worker), work).await)
            };
            let turns: Vec<_> = batch.into_iter().map(|at| turn(at, work(at))).collect();
            outcomes.extend(futures_util::stream::iter(turns).buffer_unordered(at_once).collect::<Vec<_>>().await);
        }
        outcomes.sort_by_key(|(at, _)| *at);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
