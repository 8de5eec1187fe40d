//! `ux`.

use std::num::NonZeroUsize;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use uiproof::ux::{QuestionKind, Risk, UxOptions};

use super::prelude::*;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    uiproof ux --site http://localhost:3000 --persona 'a shopper' --objectives 'add a note' --flow add.yaml\n  \
    uiproof ux 'a clerk filing an invoice, using credentials in $CLERK_PASSWORD' --dev --username clerk\n  \
    uiproof ux briefs/clerk --keep --on-bug ./fix.sh")]
pub struct Args {
    /// A sentence, or a folder or file with a brief
    brief: Vec<String>,
    /// The live site
    #[arg(long, value_name = "URL", conflicts_with = "dev")]
    site: Option<String>,
    /// Test the project's dev environment, and start it if it is down
    #[arg(long)]
    dev: bool,
    /// Who uses the site
    #[arg(long, value_name = "TEXT")]
    persona: Option<String>,
    /// What they try to do
    #[arg(long, value_name = "TEXT")]
    objectives: Option<String>,
    /// The steps of that task; without it, the configured model writes them
    #[arg(long, value_name = "FILE")]
    flow: Option<PathBuf>,
    /// The name of the environment variable that holds the password
    #[arg(long, value_name = "ENV")]
    credentials: Option<String>,
    /// Who signs in
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// What kind of site it is; production needs a confirmation
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND")]
    environment: Option<Environment>,
    /// Confirm that flows may write to production
    #[arg(long)]
    yes: bool,
    /// Let the explorers do this too
    #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk())]
    allow: Vec<Risk>,
    /// How many flows run at most [default: 17]
    #[arg(long, value_name = "N")]
    max_flows: Option<NonZeroUsize>,
    /// How many pages are mapped at most [default: 40]
    #[arg(long, value_name = "N")]
    max_pages: Option<NonZeroUsize>,
    /// Map the site anew, and do not resume an unfinished run
    #[arg(long)]
    fresh: bool,
    /// Stop once the flows are written; the same command without this goes on
    #[arg(long)]
    proposal_first: bool,
    /// Run this for each bug, with its requirement file as the last argument
    #[arg(long, value_name = "CMD")]
    on_bug: Option<String>,
    /// Add the passing flows to the suite of `uiproof run`
    #[arg(long)]
    keep: bool,
    /// Commit the run's files, on a new branch if the default one is checked out
    #[arg(long)]
    commit: bool,
    /// Commit and push them
    #[arg(long)]
    push: bool,
    /// Let --commit and --push use the default branch
    #[arg(long)]
    allow_push_to_default: bool,
    /// The default
    #[arg(long, hide = true, conflicts_with_all = ["commit", "push"])]
    no_commit: bool,
    /// The default
    #[arg(long, hide = true, conflicts_with = "push")]
    no_push: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Environment {
    #[value(aliases = ["development", "local", "test"])]
    Dev,
    Staging,
    #[value(alias = "prod")]
    Production,
}

fn risk() -> impl TypedValueParser<Value = Risk> {
    PossibleValuesParser::new(Risk::ALL.map(Risk::name))
        .try_map(|name| Risk::ALL.into_iter().find(|risk| risk.name() == name).ok_or("no such risk"))
}

pub fn execute(args: &Args, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let project = Project::open(dir)?;
    let mut options = UxOptions::default();
    (options.brief, options.site, options.dev) = (Some(args.brief.join(" ")), args.site.clone(), args.dev);
    (options.persona, options.objectives) = (args.persona.clone(), args.objectives.clone());
    (options.flow, options.allow) = (args.flow.clone(), args.allow.clone());
    (options.credentials, options.username) = (args.credentials.clone(), args.username.clone());
    (options.production, options.confirmed) = (args.environment == Some(Environment::Production), args.yes);
    (options.max_flows, options.max_pages) = (args.max_flows.map(usize::from), args.max_pages.map(usize::from));
    (options.fresh, options.proposal_first) = (args.fresh, args.proposal_first);
    (options.on_bug, options.keep) = (args.on_bug.clone(), args.keep);
    (options.commit, options.push, options.allow_push_to_default) =
        (args.commit, args.push, args.allow_push_to_default);
    // Asked before any signal handler is in place, so that Ctrl-C ends the prompt.
    if let Some(question) = project.ux_question(&options)?.filter(|question| question.kind == QuestionKind::Production)
    {
        options.confirmed = terminal.confirms(question.text.trim_end_matches(" If so, add --yes."));
    }
    let result = with_engine(terminal, async |engine| engine.ux(&project, &options).await)?;
    terminal.annotate(&uiproof::report::Report::of_ux(&result));
    terminal.conclude(&result, || result.to_string());
    Ok(result.exit())
}
