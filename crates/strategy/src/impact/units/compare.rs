//! Finds the pieces that differ between two versions of a file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::UnitKind;
use super::pieces::{Effect, FILE, Kind, Piece, Tree};

/// Above this many pairs of pieces, the most alike are not sought.
const MOST_PAIRS: usize = 10_000;

/// A piece of the new version that must be seen to run.
pub(super) struct Changed {
    /// Any of these will do.
    pub pieces: Vec<usize>,
    /// Where in the file it changed.
    pub offsets: Vec<usize>,
    pub kind: UnitKind,
}

pub(super) struct Comparison<'t> {
    old: &'t Tree,
    new: &'t Tree,
    /// The hashes of the pieces that may have moved to where they are.
    moved: HashSet<u64>,
    pub changed: Vec<Changed>,
    /// Pieces of the old version.
    pub removed_rules: Vec<usize>,
    pub has_logic: bool,
}

/// For each hash, how many more pieces have it in `old` than in `new`.
pub(super) fn surplus(old: &Tree, new: &Tree) -> HashMap<u64, isize> {
    let mut counts = HashMap::new();
    old.pieces.iter().for_each(|piece| *counts.entry(piece.hash).or_default() += 1);
    new.pieces.iter().for_each(|piece| *counts.entry(piece.hash).or_default() -= 1);
    counts
}

fn diff(old: &[u64], new: &[u64]) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + use<> {
    let steps = capture_diff_slices(Algorithm::Myers, old, new).into_iter().map(|step: DiffOp| step.as_tag_tuple());
    steps.filter(|(tag, ..)| *tag != DiffTag::Equal).map(|(_, old, new)| (old, new))
}

/// The share of their tokens that two pieces have in common, in thousandths.
fn likeness(old: &[u64], new: &[u64]) -> usize {
    let (mut left, mut right, mut shared) = (0, 0, 0);
    while left < old.len() && right < new.len() {
        shared += usize::from(old[left] == new[right]);
        (left, right) = (left + usize::from(old[left] <= new[right]), right + usize::from(new[right] <= old[left]));
    }
    2000 * shared / (old.len() + new.len()).max(1)
}

impl<'t> Comparison<'t> {
    /// `arrived` has the hashes of pieces that came from other files.
    pub fn of(old: &'t Tree, new: &'t Tree, arrived: &HashSet<u64>) -> Self {
        let kept = surplus(old, new).into_iter().filter(|&(_, count)| count >= 0).map(|(hash, _)| hash);
        let moved = kept.chain(arrived.iter().copied()).collect();
        let mut it = Self { old, new, moved, changed: Vec::new(), removed_rules: Vec::new(), has_logic: false };
        it.pair(FILE, FILE, false);
        it
    }

    fn push(&mut self, piece: usize, offsets: Vec<usize>) {
        let Piece { kind, has_markup, .. } = self.new.pieces[piece];
        let kind = match kind {
            Kind::File => UnitKind::Template,
            Kind::Function | Kind::Declaration => UnitKind::Function,
            Kind::Branch => UnitKind::Branch,
            Kind::Rule => UnitKind::Style,
            _ if has_markup => UnitKind::Branch,
            _ => UnitKind::Statement,
        };
        self.changed.push(Changed { pieces: vec![piece], offsets, kind });
    }

    fn pair(&mut self, before: usize, after: usize, is_in_changed: bool) {
        let (old, new) = (&self.old.pieces[before], &self.new.pieces[after]);
        if old.hash == new.hash {
            return;
        }
        let mut offsets = Vec::new();
        for (_, added) in diff(&old.token_hashes(), &new.token_hashes()) {
            let next = added.start.min(new.tokens.len().saturating_sub(1));
            let tokens = if added.is_empty() { new.tokens.get(next..=next) } else { new.tokens.get(added) };
            offsets.extend(tokens.into_iter().flatten().map(|token| token.at));
            offsets.extend(new.tokens.is_empty().then_some(new.span.start));
        }
        let is_changed = !offsets.is_empty();
        self.has_logic |= !old.logic().eq(new.logic());
        let was_needed = self.old.needs_proof(before) || old.effect == Effect::Exit && new.effect == Effect::Log;
        let is_excused = new.kind == Kind::ConstantDefault && is_in_changed;
        if is_changed && (was_needed || self.new.needs_proof(after)) && !is_excused {
            self.push(after, offsets);
        }
        self.children(before, after, is_changed);
    }

