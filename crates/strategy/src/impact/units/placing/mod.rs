//! Puts probes into the scripts that an app runs, however they were compiled. No line moves, so errors keep theirs.

mod align;
mod anchors;
mod document;
mod maps;
pub mod origin;
mod paths;
mod sites;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::Serialize;

use self::align::Alignment;
use self::anchors::Mapping;
use self::paths::Likeness;
use super::lines::Lines;
use super::pieces::Kind;
use super::{FileChange, Language, ProbeId, with_deep_stack};
use crate::pattern;

/// The global function that a probe in JavaScript calls with its id.
pub const PROBE_FUNCTION: &str = "__uiproofRan";

/// A script as a browser is served it, or as Node loads it.
#[derive(Debug, Clone, Copy)]
pub struct Script<'a> {
    /// Its address or its path.
    pub address: &'a str,
    /// Its code.
    pub text: &'a str,
    /// Its source map, if that is a file of its own.
    pub map: Option<&'a str>,
}

/// What has been seen of a changed file. A later variant says more than an earlier one.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sighting {
    /// Nothing was seen to load it.
    #[default]
    NotLoaded,
    /// It was loaded in a form that takes no probes. The text says why, and what to do.
    Unmappable(String),
    /// It was loaded with its probes.
    Probed,
}

/// What came of putting probes into a script or a document.
#[derive(Debug, Default)]
pub struct Probed {
    /// With the probes, unless it is to stay as it is.
    pub text: Option<String>,
    /// The probes that are in it.
    pub placed: BTreeSet<ProbeId>,
    /// The changed files that it holds.
    pub sightings: Vec<(String, Sighting)>,
    /// The hash of each inline script that was altered, before and after, as a content security policy names it.
    pub rehashed: Vec<(String, String)>,
}

/// Puts the probes of some changes into scripts.
pub struct Placer<'a> {
    /// The changed files.
    pub changes: &'a [FileChange],
    /// Whether the project has a file at this path.
    pub exists: &'a (dyn Fn(&str) -> bool + Sync),
    /// Statements on one line that run before any probe of a script.
    pub prelude: &'a str,
}

/// Where a server puts a probe that needs no source map: in Python, or in a template.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    id: ProbeId,
    is_expression: bool,
    /// Lines count from 1, and columns are bytes from 0. The file as a whole has no start.
    start: Option<(u32, usize)>,
    end: (u32, usize),
}

impl FileChange {
    /// Whether a script may hold code of this file.
    pub fn has_scripts(&self) -> bool {
        let is_in_script = |at: &usize| self.after.tree.scripts.iter().any(|script| script.contains(at));
        let mut code = self.probes.values().filter(|probe| !matches!(probe.kind, Kind::File | Kind::Rule));
        self.language == Language::Script && !self.after.text.is_empty()
            || code.any(|probe| is_in_script(&probe.span.start))
    }

    /// The places of the probes of a Python file or a template, from the last to the first.
    pub fn places(&self) -> Vec<Place> {
        let lines = Lines::of(&self.after.text);
        let position = |at: usize| (lines.number(at), lines.column(at));
        let place = |(&id, probe): (&ProbeId, &super::Probe)| {
            let start = if self.language == Language::Python { probe.span.start } else { probe.opening? };
            let (is_expression, end) = (probe.kind == Kind::Arm, position(probe.span.end));
            Some(Place { id, is_expression, start: (probe.kind != Kind::File).then(|| position(start)), end })
        };
        let mut places: Vec<_> = self.probes.iter().filter_map(place).collect();
        places.sort_by_key(|place| std::cmp::Reverse(place.start));
        places
    }
}

/// A changed file within a script.
struct Found<'a> {
    change: &'a FileChange,
    mappings: Vec<Mapping>,
}

