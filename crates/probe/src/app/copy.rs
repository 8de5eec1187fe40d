//! A temporary copy of a checkout, from which another version of its app can run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::process::{Launch, Process, platform};

/// Ignored files beyond this much are data that no copy should be made of.
const MAX_COPIED_BYTES: u64 = 2 << 30;
/// Ignored folders that a tool makes anew when they are missing.
const CACHES: &[&str] = &[
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".astro",
    ".turbo",
    ".parcel-cache",
    ".angular",
    ".vite",
    ".vite-temp",
    ".cache",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    "coverage",
    "target",
    "_results",
    "test-results",
    "playwright-report",
];
/// Ignored folders that hold what was built from the sources beside them.
const BUILDS: &[&str] = &["dist", "build", "out", ".output"];

/// Why no copy could be made.
#[derive(Debug, thiserror::Error)]
#[error("{} could not be copied: {error}", .path.display())]
pub struct CopyError {
    path: PathBuf,
    #[source]
    error: io::Error,
}

/// What to copy. Paths are relative to `top`, with forward slashes.
#[derive(Debug, Clone, Default)]
pub struct CopyPlan {
    /// The root of the checkout.
    pub top: PathBuf,
    /// The files that git does not ignore.
    pub sources: BTreeSet<String>,
    /// The files that are to differ in the copy: each with its content there, or `None` if it is to be missing.
    pub replaced: Vec<(String, Option<Vec<u8>>)>,
    /// Whether `node_modules` is left out, because the copy installs its own.
    pub installs: bool,
}

/// The copy. Dropping it removes its folder, and so does our own end, however it comes.
pub struct CheckoutCopy {
    /// The temporary folder.
    pub folder: PathBuf,
    /// The root of the copy, which has the checkout's own name.
    pub top: PathBuf,
    /// Whether a folder of built files was left out, since it was built from other sources.
    pub lacks_build: bool,
    /// Its guardian owns the folder.
    _keeper: Process,
}

impl CheckoutCopy {
    /// Copies the checkout. Packages are linked, which is quick; all else, data above all, is a file of its own.
    pub async fn make(plan: CopyPlan) -> Result<Self, CopyError> {
        let failed = |error| CopyError { path: plan.top.clone(), error };
        // The guardian starts before its folder is made, so that a kill at no moment leaves the folder behind.
        let guard = |folder: &Path| {
            Launch { argv: platform::shell(":"), scratch: Some(folder.to_owned()), ..Launch::default() }.spawn()
        };
        let place = dunce::canonicalize(place_beside(&plan.top)).map_err(failed)?;
        let named = tempfile::Builder::new().prefix("uiproof-copy-").rand_bytes(12).make_in(place, guard);
        let (keeper, name) = named.map_err(failed)?.into_parts();
        let folder = name.to_path_buf();
        drop(name);
        fs::create_dir(&folder).map_err(failed)?;
        let top = folder.join(plan.top.file_name().unwrap_or("app".as_ref()));
        let (to, from) = (top.clone(), plan.top.clone());
        let copied =
            tokio::task::spawn_blocking(move || Copier { plan: &plan, to, bytes: 0, lacks_build: false }.run());
        let lacks_build = copied.await.map_err(|error| CopyError { path: from, error: error.into() })??;
        Ok(Self { folder, top, lacks_build, _keeper: keeper })
    }
}

/// A folder for temporary files, on the same file system as `top` if there is one, so that files can be linked.
fn place_beside(top: &Path) -> PathBuf {
    let places = [Some(std::env::temp_dir()), dirs::cache_dir()].into_iter().flatten();
    let mut near = places.filter(|place| platform::same_file_system(place, top));
    near.next().unwrap_or_else(std::env::temp_dir)
}

struct Copier<'a> {
    plan: &'a CopyPlan,
    to: PathBuf,
    bytes: u64,
    lacks_build: bool,
}

