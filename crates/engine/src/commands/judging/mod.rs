//! Questions about screens: who answers them, and what code makes of the answers.
//!
//! [`Engine::judge`](crate::Engine::judge) gives a flow its verdict, [`Project::review`](crate::Project::review) lets
//! a person or an agent answer, and [`Engine::calibrate`](crate::Engine::calibrate) measures a judge. Implement
//! [`Judge`] to plug in one of your own.

mod amend;
mod baselines;
mod calibrate;
mod command;
mod document;
mod report;
mod review;
mod serve;
mod subject;
pub(crate) mod text;

pub use crate::store::review_queue::BaselineDecision;
pub use crate::vision::backend::{Judge, JudgeError};
pub use calibrate::CalibrateOptions;
pub use command::{JudgeOptions, JudgePlan, JudgeResult};
pub use review::{ChangedBaseline, Decision, Finished, OpenQuestion, Review};

pub use serve::ReviewPage;
pub use subject::Subject;
pub use uiproof_core::judging::calibration::{Calibration, Fault, Figures, Grade, Rate, Trial};
pub use uiproof_core::judging::stage::{PlannedStage, StageVerdict};
pub use uiproof_core::judging::{
    Answer, Certainty, Control, Cost, Doubt, Fact, Hearing, Judgement, NoAnswer, Opinion, Question, Ruling, ShownValue,
    Standard, Verdict, Wanted,
};
