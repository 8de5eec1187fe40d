//! The record of the code that each flow ran when it last passed, in `_results/coverage.json`.

use std::hash::{DefaultHasher, Hash, Hasher};

use uiproof_core::observation::Coverage;
use uiproof_strategy::impact::coverage::{BrowserModules, RanModule, Reach};
use uiproof_strategy::impact::kind::Kind;
use uiproof_strategy::path::{below, join};
use uiproof_strategy::select::scope::{SuiteFlow, is_prose};

use crate::prelude::*;
use crate::project::sources::read;
use crate::{Project, files};

const VERSION: u32 = 1;
/// With other data, a flow may come to run other code. So an entry does not last.
const MAX_AGE: jiff::SignedDuration = jiff::SignedDuration::from_hours(12);
const RENEWAL_AGE: jiff::SignedDuration = jiff::SignedDuration::from_hours(1);
const ENV_FILES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.development.local"];

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Flows share most of these.
    modules: Vec<RanModule>,
    flows: BTreeMap<String, Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    /// In seconds since 1970.
    taken: i64,
    /// Of the flow's files, and of all others that are no browser modules.
    digest: u64,
    /// Indexes into the modules.
    modules: Vec<usize>,
    /// A digest of the data that servers gave it, if all of that is known. Other data may lead to other code.
    data: Option<u64>,
    /// Whether it is likely to get that data again, because it got none, or the same twice in a row.
    is_steady: bool,
    has_written: bool,
}

/// What was seen of one run of a flow that passed.
pub(crate) struct ObservedRun {
    pub coverage: Coverage,
    /// Whether its functions were watched. If not, all that it loaded counts as run.
    pub has_functions: bool,
    pub has_written: bool,
    pub had_data: bool,
    /// The digest of that data.
    pub data: Option<u64>,
}

/// The project's files at one moment.
#[derive(PartialEq)]
struct Checkout {
    modules: BrowserModules,
    /// The digest of the other files that any flow may depend on.
    shared: u64,
    /// The digest of each flow, as an [`Entry`] has it.
    digests: BTreeMap<String, u64>,
    /// The files that no flow but their own can depend on.
    unread: BTreeSet<String>,
}

/// The record, with the files as they were when it was opened.
pub(crate) struct CoverageRecord {
    checkout: Checkout,
    stored: Mutex<Stored>,
}

impl Checkout {
    async fn of(project: &Project) -> Self {
        let (root, manifests) = (project.app_root(), project.manifests());
        let modules = BrowserModules::of(&project.sources(&[]).await, &root);
        let flows = || manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref());
        let (suite, is_ours) = (project.name_of(&project.suite_dir), project.own_outputs());
        let of_flows: BTreeSet<_> = flows().filter_map(|flow| flow.files.first()).collect();
        let is_unread = |file: &String| match below(file, &suite) {
            Some(_) => of_flows.contains(file),
            None => is_prose(file) || is_test(below(file, &root).unwrap_or(file)),
        };
        let files = project.source_files().await.into_iter().filter(|file| !is_ours(file) && !modules.has(file));
        let (unread, mut shared): (BTreeSet<_>, BTreeSet<_>) = files.partition(is_unread);
        shared.extend(["", &root].into_iter().flat_map(|dir| ENV_FILES.map(|name| join(dir, name))));
        let shared = digest(project, 0, shared.iter());
        let digests = flows().map(|flow| (flow.id.clone(), digest(project, shared, flow.files.iter()))).collect();
        Self { modules, shared, digests, unread }
    }
}

/// Whether `file` is code that only a test runner or a linter loads.
fn is_test(file: &str) -> bool {
    Kind::of(file) == Kind::Offstage && uiproof_core::pattern!(r"\.[cm]?[jt]sx?$").is_match(file)
}

fn digest<'f>(project: &Project, seed: u64, files: impl Iterator<Item = &'f String>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), seed).hash(&mut hasher);
    for (file, path) in files.map(|file| (file, project.root.join(file))) {
        let stamp = || path.metadata().ok().map(|about| (about.len(), about.modified().ok()));
        let text = read(&path).filter(|text| !text.contains('\u{fffd}'));
        (file, text.ok_or_else(stamp)).hash(&mut hasher);
    }
    hasher.finish()
}

impl Project {
    fn coverage_path(&self) -> PathBuf {
        self.results_dir().join("coverage.json")
    }

    /// `None` unless the app is one page whose modules Vite serves. A damaged record is as good as an empty one.
    pub(crate) async fn coverage_record(&self) -> Option<Arc<CoverageRecord>> {
        let root = self.root.join(self.app_root());
        read(&root.join("package.json"))
            .filter(|text| text.contains("\"vite\"") && root.join("index.html").exists())?;
        let stored =
            fs::read(self.coverage_path()).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
        let is_whole = |it: &Stored| it.flows.values().flat_map(|flow| &flow.modules).all(|at| *at < it.modules.len());
        let stored = stored.filter(|stored| stored.version == VERSION && is_whole(stored)).unwrap_or_default();
        Some(Arc::new(CoverageRecord { checkout: Checkout::of(self).await, stored: Mutex::new(stored) }))
    }
}

