//! The line to the Playwright driver: the one module that names `playwright-rs` types.
//!
//! Calls go through the crate's connection. Events are taken off the transport before it, and applied to each
//! session's journal in the order of their arrival. The crate's own listeners run as separate tasks, so a call could
//! return before the error that preceded it was recorded.

use std::collections::HashMap;
use std::sync::{OnceLock, Weak};

use futures_util::future::BoxFuture;
use playwright_rs::server::connection::Connection as Calls;
use playwright_rs::server::transport::{PipeTransport, TransportReceiver, TransportSender};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::driver::browser::BrowserError;
use crate::driver::protocol::{AcceptDialog, Call, DismissDialog, Initialize, SendThroughPipe};
use crate::journal::{Journal, Response};
use crate::prelude::*;
use crate::session::{RawFiles, routing};

/// A call that takes this much longer than it should has met a page that no longer answers.
pub(crate) const UNRESPONSIVE: Duration = Duration::from_secs(12);

pub(crate) struct Connection {
    calls: Arc<Calls>,
    routes: Mutex<Routes>,
    /// Set once the driver or the browser is gone.
    pub dead: CancellationToken,
    /// The temporary folder of a driver of our own.
    pub scratch: OnceLock<PathBuf>,
    pub raw_traces: Mutex<RawFiles>,
}

/// Keeps all calls but the user's actions out of traces. Each look at a page would cost two snapshots of it.
struct OnlyActionsTraced<S>(S);

impl<S: TransportSender> TransportSender for OnlyActionsTraced<S> {
    fn send(&mut self, mut message: Json) -> BoxFuture<'_, playwright_rs::Result<()>> {
        const ACTIONS: [&str; 6] = ["goto", "mouse", "keyboard", "setInputFiles", "setViewportSize", "waitForTimeout"];
        let is_action = ACTIONS.iter().any(|action| text(&message["method"]).starts_with(action));
        message["metadata"]["internal"] = (!is_action).into();
        self.0.send(message)
    }
}

/// Sends to a remote Playwright server, through a pipe object of our own driver.
struct TunnelEntrance {
    driver: Arc<Connection>,
    pipe: String,
}

impl TransportSender for TunnelEntrance {
    fn send(&mut self, message: Json) -> BoxFuture<'_, playwright_rs::Result<()>> {
        Box::pin(async move {
            let sent = self.driver.call(&self.pipe, SendThroughPipe { message }).await;
            sent.map_err(|_| playwright_rs::Error::ChannelClosed)
        })
    }
}

/// Hands on what has come out of that pipe.
struct TunnelExit(mpsc::UnboundedReceiver<Json>, mpsc::Sender<Json>);

impl TransportReceiver for TunnelExit {
    fn run(&mut self) -> BoxFuture<'_, playwright_rs::Result<()>> {
        Box::pin(async {
            while let Some(message) = self.0.recv().await {
                self.1.send(message).await.map_err(|_| playwright_rs::Error::ChannelClosed)?;
            }
            Ok(())
        })
    }
}

#[derive(Default)]
struct Routes {
    /// The objects that the driver starts with, by name.
    entries: Json,
    devices: Json,
    /// The name and the version of the latest browser.
    browser: String,
    /// The latest pipe to a remote server, with where its messages go, and why it has closed.
    tunnel: Option<(String, mpsc::UnboundedSender<Json>)>,
    tunnel_end: Option<String>,
    /// The journals of new contexts, until their sessions claim them.
    unclaimed: HashMap<String, Arc<Mutex<Journal>>>,
    /// The journal for each object in a context.
    by_object: HashMap<String, Weak<Mutex<Journal>>>,
    crashed_tabs: usize,
    /// The object of the latest browser.
    browser_object: String,
    /// Where the events of each DevTools session on the browser itself go.
    listeners: HashMap<String, mpsc::UnboundedSender<Json>>,
}

impl Connection {
    pub fn open(stdin: ChildStdin, stdout: ChildStdout) -> Arc<Self> {
        let (transport, incoming) = PipeTransport::new(stdin, super::surrogates::fixed(stdout));
        let (sender, receiver) = transport.into_parts();
        Self::over(sender, receiver, incoming)
    }

    /// The line to the remote server that `pipe` leads to.
    pub fn tunnel(self: &Arc<Self>, pipe: &str) -> Arc<Self> {
        let ((arrivals, arrived), (onward, incoming)) = (mpsc::unbounded_channel(), mpsc::channel(256));
        locked(&self.routes).tunnel = Some((pipe.to_owned(), arrivals));
        Self::over(
            TunnelEntrance { driver: Arc::clone(self), pipe: pipe.to_owned() },
            TunnelExit(arrived, onward),
            incoming,
        )
    }

