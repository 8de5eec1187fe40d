//! The `uiproof` command: arguments in, text and an exit code out. The work is the library's.

mod args;
mod commands;
mod mcp;
mod output;
mod panics;
mod signals;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use uiproof::{CancellationToken, Diagnostic, Engine, Error, Exit, Project, Validation};

use args::{Cli, Command};
use commands::{capture, gate, install_browser, judging, notify, probe, report, run, session, setup, ux};
use output::terminal::Terminal;

fn main() -> ExitCode {
    panics::keep_quiet();
    output::log::start();
    signals::end_with_launcher();
    let exit = match Cli::try_parse() {
        Ok(cli) => {
            let terminal = Terminal::of(&cli);
            let exit = panics::contained(|| execute(&cli, &terminal)).unwrap_or_else(|error| terminal.fail(&error));
            if terminal.has_lost_result() && !notify::is_meant() { exit.max(Exit::Infrastructure) } else { exit }
        }
        Err(usage) if usage.use_stderr() => {
            let text = usage.to_string();
            let problem = Diagnostic::error(text.trim_start_matches("error: ").trim_end());
            let exit = Terminal::new(std::env::args_os().any(|word| word == "--json")).fail(&problem.into());
            if notify::is_meant() { Exit::Proven } else { exit }
        }
        Err(help) => {
            help.print().ok();
            Exit::Proven
        }
    };
    ExitCode::from(exit.code())
}

fn execute(cli: &Cli, terminal: &Terminal) -> Result<Exit, Error> {
    install_browser::offer(cli, terminal)?;
    match &cli.command {
        Command::Run(args) => run::execute(args, &cli.dir, terminal),
        Command::Merge { folders } => run::merge(folders, &cli.dir, terminal),
        Command::Probe(args) => probe::execute(args, &cli.dir, terminal),
        Command::Gate(command) => gate::execute(command, &cli.dir, terminal),
        Command::Judging(command) => judging::execute(command, &cli.dir, terminal),
        Command::Ux(args) => ux::execute(args, &cli.dir, terminal),
        Command::Capture(args) => capture::execute(args, &cli.dir, terminal),
        Command::Report(args) => report::execute(args, &cli.dir, terminal),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut <Cli as clap::CommandFactory>::command(), "uiproof", &mut script);
            let script = String::from_utf8_lossy(&script);
            terminal.conclude(&serde_json::json!({"script": script}), || script.to_string());
            Ok(Exit::Proven)
        }
        Command::Setup(command) => setup::execute(command, &cli.dir, terminal),
        Command::InstallBrowser(args) => install_browser::execute(args, terminal),
        Command::Session(command) => session::execute(command, &cli.dir, terminal),
        Command::Mcp { idle } => mcp::serve(&cli.dir, idle.limit()),
        Command::Notify(args) => Ok(notify::execute(args, &cli.dir, terminal)),
        Command::Validate { files } => {
            let validation = Validation::of(&cli.dir, files)?;
            terminal.conclude(&validation, || validation.to_string());
            Ok(validation.exit())
        }
        Command::Schema { name } => {
            let schema = uiproof::schema(name);
            terminal.conclude(&schema, || uiproof_core::text::json(&schema));
            Ok(Exit::Proven)
        }
        Command::Demo { out } => run::demo(out, &cli.dir, terminal),
    }
}

fn open(dir: &Path, base_url: Option<&str>) -> Result<Project, Error> {
    base_url.into_iter().try_fold(Project::open(dir)?, Project::with_base_url)
}

fn runtime() -> Result<tokio::runtime::Runtime, Error> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.map_err(|error| Error::Infrastructure(error.to_string()))
}

fn with_engine<T>(terminal: &Terminal, command: impl AsyncFnOnce(Engine) -> Result<T, Error>) -> Result<T, Error> {
    runtime()?.block_on(async {
        let cancel = CancellationToken::new();
        signals::listen(cancel.clone());
        command(Engine::new().with_viewing(terminal.viewing).with_reporter(terminal.clone()).with_cancellation(cancel))
            .await
    })
}
