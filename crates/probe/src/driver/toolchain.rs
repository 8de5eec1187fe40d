//! Finds Node and a browser, and installs the pinned Playwright driver and axe-core.

use std::cmp::Reverse;
use std::{env, fs, io};

use crate::driver::launch::BrowserKind;
use crate::prelude::*;
use crate::process::{Launch, RunError, platform};

/// The driver that the calls in `protocol.rs` are written for. `playwright-rs` only carries them, so this may be newer
/// than the driver that it names. From 1.65, Playwright sends a command that Firefox ESR 153 does not know.
pub(crate) const DRIVER_VERSION: &str = "1.64.1";

const AXE_VERSION: &str = "4.14.1";

const DOWNLOAD_LIMIT: Duration = Duration::from_secs(30 * 60);

/// The headless shell comes first because it is about twice as fast as a full browser.
const SHELL_NAMES: [&str; 2] = ["chromium-headless-shell", "chrome-headless-shell"];
const BROWSER_NAMES: [&str; 6] =
    ["google-chrome-stable", "google-chrome", "chromium", "chromium-browser", "microsoft-edge", "msedge"];
/// Playwright's names for its builds of the headless shell and of the full browser.
const BUILDS: [&str; 2] = ["chromium_headless_shell", FULL_BUILD];
const FULL_BUILD: &str = "chromium";
const FIREFOX_NAMES: [&str; 4] = [
    "firefox-esr",
    "firefox",
    "/Applications/Firefox.app/Contents/MacOS/firefox",
    r"C:\Program Files\Mozilla Firefox\firefox.exe",
];

/// Something that must be installed is missing.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ToolchainError {
    #[error("Node.js is not on the PATH. Install Node.js 20 or later, with npm: https://nodejs.org")]
    NoNode,
    #[error(
        "no browser was found. Install one with `uiproof install-browser`, \
         or set UIPROOF_BROWSER to the path of Chrome, Chromium or Edge"
    )]
    NoBrowser,
    #[error("UIPROOF_BROWSER is `{0}`, which is not a program. Set it to the path of Chrome, Chromium or Edge")]
    WrongBrowser(String),
    #[error("this machine has no display for --headed or `record`. Set DISPLAY, or keep a --trace to look at later")]
    NoDisplay,
    #[error(
        "--headed needs a full browser. Install one with `uiproof install-browser --headed`, \
         or set UIPROOF_BROWSER to the path of Chrome, Chromium or Edge"
    )]
    NoFullBrowser,
    #[error(
        "the browser could not be installed: Playwright's installer {0}\n\
         Install Chrome, Chromium or Edge yourself, as with `sudo apt-get install chromium-headless-shell`"
    )]
    Download(#[source] RunError),
    /// The driver or axe-core: `package` says what it is, and its name in npm.
    #[error("{package} could not be installed in {}: {reason}", .dir.display())]
    Install { package: String, dir: PathBuf, reason: String },
}

/// The programs that drive a browser.
#[derive(Debug, Clone)]
pub struct Toolchain {
    pub(crate) node: PathBuf,
    /// The folder of the `playwright-core` package.
    pub(crate) driver: PathBuf,
    /// Whether the browser shows its windows.
    pub headed: bool,
}

impl Toolchain {
    /// Finds Node and the driver. Unless the npm package brings that, it is installed on first use, which `progress` is
    /// told of.
    pub async fn prepare(progress: &(dyn Fn(&str) + Sync)) -> Result<Self, ToolchainError> {
        let node = which::which("node").map_err(|_| ToolchainError::NoNode)?;
        let driver = match env::var_os(uiproof_core::launcher::DRIVER).map(PathBuf::from).filter(|dir| is_driver(dir)) {
            Some(driver) => driver,
            None => DRIVER.installed(progress).await?,
        };
        Ok(Self { node, driver, headed: false })
    }

    /// Where the driver is installed.
    pub fn driver_dir(&self) -> &Path {
        &self.driver
    }

    /// Whether no Chromium is here, or with `headed` none with windows. This needs no driver.
    pub fn lacks_browser(headed: bool) -> bool {
        let found = if headed { any_of(&[FULL_BUILD]) } else { on_path(&SHELL_NAMES).or_else(|| any_of(&BUILDS)) };
        found.is_none() && chosen_browser().is_none()
    }

