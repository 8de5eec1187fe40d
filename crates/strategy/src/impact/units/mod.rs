//! The parts of a changed file that must be seen to run, and the probes that show it.
//!
//! Both versions of a file are read into a tree of the pieces that run apart from each other. The pieces that differ
//! are the units.
//!
//! ```
//! use uiproof_strategy::impact::units::FileChange;
//!
//! let before = "function label(count) {\n  return count ? 'Some' : 'None';\n}";
//! let after = "function label(count) {\n  return count\n    ? \"Some\"\n    : 'Empty';\n}";
//! let change = FileChange::of("label.js", Some(before), Some(after)).unwrap();
//! assert_eq!(change.units.iter().map(|unit| unit.line).collect::<Vec<_>>(), [4]);
//! ```

mod compare;
mod edited_words;
mod lines;
mod parse;
mod pieces;
mod placing;
mod probes;
mod readers;
mod served;
mod signs;
#[cfg(test)]
mod tests;
mod texts;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use compare::Comparison;
use lines::Lines;
use parse::Syntax;
pub(super) use parse::script::top_level_functions;
use pieces::{FILE, Tree};
pub use placing::origin::ScriptOrigins;
pub use placing::{PROBE_FUNCTION, Place, Placer, Probed, Script, Sighting};
use probes::{Probe, Probes};
pub use served::may_serve;
pub use signs::{Sign, StyleSign};

/// Names a place in a changed file at which running is observed. The same file and text give the same ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProbeId(pub u64);

/// The probes that have fired.
pub type Fired = BTreeSet<ProbeId>;

/// How the running of a file can be observed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    /// JavaScript, TypeScript, or a component of Vue, Svelte or Astro.
    Script,
    /// Python.
    Python,
    /// HTML, or a template in any language.
    Template,
    /// CSS, SCSS or Less.
    Style,
    /// It cannot be observed, and has no units.
    Other,
}

/// What a unit is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnitKind {
    /// A statement, or an expression that runs apart from its statement.
    Statement,
    /// A function that is new, or whose name or parameters changed.
    Function,
    /// A branch of markup in JSX, a component or a template.
    Branch,
    /// The markup of a template or a component, outside its branches.
    Template,
    /// A style rule.
    Style,
    /// The place that code was removed from.
    Removal,
    /// Unchanged code that reads a top-level name whose value changed.
    Reader,
}

/// A piece of changed code that must be seen to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unit {
    /// Its first changed line, from 1.
    pub line: u32,
    /// Its last changed line.
    pub last_line: u32,
    /// What it is.
    pub kind: UnitKind,
    /// It ran if any of these fired.
    pub probes: Vec<ProbeId>,
    /// The functions and the markup around it, innermost first. They need no proof.
    pub near: Vec<ProbeId>,
    /// Whether it stands in no function, so that it runs as its module loads, whatever then uses it.
    pub runs_on_load: bool,
}

impl Unit {
    /// Whether it was seen to run.
    pub fn ran(&self, fired: &Fired) -> bool {
        self.probes.iter().any(|probe| fired.contains(probe))
    }

    /// How far out the nearest code around it is that ran: 0 for its own function.
    pub fn distance(&self, fired: &Fired) -> Option<usize> {
        self.near.iter().position(|probe| fired.contains(probe))
    }
}

/// A text that stands in a file, as a page would show it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Literal {
    /// With entities decoded and whitespace collapsed.
    pub text: String,
    /// Where it starts, from 1.
    pub line: u32,
}

/// A line of a diff. An added line has no `before`, and a removed one no `after`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DiffLine {
    /// Its number in the base.
    pub before: Option<u32>,
    /// Its number in the change.
    pub after: Option<u32>,
    /// Without its line ending.
    pub text: String,
}

/// Changed lines with up to three lines of context.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Hunk {
    /// In the order of a unified diff.
    pub lines: Vec<DiffLine>,
}

