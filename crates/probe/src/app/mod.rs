//! Brings the app up if it is down, and tells whose server it is.

pub(crate) mod copy;
mod port_lock;
pub(crate) mod server_probes;

use std::fs::TryLockError;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use uiproof_core::project::config::{AppStart, address};
use uiproof_core::project::desktop::ElectronLaunch;
use uiproof_core::result::ServerOwner;
use uiproof_core::text::duration::display;
use url::Url;

use self::port_lock::{Guest, Host};
use crate::clients::git::{Origin, origin_of};
use crate::clients::http;
use crate::driver::browser::BrowserError;
use crate::driver::toolchain::Toolchain;
use crate::process::platform;
use crate::process::{Launch, Process, Survivors};
use crate::session::{Desktop, DesktopError, Session};

/// The time that an app has to clean up after SIGTERM.
const GRACE: Duration = Duration::from_secs(5);
/// How long a server that is still starting may answer 500.
const STARTING_ERRORS: Duration = Duration::from_secs(4);
const PORT: &str = "{port}";
/// How often a command looks again while another has the port's lock, before it starts the app regardless.
const CLAIMS: usize = 40;

/// What is known of the app before it is up.
#[derive(Debug, Clone)]
pub struct AppPlan {
    /// The project's folder, as a canonical path.
    pub project: PathBuf,
    /// Its address, which may hold `{port}`. Without one, `start` must take a port or announce its address.
    pub base_url: Option<String>,
    /// How to start it.
    pub start: Option<AppStart>,
    /// The path or address that tells whether it is ready.
    pub healthcheck: Option<String>,
    /// How long it may take to get ready.
    pub timeout: Duration,
    /// More variables to start it with.
    pub env: Vec<(String, String)>,
    /// The temporary folder that it runs from, if it is a copy. Then no server but the one that we start will do.
    pub copy: Option<PathBuf>,
    /// Whether a front page that keeps answering 500 counts as up, since that may be the very fault to report.
    pub may_be_broken: bool,
}

