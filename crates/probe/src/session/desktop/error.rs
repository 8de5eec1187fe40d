//! Why an Electron app is not there to be tested.

use std::io;
use std::path::PathBuf;

use super::InspectorError;
use crate::BrowserError;

/// An Electron app could not be found, started or attached to.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum DesktopError {
    #[error("`launchTarget` is installed-app, and there is no `executablePath` for {}", std::env::consts::OS)]
    NoExecutablePath,
    #[error("there is no program at {0}; check `executablePath`")]
    NoProgram(String),
    #[error("Electron is not installed for {}; run `npm install`, or set `executablePath`", .0.display())]
    NotInstalled(PathBuf),
    #[error("Electron's runtime has not been downloaded; run `node {}`", .0.display())]
    NotDownloaded(PathBuf),
    #[error("this machine has no display. Install a virtual one with `sudo apt-get install xvfb`, or set DISPLAY")]
    NoDisplay,
    #[error("Xvfb did not start: {0}")]
    DisplayFailed(String),
    #[error("{0} could not be written: {1}")]
    Write(String, #[source] io::Error),
    #[error("{} could not be started: {}", .0.display(), .1)]
    Spawn(PathBuf, #[source] io::Error),
    #[error("it exited with status {}{}", .0, if *.0 == 0 { ", as an app does when another copy holds its single-instance lock" } else { "" })]
    Exited(i32),
    #[error(
        "its main process cannot be inspected. A packaged app needs the fuse EnableNodeCliInspectArguments left on"
    )]
    NotInspectable,
    #[error("its main script threw an error")]
    MainScriptThrew,
    #[error("it opened no debugging port in time. Is it an Electron app? Check `executablePath`")]
    NoDebuggingPort,
    #[error("it has no browser context")]
    NoContext,
    #[error("it opened no window")]
    NoWindow,
    #[error("it has several windows: {0}. Name one with `testing.window`")]
    SeveralWindows(String),
    #[error("none of its windows is the one meant: {0}")]
    OtherWindows(String),
    #[error("it keeps its data in {0} in spite of --user-data-dir, so a flow would work on real data")]
    RealData(String),
    #[error("{source}. Its last output:\n{output}")]
    WithOutput { source: Box<Self>, output: String },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Inspector(#[from] InspectorError),
    #[error(transparent)]
    Browser(#[from] BrowserError),
}
