//! Everything of uiproof that touches the world: the Playwright driver, browser sessions, the app's process and the
//! data behind it. It observes and acts, and leaves every verdict to `uiproof-judge`.
//!
//! ```no_run
//! use uiproof_probe::{Browser, Patience, SessionOptions, Toolchain};
//!
//! # async fn look() -> Result<(), Box<dyn std::error::Error>> {
//! let browser = Browser::launch(&Toolchain::prepare(&|_| {}).await?).await?;
//! let session = browser.session(&SessionOptions::default()).await?;
//! session.open("http://localhost:3000", std::time::Duration::from_secs(10)).await?;
//! session.settle(Patience::Verdict, std::time::Duration::from_secs(5)).await?;
//! assert!(session.screen().await?.has_content);
//! browser.close().await?;
//! # Ok(()) }
//! ```

mod app;
mod clients;
mod driver;
mod journal;
pub mod local_server;
mod log;
mod prelude;
mod process;
mod session;

pub use app::copy::{CheckoutCopy, CopyError, CopyPlan};
pub use app::server_probes::{ServerEvent, ServerPlan, ServerProbes};
pub use app::{App, AppError, AppPlan};
pub use clients::data::{DataError, read_command, read_http, read_sqlite};
pub use clients::git::{Base, BaseError, Git, GitError};
pub use clients::http::{HttpAnswer, HttpError, is_loopback, post_json};
pub use clients::mailbox::{Mailbox, MailboxError};
pub use driver::browser::{Browser, BrowserError};
pub use driver::launch::{BrowserChoice, BrowserKind, Endpoint};
pub use driver::toolchain::{Toolchain, ToolchainError, axe_source};
pub use journal::DialogAnswer;
pub use log::mask_in_log;
pub use process::shell::{Service, Shell, ShellError};
pub use process::{RunError, Survivors, await_dropped};
pub use session::{Aim, Download, Intent, Look, Patience, SavedLogin, Screenshot, Session, SessionOptions, TextScope};
pub use session::{BrowserPlan, BrowserProbes, Rewriter};
pub use session::{DesktopError, InspectorError, LoginError, Obstruction, Outlined, StateError, TextEntry};
pub use session::{Device, Emulation, Reply, RouteRule, Window};
pub use session::{Handling, Outgoing, RequestRule};
pub use session::{LayoutStart, Recording, Revision, TraceArchive, holds_secret};
