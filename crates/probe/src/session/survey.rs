//! What the current tab offers, joined over the app's own frames.

use serde_json::json;
use uiproof_core::observation::Resource;
use uiproof_core::observation::survey::Survey;

use super::{Result, Session};

impl Session {
    /// The text, controls and forms of the current tab. Let the page settle first, and redact the survey before it is
    /// shown.
    pub async fn survey(&self) -> Result<Survey> {
        let mut all = Survey::default();
        for (frame, survey) in self.ask_all::<Survey>("surveyPage", json!({})).await? {
            let is_own = frame.url.starts_with("about:") || self.journal().is_own(&frame.url);
            match survey {
                Some(survey) if frame.parent.is_none() => all = survey,
                Some(survey) if is_own && self.hidden_frame(&frame).await?.is_none() => all.absorb(survey),
                _ => {}
            }
        }
        all.status = self
            .activity(|activity| activity.requests.iter().rfind(|request| request.resource == Resource::Page)?.status);
        Ok(all)
    }

    /// Keeps the scripts of the current page from sending a write whose `METHOD /path` matches `pattern`, a regular
    /// expression. Gives those that were held back since the last call.
    pub async fn fence_requests(&self, pattern: &str) -> Result<Vec<String>> {
        self.ask_main("fenceRequests", json!({"pattern": pattern})).await
    }
}
