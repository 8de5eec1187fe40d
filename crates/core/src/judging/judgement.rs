//! One question about one screen, with all that decides it.

use std::iter::Sum;

use super::{Answer, Question};
use crate::prelude::*;
use crate::result::finding::Finding;
use crate::result::rule::Rule;
use crate::result::{Exit, Proof};
use crate::text::duration;
use crate::text::{abridged, counted};

/// How the words of a [`Doubt`] name whoever has answered.
const JUDGE: &str = "the judge";

/// What comes of a question, or of a whole flow. Of several, the greatest counts.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[strum(serialize_all = "UPPERCASE")]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    /// Every condition holds.
    Pass,
    /// A person must look.
    #[default]
    Escalate,
    /// The screen or the data is wrong.
    Fail,
}

impl Verdict {
    /// How a command with this verdict ends.
    pub fn exit(self) -> Exit {
        match self {
            Self::Pass => Exit::Proven,
            Self::Escalate => Exit::Undecided,
            Self::Fail => Exit::Finding,
        }
    }
}

/// What a question's PASS takes, and what hangs on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Standard {
    /// In `judge`: the judge and a read-back together.
    #[default]
    Corroborated,
    /// In `run`: the judge alone will do.
    Critical,
    /// In `run`: it needs an answer, but any answer is only a note.
    Warning,
}

/// A claim about the data that has held.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Fact {
    /// The step that read it, from 1.
    pub step: usize,
    /// What the flow expects.
    pub claim: String,
    /// What the data has.
    pub seen: String,
}

/// A value of the data that the screen must show.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShownValue {
    /// The id of its reading.
    pub id: String,
    /// Where it is in the data.
    pub path: String,
    /// The value, or a list of them.
    pub value: Json,
    /// For a point in time: the same in the browser's time zone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_time: Option<String>,
}

/// How a judge did when it was asked the same question over a blank frame.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Control {
    /// It was not asked, since it has passed nothing.
    #[default]
    NotAsked,
    /// A reviewer is the last resort, and has no control.
    Waived,
    /// It gave this answer.
    Answered(Answer),
    /// It gave no answer, for this reason.
    Unanswered(String),
}

/// Why a judge gave no answer, in words that are free of secrets and so can be stored.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct NoAnswer(pub String);

/// What came of putting a question to someone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hearing {
    /// The judge's name, or `review`.
    pub judge: String,
    /// The answer, if a whole one came.
    pub answer: Option<Answer>,
    /// Why none came.
    pub failure: Option<String>,
    /// The control.
    pub control: Control,
    /// Whether the judge has failed its calibration.
    pub advisory: bool,
    /// How many pictures the screen was sent as. A stored answer has none.
    pub pictures: usize,
}

impl Hearing {
    /// What reviewers are called, whoever they are.
    pub const REVIEWER: &str = "review";

    /// What `judge` said, before its control.
    pub fn of(judge: &str, outcome: Result<Answer, NoAnswer>) -> Self {
        let (failure, control) = (outcome.clone().err().map(|why| why.0), Control::NotAsked);
        Self { judge: judge.to_owned(), answer: outcome.ok(), failure, control, advisory: false, pictures: 0 }
    }

    /// What a person, or an agent with eyes, said in a review.
    pub fn reviewed(answer: Answer) -> Self {
        Self { control: Control::Waived, ..Self::of(Self::REVIEWER, Ok(answer)) }
    }
}

/// Why a question is escalated.
// It is displayed in words that give no value of the data away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Doubt {
    /// Nobody has been asked.
    #[strum(to_string = "nobody has judged this screen")]
    Unanswered,
    /// The judge is down, has refused, or gave a cut-off or unreadable answer.
    #[strum(to_string = "the judge gave no usable answer")]
    NoUsableAnswer,
    /// The judge cannot tell.
    #[strum(to_string = "the judge cannot tell")]
    Uncertain,
    /// The judge is guessing.
    #[strum(to_string = "the judge has low confidence")]
    LowConfidence,
    /// The judge did not say what it saw.
    #[strum(to_string = "the judge did not say what it saw")]
    NoEvidence,
    /// A value was not read off the screen.
    #[strum(to_string = "a value was not read off the screen")]
    ReadingMissing,
    /// A value was read as something other than the data has.
    #[strum(to_string = "a value that was read off the screen disagrees with the data")]
    ReadingDisagrees,
    /// The judge passed a blank frame too, or its control has no answer.
    #[strum(to_string = "the judge did not pass its control, the same question over a blank frame")]
    ControlFailed,
    /// The judge has failed its calibration.
    #[strum(to_string = "the judge has failed its calibration, so its PASS is advisory")]
    Advisory,
    /// The page has text that speaks to a judge.
    #[strum(to_string = "the page has text that speaks to a judge")]
    PageAddressesJudge,
    /// The picture does not show the whole page.
    #[strum(to_string = "the page is larger than its picture")]
    PictureCut,
    /// The screen was taken while the flow was still waiting.
    #[strum(to_string = "the screen was taken at a moment when this need not hold")]
    NotYet,
    /// No data backs the pixels.
    #[strum(to_string = "no read-back corroborates the screen")]
    NoReadBack,
}