/// The app is not there to be tested.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum AppError {
    #[error("nothing answers at {url} ({answer}). Start the app, or say how with `app.start` in _config.yaml")]
    Down { url: String, answer: String },
    #[error("the server at {url} (process {pid}) runs from another checkout, {}. Stop it, or put `{{port}}` in `app.start` so that uiproof can start its own", .checkout.display())]
    OtherCheckout { url: String, pid: u32, checkout: PathBuf },
    #[error("the Electron app cannot be launched: {0}")]
    Desktop(#[source] DesktopError),
    #[error(transparent)]
    Address(#[from] url::ParseError),
    #[error("{}", http::cause(.0))]
    Request(#[from] reqwest::Error),
    #[error("the app could not be started in {}: {error}", .dir.display())]
    Spawn {
        dir: PathBuf,
        #[source]
        error: std::io::Error,
    },
    #[error("the app exited with status {status} before it was ready. Its last output:\n{output}")]
    Exited { status: i32, output: String },
    #[error("the app was not ready within {}: {answer}{}", display(*.limit), .output.as_ref().map_or(String::new(), |output| format!(". Its last output:\n{output}")))]
    NotReady { limit: Duration, answer: String, output: Option<String> },
}

/// An app that answers. If uiproof started it, dropping this stops it.
pub struct App {
    /// Its address, without a slash at the end.
    pub base_url: String,
    /// Whose server it is.
    pub owner: ServerOwner,
    process: Option<Process>,
    desktop: Option<(Desktop, Toolchain)>,
    /// Set if we started it on a fixed port, where other commands may come to use it.
    host: Option<Host>,
    /// Set if another command started it.
    _guest: Option<Guest>,
}

/// What a look at an address gave.
enum Health {
    Ready,
    /// Something listens, but is not well.
    Unwell(String),
    Down(String),
}

async fn health(base: &str, path: Option<&str>, limit: Duration) -> Health {
    let Ok(url) = address(base, path.unwrap_or_default()) else {
        return Health::Down(format!("`{base}` is not an address"));
    };
    if url.scheme() == "file" {
        return if url.to_file_path().is_ok_and(|path| path.exists()) {
            Health::Ready
        } else {
            Health::Down("no such file".into())
        };
    }
    // As a browser would: some dev servers answer 404 to HEAD, or without this header.
    let accept = [("Accept".to_owned(), "text/html,application/xhtml+xml,*/*".to_owned())];
    match http::get(&url, &accept, limit).await {
        Ok(answer) if answer.status().as_u16() < 500 => Health::Ready,
        Ok(answer) => Health::Unwell(format!("GET {url} returned {}", answer.status().as_u16())),
        Err(error) if error.is_connect() => Health::Down(http::cause(&error)),
        Err(error) => Health::Unwell(format!("GET {url} failed: {}", http::cause(&error))),
    }
}

impl App {
    /// Uses the app if it is up, and otherwise starts it, telling `progress` if it does.
    pub async fn bring_up(plan: &AppPlan, progress: &(dyn Fn(&str) + Sync)) -> Result<Self, AppError> {
        let mut host = None;
        if let Some(base) = plan.base_url.as_deref().filter(|base| !base.contains(PORT)) {
            let port = Url::parse(base).ok().filter(http::is_loopback).and_then(|url| url.port_or_known_default());
            let lock = port.map(port_lock::path_of);
            for _ in 0..CLAIMS {
                let guest = match &lock {
                    Some(lock) => Guest::join(lock, plan.timeout + GRACE).await,
                    None => None,
                };
                if let Some(app) = Self::found_at(base, plan, progress).await? {
                    return Ok(Self { _guest: guest, ..app });
                }
                drop(guest);
                match lock.as_deref().filter(|_| !plan.start.as_ref().is_some_and(takes_port)).map(Host::claim) {
                    // Another command has found the app down too.
                    Some(Err(TryLockError::WouldBlock)) => tokio::time::sleep(Duration::from_millis(50)).await,
                    claimed => {
                        host = claimed.and_then(Result::ok);
                        break;
                    }
                }
            }
        }
        let Some(start) = &plan.start else {
            return Err(AppError::Down {
                url: plan.base_url.clone().unwrap_or_default(),
                answer: "it has no port".into(),
            });
        };
        progress(if plan.copy.is_some() { "starting the copy" } else { "starting the app" });
        let dir = plan.project.join(&start.root);
        let failed = |error| AppError::Spawn { dir: dir.clone(), error };
        let mut launch =
            Launch { grace: GRACE, env: vec![("BROWSER", "none".into())], ..Launch::shell(&start.command, &dir) };
        launch.project_env.clone_from(&plan.env);
        // Its own guardian removes the folder too, since the app may write there until it has ended.
        launch.scratch.clone_from(&plan.copy);
        let mut base_url = plan.base_url.clone().unwrap_or_default();
        let mut plan = plan.clone();
        if takes_port(start) || base_url.contains(PORT) {
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .and_then(|socket| socket.local_addr())
                .map_err(failed)?
                .port()
                .to_string();
            launch.argv = platform::shell(&start.command.replace(PORT, &port));
            launch.env.push(("PORT", (&port).into()));
            let path = Url::parse(&base_url).map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default();
            plan.healthcheck =
                plan.healthcheck.map(|check| check.strip_prefix(&base_url).unwrap_or(&check).replace(PORT, &port));
            base_url = if base_url.contains(PORT) {
                base_url.replace(PORT, &port)
            } else {
                // Cookies, CORS and dev servers such as Next's tell `localhost` from 127.0.0.1.
                let named = Url::parse(&base_url).ok().filter(http::is_loopback);
                let host = named.as_ref().and_then(Url::domain).unwrap_or("127.0.0.1");
                format!("http://{host}:{port}{path}")
            };
        }
        let process = Some(launch.spawn().map_err(failed)?);
        let app = Self { process, host, ..Self::at(base_url, ServerOwner::Started) }.await_ready(&plan).await?;
        app.host.iter().for_each(Host::admit_guests);
        Ok(app)
    }

    /// The app that answers at `url`, from whichever checkout.
    pub async fn answering_at(url: &str, limit: Duration) -> Result<Self, AppError> {
        match health(url, None, limit).await {
            Health::Down(answer) => Err(AppError::Down { url: url.to_owned(), answer }),
            _ => Ok(Self::at(url.to_owned(), ServerOwner::Unknown)),
        }
    }

    /// Whether a process of it could not listen, so that the rest may be talking to another's.
    pub fn has_met_a_taken_port(&self) -> bool {
        let output = self.process.as_ref().map(Process::output).unwrap_or_default();
        output.contains("EADDRINUSE") || output.contains("ddress already in use")
    }

    fn at(base_url: String, owner: ServerOwner) -> Self {
        Self { base_url, owner, process: None, desktop: None, host: None, _guest: None }
    }

    /// The app at `base`, or `None` if ours is yet to be started.
    async fn found_at(base: &str, plan: &AppPlan, progress: &(dyn Fn(&str) + Sync)) -> Result<Option<Self>, AppError> {
        let (found, running) =
            tokio::join!(health(base, plan.healthcheck.as_deref(), plan.timeout), Self::running(base, plan, None));
        match (found, running, &plan.start) {
            (Health::Down(answer), _, None) => Err(AppError::Down { url: base.to_owned(), answer }),
            (Health::Down(_), ..) => Ok(None),
            (_, Err(_), Some(start)) if takes_port(start) => {
                progress(&format!("{base} is another checkout's"));
                Ok(None)
            }
            (Health::Unwell(answer), Ok(app), _) if plan.healthcheck.is_some() || !answer.contains(" returned ") => {
                app.await_ready(plan).await.map(Some)
            }
            (_, running, _) => running.map(Some),
        }
    }

    /// An Electron app. It has no address, and each of its sessions launches an instance of its own.
    pub async fn desktop(
        project: &Path,
        launch: &ElectronLaunch,
        timeout: Duration,
        toolchain: Toolchain,
    ) -> Result<Self, AppError> {
        let desktop = Desktop::prepare(project, launch, timeout).await.map_err(AppError::Desktop)?;
        Ok(Self { desktop: Some((desktop, toolchain)), ..Self::at(String::new(), ServerOwner::Started) })
    }

    /// Has the main process of an Electron app load `script` before its own code. A packaged app does not.
    pub fn preload_in_main(&mut self, script: PathBuf) {
        self.desktop.iter_mut().for_each(|(desktop, _)| desktop.preload = Some(script.clone()));
    }

    /// Whether it is an Electron app.
    pub fn is_desktop(&self) -> bool {
        self.desktop.is_some()
    }

    /// Whether it is an Electron app with a module that signs its window in.
    pub fn has_auth_helper(&self) -> bool {
        self.desktop.as_ref().is_some_and(|(desktop, _)| desktop.auth_helper.is_some())
    }

    /// A session in the window of a fresh instance, signed in by the auth helper if asked. `None` for a web app.
    pub async fn window(&self, sign_in: bool) -> Option<Result<Session, BrowserError>> {
        let (desktop, toolchain) = self.desktop.as_ref()?;
        Some(Session::in_desktop(desktop, toolchain, sign_in).await)
    }

    /// The server that listens at `base`, unless it is another checkout's. Of two on `localhost`, ours is taken.
    async fn running(base: &str, plan: &AppPlan, guardian: Option<u32>) -> Result<Self, AppError> {
        let mut app = Self::at(base.to_owned(), ServerOwner::Unknown);
        let Some(url) = Url::parse(base).ok().filter(http::is_loopback) else { return Ok(app) };
        let port = url.port_or_known_default().unwrap_or(80);
        let host: Option<IpAddr> = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse().ok());
        let listeners = tokio::task::spawn_blocking(move || platform::listeners(port)).await.unwrap_or_default();
        let Some(listeners) = listeners else {
            return Ok(Self { owner: owner_unseen(plan.start.as_ref().filter(|_| guardian.is_some())), ..app });
        };
        let (mut ours, mut other) = (None, None);
        for listener in listeners.iter().filter(|one| {
            one.address.is_unspecified() || host.is_none_or(|host| host == one.address || host.is_unspecified())
        }) {
            if guardian.is_some_and(|guardian| platform::descends_from(listener.pid, guardian)) {
                (app.owner, ours) = (ServerOwner::Started, Some(listener.address));
                continue;
            }
            match origin_of(listener, &plan.project, plan.start.is_some()).await {
                Origin::ThisCheckout if ours.is_none() => {
                    (app.owner, ours) = (ServerOwner::ThisCheckout, Some(listener.address))
                }
                Origin::Other(checkout) => {
                    other = Some(AppError::OtherCheckout { url: base.to_owned(), pid: listener.pid, checkout })
                }
                _ => {}
            }
        }
        match (ours, other) {
            (None, Some(other)) => return Err(other),
            (Some(address), _) if host.is_none() && listeners.iter().any(|one| one.pid != listeners[0].pid) => {
                app.base_url = at_address(url, address)
            }
            _ => {}
        }
        Ok(app)
    }

    async fn await_ready(mut self, plan: &AppPlan) -> Result<Self, AppError> {
        match self.poll_until_ready(plan).await {
            Ok(()) => Ok(self),
            Err(error) => {
                // The reason why it is not ready says more than a failure to stop it would.
                self.stop(&|_| ()).await.ok();
                Err(error)
            }
        }
    }

    async fn poll_until_ready(&mut self, plan: &AppPlan) -> Result<(), AppError> {
        let (deadline, mut answer) = (Instant::now() + plan.timeout, "it announced no address".to_owned());
        let mut first_error = None;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            // A copy that is not told its port may find the usual one taken, and say which it has.
            let said = self.process.as_ref().filter(|_| plan.copy.is_some()).and_then(|it| announced(&it.output()));
            for base in self.addresses().into_iter().chain(said) {
                let exited = async {
                    match &self.process {
                        Some(process) if process.exit_status().is_none() => drop(process.exited().await),
                        _ => std::future::pending().await,
                    }
                };
                let found = tokio::select! { found = health(&base, plan.healthcheck.as_deref(), left) => found, () = exited => break };
                let found = match found {
                    Health::Unwell(said)
                        if plan.may_be_broken && plan.healthcheck.is_none() && said.ends_with(" 500") =>
                    {
                        let has_lasted = first_error.get_or_insert_with(Instant::now).elapsed() > STARTING_ERRORS;
                        tokio::time::sleep(Duration::from_millis(200)).await;
                        if has_lasted { Health::Ready } else { Health::Unwell(said) }
                    }
                    found => found,
                };
                match found {
                    Health::Ready => {
                        if let Some(process) = &self.process {
                            let base = if plan.base_url.is_none() { as_announced(base, process).await } else { base };
                            let running = Self::running(&base, plan, Some(process.id)).await;
                            if plan.copy.is_some() && !running.as_ref().is_ok_and(|it| it.owner == ServerOwner::Started)
                            {
                                continue;
                            }
                            let running = running?;
                            (self.base_url, self.owner) = (running.base_url, running.owner);
                        }
                        return Ok(());
                    }
                    Health::Unwell(said) => {
                        answer = said;
                        break;
                    }
                    Health::Down(said) if base == self.base_url && !answer.contains(" returned ") => {
                        answer = format!("nothing answers at {base} ({said})")
                    }
                    Health::Down(_) => {}
                }
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
            if let Some((process, status)) =
                self.process.as_ref().and_then(|process| Some((process, process.exit_status()?)))
                && (status != 0
                    || platform::has_offspring(process.id) == Some(false)
                        && !plan.start.as_ref().is_some_and(hands_off))
            {
                return Err(AppError::Exited { status, output: process.last_lines() });
            }
        }
        Err(AppError::NotReady { limit: plan.timeout, answer, output: self.process.as_ref().map(Process::last_lines) })
    }

    /// Where the app may be: at its address, on IPv6 alone, or, if it has none, where it says.
    fn addresses(&self) -> Vec<String> {
        let Some(process) = &self.process else { return vec![self.base_url.clone()] };
        match Url::parse(&self.base_url) {
            Ok(url) if url.host_str() == Some("127.0.0.1") => {
                vec![self.base_url.clone(), at_address(url, Ipv6Addr::LOCALHOST.into())]
            }
            Ok(_) => vec![self.base_url.clone()],
            Err(_) => announced(&process.output()).into_iter().collect(),
        }
    }

    /// Whether the app is on this machine.
    pub fn is_local(&self) -> bool {
        Url::parse(&self.base_url).is_ok_and(|url| http::is_loopback(&url))
    }

    /// Why the app is down, with its last output if it is ours, or `None` if it answers.
    pub async fn why_down(&self) -> Option<String> {
        if self.is_desktop() {
            return None;
        }
        let Health::Down(answer) = health(&self.base_url, None, Duration::from_secs(3)).await else { return None };
        let output = self.process.as_ref().map(|process| format!("; its last output: {}", process.last_lines()));
        Some(format!("{answer}{}", output.unwrap_or_default()))
    }

    /// The text at `path`, such as a build stamp.
    pub async fn text_at(&self, path: &str) -> Result<String, AppError> {
        let answer = http::get(&address(&self.base_url, path)?, &[], Duration::from_secs(10)).await?;
        Ok(String::from_utf8_lossy(&http::body(answer.error_for_status()?).await?.unwrap_or_default()).into_owned())
    }

    /// Stops the app if uiproof started it, and waits until all its processes are gone.
    ///
    /// It first waits for other commands that use the app, telling `progress` if it does. Dropping it does not.
    pub async fn stop(self, progress: &(dyn Fn(&str) + Sync)) -> Result<(), Survivors> {
        if let Some(host) = &self.host {
            host.await_guests(|| progress("waiting for another command that uses the app")).await;
        }
        match self.process {
            Some(process) => process.stop().await,
            None => Ok(()),
        }
    }
}

fn takes_port(start: &AppStart) -> bool {
    start.command.contains(PORT)
}

/// A launcher may hand the app to a daemon or a container, and exit.
fn hands_off(start: &AppStart) -> bool {
    ["docker", "podman", "systemctl", "pm2"].iter().any(|tool| start.command.contains(tool))
}

/// Whose server answers, where its process cannot be looked for. One that came up after we ran `started` is ours.
fn owner_unseen(started: Option<&AppStart>) -> ServerOwner {
    if started.is_some_and(|start| !hands_off(start)) { ServerOwner::Started } else { ServerOwner::Unknown }
}

/// `base` under the name `localhost`, if that is what the server calls itself.
async fn as_announced(base: String, process: &Process) -> String {
    let Some(port) = Url::parse(&base).ok().and_then(|url| url.port()) else { return base };
    // Its first answer may overtake its announcement.
    for _ in 0..5 {
        if !process.output().contains(&format!(":{port}")) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
    let by_name = base.replace("127.0.0.1", "localhost").replace("[::1]", "localhost");
    if process.output().contains(&by_name) { by_name } else { base }
}

fn at_address(mut url: Url, address: IpAddr) -> String {
    let address = match address {
        IpAddr::V4(any) if any.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(any) if any.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        exact => exact,
    };
    // Fails only for addresses without a host, which have no listener either.
    url.set_ip_host(address).ok();
    url.as_str().trim_end_matches('/').to_owned()
}

/// The first address on this machine that a server's output names.
fn announced(output: &str) -> Option<String> {
    let words = output.split(|c: char| c.is_whitespace() || "()<>\"',".contains(c));
    let url = words
        .filter_map(|word| Url::parse(word.trim_end_matches('.')).ok())
        .find(|url| url.scheme().starts_with("http") && http::is_loopback(url))?;
    Some(url.as_str().replace("//0.0.0.0", "//127.0.0.1").trim_end_matches('/').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_we_started_is_ours_even_where_no_listener_can_be_seen() {
        let start = |command: &str| {
            let source = uiproof_core::input::Source::new("_config.yaml", &format!("app: {{start: {command}}}"));
            uiproof_core::project::config::Config::parse(&source).value.unwrap().start
        };
        let owners = [start("npm run dev"), start("docker compose up"), None].map(|it| owner_unseen(it.as_ref()));
        assert_eq!(owners, [ServerOwner::Started, ServerOwner::Unknown, ServerOwner::Unknown]);
    }

    #[test]
    fn the_announced_address_is_the_local_one() {
        assert_eq!(
            announced("docs: https://vite.dev\n  Local:   http://localhost:5174/\n").unwrap(),
            "http://localhost:5174"
        );
        assert_eq!(
            announced("Serving on 0.0.0.0 port 80 (http://0.0.0.0:8000/) ...").unwrap(),
            "http://127.0.0.1:8000"
        );
    }
}
