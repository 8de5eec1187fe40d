//! The vocabulary of uiproof: flows, configs, observations, events and results, and the parsers for what users
//! write. Nothing here touches a file, a clock or the environment.
//!
//! ```
//! use uiproof_core::{config::Config, flow::{self, NoIncludes}, input::Source};
//!
//! let source = Source::new("cart.yaml", "steps:\n  - action: clik\n    target: Save\n");
//! let parsed = flow::parse("cart", &source, &Config::default(), &NoIncludes);
//! assert!(parsed.value.is_none());
//! assert!(parsed.problems[0].to_string().contains("cart.yaml:2:13"));
//! ```

pub mod audit;
pub mod authentication;
pub mod capture;
pub mod config;
pub mod desktop;
pub mod detail;
pub mod duration;
pub mod event;
pub mod expectation;
pub mod export;
pub mod finding;
pub mod flow;
pub mod input;
pub mod judging;
pub mod ledger;
pub mod lock;
pub mod notification;
pub mod observation;
pub mod origins;
pub mod phrase;
pub mod probe;
pub mod project;
pub mod quoting;
pub mod redact;
pub mod regressions;
pub mod result;
pub mod rule;
pub mod schema;
pub mod shard;
pub mod sign_out;
pub mod survey;
pub mod template;
pub mod text;
pub mod trace;

#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
