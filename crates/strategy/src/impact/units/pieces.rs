//! A file of any language as a tree of the pieces that run apart from each other.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use itertools::Itertools;

use super::signs::StyleSign;

/// The index of the piece that is the whole file.
pub(super) const FILE: usize = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    File,
    /// A script within markup.
    Script,
    Statement,
    /// A function that stands among statements, and does nothing until it is called.
    Declaration,
    /// A function that is a value. Its last child is its body, as is that of a declaration.
    Function,
    /// The statements of a function, a loop, or a branch of `if`, `switch` or `try`.
    Block,
    /// An expression that is not always evaluated with its statement.
    Arm,
    /// The default of a parameter or a pattern, if it is a constant.
    ConstantDefault,
    /// Markup that is not always rendered with the markup around it.
    Branch,
    Rule,
}

/// What a piece does, where that bears on its need for proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Any,
    /// An `if` or `try`, which does only what its blocks do.
    Choice,
    Log,
    /// It throws, or leaves with nothing.
    Exit,
}

/// A part of the syntax that formatting does not alter.
#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub hash: u64,
    pub at: usize,
    pub is_logic: bool,
}

/// A text of the file, and where it starts.
#[derive(Debug, Clone)]
pub(super) struct Word {
    pub text: String,
    pub at: usize,
}

/// All lists hold what is the piece's own, and leave out what is its children's.
#[derive(Debug, Clone)]
pub(super) struct Piece {
    pub kind: Kind,
    pub effect: Effect,
    pub span: Range<usize>,
    pub parent: usize,
    pub children: Vec<usize>,
    pub tokens: Vec<Token>,
    /// Of its tokens and its children.
    pub hash: u64,
    /// The names and constants that it evaluates, by which it is found in compiled code.
    pub words: Vec<Word>,
    pub reads: Vec<Word>,
    pub binds: Vec<Word>,
    /// Whether what it binds is a function, a class or a module, and so no value.
    pub binds_code: bool,
    pub has_markup: bool,
    /// The static texts that its markup puts on a page.
    pub shown: Vec<Word>,
    /// A selector for each element of its markup that has static attributes.
    pub elements: Vec<Word>,
    /// Where the elements of its markup start.
    pub starts: Vec<usize>,
    /// Where a tag of the template's own language can be put, so that it runs with this piece.
    pub opening: Option<usize>,
    pub style: Option<StyleSign>,
}

/// Where an imported name comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Import {
    pub module: String,
    pub name: String,
}

#[derive(Debug, Clone)]
pub(super) struct Tree {
    /// Parents come before their children.
    pub pieces: Vec<Piece>,
    pub literals: Vec<Word>,
    /// By local name.
    pub imports: BTreeMap<String, Import>,
    /// The exports, and the imports that are there for their effect.
    pub links: Vec<String>,
    /// The parts of the file that a browser may be served as they are: a whole script, or those within markup.
    pub scripts: Vec<Range<usize>>,
    open: Vec<usize>,
    /// How many fallbacks are open. What stands in one belongs to the piece around it, and need not run.
    fallbacks: usize,
}

pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Piece {
    fn new(kind: Kind, span: Range<usize>, parent: usize) -> Self {
        Self {
            kind,
            effect: Effect::Any,
            span,
            parent,
            children: Vec::new(),
            tokens: Vec::new(),
            hash: 0,
            words: Vec::new(),
            reads: Vec::new(),
            binds: Vec::new(),
            binds_code: false,
            has_markup: false,
            shown: Vec::new(),
            elements: Vec::new(),
            starts: Vec::new(),
            opening: None,
            style: None,
        }
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::Declaration)
    }

    pub fn token_hashes(&self) -> Vec<u64> {
        self.tokens.iter().map(|token| token.hash).collect()
    }

    pub fn logic(&self) -> impl Iterator<Item = u64> {
        self.tokens.iter().filter(|token| token.is_logic).map(|token| token.hash)
    }
}

/// Building.
impl Tree {
    pub fn new(length: usize) -> Self {
        Self {
            pieces: vec![Piece::new(Kind::File, 0..length, FILE)],
            literals: Vec::new(),
            imports: BTreeMap::new(),
            links: Vec::new(),
            scripts: Vec::new(),
            open: Vec::new(),
            fallbacks: 0,
        }
    }

    pub fn current(&mut self) -> &mut Piece {
        &mut self.pieces[self.open.last().copied().unwrap_or(FILE)]
    }

    pub fn open(&mut self, kind: Kind, span: Range<usize>, effect: Effect) {
        // The members of a list come and go without changing what holds the list.
        if self.fallbacks > 0 || !matches!(kind, Kind::Statement | Kind::Declaration | Kind::Rule) {
            self.token(kind, span.start, true);
        }
        if self.fallbacks == 0 {
            let (index, parent) = (self.pieces.len(), self.open.last().copied().unwrap_or(FILE));
            self.pieces[parent].children.push(index);
            self.pieces.push(Piece { effect, ..Piece::new(kind, span, parent) });
            self.open.push(index);
        }
    }

