//! Evidence: pictures, the DOM and downloads.

use std::io::{Cursor, Read};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::json;
use uiproof_core::redact::{Redactor, issued_in};

use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::connection::text;
use crate::driver::protocol::{Clip, Close, OpenStream, ReadStream, TakeScreenshot};

/// A larger page is cut, so that no capture takes long.
const MAX_WIDTH: u32 = 4000;
const MAX_HEIGHT: u32 = 12_000;
const MAX_DOWNLOAD_BYTES: usize = 256 << 20;
pub(super) const CAPTURE_LIMIT: Duration = Duration::from_secs(10);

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

/// The text of a frame, as `exposedText` gives it.
#[derive(Deserialize)]
struct Exposed {
    /// All of it in a row, in which a known secret is found however it is split up.
    joined: String,
    /// As it is laid out, with the gaps that tell a token from the words around it.
    rendered: String,
}

/// What a picture does with the tokens that the app has issued.
#[derive(Clone, Copy, PartialEq)]
enum Tokens {
    Hidden,
    Shown,
}

fn decoded(base64: &str) -> Result<Vec<u8>> {
    STANDARD.decode(base64).map_err(|error| BrowserError::Refused(error.to_string()))
}

fn size_of_png(png: &[u8]) -> (u32, u32) {
    let side = |at: usize| png.get(at..at + 4).and_then(|bytes| bytes.try_into().ok()).map_or(0, u32::from_be_bytes);
    (side(16), side(20))
}

impl Session {
    /// Takes a picture, with known secrets, issued tokens and the matches of `masks` blacked out.
    pub async fn screenshot(&self, secrets: &Redactor, masks: &[String]) -> Result<Screenshot> {
        self.picture(secrets, masks, Tokens::Hidden).await
    }

    /// A picture of only what the window shows. For a full page that is larger, Chromium resizes the page twice, and a
    /// responsive app renders itself anew each time.
    pub async fn screenshot_of_window(&self, secrets: &Redactor) -> Result<Screenshot> {
        self.picture_by("viewport", secrets, &[], Tokens::Hidden).await
    }

    /// The full picture with its issued tokens readable, if it has any. It is for comparing, and must not be kept.
    pub async fn screenshot_with_tokens(&self, secrets: &Redactor, masks: &[String]) -> Result<Option<Screenshot>> {
        if self.shown_tokens().await?.is_empty() {
            return Ok(None);
        }
        self.picture(secrets, masks, Tokens::Shown).await.map(Some)
    }

    /// The issued tokens that a picture would have blacked out.
    pub async fn shown_tokens(&self) -> Result<Vec<String>> {
        let frames = self.ask_all::<Exposed>("exposedText", json!({"joined": false})).await?;
        let texts = frames.iter().filter_map(|(_, exposed)| exposed.as_ref());
        Ok(texts.flat_map(|exposed| issued_in(&exposed.rendered)).map(str::to_owned).collect())
    }

    async fn picture(&self, secrets: &Redactor, masks: &[String], tokens: Tokens) -> Result<Screenshot> {
        self.picture_by("windowThatHoldsAll", secrets, masks, tokens).await
    }

    /// `measure` is the call that gives the size of the window, if that is all to be pictured.
    async fn picture_by(
        &self,
        measure: &'static str,
        secrets: &Redactor,
        masks: &[String],
        tokens: Tokens,
    ) -> Result<Screenshot> {
        let (window, masked) = tokio::join!(self.ask_main(measure, json!({})), self.mask(secrets, masks, tokens));
        let masked = masked?;
        let window: Option<(u32, u32)> = match window {
            Err(BrowserError::Refused(_)) => None,
            answer => answer?,
        };
        let png = self.capture(window, !masks.is_empty()).await;
        self.unmask(masked).await;
        let png = png?;
        let (width, height) = size_of_png(&png);
        Ok(Screenshot { cut: width == MAX_WIDTH || height == MAX_HEIGHT, png })
    }

    /// `window` is the size of the window, if only that is pictured.
    async fn capture(&self, window: Option<(u32, u32)>, hides_caret: bool) -> Result<Vec<u8>> {
        let is_plain = !hides_caret && !self.is_device && self.desktop.is_none() && self.connection.is_chromium();
        if let Some(size) = window.filter(|(width, height)| is_plain && *width < MAX_WIDTH && *height < MAX_HEIGHT) {
            match self.capture_window().await {
                Ok(png) if size_of_png(&png) == size => return Ok(png),
                // A real window has a size and a pixel density of its own.
                Ok(_) | Err(BrowserError::Refused(_)) => {}
                Err(error) => return Err(error),
            }
        }
        // To measure a full page, Playwright first loads a large script into it.
        let limit = CAPTURE_LIMIT + self.time_for_size();
        let call = TakeScreenshot {
            r#type: "png",
            full_page: window.is_none(),
            caret: if hides_caret { "hide" } else { "initial" },
            clip: Clip { x: 0, y: 0, width: MAX_WIDTH, height: MAX_HEIGHT },
            // Masks and outlines are in CSS pixels.
            scale: self.is_device.then_some("css"),
            timeout: limit.as_millis(),
        };
        decoded(&self.connection.call_within(&self.tab()?.0, call, limit).await?)
    }

