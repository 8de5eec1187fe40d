//! The ways to come by a browser: start one here, have a Playwright server start one, or attach to one over CDP.

use std::str::FromStr;

use crate::driver::browser::{BrowserError, Driver};
use crate::driver::connection::Connection;
use crate::driver::protocol::{Call, Connect, ConnectOverCdp, LaunchBrowser};
use crate::driver::toolchain::{self, DRIVER_VERSION, Toolchain};
use crate::prelude::*;

const LIMIT: Duration = Duration::from_secs(60);
const CONNECT_LIMIT: Duration = Duration::from_secs(20);
/// What Playwright says if it has not downloaded its own build of a browser.
const NOT_DOWNLOADED: &str = "Executable doesn't exist";

const CHROMIUM_FLAGS: [&str; 6] = [
    "--disable-gpu",
    "--disable-quic",
    // A tab that opens at the usual size is not drawn twice.
    "--window-size=1280,720",
    // A page keeps the frame host of the blank one before it. This flag replaces Playwright's, and so repeats it.
    "--enable-features=CDPScreenshotNewSurface,SkipListAccountsWithoutGaiaCookies,RenderDocument:level/crashed-frame",
    // A page lives for seconds, beside others that keep all cores busy. So it gains nothing from a cache of compiled code
    // or from parsing in the background, and only its hottest functions are worth optimizing. Its garbage can wait.
    "--v8-cache-options=none",
    "--js-flags=--no-script-streaming --invocation-count-for-maglev=10000 --invocation-count-for-turbofan=60000 \
     --min-semi-space-size=16 --initial-old-space-size=128",
];

/// A browser's engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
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
        self.into()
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
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("{}", url.origin().ascii_serialization())]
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
        let mut outcome = Err(BrowserError::Gone);
        for program in &programs {
            let options = launch_options(kind, program.as_deref(), toolchain.headed);
            outcome = match &self.connect {
                None => launch(&driver, kind, options).await,
                Some(endpoint) if endpoint.is_cdp => attach(&driver, kind, endpoint).await,
                Some(endpoint) => connect(&driver, kind, endpoint, &options).await,
            };
            if !outcome.as_ref().is_err_and(|error| error.to_string().contains(NOT_DOWNLOADED)) {
                break;
            }
        }
        if let (Err(BrowserError::Unresponsive), Some(endpoint)) = (&outcome, &self.connect) {
            return Err(endpoint.failed("it does not answer"));
        }
        let install = format!("npx playwright-core@{DRIVER_VERSION} install {}", kind.name());
        match (outcome.map_err(|error| error.to_string()), &self.connect) {
            (Ok((connection, object)), _) => Ok(Obtained { driver, connection, object }),
            (Err(why), Some(endpoint)) if why.contains(NOT_DOWNLOADED) => {
                Err(endpoint.failed(&format!("the server has none. Run there: {install}")))
            }
            (Err(why), Some(endpoint)) => Err(endpoint.failed(&why)),
            (Err(why), None) if why.contains(NOT_DOWNLOADED) => {
                let name = kind.name();
                Err(BrowserError::Launch(format!(
                    "{name} is not installed. Install it with `uiproof install-browser {name}`"
                )))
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

type Attempt = Result<(Arc<Connection>, String), BrowserError>;

fn gist(said: &str) -> String {
    let is_news = |line: &&str| !line.contains("<launching>") && !line.trim_start().starts_with("at ");
    said.lines().filter(is_news).take(12).collect::<Vec<_>>().join("\n")
}

fn launch_options(kind: BrowserKind, program: Option<&Path>, headed: bool) -> LaunchBrowser {
    LaunchBrowser {
        headless: !headed,
        executable_path: program.map(|program| program.to_string_lossy().into_owned()),
        args: (kind == BrowserKind::Chromium).then_some(&CHROMIUM_FLAGS),
        // A stock Firefox lacks Playwright's patches, and is driven through WebDriver BiDi.
        channel: (kind == BrowserKind::Firefox && program.is_some()).then_some("moz-firefox"),
        timeout: LIMIT.as_millis(),
        handle_sigint: false,
        handle_sigterm: false,
        handle_sighup: false,
    }
}

async fn launch(driver: &Driver, kind: BrowserKind, options: LaunchBrowser) -> Attempt {
    let launcher = driver.connection.entry(kind.name());
    Ok((Arc::clone(&driver.connection), driver.connection.call_within(&launcher, options, LIMIT).await?))
}

async fn attach(driver: &Driver, kind: BrowserKind, endpoint: &Endpoint) -> Attempt {
    if kind != BrowserKind::Chromium {
        return Err(BrowserError::Launch(format!(
            "CDP reaches only Chromium; for {}, use a Playwright server",
            kind.name()
        )));
    }
    // The browser's own tabs are somebody's, and keep their settings.
    let call = ConnectOverCdp {
        url: endpoint.url.to_string(),
        no_defaults: Some(true),
        is_local: None,
        timeout: CONNECT_LIMIT.as_millis(),
    };
    let attached = driver.connection.call_within(&driver.chromium, call, CONNECT_LIMIT).await?;
    drop(driver.connection.claim(&attached.default_context.guid));
    Ok((Arc::clone(&driver.connection), attached.browser.guid))
}

/// Goes through our own driver, which carries the remote browser's requests for `localhost` back to this machine.
async fn connect(driver: &Driver, kind: BrowserKind, endpoint: &Endpoint, options: &LaunchBrowser) -> Attempt {
    let call = Connect {
        endpoint: endpoint.url.to_string(),
        headers: json!({"x-playwright-browser": kind.name(), "x-playwright-launch-options": options.params().to_string()}),
        expose_network: "<loopback>",
        timeout: CONNECT_LIMIT.as_millis(),
    };
    let pipe = driver.connection.call_within(&driver.connection.entry("utils"), call, CONNECT_LIMIT).await?;
    let remote = driver.connection.tunnel(&pipe);
    remote
        .initialize()
        .await
        .map_err(|error| driver.connection.why_tunnel_closed().map_or(error, BrowserError::Launch))?;
    Ok((Arc::clone(&remote), remote.entry("preLaunchedBrowser")))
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
