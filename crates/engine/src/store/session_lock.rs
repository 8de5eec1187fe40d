//! Lets other commands find the app that a live session has started, or have the session give it up.
//!
//! A second dev server in one folder may refuse to start, and the session's may run code that has been edited since.

use std::fs::TryLockError;

use crate::Project;
use crate::prelude::*;

const POLL: Duration = Duration::from_millis(100);
/// A session first ends the step in hand.
const LIMIT: Duration = Duration::from_secs(90);

/// Locked for as long as the app runs. A killed session's lock goes with it.
const LOCK: &str = ".session-lock";
/// The app's address. Windows lets nobody read a locked file.
const ADDRESS: &str = ".session-app";
/// There while another command waits.
const WANTED: &str = ".session-wanted";

/// Held by a session while its app runs.
pub(crate) struct SessionLock {
    _file: File,
    dir: PathBuf,
}

impl SessionLock {
    pub fn take(project: &Project, base_url: &str) -> Option<Self> {
        let dir = project.results_dir();
        let file = File::create(dir.join(LOCK)).ok().filter(|file| file.try_lock().is_ok())?;
        fs::remove_file(dir.join(WANTED)).ok();
        fs::write(dir.join(ADDRESS), base_url).ok()?;
        Some(Self { _file: file, dir })
    }

    /// Waits until another command asks for the app.
    pub async fn is_wanted(&self) {
        while !self.dir.join(WANTED).exists() {
            tokio::time::sleep(POLL).await;
        }
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        fs::remove_file(self.dir.join(ADDRESS)).ok();
    }
}

fn is_held(dir: &Path) -> bool {
    File::open(dir.join(LOCK)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Has a session stop its app, if one has started it, and waits for that.
pub(crate) async fn ask_for_app(project: &Project, progress: &(dyn Fn(&str) + Sync)) {
    let (dir, deadline) = (project.results_dir(), Instant::now() + LIMIT);
    if is_held(&dir) && fs::write(dir.join(WANTED), "").is_ok() {
        progress("stopping the app of the live session");
        while is_held(&dir) && Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
        }
        fs::remove_file(dir.join(WANTED)).ok();
    }
}

impl Project {
    /// Tests the app that a live session has started, if one has and no other address is given. Without this, a command
    /// has the session stop its app, and starts its own.
    #[must_use]
    pub fn with_session_app(self) -> Self {
        let dir = self.results_dir();
        let of_session = || fs::read_to_string(dir.join(ADDRESS)).ok().filter(|_| is_held(&dir));
        Self { base_url: self.base_url.clone().or_else(of_session), ..self }
    }
}
