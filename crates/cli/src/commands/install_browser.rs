//! `install-browser`, and the offer to run it before a command that has no browser.

use uiproof::{BrowserChoice, BrowserKind, Engine};

use super::prelude::*;
use super::{gate, judging, session, setup};
use crate::args::{Cli, Command};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  uiproof install-browser\n  uiproof install-browser --headed\n  \
                        uiproof install-browser firefox --with-deps")]
pub struct Args {
    /// chromium, firefox or webkit. Of Chromium, it is the headless shell, or with --headed the full browser
    #[arg(default_value = "chromium")]
    name: BrowserKind,
    /// Install the system's libraries for it too; needs root, or sudo without a password
    #[arg(long)]
    with_deps: bool,
}

pub fn execute(args: &Args, terminal: &Terminal) -> Result<Exit, Error> {
    with_engine(terminal, async |engine| engine.install_browser(args.name, args.with_deps).await)?;
    let name = args.name.name();
    terminal.conclude(&serde_json::json!({"installed": name}), || format!("{name} is installed\n"));
    Ok(Exit::Proven)
}

/// Asks a person whether to install the browser that the command will lack. After a no, the command says what to do.
pub fn offer(cli: &Cli, terminal: &Terminal) -> Result<(), Error> {
    let Some(choice) = browser_of(&cli.command).filter(|_| terminal.can_ask() && !terminal.is_json()) else {
        return Ok(());
    };
    let engine = Engine::new().with_viewing(terminal.viewing).with_browser(choice).with_reporter(terminal.clone());
    if !engine.lacks_browser(&cli.dir) || !terminal.confirms("No browser was found. Download Playwright's Chromium?") {
        return Ok(());
    }
    // No signal handler is installed here, since it would stay, and swallow a Ctrl-C at the command's own questions.
    crate::runtime()?.block_on(engine.install_browser(BrowserKind::Chromium, false))
}

/// The browser that `command` opens, if it usually opens one.
fn browser_of(command: &Command) -> Option<BrowserChoice> {
    match command {
        Command::Run(args) => args.browser.choice().ok(),
        Command::Probe(args) => args.browser.choice().ok(),
        Command::Gate(gate::Command::Verify(args)) => args.browser.choice().ok(),
        Command::Judging(judging::Command::Judge(_) | judging::Command::Calibrate(_))
        | Command::Setup(setup::Command::Init(_) | setup::Command::Look(_) | setup::Command::Doctor)
        | Command::Session(session::Command::Act(_) | session::Command::Record(_))
        | Command::Capture(_)
        | Command::Ux(_)
        | Command::Demo { .. } => Some(BrowserChoice::default()),
        _ => None,
    }
}
