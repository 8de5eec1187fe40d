//! The commit that a change is compared with.

use super::{Git, GitError};

/// The variables in which CI services name the branch that a pull request goes into.
const TARGET_VARIABLES: [&str; 6] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "CHANGE_TARGET",
];
const TRUNK_NAMES: [&str; 3] = ["main", "master", "trunk"];
/// These are the trunk only in a repository that has none of the names above.
const SECOND_NAMES: [&str; 3] = ["develop", "development", "dev"];

/// Where the work on HEAD began.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Base {
    /// The branch or commit that HEAD is compared with.
    pub reference: String,
    /// The last commit that the two share.
    pub commit: String,
}

/// Why there is no base. `fetch` is the command that completes a partial clone.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum BaseError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("the default branch is {}", if fetch.is_some() { "not in this clone" } else { "not known" })]
    NoDefaultBranch { fetch: Option<String> },
    #[error("git knows no commit `{reference}`")]
    UnknownReference { reference: String, fetch: Option<String> },
    #[error("`{reference}` and HEAD share no history in this clone")]
    NoSharedHistory { reference: String, fetch: Option<String> },
}

impl BaseError {
    /// The command that fetches what the clone lacks, if it lacks anything.
    pub fn fetch_command(&self) -> Option<&str> {
        match self {
            Self::Git(_) => None,
            Self::NoDefaultBranch { fetch }
            | Self::UnknownReference { fetch, .. }
            | Self::NoSharedHistory { fetch, .. } => fetch.as_deref(),
        }
    }
}

/// The branches of a repository.
struct Branches {
    /// Full names, such as `refs/heads/main`.
    refs: Vec<String>,
    /// `origin` first.
    remotes: Vec<String>,
}

impl Branches {
    /// A remote's copy comes first, so that commits which are not pushed yet count as changes.
    fn find(&self, name: &str) -> Option<String> {
        let name = name.trim_start_matches("refs/heads/");
        let has = |full: String| self.refs.contains(&full);
        let mut copies = self.remotes.iter().map(|remote| format!("{remote}/{name}"));
        let remote = copies.find(|copy| has(format!("refs/remotes/{copy}")));
        remote.or_else(|| has(format!("refs/heads/{name}")).then(|| name.to_owned()))
    }

    fn local(&self) -> impl Iterator<Item = &str> {
        self.refs.iter().filter_map(|full| full.strip_prefix("refs/heads/"))
    }
}

impl Git<'_> {
    /// The base against the branch that work is merged into. `None` in a repository without a commit.
    pub async fn default_base(self, configured: Option<&str>) -> Result<Option<Base>, BaseError> {
        let branches = self.branches().await?;
        if self.commit("HEAD").await.is_none() {
            return Ok(None);
        }
        match self.default_branch(&branches, configured).await {
            Some(reference) => self.base(&reference).await.map(Some),
            None => Err(BaseError::NoDefaultBranch { fetch: self.missing_fetch(&branches).await }),
        }
    }

    /// The base against `reference`. A branch that only a remote has, as in CI, is found by its bare name.
    pub async fn base(self, reference: &str) -> Result<Base, BaseError> {
        let (reference, tip) = match self.commit(reference).await {
            Some(tip) => (reference.to_owned(), tip),
            None => {
                let branches = self.branches().await?;
                let reference = branches.find(reference).unwrap_or_else(|| reference.to_owned());
                match self.commit(&reference).await {
                    Some(tip) => (reference, tip),
                    None => {
                        let fetch = self.missing_fetch(&branches).await;
                        return Err(BaseError::UnknownReference { reference, fetch });
                    }
                }
            }
        };
        match self.run(&["merge-base", &tip, "HEAD"]).await {
            Ok(commit) => Ok(Base { reference, commit }),
            Err(_) => {
                let fetch = self.missing_fetch(&self.branches().await?).await;
                Err(BaseError::NoSharedHistory { reference, fetch })
            }
        }
    }

    async fn commit(self, reference: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")]).await.ok()
    }

    async fn branches(self) -> Result<Branches, GitError> {
        let (refs, remotes) = tokio::try_join!(
            self.run(&["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"]),
            self.run(&["remote"])
        )?;
        let mut remotes: Vec<_> = remotes.lines().map(str::to_owned).collect();
        remotes.sort_by_key(|remote| remote != "origin");
        Ok(Branches { refs: refs.lines().map(str::to_owned).collect(), remotes })
    }

    async fn default_branch(self, branches: &Branches, configured: Option<&str>) -> Option<String> {
        let targets: Vec<_> = TARGET_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).collect();
        let named = targets.iter().map(String::as_str).chain(configured).chain(["HEAD"]).chain(TRUNK_NAMES);
        if let Some(found) = named.into_iter().find_map(|name| branches.find(name)) {
            return Some(found);
        }
        // What follows holds only if no branch is missing: a clone of one branch looks like a repository with one.
        if self.missing_fetch(branches).await.is_some() {
            return None;
        }
        if let Some(found) = SECOND_NAMES.iter().find_map(|name| branches.find(name)) {
            return Some(found);
        }
        for name in branches.local() {
            let log = self.run(&["reflog", "show", "--format=%gs", &format!("refs/heads/{name}"), "--"]).await;
            if log.is_ok_and(|log| log.lines().last().is_some_and(|first| first.starts_with("commit (initial)"))) {
                return branches.find(name);
            }
        }
        match (&branches.remotes[..], &branches.local().collect::<Vec<_>>()[..]) {
            ([], [only]) => Some((*only).to_owned()),
            _ => None,
        }
    }

    /// The command that completes a shallow clone, or one that follows only some branches.
    async fn missing_fetch(self, branches: &Branches) -> Option<String> {
        let remote = branches.remotes.first()?;
        let is_shallow = self.run(&["rev-parse", "--is-shallow-repository"]).await.is_ok_and(|said| said == "true");
        let followed = self.run(&["config", "--get-all", &format!("remote.{remote}.fetch")]).await.unwrap_or_default();
        let is_narrow = !followed.contains("refs/heads/*");
        let (remote, depth) =
            (uiproof_core::text::quoting::shell_word(remote), if is_shallow { " --unshallow" } else { "" });
        (is_shallow || is_narrow).then(|| {
            format!(
                "git remote set-branches {remote} '*' && git fetch{depth} {remote} && git remote set-head {remote} --auto"
            )
        })
    }
}
