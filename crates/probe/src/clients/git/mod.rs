//! What git knows of a project, and whose checkout a server runs from.

mod base;
mod commit;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use itertools::Itertools;

pub use self::base::{Base, BaseError};
use crate::process::platform::{self, Listener};

/// A git command failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(String);

/// Asks git about the repository that a folder is in.
#[derive(Debug, Clone, Copy)]
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    async fn run(self, args: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.output(args).await?).trim_end_matches('\n').to_owned())
    }

    async fn output(self, args: &[&str]) -> Result<Vec<u8>, GitError> {
        let mut git = tokio::process::Command::new("git");
        // Without optional locks, a look at the status cannot get in the way of the user's own git commands.
        git.arg("--no-optional-locks").args(args).current_dir(self.0).stdin(Stdio::null()).kill_on_drop(true);
        let output = git.output().await.map_err(|error| GitError(format!("git could not be run: {error}")))?;
        tracing::info!(status = output.status.code(), "ran git {}", crate::log::masked(&args.join(" ")));
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(GitError(said.lines().next().unwrap_or("git failed").trim_start_matches("fatal: ").to_owned()));
        }
        Ok(output.stdout)
    }

    /// The commit that is checked out, and whether tracked files differ from it.
    pub async fn head(self) -> Option<(String, bool)> {
        checkout_of(self.0)?;
        let (commit, changes) = tokio::join!(
            self.run(&["rev-parse", "HEAD"]),
            self.run(&["status", "--porcelain", "--untracked-files=no"])
        );
        Some((commit.ok()?, !changes.ok()?.is_empty()))
    }

    /// The same folder in the worktree that `place` lies in, if that is a worktree of this repository.
    pub async fn in_worktree_of(self, place: &Path) -> Option<PathBuf> {
        let ask = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "--show-prefix"];
        let (ours, theirs) = tokio::try_join!(self.run(&ask), Git(place).run(&ask)).ok()?;
        let (mut ours, mut theirs) = (ours.lines(), theirs.lines());
        let store = |line: Option<&str>| dunce::canonicalize(line?).ok();
        if store(ours.next())? != store(theirs.next())? {
            return None;
        }
        Some(Path::new(theirs.next()?).join(ours.nth(1).unwrap_or_default()))
    }

    /// Whether the repository is checked out in more than one place.
    pub async fn has_other_worktrees(self) -> bool {
        let listed = self.run(&["worktree", "list", "--porcelain"]).await.unwrap_or_default();
        listed.lines().filter(|line| line.starts_with("worktree ")).count() > 1
    }

    /// The files that differ between the working tree and `commit`, untracked ones too.
    /// Paths are relative to the folder; a renamed file counts under both names.
    pub async fn changed_from(self, commit: &str) -> Result<Vec<String>, GitError> {
        self.paths(&[
            &["diff", "--name-only", "--no-renames", "--no-relative", "-z", commit, "--"],
            &["ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/"],
        ])
        .await
    }

    /// Every file of the repository that is not ignored, relative to the folder.
    pub async fn files(self) -> Result<Vec<String>, GitError> {
        self.paths(&[&["ls-files", "--cached", "--others", "--exclude-standard", "--full-name", "-z", ":/"]]).await
    }

    /// What a checkout of `commit` would put into `file`, which is relative to the folder.
    pub async fn bytes_at(self, commit: &str, file: &str) -> Option<Vec<u8>> {
        self.output(&["cat-file", "--filters", &format!("{commit}:./{file}")]).await.ok()
    }

    /// The commit that the submodule `dir` was at in `commit`.
    pub async fn submodule_at(self, commit: &str, dir: &str) -> Option<String> {
        let entry = self.run(&["ls-tree", commit, "--", dir]).await.ok()?;
        Some(entry.strip_prefix("160000 commit ")?.split('\t').next()?.to_owned())
    }

    /// The root of the checkout.
    pub async fn top(self) -> Option<PathBuf> {
        dunce::canonicalize(self.run(&["rev-parse", "--show-toplevel"]).await.ok()?).ok()
    }

    /// The paths that `commands` print from the repository's root, as seen from the folder.
    async fn paths(self, commands: &[&[&str]]) -> Result<Vec<String>, GitError> {
        let prefix = self.run(&["rev-parse", "--show-prefix"]).await?;
        let here: Vec<_> = prefix.split_terminator('/').collect();
        let relative = |file: &str| {
            let shared = file.split('/').zip(&here).take_while(|(part, own)| part == *own).count();
            let up = std::iter::repeat_n("..", here.len() - shared);
            up.chain(file.split('/').skip(shared)).collect::<Vec<_>>().join("/")
        };
        let mut files = Vec::new();
        for command in commands {
            files.extend(self.run(command).await?.split('\0').filter(|file| !file.is_empty()).map(relative));
        }
        Ok(files.into_iter().sorted().dedup().collect())
    }

    /// What its worktrees and clones have in common with it: the store, the first commits and the origin.
    async fn lineage(self) -> Vec<String> {
        let (store, roots, origin) = tokio::join!(
            self.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]),
            self.run(&["rev-list", "--max-parents=0", "HEAD"]),
            self.run(&["config", "remote.origin.url"]),
        );
        [store, roots, origin].iter().flatten().flat_map(|found| found.lines()).map(str::to_owned).collect()
    }
}

