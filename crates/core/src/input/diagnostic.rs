//! Problems in what a user wrote.

use std::cell::{Cell, RefCell};

use crate::prelude::*;

/// Past this many, a file's problems are counted and not listed.
const MAX_LISTED: usize = 100;

/// Whether a problem stops the file from being used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The file is used, but probably does not say what was meant.
    Warning,
    /// The file is not used.
    Error,
}

/// One problem in the user's input.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the file from being used.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where it is.
    pub location: Option<Location>,
    /// How to fix it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A problem that stops the input from being used.
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), location: None, help: None }
    }

    /// A problem that the user should know of.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Points at a place.
    #[must_use]
    pub fn at(self, span: &Span) -> Self {
        Self { location: Some(span.location()), ..self }
    }

    /// Says how to fix it.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Whether it stops the file from being used.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl std::error::Error for Diagnostic {}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", if self.is_error() { "error" } else { "warning" }, self.message)?;
        if let Some(location) = &self.location {
            f.write_str(&location.snippet())?;
        }
        self.help.iter().try_for_each(|help| writeln!(f, "  help: {help}"))
    }
}

/// What came of reading a file: the value, unless there was an error, and every problem found.
#[derive(Debug)]
pub struct Parsed<T> {
    /// `None` if any problem is an error.
    pub value: Option<T>,
    /// Errors and warnings, in the order of their lines.
    pub problems: Vec<Diagnostic>,
}

impl<T> From<Diagnostic> for Parsed<T> {
    fn from(problem: Diagnostic) -> Self {
        Self { value: None, problems: vec![problem] }
    }
}

impl<T> Parsed<T> {
    /// What `read` makes of a document, with all the problems that it reports.
    pub(crate) fn of(root: Result<Node, Diagnostic>, read: impl FnOnce(&Node, &Problems) -> Option<T>) -> Self {
        let problems = Problems::default();
        let value = root.map_err(|problem| problems.add(problem)).ok().and_then(|root| read(&root, &problems));
        problems.finish(value)
    }
}

/// Collects problems while a parser goes on, so that a user sees all of them at once.
#[derive(Default)]
pub(crate) struct Problems {
    listed: RefCell<Vec<Diagnostic>>,
    unlisted: Cell<usize>,
    failed: Cell<bool>,
    /// How many bytes variables have added to the file so far.
    expansion: Cell<usize>,
}

impl Problems {
    /// Records `problem` at `span`. The location is worked out only for problems that will be shown.
    pub fn report(&self, span: &Span, problem: Diagnostic) {
        let first_error = problem.is_error() && !self.failed.replace(true);
        if first_error || !self.is_full() {
            self.add(problem.at(span));
        } else {
            self.unlisted.set(self.unlisted.get() + 1);
        }
    }

    /// Whether further problems are only counted.
    pub fn is_full(&self) -> bool {
        self.listed.borrow().len() >= MAX_LISTED
    }

    /// Counts what a variable adds to the file, and gives the sum.
    pub(crate) fn expand_by(&self, bytes: usize) -> usize {
        self.expansion.set(self.expansion.get().saturating_add(bytes));
        self.expansion.get()
    }

    /// Records an error, and gives `None` so that a parser can return it.
    pub fn refuse<T>(&self, span: &Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(span, Diagnostic::error(message).help(help));
        None
    }

    pub fn add(&self, problem: Diagnostic) {
        self.failed.set(self.failed.get() || problem.is_error());
        let mut listed = self.listed.borrow_mut();
        if !listed.contains(&problem) {
            listed.push(problem);
        }
    }

    pub fn finish<T>(self, value: Option<T>) -> Parsed<T> {
        let mut problems = self.listed.into_inner();
        problems.sort_by_key(|problem| problem.location.as_ref().map(|at| (at.file.clone(), at.line, at.column)));
        if self.unlisted.get() > 0 {
            problems.push(Diagnostic::warning(format!("{} more problems are not listed", self.unlisted.get())));
        }
        Parsed { value: value.filter(|_| !self.failed.get()), problems }
    }
}