/// Why the changed version of a file does not parse.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct SyntaxError {
    /// From 1.
    pub line: u32,
    /// What the parser said.
    pub cause: String,
}

/// What changed in one file.
#[derive(Debug, Clone)]
pub struct FileChange {
    /// From the project's root, with forward slashes.
    pub file: String,
    /// How its running can be observed.
    pub language: Language,
    /// In the order of their lines.
    pub units: Vec<Unit>,
    /// The diff by lines.
    pub hunks: Vec<Hunk>,
    /// The literals that the change has more often than the base.
    pub added_texts: Vec<Literal>,
    /// The literals that the base has more often than the change, with their lines in the base.
    pub removed_texts: Vec<Literal>,
    /// Whether only comments, formatting, types or imported names changed.
    pub is_inert: bool,
    /// Whether more than literal text, static markup and styles changed.
    pub has_logic: bool,
    /// Whether it loads or offers other modules than before, which no probe shows.
    pub has_other_imports: bool,
    before: Arc<Version>,
    after: Arc<Version>,
    probes: BTreeMap<ProbeId, Probe>,
}

/// One side of a change. A file that does not exist is empty.
#[derive(Debug)]
struct Version {
    text: String,
    tree: Tree,
}

/// Parsers and the walks over their trees recurse, and a generated file may nest thousands of levels deep.
pub(super) fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, work);
        thread.expect("a thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl FileChange {
    /// The route that a server runs `unit` for, if the file declares one around it.
    pub fn route_around(&self, unit: &Unit) -> Option<&str> {
        served::route_around(&self.after.text, unit.line)
    }

    /// Compares two versions of `file`. A version is `None` where the file does not exist. If the base does not
    /// parse, all of the change is new.
    pub fn of(file: &str, before: Option<&str>, after: Option<&str>) -> Result<Self, SyntaxError> {
        let version = |text: Option<&str>| {
            let text = lines::normalized(text.unwrap_or_default());
            (parse::tree(file, &text), text)
        };
        with_deep_stack(|| {
            let ((old, old_text), (new, new_text)) = (version(before), version(after));
            let is_comparable = old.is_ok() && before.is_some() == after.is_some();
            let (old, new) = (old.unwrap_or_else(|_| Tree::new(0).finish()), new?);
            let hunks = texts::hunks(&old_text, &new_text);
            let (removed_lines, added_lines) = texts::changed_lines(&hunks);
            let is_same_code = old.pieces[FILE].hash == new.pieces[FILE].hash;
            let is_relinked = is_relinked(&old, &new);
            let loads_more = new.imports.values().any(|one| old.imports.values().all(|had| had.module != one.module));
            let language = Syntax::of(file).language();
            // A new or deleted file of nothing but types is inert too.
            let is_whole = is_comparable || language == Language::Script && old_text.is_empty() != new_text.is_empty();
            let mut change = Self {
                file: file.to_owned(),
                language,
                units: Vec::new(),
                added_texts: texts::surplus(&new.literals, &old.literals, &new_text, &added_lines),
                removed_texts: texts::surplus(&old.literals, &new.literals, &old_text, &removed_lines),
                hunks,
                is_inert: is_whole && is_same_code && !is_relinked && !loads_more,
                has_logic: is_relinked,
                has_other_imports: is_relinked || loads_more,
                before: Arc::new(Version { text: old_text, tree: old }),
                after: Arc::new(Version { text: new_text, tree: new }),
                probes: BTreeMap::new(),
            };
            change.find_units(&HashSet::new());
            change.is_inert &= change.units.is_empty();
            Ok(change)
        })
    }

    /// `arrived` has the hashes of pieces that came from other files.
    fn find_units(&mut self, arrived: &HashSet<u64>) {
        let (old, new) = (&self.before.tree, &self.after.tree);
        let Comparison { mut changed, removed_rules, has_logic, .. } = Comparison::of(old, new, arrived);
        changed.extend(readers::changed(old, new, !Syntax::of(&self.file).is_component()));
        self.has_logic |= has_logic || self.is_inert && !changed.is_empty();
        if self.language == Language::Other || self.after.text.trim().is_empty() {
            changed.clear();
        }
        let (lines, (_, added_lines)) = (Lines::of(&self.after.text), texts::changed_lines(&self.hunks));
        let mut probes = Probes { file: &self.file, tree: new, lines, added_lines: &added_lines, all: BTreeMap::new() };
        self.units = probes.units(changed);
        removed_rules.into_iter().for_each(|rule| probes.watch_removed(old, rule));
        self.probes = probes.all;
    }

    /// Whether any probe of this file fired, be it of a unit, near one, or of a style rule that was removed.
    pub fn is_touched(&self, fired: &Fired) -> bool {
        self.probes.keys().any(|probe| fired.contains(probe))
    }

    /// The probes among `shown` that count, given the probes that were `placed` in code and those of them that `ran`.
    /// A probe in code is exact, so its sign does not count. Nor does the text of a component that did not run.
    pub fn counted(
        &self,
        shown: &Fired,
        placed: &Fired,
        ran: &Fired,
        is_loaded: bool,
    ) -> impl Iterator<Item = ProbeId> {
        let may_show =
            self.language != Language::Script || self.is_touched(ran) || is_loaded && !self.is_touched(placed);
        let counts = move |(id, probe): &(&ProbeId, &Probe)| {
            shown.contains(id) && !placed.contains(id) && (may_show || probe.kind == pieces::Kind::Rule)
        };
        self.probes.iter().filter(counts).map(|(id, _)| *id)
    }

    /// The probes that show on a page, each with its signs, any of which will do.
    pub fn signs(&self) -> impl Iterator<Item = (ProbeId, &[Sign])> {
        self.probes.iter().filter(|(_, probe)| !probe.signs.is_empty()).map(|(id, probe)| (*id, probe.signs.as_slice()))
    }
}

