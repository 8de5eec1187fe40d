//! Reads a manifest and the files that it includes.

use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};

use super::STATE;
use super::action::{ACTIONS, INCLUDE, Syntax};
use super::keys::{ALLOW, MANIFEST, STEP};
use super::texts::Texts;
use super::{Action, Adapter, Allowances, Clock, Effect, Flow, Priority, Question, Step, Viewport};
use crate::flow::template::{Scope, Template};
use crate::input::{
    Diagnostic, Fields, MAX_INPUT_BYTES, Node, Parsed, Problems, Source, alternatives, fold, read_yaml,
};
use crate::project::config::Config;
use crate::text::phrase::Matching;

const MAX_INCLUDE_DEPTH: usize = 3;

/// Gives the files that `include` steps name.
pub trait Includes {
    /// The file at `path`, relative to the suite's folder. The same file must always have the same name.
    fn load(&self, path: &str) -> Result<Arc<Source>, Diagnostic>;
}

/// For a flow that stands alone.
#[derive(Debug, Clone, Copy)]
pub struct NoIncludes;

impl Includes for NoIncludes {
    fn load(&self, path: &str) -> Result<Arc<Source>, Diagnostic> {
        Err(Diagnostic::error(format!("`{path}` cannot be included: this flow has no folder")))
    }
}

/// Reads the flow `id` from `source`, and reports all its problems at once.
pub fn parse(id: &str, source: &Arc<Source>, config: &Config, includes: &dyn Includes) -> Parsed<Flow> {
    read_yaml(source).map_or_else(Parsed::from, |root| read(id, source, &root, config, None, includes))
}

pub(super) fn read(
    id: &str,
    source: &Arc<Source>,
    root: &Node,
    config: &Config,
    adapter: Option<&Adapter>,
    includes: &dyn Includes,
) -> Parsed<Flow> {
    let problems = Problems::default();
    let flow = read_flow(id, source, root, config, adapter, includes, &problems);
    problems.finish(flow)
}

fn read_flow(
    id: &str,
    source: &Arc<Source>,
    root: &Node,
    config: &Config,
    adapter: Option<&Adapter>,
    includes: &dyn Includes,
    problems: &Problems,
) -> Option<Flow> {
    let fields = Fields::read(root, "a flow", &[MANIFEST, STATE, ALLOW], problems)?;
    let scope = config.scope(fields.node("data"), problems);
    let mut state = config.state.with(&fields, &scope);
    scope.env.borrow_mut().extend(config.state_env.iter().cloned());
    let name = source.name().to_owned();
    let mut reader = StepReader {
        includes,
        open: vec![name.clone()],
        files: vec![name],
        bytes_left: MAX_INPUT_BYTES,
        steps: Vec::new(),
        stages: Vec::new(),
        stage: None,
    };
    if let Some(adapter) = adapter.filter(|adapter| !adapter.reach.is_empty()) {
        reader.in_stage("reach state".to_owned(), |reader| reader.list(&adapter.reach, &scope, &Allowances::default()));
    }
    reader.manifest(&fields, &scope, &Allowances::default());
    adapter.iter().for_each(|adapter| adapter.authorize(&mut reader.steps, &scope));
    // Effects are fixed before the first step, when no mail has come.
    scope.from_mail.borrow_mut().clear();
    scope.remembered.borrow_mut().clear();
    if reader.steps.iter().any(|step| step.action.properties().advance.is_some()) {
        state.clock.get_or_insert(Clock::Now);
    }
    // A flow passes only if its `mail` step has held, which is this effect's witness.
    let reads_mail = reader.steps.iter().any(|step| step.action.name() == "mail");
    let mut effects = fields.objects("expected_user_effects");
    effects.retain(|effect| !(reads_mail && effect.text("value").is_some_and(|prose| is_captured_mail(&prose))));
    let effects = effects.iter().filter_map(|fields| Effect::read(&Texts { fields, scope: &scope })).collect();
    Some(Flow {
        id: id.to_owned(),
        name: fields.text("name").unwrap_or_else(|| id.to_owned()),
        description: fields.text("description").unwrap_or_default(),
        priority: priority(&fields.text("priority").unwrap_or_default()),
        tags: fields.texts("tags"),
        requires_auth: fields.flag("requires_auth").unwrap_or(false),
        deprecated: fields.flag("deprecated").unwrap_or(false),
        serial: fields.flag("serial").unwrap_or(false),
        side_effects: fields.flag("side_effects").unwrap_or(false),
        timeout: fields.timeout("timeout"),
        viewport: fields.parsed("viewport", Viewport::WANTED, Viewport::parse),
        state,
        covers: globs(&fields, "covers"),
        files: reader.files,
        allow: Allowances::read(&fields),
        steps: reader.steps,
        stages: reader.stages,
        effects,
        uses_credentials: scope.uses_credentials.get(),
        env: scope.env_named(),
    })
}

