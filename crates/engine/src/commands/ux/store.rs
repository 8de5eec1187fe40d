//! The files of a run. Each is written whole and without secrets, so that a run that is cut short can go on from them.

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use uiproof_core::flow::Script;

use super::{Intake, UxOptions, UxResult};
use crate::commands::prelude::*;
use crate::report::{PAGE, Report};

/// The version of the formats of a run's files.
pub(super) const VERSION: u32 = 1;
const HOME: &str = ".architect-team";
/// What a run leaves in its folder. The site map outlasts it.
const LEFT: [&str; 14] = [
    "report",
    "junit.xml",
    "intake.json",
    "literal-flow.json",
    "literal-flow.spec.ts",
    "distilled-flows.json",
    "result.json",
    "expansions",
    "flows",
    "playwright",
    "executions",
    "consensus",
    "bugs",
    "rehearsals",
];
const IGNORED: &str = ".lock\nstate.json\nsite-map.json\nresult.json\nrehearsals/\nevidence/\ntraces/\nreport/\njunit.xml\nhistory.json\n";
/// The keys whose values are our own words, which a password may happen to be part of.
const OWN_WORDS: [&str; 11] =
    ["action", "kind", "rule", "verdict", "consensus", "rounds", "status", "standing", "flow_id", "role", "vote"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    schema_version: u32,
    /// Stands for all that decides which flows there are.
    fingerprint: String,
    started_at: String,
    complete: bool,
}

pub(super) struct Store<'a> {
    project: &'a Project,
    secrets: &'a Secrets,
    pub dir: PathBuf,
    /// When the run began, before any interruption.
    pub started: String,
    pub is_resumed: bool,
    fingerprint: String,
    /// The files outside `dir` that the run has written.
    shared: Mutex<Vec<PathBuf>>,
    _lock: File,
}

fn stamp(time: &str) -> String {
    time.replace(|c: char| !c.is_ascii_alphanumeric(), "")
}

impl<'a> Store<'a> {
    pub fn open(
        project: &'a Project,
        secrets: &'a Secrets,
        intake: &Intake,
        options: &UxOptions,
        literal: Option<&Script>,
    ) -> Result<Self> {
        let dir = project.root.join(HOME).join("ux-tests").join(&intake.slug);
        files::write(&dir.join(".gitignore"), IGNORED).map_err(Error::infrastructure)?;
        let lock = File::create(dir.join(".lock")).map_err(Error::infrastructure)?;
        lock.try_lock().map_err(|_| Error::Infrastructure(format!("another run is testing as `{}`", intake.slug)))?;
        let asked = json!([intake.document(""), literal, options.allow, options.max_flows, options.max_pages]);
        let digest = Sha256::digest(secrets.redact(&asked.to_string()));
        let fingerprint: String = digest.iter().take(12).map(|byte| format!("{byte:02x}")).collect();
        let (started, shared) = (crate::store::clock::now(), Mutex::default());
        let mut store = Self { project, secrets, dir, started, is_resumed: false, fingerprint, shared, _lock: lock };
        let earlier: State = store.read("state.json").unwrap_or_default();
        if !options.fresh
            && !earlier.complete
            && earlier.schema_version == VERSION
            && earlier.fingerprint == store.fingerprint
        {
            (store.started, store.is_resumed) = (earlier.started_at, true);
            return Ok(store);
        }
        store.make_room(&intake.slug, &earlier).map_err(|error| {
            Error::Infrastructure(format!("the earlier run in {} could not be cleared away: {error}", store.cite("")))
        })?;
        store.mark(false)?;
        Ok(store)
    }

    /// Removes the earlier run. One that found bugs is moved beside its report, since its requirements cite its files.
    fn make_room(&self, slug: &str, earlier: &State) -> std::io::Result<()> {
        let left = LEFT.iter().map(|name| (name, self.dir.join(name))).filter(|(_, path)| path.exists());
        if !self.dir.join("bugs").exists() {
            return left.into_iter().try_for_each(|(_, path)| {
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
            });
        }
        let run = format!("{slug}-{}", stamp(&earlier.started_at));
        let archive = self.home(&format!("runs/ux-test-{run}"));
        fs::create_dir_all(&archive)?;
        fs::write(archive.join(".gitignore"), IGNORED)?;
        left.into_iter().try_for_each(|(name, path)| fs::rename(path, archive.join(name)))?;
        let (old, new) = (format!("{}/", self.cite("")), format!("{}/", self.project.name_of(&archive)));
        let requirements = fs::read_dir(self.home("solution-requirements")).into_iter().flatten().flatten();
        let is_its = |path: &PathBuf| path.to_string_lossy().ends_with(&format!("{}.json", stamp(&earlier.started_at)));
        let citing =
            requirements.map(|entry| entry.path()).filter(is_its).chain([self.home(&format!("runs/ux-test-{run}.md"))]);
        for path in citing.chain(fs::read_dir(archive.join("bugs"))?.flatten().map(|entry| entry.path())) {
            if let Ok(text) = fs::read_to_string(&path) {
                files::write(&path, text.replace(&old, &new)).map_err(std::io::Error::other)?;
            }
        }
        Ok(())
    }

