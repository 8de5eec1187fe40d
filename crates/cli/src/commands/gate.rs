//! `plan`, `verify`, `export` and `quarantine`.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use uiproof::gate::{Changes, VerifyOptions};
use uiproof::{Diagnostic, Error, Exit, ExportOptions};

use crate::output::terminal::Terminal;
use crate::{open, with_engine};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say how a change would be verified, and why
    #[command(after_help = "Examples:\n  uiproof plan\n  uiproof plan --changed src/Cart.tsx --json")]
    Plan(Scope),
    /// Prove that a change ran, moved nothing else and broke nothing
    #[command(
        after_help = "Examples:\n  uiproof verify\n  uiproof verify --diff HEAD --chunk chunk.json\n  uiproof verify --skip --reason 'needs a card reader' --yes"
    )]
    Verify(Verify),
    /// Write flows as Playwright specs
    #[command(after_help = "Examples:\n  uiproof export\n  uiproof export checkout --out e2e")]
    Export {
        /// A flow's id, folder or tag, or words of its name; by default every flow
        filter: Vec<String>,
        /// The folder for the specs; by default the config's `test_dir`, or tests/ui-verify
        #[arg(long, value_name = "DIR")]
        out: Option<String>,
    },
    /// Set a flaky flow aside, and record the debt
    #[command(after_help = "Example:\n  uiproof quarantine checkout --reason 'races with the payment stub'")]
    Quarantine {
        /// The flow's id
        flow: String,
        /// Why, for test-debt.json
        #[arg(long, value_name = "TEXT", default_value = "flaky", value_parser = NonEmptyStringValueParser::new())]
        reason: String,
    },
}

#[derive(Args)]
pub struct Scope {
    /// These files have changed; by default git says which
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "diff")]
    changed: Vec<String>,
    /// Compare with the merge base of this reference, and not of the default branch
    #[arg(long, value_name = "REF")]
    diff: Option<String>,
    /// Test the web app at this address, and never start it
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("decision").args(["skip", "accept"]))]
pub struct Verify {
    #[command(flatten)]
    scope: Scope,
    /// Record the verdict in this chunk.json
    #[arg(long, value_name = "FILE")]
    chunk: Option<PathBuf>,
    /// Run this between up to three attempts; it gets the failure as JSON on stdin
    #[arg(long, value_name = "CMD", conflicts_with = "skip", value_parser = NonEmptyStringValueParser::new())]
    fix_command: Option<String>,
    /// Run a flow again even if it has sent a write, or is marked `side_effects`
    #[arg(long)]
    repeat_side_effects: bool,
    /// Compare with the base that runs at this address, and start none
    #[arg(long, value_name = "URL")]
    compare_url: Option<String>,
    /// Accept the differences that no flow checks, for this state of the change
    #[arg(long, requires = "reason")]
    accept: bool,
    /// Verify nothing, and record the changed files in test-debt.json
    #[arg(long, requires = "reason")]
    skip: bool,
    /// Why it is skipped or accepted
    #[arg(long, value_name = "TEXT", requires = "decision")]
    reason: Option<String>,
    /// Confirm that without being asked
    #[arg(long, requires = "decision")]
    yes: bool,
    #[command(flatten)]
    pub(super) browser: super::browser_flags::Args,
}

impl Scope {
    fn changes(&self) -> Changes {
        match &self.diff {
            Some(reference) => Changes::Since(reference.clone()),
            None if self.changed.is_empty() => Changes::WorkingTree,
            None => Changes::Files(self.changed.clone()),
        }
    }
}

pub fn execute(command: &Command, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    match command {
        Command::Plan(scope) => {
            let project = open(dir, scope.base_url.as_deref())?;
            let plan = with_engine(terminal, async |engine| engine.plan(&project, &scope.changes()).await)?;
            terminal.conclude(&plan, || plan.to_string());
            Ok(plan.exit())
        }
        Command::Verify(args) => {
            let project = open(dir, args.scope.base_url.as_deref())?;
            let warning = "This passes the gate without a browser, and adds the changed files to test-debt.json. Skip?";
            if args.skip && !args.yes && !terminal.confirms(warning) {
                return Err(Diagnostic::error("the skip is not confirmed")
                    .help("add --yes if the user wants it")
                    .into());
            }
            let question = "This accepts every difference from the base that no flow checks. Accept?";
            if args.accept && !args.yes && !terminal.confirms(question) {
                return Err(Diagnostic::error("accepting is not confirmed")
                    .help("add --yes if the user wants it")
                    .into());
            }
            let mut options = VerifyOptions::default();
            options.accept = args.reason.clone().filter(|_| args.accept);
            options.compare_url.clone_from(&args.compare_url);
            (options.changes, options.chunk) = (args.scope.changes(), args.chunk.clone());
            (options.fix_command, options.skip) = (args.fix_command.clone(), args.reason.clone().filter(|_| args.skip));
            options.repeat_side_effects = args.repeat_side_effects;
            let browser = args.browser.choice()?;
            let result =
                with_engine(terminal, async |engine| engine.with_browser(browser).verify(&project, &options).await)?;
            terminal.annotate(&uiproof::report::Report::of_verification(&result));
            terminal.conclude(&result, || result.to_string());
            Ok(result.exit())
        }
        Command::Export { filter, out } => {
            let (project, mut options) = (open(dir, None)?, ExportOptions::default());
            (options.filter, options.out) = (filter.clone(), out.clone());
            let result = with_engine(terminal, async |engine| engine.export(&project, &options).await)?;
            terminal.conclude(&result, || result.to_string());
            Ok(result.exit())
        }
        Command::Quarantine { flow, reason } => {
            let quarantined = open(dir, None)?.quarantine(flow, reason)?;
            terminal.conclude(&quarantined, || quarantined.to_string());
            Ok(Exit::Proven)
        }
    }
}
