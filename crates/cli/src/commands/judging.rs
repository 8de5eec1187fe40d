//! `judge`, `review` and `calibrate`.

use std::fs::File;
use std::num::NonZeroUsize;

use clap::Args;
use uiproof::Engine;
use uiproof::judging::ReviewPage;
use uiproof::judging::{CalibrateOptions, Decision, JudgeOptions, Subject};

use super::prelude::*;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have a flow's screens judged, and check the verdict against the data
    #[command(
        after_help = "Examples:\n  uiproof judge visual-tests/invoice.yaml\n  uiproof judge --adapter toybox --flow room-import --dry-run"
    )]
    Judge(Judge),
    /// List the open questions and changed screenshots, or decide them
    #[command(
        after_help = "Examples:\n  uiproof review --json\n  uiproof review --answer answers.json\n  uiproof review --serve"
    )]
    Review(Review),
    /// Measure the judge on your own screens, sound and broken
    #[command(after_help = "Examples:\n  uiproof calibrate\n  uiproof calibrate checkout --faults 1")]
    Calibrate(Calibrate),
}

#[derive(Args)]
pub struct Judge {
    /// A flow's file or id
    #[arg(value_name = "FLOW", required_unless_present = "flow", conflicts_with = "flow")]
    file: Option<String>,
    /// Use the config visual-tests/_adapters/NAME.yaml
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    /// A flow of the adapter's library
    #[arg(long, value_name = "NAME")]
    flow: Option<String>,
    /// Print the plan and the stages, and drive nothing
    #[arg(long)]
    dry_run: bool,
    /// Confirm that a flow with side effects may run
    #[arg(long)]
    yes: bool,
    /// Where the verdict's document goes
    #[arg(long, value_name = "FILE.md")]
    out: Option<PathBuf>,
    /// Test the app at this address, whatever the config says
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

#[derive(Args)]
pub struct Review {
    /// Take the answers in this JSON file, or - for stdin
    #[arg(long, value_name = "FILE")]
    answer: Vec<String>,
    /// Make this changed screenshot the baseline
    #[arg(long, value_name = "ID")]
    accept: Vec<String>,
    /// Mark this changed screenshot as wrong, and keep its baseline
    #[arg(long, value_name = "ID")]
    reject: Vec<String>,
    /// Take the decision on this changed screenshot back
    #[arg(long, value_name = "ID")]
    undo: Vec<String>,
    /// Also list what is decided, so that it can be overruled
    #[arg(long)]
    all: bool,
    /// Decide on a page in your browser, by keyboard
    #[arg(long, conflicts_with_all = ["answer", "accept", "reject", "undo"])]
    serve: bool,
    /// The page's port [default: a free one]
    #[arg(long, requires = "serve")]
    port: Option<u16>,
}

#[derive(Args)]
pub struct Calibrate {
    /// A flow's id, folder or tag, or words of its name
    filter: Vec<String>,
    /// Use the judge and the flows of visual-tests/_adapters/NAME.yaml
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    /// The most faults for one screen [default: each that fits]
    #[arg(long, value_name = "N")]
    faults: Option<NonZeroUsize>,
    /// Confirm that flows with side effects may run
    #[arg(long)]
    yes: bool,
    /// Test the app at this address, whatever the config says
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

pub fn execute(command: &Command, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    match command {
        Command::Judge(args) => judge(args, dir, terminal),
        Command::Review(args) => review(args, dir, terminal),
        Command::Calibrate(args) => {
            let (project, mut options) = (open(dir, args.base_url.as_deref())?, CalibrateOptions::default());
            (options.filter, options.confirmed) = (args.filter.clone(), args.yes);
            (options.adapter, options.faults) = (args.adapter.clone(), args.faults.map(usize::from));
            let result = with_engine(terminal, async |engine| engine.calibrate(&project, &options).await)?;
            terminal.conclude(&result, || report::calibration(&result));
            Ok(result.exit())
        }
    }
}

fn judge(args: &Judge, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let project = open(dir, args.base_url.as_deref())?;
    let mut subject = Subject::flow(args.file.clone().or(args.flow.clone()).unwrap_or_default());
    subject.adapter.clone_from(&args.adapter);
    let plan = Engine::new().plan_judgement(&project, &subject)?;
    if args.dry_run {
        terminal.conclude(&plan, || plan.to_string());
        return Ok(Exit::Proven);
    }
    let mut options = JudgeOptions::default();
    options.out.clone_from(&args.out);
    options.confirmed = args.yes
        || plan.side_effects && terminal.confirms(&format!("This flow writes real data to {}. Run it?", plan.app));
    let result = with_engine(terminal, async |engine| engine.judge(&project, &subject, &options).await)?;
    terminal.annotate(&report::Report::of_judgement(&result));
    terminal.conclude(&result, || result.to_string());
    Ok(result.exit())
}

fn review(args: &Review, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let (project, mut decisions) = (open(dir, None)?, Vec::new());
    for file in &args.answer {
        decisions.extend(match file.as_str() {
            "-" => Decision::read_answers("stdin", Ok(std::io::stdin()))?,
            file => Decision::read_answers(file, File::open(dir.join(file)))?,
        });
    }
    decisions.extend(args.accept.iter().cloned().map(Decision::Accept));
    decisions.extend(args.reject.iter().cloned().map(Decision::Reject));
    decisions.extend(args.undo.iter().cloned().map(Decision::Undo));
    let review = if args.serve {
        let page = ReviewPage::open(&project, args.port.unwrap_or(0))?;
        with_engine(terminal, async |engine| {
            terminal.warn(&format!("Open {} and choose Quit there when you are done.", page.url()));
            page.serve(engine.cancellation())
        })?
    } else {
        project.review(&decisions)?
    };
    terminal.conclude(&review, || if args.all { format!("{review:#}") } else { review.to_string() });
    Ok(review.exit())
}
