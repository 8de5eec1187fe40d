//! What a page offers: its text, controls and forms, each with a target that a flow can use as it stands.

use serde::{Deserialize, Serialize};

use crate::flow::Line;
use crate::redact::Redactor;

/// One page, as a person would find it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Survey {
    /// Its address.
    pub url: String,
    /// The status that its document came with.
    pub status: Option<u16>,
    /// The title of its tab.
    pub title: String,
    /// Its visible headings.
    pub headings: Vec<String>,
    /// Its visible text, without what fields hold.
    pub text: String,
    /// Its visible controls, links and fields among them, in the order of the document.
    pub controls: Vec<Control>,
    /// Its forms. Controls name theirs by index.
    pub forms: Vec<Form>,
    /// The links that do not show yet, such as those of a closed menu.
    pub folded_links: Vec<FoldedLink>,
    /// The names of the transparent buttons in rows, which most often show while the pointer is over their row.
    #[serde(skip_serializing_if = "is_default")]
    pub on_hover: Vec<String>,
    /// How many controls were over the limit.
    pub omitted: usize,
    /// Whether it asks for a password in order to sign in.
    pub has_login_form: bool,
    /// Differs between two surveys if the DOM, a field or the storage has changed between them.
    #[serde(skip_serializing)]
    pub state: String,
}

/// What a control is to a user.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// It leads to an address.
    Link,
    /// It is clicked: a button, a tab, an item of a menu.
    Button,
    /// It takes text.
    Field,
    /// A list to pick from.
    Select,
    /// A checkbox or a switch.
    Checkbox,
    /// A radio button.
    Radio,
    /// It takes files.
    File,
    /// An option, a slider, something to drag, or a box that takes clicks.
    #[default]
    Other,
}

impl Role {
    /// The action of a flow that uses such a control.
    pub fn action(self) -> &'static str {
        match self {
            Self::Field => "fill",
            Self::Select => "select",
            Self::Checkbox | Self::Radio => "check",
            Self::File => "upload",
            Self::Link | Self::Button | Self::Other => "click",
        }
    }
}

/// The part of a page that a control is in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Region {
    /// The content.
    #[default]
    Main,
    /// A header, a menu or a row of tabs.
    Navigation,
    /// The footer.
    Footer,
    /// A dialog.
    Dialog,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Something on a page that a flow can act on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Control {
    /// What it is.
    pub role: Role,
    /// What a person would call it. One that shows only an icon is called so: `trash icon`.
    pub name: String,
    /// What that icon shows, such as `trash`. Empty for a control with a name of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub icon: String,
    /// With `within` and `near`, the `target` that means this control alone: its name if that will do, or else a selector.
    pub target: String,
    /// The `within` that `target` needs.
    #[serde(skip_serializing_if = "is_default")]
    pub within: Option<String>,
    /// The `near` that `target` needs.
    #[serde(skip_serializing_if = "is_default")]
    pub near: Option<String>,
    /// A CSS selector for it alone. Links to one address count as one.
    pub selector: String,
    /// Where it is.
    #[serde(skip_serializing_if = "is_default")]
    pub region: Region,
    /// Where a link leads.
    #[serde(skip_serializing_if = "is_default")]
    pub href: Option<String>,
    /// Whether it can be used.
    pub enabled: bool,
    /// Whether it is checked, if it can be.
    #[serde(skip_serializing_if = "is_default")]
    pub checked: Option<bool>,
    /// Whether it is marked as the current one of several, as the open tab is.
    #[serde(skip_serializing_if = "is_default")]
    pub current: bool,
    /// Whether it says that it opens a menu or unfolds a part of the page, and has not yet.
    #[serde(skip_serializing_if = "is_default")]
    pub opens: bool,
    /// Whether the page adds it only once it has been scrolled.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_scroll: bool,
    /// Whether it is a submit button of a `<form>`.
    #[serde(skip_serializing_if = "is_default")]
    pub submits: bool,
    /// The index of its form.
    #[serde(skip_serializing_if = "is_default")]
    pub form: Option<usize>,
    /// The row of a list or a table that it is in.
    #[serde(skip_serializing_if = "is_default")]
    pub row: Option<Row>,
    /// What it takes and holds, if it is part of a form's data.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<Input>,
    /// The attributes that tell what it is for, one on a line.
    #[serde(skip_serializing_if = "is_default")]
    pub hints: String,
    /// Its class names, and those of its icons.
    #[serde(skip_serializing_if = "is_default")]
    pub classes: String,
}

/// A row of a list or a table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Row {
    /// Its element's name, such as `li`.
    pub tag: String,
    /// The start of its text.
    pub text: String,
}