fn is_captured_mail(prose: &str) -> bool {
    let said = fold(prose.trim_end_matches('.'));
    ["emailcapturedbymailpit", "emailiscapturedbymailpit", "emailcaptured"].contains(&said.as_str())
}

/// Manifests name priorities in many words and languages; an unknown one only affects the order.
fn priority(word: &str) -> Priority {
    match word.trim().to_lowercase().as_str() {
        "high" | "critical" | "blocker" | "p0" | "p1" | "haute" | "critique" | "hoch" | "alta" => Priority::High,
        "low" | "minor" | "p3" | "p4" | "basse" | "faible" | "niedrig" | "baja" => Priority::Low,
        _ => Priority::Medium,
    }
}

pub(crate) fn globs(fields: &Fields<'_>, key: &'static str) -> GlobSet {
    let mut globs = GlobSet::builder();
    for node in fields.text_nodes(key) {
        let written = node.text().unwrap_or_default().replace('\\', "/");
        let written = written.trim_start_matches("./").trim_end_matches('/');
        // A folder covers what is in it, and `app/[id]/page.tsx` is a real name as well as a glob.
        let literal_brackets: String =
            written.chars().map(|c| if "[]".contains(c) { format!("[{c}]") } else { c.into() }).collect();
        for pattern in [written, &format!("{written}/**"), &literal_brackets, &format!("{literal_brackets}/**")] {
            match GlobBuilder::new(pattern).literal_separator(true).build() {
                Ok(glob) => drop(globs.add(glob)),
                Err(_) if written.contains('[') && !pattern.contains("[[]") => {}
                Err(error) => {
                    let message = format!("`{written}` is no valid glob: {}", error.kind());
                    fields.problems.report(&node.span, Diagnostic::error(message));
                }
            }
        }
    }
    globs.build().unwrap_or_else(|error| {
        fields.problems.report(fields.span, Diagnostic::error(format!("`{key}` cannot be used: {error}")));
        GlobSet::empty()
    })
}

/// Gathers the steps of a manifest, through its stages and includes.
struct StepReader<'a> {
    includes: &'a dyn Includes,
    /// The chain of files that is being read, the flow's own first.
    open: Vec<String>,
    files: Vec<String>,
    bytes_left: usize,
    steps: Vec<Step>,
    stages: Vec<String>,
    /// The stage that is being read.
    stage: Option<usize>,
}

