//! Decides what uiproof runs, and in which order. It reads no file: callers hand it the facts.
//!
//! ```
//! use uiproof_core::{config::Config, flow::{self, NoIncludes}, input::Source};
//! use select::scope::{Entry, Scope, select};
//!
//! let source = Source::new("cart.yaml", "covers: [src/cart/**]\nsteps: [{action: open, url: /cart}]");
//! let cart = flow::parse("cart", &source, &Config::default(), &NoIncludes).value.unwrap();
//! let suite = [Entry { id: "cart", flow: Some(&cart) }];
//!
//! // No flow covers this file, so nothing may be left out.
//! let selection = select(&suite, &Scope::Changed(vec!["src/theme.css".into()]), &[]);
//! assert!(selection.report.widened_because.unwrap().contains("src/theme.css"));
//! ```

pub mod explore;
#[cfg(test)]
mod fixtures;
pub mod impact;
pub mod path;
pub mod plan;
pub mod scaffold;
pub mod select;

/// A pattern that is written in this crate, compiled on first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

#[cfg(test)]
use fixtures::seeded;
