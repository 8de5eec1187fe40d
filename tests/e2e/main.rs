//! End-to-end tests: the real binary, a real browser and real servers. A test that lacks one of them fails.

mod actions;
mod capture;
mod commands;
mod electron;
mod errors;
mod export;
mod faults;
mod gate;
mod gitea;
mod input;
mod judging;
mod ladder;
mod mail;
mod mcp;
mod notify;
mod probe;
mod processes;
mod report;
mod scale;
mod screens;
mod secrets;
mod sessions;
mod suite;
mod support;
mod traces;
mod visibility;
