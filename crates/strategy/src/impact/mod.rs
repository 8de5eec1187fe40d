//! What a changed file means to the pages of an app.

pub mod base;
pub mod coverage;
pub mod imports;
pub mod kind;
pub mod markup;
pub mod pages;
pub mod route;
#[cfg(test)]
mod tests;
pub mod units;
