//! `_regressions.yaml`: the flows that failed, until they have passed three times in a row.

use crate::input::{Comments, counter, respell, write_yaml};
use crate::prelude::*;
use crate::result::{Exit, FlowResult, Status};

const VERSION: u64 = 1;
const PASSES_TO_LEAVE: u64 = 3;

/// The regressions of a suite. Comments, and keys that uiproof does not know, are kept.
#[derive(Debug, Clone, PartialEq, Eq, smart_default::SmartDefault)]
pub struct Regressions {
    #[default(Comments::header("# Kept by `uiproof run`. A flow leaves after three passes in a row."))]
    comments: Comments,
    document: Map<String, Json>,
    #[default = "regressions"]
    root_key: &'static str,
    entries: Vec<Map<String, Json>>,
}

impl Regressions {
    /// Reads the file. One that gives an error must not be overwritten.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let root = read_yaml(source)?;
        let comments = Comments::of(source, &root, "test");
        let mut document = match root.to_json_as_written() {
            Json::Object(document) => document,
            Json::Null => Map::new(),
            _ => return Err(Diagnostic::error("this file must be a mapping with the key `regressions`").at(&root.span)),
        };
        respell(&mut document, &["regressions", "tests", "version"]);
        if let Some(version) =
            root.get("version").filter(|version| version.to_json().as_f64().is_none_or(|v| v >= (VERSION + 1) as f64))
        {
            return Err(Diagnostic::error("this file has a format that this uiproof does not know")
                .at(&version.span)
                .help("update uiproof"));
        }
        let root_key = if document.contains_key("tests") && !document.contains_key("regressions") {
            "tests"
        } else {
            "regressions"
        };
        let entries = match root.get(root_key) {
            None => &[],
            Some(list) => {
                list.items().ok_or_else(|| Diagnostic::error(format!("`{root_key}` must be a list")).at(&list.span))?
            }
        };
        let entry = |node: &Node| match (node.get("test").unwrap_or(node).filled(), node.to_json_as_written()) {
            (Some(test), known) => {
                let mut entry = if let Json::Object(entry) = known { entry } else { Map::new() };
                respell(
                    &mut entry,
                    &["test", "first_failed", "last_failed", "consecutive_passes", "failure_reason", "screenshot"],
                );
                entry.insert("test".into(), test.into());
                Ok(entry)
            }
            (None, _) => Err(Diagnostic::error("this entry has no `test`").at(&node.span)),
        };
        Ok(Self { comments, document, root_key, entries: entries.iter().map(entry).collect::<Result<_, _>>()? })
    }

    /// The ids of the flows, the latest failure first.
    pub fn ids(&self) -> Vec<String> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.get("last_failed").and_then(Json::as_str)));
        entries.into_iter().map(flow_id).collect()
    }

    /// How many times in a row `id` has passed, if it is listed.
    pub fn passes(&self, id: &str) -> Option<u64> {
        self.entries.iter().find(|entry| flow_id(entry) == id).map(passes)
    }

    /// Takes in a flow's verdict at the time `now`. What was not run, not decided or not readable changes nothing.
    pub fn record(&mut self, result: &FlowResult, now: &str) {
        let listed = self.entries.iter().position(|entry| flow_id(entry) == result.id);
        if matches!(result.exit(), Exit::Finding | Exit::Infrastructure) {
            let at = listed.unwrap_or_else(|| {
                self.entries.push(Map::from_iter([("test".to_owned(), result.id.as_str().into())]));
                self.entries.len() - 1
            });
            let entry = &mut self.entries[at];
            entry.entry("first_failed").or_insert_with(|| now.into());
            entry.insert("last_failed".into(), now.into());
            entry.insert("consecutive_passes".into(), 0.into());
            entry.insert("failure_reason".into(), result.failure_reason.clone().into());
            entry.insert("screenshot".into(), result.screenshot_of_finding().cloned().into());
        } else if let (Status::Pass, Some(at)) = (result.status, listed) {
            match passes(&self.entries[at]).saturating_add(1) {
                PASSES_TO_LEAVE.. => drop(self.entries.remove(at)),
                passes => drop(self.entries[at].insert("consecutive_passes".into(), passes.into())),
            }
        }
    }

    /// The file's text.
    pub fn to_yaml(&self) -> String {
        let mut document = self.document.clone();
        document.entry("version").or_insert(VERSION.into());
        document.insert(self.root_key.into(), self.entries.iter().cloned().map(Json::Object).collect());
        self.comments.restore(&write_yaml(&document.into()))
    }
}

