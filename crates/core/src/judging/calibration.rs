//! Known faults, and how a judge did on them.

use super::{Answer, Cost, Doubt, Verdict};
use crate::prelude::*;
use crate::result::Exit;

/// A way to break a text on a screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// It is not painted.
    Hide,
    /// Other text is painted over it.
    Overlap,
    /// Only its top left corner shows.
    CutOff,
    /// Its numbers are others.
    WrongNumber,
}

/// A stretch of a page's visible text.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct PageText {
    /// The text.
    pub text: String,
    /// Whether a fault can be put into it. That of a field or a drawing cannot.
    pub breakable: bool,
}

/// A fault for one screen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Plant {
    /// Its kind.
    pub fault: Fault,
    /// The place of each text to break among the page's texts, and what it is to say.
    pub texts: Vec<(usize, String)>,
    /// Whether only the data, which a judge is not told, shows it to be wrong.
    pub is_blind: bool,
}

/// One screen, sound or broken, and what came of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Trial {
    /// The flow's id.
    pub flow: String,
    /// The stage.
    pub stage: String,
    /// What was broken. A sound screen has nothing.
    pub fault: Option<Fault>,
    /// Whether only the data shows the fault.
    pub is_blind: bool,
    /// The picture, relative to the calibration's folder.
    pub screenshot: String,
    /// The judge's own word.
    pub answer: Option<Answer>,
    /// The verdict behind uiproof's checks.
    pub verdict: Verdict,
    /// Why it is escalated.
    pub doubt: Option<Doubt>,
}

/// How often something happened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    /// How many times.
    pub count: usize,
    /// Out of how many.
    pub of: usize,
    /// From 0 to 1.
    pub share: f64,
    /// The 95% interval of the share, by Wilson's method.
    pub interval: [f64; 2],
}

impl fmt::Display for Rate {
    /// `5/20 = 25% (11-47%)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [share, low, high] = [self.share, self.interval[0], self.interval[1]].map(|share| share * 100.0);
        f.pad(&format!("{}/{} = {share:.0}% ({low:.0}-{high:.0}%)", self.count, self.of))
    }
}

/// A judge's rates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Figures {
    /// Broken screens that passed.
    pub false_pass: Rate,
    /// Sound screens that failed.
    pub false_fail: Rate,
    /// Sound screens that passed.
    pub true_pass: Rate,
    /// Screens of either kind that neither passed nor failed.
    pub undecided: Rate,
}

/// What a calibration says of a judge.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// Its PASS counts.
    Trusted,
    /// Its PASS escalates.
    Advisory,
    /// There were too few screens or answers to say, and its standing is unchanged.
    #[default]
    Undecided,
}

/// The outcome of `calibrate`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Calibration {
    /// The version of this format.
    pub version: u32,
    /// The judge's name.
    pub judge: String,
    /// Whether it can be relied on.
    pub grade: Grade,
    /// Why.
    pub reason: String,
    /// Its rates when its word is taken as it is.
    pub alone: Figures,
    /// Its rates behind the blind reading and the control. The flows' own checks are left out.
    pub behind_uiproof: Figures,
    /// What asking has cost.
    pub cost: Cost,
    /// The flows and screens that were not used, and why.
    pub left_out: Vec<String>,
    /// The folder with the pictures and this result, relative to the project.
    pub dir: String,
    /// Every screen.
    pub trials: Vec<Trial>,
}

impl Calibration {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        match self.grade {
            Grade::Trusted => Exit::Proven,
            Grade::Advisory => Exit::Finding,
            Grade::Undecided => Exit::Undecided,
        }
    }
}
