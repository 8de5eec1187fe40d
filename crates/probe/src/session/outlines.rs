//! Where elements are in a screenshot.

use serde_json::json;
use uiproof_core::observation::Candidate;
use uiproof_core::result::detail::Outline;

use super::{Result, Session};

/// What to outline.
#[derive(Debug, Clone, Copy)]
pub enum Outlined<'a> {
    /// These elements.
    Elements(&'a [Candidate]),
    /// The matches of a selector, within those of another.
    Matches(&'a str, Option<&'a str>),
    /// The images that did not load.
    BrokenImages,
    /// The loading indicators.
    Spinners,
}

impl Session {
    /// The boxes of `what` in a screenshot taken now. What is inside a frame has none.
    pub async fn outlines(&self, what: Outlined<'_>) -> Result<Vec<Outline>> {
        let main = self.tab()?.1;
        let query = match what {
            Outlined::Elements(elements) => {
                json!({"ids": elements.iter().filter(|one| one.frame == main).map(|one| one.id).collect::<Vec<_>>()})
            }
            Outlined::Matches(selector, within) => json!({"selector": selector, "within": within}),
            Outlined::BrokenImages => json!({"kind": "images"}),
            Outlined::Spinners => json!({"kind": "spinners"}),
        };
        self.ask(&main, "findOutlines", query).await
    }
}
