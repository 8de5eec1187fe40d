//! Commits and pushes files that uiproof wrote, and nothing else.

use std::time::Duration;

use super::{Git, GitError};

const PUSH_LIMIT: Duration = Duration::from_secs(120);

impl Git<'_> {
    /// The name and the address that the checkout is configured with. Git's guess from the host's name will not do.
    pub async fn author(self) -> Result<(String, String), GitError> {
        self.run(&["rev-parse", "--git-dir"]).await?;
        let setting = async |key: &str| {
            let value = self.run(&["config", "--get", key]).await.ok().filter(|value| !value.trim().is_empty());
            value.ok_or_else(|| GitError(format!("git has no {key} for this checkout")))
        };
        Ok((setting("user.name").await?, setting("user.email").await?))
    }

    /// `origin`, or else the first remote.
    pub async fn remote(self) -> Result<String, GitError> {
        let remotes = self.run(&["remote"]).await?;
        let remote = remotes.lines().find(|name| *name == "origin").or(remotes.lines().next());
        remote.map(str::to_owned).ok_or_else(|| GitError("this checkout has no remote".to_owned()))
    }

    /// The branch that is checked out.
    pub async fn branch(self) -> Option<String> {
        self.run(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await.ok()
    }

    /// Whether `branch` is one that work is merged into: `configured`, a remote's default, or one with a usual name.
    pub async fn is_default(self, branch: &str, configured: Option<&str>) -> bool {
        let heads = self.run(&["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"]).await;
        heads
            .unwrap_or_default()
            .lines()
            .chain(configured)
            .chain(["main", "master", "trunk"])
            .any(|name| name == branch)
    }

    /// Goes onto a new branch, with the first of `names` that is free. The working tree stays as it is.
    pub async fn start_branch(self, names: &[String]) -> Result<String, GitError> {
        let mut outcome = Err(GitError("there is no name for a branch".to_owned()));
        for name in names {
            outcome = self.run(&["checkout", "--quiet", "-b", name]).await.map(|_| name.clone());
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// Commits `paths` as [`Git::author`], and gives the commit. What else is staged stays staged.
    pub async fn commit_only(self, paths: &[String], message: &str) -> Result<String, GitError> {
        let (name, email) = self.author().await?;
        // In a file, since there may be more than a command line takes.
        let list =
            tempfile::NamedTempFile::new().and_then(|file| std::fs::write(&file, paths.join("\0")).map(|()| file));
        let list = list.map_err(|error| GitError(format!("the list of files could not be written: {error}")))?;
        let (from, author) =
            (format!("--pathspec-from-file={}", list.path().display()), format!("--author={name} <{email}>"));
        let git = async |args: &[&str]| {
            self.run(&[&["--literal-pathspecs"], args, &[&from, "--pathspec-file-nul"]].concat()).await
        };
        git(&["add", "--force"]).await?;
        git(&["commit", "--quiet", "--only", "--allow-empty", &author, "--message", message]).await?;
        self.run(&["rev-parse", "HEAD"]).await
    }

    /// Pushes `branch` under its own name, whatever its upstream is.
    pub async fn push(self, branch: &str) -> Result<(), GitError> {
        let (remote, refspec) = (self.remote().await?, format!("refs/heads/{branch}:refs/heads/{branch}"));
        let pushed = tokio::time::timeout(PUSH_LIMIT, self.run(&["push", "--quiet", "--", &remote, &refspec])).await;
        pushed.unwrap_or_else(|_| Err(GitError(format!("{remote} did not answer in time")))).map(drop)
    }
}
