//! `run --watch`.

use uiproof::{BrowserChoice, Diagnostic, Error, Exit, Project, RunOptions, WatchEvent};

use crate::output::terminal::Terminal;

pub fn execute(
    project: &Project,
    options: &RunOptions,
    browser: BrowserChoice,
    terminal: &Terminal,
) -> Result<Exit, Error> {
    if terminal.is_json() {
        let help = "read visual-tests/_results/visual-results.json after each run";
        return Err(Diagnostic::error("--watch has no end, so --json would have no document").help(help).into());
    }
    let tell = |event: WatchEvent<'_>| match event {
        WatchEvent::Changed(files) => terminal.warn(&format!("\nchanged: {}", some(files))),
        WatchEvent::Ran(Ok(result)) => crate::commands::run::conclude(project, result, terminal),
        WatchEvent::Ran(Err(error)) => _ = terminal.fail(error),
        WatchEvent::Ignored(files) => terminal.warn(&format!(
            "note: not run again for {}, which changes during each run. If the app writes there, add it to .gitignore",
            some(files)
        )),
        WatchEvent::Idle => terminal.warn("watching for changes; Ctrl-C ends it"),
        _ => {}
    };
    crate::with_engine(terminal, async |engine| engine.with_browser(browser).watch(project, options, tell).await)?;
    Ok(Exit::Interrupted)
}

fn some(files: &[String]) -> String {
    let (named, others) = files.split_at(files.len().min(3));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    format!("{}{more}", named.join(", ").replace(char::is_control, " "))
}
