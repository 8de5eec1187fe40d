//! The commit that a project's changes are compared with.

use uiproof_core::input::Diagnostic;
use uiproof_probe::{Base, BaseError, Git};

use crate::Project;

impl Project {
    /// The base against `reference`, or else against the default branch. `None` in a repository without a commit.
    pub(crate) async fn base(&self, reference: Option<&str>) -> Result<Option<Base>, Diagnostic> {
        let git = Git(&self.root);
        let configured = self.config.default_branch.as_deref().or(self.file.default_branch.as_deref());
        let found = match reference {
            Some(reference) => git.base(reference).await.map(Some),
            None => git.default_base(configured).await,
        };
        found.map_err(|error| self.without_base(&error))
    }

    /// The files that differ from `base`, or all of them without one. What uiproof writes is no change.
    pub(crate) async fn changed_files(&self, base: Option<&Base>) -> Result<Vec<String>, Diagnostic> {
        let files = match base {
            Some(base) => Git(&self.root).changed_from(&base.commit).await,
            None => Git(&self.root).files().await,
        };
        let (mut files, is_ours) = (files.map_err(|error| self.without_base(&error.into()))?, self.own_outputs());
        files.retain(|file| !is_ours(file));
        Ok(files)
    }

    /// The files that differ from the checked-out commit.
    pub(crate) async fn uncommitted_files(&self) -> Option<Vec<String>> {
        Git(&self.root).changed_from("HEAD").await.ok()
    }

    fn without_base(&self, error: &BaseError) -> Diagnostic {
        let config = self.name_of(&self.suite_dir.join("_config.yaml"));
        let help = match (error.fetch_command(), error) {
            (Some(command), _) => {
                format!("fetch the rest with `{command}`, or with `fetch-depth: 0` in GitHub Actions")
            }
            (None, BaseError::NoDefaultBranch { .. }) => {
                format!("write `default_branch: NAME` in {config}, or name a commit with --diff")
            }
            (None, BaseError::Git(_)) => "run `git init`, or give `verify` its files with --changed".to_owned(),
            (None, _) => "name a branch or a commit of this history with --diff".to_owned(),
        };
        Diagnostic::error(format!("git cannot tell what has changed: {error}")).help(help)
    }
}
