//! The outcome of a persona test.

use uiproof_judge::consensus::{Consensus, Vote};
use uiproof_strategy::explore::Proposer;

use super::intake::Intake;
use super::store::VERSION;
use crate::commands::prelude::*;

/// The outcome of [`Engine::ux`](crate::Engine::ux). Paths are relative to the project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UxResult {
    /// The version of this format.
    pub schema_version: u32,
    /// How it ended.
    pub status: UxStatus,
    /// Names the persona in paths.
    pub persona_slug: String,
    /// The site.
    pub target: String,
    /// The folder of the run's files.
    pub run_dir: Option<String>,
    /// Whether it went on from a run that was cut short.
    pub resumed: bool,
    /// How the site was mapped, and when.
    pub site_map: Option<String>,
    /// The literal flow, then the explorers'.
    pub flows: Vec<FlowVerdict>,
    /// What is wrong with the site.
    pub bugs: Vec<Bug>,
    /// What only the owner can answer.
    pub questions: Vec<Question>,
    /// The ideas that gave no flow.
    pub set_aside: Vec<SetAside>,
    /// What happened beside the test.
    pub notes: Vec<String>,
    /// The counts, in one sentence. Only a run that got to its end has it.
    pub final_statement: Option<String>,
    /// The Markdown report.
    pub report: Option<String>,
    /// The HTML report.
    pub html_report: Option<String>,
    /// What was delivered and how to check it, in Markdown.
    pub delivery_manifest: Option<String>,
    /// The flows that were added to the suite.
    pub kept: Vec<String>,
    /// The commit of the run's files.
    pub commit: Option<String>,
    /// The branch that it is on.
    pub branch: Option<String>,
    /// Whether that was pushed.
    pub pushed: bool,
    /// Whether the run was interrupted, so that all this is partial.
    pub interrupted: bool,
    /// What kept it from finishing.
    pub blocked: Option<String>,
}

/// How a persona test ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum UxStatus {
    /// The literal flow passes, and no flow found a bug.
    Pass,
    /// There are bugs.
    Bugs,
    /// A question needs an answer.
    #[default]
    Undecided,
    /// The site, the login, the browser, the model or git failed.
    Blocked,
    /// It was cut short.
    Interrupted,
}

/// What the executors found of one flow.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FlowVerdict {
    /// `flow-1` is the literal flow.
    pub flow_id: String,
    /// What people call it.
    pub name: String,
    /// Who proposed it.
    pub source_explorers: Vec<Proposer>,
    /// Whether it changes data.
    pub writes: bool,
    /// What all its runs say.
    pub consensus: Consensus,
    /// The executors' votes, round by round.
    pub rounds: Vec<Vec<Vote>>,
    /// Why it is no pass.
    pub finding: Option<Finding>,
    /// Its manifest.
    pub flow_path: String,
    /// Its Playwright spec.
    pub playwright_spec_path: String,
    /// The runs that its consensus rests on. Their evidence is relative to `run_dir`.
    #[serde(skip)]
    pub runs: Vec<FlowResult>,
}

/// One fault of the site.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bug {
    /// The persona and the flow.
    pub bug_slug: String,
    /// The flows that meet with it.
    pub flow_ids: Vec<String>,
    /// What the persona expected, and what happened.
    pub literal_vs_actual: String,
    /// How it was found.
    pub origin: BugOrigin,
    /// Whether it shows only in some runs.
    pub flakiness: bool,
    /// The bug file.
    pub path: String,
    /// The requirement file, for whoever fixes it.
    pub requirement_path: String,
    /// A picture of the failure.
    pub screenshot: Option<String>,
}

/// How a bug was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BugOrigin {
    /// A flow failed.
    UxFlowFailure,
    /// Its steps held, but an effect that it declares did not happen.
    FlowEffectGap,
}

/// What a question is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum QuestionKind {
    /// There is no literal flow, and none could be written.
    VagueInput,
    /// The site is in production.
    Production,
    /// The site needs a login.
    Login,
    /// The plan waits for approval.
    Proposal,
    /// The runs of a flow settle nothing.
    UnsettledFlow,
    /// A flow disagrees with the intuition map.
    Contradiction,
    /// A target does not say which control it is. This alone leaves a run decided.
    AmbiguousExtraction,
    /// A declared gate is not met.
    DeclaredGate,
}

/// Something that only the owner can answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, derive_new::new)]
#[new(visibility = "pub(super)")]
#[non_exhaustive]
pub struct Question {
    /// What it is about.
    pub kind: QuestionKind,
    /// The question.
    pub text: String,
}

impl Question {
    pub(super) fn needs_answer(&self) -> bool {
        self.kind != QuestionKind::AmbiguousExtraction
    }
}

/// An idea of an explorer that gave no flow. It says nothing against the site.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetAside {
    /// What it was about.
    pub idea: String,
    /// Why it gave none.
    pub reason: String,
}

impl UxResult {
    pub(super) fn of(intake: &Intake) -> Self {
        Self { schema_version: VERSION, persona_slug: intake.slug.clone(), target: intake.target(), ..Self::default() }
    }

    pub(super) fn count(&self, wanted: &[Consensus]) -> usize {
        self.flows.iter().filter(|flow| wanted.contains(&flow.consensus)).count()
    }

    /// How the command ends. It is [`Exit::Proven`] only if the literal flow has passed.
    pub fn exit(&self) -> Exit {
        let is_proven = self.flows.first().is_some_and(|literal| literal.consensus == Consensus::Pass);
        let exits = [
            (self.interrupted, Exit::Interrupted),
            (self.blocked.is_some() || self.count(&[Consensus::EnvFailure]) > 0, Exit::Infrastructure),
            (!self.bugs.is_empty(), Exit::Finding),
            (!is_proven || self.questions.iter().any(Question::needs_answer), Exit::Undecided),
        ];
        exits.into_iter().find_map(|(applies, exit)| applies.then_some(exit)).unwrap_or(Exit::Proven)
    }

    /// With the status that its parts amount to.
    pub(super) fn summed_up(self) -> Self {
        let status = match self.exit() {
            Exit::Proven => UxStatus::Pass,
            Exit::Finding => UxStatus::Bugs,
            Exit::Undecided => UxStatus::Undecided,
            Exit::Interrupted => UxStatus::Interrupted,
            Exit::BadInput | Exit::Infrastructure => UxStatus::Blocked,
        };
        Self { status, ..self }
    }
}
