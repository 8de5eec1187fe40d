//! Screenshots: taking them, holding them to the screen rules, and comparing them with baselines.

use std::path::{Path, PathBuf};

use uiproof_core::flow::template::Template;
use uiproof_core::judging::Hearing;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_judge::compare::pixels::{self, NotAPicture, Picture};
use uiproof_judge::rules::screen;
use uiproof_probe::{BrowserError, Patience, Revision};

use super::waiting::retry;
use super::{FlowAttempt, Result, StepError, Wait};
use crate::files;
use crate::store::evidence::{baseline_name, screenshot_name};
use crate::store::review_queue::{BaselineChange, BaselineDecision, ReviewQueue};

/// Who wants a picture.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asked {
    ByStep,
    /// The one at the end of every flow.
    Not,
}

/// A picture that breaks no rule.
struct Inspected {
    png: Vec<u8>,
    /// On what decides nothing.
    notes: Vec<String>,
    revision: Revision,
}

/// The note on a picture that does not show the whole page.
pub(super) const CUT: &str = "the page is larger than a screenshot may be, so the picture is cut";

/// A mask that hides nothing. With any mask the caret is hidden, whose blinking would change the pixels.
pub(super) fn steady() -> [String; 1] {
    [":not(*)".to_owned()]
}

pub(super) fn unreadable(error: NotAPicture) -> StepError {
    Finding::new(Rule::ScreenshotFailed, "screenshot missing/empty").actual(error.to_string()).into()
}

/// What it means that the browser has answered a request for a screenshot with `error`.
fn not_taken(error: BrowserError) -> StepError {
    let finding = Finding::new(Rule::ScreenshotFailed, "the browser gave no screenshot");
    match error {
        BrowserError::Unresponsive => finding.actual("it timed out").into(),
        BrowserError::Refused(_) => finding.actual(error.to_string()).into(),
        error => error.into(),
    }
}

