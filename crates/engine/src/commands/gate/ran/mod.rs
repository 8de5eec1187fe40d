//! Observes which of the changed code runs, in the browser and on the app's servers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::json;
use uiproof_core::lock::locked;
use uiproof_probe::{BrowserPlan, BrowserProbes, Rewriter, ServerEvent, ServerPlan, ServerProbes};
use uiproof_strategy::impact::units::{
    FileChange, Fired, Language, PROBE_FUNCTION, Placer, ProbeId, Probed, Script, Sighting,
};

use crate::Error;

#[cfg(test)]
#[cfg(unix)]
mod tests;

/// Added to the id of a probe that a page reports because its sign shows. No id is as large.
const BY_SIGN: u64 = 1 << 50;

/// The observer of one app under test.
#[derive(Clone)]
pub(super) struct Watch {
    changed: Arc<ChangedCode>,
    browser: Arc<BrowserProbes>,
    server: Arc<ServerProbes>,
}

struct ChangedCode {
    root: PathBuf,
    changes: Vec<FileChange>,
    seen: Mutex<Seen>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Browser,
    Server,
}

#[derive(Default)]
struct Seen {
    files: BTreeMap<(Side, String), Sighting>,
    /// The probes that are in code.
    placed: BTreeSet<ProbeId>,
    /// Until it is taken.
    on_server: Fired,
    ever_on_server: Fired,
    ever_in_browser: Fired,
}

impl Seen {
    /// In the browser, and on a server.
    fn of(&self, file: &str) -> [Sighting; 2] {
        [Side::Browser, Side::Server].map(|side| self.files.get(&(side, file.to_owned())).cloned().unwrap_or_default())
    }

    fn sight(&mut self, side: Side, file: &str, sighting: Sighting) {
        let known = self.files.entry((side, file.to_owned())).or_default();
        *known = sighting.max(known.clone());
    }
}

/// Puts probes into the scripts of the browser or of Node.
struct Scripts {
    changed: Arc<ChangedCode>,
    side: Side,
}

impl Scripts {
    fn place(&self, place: impl FnOnce(&Placer) -> Probed) -> Probed {
        let ChangedCode { root, changes, seen } = &*self.changed;
        let prelude = if self.side == Side::Browser { BrowserProbes::prelude(PROBE_FUNCTION) } else { String::new() };
        let probed = place(&Placer { changes, exists: &|path| root.join(path).is_file(), prelude: &prelude });
        let mut seen = locked(seen);
        seen.placed.extend(&probed.placed);
        probed.sightings.iter().for_each(|(file, sighting)| seen.sight(self.side, file, sighting.clone()));
        probed
    }
}

impl Rewriter for Scripts {
    fn script(&self, address: &str, text: &str, map: Option<&str>) -> Option<String> {
        self.place(|placer| placer.script(Script { address, text, map })).text
    }

    fn document(&self, address: &str, html: &str) -> Option<(String, Vec<(String, String)>)> {
        let probed = self.place(|placer| placer.document(address, html));
        Some((probed.text?, probed.rehashed))
    }

    fn cannot_rewrite(&self) {
        let why = "only Chromium shows which code of a page runs. Use it for `verify`";
        for change in self.changed.changes.iter().filter(|change| change.has_scripts()) {
            locked(&self.changed.seen).sight(self.side, &change.file, Sighting::Unmappable(why.to_owned()));
        }
    }
}

impl ChangedCode {
    /// As a server names it, after it has followed links.
    fn path_of(&self, change: &FileChange) -> PathBuf {
        let path = self.root.join(&change.file);
        dunce::canonicalize(&path).unwrap_or(path)
    }

    fn server_plan(&self) -> ServerPlan {
        let places = |language| {
            let changes = self.changes.iter().filter(|change| change.language == language);
            changes.map(|change| (self.path_of(change), json!(change.places()))).collect()
        };
        let scripts = self.changes.iter().filter(|change| change.language == Language::Script);
        ServerPlan {
            function: PROBE_FUNCTION,
            scripts: scripts.map(|change| self.path_of(change)).collect(),
            modules: places(Language::Python),
            templates: places(Language::Template),
        }
    }

