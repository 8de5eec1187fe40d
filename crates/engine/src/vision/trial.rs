//! One question that tells whether the configured judge works, for `doctor`.

use uiproof_core::judging::{Cost, Opinion, Question};
use uiproof_judge::compare::pixels::Picture;

use super::backend::{AskError, JudgeBackend};
use crate::vision::model::Model;

/// Whether `model` passes a blank frame for a page that it plainly is not.
pub(crate) async fn passes_a_blank_frame(model: Model) -> Result<bool, AskError> {
    let frame = tempfile::Builder::new().prefix("uiproof-").suffix(".png").tempfile().map_err(AskError::pictures)?;
    let png = Picture::blank(320, 200).encode().map_err(AskError::pictures)?;
    std::fs::write(&frame, png).map_err(AskError::pictures)?;
    let mut question = Question::default();
    (question.intent, question.stage) = ("A customer pays for an order".to_owned(), "cart".to_owned());
    (question.rubric, question.screenshots) =
        ("A cart with two items and a Pay button".to_owned(), vec![frame.path().into()]);
    let answer = JudgeBackend::Configured(Box::new(model)).ask(&question, &mut Cost::default()).await?;
    Ok(answer.verdict == Opinion::Pass)
}
