//! Proves that a UI works: it drives a real browser through flows, keeps the evidence, and says PASS only with proof.
//!
//! Open a [`Project`], and hand it to an [`Engine`]:
//!
//! ```no_run
//! use uiproof::{Engine, Exit, Project, RunOptions};
//!
//! # async fn gate() -> Result<(), uiproof::Error> {
//! let project = Project::open(".")?;
//! let result = Engine::new().run(&project, &RunOptions::default()).await?;
//! assert_eq!(result.exit(), Exit::Proven);
//! # Ok(()) }
//! ```
//!
//! A wrong page is a result, not an [`Error`]. The library never prints, exits or installs signal handlers: give the
//! engine a [`Reporter`] to follow it, and a [`CancellationToken`] to stop it.
//!
//! The stable API is what these pages show. The other `uiproof-*` crates say which of their parts are stable.

mod commands;
mod engine;
mod error;
mod files;
mod prelude;
mod project;
pub mod report;
mod runner;
mod store;
mod vision;

pub use commands::capture::{CaptureOptions, CaptureTarget};
pub use commands::demo::Demo;
pub use commands::doctor::{Checkup, Diagnosis, Health};
pub use commands::export::{ExportOptions, ExportResult};
pub use commands::init::{Agent, AgentFile, InitOptions, InitResult};
pub use commands::look::{LookAt, LookOptions, LookResult};
pub use commands::notify::{NotifyOptions, NotifyResult};
pub use commands::probe::ProbeOptions;
pub use commands::run::{RunOptions, Selection};
pub use commands::schema::{schema, schema_names};
pub use commands::validate::Validation;
pub use commands::watch::WatchEvent;
pub use commands::{gate, judging, session, ux};
pub use engine::{Engine, Viewing};
pub use error::Error;
pub use project::Project;
pub use tokio_util::sync::CancellationToken;
pub use uiproof_core::flow::Viewport;
pub use uiproof_core::flow::expectation::Expectation;
pub use uiproof_core::input::{Diagnostic, Location, Severity};
pub use uiproof_core::probe::{
    Confidence, ConfidenceChange, Discrepancy, Impact, Obstacle, ProbeAssertion, ProbeCheck, ProbeResult, ProbeSpec,
    ProbeStatus,
};
pub use uiproof_core::result::capture::{CaptureResult, Classification};
pub use uiproof_core::result::detail::{ConsoleLine, DataLine, Outline, RequestLine, StepDetail};
pub use uiproof_core::result::event::{Event, Reporter};
pub use uiproof_core::result::finding::Finding;
pub use uiproof_core::result::rule::Rule;
pub use uiproof_core::result::{
    BrowserError, Exit, FlowResult, Proof, Provenance, RunResult, ScopeReport, ServerOwner, Status, StepResult, Summary,
};

pub use uiproof_core::result::shard::{Shard, ShardReport};

pub use uiproof_core::project::notification::UnknownOccasion;
pub use uiproof_core::redact::trace::TraceMode;
pub use uiproof_notify::{Notice, Occasion};
pub use uiproof_probe::{BrowserChoice, BrowserKind, Endpoint};

/// What a server for a coding agent needs to know of the folder that the agent works in.
pub mod agent {
    pub use crate::project::agent::{has_other_worktrees, project_around, project_dir, unset_variables};
}

/// What [`Engine::look`] finds on a page.
pub mod survey {
    pub use uiproof_core::observation::survey::{Control, FoldedLink, Form, Input, Region, Role, Row, Survey};
}