/// Whether a name comes from elsewhere now, or the exports or the imports that are there for their effect changed.
fn is_relinked(old: &Tree, new: &Tree) -> bool {
    // The order of imports decides which style sheet wins.
    let sorted = |tree: &Tree| {
        let mut links = tree.links.clone();
        links.sort_by_key(|link| link.starts_with("export").then(|| link.clone()));
        links
    };
    sorted(old) != sorted(new)
        || old.imports.iter().any(|(name, had)| new.imports.get(name).is_some_and(|one| one != had))
}

/// Drops the units of code that only moved from one of these files to another, with all the names that it reads.
pub fn forget_moved_code(changes: &mut [FileChange]) {
    let versions: Vec<_> =
        changes.iter().map(|change| (Arc::clone(&change.before), Arc::clone(&change.after))).collect();
    let left: Vec<_> = versions.iter().map(|(before, after)| compare::surplus(&before.tree, &after.tree)).collect();
    with_deep_stack(|| {
        for (index, change) in changes.iter_mut().enumerate() {
            let new = &versions[index].1.tree;
            let (known, mut arrived) = (readers::names(new), HashSet::new());
            for (other, (before, _)) in versions.iter().enumerate().filter(|&(other, _)| other != index) {
                let lost: BTreeSet<_> = readers::names(&before.tree).difference(&known).copied().collect();
                let has_its_names = |piece: usize| {
                    let mut reads = new.within(piece).iter().flat_map(|inner| &inner.reads);
                    reads.all(|read| !lost.contains(read.text.as_str()) || readers::is_local(new, piece, &read.text))
                };
                let has_left =
                    |piece: &usize| left[other].get(&new.pieces[*piece].hash).is_some_and(|&count| count > 0);
                let moved = (0..new.pieces.len()).filter(has_left).filter(|&piece| has_its_names(piece));
                arrived.extend(moved.map(|piece| new.pieces[piece].hash));
            }
            if !arrived.is_empty() {
                change.find_units(&arrived);
            }
        }
    });
}
