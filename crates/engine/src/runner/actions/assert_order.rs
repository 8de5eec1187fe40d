//! `assert_order`.

use uiproof_judge::checks::order;
use uiproof_probe::Look;

use crate::runner::actions::assert_text;
use crate::runner::prelude::*;

pub async fn run(attempt: &mut FlowAttempt<'_>, expected: &[Template], target: Option<&Target>) -> Result {
    // The order from before the last action has taken effect would prove nothing about it.
    attempt.settle(Patience::Absence).await?;
    let (texts, mut wait) = (expected.iter().map(|text| attempt.text(text)).collect::<Vec<_>>(), attempt.wait());
    let holds = async || {
        let element = assert_text::scope_element(attempt, target).await?;
        let look = Look { typed: &attempt.visit.typing.texts, matching: attempt.step().matching, ..Look::default() };
        Ok(order::check(&texts, &attempt.session.text_places(&texts, element.as_ref(), look).await?)?)
    };
    retry!(attempt, wait, holds())?;
    attempt.confirm();
    Ok(())
}