impl Copier<'_> {
    fn run(mut self) -> Result<bool, CopyError> {
        fs::create_dir(&self.to).map_err(|error| CopyError { path: self.to.clone(), error })?;
        self.copy_folder("", false)?;
        for (file, content) in &self.plan.replaced {
            let path = self.to.join(file);
            let failed = |error| CopyError { path: self.plan.top.join(file), error };
            let permissions = fs::metadata(&path).ok().filter(fs::Metadata::is_file).map(|about| about.permissions());
            // Removed first, so that nothing is written through a link.
            fs::remove_file(&path).ok();
            if let (Some(content), Some(dir)) = (content, path.parent()) {
                fs::create_dir_all(dir).and_then(|()| fs::write(&path, content)).map_err(failed)?;
                permissions.map(|same| fs::set_permissions(&path, same)).transpose().map_err(failed)?;
            }
        }
        Ok(self.lacks_build)
    }

    fn is_ignored(&self, dir: &str) -> bool {
        let prefix = format!("{dir}/");
        let first_below = self.plan.sources.range(prefix.clone()..).next();
        !self.plan.sources.contains(dir) && !first_below.is_some_and(|file| file.starts_with(&prefix))
    }

    /// `links` tells that `dir` holds packages, which nothing writes to.
    fn copy_folder(&mut self, dir: &str, links: bool) -> Result<(), CopyError> {
        // What cannot be read, such as a database's own folder, is nothing that the app could read either.
        for entry in fs::read_dir(self.plan.top.join(dir)).into_iter().flatten().flatten() {
            let (from, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let path = if dir.is_empty() { name.clone() } else { format!("{dir}/{name}") };
            let (to, Ok(kind)) = (self.to.join(&path), entry.file_type()) else { continue };
            let failed = |error| CopyError { path: from.clone(), error };
            if name == ".git" || name == "node_modules" && self.plan.installs {
                continue;
            }
            if kind.is_symlink() && !(name == "node_modules" && from.is_dir()) {
                self.copy_link(&from, &to, dir.split('/').any(|part| part == "node_modules")).map_err(failed)?;
            } else if kind.is_file() {
                // Package managers and generators rewrite their own files in `node_modules` in place.
                let is_linked = links && !dir.ends_with("node_modules") && fs::hard_link(&from, &to).is_ok();
                if !is_linked {
                    self.copy_file(&from, &to).map_err(failed)?;
                }
            } else if !links && from.join("pyvenv.cfg").is_file() {
                // Its scripts have its own path in them, so a copy would be no other environment.
                platform::symlink(&from, &to).map_err(failed)?;
            } else if from.is_dir() && !self.leaves_out(dir, &name, &path, links) {
                fs::create_dir(&to).map_err(failed)?;
                let is_generated = dir.ends_with("node_modules") && name.starts_with('.') && name != ".pnpm";
                self.copy_folder(&path, !is_generated && (links || name == "node_modules"))?;
            }
        }
        Ok(())
    }

    fn leaves_out(&mut self, dir: &str, name: &str, path: &str, is_in_packages: bool) -> bool {
        if is_in_packages {
            return dir.ends_with("node_modules") && name.starts_with('.') && CACHES.contains(&name);
        }
        let is_outdated =
            || self.plan.replaced.iter().any(|(file, _)| dir.is_empty() || file.starts_with(&format!("{dir}/")));
        let is_build = BUILDS.contains(&name) && is_outdated();
        let is_left = (is_build || CACHES.contains(&name) || self.plan.top.join(path).join(".git").exists())
            && self.is_ignored(path);
        self.lacks_build |= is_left && is_build;
        is_left
    }

    fn copy_file(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        match fs::copy(from, to) {
            Ok(bytes) => self.bytes += bytes,
            // A running server's files come and go.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {}
            Err(error) => return Err(error),
        }
        if self.bytes > MAX_COPIED_BYTES {
            return Err(io::Error::other("the checkout holds more than 2 GiB beside its packages"));
        }
        Ok(())
    }

    /// A link within the checkout leads into the copy. One to a file outside it becomes a file.
    fn copy_link(&mut self, from: &Path, to: &Path, is_in_packages: bool) -> io::Result<()> {
        let written = fs::read_link(from)?;
        if is_in_packages && written.is_relative() {
            return platform::symlink(&written, to);
        }
        let Ok(target) = dunce::canonicalize(from) else { return Ok(()) };
        match target.strip_prefix(&self.plan.top) {
            Ok(inside) => platform::symlink(&self.to.join(inside), to),
            Err(_) if target.is_file() => self.copy_file(&target, to),
            Err(_) => platform::symlink(&target, to),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::os::unix::fs::{MetadataExt, symlink};

    #[tokio::test]
    async fn nothing_that_is_written_in_the_copy_reaches_the_checkout() {
        let (dir, outside) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
        let top = dunce::canonicalize(dir.path()).unwrap();
        let files =
            "a.js new.js app.db dist/a.js .next/a src/build/a.js node_modules/p/dist/i.js node_modules/.prisma/c";
        for file in files.split(' ') {
            fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
            fs::write(top.join(file), "now").unwrap();
        }
        symlink(outside.path(), top.join("shared.db")).unwrap();
        symlink(top.join("app.db"), top.join("current.db")).unwrap();
        let sources = ["a.js", "new.js", "src/build/a.js"].map(str::to_owned).into();
        let replaced = vec![("a.js".to_owned(), Some(b"base".to_vec())), ("new.js".to_owned(), None)];
        let copy = CheckoutCopy::make(CopyPlan { top: top.clone(), sources, replaced, installs: false }).await.unwrap();

        assert_eq!(fs::read_to_string(copy.top.join("a.js")).unwrap(), "base");
        let has = ["new.js", "dist", ".next", "src/build/a.js"].map(|file| copy.top.join(file).exists());
        assert_eq!((has, copy.lacks_build), ([false, false, false, true], true));
        assert_eq!(fs::metadata(copy.top.join("node_modules/p/dist/i.js")).unwrap().nlink(), 2);
        for file in ["a.js", "app.db", "shared.db", "current.db", "node_modules/.prisma/c"] {
            fs::write(copy.top.join(file), "changed").unwrap();
            assert_ne!(fs::read_to_string(top.join(file)).unwrap(), "changed", "{file}");
        }
        let folder = copy.folder.clone();
        drop(copy);
        crate::await_dropped().await.unwrap();
        assert!(!folder.exists());
    }
}
