//! Reading input within its limit, and writing so that a file is whole or untouched.

use std::io::{self, Read, Write};
use std::path::Component;

use uiproof_core::input::MAX_INPUT_BYTES;

use crate::prelude::*;

const DRAFT_PREFIX: &str = ".uiproof-draft-";
/// A draft that has not been touched for this long belongs to a process that was killed.
const ABANDONED: Duration = Duration::from_secs(60);

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("{} could not be written: {error}", .path.display())]
pub(crate) struct WriteError {
    path: PathBuf,
    #[source]
    error: io::Error,
}

/// Why a file that uiproof has written cannot be read back.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("a later uiproof wrote it")]
    Newer,
}

/// Reads the input that messages call `name`.
pub(crate) fn read_source(name: &str, input: io::Result<impl Read>) -> Result<Arc<Source>, Diagnostic> {
    let mut bytes = Vec::new();
    let read = input.and_then(|input| input.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| Diagnostic::error(format!("{name} cannot be read: {error}")))?;
    Source::decode(name, &bytes)
}

/// Reads a JSON file that uiproof has written.
pub(crate) fn read_stored<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, ReadError> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

/// Replaces `path` in one step. Of a link, the target is replaced; an existing file keeps its permissions.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), WriteError> {
    replace(path, content.as_ref(), false)
}

/// Like [`write()`], for state that must survive a power cut too.
pub(crate) fn write_durably(path: &Path, content: impl AsRef<[u8]>) -> Result<(), WriteError> {
    replace(path, content.as_ref(), true)
}

/// Writes `path` whole, unless something has that name. Gives whether it did.
pub(crate) fn create(path: &Path, content: impl AsRef<[u8]>) -> Result<bool, WriteError> {
    let is_new = path.symlink_metadata().is_err();
    if is_new { write(path, content).map(|()| true) } else { Ok(false) }
}

fn replace(path: &Path, content: &[u8], durable: bool) -> Result<(), WriteError> {
    let attempt = || {
        // A device or a pipe, such as /dev/null, is written to. Replacing it would break it for everyone.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, content);
        }
        let target = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let dir = target.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(dir)?;
        // Opened by hand, because a temporary file would be readable by its owner alone.
        let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(dir, |name| File::create_new(name))?;
        draft.write_all(content)?;
        if let Ok(old) = fs::metadata(&target) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        if durable {
            draft.as_file().sync_all()?;
        }
        draft.persist(&target).map_err(|error| error.error)?;
        if durable {
            // The new name is a part of the folder. Windows cannot open one, and needs no such step.
            File::open(dir).and_then(|dir| dir.sync_all()).ok();
            remove_abandoned_drafts(dir);
        }
        Ok(())
    };
    attempt().map_err(|error| WriteError { path: path.to_owned(), error })
}

/// State lies among the user's own files, where a draft would end up in a commit.
fn remove_abandoned_drafts(dir: &Path) {
    let drafts = fs::read_dir(dir).into_iter().flatten().flatten();
    for draft in drafts.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)) {
        if is_older(&draft, ABANDONED) {
            fs::remove_file(draft.path()).ok();
        }
    }
}

/// Whether `file` was last written longer ago than `age`.
pub(crate) fn is_older(file: &fs::DirEntry, age: Duration) -> bool {
    file.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok()) > Some(age)
}

/// Takes the lock on a project's state. It is released when the file is dropped, or its process dies.
pub(crate) fn lock(results_dir: &Path) -> Result<File, WriteError> {
    let path = results_dir.join(".lock");
    let locked =
        fs::create_dir_all(results_dir).and_then(|()| File::create(&path)).and_then(|file| file.lock().map(|()| file));
    locked.map_err(|error| WriteError { path, error })
}

/// Questions and verdicts name their pictures by absolute paths in JSON, which holds only Unicode.
pub(crate) fn require_unicode(path: &Path) -> Result<(), Diagnostic> {
    let refusal = || Diagnostic::error(format!("the path {} is not valid Unicode", path.display()));
    path.to_str().map(drop).ok_or_else(|| refusal().help("rename it, so that a judge or a reviewer can be told of it"))
}

/// `path` as seen from `dir`, with `/` between its parts. Both must be absolute.
pub(crate) fn relative(path: &Path, dir: &Path) -> String {
    let (path, dir) = (tidy(path), tidy(dir));
    let shared = path.components().zip(dir.components()).take_while(|(a, b)| a == b).count();
    if shared <= 1 && dir.components().count() > 1 {
        return path.display().to_string();
    }
    let up = dir.components().skip(shared).map(|_| "..".into());
    up.chain(path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy())).join("/")
}

/// `path` without `.` and `..`.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !tidy.pop() {
            tidy.push(part);
        }
    }
    tidy
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn writing_through_a_link_keeps_the_link_and_leaves_no_draft() {
        let dir = tempfile::tempdir().unwrap();
        let (real, link) = (dir.path().join("real"), dir.path().join("link"));
        write(&real, "old").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        write(&link, "new").unwrap();
        assert!(link.is_symlink() && fs::read(&real).unwrap() == b"new");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
    }

    #[test]
    fn what_is_no_plain_file_is_never_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let socket = dir.path().join("socket");
        let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        assert!(write(&socket, "report").is_err() && !socket.is_file());
    }

    #[test]
    fn the_draft_of_a_killed_process_goes_and_that_of_a_live_one_stays() {
        let dir = tempfile::tempdir().unwrap();
        let [killed, live] = ["a", "b"].map(|name| dir.path().join(format!("{DRAFT_PREFIX}{name}")));
        File::create(&killed).unwrap().set_modified(std::time::SystemTime::now() - 2 * ABANDONED).unwrap();
        File::create(&live).unwrap();
        write_durably(&dir.path().join("state"), "new").unwrap();
        assert_eq!([killed.exists(), live.exists()], [false, true]);
    }

    #[test]
    fn paths_are_shown_from_a_folder() {
        let from = |path: &str| relative(Path::new(path), Path::new("/p/visual-tests/_results"));
        assert_eq!(
            [from("/p/visual-tests/_results/a/../b.png"), from("/p/shots/c.png"), from("/q/d.png")],
            ["b.png", "../../shots/c.png", "/q/d.png"]
        );
    }
}