    /// What the remote server said as it hung up.
    pub fn why_tunnel_closed(&self) -> Option<String> {
        locked(&self.routes).tunnel_end.take().filter(|why| !why.is_empty())
    }

    fn over(
        sender: impl TransportSender + 'static,
        receiver: impl TransportReceiver + 'static,
        mut incoming: mpsc::Receiver<Json>,
    ) -> Arc<Self> {
        let (forward, answers) = mpsc::channel(256);
        let calls = Arc::new(Calls::new(OnlyActionsTraced(sender), receiver, answers));
        let connection = Arc::new(Self {
            calls: Arc::clone(&calls),
            routes: Mutex::default(),
            dead: CancellationToken::new(),
            scratch: OnceLock::new(),
            raw_traces: Mutex::default(),
        });
        tokio::spawn(async move { calls.run().await });
        let router = Arc::clone(&connection);
        tokio::spawn(async move {
            while let Some(message) = incoming.recv().await {
                if message.get("id").is_none() {
                    router.route(&message);
                } else if forward.send(message).await.is_err() {
                    break;
                }
            }
            router.dead.cancel();
            locked(&router.routes).tunnel = None;
        });
        connection
    }

    /// Greets the driver, and gives the object that launches Chromium.
    pub async fn initialize(&self) -> Result<String, BrowserError> {
        self.call_within("", Initialize { sdk_language: "javascript" }, Duration::from_secs(30)).await?;
        Ok(self.entry("chromium"))
    }

    /// One of the objects that the driver starts with.
    pub fn entry(&self, name: &str) -> String {
        text(&locked(&self.routes).entries[name]["guid"]).to_owned()
    }

    /// As in `chromium 140.0.1`.
    pub fn browser_version(&self) -> String {
        locked(&self.routes).browser.clone()
    }

    pub fn is_chromium(&self) -> bool {
        locked(&self.routes).browser.starts_with("chromium")
    }

    /// How many tabs have crashed so far, in all sessions.
    pub fn crashed_tabs(&self) -> usize {
        locked(&self.routes).crashed_tabs
    }

    /// Whether the driver is on another machine, and so cannot read our files.
    pub fn is_remote(&self) -> bool {
        self.scratch.get().is_none()
    }

    pub async fn call<C: Call>(&self, object: &str, call: C) -> Result<C::Answer, BrowserError> {
        self.call_within(object, call, Duration::ZERO).await
    }

    /// `expected` is how long the call may take by its nature. The deadline is kept here, not in the driver.
    pub async fn call_within<C: Call>(
        &self,
        object: &str,
        call: C,
        expected: Duration,
    ) -> Result<C::Answer, BrowserError> {
        let started = Instant::now();
        tracing::trace!(object, "calling {}", C::METHOD);
        let result = self.send(object, C::METHOD, call.params(), expected).await;
        // Parameters, answers and the driver's messages stay out of the log: they hold what is typed and read.
        let error = result.as_ref().err().map(BrowserError::kind);
        tracing::debug!(ms = started.elapsed().as_millis(), error, object, "{}", C::METHOD);
        let mut result = result?;
        let Some(answer) = C::ANSWER_AT.and_then(|pointer| result.pointer_mut(pointer)) else {
            return Ok(C::Answer::default());
        };
        serde_json::from_value(answer.take())
            .map_err(|_| BrowserError::Refused(format!("the driver's answer to `{}` cannot be read", C::METHOD)))
    }

    async fn send(&self, object: &str, method: &str, params: Json, expected: Duration) -> Result<Json, BrowserError> {
        let sent = self.calls.send_message(object.to_owned(), method.to_owned(), params);
        let gone = || BrowserError::Crashed("the browser or its driver has exited".to_owned());
        tokio::select! {
            biased;
            () = self.dead.cancelled() => Err(gone()),
            answer = sent => answer.map_err(|error| match error {
                playwright_rs::Error::ChannelClosed | playwright_rs::Error::TransportError(_) => gone(),
                playwright_rs::Error::Timeout(_) => BrowserError::Unresponsive,
                playwright_rs::Error::ProtocolError(message) => BrowserError::from_driver(&message),
                other => BrowserError::from_driver(&other.to_string()),
            }),
            () = tokio::time::sleep(expected + UNRESPONSIVE) => Err(BrowserError::Unresponsive),
        }
    }