/// People list a flow by its id, or by its file.
fn flow_id(entry: &Map<String, Json>) -> String {
    let test = entry.get("test").and_then(Json::as_str).unwrap_or_default().replace('\\', "/");
    let test = test.trim_start_matches("./").trim_start_matches("visual-tests/").trim_start_matches("e2e-tests/");
    test.trim_end_matches(".yaml").trim_end_matches(".yml").to_owned()
}

fn passes(entry: &Map<String, Json>) -> u64 {
    counter(entry.get("consecutive_passes"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::result::StepResult;
    use crate::result::finding::Finding;
    use crate::result::rule::Rule;
    use proptest::prelude::*;

    fn result(id: &str, rule: Option<Rule>) -> FlowResult {
        let steps = vec![StepResult::new("open".into(), true, 0, None)];
        FlowResult { planned_steps: 1, steps, ..FlowResult::deprecated(id, id) }
            .conclude(rule.map(|rule| Finding::new(rule, "it: broke")))
    }

    fn parse(text: &str) -> Result<Regressions, Diagnostic> {
        Regressions::parse(&Source::new("_regressions.yaml", text))
    }

    #[test]
    fn unknown_keys_and_the_root_key_are_kept() {
        let mut file =
            parse("# ours\nowner: qa\ntests:\n- {test: cart.yaml, ticket: T-1, first_failed: '2026-01-01'}\n- '404'\n")
                .unwrap();
        file.record(&result("cart", Some(Rule::CheckFailed)), "2026-02-02");
        file.record(&result("404", None), "2026-02-02");
        file.record(&result("undecided", Some(Rule::NeedsJudge)), "2026-02-02");
        insta::assert_snapshot!(file.to_yaml());
    }

    #[test]
    fn comments_stay_with_what_they_are_about() {
        let text = "# top\n\n---\nregressions:  # the list\n  # Payments\n\n  # goes with its entry\n  - test: gone # so does this\n    \
                    consecutive_passes: 2\n  # ask Ada\n  - test: cart\n    # since the redesign\n    release: 1.10  # not 1.1\n    \
                    note: |\n      # no comment\n      nor # this\n  - {test: 'a # b'} # inline\n# the end\n";
        let mut file = parse(text).unwrap();
        file.record(&result("gone", None), "now");
        file.record(&result("a # b", None), "now");
        let written = file.to_yaml();
        insta::assert_snapshot!(written);
        assert_eq!(parse(&written).unwrap().to_yaml(), written);
    }

    #[test]
    fn what_follows_a_unicode_line_break_is_no_part_of_a_comment() {
        for text in ["# a\u{2028}owner: qa", "# a\u{85}owner: qa\n"] {
            assert_eq!(parse(text).unwrap().to_yaml(), "# a\nowner: qa\nversion: 1\nregressions: []\n");
        }
    }

    #[test]
    fn letter_case_and_a_count_in_quotes_change_nothing() {
        let file = parse("Regressions:\n- {Test: cart, Consecutive_Passes: '2'}\n").unwrap();
        assert_eq!((file.passes("cart"), file.to_yaml().to_lowercase().matches("regressions:").count()), (Some(2), 1));
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for text in ["regressions: 3", "- a", "version: 2\nregressions: []", "regressions: [{name: a}]"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_flow_is_listed_until_three_passes_follow_its_last_failure(passed in prop::collection::vec(any::<bool>(), 0..10)) {
            let mut file = Regressions::default();
            for passed in &passed {
                file.record(&result("007", (!passed).then_some(Rule::CheckFailed)), "now");
                file = parse(&file.to_yaml()).unwrap();
            }
            prop_assert_eq!(file.ids() == ["007"], passed.iter().rev().take(3).any(|passed| !passed));
        }
    }
}
