//! The ways to come by a browser: start one here, have a Playwright server start one, or attach to one over CDP.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use url::Url;

use crate::driver::browser::{BrowserError, Driver};
use crate::driver::connection::{Connection, text};
use crate::driver::toolchain::{self, DRIVER_VERSION, Toolchain};

const LIMIT: Duration = Duration::from_secs(60);
const CONNECT_LIMIT: Duration = Duration::from_secs(20);
/// What Playwright says if it has not downloaded its own build of a browser.
const NOT_DOWNLOADED: &str = "Executable doesn't exist";

const CHROMIUM_FLAGS: [&str; 4] = [
    "--disable-gpu",
    "--disable-quic",
    // A tab that opens at the usual size is not drawn twice.
    "--window-size=1280,720",
    // A page keeps the frame host of the blank one before it. This flag replaces Playwright's, and so repeats it.
    "--enable-features=CDPScreenshotNewSurface,RenderDocument:level/crashed-frame",
];

/// A browser's engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum BrowserKind {
    /// Chromium, Chrome or Edge.
    Chromium,
    /// Playwright's Firefox, or a stock one.
    Firefox,
    /// Playwright's WebKit.
    Webkit,
}

impl BrowserKind {
    /// Playwright's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chromium => "chromium",
            Self::Firefox => "firefox",
            Self::Webkit => "webkit",
        }
    }

    /// The engine of the program that `UIPROOF_BROWSER` names.
    pub(crate) fn of(program: &Path) -> Self {
        let name = program.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.contains("firefox") { Self::Firefox } else { Self::Chromium }
    }
}

impl FromStr for BrowserKind {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Chromium, Self::Firefox, Self::Webkit].into_iter();
        all.find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or("use chromium, firefox or webkit")
    }
}

/// The address of a browser that runs elsewhere. Only its host is ever shown, since the rest is often a key.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    url: Url,
    is_cdp: bool,
}

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let bare = written.strip_prefix("cdp+");
        let url = Url::parse(bare.unwrap_or(written)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "ws" | "wss" | "http" | "https"));
        let url = url.ok_or("use ws://HOST:PORT/ for a Playwright server, or http://HOST:PORT for CDP")?;
        let is_cdp = bare.is_some() || url.scheme().starts_with("http") || url.path().starts_with("/devtools/");
        Ok(Self { url, is_cdp })
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

impl Endpoint {
    fn failed(&self, why: &str) -> BrowserError {
        let path = self.url[url::Position::BeforePath..].trim_end_matches('/');
        let why = why.replace(self.url.as_str(), &format!("{self:?}"));
        let why = if path.is_empty() { why } else { why.replace(path, "/…") };
        BrowserError::Launch(format!("no browser could be had at {self:?}: {}", gist(&why)))
    }
}

/// Which browser to use, and where.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrowserChoice {
    /// By default that of `UIPROOF_BROWSER`, or else Chromium.
    pub kind: Option<BrowserKind>,
    /// By default it is started on this machine.
    pub connect: Option<Endpoint>,
}

impl BrowserChoice {
    /// The engine that it comes to.
    pub fn engine(&self) -> BrowserKind {
        let of_program = || toolchain::chosen_browser().map(|program| BrowserKind::of(program.as_ref()));
        self.kind.or_else(of_program).unwrap_or(BrowserKind::Chromium)
    }

    /// The programs to try in turn, where `None` is Playwright's own build.
    fn programs(&self, toolchain: &Toolchain) -> Result<Vec<Option<PathBuf>>, BrowserError> {
        let installed = toolchain.installed(self.engine());
        let is_chosen = toolchain::chosen_browser().is_some_and(|one| BrowserKind::of(one.as_ref()) == self.engine());
        match installed {
            // Here, the search has looked at Playwright's own Chromium already.
            found if self.connect.is_none() && (is_chosen || self.engine() == BrowserKind::Chromium) => {
                Ok(vec![found.map_err(|error| BrowserError::Launch(error.to_string()))?])
            }
            found => Ok([None].into_iter().chain(found.ok().flatten().map(Some)).collect()),
        }
    }

    /// Gives the line to the browser, and the browser's object on it.
    pub(crate) async fn obtain(&self, toolchain: &Toolchain) -> Result<Obtained, BrowserError> {
        let (kind, programs) = (self.engine(), self.programs(toolchain)?);
        let driver = Driver::start(toolchain).await?;
        let mut outcome = Err(String::new());
        for program in &programs {
            let options = launch_options(kind, program.as_deref(), toolchain.headed);
            outcome = match &self.connect {
                None => launch(&driver, kind, options).await,
                Some(endpoint) if endpoint.is_cdp => attach(&driver, kind, endpoint).await,
                Some(endpoint) => connect(&driver, kind, endpoint, &options).await,
            };
            if !outcome.as_ref().is_err_and(|why| why.contains(NOT_DOWNLOADED)) {
                break;
            }
        }
        let install = format!("npx playwright-core@{DRIVER_VERSION} install {}", kind.name());
        match (outcome, &self.connect) {
            (Ok((connection, object)), _) => Ok(Obtained { driver, connection, object }),
            (Err(why), Some(endpoint)) if why.contains(NOT_DOWNLOADED) => {
                Err(endpoint.failed(&format!("the server has none. Run there: {install}")))
            }
            (Err(why), Some(endpoint)) => Err(endpoint.failed(&why)),
            (Err(why), None) if why.contains(NOT_DOWNLOADED) => {
                Err(BrowserError::Launch(format!("{} is not installed. Install it with: {install}", kind.name())))
            }
            (Err(why), None) => {
                let program = programs.into_iter().flatten().next().unwrap_or_else(|| kind.name().into());
                Err(BrowserError::Launch(format!("the browser did not start: {}: {}", program.display(), gist(&why))))
            }
        }
    }
}

