//! `notify`. It always exits 0, so that no script fails over its mail.

use clap::CommandFactory;
use uiproof::{Notice, NotifyOptions, Occasion};

use super::prelude::*;

#[derive(clap::Args)]
#[command(after_help = "Nothing is sent without .architect-team-notify.json. The exit code is always 0.\n\n\
                        Examples:\n  uiproof notify issue_discovered --project Shop --summary 'Orders are lost'\n  \
                        uiproof notify run_start --details '18 flows as a buyer' --plan-file plan.md")]
pub struct Args {
    /// run_start, phase_start, phase_complete, waiting_on_agents, agents_complete, issue_discovered, git_commit,
    /// deploy, run_complete or heartbeat
    event: Occasion,
    /// The name that the subject starts with [default: the folder's]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// The news in one line
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<String>,
    /// What is about to happen, or what came of it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    details: Option<String>,
    /// Where the run stands
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    progress: Option<String>,
    /// What comes next
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next_step: Option<String>,
    /// Each agent with its task or outcome, separated by semicolons
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    agents: Option<String>,
    /// A file to show in the mail; may be repeated
    #[arg(long, value_name = "FILE")]
    plan_file: Vec<PathBuf>,
    /// The phase that the run is in
    #[arg(long, value_name = "NAME")]
    phase: Option<String>,
    /// The commit in question
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
    /// What was deployed
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// What names the run
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// How long the run has taken
    #[arg(long, value_name = "TIME")]
    elapsed: Option<String>,
    /// How many rounds of testing there have been
    #[arg(long, value_name = "N")]
    qa_cycles: Option<String>,
    /// How many agents have been given work
    #[arg(long, value_name = "N")]
    agents_dispatched: Option<String>,
    /// The settings, in place of .architect-team-notify.json
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Whether a command line that cannot be parsed was meant for `notify`.
pub fn is_meant() -> bool {
    let matches = crate::args::Cli::command().ignore_errors(true).try_get_matches();
    matches.is_ok_and(|matches| matches.subcommand_name() == Some("notify"))
}

pub fn execute(args: &Args, dir: &Path, terminal: &Terminal) -> Exit {
    let text = |flag: &Option<String>| flag.clone().unwrap_or_default();
    let notice = Notice::new(args.event)
        .project(text(&args.project))
        .summary(text(&args.summary))
        .details(text(&args.details))
        .progress(text(&args.progress))
        .next_step(text(&args.next_step))
        .agents(text(&args.agents))
        .phase(text(&args.phase))
        .commit(text(&args.commit))
        .layer(text(&args.layer))
        .run_id(text(&args.run_id))
        .elapsed(text(&args.elapsed))
        .qa_cycles(text(&args.qa_cycles))
        .agents_dispatched(text(&args.agents_dispatched));
    let mut options = NotifyOptions::default();
    (options.config, options.plan_files) = (args.config.clone(), args.plan_file.clone());
    match with_engine(terminal, async |engine| Ok(engine.notify(dir, notice, &options).await)) {
        Ok(result) => {
            result.problems.iter().for_each(|problem| terminal.warn(problem.to_string().trim_end()));
            terminal.conclude(&result, || match result.sent_to.as_slice() {
                [] => String::new(),
                addresses => format!("sent {} to {}\n", args.event, addresses.join(", ")),
            });
        }
        Err(error) => _ = terminal.fail(&error),
    }
    Exit::Proven
}