impl Placer<'_> {
    /// Puts probes into a script.
    pub fn script(&self, script: Script) -> Probed {
        let mut probed = Probed::default();
        if !script.text.contains(PROBE_FUNCTION) {
            probed.text =
                with_deep_stack(|| self.evaluated(script, &mut probed).or_else(|| self.whole(script, &mut probed)));
        }
        probed
    }

    fn scripted(&self) -> impl Iterator<Item = &FileChange> {
        self.changes.iter().filter(|change| change.has_scripts())
    }

    /// In development, webpack hands each module to `eval` as a string, with a source map of its own.
    fn evaluated(&self, script: Script, probed: &mut Probed) -> Option<String> {
        let (mut text, mut copied) = (String::new(), 0);
        for call in pattern!(r#"(?m)^[ \t]*eval\((?:__webpack_require__\.ts\()?""#).find_iter(script.text) {
            let start = call.end() - 1;
            let line = script.text[start..].lines().next().unwrap_or_default();
            if !self.scripted().any(|change| line.contains(paths::name(&change.file))) {
                continue;
            }
            let mut strings = serde_json::Deserializer::from_str(line).into_iter::<String>();
            let Some(Ok(module)) = strings.next() else { continue };
            let named = pattern!(r"(?m)^//# sourceURL=(\S+)").captures_iter(&module).last();
            let address = named.as_ref().map_or(script.address, |named| &named[1]);
            if let Some(module) = self.whole(Script { address, text: &module, map: None }, probed) {
                text.extend([&script.text[copied..start], &serde_json::Value::from(module).to_string()]);
                copied = start + strings.byte_offset();
            }
        }
        (copied > 0).then(|| text + &script.text[copied..])
    }

    fn whole(&self, script: Script, probed: &mut Probed) -> Option<String> {
        let inline = maps::inline(script.text);
        let found = match script.map.or(inline.as_deref()) {
            Some(map) => self.by_map(script, map, probed),
            None => self.by_text(script, probed),
        };
        self.insert(script, &found, probed)
    }

    fn by_map(&self, script: Script, map: &str, probed: &mut Probed) -> Vec<Found<'_>> {
        let mut found = Vec::new();
        let is_wanted = |source: &str| self.scripted().any(|change| paths::name(source) == paths::name(&change.file));
        if !self.scripted().any(|change| paths::may_be_named_in(map, &change.file)) {
            return found;
        }
        let Some(sources) = maps::sources(map, script.text, &is_wanted) else { return self.by_text(script, probed) };
        for (source, change) in sources.iter().flat_map(|source| self.scripted().map(move |change| (source, change))) {
            let likeness = paths::likeness(&paths::resolve(script.address, &source.path), &change.file, self.exists);
            let own = &change.after.text;
            let mappings = match source.content.as_deref() {
                Some(content) if likeness != Likeness::Other && content == own => source.mappings(own),
                None if likeness == Likeness::SamePath => source.mappings(own),
                // A tool has altered the file without a map before this map was made.
                Some(content) if likeness == Likeness::SamePath => {
                    let Some(pairs) = aligned(change, content, script.address, probed) else { continue };
                    let moved = |one: Mapping| Some(Mapping { source: *pairs.get(&one.source)?, ..one });
                    source.mappings(content).into_iter().filter_map(moved).collect()
                }
                _ => continue,
            };
            found.push(Found { change, mappings });
        }
        found
    }

    fn by_text(&self, script: Script, probed: &mut Probed) -> Vec<Found<'_>> {
        let mut found = Vec::new();
        for change in self.scripted() {
            let likeness = paths::likeness(script.address, &change.file, self.exists);
            let is_copy = change.language == Language::Script && likeness != Likeness::Other;
            let pairs = match align::copied(script.text, &change.after.text, is_copy) {
                Some(pairs) if !paths::is_another_file(script.address, &change.file, self.exists) => Some(pairs),
                _ if likeness == Likeness::SamePath => aligned(change, script.text, script.address, probed),
                _ => None,
            };
            match pairs {
                Some(pairs) => {
                    found.push(Found { change, mappings: pairs.into_iter().map(Mapping::unnamed).collect() })
                }
                None if align::is_bundled(change, script.text) => {
                    let why = format!(
                        "{} holds it, and has no source map. Build with source maps, or use the dev server",
                        script.address
                    );
                    probed.sightings.push((change.file.clone(), Sighting::Unmappable(why)));
                }
                None => {}
            }
        }
        found
    }

    fn insert(&self, script: Script, found: &[Found], probed: &mut Probed) -> Option<String> {
        let candidates: Vec<_> = found.iter().flat_map(|found| anchors::candidates(found, script.text)).collect();
        let inserted = match candidates.is_empty() {
            true => Ok(None),
            false => sites::insert(script, &candidates, self.prelude).map(Some),
        };
        let sighting = match &inserted {
            Ok(_) => Sighting::Probed,
            Err(cause) => Sighting::Unmappable(format!("{} holds it, and does not parse: {cause}", script.address)),
        };
        probed.sightings.extend(found.iter().map(|found| (found.change.file.clone(), sighting.clone())));
        let (text, placed) = inserted.ok().flatten().filter(|(_, placed)| !placed.is_empty())?;
        probed.placed.extend(placed);
        Some(text)
    }
}

/// For offsets in `served`, which has the file's path, those in the file.
fn aligned(change: &FileChange, served: &str, address: &str, probed: &mut Probed) -> Option<align::Pairs> {
    match align::version(change, served) {
        Alignment::Current(pairs) => Some(pairs),
        Alignment::Outdated => {
            let why = format!("{address} was built from an older version of it. Build the app again");
            probed.sightings.push((change.file.clone(), Sighting::Unmappable(why)));
            None
        }
        Alignment::Unlike => None,
    }
}