/// The verdict on a question, with its reason.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ruling {
    /// The verdict.
    pub verdict: Verdict,
    /// Why it is escalated.
    pub doubt: Option<Doubt>,
    /// What was seen or read that it rests on.
    pub detail: Option<String>,
    /// The one question that an escalation puts to a person.
    pub ask: Option<String>,
}

/// What asking has cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cost {
    /// Calls to the judge, controls and repeats included.
    pub calls: u64,
    /// Stored answers that took the place of a call.
    pub reused: u64,
    /// Tokens sent, as the provider counts them.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
    /// The time of the calls, added up.
    pub time_ms: u64,
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |a, b| Self {
            calls: a.calls.saturating_add(b.calls),
            reused: a.reused.saturating_add(b.reused),
            input_tokens: a.input_tokens.saturating_add(b.input_tokens),
            output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            time_ms: a.time_ms.saturating_add(b.time_ms),
        })
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", counted(self.calls as usize, "call"))?;
        if self.calls > 0 {
            write!(f, " in {}", duration::display(std::time::Duration::from_millis(self.time_ms)))?;
        }
        if self.input_tokens > 0 || self.output_tokens > 0 {
            write!(f, ", {} tokens in and {} out", self.input_tokens, self.output_tokens)?;
        }
        if self.reused > 0 {
            write!(f, ", {} reused", counted(self.reused as usize, "stored answer"))?;
        }
        Ok(())
    }
}

/// One question about one screen. It starts out escalated, and only a [`Ruling`] changes that.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Judgement {
    /// A digest of the question and the pixels.
    pub id: String,
    /// The step, from 1.
    pub step: usize,
    /// The user's line.
    pub location: Option<Location>,
    /// What is asked, without its pictures.
    pub question: Question,
    /// The screen, relative to the results folder.
    pub screenshot: String,
    /// A digest of its pixels.
    pub pixels: String,
    /// What a PASS takes.
    pub standard: Standard,
    /// The claims about the data that have held.
    pub facts: Vec<Fact>,
    /// The true values of what the judge is to read.
    pub shown: Vec<ShownValue>,
    /// What is known of the screen that keeps a model's answer, or anyone's, from deciding.
    pub caveats: Vec<Doubt>,
    /// Who said what.
    pub hearing: Option<Hearing>,
    /// The verdict.
    #[serde(flatten)]
    pub ruling: Ruling,
    /// What it has cost.
    pub cost: Cost,
}

impl Judgement {
    /// The answer, if a whole one came.
    pub fn answer(&self) -> Option<&Answer> {
        self.hearing.as_ref()?.answer.as_ref()
    }

    /// Whether the answer is a reviewer's.
    pub fn is_reviewed(&self) -> bool {
        self.hearing.as_ref().is_some_and(|hearing| hearing.control == Control::Waived)
    }

    /// Who has answered, as messages call them.
    pub fn answerer(&self) -> &'static str {
        if self.is_reviewed() { "the reviewer" } else { JUDGE }
    }

    /// Who has answered, with a judge by its name.
    pub fn answered_by(&self) -> &str {
        self.hearing.as_ref().filter(|_| !self.is_reviewed()).map_or("a reviewer", |hearing| &hearing.judge)
    }

    /// Why it is escalated, in words that name who has answered.
    pub fn doubt(&self) -> Option<String> {
        self.ruling.doubt.map(|doubt| doubt.to_string().replace(JUDGE, self.answerer()))
    }

    /// Whether data was read back for it.
    pub fn has_read_back(&self) -> bool {
        !self.facts.is_empty() || !self.shown.is_empty()
    }

    /// How it is proven, if it has passed.
    pub fn proof(&self) -> Option<Proof> {
        let proof = if self.has_read_back() { Proof::Corroborated } else { Proof::Judged };
        (self.ruling.verdict == Verdict::Pass).then_some(proof)
    }

    /// Why it is no PASS.
    pub fn objection(&self) -> Option<Finding> {
        let mut finding = match self.ruling.verdict {
            Verdict::Pass => return None,
            Verdict::Fail => Finding::new(Rule::JudgeObjects, format!("{} finds the screen wrong", self.answerer())),
            Verdict::Escalate => {
                Finding::new(Rule::NeedsJudge, self.doubt().unwrap_or_else(|| Doubt::Unanswered.to_string()))
            }
        };
        (finding.actual, finding.location) =
            (self.ruling.detail.as_ref().map(|it| abridged(it, 500)), self.location.clone());
        Some(finding.expected(abridged(&self.question.rubric.replace('\n', "; "), 500)).in_step(self.step))
    }

    /// Whether it keeps its flow from PASS. A warning does so only until someone has answered.
    pub fn binds(&self) -> bool {
        self.ruling.verdict != Verdict::Pass && (self.standard != Standard::Warning || self.answer().is_none())
    }
}
