//! Watching what a person does in the window.

use std::time::Duration;

use serde_json::json;
use uiproof_core::observation::gesture::{Gesture, RecordedGesture};

use super::{Result, Session};
use crate::driver::protocol::AddInitScript;

const POLL: Duration = Duration::from_millis(50);

impl Session {
    /// From now on, each page shows the recorder's bar, and reports the person's gestures.
    pub async fn start_recorder(&self) -> Result<()> {
        self.journal().gestures = Some(Vec::new());
        let source = "window[Symbol.for('uiproof')]?.call('[\"startRecorder\", {\"isNewDocument\": true}]');";
        self.call_context(AddInitScript { source: source.to_owned() }).await?;
        self.ask_all::<()>("startRecorder", json!({"isNewDocument": false})).await.map(drop)
    }

    /// Waits until the person has finished, or has closed the window.
    pub async fn await_finish(&self) {
        let has_finished = || self.journal().gestures.iter().flatten().any(|it| it.gesture == Gesture::Finish);
        while self.is_sound() && !has_finished() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// What the person has done. It holds the passwords that were typed.
    pub fn take_gestures(&self) -> Vec<RecordedGesture> {
        self.journal().gestures.take().unwrap_or_default()
    }
}