pub(crate) struct Obtained {
    pub driver: Driver,
    pub connection: Arc<Connection>,
    pub object: String,
}

type Attempt = Result<(Arc<Connection>, String), String>;

fn gist(said: &str) -> String {
    let is_news = |line: &&str| !line.contains("<launching>") && !line.trim_start().starts_with("at ");
    said.lines().filter(is_news).take(12).collect::<Vec<_>>().join("\n")
}

fn launch_options(kind: BrowserKind, program: Option<&Path>, headed: bool) -> Json {
    let mut options = json!({
        "headless": !headed,
        "handleSIGINT": false, "handleSIGTERM": false, "handleSIGHUP": false,
        "timeout": LIMIT.as_millis() as u64,
    });
    if let Some(program) = program {
        options["executablePath"] = program.to_string_lossy().into();
    }
    match kind {
        BrowserKind::Chromium => options["args"] = CHROMIUM_FLAGS.into(),
        // A stock Firefox lacks Playwright's patches, and is driven through WebDriver BiDi.
        BrowserKind::Firefox if program.is_some() => options["channel"] = "moz-firefox".into(),
        _ => {}
    }
    options
}

async fn launch(driver: &Driver, kind: BrowserKind, options: Json) -> Attempt {
    let launcher = driver.connection.entry(kind.name());
    let launched = driver.connection.call_within(&launcher, "launch", options, LIMIT).await;
    Ok((Arc::clone(&driver.connection), text(&launched.map_err(|error| error.to_string())?["browser"]["guid"]).into()))
}

async fn attach(driver: &Driver, kind: BrowserKind, endpoint: &Endpoint) -> Attempt {
    if kind != BrowserKind::Chromium {
        return Err(format!("CDP reaches only Chromium; for {}, use a Playwright server", kind.name()));
    }
    // The browser's own tabs are somebody's, and keep their settings.
    let params =
        json!({"endpointURL": endpoint.url.as_str(), "noDefaults": true, "timeout": CONNECT_LIMIT.as_millis() as u64});
    let attached = driver.connection.call_within(&driver.chromium, "connectOverCDP", params, CONNECT_LIMIT).await;
    let attached = attached.map_err(unanswered)?;
    drop(driver.connection.claim(text(&attached["defaultContext"]["guid"])));
    Ok((Arc::clone(&driver.connection), text(&attached["browser"]["guid"]).to_owned()))
}

/// Goes through our own driver, which carries the remote browser's requests for `localhost` back to this machine.
async fn connect(driver: &Driver, kind: BrowserKind, endpoint: &Endpoint, options: &Json) -> Attempt {
    let params = json!({
        "endpoint": endpoint.url.as_str(),
        "headers": {"x-playwright-browser": kind.name(), "x-playwright-launch-options": options.to_string()},
        "exposeNetwork": "<loopback>",
        "timeout": CONNECT_LIMIT.as_millis() as u64,
    });
    let opened =
        driver.connection.call_within(&driver.connection.entry("utils"), "connect", params, CONNECT_LIMIT).await;
    let remote = driver.connection.tunnel(text(&opened.map_err(unanswered)?["pipe"]["guid"]));
    match remote.initialize().await {
        Ok(_) => Ok((Arc::clone(&remote), remote.entry("preLaunchedBrowser"))),
        Err(error) => Err(driver.connection.why_tunnel_closed().unwrap_or_else(|| unanswered(error))),
    }
}

fn unanswered(error: BrowserError) -> String {
    if matches!(error, BrowserError::Unresponsive) { "it does not answer".to_owned() } else { error.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_tells_its_protocol_and_shows_no_key() {
        let addresses = ["ws://h:1/", "wss://h/key", "http://h:9222", "ws://h/devtools/browser/1", "cdp+wss://h/?k=1"];
        assert_eq!(addresses.map(|one| one.parse::<Endpoint>().unwrap().is_cdp), [false, false, true, true, true]);
        assert!("h:3000".parse::<Endpoint>().is_err());
        let endpoint: Endpoint = "wss://me:hunter2@h/hunter3?k=hunter4".parse().unwrap();
        let said = endpoint.failed("wss://me:hunter2@h/hunter3?k=hunter4 refused GET /hunter3?k=hunter4");
        assert_eq!(said.to_string(), "no browser could be had at wss://h: wss://h refused GET /…");
    }
}
