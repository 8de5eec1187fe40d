//! The names from other crates that most parts of the engine use.

pub(crate) use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
pub(crate) use std::fmt::{self, Display, Formatter};
pub(crate) use std::fs::{self, File};
pub(crate) use std::path::{Path, PathBuf};
pub(crate) use std::sync::{Arc, Mutex};
pub(crate) use std::time::{Duration, Instant};

pub(crate) use itertools::Itertools;
pub(crate) use serde::{Deserialize, Serialize};
pub(crate) use serde_json::{Value as Json, json};
pub(crate) use uiproof_core::flow::template::Bindings;
pub(crate) use uiproof_core::flow::{self, Flow, Viewport};
pub(crate) use uiproof_core::input::{Diagnostic, Location, Parsed, Source};
pub(crate) use uiproof_core::judging::{Answer, Cost, Judgement, Verdict};
pub(crate) use uiproof_core::lock::locked;
pub(crate) use uiproof_core::project::config::{self, Config};
pub(crate) use uiproof_core::result::event::Event;
pub(crate) use uiproof_core::result::finding::Finding;
pub(crate) use uiproof_core::result::rule::Rule;
pub(crate) use uiproof_core::result::{Exit, FlowResult, RunResult, ServerOwner, Status};
pub(crate) use uiproof_core::text::{abridged, counted, excerpt, file_name, word};
pub(crate) use uiproof_judge::checks::address;
pub(crate) use uiproof_probe::{Git, Shell};
