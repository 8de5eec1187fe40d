//! The verdicts of a run. Statuses, counts and the exit code all derive from each flow's finding.

pub mod capture;
pub mod detail;
pub mod event;
pub mod finding;
pub mod rule;
pub mod shard;

use crate::judging::{Fact, Judgement, Verdict};
use crate::observation::Trace;
use crate::prelude::*;
use crate::result::detail::{Outline, StepDetail};
use crate::result::finding::Finding;
use crate::result::rule::Rule;

/// The version of `visual-results.json` and `findings.json`.
pub const RESULTS_VERSION: &str = "1.0";

/// How a command ends. Of several, the greatest counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// Proven, or nothing needed proving.
    Proven,
    /// A judge, a person or an answer is needed.
    Undecided,
    /// Something is wrong with the app.
    Finding,
    /// Bad usage or input.
    BadInput,
    /// The check could not run.
    Infrastructure,
    /// Stopped early; the results are partial.
    Interrupted,
}

impl Exit {
    /// The process's exit code.
    pub fn code(self) -> u8 {
        match self {
            Self::Proven => 0,
            Self::Finding => 1,
            Self::Infrastructure => 2,
            Self::BadInput => 3,
            Self::Undecided => 4,
            Self::Interrupted => 130,
        }
    }
}

/// A word for how a command ends, where its result has none of its own.
pub fn word_for(exit: Exit) -> &'static str {
    match exit {
        Exit::Proven => "pass",
        Exit::Finding => "fail",
        Exit::Undecided => "undecided",
        Exit::BadInput | Exit::Infrastructure => "error",
        Exit::Interrupted => "interrupted",
    }
}

/// The verdict on a flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    /// Every step ran and every check and rule holds.
    Pass,
    /// The app is wrong.
    Fail,
    /// A target matches no control, or several.
    Stale,
    /// The flow could not be run.
    Error,
    /// Deprecated, not run, or undecided.
    Skipped,
}

/// How a PASS is proven, the strongest way first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Proof {
    /// By code alone.
    Measured,
    /// By a judge, with data that agrees.
    Corroborated,
    /// By a judge alone.
    Judged,
}

/// One step of a flow as it ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct StepResult {
    /// What the step does, with variables unexpanded.
    pub title: String,
    /// Whether it ran to its end and held.
    pub held: bool,
    /// How long it took.
    pub duration_ms: u64,
    /// The screenshot that it took, relative to the results folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<String>,
    /// What it set off.
    #[serde(flatten)]
    #[new(default)]
    pub detail: StepDetail,
}

/// An error or a warning from the page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BrowserError {
    /// `error` or `warn`.
    pub level: String,
    /// The message.
    pub text: String,
}

impl BrowserError {
    /// A message of this `level`.
    pub fn new(level: &str, text: String) -> Self {
        Self { level: level.to_owned(), text }
    }
}

/// The verdict on one flow, with its evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FlowResult {
    /// The flow's path below the suite's folder, without the suffix.
    pub id: String,
    /// The flow's name.
    pub name: String,
    /// The first address that it opens.
    pub url: String,
    /// The verdict.
    pub status: Status,
    /// How a PASS is proven.
    pub proof: Option<Proof>,
    /// How long it took, over all attempts.
    pub duration_ms: u64,
    /// Why it is not a PASS, in one line.
    pub failure_reason: Option<String>,
    /// Why it is not a PASS, in full. A deprecated flow has none.
    pub finding: Option<Finding>,
    /// The screenshot of its failure, or else the last one, relative to the results folder.
    pub screenshot: Option<String>,
    /// Where the elements that the finding is about are in that screenshot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outlines: Vec<Outline>,
    /// The other files that it left, relative to the results folder.
    pub evidence: Vec<String>,
    /// How its browser was set up, as in `locale de-DE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub state: Vec<String>,
    /// The mocks that answered in place of the server, as in `GET /api/orders with 503 (2 requests)`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mocked: Vec<String>,
    /// Errors and warnings from the page.
    pub browser_errors: Vec<BrowserError>,
    /// What was seen that decides nothing.
    pub notes: Vec<String>,
    /// What it loaded and showed, for the commands that ask.
    #[serde(skip)]
    pub trace: Trace,
    /// How many steps the flow has, includes expanded.
    pub planned_steps: usize,
    /// The steps that were begun.
    pub steps: Vec<StepResult>,
    /// Its questions for a judge, with their verdicts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub judgements: Vec<Judgement>,
    /// How many questions for a judge have no answer that decides them.
    pub llm_steps_pending: usize,
    /// Why each earlier attempt was given up: a crash or an expired session, before anything was written.
    pub earlier_attempts: Vec<Finding>,
}