    pub fn close(&mut self) {
        if self.fallbacks == 0 {
            self.open.pop();
        }
    }

    pub fn enter_fallback(&mut self) {
        self.fallbacks += 1;
    }

    pub fn leave_fallback(&mut self) {
        self.fallbacks -= 1;
    }

    pub fn token(&mut self, value: impl Hash, at: usize, is_logic: bool) {
        self.current().tokens.push(Token { hash: hash_of(value), at, is_logic });
    }

    pub fn word(&mut self, text: &str, at: usize) {
        if self.fallbacks == 0 && !text.is_empty() {
            self.current().words.push(Word { text: text.to_owned(), at });
        }
    }

    pub fn read(&mut self, name: &str, at: usize) {
        if self.fallbacks == 0 {
            self.current().reads.push(Word { text: name.to_owned(), at });
        }
    }

    pub fn bind(&mut self, name: &str, at: usize) {
        if self.fallbacks == 0 {
            self.current().binds.push(Word { text: name.to_owned(), at });
        }
    }

    /// Records a text as a page would show it, and returns that.
    pub fn literal(&mut self, raw: &str, at: usize) -> String {
        let text = collapse(&html_escape::decode_html_entities(raw));
        if !text.is_empty() {
            self.literals.push(Word { text: text.clone(), at });
        }
        text
    }

    /// Records the names of CSS classes. Formatters sort them, and their order makes no difference to a browser.
    pub fn class_list(&mut self, names: &str, at: usize) {
        let sorted = self.literal(&names.split_whitespace().sorted().join(" "), at);
        self.token(sorted, at, false);
    }

    pub fn finish(mut self) -> Self {
        for index in (0..self.pieces.len()).rev() {
            let piece = &self.pieces[index];
            let children: Vec<_> = piece.children.iter().map(|&child| self.pieces[child].hash).collect();
            self.pieces[index].hash = hash_of((piece.kind, piece.token_hashes(), children));
        }
        self
    }
}

/// Reading.
impl Tree {
    /// The piece and those around it, innermost first.
    pub fn outward(&self, piece: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(piece), |&inner| (inner != FILE).then(|| self.pieces[inner].parent))
    }

    /// The piece and all within it.
    pub fn within(&self, piece: usize) -> &[Piece] {
        let last = std::iter::successors(Some(piece), |&outer| self.pieces[outer].children.last().copied()).last();
        &self.pieces[piece..=last.unwrap_or(piece)]
    }

    /// Whether it is a statement, a declaration or a rule that stands in no other.
    pub fn is_top(&self, piece: usize) -> bool {
        let Piece { kind, parent, .. } = self.pieces[piece];
        matches!(kind, Kind::Statement | Kind::Declaration | Kind::Rule)
            && matches!(self.pieces[parent].kind, Kind::File | Kind::Script | Kind::Branch)
    }

    /// The statements among the children of `list`.
    pub fn statements(&self, list: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.pieces[list].children.iter().copied().filter(|&child| self.pieces[child].kind == Kind::Statement)
    }

    /// The piece that runs as soon as this one is entered.
    pub fn entry(&self, index: usize) -> usize {
        let piece = &self.pieces[index];
        let inner = match piece.kind {
            Kind::Function | Kind::Declaration => piece.children.last().copied(),
            Kind::Block | Kind::Script => self.statements(index).next(),
            // `try` has no words to be found by.
            Kind::Statement if piece.effect == Effect::Choice && piece.words.is_empty() => {
                piece.children.first().copied()
            }
            _ => None,
        };
        inner.map_or(index, |inner| self.entry(inner))
    }

    /// Whether it does more than log, throw or leave with nothing.
    pub fn needs_proof(&self, piece: usize) -> bool {
        let is_exempt = |outer: usize| match self.pieces[outer].effect {
            Effect::Log => true,
            // An exit with statements after it turns them off.
            Effect::Exit => self.statements(self.pieces[outer].parent).all(|other| other <= outer),
            Effect::Any | Effect::Choice => false,
        };
        if self.outward(piece).any(is_exempt) || self.only_logs(piece) {
            return false;
        }
        let Piece { kind, children, .. } = &self.pieces[piece];
        match kind {
            Kind::Function | Kind::Declaration => children.last().is_some_and(|&body| self.needs_proof(body)),
            Kind::Block | Kind::Script => children.iter().any(|&child| self.needs_proof(child)),
            Kind::Branch => !self.pieces[piece].tokens.is_empty(),
            _ => true,
        }
    }

    pub fn only_logs(&self, piece: usize) -> bool {
        let Piece { kind, effect, children, .. } = &self.pieces[piece];
        let is_holder = *kind == Kind::Block || *effect == Effect::Choice;
        *effect == Effect::Log || is_holder && !children.is_empty() && children.iter().all(|&one| self.only_logs(one))
    }
}

pub(super) fn collapse(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
