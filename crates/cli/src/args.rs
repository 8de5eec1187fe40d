//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use uiproof::{Confidence, SCHEMAS, Selection, TraceMode};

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
    #[arg(long, global = true, value_name = "TIME", value_parser = uiproof::Viewing::pause)]
    pub slow_mo: Option<std::time::Duration>,
    /// Keep a screenshot of each state of a flow, for the report
    #[arg(long, global = true)]
    pub filmstrip: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the flows in visual-tests/
    #[command(after_help = "Examples:\n  uiproof run\n  uiproof run checkout --workers 1\n  uiproof run --diff main")]
    Run(Box<Run>),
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
    Probe(Probe),
    #[command(flatten)]
    Gate(crate::gate::Command),
    #[command(flatten)]
    Judging(crate::judging::Command),
    /// Keep evidence from before and after a behaviour
    Capture(crate::capture::Args),
    #[command(flatten)]
    Setup(crate::setup::Command),
    /// Find, open or rebuild the HTML report
    Report(crate::report_page::Args),
    /// Serve the commands to a coding agent as MCP tools, on stdin and stdout
    #[command(after_help = "Example:\n  claude mcp add uiproof -- uiproof mcp")]
    Mcp,
    /// Mail an event to those who subscribe to it
    Notify(Box<crate::notify::Args>),
    /// Test a live site as a persona: their task, and what lies next to it
    Ux(Box<crate::ux::Args>),
    /// Report every problem in the config and the flows, without a browser
    #[command(after_help = "Examples:\n  uiproof validate\n  uiproof validate visual-tests/cart.yaml")]
    Validate {
        /// Flows or probe specs; by default the whole suite
        files: Vec<PathBuf>,
    },
    /// Print the JSON Schema of a file that you write or that uiproof writes
    #[command(after_help = "Examples:\n  uiproof schema flow\n  uiproof schema results > results.schema.json")]
    Schema {
        #[arg(value_parser = SCHEMAS.to_vec(), default_value = SCHEMAS[0])]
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

#[derive(Args)]
pub struct Run {
    /// A flow's id, folder or tag, or words of its name
    filter: Vec<String>,
    /// Every flow: regressions first, then by priority (the default)
    #[arg(long, conflicts_with = "diff")]
    all: bool,
    /// The flows that cover what changed since REF, and the regressions
    #[arg(long, value_name = "REF")]
    diff: Option<String>,
    /// The flows that failed lately
    #[arg(long)]
    regressions: bool,
    /// The flows that start on a route of audit-results.json
    #[arg(long)]
    from_audit: bool,
    /// How many flows run at once
    #[arg(long, value_name = "N")]
    pub workers: Option<NonZeroUsize>,
    /// Test the app at this address, whatever the config says
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Run in this Electron app of project.json
    #[arg(long, value_name = "NAME", conflicts_with = "base_url")]
    pub app: Option<String>,
    /// Accept this run's pictures as the baselines of `assert_screenshot`
    #[arg(long)]
    pub update_baselines: bool,
    /// Keep a Playwright trace, without secrets, among the evidence of a flow
    #[arg(long, value_enum, value_name = "MODE", default_value = "off")]
    pub trace: Trace,
    /// Run one share of the flows, as in 2/3; `merge` joins the shares
    #[arg(long, value_name = "I/N")]
    pub shard: Option<uiproof::Shard>,
    /// After each save, run the flows that cover the saved file
    #[arg(long, conflicts_with = "shard")]
    pub watch: bool,
    #[command(flatten)]
    pub browser: crate::browser::Args,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Trace {
    Off,
    // The aliases are the names that Playwright Test has for these.
    #[value(alias = "retain-on-failure")]
    OnFailure,
    #[value(alias = "on")]
    Always,
}

impl From<Trace> for TraceMode {
    fn from(trace: Trace) -> Self {
        match trace {
            Trace::Off => Self::Off,
            Trace::OnFailure => Self::OnFailure,
            Trace::Always => Self::Always,
        }
    }
}

impl Run {
    /// The strongest of the scopes that were given.
    pub fn selection(&self) -> Selection {
        match &self.diff {
            _ if self.from_audit => Selection::FromAudit,
            Some(reference) => Selection::Diff(reference.clone()),
            None if !self.filter.is_empty() => Selection::Filter(self.filter.clone()),
            None if self.regressions => Selection::Regressions,
            None => Selection::All,
        }
    }
}

#[derive(Args)]
pub struct Probe {
    /// A spec file, or - for stdin. With checks as flags: an address, or a path in the project's app
    #[arg(value_name = "SPEC|PAGE")]
    pub subject: String,
    /// Expect a match of this selector to be visible
    #[arg(long, value_name = "SELECTOR")]
    pub visible: Vec<String>,
    /// Expect no match of this selector to show
    #[arg(long, value_name = "SELECTOR")]
    pub absent: Vec<String>,
    /// Any other check, as in --check '#pay' enabled
    #[arg(long, num_args = 2, value_names = ["SELECTOR", "EXPECTATION"])]
    pub check: Vec<String>,
    /// How sure the analysis was before the probe
    #[arg(long, value_enum, ignore_case = true, default_value = "high")]
    pub confidence: Level,
    /// Leave out the pages behind a login; the status is then `user-skipped`
    #[arg(long)]
    pub skip_auth: bool,
    #[command(flatten)]
    pub browser: crate::browser::Args,
    /// Test the app at this address, whatever the spec and the config say
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
}

#[derive(Clone, Copy, ValueEnum, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Level {
    High,
    Medium,
    Low,
}

impl From<Level> for Confidence {
    fn from(level: Level) -> Self {
        match level {
            Level::High => Self::High,
            Level::Medium => Self::Medium,
            Level::Low => Self::Low,
        }
    }
}
