//! Gives each changed piece its probes, and says where in its file each belongs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::compare::Changed;
use super::lines::Lines;
use super::parse::Syntax;
use super::pieces::{FILE, Kind, Tree, Word, hash_of};
use super::signs::{self, Sign};
use super::{ProbeId, Unit, UnitKind};

/// Ids pass through JavaScript, whose numbers hold 53 bits.
const ID_BITS: u64 = (1 << 48) - 1;

/// A place at which running is observed.
#[derive(Debug, Clone)]
pub(super) struct Probe {
    pub kind: Kind,
    pub span: Range<usize>,
    /// Words that are evaluated only if it runs, in groups of falling preference.
    pub anchors: Vec<Vec<Word>>,
    /// Where it starts, for when it has no words. An empty body is also known by its function, and
    /// markup by its elements.
    pub starts: Vec<usize>,
    /// The words of the code around it, which may run without it.
    pub outer_words: Vec<Word>,
    /// Whether it runs whenever its script loads.
    pub runs_on_load: bool,
    /// Whether it is markup of a component, or stands in it.
    pub is_in_markup: bool,
    pub opening: Option<usize>,
    pub signs: Vec<Sign>,
}

pub(super) struct Probes<'t> {
    pub file: &'t str,
    pub tree: &'t Tree,
    pub lines: Lines<'t>,
    pub added_lines: &'t BTreeSet<u32>,
    pub all: BTreeMap<ProbeId, Probe>,
}

