//! The parts of `project.json` that only the gate reads. A fault in them does not stop other commands.

use super::{ProjectFile, folder_inside, port, text};
use crate::prelude::*;
use crate::project::config::Config;

/// `agents.verification`.
#[derive(Debug, Clone)]
pub struct VerificationSettings {
    /// Whether `selectorStrategy` is `strict`, as it is by default in a project that has the file.
    pub strict: bool,
    /// Whether `verify` exports specs: the project has a `project.json`, or its config has `test_dir`.
    pub exports: bool,
    /// Where specs are exported to.
    pub test_dir: String,
    /// Where screenshots are copied to, in a project that has a `project.json`.
    pub screenshot_dir: Option<String>,
    /// How many passes in a row a flow needs after a fix.
    pub required_passes: usize,
    /// How long one run of the fix command may take.
    pub fix_timeout: Duration,
}

/// What a step of `postChangeWorkflow` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StepKind {
    /// Runs a command to its end.
    Command,
    /// Starts a command that keeps running.
    Process,
    /// Runs the flows for the changed files.
    PlaywrightCheck,
}

/// One step of `postChangeWorkflow`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct WorkflowStep {
    /// Its `name`, `id` or command.
    pub name: String,
    /// What it does.
    #[serde(rename = "type")]
    pub kind: StepKind,
    /// Its shell command.
    pub command: Option<String>,
    /// Whether its failure ends the workflow.
    pub required: bool,
    /// When it runs, as written.
    pub condition: Option<String>,
    /// The address that answers once a process is ready, from `url` or `port`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl ProjectFile {
    /// `agents.verification`, with its defaults and what `config` overrides.
    pub fn verification(&self, config: &Config) -> Result<VerificationSettings, Diagnostic> {
        let get = |key: &str| self.node.as_ref()?.get("agents.verification")?.get(key);
        let number = |key: &str, default: usize, most: usize| match get(key) {
            None => Ok(default),
            Some(node) => (node.text().and_then(|text| text.parse().ok()).filter(|n| (1..=most).contains(n)))
                .ok_or_else(|| Diagnostic::error(format!("`{key}` must be from 1 to {most}")).at(&node.span)),
        };
        let folder = |key: &str| {
            let refusal =
                |node: &Node| Diagnostic::error(format!("`{key}` must be a folder inside the project")).at(&node.span);
            get(key).map(|node| node.text().and_then(folder_inside).ok_or_else(|| refusal(node))).transpose()
        };
        let test_dir = config.test_dir.clone().or(folder("testDir")?);
        let screenshot_dir = folder("screenshotDir")?.unwrap_or_else(|| "ai-tmp/verification/screenshots".to_owned());
        let strict = match get("selectorStrategy") {
            None => self.node.is_some(),
            Some(node) => match node.text().map(str::to_lowercase).as_deref() {
                Some("strict") => true,
                Some("flexible") => false,
                _ => return Err(Diagnostic::error("`selectorStrategy` must be strict or flexible").at(&node.span)),
            },
        };
        Ok(VerificationSettings {
            strict,
            exports: self.node.is_some() || test_dir.is_some(),
            test_dir: test_dir.unwrap_or_else(|| "tests/ui-verify".to_owned()),
            screenshot_dir: self.node.is_some().then_some(screenshot_dir),
            required_passes: number("requiredPasses", 3, 10)?,
            fix_timeout: Duration::from_secs(60 * number("fixAttemptTimeoutMinutes", 5, 30)? as u64),
        })
    }

    /// The steps of `postChangeWorkflow`; none if there is no workflow.
    pub fn workflow(&self) -> Result<Vec<WorkflowStep>, Diagnostic> {
        let Some(workflow) = self.node.as_ref().and_then(|root| root.get("postChangeWorkflow")) else {
            return Ok(Vec::new());
        };
        let steps = if workflow.entries().is_some() { workflow.get("steps") } else { Some(workflow) };
        let Some(steps) = steps else { return Ok(Vec::new()) };
        let refusal = || Diagnostic::error("the steps of `postChangeWorkflow` must be a list").at(&steps.span);
        steps.items().ok_or_else(refusal)?.iter().map(read_step).collect()
    }
}

fn read_step(node: &Node) -> Result<WorkflowStep, Diagnostic> {
    let refuse = |key: &str, message: &str| Diagnostic::error(message).at(&node.get(key).unwrap_or(node).span);
    let kind = match text(node, "type").map(|kind| kind.to_lowercase().replace('_', "-")).as_deref() {
        None | Some("command") => StepKind::Command,
        Some("process") => StepKind::Process,
        Some("playwright-check") => StepKind::PlaywrightCheck,
        Some(_) => return Err(refuse("type", "a step's `type` must be command, process or playwright-check")),
    };
    let command = text(node, "command").or_else(|| node.filled().map(str::to_owned));
    if command.is_none() && kind != StepKind::PlaywrightCheck {
        return Err(refuse("command", "this step needs a `command`"));
    }
    let required = match text(node, "required").as_deref() {
        None | Some("true") => true,
        Some("false") => false,
        Some(_) => return Err(refuse("required", "`required` must be true or false")),
    };
    let name = text(node, "name").or_else(|| text(node, "id")).or_else(|| command.clone());
    Ok(WorkflowStep {
        name: name.unwrap_or_else(|| "playwright-check".to_owned()),
        url: text(node, "url").or(port(node, &["port"])?.map(|port| format!("http://localhost:{port}"))),
        condition: text(node, "condition"),
        kind,
        command,
        required,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Source;

    fn parse(text: &str) -> ProjectFile {
        ProjectFile::parse(&Source::new("project.json", text)).unwrap()
    }

    #[test]
    fn a_step_is_a_required_command_unless_it_says_otherwise() {
        let file =
            parse(r#"{"postChangeWorkflow": ["make", {"id": "x", "type": "playwright-check", "required": false}]}"#);
        let steps: Vec<_> = file.workflow().unwrap().into_iter().map(|s| (s.name, s.kind, s.required)).collect();
        assert_eq!(steps, [("make".into(), StepKind::Command, true), ("x".into(), StepKind::PlaywrightCheck, false)]);
    }

    #[test]
    fn specs_are_exported_only_where_a_file_asks_for_them() {
        let config = |text: &str| Config::parse(&Source::new("_config.yaml", text)).value;
        let folder = |file: &ProjectFile, text: &str| {
            let settings = file.verification(&config(text).unwrap()).unwrap();
            settings.exports.then_some(settings.test_dir)
        };
        assert_eq!(folder(&ProjectFile::default(), ""), None);
        assert_eq!(folder(&ProjectFile::default(), "testDir: e2e").unwrap(), "e2e");
        assert_eq!(folder(&parse("{}"), "").unwrap(), "tests/ui-verify");
        assert!(config("test_dir: ../elsewhere").is_none());
    }

    #[test]
    fn faults_point_at_their_line() {
        let file = parse("{\"postChangeWorkflow\": {\"steps\": [{\n\"type\": \"comand\"}]}}");
        assert_eq!(file.workflow().unwrap_err().location.unwrap().line, 2);
        let file = parse("{\"agents\": {\"verification\": {\n\n\"testDir\": \"../elsewhere\"}}}");
        assert_eq!(file.verification(&Config::default()).unwrap_err().location.unwrap().line, 3);
    }
}
