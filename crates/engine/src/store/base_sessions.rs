//! What the base has shown in earlier runs of `verify`, in `_results/base/`. While it holds, the base need not start.
//!
//! A session is kept under the base's files, its steps, and the data that servers gave it. So it is found only where the
//! base, if it were started, would run the same code on the same input.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::DeserializeOwned;
use uiproof_core::flow::Script;
use uiproof_core::observation::layout::LayoutFault;
use uiproof_core::observation::snapshot::Snapshot;

use crate::prelude::*;
use crate::{Project, files};

const VERSION: u32 = 1;
/// What a page shows may depend on more than is known here, such as the day.
const MAX_AGE: Duration = Duration::from_secs(12 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    items: Vec<T>,
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<Vec<T>> {
    let stored: Stored<T> = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    (stored.version == VERSION).then_some(stored.items)
}

fn write<T: Serialize>(path: &Path, items: Vec<T>) {
    if let Ok(text) = serde_json::to_string(&Stored { version: VERSION, items }) {
        files::write(path, text).ok();
    }
}

/// The sessions of one base. One that is lost or damaged costs only time.
pub(crate) struct BaseSessions {
    folder: PathBuf,
    base: u64,
}

impl BaseSessions {
    /// Those of the base whose files have the digest `base`. All others are removed.
    pub fn open(project: &Project, base: u64) -> Self {
        let sessions = Self { folder: project.results_dir().join("base"), base };
        for entry in fs::read_dir(&sessions.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
            let is_own = entry.file_name().to_string_lossy().starts_with(&format!("{base:016x}-"));
            if !is_own || age.is_none_or(|age| age > MAX_AGE) {
                fs::remove_file(entry.path()).ok();
            }
        }
        sessions
    }

    pub fn is_empty(&self) -> bool {
        fs::read_dir(&self.folder).into_iter().flatten().next().is_none()
    }

    fn path(&self, steps: &Script, data: u64) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (steps.to_yaml(), data).hash(&mut hasher);
        self.folder.join(format!("{:016x}-{:016x}.json", self.base, hasher.finish()))
    }

    /// What the base showed after each of `steps`, when its data had the digest `data`.
    pub fn get(&self, steps: &Script, data: u64) -> Option<Vec<Snapshot>> {
        read(&self.path(steps, data)).filter(|snapshots| snapshots.len() == steps.steps.len())
    }

    pub fn put(&self, steps: &Script, data: u64, snapshots: Vec<Snapshot>) {
        write(&self.path(steps, data), snapshots);
    }

    fn layout_path(&self, steps: &Script, data: u64) -> PathBuf {
        self.path(steps, data).with_extension("layout.json")
    }

    /// The layout faults that the base is known to have after `steps`.
    pub fn layout(&self, steps: &Script, data: u64) -> Option<Vec<LayoutFault>> {
        read(&self.layout_path(steps, data))
    }

    pub fn put_layout(&self, steps: &Script, data: u64, faults: Vec<LayoutFault>) {
        write(&self.layout_path(steps, data), faults);
    }
}

#[cfg(test)]
mod tests {
    use uiproof_core::flow::Line;
    use uiproof_core::observation::snapshot::Write;

    use super::*;

    #[test]
    fn a_session_is_found_only_for_the_same_base_steps_and_data() {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join("visual-tests/_config.yaml"), "").unwrap();
        let project = Project::open(&dir).unwrap();
        let opening = |url: &str| Script { steps: vec![Line::new("open").with("url", url)], ..Script::default() };
        let write = Write { method: "POST".into(), path: "/visits".into(), fields: vec![("a".into(), "1".into())] };
        let shown =
            vec![Snapshot { address: "/".into(), status: Some(200), writes: vec![write], ..Snapshot::default() }];
        BaseSessions::open(&project, 1).put(&opening("/"), 7, shown.clone());

        let sessions = BaseSessions::open(&project, 1);
        assert_eq!(sessions.get(&opening("/"), 7), Some(shown));
        assert_eq!([sessions.get(&opening("/"), 8), sessions.get(&opening("/cart"), 7)], [None, None]);
        fs::write(sessions.path(&opening("/"), 7), "{\"version\": 1, \"snap").unwrap();
        assert_eq!((sessions.get(&opening("/"), 7), sessions.is_empty()), (None, false));
        assert!(BaseSessions::open(&project, 2).is_empty());
    }
}