impl Probes<'_> {
    fn is_markup(&self, piece: usize) -> bool {
        let has_markup = !matches!(Syntax::of(self.file), Syntax::Script | Syntax::Python | Syntax::Style);
        has_markup && matches!(self.tree.pieces[piece].kind, Kind::File | Kind::Branch)
    }

    fn signs(&self, piece: usize) -> Vec<Sign> {
        signs::of_markup(self.tree, piece, &self.lines, self.added_lines)
    }

    fn anchors(&self, index: usize) -> Vec<Vec<Word>> {
        let (tree, piece) = (self.tree, &self.tree.pieces[index]);
        let mut groups = vec![piece.words.clone()];
        if self.is_markup(index) {
            let branches = tree.within(index).iter().skip(1).filter(|inner| inner.kind == Kind::Branch);
            groups.push(branches.flat_map(|branch| branch.words.clone()).collect());
        } else if piece.kind == Kind::Statement {
            // A compiler may move a declaration up, or leave a statement out. The next one runs only after it.
            groups[0].extend(piece.binds.iter().cloned());
            let later = tree.statements(piece.parent).filter(|&other| other > index).take(2);
            groups.extend(later.map(|other| tree.pieces[tree.entry(other)].words.clone()));
        }
        if piece.words.is_empty() && !self.is_markup(index) && !piece.is_function() {
            groups.extend(tree.within(index).iter().map(|inner| inner.words.clone()).find(|words| !words.is_empty()));
        }
        groups
    }

    fn probe(&mut self, piece: usize) -> ProbeId {
        let (tree, syntax) = (self.tree, Syntax::of(self.file));
        let mut index = tree.entry(piece);
        // A branch that nothing could show counts as rendered with the markup around it.
        let is_unseen = |it: &Self, index: usize| {
            let piece = &tree.pieces[index];
            piece.opening.is_none()
                && piece.starts.is_empty()
                && it.signs(index).is_empty()
                && it.anchors(index).concat().is_empty()
        };
        while tree.pieces[index].kind == Kind::Branch && is_unseen(self, index) {
            index = tree.pieces[index].parent;
        }
        let piece = &tree.pieces[index];
        let id = ProbeId(hash_of((self.file, &piece.span, piece.kind)) & ID_BITS);
        let signs = match &piece.style {
            Some(style) => vec![Sign::Style(style.clone())],
            None if self.is_markup(index) && syntax.is_component() => self.signs(index),
            // A branch that has no sign counts as rendered with its template, unless a server can tell.
            None if self.is_markup(index) => {
                tree.outward(index).map(|outer| self.signs(outer)).find(|signs| !signs.is_empty()).unwrap_or_default()
            }
            None => Vec::new(),
        };
        let mut around = tree.outward(index).skip(1).map(|outer| &tree.pieces[outer]);
        let outer = around.find(|outer| matches!(outer.kind, Kind::Statement | Kind::Arm | Kind::Branch | Kind::File));
        let outer = outer.filter(|_| !tree.is_top(index));
        let function =
            Some(&tree.pieces[piece.parent]).filter(|outer| piece.kind == Kind::Block && outer.is_function());
        let probe = Probe {
            kind: piece.kind,
            span: piece.span.clone(),
            anchors: self.anchors(index),
            outer_words: outer.map(|outer| outer.words.clone()).unwrap_or_default(),
            starts: match self.is_markup(index) {
                true => piece.starts.clone(),
                false => std::iter::once(piece).chain(function).map(|piece| piece.span.start).collect(),
            },
            runs_on_load: !syntax.is_component() && (tree.is_top(index) || index == FILE && !self.is_markup(FILE)),
            is_in_markup: syntax.is_component()
                && tree.outward(index).all(|outer| tree.pieces[outer].kind != Kind::Script),
            opening: piece.opening,
            signs,
        };
        self.all.insert(id, probe);
        id
    }

    /// Watches a rule of the old version, which needs no proof.
    pub fn watch_removed(&mut self, old: &Tree, rule: usize) {
        let piece = &old.pieces[rule];
        let probe = Probe {
            kind: Kind::Rule,
            span: 0..0,
            anchors: Vec::new(),
            starts: Vec::new(),
            outer_words: Vec::new(),
            runs_on_load: false,
            is_in_markup: false,
            opening: None,
            signs: piece.style.iter().cloned().map(Sign::Style).collect(),
        };
        self.all.insert(ProbeId(hash_of((self.file, piece.hash)) & ID_BITS), probe);
    }

    fn unit(&mut self, Changed { pieces, offsets, kind }: Changed) -> Unit {
        let (tree, is_component) = (self.tree, Syntax::of(self.file).is_component());
        let mut probes: Vec<_> = pieces.iter().map(|&piece| self.probe(piece)).collect();
        // A component's script has run if its markup has. Macros such as `defineProps` are not there to be seen.
        if is_component && pieces.iter().any(|&piece| tree.is_top(piece) && tree.pieces[piece].kind == Kind::Statement)
        {
            probes.push(self.probe(FILE));
        }
        let around = pieces.iter().flat_map(|&piece| tree.outward(piece).skip(1));
        let around: Vec<_> =
            around.filter(|&outer| tree.pieces[outer].is_function() || self.is_markup(outer)).collect();
        let mut near: Vec<_> = around.into_iter().map(|outer| self.probe(outer)).collect();
        near.dedup();
        // A diff of tokens may slide past the lines that changed.
        let all: BTreeSet<_> = offsets.iter().map(|&at| self.lines.number(at)).collect();
        let added: BTreeSet<_> = all.intersection(self.added_lines).copied().collect();
        let lines = if added.is_empty() { all } else { added };
        let (line, last_line) = (lines.first().copied().unwrap_or(1), lines.last().copied().unwrap_or(1));
        let kind = if kind == UnitKind::Template && !self.is_markup(FILE) { UnitKind::Statement } else { kind };
        let is_code = matches!(Syntax::of(self.file), Syntax::Script | Syntax::Python);
        let runs_on_load = is_code
            && pieces.iter().flat_map(|&piece| tree.outward(piece)).all(|outer| !tree.pieces[outer].is_function());
        Unit { line, last_line, kind, probes, near, runs_on_load }
    }

    /// Changes that one probe proves are one unit.
    pub fn units(&mut self, changed: Vec<Changed>) -> Vec<Unit> {
        let mut units = Vec::<Unit>::new();
        for unit in changed.into_iter().map(|changed| self.unit(changed)) {
            match units.iter_mut().find(|known| known.probes == unit.probes) {
                Some(_) if matches!(unit.kind, UnitKind::Reader | UnitKind::Removal) => {}
                Some(known) if matches!(known.kind, UnitKind::Reader | UnitKind::Removal) => *known = unit,
                Some(known) => {
                    (known.line, known.last_line) = (known.line.min(unit.line), known.last_line.max(unit.last_line));
                }
                None => units.push(unit),
            }
        }
        units.sort_by_key(|unit| (unit.line, unit.last_line));
        units
    }
}