    /// Has Playwright download its build of `kind`. `progress` gets each line that it prints.
    pub async fn install_browser(
        &self,
        kind: BrowserKind,
        with_libraries: bool,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<(), ToolchainError> {
        let build = match (kind, self.headed) {
            (BrowserKind::Chromium, false) => "chromium-headless-shell",
            _ => kind.name(),
        };
        let mut argv = vec![self.node.clone().into(), self.driver.join(DRIVER.entry).into()];
        // Without that flag, it would remove the browsers of other projects that it takes for unused.
        argv.extend(["install", "--no-remove", build].map(Into::into));
        argv.extend(with_libraries.then(|| "--with-deps".into()));
        Launch { argv, ..Launch::default() }.follow(DOWNLOAD_LIMIT, progress).await.map_err(ToolchainError::Download)
    }

    /// The browser's program.
    pub fn browser(&self) -> Result<PathBuf, ToolchainError> {
        if !self.headed {
            return find_browser(&self.driver);
        }
        if platform::lacks_display() {
            return Err(ToolchainError::NoDisplay);
        }
        let has_windows =
            |path: &PathBuf| !path.file_name().is_some_and(|name| name.to_string_lossy().contains("headless"));
        let full = || playwrights_own(&self.driver, &[FULL_BUILD]).or_else(|| any_of(&[FULL_BUILD]));
        let found = match find_browser(&self.driver) {
            Err(ToolchainError::NoBrowser) => None,
            found => Some(found?),
        };
        found.filter(has_windows).or_else(full).ok_or(ToolchainError::NoFullBrowser)
    }

    /// The program for `kind` that is installed here. Of Firefox, only a stock one is looked for, and of WebKit none.
    pub(crate) fn installed(&self, kind: BrowserKind) -> Result<Option<PathBuf>, ToolchainError> {
        match kind {
            BrowserKind::Chromium => self.browser().map(Some),
            BrowserKind::Firefox => Ok(chosen(kind)?.or_else(|| on_path(&FIREFOX_NAMES))),
            BrowserKind::Webkit => Ok(None),
        }
    }
}

/// Whether `dir` holds the pinned driver. A project can override its version, and Yarn may keep it in a zip file.
fn is_driver(dir: &Path) -> bool {
    let manifest = fs::read(dir.join("package.json")).ok().and_then(|text| serde_json::from_slice::<Json>(&text).ok());
    manifest.is_some_and(|manifest| manifest["version"] == DRIVER_VERSION)
}

/// uiproof's own folder on this machine.
pub(crate) fn cache_dir() -> PathBuf {
    let cache = env::var_os("UIPROOF_CACHE").map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(env::temp_dir).join("uiproof"));
    std::path::absolute(&cache).unwrap_or(cache)
}

/// A package of npm that is kept in uiproof's cache.
struct Package {
    title: &'static str,
    name: &'static str,
    version: &'static str,
    /// The start of its folder's name.
    home: &'static str,
    /// The file that is used.
    entry: &'static str,
}

const DRIVER: Package = Package {
    title: "the Playwright driver",
    name: "playwright-core",
    version: DRIVER_VERSION,
    home: "driver",
    entry: "cli.js",
};
const AXE: Package = Package {
    title: "the accessibility rules",
    name: "axe-core",
    version: AXE_VERSION,
    home: "axe",
    entry: "axe.min.js",
};

impl Package {
    /// Its folder. It is installed on first use, which `progress` is told of.
    async fn installed(&self, progress: &(dyn Fn(&str) + Sync)) -> Result<PathBuf, ToolchainError> {
        let home = cache_dir().join(format!("{}-{}", self.home, self.version));
        let dir = home.join("node_modules").join(self.name);
        if !dir.join(self.entry).exists() {
            progress(&format!("installing {} {} (once)", self.title, self.version));
            install(self, &cache_dir(), &home).await.map_err(|error| self.failed(&error))?;
        }
        Ok(dir)
    }

    fn failed(&self, error: &io::Error) -> ToolchainError {
        let package = format!("{} (npm package {}@{})", self.title, self.name, self.version);
        ToolchainError::Install { package, dir: cache_dir(), reason: error.to_string() }
    }
}

/// The source of axe-core, which is installed beside the driver on first use.
pub async fn axe_source(progress: &(dyn Fn(&str) + Sync)) -> Result<String, ToolchainError> {
    fs::read_to_string(AXE.installed(progress).await?.join(AXE.entry)).map_err(|error| AXE.failed(&error))
}

/// Installs into a folder beside `home` and renames it, so that `home` is whole or absent.
async fn install(package: &Package, cache: &Path, home: &Path) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let lock = fs::File::create(cache.join("install.lock"))?;
    while matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    if home.join("node_modules").join(package.name).join(package.entry).exists() {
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
    argv.push(format!("{}@{}", package.name, package.version).into());
    let npm = Launch { argv, dir: Some(staging.clone()), ..Launch::default() };
    npm.output(Duration::from_secs(300), 1 << 20).await.map_err(|error| io::Error::other(format!("npm {error}")))?;
    fs::rename(staging, home)
}