impl FlowResult {
    /// A flow that is not run because it is deprecated. [`FlowResult::conclude`] gives it another verdict.
    pub fn deprecated(id: &str, name: &str) -> Self {
        Self {
            id: id.to_owned(),
            name: name.to_owned(),
            url: String::new(),
            status: Status::Skipped,
            proof: None,
            duration_ms: 0,
            failure_reason: Some("deprecated".to_owned()),
            finding: None,
            screenshot: None,
            outlines: Vec::new(),
            evidence: Vec::new(),
            state: Vec::new(),
            mocked: Vec::new(),
            browser_errors: Vec::new(),
            notes: Vec::new(),
            trace: Trace::default(),
            planned_steps: 0,
            steps: Vec::new(),
            judgements: Vec::new(),
            llm_steps_pending: 0,
            earlier_attempts: Vec::new(),
        }
    }

    /// Sets the verdict. Even without a finding, it is a PASS only if every planned step has held, and every
    /// question for a judge is settled.
    #[must_use]
    pub fn conclude(self, finding: Option<Finding>) -> Self {
        let complete =
            self.planned_steps > 0 && self.steps.iter().filter(|step| step.held).count() == self.planned_steps;
        let binding = || self.judgements.iter().filter(|judgement| judgement.binds());
        let has_failed = |judgement: &&Judgement| judgement.ruling.verdict == Verdict::Fail;
        let finding = finding
            .or_else(|| binding().find(has_failed).or_else(|| binding().next())?.objection())
            .or_else(|| (!complete).then(|| Finding::new(Rule::NotRun, "not every step has a result")));
        let proof = self.judgements.iter().filter_map(Judgement::proof).max().unwrap_or(Proof::Measured);
        Self {
            status: finding.as_ref().map_or(Status::Pass, |finding| finding.rule.status()),
            proof: finding.is_none().then_some(proof),
            llm_steps_pending: binding().filter(|judgement| !has_failed(judgement)).count(),
            failure_reason: finding.as_ref().map(Finding::reason),
            finding,
            ..self
        }
    }

    /// What its read-backs have found to hold.
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        self.steps.iter().zip(1..).flat_map(|(result, step)| {
            let lines = result.detail.read_back.iter().filter(|line| line.held);
            lines.map(move |line| Fact { step, claim: line.claim.clone(), seen: line.seen.clone() })
        })
    }

    /// Whether code has found nothing wrong, so that the verdict is up to the answers to its questions.
    pub fn hangs_on_judge(&self) -> bool {
        !self.judgements.is_empty() && self.finding.as_ref().is_none_or(|finding| finding.rule.is_of_judge())
    }

    /// The screenshot that shows what the finding is about. A question or a baseline is about its own step's.
    pub fn screenshot_of_finding(&self) -> Option<&String> {
        let is_of_picture =
            |it: &&Finding| it.rule.is_of_judge() || matches!(it.rule, Rule::NeedsBaseline | Rule::ScreenshotRejected);
        let own =
            || self.steps.get(self.finding.as_ref().filter(is_of_picture)?.step?.checked_sub(1)?)?.screenshot.as_ref();
        own().or(self.screenshot.as_ref())
    }

    /// The exit code that this flow asks for.
    pub fn exit(&self) -> Exit {
        self.finding.as_ref().map_or(Exit::Proven, |finding| finding.rule.exit())
    }
}

/// How many flows ended in each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// The flows selected.
    pub total: usize,
    /// With the status PASS.
    pub pass: usize,
    /// With the status FAIL.
    pub fail: usize,
    /// With the status ERROR.
    pub error: usize,
    /// With the status STALE.
    pub stale: usize,
    /// With the status SKIPPED.
    pub skipped: usize,
    /// The wall time of the run.
    pub duration_ms: u64,
}

impl Summary {
    /// Counts `tests`.
    pub fn of(tests: &[FlowResult], duration_ms: u64) -> Self {
        let count = |status| tests.iter().filter(|test| test.status == status).count();
        Self {
            total: tests.len(),
            pass: count(Status::Pass),
            fail: count(Status::Fail),
            error: count(Status::Error),
            stale: count(Status::Stale),
            skipped: count(Status::Skipped),
            duration_ms,
        }
    }
}