    fn children(&mut self, before: usize, after: usize, is_changed: bool) {
        let (old, new) = (self.old, self.new);
        let (olds, news) = (&old.pieces[before].children, &new.pieces[after].children);
        let hashes = |tree: &Tree, list: &[usize]| list.iter().map(|&one| tree.pieces[one].hash).collect::<Vec<_>>();
        let (old_hashes, new_hashes) = (hashes(old, olds), hashes(new, news));
        let gaps: Vec<_> = diff(&old_hashes, &new_hashes).collect();
        let in_gaps = |list: &[usize], ranges: Vec<Range<usize>>| -> Vec<(usize, usize)> {
            ranges
                .into_iter()
                .enumerate()
                .flat_map(|(gap, range)| list[range].iter().map(move |&one| (gap, one)))
                .collect()
        };
        let gone = in_gaps(olds, gaps.iter().map(|gap| gap.0.clone()).collect());
        let come = in_gaps(news, gaps.iter().map(|gap| gap.1.clone()).collect());
        let partners = self.partners(&gone, &come);

        for &(_, piece) in &come {
            match partners.get(&piece) {
                Some(&partner) => self.pair(partner, piece, is_changed),
                None => self.added(piece, false),
            }
        }
        let paired: HashSet<_> = partners.values().collect();
        for &(gap, piece) in gone.iter().filter(|(_, piece)| !paired.contains(piece)) {
            let removed = &old.pieces[piece];
            let is_reordered = new_hashes.contains(&removed.hash);
            self.has_logic |= !(is_reordered && old.is_top(piece)) && has_logic(old, piece);
            if removed.kind == Kind::Rule && !is_reordered {
                self.removed_rules.push(piece);
            }
            let is_definition = old.is_top(piece) && (is_reordered || !removed.binds.is_empty());
            let is_replaced = news[gaps[gap].1.clone()]
                .iter()
                .any(|&one| new.pieces[one].kind == Kind::Statement && new.needs_proof(one));
            if removed.kind == Kind::Statement && !old.only_logs(piece) && !is_definition && !is_replaced {
                self.removal(after, gaps[gap].1.start);
            }
        }
    }

    /// For each new piece, the old one that it is an edit of. Both lists hold pieces with the gap that they are in.
    fn partners(&self, gone: &[(usize, usize)], come: &[(usize, usize)]) -> HashMap<usize, usize> {
        let bags = |tree: &Tree, list: &[(usize, usize)], other: &Tree, others: &[(usize, usize)]| -> Vec<_> {
            let reordered: HashSet<_> = others.iter().map(|&(_, piece)| other.pieces[piece].hash).collect();
            let bag = |&(gap, piece): &(usize, usize)| {
                let mut tokens: Vec<_> = tree.within(piece).iter().flat_map(Piece::token_hashes).collect();
                tokens.sort_unstable();
                (gap, piece, tokens)
            };
            list.iter().filter(|&&(_, piece)| !reordered.contains(&tree.pieces[piece].hash)).map(bag).collect()
        };
        let (gone, come) = (bags(self.old, gone, self.new, come), bags(self.new, come, self.old, gone));
        let mut pairs = Vec::new();
        for (old_gap, before, old_tokens) in gone.iter().filter(|_| gone.len() * come.len() <= MOST_PAIRS) {
            for (new_gap, after, new_tokens) in &come {
                let (old, new) = (&self.old.pieces[*before], &self.new.pieces[*after]);
                let has_same_name = old.binds.first().zip(new.binds.first()).is_some_and(|(a, b)| a.text == b.text);
                let is_same_definition = has_same_name && (old.kind == Kind::Declaration || self.old.is_top(*before));
                if old.kind == new.kind && (old_gap == new_gap || is_same_definition) {
                    pairs.push((
                        std::cmp::Reverse((is_same_definition, likeness(old_tokens, new_tokens))),
                        *before,
                        *after,
                    ));
                }
            }
        }
        pairs.sort_unstable();
        let (mut partners, mut taken) = (HashMap::new(), HashSet::new());
        for (_, before, after) in pairs {
            if !partners.contains_key(&after) && taken.insert(before) {
                partners.insert(after, before);
            }
        }
        partners
    }

    fn added(&mut self, index: usize, is_in_new: bool) {
        let piece = &self.new.pieces[index];
        let is_moved = self.moved.contains(&piece.hash);
        if is_moved && (is_in_new || piece.kind == Kind::Declaration || self.new.is_top(index)) {
            return;
        }
        self.has_logic |= has_logic(self.new, index);
        if !self.new.needs_proof(index) || piece.kind == Kind::ConstantDefault {
            return;
        }
        if !matches!(piece.kind, Kind::Block | Kind::Script) {
            let own = piece.tokens.iter().map(|token| token.at).filter(|_| !piece.is_function());
            self.push(index, own.chain((piece.kind != Kind::Branch).then_some(piece.span.start)).collect());
        }
        piece.children.iter().for_each(|&child| self.added(child, true));
    }

    /// Statements are gone from before the child number `position` of `list`.
    fn removal(&mut self, list: usize, position: usize) {
        let (earlier, later) = self.new.pieces[list].children.split_at(position);
        let is_statement = |piece: &&usize| self.new.pieces[**piece].kind == Kind::Statement;
        let piece = *later.iter().find(is_statement).or(earlier.iter().rfind(is_statement)).unwrap_or(&list);
        let offsets = vec![self.new.pieces[piece].span.start];
        self.changed.push(Changed { pieces: vec![piece], offsets, kind: UnitKind::Removal });
    }
}

fn has_logic(tree: &Tree, piece: usize) -> bool {
    tree.within(piece).iter().any(|inner| inner.logic().next().is_some())
}
