//! Finding an Electron app's program, giving it a display, and starting it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use uiproof_core::project::desktop::ElectronLaunch;

use super::DesktopError;
use crate::process::platform;
use crate::process::{Launch, Process};
use crate::session::script::standalone;

/// An Electron app that is ready to be launched, any number of times.
pub(crate) struct Desktop {
    program: PathBuf,
    args: Vec<String>,
    is_dev_build: bool,
    pub(super) dir: PathBuf,
    pub(super) window: Option<String>,
    pub auth_helper: Option<PathBuf>,
    pub preload: Option<PathBuf>,
    pub(super) timeout: Duration,
    /// Our own X server and its name, on a machine without a display.
    display: Option<(Process, String)>,
}

/// One running instance, with the addresses of its two debuggers.
pub(super) struct Instance {
    pub process: Process,
    pub scratch: PathBuf,
    pub inspector_url: String,
    pub devtools_url: String,
    /// A script that takes our flags out of `process.argv`, unless that was done before the app's code ran.
    pub hide_flags: Option<String>,
}

impl Desktop {
    pub async fn prepare(project: &Path, launch: &ElectronLaunch, timeout: Duration) -> Result<Self, DesktopError> {
        let dir = project.join(&launch.dir);
        let installed = launch.executable.as_ref().map(|path| installed_app(project, path));
        let (program, is_dev_build) = match (launch.dev_build, installed) {
            (Some(false) | None, Some(Ok(program))) => (program, false),
            (Some(false), Some(Err(missing))) => return Err(missing),
            (Some(false), None) => return Err(DesktopError::NoExecutablePath),
            (Some(true), Some(Ok(program)))
                if program.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("electron")) =>
            {
                (program, true)
            }
            (None, Some(Err(missing))) => (electron_binary(&dir).map_err(|_| missing)?, true),
            _ => (electron_binary(&dir)?, true),
        };
        let args = match &launch.dev_args[..] {
            _ if !is_dev_build => Vec::new(),
            [] => vec![".".to_owned()],
            args => args.to_vec(),
        };
        // People write the main script's path from the project's root as often as from the app's folder.
        let from_root = |arg: &String| !arg.starts_with('-') && !dir.join(arg).exists() && project.join(arg).exists();
        let dir = if args.iter().any(from_root) { project.to_owned() } else { dir };
        let display = if platform::lacks_display() { Some(virtual_display().await?) } else { None };
        let auth_helper = launch.auth_helper.as_ref().map(|module| project.join(module));
        Ok(Self {
            program,
            args,
            is_dev_build,
            dir,
            window: launch.window.clone(),
            auth_helper,
            preload: None,
            timeout,
            display,
        })
    }

    /// Starts an instance with a user-data folder of its own, so that the user's copy and its lock are left alone.
    pub(super) async fn spawn(&self) -> Result<Instance, DesktopError> {
        let scratch = tempfile::Builder::new().prefix("uiproof-").tempdir()?;
        let [user_data, preload] =
            ["user-data", "hide-flags.cjs"].map(|name| scratch.path().join(name).display().to_string());
        let mut flags =
            vec!["--inspect=0".into(), "--remote-debugging-port=0".into(), format!("--user-data-dir={user_data}")];
        // Chromium's sandbox cannot start as root or in most containers.
        flags.extend(cfg!(target_os = "linux").then(|| "--no-sandbox".into()));
        // A packaged app loads no module that its command line names.
        flags.extend(self.is_dev_build.then(|| ["-r".into(), preload.clone()]).into_iter().flatten());
        let function = standalone(include_str!("../../../page/standalone/hide-flags.js"));
        let script = format!("{function}(require('process').argv, {})", serde_json::json!(flags));
        let required = self.preload.as_ref().map(|more| format!(";require({})", serde_json::json!(more)));
        std::fs::write(&preload, script.clone() + &required.unwrap_or_default())
            .map_err(|error| DesktopError::Write(preload, error))?;
        let hide_flags = (!self.is_dev_build).then_some(script);
        let mut argv = vec![OsString::from(&self.program)];
        argv.extend(flags.iter().chain(&self.args).map(Into::into));
        let mut env = ["XDG_CONFIG_HOME", "TMPDIR"].map(|name| (name, scratch.path().into())).to_vec();
        env.extend(self.display.as_ref().map(|(_, name)| ("DISPLAY", name.into())));
        let launch = Launch {
            argv,
            env,
            // With the first, the program acts as plain Node.
            unset: &["ELECTRON_RUN_AS_NODE", "NODE_OPTIONS"],
            dir: Some(self.dir.clone()),
            grace: Duration::from_secs(2),
            scratch: Some(scratch.path().to_owned()),
            ..Launch::default()
        };
        let process = launch.spawn().map_err(|error| DesktopError::Spawn(self.program.clone(), error))?;
        let (scratch, deadline) = (scratch.keep(), Instant::now() + self.timeout);
        let (mut inspector, mut devtools, mut devtools_since) = (None, None, None);
        loop {
            let output = process.output();
            let announced = |start: &str| {
                output
                    .split_inclusive('\n')
                    .find_map(|line| Some(line.strip_suffix('\n')?.trim().strip_prefix(start)?.to_owned()))
            };
            inspector = inspector.or_else(|| announced("Debugger listening on "));
            devtools = devtools.or_else(|| announced("DevTools listening on "));
            // The inspector starts before Chromium does, so one that is missing by now will not come.
            let lacks_inspector = devtools.is_some()
                && devtools_since.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(2);
            let why = match (&inspector, &devtools, process.exit_status()) {
                (Some(inspector), Some(devtools), _) => {
                    let (inspector_url, devtools_url) = (inspector.clone(), devtools.clone());
                    return Ok(Instance { process, scratch, inspector_url, devtools_url, hide_flags });
                }
                (.., Some(status)) => DesktopError::Exited(status),
                _ if lacks_inspector => DesktopError::NotInspectable,
                _ if output.contains("App threw an error during load") => DesktopError::MainScriptThrew,
                _ if Instant::now() > deadline => DesktopError::NoDebuggingPort,
                _ => {
                    tokio::time::sleep(Duration::from_millis(15)).await;
                    continue;
                }
            };
            return Err(DesktopError::WithOutput { source: Box::new(why), output: process.last_lines() });
        }
    }
}

