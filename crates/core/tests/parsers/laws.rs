//! What must hold for any bytes that are given to a reader. A fuzzer can call [`hold`] as it is.

use std::sync::Arc;

use uiproof_core::export::{SpecOptions, playwright_spec};
use uiproof_core::flow::expectation::Expectation;
use uiproof_core::flow::template::Bindings;
use uiproof_core::flow::{self, Includes};
use uiproof_core::input::{Diagnostic, Parsed, Source};
use uiproof_core::project::ProjectFile;
use uiproof_core::project::audit;
use uiproof_core::project::authentication::{Authentication, dotenv};
use uiproof_core::project::config::{self, Config};
use uiproof_core::project::notification::NotifyConfig;
use uiproof_core::redact::Redactor;
use uiproof_core::state::ledger::{Chunk, TestDebt};
use uiproof_core::state::regressions::Regressions;
use uiproof_core::text::duration;

/// A name, a sound input, and the reader with its laws. The reader tells whether it took the input.
pub type Reader = (&'static str, &'static str, fn(&Arc<Source>) -> bool);

pub const READERS: [Reader; 9] = [
    ("flow", include_str!("flow.yaml"), read_flow),
    ("config", include_str!("config.yaml"), |source| parsed(Config::parse(source)).is_some()),
    ("probe spec", include_str!("probe.txt"), |source| parsed(uiproof_core::probe::parse_spec(source)).is_some()),
    ("project", include_str!("project.json"), read_project),
    ("notify", include_str!("notify.json"), |source| parsed(NotifyConfig::parse(source)).is_some()),
    (
        "regressions",
        "# a\nregressions: # b\n- test: 007 # c\n\n  # d\n  note: |\n    # e\n- {test: x}\n# f\n",
        read_regressions,
    ),
    ("debt", r#"{"hotspots": {"a": {"failureCount": 2}}, "flaky": {}, "verification": {"results": []}}"#, read_ledgers),
    ("words", "1m30s\ntext-contains:a\nlocalhost:{port}/a\nA='b' # c\n$.a[?@.b=='c']", read_words),
    ("secret", "p&ss é\nis p%26ss+%C3%A9, p&amp;ss \\u00e9 or p&ss é", redact),
];

/// Gives `bytes` to the reader, and panics if a law is broken.
pub fn hold((name, _, read): &Reader, bytes: &[u8]) -> bool {
    Source::decode(name, bytes).map_err(|problem| problem.to_string()).is_ok_and(|source| read(&source))
}

/// There is a value unless there is an error, and each problem can be shown.
fn parsed<T>(parsed: Parsed<T>) -> Option<T> {
    assert_eq!(parsed.value.is_none(), parsed.problems.iter().any(Diagnostic::is_error), "{:?}", parsed.problems);
    parsed.problems.iter().for_each(|problem| drop(problem.to_string()));
    parsed.value
}

struct Shared;

impl Includes for Shared {
    fn load(&self, path: &str) -> Result<Arc<Source>, Diagnostic> {
        Ok(Source::new(path, "- {action: click, target: '{data.name}'}"))
    }
}

fn read_flow(source: &Arc<Source>) -> bool {
    let Some(flow) = parsed(flow::parse("f", source, &Config::default(), &Shared)) else { return false };
    assert!(!flow.steps.is_empty(), "a flow without steps would prove nothing");
    flow.steps.iter().for_each(|step| drop((step.action.title(), step.span.location().snippet())));
    flow.effects.iter().for_each(|effect| drop(effect.resolve(&Bindings::default())));
    playwright_spec(&flow, &SpecOptions::default());
    true
}

fn read_project(source: &Arc<Source>) -> bool {
    drop(audit::impacted_routes(source));
    let Ok(file) = ProjectFile::parse(source).map_err(|problem| problem.to_string()) else { return false };
    drop((file.verification(&Config::default()), file.workflow(), Authentication::of(&file).map(parsed)));
    true
}

/// What is written can be read again, and says the same.
fn read_regressions(source: &Arc<Source>) -> bool {
    let Ok(file) = Regressions::parse(source) else { return false };
    let written = file.to_yaml();
    let again =
        Regressions::parse(&Source::new("again", &written)).unwrap_or_else(|problem| panic!("{problem}{written}"));
    assert_eq!(again.ids(), file.ids(), "{written}");
    true
}

fn read_ledgers(source: &Arc<Source>) -> bool {
    if let Ok(mut chunk) = Chunk::parse(source) {
        chunk.record("verified", &serde_json::json!({}));
        assert!(Chunk::parse(&Source::new("again", &chunk.to_json())).is_ok());
    }
    let Ok(mut debt) = TestDebt::parse(source) else { return false };
    debt.skip("a", "no time", "now");
    debt.mark_flaky("b", "1/3", "now");
    assert!(TestDebt::parse(&Source::new("again", &debt.to_json())).is_ok_and(|again| again.flaky() == debt.flaky()));
    true
}

fn read_words(source: &Arc<Source>) -> bool {
    for line in source.text().lines() {
        assert!(duration::parse(line).is_none_or(|read| read.as_secs() <= 86_400));
        if let Ok(read) = Expectation::parse(line) {
            assert_eq!(Expectation::parse(&read.to_string()), Ok(read));
        }
        drop((config::base_url(line).map(|base| config::address(&base, line)), dotenv(line), flow::json_path(line)));
    }
    true
}

/// The first line is a secret, which the rest must lose.
fn redact(source: &Arc<Source>) -> bool {
    let (mut redactor, (secret, text)) = (Redactor::default(), source.text().split_once('\n').unwrap_or_default());
    let is_searched = redactor.add(secret, "\n");
    // An address may gain a mask with the secret's own letters.
    let clean = redactor.redact(text).replace("[secret]", "\n");
    assert!(!is_searched || !clean.contains(secret), "{clean}");
    is_searched
}