impl StepReader<'_> {
    fn manifest(&mut self, fields: &Fields<'_>, scope: &Scope<'_>, inherited: &Allowances) {
        fields.parsed("version", "1, or a newer uiproof", |version| matches!(version, "1" | "1.0").then_some(()));
        match (fields.list("steps"), fields.objects("stages").as_slice()) {
            ([], []) => scope.problems.report(fields.span, Diagnostic::error("this flow has no steps")),
            (steps, []) => self.list(steps, scope, inherited),
            ([], stages) => stages.iter().for_each(|stage| self.stage(stage, scope, inherited)),
            _ => scope.problems.report(fields.span, Diagnostic::error("a flow has `steps` or `stages`, not both")),
        }
    }

    fn list(&mut self, steps: &[Node], scope: &Scope<'_>, inherited: &Allowances) {
        for node in steps {
            self.step(node, scope, inherited);
        }
    }

    fn stage(&mut self, fields: &Fields<'_>, scope: &Scope<'_>, inherited: &Allowances) {
        if fields.list("steps").is_empty() {
            scope.problems.report(fields.span, Diagnostic::error("this stage has no steps"));
        }
        let texts = Texts { fields, scope };
        let description = texts.one("name");
        let name = description.as_ref().map_or_else(|| format!("stage {}", self.stages.len() + 1), Template::unbound);
        self.in_stage(name, |reader| {
            reader.list(fields.list("steps"), scope, inherited);
            let (criteria, screenshot) = (texts.many("rubric"), texts.one("screenshot"));
            let (action, span) = match (criteria.first().map(|rubric| rubric.span().clone()), &screenshot) {
                (Some(span), _) => (
                    Action::LlmCheck(Question { description, criteria, within: texts.one("within"), critical: true }),
                    span,
                ),
                (None, Some(name)) => (Action::Screenshot { filename: screenshot.clone() }, name.span().clone()),
                (None, None) => return,
            };
            let screenshot = screenshot.filter(|_| action.properties().question.is_some());
            let (allow, stage) = (inherited.clone(), reader.stage);
            reader.steps.push(Step {
                action,
                span,
                timeout: None,
                allow,
                matching: Matching::Words,
                screenshot,
                stage,
            });
        });
    }

    fn in_stage(&mut self, name: String, read: impl FnOnce(&mut Self)) {
        let outer = self.stage.replace(self.stages.len());
        self.stages.push(name);
        read(self);
        self.stage = outer;
    }

    fn step(&mut self, node: &Node, scope: &Scope<'_>, inherited: &Allowances) -> Option<()> {
        let problems = scope.problems;
        let entries = node.entries().unwrap_or_default();
        let named = entries.iter().find(|(key, _)| key.text().is_some_and(|key| fold(key) == "action"));
        let Some((written, span)) = named.and_then(|(_, value)| Some((value.filled()?, &value.span))) else {
            return problems.refuse(
                &node.span,
                "this step has no `action`",
                "write it as `- action: click`, with its keys below",
            );
        };
        let Some(Syntax { name, keys, read }) = Syntax::named(written) else {
            return problems.refuse(span, format!("unknown action `{written}`"), action_help(written));
        };
        let fields = Fields::read(node, &format!("this `{name}` step"), &[keys, STEP, ALLOW], problems)?;
        let texts = Texts { fields: &fields, scope };
        let (timeout, allow) = (fields.timeout("timeout"), inherited.with(&Allowances::read(&fields)));
        if *name == INCLUDE.name {
            return self.include(fields.text_node("path")?, scope, &allow);
        }
        let screenshot = texts.one("screenshot").filter(|name| *name.unbound() != *"false");
        let matching = if fields.flag("partial") == Some(true) { Matching::Substring } else { Matching::Words };
        // The target is read first, so that a missing key does not hide its problems.
        let action = read(&texts, texts.target())?;
        let screenshot =
            screenshot.filter(|_| action.properties().question.is_some() || !action.properties().takes_picture);
        let span = action.properties().subject.map_or(span, Template::span).clone();
        self.steps.push(Step { action, span, timeout, allow, matching, screenshot, stage: self.stage });
        Some(())
    }

    fn include(&mut self, path: &Node, scope: &Scope<'_>, inherited: &Allowances) -> Option<()> {
        let problems = scope.problems;
        if self.bytes_left == 0 {
            return None;
        }
        let source = self.includes.load(path.text()?).map_err(|problem| match problem.location {
            Some(_) => problems.add(problem),
            None => problems.report(&path.span, problem),
        });
        let source = source.ok()?;
        let name = source.name().to_owned();
        if self.open.contains(&name) {
            let circle = format!("{} includes {name}", self.open.join(" includes "));
            return problems.refuse(&path.span, "these includes form a cycle", circle);
        }
        if self.open.len() > MAX_INCLUDE_DEPTH {
            return problems.refuse(
                &path.span,
                "includes are nested more than three deep",
                "include this file from higher up",
            );
        }
        // Each byte included is parsed again, so the limit is on the work done, with a floor for tiny files.
        self.bytes_left = self.bytes_left.saturating_sub(source.text().len().max(256) * 8);
        if self.bytes_left == 0 {
            return problems.refuse(
                &path.span,
                "includes add more than the limit of 1 MiB to this flow",
                "split the flow",
            );
        }
        let root = read_yaml(&source).map_err(|problem| problems.add(problem)).ok()?;
        if !self.files.contains(&name) {
            self.files.push(name.clone());
        }
        self.open.push(name);
        if let Some(steps) = root.items() {
            self.list(steps, scope, inherited);
        } else if let Some(fields) = Fields::read(&root, "an included file", &[MANIFEST, STATE, ALLOW], problems) {
            if let Some(effects) = fields.node("expected_user_effects") {
                let warning = Diagnostic::warning("the effects of an included file are not checked");
                problems.report(&effects.span, warning.help("declare them in the flow that includes it"));
            }
            for node in STATE.iter().filter_map(|key| fields.raw(key.name)) {
                let problem = Diagnostic::error("an included file cannot set the state that a flow starts in");
                problems
                    .report(&node.span, problem.help("move this key to the flow or the config, or use a `mock` step"));
            }
            let mut scope = scope.clone();
            scope.data.extend(fields.node("data"));
            self.manifest(&fields, &scope, &inherited.with(&Allowances::read(&fields)));
        }
        self.open.pop();
        Some(())
    }
}

