//! What a page shows and sends after one step, in a form that two versions of an app can be compared by.

use serde::{Deserialize, Serialize};

use super::survey::Role;
use crate::result::rule::Rule;

/// Where something stands in a page.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The path of its element, or of the list that it is in.
    pub group: String,
    /// Its path within its row. Empty outside a list.
    pub part: String,
}

/// The text of one box.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TextLine {
    /// As it is read.
    pub text: String,
    /// Where it stands.
    pub place: Place,
}

/// A control as a person finds it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShownControl {
    /// What it is.
    pub role: Role,
    /// What a person would call it. Empty for a bare icon, which only `target` names.
    pub name: String,
    /// The `target` that means it alone.
    pub target: String,
    /// The `within` that `target` needs.
    pub within: Option<String>,
    /// The `near` that `target` needs.
    pub near: Option<String>,
    /// A CSS selector for it alone.
    pub selector: String,
    /// Words such as `disabled` and `checked`.
    pub state: String,
    /// What it holds, if it is a field.
    pub value: String,
    /// Where it leads, without the app's own origin.
    pub href: Option<String>,
    /// Where it stands.
    pub place: Place,
    /// Whether a click would not reach it, as behind a dialog. This is not compared.
    pub is_covered: bool,
}

/// A request that changes data.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    /// In upper case.
    pub method: String,
    /// Without the origin and the query.
    pub path: String,
    /// The values of its query and its body, each with its path, such as `items.0.price`.
    pub fields: Vec<(String, String)>,
}

/// A rule that the page has broken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageFault {
    /// The rule.
    pub rule: Rule,
    /// What was seen.
    pub text: String,
}

/// Digests of what a step can change without changing any text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Digests {
    /// Of the DOM's mutations, and of calls such as copying and printing.
    pub activity: String,
    /// Of the page's colours, font and direction.
    pub theme: String,
    /// Of its storage and cookies.
    pub storage: String,
}

/// A page after one step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// Without the app's own origin.
    pub address: String,
    /// Its visible text, in order.
    pub lines: Vec<TextLine>,
    /// Its visible controls, in order.
    pub controls: Vec<ShownControl>,
    /// What else may have changed.
    pub digests: Digests,
    /// The status that its document came with.
    pub status: Option<u16>,
    /// The writes to the app that the step caused.
    pub writes: Vec<Write>,
    /// Whether one of them was held back, so that the page still waits for its answer.
    pub awaits_write: bool,
    /// The rules that the step broke.
    pub faults: Vec<PageFault>,
    /// Why the step did not hold.
    pub failure: Option<PageFault>,
    /// The texts of the elements that the step checked.
    pub checked: Vec<String>,
}
