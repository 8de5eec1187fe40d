//! The calls of a layout inspection, which `page/layout/calls.js` answers, and of an accessibility audit.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::json;
use uiproof_core::flow::{LayoutRequest, Viewport};
use uiproof_core::observation::layout::{Audit, ColorScheme, Ink, ShownSuspect, Suspect};

use super::capture::CAPTURE_LIMIT;
use super::script::{Point, Reach};
use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::protocol::{Clip, EmulateMedia, SetViewportSize, TakeScreenshot};
use crate::journal::Frame;

/// How long a look at a very large page may take.
const LOOK_LIMIT: Duration = Duration::from_secs(20);

/// The window as an inspection has found it.
#[derive(Debug, Deserialize)]
pub struct LayoutStart {
    /// Its width.
    pub width: u32,
    /// Its height.
    pub height: u32,
    /// Its scheme.
    pub scheme: ColorScheme,
}

impl Session {
    /// Notes how the page is scrolled, for [`Session::end_layout`].
    pub async fn begin_layout(&self) -> Result<LayoutStart> {
        let mut starts = self.ask_all("beginLayout", json!({})).await?.into_iter();
        starts.next().and_then(|(_, start)| start).ok_or(BrowserError::Gone)
    }

    /// The widths to look at, from the narrowest, for the page as it is now and as it was at the beginning.
    pub async fn layout_widths(&self, request: &LayoutRequest) -> Result<Vec<u32>> {
        self.ask_main("layoutWidths", json!(request)).await
    }

    /// Gives the window its size, its scheme and its scroll positions back.
    pub async fn end_layout(&self, start: &LayoutStart) -> Result<()> {
        self.call_page(SetViewportSize { viewport_size: Viewport { width: start.width, height: start.height } })
            .await?;
        self.call_page(EmulateMedia { color_scheme: start.scheme }).await?;
        self.ask_all::<()>("endLayout", json!({})).await.map(drop)
    }

    /// Prefers the dark scheme from now on. Tells whether that has changed the page's colours.
    pub async fn turn_dark(&self) -> Result<bool> {
        let before: String = self.ask_main("sampleColours", json!({})).await?;
        self.call_page(EmulateMedia { color_scheme: ColorScheme::Dark }).await?;
        Ok(before != self.ask_main::<String>("sampleColours", json!({})).await?)
    }

    /// Resizes the window, and measures the page and its own frames.
    pub async fn suspects_at(&self, size: Viewport, ignore: &[String]) -> Result<Vec<Suspect>> {
        self.call_page(SetViewportSize { viewport_size: size }).await?;
        let request = json!({"ignore": ignore, "boundMs": LOOK_LIMIT.as_millis()});
        let mut frames = self.frames()?;
        frames.retain(|it| it.parent.is_none() || it.url.starts_with("about:") || self.journal().is_own(&it.url));
        let looks = frames.iter().map(|frame| self.ask_frame::<Vec<Suspect>>(frame, "findSuspects", request.clone()));
        let mut all = Vec::new();
        for (frame, found) in frames.iter().zip(try_join_all(looks).await?) {
            let Some(found) = found.filter(|found| !found.is_empty()) else { continue };
            if !self.is_in_ignored(frame, ignore).await? && self.hidden_frame(frame).await?.is_none() {
                all.extend(found.into_iter().map(|one| Suspect { frame: frame.id.clone(), ..one }));
            }
        }
        Ok(all)
    }

    async fn is_in_ignored(&self, frame: &Frame, ignore: &[String]) -> Result<bool> {
        for selector in ignore.iter().filter(|_| frame.parent.is_some()) {
            if self.frames_in_scope(&self.frames()?, &json!({"within": selector})).await?.contains(&frame.id) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Scrolls to one of the elements of a suspect. `None` if there are not so many, or it is not drawn.
    pub async fn show_suspect(&self, suspect: &Suspect, index: usize) -> Result<Option<ShownSuspect>> {
        let request = json!({"key": suspect.key, "index": index});
        let Some(mut shown): Option<ShownSuspect> = self.ask(&suspect.frame, "showSuspect", request).await? else {
            return Ok(None);
        };
        let corner = Point { x: shown.clip.x.into(), y: shown.clip.y.into() };
        let Reach::At(in_window) = self.out_of_frame(&suspect.frame, corner).await? else { return Ok(None) };
        for part in [&mut shown.clip, &mut shown.outline] {
            part.x += (in_window.x - corner.x) as i32;
            part.y += (in_window.y - corner.y) as i32;
        }
        Ok(Some(shown))
    }

    /// Compares pictures with and without the suspect that is shown. They are not masked, and are not kept.
    pub async fn measure_ink(&self, suspect: &Suspect, shown: &ShownSuspect) -> Result<Option<Ink>> {
        if shown.inks == 0 {
            return Ok(None);
        }
        let part = shown.clip;
        let clip =
            || Clip { x: part.x.unsigned_abs(), y: part.y.unsigned_abs(), width: part.width, height: part.height };
        let mut pictures = vec![self.window_part(clip()).await?];
        for ink in 0..shown.inks {
            self.ask::<()>(&suspect.frame, "hideInk", json!({"ink": ink})).await?;
            pictures.push(self.window_part(clip()).await?);
        }
        self.ask(&suspect.frame, "measureInk", json!({"pictures": pictures})).await
    }

    async fn window_part(&self, clip: Clip) -> Result<String> {
        let timeout = CAPTURE_LIMIT.as_millis();
        let call =
            TakeScreenshot { r#type: "png", full_page: false, scale: Some("css"), caret: "initial", clip, timeout };
        self.connection.call_within(&self.tab()?.0, call, CAPTURE_LIMIT).await
    }

    /// Puts `axe`, the source of axe-core, into every frame, and has it audit the page.
    pub async fn audit(&self, axe: &str, within: Option<&str>, ignore: &[String], skip: &[String]) -> Result<Audit> {
        // It would register itself with a module loader of the page.
        let load = format!("(_, define, module) => {{ {axe}\n}}");
        for frame in self.frames()?.iter().filter(|frame| !frame.url.is_empty()) {
            let loaded = self.evaluate_in(&frame.id, &load, "", Duration::ZERO).await;
            // An inner frame may have gone, or allow no script.
            if frame.parent.is_none() {
                loaded?;
            }
        }
        let request = json!({"within": within, "ignore": ignore, "skip": skip, "boundMs": 3 * LOOK_LIMIT.as_millis()});
        self.ask_main("auditAccessibility", request).await
    }
}
