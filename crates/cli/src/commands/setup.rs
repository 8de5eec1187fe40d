//! The commands for getting started: `init`, `doctor` and `look`, and the stop hook that `init` offers.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Read};

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use serde_json::{Value as Json, json};
use uiproof::gate::StopDecision;
use uiproof::{Agent, AgentFile, InitOptions, LookAt, LookOptions, Viewport};

use super::prelude::*;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set a project up: a config, and a first suite from a crawl of the app
    #[command(
        after_help = "Examples:\n  uiproof init\n  uiproof init --agent\n  uiproof init --agent codex,cursor\n  uiproof init --start 'cargo run -- --port {port}'"
    )]
    Init(Init),
    /// Try Node, the driver, the browser, the config, the app and the judge, and say how to fix each
    #[command(after_help = "Example:\n  uiproof doctor")]
    Doctor,
    /// Print a page's text, and its controls as steps for a flow
    #[command(
        after_help = "Examples:\n  uiproof look /cart\n  uiproof look http://localhost:3000\n  uiproof look --after checkout"
    )]
    Look(Look),
    /// A coding agent's stop hook: hold it back while its UI change is unverified
    #[command(after_help = "Example:\n  echo '{}' | uiproof stop-hook")]
    StopHook,
}

#[derive(clap::Args)]
pub struct Init {
    /// The app's address, in place of what is detected
    #[arg(long)]
    url: Option<String>,
    /// The command that starts the app, in place of what is detected; {port} becomes a free port
    #[arg(long, value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    start: Option<String>,
    /// How many pages to crawl; with 0 the app is not started
    #[arg(long, value_name = "N", default_value_t = InitOptions::default().max_pages)]
    max_pages: usize,
    /// Write the files for coding agents without asking. Name some parts, some agents or both; by default all parts,
    /// for Claude Code and each agent that has files in the project
    #[arg(long, value_name = "NAMES", num_args = 0.., value_delimiter = ',',
        value_parser = PossibleValuesParser::new(PARTS.map(|part| part.0).into_iter().chain(AGENTS.map(|agent| agent.0))))]
    agent: Option<Vec<String>>,
    /// Write none of them, and do not ask
    #[arg(long, conflicts_with = "agent")]
    no_agent: bool,
}

const AGENTS: [(&str, Agent); 4] =
    [("claude", Agent::ClaudeCode), ("codex", Agent::Codex), ("cursor", Agent::Cursor), ("gemini", Agent::GeminiCli)];

const PARTS: [(&str, AgentFile, &str); 3] = [
    ("skill", AgentFile::Skill, "a skill that teaches a coding agent to prove its UI changes"),
    ("hook", AgentFile::Hook, "a hook that holds the agent back while its change is unverified"),
    ("mcp", AgentFile::Mcp, "uiproof's MCP server"),
];

