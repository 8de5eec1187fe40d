//! `upload`.

use crate::runner::attempt::targets;
use crate::runner::attempt::targets::blocked;
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, target: &Target, files: &[Template]) -> Result {
    let files = files.iter().map(|file| attempt.file(file)).collect::<Result<Vec<_>>>()?;
    let element = targets::found(attempt, &targets::wanted(attempt, target, Purpose::Upload)).await?;
    attempt.commit();
    attempt
        .session
        .upload(&element, &files, attempt.wait().limit)
        .await?
        .map_or(Ok(()), |obstacle| Err(blocked("upload to", &element, obstacle)))
}
