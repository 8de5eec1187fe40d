//! What a judge is asked, what it answers, and what comes of that.

mod answer;
pub mod calibration;
mod judgement;
mod settings;
pub mod stage;
mod store;

pub use answer::{Answer, Certainty, Opinion, Question, Wanted, parse_answers, strict_object};
pub use judgement::{Control, Cost, Doubt, Fact, Hearing, Judgement, NoAnswer, Ruling, ShownValue, Standard, Verdict};
pub use settings::{Api, Endpoint, JudgeSettings, Provider};
pub use store::{Answers, Standing, StoredAnswer};

pub(crate) use settings::KEYS;
