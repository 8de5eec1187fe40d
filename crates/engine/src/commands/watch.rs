//! `run --watch`: a run after each save, on a browser that stays open.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use uiproof_core::input::MAX_INPUT_BYTES;
use uiproof_strategy::select::saves::{Saves, Written};
use uiproof_strategy::select::scope::{is_prose, verifies};

use crate::RunOptions;
use crate::commands::prelude::*;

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
    Ran(&'a Result<RunResult>),
    /// These files keep changing while flows run, so they seem to be the app's output. They start no run.
    Ignored(&'a [String]),
    /// Nothing is left to do until the next save.
    Idle,
}

impl Engine {
    /// Runs the selected flows, and after each save those of them that cover the saved files, until it is cancelled.
    ///
    /// An app that is down is started for each run, so that it never serves old code.
    pub async fn watch(&self, project: &Project, options: &RunOptions, tell: impl Fn(WatchEvent<'_>) + Sync) -> Result {
        let warm = self.clone().with_warm_browser();
        let (mut files, mut options) = (Files::watch(project).await, options.clone());
        options.saved = Some(Vec::new());
        let mut saves = Saves::default();
        while !self.cancel.is_cancelled() {
            let run = async { Box::pin(warm.run(&project.reopened()?, &options)).await };
            tell(WatchEvent::Ran(&run.await));
            let (mut changed, output) = saves.during_run(files.written_during_run().await);
            if !output.is_empty() {
                tell(WatchEvent::Ignored(&output));
            }
            if changed.is_empty() && !self.cancel.is_cancelled() {
                tell(WatchEvent::Idle);
                changed = self.cancel.run_until_cancelled(files.next_changes()).await.unwrap_or_default();
                saves.between_runs(&changed);
            }
            if !self.cancel.is_cancelled() {
                tell(WatchEvent::Changed(&changed));
            }
            options.saved = Some(changed);
        }
        if self.keeps_browser { Ok(()) } else { warm.close().await }
    }
}

/// The project's files as they last were. Events only say when to look again, so a lost one loses no change.
struct Files<'a> {
    project: &'a Project,
    stamps: BTreeMap<String, (Option<SystemTime>, u64)>,
    /// The hash of each file that has changed during the last run.
    contents: BTreeMap<String, u64>,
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
        let (stamps, contents, watched, look_took) = Default::default();
        let mut files = Self { project, stamps, contents, watcher: watcher.ok(), watched, stirred, look_took };
        files.changes().await;
        files
    }

    async fn next_changes(&mut self) -> Vec<String> {
        loop {
            tokio::time::timeout(POLL.max(self.look_took * 20), self.stirred.notified()).await.ok();
            tokio::time::sleep(CALM).await;
            let changed = self.changes().await;
            if !changed.is_empty() {
                self.contents.retain(|file, _| !changed.contains(file));
                return changed;
            }
        }
    }

    /// The changes since the last look, without files that were only written again, as by a code generator.
    async fn written_during_run(&mut self) -> Vec<Written> {
        let before: BTreeSet<_> = self.stamps.keys().cloned().collect();
        let mut changed = self.changes().await;
        let contents = changed.iter().filter_map(|file| Some((file.clone(), self.hash_of(file)?))).collect();
        let earlier = std::mem::replace(&mut self.contents, contents);
        changed.retain(|file| earlier.get(file).is_none_or(|hash| self.contents.get(file) != Some(hash)));
        let manifests = if changed.is_empty() { Vec::new() } else { self.project.manifests() };
        let flows = || manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref());
        let written = |file: String| Written {
            is_added_or_removed: !before.contains(&file) || !self.stamps.contains_key(&file),
            is_covered: flows().any(|flow| verifies(flow, &file)),
            file,
        };
        changed.into_iter().map(written).collect()
    }

    fn hash_of(&self, file: &str) -> Option<u64> {
        let path = self.project.root.join(file);
        path.metadata().ok().filter(|about| about.is_file() && about.len() <= MAX_INPUT_BYTES as u64)?;
        let mut hasher = DefaultHasher::new();
        std::fs::read(path).ok()?.hash(&mut hasher);
        Some(hasher.finish())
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
