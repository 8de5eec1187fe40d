//! Numbers, dates and messages as pages write them.

pub(crate) mod date;
pub(crate) mod number;
pub(crate) mod shown;
pub mod wording;
