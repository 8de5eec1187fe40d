//! The files that teach a coding agent to use uiproof, in the places where Claude Code looks for them.

use super::InitResult;
use crate::commands::prelude::*;

const SKILL: &str = include_str!("../../../agent/SKILL.md");

/// Something that `init` can write for a coding agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentFile {
    /// The skill that teaches the loop: look, write a flow, verify, read the failure.
    Skill,
    /// The hook that holds the agent back while its UI change is unverified.
    Hook,
    /// The entry for uiproof's MCP server.
    Mcp,
}

impl AgentFile {
    /// Where it goes, relative to the project.
    pub fn path(self) -> &'static str {
        match self {
            Self::Skill => ".claude/skills/uiproof/SKILL.md",
            Self::Hook => ".claude/settings.json",
            Self::Mcp => ".mcp.json",
        }
    }

    /// Whether `project` has it.
    pub fn is_in(self, project: &Project) -> bool {
        let source = project.source(&project.root.join(self.path()));
        source.is_ok_and(|source| source.text().contains(if self == Self::Hook { "stop-hook" } else { "uiproof" }))
    }

    pub(super) fn write(self, project: &Project, result: &mut InitResult) -> Result {
        let hook =
            json!({"type": "command", "command": "uiproof -C \"$CLAUDE_PROJECT_DIR\" stop-hook", "timeout": 900});
        let settings = match self {
            Self::Skill => return result.create(project, &project.root.join(self.path()), SKILL).map(drop),
            Self::Hook => json!({"hooks": {"Stop": [{"hooks": [hook]}]}}),
            Self::Mcp => json!({"mcpServers": {"uiproof": {"command": "uiproof", "args": ["mcp"]}}}),
        };
        if !result.create(project, &project.root.join(self.path()), &report::json(&settings))? && !self.is_in(project) {
            result.notes.push(format!("{} is yours, so add this to it: {settings}", self.path()));
        }
        Ok(())
    }
}
