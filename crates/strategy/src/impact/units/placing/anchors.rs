//! Finds where in a compiled script the code of a probe is.
//!
//! A source map says only roughly where code came from, and for code that a compiler adds it names whatever came last.
//! So a mapping is trusted most where the script has the same word as the source.

use std::collections::{BTreeMap, BTreeSet};

use super::Found;
use crate::impact::units::pieces::{Kind, Word};
use crate::impact::units::{Probe, ProbeId};
use crate::pattern;

/// At how many places a probe of markup is put.
const MOST_PLACES: usize = 12;

/// By offsets.
#[derive(Debug, Clone)]
pub(super) struct Mapping {
    pub generated: usize,
    pub source: usize,
    pub name: Option<String>,
}

impl Mapping {
    pub fn unnamed((generated, source): (usize, usize)) -> Self {
        Self { generated, source, name: None }
    }
}

/// The offsets in a script at which a probe could go.
pub(super) struct Candidates<'a> {
    pub id: ProbeId,
    pub probe: &'a Probe,
    /// The first choice that has a fitting site is taken, with all its offsets.
    pub choices: Vec<Vec<usize>>,
    /// An offset of the code around it. A site that this is in too would run without the probe's code.
    pub outer: Option<usize>,
}

struct Finder<'a> {
    script: &'a str,
    source: &'a str,
    by_source: BTreeMap<usize, Vec<&'a Mapping>>,
    generated: BTreeSet<usize>,
    is_svelte: bool,
}

pub(super) fn candidates<'a>(found: &'a Found, script: &str) -> Vec<Candidates<'a>> {
    let source = found.change.after.text.as_str();
    let generated = found.mappings.iter().map(|mapping| mapping.generated).collect();
    let is_svelte = found.change.file.ends_with(".svelte");
    let mut finder = Finder { script, source, generated, is_svelte, by_source: BTreeMap::new() };
    found.mappings.iter().for_each(|mapping| finder.by_source.entry(mapping.source).or_default().push(mapping));
    let is_by_lines = finder.by_source.keys().all(|&at| at == 0 || source[..at].ends_with('\n'));
    let is_code = |probe: &Probe| probe.kind != Kind::Rule && probe.opening.is_none();
    let of_probe = |(&id, probe): (&ProbeId, &'a Probe)| {
        let mut choices = Vec::new();
        // Astro maps the script at the top of a component by lines.
        let is_by_lines = is_by_lines || found.change.file.ends_with(".astro") && !probe.is_in_markup;
        let is_markup = matches!(probe.kind, Kind::File | Kind::Branch);
        for (rank, words) in probe.anchors.iter().enumerate() {
            let mut same: Vec<_> = words.iter().map(|word| finder.same_word(word)).collect();
            if is_markup {
                // The parts of markup are compiled apart, and some are evaluated only on demand.
                let elements = probe.starts.iter().filter(|_| rank == 0).filter_map(|&at| finder.element(at));
                choices.push(elements.chain(same.concat()).take(MOST_PLACES).collect());
                continue;
            }
            if is_by_lines || probe.is_in_markup {
                same.extend(words.iter().map(|word| finder.after_last_mapping(word, is_by_lines)));
            }
            choices.extend(same);
            if rank == 0 && !is_by_lines {
                let offsets = words.iter().map(|word| word.at).chain(probe.starts.iter().copied());
                choices.extend(offsets.map(|at| finder.same_place(at)));
            }
        }
        choices.retain(|offsets| !offsets.is_empty());
        let outer = probe.outer_words.iter().find_map(|word| finder.same_word(word).into_iter().min());
        Candidates { id, probe, choices, outer }
    };
    let candidates = found.change.probes.iter().filter(|(_, probe)| is_code(probe)).map(of_probe);
    // A template has many scripts, and only one of them is at hand.
    let is_whole = found.change.language == crate::impact::units::Language::Script;
    candidates.filter(|one| !one.choices.is_empty() || one.probe.runs_on_load && is_whole).collect()
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Where `word` stands in `text` as a whole word.
fn occurrences(text: &str, word: &str) -> impl Iterator<Item = usize> {
    let stands_alone = move |&at: &usize| {
        !text[..at].ends_with(is_word_character) && !text[at + word.len()..].starts_with(is_word_character)
    };
    text.match_indices(word).map(|(at, _)| at).filter(stands_alone)
}

