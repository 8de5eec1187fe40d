//! Evidence: pictures, the DOM and downloads.

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use uiproof_core::redact::Redactor;

use super::{Result, Session};
use crate::browser::BrowserError;
use crate::connection::text;

/// A larger page is cut, so that no capture takes long.
const MAX_WIDTH: u32 = 4000;
const MAX_HEIGHT: u32 = 12_000;
const CAPTURE_LIMIT: Duration = Duration::from_secs(10);

/// A picture of the full page.
#[derive(Debug, Clone)]
pub struct Screenshot {
    /// The PNG file.
    pub png: Vec<u8>,
    /// Whether the page is larger than the picture.
    pub cut: bool,
}

/// A download that has begun.
#[derive(Debug, Clone)]
pub struct Download {
    /// The name that the server suggests.
    pub name: String,
    artifact: String,
}

impl Session {
    /// Takes a picture, with known secrets and the matches of `masks` blacked out.
    pub async fn screenshot(&self, secrets: &Redactor, masks: &[String]) -> Result<Screenshot> {
        let masked = self.mask(secrets, masks).await?;
        let params = json!({
            "type": "png", "fullPage": true, "caret": if masks.is_empty() { "initial" } else { "hide" },
            "clip": {"x": 0, "y": 0, "width": MAX_WIDTH, "height": MAX_HEIGHT},
            "timeout": CAPTURE_LIMIT.as_millis() as u64,
        });
        let answer = self.connection.call_within(&self.tab()?.0, "screenshot", params, CAPTURE_LIMIT).await;
        for frame in masked {
            // A frame that has gone has no mask to take off.
            self.ask::<()>(&frame, "unmaskScreen", json!({})).await.ok();
        }
        let png =
            STANDARD.decode(text(&answer?["binary"])).map_err(|error| BrowserError::Refused(error.to_string()))?;
        let side =
            |at: usize| png.get(at..at + 4).and_then(|bytes| bytes.try_into().ok()).map_or(0, u32::from_be_bytes);
        Ok(Screenshot { cut: side(16) == MAX_WIDTH || side(20) == MAX_HEIGHT, png })
    }

    /// Gives the frames that now have a mask. Each is told only of the secrets that it shows anyway.
    async fn mask(&self, secrets: &Redactor, selectors: &[String]) -> Result<Vec<String>> {
        let mut masked = Vec::new();
        if secrets.is_empty() && selectors.is_empty() {
            return Ok(masked);
        }
        for (frame, exposed) in self.ask_all::<String>("exposedText", json!({})).await? {
            let Some(exposed) = exposed else { continue };
            let texts = secrets.found_in(&exposed);
            if !texts.is_empty() || !selectors.is_empty() {
                self.ask::<()>(&frame.id, "maskScreen", json!({"texts": texts, "selectors": selectors})).await?;
                masked.push(frame.id);
            }
        }
        Ok(masked)
    }

    /// The width and height of the current tab.
    pub async fn viewport(&self) -> Result<(u64, u64)> {
        self.ask_main("viewport", json!({})).await
    }

    /// The DOM as HTML. Password fields are blank; other secrets are still in it.
    pub async fn dom(&self) -> Result<String> {
        self.ask_main("snapshotDom", json!({})).await
    }

    /// The oldest download that has not been taken yet.
    pub fn take_download(&self) -> Option<Download> {
        self.journal().downloads.pop_front().map(|(name, artifact)| Download { name, artifact })
    }

    /// Waits for a download to end, and stores it at `path`.
    pub async fn save_download(&self, download: &Download, path: &Path, limit: Duration) -> Result<()> {
        self.connection
            .call_within(&download.artifact, "saveAs", json!({"path": path.to_string_lossy()}), limit)
            .await
            .map(drop)
    }
}