fn action_help(written: &str) -> String {
    let synonym = match fold(written).as_str() {
        "goto" | "navigate" | "visit" => Some("open"),
        "sleep" | "pause" => Some("wait"),
        "evaluate" => Some("eval"),
        "tap" | "dblclick" | "doubleclick" => Some("click"),
        _ => None,
    };
    alternatives(synonym.unwrap_or(written), ACTIONS.iter().map(|syntax| syntax.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_goes_with_a_target_or_is_refused() {
        let read = |step: &str| {
            let source = Source::new("a.yaml", &format!("steps: [{{action: {step}}}]"));
            let parsed = parse("a", &source, &Config::default(), &NoIncludes);
            parsed.value.map_or_else(|| parsed.problems[0].message.clone(), |flow| flow.steps[0].action.title())
        };
        assert_eq!(read("click, target: Edit, near: Gull"), r#"click "Edit" near "Gull""#);
        assert_eq!(read("press, key: Enter, near: Gull"), "`near` needs a `target`");
        assert_eq!(read("click, target: Edit, near: ''"), "`near` is empty");
        assert_eq!(read("click, target: Edit, near: [a]"), "`near` must be text");
        assert_eq!(
            read("assert, selector: a, expect: visible, near: Gull"),
            "unknown key `near` in this `assert` step"
        );
        for syntax in ACTIONS {
            let has = |name| syntax.keys.iter().any(|key| key.name == name);
            assert_eq!(has("target"), has("near"), "{}", syntax.name);
        }
    }

    impl Includes for &[(&str, &str)] {
        fn load(&self, path: &str) -> Result<Arc<Source>, Diagnostic> {
            let found = self.iter().find(|(name, _)| *name == path);
            found.map(|(name, text)| Source::new(*name, text)).ok_or_else(|| Diagnostic::error("no such file"))
        }
    }

    fn read(text: &str, files: &[(&str, &str)]) -> Parsed<Flow> {
        parse("f", &Source::new("f.yaml", text), &Config::default(), &files)
    }

    fn titles(text: &str, files: &[(&str, &str)]) -> Vec<String> {
        let parsed = read(text, files);
        assert_eq!(parsed.problems, []);
        parsed.value.unwrap().steps.iter().map(|step| step.action.title()).collect()
    }

    #[test]
    fn every_problem_is_reported_at_once() {
        let parsed = read(
            "name: many\ntimeout: 30\nowner: ada\nexpected_user_efects: []\nallow: [broken-imag, check-failed]\nsteps:\n\
             - action: clik\n- action: click\n  target: #save\n- action: assert_text\n  expcted: Saved\n\
             - action: click\n  target: Save\n  expected: Saved\n- action: fill\n  target: Name\n  value: {data.name}\n\
             - {action: assert, selector: p, expect: visibel}\n- {action: open, url: '{baseurl}/{data.page}'}\n\
             - action: assert_text\n  expected: Order #12\n- click: Save\n- {action: wait, duration: soon}\n",
            &[],
        );
        assert!(parsed.value.is_none());
        insta::assert_snapshot!(parsed.problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
    }

    #[test]
    fn other_spellings_of_keys_and_actions_are_understood() {
        let text = "requiresAuth: yes\npriority: haute\nsteps:\n- {Action: Assert-Text, text: Hi}\n\
                    - {action: upload, target: '#f', files: a.pdf}\n- {action: screenshot, path: a.png}\n";
        assert_eq!(titles(text, &[]), ["assert_text \"Hi\"", "upload \"#f\"", "screenshot \"a.png\""]);
        let flow = read(text, &[]).value.unwrap();
        assert!(flow.requires_auth && flow.priority == Priority::High);
    }

    #[test]
    fn every_listed_action_can_be_built() {
        let keys = "url: /, target: a, value: 1, key: a, option: a, file: a, to: top, duration: 1, size: 400x400, js: a, \
                    expected: visible, selector: a, filename: a, http: /, description: a, local: a, request: /, name: a, user: a";
        for Syntax { name, keys: shape, .. } in
            ACTIONS.iter().filter(|it| !["include", "read_back", "mail", "assert_order"].contains(&it.name))
        {
            let own = keys.split(", ").filter(|pair| {
                let key = pair.split(':').next().unwrap();
                key == "description"
                    || shape.iter().any(|known| known.name == key || *name == "assert" && key == "expected")
            });
            let own = own.chain((*name == "advance").then_some("by: 1s"));
            let text = format!("steps: [{{action: {name}, {}}}]", own.collect::<Vec<_>>().join(", "));
            let config = Config::parse(&Source::new("c", "users: {a: {username: a}}")).value.unwrap();
            let flow = parse("f", &Source::new("f", &text), &config, &NoIncludes).value.expect(name);
            assert!(flow.steps[0].action.title().starts_with(name));
        }
    }

    #[test]
    fn an_include_sees_the_data_of_its_includer_first() {
        let shared = [("s.yaml", "data: {a: inner, b: own}\nsteps: [{action: click, target: '{data.a} {data.b}'}]")];
        assert_eq!(
            titles("data: {a: outer}\nsteps: [{action: include, path: s.yaml}]", &shared),
            ["click \"outer own\""]
        );
    }

    #[test]
    fn includes_are_bounded() {
        let including =
            |path: &str, times| format!("steps:\n{}", format!("- {{action: include, path: {path}}}\n").repeat(times));
        let refusal = |times, last: &str| {
            let texts =
                [including("b", times), including("c", times), last.to_owned(), "- {action: wait, duration: 1}".into()];
            let files: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(texts.iter().map(String::as_str)).collect();
            read(&including("a", times), &files).problems.first().map(|problem| problem.message.clone())
        };
        assert_eq!(refusal(1, "- {action: wait, duration: 1}"), None);
        assert!(refusal(1, &including("d", 1)).unwrap().contains("three deep"));
        assert!(refusal(1, &including("a", 1)).unwrap().contains("cycle"));
        assert!(refusal(200, "- {action: wait, duration: 1}").unwrap().contains("limit"));
    }

    #[test]
    fn a_rubric_is_a_question_at_the_end_of_its_stage() {
        let text = "stages:\n- {name: list, steps: [{action: open, url: /}], rubric: Seven rows}";
        assert_eq!(titles(text, &[]), ["open \"/\"", "llm-check \"list\""]);
    }

    #[test]
    fn covers_takes_globs_folders_and_names_with_brackets() {
        let flow =
            read("covers: ['src/*.css', ./lib/, 'app/[id]/**']\nsteps: [{action: open, url: /}]", &[]).value.unwrap();
        let files = ["src/a.css", "lib/x/y.ts", "app/[id]/page.tsx", "src/deep/a.css", "library/y.ts"];
        assert_eq!(files.map(|file| flow.covers.is_match(file)), [true, true, true, false, false]);
    }
}
