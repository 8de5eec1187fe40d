//! Why a flow did not pass.

use crate::prelude::*;
use crate::redact::Redactor;
use crate::result::rule::Rule;
use crate::text::abridged;

/// How much of a page's text a message repeats.
const MAX_SHOWN_CHARS: usize = 500;

/// One reason for which a flow did not pass, with what was expected and what was seen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that does not hold.
    pub rule: Rule,
    /// What went wrong, in one line.
    #[new(into)]
    pub message: String,
    /// What should have been seen.
    #[new(default)]
    pub expected: Option<String>,
    /// What was seen.
    #[new(default)]
    pub actual: Option<String>,
    /// The requests and errors behind it.
    #[new(default)]
    pub causes: Vec<String>,
    /// The step, from 1.
    #[new(default)]
    pub step: Option<usize>,
    /// The user's line.
    #[new(default)]
    pub location: Option<Location>,
}

impl Finding {
    /// Says what should have been seen.
    #[must_use]
    pub fn expected(self, expected: impl Into<String>) -> Self {
        Self { expected: Some(expected.into()), ..self }
    }

    /// Says what was seen.
    #[must_use]
    pub fn actual(self, actual: impl Into<String>) -> Self {
        Self { actual: Some(actual.into()), ..self }
    }

    /// Adds a request or an error that may explain it.
    #[must_use]
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.causes.push(cause.into());
        self
    }

    /// Points at the user's line, unless it already points at a more exact one.
    #[must_use]
    pub fn at(self, span: &Span) -> Self {
        Self { location: self.location.or_else(|| Some(span.location())), ..self }
    }

    /// Names the step, unless it already names one.
    #[must_use]
    pub fn in_step(self, step: usize) -> Self {
        Self { step: self.step.or(Some(step)), ..self }
    }

    /// The rule, the message and what was seen, on one line.
    pub fn reason(&self) -> String {
        match &self.actual {
            Some(actual) => format!("{} [{}]: {actual}", self.message, self.rule),
            None => format!("{} [{}]", self.message, self.rule),
        }
    }

    /// Makes it fit to be shown: secrets go first, and only then are long texts cut.
    #[must_use]
    pub fn published(mut self, redactor: &Redactor) -> Self {
        let texts = [&mut self.message].into_iter().chain(&mut self.expected).chain(&mut self.actual);
        for text in texts.chain(&mut self.causes) {
            *text = abridged(&redactor.redact(text), MAX_SHOWN_CHARS);
        }
        if let Some(location) = &mut self.location {
            redactor.clean(&mut location.excerpt);
        }
        self
    }
}
