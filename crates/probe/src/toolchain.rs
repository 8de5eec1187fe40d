//! Finds Node and a browser, and installs the pinned Playwright driver.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use crate::platform;
use crate::process::Launch;

/// The driver that `playwright-rs` and our raw calls are written for.
const DRIVER_VERSION: &str = "1.64.0";

/// The headless shell comes first because it is about twice as fast as a full browser.
const SHELL_NAMES: [&str; 2] = ["chromium-headless-shell", "chrome-headless-shell"];
const BROWSER_NAMES: [&str; 6] =
    ["google-chrome-stable", "google-chrome", "chromium", "chromium-browser", "microsoft-edge", "msedge"];

/// Something that must be installed is missing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ToolchainError {
    /// There is no `node`.
    #[error("Node.js is not on the PATH. Install Node.js 20 or later, with npm: https://nodejs.org")]
    NoNode,
    /// There is no browser.
    #[error(
        "no browser was found. Install one with either of\n  sudo apt-get install chromium-headless-shell\n  \
         npx playwright-core@{DRIVER_VERSION} install chromium-headless-shell\n\
         or set UIPROOF_BROWSER to the path of Chrome, Chromium or Edge"
    )]
    NoBrowser,
    /// `UIPROOF_BROWSER` names no program.
    #[error("UIPROOF_BROWSER is `{0}`, which is not a program. Set it to the path of Chrome, Chromium or Edge")]
    WrongBrowser(String),
    /// The driver could not be installed.
    #[error("the Playwright driver (npm package playwright-core@{DRIVER_VERSION}) could not be installed in {}: {reason}", .dir.display())]
    Install {
        /// uiproof's cache.
        dir: PathBuf,
        /// What went wrong.
        reason: String,
    },
}

/// The programs that drive a browser.
#[derive(Debug, Clone)]
pub struct Toolchain {
    pub(crate) node: PathBuf,
    /// The folder of the `playwright-core` package.
    pub(crate) driver: PathBuf,
    pub(crate) cache: PathBuf,
}

impl Toolchain {
    /// Finds Node, and installs the driver on first use, telling `progress` if it does.
    pub async fn prepare(progress: &(dyn Fn(&str) + Sync)) -> Result<Self, ToolchainError> {
        let node = which::which("node").map_err(|_| ToolchainError::NoNode)?;
        let cache = env::var_os("UIPROOF_CACHE").map(PathBuf::from);
        let cache = cache.unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(env::temp_dir).join("uiproof"));
        let cache = std::path::absolute(&cache).unwrap_or(cache);
        let home = cache.join(format!("driver-{DRIVER_VERSION}"));
        let driver = home.join("node_modules/playwright-core");
        if !driver.join("cli.js").exists() {
            progress(&format!("installing the Playwright driver {DRIVER_VERSION} (once)"));
            let failed = |error: io::Error| ToolchainError::Install { dir: cache.clone(), reason: error.to_string() };
            install(&cache, &home).await.map_err(failed)?;
        }
        Ok(Self { node, driver, cache })
    }

    pub(crate) fn browser(&self) -> Result<PathBuf, ToolchainError> {
        find_browser(&self.driver)
    }
}

/// Installs into a folder beside `home` and renames it, so that `home` is whole or absent.
async fn install(cache: &Path, home: &Path) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let lock = fs::File::create(cache.join("install.lock"))?;
    while matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    if home.join("node_modules/playwright-core/cli.js").exists() {
        return Ok(());
    }
    let npm =
        which::which(platform::NPM).map_err(|_| io::Error::other("npm is not on the PATH; it comes with Node.js"))?;
    let staging = cache.join("installing");
    for leftover in [home, &staging].into_iter().filter(|dir| dir.exists()) {
        fs::remove_dir_all(leftover)?;
    }
    fs::create_dir(&staging)?;
    let mut argv = vec![npm.into(), "install".into(), "--prefix".into(), staging.clone().into()];
    argv.extend(["--no-save", "--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error"].map(Into::into));
    argv.push(format!("playwright-core@{DRIVER_VERSION}").into());
    let npm = Launch { argv, dir: Some(staging.clone()), ..Launch::default() };
    npm.output(Duration::from_secs(300), 1 << 20).await.map_err(|error| io::Error::other(format!("npm {error}")))?;
    fs::rename(staging, home)
}

fn find_browser(driver: &Path) -> Result<PathBuf, ToolchainError> {
    if let Some(chosen) = env::var_os("UIPROOF_BROWSER").filter(|chosen| !chosen.is_empty()) {
        return which::which(&chosen).map_err(|_| ToolchainError::WrongBrowser(chosen.to_string_lossy().into_owned()));
    }
    let on_path = |names: &[&str]| names.iter().find_map(|name| which::which(name).ok());
    let found = on_path(&SHELL_NAMES).or_else(|| playwrights_own(driver)).or_else(|| on_path(&BROWSER_NAMES));
    found.or_else(|| on_path(platform::BROWSER_PATHS)).ok_or(ToolchainError::NoBrowser)
}

/// The browser that `playwright install` of the pinned version has downloaded.
fn playwrights_own(driver: &Path) -> Option<PathBuf> {
    let home = env::var_os("PLAYWRIGHT_BROWSERS_PATH")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("ms-playwright")))?;
    let list: serde_json::Value = serde_json::from_slice(&fs::read(driver.join("browsers.json")).ok()?).ok()?;
    let revision =
        list["browsers"].as_array()?.iter().find(|browser| browser["name"] == "chromium")?["revision"].as_str()?;
    let builds = ["chromium_headless_shell", "chromium"].map(|name| home.join(format!("{name}-{revision}")));
    let platforms = builds.iter().flat_map(|build| fs::read_dir(build).into_iter().flatten().flatten());
    platforms
        .flat_map(|dir| ["chrome-headless-shell", "headless_shell", "chrome"].map(|name| dir.path().join(name)))
        .find_map(|path| which::which(path).ok())
}
