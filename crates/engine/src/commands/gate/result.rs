//! The gate's verdict. Status and exit code both derive from the details.

use schemars::JsonSchema;
use serde::Serialize;
use uiproof_core::result::{Exit, FlowResult};
use uiproof_core::text::counted;
use uiproof_strategy::plan::Choice;
use uiproof_strategy::select::flaky::Stability;

use super::finding::ChangeFinding;
use crate::report::MarkedLine;

/// Whether a task may be called done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum VerificationStatus {
    /// The change ran, moved nothing else and broke nothing.
    Verified,
    /// It did not, or something required has failed.
    Unverified,
    /// The user has confirmed a skip, and the debt is recorded.
    Skipped,
    /// Nothing that the app was seen to run has changed.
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
    /// What stands against the change.
    pub findings: Vec<ChangeFinding>,
    /// The differences that a person has accepted.
    pub accepted: Vec<ChangeFinding>,
    /// That person's reason.
    pub accepted_because: Option<String>,
    /// Whether an app was not compared with a base, so that its proof is only that it ran in passing flows.
    #[serde(rename = "uncompared")]
    pub is_uncompared: bool,
    /// The verdict on each changed file, for each app.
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
    /// What was tried for the apps in which no changed file was seen to run.
    #[serde(skip)]
    pub(super) what_ran: Vec<String>,
    /// The gravest exit that `errors` ask for.
    #[serde(skip)]
    gravest: Option<Exit>,
}

/// What speaks for a changed file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Proof {
    /// Each of its changed parts ran.
    Ran,
    /// It was not seen to run, and nothing differs or fails.
    Compared,
    /// Only its comments, formatting, types or imports have changed.
    Inert,
    /// The app's own tests pass.
    NativeTests,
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
    pub proof: Option<Proof>,
    /// A flow in which it ran.
    pub flow: Option<String>,
    /// What it was seen to change, and what accounts for that.
    pub seen: Option<String>,
    /// Its diff, with each changed line marked as run or not.
    pub diff: Vec<MarkedLine>,
    /// Why it is unverified.
    pub reason: Option<String>,
    #[serde(skip)]
    pub(super) exit: Exit,
}

impl FileVerdict {
    pub(super) fn proven(file: &str, app: &str, proof: Proof) -> Self {
        let (flow, seen, diff, reason) = Default::default();
        Self {
            file: file.to_owned(),
            app: app.to_owned(),
            proof: Some(proof),
            flow,
            seen,
            diff,
            reason,
            exit: Exit::Proven,
        }
    }

    pub(super) fn unproven(file: &str, app: &str, reason: String, exit: Exit) -> Self {
        let mut verdict = Self::proven(file, app, Proof::Compared);
        verdict.refuse(reason, exit);
        verdict
    }

    /// Takes its proof away. Of equally grave reasons, the first is kept.
    pub(super) fn refuse(&mut self, reason: String, exit: Exit) {
        let exit = exit.max(Exit::Undecided);
        if exit > self.exit {
            (self.proof, self.reason, self.exit) = (None, Some(reason), exit);
        }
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
        let of_findings = self.findings.iter().map(|finding| finding.kind.exit());
        self.files.iter().map(|file| file.exit).chain(of_findings).chain(self.gravest).max().unwrap_or(Exit::Proven)
    }

    pub(super) fn conclude(mut self) -> VerificationResult {
        self.tests_passed = !self.flows.is_empty() && self.flows.iter().all(|flow| flow.stability == Stability::Passed);
        self.findings.sort_by_key(|finding| finding.kind);
        for finding in &self.findings {
            let blamed = self.files.iter_mut().filter(|file| Some(&file.file) == finding.file.as_ref());
            blamed.for_each(|file| file.refuse(finding.message.clone(), finding.kind.exit()));
        }
        let first_error = self.errors.first().or(self.findings.first().map(|finding| &finding.message));
        let has_run = self.files.iter().any(|file| matches!(file.proof, Some(Proof::Ran | Proof::NativeTests)));
        let unproven: Vec<_> = self.files.iter().filter(|file| file.proof.is_none()).map(|file| &*file.file).collect();
        let (status, reason) = match (unproven.as_slice(), first_error) {
            ([], Some(error)) => (VerificationStatus::Unverified, error.lines().next().unwrap_or_default().to_owned()),
            ([], None) if self.files.is_empty() => {
                let planned = self.strategies.first().filter(|choice| choice.steps.is_empty());
                let reason =
                    planned.map_or("the workflow is done, and no UI file has changed", |choice| &choice.reason);
                (VerificationStatus::NotRequired, reason.to_owned())
            }
            ([], None) if !has_run && self.accepted.is_empty() => {
                let reason = match self.what_ran.is_empty() {
                    true => "only comments, formatting or types have changed".to_owned(),
                    false => format!(
                        "no changed code was seen to run, and nothing fails or differs: {}",
                        self.what_ran.join("; ")
                    ),
                };
                (VerificationStatus::NotRequired, reason)
            }
            ([], None) => {
                let how = match () {
                    () if self.is_uncompared => "ran with no failure, and was not compared with a base",
                    () if self.accepted.is_empty() => "ran, moved nothing else and broke nothing",
                    () => "ran and broke nothing, and its differences are accepted",
                };
                (VerificationStatus::Verified, format!("the change to {} {how}", counted(self.files.len(), "file")))
            }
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
    use super::super::finding::FindingKind::{
        DeadControl, Difference, Error, Layout, NeverRan, NoBase, Unobserved, WeakenedFlow,
    };
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::select;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]
        #[test]
        fn nothing_passes_while_anything_stands_against_the_change(
            proofs in prop::collection::vec(prop::option::of(select(vec![Proof::Ran, Proof::Compared, Proof::Inert])), 0..4),
            kinds in prop::collection::vec(select(vec![Error, DeadControl, Layout, WeakenedFlow, Difference, NeverRan, Unobserved, NoBase]), 0..3),
            blamed in prop::option::of("[0-4]"),
            has_error: bool,
        ) {
            let mut details = Details::default();
            for (number, proof) in proofs.iter().enumerate() {
                details.files.push(match proof {
                    Some(proof) => FileVerdict::proven(&number.to_string(), "web", *proof),
                    None => FileVerdict::unproven(&number.to_string(), "web", String::new(), Exit::Proven),
                });
            }
            let finding = |kind: &_| ChangeFinding { file: blamed.clone(), ..ChangeFinding::new(*kind, String::new()) };
            details.findings = kinds.iter().map(finding).collect();
            if has_error {
                details.block(Exit::Proven, "lint failed".into());
            }
            let (result, is_clear) = (details.conclude(), kinds.is_empty() && !has_error && !proofs.contains(&None));
            prop_assert_eq!(result.exit() == Exit::Proven, is_clear);
            prop_assert_eq!(result.status == VerificationStatus::Unverified, !is_clear);
            prop_assert_eq!(result.status == VerificationStatus::Verified, is_clear && proofs.contains(&Some(Proof::Ran)));
        }
    }
}
