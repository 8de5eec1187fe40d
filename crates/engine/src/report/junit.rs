//! `junit.xml`.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestRerun, TestSuite};

use super::Report;
use super::text::explained;
use crate::prelude::*;
use crate::{Error, files};

/// JUnit's readers take a skip for harmless, so all that is not proven is a failure or an error.
fn kind(exit: Exit) -> NonSuccessKind {
    if exit == Exit::Finding { NonSuccessKind::Failure } else { NonSuccessKind::Error }
}

/// `text` without the two code points that XML forbids and the writer lets through.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "")
}

fn case(class: &str, name: &str, exit: Exit, why: &str) -> TestCase {
    let mut status =
        if exit == Exit::Proven { TestCaseStatus::success() } else { TestCaseStatus::non_success(kind(exit)) };
    // GitLab shows the content of a failure, and not its message.
    status.set_message(why).set_description(why);
    let mut case = TestCase::new(name, status);
    case.set_classname(class);
    case
}

impl Report<'_> {
    /// The JUnit XML. It has a failure or an error whenever the command's exit is not 0.
    ///
    /// Its paths are relative to the results folder.
    pub fn junit(&self) -> Result<String, Error> {
        self.junit_from("")
    }

    /// The same with paths that start with `results`, which leads to the results folder.
    pub(super) fn junit_from(&self, results: &str) -> Result<String, Error> {
        let mut flows = TestSuite::new("flows");
        flows.add_test_cases(self.flows.iter().filter_map(|runs| self.flow_case(runs, results)));
        let mut suites = vec![flows];
        for list in self.lists.iter().filter(|list| !list.items.is_empty()) {
            let mut suite = TestSuite::new(list.title);
            let mut counts = HashMap::new();
            for item in &list.items {
                // GitLab keeps only one of the cases that share a name.
                let name = match counts.entry(item.place()).and_modify(|count| *count += 1).or_insert(1) {
                    1 => item.place(),
                    count => format!("{} ({count})", item.place()),
                };
                suite.add_test_case(case(list.title, &name, item.exit, &item.text()));
            }
            suites.push(suite);
        }
        let is_told = suites.iter().any(|suite| suite.failures + suite.errors > 0) && self.errors.is_empty();
        let name = format!("uiproof {}", self.command);
        if self.exit != Exit::Proven && !is_told {
            let (mut suite, mut whole) = (TestSuite::new("command"), case("command", &name, self.exit, &self.headline));
            let problems = self.problems.iter().map(ToString::to_string);
            let lines: Vec<_> = [&self.headline].into_iter().chain(&self.errors).cloned().chain(problems).collect();
            whole.status.set_description(lines.join("\n"));
            suite.add_test_case(whole);
            suites.push(suite);
        }
        let mut report = quick_junit::Report::new(name);
        report.add_test_suites(suites.into_iter().filter(|suite| suite.tests > 0));
        Ok(legal(&report.to_string().map_err(Error::infrastructure)?))
    }

    fn flow_case(&self, runs: &[FlowResult], results: &str) -> Option<TestCase> {
        let run = super::model::telling(runs)?;
        let mut case = case(&run.id, &run.name, run.exit(), run.failure_reason.as_deref().unwrap_or_default());
        case.set_time(Duration::from_millis(runs.iter().map(|run| run.duration_ms).fold(0, u64::saturating_add)));
        let Some(finding) = &run.finding else {
            match run.proof {
                Some(proof) => drop(case.add_property(("proof", super::word(proof).as_str()))),
                None => drop(std::mem::replace(&mut case.status, TestCaseStatus::skipped())),
            }
            return Some(case);
        };
        let again = self.again(run).unwrap_or_else(|| format!("{} again", self.command));
        case.status.set_type(finding.rule.name()).set_description(explained(run, results, &again)?);
        for other in runs.iter().filter(|other| other.finding.is_some() && !std::ptr::eq(*other, run)) {
            let mut rerun = TestRerun::new(kind(other.exit()));
            rerun.set_message(other.failure_reason.as_deref().unwrap_or_default());
            case.status.add_rerun(rerun);
        }
        if let Some(picture) = run.screenshot_of_finding() {
            // The form in which Jenkins and GitLab look for a test's files.
            let path = files::tidy(&Path::new(results).join(picture)).display().to_string().replace('\\', "/");
            case.set_system_out(format!("[[ATTACHMENT|{path}]]"));
        }
        Some(case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tests::sample;
    use crate::report::{Item, List};

    #[test]
    fn a_run() {
        insta::assert_snapshot!(Report::of_run(&sample()).junit().unwrap());
    }

    #[test]
    fn gitlab_finds_each_case_with_its_text_and_its_screenshot() {
        let mut result = sample();
        result.tests[1].screenshot = Some("../../shots/a.png".into());
        let mut report = Report::of_run(&result);
        let items = ["web", "desktop"].map(|app| Item::new(Exit::Undecided, "unverified", "a.tsx", app));
        report.lists.push(List { title: "Changed files", items: items.into() });
        let xml = report.junit_from("web/visual-tests/_results").unwrap();
        for part in [
            "[[ATTACHMENT|web/shots/a.png]]",
            "[[ATTACHMENT|web/visual-tests/_results/evidence/about/end.png]]",
            r#"name="a.tsx (2)""#,
            ">desktop</error>",
        ] {
            assert!(xml.contains(part), "{part} is not in {xml}");
        }
    }

    #[test]
    fn a_blocked_run_of_passes_has_an_error() {
        let mut result = sample();
        result.tests.truncate(1);
        assert!(Report::of_run(&result).junit().unwrap().contains(r#"failures="0" errors="0""#));
        result.blocked = Some("the app \u{0}did not stop\u{ffff}".into());
        let xml = Report::of_run(&result).junit().unwrap();
        assert!(xml.contains(r#"errors="1""#) && xml.contains("\nthe app did not stop<"), "{xml}");
    }
}
