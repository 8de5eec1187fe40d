//! The manual's pages of actions, keys and rules, made from the tables that uiproof itself reads.
//!
//! A test fails when a committed page is stale. `UPDATE_DOCS=1 cargo test -p uiproof-core reference` rewrites them.

mod key_lists;

use std::path::Path;
use std::{env, fs};

use self::key_lists::{KeyLists, code_list};
use crate::flow::{self, ACTION_MANUAL, Includes};
use crate::prelude::*;
use crate::project::config::{self, Config};
use crate::result::Status;
use crate::result::rule::Rule;

const REWRITE: &str = "UPDATE_DOCS=1 cargo test -p uiproof-core reference";

/// The keys that name a control. The page describes them once, and not under each action.
const TARGET_KEYS: [&str; 3] = ["target", "within", "near"];

/// What the manual says of one entry in the table of actions.
pub(crate) struct ActionEntry {
    pub names: &'static [&'static str],
    pub meaning: &'static str,
    /// One step, as YAML.
    pub example: &'static str,
    pub keys: Shape,
}

impl ActionEntry {
    /// Its keys that name a control, and the others.
    fn split_keys(&self) -> (Vec<Key>, Vec<Key>) {
        let has_target = self.keys.iter().any(|key| key.name == "target");
        self.keys.iter().partition(|key| has_target && TARGET_KEYS.contains(&key.name))
    }
}

fn actions_page(lists: &mut KeyLists) -> String {
    let target_keys = ACTION_MANUAL.iter().map(|entry| entry.split_keys().0).find(|keys| !keys.is_empty()).unwrap();
    let mut page = format!(
        "# Actions\n\n\
         Each step of a [flow](flows.md) has one action. **Bold** keys are required, and other spellings of a key are \
         in brackets. A duration is `500ms`, `30s` or `2m`.\n\n\
         Every step takes these keys:\n\n{}\n\
         An action that takes a [target](flows.md#name-a-control) has these too:\n\n{}",
        lists.of(&[flow::STEP, flow::ALLOW].concat()),
        lists.of(&target_keys.iter().map(|key| Key { required: false, ..*key }).collect_vec()),
    );
    for entry in ACTION_MANUAL {
        let (target_keys, others) = entry.split_keys();
        let target = match target_keys.first() {
            Some(key) if key.required => " Needs a `target`.",
            Some(_) => " The `target` is optional.",
            None => "",
        };
        let heading = entry.names.join(", ");
        page += &format!("\n## {heading}\n\n`{}`\n\n{}{target}\n", entry.example, entry.meaning.trim());
        if !others.is_empty() {
            page += &format!("\n{}", lists.under(format!("[`{heading}`](actions.md#{heading})"), &others));
        }
    }
    page
}

fn keys_page(lists: &mut KeyLists) -> String {
    let (unused, config): (Vec<Key>, Vec<Key>) = config::KEYS.iter().partition(|key| key.doc.ends_with("Not used."));
    format!(
        "# Keys\n\n\
         **Bold** keys are required, and other spellings of a key are in brackets. Letter case, `-` and `_` do not \
         matter in keys. An unknown key is a warning, or an error if it looks like a misspelt check. Keys that start \
         with `x-` are ignored, so put YAML anchors there.\n\n\
         ## Flow\n\n{}\n\
         ## Config\n\n`visual-tests/_config.yaml` needs `base_url` or `app.start`. Without that file, both come from \
         [`project.json`](project.md).\n\n{}\nThese keys of ShipGuard are accepted and ignored: {}.\n\n\
         ## Flow or config\n\nThe flow's value wins. Lists, cookies and storage add to those of the config.\n\n{}\n\
         ## Adapter\n\nAn [adapter](judges.md#adapters) takes the keys of the config, and these:\n\n{}",
        lists.of(flow::MANIFEST),
        lists.of(&config),
        code_list(unused.iter().map(|key| key.name)),
        lists.of(&[flow::ALLOW, flow::STATE].concat()),
        lists.of(flow::ADAPTER),
    )
}

/// The heading that `rule` stands under, with the text that opens that section.
fn section(rule: Rule) -> &'static str {
    match rule.status() {
        _ if rule.is_liftable() => {
            "Built-in rules\n\nThese apply to every flow, and give FAIL. To turn one off, put `allow: [NAME]` in the \
             step that causes it, in the flow or in the config. No other rule can be turned off."
        }
        Status::Fail => "Failed steps\n\nThese give FAIL.",
        Status::Stale => "Stale targets\n\nThese give STALE: the flow no longer fits the page.",
        Status::Skipped => "Undecided\n\nThese give SKIPPED, which is not a pass.",
        _ => "Errors\n\nThese give ERROR: uiproof could not test the app.",
    }
}

fn rules_page() -> String {
    let mut page = "# Rules\n\nA flow that does not pass names one rule in brackets, such as `[request-failed]`. \
                    [What a PASS means](pass.md) has the details.\n"
        .to_owned();
    let rules = Rule::ALL.iter().sorted_by_key(|rule| !rule.is_liftable());
    for opening in rules.clone().map(|rule| section(*rule)).unique() {
        page += &format!("\n## {opening}\n");
        for rule in rules.clone().filter(|rule| section(**rule) == opening) {
            let [meaning, example, fix] = rule.manual();
            page += &format!("\n### {rule}\n\n{}\n\nExample: {example}\\\nFix: {fix}\n", meaning.trim());
        }
    }
    page
}

#[test]
fn the_committed_pages_are_those_of_the_tables() {
    let mut lists = KeyLists::default();
    let pages =
        [("actions.md", actions_page(&mut lists)), ("keys.md", keys_page(&mut lists)), ("rules.md", rules_page())];
    for (name, page) in pages {
        let page = format!("<!-- Generated by `{REWRITE}`. -->\n{page}");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &page).unwrap();
        }
        // On Windows, git may check the page out with CRLF.
        let committed = fs::read_to_string(&path).unwrap_or_default();
        assert!(committed.lines().eq(page.lines()), "docs/{name} is stale; rewrite it with `{REWRITE}`");
    }
}

#[test]
fn each_example_is_a_valid_step_of_its_action() {
    struct OneStep;
    impl Includes for OneStep {
        fn load(&self, path: &str) -> Result<Arc<Source>, Diagnostic> {
            Ok(Source::new(path, "steps: [{action: reload}]"))
        }
    }
    let config =
        "base_url: http://localhost\nmailpit_url: http://localhost\nusers: {bob: {username: bob, password: secret}}";
    let config = Config::parse(&Source::new("_config.yaml", config)).value.unwrap();
    for ActionEntry { names, example, .. } in ACTION_MANUAL {
        assert!(example.starts_with(&format!("{{ action: {}", names[0])), "{example} is no example of {names:?}");
        let source = Source::new("it.yaml", &format!("steps:\n- {{action: click, target: Go}}\n- {example}"));
        let problems = flow::parse("it", &source, &config, &OneStep).problems;
        assert!(problems.is_empty(), "{example}: {problems:?}");
    }
}
