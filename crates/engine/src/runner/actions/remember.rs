//! `remember`.

use uiproof_judge::checks::text;

use crate::runner::attempt::targets;
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, target: &Target, name: &str) -> Result {
    // A text that stands in while the page loads would later differ by itself.
    attempt.settle(Patience::Absence).await?;
    let (wanted, mut wait) = (targets::wanted(attempt, target, Purpose::Read), attempt.wait());
    targets::found(attempt, &wanted).await?;
    let read = async || {
        let element = targets::find(attempt, &wanted).await?;
        Ok(text::check_memorable(&element.description, attempt.session.text_of(Some(&element)).await?)?)
    };
    let text = retry!(attempt, wait, read())?;
    attempt.bindings_mut().remembered.insert(name.to_owned(), text);
    Ok(())
}
