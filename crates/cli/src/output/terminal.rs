//! Output: a progress bar on a terminal, plain lines in a pipe, and one document with `--json`.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use console::{Color, style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;
use uiproof::{Error, Event, Exit, FlowResult, Proof, Reporter, Status, Viewing, report};
use uiproof_core::lock::locked;

use super::escape;
use super::github::GitHub;
use crate::args::{Cli, Command};

#[derive(Clone, Default)]
pub struct Terminal {
    json: bool,
    pub viewing: Viewing,
    github: Option<Arc<GitHub>>,
    progress: Arc<Mutex<Progress>>,
    has_lost_result: Arc<AtomicBool>,
}

#[derive(Default)]
struct Progress {
    bar: Option<ProgressBar>,
    began: Option<Instant>,
    done: usize,
    total: usize,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { json, ..Self::default() }
    }

    pub fn of(cli: &Cli) -> Self {
        let (mut terminal, is_demo) = (Self::new(cli.json), matches!(cli.command, Command::Demo { .. }));
        terminal.viewing.headed = cli.viewing.headed;
        terminal.viewing.slow_motion = cli.viewing.slow_mo.unwrap_or_default();
        terminal.viewing.filmstrip = cli.viewing.filmstrip || is_demo;
        // The demo's bugs are no findings in the user's repository.
        terminal.github = GitHub::detect(&cli.dir).filter(|_| !is_demo).map(Arc::new);
        terminal
    }

    /// Tells the CI service, if this runs in one that listens.
    pub fn annotate(&self, report: &report::Report<'_>) {
        self.github.iter().for_each(|github| github.tell(report));
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Prints a command's result. A closed pipe is ignored: the exit code still tells the verdict.
    pub fn conclude(&self, document: &impl Serialize, text: impl FnOnce() -> String) {
        let text = if self.json { escape::json(&uiproof_core::text::json(document)) } else { coloured(&text()) };
        let written = std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush());
        if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            self.warn(&format!("error: the result could not be printed: {error}"));
            self.has_lost_result.store(true, Ordering::Relaxed);
        }
    }

    /// Whether somebody waits for a result that could not be printed, as on a full disk.
    pub fn has_lost_result(&self) -> bool {
        self.has_lost_result.load(Ordering::Relaxed)
    }

    pub fn fail(&self, error: &Error) -> Exit {
        let (problems, text) = match error {
            Error::Input(problems) => (problems.as_slice(), error.to_string()),
            _ => (&[][..], format!("error: {error}")),
        };
        if self.json {
            let message = problems
                .iter()
                .find(|problem| problem.is_error())
                .map_or_else(|| error.to_string(), |first| first.message.clone());
            self.conclude(
                &json!({"status": "error", "exit_code": error.exit().code(), "error": message, "problems": problems}),
                String::new,
            );
        }
        self.warn(&text);
        error.exit()
    }

    /// Says something that is no part of the result.
    pub fn warn(&self, text: &str) {
        writeln!(std::io::stderr(), "{}", shown(text)).ok();
    }

    /// Whether a person is there to answer.
    pub fn can_ask(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// Asks a question. With no terminal to ask on, the answer is no.
    pub fn confirms(&self, question: &str) -> bool {
        if !self.can_ask() {
            return false;
        }
        self.warn(&format!("{question} [y/N]"));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }

    /// A line of progress. It goes to stdout, unless that is kept for the document.
    fn line(&self, text: &str) {
        if self.json {
            self.warn(text);
        } else {
            writeln!(std::io::stdout(), "{}", coloured(text)).ok();
        }
    }
}

impl Reporter for Terminal {
    fn report(&self, event: Event<'_>) {
        let mut progress = locked(&self.progress);
        let bar = progress.bar.clone().unwrap_or_else(ProgressBar::hidden);
        match event {
            Event::ProblemFound(problem) => bar.suspend(|| self.warn(&problem.to_string())),
            Event::Preparing(what) => bar.suspend(|| self.warn(&format!("{what} ..."))),
            Event::RunPlanned { scope, .. } => {
                (progress.total, progress.done, progress.began) = (scope.selected_total, 0, None);
                progress.bar = std::io::stderr().is_terminal().then(|| new_bar(scope.selected_total));
            }
            Event::FlowStarted { id, .. } => {
                progress.began.get_or_insert_with(Instant::now);
                bar.set_message(printable(id));
            }
            Event::FlowFinished(test) => {
                progress.done += 1;
                let Progress { done, total, .. } = *progress;
                let left = progress
                    .began
                    .filter(|_| done < total)
                    .map(|began| began.elapsed().mul_f64((total - done) as f64 / done as f64));
                let left = left.map(|left| format!("~{} left", report::time(left.as_secs().max(1) * 1000)));
                bar.inc(1);
                bar.set_prefix(left.clone().unwrap_or_default());
                bar.suspend(|| self.line(&progress_line(test, done, total, left.filter(|_| progress.bar.is_none()))));
                // After the last flow, the summary tells it at once.
                if let Some(finding) = test.finding.as_ref().filter(|_| done < total && test.exit() == Exit::Finding) {
                    bar.suspend(|| self.line(&failure_lines(finding)));
                }
            }
            Event::RunFinished(result) => {
                bar.finish_and_clear();
                self.annotate(&report::Report::of_run(result));
                self.line("");
            }
            _ => {}
        }
    }
}

fn new_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {prefix} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(total as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn progress_line(test: &FlowResult, done: usize, total: usize, left: Option<String>) -> String {
    let detail = match (&test.finding, test.status) {
        (Some(finding), _) => finding.rule.to_string(),
        (None, Status::Skipped) => "deprecated".to_owned(),
        (None, _) => match test.proof.filter(|proof| *proof != Proof::Measured) {
            Some(proof) => format!("{}, {proof}", report::time(test.duration_ms)),
            None => report::time(test.duration_ms),
        },
    };
    let (width, left) = (total.to_string().len(), left.map(|left| format!(", {left}")).unwrap_or_default());
    format!("{:<7} [{done:>width$}/{total}] {} ({detail}){left}", test.status, printable(&test.id))
}

/// Enough of a failure to start on while the other flows run.
fn failure_lines(finding: &uiproof::Finding) -> String {
    let step = finding.step.map(|step| format!("step {step}: ")).unwrap_or_default();
    let lines = [format!("{step}{}", finding.reason())].into_iter().chain(finding.causes.first().cloned());
    let indented = |line: String| format!("        {}", printable(&uiproof_core::text::excerpt(&line, 200)));
    lines.map(indented).collect::<Vec<_>>().join("\n")
}

fn shown(text: &str) -> String {
    escape::text(&report::with_users_command(text))
}

/// Colours the verdict that a line starts with, where the terminal wants colour.
fn coloured(text: &str) -> String {
    let colour = |line: &str| {
        let word = line.split(' ').next().unwrap_or_default();
        let colour = match word {
            "PASS" | "ok" | "confirmed:" | "pass:" | "verified:" => Color::Green,
            "FAIL" | "ERROR" | "NOT" | "contradicted:" | "fail:" | "blocked:" | "unverified:" | "error:" => Color::Red,
            "ESCALATE"
            | "FLAKY"
            | "UNSURE"
            | "STALE"
            | "SKIPPED"
            | "warn"
            | "partially-confirmed:"
            | "mismatch:"
            | "warning:" => Color::Yellow,
            _ => return line.to_owned(),
        };
        format!("{}{}", style(word).fg(colour).bold(), &line[word.len()..])
    };
    shown(text).split('\n').map(colour).collect::<Vec<_>>().join("\n")
}
