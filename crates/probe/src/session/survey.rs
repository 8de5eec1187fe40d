//! What the current tab offers, joined over the app's own frames.

use std::time::Duration;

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
                Some(survey) if is_own && self.hidden_frame(&frame).await?.is_none() => absorb(&mut all, survey),
                _ => {}
            }
        }
        all.status = self
            .activity(|activity| activity.requests.iter().rfind(|request| request.resource == Resource::Page)?.status);
        Ok(all)
    }

    /// Whether the current tab is known not to have changed since `survey`.
    pub async fn is_as_surveyed(&self, survey: &Survey) -> Result<bool> {
        Ok(self.frames()?.len() == 1 && self.ask_main("isAsSurveyed", json!({"state": survey.state})).await?)
    }

    /// Lets entry animations end, and scrolls through the page and back, for `bound` at most.
    /// The next survey lists what that has revealed.
    pub async fn reveal(&self, bound: Duration) -> Result<()> {
        self.ask_main("revealPage", json!({"boundMs": bound.as_millis() as u64})).await
    }

    /// Keeps the scripts of the current page from sending a write whose `METHOD /path` matches `pattern`, a regular
    /// expression. Gives those that were held back since the last call.
    pub async fn fence_requests(&self, pattern: &str) -> Result<Vec<String>> {
        self.ask_main("fenceRequests", json!({"pattern": pattern})).await
    }
}

/// Adds what an inner frame offers. Targets are sought in all frames, so names that clash give way to selectors.
pub(super) fn absorb(page: &mut Survey, mut frame: Survey) {
    for inner in &mut frame.controls {
        inner.form = inner.form.map(|index| index + page.forms.len());
        let name = inner.name.to_lowercase();
        for outer in page.controls.iter_mut().filter(|outer| outer.name.to_lowercase() == name) {
            for control in [outer, &mut *inner] {
                (control.target, control.within, control.near) = (control.selector.clone(), None, None);
            }
        }
    }
    page.text = format!("{} {}", page.text, frame.text).trim().to_owned();
    page.headings.append(&mut frame.headings);
    page.controls.append(&mut frame.controls);
    page.forms.append(&mut frame.forms);
    page.omitted += frame.omitted;
}
