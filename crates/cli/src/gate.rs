//! `plan` and `verify`.

use std::path::Path;

use uiproof::{Error, Exit};

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn execute(command: &Command, _dir: &Path, _terminal: &Terminal) -> Result<Exit, Error> {
    match *command {}
}
