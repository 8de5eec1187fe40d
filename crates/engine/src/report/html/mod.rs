//! The HTML report: one page with its style and script inside, which asks no server for anything.

mod assets;
mod run;

use askama::Template;
use base64::Engine as _;
use sha2::{Digest, Sha256};
use strum::VariantArray;

pub(super) use self::assets::Assets;
use self::run::{Comparison, RunView};
use super::Report;
use super::history::{History, Verdict};
use super::text::time;
use crate::Error;
use crate::prelude::*;

/// How something ended, as the page colours and filters it.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
enum Tone {
    Fail,
    Stale,
    Error,
    Undecided,
    Pass,
    Skipped,
}

impl Tone {
    fn of_exit(exit: Exit) -> Self {
        match exit {
            Exit::Proven => Self::Pass,
            Exit::Finding => Self::Fail,
            Exit::Undecided | Exit::Interrupted => Self::Undecided,
            Exit::BadInput | Exit::Infrastructure => Self::Error,
        }
    }

    fn of_run(run: &FlowResult) -> Self {
        match run.status {
            Status::Stale => Self::Stale,
            Status::Skipped if run.finding.is_none() => Self::Skipped,
            _ => Self::of_exit(run.exit()),
        }
    }

    fn name(self) -> &'static str {
        self.into()
    }

    /// The mark on a step.
    fn sign(self) -> &'static str {
        match self {
            Self::Pass => "✓",
            Self::Undecided | Self::Skipped => "?",
            Self::Fail | Self::Stale | Self::Error => "✕",
        }
    }

    fn filter_label(self) -> &'static str {
        match self {
            Self::Fail => "Failed",
            Self::Stale => "Stale",
            Self::Error => "Errors",
            Self::Undecided => "Undecided",
            Self::Pass => "Passed",
            Self::Skipped => "Deprecated",
        }
    }
}

struct FlowView<'a> {
    run: &'a FlowResult,
    tone: Tone,
    is_open: bool,
    is_flaky: bool,
    history: &'a [Verdict],
    /// The telling run, and then the others.
    runs: Vec<RunView<'a>>,
}

impl FlowView<'_> {
    /// What a search looks through: what the flow and the app have said, without stock phrases and timings.
    fn searched(&self) -> String {
        let mut texts = vec![self.run.name.as_str(), &self.run.id];
        for run in self.runs.iter().map(|view| view.run) {
            if let Some(finding) = &run.finding {
                texts.extend([finding.rule.name(), &finding.message]);
                texts.extend(finding.actual.iter().chain(&finding.causes).map(String::as_str));
            }
            for step in &run.steps {
                texts.push(&step.title);
                texts.extend(step.detail.requests.iter().flat_map(|it| [it.method.as_str(), &it.url, &it.outcome]));
                texts.extend(step.detail.console.iter().filter(|it| it.level != "log").map(|it| it.text.as_str()));
            }
            texts.extend(run.judgements.iter().map(|it| it.question.rubric.as_str()));
        }
        texts.into_iter().unique().join(" ")
    }

    fn passes(&self) -> usize {
        self.history.iter().filter(|verdict| verdict.status == Status::Pass).count()
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report<'a>,
    assets: &'a Assets,
    comparison: Option<Comparison>,
    flows: Vec<FlowView<'a>>,
    style: &'static str,
    script: String,
}

impl Page<'_> {
    fn counts(&self) -> Vec<(Tone, usize)> {
        let count = |tone| (tone, self.flows.iter().filter(|flow| flow.tone == tone).count());
        Tone::VARIANTS.iter().copied().map(count).filter(|(_, count)| *count > 0).collect()
    }

    fn flaky(&self) -> usize {
        self.flows.iter().filter(|flow| flow.is_flaky).count()
    }

    /// Lets only our script run, should text ever get into the page as markup.
    fn script_hash(&self) -> String {
        base64::engine::general_purpose::STANDARD.encode(Sha256::digest(&self.script))
    }
}

fn anchor(id: &str) -> String {
    format!("flow-{}", super::url_path(id))
}

pub(super) fn render(report: &Report<'_>, history: &History, assets: &Assets) -> Result<String, Error> {
    /// More open flows than these make a page that is slow to load and hard to survey.
    const MAX_OPEN: usize = 10;
    let flows = report.by_gravity().into_iter().enumerate().map(|(place, (run, runs))| {
        let views = runs.iter().enumerate().map(|(at, run)| RunView::of(report, run, (place, at + 1), assets));
        let has = |exit| runs.iter().any(|run| run.exit() == exit);
        FlowView {
            run,
            tone: Tone::of_run(run),
            is_open: place < MAX_OPEN && run.finding.is_some() && !run.steps.is_empty() || report.flows.len() == 1,
            is_flaky: has(Exit::Proven) && has(Exit::Finding) || history.is_flaky(&run.id),
            history: history.of(&run.id),
            runs: views.sorted_by_key(|view| !std::ptr::eq(view.run, run)).collect(),
        }
    });
    let page = Page {
        report,
        assets,
        comparison: report.comparison.and_then(|paths| Comparison::of(["Before", "After"], paths, assets)),
        flows: flows.collect(),
        style: include_str!("../../../templates/report.css"),
        // A browser hashes it with its line ends made Unix ones.
        script: include_str!("../../../templates/report.js").replace('\r', ""),
    };
    page.render().map_err(Error::infrastructure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_headline_counts_as_the_filters_do() {
        let result = crate::report::tests::sample();
        let page = render(&Report::of_run(&result), &History::default(), &Assets::beside("none".as_ref())).unwrap();
        let counts = ["<h1>2 of 6 flows failed, and 1 is stale</h1>", "Failed <b>2</b>", "Stale <b>1</b>"];
        assert_eq!(counts.map(|count| page.contains(count)), [true; 3]);
    }

    #[test]
    fn failures_come_first_and_text_stays_text() {
        let result = crate::report::tests::sample();
        let page = render(&Report::of_run(&result), &History::default(), &Assets::beside("none".as_ref())).unwrap();
        let ids: Vec<_> = page.split(" id=\"flow-").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert_eq!(ids, ["checkout", "my%20cart", "about", "chart", "home", "old"]);
        assert!(!page.contains("<img src=x>") && !page.contains("<b>Could not") && page.contains("Could not"));
    }
}
