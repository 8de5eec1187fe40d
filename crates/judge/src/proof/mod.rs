//! Whether a change does only what its diff and its flows say.
//!
//! The same steps run on the base and on the change. [`compare::differences`] lists what differs, [`second_look`] drops
//! what was noise, and [`checks`] finds what a flow accounts for. What is left stands against the change.

pub mod checks;
pub mod compare;
mod controls;
pub mod literals;
pub mod other_sites;
pub mod paste;
pub mod second_look;
pub mod suite;
#[cfg(test)]
mod tests;
mod text;
pub mod writes;

use uiproof_core::observation::snapshot::{Place, Snapshot};

pub use controls::counterpart;
pub use text::{Reordered, reordered_rows};

/// What a step is to a comparison.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StepKind {
    /// It acts as a user would.
    Input,
    /// It checks the screen.
    Check,
    /// It checks a request or the data behind the screen.
    DataCheck,
    /// It opens, waits or takes a picture.
    #[default]
    Other,
}

/// A step, as far as a comparison needs it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StepOutline {
    /// What it is.
    pub kind: StepKind,
    /// Its `target`.
    pub target: String,
    /// The texts that it expects, types or picks.
    pub texts: Vec<String>,
}

impl StepOutline {
    /// Whether it checks anything.
    pub fn is_check(&self) -> bool {
        matches!(self.kind, StepKind::Check | StepKind::DataCheck)
    }
}

/// The same steps on both sides. A side has a snapshot for each step that it came to.
#[derive(Debug, Clone, Copy)]
pub struct Comparison<'a> {
    /// All the steps, also those after a write that was held back.
    pub steps: &'a [StepOutline],
    /// What the base showed.
    pub base: &'a [Snapshot],
    /// What the change showed.
    pub now: &'a [Snapshot],
}

/// What differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DifferenceKind {
    /// The page breaks a rule that the base keeps.
    Fault,
    /// `NaN`, `undefined` or the like shows.
    BadValue,
    /// A control did something on the base, and does nothing now.
    DeadControl,
    /// A step can be taken on the base, and not now.
    Blocked,
    /// A write is gone, or has lost or changed a field.
    ChangedWrite,
    /// A write is new, or has gained a field.
    NewWrite,
    /// The step leads to another address.
    Address,
    /// A button or a field is new.
    NewControl,
    /// A control is gone.
    GoneControl,
    /// A control is in another state, or holds another value.
    State,
    /// A link is new, or leads elsewhere.
    Link,
    /// A text comes, goes or changes.
    Text,
    /// A text stands elsewhere.
    Order,
}

impl DifferenceKind {
    /// Whether it is wrong whatever was meant, so that nothing can account for it.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Fault | Self::BadValue | Self::DeadControl)
    }
}

/// Why a difference does not stand against the change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Account {
    /// Its text stands in the diff.
    Spelled,
    /// This flow checks it.
    Checked(String),
    /// A person has accepted it.
    Accepted,
}

/// One thing that the base and the change do differently.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// The index of the step after which it showed.
    pub step: usize,
    /// What differs.
    pub kind: DifferenceKind,
    /// The control, the write or the rule that it is about.
    pub subject: String,
    /// The value on the base. Empty for what is new.
    pub base: String,
    /// The value now. Empty for what is gone.
    pub now: String,
    /// Where it stands.
    pub place: Place,
    /// Shared by the differences of one step that make up a wholly new part, or that are rows of one kind.
    pub region: Option<String>,
    /// Whether the diff has its words. For a link or a new control, that alone is not enough.
    pub is_spelled: bool,
    /// What accounts for it.
    pub account: Option<Account>,
}

impl Difference {
    fn new(kind: DifferenceKind, base: impl Into<String>, now: impl Into<String>) -> Self {
        let (subject, place) = Default::default();
        let (base, now) = (base.into(), now.into());
        Self { step: 0, kind, subject, base, now, place, region: None, is_spelled: false, account: None }
    }

    fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    fn at(self, place: &Place) -> Self {
        Self { place: place.clone(), ..self }
    }

    /// The same for a difference that shows again, after whatever steps.
    pub fn identity(&self) -> (DifferenceKind, &str, &str, &str) {
        (self.kind, &self.subject, &self.base, &self.now)
    }
}

/// The path of `address`, in which each segment with a digit stands for any.
pub fn route_of(address: &str) -> String {
    let address = address.replace("#/", "/");
    let segments = address.split(['?', '#']).next().unwrap_or_default().split('/');
    segments
        .map(|part| if part.contains(|c: char| c.is_ascii_digit()) { "*" } else { part })
        .collect::<Vec<_>>()
        .join("/")
}
