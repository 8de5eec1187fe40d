//! The page's texts, and known faults in them for calibrating a judge.

use serde_json::json;
use uiproof_core::judging::calibration::{PageText, Plant};

use super::{Result, Session};

impl Session {
    /// The text that the current tab shows, stretch by stretch. That of its frames comes last, and cannot be broken.
    pub async fn page_texts(&self) -> Result<Vec<PageText>> {
        let mut frames = self.ask_all::<Vec<PageText>>("listTexts", json!({})).await?;
        frames.sort_by_key(|(frame, _)| frame.parent.is_some());
        let texts = frames.into_iter().flat_map(|(frame, texts)| {
            let is_main = frame.parent.is_none();
            texts.into_iter().flatten().map(move |text| PageText { breakable: text.breakable && is_main, ..text })
        });
        Ok(texts.collect())
    }

    /// Breaks texts that [`Session::page_texts`] has just given.
    pub async fn plant_fault(&self, plant: &Plant) -> Result<()> {
        self.ask_main("plantFault", json!(plant)).await
    }

    /// Puts them back as they were.
    pub async fn lift_fault(&self) -> Result<()> {
        self.ask_main("liftFault", json!({})).await
    }
}
