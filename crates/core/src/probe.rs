//! The analysis probe: a few claims about pages, and how far the live app bears them out.

use crate::flow::expectation::Expectation;
use crate::prelude::*;
use crate::project::desktop::{self, ElectronLaunch, MainCheck};
use crate::result::Exit;

const DESCRIPTION: Key = Key::text("description", "The claim in words.");
const BASE_URL: Key = Key::text("baseUrl", "The address of the app. By default, the project's.");
const IMPACT: Key = Key::new("impact", Kind::Choice(&["minor"]), "`minor`: a mismatch does not lower the confidence.");

const CHECK: Shape = &[
    Key::text("selector", "A CSS or Playwright selector.").required(),
    Key::text("expect", "visible, absent, enabled, text-contains:TEXT and so on.").or(&["expected"]).required(),
    DESCRIPTION,
    IMPACT,
];

const ASSERTION: Shape = &[
    Key::text("page", "A path below the base URL, or an address.").required(),
    Key::new("checks", Kind::List(CHECK), "What must be true of the page.").required(),
    DESCRIPTION,
    IMPACT,
];

pub(crate) const KEYS: Shape = &[
    Key::new("assertions", Kind::List(ASSERTION), "The pages and their checks.").checks(),
    BASE_URL,
    Key::new("timeout", Kind::Duration, "The limit for each page. 5000 ms by default."),
    Key::new("mode", Kind::Choice(&["analysis-probe"]), "Says what this document is."),
    Key::new("transport", Kind::Choice(&["browser", "electron"]), "How the app is reached.").checks(),
];

/// Claims about the pages of an app.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ProbeSpec {
    /// The address of the app. It may hold `{devPort}`.
    pub base_url: Option<String>,
    /// The limit for each page.
    pub timeout: Option<Duration>,
    /// The claims.
    pub checks: Vec<ProbeCheck>,
    /// With `transport: electron`: how to launch the app, where the project does not say.
    pub electron: Option<ElectronLaunch>,
    /// The claims about an Electron app's main process.
    pub main_checks: Vec<MainCheck>,
    /// Where the spec asks for a browser, by its `transport` or its `baseUrl`.
    pub asks_for_browser: Option<Span>,
}

/// One claim about one page.
#[derive(Debug, Clone, derive_new::new)]
#[non_exhaustive]
pub struct ProbeCheck {
    /// A path below the base URL, or an address.
    #[new(into)]
    pub page: String,
    /// A CSS or Playwright selector.
    #[new(into)]
    pub selector: String,
    /// What is expected of its matches.
    pub expect: Expectation,
    /// The claim in words.
    #[new(default)]
    pub description: String,
    /// Whether a mismatch leaves the confidence as it is.
    #[new(default)]
    pub minor: bool,
    /// Where the selector was written.
    #[new(default)]
    pub span: Option<Span>,
}

/// Reads a spec, with or without `<probe-spec>` tags and the prose around them.
pub fn parse_spec(source: &Arc<Source>) -> Parsed<ProbeSpec> {
    Parsed::of(untagged(source).and_then(|source| read_yaml(&source)), |root, problems| {
        Some(ProbeSpec::read(&Fields::read(root, "a probe spec", &[KEYS, desktop::SPEC_KEYS], problems)?))
    })
}

