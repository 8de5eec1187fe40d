//! Steps between two snapshots, for `capture`.

use uiproof_core::result::Status;

use crate::runner::actions::navigate;
use crate::runner::attempt::ending;
use crate::runner::evidence::record;
use crate::runner::prelude::*;
use crate::runner::{interrupted, not_started};

const SETTLE: Duration = Duration::from_secs(5);

/// The state of a page at one moment, free of secrets.
pub(crate) struct Snapshot {
    pub url: String,
    pub viewport: (u64, u64),
    pub png: Vec<u8>,
    pub dom: String,
    pub console: String,
}

pub(crate) struct Captured {
    pub before: Option<Snapshot>,
    /// Whole or absent.
    pub after: Option<Snapshot>,
    /// Whether a text or a dialog showed between the two, if only briefly.
    pub flashed: bool,
    pub result: FlowResult,
}

/// `finding` as one about the loading of the page, for which no step is to blame.
fn of_the_load(mut finding: Finding) -> Finding {
    (finding.step, finding.location) = (None, None);
    finding.message.push_str(", before the first step");
    finding
}

/// Opens `url`, and runs `flow` there between two snapshots.
pub(crate) async fn capture(context: RunContext<'_>, flow: &Flow, entry: Entry, url: &str) -> Captured {
    let cancel = &context.engine.cancel;
    let mut attempt = match cancel
        .run_until_cancelled(FlowAttempt::begin(context, flow, entry))
        .await
        .unwrap_or_else(|| Err(Box::new(interrupted())))
    {
        Ok(attempt) => attempt,
        Err(finding) => {
            return Captured {
                before: None,
                after: None,
                flashed: false,
                result: not_started(&context, flow, *finding),
            };
        }
    };
    let (mut before, mut after, mut flashed) = (None, None, false);
    let verdict = async {
        let opened = async {
            attempt.visit.is_before_steps = true;
            navigate::open(&mut attempt, url).await?;
            attempt.visit.is_before_steps = false;
            snapshot(&attempt).await
        };
        match opened.await {
            Ok(snapshot) => before = Some(snapshot),
            Err(failure) => return ending::explain(&mut attempt, Err(failure)).await.map(of_the_load),
        }
        let began = attempt.clock();
        let finding =
            ending::reach_verdict(&mut attempt).await.map(|it| if it.step == Some(0) { of_the_load(it) } else { it });
        flashed = attempt.session.activity(|activity| activity.flashes_after(began).next().is_some());
        if finding
            .as_ref()
            .is_some_and(|finding| finding.rule == Rule::FrozenPage || finding.rule.status() == Status::Error)
        {
            return finding;
        }
        // A button that only looks hovered has not changed anything.
        let last_input = flow.steps.iter().rfind(|step| step.action.is_input());
        if !last_input.is_some_and(|step| step.action.properties().needs_pointer) {
            attempt.session.withdraw_pointer().await.ok();
        }
        after = snapshot(&attempt).await.ok();
        finding.or_else(|| {
            after
                .is_none()
                .then(|| Finding::new(Rule::ScreenshotFailed, "the state after the steps could not be captured"))
        })
    };
    let finding = cancel.run_until_cancelled(verdict).await.unwrap_or_else(|| Some(interrupted()));
    // A password that the steps have typed may have been on the page all along.
    if let Some(snapshot) = &mut before {
        snapshot.dom = context.secrets.redact(&snapshot.dom);
    }
    let result = super::decide(context.command, vec![record::finish(attempt, finding).await]).await.remove(0);
    Captured { before, after, flashed, result }
}

async fn snapshot(attempt: &FlowAttempt<'_>) -> Result<Snapshot> {
    attempt.session.settle(Patience::Verdict, SETTLE).await?;
    let redactor = Box::pin(attempt.session.with_issued_tokens(&attempt.redactor())).await;
    Ok(Snapshot {
        png: attempt.session.screenshot(&redactor, &[]).await?.png,
        dom: redactor.redact(&attempt.session.dom().await?),
        viewport: attempt.session.viewport().await?,
        url: redactor.redact(&attempt.session.url()),
        console: record::console_log(attempt),
    })
}
