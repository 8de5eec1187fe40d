//! What has happened, and its subject and text.

use std::collections::BTreeMap;

use uiproof_core::project::notification::Occasion;
use uiproof_core::redact::Redactor;
use uiproof_core::text::{counted, excerpt};

/// A longer text is cut, so that a mail stays one that servers take and people read.
const MAX_TEXT_CHARS: usize = 20_000;
const MAX_DOCUMENTS: usize = 8;

/// One event, with all that its mail tells. Every part is optional, and an empty one is left out.
#[derive(Debug, Clone)]
#[must_use]
pub struct Notice {
    occasion: Occasion,
    fields: BTreeMap<Field, String>,
    documents: Vec<(String, String)>,
}

/// Each line is a setter, its field, the label that a mail shows the field under, and the setter's doc.
macro_rules! fields {
    ($($name:ident $field:ident $label:literal $doc:literal,)*) => {
        /// In the order in which a mail shows them.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
        enum Field { $(#[strum(to_string = $label)] $field,)* }

        impl Notice {$(
            #[doc = $doc]
            pub fn $name(self, text: impl ToString) -> Self {
                self.with(Field::$field, text.to_string())
            }
        )*}
    };
}

fields! {
    project Project "Project" "The project's name, which the subject starts with.",
    run_id RunId "Run" "What names the run.",
    phase Phase "Phase" "The phase that the run is in.",
    layer Layer "Layer" "What was deployed.",
    commit Commit "Commit" "The commit in question.",
    elapsed Elapsed "Elapsed" "How long the run has taken.",
    qa_cycles QaCycles "QA cycles" "How many rounds of testing there have been.",
    agents_dispatched AgentsDispatched "Agents dispatched" "How many agents have been given work.",
    summary Summary "Summary" "The news in one line, which the subject ends with.",
    agents Agents "Agents" "Each agent with its task or outcome, separated by `;` or line breaks.",
    details Details "Details" "What is about to happen, or what came of it.",
    progress Progress "Progress" "Where the run stands.",
    next_step NextStep "Next" "What comes next.",
}

impl Notice {
    /// A notice that says nothing yet.
    pub fn new(occasion: Occasion) -> Self {
        Self { occasion, fields: BTreeMap::new(), documents: Vec::new() }
    }

    /// Adds a text to show in full at the end, such as a plan.
    pub fn document(mut self, name: impl ToString, text: impl ToString) -> Self {
        self.documents.push((name.to_string(), text.to_string()));
        self
    }

    fn with(mut self, field: Field, text: String) -> Self {
        if !text.trim().is_empty() {
            self.fields.insert(field, text);
        }
        self
    }

    /// Which event it tells of.
    pub fn occasion(&self) -> Occasion {
        self.occasion
    }

    /// With `name` as its project, unless it has one.
    pub fn or_project(self, name: &str) -> Self {
        if self.fields.contains_key(&Field::Project) { self } else { self.project(name) }
    }

    /// Without the secrets that `redactor` knows.
    pub fn redacted(mut self, redactor: &Redactor) -> Self {
        let documents = self.documents.iter_mut().flat_map(|(name, text)| [name, text]);
        self.fields.values_mut().chain(documents).for_each(|text| redactor.clean(text));
        self
    }

    /// The heartbeat of the run whose latest news this is.
    pub(crate) fn heartbeat(&self) -> Self {
        let mut fields = self.fields.clone();
        fields.retain(|field, _| matches!(field, Field::Project | Field::RunId | Field::Phase | Field::Progress));
        Self { fields, ..Self::new(Occasion::Heartbeat) }
    }

    fn line(&self, field: Field, max: usize) -> Option<String> {
        self.fields.get(&field).map(|text| excerpt(text, max))
    }

    fn agent_list(&self) -> Vec<&str> {
        let agents = self.fields.get(&Field::Agents).into_iter().flat_map(|agents| agents.split([';', '\n']));
        agents.map(str::trim).filter(|agent| !agent.is_empty()).collect()
    }

    fn headline(&self) -> String {
        let first_of = |fields: &[Field]| fields.iter().find_map(|field| self.line(*field, 120));
        let agents = match self.agent_list().len() {
            0 => "agents".to_owned(),
            count => counted(count, "agent"),
        };
        let (what, about): (String, &[Field]) = match self.occasion {
            Occasion::RunStart => ("Run started".into(), &[Field::Summary, Field::RunId]),
            Occasion::RunComplete => ("Run finished".into(), &[Field::Summary, Field::Details, Field::RunId]),
            Occasion::PhaseStart => ("Started".into(), &[Field::Phase, Field::Summary]),
            Occasion::PhaseComplete => ("Finished".into(), &[Field::Phase, Field::Summary]),
            Occasion::WaitingOnAgents => (format!("Waiting for {agents}"), &[Field::Summary, Field::Phase]),
            Occasion::AgentsComplete => (format!("Heard back from {agents}"), &[Field::Summary, Field::Phase]),
            Occasion::IssueDiscovered => ("Issue found".into(), &[Field::Summary, Field::Details]),
            Occasion::GitCommit => {
                let commit = self.line(Field::Commit, 200).unwrap_or_default();
                let short: String = commit.chars().take(12).collect();
                (format!("Committed {short}").trim_end().to_owned(), &[Field::Summary, Field::Details])
            }
            Occasion::Deploy => ("Deployed".into(), &[Field::Summary, Field::Layer]),
            Occasion::Heartbeat => {
                let after = self.line(Field::Elapsed, 40).map(|elapsed| format!(" after {elapsed}"));
                (format!("Still running{}", after.unwrap_or_default()), &[Field::Phase, Field::RunId])
            }
            other => (other.to_string(), &[Field::Summary]),
        };
        first_of(about).map_or_else(|| what.clone(), |about| format!("{what}: {about}"))
    }

    /// The mail's subject. It is one line, whatever the parts hold.
    pub fn subject(&self) -> String {
        let project = self.line(Field::Project, 60).map(|project| format!("[{project}] "));
        format!("{}{}", project.unwrap_or_default(), self.headline())
    }

    /// The mail's plain text.
    pub fn body(&self) -> String {
        let rows = self
            .fields
            .range(..Field::Summary)
            .map(|(field, text)| format!("{}: {}", <&str>::from(field), excerpt(text, 300)));
        let mut blocks = vec![self.headline(), rows.collect::<Vec<_>>().join("\n")];
        for (field, text) in self.fields.range(Field::Summary..) {
            let text = match field {
                Field::Summary if blocks[0].ends_with(text.trim()) => continue,
                Field::Agents => self.agent_list().iter().map(|agent| format!("- {agent}\n")).collect(),
                _ => text.clone(),
            };
            blocks.extend((!text.is_empty()).then(|| section(field.into(), &text)));
        }
        let (shown, others) = self.documents.split_at(self.documents.len().min(MAX_DOCUMENTS));
        blocks.extend(shown.iter().map(|(name, text)| section(&excerpt(name, 200), text)));
        blocks.extend((!others.is_empty()).then(|| format!("[left out: {}]", counted(others.len(), "more file"))));
        blocks.retain(|block| !block.is_empty());
        let footer = format!("Sent by uiproof to the subscribers of `{}` in {}.", self.occasion, crate::CONFIG_FILE);
        format!("{}\n\n-- \n{footer}\n", blocks.join("\n\n"))
    }
}

fn section(title: &str, text: &str) -> String {
    let mut chars = text.trim_end().chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    let shown: String = chars.by_ref().take(MAX_TEXT_CHARS).collect();
    let cut = match chars.count() {
        0 => String::new(),
        rest => format!("\n[left out: {}]", counted(rest, "more character")),
    };
    format!("{title}\n{}\n{shown}{cut}", "-".repeat(title.chars().count().min(72)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn full(occasion: Occasion) -> Notice {
        let notice = Notice::new(occasion).project("Shop").run_id("ux-buyer").phase("Parallel execution");
        let notice = notice.layer("staging").commit("0123456789abcdef0123").elapsed("12m").qa_cycles(2);
        let notice = notice.agents_dispatched(3).summary("2 of 18 flows failed").agents("one: 18 run; two: 18 run");
        notice.details("checkout: the order is lost").progress("7 of 10 phases").next_step("Pool the verdicts")
    }

    #[test]
    fn each_event_has_a_subject_with_or_without_content() {
        let subjects = Occasion::ALL.iter().flat_map(|occasion| [full(*occasion), Notice::new(*occasion)]);
        insta::assert_snapshot!(subjects.map(|notice| notice.subject() + "\n").collect::<String>());
    }

    #[test]
    fn the_text_has_every_part() {
        insta::assert_snapshot!(full(Occasion::PhaseComplete).document("plan.md", "# Plan\r\n1. Buy\n").body());
    }

    #[test]
    fn a_subject_is_one_line() {
        let notice = Notice::new(Occasion::Deploy).project("a\r\nBcc: x@y.test").summary("b\n\nc\u{2028}d\u{85}e\0");
        assert_eq!(notice.subject(), "[a Bcc: x@y.test] Deployed: b c d e");
    }

    #[test]
    fn long_texts_are_cut_after_their_secrets_are_gone() {
        let mut redactor = Redactor::default();
        redactor.add("hunter2-hunter2", "[pw]");
        let text = format!("{}hunter2-hunter2{}", "é".repeat(MAX_TEXT_CHARS - 7), "z".repeat(10));
        let notice = (0..10).fold(Notice::new(Occasion::RunStart), |notice, n| notice.document(n, &text));
        let body = notice.redacted(&redactor).body();
        assert!(!body.contains("hunter") && body.contains("[pw]zzz\n[left out: 7 more characters]"));
        assert!(body.contains("[left out: 2 more files]"));
    }
}