#[derive(clap::Args)]
pub struct Look {
    /// An address, or a path in the project's app
    #[arg(default_value = "/")]
    page: String,
    /// Run this flow's steps, and look at where they lead
    #[arg(long, value_name = "FLOW", conflicts_with = "page")]
    after: Option<PathBuf>,
    /// Sign in first, even if the page does not ask for it
    #[arg(long)]
    signed_in: bool,
    /// The window's size
    #[arg(long, value_name = "WxH", value_parser = |text: &str| Viewport::parse(text).ok_or(Viewport::WANTED))]
    viewport: Option<Viewport>,
    /// Look at the app at this address, whatever the config says
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

pub fn execute(command: &Command, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    match command {
        Command::Init(args) => init(args, &Project::open(dir)?, terminal),
        Command::Doctor => {
            let diagnosis = with_engine(terminal, async |engine| engine.doctor(dir).await)?;
            terminal.conclude(&diagnosis, || diagnosis.to_string());
            Ok(diagnosis.exit())
        }
        Command::Look(args) => {
            let project = open(dir, args.base_url.as_deref())?.with_session_app();
            let mut options =
                LookOptions::new(args.after.clone().map_or(LookAt::Page(args.page.clone()), LookAt::After));
            (options.signed_in, options.viewport) = (args.signed_in, args.viewport);
            let result = with_engine(terminal, async |engine| engine.look(&project, &options).await)?;
            terminal.conclude(&result, || result.to_string());
            Ok(result.exit())
        }
        Command::StopHook => stop_hook(dir),
    }
}

fn init(args: &Init, project: &Project, terminal: &Terminal) -> Result<Exit, Error> {
    let mut options = InitOptions::default();
    (options.url, options.start, options.max_pages) = (args.url.clone(), args.start.clone(), args.max_pages);
    let is_named = |name: &str| args.agent.iter().flatten().any(|named| named == name);
    let names_agents = AGENTS.iter().any(|(name, _)| is_named(name));
    let is_meant = |(name, agent): &(&str, Agent)| match names_agents {
        true => is_named(name),
        false => *agent == Agent::ClaudeCode || agent.is_used_in(project),
    };
    let (agents, others): (Vec<_>, Vec<_>) = AGENTS.into_iter().partition(is_meant);
    let missing = |file: AgentFile| -> BTreeSet<_> {
        agents.iter().filter(|(_, agent)| !agent.has(file, project)).map(|(_, agent)| agent.path_of(file)).collect()
    };
    let is_wanted = |(part, file, what): &(&str, AgentFile, &str)| match &args.agent {
        Some(_) => is_named(part) || !PARTS.iter().any(|(part, ..)| is_named(part)),
        None if args.no_agent => false,
        None => {
            let places = Vec::from_iter(missing(*file)).join(", ");
            !places.is_empty() && terminal.confirms(&format!("Add {what}, in {places}?"))
        }
    };
    options.agent = PARTS.into_iter().filter(is_wanted).map(|(_, file, _)| file).collect();
    options.for_agents = agents.iter().map(|(_, agent)| *agent).collect();
    let mut result = with_engine(terminal, async |engine| engine.init(project, &options).await)?;
    let has_any = AGENTS.iter().any(|(_, agent)| PARTS.iter().any(|(_, file, _)| agent.has(*file, project)));
    if !args.no_agent && !terminal.can_ask() && !has_any {
        result
            .notes
            .push("`uiproof init --agent` adds a skill, a stop hook and the MCP server for a coding agent".into());
    } else if !options.agent.is_empty() && !names_agents && !others.is_empty() {
        let names: Vec<_> = others.iter().map(|(name, _)| *name).collect();
        result.notes.push(format!("`uiproof init --agent {}` sets up those agents too", names.join(",")));
    }
    terminal.conclude(&result, || result.to_string());
    Ok(result.exit())
}

/// JSON in and out, and exit 0 for every decision. Codex and Gemini CLI speak Claude Code's protocol, and Cursor its own.
fn stop_hook(dir: &Path) -> Result<Exit, Error> {
    let mut input = String::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin().take(1 << 24).read_to_string(&mut input).ok();
    }
    let event = serde_json::from_str::<Json>(&input).unwrap_or_default();
    // Only this follows the agent into a worktree: the hook's own folder stays the first one.
    let cwd = event["cwd"].as_str().map(Path::new);
    // An agent that does not say is taken to have been held, so that the holds come to an end.
    let was_held = event["stop_hook_active"] != false && event["loop_count"] != 0;
    let (is_cursor, dir) = (event["loop_count"].is_number(), uiproof::agent::project_around(dir));
    let terminal = Terminal::new(true);
    let decision = match is_cursor && event["status"] != "completed" {
        // The user has stopped the agent, or it has failed.
        true => Ok(StopDecision::Stop),
        false => with_engine(&terminal, async |engine| engine.stop_hook(&dir, cwd, was_held).await),
    };
    let told = |reason: &str| crate::mcp::shortened(&report::with_users_command(reason));
    let answer = match decision {
        Ok(StopDecision::Stop) => json!({}),
        Ok(StopDecision::Hold(reason)) if is_cursor => json!({"followup_message": told(&reason)}),
        // Cursor has no message for the user alone.
        _ if is_cursor => json!({}),
        Ok(StopDecision::Hold(reason)) => json!({"decision": "block", "reason": told(&reason)}),
        Ok(StopDecision::StopWithWarning(warning)) => json!({"systemMessage": report::with_users_command(&warning)}),
        Err(error) => json!({"systemMessage": told(&format!("uiproof: the UI change is not verified; {error}"))}),
    };
    terminal.conclude(&answer, String::new);
    Ok(Exit::Proven)
}
