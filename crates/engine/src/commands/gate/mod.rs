//! The gate: how to verify a change, and whether it is verified.
//!
//! ```no_run
//! use uiproof::gate::{VerificationStatus, VerifyOptions};
//! use uiproof::{Engine, Project};
//!
//! # async fn gate() -> Result<(), uiproof::Error> {
//! let result = Engine::new().verify(&Project::open(".")?, &VerifyOptions::default()).await?;
//! assert_ne!(result.status, VerificationStatus::Unverified, "{result}");
//! # Ok(()) }
//! ```

mod accepted;
mod app_change;
mod app_under_test;
mod apps;
mod artifacts;
mod attempt;
mod changes;
mod chosen_flows;
mod copies;
mod describe;
mod finding;
pub(crate) mod hook;
mod observe;
mod plan;
mod prove;
mod ran;
mod repeats;
mod report;
mod result;
mod state;
mod text;
mod trials;
mod verdict;
mod verify;
mod weakened;

pub use changes::Changes;
pub(crate) use changes::page_addresses;

pub use crate::report::{LineMark, MarkedLine};
pub use finding::{ChangeFinding, FindingKind};
pub use hook::StopDecision;
pub use plan::Plan;
pub use result::{
    Details, FileVerdict, FlowRuns, MissingTestId, Proof, StepOutcome, StepStatus, VerificationResult,
    VerificationStatus,
};
pub use state::Quarantined;
pub use uiproof_core::project::{StepKind, WorkflowStep};
pub use uiproof_strategy::plan::{Choice, PlannedStep, Strategy};
pub use uiproof_strategy::select::flaky::Stability;
pub use verify::VerifyOptions;