    /// Asks Chromium itself, which spares four calls into the page and most of the compression.
    async fn capture_window(&self) -> Result<Vec<u8>> {
        // With a clip, this session would undo the emulation of Playwright's.
        let options = json!({"optimizeForSpeed": true});
        decoded(text(&self.send(&self.devtools().await?, "Page.captureScreenshot", options).await?["data"]))
    }

    /// Gives the frames that now have a mask. Each is told only of the secrets that it shows anyway.
    async fn mask(&self, secrets: &Redactor, selectors: &[String], tokens: Tokens) -> Result<Vec<String>> {
        let mut masked = Vec::new();
        for (frame, exposed) in self.ask_all::<Exposed>("exposedText", json!({"joined": !secrets.is_empty()})).await? {
            let Some(exposed) = exposed else { continue };
            let mut texts = secrets.found_in(&exposed.joined);
            if tokens == Tokens::Hidden {
                texts.extend(issued_in(&exposed.rendered));
            }
            if !texts.is_empty() || !selectors.is_empty() {
                self.ask::<()>(&frame.id, "maskScreen", json!({"texts": texts, "selectors": selectors})).await?;
                masked.push(frame.id);
            }
        }
        Ok(masked)
    }

    async fn unmask(&self, frames: Vec<String>) {
        for frame in frames {
            // A frame that has gone has no mask to take off.
            self.ask::<()>(&frame, "unmaskScreen", json!({})).await.ok();
        }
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

    /// Waits for a download to end, and gives its content. No copy is made on disk, since it may hold a secret.
    pub async fn read_download(&self, download: &Download, limit: Duration) -> Result<Vec<u8>> {
        let stream = self.connection.call_within(&download.artifact, OpenStream {}, limit).await?;
        let mut bytes = Vec::new();
        let outcome = loop {
            let (before, chunk) = (bytes.len(), self.connection.call(&stream, ReadStream { size: 1 << 20 }).await?);
            match STANDARD.decode_vec(chunk, &mut bytes) {
                Ok(()) if bytes.len() == before => break Ok(bytes),
                Ok(()) if bytes.len() <= MAX_DOWNLOAD_BYTES => {}
                Ok(()) => break Err(format!("it is larger than the limit of {} MiB", MAX_DOWNLOAD_BYTES >> 20)),
                Err(error) => break Err(error.to_string()),
            }
        };
        self.connection.call(&stream, Close {}).await.ok();
        outcome.map_err(BrowserError::Refused)
    }
}

/// Whether a file gives one of the `secrets` or an issued token away: as UTF-8 or UTF-16, or in a ZIP archive such as a spreadsheet.
pub fn holds_secret(file: &[u8], secrets: &Redactor) -> bool {
    let shows = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes).replace('\0', "");
        // In compressed data, some bytes would read as a name and its value by chance.
        let is_text = || text.matches(char::REPLACEMENT_CHARACTER).count() <= 2 + text.len() / 50;
        !secrets.found_in(&text).is_empty() || is_text() && !issued_in(&text).is_empty()
    };
    if shows(file) {
        return true;
    }
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(file)) else { return false };
    let mut room = MAX_DOWNLOAD_BYTES as u64;
    // A member that cannot be read to its end may hold anything.
    (0..archive.len()).any(|index| {
        let mut bytes = Vec::new();
        let is_read = archive.by_index(index).is_ok_and(|member| member.take(room).read_to_end(&mut bytes).is_ok());
        room -= bytes.len() as u64;
        (!is_read || room == 0) && !secrets.is_empty() || shows(&bytes)
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_secret_is_found_in_utf16_and_in_an_archive() {
        let mut secrets = Redactor::default();
        secrets.add("hunter22", "[s]");
        let zipped = |text: &str| {
            let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
            archive.start_file("sheet.xml", zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(text.repeat(20).as_bytes()).unwrap();
            archive.finish().unwrap().into_inner()
        };
        let files =
            [zipped("hunter22"), "hunter22".encode_utf16().flat_map(u16::to_le_bytes).collect(), zipped("hunter")];
        assert_eq!(files.map(|file| holds_secret(&file, &secrets)), [true, true, false]);
        let issued = [zipped("api_key=k7Qw9ZxLm2Pv "), zipped("token: expired ")];
        assert_eq!(issued.map(|file| holds_secret(&file, &Redactor::default())), [true, false]);
    }
}
