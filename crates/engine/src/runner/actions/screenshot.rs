//! `screenshot` and `assert_screenshot`.

use std::path::Path;

use uiproof_core::judging::Hearing;
use uiproof_judge::checks::baseline;
use uiproof_judge::compare::pixels::Picture;

use crate::files;
use crate::runner::attempt::pictures;
use crate::runner::attempt::pictures::{Asked, unreadable};
use crate::runner::prelude::*;
use crate::store::evidence::baseline_name;
use crate::store::review_queue::{BaselineChange, BaselineDecision, ReviewQueue};

pub async fn take(attempt: &mut FlowAttempt<'_>) -> Result {
    attempt.settle(Patience::Picture).await?;
    let png = pictures::inspected(attempt, Asked::ByStep, &[], attempt.wait()).await?;
    attempt.store_picture(pictures::picture_path(attempt), &png)
}

pub async fn compare(attempt: &mut FlowAttempt<'_>, filename: &Template, masks: &[Template], threshold: f64) -> Result {
    let name = baseline_name(&attempt.text(filename), attempt.context.engine.choice.engine());
    let masks: Vec<_> = masks.iter().map(|mask| attempt.selector(mask)).collect();
    let baseline_path = attempt.context.evidence.baseline(&attempt.flow.id, &name);
    attempt.settle(Patience::Absence).await?;
    let mut png = pictures::inspected(attempt, Asked::ByStep, &masks, attempt.wait()).await?;
    let baseline = read_baseline(attempt, &baseline_path)?;
    let difference = match &baseline {
        Some(baseline) => lasting_difference(attempt, &mut png, baseline, &masks, threshold).await?,
        None => None,
    };
    attempt.store_picture(attempt.evidence_path(&name), &png)?;
    let shown_path = attempt.context.project.name_of(&baseline_path);
    match difference {
        None if baseline.is_some() => attempt.confirm(),
        _ if attempt.context.updates_baselines => {
            files::write_durably(&baseline_path, &png)?;
            attempt.note(format!("{shown_path} is now this run's picture"));
        }
        Some(difference) => {
            let marked = difference.picture.encode().map_err(unreadable)?;
            attempt.store_file(&name.replace(".png", ".diff.png"), &marked)?;
            attempt.result.outlines = difference.picture.marked_regions();
            let finding = baseline::changed(shown_path, &difference);
            offer_baseline(attempt, &name, &png, Some(&marked), &finding)?;
            return Err(finding.into());
        }
        None => {
            let finding = baseline::missing(shown_path).in_step(attempt.number()).at(filename.span());
            attempt.result.steps[attempt.index].detail.lacks_baseline = true;
            if offer_baseline(attempt, &name, &png, None, &finding)? == Some(BaselineDecision::Rejected) {
                return Err(baseline::rejected(finding).into());
            }
            attempt.pending.undecided.get_or_insert(finding);
        }
    }
    Ok(())
}

/// Takes `png` anew until it matches `baseline`, has stopped changing, or the time is up.
async fn lasting_difference(
    attempt: &FlowAttempt<'_>,
    png: &mut Vec<u8>,
    baseline: &Picture,
    masks: &[String],
    threshold: f64,
) -> Result<Option<uiproof_judge::compare::pixels::Difference>> {
    let compare = |png: &[u8]| Picture::decode(png).map(|it| baseline::difference(&it, baseline, threshold));
    let take = async || Ok(pictures::inspect(attempt, Asked::ByStep, masks).await?.map_err(|it| it.finding)?.png);
    let mut wait = attempt.wait();
    while let Some(difference) = compare(png).map_err(unreadable)? {
        let next = retry!(attempt, wait, take())?;
        if std::mem::replace(png, next) == *png || wait.left().is_zero() {
            // A baseline may show a token that is now blacked out, such as the sample key of a manual.
            let unmasked = attempt.session.screenshot_with_tokens(&attempt.redactor(), masks).await;
            let unmasked = unmasked.map_err(pictures::not_taken)?.filter(|_| !attempt.context.updates_baselines);
            let matches = unmasked.map(|shot| compare(&shot.png)).transpose().map_err(unreadable)?;
            return Ok(matches.is_none_or(|still| still.is_some()).then_some(difference));
        }
    }
    Ok(None)
}

/// Lays a screenshot out for `review`, to be accepted as its baseline or rejected. Gives what was decided on the
/// same pixels before.
fn offer_baseline(
    attempt: &FlowAttempt<'_>,
    name: &str,
    png: &[u8],
    difference: Option<&[u8]>,
    finding: &Finding,
) -> Result<Option<BaselineDecision>> {
    let mut change = BaselineChange {
        name: name.to_owned(),
        candidate: pictures::keep_for_review(attempt, png)?,
        difference: difference.map(|png| pictures::keep_for_review(attempt, png)).transpose()?,
        regions: attempt.result.outlines.clone(),
        finding: Some(finding.clone().at(&attempt.step().span).published(&attempt.context.secrets.redactor())),
        ..BaselineChange::default()
    };
    let stored = attempt.context.project.answers()?;
    let decision = stored.get(Hearing::REVIEWER, &change.id(&attempt.flow.id)).map(|_| BaselineDecision::Rejected);
    change.decision = decision;
    ReviewQueue::of(attempt.context.project).add_baseline(&attempt.result, change)?;
    Ok(decision)
}

fn read_baseline(attempt: &FlowAttempt<'_>, path: &Path) -> Result<Option<Picture>> {
    let refuse = |why: String| {
        Finding::new(Rule::InvalidFlow, format!("{} cannot be used: {why}", attempt.context.project.name_of(path)))
    };
    match std::fs::read(path).map(|png| Picture::decode(&png)) {
        Ok(Ok(picture)) => Ok(Some(picture)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        _ if attempt.context.updates_baselines => Ok(None),
        Ok(Err(error)) => Err(refuse(error.to_string()).into()),
        Err(error) => Err(refuse(error.to_string()).into()),
    }
}
