//! The flow that a session has so far.

use serde_json::Map;
use uiproof_core::flow::{Line, Script};
use uiproof_core::text::duration::display;

use super::variables::Variables;
use crate::commands::prelude::*;
use crate::runner::live::{SentWrite, Taken};

/// The id of a session's flow, and so the folder of its evidence.
const ID: &str = "_session";

#[derive(Clone)]
pub(super) struct Draft {
    /// The steps that have held, without a secret in them.
    pub script: Script,
    pub secrets: Secrets,
    pub bindings: Bindings,
    pub writes: Vec<SentWrite>,
    /// Whether the flow sets or advances the page's clock.
    pub has_clock: bool,
}

pub(super) fn ends_when(idle: Duration) -> String {
    format!("A session ends when it is saved, or after {} without a call", display(idle).trim_end_matches(" 0s"))
}

/// A flow's keys beside its steps, from YAML.
pub(super) fn read_keys(text: Option<&str>) -> Result<Map<String, Json>> {
    let read = text.map(|text| flow::read_fragment(&Source::new("keys", text))).transpose()?;
    match read.unwrap_or_default() {
        Json::Null => Ok(Map::new()),
        Json::Object(keys) if !keys.contains_key("steps") && !keys.contains_key("stages") => Ok(keys),
        _ => Err(Error::input(
            "`keys` must be a flow's keys without its steps",
            "write them as in `requires_auth: true`",
        )),
    }
}

/// The steps that a call was given, each as data or in a text.
fn read_steps(given: &[Json]) -> Result<Vec<Line>> {
    let mut steps = Vec::new();
    for item in given {
        let read = item.as_str().map(|text| flow::read_fragment(&Source::new("step", text))).transpose();
        let read = read.map_err(|problem| of_step(steps.len(), problem))?.unwrap_or_else(|| item.clone());
        for step in if let Json::Array(list) = read { list } else { vec![read] } {
            let Some(keys) = step.as_object().filter(|keys| !keys.is_empty()).cloned() else {
                let problem = Diagnostic::error("it has no keys").help("write it as {action: click, target: Save}");
                return Err(of_step(steps.len(), problem).into());
            };
            steps.push(Line(keys));
        }
    }
    Ok(steps)
}

/// `problem` as an error of a part of the call. Its line is not quoted, since a password may be in it.
fn of_part(part: &str, problem: Diagnostic) -> Diagnostic {
    let mut error = Diagnostic::error(format!("{part}: {}", problem.message));
    error.help = problem.help.filter(|help| help != "it is ignored");
    error
}

fn of_step(index: usize, problem: Diagnostic) -> Diagnostic {
    of_part(&format!("step {} of this call", index + 1), problem)
}

impl Draft {
    pub fn new(engine: &Engine, project: &Project, keys: Option<&str>) -> Result<Self> {
        let CommandContext { secrets, mut bindings, evidence, .. } = CommandContext::new(engine, project);
        let script = Script { keys: read_keys(keys)?, steps: Vec::new() };
        let warnings = secrets.learn_config(&project.config, &mut bindings);
        warnings.into_iter().for_each(|warning| engine.emit(Event::ProblemFound(&secrets.publish(warning))));
        evidence.prepare().map_err(Error::infrastructure)?;
        Ok(Self { script, secrets, bindings, writes: Vec::new(), has_clock: false })
    }

    /// The context in which its steps are taken.
    pub fn command<'a>(&self, engine: &'a Engine, project: &'a Project) -> Result<CommandContext<'a>> {
        let mut command = CommandContext::new(engine, project);
        (command.secrets, command.bindings) = (self.secrets.clone(), self.bindings.clone());
        let error = command.load_login().into_iter().find(Diagnostic::is_error);
        match error.filter(|_| self.is_set("requires_auth")) {
            Some(error) => Err(self.secrets.publish(error).into()),
            None => Ok(command),
        }
    }

    fn is_set(&self, key: &str) -> bool {
        self.script.keys.get(key).is_some_and(|value| value != false)
    }

    pub fn has_written(&self) -> bool {
        self.writes.iter().any(|write| !write.is_mocked)
    }

    /// Whether it says so, or has written to another machine.
    pub fn has_side_effects(&self) -> bool {
        let is_declared = self.script.keys.contains_key("side_effects");
        self.is_set("side_effects") || !is_declared && self.writes.iter().any(|write| write.is_remote)
    }

