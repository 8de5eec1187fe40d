//! `probe`.

use std::fs::File;

use clap::ValueEnum;
use uiproof::{Confidence, Event, Expectation, ProbeCheck, ProbeOptions, ProbeSpec, Reporter};

use super::prelude::*;

#[derive(clap::Args)]
pub struct Args {
    /// A spec file, or - for stdin. With checks as flags: an address, or a path in the project's app
    #[arg(value_name = "SPEC|PAGE")]
    subject: String,
    /// Expect a match of this selector to be visible
    #[arg(long, value_name = "SELECTOR")]
    visible: Vec<String>,
    /// Expect no match of this selector to show
    #[arg(long, value_name = "SELECTOR")]
    absent: Vec<String>,
    /// Any other check, as in --check '#pay' enabled
    #[arg(long, num_args = 2, value_names = ["SELECTOR", "EXPECTATION"])]
    check: Vec<String>,
    /// How sure the analysis was before the probe
    #[arg(long, value_enum, ignore_case = true, default_value = "high")]
    confidence: Level,
    /// Leave out the pages behind a login; the status is then `user-skipped`
    #[arg(long)]
    skip_auth: bool,
    #[command(flatten)]
    pub(super) browser: super::browser_flags::Args,
    /// Test the app at this address, whatever the spec and the config say
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

#[derive(Clone, Copy, ValueEnum, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Level {
    High,
    Medium,
    Low,
}

impl From<Level> for Confidence {
    fn from(level: Level) -> Self {
        match level {
            Level::High => Self::High,
            Level::Medium => Self::Medium,
            Level::Low => Self::Low,
        }
    }
}

pub fn execute(args: &Args, dir: &Path, terminal: &Terminal) -> Result<Exit, Error> {
    let (spec, project) = (probe_spec(dir, args, terminal)?, open(dir, args.base_url.as_deref())?.with_session_app());
    let mut options = ProbeOptions::default();
    (options.confidence, options.skip_auth) = (args.confidence.into(), args.skip_auth);
    let browser = args.browser.choice()?;
    let result =
        with_engine(terminal, async |engine| engine.with_browser(browser).probe(&project, &spec, &options).await)?;
    terminal.conclude(&result, || report::probe(&result));
    Ok(result.exit())
}

fn probe_spec(dir: &Path, args: &Args, terminal: &Terminal) -> Result<ProbeSpec, Error> {
    let mut spec = ProbeSpec::default();
    let on_page = |selector: &String, expect| ProbeCheck::new(&args.subject, selector, expect);
    spec.checks.extend(args.visible.iter().map(|selector| on_page(selector, Expectation::Visible)));
    spec.checks.extend(args.absent.iter().map(|selector| on_page(selector, Expectation::Absent)));
    for [selector, expect] in args.check.as_chunks().0 {
        let refuse = |help| Diagnostic::error(format!("unknown expectation `{expect}`")).help(help);
        spec.checks.push(on_page(selector, Expectation::parse(expect).map_err(|help| refuse(help.to_string()))?));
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
