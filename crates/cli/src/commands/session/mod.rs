//! A live session from a shell: `act`, `save-flow` and `end-session`. And `record`, for a person.

mod client;
mod protocol;
mod server;

use std::time::Duration;

use uiproof::session::{ActOptions, LiveSession, RecordOptions, SaveOptions};
use uiproof_core::text::duration;

use self::protocol::Request;
use super::prelude::*;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take steps in a page that stays open, and print what they change
    #[command(
        after_help = "Examples:\n  uiproof act '{action: open, url: /cart}' '{action: click, target: Pay}'\n  uiproof act '{action: assert_text, expected: Paid}'\n  uiproof act --keys 'viewport: 390x844' '{action: open, url: /}'"
    )]
    Act(Act),
    /// Write the session's steps as a flow, if it passes in a fresh context and has a real check
    #[command(after_help = "Examples:\n  uiproof save-flow pay\n  uiproof save-flow orders/cancel --drop 3,4")]
    SaveFlow {
        #[command(flatten)]
        flow: Flow,
        /// Leave out the steps with these numbers
        #[arg(long, value_name = "N", value_delimiter = ',')]
        drop: Vec<usize>,
    },
    /// End the session without saving it
    #[command(after_help = "Example:\n  uiproof end-session")]
    EndSession,
    /// Open a window in which your clicks and typing become a flow
    #[command(after_help = "Examples:\n  uiproof record pay\n  uiproof record orders/cancel /orders")]
    Record(Record),
    /// The process that keeps a session between commands
    #[command(hide = true)]
    ServeSession(Idle),
}

#[derive(clap::Args)]
pub struct Act {
    /// Steps of a flow, as YAML; - reads them from stdin. With none, the whole page is printed
    #[arg(value_name = "STEP")]
    steps: Vec<String>,
    /// End the session so far, and begin a new one
    #[arg(long)]
    restart: bool,
    /// Begin a new session with these keys of a flow, as in 'requires_auth: true'
    #[arg(long, value_name = "YAML")]
    keys: Option<String>,
    /// Keep a picture of the page
    #[arg(long)]
    screenshot: bool,
    /// Begin with the app at this address, whatever the config says
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    idle: Idle,
}

#[derive(clap::Args)]
pub struct Flow {
    /// The flow's path below visual-tests/, without the suffix
    name: String,
    /// Keys for the flow, as in 'tags: [cart]'
    #[arg(long, value_name = "YAML")]
    keys: Option<String>,
    /// Mark the flow as one that writes real data
    #[arg(long)]
    side_effects: bool,
    /// Run such a flow once more without asking
    #[arg(long)]
    yes: bool,
    /// Replace a flow of that name
    #[arg(long)]
    overwrite: bool,
}

#[derive(clap::Args)]
pub struct Record {
    #[command(flatten)]
    flow: Flow,
    /// The page to begin on: an address, or a path in the project's app
    #[arg(default_value = "/")]
    page: String,
    /// Test the app at this address, whatever the config says
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

#[derive(clap::Args)]
pub struct Idle {
    /// End a live session after this long without a call [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = idle_time)]
    idle: Option<Duration>,
}

fn idle_time(text: &str) -> Result<Duration, &'static str> {
    duration::parse(text)
        .filter(|time| (1..=86_400).contains(&time.as_secs()))
        .ok_or("a time from 1s to a day, such as 30m")
}

impl Idle {
    pub fn limit(&self) -> Duration {
        self.idle.unwrap_or(LiveSession::IDLE)
    }
}

impl Flow {
    fn options(&self) -> SaveOptions {
        let mut options = SaveOptions::new(&self.name);
        (options.keys, options.side_effects) = (self.keys.clone(), self.side_effects);
        (options.confirmed, options.overwrite) = (self.yes, self.overwrite);
        options
    }
}

impl Act {
    fn options(&self) -> Result<ActOptions, Error> {
        let read = |step: &String| match step.as_str() {
            "-" => std::io::read_to_string(std::io::stdin()),
            _ => Ok(step.clone()),
        };
        let steps: Vec<_> = (self.steps.iter().map(read).collect::<Result<_, _>>())
            .map_err(|error| Diagnostic::error(format!("stdin cannot be read: {error}")))?;
        let mut options = ActOptions::new(steps.iter().map(|step| step.as_str().into()).collect());
        (options.restart, options.keys, options.screenshot) = (self.restart, self.keys.clone(), self.screenshot);
        // The session has the environment of the command that began it, and this one may have set more.
        let is_named = |name: &str| steps.iter().chain(&self.keys).any(|text| text.contains(&format!("${{{name}}}")));
        let all = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        options.variables = all.filter(|(name, _)| is_named(name)).collect();
        Ok(options)
    }
}

pub fn execute(command: &Command, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let (request, idle) = match command {
        Command::Act(args) => (Request::Act(args.options()?, args.base_url.clone()), args.idle.limit()),
        Command::SaveFlow { flow, drop } => {
            let mut options = flow.options();
            options.drop.clone_from(drop);
            (Request::Save(options), LiveSession::IDLE)
        }
        Command::EndSession => (Request::End, LiveSession::IDLE),
        Command::Record(args) => return record(args, dir, terminal),
        Command::ServeSession(idle) => return server::serve(dir, idle.limit(), terminal),
    };
    let reply = client::ask(dir, &request, idle, terminal)?;
    terminal.conclude(&reply.document, || reply.text.clone());
    Ok(reply.exit)
}

fn record(args: &Record, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let (project, options) =
        (open(dir, args.base_url.as_deref())?, RecordOptions::new(&args.page, args.flow.options()));
    let mut viewing = terminal.viewing;
    viewing.headed = true;
    let result = with_engine(terminal, async |engine| engine.with_viewing(viewing).record(&project, &options).await)?;
    terminal.conclude(&result, || result.to_string());
    Ok(result.exit())
}
