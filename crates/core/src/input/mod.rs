//! Reads the files that users write, keeping the position of every value so that messages can point at it.

mod comments;
mod diagnostic;
mod document;
mod fields;
mod nesting;
mod shape;
mod source;
mod yaml;

pub use diagnostic::{Diagnostic, Parsed, Severity};
pub use source::{Location, MAX_INPUT_BYTES, Source, Span};

pub(crate) use comments::Comments;
pub(crate) use diagnostic::Problems;
pub(crate) use document::{Node, counter, read_json, respell};
pub(crate) use fields::{Fields, alternatives, fold, suggest};
pub(crate) use shape::{Key, Kind, Shape};
pub(crate) use yaml::{read_yaml, write_yaml};
