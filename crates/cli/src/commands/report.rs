//! `report`.

use std::process::{Command, Stdio};

use serde_json::json;

use super::prelude::*;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  uiproof report --open\n  uiproof report downloaded-results --rebuild")]
pub struct Args {
    /// A results folder, or a capture's [default: visual-tests/_results]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Open it in your browser
    #[arg(long)]
    open: bool,
    /// Build it and junit.xml anew, from the results of the latest run or verify
    #[arg(long)]
    rebuild: bool,
}

pub fn execute(args: &Args, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let (project, folder) = (Project::open(dir)?, args.folder.as_deref());
    let page = if args.rebuild { project.rebuild_report(folder) } else { project.report(folder) }?;
    if args.open {
        let opener = std::env::var("BROWSER").ok().filter(|name| !name.is_empty());
        let opener = opener.as_deref().unwrap_or(match std::env::consts::OS {
            "macos" => "open",
            "windows" => "explorer",
            _ => "xdg-open",
        });
        // The browser is the user's from here on, so it is not waited for.
        let opened =
            Command::new(opener).arg(&page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        opened.map_err(|error| {
            Error::Infrastructure(format!("`{opener}` could not open {}: {error}. Set BROWSER", page.display()))
        })?;
    }
    terminal.conclude(&json!({"report": page.to_string_lossy()}), || format!("{}\n", page.display()));
    Ok(Exit::Proven)
}