    /// Adds `steps`, and gives the whole flow. After an error the draft is of no use.
    pub fn add(
        &mut self,
        project: &Project,
        steps: &[Json],
        variables: &BTreeMap<String, String>,
        idle: Duration,
    ) -> Result<Flow> {
        for (name, value) in variables.iter().filter(|(_, value)| !value.is_empty()) {
            self.secrets.add(value, &format!("${{{name}}}"));
            self.bindings.env.insert(name.clone(), value.clone());
        }
        let known = self.script.steps.len();
        self.script.steps.extend(read_steps(steps)?);
        let not_open = || {
            let help = format!("begin with a step such as {{action: open, url: /}}. {}", ends_when(idle));
            Error::input("no page is open", help)
        };
        if self.script.steps.is_empty() {
            return Err(not_open());
        }
        let listing = self.script.to_listing();
        let (source, first_line) = (Source::new(ID, &listing), listing.lines().count() - self.script.steps.len() + 1);
        let Parsed { value, mut problems } = flow::parse(ID, &source, &project.config, project);
        let of_variables = value.iter().flat_map(|flow| self.secrets.learn_flow(flow, &mut self.bindings));
        problems.extend(of_variables.filter(Diagnostic::is_error));
        // A key that is not understood would be saved with its step, and do nothing.
        let mut problems: Vec<_> = (problems.into_iter().map(|problem| self.secrets.publish(problem)))
            .filter_map(|mut problem| match problem.location.take_if(|at| at.file == ID) {
                Some(at) if at.line >= first_line => {
                    Some(of_step((at.line - first_line).saturating_sub(known), problem))
                }
                Some(_) => Some(of_part("in `keys`", problem)),
                None => Some(problem).filter(Diagnostic::is_error),
            })
            .collect();
        problems.truncate(8);
        let script = Script::of(&source, project).filter(|_| problems.is_empty());
        let (Some(flow), Some(script)) = (value, script) else { return Err(Error::Input(problems)) };
        let first_page = flow.steps.iter().find(|step| step.action.kind() != flow::ActionKind::Setup);
        if first_page.is_some_and(|step| step.action.needs_page()) {
            return Err(not_open());
        }
        (self.script, self.has_clock) = (script, flow.state.clock.is_some());
        self.script.steps[known..].iter().for_each(|step| Variables::learn_typed(step, &self.secrets));
        Ok(flow)
    }

    /// Keeps the steps that have held, with variables for what the next run must not or cannot take from a file.
    pub fn keep(&mut self, project: &Project, taken: &mut Taken, is_new_page: bool, base_url: Option<&str>) {
        self.script.steps.truncate(taken.held);
        if is_new_page {
            self.writes.clear();
        }
        self.writes.extend(taken.writes.iter().cloned());
        if taken.has_signed_in {
            self.script.keys.insert("requires_auth".to_owned(), true.into());
            taken
                .notes
                .push("signed in, since the page asked for that; the flow gets `requires_auth: true`".to_owned());
        }
        taken.notes.extend(self.keep_secrets_out(project, base_url).into_iter().map(|name| {
            format!(
                "a secret became ${{{name}}}, which must be set wherever the flow runs. A made-up one needs no variable \
                 if it has {{session_id}} in it"
            )
        }));
    }

    /// Gives the names of the new variables that must yet be set.
    pub fn keep_secrets_out(&mut self, project: &Project, base_url: Option<&str>) -> Vec<String> {
        Variables::new(project, &self.secrets, &mut self.bindings, base_url).put_into(&mut self.script)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(keys: &str, calls: &[Json]) -> Result<Draft> {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join("visual-tests/_shared/go.yaml"), "[{action: open, url: /}, {action: reload}]")
            .unwrap();
        let project = Project::open(&dir).unwrap();
        let mut draft = Draft::new(&Engine::new(), &project, Some(keys))?;
        for call in calls {
            draft.add(&project, call.as_array().unwrap(), &BTreeMap::new(), Duration::from_secs(900))?;
        }
        Ok(draft)
    }

    #[test]
    fn steps_come_as_data_or_as_look_prints_them() {
        let steps = json!(["{action: include, path: _shared/go}", {"Action": "FILL", "target": "A", "value": ""},
            "- { action: fill, target: Pin, value: 007 }  # required\n- { action: assert-text, text: Hi }"]);
        insta::assert_snapshot!(added("requiresAuth: yes", &[steps]).unwrap().script.to_listing());
    }

    #[test]
    fn a_bad_argument_is_named_with_its_step() {
        let open = json!([{"action": "open", "url": "/"}]);
        let refusal = |keys, call| added(keys, &[open.clone(), call]).err().unwrap().to_string();
        let refusals = [
            refusal("", json!([{"action": "reload"}, {"action": "clik"}, {"action": "fill", "target": "A"}])),
            refusal("", json!([{"action": "reload", "colour": "red"}, {"url": "/"}])),
            refusal("", json!(["{action: reload}", 7])),
            refusal("", json!(["{action: fill, target: Password, value: 'hunter22"])),
            refusal("", json!([{"action": "fill", "target": "A", "value": "${UIPROOF_NO_SUCH}"}])),
            refusal("viewport: wide", json!([])),
            refusal("- a", json!([])),
            added("", &[json!([{"action": "click", "target": "A"}])]).err().unwrap().to_string(),
        ];
        insta::assert_snapshot!(refusals.join("\n\n"));
    }
}
