//! Ends the replay of a flow that only looks at one page as that flow's real run, which saves loading the page again.
//!
//! A replay lets the page settle after each step. That could hide a race between two inputs, so a flow with an input
//! never ends this way. Only a PASS counts: any other outcome is left to a run of its own.

use uiproof_core::result::StepResult;

use super::{Recording, Replay};
use crate::runner::attempt::ending;
use crate::runner::evidence::record;
use crate::runner::flow::announce;
use crate::runner::prelude::*;

/// Whether `flow` opens a page, and then only makes checks that a replay makes too, or takes screenshots.
fn only_looks(flow: &Flow) -> bool {
    let looks = |step: &Step| {
        let properties = step.action.properties();
        let is_replayed_check = properties.is_check && !properties.is_costly;
        properties.kind == ActionKind::Look && (is_replayed_check || properties.takes_picture && !properties.is_check)
    };
    let opens = |step: &Step| step.action.kind() == ActionKind::Open && step.screenshot.is_none();
    flow.effects.is_empty()
        && flow.steps.split_first().is_some_and(|(first, rest)| opens(first) && rest.iter().all(looks))
}

/// Whether a replay of `flow` may give all that a run of it in `context` would.
pub(crate) fn may_end_as_run(context: RunContext<'_>, flow: &Flow) -> bool {
    only_looks(flow) && !context.engine.viewing.filmstrip && !context.resets_for(flow)
}

impl<'a> Replay<'a> {
    /// Takes the checks and the screenshots of `flow` on the page that its `recording` has left open, and applies the
    /// rules. Gives the result if that is a PASS.
    pub async fn end_as_run(&mut self, flow: &'a Flow, recording: &Recording) -> Option<FlowResult> {
        let (attempt, opening) = (self.attempt.as_mut()?, *recording.durations.first()?);
        // A run would not have waited longer for a page that is slow to show something.
        let limits =
            flow.steps[1..].iter().map(|step| step.timeout.unwrap_or(self.context.project.config.step_timeout));
        let is_in_time = limits.min().is_none_or(|limit| self.took <= opening + limit);
        // A replay drops reports to analytics, which may fail in a run.
        let has_written = attempt.session.activity(|activity| activity.requests.iter().any(|it| it.is_write()));
        if !recording.is_whole_pass(flow) || !is_in_time || has_written {
            return None;
        }
        announce(self.context, flow);
        let replayed = std::mem::replace(&mut attempt.result, record::blank(&self.context, flow));
        let mut opened = StepResult::new(attempt.title_of(&flow.steps[0]), true, opening.as_millis() as u64, None);
        opened.detail = replayed.steps.into_iter().next()?.detail;
        (attempt.result.steps, attempt.result.notes) = (vec![opened], replayed.notes);
        (attempt.flow, attempt.fails_at_once) = (flow, true);
        attempt.deadline = self.began + attempt.time_limit();
        for index in 1..flow.steps.len() {
            attempt.take_step(index).await.ok()?;
        }
        ending::end(attempt).await.ok()?;
        attempt.learn_tokens().await;
        Some(record::write_up(attempt, None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Project, files};

    #[test]
    fn a_flow_only_looks_if_it_opens_one_page_and_leaves_it_as_it_is() {
        const OPEN: &str = "{action: open, url: /}";
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join("visual-tests/_config.yaml"), "").unwrap();
        let project = Project::open(&dir).unwrap();
        for (steps, rest, looks) in [
            (OPEN, "", true),
            (OPEN, "{action: assert_text, expected: Shop}, {action: screenshot, filename: a.png}", true),
            (OPEN, "{action: click, target: Buy}", false),
            (OPEN, "{action: hover, target: Buy}", false),
            (OPEN, "{action: eval, js: '1', expected: '1'}", false),
            (OPEN, "{action: assert_layout}", false),
            (OPEN, "{action: assert_screenshot, filename: a.png}", false),
            (OPEN, OPEN, false),
            ("{action: open, url: /, screenshot: a.png}", "", false),
            ("{action: assert_text, expected: Shop}", "", false),
        ] {
            let text = format!("steps: [{steps}, {rest}]");
            let source = uiproof_core::input::Source::new("a.yaml", &text);
            let flow = uiproof_core::flow::parse("a", &source, &project.config, &project).value.unwrap();
            assert_eq!(only_looks(&flow), looks, "{text}");
        }
    }
}
