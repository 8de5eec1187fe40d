//! The names that nearly every rehearsal uses.

pub(super) use itertools::Itertools;
pub(super) use serde_json::{Map, Value as Json, json};
pub(super) use uiproof_core::flow::{Line, Script};
pub(super) use uiproof_core::observation::survey::{Control, Input, Page, Region, Role, Survey};
pub(super) use uiproof_core::text::{excerpt, mentions, normalize, words};

pub(super) use super::caution::Risk;
pub(super) use super::crawl::{address_of, is_safe_to_follow, origin_of, place_of, route_of, safe_href};
pub(super) use super::ideas::{Idea, Rehearsal, Setup};
pub(super) use super::values::{FormView, forms_of, is_harmless, left_alone};
pub(super) use super::{Literal, NoFlow, PageDriver, Proposal, SiteFacts, StepObservation};
pub(super) use super::{act, open, open_anew, reload, see, vocabulary as says, wait};
pub(super) use crate::pattern;

pub(super) type Result<T = Proposal, E = NoFlow> = std::result::Result<T, E>;
