//! Results as text and as files. Every form is a pure function of the result, so none can disagree with another.

mod calibration;
mod github;
mod history;
mod html;
mod junit;
mod markdown;
mod model;
mod preview;
mod publish;
pub(crate) mod run_files;
pub(crate) mod text;
mod verification;

use serde_json::json;
use uiproof_core::result::{Proof, RESULTS_VERSION, RunResult};

pub(crate) use markdown::{bullets, link, markdown, plain, section};
pub(crate) use model::{Item, List};
pub use model::{LineMark, MarkedLine, Report};
pub use preview::Preview;

pub(crate) use publish::{CAPTURE_PAGE, PAGE};
pub use text::{capture, failure, probe, summary, time};
pub(crate) use text::{explained, placed};
pub(crate) use verification::StoredVerification;

pub(crate) use uiproof_core::text::{json, word};

pub use calibration::calibration;

/// What this user types to start uiproof.
pub(crate) fn users_command() -> String {
    std::env::var(uiproof_core::launcher::COMMAND).unwrap_or_else(|_| "uiproof".to_owned())
}

/// `text`, with each command that it suggests as this user would type it: `npx uiproof run` after an install from npm.
pub fn with_users_command(text: &str) -> String {
    uiproof_core::launcher::with_command(text, &users_command())
}

/// A path as a relative address, in which no character means anything to HTML or Markdown.
fn url_path(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

/// `findings.json`: what is wrong, without the flows that passed.
pub(crate) fn findings(result: &RunResult) -> String {
    let of_flows = result.tests.iter().filter_map(|test| Some((test, test.finding.as_ref()?)));
    let findings = of_flows.filter(|(test, _)| test.status != uiproof_core::result::Status::Skipped).enumerate().map(|(index, (test, finding))| {
        let proof = if finding.rule.is_of_judge() { Proof::Judged } else { Proof::Measured };
        let mut entry = json!({"id": format!("F{}", index + 1), "test": test.id, "status": test.status, "route": test.url, "proof": proof});
        let rest = json!({"screenshot": test.screenshot_of_finding(), "evidence": test.evidence, "browser_errors": test.browser_errors, "next": finding.rule.advice()});
        for (key, value) in [json!(finding), rest].iter().filter_map(|part| part.as_object()).flatten() {
            entry[key] = value.clone();
        }
        entry
    });
    json(&json!({"schema_version": RESULTS_VERSION, "run_id": result.run_id, "findings": findings.collect::<Vec<_>>()}))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use uiproof_core::flow::{NoIncludes, parse};
    use uiproof_core::input::Source;
    use uiproof_core::project::config::Config;
    use uiproof_core::result::finding::Finding;
    use uiproof_core::result::rule::Rule;
    use uiproof_core::result::{FlowResult, StepResult, Summary};

    /// One flow of each status, with names that would be markup if they were not escaped.
    pub fn sample() -> RunResult {
        let source = Source::new(
            "visual-tests/checkout.yaml",
            "steps:\n  - action: assert_text\n    expected: \"Order saved\"\n",
        );
        let span = parse("checkout", &source, &Config::default(), &NoIncludes).value.unwrap().steps.remove(0).span;
        let failed = Finding::new(Rule::CheckFailed, "expected text is not visible")
            .expected("visible text \"Order saved\" within 5s");
        let failed = failed
            .actual("the page shows \"<b>Could not</b> | `save`\"")
            .cause("POST /api/orders returned 500 after step 2 (click \"Save\")");
        let findings = [
            ("home", None),
            ("checkout", Some(failed.in_step(1).at(&span))),
            ("my cart", Some(Finding::new(Rule::TargetMissing, "no visible control matches \"Pay\"").in_step(1))),
            ("about", Some(Finding::new(Rule::BrokenImage, "an image did not load").actual("/a.png"))),
            ("chart", Some(Finding::new(Rule::NeedsJudge, "nobody has judged this screen"))),
        ];
        let mut result = RunResult::default();
        for (id, finding) in findings {
            let mut test = FlowResult::deprecated(id, &format!("<img src=x> [{id}](x)\n# {id}"));
            (test.planned_steps, test.steps) = (1, vec![StepResult::new("open".into(), true, 5, None)]);
            test.screenshot = Some(format!("evidence/{id}/end.png"));
            result.tests.push(test.conclude(finding));
        }
        result.tests.push(FlowResult::deprecated("old", "Old"));
        (result.summary, result.run_id, result.base_url) =
            (Summary::of(&result.tests, 1234), "visual-1".into(), "http://shop.test".into());
        (result.scope.kind, result.scope.selected_total, result.scope.full_suite_total) = ("filter".into(), 6, 9);
        result
    }

    #[test]
    fn findings_file() {
        insta::assert_snapshot!(findings(&sample()));
    }
}
