//! `run`, and the other commands that end in the result of a run: `merge` and `demo`.

use std::num::NonZeroUsize;

use clap::ValueEnum;
use uiproof::{BrowserChoice, Demo, RunOptions, RunResult, Selection, TraceMode};

use super::prelude::*;
use super::watch;

#[derive(clap::Args)]
pub struct Args {
    /// A flow's id, folder or tag, or words of its name
    filter: Vec<String>,
    /// Every flow: regressions first, then by priority (the default)
    #[arg(long, conflicts_with = "diff")]
    all: bool,
    /// The flows that cover what changed since REF, and the regressions
    #[arg(long, value_name = "REF")]
    diff: Option<String>,
    /// The flows that failed lately
    #[arg(long)]
    regressions: bool,
    /// The flows that start on a route of audit-results.json
    #[arg(long)]
    from_audit: bool,
    /// How many flows run at once
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// Test the app at this address, whatever the config says
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Run in this Electron app of project.json
    #[arg(long, value_name = "NAME", conflicts_with = "base_url")]
    app: Option<String>,
    /// Accept this run's pictures as the baselines of `assert_screenshot`
    #[arg(long)]
    update_baselines: bool,
    /// Keep a Playwright trace, without secrets, among the evidence of a flow
    #[arg(long, value_enum, value_name = "MODE", default_value = "off")]
    trace: Trace,
    /// Run one share of the flows, as in 2/3; `merge` joins the shares
    #[arg(long, value_name = "I/N")]
    shard: Option<uiproof::Shard>,
    /// After each save, run the flows that cover the saved file
    #[arg(long, conflicts_with = "shard")]
    watch: bool,
    #[command(flatten)]
    pub(super) browser: super::browser_flags::Args,
}

#[derive(Clone, Copy, ValueEnum)]
enum Trace {
    Off,
    // The aliases are the names that Playwright Test has for these.
    #[value(alias = "retain-on-failure")]
    OnFailure,
    #[value(alias = "on")]
    Always,
}

impl From<Trace> for TraceMode {
    fn from(trace: Trace) -> Self {
        match trace {
            Trace::Off => Self::Off,
            Trace::OnFailure => Self::OnFailure,
            Trace::Always => Self::Always,
        }
    }
}

impl Args {
    /// The strongest of the scopes that were given.
    fn selection(&self) -> Selection {
        match &self.diff {
            _ if self.from_audit => Selection::FromAudit,
            Some(reference) => Selection::Diff(reference.clone()),
            None if !self.filter.is_empty() => Selection::Filter(self.filter.clone()),
            None if self.regressions => Selection::Regressions,
            None => Selection::All,
        }
    }
}

pub fn execute(args: &Args, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let mut options = RunOptions::of(args.selection());
    (options.workers, options.update_baselines) = (args.workers.map(usize::from), args.update_baselines);
    (options.app, options.trace, options.shard) = (args.app.clone(), args.trace.into(), args.shard);
    let (project, browser) = (open(dir, args.base_url.as_deref())?, args.browser.choice()?);
    if args.watch {
        return watch::execute(&project, &options, browser, terminal);
    }
    Ok(run(&project, &options, browser, terminal)?.exit())
}

pub fn merge(folders: &[PathBuf], dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let project = Project::open(dir)?;
    let result = with_engine(terminal, async |engine| engine.merge(&project, folders).await)?;
    terminal.annotate(&report::Report::of_run(&result));
    conclude(&project, &result, terminal);
    Ok(result.exit())
}

pub fn demo(out: &Path, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let shop = Demo::start()?;
    terminal.warn("Running six flows on a small shop. Three bugs are planted in it.\n");
    let project = shop.project(dir.join(out))?;
    let exit = Demo::exit(&run(&project, &RunOptions::default(), BrowserChoice::default(), terminal)?);
    if exit != Exit::Proven {
        return Ok(exit);
    }
    terminal.warn(&format!(
        "\nAll three planted bugs were found. The flows are in {}.",
        out.join("visual-tests").display()
    ));
    terminal.warn("\nNow an edit turns a `*` into a `+`, in an app whose only flow opens its page.\n");
    let project = Demo::broken_edit(dir.join(out))?;
    let result = with_engine(terminal, async |engine| engine.verify(&project, &Default::default()).await)?;
    terminal.warn(&result.to_string());
    let is_caught = result.details.findings.iter().any(|it| it.now.as_deref() == Some("Total $35.50"));
    if is_caught {
        terminal.warn(&format!("`verify` has caught it. That app is in {}.", out.join("change").display()));
    }
    Ok(if is_caught { Exit::Proven } else { result.exit().max(Exit::Finding) })
}

fn run(
    project: &Project,
    options: &RunOptions,
    browser: BrowserChoice,
    terminal: &Terminal,
) -> Result<RunResult, Error> {
    let result = with_engine(terminal, async |engine| engine.with_browser(browser).run(project, options).await)?;
    conclude(project, &result, terminal);
    Ok(result)
}

pub fn conclude(project: &Project, result: &RunResult, terminal: &Terminal) {
    let (results, here) = (project.results_dir(), dunce::canonicalize(".").unwrap_or_default());
    terminal.conclude(result, || {
        report::summary(result, &results.strip_prefix(&here).unwrap_or(&results).display().to_string())
    });
}
