//! End-to-end tests: the real binary, a real browser and real servers. A test that lacks one of them fails.

mod export;
mod gate;
mod ladder;
mod support;
