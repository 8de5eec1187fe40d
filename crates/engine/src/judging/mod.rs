//! Questions about screens: who answers them, and what code makes of the answers.
//!
//! [`Engine::judge`](crate::Engine::judge) gives a flow its verdict, [`Project::review`](crate::Project::review) lets
//! a person or an agent answer, and [`Engine::calibrate`](crate::Engine::calibrate) measures a judge. Implement
//! [`Judge`] to plug in one of your own.

mod amend;
mod baselines;
mod bench;
mod calibrate;
mod command;
mod document;
mod packet;
mod report;
mod review;
mod seat;
pub(crate) mod serve;
mod store;
mod subject;
pub(crate) mod text;
mod tiles;
mod trial;

pub use calibrate::CalibrateOptions;
pub use command::{JudgeOptions, JudgePlan, JudgeResult};
pub use packet::BaselineDecision;
pub use review::{ChangedBaseline, Decision, Finished, OpenQuestion, Review};
pub use seat::{Judge, JudgeError};

pub use subject::Subject;
pub use uiproof_core::judging::calibration::{Calibration, Fault, Figures, Grade, Rate, Trial};
pub use uiproof_core::judging::stage::{PlannedStage, StageVerdict};
pub use uiproof_core::judging::{
    Answer, Certainty, Control, Cost, Doubt, Fact, Hearing, Judgement, Opinion, Question, Ruling, Standard, Verdict,
    Wanted,
};

pub(crate) use baselines::rejected;
pub(crate) use bench::{Bench, decide};
pub(crate) use calibrate::{Specimen, Specimens};
pub(crate) use packet::{BaselineChange, Desk, identify};
pub(crate) use seat::OwnJudge;
pub(crate) use trial::passes_a_blank_frame;