/// Which flows were selected, and why.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ScopeReport {
    /// `all`, `filter`, `diff`, `regressions` or `from-audit`.
    #[serde(rename = "type")]
    pub kind: String,
    /// How many flows were selected.
    pub selected_total: usize,
    /// How many flows the suite has.
    pub full_suite_total: usize,
    /// Why the selection grew to all flows.
    pub widened_because: Option<String>,
    /// The routes of an audit that no flow covers.
    pub uncovered_routes: Vec<String>,
    /// Which share of the selection this is, if it is only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<crate::result::shard::ShardReport>,
}

/// Whose server was tested.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ServerOwner {
    /// uiproof started it from this project.
    Started,
    /// It was already running, from this checkout.
    ThisCheckout,
    /// It was already running, and its checkout cannot be known.
    #[default]
    Unknown,
}

/// What is known of the code behind the server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Provenance {
    /// Whose server it is.
    pub server: ServerOwner,
    /// The project's commit, if it is in git.
    pub commit: Option<String>,
    /// Whether the working tree differs from that commit.
    pub dirty: Option<bool>,
    /// Whether the server's build stamp names that commit, and the app's files have not changed since.
    pub freshness_proven: bool,
    /// The browser's name and version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub browser: Option<String>,
}

/// The outcome of a run, as `visual-results.json` holds it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunResult {
    /// The version of this format.
    pub schema_version: String,
    /// Names this run.
    pub run_id: String,
    /// When it started, in UTC.
    pub timestamp: String,
    /// The address of the app.
    pub base_url: String,
    /// What is known of the code behind that address.
    pub provenance: Provenance,
    /// Which flows were selected.
    pub scope: ScopeReport,
    /// The counts.
    pub summary: Summary,
    /// Whether the run was interrupted, so that the results are partial.
    pub interrupted: bool,
    /// What kept the run from starting, finishing or cleaning up.
    pub blocked: Option<String>,
    /// Errors and warnings about the project's files.
    pub problems: Vec<Diagnostic>,
    /// One entry for each selected flow, in the order of the plan.
    pub tests: Vec<FlowResult>,
    /// Whether its HTML report could not be written.
    #[serde(skip)]
    pub lacks_report: bool,
}

impl RunResult {
    /// How the command ends. A run in which no flow passed is never [`Exit::Proven`], but a shard may have none to run.
    pub fn exit(&self) -> Exit {
        let of_run = [
            (self.interrupted, Exit::Interrupted),
            (self.blocked.is_some(), Exit::Infrastructure),
            (self.problems.iter().any(Diagnostic::is_error), Exit::BadInput),
        ];
        let of_run = of_run.into_iter().filter_map(|(applies, exit)| applies.then_some(exit));
        match self.tests.iter().map(FlowResult::exit).chain(of_run).max() {
            Some(Exit::Proven) | None if self.scope.shard.is_some() => Exit::Proven,
            Some(Exit::Proven) | None if self.tests.iter().all(|test| test.status != Status::Pass) => Exit::BadInput,
            exit => exit.unwrap_or(Exit::BadInput),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn flow(held: usize, rule: Option<Rule>) -> FlowResult {
        let steps = vec![StepResult::new("open".into(), true, 0, None); held];
        FlowResult { planned_steps: 2, steps, ..FlowResult::deprecated("a", "a") }
            .conclude(rule.map(|rule| Finding::new(rule, "")))
    }

    fn exit(tests: Vec<FlowResult>) -> u8 {
        RunResult { tests, ..RunResult::default() }.exit().code()
    }

    #[test]
    fn a_flow_with_a_step_missing_is_no_pass() {
        assert_eq!((flow(2, None).status, flow(1, None).status), (Status::Pass, Status::Skipped));
    }

    #[test]
    fn infrastructure_beats_bad_input_beats_findings_beats_undecided() {
        let rules = [Rule::NeedsJudge, Rule::TargetMissing, Rule::InvalidFlow, Rule::BrowserFailed];
        let codes = [1, 2, 3, 4].map(|n| exit(rules[..n].iter().map(|rule| flow(2, Some(*rule))).collect()));
        assert_eq!(codes, [4, 1, 3, 2]);
    }

    #[test]
    fn a_deprecated_flow_does_not_count_but_cannot_prove_a_run() {
        assert_eq!(exit(vec![FlowResult::deprecated("old", "old"), flow(2, None)]), 0);
        assert_eq!(exit(vec![FlowResult::deprecated("old", "old")]), 3);
        assert_eq!(exit(vec![]), 3);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_a_run_of_passes_exits_zero(rules in prop::collection::vec(prop::option::of(prop::sample::select(Rule::ALL)), 1..4)) {
            let code = exit(rules.iter().map(|rule| flow(2, *rule)).collect());
            prop_assert_eq!(code == 0, rules.iter().all(Option::is_none));
        }
    }
}
