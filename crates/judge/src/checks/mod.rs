//! What the steps of a flow ask for.

pub mod address;
pub mod baseline;
pub mod choice;
pub mod data;
pub mod effect;
pub mod element;
pub mod field;
pub mod target;
