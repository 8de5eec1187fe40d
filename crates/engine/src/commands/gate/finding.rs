//! What stands against a change, in a form that an agent can act on.

use schemars::JsonSchema;
use serde::Serialize;
use uiproof_core::flow::Line;
use uiproof_core::result::Exit;
use uiproof_core::text::excerpt;

/// What kind of thing stands against a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The page throws, a request fails, or a value such as `NaN` shows.
    Error,
    /// A control did something on the base, and does nothing now.
    DeadControl,
    /// The layout has a fault that the base lacks.
    Layout,
    /// The base's version of a weakened flow fails.
    WeakenedFlow,
    /// What the page shows or sends differs from the base.
    Difference,
    /// Changed code never ran.
    NeverRan,
    /// It cannot be seen whether changed code ran.
    Unobserved,
    /// There is no base to compare with.
    NoBase,
}

impl FindingKind {
    /// Whether it may be meant, so that a person can accept it.
    pub(super) fn may_be_meant(self) -> bool {
        matches!(self, Self::Difference | Self::WeakenedFlow)
    }

    pub(super) fn exit(self) -> Exit {
        if matches!(self, Self::Unobserved | Self::NoBase) { Exit::Undecided } else { Exit::Finding }
    }
}

/// One thing that stands against a change, unless a person has accepted it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ChangeFinding {
    /// What it is.
    pub kind: FindingKind,
    /// The changed file that most likely causes it.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
    /// What the base shows or sends.
    pub base: Option<String>,
    /// What the change does.
    pub now: Option<String>,
    /// The steps that lead there, ready to be saved as a flow.
    #[schemars(with = "Vec<serde_json::Value>")]
    pub steps: Vec<Line>,
    /// Whether those steps start signed in.
    pub requires_auth: bool,
    /// The file of the flow that takes those steps, if one does.
    pub flow_file: Option<String>,
    /// The step that checks it, if it is meant.
    #[schemars(with = "Option<serde_json::Value>")]
    pub check: Option<Line>,
    /// What else to do.
    pub advice: Option<String>,
    /// A picture of the base, relative to the results.
    pub base_screen: Option<String>,
    /// A picture of the change.
    pub now_screen: Option<String>,
}

impl ChangeFinding {
    pub(super) fn new(kind: FindingKind, message: String) -> Self {
        let (file, line, base, now, steps, requires_auth, flow_file, check, advice, base_screen, now_screen) =
            Default::default();
        Self {
            kind,
            file,
            line,
            message,
            base,
            now,
            steps,
            requires_auth,
            flow_file,
            check,
            advice,
            base_screen,
            now_screen,
        }
    }

    /// As in `src/cart.js:12`.
    pub(super) fn place(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line}", self.file.as_deref().unwrap_or("the change"))
    }

    /// The lines below its message.
    pub(super) fn detail(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let shown = |value: &str| if value.is_empty() { "(nothing)".to_owned() } else { excerpt(value, 300) };
        match (&self.base, &self.now) {
            (Some(base), Some(now)) => {
                lines.extend([format!("  base: {}", shown(base)), format!("   now: {}", shown(now))])
            }
            (_, now) => {
                lines.extend(now.iter().flat_map(|now| now.lines().take(3)).map(|line| format!("  {}", shown(line))))
            }
        }
        let user = if self.requires_auth { " with `requires_auth: true`" } else { "" };
        match (&self.check, &self.flow_file) {
            (Some(check), Some(file)) => {
                lines.push(format!("if meant, add to {file} after step {}:  - {check}", self.steps.len()));
            }
            (None, Some(_)) if self.advice.is_some() => {}
            (None, Some(file)) => lines.push(format!("seen in {file}, at step {}", self.steps.len())),
            (check, None) if !self.steps.is_empty() => {
                lines.push(if check.is_some() {
                    format!("if meant, save as a flow{user}:")
                } else {
                    format!("steps{user}:")
                });
                lines.extend(self.steps.iter().chain(check).map(|step| format!("  - {step}")));
            }
            _ => {}
        }
        lines.extend(self.advice.clone());
        lines
    }
}