impl ProbeSpec {
    fn read(fields: &Fields<'_>) -> Self {
        let problems = fields.problems;
        fields.choice("mode");
        let transport = fields.choice("transport");
        let is_electron = transport == Some("electron");
        let stray = if is_electron { &[BASE_URL][..] } else { desktop::SPEC_KEYS };
        for (key, node) in stray.iter().filter_map(|key| Some((key.name, fields.node(key.name)?))) {
            let help = if is_electron {
                "the probe connects to the app's own window; remove it"
            } else {
                "add `transport: electron`"
            };
            problems.refuse::<()>(&node.span, format!("`{key}` does not go with this transport"), help);
        }
        let asks_for_browser =
            fields.node("baseUrl").or(fields.node("transport")).filter(|_| !is_electron).map(|node| node.span.clone());
        let mut checks = Vec::new();
        let assertions = fields.objects("assertions");
        if fields.list("assertions").is_empty() && fields.list("electronChecks").is_empty() {
            problems.refuse::<()>(
                fields.span,
                "this probe has no checks",
                "add `assertions`, each with a `page` and `checks`",
            );
        }
        for assertion in &assertions {
            let (page, minor) = (assertion.text("page").unwrap_or_default(), assertion.choice("impact").is_some());
            if assertion.raw("checks").is_some() && assertion.list("checks").is_empty() {
                problems.refuse::<()>(
                    assertion.span,
                    "this page has no checks",
                    "add one with a `selector` and an `expect`",
                );
            }
            for check in assertion.objects("checks") {
                let expect = check.text_node("expect").and_then(|node| {
                    let written = node.text()?;
                    let refuse = |help| problems.refuse(&node.span, format!("unknown expectation `{written}`"), help);
                    Expectation::parse(written).map_or_else(|help| refuse(help.to_string()), Some)
                });
                let Some((selector, expect)) = check.text_node("selector").zip(expect) else { continue };
                checks.push(ProbeCheck {
                    description: check
                        .text("description")
                        .or_else(|| assertion.text("description"))
                        .unwrap_or_default(),
                    minor: check.choice("impact").is_some() || minor,
                    span: Some(selector.span.clone()),
                    ..ProbeCheck::new(&page, selector.text().unwrap_or_default(), expect)
                });
            }
        }
        Self {
            base_url: fields.text("baseUrl"),
            timeout: fields.timeout("timeout"),
            checks,
            electron: is_electron.then(|| ElectronLaunch::read(fields)),
            main_checks: fields.objects("electronChecks").iter().filter_map(MainCheck::read).collect(),
            asks_for_browser,
        }
    }
}

/// The text between the tags, with the lines before it left blank so that positions still hold.
fn untagged(source: &Arc<Source>) -> Result<Arc<Source>, Diagnostic> {
    const OPEN: &str = "<probe-spec>";
    let text = source.text();
    let tags = |tag: &'static str| {
        let opens_line =
            |at: usize| text[..at].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n');
        let ends_line = move |at: usize| {
            text[at + tag.len()..].trim_start_matches([' ', '\t']).chars().next().is_none_or(|c| c == '\n')
        };
        text.match_indices(tag)
            .map(|(at, _)| at)
            .filter(move |&at| if tag == OPEN { opens_line(at) } else { ends_line(at) })
    };
    let (open, close) = match (tags(OPEN).take(2).collect::<Vec<_>>().as_slice(), tags("</probe-spec>").last()) {
        ([], _) => return Ok(Arc::clone(source)),
        ([open], Some(close)) if *open < close => (*open, close),
        ([open], _) => {
            return Err(Diagnostic::error("`</probe-spec>` is missing, so the spec may be cut short")
                .at(&source.span(*open, OPEN.len())));
        }
        ([_, second, ..], _) => {
            return Err(Diagnostic::error("a second probe spec starts here").at(&source.span(*second, OPEN.len())));
        }
    };
    let blank_lines = "\n".repeat(text[..open].matches('\n').count());
    Ok(Source::new(source.name(), &format!("{blank_lines}{}", &text[open + OPEN.len()..close])))
}

/// How sure an analysis is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Confidence {
    /// A guess.
    Low,
    /// Likely.
    Medium,
    /// Sure.
    #[default]
    High,
}

/// How far the app bears the claims out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ProbeStatus {
    /// Every check holds.
    Confirmed,
    /// At least half of the checks hold.
    PartiallyConfirmed,
    /// Fewer than half of the checks hold.
    Contradicted,
    /// The pages behind the login were left out on request, and the other checks hold.
    UserSkipped,
    /// The probe could not run; `reason` says why.
    #[default]
    Error,
}

/// What a mismatch means for the analysis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Impact {
    /// A page does not load, or an element is missing or should be.
    AnalysisInvalid,
    /// An element has another state or text.
    AnalysisIncomplete,
    /// The check was marked `impact: minor`.
    Minor,
}

