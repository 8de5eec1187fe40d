//! `capture`.

use clap::ArgGroup;
use serde_json::json;
use uiproof::{CaptureOptions, CaptureTarget, Viewport};

use super::prelude::*;

#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("target").args(["url", "app", "electron", "rollback"]).required(true).multiple(true)),
    after_help = "Examples:\n  uiproof capture --url http://localhost:3000/cart --steps pay.yaml --out evidence\n  \
                  uiproof capture --electron main.js --steps pay.yaml\n  uiproof capture --rollback evidence"
)]
pub struct Args {
    /// A page on this machine
    #[arg(long)]
    url: Option<String>,
    /// The command that starts the app if it is down; {port} in it and in the URL becomes a free port
    #[arg(long, value_name = "CMD")]
    app: Option<String>,
    /// An Electron app's main script, folder or installed program
    #[arg(long, value_name = "ENTRY", conflicts_with_all = ["url", "app"])]
    electron: Option<PathBuf>,
    /// A flow: its actions are the behaviour, its checks the expectation
    #[arg(long, value_name = "FLOW", required_unless_present = "rollback")]
    steps: Option<PathBuf>,
    /// The evidence folder, inside the working directory [default: capture-DATE-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The window's size
    #[arg(long, value_name = "WxH", value_parser = |text: &str| Viewport::parse(text).ok_or(Viewport::WANTED))]
    viewport: Option<Viewport>,
    /// Start signed in, from a Playwright storage-state file
    #[arg(long, value_name = "FILE")]
    storage_state: Option<PathBuf>,
    /// Remove what a capture wrote into this folder, and nothing else
    #[arg(long, value_name = "DIR", conflicts_with_all = ["url", "app", "electron", "steps", "out"])]
    rollback: Option<PathBuf>,
}

pub fn execute(args: &Args, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let project = Project::open(dir)?;
    if let Some(folder) = &args.rollback {
        let removed = project.roll_back_capture(folder)?;
        terminal.conclude(&json!({"removed": removed}), || {
            format!("removed {} files from {}\n", removed.len(), folder.display())
        });
        return Ok(Exit::Proven);
    }
    let target = match (args.electron.clone(), args.app.clone(), args.url.clone()) {
        (Some(entry), ..) => Some(CaptureTarget::Electron(entry)),
        (_, Some(command), url) => Some(CaptureTarget::App { command, url }),
        (.., url) => url.map(CaptureTarget::Url),
    };
    let (target, steps) =
        target.zip(args.steps.as_ref()).ok_or_else(|| Diagnostic::error("capture needs a target and --steps"))?;
    let mut options = CaptureOptions::new(target, steps);
    (options.out, options.viewport, options.storage_state) =
        (args.out.clone(), args.viewport, args.storage_state.clone());
    let result = with_engine(terminal, async |engine| engine.capture(&project, &options).await)?;
    terminal.conclude(&result, || report::capture(&result));
    Ok(result.exit())
}
