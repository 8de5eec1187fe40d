//! The names that nearly every part of an attempt uses.

pub(super) use std::sync::Arc;
pub(super) use std::time::{Duration, Instant};

pub(super) use uiproof_core::flow::template::Template;
pub(super) use uiproof_core::flow::{Action, ActionKind, Flow, Step, Target};
pub(super) use uiproof_core::observation::Purpose;
pub(super) use uiproof_core::result::FlowResult;
pub(super) use uiproof_core::result::finding::Finding;
pub(super) use uiproof_core::result::rule::Rule;
pub(super) use uiproof_core::text::phrase::Matching;
pub(super) use uiproof_probe::Patience;

pub(super) use super::attempt::FlowAttempt;
pub(super) use super::context::{CommandContext, Entry, RunContext};
pub(super) use super::waiting::{StepError, Wait, retry};

pub(super) type Result<T = (), E = StepError> = std::result::Result<T, E>;
