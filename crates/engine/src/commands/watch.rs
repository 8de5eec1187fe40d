//! `run --watch`: a run after each save, on a browser that stays open.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use uiproof_core::result::RunResult;
use uiproof_strategy::scope::{is_prose, verifies};

use crate::{Engine, Error, Project, RunOptions};

/// An editor saves in several steps, and a formatter may follow it.
const CALM: Duration = Duration::from_millis(80);
/// Some mounts send no events, and a new folder has no watch yet, so the files are also looked at this often.
const POLL: Duration = Duration::from_secs(2);

/// What happens while a project is watched.
#[derive(Debug)]
#[non_exhaustive]
pub enum WatchEvent<'a> {
    /// These files have changed, and a run begins.
    Changed(&'a [String]),
    /// A run has ended, or could not begin. Watching goes on.
    Ran(&'a Result<RunResult, Error>),
    /// These files keep changing while flows run, so they seem to be the app's output. They start no run.
    Ignored(&'a [String]),
    /// Nothing is left to do until the next save.
    Idle,
}

impl Engine {
    /// Runs the selected flows, and after each save those of them that cover the saved files, until it is cancelled.
    ///
    /// An app that is down is started for each run, so that it never serves old code.
    pub async fn watch(
        &self,
        project: &Project,
        options: &RunOptions,
        tell: impl Fn(WatchEvent<'_>) + Sync,
    ) -> Result<(), Error> {
        let warm = self.clone().with_warm_browser();
        let (mut files, mut options) = (Files::watch(project).await, options.clone());
        options.saved = Some(Vec::new());
        let mut is_echo = false;
        while !self.cancel.is_cancelled() {
            let run = async { Box::pin(warm.run(&project.reopened()?, &options)).await };
            tell(WatchEvent::Ran(&run.await));
            // A save during the run gets its turn. What the app writes would go round for ever, so it gets one.
            let mut changed = files.changes().await;
            if is_echo && !changed.is_empty() && !is_any_covered(project, &changed) {
                tell(WatchEvent::Ignored(&std::mem::take(&mut changed)));
            }
            is_echo = !changed.is_empty();
            if changed.is_empty() && !self.cancel.is_cancelled() {
                tell(WatchEvent::Idle);
                changed = self.cancel.run_until_cancelled(files.next_changes()).await.unwrap_or_default();
            }
            if !self.cancel.is_cancelled() {
                tell(WatchEvent::Changed(&changed));
            }
            options.saved = Some(changed);
        }
        if self.keeps_browser { Ok(()) } else { warm.close().await }
    }
}

fn is_any_covered(project: &Project, files: &[String]) -> bool {
    let mut flows = project.manifests().into_iter().filter_map(|manifest| manifest.parsed.value);
    flows.any(|flow| files.iter().any(|file| verifies(&flow, file)))
}

/// The project's files as they last were. Events only say when to look again, so a lost one loses no change.
struct Files<'a> {
    project: &'a Project,
    stamps: BTreeMap<String, (Option<SystemTime>, u64)>,
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    stirred: Arc<Notify>,
    look_took: Duration,
}

impl<'a> Files<'a> {
    async fn watch(project: &'a Project) -> Self {
        let stirred = Arc::new(Notify::new());
        let bell = Arc::clone(&stirred);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                bell.notify_one();
            }
        });
        let (stamps, watched, look_took) = Default::default();
        let mut files = Self { project, stamps, watcher: watcher.ok(), watched, stirred, look_took };
        files.changes().await;
        files
    }

    async fn next_changes(&mut self) -> Vec<String> {
        loop {
            tokio::time::timeout(POLL.max(self.look_took * 20), self.stirred.notified()).await.ok();
            tokio::time::sleep(CALM).await;
            let changed = self.changes().await;
            if !changed.is_empty() {
                return changed;
            }
        }
    }

    /// The files that were written, added or removed since the last look.
    async fn changes(&mut self) -> Vec<String> {
        let (project, began) = (self.project, Instant::now());
        let is_ours = project.own_outputs();
        let names = project
            .source_files()
            .await
            .into_iter()
            .filter(|name| !is_ours(name) && !is_prose(name) && !is_draft(name));
        let stamp = |name: String| {
            let file = project.root.join(&name).metadata().ok()?;
            Some((name, (file.modified().ok(), file.len())))
        };
        let (now, before) = (names.filter_map(stamp).collect(), std::mem::take(&mut self.stamps));
        self.stamps = now;
        // Folder by folder, since a recursive watch would take in all of `node_modules`.
        for folder in self.stamps.keys().filter_map(|name| Path::new(name).parent()) {
            if let Some(watcher) = self.watcher.as_mut().filter(|_| self.watched.insert(folder.to_owned())) {
                watcher.watch(&project.root.join(folder), RecursiveMode::NonRecursive).ok();
            }
        }
        self.look_took = began.elapsed();
        let all: BTreeSet<_> = before.keys().chain(self.stamps.keys()).collect();
        all.into_iter().filter(|name| before.get(*name) != self.stamps.get(*name)).cloned().collect()
    }
}

/// What editors and servers leave lying about.
fn is_draft(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    ["~", ".swp", ".swx", ".tmp", ".log", ".DS_Store"].iter().any(|end| name.ends_with(end))
        || [".#", "#", ".uiproof-"].iter().any(|start| name.starts_with(start))
}
