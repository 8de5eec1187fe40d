//! What a walk keeps for the reader of its report. None of it decides a verdict, and what cannot be had is left out.

use std::time::{Duration, Instant};

use uiproof_core::flow::{Action, Claim};
use uiproof_core::observation::{Candidate, Purpose};
use uiproof_core::result::detail::Outline;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::phrase::Matching;
use uiproof_judge::checks::address;
use uiproof_probe::Outlined;

use super::FlowAttempt;
use crate::files;
use crate::store::evidence::baseline_name;

const LIMIT: Duration = Duration::from_secs(3);

/// The best matches among `candidates`, and of those the ones that show, if any do.
fn meant(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let rank = |one: &Candidate| (one.hidden.is_some(), one.fit);
    let best = candidates.iter().map(rank).min();
    candidates.retain(|one| Some(rank(one)) == best);
    candidates
}

impl FlowAttempt<'_> {
    /// For a filmstrip, takes a picture of what the first `steps` steps have led to. The flow's limit stands still.
    pub(super) async fn keep_frame(&mut self, steps: usize) {
        let is_wanted =
            |at: &usize| self.context.engine.viewing.filmstrip && self.result.steps[*at].screenshot.is_none();
        let Some(at) = steps.checked_sub(1).filter(is_wanted) else { return };
        let (started, redactor) = (Instant::now(), self.context.secrets.redactor());
        let path = self.context.evidence.dir(&self.flow.id).join(format!("frame-{steps}.png"));
        if let Ok(Ok(shot)) = tokio::time::timeout(LIMIT, self.session.screenshot(&redactor, &[])).await
            && files::write(&path, shot.png).is_ok()
        {
            self.result.steps[at].screenshot = Some(self.context.evidence.cite(&path));
        }
        self.deadline += started.elapsed();
    }

    /// Before a step: the frame of the check before it, and the pause of slow motion.
    pub(super) async fn let_the_viewer_follow(&mut self, index: usize) {
        let acts = |at: usize| {
            self.flow.steps[at].action.is_input() || matches!(self.flow.steps[at].action, Action::Open { .. })
        };
        // What an action has led to is known only once the page has settled, or a check has held.
        if index > 0 && !acts(index - 1) {
            self.keep_frame(index).await;
        }
        // A check does not pause, so that it sees what it would see at full speed.
        let pause = self.context.engine.viewing.slow_motion;
        if index > 0 && acts(index) && !pause.is_zero() {
            tokio::time::sleep(pause).await;
            self.deadline += pause;
        }
    }

    /// Keeps what shows the reader where a flow failed: outlines for its last screenshot, or the baseline.
    pub(super) async fn illustrate(&mut self, finding: &Finding) {
        if let Action::AssertScreenshot { filename, .. } = &self.step().action
            && finding.rule == Rule::ScreenshotChanged
        {
            let name = baseline_name(&self.text(filename), self.context.engine.choice.engine());
            if let Ok(png) = std::fs::read(self.context.evidence.baseline(&self.flow.id, &name)) {
                self.store_file(&name.replace(".png", ".baseline.png"), png).ok();
            }
        } else if let Ok(Some(outlines)) = tokio::time::timeout(LIMIT, self.outlines(finding)).await {
            self.result.outlines = outlines;
        }
    }

    pub(super) async fn outlines(&self, finding: &Finding) -> Option<Vec<Outline>> {
        let session = &self.session;
        let of_text = async |text: &str| {
            let found = meant(session.candidates(text, None, Purpose::Read, Matching::Words).await.ok()?);
            session.outlines(Outlined::Elements(&found)).await.ok().filter(|outlines| !outlines.is_empty())
        };
        match finding.rule {
            Rule::BrokenImage => return session.outlines(Outlined::BrokenImages).await.ok(),
            Rule::StuckSpinner => return session.outlines(Outlined::Spinners).await.ok(),
            Rule::ErrorAlert => {
                let alert = session.activity(|activity| {
                    let is_named = |text: &String| finding.actual.as_ref().is_some_and(|actual| actual.contains(text));
                    activity.alerts.iter().map(|alert| alert.text.clone()).find(is_named)
                });
                return of_text(&alert?).await;
            }
            Rule::TargetMissing | Rule::BlankScreen | Rule::ErrorOverlay | Rule::ErrorPage => return None,
            _ => {}
        }
        let at = finding.step?.checked_sub(1)?;
        // On a later page, the same name may mean another element.
        let has_left = session.activity(|activity| {
            activity
                .requests
                .iter()
                .any(|one| one.step > at && one.resource == uiproof_core::observation::Resource::Page)
        });
        if has_left && at < self.index {
            return None;
        }
        let action = &self.flow.steps.get(at)?.action;
        if let Some(target) = action.target() {
            let purpose = match action {
                Action::Fill { .. } | Action::Type { .. } => Purpose::Fill,
                Action::Select { .. } => Purpose::Select,
                Action::Check { .. } => Purpose::Check,
                Action::Upload { .. } => Purpose::Upload,
                Action::AssertText { .. } => Purpose::Read,
                _ => Purpose::Point,
            };
            let found = meant(self.candidates_for(target, purpose).await.ok()?);
            return session.outlines(Outlined::Elements(&found)).await.ok();
        }
        match action {
            Action::Assert { selector, within, .. } => {
                let within = within.as_ref().map(|within| self.selector(within));
                session.outlines(Outlined::Matches(&self.selector(selector), within.as_deref())).await.ok()
            }
            Action::ReadBack(read_back) => {
                let broken = self.result.steps.get(at)?.detail.read_back.iter().position(|line| !line.held)?;
                let (Claim::CountOf(selector) | Claim::TextOf(selector)) = &read_back.expect.get(broken)?.claim else {
                    return None;
                };
                session.outlines(Outlined::Matches(&self.selector(selector), None)).await.ok()
            }
            // Where the text is hidden, or else what the last action brought up in its place.
            Action::AssertText { expected, .. } => match of_text(&self.text(expected)).await {
                Some(outlines) => Some(outlines),
                None => {
                    let latest =
                        session.activity(|activity| activity.flashes.last().map(|flash| flash.text.clone()))?;
                    finding.actual.as_ref().filter(|actual| actual.starts_with("the last action"))?;
                    of_text(&latest).await
                }
            },
            _ => None,
        }
    }

    /// Gives each step its requests and its console.
    pub(super) fn detail_steps(&mut self) {
        let (origin, redactor) = (address::origin(&self.rules.base_url).unwrap_or_default(), self.redactor());
        let steps = &mut self.result.steps;
        self.session.activity(|activity| {
            for (at, step) in steps.iter_mut().enumerate() {
                step.detail.complete(at + 1, activity, &origin, &redactor);
            }
        });
    }
}
