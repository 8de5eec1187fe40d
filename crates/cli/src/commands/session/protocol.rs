//! How a command finds the process of its project's session, and what the two say: one line of JSON each.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use uiproof::session::{ActOptions, SaveOptions};
use uiproof::{Diagnostic, Error, Exit};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// With the address of the app, if one is given.
    Act(ActOptions, Option<String>),
    Save(SaveOptions),
    End,
}

/// A result, as the command prints it.
#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub exit: Exit,
    pub text: String,
    pub document: Json,
}

#[derive(Serialize, Deserialize)]
pub enum Response {
    Done(Reply),
    BadInput(Vec<Diagnostic>),
    Failed(String),
}

impl From<Result<Reply, Error>> for Response {
    fn from(outcome: Result<Reply, Error>) -> Self {
        match outcome {
            Ok(reply) => Self::Done(reply),
            Err(Error::Input(problems)) => Self::BadInput(problems),
            Err(error) => Self::Failed(error.to_string()),
        }
    }
}

impl From<Response> for Result<Reply, Error> {
    fn from(response: Response) -> Self {
        match response {
            Response::Done(reply) => Ok(reply),
            Response::BadInput(problems) => Err(Error::Input(problems)),
            Response::Failed(why) => Err(Error::Infrastructure(why)),
        }
    }
}

/// Where a session listens on this machine. A step can run a command, so only the holder of the key is heard.
#[derive(Serialize, Deserialize)]
pub struct Address {
    pub port: u16,
    pub key: String,
    pub pid: u32,
}

/// The files in a results folder that lead to a session's process.
pub struct Files {
    /// Locked for as long as the process lives. So the port of one that was killed is never taken for its own.
    lock: PathBuf,
    address: PathBuf,
}

impl Files {
    pub fn in_dir(results: &Path) -> Self {
        Self { lock: results.join(".shell-session-lock"), address: results.join(".shell-session") }
    }

    pub fn is_served(&self) -> bool {
        File::open(&self.lock).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn address(&self) -> Option<Address> {
        serde_json::from_slice(&fs::read(&self.address).ok().filter(|_| self.is_served())?).ok()
    }

    /// The lock, unless another process has it.
    pub fn claim(&self, address: &Address) -> io::Result<Option<File>> {
        let dir = self.lock.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(dir)?;
        let lock = File::create(&self.lock)?;
        if lock.try_lock().is_err() {
            return Ok(None);
        }
        // Only its owner can read a temporary file.
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(&serde_json::to_vec(address)?)?;
        file.persist(&self.address)?;
        Ok(Some(lock))
    }

    pub fn withdraw(&self) {
        fs::remove_file(&self.address).ok();
    }
}