    /// Opens a DevTools session on the browser itself, and gives it with its events.
    pub async fn browser_devtools(&self) -> Result<(String, mpsc::UnboundedReceiver<Json>), BrowserError> {
        let (browser, (sender, events)) = (locked(&self.routes).browser_object.clone(), mpsc::unbounded_channel());
        let devtools = self.call(&browser, super::protocol::NewBrowserCdpSession {}).await?;
        locked(&self.routes).listeners.insert(devtools.clone(), sender);
        Ok((devtools, events))
    }

    /// The journal of a context that was just created.
    pub fn claim(&self, context: &str) -> Option<Arc<Mutex<Journal>>> {
        let mut routes = locked(&self.routes);
        routes.by_object.retain(|_, journal| journal.strong_count() > 0);
        routes.unclaimed.remove(context)
    }

    /// Has a context that was just created report to `journal`. Only the first context of a journal is traced.
    pub fn claim_for(&self, context: &str, journal: &Arc<Mutex<Journal>>) -> Option<()> {
        let tracing = std::mem::take(&mut locked(&*self.claim(context)?).tracing);
        locked(&self.routes).by_object.insert(context.to_owned(), Arc::downgrade(journal));
        let mut journal = locked(journal);
        if journal.tracing.is_empty() {
            journal.tracing = tracing;
        }
        Some(())
    }

    /// Playwright's devices, each with its `name` and its `descriptor`.
    pub fn devices(&self) -> Vec<Json> {
        locked(&self.routes).devices.as_array().cloned().unwrap_or_default()
    }

    fn route(self: &Arc<Self>, event: &Json) {
        let (object, method, params) = (text(&event["guid"]), text(&event["method"]), &event["params"]);
        let (kind, created) = (text(&params["type"]), text(&params["guid"]));
        tracing::trace!(object, kind, "event {method}");
        let mut routes = locked(&self.routes);
        match (method, kind) {
            ("__create__", "Playwright") => routes.entries = params["initializer"].clone(),
            ("__create__", "LocalUtils") => routes.devices = params["initializer"]["deviceDescriptors"].clone(),
            ("__create__", "Browser") => {
                created.clone_into(&mut routes.browser_object);
                let fields = &params["initializer"];
                routes.browser = format!("{} {}", text(&fields["name"]), text(&fields["version"]));
            }
            ("message", _) if object.starts_with("jsonPipe@") => {
                let tunnel = routes.tunnel.iter().filter(|(pipe, _)| pipe == object);
                tunnel.for_each(|(_, arrivals)| drop(arrivals.send(params["message"].clone())));
            }
            ("closed", _) if object.starts_with("jsonPipe@") => {
                (routes.tunnel, routes.tunnel_end) = (None, Some(text(&params["reason"]).to_owned()));
            }
            ("__create__", "BrowserContext") => {
                let journal = Arc::<Mutex<Journal>>::default();
                text(&params["initializer"]["tracing"]["guid"]).clone_into(&mut locked(&journal).tracing);
                created.clone_into(&mut locked(&journal).context);
                routes.by_object.insert(created.to_owned(), Arc::downgrade(&journal));
                routes.unclaimed.insert(created.to_owned(), journal);
            }
            ("__create__", "JSHandle" | "ElementHandle") => {}
            ("event", _) if routes.listeners.contains_key(object) => {
                drop(routes.listeners[object].send(params.clone()))
            }
            ("__dispose__", _) => drop((routes.by_object.remove(object), routes.listeners.remove(object))),
            ("close", _) if object.starts_with("browser@") => self.dead.cancel(),
            _ => {
                routes.crashed_tabs += usize::from(method == "crash");
                let Some(journal) = routes.by_object.get(object).and_then(Weak::upgrade) else { return };
                if method == "__create__" {
                    routes.by_object.insert(created.to_owned(), Arc::downgrade(&journal));
                }
                if let Some(reply) = locked(&journal).apply(object, method, params) {
                    let connection = Arc::clone(self);
                    // The page may close before the reply arrives, which is no concern of ours.
                    tokio::spawn(async move {
                        match reply {
                            Response::Accept { dialog, prompt_text } => {
                                connection.call(&dialog, AcceptDialog { prompt_text }).await
                            }
                            Response::Dismiss { dialog } => connection.call(&dialog, DismissDialog {}).await,
                            Response::Route { route, rule } => routing::answer(&connection, &route, rule).await,
                        }
                    });
                }
            }
        }
    }
}

/// A string of a protocol message, or nothing.
pub(crate) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
