//! Steps that end with a survey of the page, for `look`.

use itertools::Itertools;
use uiproof_core::observation::layout::LayoutFault;
use uiproof_core::observation::survey::Survey;
use uiproof_core::redact::Redactor;
use uiproof_judge::rules::screen;

use crate::runner::attempt::{ending, sources};
use crate::runner::crawl::full_survey;
use crate::runner::layout::glance_at_layout;
use crate::runner::prelude::*;

const LAYOUT_LIMIT: Duration = Duration::from_secs(15);

/// What the steps have come to. It is not redacted, but for the picture.
#[derive(Default)]
pub(crate) struct PageSurvey {
    /// Why the steps did not reach their end.
    pub obstacle: Option<Finding>,
    pub survey: Option<Survey>,
    pub png: Option<Vec<u8>>,
    /// What to redact it with, if the page got far enough to be issued a token.
    pub redactor: Option<Arc<Redactor>>,
    /// The address of the latest `open`.
    pub asked: String,
    /// The texts that the last input brought up, and that have gone during the wait.
    pub flashes: Vec<String>,
    /// What a flow would fail for here.
    pub faults: Vec<Finding>,
    /// What `assert_layout` would fail for, unless it could not be looked for.
    pub layout_faults: Option<Vec<LayoutFault>>,
}

/// Takes the steps of `flow`, as far as they go, and surveys the page there.
pub(crate) async fn look(context: RunContext<'_>, flow: &Flow, entry: Entry) -> PageSurvey {
    let mut attempt = match FlowAttempt::begin(context, flow, entry).await {
        Ok(attempt) => attempt,
        Err(finding) => return PageSurvey { obstacle: Some(*finding), ..PageSurvey::default() },
    };
    let outcome = attempt.steps().await;
    let mut surveyed = PageSurvey { obstacle: ending::explain(&mut attempt, outcome).await, ..PageSurvey::default() };
    attempt.learn_tokens().await;
    surveyed.redactor = Some(attempt.redactor());
    let answers =
        |rule| !matches!(rule, Rule::FrozenPage | Rule::BrowserFailed | Rule::AppExited | Rule::AppUnreachable);
    if surveyed.obstacle.as_ref().is_none_or(|finding| answers(finding.rule)) && !attempt.session.is_navigating() {
        match full_survey(&attempt.session, context.project.config.step_timeout).await {
            Ok(survey) => {
                surveyed.flashes = gone_texts(&attempt, &survey);
                surveyed.survey = Some(survey);
                surveyed.png = attempt.session.screenshot(&attempt.redactor(), &[]).await.ok().map(|shot| shot.png);
                let screen = attempt.session.screen().await.ok();
                surveyed.faults = attempt.review().findings;
                surveyed
                    .faults
                    .extend(screen.iter().flat_map(|screen| screen::review(screen, false)).map(|it| it.finding));
                surveyed.faults.retain(|fault| !attempt.rules.lifts(fault.rule, attempt.number()));
                sources::name(&attempt, &mut surveyed.faults).await;
                // A desktop app's window has limits of its own.
                surveyed.layout_faults = match context.app.is_desktop() {
                    true => Some(Vec::new()),
                    false => glance_at_layout(&attempt.session, LAYOUT_LIMIT).await,
                };
            }
            Err(error) if surveyed.obstacle.is_none() => {
                surveyed.obstacle = ending::explain(&mut attempt, Err(error.into())).await
            }
            Err(_) => {}
        }
    }
    surveyed.asked = std::mem::take(&mut attempt.visit.asked);
    attempt.session.close().await;
    surveyed
}

fn gone_texts(attempt: &FlowAttempt<'_>, page: &Survey) -> Vec<String> {
    let latest = attempt.flow.steps.iter().rfind(|step| step.action.is_input_or_open());
    if !latest.is_some_and(|step| step.action.is_input()) {
        return Vec::new();
    }
    let shown = page.text.replace(' ', "");
    attempt.session.activity(|activity| {
        let texts = activity.flashes_after(attempt.action_clock).map(|flash| &flash.text);
        texts.filter(|text| !shown.contains(&text.replace(' ', ""))).unique().take(3).cloned().collect()
    })
}