    fn browser_plan(&self) -> BrowserPlan {
        let scripted = || self.changes.iter().filter(|change| change.has_scripts());
        let signs = self.changes.iter().flat_map(FileChange::signs);
        BrowserPlan {
            function: PROBE_FUNCTION,
            signs: signs.map(|(id, signs)| json!([id.0 + BY_SIGN, signs])).collect(),
            script_names: scripted().filter_map(|change| change.file.rsplit('/').next()).map(str::to_owned).collect(),
            has_inline_scripts: scripted().any(|change| change.language == Language::Template),
        }
    }
}

impl Watch {
    /// The paths of `changes` start at `root`.
    pub fn start(root: &Path, changes: &[FileChange]) -> Result<Self, Error> {
        let changed =
            Arc::new(ChangedCode { root: root.to_owned(), changes: changes.to_vec(), seen: Mutex::default() });
        let scripts = |side| Arc::new(Scripts { changed: Arc::clone(&changed), side });
        let browser = BrowserProbes::new(changed.browser_plan(), scripts(Side::Browser));
        let server =
            ServerProbes::start(&changed.server_plan(), scripts(Side::Server)).map_err(Error::infrastructure)?;
        Ok(Self { changed, browser: Arc::new(browser), server: Arc::new(server) })
    }

    /// What a session is to watch.
    pub fn browser(&self) -> Arc<BrowserProbes> {
        Arc::clone(&self.browser)
    }

    /// The variables to start the app's server with.
    pub fn server_env(&self) -> Vec<(String, String)> {
        self.server.env()
    }

    /// The script that the main process of a desktop app is to load first.
    pub fn node_script(&self) -> PathBuf {
        self.server.node_script()
    }

    /// What has been seen, with all that the servers have logged.
    fn seen(&self) -> std::sync::MutexGuard<'_, Seen> {
        let mut seen = locked(&self.changed.seen);
        for event in self.server.take_events() {
            match event {
                ServerEvent::Ran(id) => {
                    seen.on_server.insert(ProbeId(id));
                    seen.ever_on_server.insert(ProbeId(id));
                }
                ServerEvent::Loaded { path, placed } => {
                    let changes = self.changed.changes.iter().filter(|change| self.changed.path_of(change) == path);
                    changes.for_each(|change| seen.sight(Side::Server, &change.file, Sighting::Probed));
                    seen.placed.extend(placed.into_iter().map(ProbeId));
                }
            }
        }
        seen
    }

    /// The probes that fired in a session, from the numbers that it `reported`.
    pub fn confirmed(&self, reported: &BTreeSet<u64>) -> Fired {
        let mut seen = self.seen();
        let shown = reported.range(BY_SIGN..).map(|number| ProbeId(number - BY_SIGN)).collect();
        let mut fired: Fired = reported.range(..BY_SIGN).copied().map(ProbeId).collect();
        let ran = &fired | &seen.ever_on_server;
        for change in &self.changed.changes {
            fired.extend(change.counted(&shown, &seen.placed, &ran, seen.of(&change.file).contains(&Sighting::Probed)));
        }
        seen.ever_in_browser.extend(&fired);
        fired
    }

    /// The probes that have fired on the servers since the last call.
    pub fn take_server_fired(&self) -> Fired {
        std::mem::take(&mut self.seen().on_server)
    }

    /// What has been seen of a script, a Python file or a template that a server has put probes into.
    pub fn sighting(&self, file: &str) -> Sighting {
        let seen = self.seen();
        let fired = &seen.ever_in_browser | &seen.ever_on_server;
        let mut units =
            self.changed.changes.iter().filter(|change| change.file == file).flat_map(|change| &change.units);
        match seen.of(file) {
            // A server may render a component whose handlers run only in a bundle without a map.
            [unmapped @ Sighting::Unmappable(_), _] if units.any(|unit| !unit.ran(&fired)) => unmapped,
            [in_browser, on_server] => in_browser.max(on_server),
        }
    }
}
