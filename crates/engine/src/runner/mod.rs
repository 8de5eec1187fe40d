//! The run loop: it observes through `probe`, has `judge` decide, and keeps the evidence.

mod actions;
pub(crate) mod arena;
mod attempt;
mod before_after;
pub(crate) mod context;
pub(crate) mod crawl;
mod evidence;
mod flow;
mod judging;
pub(crate) mod layout;
pub(crate) mod live;
pub(crate) mod login;
mod look;
mod menus;
mod page_driver;
mod prelude;
pub(crate) mod replay;
mod scheduler;
mod waiting;

pub(crate) use actions::assert::observe;
pub(crate) use attempt::early_checks::EarlyChecks;
pub(crate) use before_after::{Captured, Snapshot, capture};
pub(crate) use flow::{drive, interrupted, not_started, run, run_unless_it_writes};
pub(crate) use judging::decide;
pub(crate) use look::{PageSurvey, look};
pub(crate) use page_driver::{ExplorerContext, LivePageDriver};
use waiting::{SLOW_ANSWER, SLOW_SERVICE};
