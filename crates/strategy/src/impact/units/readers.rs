//! The unchanged code that reads a top-level name whose meaning changed. That a module loaded shows nothing of it.

use std::collections::{BTreeMap, BTreeSet};

use super::UnitKind;
use super::compare::Changed;
use super::pieces::{Kind, Tree, hash_of};

/// The hashes of all of a value, and of its logic.
type Value = (u64, u64);

/// The top-level names. A function or a class has no value.
fn definitions(tree: &Tree) -> BTreeMap<&str, Option<Value>> {
    let mut all = BTreeMap::<_, Option<Value>>::new();
    for (index, piece) in tree.pieces.iter().enumerate().filter(|&(index, _)| tree.is_top(index)) {
        let is_code = piece.binds_code || piece.kind == Kind::Declaration;
        let arms = piece.children.iter().map(|&child| &tree.pieces[child]).filter(|child| child.kind == Kind::Arm);
        let parts: Vec<_> = std::iter::once(&tree.pieces[index]).chain(arms).collect();
        let whole: Vec<_> = parts.iter().map(|part| part.token_hashes()).collect();
        let logic: Vec<_> = parts.iter().flat_map(|part| part.logic()).collect();
        // The other names that a function binds are its parameters.
        for name in piece.binds.iter().take(if piece.kind == Kind::Declaration { 1 } else { usize::MAX }) {
            let known = all.entry(name.text.as_str()).or_default();
            let (earlier, earlier_logic) = known.unwrap_or_default();
            let value = (hash_of((earlier, &whole)), hash_of((earlier_logic, &logic)));
            *known = (!is_code).then_some(value);
        }
    }
    all
}

/// The names that a file defines or imports at its top level.
pub(super) fn names(tree: &Tree) -> BTreeSet<&str> {
    definitions(tree).into_keys().chain(tree.imports.keys().map(String::as_str)).collect()
}

/// Whether `name`, read in `piece`, is one that a function around it binds.
pub(super) fn is_local(tree: &Tree, piece: usize, name: &str) -> bool {
    let outermost = tree.outward(piece).filter(|&outer| tree.pieces[outer].is_function()).last();
    outermost.is_some_and(|function| {
        tree.within(function).iter().flat_map(|inner| &inner.binds).any(|bound| bound.text == name)
    })
}

/// The pieces that read `name`, with where. A top-level value that is made from it hands on to its own readers.
fn readers<'t>(tree: &'t Tree, name: &'t str, followed: &mut BTreeSet<&'t str>) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    if !followed.insert(name) {
        return found;
    }
    for (index, piece) in tree.pieces.iter().enumerate() {
        let Some(read) = piece.reads.iter().find(|read| read.text == name) else { continue };
        if is_local(tree, index, name) {
            continue;
        }
        if tree.is_top(index) && piece.kind != Kind::Declaration && !piece.binds.is_empty() {
            let values = piece.binds.iter().filter(|_| !piece.binds_code);
            found.extend(values.flat_map(|bound| readers(tree, &bound.text, followed)));
        } else if tree.needs_proof(index) {
            found.push((index, read.at));
        }
    }
    found
}

/// `values_count` is false for a component, whose script runs only when it is rendered.
pub(super) fn changed(old: &Tree, new: &Tree, values_count: bool) -> Vec<Changed> {
    let (before, after, now_named) = (definitions(old), definitions(new), names(new));
    let each = |name: &str| -> Vec<_> {
        let reader = |(piece, at)| Changed { pieces: vec![piece], offsets: vec![at], kind: UnitKind::Reader };
        readers(new, name, &mut BTreeSet::new()).into_iter().map(reader).collect()
    };
    let mut changed = Vec::new();
    for name in names(old) {
        let is_other_import = old
            .imports
            .get(name)
            .zip(new.imports.get(name))
            .is_some_and(|(old, new)| old.name != new.name && old.module == new.module);
        let value = |all: &BTreeMap<&str, Option<Value>>| all.get(name).copied().flatten();
        match value(&before).zip(value(&after)).filter(|(old, new)| values_count && old != new) {
            // A new wording or colour is proven by one reader.
            Some(((_, old_logic), (_, new_logic))) if old_logic == new_logic => {
                let pieces: Vec<_> = each(name).into_iter().flat_map(|reader| reader.pieces).collect();
                let offsets = pieces.first().map(|&first| vec![new.pieces[first].span.start]);
                changed.extend(offsets.map(|offsets| Changed { pieces, offsets, kind: UnitKind::Reader }));
            }
            Some(_) => changed.extend(each(name)),
            None if is_other_import || !now_named.contains(name) => changed.extend(each(name)),
            None => {}
        }
    }
    changed
}
