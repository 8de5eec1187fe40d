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
mod browser;
mod checkout;
mod connection;
mod data;
mod frames;
mod http;
mod journal;
mod launch;
mod mailbox;
mod platform;
mod process;
mod session;
mod shell;
mod toolchain;

pub use app::{App, AppError, AppPlan};
pub use browser::{Browser, BrowserError};
pub use checkout::{Base, BaseError, Git, GitError};
pub use data::{DataError, read_command, read_http, read_sqlite};
pub use http::{HttpAnswer, is_loopback, post_json};
pub use journal::DialogAnswer;
pub use launch::{BrowserChoice, BrowserKind, Endpoint};
pub use mailbox::Mailbox;
pub use process::{Survivors, await_dropped};
pub use session::{Aim, Download, Intent, Look, Patience, SavedLogin, Screenshot, Session, SessionOptions, TextScope};
pub use session::{Outlined, TextEntry};
pub use session::{Recording, Revision, TraceArchive, holds_secret};
pub use shell::{Service, Shell, ShellError};
pub use toolchain::{Toolchain, ToolchainError};
