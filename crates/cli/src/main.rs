//! The `uiproof` command: arguments in, text and an exit code out. The work is the library's.

mod args;
mod browser;
mod capture;
mod gate;
mod github;
mod inert;
mod judging;
mod mcp;
mod notify;
mod panics;
mod report_page;
mod setup;
mod signals;
mod terminal;
mod ux;
mod watch;

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use uiproof::{
    BrowserChoice, CancellationToken, Demo, Diagnostic, Engine, Error, Event, Exit, Expectation, ProbeCheck,
    ProbeOptions, ProbeSpec, Project, Reporter, RunOptions, RunResult, Validation, report,
};

use args::{Cli, Command};
use terminal::Terminal;

fn main() -> ExitCode {
    panics::keep_quiet();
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
    match &cli.command {
        Command::Run(args) => {
            let mut options = RunOptions::of(args.selection());
            (options.workers, options.update_baselines) = (args.workers.map(usize::from), args.update_baselines);
            options.app.clone_from(&args.app);
            options.trace = args.trace.into();
            options.shard = args.shard;
            let (project, browser) = (open(&cli.dir, args.base_url.as_deref())?, args.browser.choice()?);
            if args.watch {
                return watch::execute(&project, &options, browser, terminal);
            }
            Ok(run(&project, &options, browser, terminal)?.exit())
        }
        Command::Merge { folders } => {
            let project = Project::open(&cli.dir)?;
            let result = with_engine(terminal, async |engine| engine.merge(&project, folders).await)?;
            terminal.annotate(&report::Report::of_run(&result));
            conclude_run(&project, &result, terminal);
            Ok(result.exit())
        }
        Command::Probe(args) => {
            let (spec, project) = (probe_spec(&cli.dir, args, terminal)?, open(&cli.dir, args.base_url.as_deref())?);
            let mut options = ProbeOptions::default();
            (options.confidence, options.skip_auth) = (args.confidence.into(), args.skip_auth);
            let browser = args.browser.choice()?;
            let result = with_engine(terminal, async |engine| {
                engine.clone().with_browser(browser).probe(&project, &spec, &options).await
            })?;
            terminal.conclude(&result, || report::probe(&result));
            Ok(result.exit())
        }
        Command::Gate(command) => gate::execute(command, &cli.dir, terminal),
        Command::Judging(command) => judging::execute(command, &cli.dir, terminal),
        Command::Ux(args) => ux::execute(args, &cli.dir, terminal),
        Command::Capture(args) => capture::execute(args, &cli.dir, terminal),
        Command::Report(args) => report_page::execute(args, &cli.dir, terminal),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut <Cli as clap::CommandFactory>::command(), "uiproof", &mut script);
            let script = String::from_utf8_lossy(&script);
            terminal.conclude(&serde_json::json!({"script": script}), || script.to_string());
            Ok(Exit::Proven)
        }
        Command::Setup(command) => setup::execute(command, &cli.dir, terminal),
        Command::Mcp => mcp::serve(&cli.dir),
        Command::Notify(args) => Ok(notify::execute(args, &cli.dir, terminal)),
        Command::Validate { files } => {
            let validation = Validation::of(&cli.dir, files)?;
            terminal.conclude(&validation, || report::validation(&validation));
            Ok(validation.exit())
        }
        Command::Schema { name } => {
            let schema = uiproof::schema(name);
            terminal.conclude(&schema, || report::json(&schema));
            Ok(Exit::Proven)
        }
        Command::Demo { out } => {
            let shop = Demo::start()?;
            terminal.warn("Running six flows on a small shop. Three bugs are planted in it.\n");
            let exit = Demo::exit(&run(
                &shop.project(cli.dir.join(out))?,
                &RunOptions::default(),
                BrowserChoice::default(),
                terminal,
            )?);
            if exit == Exit::Proven {
                terminal.warn(&format!(
                    "\nAll three planted bugs were found. The flows are in {}.",
                    out.join("visual-tests").display()
                ));
            }
            Ok(exit)
        }
    }
}

fn open(dir: &Path, base_url: Option<&str>) -> Result<Project, Error> {
    base_url.into_iter().try_fold(Project::open(dir)?, Project::with_base_url)
}

fn with_engine<T>(terminal: &Terminal, command: impl AsyncFnOnce(&Engine) -> Result<T, Error>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.map_err(|error| Error::Infrastructure(error.to_string()))?.block_on(async {
        let cancel = CancellationToken::new();
        signals::listen(cancel.clone());
        command(&Engine::new().with_viewing(terminal.viewing).with_reporter(terminal.clone()).with_cancellation(cancel))
            .await
    })
}

fn run(
    project: &Project,
    options: &RunOptions,
    browser: BrowserChoice,
    terminal: &Terminal,
) -> Result<RunResult, Error> {
    let result =
        with_engine(terminal, async |engine| engine.clone().with_browser(browser).run(project, options).await)?;
    conclude_run(project, &result, terminal);
    Ok(result)
}

fn conclude_run(project: &Project, result: &RunResult, terminal: &Terminal) {
    let (results, here) = (project.results_dir(), Path::new(".").canonicalize().unwrap_or_default());
    terminal.conclude(result, || {
        report::summary(result, &results.strip_prefix(&here).unwrap_or(&results).display().to_string())
    });
}

fn probe_spec(dir: &Path, args: &args::Probe, terminal: &Terminal) -> Result<ProbeSpec, Error> {
    let mut spec = ProbeSpec::default();
    let on_page = |selector: &String, expect| ProbeCheck::new(&args.subject, selector, expect);
    spec.checks.extend(args.visible.iter().map(|selector| on_page(selector, Expectation::Visible)));
    spec.checks.extend(args.absent.iter().map(|selector| on_page(selector, Expectation::Absent)));
    for [selector, expect] in args.check.as_chunks().0 {
        let refuse = |help| Diagnostic::error(format!("unknown expectation `{expect}`")).help(help);
        spec.checks.push(on_page(selector, Expectation::parse(expect).map_err(refuse)?));
    }
    let (spec, warnings) = match args.subject.as_str() {
        _ if !spec.checks.is_empty() => (spec, Vec::new()),
        url if url.contains("://") => {
            return Err(Diagnostic::error("this probe has no checks")
                .help("add --visible, --absent or --check")
                .into());
        }
        "-" => Project::read_probe_spec("stdin", Ok(std::io::stdin()))?,
        file => Project::read_probe_spec(file, File::open(dir.join(file)))?,
    };
    warnings.iter().for_each(|warning| terminal.report(Event::ProblemFound(warning)));
    Ok(spec)
}
