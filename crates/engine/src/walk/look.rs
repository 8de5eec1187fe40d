//! A walk that ends with a survey of the page, for `look`.

use std::sync::Arc;

use uiproof_core::finding::Finding;
use uiproof_core::flow::Flow;
use uiproof_core::redact::Redactor;
use uiproof_core::rule::Rule;
use uiproof_core::survey::Survey;

use super::Walk;
use crate::crawl::settled_survey;
use crate::rig::{Entry, Rig};

/// What a walk has come to. It is not redacted, but for the picture.
#[derive(Default)]
pub(crate) struct Sight {
    /// Why the steps did not reach their end.
    pub obstacle: Option<Finding>,
    pub survey: Option<Survey>,
    pub png: Option<Vec<u8>>,
    /// What to redact it with, if the page got far enough to be issued a token.
    pub redactor: Option<Arc<Redactor>>,
    /// The address of the latest `open`.
    pub asked: String,
    /// What a flow would fail for here.
    pub faults: Vec<Finding>,
}

/// Walks the steps of `flow`, as far as they go, and surveys the page there.
pub(crate) async fn look(rig: Rig<'_>, flow: &Flow, entry: Entry) -> Sight {
    let mut walk = match Walk::begin(rig, flow, entry).await {
        Ok(walk) => walk,
        Err(finding) => return Sight { obstacle: Some(*finding), ..Sight::default() },
    };
    let outcome = walk.steps().await;
    let mut sight = Sight { obstacle: walk.explain(outcome).await, ..Sight::default() };
    walk.learn_tokens().await;
    sight.redactor = Some(walk.redactor());
    let answers =
        |rule| !matches!(rule, Rule::FrozenPage | Rule::BrowserFailed | Rule::AppExited | Rule::AppUnreachable);
    if sight.obstacle.as_ref().is_none_or(|finding| answers(finding.rule)) && !walk.session.is_navigating() {
        match settled_survey(&walk.session, rig.project.config.step_timeout).await {
            Ok(survey) => {
                sight.survey = Some(survey);
                sight.png = walk.session.screenshot(&walk.redactor(), &[]).await.ok().map(|shot| shot.png);
                let screen = walk.session.screen().await.ok();
                sight.faults = walk.review().findings;
                sight.faults.extend(screen.iter().flat_map(|screen| uiproof_judge::screen::review(screen, false)));
                sight.faults.retain(|fault| !walk.terms.lifts(fault.rule, walk.index + 1));
            }
            Err(error) if sight.obstacle.is_none() => sight.obstacle = walk.explain(Err(error.into())).await,
            Err(_) => {}
        }
    }
    sight.asked = std::mem::take(&mut walk.visit.asked);
    walk.session.close().await;
    sight
}