impl Finder<'_> {
    /// A string may be mapped at its quote or at its first letter.
    fn mappings_at(&self, at: usize) -> impl Iterator<Item = &Mapping> {
        let last = at + usize::from(self.source[at..].starts_with(['"', '\'', '`']));
        self.by_source.range(at..=last).flat_map(|(_, mappings)| mappings.iter().copied())
    }

    fn same_word(&self, word: &Word) -> Vec<usize> {
        // Vue and Svelte put something before the names of a component.
        let lead =
            pattern!(r#"^[("'`.]*(?:(?:_ctx|\$+(?:setup|props|data|options)|__props)\.|(?:_?unref|\$\.get)\()?"#);
        let is_same = |mapping: &&Mapping| {
            let rest = &self.script[mapping.generated..];
            let rest = &rest[lead.find(rest).map_or(0, |lead| lead.end())..];
            let is_whole = |after: &str| !after.starts_with(is_word_character) || word.text.len() >= 20;
            rest.strip_prefix(&word.text).is_some_and(is_whole)
                || mapping.name.as_ref() == Some(&word.text) && rest.starts_with(is_word_character)
        };
        self.mappings_at(word.at).filter(is_same).map(|mapping| mapping.generated).collect()
    }

    /// For a map that knows only lines, or whole expressions. The word is counted from the last mapping before it.
    fn after_last_mapping(&self, word: &Word, is_by_lines: bool) -> Vec<usize> {
        let Some((&start, mappings)) = self.by_source.range(..=word.at).next_back() else { return Vec::new() };
        let between = &self.source[start..word.at];
        // A compiler for the server leaves handlers out, and then the last mapping is of something else.
        if !is_by_lines && pattern!(r#"\S=["{]|</?\w|\{\{"#).is_match(between) {
            return Vec::new();
        }
        let starts: BTreeSet<_> = mappings.iter().map(|mapping| mapping.generated).collect();
        let in_stretch = |start: usize| {
            let end = self.generated.range(start + 1..).next().copied().unwrap_or(self.script.len());
            let stretch = &self.script[start..end];
            let stretch = if is_by_lines { stretch.lines().next().unwrap_or_default() } else { stretch };
            occurrences(stretch, &word.text).map(move |at| start + at)
        };
        starts.into_iter().flat_map(in_stretch).nth(occurrences(between, &word.text).count()).into_iter().collect()
    }

    /// Svelte maps the name of an element to its variable, and `<script>` to the component's body. Vue maps the start
    /// of an element to the call that makes it, which comes after that of a loop or a slot around it.
    fn element(&self, at: usize) -> Option<usize> {
        let generated = |at: usize, form: &'static regex::Regex| {
            let all = self.by_source.get(&at).into_iter().flatten().map(|mapping| mapping.generated);
            all.filter(move |&generated| form.is_match(&self.script[generated..]))
        };
        match self.is_svelte {
            true if self.source[at..].starts_with("<script") => generated(at, pattern!(r"^\{")).min(),
            true => generated(at + 1, pattern!(r"^[\w$]+( ?=[^=]|\()")).min(),
            false => generated(at, pattern!(r"^[\w$.]+\(")).max(),
        }
    }

    fn same_place(&self, at: usize) -> Vec<usize> {
        let is_at_code = |generated: &usize| self.script[*generated..].starts_with(|next: char| !next.is_whitespace());
        self.mappings_at(at).map(|mapping| mapping.generated).filter(is_at_code).min().into_iter().collect()
    }
}
