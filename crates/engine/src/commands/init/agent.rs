//! The files that teach a coding agent to use uiproof, in the places where each agent looks for them.

use super::InitResult;
use super::program::Program;
use super::settings::{self, Entry};
use crate::commands::prelude::*;
use crate::project::agent::named_variables;

const SKILL: &str = include_str!("../../../agent/SKILL.md");
/// How long an agent gives `verify`, in seconds.
const TIME_LIMIT: u32 = 900;

/// A coding agent that `init` can set up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agent {
    /// Anthropic's Claude Code.
    ClaudeCode,
    /// OpenAI's Codex.
    Codex,
    /// Cursor's agent.
    Cursor,
    /// Google's Gemini CLI.
    GeminiCli,
}

/// Something that `init` can write for a coding agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentFile {
    /// The skill that teaches the loop: verify, act, save a flow, read the failure.
    Skill,
    /// The hook that holds the agent back while its UI change is unverified.
    Hook,
    /// The entry for uiproof's MCP server.
    Mcp,
}

impl AgentFile {
    /// Where it goes for Claude Code, relative to the project.
    pub fn path(self) -> &'static str {
        Agent::ClaudeCode.path_of(self)
    }

    /// Whether `project` has it for Claude Code.
    pub fn is_in(self, project: &Project) -> bool {
        Agent::ClaudeCode.has(self, project)
    }
}

impl Agent {
    /// Whether `project` has files of this agent.
    pub fn is_used_in(self, project: &Project) -> bool {
        let signs: &[_] = match self {
            Self::ClaudeCode => &[".claude", "CLAUDE.md"],
            Self::Codex => &[".codex"],
            Self::Cursor => &[".cursor", ".cursorrules"],
            Self::GeminiCli => &[".gemini", "GEMINI.md"],
        };
        signs.iter().any(|name| project.root.join(name).exists())
    }

    /// Where it looks for `file`, relative to the project.
    pub fn path_of(self, file: AgentFile) -> &'static str {
        match (self, file) {
            (Self::ClaudeCode, AgentFile::Skill) => ".claude/skills/uiproof/SKILL.md",
            (_, AgentFile::Skill) => ".agents/skills/uiproof/SKILL.md",
            (Self::ClaudeCode, AgentFile::Hook) => ".claude/settings.json",
            (Self::ClaudeCode, AgentFile::Mcp) => ".mcp.json",
            (Self::Codex, AgentFile::Hook) => ".codex/hooks.json",
            (Self::Codex, AgentFile::Mcp) => ".codex/config.toml",
            (Self::Cursor, AgentFile::Hook) => ".cursor/hooks.json",
            (Self::Cursor, AgentFile::Mcp) => ".cursor/mcp.json",
            (Self::GeminiCli, _) => ".gemini/settings.json",
        }
    }

    /// Whether `project` has `file` for it.
    pub fn has(self, file: AgentFile, project: &Project) -> bool {
        let Ok(source) = project.source(&project.root.join(self.path_of(file))) else { return false };
        self.entry(file, project).is_none_or(|entry| matches!(settings::with_entry(source.text(), &entry), Ok(None)))
    }

    /// What its settings need for `file`, unless that is a file of its own.
    fn entry(self, file: AgentFile, project: &Project) -> Option<Entry> {
        let program = Program::of(project);
        let hook = |event, folder, timeout| {
            let command = program.line(folder, "stop-hook");
            let hook = json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
            Entry::Hook { event, hook, version: None }
        };
        let mut args = program.words((self == Self::Cursor).then_some("${workspaceFolder}"), "mcp");
        let command = args.remove(0);
        Some(match (self, file) {
            (_, AgentFile::Skill) => return None,
            (Self::ClaudeCode, AgentFile::Hook) => hook("Stop", Some("$CLAUDE_PROJECT_DIR"), TIME_LIMIT),
            (Self::Codex, AgentFile::Hook) => hook("Stop", None, TIME_LIMIT),
            (Self::GeminiCli, AgentFile::Hook) => hook("AfterAgent", None, TIME_LIMIT * 1000),
            (Self::Cursor, AgentFile::Hook) => {
                // Cursor's own limit counts the holds of a whole conversation, and the hook has one for each request.
                let hook =
                    json!({"command": program.line(None, "stop-hook"), "timeout": TIME_LIMIT, "loop_limit": null});
                Entry::Hook { event: "stop", hook, version: Some(1) }
            }
            (Self::ClaudeCode, AgentFile::Mcp) => Entry::Server(json!({"command": command, "args": args})),
            (Self::Cursor, AgentFile::Mcp) => Entry::Server(json!({"type": "stdio", "command": command, "args": args})),
            (Self::GeminiCli, AgentFile::Mcp) => {
                // It withholds a variable whose name looks like a secret's, unless that is named.
                let env: BTreeMap<_, _> =
                    named_variables(project).into_iter().map(|it| (it.clone(), format!("${it}"))).collect();
                Entry::Server(json!({"command": command, "args": args, "env": env, "timeout": TIME_LIMIT * 1000}))
            }
            (Self::Codex, AgentFile::Mcp) => {
                // Codex passes on only the variables that are named.
                let own = ["UIPROOF_BROWSER", "UIPROOF_CACHE", "DISPLAY"].map(String::from);
                let names: BTreeSet<_> = named_variables(project).into_iter().chain(own).collect();
                let [args, names] =
                    [args, Vec::from_iter(names)].map(|list| list.iter().map(|it| json!(it)).join(", "));
                Entry::TomlServer(format!(
                    "command = \"{command}\"\nargs = [{args}]\nenv_vars = [{names}]\ntool_timeout_sec = {TIME_LIMIT}\n"
                ))
            }
        })
    }

    /// Writes `file`, or adds it to the settings that are there. Settings that cannot be read stay as they are.
    pub(super) fn write(self, file: AgentFile, project: &Project, result: &mut InitResult) -> Result {
        let (name, path) = (self.path_of(file).to_owned(), project.root.join(self.path_of(file)));
        let is_told = result.written.contains(&name) || result.updated.contains(&name);
        let Some(entry) = self.entry(file, project) else {
            return if is_told || result.kept.contains(&name) {
                Ok(())
            } else {
                result.create(project, &path, &skill(Program::of(project).typed())).map(drop)
            };
        };
        let is_new = path.symlink_metadata().is_err();
        let old = if is_new { Ok(String::new()) } else { read_settings(&path) };
        match old.and_then(|old| settings::with_entry(&old, &entry)) {
            Ok(Some(text)) => {
                files::write_durably(&path, text).map_err(Error::infrastructure)?;
                result.kept.retain(|kept| *kept != name);
                if is_new { &mut result.written } else { &mut result.updated }.extend((!is_told).then_some(name));
                result.notes.extend((self == Self::Codex && file == AgentFile::Hook).then(|| {
                    "Codex reads .codex/ once you trust the project, and runs the hook once you approve it in /hooks".to_owned()
                }));
            }
            Ok(None) if is_told || result.kept.contains(&name) => {}
            Ok(None) => result.kept.push(name),
            Err(why) => result.notes.push(format!("{name} stays as it is, because {why}. Add this to it: {entry}")),
        }
        Ok(())
    }
}

