//! Decides what uiproof runs, and in which order. It reads no file: callers hand it the facts.
//!
//! ```
//! use uiproof_core::{config::Config, flow::{self, NoIncludes}, input::Source};
//! use uiproof_strategy::scope::{Entry, Scope, select};
//!
//! let source = Source::new("cart.yaml", "covers: [src/cart/**]\nsteps: [{action: open, url: /cart}]");
//! let cart = flow::parse("cart", &source, &Config::default(), &NoIncludes).value.unwrap();
//! let suite = [Entry { id: "cart", flow: Some(&cart) }];
//!
//! // No flow covers this file, so nothing may be left out.
//! let selection = select(&suite, &Scope::Changed(vec!["src/theme.css".into()]), &[]);
//! assert!(selection.report.widened_because.unwrap().contains("src/theme.css"));
//! ```

pub mod brief;
pub mod caution;
pub mod crawl;
pub mod draft;
pub mod electron;
pub mod explore;
pub mod first_suite;
#[cfg(test)]
mod fixtures;
pub mod flaky;
pub mod framework;
pub mod imports;
pub mod intuition;
pub mod kind;
pub mod markup;
#[cfg(test)]
mod near_misses;
pub mod pages;
pub mod path;
pub mod plan;
pub mod reach;
pub mod route;
pub mod saves;
pub mod scope;
pub mod shard;
pub mod starter;
mod style;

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