fn checkout_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|dir| dir.join(".git").exists())
}

/// Where a server's code comes from, seen from a project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Origin {
    ThisCheckout,
    Other(PathBuf),
    Unknown,
}

/// `serves_itself` is whether the project has a start command, and so claims that the app is its own code.
pub(crate) async fn origin_of(listener: &Listener, project: &Path, serves_itself: bool) -> Origin {
    // A program that serves the app and tests it too is testing its own code.
    if listener.pid == std::process::id() {
        return Origin::ThisCheckout;
    }
    let ours = checkout_of(project).unwrap_or(project);
    // A worktree may lie inside another checkout, so the nearest one counts.
    let is_ours = |place: &Path| {
        place.starts_with(ours)
            && checkout_of(place).is_none_or(|nearest| nearest == ours || !nearest.starts_with(ours))
    };
    // Tools are often installed once, in the main checkout's `node_modules` or virtual environment.
    let is_tool = |place: &Path| {
        place.components().any(|part| matches!(part.as_os_str().to_str(), Some("node_modules" | ".venv" | "venv")))
    };
    let is_project = |dir: &&Path| {
        ["visual-tests/_config.yaml", "project.json"]
            .iter()
            .any(|file| dir.join(file).exists() && project.join(file).exists())
    };
    let places: Vec<_> = listener
        .places
        .iter()
        .filter_map(|place| dunce::canonicalize(place).ok())
        .filter(|place| !is_tool(place))
        .collect();
    // A folder or a script among its arguments says more than its working directory, which comes first.
    for place in places.iter().rev() {
        if is_ours(place) {
            return Origin::ThisCheckout;
        }
        if let Some(theirs) = checkout_of(place) {
            let (our_lineage, their_lineage) = tokio::join!(Git(ours).lineage(), Git(theirs).lineage());
            if our_lineage.iter().any(|mark| their_lineage.contains(mark)) {
                return Origin::Other(theirs.to_owned());
            }
        }
    }
    // An unrelated checkout may hold the backend, or the test program that started us.
    let may_be_meant = !serves_itself || platform::descends_from(std::process::id(), listener.pid);
    let unrelated = places.first().and_then(|dir| checkout_of(dir).or_else(|| dir.ancestors().find(is_project)));
    match unrelated {
        Some(theirs) if !may_be_meant && !theirs.starts_with(ours) && !ours.starts_with(theirs) => {
            Origin::Other(theirs.to_owned())
        }
        _ => Origin::Unknown,
    }
}