impl CoverageRecord {
    fn entry<'s>(&self, stored: &'s Stored, id: &str, max_age: jiff::SignedDuration) -> Option<&'s Entry> {
        stored.flows.get(id).filter(|entry| {
            let age = jiff::Timestamp::now().as_second() - entry.taken;
            (0..max_age.as_secs()).contains(&age) && self.checkout.digests.get(id) == Some(&entry.digest)
        })
    }

    /// The data with which the flow `id` has lately run this very code, if it is likely to get the same again. It then
    /// runs the same functions, and to record them would only cost time.
    pub fn expected_data(&self, id: &str) -> Option<u64> {
        let stored = locked(&self.stored);
        let entry = self.entry(&stored, id, RENEWAL_AGE).filter(|entry| entry.is_steady)?;
        entry.data.filter(|_| self.checkout.modules.are_as_in(entry.modules.iter().map(|at| &stored.modules[*at])))
    }

    /// Whether the flow `id` has lately sent no write, and has had no socket through which it might.
    pub fn only_reads(&self, id: &str) -> bool {
        self.entry(&locked(&self.stored), id, MAX_AGE).is_some_and(|entry| !entry.has_written && entry.data.is_some())
    }

    /// What `changes` mean to `flow`. Each is a file, with its text before the change.
    pub fn reach(&self, flow: &Flow, changes: &[(&str, Option<String>)]) -> Reach {
        let (stored, Checkout { modules, unread, .. }) = (locked(&self.stored), &self.checkout);
        let Some(entry) = self.entry(&stored, &flow.id, MAX_AGE) else { return Reach::Unknown };
        let ran = || entry.modules.iter().map(|at| &stored.modules[*at]);
        if !modules.are_as_in(ran()) {
            return Reach::Runs;
        }
        let reach = |(file, before): &(&str, Option<String>)| match () {
            () if flow.files.iter().any(|own| own == file) => Reach::Runs,
            () if unread.contains(*file) => Reach::None,
            () => modules.reach(ran(), file, before.as_deref()),
        };
        changes.iter().map(reach).max().unwrap_or(Reach::None)
    }

    /// Whether `file` runs nowhere but in the browser, on a page that no server fills in.
    pub fn is_browser_module(&self, file: &str) -> bool {
        self.checkout.modules.has(file)
    }

    /// A digest of the app as it was before `changes`. `None` if they are to more than browser modules, flows and prose.
    pub fn digest_of_base(&self, changes: &[(&str, Option<String>)]) -> Option<u64> {
        let Checkout { modules, shared, unread, .. } = &self.checkout;
        let mut texts: BTreeMap<_, _> = modules.texts().collect();
        for (file, before) in changes.iter().filter(|(file, _)| !unread.contains(*file)) {
            texts.remove(file)?;
            texts.extend(before.as_deref().map(|before| (*file, before)));
        }
        let mut hasher = DefaultHasher::new();
        (shared, texts).hash(&mut hasher);
        Some(hasher.finish())
    }

    /// Gives each flow of `suite` its [`reach`](Self::reach).
    pub fn tell_reach(&self, suite: &mut [SuiteFlow<'_>], changes: &[(&str, Option<String>)]) {
        suite.iter_mut().for_each(|it| it.reach = it.flow.map_or(Reach::Unknown, |flow| self.reach(flow, changes)));
    }

    /// Takes in what the flow `id` has run in `project`, which may be a copy. With `None`, it is forgotten.
    pub fn note(&self, id: &str, project: &Project, run: Option<&ObservedRun>) {
        let (root, exists) = (project.root.to_string_lossy(), |file: &str| project.root.join(file).is_file());
        let ran = run.and_then(|run| Some((self.checkout.modules.ran(&run.coverage, &root, exists)?, run)));
        let Stored { modules, flows, .. } = &mut *locked(&self.stored);
        let earlier = flows.remove(id);
        let Some(((ran, run), digest)) = ran.zip(self.checkout.digests.get(id)) else { return };
        let is_repeat = earlier.is_some_and(|earlier| earlier.data == run.data);
        let is_steady = run.has_functions && (is_repeat || !run.had_data);
        let index = |module: RanModule| {
            modules.iter().position(|known| *known == module).unwrap_or_else(|| {
                modules.push(module);
                modules.len() - 1
            })
        };
        let (taken, modules) = (jiff::Timestamp::now().as_second(), ran.into_iter().map(index).collect());
        flows.insert(
            id.to_owned(),
            Entry { taken, digest: *digest, modules, data: run.data, is_steady, has_written: run.has_written },
        );
    }

    /// Keeps the record, unless a file was edited while the flows ran. A record that is lost costs only time.
    pub async fn save(&self, project: &Project) {
        let path = project.coverage_path();
        if Checkout::of(project).await != self.checkout {
            return drop(fs::remove_file(path));
        }
        let Stored { modules, mut flows, .. } = std::mem::take(&mut *locked(&self.stored));
        flows.retain(|id, entry| self.checkout.digests.get(id) == Some(&entry.digest));
        let used: Vec<_> = flows.values().flat_map(|entry| entry.modules.clone()).sorted().dedup().collect();
        for at in flows.values_mut().flat_map(|entry| &mut entry.modules) {
            *at = used.partition_point(|earlier| earlier < at);
        }
        let modules = used.into_iter().map(|at| modules[at].clone()).collect();
        files::write(&path, json!(Stored { version: VERSION, modules, flows }).to_string()).ok();
    }
}
