//! What a person does in a window that is being recorded.

use serde::Deserialize;

use super::survey::Control;

/// One thing that a person has done. A page can make these up, so none of them becomes more than its own step.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "the fields repeat the keys of steps")]
pub enum Gesture {
    /// A mouse button has gone down on a control.
    Click { control: Control, is_right: bool, count: usize },
    /// The same on a place with nothing to name, such as the backdrop of a dialog.
    ClickAt { x: u32, y: u32 },
    /// The last two clicks were a double click.
    Doubled,
    /// A field has a new text.
    Fill { control: Control, value: String, is_secret: bool },
    /// A native list has a new choice.
    Select { control: Control, options: Vec<String> },
    /// A checkbox, a radio button or a switch was set.
    Check { control: Control, checked: bool },
    /// A file input was given the files with these names.
    Upload { control: Control, files: Vec<String> },
    /// A key that types no text was pressed.
    Press { control: Option<Control>, key: String },
    /// A native dialog was answered.
    Dialog { accept: bool, value: Option<String> },
    /// A text was pointed at, to be checked.
    Point { text: String },
    /// The page goes to another document by itself, as after a link.
    Leaves,
    /// A tab has a new document.
    Arrived { url: String, is_reload: bool },
    /// The browser's own buttons have moved through the history of one document.
    Travel { forward: bool },
    /// The recording is to end.
    Finish,
}

/// A gesture with its place and time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordedGesture {
    /// What was done.
    pub gesture: Gesture,
    /// The index of its tab among the open ones.
    pub tab: usize,
    /// The [`Activity::clock`](super::Activity::clock) when it came.
    pub at: u64,
}
