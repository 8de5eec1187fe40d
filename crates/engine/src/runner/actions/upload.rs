//! `upload`.

use std::path::PathBuf;

use crate::runner::attempt::targets;
use crate::runner::attempt::targets::blocked;
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, target: &Target, files: &[Template]) -> Result {
    let project = attempt.context.project;
    let find = |file: &Template| -> Result<PathBuf> {
        let name = attempt.text(file);
        let found =
            [&project.root, &project.suite_dir].into_iter().map(|dir| dir.join(&name)).find(|path| path.exists());
        Ok(found.ok_or_else(|| {
            Finding::new(Rule::InvalidFlow, format!("there is no file {name} in the project")).at(file.span())
        })?)
    };
    let files = files.iter().map(find).collect::<Result<Vec<_>>>()?;
    let element = targets::found(attempt, &targets::wanted(attempt, target, Purpose::Upload)).await?;
    attempt.commit();
    attempt
        .session
        .upload(&element, &files, attempt.wait().limit)
        .await?
        .map_or(Ok(()), |obstacle| Err(blocked("upload to", &element, obstacle)))
}
