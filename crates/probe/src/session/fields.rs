//! Filling fields, and reading them back.

use serde::Deserialize;
use serde_json::json;
use uiproof_core::observation::{Candidate, Field};

use super::input::or_left;
use super::{Result, Session};
use crate::driver::protocol::KeyboardInsertText;

/// How a text gets into a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextEntry {
    /// At once, as pasting does.
    Insert,
    /// Key by key, for a field that takes nothing else.
    Keys,
}

/// What is left to do once a field has been given the focus.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Focused {
    /// Its text is selected.
    Type,
    /// It is an editor, which only selects its text for a key.
    SelectAll,
    /// Its value was set outright.
    Done,
    Unfocused,
}

impl Session {
    /// Replaces a field's text. Tells whether the field took the focus.
    pub async fn fill(&self, element: &Candidate, value: &str, entry: TextEntry) -> Result<bool> {
        let request = json!({"id": element.id, "value": value});
        match self.ask(&element.frame, "focusField", request.clone()).await? {
            Focused::Unfocused => return Ok(false),
            Focused::Done => return Ok(true),
            Focused::SelectAll => self.press("ControlOrMeta+a").await?,
            Focused::Type => {}
        }
        if value.is_empty() {
            self.press("Delete").await?;
        } else if entry == TextEntry::Keys {
            self.press("Delete").await?;
            // The box of a code may pass the focus on at any key.
            self.ask::<Focused>(&element.frame, "focusField", request).await?;
            self.type_text(value).await?;
        // In a stock Firefox, Playwright assigns the value, which a field under React's control takes no note of.
        } else if !(self.is_firefox() && or_left(self.ask(&element.frame, "insertText", json!(value)).await)?) {
            or_left(self.call_page(KeyboardInsertText { text: value.to_owned() }).await)?;
        }
        Ok(true)
    }

    /// Reads a field that was filled, after the release of `last_key`. `None` if it has left the page.
    pub async fn filled_field(&self, element: &Candidate, last_key: Option<char>) -> Result<Option<Field>> {
        or_left(self.ask(&element.frame, "filledField", json!({"id": element.id, "lastKey": last_key})).await)
    }

    /// Stops watching the fields that have been filled.
    pub async fn forget_fills(&self) -> Result<()> {
        self.ask_main("forgetFills", json!({})).await
    }

    /// The field that keys would go to.
    pub async fn focused_field(&self) -> Result<Option<Field>> {
        let answers = self.ask_all::<Option<Field>>("focusedField", json!({})).await?;
        Ok(answers.into_iter().find_map(|(frame, field)| Some(Field { frame: frame.id, ..field?? })))
    }

    /// The same field after keys were typed into it. `None` if it has left the page.
    pub async fn typed_field(&self, field: &Field) -> Result<Option<Field>> {
        or_left(self.ask(&field.frame, "typedField", json!({"id": field.id})).await)
    }
}