/// The skill, for an agent that types `command` to start uiproof.
fn skill(command: &str) -> String {
    uiproof_core::launcher::with_command(SKILL, command).replace("\nuiproof ", &format!("\n{command} "))
}

/// The file's text exactly, so that all of it can be written back.
fn read_settings(path: &Path) -> Result<String, settings::Refusal> {
    match fs::metadata(path)? {
        about if !about.is_file() => Err(settings::Refusal::NoFile),
        about if about.permissions().readonly() => Err(settings::Refusal::ReadOnly),
        _ => Ok(fs::read_to_string(path)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AGENTS: [Agent; 4] = [Agent::ClaudeCode, Agent::Codex, Agent::Cursor, Agent::GeminiCli];
    const FILES: [AgentFile; 3] = [AgentFile::Skill, AgentFile::Hook, AgentFile::Mcp];

    fn set_up(project: &Project) -> InitResult {
        let mut result = InitResult::default();
        AGENTS
            .iter()
            .cartesian_product(FILES)
            .for_each(|(agent, file)| agent.write(file, project, &mut result).unwrap());
        result
    }

    #[test]
    fn each_agent_gets_its_own_format_once() {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join("visual-tests/_config.yaml"), "credentials: {password: '${SHOP_KEY}'}").unwrap();
        let project = Project::open(&dir).unwrap();
        let written = set_up(&project).written;
        let shown = |name: &String| {
            format!("# {name}\n{}", fs::read_to_string(dir.path().join(name)).unwrap().replace(SKILL, ""))
        };
        insta::assert_snapshot!(written.iter().map(shown).join("\n"));
        let again = set_up(&project);
        assert_eq!((again.kept, again.written, again.updated), (written, vec![], vec![]));
        assert!(AGENTS.iter().cartesian_product(FILES).all(|(agent, file)| agent.has(file, &project)));
    }

    #[test]
    fn the_npm_package_is_started_without_the_path() {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join("node_modules/uiproof/bin/uiproof.js"), "").unwrap();
        let project = Project::open(&dir).unwrap();
        let shown = |name: &String| {
            let text = fs::read_to_string(dir.path().join(name)).unwrap();
            format!("# {name}\n{}", text.split_whitespace().join(" "))
        };
        let settings = set_up(&project).written.into_iter().filter(|name| !name.ends_with(".md")).collect_vec();
        insta::assert_snapshot!(settings.iter().map(shown).join("\n"));
        let skill = fs::read_to_string(dir.path().join(AgentFile::Skill.path())).unwrap();
        assert!(
            skill.contains("\nnpx uiproof verify") && !skill.contains("`uiproof ") && !skill.contains("\nuiproof ")
        );
        assert!(AGENTS.iter().cartesian_product(FILES).all(|(agent, file)| agent.has(file, &project)));
    }

    #[test]
    fn a_file_that_cannot_be_written_back_whole_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let utf16: Vec<_> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
        files::write(&dir.path().join(".mcp.json"), &utf16).unwrap();
        let notes = set_up(&Project::open(&dir).unwrap()).notes;
        assert_eq!(fs::read(dir.path().join(".mcp.json")).unwrap(), utf16);
        assert!(notes[0].starts_with(".mcp.json stays as it is") && notes[0].contains("mcpServers"), "{notes:?}");
    }
}