fn installed_app(project: &Path, written: &str) -> Result<PathBuf, DesktopError> {
    let path = written
        .strip_prefix("~/")
        .zip(dirs::home_dir())
        .map_or_else(|| project.join(written), |(rest, home)| home.join(rest));
    let in_bundle = path.join("Contents/MacOS").join(path.file_stem().unwrap_or_default());
    [path.into_os_string(), in_bundle.into_os_string(), written.into()]
        .iter()
        .find_map(|place| which::which(place).ok())
        .ok_or_else(|| DesktopError::NoProgram(written.to_owned()))
}

/// The runtime that npm's `electron` package has put into the nearest `node_modules`.
fn electron_binary(dir: &Path) -> Result<PathBuf, DesktopError> {
    let package = dir.ancestors().map(|dir| dir.join("node_modules/electron")).find(|package| package.is_dir());
    let package = package.ok_or_else(|| DesktopError::NotInstalled(dir.to_owned()))?;
    let binary = std::fs::read_to_string(package.join("path.txt")).map(|name| package.join("dist").join(name.trim()));
    binary.ok().filter(|binary| binary.is_file()).ok_or_else(|| DesktopError::NotDownloaded(package.join("install.js")))
}

async fn virtual_display() -> Result<(Process, String), DesktopError> {
    let xvfb = which::which("Xvfb").map_err(|_| DesktopError::NoDisplay)?;
    let mut argv = vec![xvfb.into_os_string()];
    // With `-displayfd` the server picks a free number, and prints it once it is ready.
    argv.extend(["-displayfd", "1", "-screen", "0", "1920x1200x24", "-nolisten", "tcp", "-noreset"].map(Into::into));
    let server = Launch { argv, grace: Duration::from_secs(2), ..Launch::default() }.spawn()?;
    let deadline = Instant::now() + Duration::from_secs(30);
    while server.exit_status().is_none() && Instant::now() < deadline {
        if let Some(number) =
            server.output().split_inclusive('\n').find_map(|line| line.strip_suffix('\n')?.parse::<u32>().ok())
        {
            return Ok((server, format!(":{number}")));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Err(DesktopError::DisplayFailed(server.last_lines()))
}