fn on_path(names: &[&str]) -> Option<PathBuf> {
    names.iter().find_map(|name| which::which(name).ok())
}

/// What `UIPROOF_BROWSER` says.
pub(crate) fn chosen_browser() -> Option<std::ffi::OsString> {
    env::var_os("UIPROOF_BROWSER").filter(|chosen| !chosen.is_empty())
}

/// The program that `UIPROOF_BROWSER` names, if it is of this `kind`.
fn chosen(kind: BrowserKind) -> Result<Option<PathBuf>, ToolchainError> {
    let chosen = chosen_browser().filter(|chosen| BrowserKind::of(chosen.as_ref()) == kind);
    chosen
        .map(|name| which::which(&name).map_err(|_| ToolchainError::WrongBrowser(name.to_string_lossy().into())))
        .transpose()
}

fn find_browser(driver: &Path) -> Result<PathBuf, ToolchainError> {
    if let Some(chosen) = chosen(BrowserKind::Chromium)? {
        return Ok(chosen);
    }
    let own = || playwrights_own(driver, &BUILDS);
    let found = on_path(&SHELL_NAMES).or_else(own).or_else(|| any_of(&BUILDS));
    found.ok_or(ToolchainError::NoBrowser)
}

/// The system's full browser, or else one of the `builds` that another version of Playwright has downloaded.
fn any_of(builds: &[&str]) -> Option<PathBuf> {
    let of_system = on_path(&BROWSER_NAMES).or_else(|| on_path(platform::BROWSER_PATHS));
    of_system.or_else(|| newest_build(&downloads()?, builds))
}

/// Where Playwright keeps its browsers.
fn downloads() -> Option<PathBuf> {
    let chosen = env::var_os("PLAYWRIGHT_BROWSERS_PATH").map(PathBuf::from);
    chosen.or_else(|| Some(dirs::cache_dir()?.join("ms-playwright")))
}

/// The browser that `playwright install` of the pinned version has downloaded.
fn playwrights_own(driver: &Path, builds: &[&str]) -> Option<PathBuf> {
    let home = downloads()?;
    let list: serde_json::Value = serde_json::from_slice(&fs::read(driver.join("browsers.json")).ok()?).ok()?;
    let revision =
        list["browsers"].as_array()?.iter().find(|browser| browser["name"] == "chromium")?["revision"].as_str()?;
    builds.iter().find_map(|name| program_of_build(&home.join(format!("{name}-{revision}"))))
}

fn newest_build(downloads: &Path, builds: &[&str]) -> Option<PathBuf> {
    let found = fs::read_dir(downloads).ok()?.flatten().filter_map(|entry| {
        let name = entry.file_name();
        let (build, revision) = name.to_str()?.rsplit_once('-')?;
        let rank = (Reverse(revision.parse::<u32>().ok()?), builds.iter().position(|name| *name == build)?);
        Some((rank, program_of_build(&entry.path())?))
    });
    found.min().map(|(_, program)| program)
}

/// A build holds one folder, which is named after the platform.
fn program_of_build(build: &Path) -> Option<PathBuf> {
    const IN_BUNDLE: &str = "Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing";
    let platforms = fs::read_dir(build).ok()?.flatten();
    let names = ["chrome-headless-shell", "headless_shell", "chrome", IN_BUNDLE];
    platforms.flat_map(|dir| names.map(|name| dir.path().join(name))).find_map(|path| which::which(path).ok())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn program_at(path: PathBuf) -> PathBuf {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    #[test]
    fn the_newest_download_of_another_playwright_is_taken() {
        let home = tempfile::tempdir().unwrap();
        let [_, full, shell, _] = ["chromium-999", "chromium-1248", "chromium_headless_shell-1248", "firefox-2000"]
            .map(|build| program_at(home.path().join(build).join("linux/chrome")));
        fs::create_dir(home.path().join("chromium-1300")).unwrap();
        assert_eq!(newest_build(home.path(), &BUILDS), Some(shell));
        assert_eq!(newest_build(home.path(), &[FULL_BUILD]), Some(full));
    }

    #[test]
    fn playwrights_chromium_is_found_where_each_platform_has_it() {
        for place in [
            "chrome-linux64/chrome",
            "chrome-headless-shell-mac-arm64/chrome-headless-shell",
            "chrome-mac-arm64/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
        ] {
            let build = tempfile::tempdir().unwrap();
            let program = program_at(build.path().join(place));
            assert_eq!(program_of_build(build.path()), Some(program));
        }
    }
}
