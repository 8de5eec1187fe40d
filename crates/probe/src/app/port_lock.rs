//! Lets commands share an app that one of them has started on a fixed port.
//!
//! The command that starts the app keeps a file for the port, and locks it while the app starts and while it stops.
//! Each other command holds a shared lock for as long as it uses the app. A killed command's lock goes with it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(25);

/// The file of `port`.
pub(super) fn path_of(port: u16) -> PathBuf {
    crate::driver::toolchain::cache_dir().join("ports").join(port.to_string())
}

/// Keeps the command that started the app from stopping it.
pub(super) struct Guest {
    _file: File,
}

impl Guest {
    /// Waits, for `limit` at most, while the app starts or stops. `None` if no command has started it.
    pub async fn join(path: &Path, limit: Duration) -> Option<Self> {
        let deadline = Instant::now() + limit;
        loop {
            // Opened anew each time, since the file goes with the app.
            let file = File::open(path).ok()?;
            match file.try_lock_shared() {
                Ok(()) => return Some(Self { _file: file }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => tokio::time::sleep(POLL).await,
                Err(_) => return None,
            }
        }
    }
}

/// Held by the command that starts the app.
pub(super) struct Host {
    file: File,
    path: PathBuf,
}

impl Host {
    /// Keeps other commands waiting until [`Host::admit_guests`].
    pub fn claim(path: &Path) -> Result<Self, TryLockError> {
        path.parent().map(fs::create_dir_all).transpose().map_err(TryLockError::Error)?;
        let file = File::create(path).map_err(TryLockError::Error)?;
        file.try_lock()?;
        Ok(Self { file, path: path.to_owned() })
    }

    pub fn admit_guests(&self) {
        // If this fails, they go on after their limit.
        self.file.unlock().ok();
    }

    /// Waits until no other command uses the app, and admits no more. Calls `on_wait` if it has to wait.
    pub async fn await_guests(&self, on_wait: impl FnOnce()) {
        let mut on_wait = Some(on_wait);
        while matches!(self.file.try_lock(), Err(TryLockError::WouldBlock)) {
            on_wait.take().into_iter().for_each(|tell| tell());
            tokio::time::sleep(POLL).await;
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn guests_wait_for_the_start_and_the_host_for_its_guests() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("ports/3000");
        let join = || Guest::join(&path, Duration::from_secs(60));
        assert!(join().await.is_none());

        let host = Host::claim(&path).unwrap();
        assert!(Host::claim(&path).is_err() && join().now_or_never().is_none());
        host.admit_guests();
        let guest = join().await.unwrap();
        assert!(host.await_guests(|| ()).now_or_never().is_none());
        drop(guest);
        host.await_guests(|| ()).await;
        assert!(join().now_or_never().is_none());
        drop(host);
        assert!(!path.exists());
    }
}
