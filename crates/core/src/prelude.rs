//! The names that most parsers and results use.

pub(crate) use std::fmt;
pub(crate) use std::sync::Arc;
pub(crate) use std::time::Duration;

pub(crate) use itertools::Itertools;
pub(crate) use schemars::JsonSchema;
pub(crate) use serde::{Deserialize, Serialize};
pub(crate) use serde_json::{Map, Value as Json, json};

pub(crate) use crate::input::{Diagnostic, Fields, Key, Kind, Location, Node, Parsed, Problems, Shape, Source, Span};
pub(crate) use crate::input::{fold, read_json, read_yaml};