/// What a field takes and holds. Limits have the meanings of the HTML attributes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the limits repeat HTML's attributes")]
pub struct Input {
    /// An `<input>`'s type, `combobox` for one that narrows a list of choices, or else the element's name.
    pub kind: String,
    /// Its `name`, or else its `id`.
    pub key: String,
    /// Its text, or the label of its choice. Never a password.
    pub value: String,
    /// The labels that can be picked.
    #[serde(skip_serializing_if = "is_default")]
    pub options: Vec<String>,
    /// Whether the markup says that it must be filled.
    pub required: bool,
    /// Whether the browser or the page objects to its value.
    #[serde(skip_serializing_if = "is_default")]
    pub invalid: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub placeholder: String,
    #[serde(skip_serializing_if = "is_default")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub min: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub max: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub min_length: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_length: Option<usize>,
}

/// A `<form>`, or fields without one that stand beside a button.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Form {
    /// Its label, or the nearest heading.
    pub name: String,
    /// The method that it declares, in upper case.
    pub method: Option<String>,
    /// The address that it declares.
    pub action: Option<String>,
    /// Whether it is marked as a search.
    pub is_search: bool,
}

/// A link that does not show.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FoldedLink {
    /// Its text.
    pub name: String,
    /// Where it leads.
    pub href: String,
    /// As [`Control::hints`].
    pub hints: String,
    /// As [`Control::classes`].
    pub classes: String,
}

/// The step that takes `action` on `control`.
pub fn step_on(action: &str, control: &Control) -> Line {
    let scope = [("within", &control.within), ("near", &control.near)];
    let keys = scope.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)));
    keys.fold(Line::new(action).with("target", control.target.as_str()), |line, (key, value)| line.with(key, value))
}

impl Survey {
    /// The controls of the form at `index`.
    pub fn controls_of(&self, index: usize) -> impl Iterator<Item = &Control> {
        self.controls.iter().filter(move |control| control.form == Some(index))
    }
}

/// The pages that a crawl has reached.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteMap {
    /// The address of the app.
    pub base_url: String,
    /// In the order of the visits: the nearest to the starts come first.
    pub pages: Vec<Page>,
    /// How many routes were known but not visited when the crawl reached its bounds.
    pub unvisited: usize,
    /// The links that were not followed, and the menus that were not opened.
    pub skipped: Vec<Skipped>,
}

/// Something that a crawl has left alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    /// A link's route, or a menu.
    pub what: String,
    /// Why, as in `it may sign out`.
    pub reason: String,
}

/// One page of a [`SiteMap`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Page {
    /// What a flow opens to get here: a path if it lies below the base URL.
    pub address: String,
    /// The pattern of its address, as in `/orders/:id`.
    pub route: String,
    /// How many links lie between it and a start.
    pub depth: usize,
    /// What went wrong while it loaded: a 5xx answer, an exception, a network error.
    pub errors: Vec<String>,
    /// Its layout faults, if the crawl has looked for them.
    #[serde(skip)]
    pub layout_faults: Option<Vec<super::layout::LayoutFault>>,
    /// What it offers. After a redirect, that is what the page at the end offers.
    pub survey: Survey,
}

impl Page {
    /// Whether it loaded without an error, and is not a sign-in page.
    pub fn is_sound(&self) -> bool {
        self.errors.is_empty() && self.survey.status.is_none_or(|status| status < 400) && !self.survey.has_login_form
    }
}

/// Makes `survey` fit to be shown or stored.
#[must_use]
pub fn published(mut survey: Survey, redactor: &Redactor) -> Survey {
    let mut texts = vec![&mut survey.url, &mut survey.title, &mut survey.text];
    texts.extend(survey.headings.iter_mut().chain(&mut survey.on_hover));
    for control in &mut survey.controls {
        if let Some(input) = &mut control.input {
            redactor.clean_value(&control.name, &mut input.value);
        }
        texts.extend([&mut control.name, &mut control.target, &mut control.selector, &mut control.hints]);
        texts.extend([&mut control.classes, &mut control.icon]);
        texts.extend(control.within.iter_mut().chain(&mut control.near).chain(&mut control.href));
        texts.extend(control.row.as_mut().map(|row| &mut row.text));
        if let Some(input) = &mut control.input {
            redactor.clean_value(&input.key, &mut input.value);
            texts.extend(std::iter::once(&mut input.placeholder).chain(&mut input.options));
        }
    }
    texts.extend(survey.forms.iter_mut().flat_map(|form| std::iter::once(&mut form.name).chain(&mut form.action)));
    texts.extend(
        survey
            .folded_links
            .iter_mut()
            .flat_map(|link| [&mut link.name, &mut link.href, &mut link.hints, &mut link.classes]),
    );
    texts.into_iter().for_each(|text| redactor.clean(text));
    survey
}
