//! What an attempt keeps for the reader of its result. None of it decides a verdict.

pub mod failure_screen;
pub mod filmstrip;
pub mod outlines;
pub mod record;
pub mod trace;

use std::path::PathBuf;

use serde_json::Value as Json;
use uiproof_core::redact::Redactor;
use uiproof_probe::{Recording, Revision};

use crate::files;
use crate::runner::prelude::*;

#[derive(Default)]
pub(super) struct Kept {
    pub recording: Option<Recording>,
    /// The command's secrets and the tokens that this flow was issued, once it has ended.
    with_tokens: Option<Arc<Redactor>>,
    /// The pictures stored so far.
    pictures: Vec<PathBuf>,
    /// The page as the latest picture shows it, if no action has come since.
    pub pictured: Option<Revision>,
    /// Stands for the last screen, which does not show a fault that was seen at another width.
    pub picture_of_fault: Option<Vec<u8>>,
    /// The digest of the data with which the coverage record holds for the flow as it is.
    expected_data: Option<u64>,
    failure_screens: Vec<failure_screen::FailureScreen>,
}

impl FlowAttempt<'_> {
    /// What the flow's texts are redacted with.
    pub fn redactor(&self) -> Arc<Redactor> {
        self.evidence.with_tokens.clone().unwrap_or_else(|| self.context.secrets.redactor())
    }

    /// From now on, a token that the app has named anywhere is masked everywhere. Other flows are not told of it, so
    /// that their pictures do not depend on the order of the run.
    pub async fn learn_tokens(&mut self) {
        let known = self.context.secrets.redactor();
        let learned = self.context.engine.cancel.run_until_cancelled(Box::pin(self.session.with_issued_tokens(&known)));
        self.evidence.with_tokens = learned.await.map(Arc::new);
    }

    pub fn evidence_path(&self, name: &str) -> PathBuf {
        self.context.evidence.dir(&self.flow.id).join(name)
    }

    /// Stores a picture as the latest of the flow, and of the step in hand.
    pub fn store_picture(&mut self, mut path: PathBuf, png: &[u8]) -> Result {
        if self.evidence.pictures.contains(&path) {
            path.set_file_name(format!(
                "{}-step-{}.png",
                path.file_stem().unwrap_or_default().to_string_lossy(),
                self.index + 1
            ));
        }
        files::write(&path, png)?;
        self.result.screenshot = Some(self.context.evidence.cite(&path));
        if let Some(step) = self.result.steps.get_mut(self.index).filter(|step| step.screenshot.is_none()) {
            step.screenshot.clone_from(&self.result.screenshot);
        }
        self.evidence.pictures.push(path);
        Ok(())
    }

    pub fn store_file(&mut self, name: &str, content: impl AsRef<[u8]>) -> Result {
        let path = self.evidence_path(name);
        files::write(&path, content)?;
        self.result.evidence.push(self.context.evidence.cite(&path));
        Ok(())
    }
}

/// Redacts the strings of a document, and leaves its keys and the words that are ours alone.
pub fn redact_json(value: &mut Json, redactor: &Redactor) {
    match value {
        Json::String(text) => redactor.clean(text),
        Json::Array(items) => items.iter_mut().for_each(|item| redact_json(item, redactor)),
        Json::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| !["kind", "method", "resource"].contains(&key.as_str()))
            .for_each(|(key, field)| match field {
                Json::String(text) => redactor.clean_value(key, text),
                _ => redact_json(field, redactor),
            }),
        _ => {}
    }
}
