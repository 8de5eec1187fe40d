//! Tells saves from the files that an app writes while flows run, which would start run after run.

use std::collections::{BTreeMap, BTreeSet};

use crate::impact::kind::Kind;
use crate::path::{parent, stem_and_suffix};

/// In how many runs in a row a file may change before it is taken for the app's output.
const RUNS_FOR_DATA: usize = 1;
const RUNS_FOR_SOURCE: usize = 12;
const DATA_SUFFIXES: [&str; 17] = [
    "",
    "db",
    "db-wal",
    "db-shm",
    "sqlite",
    "sqlite3",
    "sqlite-wal",
    "sqlite-shm",
    "json",
    "jsonl",
    "csv",
    "txt",
    "pid",
    "eml",
    "pdf",
    "png",
    "jpg",
];

/// A file that has changed during a run.
#[derive(Debug, Clone)]
pub struct Written {
    /// Its path.
    pub file: String,
    /// Whether it was not there before, or is not there now.
    pub is_added_or_removed: bool,
    /// Whether a flow covers it, or is written in it.
    pub is_covered: bool,
}

/// What is known of who writes each file.
#[derive(Debug, Default)]
pub struct Saves {
    /// The files that have changed while no flow ran.
    edited: BTreeSet<String>,
    /// In how many runs in a row each file has changed. Files that come and go are counted by their folder.
    streaks: BTreeMap<String, usize>,
}

impl Saves {
    /// Notes that `files` have changed between runs.
    pub fn between_runs(&mut self, files: &[String]) {
        self.edited.extend(files.iter().filter(|file| !is_data(file)).cloned());
    }

    /// Splits what has changed during one run into the saves, and the app's output.
    pub fn during_run(&mut self, written: Vec<Written>) -> (Vec<String>, Vec<String>) {
        let key =
            |it: &Written| if it.is_added_or_removed { format!("{}/", parent(&it.file)) } else { it.file.clone() };
        let streak = |it: &Written| (key(it), self.streaks.get(&key(it)).map_or(1, |runs| runs + 1));
        self.streaks = written.iter().map(streak).collect();
        let (mut saves, mut output) = (Vec::new(), Vec::new());
        for it in written {
            let limit = if is_data(&it.file) && !it.is_covered { RUNS_FOR_DATA } else { RUNS_FOR_SOURCE };
            let is_save = self.edited.contains(&it.file) || self.streaks[&key(&it)] <= limit;
            if is_save { saves.push(it.file) } else { output.push(it.file) }
        }
        (saves, output)
    }
}

fn is_data(file: &str) -> bool {
    !Kind::of(file).is_ui() && DATA_SUFFIXES.contains(&stem_and_suffix(file).1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many runs in a row are started by a file that changes during each, up to 50.
    fn runs(saves: &mut Saves, name: impl Fn(usize) -> String, is_added_or_removed: bool) -> usize {
        let written = |run| vec![Written { file: name(run), is_added_or_removed, is_covered: false }];
        (0..50).take_while(|run| !saves.during_run(written(*run)).0.is_empty()).count()
    }

    #[test]
    fn the_apps_output_comes_to_an_end_and_a_persons_saves_do_not() {
        let mut saves = Saves::default();
        assert_eq!(runs(&mut saves, |_| "db.json".into(), false), 1);
        assert_eq!(runs(&mut saves, |run| format!("uploads/{run}.pdf"), true), 1);
        assert_eq!(runs(&mut saves, |_| "src/built-at.js".into(), false), RUNS_FOR_SOURCE);
        saves.between_runs(&["app.py".into()]);
        assert_eq!(runs(&mut saves, |_| "app.py".into(), false), 50);
    }

    #[test]
    fn a_save_beside_the_apps_output_is_kept() {
        let written = |file: &str| Written { file: file.into(), is_added_or_removed: false, is_covered: false };
        let mut saves = Saves::default();
        saves.during_run(vec![written("shop.db")]);
        let split = saves.during_run(vec![written("shop.db"), written("index.html")]);
        assert_eq!(split, (vec!["index.html".into()], vec!["shop.db".into()]));
    }
}
