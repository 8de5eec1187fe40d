//! What a changed file means to the pages of an app.

pub mod draft;
pub mod imports;
pub mod kind;
pub mod markup;
pub mod pages;
pub mod reach;
pub mod route;
pub(crate) mod style;
#[cfg(test)]
mod tests;