/// How one check went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct ProbeAssertion {
    /// The page, as written.
    pub page: String,
    /// The claim in words.
    pub description: String,
    /// The selector.
    pub selector: String,
    /// The expectation.
    pub expected: String,
    /// What was seen.
    pub actual: String,
    /// Whether it holds.
    #[serde(rename = "match")]
    pub holds: bool,
}

impl ProbeAssertion {
    /// The same check as a mismatch.
    pub fn into_discrepancy(self, impact: Impact) -> Discrepancy {
        let Self { page, description, selector, expected, actual, .. } = self;
        Discrepancy { page, description, selector, expected, actual, impact }
    }
}

/// A check that does not hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Discrepancy {
    /// The page, as written.
    pub page: String,
    /// The claim in words.
    pub description: String,
    /// The selector.
    pub selector: String,
    /// The expectation.
    pub expected: String,
    /// What was seen.
    pub actual: String,
    /// What it means for the analysis.
    pub impact: Impact,
}

/// The confidence before and after a probe.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConfidenceChange {
    /// What the caller claimed.
    pub original: Confidence,
    /// What is left of it. A probe never raises it.
    pub resulting: Confidence,
}

/// Why a probe has the status `error`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Obstacle {
    /// The app or the browser did not start, or died.
    Infrastructure,
    /// A page needs a login, or the evidence decides nothing.
    Undecided,
    /// The probe was interrupted.
    Interrupted,
}

/// The outcome of a probe.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProbeResult {
    /// How far the app bears the claims out.
    pub status: ProbeStatus,
    /// Why, where the checks do not say it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What stood in the way, with the status `error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// Every check that was made, in the spec's order.
    pub assertions: Vec<ProbeAssertion>,
    /// The checks that do not hold.
    pub discrepancies: Vec<Discrepancy>,
    /// Pictures of the pages with a discrepancy, relative to the project.
    pub screenshots_captured: Vec<String>,
    /// Errors of the pages, and other things seen that decide nothing.
    pub notes: Vec<String>,
    /// The wall time.
    pub execution_time_ms: u64,
    /// The confidence before and after.
    pub confidence: ConfidenceChange,
}

impl ProbeResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        match (self.status, self.obstacle) {
            (ProbeStatus::Confirmed, _) => Exit::Proven,
            (ProbeStatus::PartiallyConfirmed | ProbeStatus::Contradicted, _) => Exit::Finding,
            // The user has accepted the skip, but a probe that checked nothing has proven nothing.
            (ProbeStatus::UserSkipped, _) if !self.assertions.is_empty() => Exit::Proven,
            (ProbeStatus::UserSkipped, _) | (_, Some(Obstacle::Undecided)) => Exit::Undecided,
            (_, Some(Obstacle::Interrupted)) => Exit::Interrupted,
            (ProbeStatus::Error, _) => Exit::Infrastructure,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const SPEC: &str = "  assertions:\n    - page: /a\n      checks:\n        - {selector: p, expect: visibel}\n";

    fn parse(text: &str) -> Parsed<ProbeSpec> {
        parse_spec(&Source::new("spec", text))
    }

    #[test]
    fn a_spec_that_may_be_incomplete_is_refused() {
        let sound = SPEC.replace("visibel", "visible");
        assert_eq!(parse(&sound).value.unwrap().checks.len(), 1);
        for text in [
            format!("<probe-spec>\n{sound}"),
            format!("<probe-spec>\n{sound}</probe-spec>\n").repeat(2),
            "assertions: []".into(),
        ] {
            assert!(parse(&text).value.is_none(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn prose_around_the_tags_moves_no_position(before in "([a-zé`: ]{0,9}\n){0,4}", after in "[a-z`:\n]{0,20}") {
            let parsed = parse(&format!("{before}<probe-spec>\n{SPEC}</probe-spec>\n{after}"));
            let at = parsed.problems[0].location.clone().unwrap();
            prop_assert_eq!((at.line, at.column), (before.lines().count() + 5, 33));
        }
    }
}
