//! The names that most rules and checks use.

pub(crate) use serde_json::Value as Json;
pub(crate) use uiproof_core::flow::expectation::Expectation;
pub(crate) use uiproof_core::flow::template::Bindings;
pub(crate) use uiproof_core::observation::{Activity, Letter, Request, Resource, Screen, Trigger};
pub(crate) use uiproof_core::text::phrase::Matching;
pub(crate) use uiproof_core::text::{mentions, normalize};

pub(crate) use crate::checks::{address, failed};
pub(crate) use crate::rules::{RuleContext, requests};
pub(crate) use crate::{Checked, Finding, Outcome, Rule, pattern};
