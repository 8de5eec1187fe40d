//! The outcome of `capture`: before and after evidence, and what it shows.

use crate::prelude::*;
use crate::result::{Exit, FlowResult};

/// What the evidence shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Classification {
    /// The behaviour happened, and every check holds.
    Pass,
    /// Something happened, and it is not what the flow expects.
    Fail,
    /// The behaviour did not reproduce: the state after it is the state before.
    Mismatch,
    /// The capture could not be made, or could not be decided.
    #[default]
    Blocked,
}

/// The outcome of a capture, as `capture.json` holds it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CaptureResult {
    /// The version of this format.
    pub schema_version: String,
    /// What the evidence shows.
    pub classification: Classification,
    /// Why, in one line.
    pub reason: String,
    /// The evidence folder, relative to the working directory.
    pub dir: String,
    /// The files that were written, relative to the working directory.
    pub evidence: Vec<String>,
    /// The names of the `after` files that differ from their `before` twins.
    pub differing: Vec<String>,
    /// Whether the capture was interrupted.
    pub interrupted: bool,
    /// The steps taken and their verdict, if they began. Its paths are relative to `dir`.
    pub flow: Option<FlowResult>,
}

impl CaptureResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        match self.classification {
            _ if self.interrupted => Exit::Interrupted,
            Classification::Pass => Exit::Proven,
            Classification::Fail | Classification::Mismatch => Exit::Finding,
            Classification::Blocked => {
                let of_flow = self.flow.as_ref().map(FlowResult::exit);
                of_flow.filter(|exit| matches!(exit, Exit::Undecided | Exit::BadInput)).unwrap_or(Exit::Infrastructure)
            }
        }
    }
}
