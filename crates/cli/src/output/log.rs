//! `UIPROOF_LOG`: the libraries' `tracing` events on stderr.

use std::io::Write;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

/// Starts the log if the variable asks for one.
pub fn start() {
    let level = match std::env::var("UIPROOF_LOG").unwrap_or_default().to_lowercase().as_str() {
        "" | "0" | "off" => return,
        "info" => LevelFilter::INFO,
        "trace" => LevelFilter::TRACE,
        _ => LevelFilter::DEBUG,
    };
    // Only our own crates: `playwright-rs` and `rmcp` log whole messages, with the secrets in them.
    let ours = Targets::new().with_target("uiproof", level);
    let lines = fmt::layer().with_timer(fmt::time::uptime()).with_target(false).with_writer(|| Escaped);
    tracing_subscriber::registry().with(lines).with(ours).init();
}

/// Stderr, for lines that may quote a page. One that cannot be written is lost, and stops nothing.
struct Escaped;

impl Write for Escaped {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        std::io::stderr().write_all(super::escape::text(&String::from_utf8_lossy(line)).as_bytes()).ok();
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