    /// Notes whether the run has got to its end.
    pub fn mark(&self, complete: bool) -> Result {
        let (fingerprint, started_at) = (self.fingerprint.clone(), self.started.clone());
        let state = json!(State { schema_version: VERSION, fingerprint, started_at, complete });
        files::write_durably(&self.dir.join("state.json"), format!("{state:#}\n")).map_err(Error::infrastructure)
    }

    /// The run's start, for the names of files.
    pub fn stamp(&self) -> String {
        stamp(&self.started)
    }

    /// A path below `.architect-team/`.
    pub fn home(&self, name: &str) -> PathBuf {
        self.project.root.join(HOME).join(name)
    }

    /// A path as results name it. One that is relative lies in the run's folder.
    pub fn cite(&self, name: impl AsRef<Path>) -> String {
        self.project.name_of(&self.dir.join(name))
    }

    /// A file of ours. One that cannot be read is as good as none: its work is done again.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.dir.join(name)).ok()?).ok()
    }

    /// A file that others write too. One that cannot be read must be left as it is.
    pub fn read_shared(&self, path: &Path) -> Result<Option<Json>, Diagnostic> {
        if !path.exists() {
            return Ok(None);
        }
        let source = self.project.source(path)?;
        let unreadable = |error| Diagnostic::error(format!("{} is not JSON: {error}", source.name()));
        serde_json::from_str(source.text()).map(Some).map_err(unreadable)
    }

    /// Held while a file that others write too is read and replaced.
    pub fn lock_shared(&self) -> Result<File> {
        files::lock(&self.project.root.join(HOME)).map_err(Error::infrastructure)
    }

    /// `document` without secrets.
    pub fn published(&self, document: &impl Serialize) -> Json {
        fn clean(value: &mut Json, secrets: &uiproof_core::redact::Redactor) {
            match value {
                Json::String(text) => secrets.clean(text),
                Json::Array(items) => items.iter_mut().for_each(|item| clean(item, secrets)),
                Json::Object(fields) => {
                    let theirs = fields.iter_mut().filter(|(key, _)| !OWN_WORDS.contains(&key.as_str()));
                    theirs.for_each(|(_, field)| clean(field, secrets));
                }
                _ => {}
            }
        }
        let mut document = json!(document);
        clean(&mut document, &self.secrets.redactor());
        document
    }

    /// Writes text that is free of secrets already. Gives its path as results name it.
    pub fn write_clean(&self, name: impl AsRef<Path>, text: &str) -> Result<String> {
        let path = self.dir.join(name);
        files::write(&path, text).map_err(Error::infrastructure)?;
        if !path.starts_with(&self.dir) {
            locked(&self.shared).push(path.clone());
        }
        Ok(self.cite(path))
    }

    pub fn write_json(&self, name: impl AsRef<Path>, document: &impl Serialize) -> Result<String> {
        let mut document = self.published(document);
        if let Some(fields) = document.as_object_mut().filter(|fields| !fields.contains_key("schema_version")) {
            fields.shift_insert(0, "schema_version".to_owned(), VERSION.into());
        }
        self.write_clean(name, &format!("{document:#}\n"))
    }

    /// The text of a manifest, without secrets.
    pub fn manifest(&self, script: &Script) -> String {
        serde_json::from_value::<Script>(self.published(script)).unwrap_or_default().to_yaml()
    }

    /// The files of the run that belong in a commit.
    pub fn deliverables(&self) -> Vec<String> {
        let is_kept = |entry: &walkdir::DirEntry| {
            IGNORED.lines().all(|ignored| entry.depth() == 0 || entry.file_name() != ignored.trim_end_matches('/'))
        };
        let own = walkdir::WalkDir::new(&self.dir).into_iter().filter_entry(is_kept).flatten();
        let own = own.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        own.chain(locked(&self.shared).clone()).map(|path| self.project.name_of(&path)).collect()
    }

    /// Stores `result`, and gives it without secrets.
    pub fn conclude(&self, mut result: UxResult) -> UxResult {
        let runs: Vec<_> = result.flows.iter_mut().map(|flow| std::mem::take(&mut flow.runs)).collect();
        let mut result = serde_json::from_value(self.published(&result)).unwrap_or(result).summed_up();
        result.flows.iter_mut().zip(runs).for_each(|(flow, runs)| flow.runs = runs);
        if !result.flows.is_empty() {
            match Report::of_ux(&result).publish(&self.dir) {
                Ok(()) => result.html_report = Some(self.cite(PAGE)),
                Err(error) => result.notes.push(format!("there is no HTML report: {error}")),
            }
        }
        if let Err(error) = self.write_json("result.json", &result) {
            result.blocked.get_or_insert(error.to_string());
        }
        result.summed_up()
    }
}
