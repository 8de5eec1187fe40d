//! The gate's verdict. Status and exit code both derive from the details.

use schemars::JsonSchema;
use serde::Serialize;
use uiproof_core::result::{Exit, FlowResult};
use uiproof_core::text::counted;
use uiproof_strategy::impact::reach::Link;
use uiproof_strategy::plan::Choice;
use uiproof_strategy::select::flaky::Stability;

/// Whether a task may be called done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum VerificationStatus {
    /// Each changed UI file is proven.
    Verified,
    /// One is not, or something required has failed.
    Unverified,
    /// The user has confirmed a skip, and the debt is recorded.
    Skipped,
    /// No UI file has changed.
    NotRequired,
}

impl VerificationStatus {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Skipped => "skipped",
            Self::NotRequired => "not-required",
        }
    }
}

/// The outcome of `verify`. Paths are relative to the project.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct VerificationResult {
    /// The verdict.
    pub status: VerificationStatus,
    /// Why, in one line.
    pub reason: String,
    /// The evidence.
    pub details: Details,
}

/// What `verify` did and saw in its last attempt.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Details {
    /// The exported specs.
    pub tests_generated: Vec<String>,
    /// The last screenshot of each flow.
    pub screenshots_captured: Vec<String>,
    /// Whether flows were run, and all that count have passed.
    pub tests_passed: bool,
    /// How many attempts were made.
    pub attempt_count: usize,
    /// What stands in the way, other than a file without proof.
    pub errors: Vec<String>,
    /// The verdict on each changed UI file, for each app.
    pub files: Vec<FileVerdict>,
    /// The flows that count.
    pub flows: Vec<FlowRuns>,
    /// The workflow steps, builds and native tests.
    pub steps: Vec<StepOutcome>,
    /// With `selectorStrategy: strict`, the controls in changed files that have no test id.
    pub missing_test_ids: Vec<MissingTestId>,
    /// What decides nothing, but should be known.
    pub notes: Vec<String>,
    /// The plan that was carried out.
    pub strategies: Vec<Choice>,
    /// The folder that the evidence of flows is relative to.
    pub results_dir: String,
    /// The HTML report, if there was anything to verify.
    pub report: Option<String>,
    /// Whether it was cut short, so that all this is partial.
    pub interrupted: bool,
    /// Whether a flow has run that must not be repeated unasked.
    #[serde(skip)]
    pub(super) has_written: bool,
    /// The gravest exit that `errors` ask for.
    #[serde(skip)]
    gravest: Option<Exit>,
}

/// The verdict on one changed file.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FileVerdict {
    /// Its path.
    pub file: String,
    /// The app that it was verified in.
    pub app: String,
    /// How it is proven; `None` if it is unverified.
    #[schemars(with = "Option<String>")]
    pub proof: Option<Link>,
    /// The flow that proves it.
    pub flow: Option<String>,
    /// Why it is unverified.
    pub reason: Option<String>,
    #[serde(skip)]
    pub(super) exit: Exit,
}

impl FileVerdict {
    pub(super) fn proven(file: &str, app: &str, link: Link, flow: Option<String>) -> Self {
        Self { file: file.to_owned(), app: app.to_owned(), proof: Some(link), flow, reason: None, exit: Exit::Proven }
    }

    pub(super) fn unproven(file: &str, app: &str, reason: String, exit: Exit) -> Self {
        let exit = exit.max(Exit::Undecided);
        Self { file: file.to_owned(), app: app.to_owned(), proof: None, flow: None, reason: Some(reason), exit }
    }
}

/// Every run of one flow.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FlowRuns {
    /// The flow's id.
    pub id: String,
    /// What its runs add up to.
    #[schemars(with = "String")]
    pub stability: Stability,
    /// How a flaky one fails.
    pub pattern: Option<String>,
    /// The runs, in order.
    pub runs: Vec<FlowResult>,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepStatus {
    /// It did its job.
    Passed,
    /// It did not.
    Failed,
    /// Its condition does not hold, or a required step before it has failed.
    Skipped,
}

/// A workflow step, a build or a native test run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StepOutcome {
    /// Its name.
    pub name: String,
    /// How it ended.
    pub status: StepStatus,
    /// Why it failed or was skipped.
    pub reason: Option<String>,
}

/// A control without a `data-testid`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MissingTestId {
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The tag's name.
    pub element: String,
}

impl Details {
    pub(super) fn block(&mut self, exit: Exit, error: String) {
        self.gravest = self.gravest.max(Some(exit.max(Exit::Undecided)));
        self.interrupted |= exit == Exit::Interrupted;
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }

    /// The errors that are not the failure of a flow.
    pub(super) fn other_errors(&self) -> impl Iterator<Item = &String> {
        self.errors.iter().filter(|error| !self.flows.iter().any(|flow| error.starts_with(&format!("{}: ", flow.id))))
    }

    pub(super) fn exit(&self) -> Exit {
        self.files.iter().map(|file| file.exit).chain(self.gravest).max().unwrap_or(Exit::Proven)
    }

    pub(super) fn conclude(mut self) -> VerificationResult {
        self.tests_passed = !self.flows.is_empty() && self.flows.iter().all(|flow| flow.stability == Stability::Passed);
        let unproven: Vec<_> = self.files.iter().filter(|file| file.proof.is_none()).map(|file| &*file.file).collect();
        let (status, reason) = match (unproven.as_slice(), self.errors.first()) {
            ([], Some(error)) => (VerificationStatus::Unverified, error.lines().next().unwrap_or_default().to_owned()),
            ([], None) if self.files.is_empty() => {
                let planned = self.strategies.first().filter(|choice| choice.steps.is_empty());
                let reason =
                    planned.map_or("the workflow is done, and no UI file has changed", |choice| &choice.reason);
                (VerificationStatus::NotRequired, reason.to_owned())
            }
            ([], None) => (
                VerificationStatus::Verified,
                format!("there is proof for {}", counted(self.files.len(), "changed UI file")),
            ),
            (files, _) => {
                let more =
                    files.get(5..).filter(|more| !more.is_empty()).map(|more| format!(" and {} more", more.len()));
                let named = files[..files.len().min(5)].join(", ");
                (VerificationStatus::Unverified, format!("no proof for {named}{}", more.unwrap_or_default()))
            }
        };
        VerificationResult { status, reason, details: self }
    }
}

impl VerificationResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        self.details.exit()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_unverified_exits_zero() {
        let mut details = Details::default();
        details.files.push(FileVerdict::proven("a.tsx", "web", Link::Covers, None));
        let (mut blocked, mut unproven) = (details.clone(), details.clone());
        blocked.block(Exit::Proven, "lint failed".into());
        unproven.files.push(FileVerdict::unproven("b.tsx", "web", String::new(), Exit::Proven));
        let verdicts =
            [details, blocked, unproven].map(Details::conclude).map(|one| (one.status.name(), one.exit().code()));
        assert_eq!(verdicts, [("verified", 0), ("unverified", 4), ("unverified", 4)]);
    }
}
