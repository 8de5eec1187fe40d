//! What has changed.

use std::path::Path;

use uiproof_core::input::Diagnostic;

use uiproof_probe::Git;
use uiproof_strategy::path::{below, join};

use crate::{Error, Project, files};

/// Which change to verify.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Changes {
    /// The working tree, untracked files too, against its merge base with the default branch.
    #[default]
    WorkingTree,
    /// The same, against the merge base with this git reference.
    Since(String),
    /// These files, relative to the project.
    Files(Vec<String>),
}

/// The changed files, and what they are compared with.
#[derive(Debug, Clone, Default)]
pub(super) struct Diff {
    pub files: Vec<String>,
    /// The reference whose merge base is `commit`.
    pub reference: Option<String>,
    pub commit: Option<String>,
    /// The changed submodules, each with the commit that the base has it at.
    submodules: Vec<(String, String)>,
}

impl Diff {
    pub async fn of(project: &Project, changes: &Changes) -> Result<Self, Error> {
        let (mut files, base) = match changes {
            Changes::Files(named) => {
                let files: Vec<_> = named.iter().map(|name| named_file(project, name)).collect::<Result<_, _>>()?;
                // Named files need no default branch. Without a commit either, all that they hold is new.
                match project.base(None).await {
                    Ok(base) => (files, base),
                    Err(_) => (files, project.base(Some("HEAD")).await.unwrap_or_default()),
                }
            }
            Changes::WorkingTree | Changes::Since(_) => {
                let reference = if let Changes::Since(reference) = changes { Some(reference.as_str()) } else { None };
                let base = project.base(reference).await?;
                (project.changed_files(base.as_ref()).await?, base)
            }
        };
        let (reference, commit): (_, Option<String>) = base.map(|base| (base.reference, base.commit)).unzip();
        let mut submodules = Vec::new();
        for dir in files.clone().into_iter().filter(|file| project.root.join(file).join(".git").exists()) {
            let Some(old) = Git(&project.root).submodule_at(commit.as_deref().unwrap_or("HEAD"), &dir).await else {
                continue;
            };
            let Ok(inner) = Git(&project.root.join(&dir)).changed_from(&old).await else { continue };
            files.retain(|file| *file != dir);
            files.extend(inner.iter().map(|file| join(&dir, file)));
            submodules.push((dir, old));
        }
        let is_ours = project.own_outputs();
        files.retain(|file| !is_ours(file));
        files.sort();
        files.dedup();
        Ok(Self { files, reference, commit, submodules })
    }

    /// What `file` held before the change.
    pub async fn bytes_before(&self, project: &Project, file: &str) -> Option<Vec<u8>> {
        match self.submodules.iter().find_map(|(dir, commit)| Some((dir, commit, below(file, dir)?))) {
            Some((dir, commit, inner)) => Git(&project.root.join(dir)).bytes_at(commit, inner).await,
            None => Git(&project.root).bytes_at(self.commit.as_ref()?, file).await,
        }
    }

    /// The same as text.
    pub async fn before(&self, project: &Project, file: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes_before(project, file).await?).into_owned())
    }
}

/// The addresses of the pages that the app's files declare, and that need no parameter.
pub(crate) async fn page_addresses(project: &Project) -> Vec<String> {
    let pages = uiproof_strategy::impact::pages::of_app(&project.sources(&[]).await, &project.app_root(), "");
    pages.iter().filter_map(|page| page.address()).map(str::to_owned).collect()
}

fn named_file(project: &Project, name: &str) -> Result<String, Diagnostic> {
    let path = project.root.join(name.replace('\\', "/"));
    if path.is_dir() {
        return Err(Diagnostic::error(format!("--changed `{name}` is a folder")).help("name the files in it"));
    }
    // The project's root is canonical, so an absolute name has to be too.
    let real = || Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    Ok(if Path::new(name).is_absolute() {
        files::relative(&real().unwrap_or_else(|| path.clone()), &project.root)
    } else {
        join("", &name.replace('\\', "/"))
    })
}
