//! The vocabulary of uiproof: flows, configs, observations, events and results, and the parsers for what users
//! write. Nothing here touches a file, a clock or the environment.
//!
//! ```
//! use uiproof_core::{project::config::Config, flow::{self, NoIncludes}, input::Source};
//!
//! let source = Source::new("cart.yaml", "steps:\n  - action: clik\n    target: Save\n");
//! let parsed = flow::parse("cart", &source, &Config::default(), &NoIncludes);
//! assert!(parsed.value.is_none());
//! assert!(parsed.problems[0].to_string().contains("cart.yaml:2:13"));
//! ```

pub mod export;
pub mod flow;
pub mod input;
pub mod judging;
pub mod launcher;
pub mod lock;
pub mod observation;
pub mod page_script;
mod prelude;
pub mod probe;
pub mod project;
pub mod redact;
#[cfg(test)]
mod reference;
pub mod result;
pub mod schema;
pub mod state;
pub mod text;

#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