impl FlowAttempt<'_> {
    pub(super) async fn screenshot(&mut self) -> Result {
        self.settle(Patience::Picture).await?;
        let png = self.inspected(Asked::ByStep, &[], self.wait()).await?;
        self.store_picture(self.picture_path(), &png)
    }

    /// Where the picture of the step in hand goes.
    pub(super) fn picture_path(&self) -> PathBuf {
        match screenshot_name(self.step()) {
            Some(name) => {
                self.context.evidence.screenshot(&self.flow.id, name, &self.context.secrets.redact(&self.text(name)))
            }
            None => self.context.evidence.dir(&self.flow.id).join(format!("step-{}.png", self.index + 1)),
        }
    }

    /// A picture of a screen that breaks no rule. A blank or loading one gets time to finish.
    pub(super) async fn inspected(&mut self, asked: Asked, masks: &[String], mut wait: Wait) -> Result<Vec<u8>> {
        loop {
            let failure = match self.inspect(asked, masks).await {
                Ok(Inspected { png, notes, revision }) => {
                    self.result.notes.extend(notes);
                    self.pictured = Some(revision);
                    return Ok(png);
                }
                Err(StepError::Finding(finding)) if !screen::may_pass_with_time(finding.rule) => {
                    return Err(StepError::Finding(finding));
                }
                Err(failure) => failure,
            };
            wait.again(&self.session, failure).await?;
        }
    }

    /// One look and one picture.
    async fn inspect(&self, asked: Asked, masks: &[String]) -> Result<Inspected> {
        let (seen, revision) = self.session.screen_and_revision().await?;
        let counts = |finding: &Finding| {
            !self.rules.lifts(finding.rule, self.index + 1)
                && (asked == Asked::ByStep || screen::fails_unasked(finding.rule, &seen))
        };
        if let Some(finding) = screen::review(&seen, false).into_iter().find(counts) {
            return Err(finding.into());
        }
        let shot = self.session.screenshot(&self.context.secrets.redactor(), masks).await.map_err(not_taken)?;
        let (fatal, notes): (Vec<_>, Vec<_>) =
            screen::review(&seen, pixels::is_uniform(&shot.png).map_err(unreadable)?).into_iter().partition(counts);
        let notes = notes.iter().map(Finding::reason).chain(shot.cut.then(|| CUT.to_owned())).collect();
        fatal.into_iter().next().map_or(Ok(Inspected { png: shot.png, notes, revision }), |finding| Err(finding.into()))
    }

    /// Stores a picture as the latest of the flow, and of the step in hand.
    pub(super) fn store_picture(&mut self, mut path: PathBuf, png: &[u8]) -> Result {
        if self.pictures.contains(&path) {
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
        self.pictures.push(path);
        Ok(())
    }

    pub(super) fn store_file(&mut self, name: &str, content: impl AsRef<[u8]>) -> Result {
        let path = self.context.evidence.dir(&self.flow.id).join(name);
        files::write(&path, content)?;
        self.result.evidence.push(self.context.evidence.cite(&path));
        Ok(())
    }

    pub(super) async fn assert_screenshot(
        &mut self,
        filename: &Template,
        masks: &[Template],
        threshold: f64,
    ) -> Result {
        let name = baseline_name(&self.text(filename), self.context.engine.choice.engine());
        let masks: Vec<_> = masks.iter().map(|mask| self.selector(mask)).collect();
        let baseline_path = self.context.evidence.baseline(&self.flow.id, &name);
        self.settle(Patience::Absence).await?;
        let png = self.inspected(Asked::ByStep, &masks, self.wait()).await?;
        let baseline = self.read_baseline(&baseline_path)?;
        let (mut png, mut wait) = (png, self.wait());
        let difference = loop {
            let Some(baseline) = &baseline else { break None };
            let difference = Picture::decode(&png).map_err(unreadable)?.compare(baseline);
            if difference.share <= threshold {
                self.confirm();
                return self.store_picture(self.context.evidence.dir(&self.flow.id).join(name), &png);
            }
            // A screen that has stopped changing will not come to match.
            let next = retry!(self, wait, self.inspect(Asked::ByStep, &masks))?.png;
            if std::mem::replace(&mut png, next) == png || wait.left().is_zero() {
                // A baseline may show a token that is now blacked out, such as the sample key of a manual.
                let (redactor, session) = (self.redactor(), &self.session);
                if let Some(shot) = session.screenshot_with_tokens(&redactor, &masks).await.map_err(not_taken)?
                    && !self.context.updates_baselines
                    && Picture::decode(&shot.png).map_err(unreadable)?.compare(baseline).share <= threshold
                {
                    self.confirm();
                    return self.store_picture(self.context.evidence.dir(&self.flow.id).join(name), &png);
                }
                break Some(difference);
            }
        };
        self.store_picture(self.context.evidence.dir(&self.flow.id).join(&name), &png)?;
        let shown_path = self.context.project.name_of(&baseline_path);
        match difference {
            _ if self.context.updates_baselines => {
                files::write_durably(&baseline_path, &png)?;
                self.result.notes.push(format!("{shown_path} is now this run's picture"));
            }
            Some(difference) => {
                let marked = difference.picture.encode().map_err(unreadable)?;
                self.store_file(&name.replace(".png", ".diff.png"), &marked)?;
                self.result.outlines = difference.picture.marked_regions();
                let actual = format!("{} pixels differ ({:.2}%)", difference.changed, difference.share * 100.0);
                let finding = Finding::new(Rule::ScreenshotChanged, "the screen differs from its baseline")
                    .expected(shown_path)
                    .actual(actual);
                self.offer_baseline(&name, &png, Some(&marked), &finding)?;
                return Err(finding.into());
            }
            None => {
                let finding = Finding::new(Rule::NeedsBaseline, "this screenshot has no baseline").expected(shown_path);
                let finding = finding.in_step(self.index + 1).at(filename.span());
                if let Some(step) = self.result.steps.get_mut(self.index) {
                    step.detail.lacks_baseline = true;
                }
                if self.offer_baseline(&name, &png, None, &finding)? == Some(BaselineDecision::Rejected) {
                    return Err(uiproof_judge::checks::baseline::rejected(finding).into());
                }
                self.undecided.get_or_insert(finding);
            }
        }
        Ok(())
    }

    /// Lays a screenshot out for `review`, to be accepted as its baseline or rejected. Gives what was decided on the
    /// same pixels before.
    fn offer_baseline(
        &self,
        name: &str,
        png: &[u8],
        difference: Option<&[u8]>,
        finding: &Finding,
    ) -> Result<Option<BaselineDecision>> {
        let mut change = BaselineChange {
            name: name.to_owned(),
            candidate: self.keep_for_review(png)?,
            difference: difference.map(|png| self.keep_for_review(png)).transpose()?,
            regions: self.result.outlines.clone(),
            finding: Some(finding.clone().at(&self.step().span).published(&self.context.secrets.redactor())),
            ..BaselineChange::default()
        };
        let stored = self.context.project.answers().map_err(|problem| {
            let mut finding = Finding::new(Rule::InvalidFlow, problem.message);
            finding.location = problem.location;
            finding
        })?;
        let decision = stored.get(Hearing::REVIEWER, &change.id(&self.flow.id)).map(|_| BaselineDecision::Rejected);
        change.decision = decision;
        ReviewQueue::of(self.context.project).add_baseline(&self.result, change)?;
        Ok(decision)
    }

    fn read_baseline(&self, path: &Path) -> Result<Option<Picture>> {
        let refuse = |why: String| {
            Finding::new(Rule::InvalidFlow, format!("{} cannot be used: {why}", self.context.project.name_of(path)))
        };
        match std::fs::read(path).map(|png| Picture::decode(&png)) {
            Ok(Ok(picture)) => Ok(Some(picture)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            _ if self.context.updates_baselines => Ok(None),
            Ok(Err(error)) => Err(refuse(error.to_string()).into()),
            Err(error) => Err(refuse(error.to_string()).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screenshot_that_times_out_does_not_blame_the_disk() {
        for error in [BrowserError::Unresponsive, BrowserError::Refused("Timeout 10000ms exceeded".into())] {
            let StepError::Finding(finding) = not_taken(error) else { panic!("no finding") };
            assert!(finding.rule == Rule::ScreenshotFailed && !finding.rule.advice().contains("disk"));
        }
        assert!(matches!(not_taken(BrowserError::Gone), StepError::Browser(BrowserError::Gone)));
    }
}
