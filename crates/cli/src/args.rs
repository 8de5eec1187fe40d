//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use uiproof_core::text::duration::parse as parse_duration;

const EXIT_CODES: &str = "\
Exit codes:
  0    proven                 3    bad usage or input
  1    a finding in the app   4    undecided: needs a judge, a person or an answer
  2    infrastructure         130  interrupted";

/// Proves that a UI works: drives a real browser, keeps the evidence, and says PASS only with proof.
#[derive(Parser)]
#[command(name = "uiproof", version, after_help = EXIT_CODES)]
pub struct Cli {
    /// Work in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".", hide_default_value = true)]
    pub dir: PathBuf,
    /// Print exactly one JSON document; progress goes to stderr
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub viewing: ViewingArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Watching flows")]
pub struct ViewingArgs {
    /// Show the browser's window
    #[arg(long, global = true)]
    pub headed: bool,
    /// Pause before each action, as in 500ms
    #[arg(long, global = true, value_name = "TIME", value_parser = pause)]
    pub slow_mo: Option<std::time::Duration>,
    /// Keep a screenshot of each state of a flow, for the report
    #[arg(long, global = true)]
    pub filmstrip: bool,
}

/// As flows write times: `500ms`, `2s`, or a number of milliseconds.
fn pause(text: &str) -> Result<std::time::Duration, &'static str> {
    parse_duration(text).filter(|pause| pause.as_secs() < 60).ok_or("a time below a minute, such as 500ms or 2s")
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the flows in visual-tests/
    #[command(after_help = "Examples:\n  uiproof run\n  uiproof run checkout --workers 1\n  uiproof run --diff main")]
    Run(Box<crate::commands::run::Args>),
    /// Join the results of shards into those of one run
    #[command(after_help = "Example:\n  uiproof merge shard-1 shard-2 shard-3")]
    Merge {
        /// A copy of each shard's visual-tests/_results, or one folder with all the copies in it
        #[arg(value_name = "DIR", required = true)]
        folders: Vec<PathBuf>,
    },
    /// Check claims about pages, once
    #[command(
        after_help = "Examples:\n  uiproof probe spec.yaml\n  uiproof probe http://localhost:3000/cart --visible '#pay' --absent .spinner\n  uiproof probe /cart --check h1 'text-contains:Your cart'"
    )]
    Probe(crate::commands::probe::Args),
    #[command(flatten)]
    Gate(crate::commands::gate::Command),
    #[command(flatten)]
    Judging(crate::commands::judging::Command),
    /// Keep evidence from before and after a behaviour
    Capture(crate::commands::capture::Args),
    #[command(flatten)]
    Setup(crate::commands::setup::Command),
    /// Download a browser
    InstallBrowser(crate::commands::install_browser::Args),
    #[command(flatten)]
    Session(crate::commands::session::Command),
    /// Find, open or rebuild the HTML report
    Report(crate::commands::report::Args),
    /// Serve the commands to a coding agent as MCP tools, on stdin and stdout
    #[command(after_help = "Example:\n  claude mcp add uiproof -- uiproof mcp")]
    Mcp {
        #[command(flatten)]
        idle: crate::commands::session::Idle,
    },
    /// Mail an event to those who subscribe to it
    Notify(Box<crate::commands::notify::Args>),
    /// Test a live site as a persona: their task, and what lies next to it
    Ux(Box<crate::commands::ux::Args>),
    /// Report every problem in the config and the flows, without a browser
    #[command(after_help = "Examples:\n  uiproof validate\n  uiproof validate visual-tests/cart.yaml")]
    Validate {
        /// Flows or probe specs; by default the whole suite
        files: Vec<PathBuf>,
    },
    /// Print the JSON Schema of a file that you write or that uiproof writes
    #[command(after_help = "Examples:\n  uiproof schema flow\n  uiproof schema results > results.schema.json")]
    Schema {
        #[arg(value_parser = uiproof::schema_names(), default_value = "flow")]
        name: String,
    },
    /// Print a shell's completions
    #[command(
        after_help = "Examples:\n  source <(uiproof completions bash)\n  uiproof completions fish > ~/.config/fish/completions/uiproof.fish"
    )]
    Completions { shell: clap_complete::Shell },
    /// Run flows on a small built-in shop with planted bugs
    #[command(after_help = "Examples:\n  uiproof demo\n  uiproof demo --headed --slow-mo 500ms")]
    Demo {
        /// The folder for its flows and evidence
        #[arg(long, value_name = "DIR", default_value = "uiproof-demo")]
        out: PathBuf,
    },
}
